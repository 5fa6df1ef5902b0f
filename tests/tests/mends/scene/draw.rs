//! Drawing a scene.

use ash::prelude::VkResult;
use vk::{DynamicState as D, Format, ImageAspectFlags as Aspects, VertexInputRate as Rate};
use vkmend_tests::*;

use super::{Call, Depth, Dice, Pixel, SIZE, Scene, Stages, Topology, Way};

const VERTICES: usize = 18;

const DYNAMIC_SINCE_1_0: [D; 4] = [D::VIEWPORT, D::LINE_WIDTH, D::DEPTH_BIAS, D::STENCIL_REFERENCE];
const DYNAMIC_SINCE_1_3: [D; 5] = [
    D::PRIMITIVE_TOPOLOGY,
    D::CULL_MODE,
    D::FRONT_FACE,
    D::DEPTH_BIAS_ENABLE,
    D::STENCIL_TEST_ENABLE,
];

impl Scene {
    pub(super) fn draw(&self, gpu: &Gpu) -> VkResult<Vec<Pixel>> {
        let format = match self.depth {
            _ if self.two_sided => Format::D32_SFLOAT_S8_UINT,
            Depth::Unorm => Format::D16_UNORM,
            _ => Format::D32_SFLOAT,
        };
        let [color, depth] =
            [Format::R8G8B8A8_UNORM, format].map(|it| gpu.image(target(it, SIZE, SIZE)));
        let api = if self.way == Way::DynamicRendering { Api::Dynamic } else { Api::RenderPass };
        let far =
            vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 } };
        let info = PassInfo::new(api, &[color, depth]).clear(0, Default::default()).clear(1, far);
        let pass = gpu.pass_from(info.view_mask(self.multiview.into()));
        let set = || gpu.set(&[Binding::uniform(&gpu.buffer(&[0.5_f32]))]);
        let sets: Vec<_> = (0..4 * u32::from(self.four_sets)).map(|_| set()).collect();
        let layout = gpu.layout(&Vec::from_iter(sets.iter().map(|set| set.layout)));
        let pipeline = self.pipeline(gpu, &pass, layout)?;

        let buffers = self.vertex_buffers(gpu);
        let record = |cmd: Cmd| {
            cmd.bind(pipeline);
            if self.four_sets {
                cmd.bind_sets(pipeline, 0, &sets, &[]);
            }
            cmd.bind_vertices(&buffers);
            if self.dynamic {
                self.set_dynamic_state(cmd);
            }
            self.call(cmd);
        };
        let commands = gpu.record(|cmd| match self.way {
            Way::Secondary => {
                cmd.execute(&pass, &[gpu.secondary(&pass, 0, pass.framebuffer, record)])
            }
            _ => cmd.render(&pass, || record(cmd)),
        })?;
        gpu.submit(&[commands]);

        let depths: Vec<f32> = match format {
            Format::D16_UNORM => {
                gpu.read::<u16>(&depth).iter().map(|&it| f32::from(it) / 65535.0).collect()
            }
            _ => gpu.read_part(&depth, Aspects::DEPTH, 0),
        };
        let stencils = match self.two_sided {
            true => gpu.read_part(&depth, Aspects::STENCIL, 0),
            false => vec![0; depths.len()],
        };
        let texels = gpu.read(&color).into_iter().zip(depths).zip(stencils);
        Ok(texels.map(|((color, depth), stencil)| Pixel { color, depth, stencil }).collect())
    }

    fn primitive_topology(&self) -> vk::PrimitiveTopology {
        use vk::PrimitiveTopology as T;
        match self.topology {
            _ if self.stages == Stages::Tessellation => T::PATCH_LIST,
            Topology::List => T::TRIANGLE_LIST,
            Topology::Strip => T::TRIANGLE_STRIP,
            Topology::Fan => T::TRIANGLE_FAN,
            Topology::AdjacentList => T::TRIANGLE_LIST_WITH_ADJACENCY,
            Topology::AdjacentStrip => T::TRIANGLE_STRIP_WITH_ADJACENCY,
        }
    }

    fn restarts(&self) -> bool {
        let is_list = matches!(self.topology, Topology::List | Topology::AdjacentList);
        self.indexed && !is_list && self.stages != Stages::Tessellation
    }

    /// The second is upside down to the first, and has another depth range.
    fn all_viewports(&self) -> Vec<vk::Viewport> {
        let size = SIZE as f32;
        let whole =
            vk::Viewport::default().width(size).height(size).min_depth(0.125).max_depth(0.875);
        let part = whole.x(8.0).y(4.0).width(32.0).height(40.0).min_depth(0.25).max_depth(0.5);
        let flip = |it: vk::Viewport, flips| {
            if flips { it.y(it.y + it.height).height(-it.height) } else { it }
        };
        [flip(whole, self.flipped), flip(part, !self.flipped)][..1 + usize::from(self.viewports)]
            .to_vec()
    }

    fn pipeline(&self, gpu: &Gpu, pass: &Pass, layout: vk::PipelineLayout) -> VkResult<Pipeline> {
        let is_reference = !gpu.setup().mend;
        let [bytes, shift] = match self.scaled {
            true => [(Format::R8G8B8A8_USCALED, 4), (Format::R16G16_SSCALED, 4)],
            false => [(Format::R32G32B32A32_SFLOAT, 16), (Format::R32G32_SFLOAT, 8)],
        };
        let compare =
            if self.depth == Depth::Tested { vk::CompareOp::LESS } else { vk::CompareOp::ALWAYS };
        let mut state = (self.shaders(gpu).layout(layout).depth(compare))
            .topology(self.primitive_topology())
            .attribute(Format::R32G32B32A32_SFLOAT, 16, Rate::VERTEX)
            .attribute(bytes.0, bytes.1, Rate::VERTEX)
            .attribute(shift.0, shift.1, Rate::INSTANCE);
        let divisor = |divisor| vk::VertexInputBindingDivisorDescriptionKHR { binding: 2, divisor };
        state.divisors.extend(self.divisor.map(divisor));
        (state.restart, state.provoking_last) = (self.restarts(), self.last_provokes);
        if self.two_sided {
            state = state.stencil(vk::StencilOp::INCREMENT_AND_CLAMP, 0);
            state.depth_stencil.back =
                state.depth_stencil.back.pass_op(vk::StencilOp::REPLACE).reference(40);
        }
        if self.fetches && is_reference || self.dual_source {
            use vk::BlendFactor as F;
            let (own, last) = (F::ONE, if self.dual_source { F::SRC1_COLOR } else { F::SRC_ALPHA });
            let blend = vk::PipelineColorBlendAttachmentState::default()
                .blend_enable(true)
                .color_write_mask(vk::ColorComponentFlags::RGBA);
            let blend = blend.src_color_blend_factor(own).dst_color_blend_factor(last);
            state.blend = vec![blend.src_alpha_blend_factor(own).dst_alpha_blend_factor(last)];
        }
        if self.hides_edge_order() {
            state.depth_stencil.depth_write_enable = vk::FALSE;
            if !self.blends() {
                let greatest = vk::PipelineColorBlendAttachmentState::default()
                    .blend_enable(true)
                    .color_blend_op(vk::BlendOp::MAX)
                    .alpha_blend_op(vk::BlendOp::MAX);
                state.blend = vec![greatest.color_write_mask(vk::ColorComponentFlags::RGBA)];
            }
        }
        let [constant, clamp, slope] = self.bias.unwrap_or_default();
        let mut rasterization = (state.rasterization.polygon_mode(self.mode))
            .cull_mode(self.cull)
            .front_face(self.front)
            .depth_bias_enable(self.bias.is_some())
            .depth_bias_constant_factor(constant)
            .depth_bias_clamp(clamp)
            .depth_bias_slope_factor(slope);
        let mut clip = vk::PipelineRasterizationDepthClipStateCreateInfoEXT::default();
        if let Some([clips, clamps]) = self.clip_and_clamp {
            clip.depth_clip_enable = clips.into();
            rasterization = rasterization.depth_clamp_enable(clamps);
            rasterization.p_next = (&raw const clip).cast();
        }
        state.rasterization = rasterization;
        if self.dynamic {
            self.make_dynamic(gpu, &mut state);
        }

        let viewports = self.all_viewports();
        let scissors = vec![pass.info.area(); viewports.len()];
        let viewports = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        state.with_info(gpu, pass, |info| match self.way {
            Way::Libraries => gpu.linked_from(info.viewport_state(&viewports)),
            _ => gpu.pipeline_from(Default::default(), info.viewport_state(&viewports)),
        })
    }

    /// Leaves wrong values in the pipeline, which must be ignored.
    fn make_dynamic(&self, gpu: &Gpu, state: &mut Graphics) {
        state.dynamic = DYNAMIC_SINCE_1_0.into();
        state.rasterization.depth_bias_slope_factor = 9.0;
        state.depth_stencil.back.reference = 0;
        if gpu.api_version >= vk::API_VERSION_1_3 {
            state.dynamic.extend(DYNAMIC_SINCE_1_3);
            state.rasterization =
                (state.rasterization.cull_mode(vk::CullModeFlags::FRONT_AND_BACK))
                    .front_face(vk::FrontFace::CLOCKWISE)
                    .depth_bias_enable(self.bias.is_none());
            state.depth_stencil.stencil_test_enable = vk::FALSE;
            if self.stages == Stages::Vertex {
                state.topology = vk::PrimitiveTopology::TRIANGLE_STRIP;
            }
        }
    }

    fn set_dynamic_state(&self, cmd: Cmd) {
        let [constant, clamp, slope] = self.bias.unwrap_or([0.0, 0.0, 9.0]);
        record!(cmd, cmd_set_viewport(0, &self.all_viewports()));
        record!(cmd, cmd_set_line_width(1.0));
        record!(cmd, cmd_set_depth_bias(constant, clamp, slope));
        record!(cmd, cmd_set_stencil_reference(vk::StencilFaceFlags::FRONT, 0));
        record!(cmd, cmd_set_stencil_reference(vk::StencilFaceFlags::BACK, 40));
        if cmd.gpu.api_version >= vk::API_VERSION_1_3 {
            record!(cmd, cmd_set_primitive_topology(self.primitive_topology()));
            record!(cmd, cmd_set_cull_mode(self.cull));
            record!(cmd, cmd_set_front_face(self.front));
            record!(cmd, cmd_set_depth_bias_enable(self.bias.is_some()));
            record!(cmd, cmd_set_stencil_test_enable(self.two_sided));
        }
    }

    fn vertex_buffers(&self, gpu: &Gpu) -> [Buffer; 3] {
        let dice = &mut Dice::new(self.seed);
        let beyond = if self.clip_and_clamp.is_some() { 0.5 } else { -0.25 };
        let position = |_| {
            let (w, z) = (dice.between(0.7, 1.5), dice.between(-beyond, 1.0 + beyond));
            [dice.between(-0.8, 0.8), dice.between(-0.8, 0.8), z, 1.0].map(|it| it * w)
        };
        let positions = gpu.buffer(&std::array::from_fn::<_, VERTICES, _>(position));
        let bytes: [u8; 4 * VERTICES] = std::array::from_fn(|_| dice.between(0.0, 256.0) as u8);
        let shifts: [i16; 8] = std::array::from_fn(|_| dice.between(-70.0, 70.0) as i16);
        match self.scaled {
            true => [positions, gpu.buffer(&bytes), gpu.buffer(&shifts)],
            false => {
                [positions, gpu.buffer(&bytes.map(f32::from)), gpu.buffer(&shifts.map(f32::from))]
            }
        }
    }

    fn call(&self, cmd: Cmd) {
        let (instances, first_instance) = if self.instanced { (3, 1) } else { (1, 0) };
        let count = if self.instanced { 6 } else { 12 };
        if self.indexed {
            let mut indices: [u16; VERTICES] =
                std::array::from_fn(|at| (at * 7 % (VERTICES - 1)) as u16);
            indices[7] = if self.restarts() { u16::MAX } else { indices[7] };
            let indices = cmd.gpu.buffer(&indices).handle;
            record!(cmd, cmd_bind_index_buffer(indices, 0, vk::IndexType::UINT16));
        }
        let arguments = [0, 6].map(|first| match self.indexed {
            true => [count, instances, first, 1, first_instance],
            false => [count, instances, first, first_instance, 0],
        });
        let (buffer, draws) =
            (cmd.gpu.buffer(&arguments).handle, 1 + u32::from(self.call == Call::Multi));
        match (self.call, self.indexed) {
            (Call::Direct, false) => record!(cmd, cmd_draw(count, instances, 0, first_instance)),
            (Call::Direct, true) => {
                record!(cmd, cmd_draw_indexed(count, instances, 0, 1, first_instance))
            }
            (_, false) => record!(cmd, cmd_draw_indirect(buffer, 0, draws, 20)),
            (_, true) => record!(cmd, cmd_draw_indexed_indirect(buffer, 0, draws, 20)),
        }
    }
}
