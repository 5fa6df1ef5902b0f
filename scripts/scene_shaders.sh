#!/usr/bin/env bash
# Compiles the shaders of `vkmend check`. With --check, fails if a compiled one is stale.
#
# A shader is compiled for Vulkan 1.0, unless it has a line such as `// target: vulkan1.3`.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
cd "$root/cli/src/check/shaders"
built=$(mktemp)
trap 'rm -f "$built"' EXIT

for shader in *.vert *.geom *.frag *.comp; do
    target=$(sed -n 's|^// target: ||p' "$shader")
    glslang --quiet -V -g0 --target-env "${target:-vulkan1.0}" "$shader" -o "$built"
    if [[ ${1-} == --check ]]; then
        cmp -s "$built" "$shader.spv" || die "$shader.spv is stale: run scripts/scene_shaders.sh"
    else
        cat "$built" >"$shader.spv"
    fi
done
