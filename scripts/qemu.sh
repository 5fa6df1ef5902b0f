# shellcheck shell=bash
# Sourced by the scripts that run arm64 programs on Mesa's drivers for Adreno and Mali.

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

flush_id=$target_dir/cross/flush_id.so
# What `emulate` last printed.
log=$target_dir/cross/arm.log

use_qemu() {
    need_vulkan
    need_debian qemu-user
    use_arm64_linux
    mkdir -p "${flush_id%/*}"
    aarch64-linux-gnu-gcc -shared -fPIC -Wall -Wextra -Werror "$root/tests/arm/flush_id.c" -o "$flush_id"
}

# use_driver DRIVER: `emulate` then runs an arm64 program on it.
use_driver() {
    local suite name gpu sysroot
    case $1 in
    *-25) suite=trixie ;;
    *-26) suite=trixie-backports ;;
    esac
    case $1 in
    # Turnip's autotuner waits for the GPU's results, and with none it crashes. `gmem` goes around it.
    turnip-*) name=freedreno gpu=(FD_GPU_ID=630 TU_DEBUG=gmem) ;;
    panvk-*) name=panfrost gpu=(PAN_GPU_ID=a867 PAN_I_WANT_A_BROKEN_VULKAN_DRIVER=1) ;; # a G610
    esac
    sysroot=$cache/arm64/$suite
    need_sysroot "$sysroot" "$suite" arm64 mesa-vulkan-drivers mesa-drm-shim vulkan-validationlayers libvulkan1

    # A cached shader would not be compiled. The shim stands in for the kernel's driver. qemu's default
    # processor authenticates pointers, which is slow to emulate. Tests take turns, because the shim's
    # table of open files has no lock.
    export "${gpu[@]}" RUST_TEST_THREADS=1 VKMEND_REAL_DRIVER=$name VKMEND_SYSROOT=$sysroot MESA_SHADER_CACHE_DISABLE=true
    export QEMU_CPU=cortex-a76 QEMU_LD_PREFIX=$sysroot VK_DRIVER_FILES=$sysroot/usr/share/vulkan/icd.d/${name}_icd.json
    export QEMU_SET_ENV=LD_PRELOAD=flush_id.so:lib${name}_noop_drm_shim.so,LD_LIBRARY_PATH=${flush_id%/*}
}

emulate() {
    timeout 900 qemu-aarch64 "$@" 2>&1 |
        sed -uE 's/(Unknown DRM_IOCTL_MSM_GET_PARAM|WARNING: panvk is not a conformant).*//; /^$/d' | tee "$log"
}
