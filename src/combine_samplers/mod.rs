//! Replaces separate textures and samplers with one combined sampler for each pair, for a GLES
//! back end. Vulkan drivers never need it.
//!
//! A pair of variables becomes a variable (`declare`). A pair that names a parameter becomes a
//! parameter, so no function is copied however many callers it has.

mod declare;

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, Dim, Op, StorageClass};

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, IdMap, Instruction, Module, Scalar, Section, declarations};
use crate::pairs::Pair;
use crate::pairs::trace::{Origin, Trace, Use};

/// The decorations that a combined sampler is given, or has no need of. Any other, such as
/// `WeightTextureQCOM`, may change what kind of descriptor a variable is.
const ORDINARY: [Decoration; 14] = {
    use Decoration::*;
    [
        DescriptorSet,
        Binding,
        Location,
        NonUniform,
        RelaxedPrecision,
        Restrict,
        Aliased,
        Volatile,
        Coherent,
        NonWritable,
        NonReadable,
        Uniform,
        UserSemantic,
        UserTypeGOOGLE,
    ]
};

/// A combined sampler that the pass declared, and what to bind to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Combined {
    /// Its descriptor set, which is the texture's.
    pub set: u32,
    /// Its binding: the lowest that was free once the separate variables were gone.
    pub binding: u32,
    /// Its variable's name.
    pub name: String,
    /// What it stands for. Where there is no sampler, any will do.
    pub pair: Pair,
    /// The length of the array of textures: 1 if it is no array, 0 if the module does not fix it.
    pub textures: u32,
    /// The length of the array of samplers, likewise. Element `t * samplers + s` holds texture `t`
    /// with sampler `s`.
    pub samplers: u32,
}

/// Whether the module declares an image or a sampler at all.
pub fn needed(words: &[u32]) -> bool {
    declarations(words).any(|inst| inst.is(Op::TypeImage) || inst.is(Op::TypeSampler))
}

pub(crate) fn run(module: &Module, map: &mut Vec<Combined>) -> Result<Option<Vec<u32>>> {
    let trace = Trace::new(module)?;
    let mut pass = Combining {
        module,
        trace: &trace,
        editor: Editor::new(module),
        places: BTreeMap::new(),
        arrays: BTreeMap::new(),
        kept: Vec::new(),
        debug_info: module.debug_info(),
        non_uniform: module.id_map(),
    };
    for variable in module.variables() {
        pass.remove_if_separate(variable)?;
    }
    *map = pass.declare_variables()?;
    for function in 0..module.functions().len() {
        pass.declare_parameters(function)?;
    }
    for inst in module.section(Section::Functions) {
        if inst.tail(1).iter().any(|&word| trace.is_traced(word)) {
            pass.rewrite(inst)?;
        }
    }
    pass.editor.finish()
}

struct Combining<'t, 'm, 'a> {
    module: &'m Module<'a>,
    trace: &'t Trace<'m, 'a>,
    editor: Editor<'m, 'a>,
    /// The variable or parameter for each use, by its [`Trace::key`].
    places: BTreeMap<Use, Id>,
    /// The array type of each element type and length; 0 is the length of a run-time array.
    arrays: BTreeMap<(Id, Id), Id>,
    /// For each function, which of its parameters stay.
    kept: Vec<Vec<bool>>,
    debug_info: Option<Id>,
    /// The textures and samplers that are `NonUniform`, or come from something that is.
    non_uniform: IdMap<bool>,
}

impl Combining<'_, '_, '_> {
    /// Whether `id` is a separate texture or sampler that goes.
    #[inline]
    fn goes(&self, id: Id) -> bool {
        self.trace.is_separate(id) && !self.stays(self.trace.origin(id).root)
    }

    /// Whether a texture stays separate: SPIR-V 1.6 has no sampled image of a texel buffer.
    fn stays(&self, root: Id) -> bool {
        let module = self.module;
        let held = || {
            Some(module.innermost(module.type_of(root).map(|ty| module.pointee(ty).unwrap_or(ty))?))
        };
        module.version() >= (1, 6)
            && held()
                .and_then(|ty| module.image(ty))
                .is_some_and(|image| image.has_dim(Dim::DimBuffer))
    }

    /// Whether a use gets a combined sampler of its own.
    fn is_new(&self, used: &Use) -> bool {
        !used.is_combined() && !self.stays(used.texture.root)
    }

    fn remove_if_separate(&mut self, inst: Instruction) -> Result<bool> {
        let module = self.module;
        let Some(id) = inst.result().filter(|&id| self.goes(id)) else { return Ok(false) };
        if (inst.is(Op::Variable) || inst.is(Op::FunctionParameter))
            && let Some(lost) =
                module.decorations(id).find(|it| !ORDINARY.iter().any(|&d| it.is(d)))
        {
            let why =
                "it marks a texture or sampler for a use that a combined sampler cannot serve";
            return Err(module.unsupported(lost.inst, why));
        }
        self.editor.delete(id);
        Ok(true)
    }

    fn rewrite(&mut self, inst: Instruction) -> Result<()> {
        let module = self.module;
        let result = inst.result().unwrap_or(0);
        let is_decorated = |id| module.is_non_uniform(id);
        if self.trace.is_traced(result)
            && (self.non_uniform.get(inst.word(3)) || is_decorated(result))
        {
            self.non_uniform.set(result, true);
        }
        if self.remove_if_separate(inst)? {
            return Ok(());
        }
        if inst.is(Op::FunctionCall) {
            return self.call(inst);
        }
        let Some(used) = self.trace.direct(inst)?.filter(|used| self.is_new(used)) else {
            return self.check_unaffected(inst);
        };

        let operand = inst.word(3);
        if inst.is(Op::SampledImage) {
            let non_uniform = self.non_uniform.get(result) || self.non_uniform.get(inst.word(4));
            self.editor.replace(inst);
            let pointer = self.pointer(inst, used, non_uniform)?;
            self.editor.emit(Op::Load, &[inst.word(1), result, pointer]);
            if non_uniform && !is_decorated(result) {
                self.editor.decorate(result, Decoration::NonUniform, &[]);
            }
        } else {
            let non_uniform = self.non_uniform.get(operand);
            self.editor.before(inst);
            let pointer = self.pointer(inst, used, non_uniform)?;
            let ty = self.editor.ty(Op::TypeSampledImage, &[used.image]);
            let sampled = self.value(Op::Load, ty, &[pointer], non_uniform);
            let image = self.value(Op::Image, used.image, &[sampled], non_uniform);
            self.editor.set_word(inst, 3, image);
        }
        Ok(())
    }

    /// Fails if `inst` uses a removed texture or sampler. Debug information may, since the editor
    /// updates that.
    fn check_unaffected(&self, inst: Instruction) -> Result<()> {
        if !inst.tail(1).iter().any(|&word| self.goes(word)) {
            return Ok(());
        }
        let mut affected = !inst.is_known();
        inst.for_each_id(|_, id| affected |= self.goes(id));
        let is_debug = || inst.is(Op::ExtInst) && Some(inst.word(3)) == self.debug_info;
        if affected && !is_debug() {
            return Err(self.module.unsupported(inst, "it needs a separate texture or sampler"));
        }
        Ok(())
    }

    /// Drops the arguments whose parameters went, and adds one for each pair of the callee.
    fn call(&mut self, call: Instruction) -> Result<()> {
        let (module, trace) = (self.module, self.trace);
        let Some(callee) = module.function_index(call.word(3)) else { return Ok(()) };
        let passed = self.kept[callee].iter().zip(call.tail(4));
        let mut arguments: Vec<Id> = passed.filter(|(kept, _)| **kept).map(|(_, &id)| id).collect();
        if self.kept[callee].len() != call.tail(4).len()
            || arguments.iter().any(|&argument| self.goes(argument))
        {
            return Err(module.invalid(call, "its arguments do not fit the parameters"));
        }
        let pairs: Vec<_> = trace.uses[callee].open.iter().filter(|u| self.is_new(u)).collect();
        if pairs.is_empty() && arguments.len() == call.tail(4).len() {
            return Ok(());
        }
        self.editor.replace(call);
        for &used in pairs {
            let passed = [used.texture, used.sampler].map(|side| trace.argument(call, side));
            let non_uniform = passed.into_iter().flatten().any(|id| self.non_uniform.get(id));
            arguments.push(self.pointer(call, trace.at_call(call, used)?, non_uniform)?);
        }
        self.editor.emit_parts(Op::FunctionCall, &[&call.words()[1..4], &arguments]);
        Ok(())
    }

    /// A pointer to the combined sampler of `used`, or to the whole array if it has no indices.
    fn pointer(&mut self, inst: Instruction, used: Use, non_uniform: bool) -> Result<Id> {
        let (module, key) = (self.module, self.trace.key(used));
        let place = self.places.get(&key).copied();
        let place =
            place.ok_or_else(|| module.invalid(inst, "it uses another function's value"))?;
        if key == used {
            return Ok(place);
        }
        let is_whole = |side: Origin| side.index == 0 && self.trace.array(side.root).is_some();
        if is_whole(used.texture) || is_whole(used.sampler) {
            let why = "the caller picks from one array and the callee, by a run-time index, from \
                       the other";
            return Err(module.unsupported(inst, why));
        }
        let index = match (used.texture.index, used.sampler.index) {
            (index, 0) | (0, index) => index,
            (texture, sampler) => {
                self.flatten(texture, self.length(used.sampler.root), sampler, non_uniform)
            }
        };
        let sampled = self.editor.ty(Op::TypeSampledImage, &[used.image]);
        let ty = self.editor.pointer(StorageClass::UniformConstant, sampled);
        Ok(self.value(Op::AccessChain, ty, &[place, index], non_uniform))
    }

    /// `texture * samplers + sampler`, as a constant if it can be, since GLES 3.0 takes no other.
    fn flatten(&mut self, texture: Id, samplers: u32, sampler: Id, non_uniform: bool) -> Id {
        let module = self.module;
        if let Some((t, s)) = module.integer(texture).zip(module.integer(sampler)) {
            return self.editor.int(t.wrapping_mul(samplers.into()).wrapping_add(s) as i32);
        }
        let int = self.editor.scalar(Scalar::Signed);
        let [texture, sampler] = [texture, sampler].map(|index| match module.number_of(index) {
            Some(number) if number.width != 32 => self.editor.value(Op::SConvert, int, &[index]),
            _ => index,
        });
        let samplers = self.editor.int(samplers as i32);
        let first = self.editor.value(Op::IMul, int, &[texture, samplers]);
        self.value(Op::IAdd, int, &[first, sampler], non_uniform)
    }

    fn value(&mut self, op: Op, ty: Id, operands: &[Id], non_uniform: bool) -> Id {
        let id = self.editor.value(op, ty, operands);
        if non_uniform {
            self.editor.decorate(id, Decoration::NonUniform, &[]);
        }
        id
    }
}
