//! Rewrites SPIR-V for weak Vulkan drivers.

#![forbid(unsafe_code)]
