//! `textureCompressionBC`: the driver gets each BC image in a plain format, already decoded.
//!
//! The blocks themselves are kept in the image's companion buffer, so that every copy is exact.
//! [`formats`] chooses what each format is decoded to, and by which shader. [`copies`] turns each
//! copy into one between buffers, and decodes whatever it wrote. Sampling and blitting need nothing.

mod blocks;
mod copies;
mod formats;

use std::collections::BTreeMap;
use std::sync::Arc;

use formats::Decoder;
use vkmend_policy::driver::FormatFeatures;
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Settings};
use vkmend_runtime::vk::{self, ComponentSwizzle as Swizzle, FormatFeatureFlags2 as Features};
use vkmend_runtime::{
    CompanionRules, ImageDescription, ImageQuery, ImageShape, Mend, Offer, Plan, Request, Rules,
    Services, VkResult,
};

const BC: Setting = Setting::switch("bc");
const FEATURE: &str = "textureCompressionBC";
const TOTALS: [&str; 2] = ["BC bytes as blocks", "BC bytes in memory"];

pub const MEND: Mend = Mend { name: "bc", settings: &[BC], totals: &TOTALS, plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacking = formats::lacking(driver).count();
    let lack = (!driver.has_feature(FEATURE))
        .then(|| format!("{FEATURE} ({lacking} of its {} formats)", formats::all().count()));
    let decoder = |format| (format, Decoder::new(format, driver));
    let decoders = match settings.is(&BC, "true") {
        true => formats::all().map(decoder).collect(),
        false => formats::lacking(driver).map(decoder).collect(),
    };
    Plan {
        offer: settings.is_on(&BC, lack.is_some()).then(|| Box::new(Bc { decoders }) as _),
        lack,
        ..Plan::default()
    }
}

#[derive(Clone)]
struct Bc {
    /// For the formats that the driver is not to see.
    decoders: BTreeMap<vk::Format, Decoder>,
}

/// What the stand-in could do, and the blocks could not follow.
fn check(image: &ImageDescription) -> Result<(), &'static str> {
    use vk::{ImageCreateFlags as Flags, ImageUsageFlags as Usage};

    let usage = Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    if image.tiling != vk::ImageTiling::OPTIMAL {
        Err("have any tiling but optimal")
    } else if !usage.contains(image.usage) {
        Err("have any usage but sampling and the GPU's transfers")
    } else if image.flags.contains(Flags::BLOCK_TEXEL_VIEW_COMPATIBLE) {
        Err("have block-texel views")
    } else if image.flags.intersects(Flags::SPARSE_BINDING | Flags::PROTECTED) {
        Err("be sparse or protected")
    } else {
        Ok(())
    }
}

impl Offer for Bc {
    fn how(&self) -> String {
        format!("{} formats are decoded by compute shaders after each copy", self.decoders.len())
    }

    fn services(&self) -> Services {
        if self.decoders.is_empty() { Services::empty() } else { Services::COMPANIONS }
    }

    fn show(&self, shown: &mut Driver) {
        let served = formats::REQUIRED
            | Features::TRANSFER_SRC
            | Features::TRANSFER_DST
            | Features::SAMPLED_IMAGE_FILTER_MINMAX
            | Features::SAMPLED_IMAGE_FILTER_CUBIC_EXT;
        shown.features.insert(FEATURE);
        for (&format, decoder) in &self.decoders {
            let optimal = shown.format(decoder.stand_in).optimal & served;
            shown.formats.insert(format, FormatFeatures { optimal, ..Default::default() });
        }
    }

    fn stand_in(&self, format: vk::Format) -> Option<vk::Format> {
        self.decoders.get(&format).map(|decoder| decoder.stand_in)
    }

    fn image_format(
        &self,
        image: ImageDescription,
        query: ImageQuery,
    ) -> VkResult<vk::ImageFormatProperties> {
        let Some(decoder) = self.decoders.get(&image.format) else { return query(image) };
        check(&image).map_err(|_| vk::Result::ERROR_FORMAT_NOT_SUPPORTED)?;
        let answer = query(ImageDescription { format: decoder.stand_in, ..image })?;
        Ok(answer.sample_counts(vk::SampleCountFlags::TYPE_1))
    }

    /// A format that the queries show may be used without the feature, so every device is served.
    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        request.features.remove(FEATURE);
        if !self.decoders.is_empty() {
            rules.transfers = Some(Arc::new(self.clone()));
        }
        true
    }
}

impl CompanionRules for Bc {
    fn stand_in(&self, format: vk::Format) -> Option<vk::Format> {
        Offer::stand_in(self, format)
    }

    fn companion_bytes(
        &self,
        image: &ImageDescription,
        shape: &ImageShape,
    ) -> Result<vk::DeviceSize, &'static str> {
        check(image)?;
        Ok(blocks::level_offset(shape, self.decoders[&shape.format].block_bytes, shape.levels))
    }

    fn swizzle(
        &self,
        image: vk::Format,
        view: vk::Format,
        components: vk::ComponentMapping,
    ) -> Result<vk::ComponentMapping, &'static str> {
        let decoder = &self.decoders[&view];
        if self.decoders.get(&image).is_some_and(|it| it.is_signed() != decoder.is_signed()) {
            return Err("its blocks are decoded with its own signedness");
        }
        if !decoder.stand_in_adds_alpha {
            return Ok(components);
        }
        // The texels are opaque as it is, but a border's alpha would show.
        let opaque = |it| if it == Swizzle::A { Swizzle::ONE } else { it };
        let vk::ComponentMapping { r, g, b, a } = components;
        let a = if a == Swizzle::IDENTITY { Swizzle::A } else { a };
        Ok(vk::ComponentMapping { r: opaque(r), g: opaque(g), b: opaque(b), a: opaque(a) })
    }

    fn totals(&self) -> [&'static str; 2] {
        TOTALS
    }
}
