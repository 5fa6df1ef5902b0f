//! Keeps built-ins right when the layer cuts a draw into single primitives.
//!
//! Each piece of a cut draw is a draw of its own to the driver, which counts primitives, instances
//! and draws from the start again. The pass adds back what is missing, from a uniform block that
//! the layer fills for each piece. It may run again with another share of that block, and the shares
//! add up: several mends may each cut the draws of the one before.

mod geometry;

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};

pub use self::geometry::{Geometry, Output};
use crate::DrawData;
use crate::Pass;
pub use crate::Stage;
use crate::editor::{DrawBlock, Editor};
use crate::error::Result;
use crate::module::{
    BuiltInInput, EntryPoint, Id, Module, Pointer, PointerUse, Pointers, Scalar, Section,
};

/// The name of the uniform block, by which and its offset the pass also knows its own output.
const BLOCK_NAME: &str = "vkmend_piece";
/// The built-ins for the fields of [`Piece`] from the second on.
const FIELDS: [BuiltIn; 5] = [
    BuiltIn::PrimitiveId,
    BuiltIn::BaseVertex,
    BuiltIn::BaseInstance,
    BuiltIn::DrawIndex,
    BuiltIn::InstanceIndex,
];

/// What an entry point depends on that cutting a draw would change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    /// It reads `PrimitiveId`.
    pub primitive_id: bool,
    /// It reads `FrontFacing`.
    pub front_facing: bool,
    /// It reads barycentric coordinates or per-vertex inputs, which depend on the order of vertices.
    pub barycentrics: bool,
    /// It reads `BaseVertex`.
    pub base_vertex: bool,
    /// It reads `BaseInstance`.
    pub base_instance: bool,
    /// It reads `DrawIndex`.
    pub draw_index: bool,
    /// It reads `InstanceIndex`.
    pub instance_index: bool,
    /// It has the `Xfb` execution mode.
    pub transform_feedback: bool,
    /// It has the output `Layer`.
    pub layer: bool,
    /// It is a geometry shader.
    pub geometry: Option<Geometry>,
}

/// Which entry point to rewrite, and where it finds its [`Piece`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// The entry point's stage.
    pub stage: Stage,
    /// The entry point's name.
    pub entry_point: String,
    /// The descriptor set of the uniform block.
    pub set: u32,
    /// The binding of the uniform block.
    pub binding: u32,
    /// Where the [`Piece`] starts in the block, in bytes: a multiple of 16.
    pub offset: u32,
    /// Whether a fragment shader first discards all but [`Piece::only_primitive`]. This needs the
    /// `Geometry` capability. A geometry shader emits only for that, and only [`Piece::only_output`].
    pub select: bool,
}

/// The uniform block that describes one piece of a draw. A field with a built-in's name is added
/// to that built-in.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Piece {
    /// With [`Options::select`], the driver's `PrimitiveId` to keep, or a negative number for all.
    pub only_primitive: i32,
    /// Added to `PrimitiveId`.
    pub primitive_id: i32,
    /// Added to `BaseVertex`.
    pub base_vertex: i32,
    /// Added to `BaseInstance`.
    pub base_instance: i32,
    /// Added to `DrawIndex`.
    pub draw_index: i32,
    /// Added to `InstanceIndex`.
    pub instance_index: i32,
    /// With [`Options::select`], the [`Output::word`] of the primitive to emit, or zero for all.
    pub only_output: u32,
}

impl Piece {
    /// The contents of the block.
    pub fn words(self) -> [u32; 7] {
        [
            self.only_primitive,
            self.primitive_id,
            self.base_vertex,
            self.base_instance,
            self.draw_index,
            self.instance_index,
            self.only_output.cast_signed(),
        ]
        .map(i32::cast_unsigned)
    }
}

/// What that entry point depends on. An input counts if the entry point lists it.
pub fn uses(words: &[u32], stage: Stage, entry_point: &str) -> Result<Uses> {
    let module = Module::parse(words).map_err(|error| error.in_pass(Pass::Cut))?;
    let entry = module.entry(stage, entry_point).map_err(|error| error.in_pass(Pass::Cut))?;
    let geometry = (stage == Stage::Geometry).then(|| Geometry::of(&module, entry));
    let mut uses = Uses {
        transform_feedback: module.has_mode(entry, ExecutionMode::Xfb),
        layer: module.built_in(entry, StorageClass::Output, BuiltIn::Layer).is_some(),
        geometry: geometry.transpose().map_err(|error| error.in_pass(Pass::Cut))?,
        ..Uses::default()
    };
    for &variable in entry.interface() {
        let ty = module.pointee_of(variable).map_or(0, |ty| module.innermost(ty));
        uses.barycentrics |= module.interface_decorations(variable, ty).any(|decorated| {
            decorated.is(Decoration::PerVertexKHR) || decorated.is(Decoration::ExplicitInterpAMD)
        });
        for input in module.built_ins(variable) {
            use BuiltIn::*;
            *match BuiltIn::from_u32(input.built_in) {
                Some(PrimitiveId) => &mut uses.primitive_id,
                Some(FrontFacing) => &mut uses.front_facing,
                Some(BaseVertex) => &mut uses.base_vertex,
                Some(BaseInstance) => &mut uses.base_instance,
                Some(DrawIndex) => &mut uses.draw_index,
                Some(InstanceIndex) => &mut uses.instance_index,
                Some(
                    BaryCoordKHR
                    | BaryCoordNoPerspKHR
                    | BaryCoordNoPerspAMD
                    | BaryCoordNoPerspCentroidAMD
                    | BaryCoordNoPerspSampleAMD
                    | BaryCoordSmoothAMD
                    | BaryCoordSmoothCentroidAMD
                    | BaryCoordSmoothSampleAMD
                    | BaryCoordPullModelAMD,
                ) => &mut uses.barycentrics,
                _ => continue,
            } = true;
        }
    }
    Ok(uses)
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let entry = module.entry(options.stage, &options.entry_point)?;
    let selects_output =
        options.select && options.stage == Stage::Geometry && geometry::emits(module, entry)?;
    let mut pass = Cut {
        module,
        options,
        entry,
        editor: if selects_output { Editor::for_entry(module, entry) } else { Editor::new(module) },
        block: None,
        users: Vec::new(),
    };
    let inputs = entry.interface().iter().map(|&variable| {
        let fields = module.built_ins(variable).filter_map(|input| {
            let field = FIELDS.iter().position(|&field| field as u32 == input.built_in)?;
            Some((field as u32 + 1, input))
        });
        (variable, fields.take(FIELDS.len()).collect::<ReadBuiltIns>())
    });
    let inputs = inputs.filter(|input| !input.1.is_empty());
    let own_blocks = own_blocks(module, options.offset).map(|block| (block, Vec::new()));
    let pointers = Pointers::find(module, inputs.chain(own_blocks), module.reached(entry)?);
    if pointers.uses().any(|it| it.pointer.data.is_empty()) {
        return Ok(None);
    }
    pointers.accesses().try_for_each(|access| pass.read(&access))?;
    if selects_output {
        let block = pass.block(module.entry_start(entry)?.0)?;
        geometry::select(&mut pass.editor, entry, block)?;
    } else if options.select && options.stage == Stage::Fragment {
        pass.select()?;
    }
    pass.editor.list_where_used(StorageClass::Uniform, pass.users)?;
    pass.editor.finish()
}

/// The blocks that an earlier run declared for the same share of the data.
fn own_blocks(module: &Module, offset: u32) -> impl Iterator<Item = Id> {
    let names = module.section(Section::Names);
    let blocks = names.filter(|it| it.is(Op::Name) && it.string_is(2, BLOCK_NAME));
    blocks.map(|name| name.word(1)).filter(move |&block| {
        let mut decorations =
            module.interface_decorations(block, module.pointee_of(block).unwrap_or(0));
        decorations.any(|it| it.is(Decoration::Offset) && it.value() == offset)
    })
}

/// The built-ins in a variable, each with its field of [`Piece`].
type ReadBuiltIns = Vec<(u32, BuiltInInput)>;

/// The built-ins that a pointer reaches: all of its variable's, or the member that it names.
fn behind(module: &Module, pointer: &Pointer<ReadBuiltIns>) -> ReadBuiltIns {
    let mut built_ins = pointer.data.clone();
    if let Some(&index) = pointer.path.first() {
        built_ins
            .retain_mut(|(_, input)| input.member.take().map(i64::from) == module.integer(index));
    }
    built_ins
}

struct Cut<'m, 'a> {
    module: &'m Module<'a>,
    options: &'m Options,
    entry: EntryPoint<'a>,
    editor: Editor<'m, 'a>,
    block: Option<DrawBlock>,
    /// (A function, the block) for each function that reads the block.
    users: Vec<(usize, Id)>,
}

impl Cut<'_, '_> {
    /// Adds the piece's share to the built-ins that an instruction reads.
    fn read(&mut self, access: &PointerUse<ReadBuiltIns>) -> Result<()> {
        let (module, inst) = (self.module, access.inst);
        let built_ins = behind(module, &access.pointer);
        let ty = module.pointee_of(inst.word(access.operand)).unwrap_or(0);
        let function = module.function_at(inst.offset()).unwrap_or(0);
        match (inst.op(), access.operand) {
            _ if built_ins.is_empty() => {}
            (Op::Load, 3) => {
                let raw = self.editor.replace(inst).value(Op::Load, ty, inst.tail(3));
                let value = self.adjust(raw, ty, built_ins, function)?;
                self.editor.emit(Op::CopyObject, &[ty, inst.word(2), value]);
            }
            (Op::CopyMemory, 2) => {
                let raw = self.editor.after(inst).value(Op::Load, ty, &[inst.word(2)]);
                let value = self.adjust(raw, ty, built_ins, function)?;
                self.editor.emit(Op::Store, &[inst.word(1), value]);
            }
            _ => {
                return Err(module.unsupported(inst, "it uses a built-in other than by loading it"));
            }
        }
        Ok(())
    }

    /// `value`, with the piece's share added to each of the `built_ins` in it.
    fn adjust(
        &mut self,
        mut value: Id,
        ty: Id,
        built_ins: ReadBuiltIns,
        function: usize,
    ) -> Result<Id> {
        for (field, input) in built_ins {
            let block = self.block(function)?;
            let share = self.editor.load_draw_word(block, field, Scalar::Signed);
            value = match input.member {
                None => self.editor.value(Op::IAdd, ty, &[value, share]),
                Some(member) => {
                    let part = self.editor.value(Op::CompositeExtract, input.ty, &[value, member]);
                    let sum = self.editor.value(Op::IAdd, input.ty, &[part, share]);
                    self.editor.value(Op::CompositeInsert, ty, &[sum, value, member])
                }
            };
        }
        Ok(value)
    }

    /// The block, for `function` to read.
    fn block(&mut self, function: usize) -> Result<DrawBlock> {
        let block = match self.block {
            Some(block) => block,
            None => {
                let &Options { set, binding, offset, .. } = self.options;
                let data = DrawData { set, binding, offset };
                self.editor.draw_block(self.entry, BLOCK_NAME, data, size_of::<Piece>())?
            }
        };
        self.block = Some(block);
        self.users.push((function, block.0));
        Ok(block)
    }

    /// Discards the fragments of every primitive but the chosen one.
    fn select(&mut self) -> Result<()> {
        let entry = self.entry;
        let (main, start) = self.module.entry_start(entry)?;
        let block = self.block(main)?;
        let select = self.editor.procedure("vkmend_select", |editor| {
            let only = editor.load_draw_word(block, 0, Scalar::Signed);
            let (primitive, zero) =
                (editor.load_built_in(entry, BuiltIn::PrimitiveId), editor.int(0));
            let boolean = editor.boolean();
            let selects = editor.value(Op::SGreaterThanEqual, boolean, &[only, zero]);
            let other = editor.value(Op::INotEqual, boolean, &[only, primitive]);
            let dropped = editor.value(Op::LogicalAnd, boolean, &[selects, other]);
            editor.kill_if(dropped);
            Ok(())
        })?;
        self.editor.after(start).call(select);
        self.editor.capability(Capability::Geometry);
        Ok(())
    }
}
