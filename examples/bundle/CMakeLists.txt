# Builds wrap.c against an installed vkmend. It needs glslang and Vulkan's headers, from 2023 or later.
cmake_minimum_required(VERSION 3.18)
project(bundle C)

find_package(vkmend REQUIRED)
find_path(VULKAN_HEADERS vulkan/vulkan.h REQUIRED)
find_program(GLSLANG glslang REQUIRED)

foreach(stage vert frag)
  add_custom_command(OUTPUT scene.${stage}.h DEPENDS scene.${stage} VERBATIM
    COMMAND "${GLSLANG}" --quiet --target-env vulkan1.1 "-I${vkmend_GLSL_DIR}" --vn scene_${stage}
            -o scene.${stage}.h "${CMAKE_CURRENT_SOURCE_DIR}/scene.${stage}")
endforeach()

add_executable(wrap wrap.c scene.c scene.vert.h scene.frag.h)
target_compile_definitions(wrap PRIVATE VK_NO_PROTOTYPES)
target_include_directories(wrap PRIVATE "${CMAKE_CURRENT_BINARY_DIR}" "${VULKAN_HEADERS}")
target_link_libraries(wrap PRIVATE vkmend::vkmend)
