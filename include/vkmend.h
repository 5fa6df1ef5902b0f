/* vkmend's C interface: every mend on top of any driver, and the SPIR-V passes alone.
 *
 * Do not link libVkLayer_mend.so. As a layer it exports vkGetInstanceProcAddr and a few more of
 * Vulkan's names, which would take the place of a loader's. The functions here open it privately.
 * Each may be called from any thread.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef VKMEND_H
#define VKMEND_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

/* What dlopen is given. Define it first for another name or a full path. */
#ifndef VKMEND_LIBRARY
#define VKMEND_LIBRARY "libVkLayer_mend.so"
#endif

/* Stands in a field that has no value. */
#define VKMEND_NONE 0xffffffffu

#ifdef __cplusplus
extern "C" {
#endif

typedef enum VkmendStatus {
    VKMEND_SUCCESS = 0,
    VKMEND_ERROR_ARGUMENT = 1,    /* a null or misaligned pointer, or a wrong option */
    VKMEND_ERROR_NOT_SPIRV = 2,   /* the words do not begin with a whole SPIR-V header */
    VKMEND_ERROR_INVALID = 3,     /* the module breaks a rule of SPIR-V, or is cut short */
    VKMEND_ERROR_UNSUPPORTED = 4, /* it needs a pass that cannot rewrite it exactly */
    VKMEND_ERROR_LIMIT = 5,       /* it is past a limit of size or nesting */
    VKMEND_ERROR_INTERNAL = 6,    /* a fault in vkmend */
    VKMEND_ERROR_NO_LIBRARY = 7   /* VKMEND_LIBRARY cannot be opened: dlerror() says why */
} VkmendStatus;

/* An input attachment that the pass `fetch` declared, and that the caller must bind. */
typedef struct VkmendInput {
    VkImageAspectFlags aspect; /* COLOR, DEPTH or STENCIL */
    uint32_t location;         /* of the colour attachment, or VKMEND_NONE */
    uint32_t set, binding;
    uint32_t index;            /* its InputAttachmentIndex, or VKMEND_NONE */
    VkBool32 multisampled;
} VkmendInput;

/* A combined sampler that the pass `combine-samplers` declared, and what to bind to it. */
typedef struct VkmendCombined {
    uint32_t set, binding;
    uint32_t textureSet, textureBinding;
    uint32_t samplerSet, samplerBinding; /* VKMEND_NONE where any sampler will do */
    /* The lengths of the two arrays: 1 for no array, 0 if the module does not fix it. Element
     * t * samplers + s holds texture t with sampler s. */
    uint32_t textures, samplers;
} VkmendCombined;

/* The outcome of vkmendRewrite. After an error, all but the message are null or zero. */
typedef struct VkmendRewritten {
    /* UTF-8: the passes that changed the module, with commas ("" for none), or what is wrong. */
    const char *message;
    const uint32_t *words;
    size_t wordCount;
    const VkmendInput *inputs;
    size_t inputCount;
    const VkmendCombined *combined;
    size_t combinedCount;
} VkmendRewritten;

/* The library's exports, for a program that opens it itself. */
typedef PFN_vkGetInstanceProcAddr (*PFN_vkmendWrap)(PFN_vkGetInstanceProcAddr below);
typedef VkmendStatus (*PFN_vkmendRewrite)(const uint32_t *words, size_t wordCount, const char *const *options,
                                          size_t optionCount, const VkmendRewritten **out);
typedef void (*PFN_vkmendFree)(const VkmendRewritten *rewritten);

/* Not part of the interface. Writes an export's address to *function, and returns whether it could.
 * The library stays loaded after it is closed. */
static inline int vkmend_find_(const char *name, void *function) {
    void *library = dlopen(VKMEND_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    void *address = library ? dlsym(library, name) : NULL;
    if (!address) return 0;
    dlclose(library);
    memcpy(function, &address, sizeof address);
    return 1;
}

/* Returns a vkGetInstanceProcAddr with every mend on top of `below`, which is a loader's or a bare
 * driver's (its vk_icdGetInstanceProcAddr). Take every command from the result, or from the
 * vkGetDeviceProcAddr that it gives. Settings come from the usual sources, at each vkCreateInstance.
 *
 * - Each function given gets a result of its own, so several drivers can be in use at once.
 * - Nothing is mended twice. A function that is wrapped already comes back as it is, and where a
 *   loader has the layer on in an instance, that instance is left to it.
 * - The result is for the program to call: a loader cannot take it as a driver's.
 *
 * Returns NULL if the library cannot be opened (dlerror() says why). It also does, and logs why, if
 * `below` is NULL or is the 17th different function. */
static inline PFN_vkGetInstanceProcAddr vkmendWrap(PFN_vkGetInstanceProcAddr below) {
    PFN_vkmendWrap wrap;
    return vkmend_find_("vkmendWrap", &wrap) ? wrap(below) : NULL;
}

/* Runs SPIR-V passes on a module of `wordCount` words, in this machine's byte order. It needs no driver.
 *
 * `options` are those that `vkmend rewrite --help` lists for the passes, such as
 * {"--pass=lower-1d,gather", "--gather-offsets=-8:7"}. With none, the default passes run.
 *
 * After success or an error, *out is the caller's to give to vkmendFree. It is NULL only with
 * VKMEND_ERROR_NO_LIBRARY. A NULL `out` is VKMEND_ERROR_ARGUMENT. */
static inline VkmendStatus vkmendRewrite(const uint32_t *words, size_t wordCount, const char *const *options,
                                         size_t optionCount, const VkmendRewritten **out) {
    PFN_vkmendRewrite rewrite;
    if (vkmend_find_("vkmendRewrite", &rewrite)) return rewrite(words, wordCount, options, optionCount, out);
    if (out) *out = NULL;
    return VKMEND_ERROR_NO_LIBRARY;
}

/* Frees what vkmendRewrite gave, and all that it points to. NULL is ignored. */
static inline void vkmendFree(const VkmendRewritten *rewritten) {
    PFN_vkmendFree release;
    if (rewritten && vkmend_find_("vkmendFree", &release)) release(rewritten);
}

#ifdef __cplusplus
}
#endif
#endif
