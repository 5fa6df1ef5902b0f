//! Wireframes at the limits of a phone's geometry shaders.

use vk::ShaderStageFlags as Stage;
use vkmend_tests::*;

use super::{
    RGBA8, WHITE, WITHOUT_GEOMETRY, assert_like_lavapipe, has_warned, lines, picture, triangle,
};
use crate::plot::phone;

/// A wireframe with these varyings, whose `WAY` is `in` or `out`.
fn with_varyings(varyings: &str, outputs: &str, color: &str) -> Graphics {
    let fragment = format!(
        "{} layout(location = 0) out vec4 color; void main() {{ color = vec4({color}); }}",
        varyings.replace("WAY", "in")
    );
    lines(Graphics::new(fragment).vertex(triangle(&varyings.replace("WAY", "out"), outputs)))
}

fn g52() -> Gpu {
    let gpu = Gpu::new(&phone("mali-g52"));
    assert_eq!(gpu.limits.max_geometry_input_components, 64);
    gpu
}

#[test]
fn varyings_past_the_locations_of_a_geometry_shader_get_through() {
    let varyings = "layout(location = 3) WAY float low;
        layout(location = 20, component = 1) flat WAY float pair[2];
        layout(location = 22) WAY Element { flat ivec2 numbers; } elements[2];
        layout(location = 25) WAY Block { float first; layout(location = 29, component = 2) float last; };";
    let outputs = "gl_ClipDistance[0] = 1 + n, elements[1].numbers = ivec2(-3, n + 1);
        low = 0.1 * n, pair[1] = 0.5 + low, first = 0.25, last = 1 - low;";
    let color = "low, pair[1], first + elements[1].numbers.x * elements[1].numbers.y / -8.0, last";
    let gpu = g52();
    assert_like_lavapipe(&gpu, &with_varyings(varyings, outputs, color), 1.0);
    assert!(!has_warned(&gpu));
}

/// Thirty locations, of which the fragment shader adds up the first `read` of each of `components`.
fn thirty_varyings(read: u32, components: &str) -> Graphics {
    let outputs = "for (int i = 0; i < 30; i++) many[i] = vec4(n, 2 - n, i / 15.0, 2) / 2;";
    let terms =
        (0..read).flat_map(|at| components.chars().map(move |it| format!("many[{at}].{it}")));
    let sum = terms.collect::<Vec<_>>().join(" + ");
    let color = format!("many[0].x, many[{read} - 1].y, ({sum}) / 99, 1");
    with_varyings("layout(location = 0) WAY vec4 many[30];", outputs, &color)
}

#[test]
fn only_the_components_that_are_read_count_against_the_limit() {
    let gpu = g52();
    for state in [thirty_varyings(15, "xyzw"), thirty_varyings(30, "xy")] {
        assert_like_lavapipe(&gpu, &state, 1.0);
    }
    assert!(!has_warned(&gpu));
}

#[test]
fn more_components_than_that_lose_low_bits() {
    let gpu = g52();
    for read in [18, 30] {
        assert_like_lavapipe(&gpu, &thirty_varyings(read, "xyzw"), 1.0);
    }
    assert!(has_warned(&gpu));
}

#[test]
fn with_no_location_free_the_fragment_shader_still_knows_the_facing() {
    let outputs = "for (int i = 0; i < 31; i++) many[i] = vec4(0.5);";
    let color = "many[0].x + many[30].w, gl_FrontFacing, 0, 1";
    let mut state = with_varyings("layout(location = 0) WAY vec4 many[31];", "", color);
    // The members of the default block would count against the limit.
    let declarations =
        "out gl_PerVertex { vec4 gl_Position; }; layout(location = 0) out vec4 many[31];";
    state = state.vertex(triangle(declarations, outputs));
    let (gpu, reference) = (Gpu::new(&phone("mali-g720")), Gpu::new(&Setup::lavapipe()));
    for front in [vk::FrontFace::CLOCKWISE, vk::FrontFace::COUNTER_CLOCKWISE] {
        state.rasterization.front_face = front;
        let [drawn, expected] = [&gpu, &reference].map(|gpu| picture(gpu, &state));
        let color = *expected.iter().find(|it| it[3] != 0).unwrap();
        assert!(drawn.iter().all(|&it| it == color || it == [0; 4]));
        assert!(drawn.iter().zip(&expected).filter(|(a, b)| a != b).count() <= 3);
    }
    assert!(!has_warned(&gpu));
}

/// Each of so many invocations emits a strip of so many vertices, in a row of its own.
fn strips(invocations: u32, vertices: u32, more: [&str; 2]) -> Graphics {
    let [declarations, statement] = more;
    let geometry = format!(
        "layout(triangles, invocations = {invocations}) in;
        layout(triangle_strip, max_vertices = {vertices}) out; {declarations}
        void main() {{
            {statement}
            for (int n = 0; n < {vertices}; n++) {{
                vec2 at = vec2((n + 0.3) / {vertices}, (gl_InvocationID + 0.2 + 0.6 * (n & 1)) / {invocations});
                gl_Position = vec4(at * 2 - 1, 0, 1);
                EmitVertex();
            }}
        }}"
    );
    lines(Graphics::new(WHITE).stage(Stage::GEOMETRY, geometry))
}

/// Draws three vertices with `sets`, and returns a large picture.
fn large_picture(gpu: &Gpu, state: &Graphics, sets: &[Set]) -> Vec<[u8; 4]> {
    let image = gpu.image(target(RGBA8, 256, 256));
    let pass = gpu.pass_from(PassInfo::new(Api::RenderPass, &[image]).clear(0, Default::default()));
    let layout = gpu.layout(&Vec::from_iter(sets.iter().map(|set| set.layout)));
    let pipeline = gpu.pipeline(&pass, &state.clone().layout(layout));
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            sets.iter().for_each(|&set| cmd.bind_sets(pipeline, 0, &[set], &[]));
            cmd.draw(0..3);
        })
    });
    gpu.read(&image)
}

#[test]
fn more_edges_than_the_invocations_can_emit_take_several_draws() {
    let (gpu, state) = (g52(), strips(20, 40, [""; 2]));
    let expected = large_picture(&Gpu::new(&Setup::lavapipe()), &state, &[]);
    assert_same(&large_picture(&gpu, &state, &[]), &expected);
    assert!(has_warned(&gpu));
}

#[test]
fn invocations_that_share_the_edges_count_once() {
    let gpu = Gpu::new(&phone("hide=fillModeNonSolid"));
    let counter = gpu.buffer(&[0_u32]);
    let counting = ["layout(binding = 0) buffer Counter { uint count; };", "atomicAdd(count, 1);"];
    let drawn =
        large_picture(&gpu, &strips(2, 40, counting), &[gpu.set(&[Binding::storage(&counter)])]);
    assert_eq!(gpu.read_buffer::<u32>(&counter), [2]);
    assert_same(
        &drawn,
        &large_picture(&Gpu::new(&Setup::lavapipe()), &strips(2, 40, [""; 2]), &[]),
    );
    assert!(!has_warned(&gpu));
}

/// Draws a wireframe over all of `pass`, whose one attachment must come out filled, with a warning.
#[track_caller]
fn assert_filled(gpu: &Gpu, pass: &Pass, state: Graphics) {
    let pipeline = gpu.pipeline(pass, &lines(state));
    gpu.run(|cmd| {
        cmd.render(pass, || {
            cmd.bind(pipeline);
            cmd.draw(0..3);
        })
    });
    assert_all(&gpu.read::<[u8; 4]>(&pass.info.attachments[0].image), [255; 4]);
    assert!(has_warned(gpu));
}

#[test]
fn with_multiview_and_no_geometry_shader_for_it_triangles_that_need_their_numbers_are_filled() {
    let gpu = g52();
    let image = gpu.image(target(RGBA8, 4, 4).array_layers(2));
    let pass = gpu.pass_from(PassInfo::new(Api::RenderPass, &[image]).view_mask(3));
    assert_filled(&gpu, &pass, Graphics::new(WHITE.replace("vec4(1)", "vec4(1 - gl_PrimitiveID)")));
}

#[test]
fn without_geometry_shaders_and_with_too_few_storage_buffers_triangles_are_filled() {
    let gpu =
        Gpu::new(&phone(&format!("{WITHOUT_GEOMETRY},maxPerStageDescriptorStorageBuffers=4")));
    let binding = vk::DescriptorSetLayoutBinding::default()
        .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
        .descriptor_count(2)
        .stage_flags(Stage::VERTEX);
    let set = gpu.set_layout(vk::DescriptorSetLayoutCreateInfo::default().bindings(&[binding]));
    let pass = gpu.pass(Api::RenderPass, &[gpu.image(target(RGBA8, 4, 4))]);
    assert_filled(&gpu, &pass, Graphics::new(WHITE).layout(gpu.layout(&[set])));
}
