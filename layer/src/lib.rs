//! `VK_LAYER_MEND_compat`: gives a weak Vulkan driver the shader features it lacks.
//!
//! - [`loader`] speaks the loaders' protocol, and stacks the mends that a device needs.
//! - [`frame`] is what every mend builds on: command tables, handle maps, chains, the log.
//! - [`shaders`] runs the passes that need nothing but the module.
//! - [`lower_1d`], [`gather`] and [`fetch`] are the Vulkan side of one mend each.
//!
//! Every hook is an `unsafe extern "system" fn` whose contract is the valid usage of the command it
//! stands for. "Valid usage" in a safety comment means that contract.

// The loaders fix the library's name and those of its exports.
#![allow(non_snake_case)]

#[macro_use]
mod frame;
mod fetch;
mod gather;
mod loader;
mod lower_1d;
mod shaders;
mod vk;
