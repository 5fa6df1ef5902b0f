#!/usr/bin/env bash
# Plays adb, the device's own commands, cargo and rustc, by the name it is called under.
# The device is the folder $DEVICE. Calls to adb and cargo are recorded in $DEVICE/../calls.
set -euo pipefail
name=${0##*/}
app=$DEVICE/data/user/0

# store FOLDER get|put|delete KEY [VALUE]
store() {
    case $2 in
    get) cat "$DEVICE/$1/$3" 2>/dev/null && echo ;;
    put) printf %s "$4" >"$DEVICE/$1/$3" ;;
    delete) rm -f "$DEVICE/$1/$3" ;;
    esac
}

[[ $name != adb && $name != cargo ]] || echo "$name $*" >>"$DEVICE/../calls"
case $name:${1-} in
adb:get-state)
    [[ -z ${ADB_ERROR-} ]] || { echo "$ADB_ERROR" >&2 && exit 1; }
    echo device
    ;;
adb:shell | adb:exec-out)
    # As adb does: one line for a shell, whatever the arguments were.
    line=${*:2}
    cd "$DEVICE"
    sh -c "${line//\/data\/local\//"$DEVICE"/data/local/}"
    ;;
adb:push) cp "$2" "$DEVICE$3" ;;
adb:logcat) echo "I vkmend: a line" ;;
settings:*) store settings "$1" "${@:3}" || echo null ;;
getprop:*) store properties get "$1" || echo ;;
setprop:*) if [[ -n $2 ]]; then store properties put "$@"; else store properties delete "$1"; fi ;;
pm:path) [[ -d $app/$2 ]] && echo "package:/data/app/$2/base.apk" ;;
dumpsys:package) echo "    primaryCpuAbi=${APP_ABI-null}" ;;
pidof:*) echo "${APP_PID:?}" ;;
run-as:*.release) echo "run-as: package not debuggable: $1" >&2 && exit 1 ;;
run-as:*) cd "$app/$1" && "${@:2}" ;;
rustc:*) [[ $4 == "${MISSING_TARGET-}" ]] && echo /absent || echo / ;;
cargo:rustc)
    while [[ $1 != --target ]]; do shift; done
    mkdir -p "$CARGO_TARGET_DIR/$2/release"
    echo "$2" >"$CARGO_TARGET_DIR/$2/release/libVkLayer_mend.so"
    # The command tells where and how it was run, and fails as a scene that is wrong would make it.
    # shellcheck disable=SC2016 # the device's shell expands these
    echo 'cat "$TMPDIR/libVkLayer_mend.so"; printf "%s|" "$VK_MEND_COMPAT_BLEND" "$@"; exit 1' |
        sed '1i #!/bin/sh' >"$CARGO_TARGET_DIR/$2/release/vkmend"
    ;;
*) echo "the stand-in does not know: $name $*" >&2 && exit 99 ;;
esac
