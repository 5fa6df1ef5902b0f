//! Physical-device queries: the driver's answer, amended by each mend that the plan has.
//!
//! Where a query cannot fail and the probe runs out of memory, the driver's answer stands.

use std::ffi::c_char;

use vkmend_policy::LAYER_NAME;

use super::instance::{self, Adapter, with_instance};
use crate::frame::guard::Outcome;
use crate::frame::raw;
use crate::vk::{self, Handle};
use crate::{fetch, gather, lower_1d};

pub unsafe extern "system" fn enumerate_layers(
    _: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::LayerProperties,
) -> vk::Result {
    // SAFETY: the same contract. Android drops a layer whose two answers differ.
    unsafe { instance::enumerate_layers(count, out) }
}

pub unsafe extern "system" fn enumerate_extensions(
    device: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: valid usage, except that Android's discovery has no physical device.
    unsafe {
        let name = raw::string(layer);
        // The layer claims no extension as its own, since settings can withdraw each.
        if name == Some(LAYER_NAME) {
            return raw::enumerate(&[], count, out).raw();
        }
        if device.is_null() {
            return vk::Result::ERROR_LAYER_NOT_PRESENT;
        }
        with_instance(device, |instance| {
            let added = match name {
                None => fetch::offer::extension(instance.adapter(device)?),
                Some(_) => None,
            };
            let Some(added) = added else {
                return (instance.next.extensions)(device, layer, count, out).result();
            };
            let mut all = instance.queries.extensions(device)?;
            all.push(added);
            raw::enumerate(&all, count, out)
        })
    }
}

fn amend_limits(adapter: &Adapter, limits: &mut vk::PhysicalDeviceLimits) {
    lower_1d::queries::amend_limits(&adapter.plan, limits);
    gather::amend_limits(&adapter.plan, limits);
}

pub unsafe extern "system" fn features(
    device: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures,
) {
    // SAFETY: valid usage.
    unsafe {
        with_instance(device, |instance| {
            (instance.next.features)(device, out);
            if let Ok(adapter) = instance.adapter(device) {
                gather::amend_features(&adapter.plan, &mut *out);
            }
        });
    }
}

pub unsafe extern "system" fn features2(
    device: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures2,
) {
    // SAFETY: valid usage.
    unsafe {
        with_instance(device, |instance| {
            let query = || (instance.next.features2)(device, out);
            let Ok(adapter) = instance.adapter(device) else { return query() };
            fetch::offer::query_features(adapter, out, query);
            gather::amend_features(&adapter.plan, &mut (*out).features);
        });
    }
}

pub unsafe extern "system" fn properties(
    device: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceProperties,
) {
    // SAFETY: valid usage.
    unsafe {
        with_instance(device, |instance| {
            (instance.next.properties)(device, out);
            if let Ok(adapter) = instance.adapter(device) {
                amend_limits(adapter, &mut (*out).limits);
            }
        });
    }
}

pub unsafe extern "system" fn properties2(
    device: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceProperties2,
) {
    // SAFETY: valid usage.
    unsafe {
        with_instance(device, |instance| {
            let query = || (instance.next.properties2)(device, out);
            let Ok(adapter) = instance.adapter(device) else { return query() };
            fetch::offer::query_properties(adapter, out, query);
            amend_limits(adapter, &mut (*out).properties.limits);
        });
    }
}

pub unsafe extern "system" fn image_format(
    device: vk::PhysicalDevice,
    format: vk::Format,
    kind: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: vk::ImageUsageFlags,
    flags: vk::ImageCreateFlags,
    out: *mut vk::ImageFormatProperties,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_instance(device, |instance| {
            let query = |kind| {
                (instance.next.image_format)(device, format, kind, tiling, usage, flags, out)
            };
            let info = vk::PhysicalDeviceImageFormatInfo2 {
                format,
                ty: kind,
                tiling,
                usage,
                flags,
                ..Default::default()
            };
            lower_1d::queries::image_format(&instance.adapter(device)?.plan, &info, query, out)
        })
    }
}

pub unsafe extern "system" fn image_format2(
    device: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceImageFormatInfo2,
    out: *mut vk::ImageFormatProperties2,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_instance(device, |instance| {
            let query = |kind| (instance.next.image_format2)(device, &(*info).ty(kind), out);
            let plan = &instance.adapter(device)?.plan;
            lower_1d::queries::image_format(
                plan,
                &*info,
                query,
                &raw mut (*out).image_format_properties,
            )
        })
    }
}
