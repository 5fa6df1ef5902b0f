//! `bc_memory=small`: substitutes that lose a little, and take about as much memory as the blocks.

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature};
use vkmend_runtime::vk::{self, Format as F, FormatFeatureFlags2 as Features};
use vkmend_runtime::{ImageRequest, Kernel, Request};

use super::formats::{self, Decoder, REQUIRED, kernel};

pub const BC_MEMORY: Setting = Setting::one_of("bc_memory", &["exact", "small"], "exact");

/// An image with fewer texels in its first level saves little, and is often a table or an icon.
const LEAST_TEXELS: u64 = 128 * 128;

const HDR_EXTENSION: Extension = Extension::VK_EXT_texture_compression_astc_hdr;
const HDR_FEATURE: Feature = Feature::textureCompressionASTC_HDR;

/// What may take the place of one format's usual decoder.
#[derive(Clone, Copy)]
pub struct Smaller {
    /// To ASTC or EAC, if the driver has that.
    compressed: Option<Decoder>,
    /// To a plain format with fewer bits, which every driver has.
    plain: Option<Decoder>,
}

impl Smaller {
    pub fn new(format: vk::Format, usual: Decoder, driver: &Driver) -> Self {
        // An sRGB view and a linear one share an image, so the driver must have both.
        let has = |format| {
            let substitute = transcoder(format).map(|(_, substitute)| substitute);
            substitute.is_none_or(|it| features(driver, it).contains(REQUIRED))
        };
        let decoder = |(kernel, substitute)| Decoder { kernel, substitute, ..usual };
        let compressed =
            transcoder(format).filter(|_| has(format) && has(formats::sibling(format)));
        let in_32_bits = (kernel!("small/bc6h_32_bits"), F::E5B9G9R9_UFLOAT_PACK32);
        let plain = match format {
            F::BC6H_UFLOAT_BLOCK => Some(decoder(in_32_bits)),
            _ => usual.with_8_bits(),
        };
        Self { compressed: compressed.map(decoder), plain }
    }

    pub fn choices(self) -> impl Iterator<Item = Decoder> {
        self.compressed.into_iter().chain(self.plain)
    }

    /// The decoder for one image, or `None` if that stays exact. `has_both_signs` says whether
    /// it is kept once for each sign, if its format has signs.
    pub fn choose(self, image: &ImageRequest, has_both_signs: bool) -> Option<Decoder> {
        let texels: u64 = image.shape.level_texels(0).map(u64::from).into_iter().product();
        // Vulkan promises ASTC and EAC only for 2D images.
        let is_2d = image.description.kind == vk::ImageType::TYPE_2D;
        self.for_large_images(is_2d, has_both_signs).filter(|_| texels >= LEAST_TEXELS)
    }

    pub fn for_large_images(self, is_2d: bool, has_both_signs: bool) -> Option<Decoder> {
        // BC4 in eight bits is nearer than in EAC, and small enough unless each sign has an image.
        let is_needless = self.plain.is_some_and(|it| it.texel_bits() == 8) && !has_both_signs;
        self.compressed.filter(|_| is_2d && !is_needless).or(self.plain)
    }

    /// Enables what its substitutes need. Their format features alone allow the LDR ones.
    pub fn enable(self, request: &mut Request) {
        if self.compressed.is_some_and(|it| it.substitute == F::ASTC_4X4_SFLOAT_BLOCK) {
            request.extensions.insert(HDR_EXTENSION);
            request.features.insert(HDR_FEATURE);
        }
    }
}

/// The shader, and the format that it writes.
fn transcoder(format: vk::Format) -> Option<(&'static Kernel, vk::Format)> {
    const BC1_RGB: &Kernel = kernel!("small/bc1_rgb");
    const BC1_RGBA: &Kernel = kernel!("small/bc1_rgba");
    const BC2: &Kernel = kernel!("small/bc2");
    const BC3: &Kernel = kernel!("small/bc3");
    const BC4: &Kernel = kernel!("small/bc4");
    const BC5: &Kernel = kernel!("small/bc5");
    const BC6H: &Kernel = kernel!("small/bc6h");
    const BC7: &Kernel = kernel!("small/bc7");

    Some(match format {
        F::BC1_RGB_UNORM_BLOCK => (BC1_RGB, F::ASTC_4X4_UNORM_BLOCK),
        F::BC1_RGB_SRGB_BLOCK => (BC1_RGB, F::ASTC_4X4_SRGB_BLOCK),
        F::BC1_RGBA_UNORM_BLOCK => (BC1_RGBA, F::ASTC_4X4_UNORM_BLOCK),
        F::BC1_RGBA_SRGB_BLOCK => (BC1_RGBA, F::ASTC_4X4_SRGB_BLOCK),
        F::BC2_UNORM_BLOCK => (BC2, F::ASTC_4X4_UNORM_BLOCK),
        F::BC2_SRGB_BLOCK => (BC2, F::ASTC_4X4_SRGB_BLOCK),
        F::BC3_UNORM_BLOCK => (BC3, F::ASTC_4X4_UNORM_BLOCK),
        F::BC3_SRGB_BLOCK => (BC3, F::ASTC_4X4_SRGB_BLOCK),
        F::BC4_UNORM_BLOCK => (BC4, F::EAC_R11_UNORM_BLOCK),
        F::BC4_SNORM_BLOCK => (BC4, F::EAC_R11_SNORM_BLOCK),
        F::BC5_UNORM_BLOCK => (BC5, F::EAC_R11G11_UNORM_BLOCK),
        F::BC5_SNORM_BLOCK => (BC5, F::EAC_R11G11_SNORM_BLOCK),
        F::BC6H_UFLOAT_BLOCK => (BC6H, F::ASTC_4X4_SFLOAT_BLOCK),
        F::BC7_UNORM_BLOCK => (BC7, F::ASTC_4X4_UNORM_BLOCK),
        F::BC7_SRGB_BLOCK => (BC7, F::ASTC_4X4_SRGB_BLOCK),
        // No smaller format has negative floats.
        _ => return None,
    })
}

/// Those of a substitute. A [`Driver`] lists only Vulkan 1.0's formats, so ASTC HDR has what its
/// feature promises.
pub fn features(driver: &Driver, substitute: vk::Format) -> Features {
    let has_hdr = driver.has(HDR_EXTENSION) && driver.has(HDR_FEATURE);
    match substitute {
        F::ASTC_4X4_SFLOAT_BLOCK if has_hdr => {
            REQUIRED | Features::TRANSFER_SRC | Features::TRANSFER_DST
        }
        _ => driver.format(substitute).optimal,
    }
}

/// A host copy has no command buffer to transcode in. Zink would make every texture for host
/// copies, and without them it uploads through a buffer.
pub fn hide_host_copies(shown: &mut Driver) {
    shown.hide_extension(Extension::VK_EXT_host_image_copy);
    shown.features.remove(&Feature::hostImageCopy);
}
