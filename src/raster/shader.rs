//! What the layer must know of a stage before it chooses the passes' options.

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, StorageClass};

use super::{Fragments, built_ins, coverage, depth};
use crate::error::Result;
use crate::module::{EntryPoint, Locations, Module, Pointers};
use crate::{Entry, Stage};

/// How a fragment shader's input is interpolated, where that is not in perspective.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// The input has the provoking vertex's value.
    Flat,
    /// The input varies linearly on the screen.
    NoPerspective,
}

/// What a pass will carry in locations. A variable that it takes away then counts against no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carried {
    /// `ClipDistance` and `CullDistance`.
    Distances,
    /// `ViewportIndex`.
    ViewportIndex,
    /// Nothing that takes a built-in away.
    Other,
}

impl Carried {
    fn built_ins(self) -> &'static [BuiltIn] {
        match self {
            Self::Distances => &[BuiltIn::ClipDistance, BuiltIn::CullDistance],
            Self::ViewportIndex => &[BuiltIn::ViewportIndex],
            Self::Other => &[],
        }
    }
}

/// One stage of a pipeline, to ask questions of.
#[derive(Debug)]
pub struct Shader<'a> {
    pub(crate) module: Module<'a>,
    pub(crate) entry: EntryPoint<'a>,
}

impl<'a> Shader<'a> {
    /// Reads an entry point, given the value that the pipeline has for each `SpecId`.
    pub fn new(
        words: &'a [u32],
        entry: &Entry,
        specialization: impl Fn(u32) -> Option<u32>,
    ) -> Result<Self> {
        let mut module = Module::parse(words)?;
        module.specialize(specialization);
        Ok(Shader { entry: module.entry(entry.stage, &entry.name)?, module })
    }

    /// Reads an entry point, given the id and the value of each specialization constant.
    pub fn specialized(words: &'a [u32], entry: &Entry, constants: &[[u32; 2]]) -> Result<Self> {
        let mut shader = Self::new(words, entry, |_| None)?;
        shader.module.specialize_with(constants);
        Ok(shader)
    }

    /// The locations of its inputs.
    pub fn inputs(&self) -> Result<Locations> {
        self.module.locations(self.entry, StorageClass::Input)
    }

    /// The locations of its outputs.
    pub fn outputs(&self) -> Result<Locations> {
        self.module.locations(self.entry, StorageClass::Output)
    }

    /// The locations of the inputs that are so interpolated.
    pub fn inputs_with(&self, interpolation: Interpolation) -> Result<Vec<u32>> {
        let decoration = match interpolation {
            Interpolation::Flat => Decoration::Flat,
            Interpolation::NoPerspective => Decoration::NoPerspective,
        };
        let inputs = self.module.leaves(self.entry, StorageClass::Input)?;
        let all = self.module.locations_of(inputs.iter().filter(|it| it.has(decoration))).0;
        Ok((0..u128::BITS).filter(|location| all >> location & 1 != 0).collect())
    }

    /// How many locations' worth of its limit on outputs its built-ins take.
    pub fn output_built_ins(&self, carried: Carried) -> u32 {
        self.built_in_components(StorageClass::Output, carried.built_ins()).div_ceil(4)
    }

    /// How many locations' worth of its limit on inputs its built-ins take. The passes give a
    /// fragment shader `FragCoord`, and one that `has_samples` gets `SampleMask`.
    pub fn input_built_ins(&self, carried: Carried, has_samples: bool) -> u32 {
        let (mut except, mut added) = (carried.built_ins().to_vec(), 0);
        if self.entry.stage() == Some(Stage::Fragment) {
            except.extend(
                [BuiltIn::FragCoord].into_iter().chain(has_samples.then_some(BuiltIn::SampleMask)),
            );
            added = 4 + u32::from(has_samples);
        }
        self.built_in_components(StorageClass::Input, &except).saturating_add(added).div_ceil(4)
    }

    /// The components that the built-ins of that class take, without the variables in `except`.
    /// Members of a block always count, since they stay declared.
    fn built_in_components(&self, class: StorageClass, except: &[BuiltIn]) -> u32 {
        let (module, mut sum) = (&self.module, 0u32);
        for whole in module.slots(self.entry, class) {
            let decorations = module.interface_decorations(whole.variable, whole.ty);
            for found in decorations.filter(|it| it.is(Decoration::BuiltIn)) {
                let slot = match found.member {
                    None if except.iter().any(|&it| it as u32 == found.value()) => None,
                    None => Some(whole),
                    Some(member) => module.member_slot(whole, member),
                };
                sum = sum.saturating_add(slot.map_or(0, |it| built_ins::length(module, it).max(1)));
            }
        }
        sum
    }

    /// How many vertices its primitives have, if its execution modes say.
    pub fn corners(&self) -> Option<u32> {
        use ExecutionMode::*;
        let modes = [
            (OutputPoints, 1),
            (PointMode, 1),
            (OutputLineStrip, 2),
            (Isolines, 2),
            (OutputTriangleStrip, 3),
            (Triangles, 3),
            (Quads, 3),
        ];
        modes.into_iter().find(|it| self.module.has_mode(self.entry, it.0)).map(|it| it.1)
    }

    /// Whether it may change a buffer or an image, other than by capturing its vertex.
    pub fn stores(&self) -> Result<bool> {
        crate::transform_feedback::has_other_stores(&self.module, self.entry)
    }

    /// Whether it asks for early tests, and late ones would give another result.
    pub fn needs_early_tests(&self, fragments: Fragments) -> Result<bool> {
        coverage::needs_early_tests(&self.module, self.entry, fragments)
    }

    /// How many components a geometry shader may emit in all.
    pub fn emitted_components(&self) -> Result<u32> {
        let vertices = self.module.mode(self.entry, ExecutionMode::OutputVertices);
        Ok(self.vertex_components()?.saturating_mul(vertices.map_or(0, |mode| mode.word(3))))
    }

    /// How many components the shader has in each vertex.
    pub(crate) fn vertex_components(&self) -> Result<u32> {
        use BuiltIn::*;
        let (module, class) = (&self.module, StorageClass::Output);
        let mut each = 0u32;
        for output in module.located(self.entry, class)? {
            let number =
                module.number(module.innermost(output.slot.ty)).filter(|it| it.width <= 32);
            each =
                each.saturating_add(output.count.saturating_mul(number.map_or(4, |it| it.count)));
        }
        // A pass hands on every built-in variable, and every member that the code names.
        let outputs = module.slots(self.entry, class).into_iter();
        let blocks = outputs.filter(|&it| module.holds_built_in(it)).map(|it| (it.variable, ()));
        let named =
            module.members_used(&Pointers::find(module, blocks, module.reached(self.entry)?));
        for built_in in
            [Position, PointSize, ClipDistance, CullDistance, Layer, PrimitiveId, ViewportIndex]
        {
            let Some(slot) = module.built_in(self.entry, class, built_in) else { continue };
            let is_initialized = module.def(slot.variable).is_some_and(|it| it.word(4) != 0);
            let is_named =
                [slot.member, None].iter().any(|&it| named.contains(&(slot.variable, it)));
            if slot.member.is_none() || is_initialized || is_named {
                each = each.saturating_add(built_ins::length(module, slot));
            }
        }
        Ok(each)
    }

    /// Whether it has transform feedback.
    pub fn captures(&self) -> bool {
        self.module.has_mode(self.entry, ExecutionMode::Xfb)
    }

    /// Whether transform feedback captures its position.
    pub fn captures_position(&self) -> bool {
        self.captured_locations(&[BuiltIn::Position]) != 0
    }

    /// Whether a depth that it writes replaces the rasterizer's.
    pub fn replaces_depth(&self) -> Result<bool> {
        depth::is_replaced(&self.module, self.entry)
    }

    /// Whether it may read the depth in `FragCoord`.
    pub fn reads_depth(&self) -> Result<bool> {
        Ok(depth::frag_coord_if_read(&self.module, self.entry)?.is_some())
    }

    /// The locations that copies of these outputs take, as far as transform feedback captures them.
    pub(crate) fn captured_locations(&self, outputs: &[BuiltIn]) -> u32 {
        let slots = outputs
            .iter()
            .filter_map(|&output| self.module.built_in(self.entry, StorageClass::Output, output));
        let captured = slots.filter(|&slot| built_ins::is_captured(&self.module, self.entry, slot));
        captured.map(|slot| built_ins::length(&self.module, slot).div_ceil(4)).sum()
    }
}
