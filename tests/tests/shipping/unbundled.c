// The bundling example's scene in a program that leaves the layer to its environment.
#include "scene.h"

int main(void) {
    VkApplicationInfo *application = INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1);
    VkInstance instance;
    CHECK(vkCreateInstance(INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = application), NULL, &instance));
    draw_scene(instance);
    vkDestroyInstance(instance, NULL);
}
