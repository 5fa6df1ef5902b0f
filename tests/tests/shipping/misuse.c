// Uses the C interface wrongly in each way that it promises to survive.
#include <assert.h>
#include <vkmend.h>

static const uint32_t EMPTY[] = {0x07230203, 0x10000, 0, 1, 0, 0x20011, 1, 0x3000e, 0, 1};

static void fails(VkmendStatus status, const void *words, size_t count, const char *const *options, size_t option_count) {
    const VkmendRewritten *out;
    assert(vkmendRewrite(words, count, options, option_count, &out) == status);
    assert(*out->message && !out->words && !out->wordCount && !out->inputs && !out->combined);
    vkmendFree(out);
}

// Different functions, none of which is a driver.
#define NOTHING(n) \
    static PFN_vkVoidFunction nothing##n(VkInstance instance, const char *name) { return (void)instance, (void)name, NULL; }
#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16)
EACH(NOTHING)

static VkResult create_instance(PFN_vkGetInstanceProcAddr get) {
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    return ((PFN_vkCreateInstance)get(NULL, "vkCreateInstance"))(&info, NULL, &(VkInstance){NULL});
}

int main(void) {
    fails(VKMEND_ERROR_ARGUMENT, NULL, 10, NULL, 0);
    fails(VKMEND_ERROR_ARGUMENT, (const char *)EMPTY + 1, 9, NULL, 0);
    fails(VKMEND_ERROR_ARGUMENT, EMPTY, SIZE_MAX, NULL, 0);
    fails(VKMEND_ERROR_ARGUMENT, EMPTY, 10, NULL, 1);
    fails(VKMEND_ERROR_ARGUMENT, EMPTY, 10, (const char *[]){NULL}, 1);
    fails(VKMEND_ERROR_ARGUMENT, EMPTY, 10, (const char *[]){"--\xff"}, 1);
    fails(VKMEND_ERROR_NOT_SPIRV, NULL, 0, NULL, 0);
    fails(VKMEND_ERROR_NOT_SPIRV, EMPTY, 4, NULL, 0);
    fails(VKMEND_ERROR_INVALID, EMPTY, 9, NULL, 0);
    assert(vkmendRewrite(EMPTY, 10, NULL, 0, NULL) == VKMEND_ERROR_ARGUMENT);
    vkmendFree(NULL);

    assert(!vkmendWrap(NULL));
#define WRAP(n) assert((vkmendWrap(nothing##n) != NULL) == (n < 16));
    EACH(WRAP)
    assert(create_instance(vkmendWrap(nothing15)) == VK_ERROR_INITIALIZATION_FAILED);

    PFN_vkGetInstanceProcAddr layers_own = dlsym(dlopen(VKMEND_LIBRARY, RTLD_NOW), "vkGetInstanceProcAddr");
    assert(create_instance(layers_own) == VK_ERROR_INITIALIZATION_FAILED);
}
