//! `VK_KHR_format_feature_flags2`, `VK_EXT_texel_buffer_alignment`, and the formats that Vulkan 1.3
//! lets an application ask about.

use std::ffi::c_void;
use std::sync::Arc;

use vkmend_policy::{Driver, Extension, Feature, Property};
use vkmend_vk::format::FormatFacts;
use vkmend_vk::log::Log;
use vkmend_vk::vk::{self, Format, FormatFeatureFlags as Bits, FormatFeatureFlags2 as Bits2};
use vkmend_vk::{VkResult, chain, commands, hooks, service};

use crate::part::{Beneath, Part, State};
use crate::version;

/// The extension lets a shader use these without their being enabled.
const WITHOUT_FORMAT: [Feature; 2] =
    [Feature::shaderStorageImageReadWithoutFormat, Feature::shaderStorageImageWriteWithoutFormat];

pub const FEATURE_FLAGS_2: Part = Part {
    extension: Some((Extension::VK_KHR_format_feature_flags2, 2)),
    can_serve: |driver| version::has_1_1(driver) && WITHOUT_FORMAT.iter().all(|it| driver.has(it)),
    enable: |request, _| request.features.extend(WITHOUT_FORMAT),
    ..version::part_with::<HardwareBuffers>(&[HOOKS])
};

pub const TEXEL_BUFFER_ALIGNMENT: Part = Part {
    extension: Some((Extension::VK_EXT_texel_buffer_alignment, 1)),
    feature: Some(Feature::texelBufferAlignment),
    is_missing: |_, driver| !driver.has_any("VK_VERSION_1_3|texelBufferAlignment"),
    show: |driver| {
        let alignment = driver.limits.min_texel_buffer_offset_alignment;
        driver.properties.extend([
            (Property::storageTexelBufferOffsetAlignmentBytes, alignment),
            (Property::storageTexelBufferOffsetSingleTexelAlignment, 0),
            (Property::uniformTexelBufferOffsetAlignmentBytes, alignment),
            (Property::uniformTexelBufferOffsetSingleTexelAlignment, 0),
        ]);
    },
    ..version::PART
};

/// Whether `driver` may be asked about `format`, as far as Vulkan 1.3 decides that.
pub fn is_known(driver: &Driver, format: Format) -> bool {
    let brought = [
        (
            Format::A4R4G4B4_UNORM_PACK16..=Format::A4B4G4R4_UNORM_PACK16,
            Extension::VK_EXT_4444_formats,
        ),
        (
            Format::ASTC_4X4_SFLOAT_BLOCK..=Format::ASTC_12X12_SFLOAT_BLOCK,
            Extension::VK_EXT_texture_compression_astc_hdr,
        ),
        (
            Format::G8_B8R8_2PLANE_444_UNORM..=Format::G16_B16R16_2PLANE_444_UNORM,
            Extension::VK_EXT_ycbcr_2plane_444_formats,
        ),
    ];
    driver.api_version >= vk::API_VERSION_1_3
        || brought
            .iter()
            .all(|(formats, extension)| !formats.contains(&format) || driver.has(extension))
}

/// The formats that the two features of [`WITHOUT_FORMAT`] apply to.
fn is_stored_without_format(format: Format) -> bool {
    let normalized_and_integer = [
        [Format::R8_UNORM, Format::R8_SNORM, Format::R8_UINT, Format::R8_SINT],
        [Format::R8G8_UNORM, Format::R8G8_SNORM, Format::R8G8_UINT, Format::R8G8_SINT],
        [
            Format::R8G8B8A8_UNORM,
            Format::R8G8B8A8_SNORM,
            Format::R8G8B8A8_UINT,
            Format::R8G8B8A8_SINT,
        ],
        [Format::R16_UNORM, Format::R16_SNORM, Format::R16_UINT, Format::R16_SINT],
        [Format::R16G16_UNORM, Format::R16G16_SNORM, Format::R16G16_UINT, Format::R16G16_SINT],
        [
            Format::R16G16B16A16_UNORM,
            Format::R16G16B16A16_SNORM,
            Format::R16G16B16A16_UINT,
            Format::R16G16B16A16_SINT,
        ],
    ];
    let others = [
        Format::A2B10G10R10_UNORM_PACK32,
        Format::A2B10G10R10_UINT_PACK32,
        Format::B10G11R11_UFLOAT_PACK32,
        Format::R16_SFLOAT,
        Format::R16G16_SFLOAT,
        Format::R16G16B16A16_SFLOAT,
    ];
    normalized_and_integer.as_flattened().iter().chain(&others).any(|&it| it == format)
        || (Format::R32_UINT..=Format::R32G32_SFLOAT).contains(&format)
        || (Format::R32G32B32A32_UINT..=Format::R32G32B32A32_SFLOAT).contains(&format)
}

/// `bits`, with the newer ones that an older driver has without saying so.
fn widen(format: Format, bits: Bits) -> Bits2 {
    let mut wide = Bits2::from_raw(bits.as_raw().into());
    if bits.intersects(Bits::STORAGE_IMAGE | Bits::STORAGE_TEXEL_BUFFER)
        && is_stored_without_format(format)
    {
        wide |= Bits2::STORAGE_READ_WITHOUT_FORMAT | Bits2::STORAGE_WRITE_WITHOUT_FORMAT;
    }
    if bits.contains(Bits::SAMPLED_IMAGE) && FormatFacts::of(format).depth_bits > 0 {
        wide |= Bits2::SAMPLED_IMAGE_DEPTH_COMPARISON;
    }
    wide
}

/// Answers `vkGetPhysicalDeviceFormatProperties2` with `query`, which knows no 64-bit features.
///
/// # Safety
///
/// `out` must begin a valid chain of results, and `query` must fill such a chain for `format`.
pub unsafe fn query_wide_features(
    format: Format,
    out: *mut vk::FormatProperties2,
    query: impl Fn(*mut vk::FormatProperties2),
) {
    use vk::StructureType as Tag;
    let is_wide = |tag| {
        matches!(tag, Tag::FORMAT_PROPERTIES_3 | Tag::DRM_FORMAT_MODIFIER_PROPERTIES_LIST_2_EXT)
    };
    // SAFETY: `out` and its chain are there to be written, and a list has room for what it counts.
    unsafe {
        chain::without(out.cast(), is_wide, || query(out));
        if let Some(wide) = chain::find_result::<vk::FormatProperties3>((*out).p_next) {
            let narrow = (*out).format_properties;
            wide.linear_tiling_features = widen(format, narrow.linear_tiling_features);
            wide.optimal_tiling_features = widen(format, narrow.optimal_tiling_features);
            wide.buffer_features = widen(format, narrow.buffer_features);
        }
        if let Some(wide) =
            chain::find_result::<vk::DrmFormatModifierPropertiesList2EXT>((*out).p_next)
        {
            let to = wide.p_drm_format_modifier_properties;
            let room = if to.is_null() { 0 } else { wide.drm_format_modifier_count as usize };
            let mut modifiers = vec![vk::DrmFormatModifierPropertiesEXT::default(); room];
            let mut list = vk::DrmFormatModifierPropertiesListEXT::default();
            if !to.is_null() {
                list = list.drm_format_modifier_properties(&mut modifiers);
            }
            query(&mut vk::FormatProperties2::default().push_next(&mut list));
            wide.drm_format_modifier_count = list.drm_format_modifier_count;
            for (index, it) in
                modifiers.iter().take(wide.drm_format_modifier_count as usize).enumerate()
            {
                to.add(index).write(vk::DrmFormatModifierProperties2EXT {
                    drm_format_modifier: it.drm_format_modifier,
                    drm_format_modifier_plane_count: it.drm_format_modifier_plane_count,
                    drm_format_modifier_tiling_features: widen(
                        format,
                        it.drm_format_modifier_tiling_features,
                    ),
                });
            }
        }
    }
}

struct HardwareBuffers {
    query: commands::get_android_hardware_buffer_properties_android,
    log: Arc<Log>,
}

service!(HardwareBuffers, log);

impl State for HardwareBuffers {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        let query = commands::get_android_hardware_buffer_properties_android.load(beneath.lookup);
        Ok(Self { query, log: beneath.log.clone() })
    }
}

hooks!(
    unsafe fn get_android_hardware_buffer_properties_android(
        part: &HardwareBuffers,
        device: vk::Device,
        buffer: *const c_void,
        out: *mut vk::AndroidHardwareBufferPropertiesANDROID,
    ) -> VkResult<()> {
        type Wide = vk::AndroidHardwareBufferFormatProperties2ANDROID<'static>;
        let is_wide = |tag| tag == <Wide as vk::TaggedStructure>::STRUCTURE_TYPE;
        let (mut result, mut narrow) =
            (Ok(()), vk::AndroidHardwareBufferFormatPropertiesANDROID::default());
        // SAFETY: `buffer` goes down as it came, and `out` begins a valid chain of results.
        unsafe {
            chain::without(out.cast(), is_wide, || {
                result = (part.query)(device, buffer, out).result()
            });
            result?;
            let Some(wide) = chain::find_result::<Wide>((*out).p_next) else { return Ok(()) };
            let mut again =
                vk::AndroidHardwareBufferPropertiesANDROID::default().push_next(&mut narrow);
            (part.query)(device, buffer, &mut again).result()?;
            *wide = Wide {
                format: narrow.format,
                external_format: narrow.external_format,
                format_features: widen(narrow.format, narrow.format_features),
                sampler_ycbcr_conversion_components: narrow.sampler_ycbcr_conversion_components,
                suggested_ycbcr_model: narrow.suggested_ycbcr_model,
                suggested_ycbcr_range: narrow.suggested_ycbcr_range,
                suggested_x_chroma_offset: narrow.suggested_x_chroma_offset,
                suggested_y_chroma_offset: narrow.suggested_y_chroma_offset,
                ..*wide
            };
        }
        Ok(())
    }
);
