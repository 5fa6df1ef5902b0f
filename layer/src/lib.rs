//! The Vulkan layer.

#![allow(non_snake_case)]
