//! Follows textures and samplers from their variables to where they meet.
//!
//! Each function is read once, callees first. A use that names a parameter is *open*, and every
//! call restates it in the caller's terms. One that names only variables is *closed* and goes no
//! further. So the work follows the number of calls, and not the number of paths through them.

use std::cell::Cell;
use std::collections::BTreeSet;

use rspirv::spirv::{Op, StorageClass};

use crate::error::{Error, Result};
use crate::limits;
use crate::module::{EntryPoint, Id, IdMap, Instruction, Module, Pointers};

/// What a variable or parameter holds, alone or in an array.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Texture,
    Sampler,
    Combined,
}

/// Where a texture or sampler comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Origin {
    /// A global variable or a parameter; 0 for nothing.
    pub root: Id,
    /// The index into it, if it is an array and one element is meant; else 0.
    pub index: Id,
}

/// A texture with a sampler, with nothing, or with itself if it is a combined sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Use {
    pub texture: Origin,
    pub sampler: Origin,
    /// The type of the image once sampled, which tells a shadow lookup. 0 for a combined sampler.
    pub image: Id,
}

impl Use {
    pub fn is_combined(self) -> bool {
        self.image == 0
    }
}

#[derive(Clone, Copy, Default)]
struct Value {
    origin: Origin,
    /// Whether it is a sampled image or came out of one, and so is counted already.
    sampled: bool,
}

/// The uses in one function, each once and in order.
#[derive(Clone, Default)]
pub(crate) struct Uses {
    pub open: Vec<Use>,
    pub closed: Vec<Use>,
}

pub(crate) struct Trace<'m, 'a> {
    module: &'m Module<'a>,
    /// The pointers to textures and samplers, and what was loaded through them.
    pointers: Pointers<'m, 'a, Value>,
    /// The word of a call that holds each parameter's argument.
    arguments: IdMap<u32>,
    /// By function index.
    pub uses: Vec<Uses>,
    /// How many uses have been restated for a caller or gathered for an entry point.
    passed: Cell<usize>,
}

/// What a value of type `ty` holds or points to. Storage images and attachments are not textures.
fn kind(module: &Module, ty: Id) -> Option<Kind> {
    let inst = module.def(module.innermost(module.pointee(ty).unwrap_or(ty)))?;
    match inst.op() {
        Op::TypeImage if inst.word(7) != 2 => Some(Kind::Texture),
        Op::TypeSampler => Some(Kind::Sampler),
        Op::TypeSampledImage => Some(Kind::Combined),
        _ => None,
    }
}

impl<'m, 'a> Trace<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Result<Self> {
        let functions = module.functions();
        let uses = vec![Uses::default(); functions.len()];
        let mut trace = Trace {
            module,
            pointers: Pointers::new(module),
            arguments: module.id_map(),
            uses,
            passed: Cell::new(0),
        };
        let class = StorageClass::UniformConstant as u32;
        module.variables().filter(|inst| inst.word(3) == class).for_each(|inst| trace.root(inst));

        for function in module.call_order(functions.iter().map(|function| function.id))? {
            for (word, parameter) in (4..).zip(module.parameters(function)) {
                trace.arguments.set(parameter.word(2), word);
                trace.root(parameter);
            }
            let mut found = BTreeSet::new();
            for inst in module.body(function) {
                if !trace.may_matter(inst) {
                    continue;
                }
                if inst.is(Op::FunctionCall) {
                    let open = trace.callee_uses(inst);
                    trace.pass_on(open, inst)?;
                    for &used in open {
                        found.insert(trace.key(trace.at_call(inst, used)?));
                    }
                } else if let Some(used) = trace.direct(inst)? {
                    found.insert(trace.key(used));
                }
                trace.follow(inst);
            }
            let (open, closed) = found.into_iter().partition(|&used| trace.is_open(used));
            trace.uses[function] = Uses { open, closed };
        }
        Ok(trace)
    }

    /// Whether `inst` can use or hand on a texture or sampler. Most instructions stop here.
    #[inline]
    fn may_matter(&self, inst: Instruction) -> bool {
        use Op::*;
        const ALWAYS: [Op; 8] = [
            FunctionCall,
            SampledImage,
            ImageFetch,
            ImageSparseFetch,
            ImageQuerySize,
            ImageQuerySizeLod,
            ImageQueryLevels,
            ImageQuerySamples,
        ];
        self.is_traced(inst.word(3)) || ALWAYS.iter().any(|&op| inst.is(op))
    }

    /// Whether `id` has an origin.
    #[inline]
    pub fn is_traced(&self, id: Id) -> bool {
        self.pointers.has(id)
    }

    fn root(&mut self, inst: Instruction) {
        if let Some(kind) = kind(self.module, inst.word(1)) {
            let origin = Origin { root: inst.word(2), index: 0 };
            self.pointers.add_root(origin.root, Value { origin, sampled: kind == Kind::Combined });
        }
    }

    /// Gives the result of `inst` the origin of the texture or sampler that it hands on.
    #[inline]
    fn follow(&mut self, inst: Instruction) {
        let (result, operand) = (inst.word(2), inst.word(3));
        match inst.op() {
            Op::Load | Op::Image => self.pointers.alias(result, operand),
            Op::SampledImage if self.is_traced(operand) => {
                self.pointers.add_root(result, Value { sampled: true, ..self.value(operand) });
            }
            _ => _ = self.pointers.follow(inst),
        }
    }

    #[inline]
    fn value(&self, id: Id) -> Value {
        self.pointers.get(id).map_or_else(Value::default, |pointer| {
            let Value { origin, sampled } = *pointer.data;
            let index = pointer.path.first().copied().unwrap_or(origin.index);
            Value { origin: Origin { index, ..origin }, sampled }
        })
    }

    /// The use that `inst` makes by itself.
    #[inline]
    pub fn direct(&self, inst: Instruction) -> Result<Option<Use>> {
        use Op::*;
        let module = self.module;
        let operand = inst.word(3);
        Ok(match inst.op() {
            SampledImage => {
                let image = module.image(inst.word(1));
                let image =
                    image.ok_or_else(|| module.invalid(inst, "it gives no sampled image"))?;
                let (texture, sampler) =
                    (self.need(inst, operand)?, self.need(inst, inst.word(4))?);
                Some(Use { texture, sampler, image: image.id() })
            }
            Load if self.is_traced(operand) && !self.is_separate(operand) => {
                let origin = self.origin(operand);
                Some(Use { texture: origin, sampler: origin, image: 0 })
            }
            ImageFetch | ImageSparseFetch | ImageQuerySize | ImageQuerySizeLod
            | ImageQueryLevels | ImageQuerySamples
                if !self.value(operand).sampled =>
            {
                let ty = module.type_of(operand).unwrap_or(0);
                match kind(module, ty) {
                    Some(Kind::Texture) => {
                        let texture = self.need(inst, operand)?;
                        Some(Use { texture, sampler: Origin::default(), image: ty })
                    }
                    _ => None,
                }
            }
            _ => None,
        })
    }

    /// The open uses of the function that `call` calls.
    pub fn callee_uses(&self, call: Instruction) -> &[Use] {
        self.module.function_index(call.word(3)).map_or(&[], |callee| &self.uses[callee].open)
    }

    /// An open use of the callee, in the terms of its caller.
    pub fn at_call(&self, call: Instruction, used: Use) -> Result<Use> {
        let restate = |origin: Origin| -> Result<Origin> {
            let Some(argument) = self.argument(call, origin) else { return Ok(origin) };
            let argument = self.need(call, argument)?;
            Ok(if origin.index == 0 {
                argument
            } else {
                Origin { index: origin.index, ..argument }
            })
        };
        Ok(Use { texture: restate(used.texture)?, sampler: restate(used.sampler)?, ..used })
    }

    /// What `call` passes for `origin`, if that is a parameter.
    pub fn argument(&self, call: Instruction, origin: Origin) -> Option<Id> {
        Some(self.arguments.get(origin.root)).filter(|&at| at != 0).map(|at| call.word(at as usize))
    }

    /// `used` as a function lists it. Indices stay only where a caller could apply them all.
    pub fn key(&self, used: Use) -> Use {
        let is_fixed = |origin: Origin| match origin.index {
            0 => self.array(origin.root).is_none(),
            index => self.module.def(index).is_some_and(|index| index.op().is_constant()),
        };
        if self.is_open(used) && is_fixed(used.texture) && is_fixed(used.sampler) {
            return used;
        }
        let whole = |origin| Origin { index: 0, ..origin };
        Use { texture: whole(used.texture), sampler: whole(used.sampler), ..used }
    }

    pub fn is_open(&self, used: Use) -> bool {
        self.arguments.get(used.texture.root) != 0 || self.arguments.get(used.sampler.root) != 0
    }

    /// The array type of a variable or parameter that holds or points to one.
    pub fn array(&self, root: Id) -> Option<Instruction<'a>> {
        let ty = self.module.type_of(root)?;
        let ty = self.module.pointee(ty).unwrap_or(ty);
        self.module.element(ty).and(self.module.def(ty))
    }

    /// Where the value or pointer `id` comes from.
    #[inline]
    pub fn origin(&self, id: Id) -> Origin {
        self.value(id).origin
    }

    /// Whether `id` is a separate texture or sampler, or points to one.
    #[inline]
    pub fn is_separate(&self, id: Id) -> bool {
        self.pointers.get(id).is_some_and(|pointer| !pointer.data.sampled)
    }

    fn need(&self, inst: Instruction, id: Id) -> Result<Origin> {
        Some(self.origin(id)).filter(|origin| origin.root != 0).ok_or_else(|| {
            let why = format!(
                "%{id} does not come straight from a descriptor or a parameter; if this was HLSL, \
                 run spirv-opt --legalize-hlsl first"
            );
            self.module.unsupported(inst, why)
        })
    }

    /// The closed uses of every function that `entry` runs.
    pub fn reached(&self, entry: EntryPoint) -> Result<BTreeSet<Use>> {
        let functions = self.module.call_order([entry.function()])?;
        let closed = functions.iter().map(|&function| &self.uses[function].closed);
        closed.clone().try_for_each(|uses| self.pass_on(uses, entry.0))?;
        Ok(closed.flatten().copied().collect())
    }

    /// Counts work that can grow faster than the module: many uses, handed to many places.
    fn pass_on(&self, uses: &[Use], to: Instruction) -> Result<()> {
        self.passed.set(self.passed.get() + uses.len());
        if self.passed.get() > limits::PAIRS_PASSED {
            let what = "texture and sampler pairs in all calls and entry points";
            return Err(Error::limit(what, limits::PAIRS_PASSED).at(self.module.site(to)));
        }
        Ok(())
    }
}
