//! Graphics and compute pipelines.

use ash::prelude::VkResult;
use ash::vk;

use crate::{Api, Gpu, Pass, Shader};

/// Every three vertices make a triangle that covers the target, with `uv` from 0 to 1 across it.
pub const FULL_SCREEN: &str = "
    layout(location = 0) out vec2 uv;
    void main() {
        int corner = gl_VertexIndex % 3;
        uv = vec2(corner & 1, corner >> 1) * 2.0;
        gl_Position = vec4(uv * 2.0 - 1.0, 0.0, 1.0);
    }";

/// A pipeline with the layout that it was made with.
#[derive(Clone, Copy, Debug)]
pub struct Pipeline {
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub bind_point: vk::PipelineBindPoint,
}

/// A graphics pipeline's state. Start from [`Graphics::new`] and change what matters.
#[derive(Clone)]
pub struct Graphics {
    pub stages: Vec<(vk::ShaderStageFlags, Shader)>,
    /// The values of specialization constants 0, 1, 2 and so on, in every stage.
    pub constants: Vec<u32>,
    /// Null stands for `gpu.layout(&[])`.
    pub layout: vk::PipelineLayout,
    pub subpass: u32,
    pub vertex_bindings: Vec<vk::VertexInputBindingDescription>,
    pub vertex_attributes: Vec<vk::VertexInputAttributeDescription>,
    pub divisors: Vec<vk::VertexInputBindingDivisorDescriptionKHR>,
    pub topology: vk::PrimitiveTopology,
    pub restart: bool,
    /// `None` fills the pass's area.
    pub viewport: Option<vk::Viewport>,
    pub rasterization: vk::PipelineRasterizationStateCreateInfo<'static>,
    pub provoking_last: bool,
    pub lines: Option<vk::PipelineRasterizationLineStateCreateInfoKHR<'static>>,
    pub sample_mask: u32,
    pub depth_stencil: vk::PipelineDepthStencilStateCreateInfo<'static>,
    /// By location. Those beyond the list write every component and do not blend.
    pub blend: Vec<vk::PipelineColorBlendAttachmentState>,
    pub dynamic: Vec<vk::DynamicState>,
    pub flags: vk::PipelineCreateFlags,
    pub cache: vk::PipelineCache,
}

impl Graphics {
    /// [`FULL_SCREEN`] triangles shaded by `fragment`, with no culling, tests or blending.
    pub fn new(fragment: impl Into<Shader>) -> Self {
        Self {
            stages: vec![
                (vk::ShaderStageFlags::VERTEX, FULL_SCREEN.into()),
                (vk::ShaderStageFlags::FRAGMENT, fragment.into()),
            ],
            constants: Vec::new(),
            layout: vk::PipelineLayout::null(),
            subpass: 0,
            vertex_bindings: Vec::new(),
            vertex_attributes: Vec::new(),
            divisors: Vec::new(),
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            restart: false,
            viewport: None,
            rasterization: vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0),
            provoking_last: false,
            lines: None,
            sample_mask: !0,
            depth_stencil: Default::default(),
            blend: Vec::new(),
            dynamic: Vec::new(),
            flags: vk::PipelineCreateFlags::empty(),
            cache: vk::PipelineCache::null(),
        }
    }

    /// Adds or replaces a stage. They stay in the order of their flags.
    pub fn stage(mut self, stage: vk::ShaderStageFlags, shader: impl Into<Shader>) -> Self {
        self.stages.retain(|(other, _)| *other != stage);
        self.stages.push((stage, shader.into()));
        self.stages.sort_by_key(|(stage, _)| *stage);
        self
    }

    pub fn vertex(self, shader: impl Into<Shader>) -> Self {
        self.stage(vk::ShaderStageFlags::VERTEX, shader)
    }

    pub fn layout(self, layout: vk::PipelineLayout) -> Self {
        Self { layout, ..self }
    }

    pub fn subpass(self, subpass: u32) -> Self {
        Self { subpass, ..self }
    }

    pub fn topology(self, topology: vk::PrimitiveTopology) -> Self {
        Self { topology, ..self }
    }

    /// Adds a vertex buffer with one attribute. Binding and location are the next free number.
    pub fn attribute(
        mut self,
        format: vk::Format,
        stride: u32,
        input_rate: vk::VertexInputRate,
    ) -> Self {
        let binding = self.vertex_bindings.len() as u32;
        self.vertex_bindings.push(vk::VertexInputBindingDescription {
            binding,
            stride,
            input_rate,
        });
        let attribute =
            vk::VertexInputAttributeDescription { location: binding, binding, format, offset: 0 };
        self.vertex_attributes.push(attribute);
        self
    }

    /// Tests depth with `compare`, and writes it.
    pub fn depth(mut self, compare: vk::CompareOp) -> Self {
        let state = self.depth_stencil.depth_test_enable(true).depth_write_enable(true);
        self.depth_stencil = state.depth_compare_op(compare);
        self
    }

    /// Passes the stencil test always, and then does `operation`.
    pub fn stencil(mut self, operation: vk::StencilOp, reference: u32) -> Self {
        let face = vk::StencilOpState::default()
            .compare_op(vk::CompareOp::ALWAYS)
            .pass_op(operation)
            .write_mask(0xff)
            .reference(reference);
        self.depth_stencil = self.depth_stencil.stencil_test_enable(true).front(face).back(face);
        self
    }

    /// Hands `create` the create-info for drawing in `pass`. The modules are destroyed as soon as
    /// it returns, as an application may do.
    pub fn with_info<R>(
        &self,
        gpu: &Gpu,
        pass: &Pass,
        create: impl FnOnce(vk::GraphicsPipelineCreateInfo) -> VkResult<R>,
    ) -> VkResult<R> {
        let entries = map_entries(&self.constants);
        let specialization = specialization(&entries, &self.constants);
        let mut stages = Vec::new();
        for (stage, shader) in &self.stages {
            let module = gpu.try_module(&shader.words(*stage))?;
            stages.push(stage_info(*stage, module, &specialization));
        }

        let mut divisors = vk::PipelineVertexInputDivisorStateCreateInfoKHR::default()
            .vertex_binding_divisors(&self.divisors);
        let mut vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&self.vertex_bindings)
            .vertex_attribute_descriptions(&self.vertex_attributes);
        if !self.divisors.is_empty() {
            vertex_input = vertex_input.push_next(&mut divisors);
        }
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(self.topology)
            .primitive_restart_enable(self.restart);
        let tessellation =
            vk::PipelineTessellationStateCreateInfo::default().patch_control_points(3);
        let scissors = [pass.info.area()];
        let viewports = [self.viewport.unwrap_or(viewport(scissors[0]))];
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        let mut provoking = vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default()
            .provoking_vertex_mode(vk::ProvokingVertexModeEXT::LAST_VERTEX);
        let (mut rasterization, mut lines) = (self.rasterization, self.lines);
        if let Some(lines) = &mut lines {
            rasterization = rasterization.push_next(lines);
        }
        if self.provoking_last {
            rasterization = rasterization.push_next(&mut provoking);
        }
        let sample_mask = [self.sample_mask];
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(pass.info.samples(self.subpass))
            .sample_mask(&sample_mask);
        let mut attachments = self.blend.clone();
        attachments.resize(
            pass.info.subpasses[self.subpass as usize].colors.len(),
            vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(vk::ColorComponentFlags::RGBA),
        );
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&self.dynamic);
        let formats = pass.info.color_formats();
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .view_mask(pass.info.view_mask)
            .color_attachment_formats(&formats)
            .depth_attachment_format(pass.info.format_of(vk::ImageAspectFlags::DEPTH))
            .stencil_attachment_format(pass.info.format_of(vk::ImageAspectFlags::STENCIL));

        let no_layout = self.layout == vk::PipelineLayout::null();
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .flags(self.flags)
            .stages(&stages)
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&assembly)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&self.depth_stencil)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(if no_layout { gpu.layout(&[]) } else { self.layout })
            .render_pass(pass.handle)
            .subpass(self.subpass);
        if pass.info.api == Api::Dynamic {
            info = info.push_next(&mut rendering);
        }
        let result = create(info);
        stages.iter().for_each(|stage| gpu.destroy(stage.module));
        result
    }
}

/// The viewport that fills `area`.
pub fn viewport(area: vk::Rect2D) -> vk::Viewport {
    let vk::Extent2D { width, height } = area.extent;
    vk::Viewport::default().width(width as f32).height(height as f32).max_depth(1.0)
}

fn map_entries(constants: &[u32]) -> Vec<vk::SpecializationMapEntry> {
    let entry = |id| vk::SpecializationMapEntry { constant_id: id, offset: id * 4, size: 4 };
    (0..constants.len() as u32).map(entry).collect()
}

fn specialization<'a>(
    entries: &'a [vk::SpecializationMapEntry],
    constants: &'a [u32],
) -> vk::SpecializationInfo<'a> {
    vk::SpecializationInfo::default().map_entries(entries).data(bytemuck::cast_slice(constants))
}

fn stage_info<'a>(
    stage: vk::ShaderStageFlags,
    module: vk::ShaderModule,
    specialization: &'a vk::SpecializationInfo,
) -> vk::PipelineShaderStageCreateInfo<'a> {
    vk::PipelineShaderStageCreateInfo::default()
        .stage(stage)
        .module(module)
        .name(c"main")
        .specialization_info(specialization)
}

impl Gpu {
    pub fn try_module(&self, words: &[u32]) -> VkResult<vk::ShaderModule> {
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: the validation layer stops an invalid module.
        let module = unsafe { self.device.create_shader_module(&info, None) }?;
        Ok(self.own(module, ash::Device::destroy_shader_module))
    }

    #[track_caller]
    pub fn pipeline(&self, pass: &Pass, state: &Graphics) -> Pipeline {
        self.try_pipeline(pass, state).expect("a graphics pipeline")
    }

    pub fn try_pipeline(&self, pass: &Pass, state: &Graphics) -> VkResult<Pipeline> {
        state.with_info(self, pass, |info| self.pipeline_from(state.cache, info))
    }

    pub fn pipeline_from(
        &self,
        cache: vk::PipelineCache,
        info: vk::GraphicsPipelineCreateInfo,
    ) -> VkResult<Pipeline> {
        // SAFETY: the validation layer stops an invalid call.
        let made = unsafe { self.device.create_graphics_pipelines(cache, &[info], None) };
        let handle = self.own(made.map_err(|(_, error)| error)?[0], ash::Device::destroy_pipeline);
        Ok(Pipeline { handle, layout: info.layout, bind_point: vk::PipelineBindPoint::GRAPHICS })
    }

    /// A compute pipeline with specialization constants 0, 1, 2 and so on.
    #[track_caller]
    pub fn compute(
        &self,
        shader: impl Into<Shader>,
        layout: vk::PipelineLayout,
        constants: &[u32],
    ) -> Pipeline {
        self.try_compute(shader, layout, constants).expect("a compute pipeline")
    }

    pub fn try_compute(
        &self,
        shader: impl Into<Shader>,
        layout: vk::PipelineLayout,
        constants: &[u32],
    ) -> VkResult<Pipeline> {
        let stage = vk::ShaderStageFlags::COMPUTE;
        let module = self.try_module(&shader.into().words(stage))?;
        let entries = map_entries(constants);
        let specialization = specialization(&entries, constants);
        let infos = [vk::ComputePipelineCreateInfo::default()
            .stage(stage_info(stage, module, &specialization))
            .layout(layout)];
        // SAFETY: the validation layer stops an invalid call.
        let made =
            unsafe { self.device.create_compute_pipelines(Default::default(), &infos, None) };
        self.destroy(module);
        let handle = self.own(made.map_err(|(_, error)| error)?[0], ash::Device::destroy_pipeline);
        Ok(Pipeline { handle, layout, bind_point: vk::PipelineBindPoint::COMPUTE })
    }
}
