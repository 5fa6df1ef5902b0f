#!/usr/bin/env bash
# Builds the layer and the tests for arm64, and runs rendering tests as scenes on Mesa's drivers for
# Adreno (Turnip) and Mali (PanVK), under qemu and validation.
#
# Usage: scripts/arm.sh [--on DRIVERS]                           the scenes in tests/arm/scenes.txt, on the installed archive
#        scripts/arm.sh [--on DRIVERS] TEST_PROGRAM [FILTER...]  any tests
#
# DRIVERS is a regular expression for turnip-25, turnip-26, panvk-25 and panvk-26. They draw nothing,
# so a scene passes when every call succeeds, every shader compiles and validation is silent.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"
cd "$root"

wanted=.
if [[ ${1-} == --on && $# -gt 1 ]]; then
    wanted=$2
    shift 2
fi
if [[ ${1-} == -* ]]; then
    sed -n '2,9s/^# \?//p' "$0" >&2
    [[ $1 == -h || $1 == --help ]] && exit 0
    exit 2
fi
mapfile -t drivers < <(printf '%s\n' {turnip,panvk}-{25,26} | grep -E -- "$wanted")
((${#drivers[@]})) || die "'$wanted' matches none of turnip-25, turnip-26, panvk-25 and panvk-26"

# scenes [DRIVER]: prints a test program and a test on each line.
scenes() {
    awk -v driver="${1-}" '{ sub(/\r$/, "") } NF && !/^#/ && (!driver || driver ~ $3) { print $1, $2 }' tests/arm/scenes.txt
}
programs=("${@:1:1}")
(($#)) || mapfile -t programs < <(scenes | cut -d ' ' -f 1 | sort -u)

need_vulkan
need_debian qemu-user
installed=$target_dir/cross/installed
(($#)) || archive=$(scripts/package.sh --arm64 "$target_dir/cross")
use_arm64_linux

target=$arm64_linux
export VKMEND_LAYER=$CARGO_TARGET_DIR/$target/debug/libVkLayer_mend.so
# Naming both packages every time keeps their dependencies' features the same, and so built once.
build=(cargo build --locked --target "$target" --package vkmend-layer --package vkmend-tests --lib)
built=$("${build[@]}" "${programs[@]/#/--test=}" --message-format json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
flush_id=$CARGO_TARGET_DIR/$target/flush_id.so
aarch64-linux-gnu-gcc -shared -fPIC -Wall -Wextra -Werror tests/arm/flush_id.c -o "$flush_id"

# use_driver DRIVER: `emulate` then runs an arm64 program on it.
use_driver() {
    local suite name gpu sysroot
    case $1 in
    *-25) suite=trixie ;;
    *-26) suite=trixie-backports ;;
    esac
    case $1 in
    # Turnip's autotuner waits for the GPU's results, and with none it crashes. `gmem` goes around it.
    turnip-*) name=freedreno gpu=(FD_GPU_ID=630 TU_DEBUG=gmem) ;;
    panvk-*) name=panfrost gpu=(PAN_GPU_ID=a867 PAN_I_WANT_A_BROKEN_VULKAN_DRIVER=1) ;; # a G610
    esac
    sysroot=$cache/arm64/$suite
    need_sysroot "$sysroot" "$suite" arm64 mesa-vulkan-drivers mesa-drm-shim vulkan-validationlayers libvulkan1

    # A cached shader would not be compiled. The shim stands in for the kernel's driver. qemu's default
    # processor authenticates pointers, which is slow to emulate. Tests take turns, because the shim's
    # table of open files has no lock.
    export "${gpu[@]}" RUST_TEST_THREADS=1 VKMEND_REAL_DRIVER=$name VKMEND_SYSROOT=$sysroot MESA_SHADER_CACHE_DISABLE=true
    export QEMU_CPU=cortex-a76 QEMU_LD_PREFIX=$sysroot VK_DRIVER_FILES=$sysroot/usr/share/vulkan/icd.d/${name}_icd.json
    export QEMU_SET_ENV=LD_PRELOAD=flush_id.so:lib${name}_noop_drm_shim.so,LD_LIBRARY_PATH=${flush_id%/*}
}

emulate() {
    timeout 900 qemu-aarch64 "$@" 2>&1 |
        sed -uE 's/(Unknown DRM_IOCTL_MSM_GET_PARAM|WARNING: panvk is not a conformant).*//; /^$/d' | tee "$log"
}

# run DRIVER TEST_PROGRAM ARGUMENT...
run() {
    echo "== $1: $2"
    use_driver "$1"
    emulate "$(grep -E "/$2-[0-9a-f]+$" <<<"$built")" "${@:3}" || failed+=("$1:$2")
}

# Installs the archive, asks its `doctor` about Turnip, and has the scenes use its layer.
try_archive() {
    echo "== turnip-26: $archive"
    use_driver turnip-26
    rm -rf "$installed"
    VKMEND_RUNNER=qemu-aarch64 scripts/install.sh --prefix "$installed" "$archive"
    XDG_DATA_DIRS=$installed/share emulate "$installed/bin/vkmend" doctor
    grep -q 'Turnip Adreno' "$log" || die "the installed doctor did not find Turnip"
    VKMEND_LAYER=$installed/lib/libVkLayer_mend.so
}

log=$CARGO_TARGET_DIR/arm.log failed=()
(($#)) || try_archive
for driver in "${drivers[@]}"; do
    for program in "${programs[@]}"; do
        if (($#)); then
            run "$driver" "$@"
            ! grep -q '^running 0 tests' "$log" || die "no test of $program matches"
        else
            mapfile -t tests < <(scenes "$driver" | awk -v program="$program" '$1 == program && !seen[$2]++ { print $2 }')
            ((${#tests[@]})) || continue
            run "$driver" "$program" --exact "${tests[@]}"
            grep -q "^running ${#tests[@]} test" "$log" || die "$program did not start each of: ${tests[*]}"
        fi
    done
done
((${#failed[@]} == 0)) || die "scenes failed on ${failed[*]}"
