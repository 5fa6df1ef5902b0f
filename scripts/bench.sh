#!/usr/bin/env bash
# Measures the release build, and prints each figure beside its baseline from the same run.
#
# Usage: scripts/bench.sh [layer|rewrite|size]...      default: all three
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

for part in "$@"; do
    echo
    if [[ $part == size ]]; then
        .ci/android/check.sh | grep 'stripped size'
        continue
    fi
    compgen -G "$target_dir/piglit/*/dumps/*.spv" >/dev/null || scripts/piglit.sh >&2
    cargo bench --quiet --package vkmend-tests --bench "$part" -- "$target_dir"/piglit/*/dumps
done
