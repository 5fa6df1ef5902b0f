//! The built-ins that travel in locations: those that a geometry shader cannot read, and those
//! that the driver would take from the line and not from the triangle.

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::packing::{self, Packing, Varying};
use super::{NAME, Options};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Module, Scalar};
use crate::raster::built_ins;
use crate::raster::leaves::leaves;
use crate::raster::varyings::Varyings;

/// The built-ins that go to the geometry shader in varyings, each with its location.
pub(super) fn sent(options: &Options) -> impl Iterator<Item = (BuiltIn, u32)> + use<> {
    let all = [
        (BuiltIn::Layer, options.layer),
        (BuiltIn::ViewportIndex, options.viewport_index),
        (BuiltIn::PrimitiveShadingRateKHR, options.shading_rate),
    ];
    all.into_iter().filter_map(|(built_in, location)| Some((built_in, location?)))
}

/// Rewrites the stage before the geometry shader.
pub(super) fn send(
    module: &Module,
    entry: EntryPoint,
    options: &Options,
) -> Result<Option<Vec<u32>>> {
    let class = StorageClass::Output;
    let find = |(built_in, location)| Some((module.built_in(entry, class, built_in)?, location));
    let sent: Vec<_> = sent(options).filter_map(find).collect();
    if sent.is_empty() && !options.packed {
        return Ok(None);
    }
    let outputs = if options.packed { leaves(module, entry, class)? } else { Vec::new() };
    let packing = Packing::new(module, &outputs, options);
    let varyings =
        outputs.into_iter().filter_map(|it| Some((it.clone(), Varying::of(module, &it)?)));
    let varyings = varyings.collect();
    let mut editor = Editor::for_entry(module, entry);
    let varyings = packing::make_private(&mut editor, entry, varyings)?;
    let row = packing.declare(&mut editor, entry, class, None);
    editor.at_each_vertex(NAME, |editor| {
        packing.send(editor, &varyings, &row);
        for (from, location) in sent {
            let to = editor.located(entry, class, location, from.ty, None);
            // A shader that only lists or initializes the built-in may lack the capability to use it.
            let value = match module.accesses(entry, from)?[..] {
                [] => editor.null(from.ty),
                [only] if only.inst.is(Op::Variable) && from.member.is_none() => only.inst.word(4),
                _ => editor.load(from, None),
            };
            editor.store(to, None, value);
        }
        Ok(())
    })?;
    editor.finish()
}

/// Rewrites the fragment shader.
pub(super) fn receive(
    module: &Module,
    entry: EntryPoint,
    options: &Options,
) -> Result<Option<Vec<u32>>> {
    let class = StorageClass::Input;
    let cull_distances = options.cull_distances.map(|[location, _]| location);
    let received: Vec<_> =
        [(BuiltIn::FrontFacing, options.front_facing), (BuiltIn::CullDistance, cull_distances)]
            .into_iter()
            .filter_map(|(it, at)| Some((it, module.built_in(entry, class, it)?, at?)))
            .collect();
    if received.is_empty() {
        return Ok(None);
    }
    let mut editor = Editor::for_entry(module, entry);
    let slots = Vec::from_iter(received.iter().map(|it| it.1));
    let (private, all) = editor.redirect_loads(entry, &slots, StorageClass::Private)?;
    let distances = received.iter().find(|it| it.0 == BuiltIn::CullDistance);
    let length = distances.map_or(0, |it| built_ins::length(module, it.1));
    let place = (class, distances.map_or(0, |it| it.2));
    let distances = Varyings::floats(&mut editor, entry, place, length.next_multiple_of(4));
    built_ins::interpolate(&mut editor, entry, (&slots, &all), |editor, _, function, operands| {
        distances.interpolate(editor, length as usize, function, operands)
    })?;
    editor.wrap(NAME, |editor, main| {
        for ((built_in, old, location), private) in received.into_iter().zip(private) {
            let value = if built_in == BuiltIn::FrontFacing {
                let (int, zero) = (editor.scalar(Scalar::Signed), editor.int(0));
                let input = editor.located(entry, class, location, int, None);
                editor.decorate(input.variable, Decoration::Flat, &[]);
                let front = editor.load(input, None);
                editor.value(Op::INotEqual, old.ty, &[front, zero])
            } else {
                let distances = distances.load(editor, None);
                editor.value(Op::CompositeConstruct, old.ty, &distances[..length as usize])
            };
            editor.store(private, None, value);
            if old.member.is_none() {
                editor.delete(old.variable);
            }
        }
        editor.call(main);
        Ok(())
    })?;
    editor.finish()
}
