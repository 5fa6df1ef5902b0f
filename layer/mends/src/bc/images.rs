//! What each image becomes, from its create info alone.

use vkmend_runtime::vk::{
    self, ComponentSwizzle as Swizzle, ImageCreateFlags as Flags, ImageUsageFlags as Usage,
};
use vkmend_runtime::{
    Decoding, ImageDescription, ImageRequest, Inexact, SubstituteRules, Substitution,
};

use super::formats::{self, Decoder};
use super::{Bc, TOTALS, host};
use crate::inexact::BC_UNSEEN_STORES;

/// What Vulkan promises of no compressed format, and the blocks could not follow.
pub fn check(image: &ImageDescription) -> Result<(), &'static str> {
    if image.tiling != vk::ImageTiling::OPTIMAL {
        Err("have any tiling but optimal")
    } else if image.flags.intersects(Flags::SPARSE_RESIDENCY | Flags::PROTECTED) {
        Err("be partly resident or protected")
    } else {
        Ok(())
    }
}

/// Only a block-texel view can be drawn into or stored through.
pub fn has_views_for_its_usage(image: &ImageDescription) -> bool {
    let own = Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::HOST_TRANSFER_EXT;
    own.contains(image.usage)
        || image.flags.contains(Flags::BLOCK_TEXEL_VIEW_COMPATIBLE | Flags::EXTENDED_USAGE)
}

/// Whether it can have views in the [`formats::sibling`] of its format.
fn has_sibling(ImageRequest { description, view_formats, .. }: &ImageRequest) -> bool {
    description.flags.contains(Flags::MUTABLE_FORMAT)
        && (view_formats.is_empty() || view_formats.contains(&formats::sibling(description.format)))
}

impl Bc {
    /// Whether its client may really make such a view with the other sign. Zink makes every texture
    /// mutable, with no list, but only because it asks for an extended usage.
    fn needs_other_sign(&self, image: &ImageRequest) -> bool {
        let flags = image.description.flags;
        let would_be_remade = self.remakes_images
            && image.view_formats.is_empty()
            && flags.contains(Flags::EXTENDED_USAGE)
            && !flags.contains(Flags::BLOCK_TEXEL_VIEW_COMPATIBLE);
        has_sibling(image) && !would_be_remade
    }

    /// How `image` is decoded for its views in `format`. It is one of [`Self::choices`].
    fn choose(&self, image: &ImageRequest, format: vk::Format) -> Decoder {
        let usual = self.decoders[&format];
        if self.is_small
            && self.substitutes_may_vary
            && let Some(smaller) = self.smaller[&format].choose(image, self.needs_other_sign(image))
        {
            return smaller;
        }
        // Both decodings at eight bits take no more room than one at sixteen. An image that Zink
        // may remake has eight too, so that its texels stay the same then.
        let may_be_either_sign = image.description.flags.contains(Flags::MUTABLE_FORMAT)
            && image.view_formats.is_empty();
        let narrow =
            usual.with_8_bits().filter(|_| may_be_either_sign && self.substitutes_may_vary);
        narrow.unwrap_or(usual)
    }

    /// All that [`Self::choose`] may give for a format.
    pub(super) fn choices(&self, format: vk::Format) -> impl Iterator<Item = Decoder> {
        let (usual, smaller) = (self.decoders[&format], self.smaller[&format].choices());
        let smaller = self.is_small.then_some(smaller).into_iter().flatten();
        [usual].into_iter().chain(usual.with_8_bits()).chain(smaller)
    }

    /// The decoder that was chosen for a decoded image.
    pub(super) fn decoder(&self, decoding: &Decoding) -> Decoder {
        let (format, substitute) = decoding.views[0];
        self.choices(format)
            .find(|it| it.substitute == substitute)
            .expect("it was one of the choices")
    }
}

impl SubstituteRules for Bc {
    fn substitute_format(&self, format: vk::Format) -> Option<vk::Format> {
        self.decoders.get(&format).map(|decoder| decoder.substitute)
    }

    fn substitution(&self, image: &ImageRequest) -> Result<Substitution, &'static str> {
        check(&image.description)?;
        let (format, sibling) = (image.shape.format, formats::sibling(image.shape.format));
        let own = self.choose(image, format);
        let mut decodings = vec![Decoding { views: vec![(format, own.substitute)] }];
        if has_sibling(image) {
            let other = self.choose(image, sibling);
            // An sRGB view reads the same texels, and one of the other sign does not.
            match other.is_signed() == own.is_signed() {
                true => decodings[0].views.push((sibling, other.substitute)),
                false if self.needs_other_sign(image) => {
                    decodings.push(Decoding { views: vec![(sibling, other.substitute)] });
                }
                // No client makes this view. If one did, it would get the image's own sign.
                false => decodings[0].views.push((sibling, own.substitute)),
            }
        }
        Ok(Substitution { decodings, block_bytes: own.block_bytes })
    }

    fn swizzle(&self, view: vk::Format, components: vk::ComponentMapping) -> vk::ComponentMapping {
        if !self.decoders[&view].substitute_adds_alpha {
            return components;
        }
        // The texels are opaque as it is, but a border's alpha would show.
        let opaque = |it| if it == Swizzle::A { Swizzle::ONE } else { it };
        let vk::ComponentMapping { r, g, b, a } = components;
        let a = if a == Swizzle::IDENTITY { Swizzle::A } else { a };
        vk::ComponentMapping { r: opaque(r), g: opaque(g), b: opaque(b), a: opaque(a) }
    }

    fn decode_on_host(&self, decoding: &Decoding, blocks: &[u8], texels: &mut Vec<u8>) {
        host::decode_row(decoding.views[0].0, &self.decoder(decoding), blocks, texels);
    }

    fn totals(&self) -> [&'static str; 2] {
        TOTALS
    }

    fn unseen_stores(&self) -> &'static Inexact {
        &BC_UNSEEN_STORES
    }
}
