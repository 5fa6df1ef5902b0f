//! Storing blocks, as DXVK does for `ColorFill`. No barrier names the image unless a test needs one.

use super::*;

const IMAGE: &str = "layout(binding = 0, rgba32ui) writeonly uniform uimage2D view;";

pub fn storing_at(place: &str) -> String {
    format!(
        "{IMAGE}\n{BLOCK_AT}\nvoid main() {{ ivec2 at = ivec2({place}); imageStore(view, at, block_at(at)); }}"
    )
}

pub fn compute(gpu: &Gpu, set: vk::DescriptorSetLayout) -> Pipeline {
    gpu.compute(storing_at("gl_WorkGroupID").as_str(), gpu.layout(&[set]), &[])
}

pub fn storable(gpu: &Gpu) -> (Texture<'_>, [Binding; 1]) {
    let texture = Texture::new(gpu, F::BC7_UNORM_BLOCK, Usage::STORAGE);
    let binding = Binding::storage_image(texture.blocks(LEVEL, LAYER).view);
    (texture, [binding])
}

pub fn dispatch(cmd: Cmd, pipeline: Pipeline, set: Set) {
    cmd.bind(pipeline);
    cmd.bind_sets(pipeline, 0, &[set], &[]);
    cmd.dispatch(BLOCKS[0], BLOCKS[1], 1);
}

#[test]
fn stores_are_decoded_however_their_set_was_written() {
    let gpu = Gpu::new(&mended("mali-g52"));
    for way in ["write", "template", "copy"] {
        gpu.case(way, || {
            let (texture, bindings) = storable(&gpu);
            let declared = Binding::declarations(&bindings);
            let set =
                gpu.empty_set(vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared));
            let copy = vk::CopyDescriptorSet::default().src_set(gpu.set(&bindings).handle);
            let copies = [copy.dst_set(set.handle).descriptor_count(1)];
            match way {
                "write" => gpu.update(set, 0, &bindings[0]),
                "template" => gpu.update_by_template(set, &bindings),
                // SAFETY: both sets have this one descriptor.
                _ => unsafe { gpu.device.update_descriptor_sets(&[], &copies) },
            }
            let pipeline = compute(&gpu, set.layout);
            gpu.run(|cmd| dispatch(cmd, pipeline, set));
            texture.assert_is_written();
        });
    }
    assert!(!gpu.log().contains("inexact"), "{}", gpu.log());
}

#[test]
fn stores_are_decoded_with_pushed_descriptors_in_a_secondary_that_dispatches_indirectly() {
    let gpu = Gpu::new(&mended("xclipse-940").extensions(&[vk::KHR_PUSH_DESCRIPTOR_NAME]));
    let (texture, bindings) = storable(&gpu);
    let (declared, flags) =
        (Binding::declarations(&bindings), vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
    let info = vk::DescriptorSetLayoutCreateInfo::default().flags(flags).bindings(&declared);
    let (pipeline, groups) =
        (compute(&gpu, gpu.set_layout(info)), gpu.buffer(&[BLOCKS[0], BLOCKS[1], 1]));
    let (pushes, inheritance) =
        (ash::khr::push_descriptor::Device::new(&gpu.instance, &gpu.device), Default::default());
    let begin = vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance);
    let secondary = gpu.command_buffer(vk::CommandBufferLevel::SECONDARY);
    let recorded = gpu.record_into(secondary, &begin, |cmd| {
        let (point, writes) = (pipeline.bind_point, [bindings[0].write(Default::default(), 0)]);
        cmd.bind(pipeline);
        record!(cmd, pushes => cmd_push_descriptor_set(point, pipeline.layout, 0, &writes));
        // The first decode must leave the application's pipeline and descriptors for the second.
        cmd.dispatch(1, 1, 1);
        cmd.barrier();
        record!(cmd, cmd_dispatch_indirect(groups.handle, 0));
    });
    gpu.run(|cmd| record!(cmd, cmd_execute_commands(&[recorded.unwrap()])));
    texture.assert_is_written();
}

#[test]
fn the_stores_of_draws_are_decoded_when_their_pass_ends() {
    // The last has the cull mode baked into another pipeline.
    for weak in ["mali-g720", "hide=textureCompressionBC", "mali-g52"] {
        let gpu = Gpu::new(&mended(weak));
        let target = gpu.image(target(F::R8_UNORM, BLOCKS[0], BLOCKS[1]));
        let pass = gpu.pass(Api::RenderPass, &[target]);
        for binds in ["before the pass", "in the pass", "in a secondary"] {
            let (texture, bindings) = storable(&gpu);
            let (set, other) = (gpu.set(&bindings), gpu.set(&storable(&gpu).1));
            let mut state = Graphics::new(storing_at("gl_FragCoord").as_str());
            state.dynamic.push(vk::DynamicState::CULL_MODE);
            let pipeline = gpu.pipeline(&pass, &state.layout(gpu.layout(&[set.layout])));
            let bind = |cmd: Cmd, set| cmd.bind_sets(pipeline, 0, &[set], &[]);
            let draw = |cmd: Cmd| {
                (binds != "before the pass").then(|| bind(cmd, set));
                cmd.bind(pipeline);
                record!(cmd, cmd_set_cull_mode(vk::CullModeFlags::NONE));
                cmd.draw(0..3);
                bind(cmd, other);
            };
            let secondary = (binds == "in a secondary")
                .then(|| gpu.secondary(&pass, 0, pass.framebuffer, draw));
            gpu.run(|cmd| {
                bind(cmd, if binds == "before the pass" { set } else { other });
                match secondary {
                    Some(secondary) => cmd.execute(&pass, &[secondary]),
                    None => cmd.render(&pass, || draw(cmd)),
                }
            });
            gpu.case((weak, binds), || texture.assert_is_written());
        }
    }
}

#[test]
fn every_slice_of_a_volume_is_decoded() {
    let gpu = Gpu::new(&mended("mali-g52"));
    let plain = texture_2d(F::BC7_UNORM_BLOCK, 1, 1).image_type(vk::ImageType::TYPE_3D);
    let plain = plain.extent(vk::Extent3D { width: 7, height: 3, depth: 3 });
    let info = plain.flags(BLOCK_VIEWS | Flags::EXTENDED_USAGE);
    let image = bound(&gpu, &info.usage(info.usage | Usage::STORAGE));
    let set = gpu
        .set(&[Binding::storage_image(gpu.view(image.view_info().format(F::R32G32B32A32_UINT)))]);
    let main = "layout(binding = 0, rgba32ui) writeonly uniform uimage3D view;
        void main() { imageStore(view, ivec3(gl_WorkGroupID), block_at(ivec2(gl_WorkGroupID.xz))); }";
    let pipeline =
        gpu.compute(format!("{BLOCK_AT}\n{main}").as_str(), gpu.layout(&[set.layout]), &[]);
    gpu.run(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        cmd.dispatch(2, 1, 3);
    });
    let blocks = (0..6).flat_map(|at| block_at(at % 2, at / 2)).flat_map(u32::to_le_bytes);
    let uploaded = gpu.image(plain);
    fill(&gpu, &uploaded, &Vec::from_iter(blocks));
    let reader = Reader::new(&gpu, "sampler3D", "texelFetch(image, at, level)", Default::default());
    let mut usage = vk::ImageViewUsageCreateInfo::default().usage(Usage::SAMPLED);
    assert_same(
        &reader.read_view(&image, image.view_info().push_next(&mut usage)),
        &reader.read(&uploaded),
    );
}

/// A set of one storage image, whose binding has these `flags`.
pub fn set_with(gpu: &Gpu, bindings: &[Binding; 1], flags: vk::DescriptorBindingFlags) -> Set {
    let (declared, flags) = (Binding::declarations(bindings), [flags]);
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let info =
        vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared).push_next(&mut flags);
    gpu.empty_set(info.flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL))
}

/// A decode would name the wrong layout, which validation reports.
#[test]
fn a_bound_view_that_no_shader_writes_is_not_decoded() {
    for weak in ["mali-g720", "hide=textureCompressionBC"] {
        let gpu = Gpu::new(&mended(weak));
        let (texture, bindings) = storable(&gpu);
        let (set, other) = (gpu.set(&bindings), gpu.set(&storable(&gpu).1));
        let (layout, idle) = (gpu.layout(&[set.layout]), format!("{IMAGE}\nvoid main() {{}}"));
        let pass = gpu.pass(Api::RenderPass, &[gpu.image(target(F::R8_UNORM, 1, 1))]);
        let [idle_draw, storing_draw] = [&idle, &storing_at("gl_FragCoord")]
            .map(|it| gpu.pipeline(&pass, &Graphics::new(it.as_str()).layout(layout)));
        let idle_dispatch = gpu.compute(idle.as_str(), layout, &[]);
        gpu.run(|cmd| cmd.transition(&texture.image, GENERAL, READ_ONLY));
        gpu.run(|cmd| {
            dispatch(cmd, idle_dispatch, set);
            cmd.render(&pass, || {
                cmd.bind(idle_draw);
                cmd.bind_sets(idle_draw, 0, &[set], &[]);
                cmd.draw(0..3);
                cmd.bind(storing_draw);
                cmd.bind_sets(storing_draw, 0, &[other], &[]);
                cmd.draw(0..3);
            });
        });
        gpu.run(|cmd| cmd.transition(&texture.image, READ_ONLY, GENERAL));
        texture.assert_holds(&blocks_for(&texture.image.info, 1));
    }
}

#[test]
fn a_view_that_a_shader_names_is_not_decoded_once_its_image_can_take_no_stores() {
    let gpu = Gpu::new(&mended("mali-g720"));
    let (texture, bindings) = storable(&gpu);
    let set = set_with(&gpu, &bindings, vk::DescriptorBindingFlags::PARTIALLY_BOUND);
    gpu.update(set, 0, &bindings[0]);
    let pipeline = compute(&gpu, set.layout);
    gpu.run(|cmd| {
        dispatch(cmd, pipeline, set);
        cmd.transition(&texture.image, GENERAL, READ_ONLY);
        cmd.dispatch(0, 0, 0);
        cmd.transition(&texture.image, READ_ONLY, GENERAL);
    });
    texture.assert_is_written();
}

/// No decode may stand between the parts of a suspended pass.
#[test]
fn a_devices_first_view_may_be_made_after_its_pass_has_begun_and_its_pipeline_is_bound() {
    let gpu = Gpu::new(&mended("hide=textureCompressionBC"));
    let texture = Texture::new(&gpu, F::BC7_UNORM_BLOCK, Usage::STORAGE);
    let declared = Binding::declarations(&[Binding::storage_image(Default::default())]);
    let set = gpu.empty_set(vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared));
    let pass = gpu.pass(Api::Dynamic, &[gpu.image(target(F::R8_UNORM, BLOCKS[0], BLOCKS[1]))]);
    let state = Graphics::new(storing_at("gl_FragCoord").as_str());
    let pipeline = gpu.pipeline(&pass, &state.layout(gpu.layout(&[set.layout])));
    gpu.run(|cmd| {
        cmd.enter_layouts(&pass);
        cmd.begin_rendering(&pass, vk::RenderingFlags::SUSPENDING);
        cmd.bind(pipeline);
        gpu.update(set, 0, &Binding::storage_image(texture.blocks(LEVEL, LAYER).view));
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        cmd.draw(0..3);
        cmd.end_rendering();
        cmd.begin_rendering(&pass, vk::RenderingFlags::RESUMING);
        cmd.end_rendering();
        cmd.leave_layouts(&pass);
    });
    texture.assert_is_written();
    assert!(!gpu.log().contains("inexact"), "{}", gpu.log());
}
