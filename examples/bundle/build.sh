#!/usr/bin/env bash
# Builds both examples into a folder that holds all they need, and may be moved: `bundle` (main.c)
# goes through the loader, and `wrap` (wrap.c) opens a driver itself.
#
# Usage: examples/bundle/build.sh FOLDER [LIBRARY]     (default: target/release/libVkLayer_mend.so)
set -euo pipefail
here=$(dirname -- "$0")
# For glslang and the Vulkan headers: tile images need versions from 2023 or later.
# shellcheck source=scripts/env.sh
source "$here/../../scripts/env.sh"
out=${1:?usage: build.sh FOLDER [LIBRARY]}
mkdir -p -- "$out"

# The bundle: the library and, on Linux, a manifest that points at it, less the part that only
# an implicit layer may have.
cp -- "${2:-$target_dir/release/libVkLayer_mend.so}" "$out/libVkLayer_mend.so"
sed -e 's|"libVkLayer_mend.so"|"./libVkLayer_mend.so"|' -e '/"pre_instance_functions"/,/}/d' \
    "$root/manifest/VkLayer_mend.json" >"$out/VkLayer_mend.json"

for stage in vert frag; do
    glslang --quiet --target-env vulkan1.1 "-I$root/glsl" --vn "scene_$stage" -o "$out/scene.$stage.h" "$here/scene.$stage"
done
compile=("${CC:-cc}" -std=c11 -Wall -Wextra -Werror "-I$out" "-I$VKMEND_TOOLS/include" "$here/scene.c")
"${compile[@]}" "$here/main.c" -o "$out/bundle" -l:libvulkan.so.1
"${compile[@]}" -DVK_NO_PROTOTYPES "-I$root/include" "$here/wrap.c" -o "$out/wrap" "-Wl,-rpath,\$ORIGIN" -ldl
