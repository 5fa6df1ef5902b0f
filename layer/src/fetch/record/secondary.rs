//! Secondary command buffers that continue a pass.
//!
//! A descriptor cannot be written after it is bound, so one that fetches without knowing its
//! attachments is recorded again, into a buffer that belongs to whichever executes it. The original
//! is recorded too, without its fetching draws, and is used as it is if it has none.

use super::buffers::{self, Pool};
use super::passes::{Kind, Pass};
use super::{BUFFERS, Recording, with_recording};
use crate::fetch::Fetch;
use crate::fetch::deep::Copier;
use crate::fetch::next::Owned;
use crate::fetch::pass::{Formats, convert};
use crate::frame::{Arena, VkResult, chain, raw};
use crate::loader::protocol::Key;
use crate::vk::{self, Handle};

#[derive(Default)]
pub struct Secondaries {
    /// This buffer left out draws, or executes one that did.
    pub needs_replay: bool,
    /// It, or one that it executes, bound attachments in the layouts of the pass it inherited.
    pub fetched: bool,
    /// How this buffer was begun, if it is being kept. The chains are in the capture's arena.
    begun: Option<Begun>,
    replays: Option<Replays>,
}

#[derive(Clone, Copy)]
struct Begun {
    info: vk::CommandBufferBeginInfo<'static>,
    inheritance: vk::CommandBufferInheritanceInfo<'static>,
}

/// The buffers that this one executes in place of the application's.
struct Replays {
    tracked: Pool,
    object: Owned<vk::CommandPool>,
    buffers: Vec<vk::CommandBuffer>,
    used: usize,
}

impl Secondaries {
    /// Keeps the pool only if the last recording needed it.
    pub fn reset(&mut self, fetch: &Fetch) {
        (self.needs_replay, self.fetched, self.begun) = (false, false, None);
        self.replays = self.replays.take().filter(|replays| {
            // SAFETY: these buffers are pending only while their owner is.
            replays.used > 0
                && unsafe {
                    let result = (fetch.next.reset_command_pool)(
                        fetch.device,
                        replays.object.handle,
                        Default::default(),
                    );
                    replays.tracked.reset_buffers();
                    result == vk::Result::SUCCESS
                }
        });
        self.replays.iter_mut().for_each(|replays| replays.used = 0);
    }

    fn next_buffer(&mut self, fetch: &Fetch, kind: buffers::Kind) -> VkResult<vk::CommandBuffer> {
        let replays = match &mut self.replays {
            Some(replays) => replays,
            none => {
                let mut info = vk::CommandPoolCreateInfo::default().queue_family_index(kind.family);
                if kind.protected {
                    info.flags = vk::CommandPoolCreateFlags::PROTECTED;
                }
                // SAFETY: the application has a pool like it.
                let object = unsafe { fetch.make(fetch.next.create_command_pool, &info) }?;
                none.insert(Replays {
                    tracked: Pool::new(kind),
                    object,
                    buffers: Vec::new(),
                    used: 0,
                })
            }
        };
        if replays.used == replays.buffers.len() {
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(replays.object.handle)
                .level(vk::CommandBufferLevel::SECONDARY)
                .command_buffer_count(1);
            let mut handle = vk::CommandBuffer::null();
            // SAFETY: the pool is this buffer's alone.
            unsafe {
                (fetch.next.allocate_command_buffers)(fetch.device, &info, &mut handle).result()?;
                Key::of(fetch.device).give_to(handle);
            }
            replays.tracked.add(fetch, handle, true);
            replays.buffers.push(handle);
        }
        replays.used += 1;
        Ok(replays.buffers[replays.used - 1])
    }
}

/// A buffer that is being executed.
fn ended<'a>(handle: vk::CommandBuffer) -> Option<&'a Recording> {
    // SAFETY: it has ended, so nothing writes to it.
    BUFFERS.get(handle).map(|buffer| unsafe { &*buffer.0.get() })
}

/// The pass that an inheritance describes.
unsafe fn inherited(
    fetch: &Fetch,
    inheritance: &vk::CommandBufferInheritanceInfo,
) -> VkResult<Option<Pass>> {
    if !inheritance.render_pass.is_null() {
        let views = fetch
            .framebuffers
            .get(inheritance.framebuffer)
            .map(|framebuffer| framebuffer.views.clone());
        let render_pass = fetch.render_passes.share(inheritance.render_pass);
        return Ok(render_pass
            .and_then(|render_pass| Pass::of_object(render_pass, inheritance.subpass, views)));
    }
    // SAFETY: valid usage.
    let formats = unsafe {
        let Some(info) =
            chain::find::<vk::CommandBufferInheritanceRenderingInfo>(inheritance.p_next)
        else {
            return Ok(None);
        };
        let formats = Formats {
            colors: raw::slice(info.p_color_attachment_formats, info.color_attachment_count)
                .to_vec(),
            depth: info.depth_attachment_format,
            stencil: info.stencil_attachment_format,
            view_mask: info.view_mask,
            ..Formats::default()
        };
        formats.with_samples(info.rasterization_samples)
    };
    let mut pass = Pass::of_formats(fetch, formats.clone(), true);
    if pass.kind == Kind::Converted {
        pass.convert_to(convert::compatible(fetch, &formats)?);
    }
    Ok(Some(pass))
}

impl Recording {
    pub(super) unsafe fn begin_inside_pass(
        &mut self,
        fetch: &Fetch,
        info: &vk::CommandBufferBeginInfo<'static>,
    ) -> VkResult<()> {
        // SAFETY: valid usage.
        unsafe {
            let given = Begun { info: *info, inheritance: *info.p_inheritance_info };
            let pass = inherited(fetch, &given.inheritance)?;
            if pass.as_ref().is_some_and(|pass| pass.kind != Kind::Driver) {
                let (mut kept, mut copier) =
                    (given, Copier { arena: &self.capture.arena, dynamic: &[], unknown: None });
                // With a render pass this structure is ignored, and its array may dangle.
                let ignored = [vk::StructureType::COMMAND_BUFFER_INHERITANCE_RENDERING_INFO];
                let skip = if given.inheritance.render_pass.is_null() { &[][..] } else { &ignored };
                kept.info.p_next = copier.chain(info.p_next, &[])?;
                kept.inheritance.p_next = copier.chain(given.inheritance.p_next, skip)?;
                self.capture.obstacle =
                    copier.unknown.map(|_| "an inheritance structure of an unknown type");
                self.secondaries.begun = Some(kept);
                self.capture.start();
            }
            self.begin_as(fetch, given, pass)
        }
    }

    unsafe fn begin_as(
        &mut self,
        fetch: &Fetch,
        Begun { info, mut inheritance }: Begun,
        pass: Option<Pass>,
    ) -> VkResult<()> {
        let arena = Arena::default();
        if inheritance.render_pass.is_null() && fetch.setup.hides_suspension() {
            // SAFETY: valid usage.
            let rendering = unsafe {
                chain::edit::<vk::CommandBufferInheritanceRenderingInfo>(
                    &arena,
                    &mut inheritance.p_next,
                )
            };
            if let Some(rendering) = rendering? {
                rendering.flags &= !(vk::RenderingFlags::SUSPENDING | vk::RenderingFlags::RESUMING);
            }
        }
        if let Some((render_pass, index)) = pass.as_ref().and_then(|pass| pass.object.as_ref()) {
            if inheritance.render_pass.is_null() {
                inheritance.framebuffer = vk::Framebuffer::null();
            }
            inheritance = inheritance.render_pass(render_pass.object.handle).subpass(*index);
        }
        self.set_pass(pass);
        // SAFETY: valid usage, with a render pass that is compatible with the one that will run.
        unsafe {
            (fetch.next.begin_command_buffer)(self.handle, &info.inheritance_info(&inheritance))
        }
        .result()
    }

    pub(super) fn execute(&mut self, fetch: &Fetch, handles: &[vk::CommandBuffer]) {
        if self.capture.is_active() {
            let wanted = handles
                .iter()
                .filter_map(|&handle| ended(handle))
                .flat_map(|it| &it.listing.wanted);
            self.listing.wanted.extend(wanted);
        }
        if self.is_deferring() {
            return self.forget_state();
        }
        self.finish_reads(fetch);
        let executed = handles
            .iter()
            .map(|&handle| self.stand_in(fetch, handle))
            .collect::<VkResult<Vec<_>>>();
        // SAFETY: valid usage; a stand-in was begun as its original was.
        let result = executed.map(|all| unsafe {
            (fetch.commands.execute)(self.handle, all.len() as u32, all.as_ptr())
        });
        self.check(result);
        self.forget_state();
    }

    /// The buffer to execute for one of the application's.
    fn stand_in(
        &mut self,
        fetch: &Fetch,
        handle: vk::CommandBuffer,
    ) -> VkResult<vk::CommandBuffer> {
        let Some((original, pass)) = ended(handle).zip(self.pass.as_ref()) else {
            return Ok(handle);
        };
        let Some((mut begun, guessed)) = original.secondaries.begun.zip(original.pass.as_ref())
        else {
            return Ok(handle);
        };
        self.secondaries.fetched |= original.secondaries.fetched;
        // Compatible render passes may differ in their layouts.
        let guessed_wrong = guessed.kind != pass.kind
            || (original.secondaries.fetched && guessed.subpass != pass.subpass)
            || (pass.kind == Kind::Converted && guessed.formats != pass.formats);
        if !original.secondaries.needs_replay && !guessed_wrong {
            return Ok(handle);
        }
        if let Some(obstacle) = original.capture.obstacle {
            return Err(fetch.context.refuse(format_args!(
                "a secondary command buffer must be recorded again for fetch, but it uses \
                 {obstacle}"
            )));
        }
        // A nested buffer waits in turn for the one that knows the attachments and has the lists.
        let wants_lists = !original.listing.wanted.is_empty();
        if self.capture.is_active() && (pass.views.is_none() || wants_lists) {
            self.secondaries.needs_replay = true;
            if !guessed_wrong {
                return Ok(handle);
            }
        }

        let pass = pass.clone();
        let target = self.secondaries.next_buffer(fetch, self.kind)?;
        begun.info.flags &= !vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        begun.inheritance.framebuffer = vk::Framebuffer::null();
        // SAFETY: the target is new or reset, and only this thread has it.
        unsafe {
            with_recording(target, |target, fetch| {
                target.bindings.layouts.clone_from(&original.bindings.layouts);
                target.compute.layouts.clone_from(&original.compute.layouts);
                target.listing.made.clone_from(&self.listing.made);
                target.begin_as(fetch, begun, Some(pass))
            })
            .result()?;
            original.capture.replay(target);
            buffers::end(target).result_with_success(target)
        }
    }
}
