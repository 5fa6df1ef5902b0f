//! A few drawing commands under transform feedback, and all that they leave behind.

use vk::{BufferUsageFlags as Usage, PrimitiveTopology as Topology};
use vkmend_tests::*;

use crate::plot::{Plot, SIDE, four_sets};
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

/// Which command buffer has the draws.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Primary,
    Secondary,
    /// A secondary has the whole pass, if that is dynamic rendering.
    PassInSecondary,
}

/// What needs another mend on some phone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Other {
    Wireframe,
    /// The distance is captured too.
    ClipDistance,
    DepthClamp,
    Viewports,
    LargePoints,
    DualSource,
    LogicOp,
    /// The topology, restarts and rasterizer discard.
    DynamicState,
    IndicesPastEnd,
}

impl Other {
    pub const ALL: [Self; 9] = [
        Self::Wireframe,
        Self::ClipDistance,
        Self::DepthClamp,
        Self::Viewports,
        Self::LargePoints,
        Self::DualSource,
        Self::LogicOp,
        Self::DynamicState,
        Self::IndicesPastEnd,
    ];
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
    pub level: Level,
    /// Queries are active, unless the draws are in a secondary. They keep a mend from repeating a
    /// draw.
    pub counts: bool,
    /// A barrier before transform feedback resumes is for what was captured, as well as the counters.
    pub feeds_vertices: bool,
    pub others: Vec<Other>,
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
            level: Level::Primary,
            counts: true,
            feeds_vertices: false,
            others: Vec::new(),
            divisor: 1,
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub queries: [Vec<u32>; 4],
    pub counters: Vec<u32>,
    pub buffers: [Vec<i32>; 4],
    /// Empty if its pixels [may differ](Scene::has_exact_picture).
    pub picture: Vec<[u32; 4]>,
}

impl Scene {
    pub fn has(&self, other: Other) -> bool {
        self.others.contains(&other)
    }

    /// The other mends' own tests compare primitives that are cut or moved, and those that overlap
    /// in a draw that fetches and cannot be cut.
    fn has_exact_picture(&self) -> bool {
        let is_cut = self.geometry.is_none()
            && self.tessellation.is_none()
            && self.commands.iter().all(|it| it.call == Call::Direct);
        self.others.iter().all(|it| match it {
            Other::DynamicState | Other::IndicesPastEnd => true,
            Other::DualSource | Other::LogicOp => is_cut && self.others.len() == 1,
            _ => false,
        })
    }

    pub fn draw(&self, gpu: &Gpu) -> Outcome {
        let is_newest = self.seed % 2 == 1 || self.level == Level::PassInSecondary;
        let is_paused = self.commands.iter().any(|it| it.pause == Pause::InPass);
        let api =
            if is_newest && !is_paused { *gpu.apis().last().unwrap() } else { Api::RenderPass };
        let info = match self.has(Other::LogicOp) {
            true => {
                let image = gpu.image(target(vk::Format::R32G32B32A32_SINT, SIDE, SIDE));
                PassInfo::new(api, &[image]).clear(0, Default::default())
            }
            false => Plot::info(gpu, api),
        };
        let mut dependency = after_capture([0, 0]);
        if !self.feeds_vertices {
            dependency.src_access_mask = vk::AccessFlags::TRANSFORM_FEEDBACK_COUNTER_WRITE_EXT;
            dependency.dst_access_mask = vk::AccessFlags::TRANSFORM_FEEDBACK_COUNTER_READ_EXT;
            dependency.dst_stage_mask = vk::PipelineStageFlags::TRANSFORM_FEEDBACK_EXT;
        }
        let dependencies = Vec::from_iter(is_paused.then_some(dependency));
        let pass = gpu.pass_from(PassInfo { dependencies, ..info });
        let (layout, sets) = four_sets(gpu);
        let pipeline = self.pipeline(gpu, &pass, layout);
        let (captures, queries) = (Captures::new(gpu, self.room), StreamQueries::written(gpu));
        gpu.write_buffer(&captures.counters, &[24, 20, 0, 12]);
        let vertices = gpu.buffer(&Vec::from_iter((0..256).map(|it| it * 3 % 101)));

        let record = |cmd: Cmd, first: usize, commands: &[Command]| {
            cmd.bind(pipeline);
            self.set_dynamic_state(cmd);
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
        let counts = self.counts && self.level == Level::Primary;
        gpu.run(|cmd| {
            queries.count(cmd, if counts { streams } else { &[] }, || {
                let mut first = 0;
                for commands in self.commands.chunk_by(|_, next| next.pause != Pause::NewPass) {
                    let (none, draws) =
                        (vk::Framebuffer::null(), |cmd: Cmd| record(cmd, first, commands));
                    match (self.level, api) {
                        (Level::Secondary, _) => {
                            cmd.execute(&pass, &[gpu.secondary(&pass, 0, none, draws)])
                        }
                        (Level::PassInSecondary, Api::Dynamic) => {
                            in_secondary(cmd, |cmd| cmd.render(&pass, || draws(cmd)))
                        }
                        _ => cmd.render(&pass, || draws(cmd)),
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
            picture: match self.has_exact_picture() {
                true => gpu.read(&pass.info.attachments[0].image),
                false => Vec::new(),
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
            // Its size is no multiple of four, and a draw may read its last index.
            let length = if self.has(Other::IndicesPastEnd) { vertices } else { vertices + 4 };
            let list = Vec::from_iter((0..length | 1).map(|_| index()));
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

/// Executes a secondary that has `commands`, and continues no pass.
fn in_secondary(cmd: Cmd, commands: impl FnOnce(Cmd)) {
    let (gpu, inheritance) = (cmd.gpu, vk::CommandBufferInheritanceInfo::default());
    let begin = vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance);
    let secondary = gpu.command_buffer(vk::CommandBufferLevel::SECONDARY);
    gpu.record_into(secondary, &begin, commands).unwrap();
    record!(cmd, cmd_execute_commands(&[secondary]));
}
