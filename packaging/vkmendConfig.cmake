# find_package(vkmend) gives the target vkmend::vkmend, and vkmend_LIBRARY: the file to ship.
# vkmend.h opens the library, which must not be linked. Vulkan's headers are the program's to bring.
get_filename_component(_vkmend_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(vkmend_LIBRARY "${_vkmend_prefix}/lib/libVkLayer_mend.so")
if(NOT TARGET vkmend::vkmend)
  add_library(vkmend::vkmend INTERFACE IMPORTED)
  set_target_properties(vkmend::vkmend PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_vkmend_prefix}/include"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}"
    INTERFACE_LINK_OPTIONS "LINKER:-rpath,${_vkmend_prefix}/lib")
endif()
set(vkmend_GLSL_DIR "${_vkmend_prefix}/share/vkmend")
unset(_vkmend_prefix)
