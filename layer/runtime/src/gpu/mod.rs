//! One device as every service sees it: the commands beneath, its limits, its log and its totals.

pub mod calls;
pub mod dump;
mod inexact;
mod owned;
mod shaders;
mod totals;

use std::fmt::Display;
use std::sync::Arc;

pub use inexact::Inexact;
pub use owned::Owned;
use rustc_hash::FxHashSet;
pub use totals::{BARRIERS_ADDED, LATE_PIPELINES, Totals};
use vkmend_policy::Driver;
use vkmend_vk::log::Log;
use vkmend_vk::{Lock, REFUSED};

use crate::gpu::calls::Calls;
use crate::vk;

bitflags::bitflags! {
    /// The parts of the runtime that a mend needs. A device gets the hooks of these and no others.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Services: u32 {
        /// Passes that need only the module.
        const SHADERS = 1;
        /// Editing images and views.
        const IMAGES = 1 << 1;
        /// Editing graphics pipelines.
        const PIPELINES = 1 << 2 | Self::SHADERS.bits();
        /// Draw rules, variants and dynamic state.
        const DRAWS = 1 << 3 | Self::PIPELINES.bits();
        /// Extended dynamic state that is [baked](crate::PipelineRules::baked_states) into pipelines.
        const BAKED_STATE = 1 << 26 | Self::DRAWS.bits();
        /// The private descriptor set, and per-draw data.
        const DESCRIPTORS = 1 << 4 | Self::DRAWS.bits();
        /// Compute dispatches, with the application's state put back.
        const COMPUTE = 1 << 5 | Self::DESCRIPTORS.bits();
        /// Passes are deferred and secondaries captured, so that attachments can be made readable
        /// and jobs can run before a pass.
        const PASSES = 1 << 6 | Self::DESCRIPTORS.bits() | Self::IMAGES.bits();
        /// Jobs before a pass.
        const JOBS = 1 << 7 | Self::PASSES.bits() | Self::COMPUTE.bits() | Self::BUFFERS.bits();
        /// The layer keeps the results of the queries on geometry streams.
        const STREAM_QUERIES = 1 << 22 | Self::JOBS.bits();
        /// The commands of `VK_EXT_transform_feedback` stay from the driver, and a mend captures; see
        /// [`feedback`](crate::feedback). The device then has no `CAPTURES`.
        const FEEDBACK = 1 << 23 | Self::STREAM_QUERIES.bits();
        /// Transform feedback and the queries on streams can take draws of their own; see
        /// [`Editor::capture_apart`](crate::Editor::capture_apart). Ask for it only on a device that
        /// enables `VK_EXT_transform_feedback`.
        const CAPTURES = 1 << 20 | Self::STREAM_QUERIES.bits();
        /// [`Recorder::arguments_in_pass`](crate::Recorder::arguments_in_pass). Any pipeline may need a
        /// variant for that, so every create info is kept.
        const ARGUMENTS = 1 << 21 | Self::CAPTURES.bits();
        /// All dynamic rendering reaches the driver as render pass objects.
        const RENDERING = 1 << 24 | Self::PASSES.bits();
        /// An imageless framebuffer reaches the driver as an ordinary one for each set of views.
        const IMAGELESS = 1 << 25 | Self::PASSES.bits();
        /// Depth and stencil resolves, after their pass.
        const RESOLVES = 1 << 29 | Self::PASSES.bits() | Self::COMPUTE.bits();
        /// The sizes of buffers.
        const BUFFERS = 1 << 12;
        /// Images with a substitute format, their blocks beside them, and rules for copying them.
        const SUBSTITUTES = 1 << 14 | Self::IMAGES.bits() | Self::COMPUTE.bits();
        /// Where size tables are on too, a draw can [look at](crate::Editor::mapped_uniform) a uniform
        /// buffer that the application has mapped.
        const MAPPINGS = 1 << 16 | Self::DRAWS.bits();
        /// Each set has a size table, and dummies take the place of null handles.
        const SIZE_TABLES = 1 << 15 | Self::DESCRIPTORS.bits() | Self::BUFFERS.bits();
    }
}

pub struct Gpu {
    pub device: vk::Device,
    pub calls: Calls,
    pub services: Services,
    /// The promoted driver, with only the features and extensions that were enabled in it.
    pub driver: Driver,
    pub physical: Physical,
    pub log: Arc<Log>,
    pub dump: Option<Arc<dump::Dump>>,
    pub totals: Lock<Totals>,
    /// What the log has been told that it is told only once.
    pub reported: Lock<FxHashSet<Box<str>>>,
}

pub struct Physical {
    pub handle: vk::PhysicalDevice,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub queue_families: Vec<vk::QueueFamilyProperties>,
    pub surface_capabilities: vk::PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR,
}

impl Gpu {
    /// Logs why a call fails, and returns its error.
    pub fn refuse(&self, why: impl Display) -> vk::Result {
        log!(self.log, Error, "{why}");
        REFUSED
    }

    /// # Safety
    ///
    /// That of `vkUpdateDescriptorSets`.
    pub unsafe fn update_sets(
        &self,
        writes: &[vk::WriteDescriptorSet],
        copies: &[vk::CopyDescriptorSet],
    ) {
        let [write_count, copy_count] = [writes.len(), copies.len()].map(|it| it as u32);
        // SAFETY: `writes` and `copies` have the lengths beside them.
        unsafe {
            (self.calls.update_descriptor_sets)(
                self.device,
                write_count,
                writes.as_ptr(),
                copy_count,
                copies.as_ptr(),
            )
        };
    }
}
