#!/usr/bin/env bash
# Writes the files that are generated from Vulkan's registry. With --check, fails if one is stale.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
cd "$root"
export PYTHONDONTWRITEBYTECODE=1
mode=${1-}

# generate FILE SCRIPT [ARGUMENT]
generate() {
    local text
    text=$(python3 "scripts/$2" "$VKMEND_TOOLS/share/vulkan/registry/vk.xml" "${@:3}")
    if [[ $mode == --check ]]; then
        cmp - "$1" <<<"$text" || die "$1 is stale: run scripts/generate.sh"
    else
        printf '%s\n' "$text" >"$1"
    fi
}

generate layer/vk/src/registry.in registry.py
for part in names format; do generate "layer/vk/src/$part.in" registry.py "$part"; done
generate src/inspect/capabilities.in registry.py capabilities
for part in commands logged pointers; do generate "layer/vk/src/$part.in" edge.py "$part"; done
