# shellcheck shell=bash
# Sourced by dxvk.sh: Wine's own tests of Direct3D 9 and 11, each function in a process of its own.
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

wine_source=$cache/wine-source
wine_runner=$root/tests/direct3d/wine_runner.c

# Sets `wine_programs` to a folder with a program for each API, and the names of all functions in `names`.
need_wine_tests() {
    local files=(dlls/d3d9/tests/visual.c dlls/d3d11/tests/d3d11.c) file api work
    need_source "$wine_source" bookworm wine "${files[@]}" dlls/d3d9/tests/utils.h include/wine/{test,heap,debug}.h
    wine_programs=$cache/wine-tests/$(cat "$wine_runner" "${wine_runner%/*}/watchdog.h" "${files[@]/#/$wine_source/}" | cksum | cut -d ' ' -f 1)
    [[ ! -d $wine_programs ]] || return 0
    mkdir -p "$cache/wine-tests"
    work=$(mktemp -d "$wine_programs.XXXXXX")
    for file in "${files[@]}"; do
        api=${file#dlls/} api=${api%%/*}
        # Each test that a file's main function runs or queues is put under a condition.
        sed -E '/^START_TEST/,$ {
            s/^START_TEST.*/int is_chosen(const char *); START_TEST(tests)/
            /,$/ { N; s/\n */ / }
            s/^    (.*\b(test_\w+|\w+_test)(\(\)|\));)$/    if (is_chosen("\2")) \1/
            /print_adapter_info/d
        }' "$wine_source/$file" >"$work/$api.c"
        sed -n "s/^    if (is_chosen(\"\([^\"]*\)\")).*/$api-\1/p" "$work/$api.c" >>"$work/names"
        x86_64-w64-mingw32-gcc -w -std=gnu2x -D'__WINE_ALLOC_SIZE(...)=' -D__WINE_MALLOC= \
            -I "$wine_source/include" -I "$wine_source/${file%/*}" -o "$work/$api.exe" "$work/$api.c" "$wine_runner" \
            "-l$api" -ldxgi -lgdi32 -luuid
    done
    mv -T "$work" "$wine_programs" 2>/dev/null || rm -rf "$work"
}

# complaints LOG...: counts each different refusal of the weak layer, and error or warning of vkmend. The
# error that only repeats a refusal of a pipeline does not count again.
complaints() {
    { grep -ahsE 'weak driver: refused|^vkmend: (error|warn)' "$@" || true; } |
        sed '/is lost: building it fails with ERROR_FEATURE_NOT_PRESENT/d' | sort | uniq -c
}

# run_wine_test NAME FOLDER: leaves the runner's output in FOLDER/NAME, and standard error in FOLDER/NAME.log.
run_wine_test() {
    mkdir -p "$2"
    MESA_SHADER_CACHE_DISABLE=false MESA_SHADER_CACHE_DIR=$cache/lavapipe-shaders \
        WINETEST_NO_MT_D3D=1 DXVK_LOG_LEVEL=error wine "$wine_programs/${1%%-*}.exe" "${1#*-}" \
        </dev/null >"$2/$1.$$" 2>"$2/$1.log" || echo 'end crash' >>"$2/$1.$$"
    mv "$2/$1.$$" "$2/$1"
}

# given_back WEAKNESS: prints the weak layer's options for that phone with its features given back.
given_back() {
    local options
    options=$1,$(cat "$root/tests/weak/given-back.txt")+VK_EXT_robustness2+VK_VERSION_1_3
    if ((${dxvk:?} > 2)); then
        options+=+VK_KHR_maintenance5+VK_KHR_maintenance6+VK_KHR_pipeline_library+VK_KHR_load_store_op_none
        # DXVK 3 needs the first to start, and uses the others unasked.
        options+=+descriptorIndexing+shaderOutputLayer+shaderOutputViewportIndex
    fi
    # Vulkan 1.3 names these formats, and does not require them.
    grep -qs EXT_4444_formats "$root/tests/weak/phones/${1%%,*}.txt" || options+=,hide=A4R4G4B4_UNORM_PACK16+A4B4G4R4_UNORM_PACK16
    echo "$options"
}

# need_reference WEAKNESS NAME: sets `reference` to a cached folder with that test's results on the
# phone with its features given back.
need_reference() {
    local options key
    options=$(given_back "$1")
    key=$({
        echo "$options" "$VKMEND_TOOLS"/conda-meta/mesa-lavapipe-*
        cat "$root/tests/weak/phones/${1%%,*}.txt" 2>/dev/null || true
        stat -c '%s %Y' "${dxvk_files:?}"/usr/lib/dxvk/*/dxgi.dll.so
    } | cksum | cut -d ' ' -f 1)
    reference=$wine_programs/${1//[^[:alnum:]-]/_}-$key
    [[ -e $reference/$2 ]] || VK_INSTANCE_LAYERS=VK_LAYER_MEND_weak VKMEND_WEAK=$options run_wine_test "$2" "$reference"
}

# lost_checks REFERENCE RESULT: prints each line of Wine's source that has fewer passes than on the reference.
lost_checks() {
    awk 'FNR == NR { if ($1 == "passed") wanted[$2] = $3; else if ($1 == "end") ending = $2; next }
        $1 == "passed" { got[$2] = $3 }
        $1 == "failed" { line = $2 + 0; if (!(line in message)) message[line] = $0 }
        $1 == "end" && $2 != "finished" && $2 != ending { print "it ends with a " $2; stopped = 1 }
        END {
            for (line in wanted) if (got[line] < wanted[line] && (!stopped || line in message))
                printf "line %d: %d of %d are lost; %s\n", line, wanted[line] - got[line], wanted[line],
                    line in message ? message[line] : "they were not run"
        }' "$1" "$2"
}

# compare_wine_tests WEAKNESS LAYERS REGEX
compare_wine_tests() {
    local out=$target_dir/dxvk/${dxvk:?}/wine/${1//[^[:alnum:]-]/_} names name reference problems checks=0 failed=0
    mapfile -t names < <(grep -E -- "$3" "$wine_programs/names")
    ((${#names[@]})) || die "no test matches '$3': their names are in $wine_programs/names"
    for name in "${names[@]}"; do
        need_reference "$1" "$name"
        VK_INSTANCE_LAYERS=$2 VKMEND_WEAK=$1 VK_MEND_COMPAT_LOG=info run_wine_test "$name" "$out"
        checks=$((checks + $(awk '$1 == "passed" { sum += $3 } END { print sum + 0 }' "$reference/$name")))
        problems=$(
            lost_checks "$reference/$name" "$out/$name"
            comm -13 <(complaints "$reference/$name.log" | cut -c 9-) <(complaints "$out/$name.log" | cut -c 9-)
        )
        if [[ -n $problems ]]; then
            printf '%s on %s:\n    %s\n' "$name" "$1" "${problems//$'\n'/$'\n'    }"
            failed=$((failed + 1))
        fi
    done
    printf "%s: %d of %d of Wine's tests lose nothing; %d checks pass on the reference\n" \
        "$1" $((${#names[@]} - failed)) ${#names[@]} "$checks"
    ((checks)) || die "nothing passes on the reference: see $reference, and then delete it"
    ((failed == 0)) || { echo "See $out, and the source in $wine_source" && return 1; }
}
