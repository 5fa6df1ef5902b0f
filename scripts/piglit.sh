#!/usr/bin/env bash
# Runs piglit's GL tests through Zink and vkmend on a weak driver. Those that do not pass are run again
# on the reference, which has what that driver lacks given back. Fails if one passes there, if the
# driver refuses more than it does there, or if vkmend logs an error.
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
polygon     powervr-ge8320/$malis given   polygon-(mode|line|offset)|edgeflag|no-cull|clipflat|adj-prims|point-vertex-id|primitive-id-no-gs-(line|point)$|vertex-fallbacks
sample      $malis/adreno-650 given sample=1000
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

# Prints the names of N tests, chosen by the hashes of their names.
sample() {
    local profile
    for profile in opengl shader; do
        piglit print-cmd --format '{name}' "$profile"
    done | python3 -c '
import hashlib, sys
names = sorted(set(sys.stdin.read().splitlines()), key=lambda it: hashlib.sha256(it.encode()).digest())
print(*names[: int(sys.argv[1])], sep="\n")' "$1"
}

# Prints a regular expression for the names on standard input.
exactly() { echo "^(?:$(sed 's/[^[:alnum:]]/\\&/g' | paste -sd '|'))$"; }

# run TESTS FOLDER SECONDS: leaves piglit's results in FOLDER, and a line for each test in FOLDER.tsv: its name,
# its result, and each thing that the weak driver refused in it.
run() {
    # Most of a test's time goes to shaders that all compile. Zink's cache does not tell drivers apart.
    MESA_SHADER_CACHE_DISABLE=false MESA_SHADER_CACHE_DIR=$2.cache piglit run --overwrite --all-concurrent --timeout "$3" --log-level dummy \
        --platform mixed_glx_egl --include-tests "^(?=.*(?:$only))(?=.*(?:$1))" opengl shader "$2" >/dev/null
    rm -rf "$2.cache"
    bzcat "$2/results.json.bz2" | jq -r '.tests | to_entries[] |
        [.key, .value.result, (.value.err | scan("weak driver: refused .*"))] | @tsv' | sort >"$2.tsv"
}

# with_result RESULT FOLDER...
with_result() {
    local folders=("${@:2}")
    awk -F '\t' -v result="$1" '$2 == result { print $1 }' "${folders[@]/%/.tsv}" | sort
}

# Each thing that the weak driver refused in a run, passing tests included.
refusals() { cut -f 3- "$1.tsv" | tr '\t' '\n' | sed '/^$/d' | sort; }

# Adds up the totals in vkmend's log, which show that its mends were used.
totals() {
    sed -n 's/.*time in passes: [^;]*; //p' "$1" | tr ';' '\n' |
        awk -F ': ' '{ sub(/^ /, "", $1); sums[$1] += $2 } END { for (it in sums) if (sums[it]) print it ": " sums[it] }' | sort
}

# compare SET DRIVER REFERENCE TESTS
compare() {
    local tests=$4 out=$target_dir/piglit/$1/zink-$zink-$2 doubtful slow lost
    # GL asks buffers for their sizes, which wider ranges would change.
    local weak=$2,exact-ranges strong=''
    [[ $3 == bare ]] || strong=$weak,$(given_back)
    [[ $tests != sample=* ]] || tests=$(sample "${tests#sample=}" | exactly)
    rm -rf "$out"
    mkdir -p "$out"
    touch "$out"/{reference,slow}.tsv
    local -x VK_INSTANCE_LAYERS=$layers VKMEND_WEAK=$weak VK_MEND_COMPAT_LOG=info \
        VK_MEND_COMPAT_LOG_FILE=$out/vkmend.log VK_MEND_COMPAT_DUMP_DIR=$out/dumps

    run "$tests" "$out/results" 60
    doubtful=$(awk -F '\t' '$2 != "pass" || NF > 2 { print $1 }' "$out/results.tsv")
    [[ -z $doubtful ]] ||
        VK_INSTANCE_LAYERS=VK_LAYER_MEND_weak VKMEND_WEAK=$strong run "$(exactly <<<"$doubtful")" "$out/reference" 60
    # Zink takes minutes over some tests of doubles. One that the reference ended in time gets longer.
    slow=$(comm -12 <(with_result timeout "$out/results") <(with_result pass "$out/reference"))
    [[ -z $slow ]] || run "$(exactly <<<"$slow")" "$out/slow" 600

    lost=$(comm -23 <(with_result pass "$out/reference") <(with_result pass "$out"/{results,slow}))
    printf '%s, Zink %s on %s: %d tests, %d pass, and %d are lost\n' "$1" "$zink" "$2" \
        "$(wc -l <"$out/results.tsv")" "$(with_result pass "$out"/{results,slow} | wc -l)" "$(grep -c . <<<"$lost")"
    refusals "$out/results" | uniq -c
    [[ ! -s $out/vkmend.log ]] || totals "$out/vkmend.log"
    log_problems "$out/vkmend.log"
    ! grep -qs '^vkmend: error' "$out/vkmend.log" || status=1
    if [[ $layers == *compat* && -n $(comm -13 <(refusals "$out/reference" | uniq) <(refusals "$out/results" | uniq)) ]]; then
        echo "The driver was handed what it lacks."
        status=1
    fi
    if [[ -n $lost ]]; then
        join -t $'\t' -o 2.1,2.2 <(echo "$lost") "$out/results.tsv"
        echo "For their output: piglit summary html $out/html $out/results"
        status=1
    elif [[ -z $(with_result pass "$out/results") ]]; then
        die "nothing passes, even on the reference: see $out"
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
need_debian xvfb jq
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
