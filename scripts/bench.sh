#!/usr/bin/env bash
# Measures the release build, and prints each figure beside its baseline from the same run.
#
# Usage: scripts/bench.sh [PART...]      default: all
#
#   layer     the layer beside the bare driver
#   arm       its recording on Turnip and PanVK, under qemu
#   zink      glmark2 on two phones, beside the same with their features given back
#   games     a game's frame: the layer's CPU time beside Zink's own, and what Vulkan 1.1 phones pay
#   dxvk      Direct3D 11 on three phones, beside the same
#   rewrite   the library beside rspirv and SPIRV-Tools
#   textures  what bc_memory=small loses on games' textures, and its time; it downloads 650 MB
#   size      the stripped arm64 library
#
# The real shaders are those that scripts/piglit.sh dumps. It is run first if it has left none.
# The scripts that are sourced in subshells exit only when they are run, and set the same paths.
# shellcheck disable=SC2031,SC2317
set -euo pipefail
scripts=$(dirname "$(realpath "$0")")
export VKMEND_PROFILE=release
# shellcheck source=scripts/setup.sh
source "$scripts/setup.sh"

(($#)) || set -- layer arm zink games dxvk rewrite textures size
for part in "$@"; do
    [[ $part =~ ^(layer|arm|zink|games|dxvk|rewrite|textures|size)$ ]] || die "usage: scripts/bench.sh [layer|arm|zink|games|dxvk|rewrite|textures|size]..."
done
setup test
cd "$root"

# bench NAME
bench() {
    compgen -G "$target_dir/piglit/1d/zink-22-*/dumps/*.spv" >/dev/null || scripts/piglit.sh --zink-22 1d >&2
    cargo bench --quiet --workspace --bench "$1" -- "$target_dir"/piglit/1d/zink-22-*/dumps
}

textures() {
    local games=$cache/textures/usr/share/games
    need_sysroot "$cache/textures" bookworm amd64 supertuxkart-data extremetuxracer-data
    set -- "$games/supertuxkart/data/textures" "$games/etr"/{env,objects,terrains}
    cargo bench --quiet --workspace --bench bc_memory -- "$@"
    cargo bench --quiet --workspace --bench bc_memory -- --crop gfx_leaf_b "$target_dir/bc-memory.png" "$@"
}

arm() (
    # shellcheck source=scripts/qemu.sh
    source "$scripts/qemu.sh"
    scripts/package.sh --arm64 "$target_dir/cross" >&2
    use_qemu
    export VKMEND_LAYER=$CARGO_TARGET_DIR/$arm64_linux/release/libVkLayer_mend.so
    program=$(cargo bench --no-run --target "$arm64_linux" --package vkmend-tests --bench layer \
        --message-format json-render-diagnostics | sed -n 's/.*"executable":"\([^"]*\/layer-[^"]*\)".*/\1/p')
    for driver in turnip-26 panvk-26; do
        use_driver "$driver"
        emulate "$program"
    done
)

# Prints the CPU time that a command takes, in milliseconds.
milliseconds() {
    local TIMEFORMAT='%U %S'
    { time "$@" >/dev/null 2>&1; } 2>&1 | awk '{ print ($1 + $2) * 1000 }'
}

# beside BASELINE WORK AIM PHONE COMMAND...: the command prints milliseconds, or a count of `unit`. It runs
# on the phone through vkmend, and with the variables that BASELINE assigns. Each side's best of five turns counts.
beside() {
    local baseline
    read -ra baseline <<<"$1"
    shift
    local -x VK_INSTANCE_LAYERS=VK_LAYER_MEND_compat:VK_LAYER_MEND_weak VKMEND_WEAK=$3,exact-ranges
    for _ in 1 2 3 4 5; do
        "${@:4}"
        (export "${baseline[@]}" && "${@:4}")
    done | awk -v work="$1 on \`$3\`" -v aim="$2" -v unit="${unit:-ms}" '
        !(NR % 2 in best) || $1 + 0 < best[NR % 2] { best[NR % 2] = $1 + 0 }
        END { ratio = best[1] / best[0]
            printf "| %s | %.4g %s | %.4g %s | %.2fx | %.2fx%s |\n", work, best[1], unit, best[0], unit, ratio, aim,
                ratio < aim + 0.005 ? "" : ", missed" }'
}

# row WORK AIM PHONE COMMAND...: beside the phone with its features given back, and what `more` names.
row() {
    beside "VK_INSTANCE_LAYERS=VK_LAYER_MEND_weak VKMEND_WEAK=$3,$(<tests/weak/given-back.txt)+VK_EXT_robustness2${more-}" "$@"
}

# glmark FRAMES: of each of eight scenes, so small that drawing them hides little.
glmark() {
    local scene scenes=()
    for scene in build texture shading bump pulsar desktop ideas buffer; do
        scenes+=(--benchmark "$scene:nframes=$1:duration=1000")
    done
    milliseconds glmark2 --off-screen --size 64x64 "${scenes[@]}"
}

glmark_frame() {
    awk -v many="$(glmark 501)" -v one="$(glmark 1)" 'BEGIN { print (many - one) / 500 / 8 }'
}

zink() (
    # shellcheck source=scripts/zink.sh
    source "$scripts/zink.sh"
    need_debian glmark2-x11
    use_zink
    use_screen
    for phone in mali-g52 mali-g720; do
        row "a frame of glmark2 through Zink" 1.05 "$phone" glmark_frame
        row "its first frames, which create its pipelines," 1.10 "$phone" glmark 1
    done
)

# share GAME FRAME: repeats that frame, and counts perf's samples once the pipelines are long compiled.
share() {
    local folder=$target_dir/shares/$1 weakness
    mkdir -p "$folder"
    record "$1" >&2
    apitrace trim --frames="0-$2" --output "$folder/trace" "$recording/trace" >&2
    for weakness in mali-g720,exact-ranges mali-g720; do
        VK_INSTANCE_LAYERS=$mended VKMEND_WEAK=$weakness perf record --quiet --event cpu-clock:u --freq 10000 \
            --output "$folder/samples" -- "${on_zink[@]}" /usr/bin/glretrace --benchmark --loop=300 "$folder/trace" \
            &>"$folder/log"
        perf report --input "$folder/samples" --time 60%-98% --sort dso --show-nr-samples --stdio |
            awk -v work="a frame of $1 on \`$weakness\`" '
                /libVkLayer_mend/ { layer = $2 } /libgallium/ { zink = $2 }
                END { share = 100 * layer / zink
                    printf "| %s | %d samples | %d samples | %.0f%% | 5%%%s |\n", work, layer, zink, share, share < 5.5 ? "" : ", missed" }'
    done
}

# repeat_godot TIMES: with a cache of shaders for each driver, so that the frames outweigh the start.
repeat_godot() {
    local folder=$target_dir/shares/godot
    MESA_SHADER_CACHE_DISABLE=false MESA_SHADER_CACHE_DIR=$folder/$(cksum <<<"${VKMEND_WEAK%,dump=*} ${!VK_MEND_*}") \
        "${on_zink[@]}" /usr/bin/glretrace --benchmark --loop="$1" "$folder/trace"
}

godot_frame() { milliseconds repeat_godot 300 | awk '{ print $1 / 300 }'; }

godot_passes() {
    local dump=$target_dir/shares/dump times counts=()
    for times in 1 2; do
        rm -rf "$dump" && mkdir "$dump"
        VKMEND_WEAK=$VKMEND_WEAK,dump=$dump repeat_godot $times &>/dev/null
        counts+=("$(grep -cx pass "$dump/commands")")
    done
    echo $((counts[1] - counts[0]))
}

shares() (
    # shellcheck source=scripts/games.sh
    source "$scripts/games.sh"
    need_debian linux-perf
    use_games
    choose_zink 25
    share godot 6
    share openarena-gl2 45
    beside VK_MEND_COMPAT_VULKAN_1_3=false "a frame of godot, beside vulkan_1_3=false," 1.05 mali-g52 godot_frame
    choose_zink 26
    for phone in mali-g52 adreno-650; do
        given=VKMEND_WEAK=$phone,exact-ranges,give=VK_KHR_dynamic_rendering+VK_KHR_imageless_framebuffer
        given+=+VK_KHR_timeline_semaphore+VK_EXT_robustness2
        beside "$given" "a frame of godot, beside what Zink needs given back," 1.05 "$phone" godot_frame
        unit=passes beside "$given" "the same" 1 "$phone" godot_passes
    done
)

dxvk() (
    # shellcheck source=scripts/dxvk.sh
    source "$scripts/dxvk.sh"
    use_dxvk
    use_layers
    export DXVK_LOG_LEVEL=none
    pictures=$(mktemp -d -p "$programs")
    frame="a Direct3D 11 frame of 2,000 draws through DXVK"
    row "$frame" 1.15 mali-g720 wine "$programs/d3d11.exe" --frames 20
    for phone in mali-g52 adreno-650; do
        more=+VK_VERSION_1_3 row "$frame" 1.10 "$phone" wine "$programs/d3d11.exe" --frames 20
    done
    row "its test scenes, which create its pipelines," 1.10 mali-g720 milliseconds wine "$programs/d3d11.exe" "$pictures"
    rm -r "$pictures"
)

for part in "$@"; do
    printf '\n## %s\n\n' "$part"
    case $part in
        layer) need_debian valgrind && bench layer ;;
        rewrite) bench rewrite ;;
        arm) arm ;;
        zink) zink ;;
        games) shares ;;
        dxvk) dxvk ;;
        textures) textures ;;
        size) .ci/android/check.sh | grep 'stripped size' ;;
    esac
done
