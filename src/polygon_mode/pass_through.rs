//! A geometry shader that hands on each primitive as it came.

use std::collections::BTreeSet;

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};

use super::interface::{Interface, Shader};
use super::packing::{Packing, Varying};
use super::{Options, built_ins};
use crate::Pass;
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Leaf, Module, Place, Scalar, Section, Slot};
use crate::raster::leaves::leaves;

/// A geometry shader that does nothing, and has no primitives yet.
#[rustfmt::skip]
const EMPTY: [u32; 33] = [
    0x0723_0203, 0x0001_0000, 0, 5, 0,
    0x0002_0011, 2,                     // OpCapability Geometry
    0x0003_000e, 0, 1,                  // OpMemoryModel Logical GLSL450
    0x0005_000f, 3, 1, 0x6e69_616d, 0,  // OpEntryPoint Geometry %1 "main"
    0x0004_0010, 1, 0, 1,               // OpExecutionMode %1 Invocations 1
    0x0002_0013, 2,                     // %2 = OpTypeVoid
    0x0003_0021, 3, 2,                  // %3 = OpTypeFunction %2
    0x0005_0036, 2, 1, 0, 3,            // %1 = OpFunction %2 None %3
    0x0002_00f8, 4,                     // %4 = OpLabel
    0x0001_00fd,                        // OpReturn
    0x0001_0038,                        // OpFunctionEnd
];

/// The decorations that matter when two stages are matched, to the specification or to some driver.
const COPIED: [Decoration; 7] = [
    Decoration::Location,
    Decoration::Component,
    Decoration::Block,
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::Centroid,
    Decoration::RelaxedPrecision,
];

/// Those that say where an output is captured.
const CAPTURING: [Decoration; 3] =
    [Decoration::XfbBuffer, Decoration::XfbStride, Decoration::Offset];

/// The primitives that a geometry shader takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input {
    /// The vertices of each: 1, 2 or 3.
    pub corners: u32,
    /// The primitives have adjacency.
    pub adjacency: bool,
}

/// The geometry shader, called `main`, that goes between `before` and a fragment shader that
/// `reads` so. It takes only what is read, from the first `input_locations`, and of `options` looks
/// only at those for packing, at `point_size` and at the locations that take built-ins to it.
pub fn pass_through(
    before: &Shader,
    reads: &Interface,
    adjacency: bool,
    input_locations: u32,
    options: &Options,
) -> Result<Vec<u32>> {
    pass_through_for(before, reads, Input { corners: 3, adjacency }, input_locations, options)
}

/// [`pass_through`], for lines and points too. It captures what `before` does, which must then stop.
pub fn pass_through_for(
    before: &Shader,
    reads: &Interface,
    input: Input,
    input_locations: u32,
    options: &Options,
) -> Result<Vec<u32>> {
    let make = || {
        let (source, empty) = (before.parse()?, Module::parse(&EMPTY)?);
        let entry = empty.entry(crate::Stage::Geometry, "main")?;
        let mut editor = Editor::for_entry(&empty, entry);
        use ExecutionMode::*;
        let (mode, vertices, corners, output): (_, _, &[i32], _) =
            match (input.corners, input.adjacency) {
                (1, _) => (InputPoints, 1, &[0], OutputPoints),
                (2, false) => (InputLines, 2, &[0, 1], OutputLineStrip),
                (2, true) => (InputLinesAdjacency, 4, &[1, 2], OutputLineStrip),
                (_, false) => (Triangles, 3, &[0, 1, 2], OutputTriangleStrip),
                (_, true) => (InputTrianglesAdjacency, 6, &[0, 2, 4], OutputTriangleStrip),
            };
        editor.add_mode(output, &[]);
        editor.add_mode(OutputVertices, &[corners.len() as u32]);
        editor.add_mode(mode, &[]);
        let vertices = editor.int(vertices);

        let given = source.entry(before.entry.stage, &before.entry.name)?;
        let captures = source.has_mode(given, Xfb);
        if captures {
            editor.capability(Capability::TransformFeedback);
            editor.add_mode(Xfb, &[]);
        }
        let given = leaves(&source, given, StorageClass::Output)?;
        let packing = options.packed.then(|| Packing::new(&source, &given, options));
        let row = packing
            .as_ref()
            .map(|it| it.declare(&mut editor, entry, StorageClass::Input, Some(vertices)));
        let (pairs, unpacked) = (Vec::new(), Vec::new());
        let mut copier = Copier {
            source: &source,
            editor,
            entry,
            vertices,
            captures,
            block: 0,
            pairs,
            unpacked,
        };
        for parts in given.chunk_by(|a, b| a.slot == b.slot) {
            let taken = source.locations_of(parts).0;
            if parts[0].location().is_some() && taken & reads.locations.0 == 0 {
                continue;
            }
            if !options.packed && taken.checked_ilog2().is_some_and(|last| last >= input_locations)
            {
                return Err(Error::unsupported(format!(
                    "maxGeometryInputComponents lets only {input_locations} locations through"
                )));
            }
            copier.declare(parts, options);
        }
        let Copier { mut editor, pairs, unpacked, .. } = copier;
        editor.wrap("vkmend_pass_through", |editor, _| {
            for &corner in corners {
                let vertex = editor.int(corner);
                for (input, output) in &pairs {
                    let value = input.load(editor, Some(vertex));
                    output.store(editor, value);
                }
                if let Some((packing, row)) = packing.as_ref().zip(row.as_ref()) {
                    let words = Packing::load(editor, row, vertex);
                    for (varying, component, output) in &unpacked {
                        let value =
                            packing.receive(editor, &words, *varying, [output.ty, *component]);
                        value.inspect(|&value| output.store(editor, value));
                    }
                }
                if reads.primitive_id {
                    let (id, ty) = (BuiltIn::PrimitiveId, (Scalar::Signed, 1));
                    let output = editor.built_in(entry, StorageClass::Output, id, ty);
                    let value = editor.load_built_in(entry, id);
                    editor.store(output, None, value);
                }
                editor.emit(Op::EmitVertex, &[]);
            }
            Ok(())
        })?;
        Ok(editor.finish()?.unwrap_or_default())
    };
    make().map_err(|error| error.in_pass(Pass::PolygonMode))
}

struct Copier<'m, 'a> {
    source: &'m Module<'a>,
    editor: Editor<'m, 'a>,
    entry: EntryPoint<'a>,
    vertices: Id,
    captures: bool,
    /// The structure that was declared last, which is the outermost of its variable.
    block: Id,
    /// Each part of an input, and of the output that it goes to.
    pairs: Vec<(Leaf, Leaf)>,
    /// Each varying that comes packed, the type of its components, and the output that it goes to.
    unpacked: Vec<(Varying, Id, Leaf)>,
}

impl Copier<'_, '_> {
    /// Declares an input and an output for the parts of one of the source's slots.
    fn declare(&mut self, parts: &[Leaf], options: &Options) {
        let Leaf { slot, place, .. } = parts[0];
        let sent = built_ins::sent(options).find(|it| parts[0].is(it.0));
        let capability = match place {
            Place::Location(_) => Capability::Shader,
            Place::BuiltIn(built_in) => match BuiltIn::from_u32(built_in) {
                Some(BuiltIn::Position) => Capability::Shader,
                Some(BuiltIn::ClipDistance) => Capability::ClipDistance,
                Some(BuiltIn::CullDistance) => Capability::CullDistance,
                Some(BuiltIn::Layer) if sent.is_some() => Capability::Geometry,
                Some(BuiltIn::ViewportIndex) if sent.is_some() => Capability::MultiViewport,
                Some(BuiltIn::PrimitiveShadingRateKHR) if sent.is_some() => {
                    self.editor.extension("SPV_KHR_fragment_shading_rate");
                    Capability::FragmentShadingRateKHR
                }
                Some(BuiltIn::PointSize) if options.point_size => Capability::GeometryPointSize,
                _ => return,
            },
        };
        self.editor.capability(capability);
        let vertices = self.vertices;
        let mut declare = |class, vertices| {
            let ty = self.ty(slot.ty);
            let new @ Slot { variable, .. } = self.editor.slot(self.entry, class, ty, vertices);
            match (place, sent.filter(|_| class == StorageClass::Input)) {
                (_, Some((_, at))) => self.editor.decorate(variable, Decoration::Location, &[at]),
                (Place::BuiltIn(it), _) => {
                    self.editor.decorate(variable, Decoration::BuiltIn, &[it])
                }
                (Place::Location(_), _) => self.decorate(slot.variable, variable),
            }
            new
        };
        let is_packed = options.packed && parts[0].location().is_some();
        let input = (!is_packed).then(|| declare(StorageClass::Input, Some(vertices)));
        let output = declare(StorageClass::Output, None);
        if self.captures {
            self.capture(slot, output.variable);
        }
        for part in parts {
            let ty = self.ty(part.ty);
            let within = |slot| part.within(slot, ty);
            if let Some(input) = input {
                self.pairs.push((within(input), within(output)));
            } else if let Some(varying) = Varying::of(self.source, part) {
                let component = self.ty(varying.number.component);
                self.unpacked.push((varying, component, within(output)));
            }
        }
    }

    /// Has the variable that was declared last captured as the source's `slot` is.
    fn capture(&mut self, slot: Slot, variable: Id) {
        for decoration in CAPTURING {
            if let Some(value) = self.source.slot_decoration(slot, decoration) {
                self.editor.decorate(variable, decoration, &[value]);
            }
            let members = self.source.interface_decorations(0, self.source.innermost(slot.ty));
            for found in members.filter(|it| it.is(decoration)) {
                let member = found.member.unwrap_or(0);
                self.editor.decorate_member(self.block, member, decoration, &[found.value()]);
            }
        }
    }

    /// Declares a type of the source's, which [`leaves`] has been through.
    fn ty(&mut self, ty: Id) -> Id {
        let Some(inst) = self.source.def(ty) else { return 0 };
        match inst.op() {
            Op::TypeStruct => {
                let members: Vec<_> = inst.tail(2).iter().map(|&it| self.ty(it)).collect();
                let copy = self.editor.id();
                self.editor.append(Section::Globals, Op::TypeStruct, &[&[copy], &members]);
                self.decorate(ty, copy);
                self.block = copy;
                copy
            }
            Op::TypeArray => {
                let length = self.source.default_value(inst.word(3)).unwrap_or(1);
                let (element, length) = (self.ty(inst.word(2)), self.editor.int(length));
                self.editor.array(element, length)
            }
            Op::TypeVector | Op::TypeMatrix => {
                let part = self.ty(inst.word(2));
                self.editor.ty(inst.op(), &[part, inst.word(3)])
            }
            Op::TypeFloat | Op::TypeInt => {
                match (inst.word(2), inst.op()) {
                    (16, _) => {
                        self.editor.extension("SPV_KHR_16bit_storage");
                        self.editor.capability(Capability::StorageInputOutput16);
                    }
                    (64, Op::TypeFloat) => self.editor.capability(Capability::Float64),
                    (64, _) => self.editor.capability(Capability::Int64),
                    _ => {}
                }
                self.editor.ty(inst.op(), inst.tail(2))
            }
            _ => self.editor.boolean(),
        }
    }

    fn decorate(&mut self, from: Id, to: Id) {
        // Groups may give a decoration twice, which is invalid once it stands by itself.
        let mut seen = BTreeSet::new();
        let all = self.source.interface_decorations(from, 0);
        for found in all.filter(|it| seen.insert((it.member, it.words))) {
            let Some(&decoration) = COPIED.iter().find(|&&it| found.is(it)) else { continue };
            let operands = &found.words[1..];
            match found.member {
                None => self.editor.decorate(to, decoration, operands),
                Some(member) => self.editor.decorate_member(to, member, decoration, operands),
            }
        }
    }
}
