#!/usr/bin/env bash
# Runs the tests of Android's loader on the x86_64 Android build of the layer. It is linked with
# glibc and bionic.c, and so is never packaged. Arguments name other tests of `shipping`.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../../scripts/setup.sh"
cd "$root"
need_vulkan

target=x86_64-linux-android
(
    use_cross_rust
    # Rust asks for Android's liblog and libunwind.
    libraries=$CARGO_TARGET_DIR/bionic
    mkdir -p "$libraries"
    cc -c -fPIC -fvisibility=hidden -Wall -Wextra -Werror .ci/android/bionic.c -o "$libraries/bionic.o"
    ar rcs "$libraries/liblog.a" "$libraries/bionic.o"
    echo 'INPUT(-lgcc_s)' >"$libraries/libunwind.so"
    cargo rustc --locked --package vkmend-layer --target "$target" -- -C linker=cc -L "$libraries" \
        -C link-arg=-Wl,--no-undefined
)
VKMEND_LAYER=$target_dir/cross/$target/debug/libVkLayer_mend.so \
    cargo test --workspace --test shipping -- "${@:-android_loader::}"
