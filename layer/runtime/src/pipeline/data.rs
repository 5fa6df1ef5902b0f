//! Where the shaders find per-draw data. Passes declare it as a uniform buffer, which the layout may
//! have no room for, and which a [crowded](super::variants::Circumstances::is_crowded) command buffer
//! cannot afford.

use vkmend::module::capabilities;
use vkmend::{Entry, Options, Stage, push_data, storage_data};
use vkmend_vk::VkResult;

use super::editor::Editor;
use crate::gpu::Services;
use crate::meta::private_layout::{Extras, PrivateLayout};
use crate::vk::{self, ShaderStageFlags as Stages};

const STAGES: [(Stages, Stage); 5] = [
    (Stages::VERTEX, Stage::Vertex),
    (Stages::TESSELLATION_CONTROL, Stage::TessellationControl),
    (Stages::TESSELLATION_EVALUATION, Stage::TessellationEvaluation),
    (Stages::GEOMETRY, Stage::Geometry),
    (Stages::FRAGMENT, Stage::Fragment),
];
/// The number of SPIR-V's capability.
const TRANSFORM_FEEDBACK: u32 = 53;

impl Editor<'_> {
    pub(super) fn fit_data_to_layout(&mut self) -> VkResult<()> {
        let Some(layout) = self.layout.clone() else { return Ok(()) };
        if self.circumstances.is_crowded && self.push_data(&layout)? || !layout.room.is_storage() {
            return Ok(());
        }
        let place = storage_data::Options { set: layout.set as u32, binding: layout.first_binding };
        let options = Options { storage_data: Some(place), ..Options::default() };
        STAGES.into_iter().try_for_each(|(kind, _)| self.rewrite(kind, &options))
    }

    /// Whether another variant could take the data from push constants. No pipeline may be bound
    /// during transform feedback, and the application's own constants must be tracked.
    pub(super) fn can_push_data(&self) -> bool {
        let gpu = &self.pipelines.gpu;
        let has_room = self.layout.as_ref().is_some_and(|layout| {
            let end = layout.application.push_constants_end() + self.data_bytes;
            end <= gpu.driver.limits.max_push_constants_size
        });
        let is_plain = |stage: &super::editor::Stage| {
            vk::ShaderStageFlags::ALL_GRAPHICS.contains(stage.kind)
                && capabilities(stage.words()).all(|it| it.word(1) != TRANSFORM_FEEDBACK)
        };
        self.data_bytes > 0
            && has_room
            && [Services::COMPUTE, Services::PASSES].iter().any(|&it| gpu.services.contains(it))
            && self.can_have_variants()
            && self.stages.iter().all(is_plain)
    }

    /// False, with nothing changed, if some shader cannot read its data from push constants.
    fn push_data(&mut self, layout: &PrivateLayout) -> VkResult<bool> {
        let (set, binding) = (layout.set as u32, layout.first_binding);
        let offset = layout.application.push_constants_end();
        let mut rewrites = Vec::new();
        for (kind, stage) in STAGES {
            let Some(given) = self.stage(kind) else { continue };
            let entry = Entry::new(stage, &given.entry_point);
            let push_data = Some(push_data::Options { entry, set, binding, offset });
            let options = Options { push_data, ..Options::default() };
            if vkmend::rewrite(given.words(), &options).is_err() {
                return Ok(false);
            }
            rewrites.push((kind, options));
        }
        let extras = Extras { pushes_data: true, ..layout.extras };
        let Ok(pushing) = self.pipelines.meta.private_layout(&layout.application, extras)? else {
            return Ok(false);
        };
        rewrites.iter().try_for_each(|(kind, options)| self.rewrite(*kind, options))?;
        self.layout = Some(pushing);
        Ok(true)
    }
}
