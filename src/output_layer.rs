//! Lets a driver without `shaderOutputLayer` take a module that declares `ShaderLayer`.
//!
//! Vertex and tessellation shaders lose `Layer`, so a geometry shader must have been given it first: see
//! [`pass_through`](crate::polygon_mode::pass_through). Any other stage has it with `Geometry`. DXVK 3
//! also declares `ShaderViewportIndex` in fragment shaders, where `MultiViewport` is enough.

use rspirv::spirv::{BuiltIn, Capability, StorageClass};

use crate::Stage;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Module, capabilities};
use crate::raster::built_ins;

/// Whether the module declares either capability.
pub fn needed(words: &[u32]) -> bool {
    let both = [Capability::ShaderLayer as u32, Capability::ShaderViewportIndex as u32];
    capabilities(words).any(|inst| both.contains(&inst.word(1)))
}

pub(crate) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    let mut editor = Editor::new(module);
    let is_early =
        |it: &EntryPoint| matches!(it.stage(), Some(Stage::Vertex | Stage::TessellationEvaluation));
    let outputs = |built_in| {
        let early = module.entry_points().filter(is_early);
        early.filter_map(move |entry| module.built_in(entry, StorageClass::Output, built_in))
    };
    if module.has_capability(Capability::MultiViewport)
        && outputs(BuiltIn::ViewportIndex).next().is_none()
    {
        editor.remove_capability(Capability::ShaderViewportIndex);
    }
    let mut layers: Vec<_> = outputs(BuiltIn::Layer).collect();
    layers.sort_by_key(|slot| slot.variable);
    layers.dedup();
    // A member cannot leave its block, and a geometry shader keeps its own.
    let is_shared = |variable| {
        module.entry_points().any(|it| !is_early(&it) && it.interface().contains(&variable))
    };
    if module.has_capability(Capability::ShaderLayer)
        && layers.iter().all(|it| it.member.is_none() && !is_shared(it.variable))
    {
        editor.redirect_everywhere(&layers, StorageClass::Private)?;
        built_ins::delete(&mut editor, &layers);
        editor.remove_capability(Capability::ShaderLayer);
        editor.capability(Capability::Geometry);
    }
    editor.finish()
}
