#!/usr/bin/env bash
# Runs an example program on lavapipe made as weak as a phone's driver: first alone, where it
# fails, then with vkmend, where it draws a picture. There are two scenes, on two phones.
#
# Usage: scripts/demo.sh [OUT.png]      default: target/demo.png; the second goes in OUT-cutaway.png
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

[[ $# -le 1 && ${1-} != -* ]] || die "usage: scripts/demo.sh [OUT.png]"
picture=${1:-$target_dir/demo.png}
demo=$target_dir/debug/examples/demo

# show SCENE FILE WEAKNESS DESCRIPTION
show() {
    export VKMEND_WEAK=$3
    printf '\nThe driver: %s\n\n== Without vkmend\n' "$4"
    if "$demo" "$1" "$2" 2>&1; then
        die "the program should have failed: the weak layer did not load"
    fi
    printf '\n== With vkmend: vkmend run -- demo %s\n' "$1"
    VK_MEND_COMPAT_LOG=info "$target_dir/debug/vkmend" run -- "$demo" "$1" "$2" 2>&1
    printf '\nThe picture is in %s\n' "$2"
}

setup demo
cargo build --manifest-path "$root/Cargo.toml" --workspace --lib --bins --example demo
use_lavapipe debug
export VK_INSTANCE_LAYERS=VK_LAYER_MEND_weak

show sunset "$picture" powervr-ge8320,no-1d \
    'Vulkan 1.1, no 1D images, no framebuffer fetch, no rasterization order.'
show cutaway "${picture%.png}-cutaway.png" mali-g52 \
    "a Mali-G52's, with no clip planes, no wireframes and no dual-source blending."
