//! Turns gather offsets that the driver lacks into gathers that it has.
//!
//! The offset moves the coordinate instead (see `shift`), which leaves wrapping, borders, swizzles
//! and depth comparison to the sampler. A gather with four offsets becomes four gathers. Small
//! constants among them move the coordinate too, because SwiftShader's own `ConstOffset` misses by
//! a texel at about half of all texel centres unless the size is a power of two.

pub(crate) mod offset;
mod shift;

use std::ops::RangeInclusive;

use rspirv::spirv::{Capability, ImageOperands, Op};

use self::offset::{Access, GATHER_QCOM, Lookup};
use self::shift::Shifter;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Module, Section, capabilities, instructions};
use crate::rewrite::Step;

/// The gather offsets that a shader may use once this pass has run.
pub const OFFSETS: RangeInclusive<i32> = -32..=31;

/// What the driver's own gathers can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Driver {
    /// Whether it has `shaderImageGatherExtended`.
    pub extended: bool,
    /// Its `minTexelGatherOffset`.
    pub min_offset: i32,
    /// Its `maxTexelGatherOffset`.
    pub max_offset: i32,
}

impl Default for Driver {
    fn default() -> Self {
        Driver { extended: false, min_offset: -8, max_offset: 7 }
    }
}

impl Driver {
    /// A driver whose gathers must get no offset at all. If it is `extended`, other lookups keep
    /// their run-time offsets.
    pub fn without_offsets(extended: bool) -> Self {
        Driver { extended, min_offset: 0, max_offset: 0 }
    }

    fn takes_no_offsets(self) -> bool {
        self == Driver::without_offsets(self.extended)
    }

    /// Whether it can take `offset`, whatever its value turns out to be.
    fn reaches(self, module: &Module, offset: Id) -> bool {
        let range = self.min_offset..=self.max_offset;
        offset::components(module, offset).all(|value| match value {
            Some(value) => range.contains(&value),
            None => self.reaches_all(),
        })
    }

    fn reaches_all(self) -> bool {
        self.min_offset <= *OFFSETS.start() && self.max_offset >= *OFFSETS.end()
    }

    fn lacks_nothing(self) -> bool {
        self.extended && self.reaches_all()
    }

    /// What the driver lacks to run `lookup` as written.
    pub(crate) fn lacks(self, module: &Module, lookup: Lookup) -> Option<&'static str> {
        if !self.extended && lookup.operand != ImageOperands::CONST_OFFSET {
            return Some(if lookup.has_four() {
                "four offsets at once"
            } else {
                "a run-time offset"
            });
        }
        let in_reach = match lookup.offsets(module) {
            _ if lookup.access != Access::Gather => true,
            _ if self.takes_no_offsets() => false,
            [] => self.reaches_all(),
            offsets => offsets.iter().all(|&offset| self.reaches(module, offset)),
        };
        (!in_reach).then_some("an offset that may be outside the driver's limits")
    }
}

/// Whether the module has the capability and the driver lacks any of it, or a gather has an offset.
pub fn needed(words: &[u32], driver: Driver) -> bool {
    let extended = Capability::ImageGatherExtended as u32;
    // The first word of a gather that is long enough for image operands. Testing every word for that
    // needs no branch, and is several times quicker than stepping from instruction to instruction.
    let may_start_one = |word: u32| {
        let is = |op: Op| word & 0xffff == op as u32;
        let dense = is(Op::ImageGather) | is(Op::ImageDrefGather);
        let sparse = is(Op::ImageSparseGather) | is(Op::ImageSparseDrefGather);
        (dense | sparse | (word as u16 == GATHER_QCOM)) & (word >> 16 >= 7)
    };
    !driver.lacks_nothing() && capabilities(words).any(|inst| inst.word(1) == extended)
        || words.iter().fold(false, |any, &word| any | may_start_one(word))
            && instructions(words)
                .any(|inst| may_start_one(inst.word(0)) && Lookup::of(inst).is_some())
}

pub(crate) fn step(step: &mut Step, &driver: &Driver) -> Result<()> {
    step.run_if(|words| needed(words, driver), |module| run(module, driver))
}

fn run(module: &Module, driver: Driver) -> Result<Option<Vec<u32>>> {
    if driver.lacks_nothing() {
        return Ok(None);
    }
    let editor = Editor::new(module);
    let mut pass = Lowering { module, editor, shifter: Shifter::default(), words: Vec::new() };
    let declared = module.has_capability(Capability::ImageGatherExtended);
    let mut keep_capability = driver.extended && !driver.takes_no_offsets();
    for inst in module.section(Section::Functions) {
        match Lookup::of(inst) {
            Some(lookup) if driver.lacks(module, lookup).is_some() => pass.lower(lookup)?,
            Some(lookup) => keep_capability |= lookup.operand != ImageOperands::CONST_OFFSET,
            None if !declared || inst.is_known() || inst.opcode() == GATHER_QCOM => {}
            None if module.images_used(inst).is_empty() => {}
            None => {
                let why = "it is an unknown use of an image, and may have an offset";
                return Err(module.unsupported(inst, why));
            }
        }
    }
    if declared && !keep_capability {
        pass.editor.remove_capability(Capability::ImageGatherExtended);
    }
    pass.editor.finish()
}

struct Lowering<'m, 'a> {
    module: &'m Module<'a>,
    editor: Editor<'m, 'a>,
    shifter: Shifter,
    /// The instruction being written.
    words: Vec<u32>,
}

impl<'a> Lowering<'_, 'a> {
    fn lower(&mut self, lookup: Lookup<'a>) -> Result<()> {
        let inst = lookup.inst;
        if lookup.operand.bits().count_ones() > 1 || lookup.value() == 0 {
            return Err(self.module.invalid(inst, "it must have one offset operand"));
        }
        if inst.opcode() == GATHER_QCOM {
            let why = "the driver cannot take this offset, and only a 2x2 gather's can be moved";
            return Err(self.module.unsupported(inst, why));
        }
        self.editor.replace(inst);
        match (lookup.access, lookup.has_four()) {
            (Access::Gather, true) => self.four_gathers(lookup),
            (Access::Gather, false) => self.gather(lookup, lookup.value(), inst.word(2)),
            (_, true) => Err(self.module.invalid(inst, "only a gather can have four offsets")),
            (_, false) => self.other(lookup),
        }
    }

    /// Writes the gather of `lookup` at one `offset`, as `result`.
    fn gather(&mut self, lookup: Lookup, offset: Id, result: Id) -> Result<()> {
        let coordinate = self.shifter.shift(self.module, &mut self.editor, lookup, offset)?;
        lookup.respell(&mut self.words, coordinate, None);
        self.words[1] = result;
        self.editor.emit(lookup.inst.op(), &self.words);
        Ok(())
    }

    /// Each of the four offsets gives the texel (i0, j0) of its own gather, which comes last in it.
    fn four_gathers(&mut self, lookup: Lookup<'a>) -> Result<()> {
        let (module, inst) = (self.module, lookup.inst);
        let (ty, result) = (inst.word(1), inst.word(2));
        let sparse = module.def_as(ty, Op::TypeStruct).map(|pair| (pair.word(2), pair.word(3)));
        let texels_type = sparse.map_or(ty, |(_, texels)| texels);
        let offset_type = module.type_of(lookup.value()).and_then(|array| module.element(array));
        let (Some(texel), Some(offset_type)) = (module.number(texels_type), offset_type) else {
            return Err(module.invalid(inst, "it must give a vector from an array of offsets"));
        };

        let (mut gathers, mut texels) = ([0; 4], [0; 4]);
        for index in 0..4 {
            let offset = lookup.offsets(module).get(index).copied().unwrap_or_else(|| {
                let element = [lookup.value(), index as u32];
                self.editor.value(Op::CompositeExtract, offset_type, &element)
            });
            let gather = self.editor.id();
            self.gather(lookup, offset, gather)?;
            let last = if sparse.is_some() { &[gather, 1, 3][..] } else { &[gather, 3] };
            texels[index] = self.editor.value(Op::CompositeExtract, texel.component, last);
            gathers[index] = gather;
            self.editor.inherit(result, gather);
            self.editor.inherit(result, texels[index]);
        }

        let editor = &mut self.editor;
        let Some((code_type, _)) = sparse else {
            editor.emit_parts(Op::CompositeConstruct, &[&[ty, result], &texels]);
            return Ok(());
        };
        let texels = editor.value(Op::CompositeConstruct, texels_type, &texels);
        editor.inherit(result, texels);
        // Residency codes are opaque, so they cannot be merged: keep the first that is not resident.
        let boolean = editor.ty(Op::TypeBool, &[]);
        let mut code = editor.value(Op::CompositeExtract, code_type, &[gathers[0], 0]);
        for &gather in &gathers[1..] {
            let resident = editor.value(Op::ImageSparseTexelsResident, boolean, &[code]);
            let next = editor.value(Op::CompositeExtract, code_type, &[gather, 0]);
            code = editor.value(Op::Select, code_type, &[resident, next, code]);
        }
        editor.emit(Op::CompositeConstruct, &[ty, result, code, texels]);
        Ok(())
    }

    /// Rewrites a lookup that is no gather. With `maintenance8`, the capability allows `Offset`
    /// there too.
    fn other(&mut self, lookup: Lookup) -> Result<()> {
        let (module, inst) = (self.module, lookup.inst);
        let (coordinate, offset) = (inst.word(lookup.coordinate_at()), lookup.value());
        if module.def(offset).is_some_and(|def| def.op().is_constant()) {
            lookup.respell(&mut self.words, coordinate, Some(offset));
        } else if lookup.access == Access::Fetch {
            let moved = shift::add(module, &mut self.editor, inst, coordinate, offset)?;
            lookup.respell(&mut self.words, moved, None);
        } else {
            let why = "a run-time offset on a filtered lookup is in texels of levels that only \
                       the sampler knows";
            return Err(module.unsupported(inst, why));
        }
        self.editor.emit(inst.op(), &self.words);
        Ok(())
    }
}
