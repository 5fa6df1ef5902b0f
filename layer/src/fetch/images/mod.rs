//! Attachments get the input-attachment usage, and their views are remembered.

pub mod swapchains;

use std::sync::OnceLock;

use super::next::Owned;
use super::{Fetch, with_fetch};
use crate::frame::{Arena, VkResult, chain};
use crate::vk::{self, ImageAspectFlags as Aspects, ImageUsageFlags as Usage};

/// An image that can be an attachment.
#[derive(Clone, Copy)]
pub struct Image {
    pub samples: vk::SampleCountFlags,
    extent: vk::Extent2D,
    is_3d: bool,
    /// False only for a swapchain whose surface does not allow the usage.
    pub has_input_usage: bool,
}

/// A view that can be an attachment.
pub struct View {
    handle: vk::ImageView,
    pub image_handle: vk::Image,
    pub image: Image,
    pub format: vk::Format,
    kind: vk::ImageViewType,
    pub range: vk::ImageSubresourceRange,
    /// For descriptors, which take one aspect: colour or depth, and stencil.
    readers: [OnceLock<Owned<vk::ImageView>>; 2],
}

impl View {
    pub fn extent(&self) -> vk::Extent2D {
        let at_level = |size: u32| size.checked_shr(self.range.base_mip_level).unwrap_or(0).max(1);
        let vk::Extent2D { width, height } = self.image.extent;
        vk::Extent2D { width: at_level(width), height: at_level(height) }
    }

    /// Why no input attachment descriptor may name this view, if so.
    pub fn unreadable(&self) -> Option<&'static str> {
        match self.image {
            // VUID-VkDescriptorImageInfo-imageView-07795
            Image { is_3d: true, .. } => Some("it is a slice of a 3D image"),
            Image { has_input_usage: false, .. } => Some("its surface allows no input attachments"),
            _ => None,
        }
    }

    /// The view through which a descriptor reads one aspect.
    pub fn reader(&self, fetch: &Fetch, aspect: Aspects) -> VkResult<vk::ImageView> {
        use vk::ImageViewType as Kind;

        let cube = matches!(self.kind, Kind::CUBE | Kind::CUBE_ARRAY);
        if self.range.aspect_mask == aspect && !cube {
            return Ok(self.handle);
        }
        let reader = &self.readers[usize::from(aspect == Aspects::STENCIL)];
        if let Some(reader) = reader.get() {
            return Ok(reader.handle);
        }
        let info = vk::ImageViewCreateInfo::default()
            .image(self.image_handle)
            .view_type(if cube { Kind::TYPE_2D_ARRAY } else { self.kind })
            .format(self.format)
            .subresource_range(self.range.aspect_mask(aspect));
        // SAFETY: this is the application's own view, with fewer aspects.
        let made = unsafe { fetch.make(fetch.next.create_view, &info) }?;
        Ok(reader.get_or_init(|| made).handle)
    }
}

/// The aspects of a format that can be an attachment.
pub fn aspects(format: vk::Format) -> Aspects {
    use vk::Format as F;

    match format {
        F::UNDEFINED => Aspects::empty(),
        F::D16_UNORM | F::X8_D24_UNORM_PACK32 | F::D32_SFLOAT => Aspects::DEPTH,
        F::S8_UINT => Aspects::STENCIL,
        F::D16_UNORM_S8_UINT | F::D24_UNORM_S8_UINT | F::D32_SFLOAT_S8_UINT => {
            Aspects::DEPTH | Aspects::STENCIL
        }
        _ => Aspects::COLOR,
    }
}

fn is_attachment(usage: Usage) -> bool {
    usage.intersects(Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT)
}

/// Any format that can be rendered to can be an input attachment, so this asks for nothing new.
pub fn widen(usage: Usage) -> Usage {
    if is_attachment(usage) { usage | Usage::INPUT_ATTACHMENT } else { usage }
}

/// Runs `call` with the create info that the driver gets.
unsafe fn with_widened<R>(
    info: *const vk::ImageCreateInfo,
    call: impl FnOnce(&vk::ImageCreateInfo) -> R,
) -> VkResult<R> {
    let arena = Arena::default();
    // SAFETY: valid usage.
    unsafe {
        let mut info = (*info).usage(widen((*info).usage));
        if info.usage.contains(Usage::INPUT_ATTACHMENT)
            && let Some(stencil) =
                chain::edit::<vk::ImageStencilUsageCreateInfo>(&arena, &mut info.p_next)?
        {
            stencil.stencil_usage = widen(stencil.stencil_usage);
        }
        Ok(call(&info))
    }
}

pub unsafe extern "system" fn create_image(
    device: vk::Device,
    info: *const vk::ImageCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Image,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            with_widened(info, |info| (fetch.next.create_image)(device, info, allocator, out))?
                .result()?;
            let vk::ImageCreateInfo { usage, samples, extent, image_type, .. } = *info;
            if is_attachment(usage) {
                let extent = vk::Extent2D { width: extent.width, height: extent.height };
                let is_3d = image_type == vk::ImageType::TYPE_3D;
                fetch.images.insert(*out, Image { samples, extent, is_3d, has_input_usage: true });
            }
            Ok(())
        })
    }
}

pub unsafe extern "system" fn destroy_image(
    device: vk::Device,
    image: vk::Image,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            fetch.images.remove(image);
            (fetch.next.destroy_image)(device, image, allocator);
        });
    }
}

/// Hooks a query that takes an image's create info. It cannot fail, so if the chain cannot be
/// copied, and creating the image will fail too, the question goes down as it came.
macro_rules! query {
    ($hook:ident, $next:ident, $info:ty $(, $argument:ident: $type:ty)*) => {
        pub unsafe extern "system" fn $hook(
            device: vk::Device,
            info: *const $info,
            $($argument: $type),*
        ) {
            // SAFETY: valid usage.
            unsafe {
                with_fetch(device, |fetch| {
                    let ask = |info: &$info| (fetch.next.$next)(device, info $(, $argument)*);
                    with_widened((*info).p_create_info, |image| ask(&(*info).create_info(image)))
                        .unwrap_or_else(|_| ask(&*info));
                });
            }
        }
    };
}

query!(memory, image_memory, vk::DeviceImageMemoryRequirements, out: *mut vk::MemoryRequirements2);
query!(
    layout,
    image_layout,
    vk::DeviceImageSubresourceInfoKHR,
    out: *mut vk::SubresourceLayout2KHR
);
query!(
    sparse_memory,
    image_sparse_memory,
    vk::DeviceImageMemoryRequirements,
    count: *mut u32,
    out: *mut vk::SparseImageMemoryRequirements2
);

pub unsafe extern "system" fn create_view(
    device: vk::Device,
    info: *const vk::ImageViewCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::ImageView,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            let (arena, mut info) = (Arena::default(), *info);
            let image = fetch.images.get(info.image).copied();
            if image.is_some_and(|image| image.has_input_usage)
                && let Some(own) =
                    chain::edit::<vk::ImageViewUsageCreateInfo>(&arena, &mut info.p_next)?
            {
                own.usage = widen(own.usage);
            }
            (fetch.next.create_view)(device, &info, allocator, out).result()?;
            if let Some(image) = image {
                let view = View {
                    handle: *out,
                    image_handle: info.image,
                    image,
                    format: info.format,
                    kind: info.view_type,
                    range: info.subresource_range,
                    readers: Default::default(),
                };
                fetch.views.insert(*out, view);
            }
            Ok(())
        })
    }
}

pub unsafe extern "system" fn destroy_view(
    device: vk::Device,
    view: vk::ImageView,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            if fetch.views.remove(view).is_some() {
                fetch.conversions.forget_view(view);
            }
            (fetch.next.destroy_view)(device, view, allocator);
        });
    }
}
