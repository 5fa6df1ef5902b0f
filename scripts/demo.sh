#!/usr/bin/env bash
# Runs an example program on lavapipe made as weak as a phone's driver: first alone, where it
# fails, then with vkmend, where it draws a picture.
#
# Usage: scripts/demo.sh [OUT.png]      default: target/demo.png
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

[[ $# -le 1 && ${1-} != -* ]] || die "usage: scripts/demo.sh [OUT.png]"
picture=${1:-$target_dir/demo.png}
demo=$target_dir/debug/examples/demo

setup demo
cargo build --manifest-path "$root/Cargo.toml" --workspace --lib --bins --example demo
use_lavapipe debug
export VK_INSTANCE_LAYERS=VK_LAYER_MEND_weak VKMEND_WEAK=powervr-ge8320,no-1d

printf '\nThe driver: Vulkan 1.1, no 1D images, no framebuffer fetch, no rasterization order.\n'
printf '\n== Without vkmend\n'
if "$demo" "$picture" 2>&1; then
    die "the program should have failed: the weak layer did not load"
fi

printf '\n== With vkmend: vkmend run -- demo\n'
VK_MEND_COMPAT_LOG=info "$target_dir/debug/vkmend" run -- "$demo" "$picture" 2>&1
printf '\nThe picture is in %s\n' "$picture"
