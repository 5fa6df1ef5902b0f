#!/usr/bin/env bash
# Prints what a phone's GPU would pay for vkmend in real programs: the instructions and cycles that Mesa's
# compilers for Adreno and Mali give their shaders, and the discards, depth writes, barriers, dispatches
# and render passes that a tiler feels.
#
# Usage: scripts/gpu_costs.sh [--on turnip|panvk] [PROGRAM]...
#
#   PROGRAM   a game of scripts/games.sh, d3d11 or d3d9 for the Direct3D scenes, or d3d11-load for
#             loading 20 BC textures; default: all
#
# Each program runs on a simulated Mali-G720, once for each row, and the weak layer dumps what reaches
# the driver into target/gpu-costs. The `shaders` benchmark then compiles those pipelines, under qemu.
# The scripts that are sourced in subshells exit only when they are run, and set the same paths as qemu.sh.
# shellcheck disable=SC2031,SC2317
set -euo pipefail
scripts=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/qemu.sh
source "$scripts/qemu.sh"

given=mali-g720,$(<"$root/tests/weak/given-back.txt")
# The name of each row, and the weak layer's options. The first is the reference, and runs without vkmend.
rows=(
    "the driver's own features" "$given+VK_EXT_robustness2"
    "\`robustness\`, on a driver that passes its trials" "$given,exact-ranges"
    "\`robustness\`, on one that does not" "$given"
    "every mend" mali-g720
)

# dump_rows PROGRAM COMMAND...: runs `COMMAND... FOLDER LAYERS WEAKNESS` for each row.
dump_rows() {
    local at folder layers=VK_LAYER_MEND_weak
    for ((at = 0; at < ${#rows[@]}; at += 2)); do
        folder=$target_dir/gpu-costs/$1/$at
        rm -rf "$folder"
        mkdir -p "$folder/dump"
        "${@:2}" "$folder/run" "$layers" "${rows[at + 1]},dump=$folder/dump" || die "$1 failed: see $folder/run"
        layers=VK_LAYER_MEND_compat:VK_LAYER_MEND_weak
    done
}

dump_game() (
    # shellcheck source=scripts/games.sh
    source "$scripts/games.sh"
    validation=''
    use_games
    record "$1"
    choose_zink 25
    dump_rows "$1" replay
)

# scenes PROGRAM FOLDER LAYERS WEAKNESS
scenes() {
    local argument=$2
    [[ $1 != *-load ]] || argument=--load
    mkdir "$2"
    (cd "$programs" && VK_INSTANCE_LAYERS=$3 VKMEND_WEAK=$4 VK_MEND_COMPAT_LOG=info \
        VK_MEND_COMPAT_LOG_FILE=$2/vkmend.log wine "${1%-*}.exe" "$argument") &>"$2/log"
}

dump_scenes() (
    # shellcheck source=scripts/dxvk.sh
    source "$scripts/dxvk.sh"
    use_dxvk
    use_layers
    dump_rows "$1" scenes "$1"
)

# table PROGRAM
table() {
    local at arguments=()
    for ((at = 0; at < ${#rows[@]}; at += 2)); do
        arguments+=("${rows[at]}" "$target_dir/gpu-costs/$1/$at/dump")
    done
    echo "| $1 | pipelines compiled | vertex instructions | cycles | fragment instructions | cycles | discards | depth writes | barriers | dispatches | passes |"
    echo '|---|---|---|---|---|---|---|---|---|---|---|'
    emulate "$compiler" "${arguments[@]}"
    echo
}

drivers=(turnip panvk)
if [[ ${1-} == --on ]]; then
    drivers=("${2?usage: scripts/gpu_costs.sh [--on turnip|panvk] [PROGRAM]...}")
    shift 2
fi
(($#)) || set -- godot openarena-gl1 openarena-gl2 blender d3d11 d3d9 d3d11-load
for program in "$@"; do
    if [[ $program == d3d* ]]; then dump_scenes "$program"; else dump_game "$program"; fi >&2
    totals=$target_dir/gpu-costs/$program/$((${#rows[@]} - 2))/run/vkmend.log
    # Wine ends a process before the layer has logged its totals.
    sed -n "s/.*totals.*\(pipelines built while recording: [0-9]*\).*/$program, with every mend: \1/p" "$totals" | tail -n 1
done

use_qemu
compiler=$(cargo test --manifest-path "$root/Cargo.toml" --no-run --target "$arm64_linux" --package vkmend-tests \
    --bench shaders --message-format json-render-diagnostics | sed -n 's/.*"executable":"\([^"]*\/shaders-[^"]*\)".*/\1/p')
for driver in "${drivers[@]}"; do
    printf '\n## %s\n\n' "$driver"
    use_driver "$driver-26"
    for program in "$@"; do
        table "$program"
    done
done
