//! What a draw becomes. Each mend with rules for the bound pipeline gets the draw in turn, and
//! hands any number of draws on to the next. The last are recorded.

use vkmend::transform_feedback::BUFFERS;

use super::Failure;
pub use super::descriptor_needs::{DescriptorNeeds, MappedUniform, Shortfall};
use super::feedback::{Counter, Feedback, PreludeStep};
use super::state::Resolved;
use crate::gpu::Inexact;
use crate::meta::kernels::Kernel;
use crate::meta::memory::BufferRange;
use crate::objects::attachments::Place;
use crate::vk::{self, DeviceSize};

pub trait DrawRules: Send + Sync {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure>;

    /// The keys of the variants that the pipeline's own state calls for. They are built with it.
    fn foreseen_variants(&self) -> Vec<u64> {
        Vec::new()
    }

    /// Whether [`Self::reads_attachments`] is ever true.
    fn may_read_attachments(&self) -> bool {
        false
    }

    /// Whether a draw will use a variant that reads attachments, where the application's own does not.
    /// This is asked before its pass begins. `can_repeat` is as [`Recorder::can_repeat`] will be.
    fn reads_attachments(&self, _call: &Call, _state: Resolved, _can_repeat: bool) -> bool {
        false
    }

    /// True if it hands on all but [those calls](Call::is_multi_indirect_or_byte_count) as they came,
    /// and uses no variant. Other draws then cost nothing.
    fn is_only_for_multi_indirect_or_byte_count(&self) -> bool {
        false
    }

    /// Whether any of its draws may ask for a [step](Recorder::run_before_pass). A secondary with such
    /// draws is recorded by its primary.
    fn may_run_steps(&self) -> bool {
        false
    }

    /// Present if it hands on as it came, with no variant, each draw whose descriptors meet these needs
    /// and that reads no index past the end. The runtime then asks it only about other draws. It needs
    /// [`Services::SIZE_TABLES`](crate::Services::SIZE_TABLES).
    fn is_idle_within(&self) -> Option<&DescriptorNeeds> {
        None
    }
}

/// The command buffer, as a mend sees it during one draw. What the mend changes here holds for the
/// draws that it hands on, and is undone when it returns.
pub trait Recorder {
    /// The state that the mend's pipeline rules were given, with dynamic state as it is now.
    fn state(&self) -> Resolved<'_>;

    fn indices(&self) -> Option<IndexBuffer>;

    fn vertex_buffer(&self, binding: u32) -> Option<VertexBuffer>;

    /// The bytes of a vertex or index buffer's binding. The layer's own have no end. It needs
    /// [`Services::BUFFERS`](crate::Services::BUFFERS).
    fn bytes_bound(
        &self,
        buffer: vk::Buffer,
        offset: DeviceSize,
        size: Option<DeviceSize>,
    ) -> DeviceSize;

    /// As much of an application's buffer as one storage buffer descriptor can reach. It begins at or
    /// before `offset`. The buffer's usage must be among the device's `storage_inputs`.
    fn storage_range(&self, buffer: vk::Buffer, offset: DeviceSize) -> BufferRange;

    /// What the bound descriptors lack of all that a variant's unchecked accesses need.
    fn shortfall(&self, needs: &DescriptorNeeds) -> Shortfall;

    /// Whether the host can see that those bytes are all zero now.
    fn holds_zeros(&self, uniform: &MappedUniform) -> bool;

    /// `None` in a pass that is not readable.
    fn attachment(&self, place: Place) -> Option<Attachment>;

    /// Whether the pass lets an input attachment name this one.
    fn can_read(&self, place: Place) -> bool;

    /// Whether the command buffer lets a draw be repeated unseen: no query is active, and no colour or
    /// depth attachment is in a layout in which a draw could both read and write it.
    fn can_repeat(&self) -> bool;

    fn change(&mut self, change: Change);

    /// Chooses the variant that the mend's pipeline rules make of `key`.
    fn use_variant(&mut self, key: &[u64]) -> Result<(), Failure>;

    /// Fills the mend's share of per-draw data, if the variant has one.
    fn set_data(&mut self, words: &[u32]);

    /// Fills the next of the mend's [vertex storage buffers](super::editor::Editor::vertex_storage).
    /// What the application has made ready for vertex input is then ready for the vertex shader.
    /// False if the render pass itself may write it, since no barrier of the layer's can follow that.
    fn add_vertex_storage(&mut self, range: BufferRange) -> bool;

    /// Fills the next of the mend's [storage buffers](super::editor::Editor::storage). No barrier is
    /// added for it.
    fn add_storage(&mut self, range: BufferRange);

    /// Memory for the GPU to fill, for as long as the command buffer needs it.
    fn reserve(&mut self, bytes: DeviceSize) -> Result<BufferRange, Failure>;

    /// At least so many bytes for the [steps](PreludeStep) of this draw, and its draws before the pass. Those
    /// of the next draw may get the same.
    fn work_area(&mut self, bytes: DeviceSize) -> Result<BufferRange, Failure>;

    /// `None` unless transform feedback is active, on a device with
    /// [`Services::FEEDBACK`](crate::Services::FEEDBACK).
    fn feedback(&self) -> Option<Feedback>;

    /// What a counter of the application's holds now, on such a device.
    fn counter(&self, buffer: vk::Buffer, offset: DeviceSize) -> Counter;

    /// Notes what this draw captures. `counts` will have, for each stream, how many primitives were
    /// written and how many were needed, in 64 bits each.
    fn advance_feedback(&mut self, counters: [Counter; BUFFERS], counts: BufferRange);

    /// A draw by byte count that can have no [job](Self::job) may ask for a step. With
    /// [`Services::FEEDBACK`](crate::Services::FEEDBACK) any may, as may a draw during transform
    /// feedback, and rules that [say so](DrawRules::may_run_steps).
    fn run_before_pass(&mut self, step: &PreludeStep) -> Result<(), Failure>;

    /// Stores indices or arguments for as long as the command buffer needs them.
    fn store(&mut self, words: &[u32]) -> Result<BufferRange, Failure>;

    /// Where the output of a job will be, which runs before the pass; `None` where none can. It needs
    /// [`Services::JOBS`](crate::Services::JOBS).
    fn job(&mut self, job: Job) -> Result<Option<BufferRange>, Failure>;

    /// The [spill area](Job::source) that the jobs of this pass fill.
    fn spill(&mut self) -> Result<BufferRange, Failure>;

    /// Makes the arguments of an indirect draw from a counter, inside the pass, for where no
    /// [job](Self::job) can. It needs [`Services::ARGUMENTS`](crate::Services::ARGUMENTS). `None` with
    /// multiview, which allows no transform feedback.
    fn arguments_in_pass(&mut self, draw: &ByteCount) -> Result<Option<BufferRange>, Failure>;

    /// Adds one to a total that the mend has declared.
    fn count(&mut self, total: &'static str);

    /// Says that the draw gets the nearest picture. The log warns once for each case.
    fn warn_inexact(&self, case: &Inexact);

    fn draw(&mut self, call: &Call) -> Result<(), Failure>;
}

#[derive(Clone, Copy, Debug)]
pub struct Attachment {
    /// As the driver has it.
    pub layout: vk::ImageLayout,
    /// Those of its view.
    pub layers: u32,
}

/// A drawing command. `Opaque` can be handed on only as it came.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    Direct(Draw),
    /// Its draws have the same instances, and are all indexed or all not.
    Multi(Vec<Draw>),
    Indirect(Indirect),
    /// At most `count` indirect draws, and the place of the word that says how many.
    IndirectCount(Indirect, (vk::Buffer, DeviceSize)),
    ByteCount(ByteCount),
    /// A draw of meshes.
    Opaque,
}

impl Call {
    /// Whether it is several indirect draws, or a draw by byte count.
    pub fn is_multi_indirect_or_byte_count(&self) -> bool {
        matches!(self, Self::Indirect(Indirect { count: 2.., .. }) | Self::ByteCount(_))
    }

    pub fn is_indexed(&self) -> bool {
        match self {
            Self::Indirect(it) | Self::IndirectCount(it, _) => it.indexed,
            call => matches!(call.direct(), Some([Draw { vertex_offset: Some(_), .. }, ..])),
        }
    }

    pub fn direct(&self) -> Option<&[Draw]> {
        match self {
            Self::Direct(draw) => Some(std::slice::from_ref(draw)),
            Self::Multi(draws) => Some(draws),
            _ => None,
        }
    }
}

/// The arguments of `vkCmdDraw`, or with a vertex offset those of `vkCmdDrawIndexed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draw {
    pub count: u32,
    pub instances: u32,
    pub first: u32,
    pub first_instance: u32,
    pub vertex_offset: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Indirect {
    pub indexed: bool,
    pub buffer: vk::Buffer,
    pub offset: DeviceSize,
    pub count: u32,
    pub stride: u32,
}

impl Indirect {
    /// The arguments of its draws; `None` if it has none.
    pub fn range(self) -> Option<BufferRange> {
        let last = if self.indexed { 20 } else { 16 };
        let size = DeviceSize::from(self.count.checked_sub(1)?) * DeviceSize::from(self.stride);
        Some(BufferRange { buffer: self.buffer, offset: self.offset, size: size + last })
    }

    /// One of its draws.
    pub fn nth(self, index: u32) -> Self {
        Self { offset: self.offset + u64::from(index) * u64::from(self.stride), count: 1, ..self }
    }
}

/// The arguments of `vkCmdDrawIndirectByteCountEXT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteCount {
    pub instances: u32,
    pub first_instance: u32,
    pub counter: vk::Buffer,
    /// Where in that buffer the counter is.
    pub at: DeviceSize,
    /// What is taken off the counter.
    pub offset: u32,
    pub stride: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexBuffer {
    pub buffer: vk::Buffer,
    pub offset: DeviceSize,
    pub size: Option<DeviceSize>,
    pub kind: vk::IndexType,
}

impl IndexBuffer {
    /// The bytes of one index.
    pub fn width(&self) -> u32 {
        match self.kind {
            vk::IndexType::UINT32 => 4,
            vk::IndexType::UINT16 => 2,
            _ => 1,
        }
    }
}

/// The layer's own indices are 32 bits wide.
impl From<BufferRange> for IndexBuffer {
    fn from(BufferRange { buffer, offset, .. }: BufferRange) -> Self {
        Self { buffer, offset, size: None, kind: vk::IndexType::UINT32 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VertexBuffer {
    pub buffer: vk::Buffer,
    pub offset: DeviceSize,
    pub size: Option<DeviceSize>,
    /// The last that was set dynamically, by either command.
    pub stride: DeviceSize,
}

/// A binding, or state that is dynamic in the bound pipeline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Indices(Option<IndexBuffer>),
    VertexBuffer(u32, VertexBuffer),
    Topology(vk::PrimitiveTopology),
    PrimitiveRestart(bool),
    Viewport(u32, Viewport),
    FirstScissor(vk::Rect2D),
    CullMode(vk::CullModeFlags),
    FrontFace(vk::FrontFace),
    RasterizerDiscard(bool),
    DepthBias(bool),
    DepthTest(bool),
    DepthBoundsTest(bool),
    StencilTest(bool),
    ShadingRate(ShadingRate),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShadingRate {
    pub size: vk::Extent2D,
    pub combiners: [vk::FragmentShadingRateCombinerOpKHR; 2],
}

/// One pixel for each fragment, whatever primitives and attachments ask for.
impl Default for ShadingRate {
    fn default() -> Self {
        Self { size: vk::Extent2D { width: 1, height: 1 }, combiners: Default::default() }
    }
}

/// A viewport that can be compared.
#[derive(Clone, Copy, Debug)]
pub struct Viewport(pub vk::Viewport);

impl PartialEq for Viewport {
    fn eq(&self, other: &Self) -> bool {
        let numbers = |&Self(it)| [it.x, it.y, it.width, it.height, it.min_depth, it.max_depth];
        numbers(self) == numbers(other)
    }
}

/// The size of a command buffer's [spill area](Job::source).
pub const SPILL_BYTES: u32 = 4 << 20;

/// One workgroup of a compute shader, whose first binding is a dynamic storage buffer. That holds
/// room for copies of its inputs, zero elsewhere, and then the output. A command buffer may run on
/// two queues at once, so the shader must write each word of the output once, and read none.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Job {
    /// With none, the output is the input's room as it was filled.
    pub kernel: Option<&'static Kernel>,
    /// Ranges of the application's buffers, each with where in the room it is copied to. What lies
    /// past the end of a buffer or of the room is not copied.
    pub inputs: [(BufferRange, u32); 3],
    /// In bytes, and a multiple of four.
    pub input_room: u32,
    pub output_bytes: u32,
    pub constants: [u32; 8],
    /// For an output whose size only the GPU knows. All such jobs of a pass that share a kernel and this
    /// [range](Recorder::storage_range), which is not copied, are the workgroups of one dispatch. Its
    /// storage buffers are their memory, this range, and a spill area. The area's first word starts at
    /// zero, for the jobs of a pass to count what they have taken. The one push constant is the place of
    /// a table in their memory, which has for each job the word at which it begins, and its constants.
    pub source: Option<BufferRange>,
    /// It runs even before a pass that may write what it reads. Only rules that
    /// [may run steps](DrawRules::may_run_steps) can count on that.
    pub accepts_stale: bool,
}

impl Job {
    /// One with no kernel, whose only input is at the start of its room.
    pub fn copy_of(input: BufferRange, input_room: u32) -> Self {
        Self {
            inputs: [(input, 0), Default::default(), Default::default()],
            input_room,
            ..Self::default()
        }
    }
}
