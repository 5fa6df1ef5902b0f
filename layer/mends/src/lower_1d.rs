//! Every 1D image and view is a 2D one, one texel high.
//!
//! Copies, blits, clears and framebuffers need no change, since Vulkan already gives a 1D image's
//! regions a y of 0 and a height of 1.

use std::sync::Arc;

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Feature, Settings};
use vkmend_runtime::{
    ImageDescription, ImageQuery, ImageRules, Mend, Offer, Plan, Request, Rules, Services, Trial,
    ViewDescription, VkResult, vk,
};

const LOWER_1D: Setting = Setting::switch("lower_1d");

pub const MEND: Mend = Mend { name: "lower-1d", settings: &[LOWER_1D], totals: &[], plan };

/// An empty compute shader that declares a 1D sampled image type.
#[rustfmt::skip]
const SHADER_WITH_1D: &[u32] = &[
    0x0723_0203, 0x0001_0000, 0, 7, 0,
    0x0002_0011, 1,                         // OpCapability Shader
    0x0002_0011, 43,                        // OpCapability Sampled1D
    0x0003_000e, 0, 1,                      // OpMemoryModel Logical GLSL450
    0x0004_000f, 5, 1, b'm' as u32,         // OpEntryPoint GLCompute %1 "m"
    0x0006_0010, 1, 17, 1, 1, 1,            // OpExecutionMode %1 LocalSize 1 1 1
    0x0002_0013, 2,                         // %2 = OpTypeVoid
    0x0003_0021, 3, 2,                      // %3 = OpTypeFunction %2
    0x0003_0016, 4, 32,                     // %4 = OpTypeFloat 32
    0x0009_0019, 5, 4, 0, 0, 0, 0, 1, 0,    // %5 = OpTypeImage %4 1D 0 0 0 1 Unknown
    0x0005_0036, 2, 1, 0, 3,                // %1 = OpFunction %2 None %3
    0x0002_00f8, 6,                         // %6 = OpLabel
    0x0001_00fd,                            // OpReturn
    0x0001_0038,                            // OpFunctionEnd
];

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let refused = driver.refused_1d_formats.as_deref().unwrap_or_default();
    let depth = refused.iter().filter(|&&format| format >= vk::Format::D16_UNORM).count();
    let formats = (!refused.is_empty()).then(|| {
        format!(
            "1D images in {} colour and {depth} depth or stencil formats",
            refused.len() - depth
        )
    });
    let shaders = driver.refuses_1d_shaders.then(|| "1D shaders".to_owned());
    let lack = formats
        .into_iter()
        .chain(shaders)
        .reduce(|formats, shaders| format!("{formats}, and {shaders}"));
    Plan {
        offer: settings.is_on(&LOWER_1D, lack.is_some()).then(|| Box::new(Lower1d) as _),
        trial: (lack.is_none() && settings.is(&LOWER_1D, "auto")).then_some(Trial {
            module: SHADER_WITH_1D,
            if_refused: |driver| driver.refuses_1d_shaders = true,
        }),
        lack,
    }
}

struct Lower1d;

impl Offer for Lower1d {
    fn how(&self) -> String {
        "1D images are kept as 2D images one texel high".into()
    }

    fn services(&self) -> Services {
        Services::SHADERS | Services::IMAGES
    }

    fn show(&self, shown: &mut Driver) {
        // A 1D image of weights means a separable filter, and a 2D one does not.
        shown.features.remove(&Feature::textureSampleWeighted);
        shown.limits.max_image_dimension1_d = shown.limits.max_image_dimension2_d;
        (shown.refused_1d_formats, shown.refuses_1d_shaders) = (Some(Vec::new()), false);
    }

    fn image_format(
        &self,
        image: ImageDescription,
        query: ImageQuery,
    ) -> VkResult<vk::ImageFormatProperties> {
        if image.kind != vk::ImageType::TYPE_1D {
            return query(image);
        }
        if needs_two_dimensions(&image) {
            return Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
        }
        let mut answer = query(ImageDescription { kind: vk::ImageType::TYPE_2D, ..image })?;
        answer.max_extent.height = 1;
        answer.max_mip_levels =
            answer.max_mip_levels.min(u32::BITS - answer.max_extent.width.leading_zeros());
        Ok(answer.sample_counts(vk::SampleCountFlags::TYPE_1))
    }

    fn enable(&self, _: &mut Request, rules: &mut Rules) -> bool {
        rules.module_passes.lower_1d = true;
        rules.images.push(Arc::new(Self));
        true
    }
}

impl ImageRules for Lower1d {
    fn image(&self, image: &mut ImageDescription) {
        if image.kind == vk::ImageType::TYPE_1D {
            image.kind = vk::ImageType::TYPE_2D;
        }
    }

    fn view(&self, view: &mut ViewDescription) {
        view.kind = match view.kind {
            vk::ImageViewType::TYPE_1D => vk::ImageViewType::TYPE_2D,
            vk::ImageViewType::TYPE_1D_ARRAY => vk::ImageViewType::TYPE_2D_ARRAY,
            other => other,
        };
    }
}

/// What Vulkan allows a 2D image and no 1D one.
fn needs_two_dimensions(info: &ImageDescription) -> bool {
    use vk::{Format, ImageCreateFlags as Flags, ImageUsageFlags as Usage};

    let flags = Flags::CUBE_COMPATIBLE
        | Flags::SPARSE_RESIDENCY
        | Flags::SPLIT_INSTANCE_BIND_REGIONS
        | Flags::CORNER_SAMPLED_NV
        | Flags::SUBSAMPLED_EXT;
    let usage = Usage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR | Usage::FRAGMENT_DENSITY_MAP_EXT;
    let ycbcr = [
        Format::G8B8G8R8_422_UNORM..=Format::G8_B8_R8_3PLANE_444_UNORM,
        Format::R10X6G10X6B10X6A10X6_UNORM_4PACK16
            ..=Format::G10X6_B10X6_R10X6_3PLANE_444_UNORM_3PACK16,
        Format::R12X4G12X4B12X4A12X4_UNORM_4PACK16..=Format::G16_B16_R16_3PLANE_444_UNORM,
        Format::G8_B8R8_2PLANE_444_UNORM..=Format::G16_B16R16_2PLANE_444_UNORM,
    ];
    info.flags.intersects(flags)
        || info.usage.intersects(usage)
        || ycbcr.iter().any(|formats| formats.contains(&info.format))
}
