/* Lets a process make more than one PanVK device on Mesa's stand-in kernel.
 *
 * Each device maps Panthor's flush ID register, and unmaps it when it goes. The stand-in has one page
 * for them all, so a second device would crash. Loaded ahead of it, this gives each a page of its own. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/types.h>

#define DRM_PANTHOR_USER_FLUSH_ID_MMIO_OFFSET (1ll << 56)

void *mmap64(void *address, size_t size, int protection, int flags, int file, off64_t offset) {
    __typeof__(mmap64) *next = dlsym(RTLD_NEXT, "mmap64");
    if (offset == DRM_PANTHOR_USER_FLUSH_ID_MMIO_OFFSET)
        return next(address, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return next(address, size, protection, flags, file, offset);
}
