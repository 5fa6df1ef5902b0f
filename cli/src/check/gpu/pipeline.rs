//! What a scene asks to have drawn, and the pipeline for it.

use ash::vk::{self, ShaderStageFlags as Stages};
use rspirv::binary::Assemble;

use super::pass::{COLOR_FORMAT, Pass};
use super::{Buffer, Gpu, Result, SIDE, Vertex};

#[derive(Clone)]
pub struct Shader {
    stage: Stages,
    words: Vec<u32>,
}

impl Shader {
    /// `name` is that of its GLSL, whose ending tells the stage.
    pub fn new(name: &str, spirv: &[u8]) -> Self {
        let stage = match name.rsplit('.').next() {
            Some("vert") => Stages::VERTEX,
            Some("geom") => Stages::GEOMETRY,
            Some("frag") => Stages::FRAGMENT,
            _ => Stages::COMPUTE,
        };
        Self { stage, words: spirv.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect() }
    }

    /// For faults that no GLSL compiler makes.
    pub fn edited(self, edit: impl FnOnce(&mut rspirv::dr::Module)) -> Self {
        let mut module = rspirv::dr::load_words(&self.words).expect("glslang wrote it");
        edit(&mut module);
        Self { words: module.assemble(), ..self }
    }
}

/// Binding N of set 0 is the Nth of a list of these.
#[derive(Clone, Copy)]
pub enum Descriptor {
    /// With a sampler that takes the nearest texel and repeats.
    Texture(vk::ImageView),
    NullUniformBuffer,
    /// With the bytes that are bound.
    Storage(Buffer, vk::DeviceSize),
}

/// A depth test against a cleared attachment.
#[derive(Clone, Copy)]
pub struct Depth {
    pub format: vk::Format,
    pub clear: f32,
    pub test: vk::CompareOp,
}

/// Attribute 1 from a buffer of its own, one word to an element, in place of the vertices' colours.
#[derive(Clone, Copy)]
pub struct Colors<'a> {
    pub format: vk::Format,
    pub elements: &'a [u32],
    /// `None` for an element to each vertex.
    pub divisor: Option<u32>,
}

/// One pipeline with its inputs. It draws on transparent black.
pub struct Draw<'a> {
    pub shaders: Vec<Shader>,
    pub vertices: Vec<Vertex>,
    pub colors: Option<Colors<'a>>,
    pub topology: vk::PrimitiveTopology,
    /// The left edge and the width of each.
    pub viewports: &'a [[u32; 2]],
    pub raster: vk::PipelineRasterizationStateCreateInfo<'a>,
    pub depth: Option<Depth>,
    pub blend: vk::PipelineColorBlendAttachmentState,
    pub logic_op: Option<vk::LogicOp>,
    pub dynamic: &'a [vk::DynamicState],
    pub descriptors: &'a [Descriptor],
    /// The fragment shader's push constants.
    pub constants: &'a [u32],
    /// Specialization constant 0 of each shader.
    pub specialization: u32,
    pub pass: Pass,
}

impl Draw<'_> {
    pub fn new(shaders: impl Into<Vec<Shader>>, vertices: impl Into<Vec<Vertex>>) -> Self {
        Self {
            shaders: shaders.into(),
            vertices: vertices.into(),
            colors: None,
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            viewports: &[[0, SIDE]],
            raster: Default::default(),
            depth: None,
            blend: Default::default(),
            logic_op: None,
            dynamic: &[],
            descriptors: &[],
            constants: &[],
            specialization: 0,
            pass: Pass::Object,
        }
    }
}

/// A pipeline layout, and its one set if that has any bindings.
pub(super) struct Layout {
    pub handle: vk::PipelineLayout,
    pub set: Option<vk::DescriptorSet>,
}

impl Descriptor {
    fn kind(&self) -> vk::DescriptorType {
        match self {
            Self::Texture(_) => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            Self::NullUniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
            Self::Storage(..) => vk::DescriptorType::STORAGE_BUFFER,
        }
    }
}

impl Gpu {
    /// The descriptors and the push constants are for `stage` alone.
    pub(super) fn layout(
        &self,
        stage: Stages,
        descriptors: &[Descriptor],
        constants: &[u32],
    ) -> Result<Layout> {
        let bindings = Vec::from_iter((0..).zip(descriptors).map(|(binding, it)| {
            let binding =
                vk::DescriptorSetLayoutBinding::default().binding(binding).stage_flags(stage);
            binding.descriptor_type(it.kind()).descriptor_count(1)
        }));
        let range = [vk::PushConstantRange {
            stage_flags: stage,
            offset: 0,
            size: size_of_val(constants) as u32,
        }];
        // SAFETY: each create info points only to this function's arrays.
        unsafe {
            let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let set = self.device.create_descriptor_set_layout(&set, None)?;
            let info =
                vk::PipelineLayoutCreateInfo::default().set_layouts(std::slice::from_ref(&set));
            let info = info.push_constant_ranges(&range[..constants.len().min(1)]);
            let handle = self.device.create_pipeline_layout(&info, None)?;
            Ok(Layout {
                handle,
                set: (!descriptors.is_empty()).then(|| self.set(set, descriptors)).transpose()?,
            })
        }
    }

    fn set(
        &self,
        layout: vk::DescriptorSetLayout,
        descriptors: &[Descriptor],
    ) -> Result<vk::DescriptorSet> {
        let sizes = Vec::from_iter(
            descriptors
                .iter()
                .map(|it| vk::DescriptorPoolSize { ty: it.kind(), descriptor_count: 1 }),
        );
        let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        // SAFETY: `layout` has a binding for each descriptor, and a write reads only the array of its type.
        unsafe {
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(self.device.create_descriptor_pool(&pool, None)?);
            let set = self.device.allocate_descriptor_sets(&info.set_layouts(&[layout]))?[0];
            let sampler = self.device.create_sampler(&Default::default(), None)?;
            for (binding, descriptor) in (0..).zip(descriptors) {
                let mut image = [vk::DescriptorImageInfo::default()
                    .sampler(sampler)
                    .image_layout(vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL)];
                let mut buffer = [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)];
                match *descriptor {
                    Descriptor::Texture(view) => image[0].image_view = view,
                    Descriptor::Storage(it, range) => {
                        (buffer[0].buffer, buffer[0].range) = (it.handle, range)
                    }
                    Descriptor::NullUniformBuffer => {}
                }
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .dst_binding(binding)
                    .descriptor_type(descriptor.kind());
                self.device
                    .update_descriptor_sets(&[write.image_info(&image).buffer_info(&buffer)], &[]);
            }
            Ok(set)
        }
    }

    pub(super) fn stage(
        &self,
        shader: &Shader,
    ) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
        let info = vk::ShaderModuleCreateInfo::default().code(&shader.words);
        // SAFETY: `info` points only to the shader's words.
        let module = unsafe { self.device.create_shader_module(&info, None) }?;
        Ok(vk::PipelineShaderStageCreateInfo::default()
            .stage(shader.stage)
            .module(module)
            .name(c"main"))
    }

    pub(super) fn pipeline(
        &self,
        draw: &Draw,
        layout: vk::PipelineLayout,
        render_pass: vk::RenderPass,
    ) -> Result<vk::Pipeline> {
        let (entry, value) =
            ([vk::SpecializationMapEntry::default().size(4)], draw.specialization.to_ne_bytes());
        let specialization = vk::SpecializationInfo::default().map_entries(&entry).data(&value);
        let stages =
            draw.shaders.iter().map(|it| Ok(self.stage(it)?.specialization_info(&specialization)));
        let stages = stages.collect::<Result<Vec<_>>>()?;

        let (bindings, attributes) = vertex_input(draw.colors);
        let divisor = draw.colors.and_then(|it| it.divisor);
        let divisors = [vk::VertexInputBindingDivisorDescriptionEXT {
            binding: 1,
            divisor: divisor.unwrap_or(1),
        }];
        let mut divisors = vk::PipelineVertexInputDivisorStateCreateInfoEXT::default()
            .vertex_binding_divisors(&divisors);
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings);
        let input = input.vertex_attribute_descriptions(&attributes);
        let input = if divisor.is_some() { input.push_next(&mut divisors) } else { input };
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(draw.topology);

        let viewport = |&[x, width]: &[u32; 2]| {
            vk::Viewport::default()
                .x(x as f32)
                .width(width as f32)
                .height(SIDE as f32)
                .max_depth(1.0)
        };
        let viewports = Vec::from_iter(draw.viewports.iter().map(viewport));
        let scissors = vec![vk::Extent2D { width: SIDE, height: SIDE }.into(); viewports.len()];
        let viewports = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        let raster = draw.raster.line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(draw.depth.is_some())
            .depth_compare_op(draw.depth.map(|it| it.test).unwrap_or_default());
        let attachment = [draw.blend.color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachment);
        let blend = blend
            .logic_op_enable(draw.logic_op.is_some())
            .logic_op(draw.logic_op.unwrap_or_default());
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(draw.dynamic);
        let mut rendering =
            vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[COLOR_FORMAT]);

        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewports)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(layout)
            .render_pass(render_pass);
        let info = if draw.pass == Pass::Dynamic { info.push_next(&mut rendering) } else { info };
        // SAFETY: `info` points only to `draw` and to this function's values.
        let made = unsafe {
            self.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
        };
        Ok(made.map_err(|(_, error)| error)?[0])
    }
}

fn vertex_input(
    colors: Option<Colors>,
) -> (Vec<vk::VertexInputBindingDescription>, [vk::VertexInputAttributeDescription; 2]) {
    let mut bindings =
        vec![vk::VertexInputBindingDescription::default().stride(size_of::<Vertex>() as u32)];
    let position =
        vk::VertexInputAttributeDescription::default().format(vk::Format::R32G32B32A32_SFLOAT);
    let Some(colors) = colors else {
        return (bindings, [position, position.location(1).offset(16)]);
    };
    let input_rate = if colors.divisor.is_some() {
        vk::VertexInputRate::INSTANCE
    } else {
        vk::VertexInputRate::VERTEX
    };
    bindings.push(vk::VertexInputBindingDescription { binding: 1, stride: 4, input_rate });
    (bindings, [position, position.location(1).binding(1).format(colors.format)])
}
