//! `VK_KHR_dynamic_rendering`: each pass becomes a render pass object of one subpass.

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Property, Settings};
use vkmend_runtime::{Mend, Offer, Plan, Request, Rules, Services, vk};

const DYNAMIC_RENDERING: Setting = Setting::switch("dynamic_rendering");
const EXTENSION: Extension = Extension::VK_KHR_dynamic_rendering;
const FEATURE: Feature = Feature::dynamicRendering;
/// Each needs the driver's own dynamic rendering, and only a driver that has that can have it.
const HIDDEN: [Extension; 4] = [
    Extension::VK_ANDROID_external_format_resolve,
    Extension::VK_EXT_dynamic_rendering_unused_attachments,
    Extension::VK_KHR_dynamic_rendering_local_read,
    Extension::VK_KHR_maintenance10,
];

pub const MEND: Mend =
    Mend { name: "dynamic-rendering", settings: &[DYNAMIC_RENDERING], totals: &[], plan };

pub fn is_on(settings: &Settings, driver: &Driver) -> bool {
    crate::depth_resolve::is_shown(settings, driver)
        && settings.is_on(&DYNAMIC_RENDERING, !driver.has(FEATURE))
}

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    Plan {
        lack: (!driver.has(FEATURE)).then(|| EXTENSION.into()),
        offer: is_on(settings, driver).then(|| Box::new(DynamicRendering) as _),
        ..Plan::default()
    }
}

struct DynamicRendering;

impl Offer for DynamicRendering {
    fn how(&self) -> String {
        "each pass becomes a render pass object".into()
    }

    fn services(&self) -> Services {
        Services::RENDERING
    }

    fn show(&self, shown: &mut Driver) {
        shown.offer_extension(EXTENSION, vk::KHR_DYNAMIC_RENDERING_SPEC_VERSION);
        shown.features.insert(FEATURE);
        HIDDEN.into_iter().for_each(|name| shown.hide_extension(name));
        shown.features.remove(&Feature::dynamicRenderingLocalRead);
        // A pass that attaches one aspect then has the driver resolve both, in that one's mode.
        if shown.property(Property::independentResolveNone) == 0 {
            let modes =
                [Property::supportedDepthResolveModes, Property::supportedStencilResolveModes];
            let shared = shown.property(modes[0]) & shown.property(modes[1]);
            modes
                .into_iter()
                .for_each(|it| _ = shown.properties.entry(it).and_modify(|it| *it = shared));
        }
        // Vulkan 1.4 requires local read.
        if shown.api_version >= vk::make_api_version(0, 1, 4, 0) {
            shown.api_version = vk::API_VERSION_1_3;
        }
    }

    fn enable(&self, request: &mut Request, _: &mut Rules) -> bool {
        request.features.remove(&FEATURE)
    }
}
