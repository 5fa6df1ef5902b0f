//! `VK_KHR_imageless_framebuffer`: each set of views gets an ordinary framebuffer.

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Settings};
use vkmend_runtime::{Mend, Offer, Plan, Request, Rules, Services, vk};

const IMAGELESS: Setting = Setting::switch("imageless");
const EXTENSION: Extension = Extension::VK_KHR_imageless_framebuffer;
const FEATURE: Feature = Feature::imagelessFramebuffer;

pub const MEND: Mend = Mend { name: "imageless", settings: &[IMAGELESS], totals: &[], plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lack = (!driver.has(FEATURE)).then(|| EXTENSION.into());
    let has_format_lists = driver.api_version >= vk::API_VERSION_1_2
        || driver.has(Extension::VK_KHR_image_format_list);
    let is_on = has_format_lists && settings.is_on(&IMAGELESS, lack.is_some());
    Plan { offer: is_on.then(|| Box::new(Imageless) as _), lack, ..Plan::default() }
}

struct Imageless;

impl Offer for Imageless {
    fn how(&self) -> String {
        "each set of views gets a framebuffer".into()
    }

    fn services(&self) -> Services {
        Services::IMAGELESS
    }

    fn show(&self, shown: &mut Driver) {
        shown.offer_extension(EXTENSION, vk::KHR_IMAGELESS_FRAMEBUFFER_SPEC_VERSION);
        shown.features.insert(FEATURE);
    }

    fn enable(&self, request: &mut Request, _: &mut Rules) -> bool {
        request.features.remove(&FEATURE)
    }
}
