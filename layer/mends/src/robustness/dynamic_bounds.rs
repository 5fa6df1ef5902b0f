//! Vertices past the end of their buffers, where vertex input is dynamic. One vertex shader serves
//! every ordinary input, since per-draw data gives each attribute's rate and whether it has alpha.

use smallvec::SmallVec;
use vkmend::Options;
use vkmend::vertex_bounds::{self as pass, Attribute};
use vkmend_runtime::vk::ShaderStageFlags as Stages;
use vkmend_runtime::{Editor, Failure, FormatFacts, Recorder, State};

use crate::attributes::{self, Bound};
use crate::raster;

pub struct DynamicBounds {
    /// The locations that the shader checks, from 0 on.
    locations: u32,
}

impl DynamicBounds {
    /// Whether it can check this input. Any other needs a variant.
    pub fn can_check(input: &State) -> bool {
        !input.vertex_bindings.iter().any(attributes::divides)
            && input.vertex_attributes.iter().all(|it| it.location < u32::BITS)
    }

    pub fn new(pipeline: &mut Editor) -> Result<Self, Failure> {
        let read = raster::ask(pipeline, Stages::VERTEX, |it| it.inputs())?;
        let locations = u32::BITS - (read.0 as u32).leading_zeros();
        if let Some(entry) = raster::entry(pipeline, Stages::VERTEX).filter(|_| locations > 0) {
            let data = pipeline.draw_data(Stages::VERTEX, (locations + 2) * 4)?;
            let attribute = |location| Attribute { location, divisor: None, opaque: false };
            let vertex_bounds = Some(pass::Options {
                entry,
                data,
                attribute: (0..locations).map(attribute).collect(),
                dynamic: true,
                constant: attributes::constants(pipeline),
            });
            pipeline.rewrite(Stages::VERTEX, &Options { vertex_bounds, ..Options::default() })?;
        }
        Ok(Self { locations })
    }

    pub fn set_data(&self, recorder: &mut dyn Recorder) {
        if self.locations > 0 {
            let mut data = SmallVec::<[u32; 16]>::from_elem(0, self.locations as usize);
            let (input, mut by_instance, mut opaque) = (recorder.state().command_buffer, 0, 0);
            for it in input.vertex_attributes.iter().filter(|it| it.location < self.locations) {
                let bound = Bound::new(recorder, it.binding, None);
                data[it.location as usize] =
                    bound.map_or(0, |bound| bound.elements(attributes::end(it)));
                let binding = input.vertex_bindings.iter().find(|own| own.binding == it.binding);
                by_instance |=
                    u32::from(binding.is_some_and(|it| it.divisor.is_some())) << it.location;
                opaque |= u32::from(!FormatFacts::of(it.format).has_alpha()) << it.location;
            }
            data.extend([by_instance, opaque]);
            recorder.set_data(&data);
        }
    }
}
