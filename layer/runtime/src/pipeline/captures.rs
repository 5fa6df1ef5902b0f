//! Variants that capture a pipeline's primitives, apart from the one that rasterizes them.

use vkmend::Options;
use vkmend::one_stream::{self, STREAMS, Stream};

use super::editor::Editor;
use super::state::State;
use crate::ffi::VkResult;
use crate::vk::{self, ShaderStageFlags as Stages};

pub type Streams = [Stream; STREAMS];

impl Editor<'_> {
    /// The stream that this variant is to capture. Such a variant has rasterizer discard on, and no
    /// fragment shader.
    pub fn captured_stream(&self) -> Option<u32> {
        self.captured
    }

    /// Lets the mend change, add and repeat primitives. Transform feedback and the queries on
    /// streams then get theirs from another draw, with a [capturing](Self::captured_stream) variant.
    ///
    /// Call it before adding a stage, and for the variant that the application holds if for any.
    /// It does nothing on a device without [`Services::CAPTURES`](crate::Services::CAPTURES).
    pub fn capture_apart(&mut self) -> VkResult<()> {
        let mut streams = Streams::default();
        streams[0] = Stream { is_emitted: true, buffers: u32::MAX };
        self.capture_streams_apart(streams)
    }

    /// As [`Self::capture_apart`], with a capturing variant for each of `streams`.
    pub fn capture_streams_apart(&mut self, streams: Streams) -> VkResult<()> {
        let is_settled = self.captured.is_some() || self.streams.is_some();
        if is_settled || !self.pipelines.objects.captures_apart() {
            return Ok(());
        }
        (self.streams, self.changed) = (Some(streams), true);
        self.rewrite_vertex_stages(one_stream::Options { uncaptured: true, ..Default::default() })
    }

    /// Turns rasterizer discard on statically, and takes out what that leaves unused.
    pub fn rasterize_nothing(&mut self) {
        self.stages.retain(|stage| stage.kind != Stages::FRAGMENT);
        let state = self.state_mut();
        let State { depth_stencil, blend, .. } = State::default();
        (state.depth_stencil, state.blend) = (depth_stencil, blend);
        state.blend_attachments.fill(Default::default());
        state.rasterization.rasterizer_discard_enable = vk::TRUE;
        state.dynamic.retain(|&it| it != vk::DynamicState::RASTERIZER_DISCARD_ENABLE);
    }

    /// Makes the pipeline a capturing variant, before any mend sees it.
    pub(super) fn only_capture(&mut self) -> VkResult<()> {
        self.rasterize_nothing();
        if self.pipelines.gpu.driver.has_feature("vertexPipelineStoresAndAtomics") {
            self.rewrite_vertex_stages(one_stream::Options {
                repeated: true,
                ..Default::default()
            })?;
        }
        Ok(())
    }

    fn rewrite_vertex_stages(&mut self, one_stream: one_stream::Options) -> VkResult<()> {
        let options = Options { one_stream: Some(one_stream), ..Options::default() };
        let kinds: Vec<_> = self.stages.iter().map(|stage| stage.kind).collect();
        let mut kinds = kinds.into_iter().filter(|&kind| kind != Stages::FRAGMENT);
        kinds.try_for_each(|kind| self.rewrite(kind, &options))
    }
}
