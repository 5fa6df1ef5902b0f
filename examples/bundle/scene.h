#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#ifdef VK_NO_PROTOTYPES
#include "commands.h"
#endif

// A pointer to a Vulkan structure with its sType filled in.
#define INFO(type, name, ...) (&(type){.sType = VK_STRUCTURE_TYPE_##name, __VA_ARGS__})

#define CHECK(call)                                                                 \
    do {                                                                            \
        VkResult result = (call);                                                   \
        if (result < 0) {                                                           \
            fprintf(stderr, "%s:%d: Vulkan error %d\n", __FILE__, __LINE__, result); \
            exit(1);                                                                \
        }                                                                           \
    } while (0)

// Draws four pixels on the first device, and prints them.
void draw_scene(VkInstance instance);
