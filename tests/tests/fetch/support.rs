//! The picture that most tests draw, and what they ask of the driver's trace.
//!
//! A *canvas* holds one integer per texel, all different. *Mixing* a value into it multiplies by 31
//! and adds, so a read that is stale, misplaced or out of order changes the result.

use vkmend_tests::*;
use vkmend_weak::Command;

pub const WIDTH: u32 = 8;
pub const HEIGHT: u32 = 4;
pub const TEXELS: usize = (WIDTH * HEIGHT) as usize;

pub const R32: vk::Format = vk::Format::R32_UINT;
pub const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub const RGBA32F: vk::Format = vk::Format::R32G32B32A32_SFLOAT;
pub const UNUSED: u32 = vk::ATTACHMENT_UNUSED;
pub const INLINE: vk::SubpassContents = vk::SubpassContents::INLINE;

/// A fragment shader that may use tile images and the push constant `value`.
pub fn shader(body: &str) -> String {
    format!(
        "#extension GL_EXT_shader_tile_image : require
        layout(push_constant) uniform Push {{ uint value; }};
        {body}"
    )
}

/// Mixes the GLSL `expression` into the canvas at location 0.
pub fn mixing(declarations: &str, expression: &str) -> Graphics {
    Graphics::new(shader(&format!(
        "layout(location = 0) tileImageEXT uattachmentEXT last;
        layout(location = 0) out uint color;
        {declarations}
        void main() {{ color = colorAttachmentReadEXT(last).x * 31u + ({expression}); }}"
    )))
}

/// Mixes in the push constant plus the application's own input attachment `index`, at binding 0.
pub fn mixing_an_input(index: u32) -> Graphics {
    // glslang refuses to declare one while the extension is on. SPIR-V allows both.
    let input = format!(
        "\n#extension GL_EXT_shader_tile_image : disable
        layout(input_attachment_index = {index}, binding = 0) uniform usubpassInput own;
        #extension GL_EXT_shader_tile_image : require\n"
    );
    mixing(&input, "subpassLoad(own).x + value")
}

/// Mixes in the push constant.
pub fn mixer() -> Graphics {
    mixing("", "value")
}

/// Writes the push constant and fetches nothing.
pub fn filler() -> Graphics {
    Graphics::new(shader("layout(location = 0) out uint color; void main() { color = value; }"))
}

pub fn blank(gpu: &Gpu, format: vk::Format) -> Image {
    gpu.image(target(format, WIDTH, HEIGHT))
}

pub fn canvas(gpu: &Gpu) -> Image {
    gpu.image_with(target(R32, WIDTH, HEIGHT), &mixed(&[]))
}

pub fn mix(start: u32, values: &[u32]) -> u32 {
    values.iter().fold(start, |last, &value| last.wrapping_mul(31).wrapping_add(value))
}

/// A canvas after `values` were mixed into it.
pub fn mixed(values: &[u32]) -> Vec<u32> {
    (0..TEXELS as u32).map(|texel| mix(1000 + texel * 7, values)).collect()
}

#[track_caller]
pub fn assert_mixed(gpu: &Gpu, canvas: &Image, values: &[u32]) {
    assert_same(&gpu.read(canvas), &mixed(values));
}

/// One full-screen triangle with `value` pushed.
pub fn paint(cmd: Cmd, pipeline: Pipeline, value: u32) {
    cmd.bind(pipeline);
    cmd.push(pipeline, &[value]);
    cmd.draw(0..3);
}

/// Runs `pass` with one [`paint`] for each value.
#[track_caller]
pub fn paint_all(gpu: &Gpu, pass: &Pass, pipeline: Pipeline, values: &[u32]) {
    gpu.run(|cmd| {
        cmd.render(pass, || values.iter().for_each(|&value| paint(cmd, pipeline, value)));
    });
}

/// A draw that reached the driver.
#[derive(Clone, Copy, Debug)]
pub struct Drawn {
    /// Vertices or indices. `None` for indirect and mesh draws.
    pub count: Option<u32>,
    pub instances: u32,
    /// Whether a by-region barrier from attachment writes to input attachment reads came between
    /// it and the draw before, or the start of the subpass.
    pub after_barrier: bool,
}

/// What the driver was given inside passes.
#[derive(Debug, Default)]
pub struct Trace {
    pub draws: Vec<Drawn>,
    pub barriers: usize,
}

/// What the driver runs during `work`.
pub fn traced(gpu: &Gpu, work: impl FnOnce()) -> Trace {
    use vk::{AccessFlags2 as A, PipelineStageFlags2 as S};
    let before = gpu.probe().submitted().len();
    work();
    let (mut trace, mut inside, mut after_barrier) = (Trace::default(), false, false);
    for command in gpu.probe().submitted().into_iter().skip(before) {
        let (count, instances) = match command {
            Command::Draw { vertex_count: count, instance_count, .. }
            | Command::DrawIndexed { index_count: count, instance_count, .. } => {
                (Some(count), instance_count)
            }
            Command::DrawIndirect { draw_count, .. } => (None, draw_count),
            Command::DrawMesh => (None, 1),
            Command::Barrier { src_access, dst_access, dst_stages, by_region, .. } if inside => {
                trace.barriers += 1;
                let writes = A::COLOR_ATTACHMENT_WRITE | A::DEPTH_STENCIL_ATTACHMENT_WRITE;
                after_barrier |= by_region
                    && src_access.intersects(writes)
                    && dst_access.contains(A::INPUT_ATTACHMENT_READ)
                    && dst_stages.contains(S::FRAGMENT_SHADER);
                continue;
            }
            Command::BeginRenderPass { .. } | Command::BeginRendering { .. } => {
                (inside, after_barrier) = (true, false);
                continue;
            }
            Command::EndRenderPass | Command::EndRendering => {
                inside = false;
                continue;
            }
            _ => continue,
        };
        trace.draws.push(Drawn { count, instances, after_barrier });
        after_barrier = false;
    }
    trace
}

impl Trace {
    /// Fails unless these are the sizes of the draws.
    #[track_caller]
    pub fn assert_counts(&self, counts: &[u32]) {
        let drawn: Vec<_> = self.draws.iter().map(|it| it.count.unwrap() * it.instances).collect();
        assert_eq!(drawn, counts, "vertices in each draw");
    }

    #[track_caller]
    pub fn assert_barrier_before_each(&self) {
        assert!(!self.draws.is_empty());
        assert!(self.draws.iter().all(|draw| draw.after_barrier), "a barrier is missing: {self:?}");
    }
}

/// The error lines of vkmend's log.
pub fn errors(gpu: &Gpu) -> Vec<String> {
    gpu.log().lines().filter(|line| line.starts_with("vkmend: error")).map(Into::into).collect()
}

/// Fails unless the last error in the log has `words` in it, in any case.
#[track_caller]
pub fn assert_error(gpu: &Gpu, words: &str) {
    let errors = errors(gpu);
    let found = errors.last().is_some_and(|line| line.to_lowercase().contains(words));
    assert!(found, "no error about {words:?}: {errors:?}");
}

/// Fails unless the log has no error, and has warned once: of this row of `docs/limits.md`.
#[track_caller]
pub fn assert_inexact(gpu: &Gpu, name: &str) {
    let log = gpu.log();
    let warnings: Vec<_> = log.lines().filter(|line| line.starts_with("vkmend: warn")).collect();
    let is_it = matches!(warnings[..], [line] if line.contains(&format!("inexact ({name})")));
    assert!(is_it && errors(gpu).is_empty(), "{log}");
}

pub fn tile_image_properties(gpu: &Gpu) -> vk::PhysicalDeviceShaderTileImagePropertiesEXT<'static> {
    let mut tile_image = vk::PhysicalDeviceShaderTileImagePropertiesEXT::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut tile_image);
    // SAFETY: the physical device is the instance's.
    unsafe { gpu.instance.get_physical_device_properties2(gpu.physical, &mut properties) };
    tile_image
}

pub fn stages<'a>(
    info: &vk::GraphicsPipelineCreateInfo<'a>,
) -> &'a [vk::PipelineShaderStageCreateInfo<'a>] {
    // SAFETY: `info` borrows that many stages.
    unsafe { std::slice::from_raw_parts(info.p_stages, info.stage_count as usize) }
}

/// Allows the application's barriers between attachment accesses in the first subpass.
pub fn self_dependency() -> vk::SubpassDependency {
    let (stages, access) = attachment_scope();
    vk::SubpassDependency::default()
        .src_stage_mask(stages)
        .dst_stage_mask(stages)
        .src_access_mask(access)
        .dst_access_mask(access)
        .dependency_flags(vk::DependencyFlags::BY_REGION)
}

/// A full-screen triangle in the layer that has the instance's number.
pub const LAYER_PER_INSTANCE: &str = "
    #extension GL_ARB_shader_viewport_layer_array : require
    void main() {
        gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0, 0, 1);
        gl_Layer = gl_InstanceIndex;
    }";
