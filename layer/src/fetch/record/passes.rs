//! Render pass instances: which attachments a draw would fetch from.

use std::ffi::c_void;
use std::sync::Arc;

use super::deferred::release;
use super::{Recording, with_recording_or};
use crate::fetch::Fetch;
use crate::fetch::offer::Dynamic;
use crate::fetch::pass::rendering::Rendering;
use crate::fetch::pass::{Formats, RenderPass, Scope, Subpass, convert, local_read};
use crate::frame::{Arena, VkResult, chain, raw};
use crate::vk;

/// How a render pass instance reaches the driver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The application's render pass object.
    Object,
    /// Dynamic rendering, with local read.
    LocalRead,
    /// Dynamic rendering, as a render pass object.
    Converted,
    /// Dynamic rendering as it came, with the driver's own tile images.
    Driver,
    /// Dynamic rendering as it came, where nothing can fetch.
    Unserved,
}

#[derive(Clone)]
pub struct Pass {
    pub kind: Kind,
    pub subpass: Arc<Subpass>,
    /// The render pass that the driver has, and the subpass's number.
    pub object: Option<(Arc<RenderPass>, u32)>,
    pub formats: Option<Arc<Formats>>,
    /// By slot; `None` in a secondary that was not told.
    pub views: Option<Vec<vk::ImageView>>,
    /// With local read, the layouts to undo at the end, unless it is only a suspension.
    transitions: Option<Vec<vk::ImageMemoryBarrier<'static>>>,
}

impl Pass {
    pub fn of_object(
        render_pass: Arc<RenderPass>,
        index: u32,
        views: Option<Vec<vk::ImageView>>,
    ) -> Option<Self> {
        let subpass = render_pass.subpasses.get(index as usize)?.clone();
        Some(Self {
            kind: Kind::Object,
            subpass,
            object: Some((render_pass, index)),
            formats: None,
            views,
            transitions: None,
        })
    }

    /// Dynamic rendering whose attachments are not known. `convertible` says whether a render pass
    /// object could stand in.
    pub fn of_formats(fetch: &Fetch, formats: Formats, convertible: bool) -> Self {
        let kind = match fetch.setup.dynamic {
            Dynamic::Driver => Kind::Driver,
            Dynamic::LocalRead => Kind::LocalRead,
            Dynamic::RenderPasses { .. } if convertible && convert::is_on(fetch) => Kind::Converted,
            Dynamic::RenderPasses { .. } => Kind::Unserved,
        };
        let subpass = Arc::default();
        Self {
            kind,
            subpass,
            object: None,
            formats: Some(Arc::new(formats)),
            views: None,
            transitions: None,
        }
    }

    pub fn convert_to(&mut self, render_pass: Arc<RenderPass>) {
        self.subpass = render_pass.subpasses[0].clone();
        self.object = Some((render_pass, 0));
    }
}

impl Recording {
    /// Dependencies between subpasses, and the end of a pass, order what is still being read.
    pub(super) fn set_pass(&mut self, pass: Option<Pass>) {
        self.pass = pass;
        self.hazards.clear();
        self.sets.clear();
        self.last_set = None;
    }

    unsafe fn begin_object(
        &mut self,
        fetch: &Fetch,
        info: &vk::RenderPassBeginInfo,
        contents: Option<vk::SubpassContents>,
        pass_on: impl FnOnce(),
    ) {
        let render_pass = fetch.render_passes.share(info.render_pass);
        let contents =
            contents.filter(|_| render_pass.as_ref().is_some_and(|it| !it.feeds_indices));
        // SAFETY: valid usage, which the kept call meets again with its copy.
        if contents.is_some_and(|contents| unsafe {
            self.defer(fetch, info, move |handle, info| begin_render_pass(handle, info, contents))
        }) {
            return;
        }
        let views = match fetch.framebuffers.get(info.framebuffer) {
            Some(framebuffer) => &framebuffer.views[..],
            // SAFETY: valid usage.
            None => unsafe {
                let imageless = chain::find::<vk::RenderPassAttachmentBeginInfo>(info.p_next);
                imageless.map_or(&[][..], |given| {
                    raw::slice(given.p_attachments, given.attachment_count)
                })
            },
        };
        self.set_pass(
            render_pass
                .and_then(|render_pass| Pass::of_object(render_pass, 0, Some(views.to_vec()))),
        );
        pass_on();
    }

    fn next_subpass(&mut self, contents: vk::SubpassContents, pass_on: impl FnOnce()) {
        if self.is_deferring() {
            // SAFETY: it is the application's call, made later.
            return self.capture.keep(|_| move |handle| unsafe { next_subpass(handle, contents) });
        }
        let next = self.pass.take().and_then(|Pass { object, views, .. }| {
            let (render_pass, index) = object?;
            Pass::of_object(render_pass, index + 1, views)
        });
        self.set_pass(next);
        pass_on();
    }

    unsafe fn begin_rendering(&mut self, fetch: &Fetch, info: vk::RenderingInfo) {
        // Nothing can be made between a suspension and its resumption, where the driver sees them.
        let resumes =
            info.flags.contains(vk::RenderingFlags::RESUMING) && !fetch.setup.hides_suspension();
        let deferrable = !resumes && fetch.setup.dynamic != Dynamic::Driver;
        let mut defer = || {
            // SAFETY: valid usage, which the kept call meets again with its copy.
            unsafe { self.defer(fetch, &info, |handle, info| begin_rendering(handle, info)) }
        };
        if deferrable && defer() {
            return;
        }
        let arena = Arena::default();
        // SAFETY: valid usage.
        let mut rendering = unsafe { Rendering::new(fetch, info) };
        // Only a primary may begin a render pass object.
        let convertible = !self.kind.secondary && convert::is_possible(fetch, &rendering);
        let mut pass = Pass::of_formats(fetch, rendering.formats(), convertible);
        if fetch.setup.hides_suspension() {
            rendering.make_whole(&arena);
        }
        let flags = rendering.info.flags;
        if pass.kind == Kind::Unserved && info.flags.contains(vk::RenderingFlags::RESUMING) {
            self.change_layouts(fetch, Vec::new());
        }
        if pass.kind == Kind::Converted {
            // SAFETY: valid usage.
            let result = unsafe { self.begin_converted(fetch, &rendering, &mut pass) };
            self.check(result);
            if result.is_ok() {
                return self.set_pass(Some(pass));
            }
            // The commands that follow must still find themselves inside a pass.
            pass.kind = Kind::Unserved;
        }
        if let Some(formats) = pass.formats.as_ref().filter(|_| pass.kind == Kind::LocalRead) {
            let transitions = local_read::make_readable(fetch, &arena, &mut rendering);
            let layout = |slot: usize| {
                rendering.attachments[slot].map(|it| it.info.image_layout).unwrap_or_default()
            };
            pass.subpass = Arc::new(local_read::subpass(formats, layout));
            // No barrier may stand between a suspension and its resumption.
            if !flags.contains(vk::RenderingFlags::RESUMING) {
                self.change_layouts(fetch, transitions.clone());
            }
            pass.transitions =
                (!flags.contains(vk::RenderingFlags::SUSPENDING)).then_some(transitions);
        }
        pass.views = Some(rendering.views());
        self.set_pass(Some(pass));
        // SAFETY: valid usage, with the images in the layouts that it now names.
        unsafe { (fetch.next.begin_rendering)(self.handle, &rendering.info) };
    }

    unsafe fn begin_converted(
        &self,
        fetch: &Fetch,
        rendering: &Rendering,
        pass: &mut Pass,
    ) -> VkResult<()> {
        let converted = convert::convert(fetch, rendering)?;
        let (arena, flags) = (Arena::default(), rendering.info.flags);
        let mut info = vk::RenderPassBeginInfo::default()
            .render_pass(converted.render_pass.object.handle)
            .framebuffer(converted.framebuffer)
            .render_area(rendering.info.render_area)
            .clear_values(&converted.clear_values);
        let contents = match flags.contains(vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS)
        {
            true if flags.contains(vk::RenderingFlags::CONTENTS_INLINE_EXT) => {
                vk::SubpassContents::INLINE_AND_SECONDARY_COMMAND_BUFFERS_EXT
            }
            true => vk::SubpassContents::SECONDARY_COMMAND_BUFFERS,
            false => vk::SubpassContents::INLINE,
        };
        // SAFETY: valid usage; the render pass and the framebuffer were made from it.
        unsafe {
            if let Some(&group) =
                chain::find::<vk::DeviceGroupRenderPassBeginInfo>(rendering.info.p_next)
            {
                chain::push(&arena, &mut info.p_next, group);
            }
            (fetch.next.begin_render_pass)(self.handle, &info, contents);
        }
        pass.convert_to(converted.render_pass);
        pass.views = Some(converted.views);
        Ok(())
    }

    /// The barrier is needed with no transition too: the application's own name no fetch.
    fn change_layouts(&self, fetch: &Fetch, mut transitions: Vec<vk::ImageMemoryBarrier>) {
        for transition in &mut transitions {
            let scope = Scope::of(transition.subresource_range.aspect_mask);
            *transition = transition.src_access_mask(scope.writes).dst_access_mask(scope.accesses);
        }
        self.barrier(fetch, Scope::all(), vk::DependencyFlags::empty(), &transitions);
    }

    fn leave(&mut self, fetch: &Fetch, pass_on: impl FnOnce()) {
        match self.pass.as_ref().map(|pass| pass.kind) {
            // SAFETY: the layer began this render pass.
            Some(Kind::Converted) => unsafe { (fetch.next.end_render_pass)(self.handle) },
            _ => pass_on(),
        }
        self.set_pass(None);
        self.listing.made = None;
    }

    fn end_rendering(&mut self, fetch: &Fetch, pass_on: impl FnOnce()) {
        let kind = self.pass.as_ref().map(|pass| pass.kind);
        let transitions = self.pass.as_mut().and_then(|pass| pass.transitions.take());
        if kind == Some(Kind::LocalRead) && transitions.is_none() {
            // The part that resumes cannot know what this one read.
            self.finish_reads(fetch);
        }
        self.leave(fetch, pass_on);
        if let Some(mut transitions) = transitions {
            for transition in &mut transitions {
                std::mem::swap(&mut transition.old_layout, &mut transition.new_layout);
            }
            self.change_layouts(fetch, transitions);
        }
    }
}

/// Declares hooks whose body calls `pass_on`, or does the like; those marked `release` first
/// release a deferred pass. A driver crashes on a pass that ends without having begun, so the
/// command goes down after a panic too.
macro_rules! hooks {
    ($(
        $name:ident($($parameter:ident: $type:ty),*) $($ends:ident)?
        |$it:ident, $fetch:ident, $pass_on:ident| $body:block
    )*) => {$(
        pub unsafe extern "system" fn $name(handle: vk::CommandBuffer, $($parameter: $type),*) {
            // SAFETY: valid usage.
            unsafe {
                $($ends(handle);)?
                let down = |fetch: &Fetch| (fetch.next.$name)(handle, $($parameter),*);
                let body = |$it: &mut Recording, $fetch: &Fetch| {
                    let $pass_on = || down($fetch);
                    $body
                };
                with_recording_or(handle, body, |it, fetch| it.leave(fetch, || down(fetch)));
            }
        }
    )*};
}

// A deferred pass keeps the first version of a command, since the second adds only room for chains.
// Before the last subpass, nothing may be in those.
hooks! {
    begin_render_pass(info: *const vk::RenderPassBeginInfo, contents: vk::SubpassContents)
    |it, fetch, pass_on| { it.begin_object(fetch, &*info, Some(contents), pass_on) }
    begin_render_pass2(info: *const vk::RenderPassBeginInfo, begin: *const vk::SubpassBeginInfo)
    |it, fetch, pass_on| {
        let contents = (*begin).p_next.is_null().then_some((*begin).contents);
        it.begin_object(fetch, &*info, contents, pass_on)
    }
    next_subpass(contents: vk::SubpassContents)
    |it, fetch, pass_on| { it.next_subpass(contents, pass_on) }
    next_subpass2(begin: *const vk::SubpassBeginInfo, end: *const vk::SubpassEndInfo)
    |it, fetch, pass_on| { it.next_subpass((*begin).contents, pass_on) }
    end_render_pass() release |it, fetch, pass_on| { it.leave(fetch, pass_on) }
    end_render_pass2(end: *const vk::SubpassEndInfo) release
    |it, fetch, pass_on| { it.leave(fetch, pass_on) }
    begin_rendering(info: *const vk::RenderingInfo)
    |it, fetch, _pass_on| { it.begin_rendering(fetch, *info) }
    end_rendering() release |it, fetch, pass_on| { it.end_rendering(fetch, pass_on) }
    end_rendering2(info: *const c_void) release
    |it, fetch, pass_on| { it.end_rendering(fetch, pass_on) }
}
