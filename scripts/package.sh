#!/usr/bin/env bash
# Builds vkmend and packs it as vkmend-VERSION-linux-ARCH.tar.gz. Prints the archive's path.
#
# Usage: scripts/package.sh [FOLDER]     (default: dist/)
set -euo pipefail

if [[ $# -gt 1 || ${1-} == -* ]]; then
    sed -n '2,4s/^# \?//p' "$0" >&2
    [[ $1 == -h || $1 == --help ]] && exit 0
    exit 2
fi
root=$(cd -- "$(dirname -- "$0")/.." && pwd)
out=$(realpath -m -- "${1:-$root/dist}")
target=$(realpath -m -- "${CARGO_TARGET_DIR:-$root/target}")
if ! command -v cargo >/dev/null; then
    echo "package.sh: cargo is not on PATH: building vkmend needs Rust (https://rustup.rs)" >&2
    exit 1
fi

cd "$root"
shipped=(--locked --package vkmend-layer --package vkmend-cli)
cargo build --release --target-dir "$target" "${shipped[@]}"
version=$("$target/release/vkmend" --version)
name=vkmend-${version##* }-linux-$(uname -m)

mkdir -p -- "$out"
work=$(mktemp -d "$out/.package.XXXXXX")
trap 'rm -rf -- "$work"' EXIT
tree=$work/$name
umask 022

install -D -s "$target/release/vkmend" "$tree/bin/vkmend"
install -D -s "$target/release/libVkLayer_mend.so" "$tree/lib/libVkLayer_mend.so"
install scripts/install.sh "$tree"
install -D -m 644 -t "$tree/share/vkmend" glsl/vkmend_fetch.glsl
install -D -m 644 -t "$tree/share/doc/vkmend" LICENSE-APACHE LICENSE-MIT
cargo tree "${shipped[@]}" --edges normal,no-proc-macro --prefix none --format '{p}: {l}' |
    sed -e '/^vkmend/d' -e '/^$/d' -e 's/ (\*)$//' | sort -u >"$tree/share/doc/vkmend/THIRD-PARTY"

# A relative path lets the unpacked archive work where it lies.
mkdir -p "$tree/share/vulkan/implicit_layer.d"
sed 's|"libVkLayer_mend.so"|"../../../lib/libVkLayer_mend.so"|' manifest/VkLayer_mend.json \
    >"$tree/share/vulkan/implicit_layer.d/VkLayer_mend.json"

tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner -czf "$work/archive" "$name"
mv -- "$work/archive" "$out/$name.tar.gz"
printf '%s\n' "$out/$name.tar.gz"
