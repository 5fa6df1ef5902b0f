//! Names the part of each input and output that lies in each location.

use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::error::Result;
use crate::limits;
use crate::module::{EntryPoint, Leaf, Module, Number, Scalar, Splitter};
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
    /// How it is interpolated, as the decorations say, whether or not the stage interpolates.
    pub interpolation: Interpolation,
    /// Where it is interpolated, as the decorations say.
    pub sampling: Sampling,
}

/// Lists the locations of a module's entry points, within one budget for them all.
pub(super) struct Lister<'n, 'a> {
    module: &'n Module<'a>,
    names: &'n Names<'a>,
    splitter: Splitter<'n, 'a>,
}

impl<'n, 'a> Lister<'n, 'a> {
    pub fn new(module: &'n Module<'a>, names: &'n Names<'a>) -> Self {
        let splitter = Splitter::new(module, limits::INTERFACE_PARTS + module.words().len());
        Lister { module, names, splitter }
    }

    /// The inputs or the outputs of `entry`.
    pub fn list(&mut self, entry: EntryPoint, class: StorageClass) -> Result<Vec<Location>> {
        let (module, mut all) = (self.module, Vec::new());
        for whole in module.slots(entry, class).into_iter().filter(|&it| !module.holds_built_in(it))
        {
            let variable = module.def(whole.variable).unwrap_or(entry.0);
            let leaves = self.splitter.split(whole).map_err(|it| it.at(module.site(variable)))?;
            let index = module.decoration(whole.variable, Decoration::Index).unwrap_or(0);
            leaves.iter().for_each(|leaf| self.add(leaf, index, &mut all));
        }
        all.sort_by_key(|part| (part.location, part.index, part.component));
        Ok(all)
    }

    /// Adds one entry for each location of a leaf.
    fn add(&self, leaf: &Leaf, index: u32, all: &mut Vec<Location>) {
        let Some((number, location)) = self.module.number(leaf.ty).zip(leaf.location()) else {
            return;
        };
        let interpolations = [
            (Decoration::PerVertexKHR, Interpolation::PerVertex),
            (Decoration::Flat, Interpolation::Flat),
            (Decoration::NoPerspective, Interpolation::NoPerspective),
        ];
        let samplings =
            [(Decoration::Sample, Sampling::Sample), (Decoration::Centroid, Sampling::Centroid)];
        let per_location = if number.width > 32 { 2 } else { 4 };
        for part in 0..self.module.span(leaf.ty) {
            all.push(Location {
                location: location.saturating_add(part),
                component: leaf.component,
                index,
                name: self.name(leaf),
                type_name: type_name(
                    number,
                    (number.count - part * per_location).min(per_location),
                ),
                interpolation: first_of(leaf, &interpolations),
                sampling: first_of(leaf, &samplings),
            });
        }
    }

    /// The way to a leaf, such as `block.member[2]`.
    fn name(&self, leaf: &Leaf) -> String {
        let (module, names, variable) = (self.module, self.names, leaf.slot.variable);
        let mut ty = leaf.slot.ty;
        let name = names.get(variable, None).or_else(|| names.get(module.innermost(ty), None));
        let mut name = name.unwrap_or_else(|| format!("%{variable}"));
        for &index in &leaf.path {
            let Some(inst) = module.def(ty) else { break };
            if let Some((cut, _)) = name.char_indices().nth(limits::NAME_BYTES) {
                name.truncate(cut);
            }
            name += &match inst.op() {
                Op::TypeStruct => {
                    format!(".{}", names.get(ty, Some(index)).unwrap_or(index.to_string()))
                }
                _ => format!("[{index}]"),
            };
            ty = inst.part_type(index);
        }
        name
    }
}

/// The meaning of the first of these decorations that a leaf has.
fn first_of<T: Copy + Default>(leaf: &Leaf, meanings: &[(Decoration, T)]) -> T {
    meanings.iter().find(|it| leaf.has(it.0)).map_or_else(T::default, |it| it.1)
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
