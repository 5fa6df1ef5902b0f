//! The application's framebuffers. One is made again, for an input attachment pass, when a pass
//! first reads its attachments.

use once_cell::sync::OnceCell;
use vkmend_vk::deep_copy::{Copier, Sealed};
use vkmend_vk::{Allocator, Arena, Lock, VkResult, chain, raw};

use super::Objects;
use super::render_passes::InputAttachmentPass;
use crate::gpu::{Gpu, Owned};
use crate::vk;

pub struct Framebuffer {
    /// Empty if it is imageless.
    pub views: Vec<vk::ImageView>,
    /// `None` if it has a structure that cannot be kept.
    info: Option<Sealed<vk::FramebufferCreateInfo<'static>>>,
    readable: OnceCell<Owned<vk::Framebuffer>>,
    suited: Lock<Vec<Suited>>,
}

/// What [`Objects::suit_framebuffer`] made.
struct Suited {
    is_readable: bool,
    /// The added usage that each attachment's image lacks.
    lacking: Vec<vk::ImageUsageFlags>,
    object: Owned<vk::Framebuffer>,
}

impl Framebuffer {
    fn info(&self, gpu: &Gpu) -> VkResult<vk::FramebufferCreateInfo<'static>> {
        let unknown = || gpu.refuse("a framebuffer has a structure of an unknown type");
        Ok(self.info.as_ref().ok_or_else(unknown)?.value)
    }

    /// `pass` must be the input attachment pass of a render pass that this framebuffer suits.
    pub fn readable(&self, gpu: &Gpu, pass: &InputAttachmentPass) -> VkResult<vk::Framebuffer> {
        let made = self.readable.get_or_try_init(|| {
            let info = self.info(gpu)?.render_pass(pass.object.handle);
            // SAFETY: `info` points into its own arena, and its views live while a pass uses them.
            unsafe { gpu.make(gpu.calls.create_framebuffer, &info) }
        });
        Ok(made?.handle)
    }
}

impl Objects {
    /// An imageless framebuffer names the usage that the layer adds to images, which a hardware buffer
    /// or a swapchain's image may lack. Points `begin`, whose framebuffer is `given` or made from
    /// it, at one that has the usage of its own attachments
    /// (VUID-VkRenderPassBeginInfo-framebuffer-04627).
    ///
    /// # Safety
    ///
    /// `begin` must be valid but for that.
    pub unsafe fn suit_framebuffer(
        &self,
        given: vk::Framebuffer,
        begin: &mut vk::RenderPassBeginInfo,
    ) -> VkResult<()> {
        // SAFETY: `begin` has a valid chain, with as many views in it as it counts.
        let views = unsafe {
            let imageless = chain::find::<vk::RenderPassAttachmentBeginInfo>(begin.p_next);
            imageless.map_or(&[][..], |it| raw::slice(it.p_attachments, it.attachment_count))
        };
        let lacking = |&view| {
            let usage = self.views.get(view).map(|view| view.image.usage).unwrap_or_default();
            self.image_usage(usage) & !usage
        };
        if views.iter().all(|view| lacking(view).is_empty()) {
            return Ok(());
        }
        let Some(framebuffer) = self.framebuffers.get(given) else { return Ok(()) };
        let (is_readable, lacking) =
            (begin.framebuffer != given, Vec::from_iter(views.iter().map(lacking)));
        let mut suited = framebuffer.suited.lock();
        if let Some(known) =
            suited.iter().find(|it| it.is_readable == is_readable && it.lacking == lacking)
        {
            begin.framebuffer = known.object.handle;
            return Ok(());
        }
        let (arena, mut info) =
            (Arena::default(), framebuffer.info(&self.gpu)?.render_pass(begin.render_pass));
        // SAFETY: `info` points into the framebuffer's arena and then into `arena`.
        let object = unsafe {
            for (image, &lacking) in edit_images(&arena, &mut info)?.iter_mut().zip(&lacking) {
                image.usage &= !lacking;
            }
            self.gpu.make(self.gpu.calls.create_framebuffer, &info)?
        };
        begin.framebuffer = object.handle;
        suited.push(Suited { is_readable, lacking, object });
        Ok(())
    }
}

/// Copies of what an imageless framebuffer says of its images, which have taken their place in `info`.
#[allow(clippy::mut_from_ref)] // It is new memory.
unsafe fn edit_images<'a>(
    arena: &'a Arena,
    info: &mut vk::FramebufferCreateInfo,
) -> VkResult<&'a mut [vk::FramebufferAttachmentImageInfo<'static>]> {
    if !info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) {
        return Ok(&mut []);
    }
    // SAFETY: `info` has a valid chain, with as many images in it as it counts.
    unsafe {
        let chained =
            chain::edit::<vk::FramebufferAttachmentsCreateInfo<'static>>(arena, &mut info.p_next)?;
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
            for image in edit_images(&arena, &mut info)? {
                image.usage = objects.image_usage(image.usage);
            }
            (objects.gpu.calls.create_framebuffer)(device, &info, allocator, out).result()?;
            let views = raw::slice(info.p_attachments, info.attachment_count).to_vec();
            let info =
                copier.unknown.is_none().then_some(info).map(|info| Sealed::new(info, arena));
            objects.framebuffers.insert(
                *out,
                Framebuffer { views, info, readable: OnceCell::new(), suited: Lock::default() },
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
        objects.framebuffers.remove(framebuffer);
        // SAFETY: `framebuffer` and `allocator` go down as they came.
        unsafe { (objects.gpu.calls.destroy_framebuffer)(device, framebuffer, allocator) };
    }
);
