//! Clips or flattens each vertex by itself, which is exact for a point.

use rspirv::spirv::{BuiltIn, GlslStd450Op, Op, StorageClass};

use super::{Depth, Options};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Scalar};
use crate::raster::built_ins::{PrivateBuiltIns, element, length};
use crate::raster::{any, float, outside_if, test, used};

pub(super) fn place(editor: &mut Editor, entry: EntryPoint, options: &Options) -> Result<()> {
    if !options.cuts() {
        return Ok(());
    }
    let (module, class) = (editor.module(), StorageClass::Output);
    let mut distances = Vec::new();
    if let Some(clip) = options.distances {
        for (built_in, mask) in [(BuiltIn::ClipDistance, clip), (BuiltIn::CullDistance, u8::MAX)] {
            let Some(slot) = used(module, entry, class, built_in)? else { continue };
            let indices = (0..length(module, slot).min(u8::BITS)).filter(|at| mask >> at & 1 != 0);
            distances.extend(indices.map(|index| (slot, index)));
        }
    }
    let position = module.built_in(entry, class, BuiltIn::Position);
    let taken = PrivateBuiltIns::new(editor, entry, position.as_slice(), options.capture)?;
    editor.at_each_vertex(options.marker_name(), |editor| {
        taken.capture(editor);
        taken.move_position(editor, entry, |editor, [x, y, mut z, w]| {
            let (ty, zero) = (editor.scalar(Scalar::Float), editor.float(0.0));
            let load = |&(slot, index): &_| {
                let pointer = element(editor, slot, None, index);
                float(editor, Op::Load, &[pointer])
            };
            let mut planes: Vec<_> = distances.iter().map(load).collect();
            match options.depth {
                Some(Depth::Clip) => planes.extend([z, float(editor, Op::FSub, &[w, z])]),
                Some(Depth::Flatten) => {
                    // Behind the eye no z is inside, and the driver needs the true one to clip by.
                    let is_ahead = test(editor, Op::FOrdGreaterThan, &[w, zero]);
                    let within = editor.glsl(GlslStd450Op::FClamp, ty, &[z, zero, w]);
                    z = float(editor, Op::Select, &[is_ahead, within, z]);
                }
                None => {}
            }
            if planes.is_empty() {
                return [x, y, z, w];
            }
            let is_out = |&distance: &_| test(editor, Op::FOrdLessThan, &[distance, zero]);
            let outside: Vec<_> = planes.iter().map(is_out).collect();
            let is_dropped = any(editor, outside);
            outside_if(editor, is_dropped, [x, y, z, w])
        });
        Ok(())
    })
}
