//! How sizes get from one stage to the next.

use vkmend::Options;
use vkmend::point_size::{self as pass, Uses};
use vkmend::raster::Carried;
use vkmend_runtime::vk::ShaderStageFlags as Stages;
use vkmend_runtime::{Editor, Failure};

use crate::inexact;
use crate::raster::{self, Rasterizer};

/// What the stages before rasterization do with sizes, in their order.
pub struct Sizes(Vec<(Stages, Uses)>);

impl Sizes {
    /// `None` if no tessellation or geometry shader in the pipeline's modules has a size.
    pub fn of(pipeline: &Editor) -> Result<Option<Self>, Failure> {
        let kinds = raster::vertex_stages(pipeline);
        if !kinds.iter().any(|&kind| has_size(pipeline, kind)) {
            return Ok(None);
        }
        let uses = |kind| Ok((kind, raster::ask(pipeline, kind, pass::uses)?));
        kinds.into_iter().map(uses).collect::<Result<_, _>>().map(|it| Some(Self(it)))
    }

    /// Whether a tessellation or geometry shader may hand the rasterizer a size other than 1.
    pub fn may_be_large(&self) -> bool {
        let is_large = |before, (_, own): &(_, Uses)| own.computes || own.forwards && before;
        self.0.len() > 1 && self.0.iter().fold(false, is_large)
    }

    /// For each stage, whether its size must be in a location.
    fn travels(&self) -> Vec<bool> {
        let mut travels = vec![false; self.0.len()];
        let mut is_read_next = false;
        for (index, &(kind, own)) in self.0.iter().enumerate().rev() {
            let is_shared = own.reads_back && kind == Stages::TESSELLATION_CONTROL;
            travels[index] = own.writes && (is_read_next || is_shared);
            let matters = is_read_next || own.reads_back || own.captured;
            is_read_next = own.reads || own.forwards && matters;
        }
        travels
    }

    /// Takes the built-in from the stages, and puts each size that matters in a location.
    pub fn carry(&self, pipeline: &mut Editor, rasterizer: &Rasterizer) -> Result<(), Failure> {
        let mut input = None;
        for (index, (&(kind, own), travels)) in self.0.iter().zip(self.travels()).enumerate() {
            let next = self.0.get(index + 1).map_or(Stages::FRAGMENT, |it| it.0);
            let mut location = None;
            if travels || own.captured && kind != Stages::VERTEX {
                location =
                    rasterizer.find_locations(pipeline, (kind, Some(next)), 1, Carried::Other)?;
                if location.is_none() {
                    pipeline.warn_inexact(&inexact::NO_ROOM);
                }
            }
            let output = location.filter(|_| travels);
            // Any other stage only loses its size, as its module does before there is a pipeline.
            let keeps_its_own = self.0.len() == 1;
            if input.is_some() || location.is_some() || keeps_its_own {
                let entry = raster::entry(pipeline, kind);
                let options =
                    pass::Options { entry, input, output, capture: location, ..Default::default() };
                rasterizer.rewrite(
                    pipeline,
                    kind,
                    &Options { point_size: Some(options), ..Default::default() },
                )?;
            }
            input = output;
        }
        Ok(())
    }
}

fn has_size(pipeline: &Editor, kind: Stages) -> bool {
    pipeline.stage(kind).is_some_and(|stage| pass::needed(stage.words()))
}
