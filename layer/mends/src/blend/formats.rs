//! How colour attachments store their components.

use vkmend::blend::Encoding;
use vkmend_runtime::format::{FormatFacts, Numeric};
use vkmend_runtime::vk::Format;

/// A format's encoding, and the bits of red, green, blue and alpha. `None` for a format that no
/// fragment shader's 32-bit outputs fill.
pub fn describe(format: Format) -> Option<(Encoding, [u8; 4])> {
    let FormatFacts { numeric, bits, .. } = *FormatFacts::of(format);
    let encoding = match numeric {
        _ if bits == [0; 4] || bits[0] > 32 => return None,
        Numeric::Unorm => Encoding::Unorm,
        Numeric::Snorm => Encoding::Snorm,
        Numeric::Uint => Encoding::Uint,
        Numeric::Sint => Encoding::Sint,
        Numeric::Ufloat | Numeric::Sfloat => Encoding::Float,
        Numeric::Srgb => Encoding::Srgb,
        Numeric::Uscaled | Numeric::Sscaled | Numeric::Sfixed5 | Numeric::Bool => return None,
    };
    Some((encoding, bits))
}
