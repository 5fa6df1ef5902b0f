//! `textureCompressionBC`: the driver gets each BC image in a substitute format, already decoded.
//!
//! The blocks themselves are kept beside it, so that every copy is exact. [`formats`] says what each
//! format can be decoded to, and [`images`] chooses for each image. [`copies`] moves the blocks, and
//! has [`decode`] follow whatever it wrote. Sampling and blitting need nothing. [`small`] has
//! the substitutes that save memory, and lose a little.

mod blocks;
mod copies;
mod decode;
mod formats;
mod host;
mod images;
mod small;

use std::collections::BTreeMap;
use std::sync::Arc;

use formats::Decoder;
use small::{BC_MEMORY, Smaller};
use vkmend_policy::driver::FormatFeatures;
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Settings};
use vkmend_runtime::vk::{self, FormatFeatureFlags2 as Features};
use vkmend_runtime::{
    ImageDescription, ImageQuery, Mend, Offer, Plan, Request, Rules, Services, VkResult,
};

const BC: Setting = Setting::switch("bc");
const FEATURE: Feature = Feature::textureCompressionBC;
const BORDERS_WITHOUT_FORMAT: Feature = Feature::customBorderColorWithoutFormat;
const SWIZZLED_BORDERS: Feature = Feature::borderColorSwizzleFromImage;
const TOTALS: [&str; 2] = ["BC bytes as blocks", "BC bytes in memory"];

pub const MEND: Mend = Mend { name: "bc", settings: &[BC, BC_MEMORY], totals: &TOTALS, plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacking = formats::lacking(driver).count();
    let lack = (!driver.has(FEATURE))
        .then(|| format!("{FEATURE} ({lacking} of its {} formats)", formats::all().count()));
    let decoder = |format| (format, Decoder::new(format, driver));
    let decoders: BTreeMap<_, _> = match settings.is(&BC, "true") {
        true => formats::all().map(decoder).collect(),
        false => formats::lacking(driver).map(decoder).collect(),
    };
    let smaller =
        decoders.iter().map(|(&it, &usual)| (it, Smaller::new(it, usual, driver))).collect();
    let is_small = settings.is(&BC_MEMORY, "small") && !decoders.is_empty();
    let bc = Bc {
        decoders,
        smaller,
        is_small,
        substitutes_may_vary: driver.has(BORDERS_WITHOUT_FORMAT),
        can_swizzle_borders: driver.has(SWIZZLED_BORDERS),
        // That rests on how a client behaves, so the default does not count on it.
        remakes_images: is_small && driver.engine == "mesa zink",
    };
    Plan {
        offer: settings.is_on(&BC, lack.is_some()).then(|| Box::new(bc) as _),
        lack,
        ..Plan::default()
    }
}

#[derive(Clone)]
struct Bc {
    /// The usual one for each format that the driver is not to see.
    decoders: BTreeMap<vk::Format, Decoder>,
    /// For the same formats. They are used if `is_small`.
    smaller: BTreeMap<vk::Format, Smaller>,
    is_small: bool,
    /// Whether two images in one format may get different substitutes. They may not where a
    /// sampler's custom border colour has to name the format of its views.
    substitutes_may_vary: bool,
    can_swizzle_borders: bool,
    /// Whether the client is a Zink that copies a texture into a new image, which allows
    /// block-texel views, before it views the texture with the other sign.
    remakes_images: bool,
}

impl Bc {
    /// How many times its own size a large texture takes, as in "9x for BC1 BC6H, 5x for BC7".
    fn cost(&self, is_small: bool) -> String {
        let mut families = BTreeMap::<_, Vec<_>>::new();
        // The first of each pair is linear and unsigned.
        for (format, &usual) in self.decoders.iter().step_by(2) {
            let smaller = self.smaller[format].for_large_images(true, false).filter(|_| is_small);
            let times = 1 + 2 * smaller.unwrap_or(usual).texel_bits() / usual.block_bytes;
            families.entry(times).or_default().push(usual.kernel.name.to_uppercase());
        }
        let groups = families.into_iter().rev().map(|(times, mut names)| {
            names.dedup();
            format!("{times}x for {}", names.join(" "))
        });
        groups.collect::<Vec<_>>().join(", ")
    }
}

impl Offer for Bc {
    fn how(&self) -> String {
        let (count, [exact, small]) = (self.decoders.len(), [false, true].map(|it| self.cost(it)));
        match self.is_small {
            _ if count == 0 => "the driver has every format".into(),
            true => format!(
                "{count} formats are transcoded by compute shaders after each copy. A texture \
                 takes {small}; with bc_memory=exact, {exact}"
            ),
            false => format!(
                "{count} formats are decoded by compute shaders after each copy. A texture takes \
                 {exact}; with bc_memory=small, {small}"
            ),
        }
    }

    fn services(&self) -> Services {
        if self.decoders.is_empty() { Services::empty() } else { Services::SUBSTITUTES }
    }

    /// It edits no pipeline, and only its own dispatches read its descriptors.
    fn can_show(&self, extension: Extension) -> bool {
        matches!(extension, Extension::VK_EXT_descriptor_buffer | Extension::VK_EXT_shader_object)
    }

    fn show(&self, shown: &mut Driver) {
        let served = formats::REQUIRED
            | Features::TRANSFER_SRC
            | Features::TRANSFER_DST
            | Features::SAMPLED_IMAGE_FILTER_MINMAX
            | Features::SAMPLED_IMAGE_FILTER_CUBIC_EXT;
        shown.features.insert(FEATURE);
        if self.is_small {
            small::hide_host_copies(shown);
        }
        for &format in self.decoders.keys() {
            let of_each = self.choices(format).map(|it| small::features(shown, it.substitute));
            let mut optimal = of_each.fold(served, |all, features| all & features);
            if shown.has(Feature::hostImageCopy) {
                optimal |= Features::HOST_IMAGE_TRANSFER_EXT;
            }
            shown.formats.insert(format, FormatFeatures { optimal, ..Default::default() });
        }
    }

    fn substitute_format(&self, format: vk::Format) -> Option<vk::Format> {
        self.decoders.get(&format).map(|decoder| decoder.substitute)
    }

    fn image_format(
        &self,
        image: ImageDescription,
        query: ImageQuery,
    ) -> VkResult<vk::ImageFormatProperties> {
        let Some(decoder) = self.decoders.get(&image.format) else { return query(image) };
        if images::check(&image).is_err() || !images::has_views_for_its_usage(&image) {
            return Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
        }
        let blocks = image.needs_block_images().then(|| query(image.blocks(decoder.block_bytes)));
        let layers = blocks.transpose()?.map_or(u32::MAX, |it| it.max_array_layers);
        let answer = query(image.decoded(decoder.substitute))?;
        let answer = answer.max_array_layers(answer.max_array_layers.min(layers));
        Ok(answer.sample_counts(vk::SampleCountFlags::TYPE_1))
    }

    /// A format that the queries show may be used without the feature, so every device is served.
    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        request.features.remove(&FEATURE);
        if self.decoders.is_empty() {
            return true;
        }
        if self.is_small {
            self.smaller.values().for_each(|it| it.enable(request));
        }
        // The layer swizzles the alpha of some views, which leaves some borders undefined without it.
        if self.can_swizzle_borders && self.decoders.values().any(|it| it.substitute_adds_alpha) {
            let extensions =
                [Extension::VK_EXT_custom_border_color, Extension::VK_EXT_border_color_swizzle];
            request.extensions.extend(extensions);
            request.features.insert(SWIZZLED_BORDERS);
        }
        let has_custom_borders = request.features.contains(&Feature::customBorderColors);
        if has_custom_borders && self.substitutes_may_vary {
            request.features.insert(BORDERS_WITHOUT_FORMAT);
        }
        let substitutes_may_vary = self.substitutes_may_vary || !has_custom_borders;
        // Zink 22 does not. Zink gives no version, but it has enabled this extension since 24.1.
        let remakes_images =
            self.remakes_images && request.extensions.contains(&Extension::VK_KHR_maintenance6);
        rules.transfers =
            Some(Arc::new(Self { substitutes_may_vary, remakes_images, ..self.clone() }));
        true
    }
}

#[test]
fn a_driver_that_can_swizzle_borders_is_asked_to() {
    for can in [true, false] {
        let (mut driver, mut request) = (Driver::default(), Request::default());
        driver.features.extend(can.then_some(SWIZZLED_BORDERS));
        let offer = plan(&Settings::default(), &driver).offer.expect("it has no BC format");
        offer.enable(&mut request, &mut Rules::default());
        assert_eq!(request.features.contains(&SWIZZLED_BORDERS), can);
        assert_eq!(request.extensions.contains(&Extension::VK_EXT_border_color_swizzle), can);
    }
}
