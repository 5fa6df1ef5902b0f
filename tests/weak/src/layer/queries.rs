//! What a physical device says of itself.

use std::{
    ffi::{CString, c_char, c_void},
    ptr,
};

use ash::{prelude::VkResult, vk};
use vkmend_policy::registry::{self, FEATURES, LIMITS, PROPERTIES};

use super::{Weak, chain, images::lacking_for};
use crate::{
    Event,
    profile::{Kind, TILE_IMAGE},
};

fn lower(value: &mut u32, limit: Option<u32>) {
    *value = (*value).min(limit.unwrap_or(u32::MAX));
}

/// Each feature in a chain, and where its boolean is.
///
/// # Safety
/// `first` is null or starts a chain, which outlives the iterator.
pub(super) unsafe fn features(
    first: *const c_void,
) -> impl Iterator<Item = (&'static str, *mut vk::Bool32)> {
    // SAFETY: as the caller promises.
    unsafe { chain::links(first).flat_map(|(_, link)| crate::features_in(link)) }
}

impl Weak {
    /// # Safety
    /// `first` starts a chain that can be written.
    unsafe fn lower_features(&self, first: *mut c_void) {
        // SAFETY: as the caller promises.
        unsafe {
            for (name, on) in features(first) {
                let pretended = self.config.tile_images && name.starts_with("shaderTileImage");
                *on = u32::from((*on != 0 || pretended) && self.profile.has(name));
            }
        }
    }

    fn lower_properties(&self, properties: &mut vk::PhysicalDeviceProperties) {
        let patch = vk::api_version_patch(properties.api_version);
        let version =
            self.profile.version.map(|it| it & !0xfff | patch.min(vk::api_version_patch(it)));
        lower(&mut properties.api_version, version);
        if let Some(phone) = &self.profile.device_name {
            let name = CString::new(format!("{phone}, simulated")).unwrap_or_default();
            *properties = properties.device_name(&name).unwrap_or(*properties);
        }
        self.show_ids(properties);
        // SAFETY: `LIMITS` are the members of `VkPhysicalDeviceLimits`.
        unsafe { self.profile.limits.apply((&raw mut properties.limits).cast(), LIMITS) };
    }

    fn lower_format(&self, format: vk::Format, properties: &mut vk::FormatProperties) {
        let allowed = |kind| {
            vk::FormatFeatureFlags::from_raw(
                self.profile.formats.allowed(format, kind).as_raw() as u32
            )
        };
        properties.linear_tiling_features &= allowed(Kind::Linear);
        properties.optimal_tiling_features &= allowed(Kind::Optimal);
        properties.buffer_features &= allowed(Kind::Buffer);
    }

    fn lower_image(
        &self,
        info: &vk::PhysicalDeviceImageFormatInfo2,
        properties: &mut vk::ImageFormatProperties,
    ) -> VkResult<vk::Result> {
        let allowed = self.profile.formats.allowed(info.format, info.tiling.into());
        if self.config.refuses_image(info.ty, info.format)
            || !lacking_for(allowed, info.usage, info.flags).is_empty()
        {
            *properties = Default::default();
            return Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
        }
        let longest = self.profile.limit(super::images::side_limit(info.ty, info.flags));
        lower(&mut properties.max_extent.width, longest);
        lower(&mut properties.max_extent.height, longest);
        lower(&mut properties.max_extent.depth, longest);
        lower(&mut properties.max_mip_levels, longest.map(|side| side.ilog2() + 1));
        lower(&mut properties.max_array_layers, self.profile.limit("maxImageArrayLayers"));
        if let Some(counts) = self.profile.limit("framebufferColorSampleCounts") {
            properties.sample_counts &= vk::SampleCountFlags::from_raw(counts);
        }
        Ok(vk::Result::SUCCESS)
    }
}

hooks! {
    vkEnumerateDeviceExtensionProperties(physical: vk::PhysicalDevice, layer: *const c_char,
        count: *mut u32, out: *mut vk::ExtensionProperties) -> vk::Result = |scope, next| {
        if !layer.is_null() {
            return Ok(next(physical, layer, count, out));
        }
        let mut total = 0;
        next(physical, layer, &mut total, ptr::null_mut()).result()?;
        let mut all = vec![vk::ExtensionProperties::default(); total as usize];
        next(physical, layer, &mut total, all.as_mut_ptr()).result()?;
        all.truncate(total as usize);
        all.retain(|extension| {
            let name = extension.extension_name_as_c_str().unwrap_or_default().to_string_lossy();
            name != TILE_IMAGE && scope.profile.has(&name)
        });
        if scope.config.tile_images {
            let extension = vk::ExtensionProperties::default().spec_version(1);
            all.extend(extension.extension_name(ash::ext::shader_tile_image::NAME));
        }
        if !out.is_null() {
            out.copy_from(all.as_ptr(), all.len().min(*count as usize));
            if (*count as usize) < all.len() {
                return Ok(vk::Result::INCOMPLETE);
            }
        }
        *count = all.len() as u32;
        Ok(vk::Result::SUCCESS)
    };

    vkGetPhysicalDeviceFeatures(physical: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures) = |scope, next| {
        let mut all = vk::PhysicalDeviceFeatures2::default();
        next(physical, &mut all.features);
        scope.lower_features((&raw mut all).cast());
        *out = all.features;
    };

    vkGetPhysicalDeviceFeatures2 | vkGetPhysicalDeviceFeatures2KHR(physical: vk::PhysicalDevice,
        out: *mut vk::PhysicalDeviceFeatures2) = |scope, next| {
        scope.trace(Event::FeatureQuery { khr: SPELLING == 1 });
        chain::without(out, |tag| !scope.profile.knows(FEATURES, tag), || {
            next(physical, out);
            scope.lower_features(out.cast());
        })
    };

    vkGetPhysicalDeviceProperties(physical: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties) = |scope, next| {
        next(physical, out);
        scope.lower_properties(&mut *out);
    };

    vkGetPhysicalDeviceProperties2 | vkGetPhysicalDeviceProperties2KHR(physical: vk::PhysicalDevice,
        out: *mut vk::PhysicalDeviceProperties2) = |scope, next| {
        chain::without(out, |tag| !scope.profile.knows(PROPERTIES, tag), || {
            next(physical, out);
            for (tag, link) in chain::links(out.cast()) {
                let members = registry::block_of(PROPERTIES, tag).map_or(&[][..], |block| block.members);
                scope.profile.limits.apply(link.cast(), members);
            }
        });
        scope.lower_properties(&mut (*out).properties);
        let tile = chain::find::<vk::PhysicalDeviceShaderTileImagePropertiesEXT>(out.cast());
        if let Some(tile) = tile.filter(|_| scope.config.tile_images) {
            *tile = (*tile)
                .shader_tile_image_coherent_read_accelerated(true)
                .shader_tile_image_read_sample_from_pixel_rate_invocation(true)
                .shader_tile_image_read_from_helper_invocation(true);
        }
    };

    vkGetPhysicalDeviceQueueFamilyProperties(physical: vk::PhysicalDevice, count: *mut u32,
        out: *mut vk::QueueFamilyProperties) = |scope, next| {
        if scope.profile.queue_families.is_empty() {
            return next(physical, count, out);
        }
        scope.show_families(&mut *count, out, |family| {
            next(physical, &mut 1, family);
            family
        })
    };

    vkGetPhysicalDeviceQueueFamilyProperties2 | vkGetPhysicalDeviceQueueFamilyProperties2KHR(
        physical: vk::PhysicalDevice, count: *mut u32, out: *mut vk::QueueFamilyProperties2) = |scope, next| {
        if scope.profile.queue_families.is_empty() {
            return next(physical, count, out);
        }
        scope.show_families(&mut *count, out, |family| {
            next(physical, &mut 1, family);
            &mut family.queue_family_properties
        })
    };

    vkGetPhysicalDeviceSurfaceSupportKHR(physical: vk::PhysicalDevice, family: u32, surface: vk::SurfaceKHR,
        out: *mut vk::Bool32) -> vk::Result
        = |scope, next| Ok(next(physical, scope.driver_family(family), surface, out));

    vkGetPhysicalDeviceMemoryProperties(physical: vk::PhysicalDevice,
        out: *mut vk::PhysicalDeviceMemoryProperties) = |scope, next| {
        next(physical, out);
        if scope.config.split_memory {
            ((*out).memory_type_count, (*out).memory_types[1]) = (2, (*out).memory_types[0]);
        }
    };

    vkGetPhysicalDeviceFormatProperties(physical: vk::PhysicalDevice, format: vk::Format,
        out: *mut vk::FormatProperties) = |scope, next| {
        next(physical, format, out);
        scope.lower_format(format, &mut *out);
    };

    vkGetPhysicalDeviceFormatProperties2 | vkGetPhysicalDeviceFormatProperties2KHR(physical: vk::PhysicalDevice,
        format: vk::Format, out: *mut vk::FormatProperties2) = |scope, next| {
        let unknown = |tag| tag == vk::StructureType::FORMAT_PROPERTIES_3
            && !scope.profile.has("VK_VERSION_1_3|VK_KHR_format_feature_flags2");
        chain::without(out, unknown, || {
            next(physical, format, out);
            if let Some(wide) = chain::find::<vk::FormatProperties3>(out.cast()) {
                (*wide).linear_tiling_features &= scope.profile.formats.allowed(format, Kind::Linear);
                (*wide).optimal_tiling_features &= scope.profile.formats.allowed(format, Kind::Optimal);
                (*wide).buffer_features &= scope.profile.formats.allowed(format, Kind::Buffer);
            }
        });
        scope.lower_format(format, &mut (*out).format_properties);
    };

    vkGetPhysicalDeviceImageFormatProperties(physical: vk::PhysicalDevice, format: vk::Format,
        image_type: vk::ImageType, tiling: vk::ImageTiling, usage: vk::ImageUsageFlags,
        flags: vk::ImageCreateFlags, out: *mut vk::ImageFormatProperties) -> vk::Result = |scope, next| {
        next(physical, format, image_type, tiling, usage, flags, out).result()?;
        let info = vk::PhysicalDeviceImageFormatInfo2 { format, ty: image_type, tiling, usage, flags, ..Default::default() };
        scope.lower_image(&info, &mut *out)
    };

    vkGetPhysicalDeviceImageFormatProperties2 | vkGetPhysicalDeviceImageFormatProperties2KHR(
        physical: vk::PhysicalDevice, info: *const vk::PhysicalDeviceImageFormatInfo2,
        out: *mut vk::ImageFormatProperties2) -> vk::Result = |scope, next| {
        scope.trace(Event::ImageQuery { usage: (*info).usage });
        next(physical, info, out).result()?;
        scope.lower_image(&*info, &mut (*out).image_format_properties)
    };
}
