#!/usr/bin/env bash
# Runs a GL program through Zink and vkmend on lavapipe made weak. With no program, prints the GL
# version that Zink reports there.
#
# Usage: scripts/zink.sh [--unmended] [--validate] [--zink-25] WEAKNESS [PROGRAM [ARGUMENT]...]
#
#   WEAKNESS     the weak layer's options, such as mali-g52 or mali-g52,give=logicOp; '' for none
#   --unmended   leave vkmend out
#   --validate   put Khronos's validation layer next to the driver
#   --zink-25    Debian 13's Zink (Mesa 25.0) in place of Debian 12's; PROGRAM must then be a binary
#
# VK_MEND_COMPAT_… variables reach vkmend. A program that opens a window needs xvfb-run in front of
# this script. Source this file to use its functions.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# Builds the layers, and gives later commands Debian 12's Zink on lavapipe, with no layer on.
use_zink() {
    setup zink
    use_layers
    export VK_LAYER_PATH=$VK_LAYER_PATH:$VKMEND_TOOLS/share/vulkan/explicit_layer.d
    export LIBGL_ALWAYS_SOFTWARE=1 GALLIUM_DRIVER=zink MESA_LOADER_DRIVER_OVERRIDE=zink
    export MESA_SHADER_CACHE_DISABLE=true
    # Zink often crashes when the driver refuses a pipeline.
    ulimit -c 0
}

# on_zink_25 PROGRAM [ARGUMENT]...: that Mesa needs its own release's C library, and so its loader.
on_zink_25() {
    local sysroot=$cache/zink-25 libraries=usr/lib/$HOSTTYPE-linux-gnu program
    need_sysroot "$sysroot" trixie "$(dpkg --print-architecture)" \
        libegl1 libegl-mesa0 libgl1 libgles2 libgl1-mesa-dri
    program=$(command -v "$1") || die "no program '$1'"
    local loaders=("$sysroot/$libraries"/ld-linux-*.so.?)
    __EGL_VENDOR_LIBRARY_FILENAMES=$sysroot/usr/share/glvnd/egl_vendor.d/50_mesa.json \
        "${loaders[0]}" --library-path "$VKMEND_TOOLS/lib:$sysroot/$libraries:/$libraries" \
        "$program" "${@:2}"
}

main() {
    local layers=VK_LAYER_MEND_compat:VK_LAYER_MEND_weak validation='' runner=() settings=() name
    while [[ ${1-} == -* ]]; do
        case $1 in
            --unmended) layers=VK_LAYER_MEND_weak ;;
            --validate) validation=:VK_LAYER_KHRONOS_validation ;;
            --zink-25) runner=(on_zink_25) ;;
            *) set -- && break ;;
        esac
        shift
    done
    (($#)) || die "usage: scripts/zink.sh [--unmended] [--validate] [--zink-25] WEAKNESS [PROGRAM [ARGUMENT]...]"
    for name in "${!VK_MEND_COMPAT_@}"; do
        settings+=("$name=${!name}")
    done
    use_zink
    export VK_INSTANCE_LAYERS=$layers$validation VKMEND_WEAK=$1 "${settings[@]}"
    shift
    if (($#)); then
        "${runner[@]}" "$@"
    else
        "${runner[@]}" wflinfo --platform surfaceless_egl --api gl |
            sed -n 's/^OpenGL version string: //p'
    fi
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    main "$@"
fi
