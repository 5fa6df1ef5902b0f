//! From a device's create info to a [`Request`], and back.

use std::collections::BTreeSet;

use vkmend_policy::{Driver, Extension, Extensions, Feature, registry};
use vkmend_promote::Request;
use vkmend_vk::chain::{self, Node};
use vkmend_vk::{Arena, VkResult, raw};

use super::mend::Plans;
use super::probe::{features_in, push_empty};
use crate::vk;

/// None of these may stand beside the structures that it replaces, so the layer adds none.
const WHOLE_VERSIONS: [vk::StructureType; 4] = [
    vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
    vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
    vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
    // `VkPhysicalDeviceVulkan14Features`
    vk::StructureType::from_raw(55),
];

/// The structures that may hold features: the chain, and `pEnabledFeatures` as one of them.
unsafe fn feature_nodes(arena: &Arena, info: &vk::DeviceCreateInfo) -> Vec<*const Node> {
    // SAFETY: `info` has a valid chain, and `pEnabledFeatures` may be null.
    unsafe {
        let core = info
            .p_enabled_features
            .as_ref()
            .map(|&it| vk::PhysicalDeviceFeatures2::default().features(it));
        let core = core.map(|core| std::ptr::from_ref(arena.keep(core)).cast());
        chain::nodes(info.p_next).chain(core).collect()
    }
}

fn lists(driver: &Driver, extension: &str) -> bool {
    driver.extensions.contains_key(extension)
}

pub unsafe fn read(info: &vk::DeviceCreateInfo) -> Request {
    let arena = Arena::default();
    // SAFETY: `info` has as many terminated names as it counts, and a valid chain.
    unsafe {
        let names = raw::slice(info.pp_enabled_extension_names, info.enabled_extension_count);
        let features = feature_nodes(&arena, info).into_iter().flat_map(|node| features_in(node));
        Request {
            extensions: Extensions::from_names(
                names.iter().filter_map(|&name| Some(raw::string(name)?.to_string_lossy().into())),
            ),
            features: features.filter(|&(_, value)| *value != 0).map(|(name, _)| name).collect(),
        }
    }
}

/// Fails if `request` has an extension that the layer hides or a feature that is shown as false, and
/// names that. The driver is left to judge what the layer knows nothing of.
pub fn check<'a>(request: &'a Request, plans: &Plans) -> Result<(), (vk::Result, &'a str)> {
    let (Plans { driver, shown, .. }, promoted) = (plans, &plans.promotion.promoted);
    if let Some(name) =
        request.extensions.names().find(|it| lists(promoted, it) && !lists(shown, it))
    {
        return Err((vk::Result::ERROR_EXTENSION_NOT_PRESENT, name));
    }
    let of_the_layer =
        registry::FEATURES.iter().filter(|it| shown.has_block(it) && !driver.has_block(it));
    let of_the_layer: Vec<_> = of_the_layer.flat_map(|block| block.members).collect();
    let is_answered = |name| {
        promoted.has(name)
            || driver.denied_features.contains(&name)
            || of_the_layer.contains(&&name)
    };
    let hidden = request.features.iter().find(|&&it| !shown.has(it) && is_answered(it));
    hidden.map_or(Ok(()), |it| Err((vk::Result::ERROR_FEATURE_NOT_PRESENT, it.name())))
}

/// The commands that an application which asked for `given` must not find: those of other extensions
/// that the layer serves, or has enabled `for_driver`. With `maintenance5`, so are those of a later Vulkan
/// than its `api_version`. For any other the driver answers.
pub fn withheld_commands(
    plans: &Plans,
    api_version: u32,
    given: &Request,
    for_driver: &Request,
) -> Vec<&'static str> {
    let is_the_layers = |it: &&Extension| {
        for_driver.extensions.contains(it)
            || !plans.driver.has(it) && (plans.shown.has(it) || plans.promotion.promoted.has(it))
    };
    let (asked, others): (Vec<&Extension>, Vec<_>) =
        Extension::ALL.iter().partition(|it| given.extensions.contains(it));
    let commands = |it: &Extension| it.facts().commands;
    let unasked = others.into_iter().filter(is_the_layers).flat_map(commands);
    let unasked = unasked.filter(|name| !asked.iter().any(|it| commands(it).contains(name)));
    let is_strict = given.features.contains(&Feature::maintenance5);
    let minor = vk::api_version_minor(api_version);
    let later = registry::LATER_COMMANDS.iter().filter(|it| is_strict && it.0 > minor);
    unasked.chain(later.map(|it| &it.1)).copied().collect()
}

/// `info`, which asks for `given`, changed as little as will make it ask for `request`. Unrelated
/// structures share some names, so only those that differ between the two are written.
pub unsafe fn write<'a>(
    request: &Request,
    arena: &'a Arena,
    plans: &Plans,
    given: &Request,
    mut info: vk::DeviceCreateInfo<'a>,
) -> VkResult<vk::DeviceCreateInfo<'a>> {
    let changed: BTreeSet<_> =
        request.features.symmetric_difference(&given.features).copied().collect();
    let mut missing = &request.features - &given.features;
    let is_on = |(name, value): (Feature, *mut vk::Bool32)| match changed.contains(&name) {
        true => request.features.contains(&name),
        // SAFETY: `value` lies in a structure of the chain.
        false => unsafe { *value != 0 },
    };
    // SAFETY: `info` has a valid chain, of which only copies are written. Taking a structure out
    // copies those before it, so the last goes first.
    unsafe {
        let set = |node: *const Node, missing: &mut BTreeSet<_>| {
            for (name, value) in features_in(node) {
                *value = (missing.remove(&name) || is_on((name, value))).into();
            }
        };
        let mut edited = Vec::new();
        for position in (0..chain::nodes(info.p_next).count()).rev() {
            let node = chain::nodes(info.p_next).nth(position).expect("it was counted");
            let block = registry::block_of(registry::FEATURES, (*node).s_type);
            let is_the_layers =
                block.is_some_and(|it| plans.shown.has_block(it) && !plans.driver.has_block(it));
            if is_the_layers || features_in(node).any(|(name, _)| changed.contains(&name)) {
                chain::remove_node(arena, &mut info.p_next, node)?;
                edited
                    .extend(Some(node).filter(|_| !is_the_layers && features_in(node).any(is_on)));
            }
            if is_the_layers {
                // The driver may have the feature under another structure.
                missing.extend(
                    features_in(node).map(|it| it.0).filter(|it| request.features.contains(it)),
                );
            }
        }
        for node in edited {
            let copy = chain::copy_node(arena, node)?.as_mut_ptr().cast();
            chain::push_node(&mut info.p_next, copy);
            set(copy, &mut missing);
        }
        if chain::find::<vk::PhysicalDeviceFeatures2>(info.p_next).is_none() {
            let core = info.p_enabled_features.as_ref().copied().unwrap_or_default();
            let core = std::ptr::from_mut(
                arena.keep(vk::PhysicalDeviceFeatures2::default().features(core)),
            );
            set(core.cast(), &mut missing);
            info.p_enabled_features = &raw const (*core).features;
        }
        // Two extensions may name one feature, so the structures of enabled ones come first.
        let blocks = || registry::FEATURES.iter().filter(|it| !WHOLE_VERSIONS.contains(&it.tag));
        let enabled = request.enabled_in(&plans.driver);
        for block in [&enabled, &plans.driver]
            .map(|of| blocks().filter(|it| of.has_block(it)))
            .into_iter()
            .flatten()
        {
            if block.members.iter().any(|name| missing.contains(name)) {
                set(push_empty(arena, &mut info.p_next, block.tag), &mut missing);
            }
        }
        if !plans.driver.has(Feature::privateData) {
            // It only reserves room for slots, and may come any number of times.
            while chain::remove::<vk::DevicePrivateDataCreateInfo>(arena, &mut info.p_next)?
                .is_some()
            {}
        }
        // Android's loader takes its own structures off only the front of the chain.
        chain::move_to_front(
            arena,
            &mut info.p_next,
            vk::StructureType::LOADER_DEVICE_CREATE_INFO,
        )?;
    }
    let names = request
        .extensions
        .names()
        .map(|name| arena.keep_all(&[name.as_bytes(), b"\0"].concat()).as_ptr().cast());
    Ok(info.enabled_extension_names(arena.keep_all(&names.collect::<Vec<_>>())))
}
