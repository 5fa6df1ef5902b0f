//! Declares the combined samplers: variables with their bindings, and parameters.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::{Combined, Combining};
use crate::error::Result;
use crate::module::{Id, Section};
use crate::names::Names;
use crate::pairs::trace::{Origin, Use};
use crate::pairs::{Pair, Resource, Resources};

const CLASS: StorageClass = StorageClass::UniformConstant;

impl Combining<'_, '_, '_> {
    pub(super) fn declare_variables(&mut self) -> Result<Vec<Combined>> {
        let (module, trace) = (self.module, self.trace);
        let resources = Resources::new(module, &Names::new(module));
        let staying = resources.iter().filter(|&(id, _)| !self.goes(id));
        let taken: BTreeSet<_> = staying.map(|(_, r)| (r.set, r.binding)).collect();
        let closed = trace.uses.iter().flat_map(|uses| &uses.closed);
        let uses: BTreeSet<Use> = closed.filter(|used| self.is_new(used)).copied().collect();
        let mut pairs: Vec<_> = uses.into_iter().map(|used| (resources.pair(used), used)).collect();
        pairs.sort();

        let mut next_free = BTreeMap::new();
        let mut repeats = BTreeMap::new();
        let mut map = Vec::new();
        for (pair, used) in pairs {
            let set = pair.texture.set;
            let free = next_free.entry(set).or_insert(0..);
            let binding = free.find(|&binding| !taken.contains(&(set, binding))).unwrap_or(0);
            // GLES binds uniforms by name, so no two may share one.
            let mut name = name(&pair);
            while let count @ 2.. =
                *repeats.entry(name.clone()).and_modify(|n| *n += 1).or_insert(1u32)
            {
                name = format!("{name}_{count}");
            }

            let ty = self.combined_type(used)?;
            let editor = &mut self.editor;
            let variable = editor.variable(CLASS, ty);
            editor.decorate(variable, Decoration::DescriptorSet, &[set]);
            editor.decorate(variable, Decoration::Binding, &[binding]);
            editor.inherit(used.texture.root, variable);
            editor.name(variable, &name);
            self.places.insert(used, variable);
            let [textures, samplers] = [used.texture, used.sampler].map(|s| self.length(s.root));
            map.push(Combined { set, binding, name, pair, textures, samplers });
        }
        if module.version() >= (1, 4) && !map.is_empty() {
            for entry in module.entry_points() {
                for &variable in trace.reached(entry)?.iter().filter_map(|u| self.places.get(u)) {
                    self.editor.list(entry, CLASS, variable);
                }
            }
        }
        Ok(map)
    }

    /// Gives a function a parameter for each of its open uses, after those that stay.
    pub(super) fn declare_parameters(&mut self, function: usize) -> Result<()> {
        let (module, trace) = (self.module, self.trace);
        let kept: Vec<_> = module.parameters(function).map(|p| !self.goes(p.word(2))).collect();
        let pairs: Vec<_> = trace.uses[function].open.iter().filter(|u| self.is_new(u)).collect();
        let ends = module.body(function).next().zip(module.parameters(function).last());
        if let Some((head, last)) = ends.filter(|_| !pairs.is_empty() || kept.contains(&false)) {
            let staying = module.parameters(function).zip(&kept).filter(|(_, kept)| **kept);
            let mut signature = vec![head.word(1)];
            signature.extend(staying.map(|(parameter, _)| parameter.word(1)));
            for &used in pairs {
                let ty = self.combined_type(used)?;
                let pointer = self.editor.pointer(CLASS, ty);
                let parameter = self.editor.after(last).value(Op::FunctionParameter, pointer, &[]);
                self.editor.inherit(used.texture.root, parameter);
                self.places.insert(used, parameter);
                signature.push(pointer);
            }
            let ty = self.editor.ty(Op::TypeFunction, &signature);
            self.editor.set_word(head, 4, ty);
        }
        self.kept.push(kept);
        Ok(())
    }

    /// The number of descriptors in a variable or parameter; 0 if the module does not fix it.
    pub(super) fn length(&self, root: Id) -> u32 {
        let fixed = |length| u32::try_from(self.module.integer(length)?).ok();
        self.trace.array(root).map_or(1, |array| fixed(array.word(3)).unwrap_or(0))
    }

    /// A sampled image, or an array with one for each choice that `used` leaves open.
    fn combined_type(&mut self, used: Use) -> Result<Id> {
        let module = self.module;
        let sampled = self.editor.ty(Op::TypeSampledImage, &[used.image]);
        for array in [used.texture, used.sampler].iter().filter_map(|s| self.trace.array(s.root)) {
            if module.element(array.word(2)).is_some() {
                return Err(module.unsupported(array, "it is an array of arrays of descriptors"));
            }
        }
        let whole = |side: Origin| self.trace.array(side.root).filter(|_| side.index == 0);
        let length = match (whole(used.texture), whole(used.sampler)) {
            (None, None) => return Ok(sampled),
            (Some(array), None) | (None, Some(array)) => array.word(3),
            (Some(array), Some(_)) => {
                let product =
                    self.length(used.texture.root).checked_mul(self.length(used.sampler.root));
                let product = product.and_then(|n| i32::try_from(n).ok()).filter(|&n| n != 0);
                let why = "arrays of textures and of samplers combine only if both have fixed \
                           lengths, with a product below 2^31";
                self.editor.int(product.ok_or_else(|| module.unsupported(array, why))?)
            }
        };
        let editor = &mut self.editor;
        Ok(*self.arrays.entry((sampled, length)).or_insert_with(|| {
            let id = editor.id();
            match length {
                0 => editor.append(Section::Globals, Op::TypeRuntimeArray, &[&[id, sampled]]),
                _ => editor.append(Section::Globals, Op::TypeArray, &[&[id, sampled, length]]),
            }
            id
        }))
    }
}

/// `texture_sampler`, with the set and binding for one that has no name.
fn name(pair: &Pair) -> String {
    let part = |kind: &str, Resource { set, binding, name }: &Resource| {
        name.clone().unwrap_or_else(|| format!("{kind}{set}_{binding}"))
    };
    let sampler = pair.sampler.as_ref().map_or("unsampled".into(), |s| part("sampler", s));
    format!("{}_{sampler}", part("texture", &pair.texture))
}
