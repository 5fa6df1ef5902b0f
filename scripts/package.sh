#!/usr/bin/env bash
# Packs vkmend, and prints the path of each package.
#
# Usage: scripts/package.sh [FOLDER]             builds vkmend-VERSION-linux-ARCH.tar.gz for this machine
#        scripts/package.sh --arm64 [FOLDER]     cross-builds the same for arm64, on Debian
#        scripts/package.sh --android [FOLDER]   packs what `android.sh build` and `build-command` left, as
#                                                vkmend-VERSION.aar and vkmend-VERSION-android-ABI.tar.gz
#
# FOLDER is dist/ by default.
set -euo pipefail

fail() { printf 'package.sh: %s\n' "$1" >&2 && exit 1; }

platform=linux
[[ ! ${1-} =~ ^--(android|arm64)$ ]] || { platform=${1#--} && shift; }
if [[ $# -gt 1 || ${1-} == -* ]]; then
    sed -n '2,9s/^# \?//p' "$0" >&2
    [[ $1 == -h || $1 == --help ]] && exit 0
    exit 2
fi
root=$(cd -- "$(dirname -- "$0")/.." && pwd)
out=$(realpath -m -- "${1:-$root/dist}")
target=$(realpath -m -- "${CARGO_TARGET_DIR:-$root/target}")
jnilibs=$(realpath -m -- "${VKMEND_JNILIBS:-$root/dist/jniLibs}")
commands=$(realpath -m -- "${VKMEND_COMMANDS:-$root/dist/bin}")
library=libVkLayer_mend.so
command -v cargo >/dev/null || fail "cargo is not on PATH: building vkmend needs Rust (https://rustup.rs)"

cd "$root"
version=$(cargo pkgid --locked --package vkmend-layer)
version=${version##*[@#]}
mkdir -p -- "$out"
work=$(mktemp -d "$out/.package.XXXXXX")
trap 'rm -rf -- "$work"' EXIT
umask 022

# add_licences FOLDER CARGO_ARGUMENT...: vkmend's own, and a list of the crates compiled in with theirs.
add_licences() {
    install -D -m 644 -t "$1" LICENSE-APACHE LICENSE-MIT
    cargo tree "${@:2}" --edges normal,no-proc-macro --prefix none --format '{p}: {l}' |
        sed -e '/^vkmend/d' -e '/^$/d' -e 's/ (\*)$//' | sort -u >"$1/THIRD-PARTY"
}

# archive NAME: adds what every archive has to the tree of that name in `work`, and packs it.
archive() {
    local tree=$work/$1 file
    install -D -m 644 -t "$tree/include" include/vkmend.h
    install -D -m 644 -t "$tree/share/vkmend" glsl/vkmend_fetch.glsl
    mkdir -p "$tree"/{lib/cmake/vkmend,lib/pkgconfig,share/vulkan/implicit_layer.d}
    for file in cmake/vkmend/vkmendConfig{,Version}.cmake pkgconfig/vkmend.pc; do
        sed "s/@VERSION@/$version/" "packaging/${file##*/}" >"$tree/lib/$file"
    done
    # A relative path lets the unpacked archive work where it lies.
    sed "s|\"$library\"|\"../../../lib/$library\"|" manifest/VkLayer_mend.json \
        >"$tree/share/vulkan/implicit_layer.d/VkLayer_mend.json"
    # The Android library does not export the function that this names.
    [[ $platform != android ]] || sed -i '/"pre_instance_functions"/,/}/d' "$tree"/share/vulkan/*/*.json

    tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner -czf "$work/archive" "$1"
    mv -- "$work/archive" "$out/$1.tar.gz"
    printf '%s\n' "$out/$1.tar.gz"
}

# linux ARCHITECTURE [RUST_TARGET]
linux() {
    local name=vkmend-$version-linux-$1 built=$target/${2-}/release
    local shipped=(--locked --package vkmend-layer --package vkmend-cli ${2:+--target "$2"})
    local strip=(--strip "--strip-program=${2:+$1-linux-gnu-}strip")
    cargo build --release --target-dir "$target" "${shipped[@]}"
    install -D "${strip[@]}" "$built/vkmend" "$work/$name/bin/vkmend"
    install -D "${strip[@]}" "$built/$library" "$work/$name/lib/$library"
    install scripts/install.sh "$work/$name"
    add_licences "$work/$name/share/doc/vkmend" "${shipped[@]}"
    archive "$name"
}

arm64() {
    # shellcheck source=scripts/setup.sh
    source scripts/setup.sh
    use_arm64_linux
    target=$CARGO_TARGET_DIR
    linux aarch64 "$arm64_linux"
}

android() {
    local built=("$jnilibs"/*/"$library") file abi name aar=$work/aar
    [[ -f ${built[0]} ]] || fail "$jnilibs has no $library: run scripts/android.sh build first"
    command -v zip >/dev/null || fail "zip is not on PATH: an .aar is a zip file"
    add_licences "$aar/META-INF/vkmend" --locked --package vkmend-layer
    for file in "${built[@]}"; do
        abi=$(basename -- "$(dirname -- "$file")")
        name=vkmend-$version-android-$abi
        [[ -f $commands/$abi/vkmend ]] || fail "$commands has no $abi/vkmend: run scripts/android.sh build-command $abi first"
        install -D "$commands/$abi/vkmend" "$work/$name/bin/vkmend"
        install -D "$file" "$aar/jni/$abi/$library"
        install -D "$file" "$work/$name/lib/$library"
        add_licences "$work/$name/share/doc/vkmend" --locked --package vkmend-layer --package vkmend-cli
        archive "$name"
    done

    # Prefab's module has only the header, so that the library is put in the app and never linked.
    cp -r packaging/aar/. "$aar"
    sed -i "s/@VERSION@/${version%%[-+]*}/" "$aar/prefab/prefab.json"
    install -D -m 644 -t "$aar/prefab/modules/vkmend/include" include/vkmend.h
    (cd "$aar" && find . -type f | LC_ALL=C sort | zip -qX "$work/aar.zip" -@)
    mv -- "$work/aar.zip" "$out/vkmend-$version.aar"
    printf '%s\n' "$out/vkmend-$version.aar"
}

case $platform in
    android) android ;;
    arm64) arm64 ;;
    *) linux "$(uname -m)" ;;
esac
