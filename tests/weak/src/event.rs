//! What the layer tells a test. The two are separate copies of this crate, so it is all `repr(C)`.

use std::ffi::c_void;

use ash::vk;

/// A call that reached the driver.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Begin {
        buffer: vk::CommandBuffer,
    },
    Recorded {
        buffer: vk::CommandBuffer,
        command: Command,
    },
    /// `vkCmdDispatch`.
    Dispatch {
        buffer: vk::CommandBuffer,
    },
    Submit {
        buffer: vk::CommandBuffer,
    },
    /// A graphics pipeline, and its rasterization-order flags.
    Pipeline {
        pipeline: vk::Pipeline,
        render_pass: vk::RenderPass,
        color_order: bool,
        depth_order: bool,
        stencil_order: bool,
        /// Zero without a `VkPipelineCreateFlags2CreateInfo`.
        flags2: vk::PipelineCreateFlags2KHR,
        has_shading_rate: bool,
        cache: vk::PipelineCache,
    },
    RenderPass {
        render_pass: vk::RenderPass,
        dependencies: u32,
        /// Some subpass draws to a colour attachment in the general layout.
        general_colors: bool,
    },
    /// `vkGetPhysicalDeviceFeatures2`, under either name.
    FeatureQuery {
        khr: bool,
    },
    /// `vkGetPhysicalDeviceImageFormatProperties2`.
    ImageQuery {
        usage: vk::ImageUsageFlags,
    },
    Subpass {
        render_pass: vk::RenderPass,
        index: u32,
        flags: vk::SubpassDescriptionFlags,
        input_attachments: u32,
    },
    Image {
        image: vk::Image,
        image_type: vk::ImageType,
        usage: vk::ImageUsageFlags,
    },
}

/// A command in a command buffer. A multi-draw gives one draw for each of its elements.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Draw {
        vertex_count: u32,
        instance_count: u32,
        first_vertex: u32,
        first_instance: u32,
    },
    DrawIndexed {
        index_count: u32,
        instance_count: u32,
        first_index: u32,
        vertex_offset: i32,
        first_instance: u32,
    },
    /// Where a buffer holds the count, `draw_count` is its maximum.
    DrawIndirect {
        indexed: bool,
        draw_count: u32,
    },
    DrawMesh,
    /// One pipeline barrier command, with the masks of all its barriers together.
    Barrier {
        src_stages: vk::PipelineStageFlags2,
        dst_stages: vk::PipelineStageFlags2,
        src_access: vk::AccessFlags2,
        dst_access: vk::AccessFlags2,
        by_region: bool,
        view_local: bool,
    },
    /// `vkCmdInsertDebugUtilsLabelEXT`.
    Label,
    ShadingRate {
        size: vk::Extent2D,
        combiners: [vk::FragmentShadingRateCombinerOpKHR; 2],
    },
    BeginRenderPass {
        render_pass: vk::RenderPass,
    },
    NextSubpass,
    EndRenderPass,
    BeginRendering {
        flags: vk::RenderingFlags,
    },
    EndRendering,
    BindPipeline {
        bind_point: vk::PipelineBindPoint,
        pipeline: vk::Pipeline,
    },
    BindSets {
        bind_point: vk::PipelineBindPoint,
        first: u32,
        count: u32,
    },
    PushSet {
        set: u32,
    },
    Execute {
        buffer: vk::CommandBuffer,
    },
}

/// A structure that no version of Vulkan has, to follow through a `pNext` chain.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Marker {
    s_type: vk::StructureType,
    p_next: *const c_void,
    pub(crate) payload: [u64; 8],
}

impl Marker {
    pub(crate) const TYPE: vk::StructureType = vk::StructureType::from_raw(1_999_999_000);

    pub fn new(payload: [u64; 8], p_next: *const c_void) -> Self {
        Self { s_type: Self::TYPE, p_next, payload }
    }
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Object {
    pub device: vk::Device,
    pub kind: vk::ObjectType,
    pub handle: u64,
}

/// A message to the probe. Its pointers, each with a length, last for the call.
#[repr(C)]
pub(crate) enum Note {
    /// An instance starts to use the probe.
    Attach,
    Detach,
    Event(Event),
    Module(*const u32, usize),
    Refusal(*const u8, usize),
    Violation(*const u8, usize),
    Marker([u64; 8]),
    Made(Object),
    /// The first object was allocated from the second.
    Allocated(Object, Object),
    Gone(Object),
    /// All that was allocated from this pool is gone.
    Emptied(Object),
    /// A creating call is about to be made. The answer is whether it must fail.
    Creating,
    /// `vkQueueSubmit` is about to be called. The answer is whether the device is lost.
    Submitting,
}

/// Takes the probe's address and a message.
pub(crate) type Notify = unsafe extern "C" fn(usize, &Note) -> bool;
