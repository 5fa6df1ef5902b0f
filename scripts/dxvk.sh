#!/usr/bin/env bash
# Runs Direct3D code through Wine, Debian's DXVK and vkmend on each phone: the scenes in tests/direct3d,
# against bare lavapipe, and Wine's own tests, against the phone with what it lacks given back.
# Fails if a picture differs, a check is lost or a test hangs, if vkmend warns or the weak layer refuses
# anything, if validation has more to say than on the bare driver, or if `vkmend doctor` gave another level.
#
# Usage: scripts/dxvk.sh [--unmended] [--scenes | --only REGEX] [WEAKNESS]...
#
#   WEAKNESS       the weak layer's options; default: mali-g720 mali-g715 xclipse-940
#   --unmended     leave vkmend out, to see what the phone does alone
#   --scenes       run only the scenes
#   --only REGEX   run only those of Wine's tests whose names match, such as d3d11-test_depth_bias
#
# VK_MEND_COMPAT_… variables reach vkmend. Pictures, logs and the modules that vkmend changed go in
# target/dxvk. Source this file to use its functions.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
# shellcheck source=scripts/wine_tests.sh
source "$root/scripts/wine_tests.sh"

programs=$target_dir/dxvk/programs

# Builds the scenes' programs, and gives later commands a Wine that has DXVK and a screen. Its prefix is
# a copy made of links, so that runs at the same time have a server each.
use_dxvk() {
    need_vulkan
    need_debian wine wine64 xvfb gcc-mingw-w64-x86-64-win32 jq
    need_sysroot "$cache/dxvk" trixie amd64 dxvk-wine64
    mkdir -p "$programs"
    local api
    for api in d3d9 d3d11; do
        x86_64-w64-mingw32-gcc -O1 -Wall -Wextra -Werror -o "$programs/$api.exe" "$root/tests/direct3d/$api.c" "-l$api"
    done

    export WINEDEBUG=-all WINEDLLOVERRIDES='d3d9,d3d11,dxgi=n;mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
    export DXVK_STATE_CACHE=disable DXVK_LOG_PATH=none MESA_SHADER_CACHE_DISABLE=true
    ulimit -c 0
    use_screen
    WINEPREFIX=$(mktemp -d "$cache/wine-XXXXXX")
    export WINEPREFIX
    trap 'wineserver --kill || true; kill "$screen"; rm -rf "$WINEPREFIX"' EXIT
    if [[ -d $cache/wine-prefix ]]; then
        cp -al "$cache/wine-prefix/." "$WINEPREFIX"
    else
        wineboot >/dev/null 2>&1
        wineserver --wait
        cp -al "$WINEPREFIX" "$WINEPREFIX.kept"
        mv -T "$WINEPREFIX.kept" "$cache/wine-prefix" 2>/dev/null || rm -rf "$WINEPREFIX.kept"
    fi
    for api in d3d9 d3d11 dxgi; do
        cp --remove-destination "$cache"/dxvk/usr/lib/dxvk/*/"$api.dll.so" "$WINEPREFIX/drive_c/windows/system32/$api.dll"
    done
    wineserver --persistent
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
            wine "$api.exe" "$1" "${@:3}") 2>"$1/$api.log" |
            sed '/^Validation Layer Info/d; s/\r$//' >>"$1/scenes" || result=1
    done
    return $result
}

findings() { validation_findings "$1"/*.validation; }

# compare_scenes WEAKNESS
compare_scenes() {
    local out=$target_dir/dxvk/${1//[^[:alnum:]-]/_} problems level promised
    VKMEND_WEAK=$1 draw "$out" "$layers" "$bare" || status=1
    level=$(sed -n 's/^level //p' "$out/scenes")
    printf '%s: level %s, %d of %d scenes are right\n' "$1" "${level:-none}" \
        "$(grep -c ': ok$' "$out/scenes")" "$(grep -c ': ok$' "$bare/scenes")"
    promised=$(VK_INSTANCE_LAYERS=VK_LAYER_MEND_weak VKMEND_WEAK=$1 "$target_dir/$profile/vkmend" doctor --json |
        jq -r ".devices[0].clients[] | select(.name == \"DXVK 2.6\" and .api == \"Direct3D 11\") | .$column.level // \"none\"")
    problems=$(
        grep -v -e ': ok$' -e '^level ' "$out/scenes"
        complaints "$out"/*.log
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
    local usage="usage: scripts/dxvk.sh [--unmended] [--scenes | --only REGEX] [WEAKNESS]..."
    local status=0 settings=() scenes=true wine_tests=true only='' name weakness
    while [[ ${1-} == -* ]]; do
        case $1 in
            --unmended) layers=VK_LAYER_MEND_weak: column=without ;;
            --scenes) scenes=true wine_tests=false ;;
            --only) scenes=false wine_tests=true only=${2?$usage} && shift ;;
            *) die "$usage" ;;
        esac
        shift
    done
    (($#)) || set -- mali-g720 mali-g715 xclipse-940
    for name in "${!VK_MEND_COMPAT_@}"; do
        settings+=("$name=${!name}")
    done
    use_dxvk
    use_layers
    export VK_LAYER_PATH=$VK_LAYER_PATH:$VKMEND_TOOLS/share/vulkan/explicit_layer.d "${settings[@]}"
    if $scenes; then
        draw "$bare" '' || die "the scenes fail on bare lavapipe: see $bare"
        for weakness in "$@"; do
            compare_scenes "$weakness"
        done
    fi
    if $wine_tests; then
        need_wine_tests
        for weakness in "$@"; do
            compare_wine_tests "$weakness" "${layers%:}" "$only" || status=1
        done
    fi
    return $status
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    main "$@"
fi
