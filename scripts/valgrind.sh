#!/usr/bin/env bash
# Runs tests under Valgrind's memcheck, and fails on any error or leak that the layer has a part in.
#
# Usage: scripts/valgrind.sh [TEST_PROGRAM [FILTER...]]     default: a part of `robustness`
#
# The loader and the drivers have reports of their own. An error counts if the layer is on any of its
# stacks, which includes a driver that reads what the layer has freed or left unset. A leak counts if
# the layer allocated the block, even one that is still reachable.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

setup test
need_debian valgrind
cd "$root"
(($#)) || set -- robustness graphics_pipelines memory::frames on_a_phone pools:: threads::

out=$target_dir/valgrind
mkdir -p "$out"
cargo build --package vkmend-layer --package vkmend-tests
program=$(cargo test --package vkmend-tests --test "$1" --no-run --message-format json |
    sed -n 's/.*"executable":"\([^"]*\/deps\/[^"]*\)".*/\1/p')

# Names are kept for libraries that the loader has closed by the time that leaks are counted.
VKMEND_LAYER=$target_dir/debug/libVkLayer_mend.so VKMEND_FEWER_ROUNDS=200 \
    valgrind --leak-check=full --show-leak-kinds=all --keep-debuginfo=yes --num-callers=60 \
    --error-limit=no --fair-sched=yes --xml=yes --xml-file="$out/report.xml" \
    "$program" --test-threads=1 "${@:2}" | tee "$out/tests.log"
grep -q '^test result: ok. [1-9]' "$out/tests.log" || die "no test ran"

# The first frame of a leak that is not in an allocator, Valgrind's or the tests', says whose it is.
awk -v layer=libVkLayer_mend.so '
    /<error>/ { text = owner = ""; on_stack = 0 }
    /<kind>/ { leak = /Leak_/ }
    /<obj>/ { object = $0; if (index($0, layer)) on_stack = 1 }
    /<frame>/ { counting = 0 }
    /<file>heap.rs</ { counting = 1 }
    /<\/frame>/ && owner == "" && !counting && object !~ /vgpreload/ { owner = object }
    /<(what|auxwhat|text|fn)>/ { gsub(/<[^>]*>/, ""); text = text $0 "\n" }
    /<\/error>/ { if (leak ? index(owner, layer) : on_stack) { print text; found++ } else others++ }
    END { printf "%d reports concern the layer; %d concern only other code\n", found, others; exit found > 0 }
' "$out/report.xml" || die "see $out/report.xml"
