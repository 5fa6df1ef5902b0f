#!/usr/bin/env bash
# Checks what `vkmend doctor` says of Zink against each real Zink, without vkmend and with it.
#
# Usage: scripts/zink_model.sh REPORT|FOLDER...
#
# Two reports are of one kind if they name the same GPU, and doctor gives them the same GL version for the
# same causes. The weak layer plays one of each kind. The script fails if Zink then reports another version.
set -euo pipefail
# shellcheck source=scripts/zink.sh
source "$(dirname "$0")/zink.sh"

(($#)) || die "usage: scripts/zink_model.sh REPORT|FOLDER..."
need_debian jq
use_zink
declare -A clients=([22]='Zink 22.3' [25]='Zink 25.0' [26]='Zink 25.2+')
declare -A layers=([without]=VK_LAYER_MEND_weak [with]=$mended)
answer=$(mktemp)
trap 'rm -f "$answer"' EXIT
"$target_dir/$profile/vkmend" doctor --json --report "$@" |
    jq -c '.devices[] | {file, gpu: (.name | sub(" M[CP][0-9]+"; "")), clients: [.clients[] | select(.api == "GL")]}' >"$answer"

status=0
for release in "${zinks[@]}"; do
    choose_zink "$release"
    for side in without with; do
        kinds=0 wrong=0
        while read -r promised count file; do
            found=$(VK_INSTANCE_LAYERS=${layers[$side]} VKMEND_WEAK=report=$file zink_version 2>/dev/null) || found=none
            ((++kinds))
            [[ ${found%% *} != "$promised" ]] || continue
            echo "  $file and its kind, $count in all: doctor says $promised, and Zink ${found%% *}"
            ((++wrong))
            status=1
        done < <(jq -rs --arg client "${clients[$release]}" --arg side "$side" '
            map({file, gpu, verdict: (.clients[] | select(.name == $client) | .[$side])}) | group_by([.gpu, .verdict])[] |
            "\(.[0].verdict.level // "none") \(length) \(.[0].file)"' "$answer")
        echo "${clients[$release]}, $side vkmend: $((kinds - wrong)) of $kinds kinds agree"
    done
done
exit "$status"
