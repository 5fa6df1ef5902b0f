#!/usr/bin/env bash
# Checks the layer for Android without an NDK: clippy and a link for 32 bits, and `android.sh build`
# against stub system libraries. The stubs hold no code, so the library that this links cannot run,
# and is never packaged.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../../scripts/setup.sh"
cd "$root"

command -v readelf >/dev/null || need_debian binutils
use_cross_rust
target=aarch64-linux-android

cargo clippy --locked --package vkmend-layer --package vkmend-cli --target "$target" -- -D warnings

ndk=$CARGO_TARGET_DIR/ndk
host=$ndk/toolchains/llvm/prebuilt/stand-in
mkdir -p "$host/bin" "$host/lib"
ln -sf "$root/.ci/android/clang.sh" "$host/bin/${target}24-clang"
for name in c m dl log unwind; do
    sed -n "s/^$name://p" .ci/android/imports.txt | xargs -n 1 |
        sed -e 's/.*/#[unsafe(export_name = "&")] extern "C" fn stub_&() {}/' -e '1i #![no_std]' |
        rustc - --target "$target" --crate-type lib --emit "obj=$host/lib/$name.o" -A warnings
done
for name in c m dl log; do
    "$host/bin/${target}24-clang" -shared "$host/lib/$name.o" "-Wl,-soname,lib$name.so" -o "$host/lib/lib$name.so"
done
# The NDK links the unwinder statically.
ar rcS "$host/lib/libunwind.a" "$host/lib/unwind.o"

# On 32-bit Arm, handles are wider than pointers and floats need assembly. Its standard library comes
# only as source, so one unoptimized build lints it and links it against empty libraries.
mkdir -p "$ndk/empty/bin" "$ndk/empty/lib"
ln -sf "$root/.ci/android/clang.sh" "$ndk/empty/bin/clang"
for name in c m dl log unwind; do ar rc "$ndk/empty/lib/lib$name.a"; done
RUSTC_BOOTSTRAP=1 RUSTC_WORKSPACE_WRAPPER=clippy-driver \
    CARGO_TARGET_ARMV7_LINUX_ANDROIDEABI_RUSTFLAGS=-Dwarnings \
    cargo rustc --locked --package vkmend-layer --target armv7-linux-androideabi -Zbuild-std=std \
    -- -C "linker=$ndk/empty/bin/clang"

library=$(ANDROID_NDK_HOME=$ndk VKMEND_JNILIBS=$ndk/not-for-devices scripts/android.sh build arm64-v8a)

expect() {
    local what=$1 found=$2
    shift 2
    echo "$what: $found"
    [[ $found == "$*" ]] || die "the arm64 library's $what should be: $*"
}
words() { LC_ALL=C sort -u | xargs; }
expect machine "$(readelf -h "$library" | awk '/Machine:/ { print $2 }')" AArch64
expect exports "$(readelf -W --dyn-syms "$library" | awk '$1 ~ /[0-9]:/ && $7 != "UND" { print $8 }' | words)" \
    vkEnumerate{Device,Instance}{Extension,Layer}Properties vkGet{Device,Instance}ProcAddr \
    vkNegotiateLoaderLayerInterfaceVersion vkmend{Free,Rewrite,Wrap}
# Anything else could not have linked; libm is needed only if some code path does arithmetic in it.
expect "needed libraries" "$(readelf -d "$library" | awk -F '[][]' '/NEEDED/ && !/libm.so/ { print $2 }' | words)" \
    libc.so libdl.so liblog.so
expect "segment alignment" "$(readelf -Wl "$library" | awk '$1 == "LOAD" { print $NF }' | words)" 0x4000
expect flags "$(readelf -d "$library" | grep -o NODELETE)" NODELETE
size=$(stat -c %s "$library")
echo "stripped size: $size bytes"
((size < 7500000)) || die "the arm64 library has grown past 7.5 MB: find out why"
