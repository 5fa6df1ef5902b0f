#!/usr/bin/env bash
# Builds vkmend for Android, checks it on a device, and tries it in an app there.
#
# Usage: scripts/android.sh build [ABI...]                      default: arm64-v8a armeabi-v7a x86_64
#        scripts/android.sh build-command [ABI...]             the same for the vkmend command
#        scripts/android.sh check [ARGUMENT...]                run `vkmend check` on the device
#        scripts/android.sh enable PACKAGE [SETTING=VALUE...]   push the layer and turn it on
#        scripts/android.sh disable PACKAGE                     put the device back as it was
#        scripts/android.sh logs PACKAGE                        follow the layer's log
#        scripts/android.sh pull-dumps PACKAGE [FOLDER]         default: ./vkmend-dumps
#
# ANDROID_NDK_HOME   the NDK (default: the newest in $ANDROID_HOME/ndk)
# ANDROID_SERIAL     the device, where there are several
# VKMEND_JNILIBS     where the libraries go (default: dist/jniLibs)
# VKMEND_COMMANDS    where the commands go (default: dist/bin)
set -euo pipefail

usage() { sed -n '2,15s/^# \{0,1\}//p' "$0"; }
fail() { printf 'android.sh: %s\n' "$1" >&2 && exit "${2:-1}"; }

root=$(cd -- "$(dirname -- "$0")/.." && pwd)
jnilibs=${VKMEND_JNILIBS:-$root/dist/jniLibs}
commands=${VKMEND_COMMANDS:-$root/dist/bin}
library=libVkLayer_mend.so
layer=VK_LAYER_MEND_compat
property=debug.vulkan.mend_compat
api=24 # the first Android with Vulkan
# Holds the commands that undo `enable`. It is on the device, so any computer can run `disable`.
undo=/data/local/tmp/vkmend-undo.sh

find_ndk_tools() {
    local ndk=${ANDROID_NDK_HOME:-${ANDROID_NDK_ROOT-}} sdk=${ANDROID_HOME:-${ANDROID_SDK_ROOT-}} tools
    if [[ -z $ndk && -d $sdk/ndk ]]; then
        ndk=$(printf '%s\n' "$sdk"/ndk/* | sort -V | tail -n 1)
    fi
    [[ -n $ndk ]] || fail "no NDK: set ANDROID_NDK_HOME, or ANDROID_HOME to an SDK that has one"
    tools=("$ndk"/toolchains/llvm/prebuilt/*/bin)
    [[ -d ${tools[0]} ]] || fail "$ndk is not an NDK: it has no toolchains/llvm/prebuilt"
    (cd -- "${tools[0]}" && pwd)
}

rust_target() {
    case $1 in
    arm64-v8a) echo aarch64-linux-android ;;
    armeabi-v7a) echo armv7-linux-androideabi ;;
    x86_64) echo x86_64-linux-android ;;
    x86) echo i686-linux-android ;;
    *) fail "unknown ABI $1: choose from arm64-v8a, armeabi-v7a, x86_64 and x86" 2 ;;
    esac
}

# build_into FOLDER PACKAGE FILE LINKER_OPTIONS [ABI...]: leaves FOLDER/ABI/FILE.
build_into() {
    local out=$1 crate=$2 file=$3 options=$4 abi target linker tools built=${CARGO_TARGET_DIR:-$root/target}
    shift 4
    (($#)) || set -- arm64-v8a armeabi-v7a x86_64
    tools=$(find_ndk_tools)
    command -v cargo >/dev/null || fail "cargo is not on PATH: building vkmend needs Rust (https://rustup.rs)"
    for abi; do
        target=$(rust_target "$abi")
        [[ -d $(rustc --print target-libdir --target "$target") ]] ||
            fail "Rust has no standard library for $abi: run rustup target add $target"
    done
    for abi; do
        target=$(rust_target "$abi")
        linker=$tools/${target/armv7/armv7a}$api-clang
        [[ -x $linker ]] || fail "the NDK has no $linker"
        cargo rustc --manifest-path "$root/Cargo.toml" --target-dir "$built" --locked \
            --release --package "$crate" --target "$target" -- -C "linker=$linker" -C strip=symbols \
            -C "link-arg=-Wl,-z,max-page-size=16384,$options"
        mkdir -p -- "$out/$abi"
        cp -- "$built/$target/release/$file" "$out/$abi/"
        echo "$out/$abi/$file"
    done
}

build() { build_into "$jnilibs" vkmend-layer "$library" "--no-undefined,-soname,$library" "$@"; }
build_command() { build_into "$commands" vkmend-cli vkmend --no-undefined "$@"; }

# adb joins its arguments into one line for the device's shell, so each is quoted for that shell.
quoted() {
    local word line='' escaped="'\\''"
    for word; do
        [[ $word =~ ^[A-Za-z0-9_./:=-]+$ ]] || word="'${word//\'/$escaped}'"
        line+=" $word"
    done
    printf '%s\n' "${line# }"
}
device() { adb shell "$(quoted "$@")" </dev/null | tr -d '\r'; }

need_device() {
    local state
    command -v adb >/dev/null || fail "adb is not on PATH: it comes with the Android SDK's platform-tools"
    state=$(adb get-state 2>&1) && [[ $state == *device ]] && return
    case $state in
    *"more than one"*) fail "several devices are connected: set ANDROID_SERIAL to one from adb devices" ;;
    *unauthorized*) fail "the device does not trust this computer yet: unlock it and allow USB debugging" ;;
    *) fail "no device is ready: connect one and turn on USB debugging in its developer options (adb: $state)" ;;
    esac
}

# Builds what is missing, runs it from a folder of adb's own, and takes that away again.
check() {
    local abi name status=0 settings=() folder=/data/local/tmp/vkmend-check
    abi=$(device getprop ro.product.cpu.abi)
    [[ -f $jnilibs/$abi/$library ]] || build "$abi" >&2
    [[ -f $commands/$abi/vkmend ]] || build_command "$abi" >&2
    for name in "${!VK_MEND_COMPAT_@}"; do
        settings+=("$name=${!name}")
    done
    device mkdir -p "$folder"
    adb push "$jnilibs/$abi/$library" "$folder/$library" >/dev/null
    adb push "$commands/$abi/vkmend" "$folder/vkmend" >/dev/null
    device chmod 755 "$folder/vkmend"
    adb shell "$(quoted env "TMPDIR=$folder" "${settings[@]}" "$folder/vkmend" check "$@")" </dev/null || status=$?
    device rm -r "$folder"
    return "$status"
}

# Prints the app's own folder, which only a debuggable app opens to adb.
app_folder() {
    local answer
    [[ $(device pm path "$package" || true) == package:* ]] || fail "$package is not installed on the device"
    answer=$(device run-as "$package" pwd 2>&1) && [[ $answer == /* ]] ||
        fail "$package is not debuggable, so Android loads no layer from outside it: install a debug build, or bundle the layer (docs/android.md). The device said: $answer"
    printf '%s\n' "$answer"
}

# Prints the undo script, if there is one, and fails if it belongs to another app.
read_undo() {
    local script owner
    script=$(device cat "$undo" 2>/dev/null) || return 0
    owner=${script%%$'\n'*}
    [[ $owner == "# $package" ]] || fail "the layer is on for ${owner#\# }: run android.sh disable ${owner#\# } first"
    printf '%s\n' "$script"
}

turn_on() {
    local folder abi sdk setting key old script layers=$layer
    sdk=$(device getprop ro.build.version.sdk)
    ((sdk >= 28)) || fail "debug layers need Android 9 (API 28) and this device has API $sdk: bundle the layer instead"
    folder=$(app_folder)
    # An app with no native code has no ABI of its own.
    abi=$(device dumpsys package "$package" | sed -n 's/^ *primaryCpuAbi=//p' | sed -n 1p)
    [[ -n $abi && $abi != null ]] || abi=$(device getprop ro.product.cpu.abi)
    [[ -f $jnilibs/$abi/$library ]] || fail "$package runs as $abi: run scripts/android.sh build $abi first"

    local settings=("$@") values=()
    for setting; do
        if [[ ! $setting =~ ^([a-z0-9_]+)= ]] ||
            ! grep -q "\"key\": *\"${BASH_REMATCH[1]}\"" "$root/manifest/VkLayer_mend.json"; then
            fail "$setting is not SETTING=VALUE with one of the settings in docs/settings.md" 2
        fi
    done
    for setting in log=info dump_dir=vkmend-dumps; do
        [[ " $*" == *" ${setting%%=*}="* ]] || settings+=("$setting")
    done
    for setting in "${settings[@]}"; do
        # An app can write only inside its own folder.
        [[ $setting =~ ^(dump_dir|log_file)=[^/] ]] && setting=${setting%%=*}=$folder/${setting#*=}
        (($(printf %s "${setting#*=}" | wc -c) <= 91)) || fail "an Android property holds 91 bytes: shorten $setting" 2
        values+=("$setting")
    done

    # The first `enable` sees the device's own settings; a later one only adds to the undo script.
    script=$(read_undo)
    if [[ -z $script ]]; then
        script="# $package"
        for key in enable_gpu_debug_layers gpu_debug_app gpu_debug_layers; do
            old=$(device settings get global "$key")
            if [[ $old == null ]]; then
                script+=$'\n'"settings delete global $key"
            else
                script+=$'\n'$(quoted settings put global "$key" "$old")
            fi
        done
    fi
    for setting in "${values[@]}"; do
        key=$property.${setting%%=*}
        [[ $script == *$'\n'"setprop $key "* ]] || script+=$'\n'$(quoted setprop "$key" "$(device getprop "$key")")
    done
    # Layers that are already on for this app stay on, beneath this one.
    if [[ $(device settings get global gpu_debug_app) == "$package" &&
        $(device settings get global enable_gpu_debug_layers) == 1 ]]; then
        old=$(device settings get global gpu_debug_layers)
        if [[ :$old: == *":$layer:"* ]]; then
            layers=$old
        elif [[ -n $old && $old != null ]]; then
            layers+=:$old
        fi
    fi
    adb shell "$(quoted printf '%s\n' "$script") >$undo" </dev/null

    adb push "$jnilibs/$abi/$library" "/data/local/tmp/$library" >/dev/null
    # Copying over the old library would change it under a running app.
    device run-as "$package" rm -f "$library"
    device run-as "$package" cp "/data/local/tmp/$library" .
    device rm "/data/local/tmp/$library"
    for setting in "${values[@]}"; do
        device setprop "$property.${setting%%=*}" "${setting#*=}"
    done
    device settings put global gpu_debug_app "$package"
    device settings put global gpu_debug_layers "$layers"
    device settings put global enable_gpu_debug_layers 1
    echo "The layer ($abi) is on for $package from its next start."
}

turn_off() {
    local script
    script=$(read_undo)
    if [[ -z $script ]]; then
        echo "The layer is not on for $package: nothing to put back."
        return
    fi
    device sh -e "$undo" >/dev/null
    # The app may have been uninstalled, and the library with it.
    device run-as "$package" rm -f "$library" >/dev/null 2>&1 || true
    device rm "$undo"
    echo "The layer is off for $package from its next start, and the device has its earlier settings."
}

logs() {
    local pid filter=(-s vkmend:V vulkan:V)
    pid=$(device pidof -s "$package") || true
    if [[ -n $pid ]]; then
        filter+=("--pid=$pid")
    else
        echo "$package is not running: following the layer in every app." >&2
    fi
    adb logcat "${filter[@]}"
}

pull_dumps() {
    local folder dumps out=${1:-vkmend-dumps}
    folder=$(app_folder)
    dumps=$(device getprop "$property.dump_dir")
    dumps=${dumps:-$folder/vkmend-dumps}
    [[ -n $(device run-as "$package" ls "$dumps" 2>/dev/null || true) ]] ||
        fail "$package has no dumps in $dumps: the layer writes them when it changes or refuses a shader"
    mkdir -p -- "$out"
    adb exec-out "$(quoted run-as "$package" tar -cf - -C "$dumps" .)" | tar -xf - -C "$out"
    echo "Copied $dumps to $out."
}

action=${1-}
case $action:$# in
-h:* | --help:*) usage; exit ;;
build:*) build "${@:2}"; exit ;;
build-command:*) build_command "${@:2}"; exit ;;
check:*) need_device; check "${@:2}"; exit ;;
enable:1) usage >&2; exit 2 ;;
enable:* | disable:2 | logs:2 | pull-dumps:[23]) package=$2 ;;
*) usage >&2; exit 2 ;;
esac
[[ $package =~ ^[A-Za-z][A-Za-z0-9_]*(\.[A-Za-z][A-Za-z0-9_]*)+$ ]] ||
    fail "$package is not a package name such as com.example.app" 2
need_device
case $action in
enable) turn_on "${@:3}" ;;
disable) turn_off ;;
logs) logs ;;
pull-dumps) pull_dumps "${@:3}" ;;
esac
