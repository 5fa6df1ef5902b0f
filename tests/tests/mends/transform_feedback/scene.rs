//! A few drawing commands under transform feedback, and all that they leave behind.

use vk::{BufferUsageFlags as Usage, PrimitiveTopology as Topology, ShaderStageFlags as Stage};
use vkmend_tests::*;

use crate::plot::{LAST_SET, Picture, Plot, four_sets};
use crate::scene::Dice;
use crate::streams::byte_count::{after_capture, barrier};
use crate::streams::captures::{Captures, StreamQueries};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Direct,
    /// Two draws.
    Indirect,
    /// Two of at most three draws.
    Count,
}

/// What stands before a command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pause {
    None,
    /// Transform feedback ends, and resumes from its counters.
    InPass,
    /// The same, in a new pass.
    NewPass,
}

#[derive(Clone, Copy, Debug)]
pub struct Command {
    pub pause: Pause,
    pub call: Call,
    pub indices: Option<vk::IndexType>,
    pub vertices: u32,
    pub instances: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub output: &'static str,
    pub invocations: u32,
    /// The last buffer captures stream 1.
    pub streams: bool,
}

#[derive(Clone, Debug)]
pub struct Scene {
    pub seed: u64,
    pub topology: Topology,
    pub restart: bool,
    pub last_provokes: bool,
    /// The evaluation shader's layout.
    pub tessellation: Option<&'static str>,
    pub geometry: Option<Geometry>,
    pub commands: Vec<Command>,
    /// The words that each buffer has room for.
    pub room: [usize; 4],
    /// The first command resumes from counters that the host has written.
    pub resumes: bool,
    pub discards: bool,
    pub secondary: bool,
    /// A barrier before transform feedback resumes is for what was captured, as well as the counters.
    pub feeds_vertices: bool,
    /// Each of these needs another mend on some phone.
    pub wireframe: bool,
    pub divisor: u32,
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            seed: 0,
            topology: Topology::TRIANGLE_STRIP,
            restart: false,
            last_provokes: false,
            tessellation: None,
            geometry: None,
            commands: vec![super::DIRECT],
            room: [1 << 16; 4],
            resumes: false,
            discards: false,
            secondary: false,
            feeds_vertices: false,
            wireframe: false,
            divisor: 1,
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub queries: [Vec<u32>; 4],
    pub counters: Vec<u32>,
    pub buffers: [Vec<i32>; 4],
    pub picture: Picture,
}

/// Sets every output of the last stage from a `value`.
const FINISH: &str = "void finish(ivec4 value) {
        seen = vec4(value & 7);
        whole = value;
        parts.number = value.x + value.w, parts.pair = float[](value.y, value.z);
        gl_Position = vec4(vec2(value.xz * ivec2(5, 3) + value.yw & 15) / 8 - 0.97, 0.5, 1);
        gl_PointSize = 1;
    }";

impl Scene {
    fn outputs(&self) -> String {
        let streams = self.geometry.is_some_and(|it| it.streams);
        let stream = if streams { "stream = 1," } else { "" };
        format!(
            "layout(xfb_buffer = 1) out gl_PerVertex {{
                layout(xfb_offset = 4) vec4 gl_Position;
                layout(xfb_offset = 0) float gl_PointSize;
            }};
            layout(location = 0) flat out vec4 seen;
            layout(location = 1, xfb_buffer = 0, xfb_offset = 4, xfb_stride = 24) out ivec4 whole;
            layout(location = 2, {stream} xfb_buffer = 3, xfb_offset = 0) out Parts {{
                int number;
                float pair[2];
            }} parts;
            {FINISH}"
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

    fn state(&self) -> Graphics {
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
        let plain = "layout(location = 0) flat in vec4 seen; layout(location = 0) out vec4 color;
            void main() { color = seen; }";
        let mut state = Graphics::new(plain)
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
                "layout({layout}) in; {given} {outputs}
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
                "layout({input}, invocations = {invocations}) in; {given}
                layout({output}, max_vertices = 14) out; {outputs}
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
        let divisor =
            vk::VertexInputBindingDivisorDescriptionKHR { binding: 1, divisor: self.divisor };
        state.divisors.extend((self.divisor != 1).then_some(divisor));
        (state.restart, state.provoking_last) = (self.restart, self.last_provokes);
        state.rasterization.rasterizer_discard_enable = self.discards.into();
        state.stages.retain(|it| !self.discards || it.0 != Stage::FRAGMENT);
        if self.wireframe {
            state.rasterization.polygon_mode = vk::PolygonMode::LINE;
        }
        state
    }

    pub fn draw(&self, gpu: &Gpu) -> Outcome {
        let api =
            if self.seed.is_multiple_of(2) { Api::RenderPass } else { *gpu.apis().last().unwrap() };
        let is_paused = self.commands.iter().any(|it| it.pause == Pause::InPass);
        let info = Plot::info(gpu, if is_paused { Api::RenderPass } else { api });
        let mut dependency = after_capture([0, 0]);
        if !self.feeds_vertices {
            dependency.src_access_mask = vk::AccessFlags::TRANSFORM_FEEDBACK_COUNTER_WRITE_EXT;
            dependency.dst_access_mask = vk::AccessFlags::TRANSFORM_FEEDBACK_COUNTER_READ_EXT;
            dependency.dst_stage_mask = vk::PipelineStageFlags::TRANSFORM_FEEDBACK_EXT;
        }
        let dependencies = Vec::from_iter(is_paused.then_some(dependency));
        let pass = gpu.pass_from(PassInfo { dependencies, ..info });
        let (layout, sets) = four_sets(gpu);
        let pipeline = gpu.pipeline(&pass, &self.state().layout(layout));
        let (captures, queries) = (Captures::new(gpu, self.room), StreamQueries::written(gpu));
        gpu.write_buffer(&captures.counters, &[24, 20, 0, 12]);
        let vertices = gpu.buffer(&Vec::from_iter((0..256).map(|it| it * 3 % 101)));

        let record = |cmd: Cmd, first: usize, commands: &[Command]| {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &sets, &[]);
            cmd.bind_vertices(&[vertices; 2]);
            let mut number = first;
            for commands in commands.chunk_by(|_, next| next.pause == Pause::None) {
                if number > first {
                    barrier(cmd, dependency);
                }
                captures.capture(cmd, 4, self.resumes || number > 0, || {
                    for command in commands {
                        cmd.push(pipeline, &[number as i32]);
                        self.record(cmd, command, number as u64);
                        number += 1;
                    }
                });
            }
            // Nothing is captured here.
            cmd.draw(0..7);
        };
        // A secondary cannot run inside a query without `inheritedQueries`.
        let has_streams = self.geometry.is_some_and(|it| it.streams);
        let streams: &[u32] = if has_streams { &[0, 1] } else { &[0] };
        gpu.run(|cmd| {
            queries.count(cmd, if self.secondary { &[] } else { streams }, || {
                let mut first = 0;
                for commands in self.commands.chunk_by(|_, next| next.pause != Pause::NewPass) {
                    let (none, draws) =
                        (vk::Framebuffer::null(), |cmd: Cmd| record(cmd, first, commands));
                    match self.secondary {
                        true => cmd.execute(&pass, &[gpu.secondary(&pass, 0, none, draws)]),
                        false => cmd.render(&pass, || draws(cmd)),
                    }
                    barrier(cmd, dependency);
                    first += commands.len();
                }
            })
        });
        Outcome {
            queries: if on_real_driver() { Default::default() } else { queries.read() },
            counters: gpu.read_buffer(&captures.counters),
            buffers: captures.buffers.map(|it| gpu.read_buffer(&it)),
            // Other tests compare wireframes, whose pixels may differ.
            picture: if self.wireframe {
                Vec::new()
            } else {
                gpu.read(&pass.info.attachments[0].image)
            },
        }
    }

    fn record(&self, cmd: Cmd, command: &Command, number: u64) {
        let (gpu, &Command { call, indices, vertices, instances, .. }) = (cmd.gpu, command);
        let dice = &mut Dice::new(self.seed + number);
        if let Some(kind) = indices {
            let all = Vec::from_iter(0..12_u32);
            let mut index =
                || if self.restart && dice.one_in(9) { u32::MAX } else { dice.pick(&all) };
            // Its size is no multiple of four.
            let list = Vec::from_iter((0..(vertices + 7) | 1).map(|_| index()));
            let (usage, narrow) = (Usage::INDEX_BUFFER, list.iter().map(|&it| it as u16));
            let (buffer, offset) = match kind {
                vk::IndexType::UINT16 => (gpu.buffer_for(usage, &Vec::from_iter(narrow)), 2),
                _ => (gpu.buffer_for(usage, &list), 4),
            };
            record!(cmd, cmd_bind_index_buffer(buffer.handle, offset, kind));
        }
        let arguments = |draw: u32| match indices {
            Some(_) => [vertices.saturating_sub(draw), instances, 3 + draw, 5, 1 + draw, 0],
            None => [vertices.saturating_sub(draw), instances, 3 + draw, 1 + draw, 0, 0],
        };
        let buffer = gpu.buffer_for(Usage::INDIRECT_BUFFER, &[0, 1, 2].map(arguments)).handle;
        let two = gpu.buffer_for(Usage::INDIRECT_BUFFER, &[9, 2]).handle;
        let counts = || ash::khr::draw_indirect_count::Device::new(&gpu.instance, &gpu.device);
        match (call, indices) {
            (Call::Direct, None) => record!(cmd, cmd_draw(vertices, instances, 3, 1)),
            (Call::Direct, _) => record!(cmd, cmd_draw_indexed(vertices, instances, 3, 5, 1)),
            (Call::Indirect, None) => record!(cmd, cmd_draw_indirect(buffer, 0, 2, 24)),
            (Call::Indirect, _) => record!(cmd, cmd_draw_indexed_indirect(buffer, 0, 2, 24)),
            (Call::Count, None) => {
                record!(cmd, counts() => cmd_draw_indirect_count(buffer, 0, two, 4, 3, 24))
            }
            (Call::Count, _) => {
                record!(cmd, counts() => cmd_draw_indexed_indirect_count(buffer, 0, two, 4, 3, 24))
            }
        }
    }
}
