//! Where the shaders find per-draw data. Passes declare it as a uniform buffer. Wherever it fits it
//! becomes push constants, which take no descriptor and no memory. Otherwise it may have to be a
//! storage buffer, if the layout has no uniform one free.

use std::sync::Arc;

use vkmend::{Entry, Options, Stage, push_data, storage_data};
use vkmend_vk::VkResult;

use super::editor::Editor;
use crate::gpu::dump::Run;
use crate::meta::private_layout::{Extras, PrivateLayout};
use crate::vk::ShaderStageFlags as Stages;

const STAGES: [(Stages, Stage); 5] = [
    (Stages::VERTEX, Stage::Vertex),
    (Stages::TESSELLATION_CONTROL, Stage::TessellationControl),
    (Stages::TESSELLATION_EVALUATION, Stage::TessellationEvaluation),
    (Stages::GEOMETRY, Stage::Geometry),
    (Stages::FRAGMENT, Stage::Fragment),
];

impl Editor<'_> {
    pub(super) fn fit_data_to_layout(&mut self) -> VkResult<()> {
        let Some(layout) = self.layout.clone() else { return Ok(()) };
        if self.push_data(&layout)? || !layout.room.is_storage() {
            return Ok(());
        }
        let place = storage_data::Options { set: layout.set as u32, binding: layout.first_binding };
        let options = Options { storage_data: Some(place), ..Options::default() };
        STAGES.into_iter().try_for_each(|(kind, _)| self.rewrite(kind, &options))
    }

    /// False, with nothing changed, if the data does not fit, or some shader cannot read it there.
    fn push_data(&mut self, layout: &PrivateLayout) -> VkResult<bool> {
        let (pipelines, offset) = (self.pipelines, layout.application.push_constants_end);
        if self.data_bytes == 0
            || offset + self.data_bytes > pipelines.gpu.driver.limits.max_push_constants_size
        {
            return Ok(false);
        }
        let (set, binding, given) = (layout.set as u32, layout.first_binding, self.stages.clone());
        let rewrites = given.iter().map(|stage| {
            let entry =
                Entry::new(STAGES.iter().find(|it| it.0 == stage.kind)?.1, &stage.entry_point);
            let push_data = Some(push_data::Options { entry, set, binding, offset });
            let options = Options { push_data, ..Options::default() };
            Some((vkmend::rewrite(stage.words(), &options).ok()?, options))
        });
        let Some(rewrites) = rewrites.collect::<Option<Vec<_>>>() else { return Ok(false) };
        let has_no_set = self.inputs.is_empty() && layout.extras.vertex_storage == 0;
        let extras = Extras { pushes_data: true, has_no_set, ..layout.extras };
        let Ok(pushing) = pipelines.meta.private_layout(&layout.application, extras)? else {
            return Ok(false);
        };
        for (stage, (rewritten, options)) in self.stages.iter_mut().zip(&rewrites) {
            let name = stage.module.name.lock().clone();
            let run = Run { options, name: name.as_deref(), for_pipeline: true };
            pipelines.gpu.report_change(stage.words(), rewritten, &run);
            if !rewritten.applied.is_empty() {
                stage.module = Arc::new(pipelines.module(&rewritten.words, name));
            }
        }
        self.layout = Some(pushing);
        Ok(true)
    }
}
