//! A sunset seen through three lenses.
//!
//! The landscape takes its colours from a 1D ramp. Each lens reads the pixel beneath it and looks its
//! brightness up in a ramp of its own, which no fixed-function blend can do. The lenses overlap
//! within one draw.

use vkmend_tests::*;

use crate::{FORMAT, HEIGHT, WIDTH, need};

/// The layers of the 1D image, from dark to bright: the landscape's, then one for each lens.
const RAMPS: [[u32; 8]; 4] = [
    [0x0b0a1f, 0x231942, 0x4a2565, 0x8a3574, 0xcf5470, 0xf58b62, 0xfdc779, 0xfff8dc],
    [0x02101c, 0x06304a, 0x0b5c7a, 0x1690a5, 0x4cc3c4, 0x9be5d8, 0xd8f8ec, 0xffffff],
    [0x1a0c02, 0x472006, 0x86400a, 0xc26a10, 0xeb9c22, 0xfbcb52, 0xffeba0, 0xfffff0],
    [0x05140c, 0x0c3620, 0x176136, 0x348f45, 0x74ba50, 0xb9dd70, 0xe9f5ae, 0xfffff4],
];

pub fn draw() -> Result<Vec<[u8; 4]>, String> {
    let setup = Setup::lavapipe().optional(&[vk::EXT_SHADER_TILE_IMAGE_NAME]);
    let gpu = Gpu::ordinary(Setup { api_version: vk::API_VERSION_1_1, ..setup });
    let ramps = texture_1d(FORMAT, RAMPS[0].len() as u32).array_layers(RAMPS.len() as u32);
    need(&[
        ("1D images", gpu.supports(&ramps)),
        ("framebuffer fetch", gpu.enabled(vk::EXT_SHADER_TILE_IMAGE_NAME)),
    ])?;

    let texels: Vec<_> =
        RAMPS.as_flattened().iter().map(|rgb| (rgb << 8 | 0xff).to_be_bytes()).collect();
    let sampler = vk::SamplerCreateInfo::default()
        .mag_filter(vk::Filter::LINEAR)
        .min_filter(vk::Filter::LINEAR)
        .address_mode_u(vk::SamplerAddressMode::CLAMP_TO_EDGE);
    let set =
        gpu.set(&[Binding::combined(gpu.image_with(ramps, &texels).view, gpu.sampler(sampler))]);
    let layout = gpu.layout(&[set.layout]);

    let picture = gpu.image(target(FORMAT, WIDTH, HEIGHT));
    let pass = gpu.pass(Api::RenderPass, &[picture]);
    let landscape = Graphics::new(include_str!("landscape.frag"));
    let lenses = Graphics::new(include_str!("lens.frag")).vertex(include_str!("lens.vert"));
    let [landscape, lenses] = [landscape, lenses].map(|it| gpu.pipeline(&pass, &it.layout(layout)));
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(landscape);
            cmd.bind_sets(landscape, 0, &[set], &[]);
            cmd.draw(0..3);
            cmd.bind(lenses);
            record!(cmd, cmd_draw(3, RAMPS.len() as u32 - 1, 0, 0));
        })
    });
    Ok(gpu.read(&picture))
}
