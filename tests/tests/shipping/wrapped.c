// Draws the bundling example's scene through vkmendWrap, on each driver or loader that is named.
// All instances live at once, each with a spare device, and device commands come from the device.
#define _GNU_SOURCE
#include <assert.h>
#include <vkmend.h>

#include "scene.h"

#define DEFINE(name) PFN_##name name;
COMMANDS(DEFINE)

typedef struct {
    PFN_vkGetInstanceProcAddr get;
    VkInstance instance;
    VkDevice spare;
} Stack;

static Stack stacks[8], *current;
#define COMMAND(name) ((PFN_##name)current->get(current->instance, #name))

static void *key_of(void *handle) { return *(void **)handle; }

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *device) {
    CHECK(COMMAND(vkCreateDevice)(physical, info, allocator, device));
#define LOAD_FROM_DEVICE(name) name = (PFN_##name)COMMAND(vkGetDeviceProcAddr)(*device, #name);
    DEVICE_COMMANDS(LOAD_FROM_DEVICE)
    assert(key_of(*device) != key_of(current->spare));

    VkQueue queue;
    COMMAND(vkGetDeviceQueue2)(*device, INFO(VkDeviceQueueInfo2, DEVICE_QUEUE_INFO_2, .flags = 0), &queue);
    assert(key_of(queue) == key_of(*device));
    return VK_SUCCESS;
}

static void start(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    assert(library);
    VkResult (*negotiate)(uint32_t *) = dlsym(library, "vk_icdNegotiateLoaderICDInterfaceVersion");
    if (negotiate) CHECK(negotiate(&(uint32_t){5}));
    PFN_vkGetInstanceProcAddr below = dlsym(library, negotiate ? "vk_icdGetInstanceProcAddr" : "vkGetInstanceProcAddr");
    current->get = vkmendWrap(below);
    assert(current->get && current->get != below);
    assert(vkmendWrap(below) == current->get && vkmendWrap(current->get) == current->get);

    uint32_t count = 0;
    CHECK(COMMAND(vkEnumerateInstanceLayerProperties)(&count, NULL));
    CHECK(COMMAND(vkEnumerateInstanceExtensionProperties)(NULL, &count, NULL));
    assert(count > 0);

    // As a program that is written for a loader would ask.
    const char *layer = "VK_LAYER_MEND_compat", *extension = VK_EXT_LAYER_SETTINGS_EXTENSION_NAME;
    const VkLayerSettingEXT settings[] = {
        {layer, "lower_1d", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &(VkBool32){VK_TRUE}},
        {layer, "log", VK_LAYER_SETTING_TYPE_STRING_EXT, 1, &(const char *){"info"}},
    };
    CHECK(COMMAND(vkCreateInstance)(
        INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO,
             .pNext = INFO(VkLayerSettingsCreateInfoEXT, LAYER_SETTINGS_CREATE_INFO_EXT, .settingCount = 2, .pSettings = settings),
             .pApplicationInfo = INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1),
             .enabledLayerCount = 1, .ppEnabledLayerNames = &layer,
             .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension),
        NULL, &current->instance));
    assert(current->get(current->instance, "vkGetInstanceProcAddr") == (PFN_vkVoidFunction)current->get);

    VkPhysicalDeviceGroupProperties *group = INFO(VkPhysicalDeviceGroupProperties, PHYSICAL_DEVICE_GROUP_PROPERTIES, .pNext = NULL);
    CHECK(COMMAND(vkEnumeratePhysicalDeviceGroups)(current->instance, &(uint32_t){1}, group));
    CHECK(COMMAND(vkCreateDevice)(
        group->physicalDevices[0],
        INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
             .pQueueCreateInfos = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                       .pQueuePriorities = &(float){1})),
        NULL, &current->spare));
}

int main(int count, char **arguments) {
    Stack *end = stacks + count - 1;
    for (current = stacks; current < end; current++) start(*++arguments);
    for (current = stacks; current < end; current++) {
#define LOAD(name) name = COMMAND(name);
        INSTANCE_COMMANDS(LOAD)
        vkCreateDevice = create_device;
        draw_scene(current->instance);
        COMMAND(vkDestroyDevice)(current->spare, NULL);
        vkDestroyInstance(current->instance, NULL);
    }
    if (dlopen("libvulkan.so.1", RTLD_NOW | RTLD_NOLOAD)) puts("a loader is here");
}
