//! Fetching from a swapchain's images, on a headless surface.

use vkmend_tests::*;

use crate::profiles::*;
use crate::support::*;

const FORMAT: vk::Format = vk::Format::B8G8R8A8_UNORM;

fn headless() -> Vec<Setup> {
    // Debian's lavapipe predates headless surfaces.
    let setups = all().into_iter().filter(|setup| setup.driver != Driver::OldLavapipe);
    let instance_extensions = vec![vk::KHR_SURFACE_NAME, vk::EXT_HEADLESS_SURFACE_NAME];
    let setups =
        setups.map(|setup| Setup { instance_extensions: instance_extensions.clone(), ..setup });
    changed(setups.collect(), |setup| setup.extensions(&[vk::KHR_SWAPCHAIN_NAME]))
}

fn swapchain(gpu: &Gpu, usage: vk::ImageUsageFlags) -> vk::SwapchainKHR {
    let (entry, instance) = (&gpu.instance.entry, &gpu.instance);
    let surfaces = ash::khr::surface::Instance::new(entry, instance);
    let swapchains = ash::khr::swapchain::Device::new(instance, &gpu.device);
    // SAFETY: the extensions are enabled, and the swapchain goes before its surface.
    unsafe {
        let surface = ash::ext::headless_surface::Instance::new(entry, instance)
            .create_headless_surface(&Default::default(), None)
            .unwrap();
        let limits = surfaces.get_physical_device_surface_capabilities(gpu.physical, surface);
        gpu.own_with(surface, move |_| surfaces.destroy_surface(surface, None));
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface)
            .min_image_count(limits.unwrap().min_image_count)
            .image_format(FORMAT)
            .image_extent(vk::Extent2D { width: WIDTH, height: HEIGHT })
            .image_array_layers(1)
            .image_usage(usage)
            .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
            .present_mode(vk::PresentModeKHR::FIFO);
        let swapchain = swapchains.create_swapchain(&info, None).unwrap();
        gpu.own_with(swapchain, move |_| swapchains.destroy_swapchain(swapchain, None))
    }
}

#[test]
fn a_frame_in_each_kind_of_pass() {
    let state = Graphics::new(shader(
        "layout(location = 0) tileImageEXT attachmentEXT last;
        layout(location = 0) out vec4 color;
        void main() { color = colorAttachmentReadEXT(last).gbra + value / 255.0; }",
    ));
    quietly(headless(), |gpu| {
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
        let swapchains = [swapchain(gpu, usage)];
        let table = ash::khr::swapchain::Device::new(&gpu.instance, &gpu.device);
        for api in gpu.apis() {
            // SAFETY: the fence is new, and the last image was presented.
            let (index, images) = unsafe {
                let fence = gpu.device.create_fence(&Default::default(), None).unwrap();
                gpu.own(fence, ash::Device::destroy_fence);
                let acquired =
                    table.acquire_next_image(swapchains[0], !0, Default::default(), fence);
                gpu.device.wait_for_fences(&[fence], true, !0).unwrap();
                (acquired.unwrap().0, table.get_swapchain_images(swapchains[0]).unwrap())
            };
            let image =
                gpu.adopt(images[index as usize], &target(FORMAT, WIDTH, HEIGHT).usage(usage));
            let pass = gpu
                .pass_from(PassInfo::new(api, &[image]).clear(0, clear_color([0.2, 0., 0., 0.])));
            paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[10, 20]);
            assert_all(&gpu.read(&image), [30u8, 81, 30, 30]);

            let (drawn, shown) = (vk::ImageLayout::GENERAL, vk::ImageLayout::PRESENT_SRC_KHR);
            gpu.run(|cmd| cmd.transition(&image, drawn, shown));
            let indices = [index];
            let present =
                vk::PresentInfoKHR::default().swapchains(&swapchains).image_indices(&indices);
            // SAFETY: the image is acquired, and drawing has finished.
            unsafe { table.queue_present(gpu.queue, &present) }.unwrap();
        }
    });
}
