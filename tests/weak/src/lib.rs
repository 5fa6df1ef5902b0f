//! A Vulkan layer that makes a good driver weak.
