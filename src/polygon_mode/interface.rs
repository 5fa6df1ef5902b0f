//! What passes between a shader and the rasterizer.

use std::collections::BTreeSet;

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, StorageClass};

use super::packing::Varying;
use super::{Options, geometry, vertex};
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Leaf, Locations, Module, PointerUse, Pointers};
use crate::raster::leaves::leaves;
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
    /// The locations that are `Flat`.
    pub flat: Vec<u32>,
    /// The components that it writes, or may read: four times the location, plus the number.
    pub components: Vec<u32>,
    /// Whether its execution modes ask for lines or points.
    pub makes_lines_or_points: bool,
    /// Whether it has the `Xfb` execution mode.
    pub transform_feedback: bool,
    /// Whether it has `Layer`.
    pub layer: bool,
    /// Whether it has `ViewportIndex`.
    pub viewport_index: bool,
    /// Whether it has `PrimitiveShadingRateKHR`.
    pub shading_rate: bool,
    /// Whether it has `PointSize`.
    pub point_size: bool,
    /// Whether it has `PrimitiveId`.
    pub primitive_id: bool,
    /// Whether it has `FrontFacing`.
    pub front_facing: bool,
    /// The length of its `ClipDistance`.
    pub clip_distances: u32,
    /// The length of its `CullDistance`.
    pub cull_distances: u32,
}

impl<'a> Shader<'a> {
    pub(super) fn parse(&self) -> Result<Module<'a>> {
        let mut module = Module::parse(self.words)?;
        module.specialize_with(self.specialization);
        Ok(module)
    }

    /// What the stage reads from the rasterizer, or writes to it.
    pub fn interface(&self) -> Result<Interface> {
        self.read_interface().map_err(|error| error.in_pass(Pass::PolygonMode))
    }

    /// How many times a geometry shader must be drawn for the pass to emit all its edges or corners.
    /// It is one unless the driver allows too few invocations.
    pub fn draws(&self, options: &Options) -> Result<u32> {
        self.with_outputs(|module, entry, all| {
            Ok(geometry::share(module, entry, options, all)?.draws)
        })
    }

    /// How many vertices a vertex shader with an [`Assembly`](super::Assembly) takes for each
    /// triangle.
    pub fn vertices(&self, options: &Options) -> Result<u32> {
        self.with_outputs(|_, _, outputs| Ok(vertex::List::new(options, outputs).vertices()))
    }

    fn with_outputs(
        &self,
        ask: impl FnOnce(&Module, EntryPoint, &[Leaf]) -> Result<u32>,
    ) -> Result<u32> {
        let answer = || {
            let module = self.parse()?;
            let entry = module.entry(self.entry.stage, &self.entry.name)?;
            ask(&module, entry, &leaves(&module, entry, StorageClass::Output)?)
        };
        answer().map_err(|error: Error| error.in_pass(Pass::PolygonMode))
    }

    fn read_interface(&self) -> Result<Interface> {
        use ExecutionMode::*;
        let module = self.parse()?;
        let entry = module.entry(self.entry.stage, &self.entry.name)?;
        let leaves = match self.entry.stage {
            Stage::Fragment => leaves(&module, entry, StorageClass::Input)?,
            Stage::TessellationControl => Vec::new(),
            _ => leaves(&module, entry, StorageClass::Output)?,
        };
        let count = |built_in| leaves.iter().filter(|leaf| leaf.is(built_in)).count() as u32;
        let flat =
            leaves.iter().filter(|leaf| leaf.has(Decoration::Flat)).filter_map(Leaf::location);
        Ok(Interface {
            locations: module.locations_of(&leaves),
            flat: flat.collect(),
            components: components(&module, entry, &leaves)?,
            makes_lines_or_points: [Isolines, PointMode, OutputPoints, OutputLineStrip]
                .into_iter()
                .any(|mode| module.has_mode(entry, mode)),
            transform_feedback: module.has_mode(entry, Xfb),
            layer: count(BuiltIn::Layer) > 0,
            viewport_index: count(BuiltIn::ViewportIndex) > 0,
            shading_rate: count(BuiltIn::PrimitiveShadingRateKHR) > 0,
            point_size: count(BuiltIn::PointSize) > 0,
            clip_distances: count(BuiltIn::ClipDistance),
            primitive_id: count(BuiltIn::PrimitiveId) > 0,
            front_facing: count(BuiltIn::FrontFacing) > 0,
            cull_distances: count(BuiltIn::CullDistance),
        })
    }
}

/// The components of `leaves`, but for those of inputs that the code never reaches.
fn components(module: &Module, entry: EntryPoint, leaves: &[Leaf]) -> Result<Vec<u32>> {
    let reached = reached_inputs(module, entry)?;
    let mut all = BTreeSet::new();
    for leaf in leaves {
        let Some(varying) = Varying::of(module, leaf) else { continue };
        for (index, component) in (0..).zip(varying.components()) {
            let path = [&leaf.path[..], &[index / varying.step()]].concat();
            let is_reached =
                |length| reached.contains(&(leaf.slot.variable, path[..length].into()));
            if leaf.slot.class == StorageClass::Output || (0..=path.len()).any(is_reached) {
                all.insert(component);
            }
        }
    }
    Ok(all.into_iter().collect())
}

/// Each input that the code uses, with the constant indices that lead to the part that it uses.
fn reached_inputs(module: &Module, entry: EntryPoint) -> Result<BTreeSet<(Id, Vec<u32>)>> {
    /// A deeper part counts as the whole of the one at this depth.
    const DEEPEST: usize = 8;

    let inputs = module.slots(entry, StorageClass::Input).into_iter().map(|it| (it.variable, ()));
    let pointers = Pointers::find(module, inputs, module.reached(entry)?);
    let part = |PointerUse { pointer, .. }| {
        let constants = pointer.path.iter().map_while(|&index| Some(module.integer(index)? as u32));
        (pointer.root, constants.take(DEEPEST).collect())
    };
    Ok(pointers.accesses().map(part).collect())
}
