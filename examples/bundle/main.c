// How an emulator bundles vkmend: it ships the library, enables the layer by name, and passes its
// settings. Everything else, in scene.c, is plain Vulkan 1.1.
#define _GNU_SOURCE
#include <libgen.h>
#include <unistd.h>

#include "scene.h"

static const char *const LAYER = "VK_LAYER_MEND_compat";

// Android looks in the app's library folder by itself. Linux has to be told.
static void look_for_layers_beside_this_program(void) {
#ifndef __ANDROID__
    // The loader ignores the second variable where the first is set.
    const char *variable = getenv("VK_LAYER_PATH") ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH";
    const char *others = getenv(variable);
    char *program = realpath("/proc/self/exe", NULL), *path;
    if (!program || asprintf(&path, "%s:%s", dirname(program), others ? others : "") < 0) abort();
    setenv(variable, path, 1);
    free(path);
    free(program);
#endif
}

int main(void) {
    look_for_layers_beside_this_program();

    // lower_1d would turn itself on where the driver needs it; this shows it on every driver.
    const VkBool32 on = VK_TRUE;
    const char *level = "info";
    const VkLayerSettingEXT settings[] = {
        {LAYER, "lower_1d", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on},
        {LAYER, "log", VK_LAYER_SETTING_TYPE_STRING_EXT, 1, &level},
    };
    const char *extension = VK_EXT_LAYER_SETTINGS_EXTENSION_NAME;
    VkInstanceCreateInfo *info = INFO(
        VkInstanceCreateInfo, INSTANCE_CREATE_INFO,
        .pNext = INFO(VkLayerSettingsCreateInfoEXT, LAYER_SETTINGS_CREATE_INFO_EXT, .settingCount = 2, .pSettings = settings),
        .pApplicationInfo = INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1),
        .enabledLayerCount = 1, .ppEnabledLayerNames = &LAYER,
        .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension);
    VkInstance instance;
    VkResult created = vkCreateInstance(info, NULL, &instance);
    if (created == VK_ERROR_EXTENSION_NOT_PRESENT) {
        // A Linux loader older than the extension refuses its name. The layer reads the settings all the same.
        info->enabledExtensionCount = 0;
        created = vkCreateInstance(info, NULL, &instance);
    }
    CHECK(created);

    draw_scene(instance);
    vkDestroyInstance(instance, NULL);
}
