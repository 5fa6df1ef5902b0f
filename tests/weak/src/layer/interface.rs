//! What a module's entry points take in and give out: the built-ins that they use, and locations.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use rspirv::spirv::{BuiltIn, Decoration, ExecutionModel, Op, StorageClass};

use super::spirv::instructions;

pub(super) struct EntryPoint {
    pub model: ExecutionModel,
    /// Those that are read or written. Every `gl_PerVertex` declares more.
    pub built_ins: Vec<BuiltIn>,
    /// One more than the highest location of an input, and of an output. Patches do not count.
    pub locations: [u32; 2],
    /// The locations that its inputs take, and its outputs, with as many more as would hold the
    /// built-ins that it declares: those count against the same limits.
    pub with_built_ins: [u32; 2],
}

/// An id, or a member of that structure.
type Target = (u32, Option<u32>);

#[derive(Default)]
struct Module<'a> {
    /// Types and constants, with the operands after their id.
    declared: HashMap<u32, (Op, &'a [u32])>,
    decorations: HashMap<(Target, u32), u32>,
    /// For each pointer into an input or output: the variable, and the type pointed to.
    pointers: HashMap<u32, (u32, u32)>,
    outputs: HashMap<u32, bool>,
    used: HashMap<u32, Vec<BuiltIn>>,
}

impl Module<'_> {
    fn decoration(&self, target: Target, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(target, decoration as u32)).copied()
    }

    fn constant(&self, id: u32) -> u32 {
        match self.declared.get(&id) {
            Some((Op::Constant | Op::SpecConstant, [value, ..])) => *value,
            _ => 1,
        }
    }

    fn mark(&mut self, variable: u32, target: Target) {
        let built_in = self.decoration(target, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
        self.used.entry(variable).or_default().extend(built_in);
    }

    fn follow(&mut self, result: u32, base: u32, indices: &[u32]) {
        let Some(&(variable, mut ty)) = self.pointers.get(&base) else { return };
        for &index in indices {
            match self.declared.get(&ty).copied() {
                Some((Op::TypeStruct, members)) => {
                    let member = self.constant(index);
                    self.mark(variable, (ty, Some(member)));
                    ty = members.get(member as usize).copied().unwrap_or_default();
                }
                Some((_, [element, ..])) => ty = *element,
                _ => {}
            }
        }
        self.mark(variable, (variable, None));
        self.pointers.insert(result, (variable, ty));
    }

    /// Marks all that lies behind `pointer`.
    fn access(&mut self, pointer: u32) {
        let Some(&(variable, mut ty)) = self.pointers.get(&pointer) else { return };
        self.mark(variable, (variable, None));
        while let Some((Op::TypeArray, &[element, _])) = self.declared.get(&ty).copied() {
            ty = element;
        }
        if let Some((Op::TypeStruct, members)) = self.declared.get(&ty).copied() {
            (0..members.len() as u32).for_each(|member| self.mark(variable, (ty, Some(member))));
        }
    }

    /// The location after a value of type `ty` that starts at `first`.
    fn end(&self, ty: u32, first: u32) -> u32 {
        let repeated =
            |element, count: u32| first.saturating_add(self.end(element, 0).saturating_mul(count));
        match self.declared.get(&ty).copied() {
            Some((Op::TypeArray, &[element, length])) => repeated(element, self.constant(length)),
            Some((Op::TypeMatrix, &[column, count])) => repeated(column, count),
            Some((Op::TypeVector, &[scalar, 3 | 4]))
                if matches!(self.declared.get(&scalar), Some((_, [64, ..]))) =>
            {
                first + 2
            }
            Some((Op::TypeStruct, members)) => {
                let ends = (0..).zip(members).scan(first, |next, (index, &member)| {
                    let placed = self.decoration((ty, Some(index)), Decoration::Location);
                    *next = self.end(member, placed.unwrap_or(*next));
                    Some(*next)
                });
                ends.max().unwrap_or(first)
            }
            _ => first + 1,
        }
    }

    /// The type of an input or output, for one vertex.
    fn type_of(&self, model: ExecutionModel, variable: u32, output: bool) -> u32 {
        use ExecutionModel::*;
        let ty = self.pointers[&variable].1;
        let per_vertex = model == TessellationControl
            || !output && matches!(model, TessellationEvaluation | Geometry);
        match self.declared.get(&ty).copied() {
            Some((Op::TypeArray, &[element, _])) if per_vertex => element,
            _ => ty,
        }
    }

    fn locations(&self, variable: u32, ty: u32) -> Range<u32> {
        let first = self.decoration((variable, None), Decoration::Location);
        match first.or(self.decoration((ty, Some(0)), Decoration::Location)) {
            Some(first) if self.decoration((variable, None), Decoration::Patch).is_none() => {
                first..self.end(ty, first)
            }
            _ => 0..0,
        }
    }

    fn components(&self, ty: u32) -> u32 {
        match self.declared.get(&ty).copied() {
            Some((Op::TypeArray, &[element, length])) => {
                self.components(element).saturating_mul(self.constant(length))
            }
            Some((Op::TypeVector, &[_, count])) => count,
            Some((Op::TypeStruct, members)) => members.iter().map(|&it| self.components(it)).sum(),
            _ => 1,
        }
    }

    fn is_built_in(&self, variable: u32, ty: u32) -> bool {
        let has = |target, decoration| self.decoration(target, decoration).is_some();
        (has((variable, None), Decoration::BuiltIn) || has((ty, Some(0)), Decoration::BuiltIn))
            && !has((variable, None), Decoration::Patch)
    }

    /// [`EntryPoint::locations`] and [`EntryPoint::with_built_ins`], for one direction.
    fn count(&self, model: ExecutionModel, interface: &[u32], output: bool) -> (u32, u32) {
        let variables = interface.iter().filter(|id| self.outputs.get(id) == Some(&output));
        let (mut taken, mut components) = (BTreeSet::new(), 0);
        for &variable in variables.collect::<BTreeSet<_>>() {
            let ty = self.type_of(model, variable, output);
            taken.extend(self.locations(variable, ty).take(1024));
            components += if self.is_built_in(variable, ty) { self.components(ty) } else { 0 };
        }
        (taken.last().map_or(0, |last| last + 1), taken.len() as u32 + components.div_ceil(4))
    }
}

pub(super) fn entry_points(words: &[u32]) -> Vec<EntryPoint> {
    const INPUT: u32 = StorageClass::Input as u32;
    const OUTPUT: u32 = StorageClass::Output as u32;
    let mut module = Module::default();
    let mut entries = Vec::new();
    for (op, operands) in
        instructions(words).filter_map(|(op, operands)| Some((Op::from_u32(op)?, operands)))
    {
        match (op, operands) {
            (Op::EntryPoint, [model, _, rest @ ..]) => {
                let name = rest.iter().take_while(|word| *word >> 24 != 0).count();
                let interface = rest.get(name + 1..).unwrap_or_default();
                entries.extend(ExecutionModel::from_u32(*model).map(|model| (model, interface)));
            }
            (Op::Decorate, &[id, decoration, ref value @ ..]) => {
                module.decorations.insert(((id, None), decoration), *value.first().unwrap_or(&0));
            }
            (Op::MemberDecorate, &[id, member, decoration, value]) => {
                module.decorations.insert(((id, Some(member)), decoration), value);
            }
            (
                Op::TypeInt
                | Op::TypeFloat
                | Op::TypeVector
                | Op::TypeMatrix
                | Op::TypeArray
                | Op::TypeStruct
                | Op::TypePointer,
                [id, rest @ ..],
            )
            | (Op::Constant | Op::SpecConstant, [_, id, rest @ ..]) => {
                module.declared.insert(*id, (op, rest));
            }
            (Op::Variable, &[ty, id, class @ (INPUT | OUTPUT), ref initializer @ ..]) => {
                let Some((_, &[_, pointee])) = module.declared.get(&ty).copied() else { continue };
                module.pointers.insert(id, (id, pointee));
                module.outputs.insert(id, class == OUTPUT);
                initializer.iter().for_each(|_| module.access(id));
            }
            (
                Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject,
                [_, id, base, indices @ ..],
            ) => module.follow(*id, *base, indices),
            (Op::Load, [_, _, pointer, ..]) | (Op::Store, [pointer, ..]) => module.access(*pointer),
            (Op::CopyMemory, &[target, source, ..]) => {
                [target, source].into_iter().for_each(|it| module.access(it))
            }
            _ => {}
        }
    }
    let entry_point = |(model, interface): (ExecutionModel, &[u32])| EntryPoint {
        model,
        built_ins: interface
            .iter()
            .filter_map(|id| module.used.get(id))
            .flatten()
            .copied()
            .collect(),
        locations: [false, true].map(|output| module.count(model, interface, output).0),
        with_built_ins: [false, true].map(|output| module.count(model, interface, output).1),
    };
    entries.into_iter().map(entry_point).collect()
}
