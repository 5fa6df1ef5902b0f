//! The application's framebuffers. One gets a twin when a pass first reads its attachments.

use once_cell::sync::OnceCell;

use super::Objects;
use super::render_passes::ReadablePass;
use crate::ffi::calls::Calls;
use crate::ffi::deep_copy::{Copier, Sealed};
use crate::ffi::{Allocator, Arena, VkResult, chain, raw};
use crate::gpu::{Gpu, Owned};
use crate::vk;

pub struct Framebuffer {
    /// Empty if it is imageless.
    pub views: Vec<vk::ImageView>,
    /// `None` if it has a structure that cannot be kept.
    info: Option<Sealed<vk::FramebufferCreateInfo<'static>>>,
    readable: OnceCell<Owned<vk::Framebuffer>>,
}

impl Framebuffer {
    /// `pass` must be the twin of a render pass that this framebuffer suits.
    pub fn readable(&self, gpu: &Gpu, pass: &ReadablePass) -> VkResult<vk::Framebuffer> {
        let made = self.readable.get_or_try_init(|| {
            let unknown = || gpu.refuse("a framebuffer has a structure of an unknown type");
            let info =
                self.info.as_ref().ok_or_else(unknown)?.value.render_pass(pass.object.handle);
            // SAFETY: `info` points into its own arena, and its views live while a pass uses them.
            unsafe { gpu.make(gpu.calls.create_framebuffer, &info) }
        });
        Ok(made?.handle)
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
            if info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS)
                && let Some(chained) =
                    chain::edit::<vk::FramebufferAttachmentsCreateInfo>(&arena, &mut info.p_next)?
            {
                // These must equal the usage that the images really have.
                let images = arena.keep_all(raw::slice(
                    chained.p_attachment_image_infos,
                    chained.attachment_image_info_count,
                ));
                images.iter_mut().for_each(|image| image.usage = objects.image_usage(image.usage));
                chained.p_attachment_image_infos = images.as_ptr();
            }
            (objects.gpu.calls.create_framebuffer)(device, &info, allocator, out).result()?;
            let views = raw::slice(info.p_attachments, info.attachment_count).to_vec();
            let info =
                copier.unknown.is_none().then_some(info).map(|info| Sealed::new(info, arena));
            objects
                .framebuffers
                .insert(*out, Framebuffer { views, info, readable: OnceCell::new() });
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
