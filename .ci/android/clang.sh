#!/usr/bin/env bash
# Stands in for the NDK's clang as a linker: hands its arguments to Rust's own lld.
set -euo pipefail
arguments=()
for argument; do
    case $argument in
    -Wl,*) IFS=, read -ra parts <<<"${argument#-Wl,}" && arguments+=("${parts[@]}") ;;
    -nodefaultlibs | -march=*) ;;
    *) arguments+=("$argument") ;;
    esac
done
exec "$(rustc --print target-libdir)/../bin/rust-lld" -flavor gnu -L "$(dirname "$0")/../lib" "${arguments[@]}"
