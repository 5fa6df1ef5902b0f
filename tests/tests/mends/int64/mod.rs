//! 64-bit integers on a driver without them.

mod operations;

use vk::ShaderStageFlags as Stages;
use vkmend_tests::*;

use crate::plot::{Plot, assert_like, phone as mended};

const EXTENSIONS: &str = "
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_shader_subgroup_extended_types_int64 : require
    #extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_KHR_shader_subgroup_ballot : require
    #extension GL_KHR_shader_subgroup_clustered : require
    #extension GL_KHR_shader_subgroup_shuffle : require
    #extension GL_KHR_shader_subgroup_vote : require
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_integer_dot_product : require
";

/// Seeded numbers of every length, and their negations.
fn numbers() -> impl Iterator<Item = u64> {
    (1_u64..).map(|index| {
        let mix = |it: u64| (it ^ it >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let [value, choice] = [index, !index].map(|it| mix(mix(mix(it))));
        let value = value >> (choice >> 58).saturating_sub(16);
        if choice >> 40 & 3 == 0 { value.wrapping_neg() } else { value }
    })
}

/// Hands `create` a specialization with 64-bit values for constants 0, 1, 2 and so on.
fn specialized<R>(constants: &[u64], create: impl FnOnce(&vk::SpecializationInfo) -> R) -> R {
    let entry = |id| vk::SpecializationMapEntry { constant_id: id, offset: 8 * id, size: 8 };
    let entries: Vec<_> = (0..constants.len() as u32).map(entry).collect();
    create(
        &vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(bytemuck::cast_slice(constants)),
    )
}

/// What `groups` workgroups make of `values`, which are both a storage and a uniform buffer.
fn dispatch(
    gpu: &Gpu,
    words: Vec<u32>,
    constants: &[u64],
    groups: u32,
    values: &[u64],
) -> Vec<u64> {
    let (buffer, uniform) = (gpu.buffer(values), gpu.buffer(&values[..values.len().min(64)]));
    let set = gpu.set(&[Binding::storage(&buffer), Binding::uniform(&uniform)]);
    let (layout, module) = (gpu.layout(&[set.layout]), gpu.try_module(&words).unwrap());
    let made = specialized(constants, |constants| {
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(Stages::COMPUTE);
        let stage = stage.module(module).name(c"main").specialization_info(constants);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
        // SAFETY: the validation layer stops an invalid call.
        unsafe { gpu.device.create_compute_pipelines(Default::default(), &[info], None) }
    });
    let handle = gpu.own(made.unwrap()[0], ash::Device::destroy_pipeline);
    let pipeline = Pipeline { handle, layout, bind_point: vk::PipelineBindPoint::COMPUTE };
    gpu.run(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        cmd.dispatch(groups, 1, 1);
    });
    gpu.read_buffer(&buffer)
}

/// Compares one workgroup with lavapipe's, for SPIR-V 1.3 and 1.6, as glslang writes it and in SSA
/// form.
fn assert_like_lavapipe(body: &str) {
    let values: Vec<_> = numbers().take(1024).collect();
    let [reference, gpu] = [Setup::lavapipe(), mended("hide=shaderInt64")].map(|it| Gpu::new(&it));
    let source = format!("{EXTENSIONS}{body}");
    let [old, new] = ["vulkan1.1", "vulkan1.3"]
        .map(|version| glsl_with(Stages::COMPUTE, &source, &["--target-env", version]));
    let expected = dispatch(&reference, old.clone(), &[5], 1, &values);
    assert_ne!(expected, values);
    for words in [optimized(&old), old, new] {
        assert_same(&dispatch(&gpu, words, &[5], 1, &values), &expected);
    }
}

#[test]
fn vectors_keep_their_places_in_memory() {
    assert_like_lavapipe(
        "layout(local_size_x = 4) in;
        layout(constant_id = 0) const int64_t FIVE = 2;
        const i64vec2 BOTH = i64vec2(FIVE << 33, 3).yx;
        struct Row { u64vec3 three; uint64_t one; i64vec2 twos[2]; float gap; u64vec4 four; };
        layout(binding = 0) buffer Rows { Row rows[]; };
        layout(binding = 1, std140) uniform First { Row first; uint64_t spread[3]; };
        shared u64vec3 cells[4];
        uint64_t twice(uint64_t value) { return 2 * value; }
        int64_t twice(int64_t value) { return value + value; }
        uvec2 twice(uvec2 value) { return value << 1; }
        void turn(inout u64vec4 value) { value = value.wxyz; }
        void main() {
            uint own = gl_LocalInvocationIndex;
            Row row = rows[own];
            cells[own] = row.three;
            barrier();
            row.three = cells[3 - own].zxy + first.three[own % 3] + spread[own % 3];
            row.twos[own & 1][own >> 1] = twice(first.twos[1].y) + BOTH[own & 1];
            turn(row.four);
            row.four[uint(row.one % 4)] += twice(row.one);
            int64_t sized[int(FIVE)];
            row.one = pack64(twice(unpack32(row.one))) + sized.length();
            rows[own + 4] = row;
            rows[own].four[own] = pack64(unpack16(first.one).wzyx);
            rows[own + 8] = Row(u64vec3(1, row.twos[0]), 2, i64vec2[](BOTH, i64vec2(-4)), 0.5, u64vec4(6));
            for (uint64_t step = 0xfffffffful; step < 0x100000002ul; step++) rows[own].one += step;
        }",
    );
}

#[test]
fn subgroups_move_and_reduce_them() {
    assert_like_lavapipe(
        "layout(local_size_x = 16) in;
        layout(binding = 0) buffer Values { uint64_t values[16][24]; };
        void main() {
            uint own = gl_LocalInvocationIndex;
            uint64_t u = values[own][0];
            int64_t s = int64_t(u);
            u64vec2 pair = subgroupShuffleXor(u64vec2(u, ~u), 1);
            if (own % 5 == 1) return;
            values[own] = uint64_t[](
                pair.x, pair.y, subgroupBroadcastFirst(u), subgroupXor(u), subgroupExclusiveAnd(u),
                subgroupAdd(u), subgroupInclusiveAdd(s), subgroupExclusiveAdd(u), subgroupClusteredAdd(u, 4),
                subgroupMul(u | 1), subgroupExclusiveMul(u | 1), subgroupClusteredMul(u, 2),
                subgroupMin(u), subgroupMin(s), subgroupMax(u), subgroupMax(s),
                subgroupExclusiveMin(u), subgroupExclusiveMin(s), subgroupExclusiveMax(s),
                subgroupInclusiveMax(pair).y, subgroupClusteredMin(s, 4), subgroupClusteredMax(u, 4),
                uint(subgroupAllEqual(u << 32)), uint(subgroupAllEqual(u64vec2(u >> 63 >> 1, 7))));
        }",
    );
}

#[test]
fn dot_products_and_half_floats_take_them() {
    assert_like_lavapipe(
        "layout(local_size_x = 16) in;
        layout(binding = 0) buffer Values { i64vec2 values[16][2]; };
        void main() {
            i64vec2 a = values[gl_LocalInvocationIndex][0];
            float16_t small = float16_t(a.x % 2048);
            values[gl_LocalInvocationIndex][1] = i64vec2(dotEXT(a, a.yx), int64_t(small * 0.5hf));
        }",
    );
}

/// As DXVK 3 finds its counters.
#[test]
fn they_become_device_addresses_and_back() {
    let gpu = Gpu::new(&mended("hide=shaderInt64"));
    let usage = vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
    let far = gpu.buffer_for(usage, &[1_u64, 2, 3, 4]);
    let info = vk::BufferDeviceAddressInfo::default().buffer(far.handle);
    // SAFETY: the buffer has that usage.
    let address = unsafe { gpu.device.get_buffer_device_address(&info) };
    let body = "layout(buffer_reference) buffer Far { u64vec2 pair; };
        layout(binding = 0) buffer Values { uint64_t address, back; };
        void main() {
            Far far = Far(address + 16);
            far.pair = far.pair.yx << 32;
            back = uint64_t(far);
        }";
    let words = glsl(Stages::COMPUTE, &format!("{EXTENSIONS}{body}"));
    assert_eq!(dispatch(&gpu, words, &[], 1, &[address, 0]), [address, address + 16]);
    assert_eq!(gpu.read_buffer::<u64>(&far), [1, 2, 4 << 32, 3 << 32]);
}

#[test]
fn a_switch_tells_cases_apart_by_their_high_words() {
    let source = paths::root().join("tests/shaders/int64/switch.spvasm");
    let words = assemble(&std::fs::read_to_string(source).unwrap());
    let gpu = Gpu::new(&mended("hide=shaderInt64"));
    assert_eq!(dispatch(&gpu, words, &[], 3, &[5, 1 << 32 | 5, 2 << 32 | 5]), [10, 20, 30]);
}

#[test]
fn an_extension_that_the_pass_cannot_follow_is_hidden() {
    let [own, served] = ["hide=wideLines", "hide=shaderInt64"].map(|it| Gpu::new(&mended(it)));
    for name in [c"VK_KHR_cooperative_matrix", c"VK_NV_cooperative_matrix2"] {
        assert!(own.offers(name) && !served.offers(name), "{name:?}");
    }
}

fn between_stages(plot: &Plot) -> Vec<crate::plot::Picture> {
    let varyings = |way: &str| {
        format!(
            "{EXTENSIONS}
            layout(location = 0) flat {way} u64vec3 three;
            layout(location = 7, component = 2) flat {way} int64_t one;
            layout(location = 2) {way} Block {{ flat i64vec2 twos[2]; float plain; flat u64vec4 four; }};"
        )
    };
    let vertex = varyings("out")
        + "layout(constant_id = 0) const uint64_t BASE = 0;
        void main() {
            three = (gl_VertexIndex + BASE) * u64vec3(1, 2, 3);
            three[gl_VertexIndex] += 1ul << 40;
            one = -7;
            twos = i64vec2[](i64vec2(4, -5) << 33, i64vec2(gl_VertexIndex, 6));
            plain = 0.5;
            four = u64vec4(8, 9, 10, 11) << 32;
            gl_Position = vec4(gl_VertexIndex / 4.0 + 0.01, 0.01, 0, 1);
            gl_PointSize = 1;
        }";
    let fragment = varyings("in")
        + "layout(location = 0) out vec4 color;
        void main() {
            i64vec2 copy[2] = twos;
            color = vec4(three >> 30, one + (copy[0].y >> 30) + int64_t(four[int(twos[1].x) + 1] >> 32)) + plain;
        }";
    let state = Graphics::new(fragment).vertex(vertex).topology(vk::PrimitiveTopology::POINT_LIST);
    let pipeline = state.with_info(plot.gpu, &plot.pass, |info| {
        specialized(&[3 << 32], |constants| {
            // SAFETY: the create info has two stages.
            let stages = unsafe { *info.p_stages.cast::<[vk::PipelineShaderStageCreateInfo; 2]>() };
            let stages = stages.map(|stage| stage.specialization_info(constants));
            plot.gpu.pipeline_from(Default::default(), info.stages(&stages))
        })
    });
    vec![plot.draw(|cmd| {
        cmd.bind(pipeline.unwrap());
        cmd.draw(0..3);
    })]
}

#[test]
fn they_pass_between_stages() {
    assert_like(Setup::lavapipe(), [mended("mali-g52"), mended("adreno-740")], between_stages);
}

/// Validation beneath the layer reports two variables in one component.
#[test]
fn a_vector_of_three_shares_its_second_location() {
    let varyings = |way: &str| {
        format!(
            "{EXTENSIONS}
            layout(constant_id = 0) const int COUNT = 1;
            layout(location = 0) flat {way} u64vec3 plain;
            layout(location = 1, component = 2) flat {way} int one;
            layout(location = 2) flat {way} i64vec3 rows[COUNT];
            layout(location = 3, component = 2) flat {way} int64_t two;
            {way} Block {{
                layout(location = 8) flat u64vec3 member;
                layout(location = 9, component = 3) flat int three;
                layout(location = 10) float smoothly;
            }};"
        )
    };
    let vertex = varyings("out")
        + "void main() {
            plain = u64vec3(1, 2, 3) << 32;
            for (int i = 0; i < COUNT; i++) rows[i] = i64vec3(4, 5, 6) * (i + 1) << 32;
            rows[gl_VertexIndex][2 - gl_VertexIndex] += 100l << 32;
            member = u64vec3(7, 8, 9) << 32;
            one = gl_VertexIndex, two = 2, three = 3, smoothly = 0.5;
            gl_Position = vec4(gl_VertexIndex / 4.0 + 0.01, 0.01, 0, 1);
            gl_PointSize = 1;
        }";
    let fragment = varyings("in")
        + "layout(location = 0) out vec4 color;
        void main() {
            i64vec3 sum = i64vec3(plain + 10 * member) + 1000 * rows[one];
            color = vec4(sum >> 32, int(two) + three + interpolateAtCentroid(smoothly));
        }";
    let state = Graphics::new(fragment).vertex(vertex).topology(vk::PrimitiveTopology::POINT_LIST);
    let state = Graphics { constants: vec![3], ..state };
    assert_like(Setup::lavapipe(), [mended("mali-g52")], |plot| {
        let pipeline = plot.pipeline(&state);
        vec![plot.draw(|cmd| {
            cmd.bind(pipeline);
            cmd.draw(0..3);
        })]
    });
}

#[test]
fn the_setting_forces_it() {
    let forced = Setup::lavapipe().mend().set("int64", "true");
    let gpu = Gpu::new(&forced);
    between_stages(&Plot::new(&gpu, Api::RenderPass));
    assert!(!gpu.probe().capabilities().contains(&(rspirv::spirv::Capability::Int64 as u32)));
    assert!(!gpu.offers(vk::KHR_SHADER_ATOMIC_INT64_NAME));
}

#[test]
fn with_the_mend_off_the_phone_refuses_them() {
    let gpu = Gpu::new(&mended("adreno-740").set("int64", "false"));
    assert_eq!(gpu.features.shader_int64, vk::FALSE);
    let source = format!("{EXTENSIONS} shared int64_t cell; void main() {{ cell = 1; }}");
    assert!(gpu.try_module(&glsl(Stages::COMPUTE, &source)).is_err());
    assert_eq!(gpu.probe().take_violations().len(), 1);
}
