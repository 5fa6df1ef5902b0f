//! Drawing and dispatching, and comparing the picture with the CPU's.

use ash::vk;

use super::pass::Target;
use super::{Buffer, Descriptor, Draw, Gpu, Problem, Result, Shader};

/// The width and height of every picture.
pub const SIDE: u32 = 8;

pub type Rgba = [u8; 4];

#[derive(Clone, Copy, Default)]
pub struct Vertex {
    pub position: [f32; 4],
    pub color: [f32; 4],
}

impl Vertex {
    /// `x` and `y` are in pixels. Its depth is 1/2.
    pub fn at(x: f32, y: f32, color: Rgba) -> Self {
        let [x, y] = [x, y].map(|it| it * 2.0 / SIDE as f32 - 1.0);
        Self { position: [x, y, 0.5, 1.0], color: color.map(|it| f32::from(it) / 255.0) }
    }
}

/// Two clockwise triangles over these columns and rows.
pub fn rectangle(x: std::ops::Range<u32>, y: std::ops::Range<u32>, color: Rgba) -> [Vertex; 6] {
    let (left, right, top, bottom) = (x.start, x.end, y.start, y.end);
    [(left, top), (right, top), (left, bottom), (right, top), (right, bottom), (left, bottom)]
        .map(|(x, y)| Vertex::at(x as f32, y as f32, color))
}

/// A command buffer inside the pass of a [`Draw`], with all of that bound.
#[derive(Clone, Copy)]
pub struct Recording<'a> {
    pub device: &'a ash::Device,
    pub commands: vk::CommandBuffer,
    pub layout: vk::PipelineLayout,
    pub vertices: vk::Buffer,
}

impl Recording<'_> {
    pub fn draw(&self, vertices: std::ops::Range<u32>, instances: u32) {
        // SAFETY: `commands` is inside a pass, with a pipeline and all of its inputs bound.
        unsafe {
            self.device.cmd_draw(self.commands, vertices.len() as u32, instances, vertices.start, 0)
        };
    }
}

/// It is whole once its command buffer has run.
pub struct Picture(Buffer);

impl Picture {
    /// Whether each pixel is as expected, but for rounding.
    pub fn is(&self, expected: impl Fn(u32, u32) -> Rgba) -> Result {
        self.is_near(1, |x, y| Some(expected(x, y)))
    }

    /// `expected` gives `None` for a pixel that Vulkan leaves open.
    pub fn is_near(&self, tolerance: u8, expected: impl Fn(u32, u32) -> Option<Rgba>) -> Result {
        let mut wrong = (0..).zip(self.0.words()).filter_map(|(index, word)| {
            let (x, y, found) = (index % SIDE, index / SIDE, word.to_le_bytes());
            let expected = expected(x, y)?;
            let differs = found.iter().zip(expected).any(|(a, b)| a.abs_diff(b) > tolerance);
            differs.then(|| format!("({x}, {y}) is {found:?}, not {expected:?}"))
        });
        let Some(first) = wrong.next() else { return Ok(()) };
        Err(Problem::Wrong(format!(
            "{} of {} pixels differ; {first}",
            wrong.count() + 1,
            SIDE * SIDE
        )))
    }
}

impl Gpu {
    /// Draws all the vertices once.
    pub fn draw(&self, draw: &Draw) -> Result<Picture> {
        self.draw_with(draw, |it| it.draw(0..draw.vertices.len() as u32, 1))
    }

    /// `inside` records the draws.
    pub fn draw_with(&self, draw: &Draw, inside: impl FnOnce(Recording)) -> Result<Picture> {
        let (commands, picture) = self.record_draw(draw, inside)?;
        self.submit_and_wait(commands)?;
        Ok(picture)
    }

    /// As [`Self::draw_with`], for a scene that submits the command buffer itself.
    pub fn record_draw(
        &self,
        draw: &Draw,
        inside: impl FnOnce(Recording),
    ) -> Result<(vk::CommandBuffer, Picture)> {
        let (stage, point) = (vk::ShaderStageFlags::FRAGMENT, vk::PipelineBindPoint::GRAPHICS);
        let (target, layout) =
            (Target::new(self, draw)?, self.layout(stage, draw.descriptors, draw.constants)?);
        let pipeline = self.pipeline(draw, layout.handle, target.render_pass)?;
        let floats = draw.vertices.iter().flat_map(|it| [it.position, it.color]).flatten();
        let mut buffers = vec![self.buffer(&Vec::from_iter(floats.map(f32::to_bits)))?.handle];
        if let Some(colors) = draw.colors {
            buffers.push(self.buffer(colors.elements)?.handle);
        }
        let constants = Vec::from_iter(draw.constants.iter().flat_map(|it| it.to_ne_bytes()));
        // No scene expects this colour, so a copy that never happens is noticed.
        let (pixels, device) = (self.buffer(&[0x5a5a_5a5a; (SIDE * SIDE) as usize])?, &self.device);
        // SAFETY: `commands` is recording, and all that is bound was made for this pipeline.
        let commands = self.record(|commands| unsafe {
            target.record(self, commands, pixels.handle, || {
                device.cmd_bind_pipeline(commands, point, pipeline);
                device.cmd_bind_vertex_buffers(commands, 0, &buffers, &vec![0; buffers.len()]);
                if let Some(set) = layout.set {
                    device.cmd_bind_descriptor_sets(commands, point, layout.handle, 0, &[set], &[]);
                }
                if !constants.is_empty() {
                    device.cmd_push_constants(commands, layout.handle, stage, 0, &constants);
                }
                inside(Recording { device, commands, layout: layout.handle, vertices: buffers[0] });
            });
        })?;
        Ok((commands, Picture(pixels)))
    }

    /// Runs a row of workgroups on a storage buffer that begins as `words`, and returns the buffer.
    pub fn dispatch(&self, shader: &Shader, groups: u32, words: &[u32]) -> Result<Buffer> {
        let (buffer, point) = (self.buffer(words)?, vk::PipelineBindPoint::COMPUTE);
        let layout = self.layout(
            vk::ShaderStageFlags::COMPUTE,
            &[Descriptor::Storage(buffer, vk::WHOLE_SIZE)],
            &[],
        )?;
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(self.stage(shader)?)
            .layout(layout.handle);
        // SAFETY: `info` points to nothing but a literal.
        let made = unsafe {
            self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
        };
        let pipeline = made.map_err(|(_, error)| error)?[0];
        // SAFETY: `commands` is recording, and the set was made for this pipeline.
        self.submit_and_wait(self.record(|commands| unsafe {
            self.device.cmd_bind_pipeline(commands, point, pipeline);
            self.device.cmd_bind_descriptor_sets(
                commands,
                point,
                layout.handle,
                0,
                layout.set.as_slice(),
                &[],
            );
            self.device.cmd_dispatch(commands, groups, 1, 1);
        })?)?;
        Ok(buffer)
    }
}
