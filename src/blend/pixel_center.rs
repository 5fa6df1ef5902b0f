//! A shader that was written to run once a pixel, and now runs for each sample, keeps the inputs of
//! the pixel's centre.

use std::collections::BTreeSet;

use rspirv::spirv::{BuiltIn, Capability, Decoration, GlslStd450Op, Op, StorageClass};

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Leaf, Module, Pointers, Scalar, Usage};
use crate::raster::built_ins;

const INPUT: StorageClass = StorageClass::Input;

/// Has the shader read copies of its position and smooth inputs, and fills those before it starts.
pub(super) fn keep(editor: &mut Editor, entry: EntryPoint) -> Result<()> {
    let module = editor.module();
    let inputs = module.leaves(entry, INPUT)?;
    let by_sample = [BuiltIn::SampleId, BuiltIn::SamplePosition];
    if by_sample.iter().any(|&it| module.built_in(entry, INPUT, it).is_some())
        || inputs.iter().any(|it| it.has(Decoration::Sample))
    {
        return Ok(());
    }
    let interpolated = interpolated_by_hand(module, entry, &inputs)?;
    let smooth = inputs.chunk_by(|a, b| a.slot == b.slot).filter(|leaves| {
        !interpolated.contains(&leaves[0].slot.variable)
            && leaves.iter().all(|it| is_smooth(module, it))
    });
    let smooth: Vec<_> = smooth.collect();
    let position = module.built_in(entry, INPUT, BuiltIn::FragCoord);
    let slots: Vec<_> = smooth.iter().map(|leaves| leaves[0].slot).chain(position).collect();
    if slots.is_empty() {
        return Ok(());
    }
    let (copies, all) = editor.redirect_loads(entry, &slots, StorageClass::Private)?;
    built_ins::interpolate(
        editor,
        entry,
        (position.as_slice(), &all),
        |editor, _, function, operands| {
            built_ins::interpolate_position(editor, slots[smooth.len()], function, operands).into()
        },
    )?;
    editor.wrap("vkmend_pixel_center", |editor, main| {
        for (&leaves, &copy) in smooth.iter().zip(&copies) {
            editor.capability(Capability::InterpolationFunction);
            let pair = editor.numbers(Scalar::Float, 2);
            let center = editor.null(pair);
            for leaf in leaves {
                let [from, to] =
                    [leaf, &leaf.within(copy, leaf.ty)].map(|it| it.pointer(editor, None));
                let value =
                    editor.glsl(GlslStd450Op::InterpolateAtOffset, leaf.ty, &[from, center]);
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

/// Whether a leaf is of 32-bit floats, and says nothing of where it is interpolated.
fn is_smooth(module: &Module, leaf: &Leaf) -> bool {
    let placing = [Decoration::Flat, Decoration::Centroid, Decoration::PerVertexKHR];
    !placing.into_iter().any(|it| leaf.has(it))
        && module.number(leaf.ty).is_some_and(|it| (it.scalar, it.width) == (Scalar::Float, 32))
}

/// The variables of `inputs` that `interpolateAt…` takes, which must stay inputs.
fn interpolated_by_hand(
    module: &Module,
    entry: EntryPoint,
    inputs: &[Leaf],
) -> Result<BTreeSet<Id>> {
    let roots = inputs.iter().map(|leaf| (leaf.slot.variable, ()));
    let pointers = Pointers::find(module, roots, module.reached(entry)?);
    Ok(pointers
        .uses()
        .filter(|it| it.usage == Usage::Interpolates)
        .map(|it| it.pointer.root)
        .collect())
}
