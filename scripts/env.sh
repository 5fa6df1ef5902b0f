# shellcheck shell=bash
# Sourced by the other scripts: where the checkout, its build and the pinned tools are.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/vkmend
target_dir=${CARGO_TARGET_DIR:-$root/target}

export VKMEND_TOOLS=${VKMEND_TOOLS:-$cache/vulkan}
export PATH=$VKMEND_TOOLS/bin:$PATH:${CARGO_HOME:-$HOME/.cargo}/bin

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# use_lavapipe PROFILE: later commands get the pinned loader and lavapipe, no layer of the user's,
# and can name vkmend and the weak layer, as built in that profile, in VK_INSTANCE_LAYERS.
use_lavapipe() {
    unset VK_INSTANCE_LAYERS VK_LOADER_LAYERS_ENABLE ENABLE_VKMEND DISABLE_VKMEND "${!VK_MEND_COMPAT_@}"
    local layers=$target_dir/$1/script-layers
    mkdir -p "$layers"
    sed -E 's|("library_path": *)"[^"]*"|\1"../libVkLayer_mend.so"|' \
        "$root/manifest/VkLayer_mend.json" >"$layers/VkLayer_mend.json"
    sed -E 's|("library_path": *)"[^"]*"|\1"../libvkmend_weak.so"|' \
        "$root/tests/weak/VkLayer_weak.json" >"$layers/VkLayer_weak.json"
    export VK_LAYER_PATH=$layers VK_IMPLICIT_LAYER_PATH=$layers/none
    export VK_DRIVER_FILES=$VKMEND_TOOLS/share/vulkan/icd.d/lvp_icd.$HOSTTYPE.json
    export LD_LIBRARY_PATH=$VKMEND_TOOLS/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

profile=${VKMEND_PROFILE:-debug}

# Builds the layers in that profile, and is then `use_lavapipe`.
use_layers() {
    cargo build --quiet --manifest-path "$root/Cargo.toml" --workspace --profile "${profile/debug/dev}"
    use_lavapipe "$profile"
}

# Gives later commands a screen, whose process is `screen`. It ends with this shell.
use_screen() {
    local display
    read -r display < <(exec Xvfb -displayfd 1 -nolisten tcp -noreset 2>/dev/null) || die "Xvfb did not start"
    screen=$!
    export DISPLAY=:$display
    trap 'kill "$screen"' EXIT
}

# validation_findings LOG...: prints the identifiers of what validation reported, and spirv-val's reasons.
validation_findings() {
    sed -n -e 's/^Validation [A-Za-z]*: \[ \([^ ]*\) \].*/\1/p' -e '/spirv-val produced an error/ { n; p }' "$@" |
        sort -u
}
