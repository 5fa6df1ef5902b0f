//! Swapchains, on surfaces that need no window.

use ash::vk;

use crate::{Gpu, Setup};

impl Setup {
    /// With the extensions for [`Gpu::headless_surface`], which Debian's lavapipe predates.
    pub fn headless(mut self) -> Self {
        self.instance_extensions.extend([vk::KHR_SURFACE_NAME, vk::EXT_HEADLESS_SURFACE_NAME]);
        self.extensions(&[vk::KHR_SWAPCHAIN_NAME])
    }
}

impl Gpu {
    pub fn headless_surface(&self) -> vk::SurfaceKHR {
        let (entry, instance) = (&self.instance.entry, &self.instance);
        let surfaces = ash::khr::surface::Instance::new(entry, instance);
        // SAFETY: the extension is enabled, and the surface goes after its swapchains.
        unsafe {
            let surface = ash::ext::headless_surface::Instance::new(entry, instance)
                .create_headless_surface(&Default::default(), None)
                .unwrap();
            self.own_with(surface, move |_| surfaces.destroy_surface(surface, None))
        }
    }

    /// For images like `image`. `old` may be null.
    pub fn swapchain(
        &self,
        surface: vk::SurfaceKHR,
        image: vk::ImageCreateInfo,
        old: vk::SwapchainKHR,
    ) -> vk::SwapchainKHR {
        let surfaces = ash::khr::surface::Instance::new(&self.instance.entry, &self.instance);
        let swapchains = ash::khr::swapchain::Device::new(&self.instance, &self.device);
        // SAFETY: the extensions are enabled, and `old` is null or the surface's.
        unsafe {
            let limits = surfaces.get_physical_device_surface_capabilities(self.physical, surface);
            let info = vk::SwapchainCreateInfoKHR::default()
                .surface(surface)
                .min_image_count(limits.unwrap().min_image_count)
                .image_format(image.format)
                .image_extent(vk::Extent2D {
                    width: image.extent.width,
                    height: image.extent.height,
                })
                .image_array_layers(1)
                .image_usage(image.usage)
                .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
                .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
                .present_mode(vk::PresentModeKHR::FIFO)
                .old_swapchain(old);
            let swapchain = swapchains.create_swapchain(&info, None).unwrap();
            self.own_with(swapchain, move |_| swapchains.destroy_swapchain(swapchain, None))
        }
    }
}
