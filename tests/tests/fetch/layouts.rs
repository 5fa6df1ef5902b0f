//! Pipeline layouts: the application adds no descriptor, and what it bound stays bound.

use vkmend_tests::*;

use crate::profiles::*;
use crate::support::*;

pub const DYNAMIC: vk::DescriptorType = vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC;

/// Declares `term0`, `term1` and so on, one in each set.
pub fn terms(sets: usize) -> (String, String) {
    let declare =
        |set| format!("layout(set = {set}, binding = 0) uniform B{set} {{ uint term{set}; }};");
    let sum = (0..sets).map(|set| format!(" + term{set}")).collect::<String>();
    ((0..sets).map(declare).collect(), format!("value{sum}"))
}

/// Mixes in the push constant plus the first word of binding 0 of every set.
pub fn summing(gpu: &Gpu, pass: &Pass, layouts: &[vk::DescriptorSetLayout]) -> Pipeline {
    let (declarations, sum) = terms(layouts.len());
    gpu.pipeline(pass, &mixing(&declarations, &sum).layout(gpu.layout(layouts)))
}

/// A set with `term` at dynamic offset 0 and twice that at 256.
pub fn term(gpu: &Gpu, term: u32) -> Set {
    gpu.set(&[Binding::buffer(DYNAMIC, &gpu.buffer(&[[term; 64], [2 * term; 64]]), 4)])
}

pub fn layouts(sets: &[Set]) -> Vec<vk::DescriptorSetLayout> {
    sets.iter().map(|set| set.layout).collect()
}

pub fn four_sets() -> Vec<Setup> {
    let four =
        |setup: &Setup| weakness(setup).max_sets.is_some() || setup.driver == Driver::SwiftShader;
    all().into_iter().filter(four).collect()
}

#[test]
fn a_layout_with_nothing_in_it() {
    everywhere(|gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let layout = gpu.layout_from(Default::default());
        let pipeline = gpu.pipeline(&pass, &mixing("", "3u").layout(layout));
        gpu.destroy(layout);
        gpu.run(|cmd| {
            cmd.bind(pipeline);
            cmd.render(&pass, || cmd.draw(0..6));
        });
        assert_mixed(gpu, &image, &[3, 3]);
    });
}

#[test]
fn every_set_slot_taken() {
    everywhere(|gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let count = gpu.limits.max_bound_descriptor_sets as usize;
        let sets: Vec<_> = (0..count).map(|at| term(gpu, 1 << at)).collect();
        let (pipeline, other) = (summing(gpu, &pass, &layouts(&sets)), term(gpu, 1000));
        gpu.run(|cmd| {
            cmd.bind_sets(pipeline, 0, &sets, &vec![0; count]);
            cmd.render(&pass, || {
                paint(cmd, pipeline, 0);
                cmd.bind_sets(pipeline, 0, &sets, &vec![256; count]);
                paint(cmd, pipeline, 0);
                for at in 0..count as u32 {
                    cmd.bind_sets(pipeline, at, &[other], &[0]);
                    paint(cmd, pipeline, 0);
                }
            })
        });
        let all = (1 << count) - 1;
        let replaced = (1..=count as u32).map(|done| 1000 * done + 2 * (all >> done << done));
        assert_mixed(gpu, &image, &[vec![all, 2 * all], replaced.collect()].concat());
    });
}

/// Sets are bound once, for the longest layout. Shorter ones fetch in between.
#[test]
fn sets_beyond_a_fetching_layout_stay_bound() {
    let (declarations, sum) = terms(4);
    let plain = Graphics::new(shader(&format!(
        "{declarations} layout(location = 0) out uint color; void main() {{ color = {sum}; }}"
    )));
    everywhere(|gpu, api| {
        let images = [canvas(gpu), canvas(gpu)];
        let passes = images.map(|image| gpu.pass(api, &[image]));
        let sets = [1, 10, 100, 1000].map(|value| term(gpu, value));
        let pipelines =
            [0, 1, 2, 3, 4].map(|count| summing(gpu, &passes[0], &layouts(&sets[..count])));
        let plain = gpu.pipeline(&passes[1], &plain.clone().layout(gpu.layout(&layouts(&sets))));
        gpu.run(|cmd| {
            cmd.bind_sets(plain, 0, &sets, &[0, 256, 0, 256]);
            cmd.push(plain, &[50000]);
            cmd.render(&passes[0], || {
                for count in [0, 2, 1, 4, 3, 1] {
                    cmd.bind(pipelines[count]);
                    cmd.draw(0..3);
                }
            });
            cmd.bind(plain);
            cmd.render(&passes[1], || cmd.draw(0..3));
        });
        assert_mixed(gpu, &images[0], &[50000, 50021, 50001, 52121, 50121, 50001]);
        assert_all(&gpu.read(&images[1]), 52121u32);
    });
}

#[test]
fn compute_bindings_are_left_alone() {
    let store = "layout(binding = 0) buffer Out { uint stored; }; void main() { stored = 42u; }";
    on(without_order(), |gpu, api| {
        let (image, result) = (canvas(gpu), gpu.buffer(&[0u32]));
        let pass = gpu.pass(api, &[image]);
        let (set, graphics_set) = (gpu.set(&[Binding::storage(&result)]), term(gpu, 6));
        let compute = gpu.compute(store, gpu.layout(&[set.layout]), &[]);
        let pipelines = [&[][..], &[graphics_set.layout]].map(|sets| summing(gpu, &pass, sets));
        gpu.run(|cmd| {
            cmd.bind_sets(pipelines[1], 0, &[graphics_set], &[0]);
            cmd.bind_sets(compute, 0, &[set], &[]);
            cmd.bind(compute);
            cmd.render(&pass, || pipelines.iter().for_each(|&it| paint(cmd, it, 1)));
            cmd.dispatch(1, 1, 1);
        });
        assert_mixed(gpu, &image, &[1, 7]);
        assert_eq!(gpu.read_buffer::<u32>(&result), [42]);
    });
}

/// Whichever set vkmend picks holds several kinds of descriptor, and some never written.
#[test]
fn full_layouts_with_samplers_arrays_gaps_and_unwritten_bindings() {
    let declare = |set| {
        format!(
            "layout(set = {set}, binding = 2) uniform usampler2D textures{set}[2];
            layout(set = {set}, binding = 7) readonly buffer B{set} {{ uint term{set}; }};"
        )
    };
    let add = |set| format!(" + texture(textures{set}[1], vec2(0.5)).x + term{set}");
    let sum = format!("value{}", (0..4).map(add).collect::<String>());
    let state = mixing(&(0..4).map(declare).collect::<String>(), &sum);
    on(four_sets(), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let samplers = [gpu.sampler(Default::default()); 2];
        let sets = [1u32, 10, 100, 1000].map(|value| {
            let texture = gpu.image_with(texture_2d(R32, 1, 1), &[value]);
            let elements = [(texture.view, vk::Sampler::null()); 2];
            let textures = Binding::images(vk::DescriptorType::COMBINED_IMAGE_SAMPLER, &elements);
            let buffer = Binding::storage(&gpu.buffer(&[2 * value]));
            let bindings = [
                buffer.declaration(7),
                textures.declaration(2).immutable_samplers(&samplers),
                Binding::texture(texture.view).declaration(4),
            ];
            let set =
                gpu.empty_set(vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings));
            gpu.update(set, 2, &textures);
            gpu.update(set, 7, &buffer);
            set
        });
        let pipeline = gpu.pipeline(&pass, &state.clone().layout(gpu.layout(&layouts(&sets))));
        sets.iter().for_each(|set| gpu.destroy(set.layout));
        let draw = || {
            gpu.run(|cmd| {
                cmd.bind_sets(pipeline, 0, &sets, &[]);
                cmd.render(&pass, || paint(cmd, pipeline, 0));
            })
        };
        draw();
        draw();
        assert_mixed(gpu, &image, &[3333, 3333]);
    });
}

#[test]
fn sets_of_a_full_layout_rewritten_between_frames() {
    on(four_sets(), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let sets = [0; 4].map(|value| term(gpu, value));
        let pipeline = summing(gpu, &pass, &layouts(&sets));
        for value in [1u32, 2, 3] {
            let binding = Binding::buffer(DYNAMIC, &gpu.buffer(&[value]), 4);
            sets.iter().for_each(|&set| gpu.update(set, 0, &binding));
            gpu.run(|cmd| {
                cmd.bind_sets(pipeline, 0, &sets, &[0; 4]);
                cmd.render(&pass, || paint(cmd, pipeline, 0));
            });
        }
        assert_mixed(gpu, &image, &[4, 8, 12]);
    });
}

#[test]
fn a_full_layout_whose_sets_are_not_all_bound() {
    on(four_sets(), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let set = term(gpu, 9);
        let layout = gpu.layout(&[set.layout; 4]);
        let pipeline = gpu.pipeline(&pass, &mixing(&terms(1).0, "term0").layout(layout));
        let unbound = gpu.pipeline(&pass, &mixer().layout(layout));
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                paint(cmd, unbound, 4);
                cmd.bind_sets(pipeline, 0, &[set], &[0]);
                paint(cmd, pipeline, 0);
            })
        });
        assert_mixed(gpu, &image, &[4, 9]);
    });
}

#[test]
fn push_descriptors_at_any_index() {
    let setups = on_lavapipe(all()).into_iter().filter(|setup| !weakness(setup).no_extensions);
    let setups = setups.map(|setup| setup.extensions(&[vk::KHR_PUSH_DESCRIPTOR_NAME]));
    on(setups.collect(), |gpu, api| {
        let table = ash::khr::push_descriptor::Device::new(&gpu.instance, &gpu.device);
        for pushed in [1, 3] {
            let image = canvas(gpu);
            let pass = gpu.pass(api, &[image]);
            let (set, bindings) =
                (term(gpu, 1), [100u32, 200].map(|it| Binding::uniform(&gpu.buffer(&[it]))));
            let mut layouts = [set.layout; 4];
            layouts[pushed as usize] = gpu.set_layout(
                vk::DescriptorSetLayoutCreateInfo::default()
                    .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR)
                    .bindings(&[bindings[0].declaration(0)]),
            );
            let full = summing(gpu, &pass, &layouts);
            // Its layout ends just where the pushed set is.
            let short = summing(gpu, &pass, &layouts[..pushed as usize]);
            gpu.run(|cmd| {
                (0..4).filter(|&at| at != pushed).for_each(|at| cmd.bind_sets(full, at, &[set], &[0]));
                cmd.render(&pass, || {
                    for binding in &bindings {
                        let writes = [binding.write(vk::DescriptorSet::null(), 0)];
                        let Pipeline { bind_point, layout, .. } = full;
                        record!(cmd, table => cmd_push_descriptor_set(bind_point, layout, pushed, &writes));
                        paint(cmd, short, 0);
                        paint(cmd, full, 0);
                    }
                })
            });
            assert_mixed(gpu, &image, &[pushed, 103, pushed, 203]);
        }
    });
}

#[test]
fn update_after_bind_in_every_set() {
    let declare = |set| {
        format!("layout(set = {set}, binding = 0) readonly buffer B{set} {{ uint term{set}; }};")
    };
    let state = mixing(&(0..4).map(declare).collect::<String>(), &terms(4).1);
    // On SwiftShader that mend hides the feature.
    let mut setups = changed(modern(), |setup| setup.set("robustness", "false"));
    setups.retain(|setup| setup.driver != Driver::OldLavapipe);
    on(setups, |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let bindings = [1u32, 10].map(|value| Binding::storage(&gpu.buffer(&[value])));
        let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default()
            .binding_flags(&[vk::DescriptorBindingFlags::UPDATE_AFTER_BIND]);
        let declared = [bindings[0].declaration(0)];
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .bindings(&declared)
            .push_next(&mut flags);
        let sets = [(); 4].map(|()| gpu.empty_set(info));
        let pipeline = gpu.pipeline(&pass, &state.clone().layout(gpu.layout(&layouts(&sets))));
        let recorded = gpu.record(|cmd| {
            cmd.bind_sets(pipeline, 0, &sets, &[]);
            cmd.render(&pass, || paint(cmd, pipeline, 0));
        });
        for binding in &bindings {
            sets.iter().for_each(|&set| gpu.update(set, 0, binding));
            gpu.submit(&[recorded.unwrap()]);
        }
        assert_mixed(gpu, &image, &[4, 40]);
    });
}

/// Cutting needs to tell the shader its primitive, and the application has left no room to.
#[test]
fn cutting_with_every_set_dynamic_buffer_and_push_constant_in_use() {
    let (mut declarations, sum) = terms(4);
    declarations += "layout(set = 3, binding = 1) uniform Rest { uint rest; } more[4];";
    let state = mixing(&declarations, &format!("{sum} + more[3].rest + gl_PrimitiveID"));
    let tight =
        lavapipe("no-order,maxPushConstantsSize=128,max-sets=4,max-dynamic-uniform-buffers=8");
    on(featureful(vec![tight]), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let one = Binding::buffer(DYNAMIC, &gpu.buffer(&[1000u32]), 4);
        let four = Binding { buffers: one.buffers.repeat(4), ..one.clone() };
        let sets = [term(gpu, 1), term(gpu, 10), term(gpu, 100), gpu.set(&[one, four])];
        let ranges = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::ALL)
            .size(gpu.limits.max_push_constants_size)];
        let layouts = layouts(&sets);
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
        let layout = gpu.layout_from(info.push_constant_ranges(&ranges));
        let pipeline = gpu.pipeline(&pass, &state.clone().layout(layout));
        let draw = |cmd: Cmd| {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &sets, &[0, 256, 0, 0, 0, 0, 0, 0]);
            cmd.push(pipeline, &[50000]);
            cmd.render(&pass, || cmd.draw(0..9));
        };
        traced(gpu, || gpu.run(draw)).assert_counts(&[3; 3]);
        assert_mixed(gpu, &image, &[52121, 52122, 52123]);
    });
}

/// Two drivers have a uniform buffer to spare, and the third only a storage buffer.
#[test]
fn a_layout_at_every_limit_on_buffers_leaves_room_for_the_data_of_a_cut() {
    use vk::DescriptorType as Type;
    let small = |uniform: u32, dynamic: u32| {
        lavapipe(&format!(
            "no-order,maxPushConstantsSize=128,\
            maxPerStageDescriptorUniformBuffers={uniform},max-dynamic-uniform-buffers={dynamic},\
            maxPerStageDescriptorStorageBuffers=35,maxDescriptorSetStorageBuffersDynamic=8"
        ))
    };
    on(featureful(vec![small(36, 32), small(64, 8), small(12, 8)]), |gpu, api| {
        let (image, limits) = (canvas(gpu), gpu.limits);
        let pass = gpu.pass(api, &[image]);
        let [uniform, storage] = [
            limits.max_descriptor_set_uniform_buffers_dynamic,
            limits.max_descriptor_set_storage_buffers_dynamic,
        ];
        let counts = [
            (Type::UNIFORM_BUFFER_DYNAMIC, uniform),
            (Type::UNIFORM_BUFFER, limits.max_per_stage_descriptor_uniform_buffers - uniform),
            (Type::STORAGE_BUFFER_DYNAMIC, storage),
            (Type::STORAGE_BUFFER, limits.max_per_stage_descriptor_storage_buffers - storage),
        ];
        let bindings = (0..).zip(counts).map(|(number, (ty, count))| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(number);
            binding
                .descriptor_type(ty)
                .descriptor_count(count)
                .stage_flags(vk::ShaderStageFlags::ALL)
        });
        let bindings: Vec<_> = bindings.collect();
        let set = gpu.set_layout(vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings));
        let pipeline =
            gpu.pipeline(&pass, &mixing("", "gl_PrimitiveID").layout(gpu.layout(&[set])));
        let draw = |cmd: Cmd| {
            cmd.bind(pipeline);
            cmd.render(&pass, || cmd.draw(0..9));
        };
        traced(gpu, || gpu.run(draw)).assert_counts(&[3; 3]);
        assert_mixed(gpu, &image, &[0, 1, 2]);
    });
}
