//! The driver reads such an attribute as integers, and the vertex shader converts it.

use vkmend::vertex_input::{self, Attribute, Format};
use vkmend::{Entry, Options, Stage};
use vkmend_policy::Driver;
use vkmend_runtime::vk::{self, Format as F, FormatFeatureFlags2 as Bits};
use vkmend_runtime::{Editor, Failure, State};

/// The application's format, the driver's, and what the shader makes of that.
type Conversion = (F, F, Format);

const CONVERSIONS: [Conversion; 29] = [
    (F::R8_USCALED, F::R8_UINT, Format::Uscaled),
    (F::R8_SSCALED, F::R8_SINT, Format::Sscaled),
    (F::R8G8_USCALED, F::R8G8_UINT, Format::Uscaled),
    (F::R8G8_SSCALED, F::R8G8_SINT, Format::Sscaled),
    (F::R8G8B8_USCALED, F::R8G8B8_UINT, Format::Uscaled),
    (F::R8G8B8_SSCALED, F::R8G8B8_SINT, Format::Sscaled),
    (F::B8G8R8_USCALED, F::R8G8B8_UINT, Format::BgraUscaled),
    (F::B8G8R8_SSCALED, F::R8G8B8_SINT, Format::BgraSscaled),
    (F::R8G8B8A8_USCALED, F::R8G8B8A8_UINT, Format::Uscaled),
    (F::R8G8B8A8_SSCALED, F::R8G8B8A8_SINT, Format::Sscaled),
    (F::B8G8R8A8_USCALED, F::R8G8B8A8_UINT, Format::BgraUscaled),
    (F::B8G8R8A8_SSCALED, F::R8G8B8A8_SINT, Format::BgraSscaled),
    (F::A8B8G8R8_USCALED_PACK32, F::A8B8G8R8_UINT_PACK32, Format::Uscaled),
    (F::A8B8G8R8_SSCALED_PACK32, F::A8B8G8R8_SINT_PACK32, Format::Sscaled),
    (F::A2R10G10B10_USCALED_PACK32, F::R32_UINT, Format::A2r10g10b10Uscaled),
    (F::A2R10G10B10_SSCALED_PACK32, F::R32_UINT, Format::A2r10g10b10Sscaled),
    (F::A2B10G10R10_USCALED_PACK32, F::R32_UINT, Format::A2b10g10r10Uscaled),
    (F::A2B10G10R10_SSCALED_PACK32, F::R32_UINT, Format::A2b10g10r10Sscaled),
    (F::R16_USCALED, F::R16_UINT, Format::Uscaled),
    (F::R16_SSCALED, F::R16_SINT, Format::Sscaled),
    (F::R16G16_USCALED, F::R16G16_UINT, Format::Uscaled),
    (F::R16G16_SSCALED, F::R16G16_SINT, Format::Sscaled),
    (F::R16G16B16_USCALED, F::R16G16B16_UINT, Format::Uscaled),
    (F::R16G16B16_SSCALED, F::R16G16B16_SINT, Format::Sscaled),
    (F::R16G16B16A16_USCALED, F::R16G16B16A16_UINT, Format::Uscaled),
    (F::R16G16B16A16_SSCALED, F::R16G16B16A16_SINT, Format::Sscaled),
    // GL 3.3 wants the first two, and GL 4.4 the third.
    (F::A2R10G10B10_SNORM_PACK32, F::R32_UINT, Format::A2r10g10b10Snorm),
    (F::A2B10G10R10_SNORM_PACK32, F::R32_UINT, Format::A2b10g10r10Snorm),
    (F::B10G11R11_UFLOAT_PACK32, F::R32_UINT, Format::B10g11r11Ufloat),
];

/// Neither GL nor Direct3D has them, so they alone are not worth what the mend hides.
const UNUSUAL: [F; 2] = [F::B8G8R8_USCALED, F::B8G8R8_SSCALED];

fn reads(driver: &Driver, format: F) -> bool {
    driver.format(format).buffer.contains(Bits::VERTEX_BUFFER)
}

pub fn lack(driver: &Driver) -> Option<String> {
    let Formats(mut missing) = Formats::new(driver, false);
    if missing.iter().all(|it| UNUSUAL.contains(&it.0)) {
        return None;
    }
    let (first, more) = (missing.remove(0).0, missing.len());
    Some(match more {
        0 => format!("the vertex format {first:?}"),
        _ => format!("the vertex format {first:?} and {more} more"),
    })
}

/// Those that the layer serves on one driver.
#[derive(Clone)]
pub struct Formats(Vec<Conversion>);

impl Formats {
    pub fn new(driver: &Driver, is_forced: bool) -> Self {
        let is_served = |&(format, read_as, _): &Conversion| {
            (is_forced || !reads(driver, format)) && reads(driver, read_as)
        };
        Self(CONVERSIONS.into_iter().filter(is_served).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn how(&self) -> Option<String> {
        (!self.is_empty()).then(|| "vertex formats are read as integers and converted".into())
    }

    pub fn show(&self, shown: &mut Driver) {
        for &(format, ..) in &self.0 {
            shown.formats.entry(format).or_default().buffer |= Bits::VERTEX_BUFFER;
        }
    }

    fn find(&self, format: F) -> Option<Conversion> {
        self.0.iter().copied().find(|it| it.0 == format)
    }

    pub fn are_in(&self, state: &State) -> bool {
        state.vertex_attributes.iter().any(|it| self.find(it.format).is_some())
    }

    pub fn edit(&self, pipeline: &mut Editor) -> Result<(), Failure> {
        let stage = pipeline.stage(vk::ShaderStageFlags::VERTEX);
        let Some(stage) = stage.filter(|_| self.are_in(pipeline.state())) else { return Ok(()) };
        let (entry, constant) = (Entry::new(Stage::Vertex, &stage.entry_point), stage.constants());
        let attributes = pipeline.state_mut().vertex_attributes.iter_mut();
        let converted = attributes.filter_map(|attribute| {
            let (_, read_as, format) = self.find(attribute.format)?;
            attribute.format = read_as;
            Some(Attribute { location: attribute.location, format })
        });
        let vertex_input =
            Some(vertex_input::Options { entry, attribute: converted.collect(), constant });
        let options = Options { vertex_input, ..Options::default() };
        Ok(pipeline.rewrite(vk::ShaderStageFlags::VERTEX, &options)?)
    }
}
