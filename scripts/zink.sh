#!/usr/bin/env bash
# Runs a GL program through Zink and vkmend on lavapipe made weak. With no program, prints the GL
# version that Zink reports there.
#
# Usage: scripts/zink.sh [--unmended] [--validate] [--zink-22|--zink-25|--zink-26] WEAKNESS [PROGRAM [ARGUMENT]...]
#
#   WEAKNESS     the weak layer's options, such as mali-g52 or mali-g52,give=logicOp; '' for none
#   --unmended   leave vkmend out
#   --validate   put Khronos's validation layer next to the driver
#   --zink-22    Debian 12's Zink, Mesa 22.3, which is the default
#   --zink-25    Debian 13's, Mesa 25.0; PROGRAM must then be a binary
#   --zink-26    that of Debian 13's backports, Mesa 26; likewise
#
# VK_MEND_COMPAT_… variables reach vkmend. A program that opens a window needs xvfb-run in front of
# this script. Source this file to use its functions.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

zinks=(22 25 26)
# What `zink_version` and later commands run on: see `choose_zink`.
zink=22 on_zink=()
mended=VK_LAYER_MEND_compat:VK_LAYER_MEND_weak

# Builds the layers, and gives later commands Debian 12's Zink on lavapipe, with no layer on.
use_zink() {
    setup zink
    use_layers
    export VK_LAYER_PATH=$VK_LAYER_PATH:$VKMEND_TOOLS/share/vulkan/explicit_layer.d
    export LIBGL_ALWAYS_SOFTWARE=1 GALLIUM_DRIVER=zink MESA_LOADER_DRIVER_OVERRIDE=zink
    export MESA_SHADER_CACHE_DISABLE=true
    # Without vkmend, Zink often crashes on a weak driver.
    ulimit -c 0
}

# Prints the 25 of --zink-25.
zink_of_option() {
    [[ " ${zinks[*]} " == *" ${1#--zink-} "* ]] || die "no option $1: the Zinks are ${zinks[*]}"
    echo "${1#--zink-}"
}

# choose_zink 22|25|26: a binary that is started as `"${on_zink[@]}" PATH` gets that Zink. A later Mesa
# needs its own release's C library, and so that release's program loader.
choose_zink() {
    zink=$1 on_zink=()
    local suites=([25]=trixie [26]=trixie-backports) libraries=usr/lib/$HOSTTYPE-linux-gnu
    if [[ -v suites[$zink] ]]; then
        local sysroot=$cache/zink-$zink
        need_sysroot "$sysroot" "${suites[$zink]}" "$(dpkg --print-architecture)" \
            libegl1 libegl-mesa0 libgl1 libglx-mesa0 libgles2 libgl1-mesa-dri
        on_zink=(
            env "__EGL_VENDOR_LIBRARY_FILENAMES=$sysroot/usr/share/glvnd/egl_vendor.d/50_mesa.json"
            "$sysroot/$libraries"/ld-linux-*.so.?
            --library-path "$VKMEND_TOOLS/lib:$sysroot/$libraries:/$libraries"
        )
    fi
}

# Prints a version such as "4.5 (Compatibility Profile) Mesa 22.3.6". Fails if Zink does not start.
zink_version() {
    local report
    report=$("${on_zink[@]}" /usr/bin/wflinfo --platform surfaceless_egl --api gl) &&
        [[ $report == *'renderer string: zink'* ]] &&
        sed -n 's/^OpenGL version string: //p' <<<"$report"
}

# checksum_of FOLDER
checksum_of() { find "$1" -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | cksum; }

# Prints what a cached reference depends on: the versions of the chosen Zink, lavapipe and the weak layer.
zink_stack() {
    local version
    version=$(VK_INSTANCE_LAYERS='' zink_version) || die "Zink $zink does not start on bare lavapipe"
    [[ $version == *"Mesa $zink."* ]] || die "Zink $zink was asked for, and Debian's is now $version"
    echo "$version" "$VKMEND_TOOLS"/conda-meta/mesa-lavapipe-*
    checksum_of "$root/tests/weak"
}

# Prints the weak layer's option that gives a phone what vkmend offers to the chosen Zink.
given_back() {
    local given
    given=$(<"$root/tests/weak/given-back.txt")
    given+=+VK_KHR_timeline_semaphore+VK_KHR_imageless_framebuffer+VK_EXT_image_robustness
    ((zink < 26)) || given+=+VK_EXT_robustness2+VK_KHR_dynamic_rendering
    echo "$given"
}

# zink_lacks WEAKNESS: prints what the chosen Zink cannot start without, and vkmend does not give there.
zink_lacks() {
    case $zink:$1 in
        25:powervr-ge8320) echo 'geometry shaders' ;;
    esac
}

# zink_starts WEAKNESS: whether the chosen Zink starts there through vkmend. Says why if it does not,
# and ends the script unless `zink_lacks` foretold the answer.
zink_starts() {
    local lack
    lack=$(zink_lacks "$1")
    if (VK_INSTANCE_LAYERS=$mended VKMEND_WEAK=$1 zink_version) &>/dev/null; then
        [[ -z $lack ]] || die "Zink $zink now starts on $1: take that out of zink_lacks, in scripts/zink.sh"
    else
        [[ -n $lack ]] || die "Zink $zink does not start on $1: see scripts/zink.sh --zink-$zink $1"
        echo "Zink $zink on $1: does not start, as expected: it needs $lack"
        return 1
    fi
}

# log_problems FILE...: counts each different error and warning in vkmend's log.
log_problems() {
    { grep -ahsE '^vkmend: (error|warn)' "$@" || true; } | sort | uniq -c
}

main() {
    local usage="usage: scripts/zink.sh [--unmended] [--validate] [--zink-22|--zink-25|--zink-26] WEAKNESS [PROGRAM [ARGUMENT]...]"
    local layers=$mended validation='' settings=() name program
    while [[ ${1-} == -* ]]; do
        case $1 in
            --unmended) layers=VK_LAYER_MEND_weak ;;
            --validate) validation=:VK_LAYER_KHRONOS_validation ;;
            --zink-*) zink=$(zink_of_option "$1") ;;
            *) die "$usage" ;;
        esac
        shift
    done
    (($#)) || die "$usage"
    for name in "${!VK_MEND_COMPAT_@}"; do
        settings+=("$name=${!name}")
    done
    use_zink
    choose_zink "$zink"
    export VK_INSTANCE_LAYERS=$layers$validation VKMEND_WEAK=$1 "${settings[@]}"
    if (($# > 1)); then
        program=$(type -P "$2") || die "no program '$2'"
        "${on_zink[@]}" "$program" "${@:3}"
    else
        zink_version || die "Zink $zink does not start there"
    fi
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    main "$@"
fi
