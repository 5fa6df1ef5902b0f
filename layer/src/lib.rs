//! `VK_LAYER_MEND_compat`: gives a weak Vulkan driver the features it lacks. This is only the
//! library's symbols, for loaders and for `include/vkmend.h`: `vkmend-runtime` does the work, as
//! `vkmend-mends` decide.

// The loaders fix the library's name and those of its exports.
#![allow(non_snake_case)]

mod arguments;
mod exports;
mod rewrite;
