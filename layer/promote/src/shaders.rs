//! The shaders of Vulkan 1.3: every module is lowered to what the driver's device has enabled.
//! This part lies beneath the runtime, so the mends' own code is lowered too.

use std::borrow::Cow;
use std::sync::Arc;

use vkmend::lower_version::WANTED_EXTENSIONS;
use vkmend_policy::{Driver, Extension, Feature};
use vkmend_vk::log::Log;
use vkmend_vk::{Allocator, LOST, REFUSED, VkResult, commands, hooks, log, raw, service, vk};

use crate::part::{Beneath, Made, Part, State};
use crate::{Request, version};

pub const PART: Part = Part {
    is_missing: |_, driver| driver.api_version < vk::API_VERSION_1_3,
    can_serve: |driver| {
        driver.has_any("VK_VERSION_1_2|VK_KHR_shader_float_controls")
            && driver.api_version >= vk::API_VERSION_1_1
    },
    can_lose_shaders: true,
    show,
    is_used: |_, request, _| OFFERED.iter().any(|(name, _)| request.extensions.contains(name)),
    enable,
    ..version::part_with::<Shaders>(&[HOOKS])
};

/// Each is of revision 1.
const OFFERED: [(Extension, Option<Feature>); 6] = [
    (
        Extension::VK_EXT_shader_demote_to_helper_invocation,
        Some(Feature::shaderDemoteToHelperInvocation),
    ),
    (Extension::VK_KHR_shader_integer_dot_product, Some(Feature::shaderIntegerDotProduct)),
    (Extension::VK_KHR_shader_non_semantic_info, None),
    (Extension::VK_KHR_shader_terminate_invocation, Some(Feature::shaderTerminateInvocation)),
    (Extension::VK_KHR_spirv_1_4, None),
    (
        Extension::VK_KHR_zero_initialize_workgroup_memory,
        Some(Feature::shaderZeroInitializeWorkgroupMemory),
    ),
];

fn show(driver: &mut Driver) {
    for (extension, feature) in OFFERED {
        driver.offer_extension(extension, 1);
        driver.features.extend(feature);
    }
    if driver.api_version < vk::API_VERSION_1_3 {
        // Each takes SPIR-V without a module.
        driver.hide_extension(Extension::VK_EXT_graphics_pipeline_library);
        driver.hide_extension(Extension::VK_EXT_shader_module_identifier);
        driver.hide_extension(Extension::VK_EXT_shader_object);
    }
}

/// The more the driver takes, the less there is to lower.
fn enable(request: &mut Request, driver: &Driver) {
    let wanted = WANTED_EXTENSIONS.into_iter().filter_map(Extension::named);
    request.extensions.extend(wanted.filter(|it| driver.has(it)));
}

struct Shaders {
    create_shader_module: commands::create_shader_module,
    log: Arc<Log>,
    passes: vkmend::Options,
}

service!(Shaders, log);

impl State for Shaders {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        Ok(Self {
            create_shader_module: commands::create_shader_module.load(beneath.lookup),
            log: beneath.log.clone(),
            passes: vkmend::Options::lowering(|names| beneath.driver.has_any(names)),
        })
    }
}

hooks!(
    unsafe fn create_shader_module(
        part: &Shaders,
        device: vk::Device,
        info: *const vk::ShaderModuleCreateInfo,
        allocator: Allocator,
        out: *mut vk::ShaderModule,
    ) -> Made {
        // SAFETY: `info` is valid, with `codeSize` bytes of code.
        let (info, given) =
            unsafe { (*info, raw::slice((*info).p_code, ((*info).code_size / 4) as u32)) };
        let words = match vkmend::rewrite(given, &part.passes) {
            Ok(lowered) => lowered.words,
            // The driver judges what is not SPIR-V to the layer.
            Err(error) if error.pass().is_none() => Cow::Borrowed(given),
            Err(error) => {
                log!(part.log, Error, "a shader cannot be lowered for the driver: {error}");
                return Made(Err(if error.is_unsupported() { LOST } else { REFUSED }));
            }
        };
        // SAFETY: `info` has the application's chain, and the driver writes `out`.
        Made(
            unsafe { (part.create_shader_module)(device, &info.code(&words), allocator, out) }
                .result(),
        )
    }
);
