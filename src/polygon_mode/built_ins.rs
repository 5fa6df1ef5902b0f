//! The built-ins that travel in locations: those that a geometry shader cannot read, and those
//! that the driver would take from the line and not from the triangle.

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::{MARK, Options};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Module, Scalar};
use crate::raster::leaves::{leaves, locations};

/// Those that go to the geometry shader, each with its location.
pub(super) fn sent(options: &Options) -> impl Iterator<Item = (BuiltIn, u32)> + use<> {
    let both = [(BuiltIn::Layer, options.layer), (BuiltIn::ViewportIndex, options.viewport_index)];
    both.into_iter().filter_map(|(built_in, location)| Some((built_in, location?)))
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
    let mut editor = Editor::for_entry(module, entry);
    if options.packed {
        pack(&mut editor, entry)?;
    }
    editor.at_each_vertex(MARK, |editor| {
        for (from, location) in sent {
            let to = editor.located(entry, class, location, from.ty, None);
            // A shader that only lists the built-in may lack the capability to use it.
            let is_set = !module.accesses(entry, from)?.is_empty();
            let value = if is_set { editor.load(from, None) } else { editor.null(from.ty) };
            editor.store(to, None, value);
        }
        Ok(())
    })?;
    editor.finish()
}

fn pack(editor: &mut Editor, entry: EntryPoint) -> Result<()> {
    let (module, class) = (editor.module(), StorageClass::Output);
    let taken = locations(module, &leaves(module, entry, class)?);
    for slot in module.slots(entry, class) {
        let decorations = module.interface_decorations(slot.variable, module.innermost(slot.ty));
        for found in decorations.filter(|it| it.is(Decoration::Location)) {
            editor.set_word(found.inst, found.inst.words().len() - 1, taken.packed(found.value()));
        }
    }
    Ok(())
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
    let private = editor.make_private(entry, &Vec::from_iter(received.iter().map(|it| it.1)))?;
    editor.wrap(MARK, |editor, main| {
        for ((built_in, old, location), private) in received.into_iter().zip(private) {
            let value = if built_in == BuiltIn::FrontFacing {
                let (int, zero) = (editor.scalar(Scalar::Signed), editor.int(0));
                let input = editor.located(entry, class, location, int, None);
                editor.decorate(input.variable, Decoration::Flat, &[]);
                let front = editor.load(input, None);
                editor.value(Op::INotEqual, old.ty, &[front, zero])
            } else {
                let input = editor.located(entry, class, location, old.ty, None);
                editor.load(input, None)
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
