#!/usr/bin/env bash
# Runs the programs in tests/direct3d through Wine and Debian's DXVK: on bare lavapipe, and then on
# each phone through vkmend. Fails if a picture differs, if vkmend or the weak layer refuses anything,
# if validation has more to say than on the bare driver, or if `vkmend doctor` gave another level.
#
# Usage: scripts/dxvk.sh [--unmended] [WEAKNESS]...      default: mali-g720 mali-g715 xclipse-940
#
#   WEAKNESS     the weak layer's options
#   --unmended   leave vkmend out, to see what the phone does alone
#
# VK_MEND_COMPAT_… variables reach vkmend. Pictures, logs and the modules that vkmend changed go in
# target/dxvk. Source this file to use its functions.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

programs=$target_dir/dxvk/programs

# Builds the programs, with DXVK beside them, and gives later commands a Wine that has a screen.
use_dxvk() {
    need_vulkan
    need_debian wine wine64 xvfb gcc-mingw-w64-x86-64-win32 jq
    need_sysroot "$cache/dxvk" trixie amd64 dxvk-wine64
    mkdir -p "$programs"
    local api
    for api in d3d9 d3d11; do
        x86_64-w64-mingw32-gcc -O1 -Wall -Wextra -Werror -o "$programs/$api.exe" "$root/tests/direct3d/$api.c" "-l$api"
    done
    for api in d3d9 d3d11 dxgi; do
        cp "$cache"/dxvk/usr/lib/dxvk/*/"$api.dll.so" "$programs/$api.dll"
    done

    export WINEPREFIX=$cache/wine WINEDEBUG=-all WINEDLLOVERRIDES='d3d9,d3d11,dxgi=n;mscoree,mshtml,winemenubuilder.exe='
    export DXVK_STATE_CACHE=disable DXVK_LOG_PATH=none MESA_SHADER_CACHE_DISABLE=true
    use_screen
    mkdir -p "$WINEPREFIX"
    wineserver --persistent
    trap 'wineserver --kill; kill "$screen"' EXIT
    wineboot >/dev/null 2>&1
}

# draw FOLDER LAYERS [REFERENCE_FOLDER]
draw() {
    local api result=0
    rm -rf "$1"
    mkdir -p "$1"
    for api in d3d11 d3d9; do
        (cd "$programs" && VK_INSTANCE_LAYERS=$2VK_LAYER_KHRONOS_validation VK_MEND_COMPAT_LOG=info \
            VK_MEND_COMPAT_LOG_FILE=$1/vkmend.log VK_MEND_COMPAT_DUMP_DIR=$1/dumps \
            VK_KHRONOS_VALIDATION_LOG_FILENAME=$1/$api.validation \
            timeout 600 wine "$api.exe" "$1" "${@:3}") 2>"$1/$api.log" |
            sed '/^Validation Layer Info/d; s/\r$//' >>"$1/scenes" || result=1
    done
    return $result
}

# The identifiers of what validation reported in a run.
findings() {
    cat "$1"/*.validation | sed -n 's/^Validation [A-Za-z]*: \[ \([^ ]*\) \].*/\1/p' | sort -u
}

# compare WEAKNESS
compare() {
    local out=$target_dir/dxvk/${1//[^[:alnum:]-]/_} problems level promised
    VKMEND_WEAK=$1 draw "$out" "$layers" "$bare" || status=1
    level=$(sed -n 's/^level //p' "$out/scenes")
    printf '%s: level %s, %d of %d scenes are right\n' "$1" "${level:-none}" \
        "$(grep -c ': ok$' "$out/scenes")" "$(grep -c ': ok$' "$bare/scenes")"
    promised=$(VK_INSTANCE_LAYERS=VK_LAYER_MEND_weak VKMEND_WEAK=$1 "$target_dir/$profile/vkmend" doctor --json |
        jq -r ".devices[0].clients[] | select(.name == \"DXVK 2.6\" and .api == \"Direct3D 11\") | .$column.level // \"none\"")
    problems=$(
        grep -v -e ': ok$' -e '^level ' "$out/scenes"
        grep -hs -e 'weak driver: refused' -e '^vkmend: error' "$out"/*.log | sort | uniq -c
        comm -13 <(findings "$bare") <(findings "$out")
        [[ $promised == "${level:-none}" ]] || echo "vkmend doctor says that the level is $promised"
    ) || true
    if [[ -n $problems ]]; then
        printf '%s\nSee %s\n' "$problems" "$out"
        status=1
    fi
}

main() {
    local layers=VK_LAYER_MEND_compat:VK_LAYER_MEND_weak: column=with bare=$target_dir/dxvk/bare
    local status=0 settings=() name weakness
    if [[ ${1-} == --unmended ]]; then
        layers=VK_LAYER_MEND_weak: column=without
        shift
    fi
    [[ ${1-} != -* ]] || die "usage: scripts/dxvk.sh [--unmended] [WEAKNESS]..."
    (($#)) || set -- mali-g720 mali-g715 xclipse-940
    for name in "${!VK_MEND_COMPAT_@}"; do
        settings+=("$name=${!name}")
    done
    use_dxvk
    use_layers
    export VK_LAYER_PATH=$VK_LAYER_PATH:$VKMEND_TOOLS/share/vulkan/explicit_layer.d "${settings[@]}"
    draw "$bare" '' || die "the scenes fail on bare lavapipe: see $bare"
    for weakness in "$@"; do
        compare "$weakness"
    done
    return $status
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    main "$@"
fi
