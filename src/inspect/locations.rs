//! Spreads inputs and outputs over their locations, as Vulkan's location assignment does.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::Stage;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{Decorated, EntryPoint, Id, Instruction, Module, Number, Scalar};
use crate::names::Names;

/// How a value varies across a primitive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interpolation {
    /// With perspective correction, which is what no decoration means.
    #[default]
    Smooth,
    /// Not at all.
    Flat,
    /// Linearly on the screen.
    NoPerspective,
    /// The shader gets each vertex's value.
    PerVertex,
}

impl Interpolation {
    /// Its GLSL qualifier.
    pub fn name(self) -> &'static str {
        match self {
            Interpolation::Smooth => "smooth",
            Interpolation::Flat => "flat",
            Interpolation::NoPerspective => "noperspective",
            Interpolation::PerVertex => "pervertex",
        }
    }
}

/// Where in a pixel a value is interpolated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sampling {
    /// At its centre, which is what no decoration means.
    #[default]
    Center,
    /// Inside the primitive.
    Centroid,
    /// At each sample.
    Sample,
}

impl Sampling {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Sampling::Center => "center",
            Sampling::Centroid => "centroid",
            Sampling::Sample => "sample",
        }
    }
}

/// The part of an input or output that lies in one location.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The location's number.
    pub location: u32,
    /// The first of its components that the part takes.
    pub component: u32,
    /// A fragment output's index for dual-source blending.
    pub index: u32,
    /// The way to the part, such as `block.member[2]`.
    pub name: String,
    /// Its type in GLSL's spelling, such as `ivec2`.
    pub type_name: String,
    /// As the decorations say, whether or not the stage interpolates.
    pub interpolation: Interpolation,
    /// Likewise.
    pub sampling: Sampling,
}

/// The decorations of a variable or a member, or with those of what holds it.
#[derive(Clone, Copy, Default)]
struct Qualifiers {
    location: Option<u32>,
    component: Option<u32>,
    index: Option<u32>,
    interpolation: Option<Interpolation>,
    sampling: Option<Sampling>,
}

impl Qualifiers {
    fn add(&mut self, decorated: Decorated) {
        let value = Some(decorated.value());
        match decorated.words.first().copied().and_then(Decoration::from_u32) {
            Some(Decoration::Location) => self.location = value,
            Some(Decoration::Component) => self.component = value,
            Some(Decoration::Index) => self.index = value,
            Some(Decoration::Flat) => self.interpolation = Some(Interpolation::Flat),
            Some(Decoration::NoPerspective) => {
                self.interpolation.get_or_insert(Interpolation::NoPerspective);
            }
            Some(Decoration::PerVertexKHR) => self.interpolation = Some(Interpolation::PerVertex),
            Some(Decoration::Centroid) => self.sampling = Some(Sampling::Centroid),
            Some(Decoration::Sample) => self.sampling = Some(Sampling::Sample),
            _ => {}
        }
    }

    fn within(self, outer: Self) -> Self {
        Qualifiers {
            index: self.index.or(outer.index),
            interpolation: self.interpolation.or(outer.interpolation),
            sampling: self.sampling.or(outer.sampling),
            ..self
        }
    }
}

pub(super) struct Spreader<'n, 'a> {
    module: &'n Module<'a>,
    names: &'n Names<'a>,
    /// By target and member. A target that has been read has an entry for `None`.
    qualifiers: BTreeMap<(Id, Option<u32>), Qualifiers>,
    /// The parts visited in the whole module.
    steps: usize,
}

/// A part of a variable that is still to be spread.
struct Part {
    ty: Id,
    name: String,
    qualifiers: Qualifiers,
}

impl<'n, 'a> Spreader<'n, 'a> {
    pub fn new(module: &'n Module<'a>, names: &'n Names<'a>) -> Self {
        Spreader { module, names, qualifiers: BTreeMap::new(), steps: 0 }
    }

    /// The inputs and the outputs of `entry`.
    pub fn interface(&mut self, entry: EntryPoint) -> Result<[Vec<Location>; 2]> {
        let module = self.module;
        let mut listed = entry.interface().to_vec();
        // Before SPIR-V 1.4, a variable may be listed twice.
        listed.sort_unstable();
        listed.dedup();
        let mut sides = [Vec::new(), Vec::new()];
        for (class, side) in [StorageClass::Input, StorageClass::Output].into_iter().zip(&mut sides)
        {
            let variables = listed.iter().filter_map(|&id| module.def_as(id, Op::Variable));
            for variable in variables.filter(|variable| variable.word(3) == class as u32) {
                let part = self.whole(variable, entry.stage());
                self.spread(part, side).map_err(|error| error.at(module.site(variable)))?;
            }
            side.sort_by_key(|part| (part.location, part.index, part.component));
        }
        Ok(sides)
    }

    fn qualifiers(&mut self, id: Id, member: Option<u32>) -> Qualifiers {
        if let Entry::Vacant(unread) = self.qualifiers.entry((id, None)) {
            unread.insert(Qualifiers::default());
            for decorated in self.module.decorations(id) {
                self.qualifiers.entry((id, decorated.member)).or_default().add(decorated);
            }
        }
        self.qualifiers.get(&(id, member)).copied().unwrap_or_default()
    }

    /// A variable without the array that has an element for each vertex or primitive, if it has one.
    fn whole(&mut self, variable: Instruction, stage: Option<Stage>) -> Part {
        let (module, id) = (self.module, variable.word(2));
        let ty = module.pointee(variable.word(1)).unwrap_or(0);
        let block = module.innermost(ty);
        let qualifiers = self.qualifiers(id, None);
        let is_arrayed = module.is_arrayed(stage, id);
        let name = self.names.get(id, None).or_else(|| self.names.get(block, None));
        Part {
            ty: module.element(ty).filter(|_| is_arrayed).unwrap_or(ty),
            name: name.unwrap_or_else(|| format!("%{id}")),
            qualifiers,
        }
    }

    fn spread(&mut self, whole: Part, out: &mut Vec<Location>) -> Result<()> {
        let module = self.module;
        // Stays `None` through built-ins, which have no location.
        let mut next = None;
        let mut stack = vec![whole];
        while let Some(Part { ty, mut name, qualifiers }) = stack.pop() {
            next = qualifiers.location.or(next);
            if let Some(number) = module.number(ty) {
                next = next.map(|first| place(number, first, &name, qualifiers, out));
                continue;
            }
            let Some(inst) = module.def(ty) else { continue };
            let count = match inst.op() {
                Op::TypeStruct => inst.tail(2).len() as u32,
                Op::TypeMatrix => inst.word(3),
                Op::TypeArray if next.is_some() || !is_numeric(module, ty) => {
                    module.default_value(inst.word(3)).unwrap_or(1) as u32
                }
                _ => continue,
            };
            self.steps = self.steps.saturating_add(count as usize);
            if self.steps > limits::INTERFACE_PARTS + module.words().len() {
                return Err(Error::limit("parts of inputs and outputs", limits::INTERFACE_PARTS));
            }
            if let Some((cut, _)) = name.char_indices().nth(limits::NAME_BYTES) {
                name.truncate(cut);
            }
            for index in (0..count).rev() {
                stack.push(if inst.is(Op::TypeStruct) {
                    let member = self.names.get(ty, Some(index)).unwrap_or(index.to_string());
                    Part {
                        ty: inst.word(2 + index as usize),
                        name: format!("{name}.{member}"),
                        qualifiers: self.qualifiers(ty, Some(index)).within(qualifiers),
                    }
                } else {
                    let qualifiers = Qualifiers { location: None, ..qualifiers };
                    Part { ty: inst.word(2), name: format!("{name}[{index}]"), qualifiers }
                });
            }
        }
        Ok(())
    }
}

fn is_numeric(module: &Module, array: Id) -> bool {
    module.number(module.innermost(array)).is_some()
}

/// Lists a scalar or vector from location `next` on, and gives the location after it.
fn place(
    number: Number,
    mut next: u32,
    name: &str,
    of: Qualifiers,
    out: &mut Vec<Location>,
) -> u32 {
    let per_location = if number.width > 32 { 2 } else { 4 };
    for first in (0..number.count.min(4)).step_by(per_location) {
        out.push(Location {
            location: next,
            component: of.component.unwrap_or(0),
            index: of.index.unwrap_or(0),
            name: name.into(),
            type_name: type_name(number, (number.count - first).min(per_location as u32)),
            interpolation: of.interpolation.unwrap_or_default(),
            sampling: of.sampling.unwrap_or_default(),
        });
        next = next.saturating_add(1);
    }
    next
}

fn type_name(Number { scalar, width, .. }: Number, count: u32) -> String {
    let (word, letter) = match scalar {
        Scalar::Float => ("float", "f"),
        Scalar::Signed => ("int", "i"),
        Scalar::Unsigned => ("uint", "u"),
    };
    match (scalar, width, count) {
        (Scalar::Float, 64, 1) => "double".into(),
        (Scalar::Float, 64, _) => format!("dvec{count}"),
        (_, 32, 1) => word.into(),
        (Scalar::Float, 32, _) => format!("vec{count}"),
        (_, 32, _) => format!("{letter}vec{count}"),
        (_, _, 1) => format!("{word}{width}_t"),
        _ => format!("{letter}{width}vec{count}"),
    }
}
