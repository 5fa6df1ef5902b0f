//! Physical-device queries: the driver's answer, changed where the application is shown another.
//!
//! Where a query cannot fail and the probe runs out of memory, the driver's answer stands.

use std::ffi::{CString, c_char};

use vkmend_policy::driver::FormatFeatures;
use vkmend_policy::{LAYER_NAME, registry};
use vkmend_vk::chain::{self, Node};
use vkmend_vk::guard::{guard, with};
use vkmend_vk::{Arena, VkResult, raw};

use super::instance::{self, Instance};
use super::mend::{ImageQuery, Offer, Plans};
use super::probe::{bytes_of, features_in};
use crate::objects::images::ImageDescription;
use crate::vk::{self, Handle};

/// # Safety
///
/// That of `vkEnumerateDeviceLayerProperties`.
pub unsafe extern "system" fn enumerate_layers(
    _: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::LayerProperties,
) -> vk::Result {
    // SAFETY: `count` and `out` have the same contract. Android drops a layer whose answers differ.
    unsafe { instance::enumerate_layers(count, out) }
}

/// # Safety
///
/// That of `vkEnumerateDeviceExtensionProperties`, but Android's discovery has no `device`.
pub unsafe extern "system" fn enumerate_extensions(
    device: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: `layer` is null or terminated, and `out` is null or has room for `*count`.
    unsafe {
        let name = raw::string(layer);
        // The layer claims no extension as its own, since settings can withdraw each.
        if name == Some(LAYER_NAME) {
            return guard(module_path!(), || raw::enumerate(&[], count, out));
        }
        if device.is_null() {
            return vk::Result::ERROR_LAYER_NOT_PRESENT;
        }
        with(device, module_path!(), |instance: &Instance| {
            if name.is_some() {
                return (instance.queries.calls.enumerate_device_extension_properties)(
                    device, layer, count, out,
                )
                .result();
            }
            let extension = |(name, &revision): (&String, _)| {
                instance::extension(&CString::new(&**name).unwrap_or_default(), revision)
            };
            let shown: Vec<_> =
                instance.plans(device)?.shown.extensions.iter().map(extension).collect();
            raw::enumerate(&shown, count, out)
        })
    }
}

impl Plans {
    /// Whether only the layer knows a structure, so that the driver must not get it.
    fn is_own<M>(&self, blocks: &[registry::Block<M>], tag: vk::StructureType) -> bool {
        registry::block_of(blocks, tag)
            .is_some_and(|it| self.shown.has_block(it) && !self.driver.has_block(it))
    }

    /// `root` must begin a chain of results.
    unsafe fn show_features(&self, root: *mut Node) {
        // SAFETY: each `node` from `root` on is the application's structure, there to be written.
        unsafe {
            for node in chain::nodes(root.cast()) {
                let is_own = self.is_own(registry::FEATURES, (*node).s_type);
                for (name, value) in features_in(node) {
                    if is_own || self.shown.has(name) != self.driver.has(name) {
                        *value = self.shown.has(name).into();
                    }
                }
            }
        }
    }

    fn show_format(&self, format: vk::Format, answer: &mut FormatFeatures) {
        let (had, has) = (self.driver.format(format), self.shown.format(format));
        if self.substitute_format(format).is_some() {
            return *answer = has;
        }
        answer.linear = answer.linear & !had.linear | has.linear;
        answer.optimal = answer.optimal & !had.optimal | has.optimal;
        answer.buffer = answer.buffer & !had.buffer | has.buffer;
    }

    fn show_format1(&self, format: vk::Format, out: &mut vk::FormatProperties) {
        let mut all = FormatFeatures::from(*out);
        self.show_format(format, &mut all);
        [out.linear_tiling_features, out.optimal_tiling_features, out.buffer_features] =
            [all.linear, all.optimal, all.buffer]
                .map(|it| vk::FormatFeatureFlags::from_raw(it.as_raw() as u32 & !(1 << 31)));
    }

    /// Asks each mend in turn, and the driver last. A refusal leaves `out` zero.
    fn image_format(
        &self,
        image: ImageDescription,
        driver: ImageQuery,
        out: impl FnOnce(vk::ImageFormatProperties),
    ) -> VkResult<()> {
        fn ask(
            offers: &[&dyn Offer],
            image: ImageDescription,
            driver: ImageQuery,
        ) -> VkResult<vk::ImageFormatProperties> {
            let Some((first, rest)) = offers.split_first() else { return driver(image) };
            first.image_format(image, &mut |image| ask(rest, image, driver))
        }
        let answer = match self.answers_for_image(&image) {
            true => Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED),
            false => ask(&self.offers().map(|(_, offer)| offer).collect::<Vec<_>>(), image, driver),
        };
        out(answer.unwrap_or_default());
        answer.map(drop)
    }
}

hooks!(
    unsafe fn get_physical_device_features(
        instance: &Instance,
        device: vk::PhysicalDevice,
        out: *mut vk::PhysicalDeviceFeatures,
    ) {
        let mut all = vk::PhysicalDeviceFeatures2::default();
        // SAFETY: `all` has no chain, and `out` is there to be written.
        unsafe {
            (instance.queries.calls.get_physical_device_features)(device, &mut all.features);
            _ = instance.plans(device).map(|plans| plans.show_features((&raw mut all).cast()));
            out.write(all.features);
        }
    }

    unsafe fn get_physical_device_features2(
        instance: &Instance,
        device: vk::PhysicalDevice,
        out: *mut vk::PhysicalDeviceFeatures2,
    ) {
        // SAFETY: `out` begins a valid chain of results.
        unsafe {
            let query = || (instance.queries.calls.get_physical_device_features2)(device, out);
            let Ok(plans) = instance.plans(device) else { return query() };
            chain::without(out.cast(), |tag| plans.is_own(registry::FEATURES, tag), query);
            plans.show_features(out.cast());
        }
    }

    unsafe fn get_physical_device_properties(
        instance: &Instance,
        device: vk::PhysicalDevice,
        out: *mut vk::PhysicalDeviceProperties,
    ) {
        // SAFETY: `out` is there to be written.
        unsafe {
            (instance.queries.calls.get_physical_device_properties)(device, out);
            let Ok(plans) = instance.plans(device) else { return };
            ((*out).api_version, (*out).limits) = (plans.shown.api_version, plans.shown.limits);
        }
    }

    unsafe fn get_physical_device_properties2(
        instance: &Instance,
        device: vk::PhysicalDevice,
        out: *mut vk::PhysicalDeviceProperties2,
    ) {
        // SAFETY: `out` begins a valid chain of results, whose members are where the registry says.
        unsafe {
            let query = || (instance.queries.calls.get_physical_device_properties2)(device, out);
            let Ok(plans) = instance.plans(device) else { return query() };
            chain::without(out.cast(), |tag| plans.is_own(registry::PROPERTIES, tag), query);
            instance.show_names_and_ids(&plans, device, out);
            let (Plans { driver, shown, .. }, core) = (&*plans, &mut (*out).properties);
            (core.api_version, core.limits) = (shown.api_version, shown.limits);
            for node in chain::nodes((*out).p_next) {
                let Some(block) = registry::block_of(registry::PROPERTIES, (*node).s_type) else {
                    continue;
                };
                let is_own = plans.is_own(registry::PROPERTIES, block.tag);
                for member in block
                    .members
                    .iter()
                    .filter(|it| is_own || shown.property(it.id) != driver.property(it.id))
                {
                    bytes_of(node, member).copy_from_slice(
                        &shown.property(member.id).to_le_bytes()[..member.number.bytes()],
                    );
                }
            }
        }
    }

    unsafe fn get_physical_device_format_properties(
        instance: &Instance,
        device: vk::PhysicalDevice,
        format: vk::Format,
        out: *mut vk::FormatProperties,
    ) {
        // SAFETY: `out` is there to be written.
        unsafe {
            let plans = instance.plans(device);
            if plans.as_ref().is_ok_and(|it| it.answers_for(format)) {
                return out.write(Default::default());
            }
            (instance.queries.calls.get_physical_device_format_properties)(device, format, out);
            _ = plans.map(|plans| plans.show_format1(format, &mut *out));
        }
    }

    unsafe fn get_physical_device_format_properties2(
        instance: &Instance,
        device: vk::PhysicalDevice,
        format: vk::Format,
        out: *mut vk::FormatProperties2,
    ) {
        // SAFETY: `out` begins a valid chain of results.
        unsafe {
            let Ok(plans) = instance.plans(device) else {
                return (instance.queries.calls.get_physical_device_format_properties2)(
                    device, format, out,
                );
            };
            instance.query_format(&plans, device, format, out);
            plans.show_format1(format, &mut (*out).format_properties);
            if let Some(wide) = chain::find_result::<vk::FormatProperties3>((*out).p_next) {
                let mut all = FormatFeatures {
                    linear: wide.linear_tiling_features,
                    optimal: wide.optimal_tiling_features,
                    buffer: wide.buffer_features,
                };
                plans.show_format(format, &mut all);
                *wide = wide
                    .linear_tiling_features(all.linear)
                    .optimal_tiling_features(all.optimal)
                    .buffer_features(all.buffer);
            }
        }
    }

    unsafe fn get_physical_device_image_format_properties(
        instance: &Instance,
        device: vk::PhysicalDevice,
        format: vk::Format,
        kind: vk::ImageType,
        tiling: vk::ImageTiling,
        usage: vk::ImageUsageFlags,
        flags: vk::ImageCreateFlags,
        out: *mut vk::ImageFormatProperties,
    ) -> VkResult<()> {
        // SAFETY: `device` is the instance's, and `out` is there to be written.
        unsafe {
            let driver = &mut |ImageDescription { kind, format, tiling, usage, flags }| {
                (instance.queries.calls.get_physical_device_image_format_properties)(
                    device, format, kind, tiling, usage, flags, out,
                )
                .result()
                .map(|()| *out)
            };
            instance.plans(device)?.image_format(
                ImageDescription { kind, format, tiling, usage, flags },
                driver,
                |it| out.write(it),
            )
        }
    }

    unsafe fn get_physical_device_image_format_properties2(
        instance: &Instance,
        device: vk::PhysicalDevice,
        info: *const vk::PhysicalDeviceImageFormatInfo2,
        out: *mut vk::ImageFormatProperties2,
    ) -> VkResult<()> {
        // SAFETY: `info` and `out` begin valid chains, and only a copy of the first is changed.
        unsafe {
            let (plans, arena, mut info) = (instance.plans(device)?, Arena::default(), *info);
            plans
                .ask_about_substitute(&arena, &mut info)
                .inspect_err(|_| (*out).image_format_properties = Default::default())?;
            let driver = &mut |ImageDescription { kind: ty, format, tiling, usage, flags }| {
                let info =
                    vk::PhysicalDeviceImageFormatInfo2 { ty, format, tiling, usage, flags, ..info };
                (instance.queries.calls.get_physical_device_image_format_properties2)(
                    device, &info, out,
                )
                .result()
                .map(|()| (*out).image_format_properties)
            };
            let vk::PhysicalDeviceImageFormatInfo2 {
                ty: kind, format, tiling, usage, flags, ..
            } = info;
            let image = ImageDescription { kind, format, tiling, usage, flags };
            let answer =
                plans.image_format(image, driver, |it| (*out).image_format_properties = it);
            answer.map(|()| plans.answer_for_substitute(format, out))
        }
    }
);
