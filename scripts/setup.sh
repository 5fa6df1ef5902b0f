#!/usr/bin/env bash
# Installs what the other scripts need and the machine lacks.
#
#   scripts/setup.sh [demo|test|zink|piglit]...     (default: test)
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

# The address of Debian's archive, as this system's own sources give it.
debian_mirror() {
    local codename
    codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # apt fills these in
    apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
        awk -v suites="^($codename|(old)*stable)$" '$1 ~ suites && $2 == "main" && !found++ { print $3 }'
}

apt=$cache/apt

# Holds the project's own state of apt until this shell ends.
lock_apt() {
    mkdir -p "$apt/"{lists,archives}/partial
    exec 9>"$apt/lock" && flock 9
}

# own_apt deb|deb-src SUITE ARCHITECTURE ARGUMENT...
#
# Runs apt-get on the binary or the source packages of any Debian release, after `lock_apt`. A SUITE
# such as trixie-backports lies over its release.
own_apt() {
    local kind=$1 suite=$2 architecture=$3 keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror
    mirror=$(debian_mirror)
    [[ -n $mirror ]] || die "apt's sources name no mirror of this Debian release"
    printf "$kind [signed-by=$keyring target=Packages,Sources] %s %s main\n" \
        "$mirror" "${suite%-backports}" "$mirror" "$suite" | uniq >"$apt/sources.list"
    : >"$apt/status"
    # The system's proxies stay. Its hooks, preferences and record of what is installed do not.
    cat >"$apt/apt.conf" <<END
#clear APT::Architectures;
#clear APT::Update;
#clear DPkg;
APT { Architecture "$architecture"; Architectures { "$architecture"; }; Get::List-Cleanup "false"; };
APT::Sandbox::User "$(id -un)";
Acquire { Retries "3"; Languages "none"; };
Dir { State "$apt"; State::status "$apt/status"; Cache "$apt"; };
Dir::Etc { SourceList "$apt/sources.list"; SourceParts "-"; Preferences "-"; PreferencesParts "/dev/null"; };
END
    apt-get -qq -c "$apt/apt.conf" --error-on=any update >&2
    apt-get -qq -c "$apt/apt.conf" --download-only -t "$suite" "${@:4}" >&2
}

# need_source FOLDER SUITE PACKAGE PATH...: unpacks those paths of a source package's upstream archive.
need_source() (
    folder=$1 suite=$2 package=$3
    lock_apt
    [[ $(cat "$folder/.source" 2>/dev/null) != "${*:2}" ]] || return 0
    echo "Unpacking from Debian into $folder: the source of $package" >&2
    download=$(mktemp -d)
    trap 'rm -rf "$download"' EXIT
    (cd "$download" && own_apt deb-src "$suite" "$(dpkg --print-architecture)" --only-source source "$package")
    mkdir -p "$folder"
    paths=("${@:4}")
    tar -xf "$download"/*.orig.tar.?z -C "$folder" --strip-components 1 \
        --wildcards --no-wildcards-match-slash "${paths[@]/#/*/}"
    echo "${*:2}" >"$folder/.source"
)

# need_sysroot FOLDER SUITE ARCHITECTURE PACKAGE...
#
# Unpacks packages of any Debian release and architecture into FOLDER, with all that they depend on.
# Nothing is installed and no package's scripts run. Asking for other packages makes the folder anew.
need_sysroot() (
    folder=$1 suite=$2 architecture=$3
    shift
    mkdir -p "$folder"
    lock_apt
    [[ $(cat "$folder/.packages" 2>/dev/null) != "$*" ]] || return 0
    [[ -e $folder/.packages || -z $(ls -A "$folder") ]] || die "$folder holds files of another's"
    echo "Unpacking from Debian into $folder: $*" >&2
    shift 2
    rm -f "$apt"/archives/*.deb
    own_apt deb "$suite" "$architecture" --no-install-recommends install "$@"

    rm -rf "$folder"
    mkdir -p "$folder"/usr/{bin,lib,lib64}
    : >"$folder/.packages"
    ln -s usr/{bin,lib,lib64} "$folder"
    for package in "$apt"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -xf - -C "$folder" --keep-directory-symlink
        rm "$package"
    done
    echo "$suite $architecture $*" >"$folder/.packages"
)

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
            --override-channels --channel conda-forge "$@" >&2 || die "micromamba could not install: $*"
    else
        need_python "$rattler"
        "$python_tools/bin/python" "$root/scripts/conda_install.py" "$prefix" "$@" >&2
    fi
}

python_tools=$cache/python
rattler=py-rattler==0.30.0
export pillow=pillow==13.0.0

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

# Later cargo commands use a Rust that has the standard libraries of the other targets, the last for
# which conda-forge has all three. They build in a folder of their own, without debug information.
use_cross_rust() {
    need_conda "$cache/cross" rust{,-src}=1.89.0 \
        rust-std-{aarch64-linux-android,x86_64-linux-android,aarch64-unknown-linux-gnu}=1.89.0
    export PATH=$cache/cross/bin:$PATH CARGO_TARGET_DIR=$target_dir/cross
    export CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0
}

export arm64_linux=aarch64-unknown-linux-gnu

# Later cargo commands can build for that target.
use_arm64_linux() {
    need_debian gcc-aarch64-linux-gnu libc6-dev-arm64-cross >&2
    use_cross_rust
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
}

setup() {
    local group
    for group in "$@"; do
        case $group in
            demo) ;;
            # The old loader and lavapipe, SwiftShader, vkcube with a screen for it, users' build tools, an ASTC decoder.
            test) need_debian libvulkan1 mesa-vulkan-drivers chromium-common vulkan-tools xvfb xauth \
                cmake make pkgconf g++ zip unzip astcenc ;&
            # Zink, and wflinfo to ask it for its version. The tests need these too.
            zink) need_debian libgl1-mesa-dri libegl1 libegl-mesa0 libgl1 libgles2 waffle-utils ;;
            piglit) need_debian piglit ;;
            *) die "no group '$group': the groups are demo, test, zink and piglit" ;;
        esac
    done
    need_vulkan
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    setup "${@:-test}"
fi
