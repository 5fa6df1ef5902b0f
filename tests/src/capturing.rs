//! A frame that only captures, for the benchmark and the tests of failures.

use ash::vk::{self, BufferUsageFlags as Usage, ShaderStageFlags as Stages};

use crate::*;

const CAPTURED: &str = "layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out vec4 captured;";

/// What captures, and from which kind of draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capturer {
    Vertex,
    IndexedVertex,
    Geometry,
}

pub struct CapturingFrame {
    pass: Pass,
    pipeline: Pipeline,
    points: u32,
    indices: Option<Buffer>,
    /// Four floats for each point.
    captured: Buffer,
    counter: Buffer,
}

impl CapturingFrame {
    /// Makes all but the pipeline, which `make` creates.
    pub fn new(
        gpu: &Gpu,
        capturer: Capturer,
        points: u32,
        make: impl FnOnce(&Pass, &Graphics) -> Pipeline,
    ) -> Self {
        let pass = gpu.pass(Api::RenderPass, &[gpu.image(target(vk::Format::R8_UNORM, 1, 1))]);
        let output = match capturer {
            Capturer::Geometry => "layout(location = 0) out vec4 captured;",
            _ => CAPTURED,
        };
        let vertex = format!(
            "{output} void main() {{ captured = gl_VertexIndex * vec4(1, 2, 3, 4); gl_PointSize = 1; }}"
        );
        let mut state =
            Graphics::new("").vertex(vertex).topology(vk::PrimitiveTopology::POINT_LIST);
        state.stages.retain(|it| it.0 == Stages::VERTEX);
        state.rasterization.rasterizer_discard_enable = vk::TRUE;
        if capturer == Capturer::Geometry {
            let geometry = format!(
                "layout(points) in; layout(points, max_vertices = 1) out; {CAPTURED}
                layout(location = 0) in vec4 given[];
                void main() {{ captured = given[0]; gl_PointSize = 1; EmitVertex(); }}"
            );
            state = state.stage(Stages::GEOMETRY, geometry);
        }
        let indices = (capturer == Capturer::IndexedVertex).then(|| Vec::from_iter(0..points));
        Self {
            indices: indices.map(|it| gpu.buffer(&it)),
            captured: gpu.buffer_for(
                Usage::TRANSFORM_FEEDBACK_BUFFER_EXT,
                &vec![[0_f32; 4]; points as usize],
            ),
            counter: gpu.buffer_for(Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT, &[0]),
            pipeline: make(&pass, &state.layout(gpu.layout(&[]))),
            pass,
            points,
        }
    }

    pub fn record(&self, cmd: Cmd) {
        let table = ash::ext::transform_feedback::Device::new(&cmd.gpu.instance, &cmd.gpu.device);
        let (table, Buffer { handle, size, .. }, none) =
            (table.fp(), self.captured, std::ptr::null());
        // SAFETY: there is one buffer, and at the end one counter.
        cmd.render(&self.pass, || unsafe {
            cmd.bind(self.pipeline);
            (table.cmd_bind_transform_feedback_buffers_ext)(cmd.handle, 0, 1, &handle, &0, &size);
            (table.cmd_begin_transform_feedback_ext)(cmd.handle, 0, 0, none, none.cast());
            match self.indices {
                None => cmd.draw(0..self.points),
                Some(indices) => {
                    let device = &cmd.gpu.device;
                    device.cmd_bind_index_buffer(
                        cmd.handle,
                        indices.handle,
                        0,
                        vk::IndexType::UINT32,
                    );
                    device.cmd_draw_indexed(cmd.handle, self.points, 1, 0, 0, 0);
                }
            }
            (table.cmd_end_transform_feedback_ext)(cmd.handle, 0, 1, &self.counter.handle, &0);
        });
    }

    /// Fails unless the frame has captured every point.
    #[track_caller]
    pub fn check(&self, gpu: &Gpu) {
        let point = |index| [1.0, 2.0, 3.0, 4.0].map(|it| it * index as f32);
        assert!(
            gpu.read_buffer::<[f32; 4]>(&self.captured)
                == Vec::from_iter((0..self.points).map(point))
        );
        assert_eq!(gpu.read_buffer::<u32>(&self.counter), [16 * self.points]);
    }
}
