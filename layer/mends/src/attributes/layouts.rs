//! The bits of a vertex format, as the pass that pulls vertices takes them.

use vkmend::vertex_pull::{Layout, Numeric};
use vkmend_runtime::format::{FormatFacts, Numeric as Encoded};
use vkmend_runtime::vk;

/// `None` for a format that no vertex can have.
pub fn of(format: vk::Format) -> Option<Layout> {
    let FormatFacts { numeric, mut bits, mut starts, .. } = *FormatFacts::of(format);
    let numeric = match numeric {
        _ if bits == [0; 4] => return None,
        _ if format == vk::Format::E5B9G9R9_UFLOAT_PACK32 => {
            // The pass takes the exponent in alpha's place.
            (bits[3], starts[3]) = (5, 27);
            Numeric::SharedExponent
        }
        Encoded::Unorm => Numeric::Unorm,
        Encoded::Snorm => Numeric::Snorm,
        Encoded::Uscaled => Numeric::Uscaled,
        Encoded::Sscaled => Numeric::Sscaled,
        Encoded::Uint => Numeric::Uint,
        Encoded::Sint => Numeric::Sint,
        Encoded::Sfloat | Encoded::Ufloat => Numeric::Float,
        Encoded::Srgb => Numeric::Srgb,
        Encoded::Sfixed5 | Encoded::Bool => return None,
    };
    Some(Layout { numeric, bits, starts })
}
