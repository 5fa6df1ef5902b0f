//! The shaders and the state of a [`Scene`].

use vk::{DynamicState as Dynamic, PrimitiveTopology as Topology, ShaderStageFlags as Stage};
use vkmend_tests::*;

use super::scene::{Geometry, Other, Scene};
use crate::plot::{LAST_SET, SIDE};

impl Scene {
    fn only(&self, other: Other, code: &'static str) -> &'static str {
        if self.has(other) { code } else { "" }
    }

    /// The outputs of the last stage, and a `finish` that sets them all from a `value`.
    fn outputs(&self) -> String {
        let streams = self.geometry.is_some_and(|it| it.streams);
        let stream = if streams { "stream = 1," } else { "" };
        let distance =
            self.only(Other::ClipDistance, "layout(xfb_offset = 20) float gl_ClipDistance[1];");
        let more = [
            (Other::ClipDistance, "gl_ClipDistance[0] = gl_Position.x + 0.25;"),
            (Other::DepthClamp, "gl_Position.z = value.z % 4 - 1.5;"),
            (Other::Viewports, "gl_ViewportIndex = value.y & 1;"),
            (Other::LargePoints, "gl_PointSize += value.z & 3;"),
        ];
        let more = more.map(|(other, code)| self.only(other, code)).concat();
        let extension = "#extension GL_ARB_shader_viewport_layer_array : enable";
        let extension = self.only(Other::Viewports, extension);
        format!(
            "{extension}
            layout(xfb_buffer = 1) out gl_PerVertex {{
                layout(xfb_offset = 4) vec4 gl_Position;
                layout(xfb_offset = 0) float gl_PointSize;
                {distance}
            }};
            layout(location = 0) flat out vec4 seen;
            layout(location = 1, xfb_buffer = 0, xfb_offset = 4, xfb_stride = 24) out ivec4 whole;
            layout(location = 2, {stream} xfb_buffer = 3, xfb_offset = 0) out Parts {{
                int number;
                float pair[2];
            }} parts;
            void finish(ivec4 value) {{
                seen = vec4(value & 7);
                whole = value;
                parts.number = value.x + value.w, parts.pair = float[](value.y, value.z);
                gl_Position = vec4(vec2(value.xz * ivec2(5, 3) + value.yw & 15) / 8 - 0.97, 0.5, 1);
                gl_PointSize = 1;
                {more}
            }}"
        )
    }

    /// The outputs of a stage, and its `finish`.
    fn outputs_if_last(&self, is_last: bool) -> String {
        let handed_on = "layout(location = 0) out ivec4 onward;
            void finish(ivec4 value) { onward = value; }";
        if is_last { self.outputs() } else { handed_on.into() }
    }

    fn geometry_input(&self) -> &'static str {
        match (self.tessellation, self.topology) {
            (Some(layout), _) if layout.contains("point_mode") => "points",
            (Some(layout), _) if layout.contains("isolines") => "lines",
            (Some(_), _) => "triangles",
            (_, Topology::POINT_LIST) => "points",
            (_, Topology::LINE_LIST | Topology::LINE_STRIP) => "lines",
            (_, Topology::LINE_LIST_WITH_ADJACENCY | Topology::LINE_STRIP_WITH_ADJACENCY) => {
                "lines_adjacency"
            }
            (
                _,
                Topology::TRIANGLE_LIST_WITH_ADJACENCY | Topology::TRIANGLE_STRIP_WITH_ADJACENCY,
            ) => "triangles_adjacency",
            _ => "triangles",
        }
    }

    /// A second source is all zeros or all ones, so that no blend rounds.
    fn fragment_shader(&self) -> String {
        let (color, more) = match (self.has(Other::LogicOp), self.has(Other::DualSource)) {
            (true, _) => ("ivec4 color;", ""),
            (_, true) => (
                "vec4 color; layout(location = 0, index = 1) out vec4 second;",
                "second = step(4, seen.yzwx);",
            ),
            _ => ("vec4 color;", ""),
        };
        format!(
            "layout(location = 0) flat in vec4 seen; layout(location = 0) out {color}
            void main() {{ color = ivec4(seen); {more} }}"
        )
    }

    fn shaders(&self) -> Graphics {
        let outputs = self.outputs_if_last(self.tessellation.is_none() && self.geometry.is_none());
        let vertex = format!(
            "{outputs} {LAST_SET}
            layout(location = 0) in float own; layout(location = 1) in float slow;
            layout(push_constant) uniform Push {{ int pushed; }};
            void main() {{
                int draw = int(hundred) + pushed + 10 * gl_DrawID;
                finish(ivec4(own, slow + 100 * gl_InstanceIndex, gl_VertexIndex, draw));
            }}"
        );
        let mut state = Graphics::new(self.fragment_shader())
            .vertex(vertex)
            .topology(self.topology)
            .attribute(vk::Format::R16_SSCALED, 4, vk::VertexInputRate::VERTEX)
            .attribute(vk::Format::R8_USCALED, 4, vk::VertexInputRate::INSTANCE);
        let given = "layout(location = 0) in ivec4 given[];";
        if let Some(layout) = self.tessellation {
            let control = format!(
                "layout(vertices = 3) out; {given} layout(location = 0) out ivec4 onward[];
                void main() {{
                    onward[gl_InvocationID] = given[gl_InvocationID];
                    gl_TessLevelOuter = float[](given[0].z % 3, 2, 1, 1);
                    gl_TessLevelInner = float[](1 + given[1].z % 2, 2);
                }}"
            );
            let outputs = self.outputs_if_last(self.geometry.is_none());
            let evaluation = format!(
                "{outputs} layout({layout}) in; {given}
                void main() {{
                    finish(given[0] + ivec4(gl_TessCoord.xy * 8, given[2].z * 64, 1000 * gl_PrimitiveID));
                }}"
            );
            state = (state.topology(Topology::PATCH_LIST))
                .stage(Stage::TESSELLATION_CONTROL, control)
                .stage(Stage::TESSELLATION_EVALUATION, evaluation);
        }
        if let Some(Geometry { output, invocations, streams }) = self.geometry {
            let (input, outputs) = (self.geometry_input(), self.outputs());
            let second =
                if streams { "if (at != 1) finish(value), EmitStreamVertex(1);" } else { "" };
            let geometry = format!(
                "{outputs} layout({input}, invocations = {invocations}) in; {given}
                layout({output}, max_vertices = 14) out;
                int emitted = 0;
                void main() {{
                    for (int at = 0; at < (given[0].z + given[0].y + gl_InvocationID) % 8; at++) {{
                        ivec4 value = given[at % given.length()];
                        value.w += 10000 * gl_InvocationID + 100000 * emitted++;
                        finish(value), EmitVertex();
                        if (at == 4) EndPrimitive();
                        {second}
                    }}
                }}"
            );
            state = state.stage(Stage::GEOMETRY, geometry);
        }
        state
    }

    pub fn pipeline(&self, gpu: &Gpu, pass: &Pass, layout: vk::PipelineLayout) -> Pipeline {
        let mut state = self.shaders().layout(layout);
        let divisor =
            vk::VertexInputBindingDivisorDescriptionKHR { binding: 1, divisor: self.divisor };
        state.divisors.extend((self.divisor != 1).then_some(divisor));
        (state.restart, state.provoking_last) = (self.restart, self.last_provokes);
        if self.has(Other::DynamicState) {
            state.dynamic = vec![
                Dynamic::PRIMITIVE_TOPOLOGY,
                Dynamic::PRIMITIVE_RESTART_ENABLE,
                Dynamic::RASTERIZER_DISCARD_ENABLE,
            ];
        } else if self.discards {
            state.rasterization.rasterizer_discard_enable = vk::TRUE;
            state.stages.retain(|it| it.0 != Stage::FRAGMENT);
        }
        if self.has(Other::Wireframe) {
            state.rasterization.polygon_mode = vk::PolygonMode::LINE;
        }
        state.rasterization.depth_clamp_enable = self.has(Other::DepthClamp).into();
        if self.has(Other::DualSource) && !self.has(Other::LogicOp) {
            let blend = vk::PipelineColorBlendAttachmentState::default()
                .blend_enable(true)
                .src_color_blend_factor(vk::BlendFactor::ONE)
                .dst_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
                .src_alpha_blend_factor(vk::BlendFactor::ONE);
            state.blend.push(blend.color_write_mask(vk::ColorComponentFlags::RGBA));
        }
        let made = state.with_info(gpu, pass, |info| {
            // SAFETY: the harness gives both.
            let (mut viewports, blend) =
                unsafe { (*info.p_viewport_state, *info.p_color_blend_state) };
            let (area, half) = (pass.info.area(), SIDE as f32 / 2.0);
            let (halves, scissors) =
                ([0.0, half].map(|x| viewport(area).x(x).width(half)), [area; 2]);
            if self.has(Other::Viewports) {
                viewports = viewports.viewports(&halves).scissors(&scissors);
            }
            let blend = blend.logic_op_enable(self.has(Other::LogicOp)).logic_op(vk::LogicOp::XOR);
            gpu.pipeline_from(
                state.cache,
                info.viewport_state(&viewports).color_blend_state(&blend),
            )
        });
        made.unwrap()
    }

    pub fn set_dynamic_state(&self, cmd: Cmd) {
        if !self.has(Other::DynamicState) {
            return;
        }
        let (instance, device) = (&cmd.gpu.instance, &cmd.gpu.device);
        let first = ash::ext::extended_dynamic_state::Device::new(instance, device);
        let second = ash::ext::extended_dynamic_state2::Device::new(instance, device);
        let topology = self.tessellation.map_or(self.topology, |_| Topology::PATCH_LIST);
        record!(cmd, first => cmd_set_primitive_topology(topology));
        record!(cmd, second => cmd_set_primitive_restart_enable(self.restart));
        record!(cmd, second => cmd_set_rasterizer_discard_enable(self.discards));
    }
}
