//! Which textures a shader uses with which samplers.

pub(crate) mod trace;

use std::collections::{BTreeMap, BTreeSet};

use rspirv::spirv::{Decoration, StorageClass};

use self::trace::{Trace, Use};
use crate::error::Result;
use crate::module::{EntryPoint, Id, Module};
use crate::names::Names;

/// A descriptor, or an array of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    /// Its descriptor set.
    pub set: u32,
    /// Its binding in that set.
    pub binding: u32,
    /// Its variable's name, if the module has names.
    pub name: Option<String>,
}

/// A texture and the sampler that it is used with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    /// The texture.
    pub texture: Resource,
    /// The sampler; `None` where the texture is only fetched from or queried. A combined sampler is
    /// its own.
    pub sampler: Option<Resource>,
}

/// The descriptor behind each variable that has one.
pub(crate) struct Resources(BTreeMap<Id, Resource>);

impl Resources {
    pub fn new(module: &Module, names: &Names) -> Self {
        let classes =
            [StorageClass::UniformConstant, StorageClass::Uniform, StorageClass::StorageBuffer];
        let variables =
            module.variables().filter(|v| classes.iter().any(|&c| c as u32 == v.word(3)));
        let resource = |id| Resource {
            set: module.decoration(id, Decoration::DescriptorSet).unwrap_or(0),
            binding: module.decoration(id, Decoration::Binding).unwrap_or(0),
            name: names.get(id, None),
        };
        Resources(
            variables.map(|variable| (variable.word(2), resource(variable.word(2)))).collect(),
        )
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &Resource)> {
        self.0.iter().map(|(&id, resource)| (id, resource))
    }

    /// The pair of a use that names no parameter.
    pub fn pair(&self, used: Use) -> Pair {
        Pair {
            texture: self.0.get(&used.texture.root).cloned().unwrap_or_default(),
            sampler: self.0.get(&used.sampler.root).cloned(),
        }
    }

    /// The pairs of `entry`, in order of set and binding. Variables that alias count as one.
    pub fn pairs(&self, trace: &Trace, entry: EntryPoint) -> Result<Vec<Pair>> {
        let place = |resource: &Resource| (resource.set, resource.binding);
        let mut seen = BTreeSet::new();
        let mut pairs: Vec<_> = trace.reached(entry)?.into_iter().map(|u| self.pair(u)).collect();
        pairs.retain(|pair| seen.insert((place(&pair.texture), pair.sampler.as_ref().map(place))));
        pairs.sort_by_key(|pair| (place(&pair.texture), pair.sampler.as_ref().map(place)));
        Ok(pairs)
    }
}
