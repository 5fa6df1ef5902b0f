//! Keeps the parts of an image with a substitute in step, as commands are recorded.
//!
//! [`barriers`] gives every part the application's layouts. Whatever may have written blocks
//! through a block-texel view is followed by a decode: the end of one of the [`passes`], or a
//! dispatch whose shaders and descriptors allow [`stores`].
//!
//! A command is changed before it is logged. So a deferred pass or a replayed secondary never sees the
//! application's image, only its parts.

mod barriers;
mod passes;
mod stores;

use std::ops::Range;
use std::sync::Arc;

use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::{Allocator, Arena, VkResult, raw};

use super::deferred::CommandBuffer;
use super::passes::{begins_pass, ends_pass};
use super::secondary::ended;
use super::transfers::{Step, TransferImage};
use super::{Commands, Recording};
use crate::objects::substitutes::Substitute;
use crate::objects::substitutes::views::BlockView;
use crate::vk::{self, AccessFlags as Access, ImageLayout as Layout, PipelineStageFlags as Stages};

impl CommandBuffer {
    /// Takes note of a command that synchronizes, and returns what stands for it.
    ///
    /// # Safety
    ///
    /// `command` must be the application's current one.
    pub(super) unsafe fn for_parts<'a>(
        &mut self,
        commands: &Commands,
        arena: &'a Arena,
        command: Command<'a>,
    ) -> Command<'a> {
        // SAFETY: `command` is valid.
        unsafe {
            match begins_pass(&command) {
                true => {
                    self.for_block_writes(commands).begin_block_writes(commands, arena, command)
                }
                false => self.barriers_for_parts(commands, arena, command),
            }
        }
    }

    /// Call it once a command that synchronizes has been taken.
    ///
    /// # Safety
    ///
    /// As for [`Self::for_parts`].
    pub(super) unsafe fn decode_after(&mut self, commands: &Commands, command: &Command) {
        match *command {
            // A secondary inside a pass cannot decode, so the end of the pass does it.
            vkCmdExecuteCommands(count, handles)
                if commands.objects.block_views.any_for_storage() =>
            {
                // SAFETY: `handles` has `count` buffers, which `command` executes.
                let all = unsafe { raw::slice(handles, count).iter().filter_map(|&it| ended(it)) };
                all.for_each(|it| self.recording.block_writes.take_on(&it.recording.block_writes));
            }
            _ if ends_pass(command) => self.for_block_writes(commands).end_block_writes(commands),
            _ => {}
        }
    }

    /// Only where block-texel views exist can a decode be recorded, and so need what is bound.
    fn for_block_writes(&mut self, commands: &Commands) -> &mut Recording {
        if commands.objects.block_views.any() {
            self.caught_up(commands)
        } else {
            &mut self.recording
        }
    }
}

/// Layers of one level of an image with a substitute.
#[derive(Clone, PartialEq)]
struct Subresources {
    image: vk::Image,
    level: u32,
    layers: Range<u32>,
}

impl Subresources {
    fn of(view: &BlockView) -> Self {
        Self { image: view.substitute.decoded[0].0, level: view.level, layers: view.layers.clone() }
    }

    fn contains(&self, other: &Self) -> bool {
        self.overlaps(other)
            && self.layers.start <= other.layers.start
            && other.layers.end <= self.layers.end
    }

    fn overlaps(&self, other: &Self) -> bool {
        (self.image, self.level) == (other.image, other.level)
            && self.layers.start < other.layers.end
            && other.layers.start < self.layers.end
    }
}

/// What one command buffer knows of writes through block-texel views.
#[derive(Default)]
pub struct BlockWrites {
    /// The current pass's attachments, each with the layout that it ends in.
    attachments: Vec<(Arc<BlockView>, Layout)>,
    /// The views that the current pass's draws may have stored through.
    stored: Vec<Arc<BlockView>>,
    /// No decode can be recorded now.
    pub(super) is_in_pass: bool,
    /// The last pass that began will be resumed, and nothing may be recorded until then.
    is_suspending: bool,
    /// What this buffer has left in a layout that allows no stores.
    unstorable: Vec<Subresources>,
    has_changed_layouts: bool,
    /// What has been decoded since the last barrier that named it, and the last unseen store.
    decoded: Vec<Subresources>,
}

impl BlockWrites {
    /// Adds those of a secondary that this buffer executes.
    pub(super) fn take_on(&mut self, theirs: &Self) {
        self.stored.extend(theirs.stored.iter().cloned());
        // It may have had unseen stores.
        self.decoded.clear();
        // Its barriers may have changed any layout.
        if theirs.has_changed_layouts {
            self.unstorable.clone_from(&theirs.unstorable);
        }
    }

    fn note_layout(&mut self, changed: Subresources, layout: Layout) {
        self.has_changed_layouts = true;
        self.decoded.retain(|it| !it.overlaps(&changed));
        // Layers that only overlap are forgotten, since a needless decode changes no texel.
        self.unstorable.retain(|it| !it.overlaps(&changed));
        if layout != Layout::GENERAL {
            self.unstorable.push(changed);
        }
    }
}

/// What wrote blocks.
#[derive(Clone, Copy)]
enum Writer {
    /// Every part is in the general layout, and stays there.
    Shader,
    /// It left the block image in this layout, and knew nothing of the decoded ones.
    Pass(Layout),
}

impl Recording {
    /// Brings the decoded images up to date. It is ordered after and before all other commands,
    /// since the application's barriers name no transfer.
    fn decode_blocks(
        &mut self,
        commands: &Commands,
        substitute: &Arc<Substitute>,
        written: Subresources,
        writer: Writer,
    ) {
        let range = vk::ImageSubresourceRange {
            aspect_mask: vk::ImageAspectFlags::COLOR,
            base_mip_level: written.level,
            level_count: 1,
            base_array_layer: written.layers.start,
            // The barrier of a 3D image may count its slices as layers.
            layer_count: match substitute.shape.is_3d {
                true => vk::REMAINING_ARRAY_LAYERS,
                false => written.layers.len() as u32,
            },
        };
        let (all, copies) = (
            (Stages::ALL_COMMANDS, Access::MEMORY_READ | Access::MEMORY_WRITE),
            (Stages::TRANSFER, Access::TRANSFER_READ | Access::TRANSFER_WRITE),
        );
        let (mut before, mut after) = (vec![Step::Barrier([all, copies])], Vec::new());
        if let Writer::Pass(layout) = writer {
            for part in substitute.part_ranges(range) {
                let (old, new) =
                    (if part.is_decoded { Layout::UNDEFINED } else { layout }, part.layout(layout));
                before.push(Step::Transition(part.image, part.range, [old, Layout::GENERAL]));
                after.push(Step::Transition(part.image, part.range, [Layout::GENERAL, new]));
            }
            self.block_writes.note_layout(written.clone(), layout);
        }
        after.push(Step::Barrier([copies, all]));
        let image = TransferImage {
            handle: written.image,
            layout: Layout::GENERAL,
            shape: substitute.shape,
            substitute: Some(substitute.clone()),
        };
        self.record_steps(commands, |rules, staging| {
            let decode = rules.decode(&image, written.level, written.layers.clone(), staging)?;
            Ok(before.into_iter().chain(decode).chain(after).collect())
        });
        if !self.block_writes.decoded.contains(&written) {
            self.block_writes.decoded.push(written);
        }
    }
}

hooks!(
    /// An image is made to be filled, so its decoders are compiled now, and not while recording.
    unsafe fn create_image(
        commands: &Commands,
        _device: vk::Device,
        info: *const vk::ImageCreateInfo,
        allocator: Allocator,
        out: *mut vk::Image,
    ) -> VkResult<()> {
        let Commands { objects, meta, transfers, .. } = commands;
        // SAFETY: `info` is a valid create info; `allocator` and `out` go down as they came.
        unsafe {
            let substitution = objects.substitution(&*info)?;
            if let Some((rules, it)) = transfers.as_ref().zip(substitution.as_ref()) {
                let prepare = |decoding| meta.kernels.prepare(objects, rules.kernel(decoding));
                it.decodings.iter().try_for_each(prepare)?;
            }
            objects.create_image(&*info, substitution, allocator, out)
        }
    }
);
