#!/usr/bin/env bash
# Runs piglit's GL tests through Zink on a weak driver: once with what it lacks given back, as the
# reference, and once through vkmend. Fails if a test that passes on the reference is lost, if
# the driver refuses more than it does there, or if vkmend logs an error.
#
# Usage: scripts/piglit.sh [--unmended] [--zink-22|--zink-25|--zink-26]... [--only REGEX] [SET[:DRIVER]]...
#
#   SET            a row of the table below; default: every set, on every Zink
#   --unmended     leave vkmend out, to see what the weak driver loses alone
#   --only REGEX   run only those of a set's tests whose names match
#
# Results, vkmend's log and the modules that it changed go in target/piglit/SET/zink-N-DRIVER.
set -euo pipefail
# shellcheck source=scripts/zink.sh
source "$(dirname "$0")/zink.sh"

# A row is a set. Its drivers are options of the weak layer, with / between them. Its reference is
# each of those with what it lacks `given` back, or `bare` lavapipe. Its tests are a regular
# expression over the `opengl` and `shader` profiles, or `sample=N` for a fixed sample.
malis=mali-g52/mali-g78/mali-g720
table=$(
    cat <<END
1d          no-1d                bare    1d
gather      no-gather-extended   bare    gpu_shader5@texturegatheroffsets?@(?!.*-const$)
bc          mali-g78/mali-g720   given   s3tc|rgtc|bptc|dxt
instanced   $malis               given   instanced_arrays|draw_instanced|base_instance|point-vertex-id.*instanceid|drawelements-instanced
indirect    $malis               given   draw_indirect|shader_draw_parameters
streams     $malis               given   draw-auto|transform_feedback[23]@|transform_feedback@geometry-shaders-basic|(?:gpu_shader5|enhanced_layouts)@.*stream
feedback    adreno-610           given   transform.?feedback|xfb|draw-auto|(?:gpu_shader5|enhanced_layouts)@.*stream
points      $malis               given   point[-_]?size|gs-point-|primitives-points|primitive-types gl_points|tessellation_shader@.*point[-_]mode
formats     adreno-740           given   draw-vertices|[0-9]@attribs$|_rev@|vertex_array_bgra|vertexattribi?pointer
clipping    $malis               given   clip-?(?:distance|vertex|plane|flat)|clipping|user-clip|cull_distance|depth[-_]clamp|viewport_(?:array|index|layer)|layer_viewport
blend       mali-g52/mali-g720   given   logicop|arb_blend_func_extended
polygon     $malis               given   polygon-(mode|line|offset)|edgeflag|no-cull|clipflat|adj-prims|point-vertex-id|primitive-id-no-gs-(line|point)$|vertex-fallbacks
sample      mali-g52/mali-g720   given   sample=1000
END
)

# Makes piglit start its programs on the chosen Zink: it gets a copy of its folder, in which each
# program is a script that starts the real one.
wrap_programs() {
    local installed=/usr/lib/$HOSTTYPE-linux-gnu/piglit programs
    export PIGLIT_BUILD_DIR=$target_dir/piglit/zink-$zink
    rm -rf "$PIGLIT_BUILD_DIR"
    mkdir -p "$PIGLIT_BUILD_DIR/bin"
    ln -s "$installed"/{tests,generated_tests} "$PIGLIT_BUILD_DIR"
    cat >"$PIGLIT_BUILD_DIR/start" <<END
#!/bin/sh
exec ${on_zink[*]@Q} "$installed/bin/\${0##*/}" "\$@"
END
    chmod +x "$PIGLIT_BUILD_DIR/start"
    programs=("$installed"/bin/*)
    python3 -c 'import os, sys; [os.symlink("../start", it) for it in sys.argv[1:]]' \
        "${programs[@]/#$installed/$PIGLIT_BUILD_DIR}"
}

# Prints a regular expression for N tests, chosen by the hashes of their names.
sample() {
    local profile
    for profile in opengl shader; do
        piglit print-cmd --format '{name}' "$profile"
    done | python3 -c '
import hashlib, re, sys
names = sorted(set(sys.stdin.read().splitlines()), key=lambda it: hashlib.sha256(it.encode()).digest())
print("^(?:" + "|".join(re.escape(name) for name in names[: int(sys.argv[1])]) + ")$")' "$1"
}

# run TESTS FOLDER SECONDS: leaves piglit's results in FOLDER, and "NAME<tab>RESULT" lines in FOLDER.tsv.
run() {
    piglit run --overwrite --all-concurrent --timeout "$3" --log-level dummy \
        --platform mixed_glx_egl --include-tests "^(?=.*(?:$only))(?=.*(?:$1))" opengl shader "$2" >/dev/null
    piglit summary formatted --format $'{name}\t{result}' "$2" | sort >"$2.partial"
    mv "$2.partial" "$2.tsv"
}

passing() { sed -n 's/\tpass$//p' "$1.tsv"; }

# Each thing that the weak driver refused in a run, passing tests included.
refusals() {
    bzcat "$1/results.json.bz2" | { grep -o 'weak driver: refused [^\\"]*' || true; } | sort
}

# Adds up the totals in vkmend's log, which show that its mends were used.
totals() {
    sed -n 's/.*time in passes: [^;]*; //p' "$1" | tr ';' '\n' |
        awk -F ': ' '{ sub(/^ /, "", $1); sums[$1] += $2 } END { for (it in sums) if (sums[it]) print it ": " sums[it] }' | sort
}

# compare SET DRIVER REFERENCE TESTS
compare() {
    local set=$1 driver=$2 tests=$4 out=$target_dir/piglit/$1/zink-$zink-$2 versions reference lost
    local title="$set, Zink $zink on $driver"
    # GL asks buffers for their sizes, which wider ranges would change.
    local weak=$driver,exact-ranges strong=''
    [[ $3 == bare ]] || strong=$weak,$(given_back)
    # The reference holds until piglit, Zink, lavapipe, the weak layer or the set changes.
    versions=$(dpkg-query -W piglit && zink_stack && declare -f run)
    reference=$cache/piglit/$set-$(cksum <<<"$versions $strong $only $tests" | cut -d ' ' -f 1)
    [[ $tests != sample=* ]] || tests=$(sample "${tests#sample=}")
    rm -rf "$out"
    mkdir -p "$out" "$cache/piglit"
    if [[ ! -e $reference.tsv ]]; then
        echo "$title: running the reference"
        VK_INSTANCE_LAYERS=VK_LAYER_MEND_weak VKMEND_WEAK=$strong run "$tests" "$reference" 60
    fi
    [[ -n $(passing "$reference") ]] ||
        die "nothing passes on the reference: see $reference, then delete $reference.tsv"

    echo "$title: running with $layers"
    # Zink takes minutes over some tests of doubles. Those that ran out of time there are left out.
    tests="^(?!(?:$(sed -n 's/\ttimeout$//p' "$reference.tsv" | sed 's/[^[:alnum:]]/\\&/g' | paste -sd '|'))$).*(?:$tests)"
    VK_INSTANCE_LAYERS=$layers VKMEND_WEAK=$weak VK_MEND_COMPAT_LOG=info \
        VK_MEND_COMPAT_LOG_FILE=$out/vkmend.log VK_MEND_COMPAT_DUMP_DIR=$out/dumps \
        run "$tests" "$out/results" 600

    lost=$(comm -23 <(passing "$reference") <(passing "$out/results"))
    printf '%s: %d tests, %d pass on the reference, %d of those are lost\n' "$title" \
        "$(wc -l <"$reference.tsv")" "$(passing "$reference" | wc -l)" "$(grep -c . <<<"$lost")"
    refusals "$out/results" | uniq -c
    [[ ! -s $out/vkmend.log ]] || totals "$out/vkmend.log"
    log_problems "$out/vkmend.log"
    ! grep -qs '^vkmend: error' "$out/vkmend.log" || status=1
    if [[ $layers == *compat* && -n $(comm -13 <(refusals "$reference" | uniq) <(refusals "$out/results" | uniq)) ]]; then
        echo "The driver was handed what it lacks."
        status=1
    fi
    if [[ -n $lost ]]; then
        join -a 1 -t $'\t' <(echo "$lost") "$out/results.tsv"
        echo "For their output: piglit summary html $out/html $out/results"
        status=1
    elif [[ $layers == *compat* && ! -s $out/vkmend.log ]]; then
        die "vkmend wrote no log, so the layers did not load and the run proves nothing"
    fi
}

usage="usage: scripts/piglit.sh [--unmended] [--zink-22|--zink-25|--zink-26]... [--only REGEX] [SET[:DRIVER]]..."
layers=$mended only=''
mapfile -t names < <(cut -d ' ' -f 1 <<<"$table")
chosen=() chosen_zinks=()
while (($#)); do
    case $1 in
        --unmended) layers=VK_LAYER_MEND_weak ;;
        --zink-*) chosen_zinks+=("$(zink_of_option "$1")") ;;
        --only) only=${2?$usage} && shift ;;
        *)
            [[ " ${names[*]} " == *" ${1%%:*} "* ]] || die "$usage"$'\n'"the sets are: ${names[*]}"
            chosen+=("$1")
            ;;
    esac
    shift
done
((${#chosen[@]})) || chosen=("${names[@]}")
((${#chosen_zinks[@]})) || chosen_zinks=("${zinks[@]}")

setup piglit
use_zink
# Many tests crash without a window.
need_debian xvfb
use_screen
# Otherwise piglit skips tests by what wflinfo says, which a refused call can cut short.
export PIGLIT_NO_FAST_SKIP=1 PYTHONWARNINGS=ignore LC_ALL=C

status=0
for release in "${chosen_zinks[@]}"; do
    choose_zink "$release"
    wrap_programs
    for choice in "${chosen[@]}"; do
        read -r set drivers reference tests < <(grep "^${choice%%:*} " <<<"$table")
        [[ $choice != *:* ]] || drivers=${choice#*:}
        IFS=/ read -ra each <<<"$drivers"
        for driver in "${each[@]}"; do
            if zink_starts "$driver"; then
                compare "$set" "$driver" "$reference" "$tests"
            fi
        done
    done
done
exit $status
