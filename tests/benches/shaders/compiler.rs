//! A real driver's statistics of a vertex and a fragment shader.

use std::collections::{BTreeMap, HashMap};
use std::ffi::CString;

use ash::khr::pipeline_executable_properties as statistics;
use rspirv::spirv::{Capability, Decoration, StorageClass};
use vkmend::module::Module;
use vkmend_tests::vk::{self, ShaderStageFlags as Stages};

use crate::interface;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub instructions: f64,
    /// Only PanVK estimates these.
    pub cycles: f64,
}

impl Cost {
    pub fn add(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.cycles += other.cycles;
    }
}

/// A vertex shader, a fragment shader, and whether the driver's own robustness is on.
type Key = (Vec<u32>, Option<Vec<u32>>, bool);

/// Its objects go with the process.
pub struct Compiler {
    _entry: ash::Entry,
    instance: ash::Instance,
    features: vk::PhysicalDeviceFeatures,
    /// With `robustBufferAccess` alone, and with `VK_EXT_robustness2`.
    devices: [ash::Device; 2],
    known: HashMap<Key, Option<[Cost; 2]>>,
}

impl Compiler {
    pub fn new() -> Self {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let names = [statistics::NAME.as_ptr(), vk::EXT_ROBUSTNESS2_NAME.as_ptr()];
        // SAFETY: each create info points to locals, and enables only what the driver has reported.
        unsafe {
            let entry = ash::Entry::load().unwrap();
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None).unwrap();
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            let devices = [false, true].map(|is_robust| {
                let mut of_1_2 = vk::PhysicalDeviceVulkan12Features::default();
                let mut of_1_3 = vk::PhysicalDeviceVulkan13Features::default();
                let mut own = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
                let mut robust = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
                let all = vk::PhysicalDeviceFeatures2::default().push_next(&mut of_1_2);
                let mut all = all.push_next(&mut of_1_3).push_next(&mut own);
                if is_robust {
                    all = all.push_next(&mut robust);
                }
                instance.get_physical_device_features2(physical, &mut all);
                let info = vk::DeviceCreateInfo::default()
                    .queue_create_infos(&queues)
                    .enabled_extension_names(&names[..1 + usize::from(is_robust)]);
                instance.create_device(physical, &info.push_next(&mut all), None).unwrap()
            });
            let features = instance.get_physical_device_features(physical);
            Self { _entry: entry, instance, features, devices, known: HashMap::new() }
        }
    }

    /// The costs of the two stages. `None` if the driver lacks what they need.
    pub fn compile(
        &mut self,
        vertex: Vec<u32>,
        fragment: Option<Vec<u32>>,
        is_robust: bool,
    ) -> Option<[Cost; 2]> {
        let key = (vertex, fragment, is_robust);
        let costs = self.known.get(&key).copied().unwrap_or_else(|| self.compile_new(&key));
        *self.known.entry(key).or_insert(costs)
    }

    fn can_compile(&self, module: &Module) -> bool {
        let has_distances = [Capability::ClipDistance, Capability::CullDistance]
            .into_iter()
            .any(|it| module.has_capability(it));
        let has_second_source = module
            .variables()
            .any(|it| module.decoration(it.word(2), Decoration::Index) == Some(1));
        (!has_distances || self.features.shader_clip_distance != 0)
            && (!has_second_source || self.features.dual_src_blend != 0)
    }

    fn compile_new(&self, (vertex, fragment, is_robust): &Key) -> Option<[Cost; 2]> {
        let device = &self.devices[usize::from(*is_robust)];
        let modules = [vertex].into_iter().chain(fragment).map(|it| Module::parse(it).unwrap());
        let modules: Vec<_> = modules.collect();
        if !modules.iter().all(|it| self.can_compile(it)) {
            return None;
        }
        let name = |it: &Module| CString::new(it.entry_points().next().unwrap().name()).unwrap();
        let names: Vec<_> = modules.iter().map(name).collect();
        let stages = modules.iter().zip(&names).zip([Stages::VERTEX, Stages::FRAGMENT]);
        let stages = stages.map(|((module, name), stage)| {
            let info = vk::ShaderModuleCreateInfo::default().code(module.words());
            // SAFETY: `info` points to a module that a driver has taken before.
            let module = unsafe { device.create_shader_module(&info, None) }.unwrap();
            vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(name)
        });
        let stages: Vec<_> = stages.collect();

        let attributes = interface::formats(&modules[0], StorageClass::Input).into_iter();
        let attributes = attributes.map(|(location, format)| vk::VertexInputAttributeDescription {
            location,
            binding: 0,
            format,
            offset: location * 4,
        });
        let attributes: Vec<_> = attributes.collect();
        let bindings = [vk::VertexInputBindingDescription::default().stride(128)];
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let outputs = modules.get(1).map(|it| interface::formats(it, StorageClass::Output));
        let outputs = outputs.unwrap_or_default();
        let count = outputs.keys().last().map_or(0, |last| last + 1);
        let colors: Vec<_> =
            (0..count).map(|it| outputs.get(&it).copied().unwrap_or_default()).collect();
        let written = vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA);
        let blends = vec![written; colors.len()];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&colors)
            .depth_attachment_format(vk::Format::D32_SFLOAT);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let dynamic = [vk::DynamicState::VIEWPORT_WITH_COUNT, vk::DynamicState::SCISSOR_WITH_COUNT];
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let (viewport, tests) = Default::default();
        let info = vk::GraphicsPipelineCreateInfo::default()
            .flags(vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR)
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&tests)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(layout(device, &modules))
            .push_next(&mut rendering);
        // SAFETY: `info` points to the locals above, and declares all that its shaders use.
        let made = unsafe { device.create_graphics_pipelines(Default::default(), &[info], None) };
        Some(self.costs(device, made.ok()?[0]))
    }

    fn costs(&self, device: &ash::Device, pipeline: vk::Pipeline) -> [Cost; 2] {
        let (table, mut costs) =
            (statistics::Device::new(&self.instance, device), [Cost::default(); 2]);
        let info = vk::PipelineInfoKHR::default().pipeline(pipeline);
        // SAFETY: `pipeline` captures statistics, and each has the value that its format names.
        unsafe {
            for (index, executable) in
                (0..).zip(table.get_pipeline_executable_properties(&info).unwrap())
            {
                let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
                let cost = &mut costs[usize::from(executable.stages.contains(Stages::FRAGMENT))];
                for it in
                    table.get_pipeline_executable_statistics(&info.executable_index(index)).unwrap()
                {
                    let value = match it.format {
                        vk::PipelineExecutableStatisticFormatKHR::FLOAT64 => it.value.f64,
                        _ => it.value.u64 as f64,
                    };
                    match it.name_as_c_str().unwrap().to_bytes() {
                        b"Instruction Count" | b"Instructions" => cost.instructions += value,
                        b"Cycles" => cost.cycles += value,
                        _ => {}
                    }
                }
            }
        }
        costs
    }
}

fn layout(device: &ash::Device, modules: &[Module]) -> vk::PipelineLayout {
    let mut all = BTreeMap::new();
    modules.iter().for_each(|module| interface::add_bindings(module, &mut all));
    let sets = (0..all.keys().last().map_or(0, |[set, _]| set + 1)).map(|set| {
        let own: Vec<_> = all.range([set, 0]..[set + 1, 0]).map(|it| *it.1).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&own);
        // SAFETY: `info` points to `own`, which names each binding once.
        unsafe { device.create_descriptor_set_layout(&info, None) }.unwrap()
    });
    let sets: Vec<_> = sets.collect();
    let ranges = [vk::PushConstantRange::default().stage_flags(Stages::ALL_GRAPHICS).size(256)];
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
    // SAFETY: `info` points to the locals above, and both drivers have 256 bytes of push constants.
    unsafe { device.create_pipeline_layout(&info.push_constant_ranges(&ranges), None) }.unwrap()
}
