//! `VK_KHR_depth_stencil_resolve`, which Vulkan 1.2 requires: after its pass, a kernel packs sample 0
//! into a buffer, and that is copied to the resolve attachment.

use std::sync::Arc;

use vkmend_policy::{Driver, Extension, Feature, Property, Settings};
use vkmend_runtime::promote::version;
use vkmend_runtime::vk::{self, FormatFeatureFlags2 as Bits, ImageUsageFlags as Usage};
use vkmend_runtime::{
    ImageDescription, ImageQuery, ImageRules, Kernel, Mend, Offer, Plan, Request, ResolveRules,
    Rules, Services, VkResult,
};

const EXTENSION: Extension = Extension::VK_KHR_depth_stencil_resolve;
const SEPARATE_LAYOUTS: Extension = Extension::VK_KHR_separate_depth_stencil_layouts;
const APART: Feature = Feature::separateDepthStencilLayouts;

pub const MEND: Mend =
    Mend { name: version::NAME, settings: &[version::SETTING], totals: &[], plan };

const fn kernel(name: &'static str, code: &'static [u8]) -> Kernel {
    let bindings = &[vk::DescriptorType::SAMPLED_IMAGE, vk::DescriptorType::STORAGE_BUFFER];
    Kernel { name, code, bindings, constants: 5 }
}

static RULES: ResolveRules = ResolveRules {
    depth: kernel("resolve depth", include_bytes!("depth.spv")),
    stencil: kernel("resolve stencil", include_bytes!("stencil.spv")),
};

fn is_missing(driver: &Driver) -> bool {
    driver.api_version < vk::API_VERSION_1_2 && !driver.has(EXTENSION)
}

/// Whether the application is shown resolves, the driver's or these.
pub fn is_shown(settings: &Settings, driver: &Driver) -> bool {
    !is_missing(driver) || settings.is_on(&version::SETTING, true) && can_serve(driver)
}

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let is_missing = is_missing(driver);
    // The layer's own would cost every depth image its optimal layouts.
    let offer = DepthResolve { has_separate_layouts: !driver.promoted_features.contains(&APART) };
    Plan {
        lack: is_missing.then(|| EXTENSION.into()),
        offer: (is_missing && is_shown(settings, driver)).then(|| Box::new(offer) as _),
        ..Plan::default()
    }
}

/// Every depth or stencil attachment must be able to be sampled and copied to, one aspect at a time.
fn can_serve(driver: &Driver) -> bool {
    let attachments = driver.formats.values().map(|it| it.optimal);
    let limits = &driver.limits;
    driver.has(Extension::VK_KHR_create_renderpass2)
        && driver.has(SEPARATE_LAYOUTS)
        && limits.sampled_image_depth_sample_counts.contains(limits.framebuffer_depth_sample_counts)
        && limits
            .sampled_image_stencil_sample_counts
            .contains(limits.framebuffer_stencil_sample_counts)
        && attachments
            .filter(|it| it.contains(Bits::DEPTH_STENCIL_ATTACHMENT))
            .all(|it| it.contains(Bits::SAMPLED_IMAGE | Bits::TRANSFER_DST))
}

#[derive(Clone, Copy)]
struct DepthResolve {
    /// They are the driver's own.
    has_separate_layouts: bool,
}

impl Offer for DepthResolve {
    fn how(&self) -> String {
        "depth and stencil are resolved after their pass".into()
    }

    fn services(&self) -> Services {
        Services::RESOLVES
    }

    fn show(&self, shown: &mut Driver) {
        let modes = vk::ResolveModeFlags::SAMPLE_ZERO.as_raw().into();
        shown.offer_extension(EXTENSION, 1);
        // A protected command buffer cannot write the buffer that the samples go through.
        shown.features.remove(&Feature::protectedMemory);
        shown.properties.insert(Property::supportedDepthResolveModes, modes);
        shown.properties.insert(Property::supportedStencilResolveModes, modes);
    }

    fn image_format(
        &self,
        mut image: ImageDescription,
        query: ImageQuery,
    ) -> VkResult<vk::ImageFormatProperties> {
        image.usage = self.usage(image.usage);
        query(image)
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        if !request.extensions.contains(&EXTENSION) {
            return false;
        }
        if self.has_separate_layouts {
            request.extensions.insert(SEPARATE_LAYOUTS);
            request.features.insert(APART);
        }
        rules.images.push(Arc::new(*self));
        rules.resolves = Some(&RULES);
        true
    }
}

impl ImageRules for DepthResolve {
    /// A transient attachment could have neither usage, and must outlast its pass to be resolved.
    fn usage(&self, usage: Usage) -> Usage {
        match usage.contains(Usage::DEPTH_STENCIL_ATTACHMENT) {
            true => usage & !Usage::TRANSIENT_ATTACHMENT | Usage::SAMPLED | Usage::TRANSFER_DST,
            false => usage,
        }
    }
}
