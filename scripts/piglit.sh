#!/usr/bin/env bash
# Runs piglit's GL tests through Zink, on bare lavapipe and then through vkmend on lavapipe made
# weak. Fails if a test that passes on the bare driver is lost.
#
# Usage: scripts/piglit.sh [--unmended] [1d|gather]...      default: both sets
#
#   --unmended   leave vkmend out, to see what the weak driver loses alone
#
# Results, vkmend's log and the modules that it changed go in target/piglit/SET.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

declare -A pattern=(
    [1d]='1d'
    [gather]='gpu_shader5@texturegatheroffsets?@(?!.*-const$)'
)
declare -A weakness=([1d]=no-1d [gather]=no-gather-extended)

# run SET FOLDER: leaves piglit's results in FOLDER, and "NAME<tab>RESULT" lines in FOLDER.tsv.
run() {
    piglit run --overwrite --all-concurrent --timeout 600 --log-level dummy \
        --platform surfaceless_egl --include-tests "${pattern[$1]}" opengl shader "$2" >/dev/null
    piglit summary formatted --format $'{name}\t{result}' "$2" | sort >"$2.partial"
    mv "$2.partial" "$2.tsv"
}

passing() { sed -n 's/\tpass$//p' "$1.tsv"; }

compare() {
    local set=$1 out=$target_dir/piglit/$1 versions bare lost
    # The bare results hold until piglit, Zink, lavapipe or the set changes.
    versions=$(dpkg-query -W piglit libgl1-mesa-dri && ls "$VKMEND_TOOLS/conda-meta")
    bare=$cache/piglit/$set-$(cksum <<<"$versions ${pattern[$set]}" | cut -d ' ' -f 1)
    rm -rf "$out"
    mkdir -p "$out" "$cache/piglit"
    if [[ ! -e $bare.tsv ]]; then
        echo "$set: running on the bare driver"
        run "$set" "$bare"
    fi
    [[ -n $(passing "$bare") ]] || die "nothing passes on the bare driver: see $bare, then delete $bare.tsv"

    echo "$set: running on $layers with ${weakness[$set]}"
    VK_INSTANCE_LAYERS=$layers VKMEND_WEAK=${weakness[$set]} \
        VK_MEND_COMPAT_LOG_FILE=$out/vkmend.log VK_MEND_COMPAT_DUMP_DIR=$out/dumps \
        run "$set" "$out/results"

    lost=$(comm -23 <(passing "$bare") <(passing "$out/results"))
    printf '%s: %d tests, %d pass on the bare driver, %d of those are lost\n' "$set" \
        "$(wc -l <"$bare.tsv")" "$(passing "$bare" | wc -l)" "$(grep -c . <<<"$lost")"
    if [[ -n $lost ]]; then
        join -t $'\t' <(echo "$lost") "$out/results.tsv"
        echo "For their output: piglit summary html $out/html $out/results"
        status=1
    elif [[ -z $(ls -A "$out/dumps" 2>/dev/null) ]]; then
        die "vkmend changed no module, so the layers did not load and the run proves nothing"
    fi
}

layers=VK_LAYER_MEND_compat:VK_LAYER_MEND_weak
sets=()
for argument in "$@"; do
    case $argument in
        --unmended) layers=VK_LAYER_MEND_weak ;;
        1d | gather) sets+=("$argument") ;;
        *) die "usage: scripts/piglit.sh [--unmended] [1d|gather]..." ;;
    esac
done
((${#sets[@]})) || sets=(1d gather)

setup piglit
cargo build --manifest-path "$root/Cargo.toml" -p vkmend-layer -p vkmend-weak
use_lavapipe debug
export LIBGL_ALWAYS_SOFTWARE=1 GALLIUM_DRIVER=zink MESA_LOADER_DRIVER_OVERRIDE=zink
export MESA_SHADER_CACHE_DISABLE=true LC_ALL=C
# Otherwise piglit skips tests by what wflinfo says, and all of them where that is missing.
export PIGLIT_NO_FAST_SKIP=1 PYTHONWARNINGS=ignore
# The weak driver makes Zink crash often when vkmend is left out.
ulimit -c 0

status=0
for set in "${sets[@]}"; do
    compare "$set"
done
exit $status
