//! The fixed-function state of a pipeline, or the dynamic state of a command buffer.

use super::dynamic::DynamicStates;
use crate::vk::{self, DynamicState};

/// Plain data, with Vulkan's names. State that a pipeline does not use is zero.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub dynamic: DynamicStates,
    pub vertex_bindings: Vec<VertexBinding>,
    /// The create info has a structure of divisors. One that the layer builds has it only for a
    /// divisor other than 1.
    pub names_divisors: bool,
    pub vertex_attributes: Vec<vk::VertexInputAttributeDescription>,
    /// The layer serves `vkCmdBindVertexBuffers2`, and a draw may have a buffer bound with a size.
    pub sized_vertex_buffers: bool,
    pub assembly: Assembly,
    pub tessellation: Tessellation,
    /// The driver gets each of the two lists cut or filled to its count.
    pub viewport: ViewportCounts,
    pub viewports: Vec<vk::Viewport>,
    pub scissors: Vec<vk::Rect2D>,
    pub rasterization: Rasterization,
    /// From `VK_EXT_depth_clip_enable`.
    pub depth_clip: Option<bool>,
    /// The rasterization stream, if the create info names one.
    pub stream: Option<u32>,
    /// A mend's changes to this and the next two are ignored.
    pub stippled: bool,
    pub bresenham: bool,
    pub last_provokes: bool,
    pub multisample: Multisample,
    /// It has a bit for each of the 64 samples that a pixel can have.
    pub sample_mask: Option<[vk::SampleMask; 2]>,
    pub depth_stencil: DepthStencil,
    pub blend: Blend,
    /// One for each colour attachment.
    pub blend_attachments: Vec<BlendAttachment>,
    /// Empty if all are enabled.
    pub color_write_enables: Vec<bool>,
}

/// Declares the plain members of Vulkan's structures, with a conversion each way.
macro_rules! plain {
    ($($name:ident = $vulkan:ty { $($access:vis $field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name {
            $($access $field: $type,)*
        }

        impl From<&$vulkan> for $name {
            fn from(given: &$vulkan) -> Self {
                Self { $($field: Member::read(given.$field),)* }
            }
        }

        impl From<$name> for $vulkan {
            #[allow(clippy::needless_update)] // Most of the structures have a tag and pointers too.
            fn from(state: $name) -> Self {
                Self { $($field: state.$field.into(),)* ..Self::default() }
            }
        }
    )*};
}

trait Member<Vulkan> {
    fn read(given: Vulkan) -> Self;
}

impl<T> Member<T> for T {
    fn read(given: T) -> T {
        given
    }
}

impl Member<vk::Bool32> for bool {
    fn read(given: vk::Bool32) -> bool {
        given != vk::FALSE
    }
}

plain! {
    Assembly = vk::PipelineInputAssemblyStateCreateInfo<'_> {
        pub topology: vk::PrimitiveTopology,
        pub primitive_restart_enable: bool,
    }
    Tessellation = vk::PipelineTessellationStateCreateInfo<'_> {
        pub patch_control_points: u32,
    }
    ViewportCounts = vk::PipelineViewportStateCreateInfo<'_> {
        pub viewport_count: u32,
        pub scissor_count: u32,
    }
    Rasterization = vk::PipelineRasterizationStateCreateInfo<'_> {
        pub depth_clamp_enable: bool,
        pub rasterizer_discard_enable: bool,
        pub polygon_mode: vk::PolygonMode,
        pub cull_mode: vk::CullModeFlags,
        pub front_face: vk::FrontFace,
        pub depth_bias_enable: bool,
        pub depth_bias_constant_factor: f32,
        pub depth_bias_clamp: f32,
        pub depth_bias_slope_factor: f32,
        pub line_width: f32,
    }
    Multisample = vk::PipelineMultisampleStateCreateInfo<'_> {
        pub(crate) rasterization_samples: vk::SampleCountFlags,
        pub sample_shading_enable: bool,
        pub min_sample_shading: f32,
        pub alpha_to_coverage_enable: bool,
        pub alpha_to_one_enable: bool,
    }
    DepthStencil = vk::PipelineDepthStencilStateCreateInfo<'_> {
        pub flags: vk::PipelineDepthStencilStateCreateFlags,
        pub depth_test_enable: bool,
        pub depth_write_enable: bool,
        pub depth_compare_op: vk::CompareOp,
        pub depth_bounds_test_enable: bool,
        pub stencil_test_enable: bool,
        pub front: vk::StencilOpState,
        pub back: vk::StencilOpState,
        pub min_depth_bounds: f32,
        pub max_depth_bounds: f32,
    }
    Blend = vk::PipelineColorBlendStateCreateInfo<'_> {
        pub flags: vk::PipelineColorBlendStateCreateFlags,
        pub logic_op_enable: bool,
        pub logic_op: vk::LogicOp,
        pub blend_constants: [f32; 4],
    }
    BlendAttachment = vk::PipelineColorBlendAttachmentState {
        pub blend_enable: bool,
        pub src_color_blend_factor: vk::BlendFactor,
        pub dst_color_blend_factor: vk::BlendFactor,
        pub color_blend_op: vk::BlendOp,
        pub src_alpha_blend_factor: vk::BlendFactor,
        pub dst_alpha_blend_factor: vk::BlendFactor,
        pub alpha_blend_op: vk::BlendOp,
        pub color_write_mask: vk::ColorComponentFlags,
    }
}

impl Multisample {
    /// A mend cannot set it, since it must suit the attachments and the sample mask.
    ///
    /// ```compile_fail,E0616
    /// let mut state = vkmend_runtime::State::default();
    /// state.multisample.rasterization_samples = vkmend_runtime::vk::SampleCountFlags::TYPE_64;
    /// ```
    pub fn rasterization_samples(&self) -> vk::SampleCountFlags {
        self.rasterization_samples
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexBinding {
    pub binding: u32,
    pub stride: u32,
    /// `None` if it advances by vertex.
    pub divisor: Option<u32>,
}

/// The state at a draw.
#[derive(Clone, Copy)]
pub struct Resolved<'a> {
    pub pipeline: &'a State,
    /// Only what `command/states.rs` takes a note of.
    pub command_buffer: &'a State,
}

impl<'a> Resolved<'a> {
    /// Whichever of the two decides this state.
    #[inline(always)]
    pub fn of(self, state: DynamicState) -> &'a State {
        if self.pipeline.is_dynamic(state) { self.command_buffer } else { self.pipeline }
    }

    /// The viewports that are in use, as far as they have been set.
    pub fn viewports(self) -> &'a [vk::Viewport] {
        let count = self.of(DynamicState::VIEWPORT_WITH_COUNT).viewport.viewport_count as usize;
        let dynamic = self.pipeline.has_dynamic_viewports();
        let all = &if dynamic { self.command_buffer } else { self.pipeline }.viewports;
        all.get(..count).unwrap_or(all)
    }

    /// The scissors that are in use, as far as they have been set.
    pub fn scissors(self) -> &'a [vk::Rect2D] {
        let count = self.of(DynamicState::SCISSOR_WITH_COUNT).viewport.scissor_count as usize;
        let dynamic = self.pipeline.has_dynamic_scissors();
        let all = &if dynamic { self.command_buffer } else { self.pipeline }.scissors;
        all.get(..count).unwrap_or(all)
    }
}

impl State {
    #[inline(always)]
    pub fn is_dynamic(&self, state: DynamicState) -> bool {
        self.dynamic.intersects(state.into())
    }

    pub fn has_dynamic_viewports(&self) -> bool {
        self.dynamic.intersects(DynamicStates::VIEWPORTS)
    }

    pub fn has_dynamic_scissors(&self) -> bool {
        self.dynamic.intersects(DynamicStates::SCISSORS)
    }

    /// Whether rasterization is statically off.
    pub fn discards(&self) -> bool {
        self.rasterization.rasterizer_discard_enable
            && !self.is_dynamic(DynamicState::RASTERIZER_DISCARD_ENABLE)
    }
}
