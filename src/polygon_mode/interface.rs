//! What passes between a shader and the rasterizer.

use rspirv::spirv::{BuiltIn, ExecutionMode, StorageClass};

use crate::error::Result;
use crate::module::{Locations, Module};
use crate::raster::leaves::{Leaf, leaves, locations};
use crate::{Entry, Pass, Stage};

/// One stage of a pipeline.
#[derive(Clone, Debug)]
pub struct Shader<'a> {
    /// Its module.
    pub words: &'a [u32],
    /// Its entry point.
    pub entry: Entry,
    /// The ids and values of its specialization constants.
    pub specialization: &'a [[u32; 2]],
}

/// What a fragment shader reads, or what any other stage writes.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// The locations that it takes.
    pub locations: Locations,
    /// Those that are `Flat`.
    pub flat: Vec<u32>,
    /// Whether its execution modes ask for lines or points.
    pub makes_lines_or_points: bool,
    /// Whether it has the `Xfb` execution mode.
    pub transform_feedback: bool,
    /// Whether it has `Layer`.
    pub layer: bool,
    /// Whether it has `ViewportIndex`.
    pub viewport_index: bool,
    /// Whether it has `PrimitiveId`.
    pub primitive_id: bool,
    /// Whether it has `FrontFacing`.
    pub front_facing: bool,
    /// The length of its `CullDistance`.
    pub cull_distances: u32,
}

impl<'a> Shader<'a> {
    pub(super) fn parse(&self) -> Result<Module<'a>> {
        let mut module = Module::parse(self.words)?;
        module.specialize(|id| self.specialization.iter().find(|it| it[0] == id).map(|it| it[1]));
        Ok(module)
    }

    /// Its side of the rasterizer.
    pub fn interface(&self) -> Result<Interface> {
        self.survey().map_err(|error| error.in_pass(Pass::PolygonMode))
    }

    fn survey(&self) -> Result<Interface> {
        use ExecutionMode::*;
        let module = self.parse()?;
        let entry = module.entry(self.entry.stage, &self.entry.name)?;
        let leaves = match self.entry.stage {
            Stage::Fragment => leaves(&module, entry, StorageClass::Input)?,
            Stage::TessellationControl => Vec::new(),
            _ => leaves(&module, entry, StorageClass::Output)?,
        };
        let count = |built_in| leaves.iter().filter(|leaf| leaf.is(built_in)).count() as u32;
        let flat = leaves.iter().filter(|leaf| leaf.flat).filter_map(Leaf::location);
        Ok(Interface {
            locations: locations(&module, &leaves),
            flat: flat.collect(),
            makes_lines_or_points: [Isolines, PointMode, OutputPoints, OutputLineStrip]
                .into_iter()
                .any(|mode| module.has_mode(entry, mode)),
            transform_feedback: module.has_mode(entry, Xfb),
            layer: count(BuiltIn::Layer) > 0,
            viewport_index: count(BuiltIn::ViewportIndex) > 0,
            primitive_id: count(BuiltIn::PrimitiveId) > 0,
            front_facing: count(BuiltIn::FrontFacing) > 0,
            cull_distances: count(BuiltIn::CullDistance),
        })
    }
}
