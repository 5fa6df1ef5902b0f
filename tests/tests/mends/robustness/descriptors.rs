//! Every way for a descriptor to reach a shader.

use ash::khr::push_descriptor;
use vk::{DescriptorSetLayoutCreateFlags as Flags, DescriptorType as Type, Format};
use vkmend_tests::*;

use super::checks::{self, NO_BUFFER, assert_passed, counting};
use super::{LACKING, mended, robust};
use crate::plot::phone;

fn draw(gpu: &Gpu, state: Graphics, set: Set) {
    let pass = checks::pass(gpu);
    let pipeline = gpu.pipeline(&pass, &state.layout(gpu.layout(&[set.layout])));
    gpu.run(|cmd| cmd.render(&pass, || draw_with(cmd, pipeline, &[set])));
    assert_passed(gpu, &pass);
}

fn draw_with(cmd: Cmd, pipeline: Pipeline, sets: &[Set]) {
    cmd.bind(pipeline);
    cmd.bind_sets(pipeline, 0, sets, &[]);
    cmd.draw(0..3);
}

pub fn dispatch(gpu: &Gpu, source: impl Into<Shader>, sets: &[Set], offsets: &[u32]) {
    let layouts: Vec<_> = sets.iter().map(|set| set.layout).collect();
    let pipeline = gpu.compute(source, gpu.layout(&layouts), &[]);
    gpu.run(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, sets, offsets);
        cmd.dispatch(1, 1, 1);
    });
}

/// The checks that fail in a compute shader.
fn failed(gpu: &Gpu, set: Set) -> Vec<&'static str> {
    let result = gpu.buffer(&[0_u32]);
    let body = "layout(set = 1, binding = 0) buffer Result { uint bits; }; void main() { bits = passed(); }";
    let sets = [set, gpu.set(&[Binding::storage(&result)])];
    dispatch(gpu, checks::shader(body), &sets, &[]);
    checks::failed(gpu.read_buffer(&result)[0])
}

fn unwritten(gpu: &Gpu, bindings: &[Binding]) -> Set {
    let declared = Binding::declarations(bindings);
    gpu.empty_set(vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared))
}

#[test]
fn reads_are_checked_in_every_stage() {
    each([robust(Setup::lavapipe()), mended("mali-g720"), mended(LACKING)], |gpu| {
        let set = gpu.set(&checks::bindings(gpu));
        assert_eq!(failed(gpu, set), [""; 0]);
        draw(gpu, checks::drawing_in_every_stage(), set);
    });
}

#[test]
fn the_setting_forces_it() {
    each([mended("").set("robustness", "true")], |gpu| {
        draw(gpu, checks::drawing(), gpu.set(&checks::bindings(gpu)));
        assert!(gpu.log().contains("robustness"), "{}", gpu.log());
    });
}

#[test]
fn with_the_mend_off_reads_pass_the_range_and_null_is_refused() {
    let setup = phone("mali-g720").set("robustness", "false").validation(Validation::Off);
    let gpu = Gpu::new(&setup.features(|it| it.robust_buffer_access = vk::TRUE));
    let set = gpu.set(&checks::bindings(&gpu));
    assert_eq!(gpu.probe().take_violations().len(), 6);
    let failed = failed(&gpu, set).join("\n");
    for check in ["rows[1]", "pairs[one + 1]", "texelFetch(texels, int(one) + 1)"] {
        assert!(failed.contains(check), "{failed}");
    }
}

#[test]
fn templates_and_copies_carry_sizes() {
    let gpu = Gpu::new(&mended("mali-g720"));
    let bindings = checks::bindings(&gpu);
    let [source, copy] = [(); 2].map(|()| unwritten(&gpu, &bindings));
    gpu.update_by_template(source, &bindings);
    draw(&gpu, checks::drawing(), source);

    let copy_of = |it: vk::DescriptorSetLayoutBinding| {
        let sets = vk::CopyDescriptorSet::default().src_set(source.handle).dst_set(copy.handle);
        sets.src_binding(it.binding).dst_binding(it.binding).descriptor_count(it.descriptor_count)
    };
    let copies: Vec<_> = Binding::declarations(&bindings).into_iter().map(copy_of).collect();
    // SAFETY: both sets have these bindings.
    unsafe { gpu.device.update_descriptor_sets(&[], &copies) };
    gpu.update(source, 0, &Binding::uniform(&NO_BUFFER));
    draw(&gpu, checks::drawing(), copy);
}

#[test]
fn pushes_add_up_by_writes_and_by_template() {
    let gpu = Gpu::new(&mended(LACKING).extensions(&[vk::KHR_PUSH_DESCRIPTOR_NAME]));
    push_each_way(&gpu, checks::bindings(&gpu));
}

#[test]
fn a_layout_may_take_every_push_descriptor() {
    let gpu = Gpu::new(&mended("mali-g715").extensions(&[vk::KHR_PUSH_DESCRIPTOR_NAME]));
    let mut bindings = checks::bindings(&gpu);
    // One of these has two elements, and the limit is 32.
    bindings.resize(31, bindings[9].clone());
    push_each_way(&gpu, bindings);
}

fn push_each_way(gpu: &Gpu, bindings: Vec<Binding>) {
    let table = push_descriptor::Device::new(&gpu.instance, &gpu.device);
    let declared = Binding::declarations(&bindings);
    let info = vk::DescriptorSetLayoutCreateInfo::default().flags(Flags::PUSH_DESCRIPTOR_KHR);
    let (layout, pass) =
        (gpu.layout(&[gpu.set_layout(info.bindings(&declared))]), checks::pass(gpu));
    let pipeline = gpu.pipeline(&pass, &checks::drawing().layout(layout));
    let info = vk::DescriptorUpdateTemplateCreateInfo::default()
        .template_type(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR)
        .pipeline_layout(layout);
    let template = gpu.template(info, &bindings);
    let one_by_one = |cmd: Cmd| {
        for (at, binding) in (0..).zip(&bindings) {
            let writes = [binding.write(Default::default(), at)];
            record!(cmd, table => cmd_push_descriptor_set(pipeline.bind_point, layout, 0, &writes));
        }
    };
    let at_once = |cmd: Cmd| {
        record!(cmd, table => cmd_push_descriptor_set_with_template(template.handle, layout, 0, template.data()));
    };
    for push in [&one_by_one as &dyn Fn(Cmd), &at_once] {
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                push(cmd);
                cmd.bind(pipeline);
                cmd.draw(0..3);
            })
        });
        assert_passed(gpu, &pass);
    }
}

#[test]
fn descriptors_may_shrink_or_become_null_after_binding() {
    let gpu = Gpu::new(&mended(LACKING));
    let (bindings, pass) = (checks::bindings(&gpu), checks::pass(&gpu));
    let declared = Binding::declarations(&bindings);
    let flags = vec![vk::DescriptorBindingFlags::UPDATE_AFTER_BIND; bindings.len()];
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let info = vk::DescriptorSetLayoutCreateInfo::default().flags(Flags::UPDATE_AFTER_BIND_POOL);
    let set = gpu.empty_set(info.bindings(&declared).push_next(&mut flags));
    let whole = counting(&gpu);
    [0, 4].into_iter().for_each(|at| gpu.update(set, at, &Binding::uniform(&whole)));
    [1, 5].into_iter().for_each(|at| gpu.update(set, at, &Binding::storage(&whole)));

    let pipeline = gpu.pipeline(&pass, &checks::drawing().layout(gpu.layout(&[set.layout])));
    let recorded = gpu.record(|cmd| cmd.render(&pass, || draw_with(cmd, pipeline, &[set])));
    (0..).zip(&bindings).for_each(|(at, binding)| gpu.update(set, at, binding));
    gpu.submit(&[recorded.unwrap()]);
    assert_passed(&gpu, &pass);
}

#[test]
fn libraries_in_a_secondary_with_every_set_taken() {
    let names = [vk::KHR_PIPELINE_LIBRARY_NAME, vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME];
    let gpu = Gpu::new(&mended(&format!("{LACKING},max-sets=4")).extensions(&names));
    let (set, pass) = (gpu.set(&checks::bindings(&gpu)), checks::pass(&gpu));
    let state = checks::drawing().layout(gpu.layout(&[set.layout; 4]));
    let pipeline = state.with_info(&gpu, &pass, |info| gpu.linked_from(info)).unwrap();
    let draws = |cmd: Cmd| draw_with(cmd, pipeline, &[set; 4]);
    let secondary = gpu.secondary(&pass, 0, vk::Framebuffer::null(), draws);
    gpu.run(|cmd| cmd.execute(&pass, &[secondary]));
    assert_passed(&gpu, &pass);
}

#[test]
fn stores_and_atomics_past_the_range_or_to_null_vanish() {
    let source = "
        layout(binding = 0) buffer Short { uint words[]; };
        layout(binding = 1, r32ui) uniform uimageBuffer texels;
        layout(binding = 2) buffer Null { uint null_words[]; };
        layout(binding = 3, r32ui) uniform uimageBuffer null_texels;
        layout(binding = 4, r32ui) uniform uimage2D null_image;
        void main() {
            uint read = 0;
            for (int at = 1; at < 4; at++) {
                words[at] = 100;
                imageStore(texels, at, uvec4(200));
                null_words[at] = 300;
                imageStore(null_texels, at, uvec4(300));
                imageStore(null_image, ivec2(0), uvec4(300));
                read += atomicAdd(words[at], 1) + imageAtomicAdd(texels, at, 1);
                read += null_words[at] + imageLoad(null_texels, at).x + imageLoad(null_image, ivec2(0)).x;
                imageAtomicAdd(null_image, ivec2(0), atomicAdd(null_words[at], 1));
            }
            words[0] = read;
        }";
    // Without partially bound descriptors, validation takes the dummies to be accessed.
    let old = mended("mali-g52").validation(Validation::Off);
    each([mended("mali-g720"), old], |gpu| {
        let (words, texels) = (counting(gpu), counting(gpu));
        let set = gpu.set(&[
            Binding::buffer(Type::STORAGE_BUFFER, &words, 8),
            Binding::texels(
                Type::STORAGE_TEXEL_BUFFER,
                gpu.texel_view(&texels, Format::R32_UINT, 8),
            ),
            Binding::storage(&NO_BUFFER),
            Binding::texels(Type::STORAGE_TEXEL_BUFFER, vk::BufferView::null()),
            Binding::storage_image(vk::ImageView::null()),
        ]);
        dispatch(gpu, source, &[set], &[]);
        assert_same(&gpu.read_buffer::<u32>(&words)[..4], &[300, 101, 3, 4]);
        assert_same(&gpu.read_buffer::<u32>(&texels)[..4], &[1, 201, 3, 4]);
    });
}

#[test]
fn a_range_counts_from_its_offset_and_no_index_wraps_into_it() {
    let source = "
        layout(binding = 0) uniform Moved { uvec4 rows[2]; };
        layout(binding = 1) buffer Rest { uint words[]; };
        void main() {
            uint far = words.length() << 28;
            words[0] = rows[0].x + rows[1].x + words[far];
            words[1] = words.length();
        }";
    let gpu = Gpu::new(&mended("mali-g720"));
    let (given, results) = (counting(&gpu), gpu.buffer(&[7_u32; 68]));
    let mut rest = Binding::buffer(Type::STORAGE_BUFFER, &results, vk::WHOLE_SIZE);
    rest.buffers[0].offset = 256;
    let set = gpu.set(&[Binding::buffer(Type::UNIFORM_BUFFER_DYNAMIC, &given, 16), rest]);
    dispatch(&gpu, source, &[set], &[256]);
    assert_eq!(gpu.read_buffer::<u32>(&results)[64..66], [65, 4]);
}
