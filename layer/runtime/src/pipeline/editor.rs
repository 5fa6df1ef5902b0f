//! A graphics pipeline as mends see and edit it: whole, whatever libraries it came from.

use std::fmt::Display;
use std::sync::Arc;

use vkmend::DrawData;
use vkmend::inner_lengths::{self, has_open_length};
use vkmend_vk::VkResult;

use super::captures::Streams;
use super::description::{Chain, Description};
use super::dynamic::DynamicStates;
use super::modules::Module;
use super::state::{State, VertexBinding};
use super::variants::{Circumstances, DrawnPass, Input, Role};
use super::{Failure, Owner, Pipelines};
use crate::gpu::dump::Run;
use crate::gpu::{Inexact, Services};
use crate::meta::private_layout::room::FEEDBACK_BUFFERS;
use crate::meta::private_layout::{Extras, PrivateLayout};
use crate::objects::attachments::Formats;
use crate::vk::{self, ShaderStageFlags as Stages};

#[derive(Clone)]
pub struct Stage {
    pub kind: Stages,
    pub entry_point: String,
    pub(super) flags: vk::PipelineShaderStageCreateFlags,
    /// Its specialization.
    pub(super) map_entries: Vec<vk::SpecializationMapEntry>,
    pub(super) data: Vec<u8>,
    pub(super) chain: Chain,
    pub(super) module: Arc<Module>,
}

impl Stage {
    pub fn words(&self) -> &[u32] {
        &self.module.code.words
    }

    /// Each `SpecId` that the pipeline gives a value, with that value. One of 64 bits comes twice:
    /// with its low word, and then with its high one.
    pub fn constants(&self) -> Vec<[u32; 2]> {
        constants(&self.map_entries, &self.data)
    }
}

fn constants(entries: &[vk::SpecializationMapEntry], data: &[u8]) -> Vec<[u32; 2]> {
    let words = entries.iter().flat_map(|entry| {
        let bytes = data.get(entry.offset as usize..).and_then(|rest| rest.get(..entry.size));
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        bytes.unwrap_or_default().chunks(4).map(move |bytes| [entry.constant_id, word(bytes)])
    });
    words.collect()
}

pub(super) fn fixing_lengths(constant: Vec<[u32; 2]>) -> vkmend::Options {
    let lengths = inner_lengths::Options { constant, outputs: false, interfaces: true };
    vkmend::Options { inner_lengths: Some(lengths), ..Default::default() }
}

pub struct Editor<'a> {
    pub(super) pipelines: &'a Pipelines,
    pub(super) info: &'a Description,
    pub(super) name: &'a dyn Display,
    pub(super) target: DrawnPass,
    pub(super) stages: Vec<Stage>,
    pub(super) state: Arc<State>,
    /// The mend whose turn it is.
    pub(super) owner: Owner,
    pub(super) changed: bool,
    pub(super) layout: Option<Arc<PrivateLayout>>,
    pub(super) inputs: Vec<Input>,
    pub(super) data_bytes: u32,
    pub(super) fixes_vertex_input: bool,
    pub(super) circumstances: Circumstances,
    pub(super) is_before_pass: bool,
    pub(super) role: Role,
    pub(super) streams: Option<Streams>,
}

impl Editor<'_> {
    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn state_mut(&mut self) -> &mut State {
        self.changed = true;
        Arc::make_mut(&mut self.state)
    }

    /// Shows later mends this vertex input, with dynamic strides, in place of one that is all dynamic.
    /// To the driver it stays dynamic, and each draw sets it to what the mends have made of it.
    pub fn fix_vertex_input(
        &mut self,
        bindings: Vec<VertexBinding>,
        attributes: Vec<vk::VertexInputAttributeDescription>,
    ) {
        self.owner.require(Services::DRAWS, "dynamic vertex input");
        let state = self.state_mut();
        (state.vertex_bindings, state.vertex_attributes) = (bindings, attributes);
        state.dynamic -= DynamicStates::VERTEX_INPUT_EXT;
        state.dynamic |= DynamicStates::VERTEX_INPUT_BINDING_STRIDE;
        self.fixes_vertex_input = true;
    }

    /// There is no fragment stage where rasterization is statically off.
    pub fn stage(&self, kind: Stages) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.kind == kind)
    }

    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// Adds a stage that the pipeline lacks. Its entry point is `main`.
    pub fn add_stage(&mut self, kind: Stages, words: Vec<u32>) {
        self.stages.push(Stage {
            kind,
            entry_point: "main".into(),
            flags: Default::default(),
            map_entries: Vec::new(),
            data: Vec::new(),
            chain: Chain::default(),
            module: Arc::new(self.pipelines.module(&words, None)),
        });
        self.changed = true;
    }

    /// Runs passes over a stage, if the pipeline has it.
    pub fn rewrite(&mut self, kind: Stages, options: &vkmend::Options) -> VkResult<()> {
        let Some(stage) = self.stages.iter_mut().find(|stage| stage.kind == kind) else {
            return Ok(());
        };
        let name = stage.module.name.lock().clone();
        let run = Run { options, name: name.as_deref(), for_pipeline: true };
        if let std::borrow::Cow::Owned(words) = self.pipelines.gpu.rewrite(stage.words(), &run)? {
            (stage.module, self.changed) = (Arc::new(self.pipelines.module(&words, name)), true);
        }
        Ok(())
    }

    /// Writes into each stage the lengths that specialization gives to its inputs and outputs, so that
    /// no later pass needs the values.
    pub(super) fn fix_lengths(&mut self) -> VkResult<()> {
        let open = self.stages.iter().filter(|it| has_open_length(it.words()));
        let open = Vec::from_iter(open.map(|it| (it.kind, fixing_lengths(it.constants()))));
        open.iter().try_for_each(|(kind, options)| self.rewrite(*kind, options))
    }

    /// Makes a failure one of a stage, which is then dumped with the passes that it needed.
    pub fn blame(&self, kind: Stages, options: &vkmend::Options, failure: Failure) -> Failure {
        let (Some(stage), Failure::Lost(why) | Failure::Invalid(why)) =
            (self.stage(kind), &failure)
        else {
            return failure;
        };
        let name = stage.module.name.lock().clone();
        let run = Run { options, name: name.as_deref(), for_pipeline: true };
        let why = format_args!("in {}, {why}", self.name);
        self.pipelines
            .gpu
            .give_up_module(stage.words(), &run, &why, matches!(failure, Failure::Lost(_)))
            .into()
    }

    /// Says that the pipeline gets the nearest picture. The log warns once for each case.
    pub fn warn_inexact(&self, case: &Inexact) {
        self.pipelines.gpu.warn_inexact(case);
    }

    /// The attachments that the application made it for.
    pub fn formats(&self) -> &Formats {
        &self.info.formats
    }

    pub fn is_for_dynamic_rendering(&self) -> bool {
        self.info.render_pass.is_none()
    }

    /// False if it has a structure that the layer cannot keep past this call.
    pub fn can_have_variants(&self) -> bool {
        self.info.unknown.is_none()
    }

    /// The bindings of its layout that are in size tables.
    pub fn sized_bindings(&self) -> Vec<vkmend::size_table::Binding> {
        self.owner.require(Services::SIZE_TABLES, "size tables");
        self.info.layout.as_ref().map(|it| it.sized_bindings()).unwrap_or_default()
    }

    pub(super) fn private_layout(&self) -> Result<Arc<PrivateLayout>, Failure> {
        self.owner.require(Services::DESCRIPTORS, "the private descriptor set");
        let layout = self.info.layout.as_ref().ok_or("it has no pipeline layout")?;
        let known = self.layout.clone().map(|layout| Ok(Ok(layout)));
        Ok(known
            .unwrap_or_else(|| self.pipelines.meta.private_layout(layout, Extras::default()))??)
    }

    /// Gives the mend a share of the per-draw data, for `stages` to read. Ask once.
    pub fn draw_data(&mut self, stages: Stages, bytes: u32) -> Result<DrawData, Failure> {
        let layout = self.private_layout()?;
        if !layout.room.data.contains(stages) {
            return Err("its layout leaves no uniform buffer free".into());
        }
        let share = DrawData {
            set: layout.set as u32,
            binding: layout.first_binding,
            offset: self.data_bytes,
        };
        self.data_bytes += bytes.next_multiple_of(DrawData::ALIGNMENT);
        self.layout = Some(layout);
        Ok(share)
    }

    /// How many more [vertex storage buffers](Self::vertex_storage) the layout has room for, beside
    /// those of a capture that a later mend is yet to serve.
    pub fn room_for_vertex_storage(&self) -> VkResult<u32> {
        let captures = |it: &Stage| vkmend::transform_feedback::needed(it.words());
        let is_due = self.pipelines.objects.serves_feedback() && self.stages.iter().any(captures);
        let kept = if is_due { FEEDBACK_BUFFERS } else { 0 };
        match self.private_layout() {
            Err(Failure::Vulkan(error)) => Err(error),
            layout => Ok(layout.map_or(0, |it| {
                let all = it.room.storage(it.extras.geometry_storage);
                all.saturating_sub(it.extras.vertex_storage + kept)
            })),
        }
    }

    /// Gives the vertex shader `count` storage buffers, which each draw must fill. Returns the
    /// binding of the first, in the set of the per-draw data.
    pub fn vertex_storage(&mut self, count: u32) -> Result<u32, Failure> {
        self.storage(Stages::VERTEX, count)
    }

    /// As [`Self::vertex_storage`]. If `stages` have the geometry shader, that gets them too.
    pub fn storage(&mut self, stages: Stages, count: u32) -> Result<u32, Failure> {
        let old = self.private_layout()?;
        let geometry_storage = old.extras.geometry_storage || stages.contains(Stages::GEOMETRY);
        let extras = Extras {
            vertex_storage: old.extras.vertex_storage + count,
            geometry_storage,
            ..old.extras
        };
        if extras.vertex_storage > old.room.storage(geometry_storage) {
            return Err(Failure::Lost(format!(
                "its shaders need {count} storage buffers, over the limit that its layout leaves"
            )));
        }
        self.layout = Some(self.pipelines.meta.private_layout(&old.application, extras)??);
        Ok(old.first_vertex_storage() + old.extras.vertex_storage)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn specialization_constants_of_every_size_are_read() {
        let entries = [(7, 0, 1), (8, 1, 2), (9, 0, 8)].map(|(constant_id, offset, size)| {
            vk::SpecializationMapEntry { constant_id, offset, size }
        });
        let expected = [[7, 1], [8, 0x0302], [9, 0x0403_0201], [9, 0x0807_0605]];
        assert_eq!(constants(&entries, &[1, 2, 3, 4, 5, 6, 7, 8]), expected);
    }
}
