#!/usr/bin/env bash
# Runs Direct3D code through Wine, Debian's DXVK and vkmend on each phone: the scenes in tests/direct3d,
# against bare lavapipe, and Wine's own tests, against the phone with what it lacks given back.
# Fails if a picture differs, a check is lost or a test hangs, if vkmend warns or the weak layer refuses
# anything, if validation has more to say than without vkmend, or if `vkmend doctor` gave another level.
#
# Usage: scripts/dxvk.sh [--dxvk-2 | --dxvk-3] [--unmended] [--above] [--scenes | --only REGEX] [WEAKNESS]...
#
#   WEAKNESS       the weak layer's options; default: mali-g720 mali-g715 mali-g78 xclipse-940, and
#                  for DXVK 2 also mali-g52 adreno-610 adreno-650
#   --dxvk-2       run only DXVK 2.6, from Debian 13, on this system's Wine
#   --dxvk-3       run only DXVK 3, from Debian's unstable suite, on Debian 13's Wine
#   --unmended     leave vkmend out, to see what the phone does alone
#   --above        put the scenes' validation above vkmend, to hold DXVK to what it is shown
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
# For each release of DXVK: its suite, and its name in `vkmend doctor`.
declare -A dxvk_suites=([2]=trixie [3]=sid) dxvk_names=([2]='DXVK 2.6' [3]='DXVK 3')

# Puts Debian 13's Wine first on PATH: Wine 8 does not pass on the extensions that DXVK 3 needs. Wine starts
# its own programs, so those are pointed at the newer C library's loader.
use_newer_wine() {
    local sysroot=$cache/wine-10 bin=$target_dir/dxvk/wine-10 name
    local libraries=$sysroot/usr/lib/x86_64-linux-gnu
    need_debian patchelf
    need_sysroot "$sysroot" trixie amd64 wine64
    if [[ ! -L $sysroot/usr/lib/wine/wineserver ]]; then
        patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" "$sysroot"/usr/lib/wine/wine{,server}64
        # Debian makes this file as it installs Wine.
        cp /usr/lib/x86_64-linux-gnu/wine/x86_64-windows/zlib1.dll "$libraries/wine/x86_64-windows"
        ln -sf wineserver64 "$sysroot/usr/lib/wine/wineserver"
    fi
    mkdir -p "$bin"
    for name in wine wineserver; do
        printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' \
            "$VKMEND_TOOLS/lib:$libraries" "$sysroot/usr/lib/wine/${name}64" >"$bin/$name"
        chmod +x "$bin/$name"
    done
    PATH=$bin:$PATH
}

# use_dxvk [RELEASE]: builds the scenes' programs, and gives later commands a Wine that has DXVK and a
# screen. Its prefix is a copy made of links, so that runs at the same time have a server each.
use_dxvk() {
    dxvk=${1:-2}
    dxvk_files=$cache/dxvk-$dxvk
    need_vulkan
    need_debian wine wine64 xvfb gcc-mingw-w64-x86-64-win32 jq
    need_sysroot "$dxvk_files" "${dxvk_suites[$dxvk]}" amd64 dxvk-wine64
    ((dxvk == 2)) || use_newer_wine
    mkdir -p "$programs"
    local api kept=$cache/wine-prefix-$dxvk
    for api in d3d9 d3d11; do
        x86_64-w64-mingw32-gcc -O1 -Wall -Wextra -Werror -o "$programs/$api.exe" "$root/tests/direct3d/$api.c" "-l$api"
    done

    export WINEDEBUG=-all WINEDLLOVERRIDES='d3d9,d3d11,dxgi=n;mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
    export DXVK_STATE_CACHE=disable DXVK_SHADER_CACHE=0 DXVK_LOG_PATH=none MESA_SHADER_CACHE_DISABLE=true
    ulimit -c 0
    use_screen
    WINEPREFIX=$(mktemp -d "$cache/wine-XXXXXX")
    export WINEPREFIX
    trap 'wineserver --kill || true; kill "$screen"; rm -rf "$WINEPREFIX"' EXIT
    if [[ -d $kept ]]; then
        cp -al "$kept/." "$WINEPREFIX"
    else
        wine wineboot >/dev/null 2>&1
        wineserver --wait
        cp -al "$WINEPREFIX" "$WINEPREFIX.kept"
        mv -T "$WINEPREFIX.kept" "$kept" 2>/dev/null || rm -rf "$WINEPREFIX.kept"
    fi
    for api in d3d9 d3d11 dxgi; do
        cp --remove-destination "$dxvk_files"/usr/lib/dxvk/*/"$api.dll.so" "$WINEPREFIX/drive_c/windows/system32/$api.dll"
    done
    wineserver --persistent
    wine wineboot >/dev/null 2>&1
}

# draw FOLDER LAYERS [REFERENCE_FOLDER]
draw() {
    local api result=0 chain=$2VK_LAYER_KHRONOS_validation
    ! $above || chain=VK_LAYER_KHRONOS_validation:$2
    rm -rf "$1"
    mkdir -p "$1"
    for api in d3d11 d3d9; do
        (cd "$programs" && VK_INSTANCE_LAYERS=${chain%:} VK_MEND_COMPAT_LOG=info \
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
    local out=$target_dir/dxvk/$dxvk/${1//[^[:alnum:]-]/_} problems level doctor promised found
    VKMEND_WEAK=$1 draw "$out" "$layers" "$bare" || status=1
    level=$(sed -n 's/^level //p' "$out/scenes")
    printf '%s on %s: level %s, %d of %d scenes are right\n' "${dxvk_names[$dxvk]}" "$1" "${level:-none}" \
        "$(grep -c ': ok$' "$out/scenes")" "$(grep -c ': ok$' "$bare/scenes")"
    doctor=$(VK_INSTANCE_LAYERS=VK_LAYER_MEND_weak VKMEND_WEAK=$1 "$target_dir/$profile/vkmend" doctor --json)
    promised=$(jq -r <<<"$doctor" \
        ".devices[0].clients[] | select(.name == \"${dxvk_names[$dxvk]}\" and .api == \"Direct3D 11\") | .$column.level // \"none\"")
    found=$(comm -13 <(findings "$bare") <(findings "$out"))
    if [[ -n $found ]]; then
        # DXVK takes other paths on a phone than on lavapipe, and some of those are invalid by themselves.
        VKMEND_WEAK=$(given_back "$1") draw "$out-reference" VK_LAYER_MEND_weak: "$bare" || true
        found=$(comm -13 <(findings "$out-reference") <(echo "$found"))
    fi
    problems=$(
        grep -v -e ': ok$' -e '^level ' "$out/scenes"
        complaints "$out"/*.log
        echo -n "${found:+$found$'\n'}"
        [[ $promised == "${level:-none}" ]] || echo "vkmend doctor says that the level is $promised"
    ) || true
    if [[ -n $problems ]]; then
        printf '%s\nSee %s\n' "$problems" "$out"
        status=1
    fi
}

# run_release RELEASE WEAKNESS...
run_release() (
    bare=$target_dir/dxvk/$1/bare status=0
    use_dxvk "$1"
    shift
    if (($# == 0)); then
        set -- mali-g720 mali-g715 mali-g78 xclipse-940
        ((dxvk > 2)) || set -- "$@" mali-g52 adreno-610 adreno-650
    fi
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
    exit $status
)

main() {
    local layers=VK_LAYER_MEND_compat:VK_LAYER_MEND_weak: column=with releases=(2 3) release
    local usage="usage: scripts/dxvk.sh [--dxvk-2 | --dxvk-3] [--unmended] [--above] [--scenes | --only REGEX] [WEAKNESS]..."
    local status=0 settings=() above=false scenes=true wine_tests=true only='' name
    while [[ ${1-} == -* ]]; do
        case $1 in
            --dxvk-[23]) releases=("${1##*-}") ;;
            --unmended) layers=VK_LAYER_MEND_weak: column=without ;;
            --above) above=true ;;
            --scenes) scenes=true wine_tests=false ;;
            --only) scenes=false wine_tests=true only=${2?$usage} && shift ;;
            *) die "$usage" ;;
        esac
        shift
    done
    for name in "${!VK_MEND_COMPAT_@}"; do
        settings+=("$name=${!name}")
    done
    for release in "${releases[@]}"; do
        # A command in a condition would not stop at its first error.
        run_release "$release" "$@" &
        wait $! || status=1
    done
    return $status
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    main "$@"
fi
