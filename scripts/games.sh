#!/usr/bin/env bash
# Records real programs from Debian, and replays them through Zink on each phone: once with what it
# lacks given back, as the reference, and once through vkmend. Fails if a replay crashes, if a frame
# differs, if the weak layer refuses anything, or if vkmend logs an error or a warning. A program may
# fail to start only where the reference's GL is too old for it too.
#
# Usage: scripts/games.sh [--unmended] [--validate] [--zink-22|--zink-25|--zink-26]... [GAME[:WEAKNESS]]...
#        scripts/games.sh --picture OUT.png
#
#   GAME         godot, openarena-gl1, openarena-gl2 or blender; default: all, on every phone and Zink
#   WEAKNESS     the weak layer's options; several have / between them
#   --unmended   leave vkmend out, to see what the phone does alone
#   --validate   also fail if validation has more to say than on the reference
#   --picture    put the last frames of OpenArena, without and with vkmend, side by side
#
# Frames, logs and the modules that vkmend changed go in target/games/GAME/zink-N/WEAKNESS.
# Source this file to use its functions.
set -euo pipefail
# shellcheck source=scripts/zink.sh
source "$(dirname "${BASH_SOURCE[0]}")/zink.sh"

games=(godot openarena-gl1 openarena-gl2 blender)
phones=("$root"/tests/weak/phones/*.txt)
mapfile -t phones < <(basename --suffix .txt "${phones[@]}")

# choose_game GAME: sets the game's Debian `package`, and the `command` that plays it in a copy of tests/games.
choose_game() {
    local openarena=(
        /usr/games/openarena +set net_enabled 0 +set s_initsound 0 +set ttycon 0 +set com_introplayed 1
        +set r_fullscreen 0 +set r_mode -1 +set r_customwidth 480 +set r_customheight 270
        +set fs_homepath openarena
    )
    case $1 in
        godot) package=godot3 command=(godot3 --path godot --audio-driver Dummy --fixed-fps 10) ;;
        openarena-gl1)
            package=openarena
            command=("${openarena[@]}" +set cl_renderer opengl1 +set r_ext_compressed_textures 1 +exec gl1.cfg)
            ;;
        openarena-gl2)
            package=openarena
            command=("${openarena[@]}" +set cl_renderer opengl2 +set r_ext_compressed_textures 2 +exec gl2.cfg)
            ;;
        blender)
            package=blender
            command=(blender --factory-startup -noaudio --window-geometry 0 0 800 500 --python blender/viewport.py)
            ;;
    esac
}

# record GAME: sets `recording` to a folder whose file `trace` holds the game's GL calls. The game runs
# on llvmpipe, with a home of its own and no network. A recording holds until the game or its input changes.
record() {
    local package command key
    choose_game "$1"
    need_debian "$package"
    key=$(dpkg-query -W "$package" apitrace && echo "${command[*]}" && checksum_of "$root/tests/games/${1%-*}")
    recording=$cache/games/$1-$(cksum <<<"$key" | cut -d ' ' -f 1)
    [[ ! -e $recording/trace ]] || return 0

    echo "$1: recording"
    rm -rf "$cache/games/$1"-*
    mkdir -p "$recording"
    cp -r "$root/tests/games" "$recording/scratch"
    env --ignore-environment --chdir "$recording/scratch" {HOME,TMPDIR}="$recording/scratch" PATH=/usr/bin \
        DISPLAY="$DISPLAY" LIBGL_ALWAYS_SOFTWARE=1 unshare --map-current-user --net timeout --kill-after 5 900 \
        apitrace trace --output "$recording/partial" "${command[@]}" </dev/null &>"$recording/log" ||
        die "$1 could not be recorded: see $recording/log"
    rm -r "$recording/scratch"
    mv "$recording/partial" "$recording/trace"
}

# replay FOLDER LAYERS WEAKNESS: leaves the frames of the recording in FOLDER, with the logs.
replay() {
    rm -rf "$1"
    mkdir -p "$1"
    {
        VK_INSTANCE_LAYERS=$2$validation VKMEND_WEAK=$3 VK_KHRONOS_VALIDATION_LOG_FILENAME=$1/validation.log \
            VK_MEND_COMPAT_LOG=info VK_MEND_COMPAT_LOG_FILE=$1/vkmend.log VK_MEND_COMPAT_DUMP_DIR=$1/dumps \
            timeout --kill-after 5 1800 "${on_zink[@]}" /usr/bin/glretrace --benchmark --call-nos=no \
            --snapshot-prefix "$1/" "$recording/trace"
    } &>"$1/replay.log"
}

refusals() { { grep -ao 'weak driver: .*' "$1/replay.log" || true; } | sort | uniq -c; }

# Prints the context that a replay could not have, such as "OpenGL 3.3 core". Fails if there is none.
missing_context() { grep -aoPm 1 '^error: failed to create \K.*(?= context)' "$1/replay.log"; }

# draw_reference WEAKNESS: sets `reference` to a folder of the recording's frames on that phone, with
# what it lacks given back. Bare lavapipe would not do: Zink rasterizes lines as each phone lets it.
# Where the phone's GL is too old for the recording, the folder has only the log.
draw_reference() {
    local strong key
    # Zink declares the capability to write a layer in shaders that write none.
    strong=$1,$(given_back)+VK_EXT_shader_viewport_index_layer+shaderOutputLayer
    key=$(cksum <<<"$stack $strong $validation")
    reference=$recording/zink-$zink-${key%% *}
    [[ ! -e $reference ]] || return 0
    if ! replay "$reference.partial" VK_LAYER_MEND_weak "$strong" || [[ -n $(refusals "$reference.partial") ]]; then
        missing_context "$reference.partial" >/dev/null || die "the replay fails on the reference: see $reference.partial"
    fi
    mv "$reference.partial" "$reference"
}

frames() { "$python_tools/bin/python" "$root/scripts/frames.py" "$@"; }

# compare GAME WEAKNESS
compare() {
    local out=$target_dir/games/$1/zink-$zink/${2//[^[:alnum:]-]/_} right=true verdict problems reference
    draw_reference "$2"
    if verdict=$(missing_context "$reference"); then
        verdict="does not start, nor on the reference: it needs $verdict"
        if replay "$out" "$layers" "$2" || ! missing_context "$out" >/dev/null; then
            verdict="the reference's GL is too old, and the replay does not end as it does there" right=false
        fi
    elif replay "$out" "$layers" "$2"; then
        verdict=$(frames compare "$reference" "$out") || right=false
    else
        verdict="the replay ended with status $?" right=false
    fi
    problems=$(
        refusals "$out"
        log_problems "$out/vkmend.log"
        [[ $layers != "$mended" || -s $out/vkmend.log ]] || echo "vkmend wrote no log, so it did not load"
        [[ -z $validation ]] || comm -13 <(findings "$reference") <(findings "$out")
    )
    echo "$1, Zink $zink on $2: $verdict"
    if ! $right || [[ -n $problems ]]; then
        echo "${problems:+$problems$'\n'}FAILED: see $out, and $reference"
        status=1
    fi
}

# Blender reads unsigned attributes as signed ones. Validation has one identifier for that where vertex
# input is dynamic, as on a reference, and another in a pipeline that fixes it. Zink's unused
# fragment outputs likewise have one in dynamic rendering, and another in a render pass object.
findings() {
    validation_findings "$1/validation.log" |
        sed -e 's/.*-Input-0873[34]$/a mistyped attribute/' -e 's/NotConsumed-DynamicRendering$/NotConsumed/' | sort -u
}

# picture OUT.png
picture() {
    local out=$target_dir/games/picture
    record openarena-gl2
    ! replay "$out/without" VK_LAYER_MEND_weak adreno-740 || die "Zink no longer crashes without vkmend"
    replay "$out/with" "$mended" adreno-740 || die "the replay fails: see $out/with"
    frames pair "$out/without" 'without vkmend: Zink crashes here' "$out/with" 'with vkmend' "$1"
}

use_games() {
    need_debian apitrace apitrace-tracers xvfb
    use_zink
    use_screen
}

[[ ${BASH_SOURCE[0]} == "$0" ]] || return 0

usage="usage: scripts/games.sh [--unmended] [--validate] [--zink-22|--zink-25|--zink-26]... [GAME[:WEAKNESS]]..."
layers=$mended validation='' picture='' chosen=() chosen_zinks=()
while (($#)); do
    case $1 in
        --unmended) layers=VK_LAYER_MEND_weak ;;
        --validate) validation=:VK_LAYER_KHRONOS_validation ;;
        --picture) picture=${2?$usage} && shift ;;
        --zink-*) chosen_zinks+=("$(zink_of_option "$1")") ;;
        *)
            [[ " ${games[*]} " == *" ${1%%:*} "* ]] || die "$usage"$'\n'"the games are: ${games[*]}"
            chosen+=("$1")
            ;;
    esac
    shift
done
((${#chosen[@]})) || chosen=("${games[@]}")
((${#chosen_zinks[@]})) || chosen_zinks=("${zinks[@]}")

use_games
need_python "$pillow"
if [[ -n $picture ]]; then
    picture "$picture"
    exit
fi

status=0
for choice in "${chosen[@]}"; do
    game=${choice%%:*} each=("${phones[@]}")
    [[ $choice != *:* ]] || IFS=/ read -ra each <<<"${choice#*:}"
    record "$game"
    for release in "${chosen_zinks[@]}"; do
        choose_zink "$release"
        stack=$(zink_stack)
        for weakness in "${each[@]}"; do
            if zink_starts "$weakness"; then
                compare "$game" "$weakness"
            fi
        done
    done
done
exit $status
