//! Makes a geometry shader emit each primitive whole, in parts, or not at all.

use rspirv::spirv::{BuiltIn, GlslStd450Op, Op, StorageClass};

use super::{Depth, Options};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Scalar};
use crate::raster::leaves::leaves;
use crate::raster::polygon::{Mix, Polygon};
use crate::raster::strips::{Held, Share, Strip};
use crate::raster::{Shader, any, components, float, test};

/// Whether the shader's outputs can be taken apart, and all go to the stream that is rasterized.
pub(super) fn can_hold(Shader { module, entry }: &Shader) -> bool {
    let is_second = |inst: crate::module::Instruction| {
        (inst.is(Op::EmitStreamVertex) || inst.is(Op::EndStreamPrimitive))
            && module.default_value(inst.word(1)) != Some(0)
    };
    leaves(module, *entry, StorageClass::Output).is_ok()
        && module.reached(*entry).is_ok_and(|mut all| !all.any(is_second))
}

pub(super) fn cut(
    editor: &mut Editor,
    shader: &Shader,
    options: &Options,
    share: Share,
) -> Result<()> {
    let (entry, corners) = (shader.entry, shader.corners().unwrap_or(3));
    share.set_modes(editor, entry);
    let outputs = leaves(editor.module(), entry, StorageClass::Output)?;
    let held = outputs.into_iter().map(|leaf| Held::new(editor, entry, leaf)).collect();
    let pass = Clipper { entry, options, held, corners };
    let primitive = pass.primitive_function(editor, share)?;
    let strip = Strip { corners, last_provokes: options.last_provokes };
    strip.assemble(editor, entry, options.marker_name(), &pass.held, primitive)?;
    share.keep_invocation_id(editor, entry)
}

/// A distance at each corner of a primitive.
type Plane = Vec<Id>;

/// Where a part of a flattened primitive lies.
#[derive(Clone, Copy)]
enum Part {
    Between,
    Near,
    Far,
}

struct Clipper<'o, 'a> {
    entry: EntryPoint<'a>,
    options: &'o Options,
    held: Vec<Held>,
    corners: u32,
}

/// Whether any of the distances is negative.
fn is_cut<'p>(editor: &mut Editor, distances: impl IntoIterator<Item = &'p Id>) -> Id {
    let zero = editor.float(0.0);
    let is_out = |&distance| test(editor, Op::FOrdLessThan, &[distance, zero]);
    let outside: Vec<_> = distances.into_iter().map(is_out).collect();
    any(editor, outside)
}

fn call(editor: &mut Editor, function: Id, arguments: &[Id]) {
    let void = editor.ty(Op::TypeVoid, &[]);
    editor.value(Op::FunctionCall, void, &[&[function], arguments].concat());
}

/// In each of its methods, `at` has the places of a primitive's corners among the held vertices.
impl Clipper<'_, '_> {
    fn at_corners(&self, editor: &mut Editor, built_in: BuiltIn, at: &[Id]) -> Vec<Plane> {
        let all = self.held.iter().filter(|held| held.output.is(built_in));
        all.map(|held| at.iter().map(|&at| held.get(editor, at)).collect()).collect()
    }

    fn positions(&self, editor: &mut Editor, at: &[Id]) -> Vec<Id> {
        let ty = editor.numbers(Scalar::Float, 4);
        let written = self.at_corners(editor, BuiltIn::Position, at).pop();
        written.unwrap_or_else(|| vec![editor.null(ty); at.len()])
    }

    fn near_and_far(&self, editor: &mut Editor, at: &[Id]) -> [Plane; 2] {
        let both = self.positions(editor, at).into_iter().map(|position| {
            let [.., z, w] = components(editor, position);
            (z, float(editor, Op::FSub, &[w, z]))
        });
        <(Plane, Plane)>::into(both.unzip())
    }

    /// The planes beyond which nothing is drawn.
    fn planes(&self, editor: &mut Editor, at: &[Id]) -> Vec<Plane> {
        let mut planes = Vec::new();
        if let Some(mask) = self.options.distances {
            let all = (0..u8::BITS).zip(self.at_corners(editor, BuiltIn::ClipDistance, at));
            planes.extend(all.filter(|(bit, _)| mask >> bit & 1 != 0).map(|(_, plane)| plane));
        }
        if self.options.depth == Some(Depth::Clip) {
            planes.extend(self.near_and_far(editor, at));
        }
        planes
    }

    fn flattens(&self) -> bool {
        self.options.depth == Some(Depth::Flatten)
    }

    /// Declares the function that takes `at`, and emits what is left of the primitive.
    fn primitive_function(&self, editor: &mut Editor, share: Share) -> Result<Id> {
        let (int, void) = (editor.scalar(Scalar::Signed), editor.ty(Op::TypeVoid, &[]));
        let corner = editor.function("vkmend_emit_corner", void, &[int], |editor, at| {
            self.held.iter().for_each(|held| held.restore(editor, at[0]));
            editor.emit(Op::EmitVertex, &[]);
            Ok(None)
        })?;
        let whole = |editor: &mut Editor, at: &[Id]| {
            at.iter().for_each(|&at| call(editor, corner, &[at]));
            editor.emit(Op::EndPrimitive, &[]);
        };
        let part = self.options.cuts().then(|| self.part_function(editor)).transpose()?;
        editor.function(
            "vkmend_primitive",
            void,
            &vec![int; self.corners as usize],
            |editor, at| {
                let mut conditions = Vec::from_iter(share.test(editor, self.entry));
                if part.is_some() {
                    conditions.extend(self.cull_distance_tests(editor, at));
                }
                let draw = |editor: &mut Editor| match part {
                    Some(part) => self.whole_or_parts(editor, at, whole, part),
                    None => whole(editor, at),
                };
                match conditions.into_iter().reduce(|a, b| test(editor, Op::LogicalAnd, &[a, b])) {
                    Some(is_kept) => editor.if_then(is_kept, draw),
                    None => draw(editor),
                }
                Ok(None)
            },
        )
    }

    fn cull_distance_tests(&self, editor: &mut Editor, at: &[Id]) -> Vec<Id> {
        let all = self.held.iter().filter(|held| held.output.is(BuiltIn::CullDistance));
        all.map(|held| held.is_inside_at_any(editor, at)).collect()
    }

    fn whole_or_parts(
        &self,
        editor: &mut Editor,
        at: &[Id],
        whole: impl FnOnce(&mut Editor, &[Id]),
        part: Id,
    ) {
        let planes = self.planes(editor, at);
        let mut cuts = vec![is_cut(editor, planes.iter().flatten())];
        if self.flattens() {
            cuts.extend(self.near_and_far(editor, at).map(|plane| is_cut(editor, &plane)));
        }
        cuts[0] = any(editor, cuts.clone());
        let is_whole = test(editor, Op::LogicalNot, &[cuts[0]]);
        editor.if_then(is_whole, |editor| whole(editor, at));
        for (has_part, which) in cuts.into_iter().zip([Part::Between, Part::Near, Part::Far]) {
            let which = editor.int(which as i32);
            editor.if_then(has_part, |editor| call(editor, part, &[&[which], at].concat()));
        }
    }

    /// Declares the function that takes a [`Part`] and `at`, and emits that part.
    fn part_function(&self, editor: &mut Editor) -> Result<Id> {
        let (int, void) = (editor.scalar(Scalar::Signed), editor.ty(Op::TypeVoid, &[]));
        let most = self.options.distances.unwrap_or(0).count_ones()
            + if self.options.depth.is_some() { 2 } else { 0 };
        let polygon = Polygon::declare(editor, self.entry, self.corners, most)?;
        let parameters = vec![int; 1 + self.corners as usize];
        editor.function("vkmend_emit_part", void, &parameters, |editor, given| {
            let (part, at) = (given[0], &given[1..]);
            polygon.reset(editor);
            self.planes(editor, at).iter().for_each(|plane| polygon.cut(editor, plane));
            let sides = self.flattens().then(|| {
                [Part::Near, Part::Far].map(|side| {
                    let side = editor.int(side as i32);
                    test(editor, Op::IEqual, &[part, side])
                })
            });
            if let Some([is_near, is_far]) = sides {
                let [near, far] = self.near_and_far(editor, at);
                let cut = |editor: &mut Editor, plane: Plane, is_beyond| {
                    let signed = plane.into_iter().map(|distance| {
                        let negated = float(editor, Op::FNegate, &[distance]);
                        float(editor, Op::Select, &[is_beyond, negated, distance])
                    });
                    let signed: Plane = signed.collect();
                    polygon.cut(editor, &signed);
                };
                cut(editor, near, is_near);
                let is_deeper = test(editor, Op::LogicalNot, &[is_near]);
                editor.if_then(is_deeper, |editor| cut(editor, far, is_far));
            }
            polygon.emit(editor, |editor, weights| self.emit_mixed(editor, at, weights, sides))?;
            Ok(None)
        })
    }

    /// Emits a vertex between the corners. `sides` tell whether to lay it on the near or far plane.
    fn emit_mixed(&self, editor: &mut Editor, at: &[Id], weights: [Id; 3], sides: Option<[Id; 2]>) {
        let (ty, vector) = (editor.scalar(Scalar::Float), editor.numbers(Scalar::Float, 4));
        let (corners, zero) = (self.positions(editor, at), editor.float(0.0));
        let mix = Mix::new(editor, &corners, weights, &self.options.no_perspective);
        let mut position = mix.position;
        let [.., z, w] = components(editor, position);
        if let Some([is_near, is_far]) = sides {
            // Rounding must not put a corner of the middle part past a plane, for the driver to clip.
            let z = editor.glsl(GlslStd450Op::FMax, ty, &[z, zero]);
            let z = editor.glsl(GlslStd450Op::FMin, ty, &[z, w]);
            let z = float(editor, Op::Select, &[is_far, w, z]);
            let z = float(editor, Op::Select, &[is_near, zero, z]);
            position = editor.value(Op::CompositeInsert, vector, &[z, position, 2]);
        }
        let provoking = at[if self.options.last_provokes { at.len() - 1 } else { 0 }];
        for held @ Held { output, .. } in &self.held {
            let is_flat = output.location().is_some_and(|it| self.options.flat.contains(&it));
            if output.is(BuiltIn::Position) {
                output.store(editor, position);
            } else if let Some(mut value) = (!is_flat).then(|| mix.of(editor, held, at)).flatten() {
                if output.is(BuiltIn::CullDistance) && self.options.distances.is_none() {
                    // The whole primitive passed the cull test, so the driver must not cull a part
                    // of it.
                    value = editor.glsl(GlslStd450Op::FMax, ty, &[value, zero]);
                }
                held.put(editor, value);
            } else {
                held.restore(editor, provoking);
            }
        }
        editor.emit(Op::EmitVertex, &[]);
    }
}
