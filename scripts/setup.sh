#!/usr/bin/env bash
# Installs what the other scripts need and the machine lacks.
#
#   scripts/setup.sh [demo|test|piglit]...     (default: test)
#
# System packages come from Debian. The Vulkan tools come from conda-forge, because Debian 12's
# predate tile images; they go in $VKMEND_TOOLS. Source this file to use its functions.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"

# need_debian PACKAGE...
need_debian() {
    command -v dpkg-query >/dev/null || die "this is not a Debian system; it needs the like of: $*"
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing from Debian: ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# need_conda PREFIX NAME=VERSION...
need_conda() {
    local prefix=$1 spec complete=true
    shift
    for spec in "$@"; do
        local records=("$prefix/conda-meta/${spec/=/-}"-*.json)
        [[ -e ${records[0]} ]] || complete=false
    done
    $complete && return 0
    echo "Installing from conda-forge into $prefix: $*" >&2
    if command -v micromamba >/dev/null; then
        local verb=create
        [[ -e $prefix/conda-meta/history ]] && verb=install
        micromamba "$verb" --quiet --yes --root-prefix "$cache/conda" --prefix "$prefix" \
            --override-channels --channel conda-forge "$@" >&2
    else
        need_python "$rattler"
        "$python_tools/bin/python" "$root/scripts/conda_install.py" "$prefix" "$@" >&2
    fi
}

python_tools=$cache/python
rattler=py-rattler==0.30.0

# need_python NAME==VERSION...: in an environment of the project's own.
need_python() {
    python3 -c 'import ensurepip' 2>/dev/null || need_debian python3-venv
    python3 -m venv "$python_tools"
    "$python_tools/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
}

need_vulkan() {
    command -v cargo >/dev/null || die "cargo is missing: install Rust 1.88 or later with rustup"
    command -v cc >/dev/null || need_debian gcc libc6-dev
    need_conda "$VKMEND_TOOLS" mesa-lavapipe=26.2.3 glslang=16.6.0 spirv-tools=2026.4 \
        libvulkan-loader=1.4.341.0 vulkan-validation-layers=1.4.341.0 libvulkan-headers=1.4.341.0 \
        shellcheck=0.11.0
}

setup() {
    local group
    for group in "$@"; do
        case $group in
            demo) ;;
            # The old loader and lavapipe, SwiftShader, and vkcube with a screen for it.
            test) need_debian libvulkan1 mesa-vulkan-drivers chromium-common vulkan-tools xvfb xauth ;;
            piglit) need_debian piglit libgl1-mesa-dri libegl1 libegl-mesa0 libgl1 libgles2 ;;
            *) die "no group '$group': the groups are demo, test and piglit" ;;
        esac
    done
    need_vulkan
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    setup "${@:-test}"
fi
