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
# shellcheck source=scripts/qemu.sh
source "$(dirname "$0")/qemu.sh"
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

installed=$target_dir/cross/installed
(($#)) || archive=$(scripts/package.sh --arm64 "$target_dir/cross")
use_qemu

export VKMEND_LAYER=$CARGO_TARGET_DIR/$arm64_linux/debug/libVkLayer_mend.so
# Naming both packages every time keeps their dependencies' features the same, and so built once.
build=(cargo build --locked --target "$arm64_linux" --package vkmend-layer --package vkmend-tests --lib)
built=$("${build[@]}" "${programs[@]/#/--test=}" --message-format json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')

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

failed=()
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
