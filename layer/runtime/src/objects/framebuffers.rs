//! The application's framebuffers. One is made again, for an input attachment pass, when a pass
//! first reads its attachments. Where the driver has no imageless ones, such a framebuffer is only a
//! handle, and each set of views gets an ordinary one.

use std::sync::Arc;

use once_cell::sync::OnceCell;
use vkmend_vk::deep_copy::{Copier, Sealed};
use vkmend_vk::{Allocator, Arena, Lock, VkResult, chain, raw};

use super::Objects;
use super::framebuffer_cache::Key;
use super::render_passes::{OwnRenderPass, RenderPass};
use crate::gpu::Services;
use crate::gpu::{Gpu, Owned};
use crate::vk;

pub struct Framebuffer {
    /// Empty if it is imageless.
    views: Vec<vk::ImageView>,
    /// Width, height and layers.
    pub extent: [u32; 3],
    /// `None` if it has a structure that cannot be kept.
    info: Option<Sealed<vk::FramebufferCreateInfo<'static>>>,
    readable: OnceCell<Owned<vk::Framebuffer>>,
    suited: Lock<Vec<Suited>>,
    /// Its render pass, if it is imageless and the driver has an empty one in its place.
    imageless: Option<Arc<RenderPass>>,
}

/// What [`Objects::suit_framebuffer`] made.
struct Suited {
    is_readable: bool,
    differences: Vec<Difference>,
    object: Owned<vk::Framebuffer>,
}

/// How an attachment's image differs from what an imageless framebuffer says of it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Difference {
    /// It is the block image of the one that the application describes.
    has_blocks: bool,
    /// The added usage that it lacks.
    lacking: vk::ImageUsageFlags,
}

impl Framebuffer {
    /// The attachments of a pass that begins with it.
    ///
    /// # Safety
    ///
    /// As for [`imageless_views`].
    pub unsafe fn views_for(&self, begin: &vk::RenderPassBeginInfo) -> &[vk::ImageView] {
        // SAFETY: `begin` has a valid chain.
        match unsafe { imageless_views(begin) } {
            [] => &self.views,
            views => views,
        }
    }

    fn info(&self, gpu: &Gpu) -> VkResult<vk::FramebufferCreateInfo<'static>> {
        let unknown = || gpu.refuse("a framebuffer has a structure of an unknown type");
        Ok(self.info.as_ref().ok_or_else(unknown)?.value)
    }

    /// `pass` must be the input attachment pass of a render pass that this framebuffer suits.
    fn readable(&self, gpu: &Gpu, pass: &OwnRenderPass) -> VkResult<vk::Framebuffer> {
        let made = self.readable.get_or_try_init(|| {
            let info = self.info(gpu)?.render_pass(pass.object.handle);
            // SAFETY: `info` points into its own arena, and its views live while a pass uses them.
            unsafe { gpu.make(gpu.calls.create_framebuffer, &info) }
        });
        Ok(made?.handle)
    }
}

/// The views that a pass begins with, if its framebuffer is imageless or it is a piece.
///
/// # Safety
///
/// `begin` must have a valid chain, which outlasts them.
unsafe fn imageless_views<'a>(begin: &vk::RenderPassBeginInfo) -> &'a [vk::ImageView] {
    // SAFETY: the chain of `begin` has as many views as it counts.
    unsafe {
        let imageless = chain::find::<vk::RenderPassAttachmentBeginInfo>(begin.p_next);
        imageless.map_or(&[], |it| raw::slice(it.p_attachments, it.attachment_count))
    }
}

impl Objects {
    pub fn serves_imageless(&self) -> bool {
        self.gpu.services.contains(Services::IMAGELESS)
    }

    /// Points the application's `begin` at what the driver is to get: at `readable` if there is
    /// one, and at a framebuffer that suits.
    ///
    /// # Safety
    ///
    /// `begin` must be valid, and `readable` the input attachment pass of its render pass.
    pub unsafe fn choose_framebuffer(
        &self,
        arena: &Arena,
        begin: &mut vk::RenderPassBeginInfo,
        readable: Option<&OwnRenderPass>,
    ) -> VkResult<()> {
        // SAFETY: `begin` has a valid chain, with views that suit its framebuffer.
        unsafe {
            let (given, views) = (begin.framebuffer, imageless_views(begin));
            let piece = self.rules.resolves.and_then(|_| self.render_passes.get(begin.render_pass));
            let piece = piece.filter(|it| it.is_piece);
            let has_plain = piece.is_some() || self.serves_imageless();
            if views.is_empty() && readable.is_none() && !has_plain {
                return Ok(());
            }
            let Some(framebuffer) = self.framebuffers.get(given) else { return Ok(()) };
            // The cache keeps these, where the application may destroy those of `begin` first.
            if let Some(pass) = piece.or_else(|| framebuffer.imageless.clone()) {
                let own = readable.and(pass.readable.as_ref());
                let render_pass = own.map_or(pass.object.handle, |it| it.object.handle);
                let (views, extent) = (views.into(), framebuffer.extent);
                let key = Key { render_pass, imageless: given, views, extent };
                begin.framebuffer = self.own_framebuffers.get(&self.gpu, key, Some(pass))?;
            } else if let Some(pass) = readable {
                begin.framebuffer = framebuffer.readable(&self.gpu, pass)?;
            }
            begin.render_pass = readable.map_or(begin.render_pass, |it| it.object.handle);
            match has_plain {
                true => {
                    chain::remove::<vk::RenderPassAttachmentBeginInfo>(arena, &mut begin.p_next)
                        .map(drop)
                }
                false => self.suit_framebuffer(&framebuffer, begin, views, readable.is_some()),
            }
        }
    }

    /// A framebuffer with no attachments, which gives the application a handle.
    fn empty_framebuffer(&self, allocator: Allocator) -> VkResult<vk::Framebuffer> {
        let (gpu, mut handle) = (&self.gpu, vk::Framebuffer::null());
        let subpasses = [vk::SubpassDescription::default()];
        // SAFETY: both create infos point only to locals, and `allocator` is the application's.
        unsafe {
            let pass = gpu.make(
                gpu.calls.create_render_pass,
                &vk::RenderPassCreateInfo::default().subpasses(&subpasses),
            )?;
            let info = vk::FramebufferCreateInfo::default()
                .render_pass(pass.handle)
                .width(1)
                .height(1)
                .layers(1);
            (gpu.calls.create_framebuffer)(gpu.device, &info, allocator, &mut handle)
                .result_with_success(handle)
        }
    }

    /// An imageless framebuffer names the usage that the layer adds to images, which a hardware buffer
    /// or a swapchain's image may lack, and the application's image where a view is of its block image.
    /// Points `begin` at one that describes its own `views` (VUID-VkRenderPassBeginInfo-framebuffer-04627).
    unsafe fn suit_framebuffer(
        &self,
        framebuffer: &Framebuffer,
        begin: &mut vk::RenderPassBeginInfo,
        views: &[vk::ImageView],
        is_readable: bool,
    ) -> VkResult<()> {
        let difference = |&view| {
            let usage = self.views.get(view).map(|view| view.image.usage).unwrap_or_default();
            let has_blocks = self.block_views.any() && self.block_views.get(view).is_some();
            Difference { has_blocks, lacking: self.image_usage(usage) & !usage }
        };
        if views.iter().all(|view| difference(view) == Difference::default()) {
            return Ok(());
        }
        let differences = Vec::from_iter(views.iter().map(difference));
        let mut suited = framebuffer.suited.lock();
        if let Some(known) =
            suited.iter().find(|it| it.is_readable == is_readable && it.differences == differences)
        {
            begin.framebuffer = known.object.handle;
            return Ok(());
        }
        let (arena, mut info) =
            (Arena::default(), framebuffer.info(&self.gpu)?.render_pass(begin.render_pass));
        // SAFETY: `info` points into the framebuffer's arena and then into `arena`.
        let object = unsafe {
            for (image, it) in edit_images(&arena, &mut info)?.iter_mut().zip(&differences) {
                if it.has_blocks {
                    *image = self.block_attachment_info(&arena, image);
                }
                image.usage &= !it.lacking;
            }
            self.gpu.make(self.gpu.calls.create_framebuffer, &info)?
        };
        begin.framebuffer = object.handle;
        suited.push(Suited { is_readable, differences, object });
        Ok(())
    }
}

/// Copies of what an imageless framebuffer says of its images, which have taken their place in `info`.
#[allow(clippy::mut_from_ref)] // It is new memory.
unsafe fn edit_images<'a>(
    arena: &'a Arena,
    info: &mut vk::FramebufferCreateInfo,
) -> VkResult<&'a mut [vk::FramebufferAttachmentImageInfo<'a>]> {
    if !info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) {
        return Ok(&mut []);
    }
    // SAFETY: `info` has a valid chain, with as many images in it as it counts.
    unsafe {
        let chained =
            chain::edit::<vk::FramebufferAttachmentsCreateInfo<'a>>(arena, &mut info.p_next)?;
        let Some(chained) = chained else { return Ok(&mut []) };
        let images = arena.keep_all(raw::slice(
            chained.p_attachment_image_infos,
            chained.attachment_image_info_count,
        ));
        chained.p_attachment_image_infos = images.as_ptr();
        Ok(images)
    }
}

hooks!(
    unsafe fn create_framebuffer(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::FramebufferCreateInfo,
        allocator: Allocator,
        out: *mut vk::Framebuffer,
    ) -> VkResult<()> {
        let arena = Arena::default();
        let mut copier = Copier::new(&arena);
        // SAFETY: `info` is a valid create info, whose copy points only into `arena`; the driver
        // has written `out` once it succeeds.
        unsafe {
            let mut info: vk::FramebufferCreateInfo<'static> = *copier.structures(info.cast(), 1);
            // These must equal the usage that the images really have.
            let pass = objects.render_passes.get(info.render_pass);
            let attachments = pass.iter().flat_map(|it| &it.attachments);
            for (image, &(format, samples)) in
                edit_images(&arena, &mut info)?.iter_mut().zip(attachments)
            {
                image.usage =
                    objects.target_usage(objects.image_usage(image.usage), format, samples);
            }
            let is_imageless = info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS);
            let imageless = pass.filter(|_| is_imageless && objects.serves_imageless());
            let extent = [info.width, info.height, info.layers];
            match imageless {
                Some(_) => *out = objects.empty_framebuffer(allocator)?,
                None => (objects.gpu.calls.create_framebuffer)(device, &info, allocator, out)
                    .result()?,
            }
            let count = if is_imageless { 0 } else { info.attachment_count };
            let views = raw::slice(info.p_attachments, count).to_vec();
            let info =
                copier.unknown.is_none().then_some(info).map(|info| Sealed::new(info, arena));
            objects.framebuffers.insert(
                *out,
                Framebuffer {
                    views,
                    extent,
                    info,
                    readable: OnceCell::new(),
                    suited: Lock::default(),
                    imageless,
                },
            );
        }
        Ok(())
    }

    unsafe fn destroy_framebuffer(
        objects: &Objects,
        device: vk::Device,
        framebuffer: vk::Framebuffer,
        allocator: Allocator,
    ) {
        objects.own_framebuffers.forget(framebuffer);
        objects.framebuffers.remove(framebuffer);
        // SAFETY: `framebuffer` and `allocator` go down as they came.
        unsafe { (objects.gpu.calls.destroy_framebuffer)(device, framebuffer, allocator) };
    }
);
