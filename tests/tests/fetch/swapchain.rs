//! Fetching from a swapchain's images, on a headless surface.

use vkmend_tests::*;

use crate::profiles::*;
use crate::support::*;

const FORMAT: vk::Format = vk::Format::B8G8R8A8_UNORM;

fn headless() -> Vec<Setup> {
    let setups = all().into_iter().filter(|setup| setup.driver != Driver::OldLavapipe);
    changed(setups.collect(), Setup::headless)
}

fn inverting() -> Graphics {
    Graphics::new(shader(
        "layout(location = 0) tileImageEXT attachmentEXT last;
        layout(location = 0) out vec4 color;
        void main() { color = 1.0 - colorAttachmentReadEXT(last); }",
    ))
}

/// The layer's framebuffer takes the image's size, which validation holds against the view's.
#[test]
fn a_rotated_swapchain_whose_images_have_the_handles_of_the_old_ones() {
    let weak = Some("small-handles,no-local-read".parse().unwrap());
    let gpu = &Gpu::new(&Setup { weak, ..headless().swap_remove(0) });
    let (surface, usage) = (gpu.headless_surface(), vk::ImageUsageFlags::COLOR_ATTACHMENT);
    let [upright, rotated] = [[HEIGHT, WIDTH], [WIDTH, HEIGHT]]
        .map(|[width, height]| target(FORMAT, width, height).usage(usage));
    let old = gpu.swapchain(surface, upright, vk::SwapchainKHR::null());
    let new = gpu.swapchain(surface, rotated, old);
    gpu.destroy(old);
    let table = ash::khr::swapchain::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: the swapchain is the device's.
    let handle = unsafe { table.get_swapchain_images(new) }.unwrap()[0];
    let mut image = Image { handle, info: rotated, ..blank(gpu, FORMAT) };
    image.view = gpu.view(image.view_info());
    let pass = gpu.pass(Api::Dynamic, &[image]);
    let pipeline = gpu.pipeline(&pass, &inverting());
    let recorded = gpu.record(|cmd| {
        cmd.begin_rendering(&pass, vk::RenderingFlags::empty());
        paint(cmd, pipeline, 0);
        cmd.end_rendering();
    });
    gpu.check();
    assert!(recorded.is_ok());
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
        let info = target(FORMAT, WIDTH, HEIGHT).usage(usage);
        let swapchains = [gpu.swapchain(gpu.headless_surface(), info, vk::SwapchainKHR::null())];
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
            let image = gpu.adopt(images[index as usize], &info);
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
