//! A shader that was written to run once a pixel, and now runs for each sample, keeps the inputs of
//! the pixel's centre.

use std::collections::BTreeSet;

use rspirv::spirv::{BuiltIn, Capability, Decoration, GlslStd450Op, Op, StorageClass};

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Module, Scalar, Slot};

const INPUT: StorageClass = StorageClass::Input;
/// More locations than any driver has.
const MOST_LOCATIONS: u32 = 128;

/// The scalars and vectors of an input, each with the indices that lead to it.
type Parts = Vec<(Vec<u32>, Id)>;

/// Has the shader read copies of its position and smooth inputs, and fills those before it starts.
pub(super) fn keep(editor: &mut Editor, entry: EntryPoint) -> Result<()> {
    let module = editor.module();
    let has = |&slot: &Slot| module.slot_decoration(slot, Decoration::Sample).is_some();
    let inputs = module.located(entry, INPUT)?;
    let by_sample = [BuiltIn::SampleId, BuiltIn::SamplePosition];
    if by_sample.iter().any(|&it| module.built_in(entry, INPUT, it).is_some())
        || inputs.iter().any(|it| has(&it.slot))
    {
        return Ok(());
    }
    let interpolated = interpolated_by_hand(module, entry)?;
    let mut smooth = Vec::new();
    for input in inputs.iter().filter(|it| !interpolated.contains(&it.slot.variable)) {
        smooth.extend(smooth_parts(module, input.slot, input.count)?.map(|it| (input.slot, it)));
    }
    let position = module.built_in(entry, INPUT, BuiltIn::FragCoord);
    let slots: Vec<_> = smooth.iter().map(|it| it.0).chain(position).collect();
    if slots.is_empty() {
        return Ok(());
    }
    let copies = editor.make_private(entry, &slots)?;
    editor.wrap("vkmend_pixel_center", |editor, main| {
        for ((slot, parts), &copy) in smooth.iter().zip(&copies) {
            editor.capability(Capability::InterpolationFunction);
            let pair = editor.numbers(Scalar::Float, 2);
            let center = editor.null(pair);
            for (path, ty) in parts {
                let path: Vec<_> = path.iter().map(|&index| editor.int(index as i32)).collect();
                let [from, to] = [*slot, copy].map(|it| editor.pointer_into(it, None, &path, *ty));
                let value = editor.glsl(GlslStd450Op::InterpolateAtOffset, *ty, &[from, center]);
                editor.emit(Op::Store, &[to, value]);
            }
        }
        if let Some(slot) = position {
            let (float, half) = (editor.scalar(Scalar::Float), editor.float(0.5));
            let mut value = editor.load(slot, None);
            for axis in 0..2 {
                let sample = editor.value(Op::CompositeExtract, float, &[value, axis]);
                let corner = editor.glsl(GlslStd450Op::Floor, float, &[sample]);
                let center = editor.value(Op::FAdd, float, &[corner, half]);
                value = editor.value(Op::CompositeInsert, slot.ty, &[center, value, axis]);
            }
            editor.store(copies[smooth.len()], None, value);
        }
        editor.call(main);
        Ok(())
    })
}

/// `None` unless the input is all 32-bit floats, and says nothing of where it is interpolated.
fn smooth_parts(module: &Module, slot: Slot, locations: u32) -> Result<Option<Parts>> {
    let is_placed = [Decoration::Flat, Decoration::Centroid, Decoration::PerVertexKHR]
        .into_iter()
        .any(|it| module.slot_decoration(slot, it).is_some());
    if is_placed || locations > MOST_LOCATIONS || module.number(module.innermost(slot.ty)).is_none()
    {
        return Ok(None);
    }
    let is_float = |(_, ty): &(_, Id)| {
        module.number(*ty).is_some_and(|it| (it.scalar, it.width) == (Scalar::Float, 32))
    };
    (0..locations).map(|offset| Ok(module.part_at(slot.ty, offset)?.filter(is_float))).collect()
}

/// The variables that `interpolateAt…` takes, which must stay inputs.
fn interpolated_by_hand(module: &Module, entry: EntryPoint) -> Result<BTreeSet<Id>> {
    use GlslStd450Op::{InterpolateAtCentroid as First, InterpolateAtOffset as Last};
    let mut bases = module.id_map::<Id>();
    let mut variables = BTreeSet::new();
    for inst in module.reached(entry)? {
        let base = |id| Some(bases.get(id)).filter(|&base| base != 0).unwrap_or(id);
        match inst.op() {
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => {
                let variable = base(inst.word(3));
                bases.set(inst.word(2), variable);
            }
            Op::ExtInst if (First as u32..=Last as u32).contains(&inst.word(4)) => {
                variables.insert(base(inst.word(5)));
            }
            _ => {}
        }
    }
    Ok(variables)
}
