//! Variants that capture a pipeline's primitives, apart from the one that rasterizes them.

use vkmend::Options;
use vkmend::one_stream::{self, STREAMS, Stream};
use vkmend_vk::VkResult;

use vkmend_policy::Feature;

use super::dynamic::DynamicStates;
use super::editor::{Editor, Stage};
use super::state::{Rasterization, State, VertexBinding};
use super::variants::Role;
use crate::gpu::Services;
use crate::vk::{self, ShaderStageFlags as Stages};

pub type Streams = [Stream; STREAMS];

/// What takes a single capturing draw. That has every stream, where the driver has them itself.
pub const ONE_STREAM: Streams = {
    let mut streams = [Stream { is_emitted: false, buffers: 0 }; STREAMS];
    streams[0] = Stream { is_emitted: true, buffers: u32::MAX };
    streams
};

impl Editor<'_> {
    /// The stream that this variant is to capture. Such a variant has rasterizer discard on, and no
    /// fragment shader.
    pub fn captured_stream(&self) -> Option<u32> {
        if let Role::Capturing(stream) = self.role { Some(stream) } else { None }
    }

    /// Lets the mend change, add and repeat primitives. Transform feedback and the queries on
    /// streams then get theirs from another draw, with a [capturing](Self::captured_stream) variant.
    ///
    /// Call it before adding a stage, and for the variant that the application holds if for any.
    /// It does nothing on a device without [`Services::CAPTURES`](crate::Services::CAPTURES).
    pub fn capture_apart(&mut self) -> VkResult<()> {
        self.capture_streams_apart(ONE_STREAM)
    }

    /// As [`Self::capture_apart`], with a capturing variant for each of `streams`.
    pub fn capture_streams_apart(&mut self, streams: Streams) -> VkResult<()> {
        let is_settled = self.role != Role::Rasterizing || self.streams.is_some();
        if is_settled || !self.pipelines.objects.captures_apart() {
            return Ok(());
        }
        self.streams = Some(streams);
        // Only the stream that is rasterized matters now.
        let keep = Some(self.state_mut().stream.take().unwrap_or(0));
        let specialization = self.stage(Stages::GEOMETRY).map(Stage::constants).unwrap_or_default();
        let options =
            one_stream::Options { keep, specialization, uncaptured: true, repeated: false };
        self.rewrite_vertex_stages(options)
    }

    /// Turns rasterizer discard on statically, and takes out what that leaves unused.
    pub fn rasterize_nothing(&mut self) {
        self.stages.retain(|stage| stage.kind != Stages::FRAGMENT);
        let state = self.state_mut();
        let State { depth_stencil, blend, .. } = State::default();
        (state.depth_stencil, state.blend) = (depth_stencil, blend);
        state.blend_attachments.fill(Default::default());
        state.rasterization.rasterizer_discard_enable = true;
        state.dynamic -= DynamicStates::RASTERIZER_DISCARD_ENABLE;
    }

    /// Has the variant rasterize nothing, and its draws made before their pass, in order with the
    /// [steps](super::feedback::PreludeStep). The application's own draw is to count for its atomics.
    pub fn draw_before_pass(&mut self) -> VkResult<()> {
        self.owner.require(Services::FEEDBACK, "draws before a pass");
        self.is_before_pass = true;
        self.only_capture()
    }

    /// Makes the pipeline a capturing variant, before any mend sees it.
    pub(super) fn only_capture(&mut self) -> VkResult<()> {
        self.rasterize_nothing();
        if self.pipelines.gpu.driver.has(Feature::vertexPipelineStoresAndAtomics) {
            self.rewrite_vertex_stages(one_stream::Options {
                repeated: true,
                ..Default::default()
            })?;
        }
        Ok(())
    }

    /// Makes the pipeline the variant of [`Role::Arguments`], which no mend sees. It keeps the
    /// dynamic state that it does not need, so that binding it leaves that as it is.
    pub(super) fn capture_arguments(&mut self) {
        self.stages.clear();
        let code = include_bytes!("arguments.spv").as_chunks().0;
        self.add_stage(Stages::VERTEX, code.iter().copied().map(u32::from_le_bytes).collect());
        let formats = (0..).zip([vk::Format::R32_UINT, vk::Format::R32G32B32A32_UINT]);
        let attribute = |(binding, format)| vk::VertexInputAttributeDescription {
            location: binding,
            binding,
            format,
            offset: 0,
        };
        let state = self.state_mut();
        let needed = DynamicStates::PRIMITIVE_TOPOLOGY
            | DynamicStates::PRIMITIVE_RESTART_ENABLE
            | DynamicStates::VERTEX_INPUT_EXT;
        *state = State {
            dynamic: state.dynamic - needed,
            vertex_bindings: [0, 1]
                .map(|binding| VertexBinding { binding, stride: 0, divisor: None })
                .into(),
            vertex_attributes: formats.map(attribute).collect(),
            rasterization: Rasterization { line_width: 1.0, ..Default::default() },
            ..State::default()
        };
        self.rasterize_nothing();
    }

    fn rewrite_vertex_stages(&mut self, one_stream: one_stream::Options) -> VkResult<()> {
        let options = Options { one_stream: Some(one_stream), ..Options::default() };
        let kinds: Vec<_> = self.stages.iter().map(|stage| stage.kind).collect();
        let mut kinds = kinds.into_iter().filter(|&kind| kind != Stages::FRAGMENT);
        kinds.try_for_each(|kind| self.rewrite(kind, &options))
    }
}
