#!/usr/bin/env bash
# Runs all the tests, after installing what they need. Arguments go to `cargo test`:
#
#   scripts/test.sh --test loader settings
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

setup test
cd "$root"
# The tests load the layers and run the command, which `cargo test` alone does not build.
cargo build --workspace
cargo test --workspace --no-fail-fast "$@"
