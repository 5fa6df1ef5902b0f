//! What the application asks of `vkCreateDevice`, for mends to read and amend.

use std::ffi::{CStr, c_char};

use super::{Arena, VkResult, chain, raw};
use crate::vk::{self, TaggedStructure};

pub struct Request<'a> {
    info: vk::DeviceCreateInfo<'a>,
    extensions: Vec<&'a CStr>,
    arena: &'a Arena,
}

impl<'a> Request<'a> {
    /// # Safety
    ///
    /// `info` must be valid for `'a`.
    pub unsafe fn new(info: vk::DeviceCreateInfo<'a>, arena: &'a Arena) -> Self {
        // SAFETY: as the caller promises.
        let extensions = unsafe {
            let names = raw::slice(info.pp_enabled_extension_names, info.enabled_extension_count);
            names.iter().filter_map(|&name| raw::string(name)).collect()
        };
        Self { info, extensions, arena }
    }

    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.contains(&name)
    }

    pub fn add_extension(&mut self, name: &'static CStr) {
        if !self.has_extension(name) {
            self.extensions.push(name);
        }
    }

    pub fn remove_extension(&mut self, name: &CStr) {
        self.extensions.retain(|enabled| *enabled != name);
    }

    /// Whether the chain has a `T` with the member that `read` picks set.
    pub fn enables<T: TaggedStructure>(&self, read: impl FnOnce(&T) -> vk::Bool32) -> bool {
        // SAFETY: `new` was promised a valid chain.
        unsafe { chain::find::<T>(self.info.p_next) }.is_some_and(|features| read(features) != 0)
    }

    pub fn remove<T: TaggedStructure + Copy>(&mut self) -> VkResult<()> {
        // SAFETY: `new` was promised a valid chain.
        unsafe { chain::remove::<T>(self.arena, &mut self.info.p_next) }.map(drop)
    }

    /// The chain's `T`, to be changed.
    pub fn edit<T: TaggedStructure + Copy>(&mut self) -> VkResult<Option<&mut T>> {
        // SAFETY: `new` was promised a valid chain.
        unsafe { chain::edit(self.arena, &mut self.info.p_next) }
    }

    /// The chain's `T`, added if there is none.
    pub fn edit_or_add<T: TaggedStructure + Copy + Default>(&mut self) -> VkResult<&mut T> {
        let value = self.edit::<T>()?.copied().unwrap_or_default();
        self.remove::<T>()?;
        Ok(chain::push(self.arena, &mut self.info.p_next, value))
    }

    /// The Vulkan 1.0 features, wherever the application put them.
    pub fn features(&mut self) -> VkResult<&mut vk::PhysicalDeviceFeatures> {
        // SAFETY: `new` was promised a valid chain, and features that are valid or null.
        unsafe {
            let chained =
                chain::edit::<vk::PhysicalDeviceFeatures2>(self.arena, &mut self.info.p_next)?;
            if let Some(chained) = chained {
                return Ok(&mut chained.features);
            }
            let copy = self.info.p_enabled_features.as_ref().copied().unwrap_or_default();
            let copy = std::ptr::from_mut(self.arena.keep(copy));
            self.info.p_enabled_features = copy;
            Ok(&mut *copy)
        }
    }

    /// Android's loader takes its own structures off only the front of the chain, so they go there.
    pub fn finish(mut self) -> VkResult<vk::DeviceCreateInfo<'a>> {
        // SAFETY: `new` was promised a valid chain.
        unsafe {
            chain::move_to_front(
                self.arena,
                &mut self.info.p_next,
                vk::StructureType::LOADER_DEVICE_CREATE_INFO,
            )
        }?;
        let names: Vec<*const c_char> = self.extensions.iter().map(|name| name.as_ptr()).collect();
        Ok(self.info.enabled_extension_names(self.arena.keep_all(&names)))
    }
}
