#!/usr/bin/env bash
# Fuzzes the module reader, each pass, the C interface, the settings parser and the reader of device reports.
#
#   scripts/fuzz.sh [SECONDS [TARGET...]]     (default: 1200 seconds, every target)
#
# A target that takes modules spends half of its time on any input, and half on inputs that
# spirv-val accepts, whose outputs it must accept too. The corpus grows in fuzz/corpus. A find stops
# the run and is kept in fuzz/artifacts.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

seconds=${1:-1200}
[[ $seconds =~ ^[1-9][0-9]+$ ]] || die "the time must be 10 seconds or more, not '$seconds'"
need_vulkan
command -v c++ >/dev/null || need_debian g++
command -v cargo-fuzz >/dev/null || cargo install --locked cargo-fuzz
cd "$root"
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(cargo fuzz list)

# The seeds are the modules that the library's tests compile.
cargo test --quiet -p vkmend-tests --test spirv
seeds=$target_dir/debug/harness/shaders

# run TARGET CORPUS SECONDS [SEED_FOLDER]
run() {
    local dictionary=()
    [[ -e fuzz/$1.dict ]] && dictionary=("-dict=fuzz/$1.dict")
    mkdir -p "fuzz/corpus/$2"
    echo "== $2"
    # The library has no unsafe code, so a sanitizer would only slow it. Overflow checks stay on.
    cargo fuzz run --sanitizer none --debug-assertions --strip-dead-code=true \
        "$1" "fuzz/corpus/$2" "${@:4}" -- "${dictionary[@]}" \
        -max_total_time="$3" -max_len=16384 -timeout=10 -verbosity=0 -print_final_stats=1
}

for target in "${targets[@]}"; do
    if [[ $target == settings ]]; then
        run settings settings "$seconds"
    elif [[ $target == report ]]; then
        cargo test --quiet -p vkmend-report --test read
        run report report "$seconds" "$target_dir/tmp/reports"
    else
        run "$target" "$target" $((seconds / 2)) "$seeds"
        VKMEND_FUZZ_VALID=1 run "$target" "$target-valid" $((seconds / 2)) "$seeds"
    fi
done
