#!/usr/bin/env bash
# Measures the release build, and prints each figure beside its baseline from the same run.
#
# Usage: scripts/bench.sh [PART...]      default: all
#
#   layer     the layer beside the bare driver
#   rewrite   the library beside rspirv and SPIRV-Tools
#   size      the stripped arm64 library
#
# The real shaders are those that scripts/piglit.sh dumps. It is run first if it has left none.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

(($#)) || set -- layer rewrite size
for part in "$@"; do
    [[ $part =~ ^(layer|rewrite|size)$ ]] || die "usage: scripts/bench.sh [layer|rewrite|size]..."
done
setup test
cd "$root"

# bench NAME [ARGUMENT...]
bench() {
    compgen -G "$target_dir/piglit/*/dumps/*.spv" >/dev/null || scripts/piglit.sh 1d >&2
    cargo bench --quiet --package vkmend-tests --bench "$1" -- "${@:2}" "$target_dir"/piglit/*/dumps
}

for part in "$@"; do
    printf '\n## %s\n\n' "$part"
    case $part in
        size) .ci/android/check.sh | grep 'stripped size' ;;
        *) bench "$part" ;;
    esac
done
