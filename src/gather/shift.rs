//! Moves a coordinate by whole texels.
//!
//! A gather takes the texels from `floor(u - 0.5)` on, where `u = s * size + offset`, so its choice
//! flips exactly at texel centres, and shaders often aim at those. `s + offset / size` is rounded
//! unless the size is a power of two, and lands on either side. So the shader computes `u` as the
//! specification does, and keeps it clear of the flip before it divides:
//!
//! ```text
//! first = floor(u - 0.5)
//! s'    = clamp(u, first + 0.75, first + 1.5 - 1/1024) / size
//! ```
//!
//! The upper margin is small on purpose. Hardware rounds `u` to a 256th of a texel or so, which
//! takes a `u` just under a centre to the next texel, and it has to do the same to `s'`.

use rspirv::spirv::{Capability, Decoration, Dim, GlslStd450Op, ImageOperands, Op};

use super::offset::Lookup;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Instruction, Module, Scalar};

const LOWEST: f32 = 0.75;
const HIGHEST: f32 = 1.5 - 1.0 / 1024.0;

/// The declarations that every shift uses.
#[derive(Clone, Copy)]
struct Shared {
    float_controls_2: bool,
    glsl: Id,
    float: Id,
    vec2: Id,
    ivec2: Id,
    base_level: Id,
    half: Id,
    lowest: Id,
    highest: Id,
}

impl Shared {
    fn declare(module: &Module, editor: &mut Editor) -> Self {
        editor.capability(Capability::ImageQuery);
        let (float, int) = (editor.scalar(Scalar::Float), editor.scalar(Scalar::Signed));
        let (vec2, ivec2) = (editor.vector(float, 2), editor.vector(int, 2));
        let [half, lowest, highest] = [0.5, LOWEST, HIGHEST].map(|value| {
            let value = editor.float(value);
            editor.constant(Op::ConstantComposite, vec2, &[value, value])
        });
        let (glsl, base_level) = (editor.import("GLSL.std.450"), editor.int(0));
        let float_controls_2 = module.has_capability(Capability::FloatControls2);
        Shared { float_controls_2, glsl, float, vec2, ivec2, base_level, half, lowest, highest }
    }
}

/// What the offsets of one gather have in common.
#[derive(Clone, Copy)]
struct Frame {
    /// The offset of the gather's instruction.
    gather: usize,
    /// The base level's width and height, as floats.
    size: Id,
    /// The coordinate, in texels.
    texels: Id,
    /// For an image with layers, the whole coordinate and the type of its first three components.
    layered: Option<(Id, Id)>,
}

/// Writes the shifts of one module. None of its arithmetic is `RelaxedPrecision`, which could not
/// tell the texels of a large image apart.
#[derive(Default)]
pub(super) struct Shifter {
    shared: Option<Shared>,
    frame: Option<Frame>,
}

impl Shifter {
    /// The coordinate at which a gather with no offset gives what `lookup` gives at `offset`.
    pub fn shift(
        &mut self,
        module: &Module,
        editor: &mut Editor,
        lookup: Lookup,
        offset: Id,
    ) -> Result<Id> {
        let shared = *self.shared.get_or_insert_with(|| Shared::declare(module, editor));
        let frame = match self.frame {
            Some(frame) if frame.gather == lookup.inst.offset() => frame,
            _ => *self.frame.insert(measure(module, editor, lookup, shared)?),
        };
        let Shared { glsl, vec2, .. } = shared;
        let offset = editor.value(Op::ConvertSToF, vec2, &[offset]);
        let u = editor.value(Op::FAdd, vec2, &[frame.texels, offset]);
        let below = editor.value(Op::FSub, vec2, &[u, shared.half]);
        // Fused or reordered, these would round otherwise than the sampler's own.
        keep_exact(editor, shared, u);
        keep_exact(editor, shared, below);
        let first = editor.value(Op::ExtInst, vec2, &[glsl, GlslStd450Op::Floor as u32, below]);
        let lowest = editor.value(Op::FAdd, vec2, &[first, shared.lowest]);
        let highest = editor.value(Op::FAdd, vec2, &[first, shared.highest]);
        let clamp = [glsl, GlslStd450Op::FClamp as u32, u, lowest, highest];
        let u = editor.value(Op::ExtInst, vec2, &clamp);
        let moved = editor.value(Op::FDiv, vec2, &[u, frame.size]);
        Ok(match frame.layered {
            Some((whole, vec3)) => editor.value(Op::VectorShuffle, vec3, &[moved, whole, 0, 1, 4]),
            None => moved,
        })
    }
}

/// Forbids fusing or reordering. Modules with fast-math defaults may not use `NoContraction`.
fn keep_exact(editor: &mut Editor, shared: Shared, value: Id) {
    if shared.float_controls_2 {
        editor.decorate(value, Decoration::FPFastMathMode, &[0]);
    } else {
        editor.decorate(value, Decoration::NoContraction, &[]);
    }
}

fn measure(module: &Module, editor: &mut Editor, lookup: Lookup, shared: Shared) -> Result<Frame> {
    let Shared { float, vec2, ivec2, .. } = shared;
    let inst = lookup.inst;
    let (sampled, mut coordinate) = (inst.word(3), inst.word(4));
    if lookup.mask().intersects(ImageOperands::BIAS | ImageOperands::LOD) {
        let why = "its offset is in texels of a level that only the sampler knows";
        return Err(module.unsupported(inst, why));
    }
    let image = module.type_of(sampled).and_then(|ty| module.image(ty));
    let image = image
        .filter(|image| image.has_dim(Dim::Dim2D))
        .ok_or_else(|| module.invalid(inst, "a gather with an offset needs a 2D image"))?;
    let number = module
        .number_of(coordinate)
        .filter(|number| number.count >= 2 + u32::from(image.arrayed()))
        .ok_or_else(|| module.invalid(inst, "its coordinate has too few components"))?;
    if number.width != 32 {
        let wide = editor.vector(float, number.count);
        coordinate = editor.value(Op::FConvert, wide, &[coordinate]);
    }

    let bare = editor.value(Op::Image, image.id(), &[sampled]);
    editor.inherit(sampled, bare);
    let query = [bare, shared.base_level];
    let size = if image.arrayed() {
        let int = editor.scalar(Scalar::Signed);
        let ivec3 = editor.vector(int, 3);
        let size = editor.value(Op::ImageQuerySizeLod, ivec3, &query);
        editor.value(Op::VectorShuffle, ivec2, &[size, size, 0, 1])
    } else {
        editor.value(Op::ImageQuerySizeLod, ivec2, &query)
    };
    let size = editor.value(Op::ConvertSToF, vec2, &[size]);
    let plane = match number.count {
        2 => coordinate,
        _ => editor.value(Op::VectorShuffle, vec2, &[coordinate, coordinate, 0, 1]),
    };
    let texels = editor.value(Op::FMul, vec2, &[plane, size]);
    keep_exact(editor, shared, texels);
    let layered = image.arrayed().then(|| (coordinate, editor.vector(float, 3)));
    Ok(Frame { gather: inst.offset(), size, texels, layered })
}

/// The integer `coordinate` of `inst` plus `offset`, which has no component for a layer.
pub(super) fn add(
    module: &Module,
    editor: &mut Editor,
    inst: Instruction,
    coordinate: Id,
    mut offset: Id,
) -> Result<Id> {
    let numbers = module.number_of(coordinate).zip(module.number_of(offset));
    let (whole, part) = numbers
        .filter(|(whole, part)| part.count <= whole.count)
        .ok_or_else(|| module.invalid(inst, "its offset does not fit its coordinate"))?;
    if part.count < whole.count {
        let mut parts = vec![editor.null(part.component); (whole.count - part.count) as usize];
        parts.insert(0, offset);
        let padded = editor.vector(part.component, whole.count);
        offset = editor.value(Op::CompositeConstruct, padded, &parts);
    }
    let ty = editor.vector(whole.component, whole.count);
    if part.width != whole.width {
        offset = editor.value(Op::SConvert, ty, &[offset]);
    }
    Ok(editor.value(Op::IAdd, ty, &[coordinate, offset]))
}
