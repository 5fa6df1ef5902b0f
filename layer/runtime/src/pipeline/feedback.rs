//! Transform feedback as a mend sees it, where the driver has none; see
//! [`Services::FEEDBACK`](crate::Services::FEEDBACK).

use vkmend::transform_feedback::BUFFERS;

use crate::meta::kernels::Kernel;
use crate::meta::memory::BufferRange;
pub use crate::meta::private_layout::room::has_room_for_feedback as has_room;

/// How many bytes a transform feedback buffer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Known(u32),
    /// Only the GPU knows. This word has it in time for a [`PreludeStep`].
    At(BufferRange),
}

/// Transform feedback that is active.
#[derive(Clone, Copy)]
pub struct Feedback {
    /// What is bound, with its size in bytes.
    pub buffers: [Option<BufferRange>; BUFFERS],
    pub counters: [Counter; BUFFERS],
    /// The word of conditional rendering, and whether it is inverted.
    pub condition: Option<(BufferRange, bool)>,
    /// The pass has had a barrier for more than counters and attachments, which a [`PreludeStep`] overtakes.
    pub follows_barrier: bool,
}

/// Copies and then a dispatch. It runs before the pass, after its jobs and after the steps that were
/// asked for earlier, and sees what those have written.
#[derive(Clone, Copy)]
pub struct PreludeStep<'a> {
    /// From the first of each pair, whose size counts, to the second.
    pub copies: &'a [[BufferRange; 2]],
    pub kernel: &'static Kernel,
    /// One for each of the kernel's bindings.
    pub buffers: &'a [BufferRange],
    pub constants: &'a [u32],
    pub groups: u32,
}
