//! The sixteen formats: what each is decoded to, and by which shader.

use vkmend_policy::Driver;
use vkmend_runtime::vk::{self, DeviceSize, Format as F, FormatFeatureFlags2 as Features};
use vkmend_runtime::{FormatFacts, Kernel};

/// What `textureCompressionBC` promises of each format.
pub const REQUIRED: Features = Features::from_raw(
    Features::SAMPLED_IMAGE.as_raw()
        | Features::BLIT_SRC.as_raw()
        | Features::SAMPLED_IMAGE_FILTER_LINEAR.as_raw(),
);

/// The flags of `shaders/piece.glsl`.
const SIGNED: u32 = 1;
const HALF_FLOATS: u32 = 2;
const ONE_BIT_ALPHA: u32 = 4;

macro_rules! kernel {
    ($name:literal) => {
        &Kernel {
            name: $name,
            code: include_bytes!(concat!("shaders/", $name, ".spv")),
            bindings: &[vk::DescriptorType::STORAGE_BUFFER; 2],
            constants: 8,
        }
    };
}
pub(super) use kernel;

#[derive(Clone, Copy)]
pub struct Decoder {
    pub kernel: &'static Kernel,
    pub flags: u32,
    pub block_bytes: DeviceSize,
    pub substitute: vk::Format,
    pub substitute_adds_alpha: bool,
}

pub fn all() -> impl Iterator<Item = vk::Format> {
    (F::BC1_RGB_UNORM_BLOCK.as_raw()..=F::BC7_SRGB_BLOCK.as_raw()).map(F::from_raw)
}

/// The formats come in pairs that can be views of one image, so a pair is kept or replaced whole.
pub fn lacking(driver: &Driver) -> impl Iterator<Item = vk::Format> {
    let lacks = |format| !driver.format(format).optimal.contains(REQUIRED);
    let pairs = all().step_by(2).zip(all().skip(1).step_by(2)).map(<[_; 2]>::from);
    pairs.filter(move |&[first, second]| lacks(first) || lacks(second)).flatten()
}

/// The other format that views of an image in `format` can have: its sRGB or its signed one.
pub fn sibling(format: vk::Format) -> vk::Format {
    let first = F::BC1_RGB_UNORM_BLOCK.as_raw();
    F::from_raw(first + ((format.as_raw() - first) ^ 1))
}

impl Decoder {
    /// `format` must be one of [`all`].
    pub fn new(format: vk::Format, driver: &Driver) -> Self {
        const BC1: &Kernel = kernel!("bc1");
        const BC2: &Kernel = kernel!("bc2");
        const BC3: &Kernel = kernel!("bc3");
        const BC4: &Kernel = kernel!("bc4");
        const BC5: &Kernel = kernel!("bc5");
        const BC6H: &Kernel = kernel!("bc6h");
        const BC7: &Kernel = kernel!("bc7");

        let (kernel, flags, best) = match format {
            F::BC1_RGB_UNORM_BLOCK => (BC1, 0, F::R8G8B8A8_UNORM),
            F::BC1_RGB_SRGB_BLOCK => (BC1, 0, F::R8G8B8A8_SRGB),
            F::BC1_RGBA_UNORM_BLOCK => (BC1, ONE_BIT_ALPHA, F::R8G8B8A8_UNORM),
            F::BC1_RGBA_SRGB_BLOCK => (BC1, ONE_BIT_ALPHA, F::R8G8B8A8_SRGB),
            F::BC2_UNORM_BLOCK => (BC2, 0, F::R8G8B8A8_UNORM),
            F::BC2_SRGB_BLOCK => (BC2, 0, F::R8G8B8A8_SRGB),
            F::BC3_UNORM_BLOCK => (BC3, 0, F::R8G8B8A8_UNORM),
            F::BC3_SRGB_BLOCK => (BC3, 0, F::R8G8B8A8_SRGB),
            F::BC4_UNORM_BLOCK => (BC4, 0, F::R16_UNORM),
            F::BC4_SNORM_BLOCK => (BC4, SIGNED, F::R16_SNORM),
            F::BC5_UNORM_BLOCK => (BC5, 0, F::R16G16_UNORM),
            F::BC5_SNORM_BLOCK => (BC5, SIGNED, F::R16G16_SNORM),
            F::BC6H_UFLOAT_BLOCK => (BC6H, 0, F::R16G16B16A16_SFLOAT),
            F::BC6H_SFLOAT_BLOCK => (BC6H, SIGNED, F::R16G16B16A16_SFLOAT),
            F::BC7_UNORM_BLOCK => (BC7, 0, F::R8G8B8A8_UNORM),
            F::BC7_SRGB_BLOCK => (BC7, 0, F::R8G8B8A8_SRGB),
            _ => unreachable!("{format:?} is no BC format"),
        };
        // Vulkan requires all that is needed of the other formats here, half floats included.
        let serves = driver.format(best).optimal.contains(REQUIRED);
        let (substitute, flags) = match best {
            F::R16_UNORM | F::R16_SNORM if !serves => (F::R16_SFLOAT, flags | HALF_FLOATS),
            F::R16G16_UNORM | F::R16G16_SNORM if !serves => (F::R16G16_SFLOAT, flags | HALF_FLOATS),
            _ => (best, flags),
        };
        let substitute_adds_alpha = kernel == BC6H || kernel == BC1 && flags & ONE_BIT_ALPHA == 0;
        let block_bytes = FormatFacts::of(format).block_bytes.into();
        Self { kernel, flags, block_bytes, substitute, substitute_adds_alpha }
    }

    /// For BC4 and BC5, the decoder with eight bits in a channel. Every driver can filter those.
    pub fn with_8_bits(self) -> Option<Self> {
        const BC4: &Kernel = kernel!("bc4_8_bits");
        const BC5: &Kernel = kernel!("bc5_8_bits");

        let (kernel, substitutes) = match self.substitute {
            F::R16_UNORM | F::R16_SNORM | F::R16_SFLOAT => (BC4, [F::R8_UNORM, F::R8_SNORM]),
            F::R16G16_UNORM | F::R16G16_SNORM | F::R16G16_SFLOAT => {
                (BC5, [F::R8G8_UNORM, F::R8G8_SNORM])
            }
            _ => return None,
        };
        let substitute = substitutes[usize::from(self.is_signed())];
        Some(Self { kernel, substitute, ..self })
    }

    /// Those of a texel of the substitute format.
    pub fn texel_bits(&self) -> DeviceSize {
        FormatFacts::of(self.substitute).texel_bits().into()
    }

    pub fn is_signed(&self) -> bool {
        self.flags & SIGNED != 0
    }
}
