//! Gives a texel outside its image what `robustImageAccess` promises: it reads zero, and a write or
//! an atomic on it vanishes.
//!
//! Only instructions with integer coordinates can name such a texel, since a sampler wraps the rest.
//! Each is put behind a comparison with the image's size. Texel buffers are left to
//! `robustBufferAccess`.

use rspirv::spirv::{Capability, Dim, ImageOperands, Op};

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Image, Instruction, Instructions, Module, Scalar, Section};
use crate::robustness::is_atomic;

/// That of each size that the pass queries, by which it also knows its own output.
const NAME: &str = "vkmend_image_size";

/// The texel that an instruction names.
#[derive(Clone, Copy)]
struct Texel {
    /// The image, or for an atomic a pointer to it.
    image: Id,
    coordinate: Id,
    offset: Option<Id>,
    level: Option<Id>,
    sample: Option<Id>,
}

/// A quick look at whether the module names a texel by integers.
pub fn needed(words: &[u32]) -> bool {
    let names_texel = |it: Instruction| reads(it) || it.is(Op::ImageWrite);
    Instructions::new(words, 5..words.len())
        .any(|it| names_texel(it) || it.is(Op::ImageTexelPointer))
}

fn reads(inst: Instruction) -> bool {
    matches!(inst.op(), Op::ImageFetch | Op::ImageRead | Op::ImageSparseFetch | Op::ImageSparseRead)
}

pub(crate) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    if module.has_name(NAME) {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    for inst in module.section(Section::Functions) {
        let Some(texel) = Texel::of(module, inst) else { continue };
        let ty = module.pointee_of(texel.image).or(module.type_of(texel.image));
        let Some((image, axes)) = ty.and_then(|ty| with_axes(module.image(ty)?)) else { continue };
        let inside = texel.is_inside(editor.before(inst), image, axes);
        let zero = inst.result_type().map_or(0, |ty| editor.null(ty));
        editor.guard(inst, inside, zero);
        editor.capability(Capability::ImageQuery);
    }
    editor.finish()
}

/// An image that has bounds of its own, and how many numbers its size has.
fn with_axes(image: Image) -> Option<(Image, u32)> {
    let all = [(Dim::Dim1D, 1), (Dim::Dim2D, 2), (Dim::DimCube, 2), (Dim::Dim3D, 3)];
    let (_, axes) = all.into_iter().find(|it| image.has_dim(it.0))?;
    Some((image, axes + u32::from(image.arrayed())))
}

impl Texel {
    fn of(module: &Module, inst: Instruction) -> Option<Self> {
        if is_atomic(inst) {
            return Self::pointed_to(
                module,
                inst.word(if inst.is(Op::AtomicStore) { 1 } else { 3 }),
            );
        }
        let (first, mask) = match inst.op() {
            Op::ImageWrite => (1, 4),
            _ if reads(inst) => (3, 5),
            _ => return None,
        };
        // Each of the operands that these instructions may have, up to `Sample`, takes one word.
        let operand = |which: ImageOperands| {
            let before = (inst.word(mask) & (which.bits() - 1)).count_ones() as usize;
            (inst.word(mask) & which.bits() != 0).then(|| inst.word(mask + 1 + before))
        };
        Some(Self {
            image: inst.word(first),
            coordinate: inst.word(first + 1),
            offset: operand(ImageOperands::CONST_OFFSET).or(operand(ImageOperands::OFFSET)),
            level: operand(ImageOperands::LOD),
            sample: operand(ImageOperands::SAMPLE),
        })
    }

    fn pointed_to(module: &Module, pointer: Id) -> Option<Self> {
        let copied = |it: &Instruction| {
            module.def(it.word(3)).filter(|def| it.is(Op::CopyObject) && def.offset() < it.offset())
        };
        let inst = std::iter::successors(module.def(pointer), copied).last()?;
        inst.is(Op::ImageTexelPointer).then(|| Self {
            image: inst.word(3),
            coordinate: inst.word(4),
            offset: None,
            level: None,
            sample: Some(inst.word(5)),
        })
    }

    /// Whether it lies in its image, made at the cursor. A negative number compares as a huge one.
    fn is_inside(self, editor: &mut Editor, ty: Image, axes: u32) -> Id {
        let (is_multisampled, is_sampled) = (ty.0.word(6) != 0, ty.0.word(7) == 1);
        let (uint, boolean) = (editor.scalar(Scalar::Unsigned), editor.boolean());
        let mut image = self.image;
        if editor.module().pointee_of(image).is_some() {
            image = editor.value(Op::Load, ty.id(), &[self.image]);
            editor.inherit(self.image, image);
        }
        let (sizes, mut pairs) = (editor.numbers(Scalar::Unsigned, axes), Vec::new());
        let size = if is_sampled && !is_multisampled {
            if let Some(level) = self.level.filter(|&it| editor.module().integer(it) != Some(0)) {
                let levels = editor.value(Op::ImageQueryLevels, uint, &[image]);
                pairs.push([component(editor, level, 0), levels]);
            }
            let level = self.level.unwrap_or_else(|| editor.int(0));
            editor.value(Op::ImageQuerySizeLod, sizes, &[image, level])
        } else {
            editor.value(Op::ImageQuerySize, sizes, &[image])
        };
        editor.name(size, NAME);
        if let Some(sample) = self.sample.filter(|_| is_multisampled) {
            let samples = editor.value(Op::ImageQuerySamples, uint, &[image]);
            pairs.push([component(editor, sample, 0), samples]);
        }
        let mut ends: Vec<_> = match axes {
            1 => vec![size],
            _ => {
                (0..axes).map(|it| editor.value(Op::CompositeExtract, uint, &[size, it])).collect()
            }
        };
        // A cube's third coordinate counts faces.
        if ty.has_dim(Dim::DimCube) {
            let (cubes, six) = (ends.split_off(2).pop(), editor.uint(6));
            ends.push(cubes.map_or(six, |cubes| editor.value(Op::IMul, uint, &[cubes, six])));
        }
        for (axis, end) in (0..).zip(ends) {
            let mut at = component(editor, self.coordinate, axis);
            if let Some(offset) = self.offset.filter(|_| axis < axes - u32::from(ty.arrayed())) {
                let offset = component(editor, offset, axis);
                at = editor.value(Op::IAdd, uint, &[at, offset]);
            }
            pairs.push([at, end]);
        }
        let tests = pairs.iter().map(|pair| editor.value(Op::ULessThan, boolean, pair));
        let tests: Vec<_> = tests.collect();
        let both = |a, b| editor.value(Op::LogicalAnd, boolean, &[a, b]);
        tests.into_iter().reduce(both).expect("an image has an axis")
    }
}

/// One component of a vector of integers, or a scalar itself, as 32 bits.
fn component(editor: &mut Editor, value: Id, index: u32) -> Id {
    let Some(number) = editor.module().number_of(value) else { return value };
    let scalar = match number.count {
        1 => value,
        _ => editor.value(Op::CompositeExtract, number.component, &[value, index]),
    };
    let int = editor.scalar(Scalar::Signed);
    if number.width == 32 { scalar } else { editor.value(Op::SConvert, int, &[scalar]) }
}
