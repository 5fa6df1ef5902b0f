//! A graphics pipeline as mends see and edit it: whole, whatever libraries it came from.

use std::fmt::Display;
use std::sync::Arc;

use vkmend::DrawData;

use super::captures::Streams;
use super::create_info::CreateInfo;
use super::modules::Module;
use super::state::State;
use super::variants::{Input, Ordering, Role, Target};
use super::{Failure, Pipelines};
use crate::ffi::{VkResult, chain, raw};
use crate::gpu::Inexact;
use crate::gpu::dump::Run;
use crate::meta::private_layout::PrivateLayout;
use crate::objects::attachments::{Formats, Place};
use crate::objects::render_passes::ReadablePass;
use crate::objects::{DynamicRendering, conversion};
use crate::vk::{self, ShaderStageFlags as Stages};

#[derive(Clone)]
pub struct Stage {
    pub kind: Stages,
    pub entry_point: String,
    pub(super) constants: Vec<[u32; 2]>,
    pub(super) module: Arc<Module>,
}

impl Stage {
    pub fn words(&self) -> &[u32] {
        &self.module.words
    }

    /// Each `SpecId` that the pipeline gives a value, with the first 32 bits of that.
    pub fn constants(&self) -> Vec<[u32; 2]> {
        self.constants.clone()
    }
}

/// Where a shader finds an attachment that it reads.
#[derive(Clone, Copy, Debug)]
pub struct InputAttachment {
    pub set: u32,
    pub binding: u32,
    /// With local read, depth and stencil may have none.
    pub index: Option<u32>,
    pub multisampled: bool,
}

pub struct Editor<'a> {
    pub(super) pipelines: &'a Pipelines,
    pub(super) info: &'a CreateInfo,
    pub(super) name: &'a dyn Display,
    pub(super) target: Target,
    pub(super) stages: Vec<Stage>,
    pub(super) state: Arc<State>,
    pub(super) changed: bool,
    pub(super) layout: Option<Arc<PrivateLayout>>,
    pub(super) inputs: Vec<Input>,
    pub(super) data_bytes: u32,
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

    /// There is no fragment stage where rasterization is statically off.
    pub fn stage(&self, kind: Stages) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.kind == kind)
    }

    /// Adds a stage that the pipeline lacks. Its entry point is `main`.
    pub fn add_stage(&mut self, kind: Stages, words: Vec<u32>) {
        let module = Arc::new(Module::new(words, None));
        self.stages.push(Stage { kind, entry_point: "main".into(), constants: Vec::new(), module });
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
            (stage.module, self.changed) = (Arc::new(Module::new(words, name)), true);
        }
        Ok(())
    }

    /// Makes a refusal one of a stage, which is then dumped with the passes that it needed.
    pub fn blame(&self, kind: Stages, options: &vkmend::Options, failure: Failure) -> Failure {
        let (Some(stage), Failure::Refused(why)) = (self.stage(kind), &failure) else {
            return failure;
        };
        let name = stage.module.name.lock().clone();
        let run = Run { options, name: name.as_deref(), for_pipeline: true };
        let why = format_args!("in {}, {why}", self.name);
        self.pipelines.gpu.refuse_module(stage.words(), &run, &why).into()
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
    pub fn sized_bindings(&self) -> Vec<vkmend::robustness::Binding> {
        self.info.layout.as_ref().map(|it| it.sized_bindings()).unwrap_or_default()
    }

    fn private_layout(&self) -> Result<Arc<PrivateLayout>, Failure> {
        let layout = self.info.layout.as_ref().ok_or("it has no pipeline layout")?;
        let known = self.layout.clone().map(|layout| Ok(Ok(layout)));
        Ok(known.unwrap_or_else(|| self.pipelines.meta.private_layout(layout, 0))??)
    }

    /// Whether [`Self::draw_data`] would succeed.
    pub fn has_room_for_data(&self, stages: Stages) -> VkResult<bool> {
        match self.private_layout() {
            Err(Failure::Vulkan(error)) => Err(error),
            layout => Ok(layout.is_ok_and(|layout| layout.room.data.contains(stages))),
        }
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

    /// How many more [vertex storage buffers](Self::vertex_storage) the layout has room for.
    pub fn room_for_vertex_storage(&self) -> VkResult<u32> {
        match self.private_layout() {
            Err(Failure::Vulkan(error)) => Err(error),
            layout => Ok(layout.map_or(0, |it| it.room.vertex_storage - it.vertex_storage)),
        }
    }

    /// Gives the vertex shader `count` storage buffers, which each draw must fill. Returns the
    /// binding of the first, in the set of the per-draw data.
    pub fn vertex_storage(&mut self, count: u32) -> Result<u32, Failure> {
        let old = self.private_layout()?;
        if count > self.room_for_vertex_storage()? {
            return Err(Failure::Refused(format!(
                "its vertex shader needs {count} storage buffers, over the limit that its layout leaves"
            )));
        }
        let total = old.vertex_storage + count;
        self.layout = Some(self.pipelines.meta.private_layout(&old.application, total)??);
        Ok(old.first_vertex_storage() + old.vertex_storage)
    }

    /// Passes declare per-draw data as a uniform buffer, which the layout may have had no room for.
    pub(super) fn fit_data_to_layout(&mut self) -> VkResult<()> {
        let is_stored =
            |it: &&Arc<PrivateLayout>| it.room.kind == vk::DescriptorType::STORAGE_BUFFER_DYNAMIC;
        let Some(layout) = self.layout.as_ref().filter(is_stored) else { return Ok(()) };
        let place =
            vkmend::storage_data::Options { set: layout.set as u32, binding: layout.first_binding };
        let options = vkmend::Options { storage_data: Some(place), ..Default::default() };
        let kinds: Vec<_> = self.stages.iter().map(|stage| stage.kind).collect();
        kinds.into_iter().try_for_each(|kind| self.rewrite(kind, &options))
    }

    /// The colour attachment that a fragment output's location leads to.
    pub fn color_at(&self, location: u32) -> Option<Place> {
        let mapped = self.info.chained::<vk::RenderingAttachmentLocationInfoKHR>();
        // SAFETY: the create info holds its copy of `pColorAttachmentLocations`.
        let locations = mapped.map(|it| unsafe {
            raw::slice(it.p_color_attachment_locations, it.color_attachment_count)
        });
        match locations.filter(|_| self.is_for_dynamic_rendering()).unwrap_or_default() {
            [] => Some(location as usize),
            locations => locations.iter().position(|&mapped| mapped == location),
        }
        .map(Place::Color)
    }

    /// Has an attachment bound for the fragment shader to read, which makes the passes that the
    /// pipeline draws in readable. `None` if there is no such attachment.
    pub fn read_attachment(
        &mut self,
        place: Place,
        ordering: Ordering,
    ) -> Result<Option<InputAttachment>, Failure> {
        let formats = match &self.target {
            Target::Rendering(formats) => formats.clone(),
            _ => Arc::new(self.info.formats.clone()),
        };
        if !formats.has(place) || !self.info.formats.has(place) {
            return Ok(None);
        }
        let bindable = vk::PIPELINE_CREATE_2_INDIRECT_BINDABLE_EXT
            | vk::PipelineCreateFlags2KHR::INDIRECT_BINDABLE_NV;
        if self.info.flags.intersects(bindable) {
            return Err("a pipeline that the device may bind cannot read attachments".into());
        }
        let multisampled = formats.samples != vk::SampleCountFlags::TYPE_1;
        self.target =
            if self.is_for_dynamic_rendering() { Target::Rendering(formats) } else { Target::Twin };
        let index = match self.readable_pass()? {
            None => self.local_read_index(place),
            Some((pass, subpass)) => {
                let input = pass.subpasses[subpass as usize].target(place).and_then(|it| it.input);
                input.map(Some).ok_or(
                    "for which maxPerStageDescriptorInputAttachments leaves no room in the subpass",
                )
            }
        };
        let index = index.map_err(|why| Failure::Refused(format!("it reads {place}, {why}")))?;
        let layout = self.private_layout()?;
        let (taken, room) = (self.inputs.len() as u32, layout.room.inputs);
        if taken == room {
            return Err(Failure::Refused(format!(
                "maxPerStageDescriptorInputAttachments leaves its layout room for {room} attachments, and it reads more"
            )));
        }
        let (set, binding) = (layout.set as u32, layout.first_binding + 1 + taken);
        self.inputs.push(Input { place, ordering, binding });
        self.layout = Some(layout);
        Ok(Some(InputAttachment { set, binding, index, multisampled }))
    }

    fn local_read_index(&self, place: Place) -> Result<Option<u32>, &'static str> {
        let mapped = self
            .info
            .chained::<vk::RenderingInputAttachmentIndexInfoKHR>()
            .copied()
            .unwrap_or_default();
        // SAFETY: the create info holds its copies of the three arrays, or they are null.
        let index = unsafe {
            match place {
                Place::Color(at) => {
                    let indices = raw::slice(
                        mapped.p_color_attachment_input_indices,
                        mapped.color_attachment_count,
                    );
                    Some(indices.get(at).copied().unwrap_or(at as u32))
                }
                Place::Depth => mapped.p_depth_input_attachment_index.as_ref().copied(),
                Place::Stencil => mapped.p_stencil_input_attachment_index.as_ref().copied(),
            }
        };
        if index == Some(vk::ATTACHMENT_UNUSED) {
            Err("which its input attachment indices leave unused")
        } else {
            Ok(index)
        }
    }

    /// The render pass object and subpass that the driver gets in place of the application's.
    pub(super) fn readable_pass(&self) -> VkResult<Option<(Arc<ReadablePass>, u32)>> {
        let objects = &self.pipelines.objects;
        Ok(match &self.target {
            Target::Twin => self
                .info
                .render_pass
                .as_ref()
                .and_then(|(pass, index)| Some((pass.readable.clone()?, *index))),
            Target::Rendering(formats)
                if objects.dynamic_rendering() == DynamicRendering::RenderPasses =>
            {
                Some((conversion::compatible(objects, formats)?, 0))
            }
            _ => None,
        })
    }
}

impl CreateInfo {
    fn chained<T: vk::TaggedStructure>(&self) -> Option<&T> {
        let found = self.chain.iter().find(|it| it.tag == T::STRUCTURE_TYPE)?;
        // SAFETY: `self` holds the arena that `found` lies in, and its tag is `T`'s.
        unsafe { chain::find(found.as_ptr()) }
    }
}
