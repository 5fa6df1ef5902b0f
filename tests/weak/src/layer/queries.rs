//! What a physical device says of itself.

use std::{ffi::c_char, ptr};

use ash::{prelude::VkResult, vk};

use super::{chain, hidden::TILE_IMAGE};
use crate::Config;

fn lower(value: &mut u32, limit: Option<u32>) {
    *value = (*value).min(limit.unwrap_or(u32::MAX));
}

fn lower_properties(config: &Config, properties: &mut vk::PhysicalDeviceProperties) {
    let version = vk::make_api_version(0, 1, 1, vk::api_version_patch(properties.api_version));
    lower(&mut properties.api_version, config.vulkan_1_1.then_some(version));
    let limits = &mut properties.limits;
    lower(&mut limits.max_bound_descriptor_sets, config.max_sets);
    lower(&mut limits.max_per_stage_descriptor_input_attachments, config.max_input_attachments);
    lower(&mut limits.max_descriptor_set_input_attachments, config.max_input_attachments);
    lower(
        &mut limits.max_descriptor_set_uniform_buffers_dynamic,
        config.max_dynamic_uniform_buffers,
    );
    lower(&mut limits.max_image_dimension1_d, config.max_image_1d);
    lower(&mut limits.max_image_dimension2_d, config.max_image_2d);
    if let Some(highest) = config.highest_gather_offset() {
        lower(&mut limits.max_texel_gather_offset, Some(highest));
        limits.min_texel_gather_offset = limits.min_texel_gather_offset.max(-1 - highest as i32);
    }
}

fn lower_format(
    config: &Config,
    format: vk::Format,
    image_type: vk::ImageType,
    properties: &mut vk::ImageFormatProperties,
) -> VkResult<vk::Result> {
    if config.refuses_image(image_type, format) {
        *properties = Default::default();
        return Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
    }
    let longest = config.longest_side(image_type);
    lower(&mut properties.max_extent.width, longest);
    lower(&mut properties.max_extent.height, longest);
    lower(&mut properties.max_mip_levels, longest.map(|side| side.ilog2() + 1));
    Ok(vk::Result::SUCCESS)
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
            name != TILE_IMAGE && !scope.config.hides_extension(&name)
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
        next(physical, out);
        (*out).geometry_shader &= u32::from(!scope.config.no_geometry_shader);
        (*out).shader_image_gather_extended &= u32::from(!scope.config.no_gather_extended);
    };

    vkGetPhysicalDeviceFeatures2 | vkGetPhysicalDeviceFeatures2KHR(physical: vk::PhysicalDevice,
        out: *mut vk::PhysicalDeviceFeatures2) = |scope, next| {
        chain::without(out, |structure| scope.config.ignores_query(structure), || next(physical, out));
        for feature in scope.config.hidden_features().filter_map(|feature| feature.find(out.cast())) {
            *feature = vk::FALSE;
        }
        let tile = chain::find::<vk::PhysicalDeviceShaderTileImageFeaturesEXT>(out.cast());
        if let Some(tile) = tile.filter(|_| scope.config.tile_images) {
            *tile = (*tile)
                .shader_tile_image_color_read_access(true)
                .shader_tile_image_depth_read_access(true)
                .shader_tile_image_stencil_read_access(true);
        }
    };

    vkGetPhysicalDeviceProperties(physical: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties) = |scope, next| {
        next(physical, out);
        lower_properties(&scope.config, &mut *out);
    };

    vkGetPhysicalDeviceProperties2 | vkGetPhysicalDeviceProperties2KHR(physical: vk::PhysicalDevice,
        out: *mut vk::PhysicalDeviceProperties2) = |scope, next| {
        chain::without(out, |structure| scope.config.ignores_query(structure), || next(physical, out));
        lower_properties(&scope.config, &mut (*out).properties);
        let tile = chain::find::<vk::PhysicalDeviceShaderTileImagePropertiesEXT>(out.cast());
        if let Some(tile) = tile.filter(|_| scope.config.tile_images) {
            *tile = (*tile)
                .shader_tile_image_coherent_read_accelerated(true)
                .shader_tile_image_read_sample_from_pixel_rate_invocation(true)
                .shader_tile_image_read_from_helper_invocation(true);
        }
    };

    vkGetPhysicalDeviceImageFormatProperties(physical: vk::PhysicalDevice, format: vk::Format,
        image_type: vk::ImageType, tiling: vk::ImageTiling, usage: vk::ImageUsageFlags,
        flags: vk::ImageCreateFlags, out: *mut vk::ImageFormatProperties) -> vk::Result = |scope, next| {
        next(physical, format, image_type, tiling, usage, flags, out).result()?;
        lower_format(&scope.config, format, image_type, &mut *out)
    };

    vkGetPhysicalDeviceImageFormatProperties2 | vkGetPhysicalDeviceImageFormatProperties2KHR(
        physical: vk::PhysicalDevice, info: *const vk::PhysicalDeviceImageFormatInfo2,
        out: *mut vk::ImageFormatProperties2) -> vk::Result = |scope, next| {
        next(physical, info, out).result()?;
        lower_format(&scope.config, (*info).format, (*info).ty, &mut (*out).image_format_properties)
    };
}
