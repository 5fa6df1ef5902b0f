#!/usr/bin/env bash
# Installs vkmend for this user (in ~/.local) or under a prefix, or removes it again.
#
# Usage: install.sh [--prefix FOLDER] [ARCHIVE | GIT_URL]
#        install.sh [--prefix FOLDER] --uninstall
#
# With no source it installs the clone or the unpacked archive that it lies in. For an archive of
# another processor, VKMEND_RUNNER is the command that runs its programs, such as qemu-aarch64.
set -euo pipefail

usage() { sed -n '2,8s/^# \?//p' "$0"; }
fail() { printf 'install.sh: %s\n' "$1" >&2 && exit "${2:-1}"; }

here=$(cd -- "$(dirname -- "$0")" && pwd)
manifest=vulkan/implicit_layer.d/VkLayer_mend.json
prefix='' source='' uninstall=false
while (($#)); do
    case $1 in
    --prefix) [[ -n ${2-} ]] || fail "--prefix needs a folder" 2; prefix=$2; shift ;;
    --prefix=?*) prefix=${1#*=} ;;
    --uninstall) uninstall=true ;;
    -h | --help) usage; exit ;;
    -*) fail "unknown option $1; see --help" 2 ;;
    *) [[ -z $source ]] || fail "give one archive or git URL, not several" 2; source=$1 ;;
    esac
    shift
done
$uninstall && [[ -n $source ]] && fail "--uninstall takes no archive or git URL; see --help" 2

# `data` is where the loader is to find the manifest.
if [[ -z $prefix && -f $here/installed ]]; then
    prefix=${here%/share/vkmend} # the copy that an installation keeps
fi
prefix=$(realpath -ms -- "${prefix:-$HOME/.local}")
data=$prefix/share
if [[ $prefix == "$(realpath -ms -- "${HOME-}/.local")" ]]; then
    data=$(realpath -ms -- "${XDG_DATA_HOME:-$data}")
fi
[[ $prefix$data != *[:[:cntrl:]]* ]] ||
    fail "the Vulkan loader cannot search a path with a colon or a control character: $prefix" 2
# One line for each file and folder that an installation made, in the order it made them.
record=$prefix/share/vkmend/installed

remove_recorded() {
    local paths path
    mapfile -t paths < <(tac -- "$record")
    for path in "${paths[@]}"; do
        [[ $path == */ ]] || rm -f -- "$path"
    done
    rm -- "$record"
    for path in "${paths[@]}"; do
        # A folder stays if something else has come to live in it.
        [[ $path != */ || ! -d $path ]] || rmdir --ignore-fail-on-non-empty -- "$path"
    done
}

if $uninstall; then
    [[ -f $record ]] || fail "vkmend is not installed in $prefix"
    remove_recorded
    echo "Removed vkmend from $prefix."
    exit
fi

work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT

# Every source becomes an unpacked archive, in `tree`.
unpack() {
    mkdir "$work/tree"
    tar -C "$work/tree" --strip-components=1 -xzf - <"$1" || fail "$1 is not a .tar.gz archive"
    tree=$work/tree
}
build() {
    local archive
    archive=$("$1/scripts/package.sh" "$work")
    unpack "$archive"
}
if [[ -f $source ]]; then
    unpack "$source"
elif [[ $source == *.tar.gz ]]; then
    fail "there is no file $source"
elif [[ -n $source ]]; then
    git clone --quiet -- "$source" "$work/clone" || fail "$source is neither an archive nor a git repository"
    [[ -f $work/clone/scripts/package.sh ]] || fail "$source is not vkmend's repository"
    build "$work/clone"
elif [[ -f $here/package.sh ]]; then
    build "$here/.."
else
    tree=$here
fi
for part in bin/vkmend lib/libVkLayer_mend.so "share/$manifest" install.sh; do
    [[ -f $tree/$part ]] || fail "${source:-$tree} is not a vkmend archive: it has no $part"
done
read -ra runner <<<"${VKMEND_RUNNER-}"
version=$("${runner[@]}" "$tree/bin/vkmend" --version) || fail "this archive's programs do not run on this machine"

made=()
make_folder() {
    [[ ! -d $1 ]] || return 0
    make_folder "$(dirname -- "$1")"
    mkdir -- "$1" || fail "cannot install into $prefix; choose another --prefix, or use sudo"
    made+=("$1/")
}
# put MODE FILE DESTINATION. Renames into place, because a running program may have the old one mapped.
put() {
    make_folder "$(dirname -- "$3")"
    made+=("$3")
    printf '%s\n' "${made[@]}" >>"$record"
    made=()
    install -m "$1" -- "$2" "$3.new"
    mv -fT -- "$3.new" "$3"
}

umask 022
put 755 "$tree/install.sh" "$prefix/share/vkmend/install.sh"
put 755 "$tree/bin/vkmend" "$prefix/bin/vkmend"
put 755 "$tree/lib/libVkLayer_mend.so" "$prefix/lib/libVkLayer_mend.so"
for file in "$tree"/{include,lib/cmake/vkmend,lib/pkgconfig,share/vkmend,share/doc/vkmend}/*; do
    [[ ! -f $file ]] || put 644 "$file" "$prefix/${file#"$tree"/}"
done

# The archive's relative path would go astray wherever a folder on the way is a link.
library=$(printf '%s\n' "$prefix/lib/libVkLayer_mend.so" | sed 's/["\\]/\\&/g')
text=$(<"$tree/share/$manifest")
relative=../../../lib/libVkLayer_mend.so
printf '%s\n' "${text%%"$relative"*}$library${text#*"$relative"}" >"$work/manifest"
put 644 "$work/manifest" "$prefix/share/$manifest"
[[ $data == "$prefix/share" ]] || put 644 "$work/manifest" "$data/$manifest"

# Loaders before 1.3.250 honour VK_INSTANCE_LAYERS only for explicit layers, so they get the manifest
# twice. Later ones have no need of that, and the newest warn every program about the duplicate.
explicit=$data/${manifest/implicit/explicit}
if [[ $("${runner[@]}" "$tree/bin/vkmend" doctor 2>/dev/null) =~ ^Vulkan\ loader\ 1\.([0-9]+)\.([0-9]+) ]] &&
    ((BASH_REMATCH[1] * 10000 + BASH_REMATCH[2] < 30250)); then
    sed -i '/"pre_instance_functions"/,/}/d' "$work/manifest" # only for implicit layers
    put 644 "$work/manifest" "$explicit"
elif grep -qxF -- "$explicit" "$record"; then
    rm -f -- "$explicit"
fi

echo "Installed $version in $prefix."
[[ :$PATH: == *":$prefix/bin:"* ]] || echo "Add $prefix/bin to PATH for the vkmend command."
searched=${XDG_DATA_HOME:-${HOME-}/.local/share}:${XDG_DATA_DIRS:-/usr/local/share:/usr/share}:
[[ :${searched//\/:/:} == *":$data:"* ]] ||
    echo "Add $data to XDG_DATA_DIRS for ENABLE_VKMEND=1 and VK_INSTANCE_LAYERS; vkmend run works without."
printf 'To remove it: %q --uninstall\n' "$prefix/share/vkmend/install.sh"
