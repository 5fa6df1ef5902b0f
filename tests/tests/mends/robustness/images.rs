//! `robustImageAccess`.

use vk::Format;
use vkmend_tests::*;

use super::descriptors::dispatch;
use crate::plot::phone;

#[test]
fn texels_outside_an_image_read_zero_and_take_no_write() {
    // Lavapipe gives such a texel an alpha of 1 if its format has none, and the mend gives it 0.
    let source = "
        layout(binding = 0) buffer Results { int one; uint results[]; };
        layout(binding = 1) uniform usampler2D picture;
        layout(binding = 2, r32ui) uniform uimage2D counts;
        uint both(uvec4 texel) { return texel.r + texel.a * 100; }
        void main() {
            results[0] = both(texelFetch(picture, ivec2(one, 0), 0));
            results[1] = both(texelFetch(picture, ivec2(one, one), 0));
            results[2] = both(texelFetch(picture, ivec2(-one, 0), 0));
            results[3] = both(texelFetch(picture, ivec2(0), one));
            results[4] = both(texelFetchOffset(picture, ivec2(one, 0), 0, ivec2(1, 0)));
            results[5] = both(texelFetchOffset(picture, ivec2(one + 1, 0), 0, ivec2(-2, 0)));
            results[6] = both(imageLoad(counts, ivec2(one + 1, 0)));
            results[7] = imageAtomicAdd(counts, ivec2(one, 0), 10) + imageAtomicAdd(counts, ivec2(0, one), 20);
            imageStore(counts, ivec2(one + 1, 0), uvec4(30));
            imageStore(counts, ivec2(0), uvec4(40));
        }";
    let setups = ["adreno-650", "powervr-ge8320", "hide=robustImageAccess+VK_EXT_robustness2"];
    each(setups.map(|it| phone(it).extensions(&[vk::EXT_IMAGE_ROBUSTNESS_NAME])), |gpu| {
        let info = texture_2d(Format::R32_UINT, 2, 1);
        let info = info.usage(info.usage | vk::ImageUsageFlags::STORAGE);
        let [picture, counts] = [(); 2].map(|()| gpu.image_with(info, &[5_u32, 6]));
        let results = gpu.buffer(&[1_u32; 9]);
        let set = gpu.set(&[
            Binding::storage(&results),
            Binding::combined(picture.view, gpu.sampler(Default::default())),
            Binding::storage_image(counts.view),
        ]);
        dispatch(gpu, source, &[set], &[]);
        assert_same(&gpu.read_buffer::<u32>(&results)[1..], &[106, 0, 0, 0, 0, 105, 0, 6]);
        assert_same(&gpu.read::<u32>(&counts), &[40, 16]);
    });
    let off = Gpu::new(&phone("adreno-650").set("robustness", "false"));
    assert!(!off.offers(vk::EXT_IMAGE_ROBUSTNESS_NAME));
}
