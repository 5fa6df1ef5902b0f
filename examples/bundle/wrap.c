// How a program that opens its own driver bundles vkmend: it wraps the driver's
// vkGetInstanceProcAddr, and needs no loader and no manifest.
//
// Usage: wrap DRIVER.so     (a loader will do too)
#include <vkmend.h>

#include "scene.h"

#define DEFINE(name) PFN_##name name;
COMMANDS(DEFINE)

static PFN_vkGetInstanceProcAddr open_driver(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) return NULL;
    // A Linux driver is first told which version of the loader's interface its caller speaks.
    VkResult (*negotiate)(uint32_t *) = dlsym(library, "vk_icdNegotiateLoaderICDInterfaceVersion");
    if (!negotiate) return dlsym(library, "vkGetInstanceProcAddr");
    CHECK(negotiate(&(uint32_t){5}));
    return dlsym(library, "vk_icdGetInstanceProcAddr");
}

int main(int count, char **arguments) {
    PFN_vkGetInstanceProcAddr get = count == 2 ? open_driver(arguments[1]) : NULL;
    if (get) get = vkmendWrap(get); // All that vkmend needs, with its #include.
    if (!get) {
        const char *why = dlerror();
        fprintf(stderr, "%s\n", why ? why : "usage: wrap DRIVER.so");
        return 1;
    }

    VkApplicationInfo *application = INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1);
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)get(NULL, "vkCreateInstance");
    VkInstance instance;
    CHECK(create(INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = application), NULL, &instance));
#define LOAD(name) name = (PFN_##name)get(instance, #name);
    COMMANDS(LOAD)

    draw_scene(instance);
    vkDestroyInstance(instance, NULL);
}
