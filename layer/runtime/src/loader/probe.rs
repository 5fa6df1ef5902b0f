//! Asking a physical device what it has.

use std::ffi::{CStr, c_void};
use std::ptr::null;

use vkmend_policy::registry::{self, Block, Member};
use vkmend_policy::{Driver, Feature};
use vkmend_vk::chain::{self, Node};
use vkmend_vk::hooks::Lookup;
use vkmend_vk::{Arena, VkResult, raw};

use super::mend::Plans;
use crate::vk;

commands! {
    /// The next layer's commands on an instance and its physical devices.
    pub(super) struct Calls {
        destroy_instance,
        enumerate_device_extension_properties,
        get_physical_device_external_buffer_properties,
        get_physical_device_external_semaphore_properties,
        get_physical_device_features,
        get_physical_device_features2,
        get_physical_device_properties,
        get_physical_device_properties2,
        get_physical_device_format_properties,
        get_physical_device_format_properties2,
        get_physical_device_image_format_properties,
        get_physical_device_image_format_properties2,
        get_physical_device_memory_properties,
        get_physical_device_queue_family_properties,
        get_physical_device_queue_family_properties2,
        get_physical_device_sparse_image_format_properties,
        get_physical_device_sparse_image_format_properties2,
        get_physical_device_surface_capabilities_khr,
        get_physical_device_tool_properties,
    }
}

/// The physical-device queries of one instance.
pub struct Queries {
    pub(super) calls: Calls,
    /// The one that the application asked for.
    pub(super) api_version: u32,
    engine: String,
    /// Whether it may call `vkGetPhysicalDeviceFeatures2` and its kin.
    has_chains: bool,
}

/// The `VkBool32`s of a structure of features, with their names.
///
/// # Safety
///
/// `node` must be a whole structure.
pub(super) unsafe fn features_in(
    node: *const Node,
) -> impl Iterator<Item = (Feature, *mut vk::Bool32)> {
    // SAFETY: `node` begins with its tag.
    let names = match unsafe { (*node).s_type } {
        vk::StructureType::PHYSICAL_DEVICE_FEATURES_2 => registry::CORE_FEATURES,
        tag => registry::block_of(registry::FEATURES, tag).map_or(&[][..], |block| block.members),
    };
    let first = node.wrapping_add(1).cast::<vk::Bool32>().cast_mut();
    names.iter().enumerate().map(move |(index, &name)| (name, first.wrapping_add(index)))
}

/// The bytes of a number in a structure of properties.
///
/// # Safety
///
/// `node` must be a whole structure that has `member`, and be the caller's to write.
pub(super) unsafe fn bytes_of<'a>(node: *const Node, member: &Member) -> &'a mut [u8] {
    // SAFETY: the registry puts `member` within `node`.
    unsafe {
        std::slice::from_raw_parts_mut(
            node.cast::<u8>().cast_mut().add(member.offset),
            member.number.bytes(),
        )
    }
}

/// A zeroed structure, with room to spare for a driver that was built against another revision.
pub(super) fn push_empty(
    arena: &Arena,
    head: &mut *const c_void,
    tag: vk::StructureType,
) -> *mut Node {
    let size = registry::structure(tag).map_or(0, |structure| structure.size);
    let node = arena.zeroed(size + 64).as_mut_ptr().cast::<Node>();
    // SAFETY: `node` is new, and longer than a `Node`.
    unsafe {
        (*node).s_type = tag;
        chain::push_node(head, node);
    }
    node
}

impl Queries {
    /// # Safety
    ///
    /// `lookup` must answer as `vkGetInstanceProcAddr` does for an instance made from `info`.
    pub unsafe fn load(lookup: Lookup, info: &vk::InstanceCreateInfo) -> Self {
        let extension = Some(vk::KHR_GET_PHYSICAL_DEVICE_PROPERTIES2_NAME);
        // SAFETY: `info` has as many terminated names as it counts, and may have no application.
        let (api_version, engine, has_extension) = unsafe {
            let names = raw::slice(info.pp_enabled_extension_names, info.enabled_extension_count);
            let application = info.p_application_info.as_ref().copied().unwrap_or_default();
            let engine =
                raw::string(application.p_engine_name).unwrap_or_default().to_string_lossy();
            (
                application.api_version,
                engine.into_owned(),
                names.iter().any(|&name| raw::string(name) == extension),
            )
        };
        // Android's loader adds answers of its own only under the core names.
        let is_core = api_version >= vk::API_VERSION_1_1;
        let lookup =
            |name: &CStr| lookup(name).filter(|_| !is_core || !name.to_bytes().ends_with(b"2KHR"));
        Self {
            calls: Calls::load(&lookup),
            api_version,
            engine,
            has_chains: is_core || has_extension,
        }
    }

    /// # Safety
    ///
    /// `device` must belong to the instance.
    pub unsafe fn probe(&self, device: vk::PhysicalDevice) -> VkResult<Driver> {
        let (calls, mut properties) = (&self.calls, vk::PhysicalDeviceProperties::default());
        // SAFETY: `device` is the instance's, and each query gets room for its answer.
        unsafe {
            (calls.get_physical_device_properties)(device, &mut properties);
            let extensions = raw::collect(|count, out| {
                (calls.enumerate_device_extension_properties)(device, null(), count, out)
            })?;
            let name = |it: Result<&CStr, _>| it.unwrap_or_default().to_string_lossy().into_owned();
            let formats = (1..=vk::Format::ASTC_12X12_SRGB_BLOCK.as_raw())
                .map(vk::Format::from_raw)
                .map(|format| {
                    let mut features = vk::FormatProperties::default();
                    (calls.get_physical_device_format_properties)(device, format, &mut features);
                    (format, features.into())
                });
            let mut driver = Driver {
                name: name(properties.device_name_as_c_str()),
                api_version: properties.api_version.min(self.api_version),
                extensions: extensions
                    .iter()
                    .map(|it| (name(it.extension_name_as_c_str()), it.spec_version))
                    .collect(),
                engine: self.engine.clone(),
                limits: properties.limits,
                formats: formats.filter(|(_, features)| *features != Default::default()).collect(),
                refused_1d_formats: Some(self.refused_1d_formats(device)),
                ..Driver::default()
            };
            self.probe_chains(device, &mut driver);
            let has_1_0_instance = self.api_version < vk::API_VERSION_1_1;
            Ok(Driver { api_version: properties.api_version, has_1_0_instance, ..driver })
        }
    }

    /// Asks for every structure that the driver's version and extensions bring.
    unsafe fn probe_chains(&self, device: vk::PhysicalDevice, driver: &mut Driver) {
        fn chain_of<M>(arena: &Arena, driver: &Driver, blocks: &[Block<M>]) -> *mut c_void {
            let mut head = null();
            blocks
                .iter()
                .filter(|it| driver.has_block(it))
                .for_each(|it| _ = push_empty(arena, &mut head, it.tag));
            head.cast_mut()
        }
        let arena = Arena::default();
        let (mut features, mut properties) =
            (vk::PhysicalDeviceFeatures2::default(), vk::PhysicalDeviceProperties2::default());
        // SAFETY: both chains lie in `arena`, and hold only structures that `device` knows.
        unsafe {
            if self.has_chains {
                features.p_next = chain_of(&arena, driver, registry::FEATURES);
                properties.p_next = chain_of(&arena, driver, registry::PROPERTIES);
                (self.calls.get_physical_device_features2)(device, &mut features);
                (self.calls.get_physical_device_properties2)(device, &mut properties);
            } else {
                (self.calls.get_physical_device_features)(device, &mut features.features);
            }
            let all = chain::nodes((&raw const features).cast()).flat_map(|node| features_in(node));
            for (name, value) in all {
                if *value != 0 { &mut driver.features } else { &mut driver.denied_features }
                    .insert(name);
            }
            for node in chain::nodes(properties.p_next) {
                for member in registry::block_of(registry::PROPERTIES, (*node).s_type)
                    .map_or(&[][..], |it| it.members)
                {
                    let value = bytes_of(node, member)
                        .iter()
                        .rfold(0, |value, &byte| value << 8 | u64::from(byte));
                    driver.properties.insert(member.id, value);
                }
            }
        }
    }

    /// Compressed and YCbCr formats are left out: many good drivers refuse those as 1D.
    unsafe fn refused_1d_formats(&self, device: vk::PhysicalDevice) -> Vec<vk::Format> {
        let query = |format, kind, usage| {
            let (tiling, flags, mut answer) =
                (vk::ImageTiling::OPTIMAL, Default::default(), Default::default());
            // SAFETY: `device` may be asked about any core format, with any usage.
            unsafe {
                (self.calls.get_physical_device_image_format_properties)(
                    device,
                    format,
                    kind,
                    tiling,
                    usage,
                    flags,
                    &mut answer,
                )
            }
        };
        let refused = |&format: &vk::Format| {
            let attachment = match format < vk::Format::D16_UNORM {
                true => vk::ImageUsageFlags::COLOR_ATTACHMENT,
                false => vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
            };
            [vk::ImageUsageFlags::SAMPLED, attachment].into_iter().any(|usage| {
                query(format, vk::ImageType::TYPE_1D, usage)
                    == vk::Result::ERROR_FORMAT_NOT_SUPPORTED
                    && query(format, vk::ImageType::TYPE_2D, usage) == vk::Result::SUCCESS
            })
        };
        let plain = vk::Format::R4G4_UNORM_PACK8.as_raw()..=vk::Format::D32_SFLOAT_S8_UINT.as_raw();
        plain.map(vk::Format::from_raw).filter(refused).collect()
    }
}

/// The driver as the trials of `plans` show it to be, if it fails any. Running out of memory is no
/// answer, and comes back as the error.
///
/// # Safety
///
/// `create` and `destroy` must be the commands of `device`.
pub unsafe fn run_trials(
    plans: &Plans,
    driver: &Driver,
    device: vk::Device,
    create: vk::PFN_vkCreateShaderModule,
    destroy: vk::PFN_vkDestroyShaderModule,
) -> VkResult<Option<Driver>> {
    let mut found = None;
    for trial in plans.of_mends.iter().filter_map(|(_, plan)| plan.trial.as_ref()) {
        let info = vk::ShaderModuleCreateInfo::default().code(trial.module);
        let mut module = vk::ShaderModule::null();
        // SAFETY: `info` points only to a trial's module, which is valid on every device.
        match unsafe { create(device, &info, null(), &mut module) } {
            // SAFETY: `module` was just made, and nothing else has it.
            vk::Result::SUCCESS => unsafe { destroy(device, module, null()) },
            error @ (vk::Result::ERROR_OUT_OF_HOST_MEMORY
            | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY) => return Err(error),
            _ => (trial.if_refused)(found.get_or_insert_with(|| driver.clone())),
        }
    }
    Ok(found)
}
