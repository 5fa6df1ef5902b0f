//! Small pictures that between them need every kind of object that the layer makes for itself.

use std::sync::Arc;

use ash::prelude::VkResult;
use vk::ObjectType as Object;
use vkmend_tests::*;

use crate::profiles::lavapipe;
use crate::support::*;

/// A scene's commands inside a pass. They hold only handles, so any thread can record them.
pub type Draws = Arc<dyn Fn(Cmd) + Send + Sync>;

#[derive(Clone, Copy)]
pub struct Scene {
    pub name: &'static str,
    /// Makes the pipelines and sets.
    pub prepare: fn(&Gpu, &Pass, &Images) -> Draws,
    /// What its draws mix into the canvas.
    pub mixes: &'static [u32],
    /// What the layer must make to record it, on a driver without rasterization order.
    pub needs: &'static [Object],
    /// It goes in a secondary command buffer that is not told its framebuffer.
    pub secondary: bool,
}

impl std::fmt::Debug for Scene {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

pub const SIMPLE: Scene = Scene {
    name: "a set of the layer's own",
    prepare: |gpu, pass, _| {
        let pipeline = gpu.pipeline(pass, &mixer());
        Arc::new(move |cmd| [1, 2].into_iter().for_each(|value| paint(cmd, pipeline, value)))
    },
    mixes: &[1, 2],
    needs: &[Object::DESCRIPTOR_POOL, Object::DESCRIPTOR_SET],
    secondary: false,
};

pub const SHADOWED: Scene = Scene {
    name: "every set taken",
    prepare: |gpu, pass, images| {
        let set = gpu.set(&[Binding::storage(&images.forty)]);
        let pipeline = summing(gpu, pass, set.layout);
        Arc::new(move |cmd| paint_with(cmd, pipeline, set))
    },
    mixes: &[161],
    ..SIMPLE
};

const DEPTH_AND_STENCIL: Scene = Scene {
    name: "depth and stencil",
    prepare: |gpu, pass, _| {
        let both = "uint(depthAttachmentReadEXT() * 16.0) + 100u * stencilAttachmentReadEXT()";
        let pipeline = gpu.pipeline(pass, &mixing("", both));
        Arc::new(move |cmd| paint(cmd, pipeline, 0))
    },
    mixes: &[712],
    needs: &[Object::IMAGE_VIEW],
    secondary: false,
};

/// Its second triangle needs a pipeline with front and back swapped.
const STRIP: Scene = Scene {
    name: "a cut strip",
    prepare: |gpu, pass, _| {
        let state = mixing("", "gl_FrontFacing ? 5u : 4u");
        let pipeline = gpu.pipeline(pass, &state.topology(vk::PrimitiveTopology::TRIANGLE_STRIP));
        Arc::new(move |cmd| {
            paint(cmd, pipeline, 0);
            cmd.draw(0..4);
        })
    },
    mixes: &[4, 4, 5],
    needs: &[],
    secondary: false,
};

/// Its pieces need indices, and a uniform block that keeps a built-in right.
pub const FAN: Scene = Scene {
    name: "a cut fan",
    prepare: |gpu, pass, _| {
        let vertex = "layout(location = 0) flat out uint base;
            void main() {
                int corner = gl_VertexIndex % 3;
                gl_Position = vec4(vec2(corner & 1, corner >> 1) * 4.0 - 1.0, 0, 1);
                base = gl_BaseInstance;
            }";
        let state = mixing("layout(location = 0) flat in uint base;", "base").vertex(vertex);
        let pipeline = gpu.pipeline(pass, &state.topology(vk::PrimitiveTopology::TRIANGLE_FAN));
        Arc::new(move |cmd| {
            cmd.bind(pipeline);
            cmd.push(pipeline, &[0u32]);
            record!(cmd, cmd_draw(6, 2, 0, 3));
        })
    },
    mixes: &[3; 4],
    needs: &[Object::BUFFER, Object::DEVICE_MEMORY],
    secondary: false,
};

/// A compute shader lists its triangles, before the pass, which the layer keeps until it ends.
const INDEXED_FAN: Scene = Scene {
    name: "an indexed fan",
    prepare: |gpu, pass, images| {
        let pipeline = gpu.pipeline(pass, &mixer().topology(vk::PrimitiveTopology::TRIANGLE_FAN));
        let indices = images.indices.handle;
        Arc::new(move |cmd| {
            cmd.bind(pipeline);
            cmd.push(pipeline, &[6u32]);
            record!(cmd, cmd_bind_index_buffer(indices, 0, vk::IndexType::UINT16));
            record!(cmd, cmd_draw_indexed(4, 1, 0, 0, 0));
        })
    },
    mixes: &[6, 6],
    ..FAN
};

pub const SECONDARY: Scene = Scene {
    name: "a replayed secondary",
    needs: &[Object::COMMAND_POOL, Object::DESCRIPTOR_SET],
    secondary: true,
    ..SHADOWED
};

pub const SCENES: [Scene; 7] =
    [SIMPLE, SHADOWED, DEPTH_AND_STENCIL, STRIP, FAN, INDEXED_FAN, SECONDARY];

/// Mixes in the push constant, and the first word of binding 0 of four sets.
pub fn summing(gpu: &Gpu, pass: &Pass, layout: vk::DescriptorSetLayout) -> Pipeline {
    let declare = |set| {
        format!("layout(set = {set}, binding = 0) readonly buffer B{set} {{ uint t{set}; }};")
    };
    let state = mixing(&(0..4).map(declare).collect::<String>(), "value + t0 + t1 + t2 + t3");
    gpu.pipeline(pass, &state.layout(gpu.layout(&[layout; 4])))
}

/// Draws a [`summing`] pipeline with `set` four times over, and 1 pushed.
pub fn paint_with(cmd: Cmd, pipeline: Pipeline, set: Set) {
    cmd.bind_sets(pipeline, 0, &[set; 4], &[]);
    paint(cmd, pipeline, 1);
}

/// A driver with four sets and no rasterization order, and more weaknesses.
pub fn unordered(more: &str) -> Setup {
    let setup = lavapipe(&format!("no-order,max-sets=4,{more}")).validation(Validation::Core);
    Setup { trace: false, ..setup }
}

/// What scenes draw into and read, which can outlast them.
#[derive(Clone, Copy)]
pub struct Images {
    pub canvas: Image,
    depth: Image,
    pub forty: Buffer,
    indices: Buffer,
}

impl Images {
    pub fn new(gpu: &Gpu) -> Self {
        let depth = blank(gpu, vk::Format::D32_SFLOAT_S8_UINT);
        let indices = gpu.buffer_for(vk::BufferUsageFlags::INDEX_BUFFER, &[0u16, 1, 2, 1]);
        Self { canvas: blank(gpu, R32), depth, forty: gpu.buffer(&[40u32]), indices }
    }

    /// A pass over new views. It clears the canvas to `start`, depth to 12/16 and stencil to 7.
    pub fn pass(&self, gpu: &Gpu, api: Api, start: u32) -> Pass {
        let images =
            [self.canvas, self.depth].map(|it| Image { view: gpu.view(it.view_info()), ..it });
        let info = PassInfo::new(api, &images).clear(0, clear_uint([start; 4]));
        gpu.pass_from(info.clear(1, clear_depth_stencil(0.75, 7)))
    }

    #[track_caller]
    pub fn assert_mixed(&self, gpu: &Gpu, start: u32, values: &[u32]) {
        assert_all(&gpu.read(&self.canvas), mix(start, values));
    }
}

/// A primary and a secondary command buffer, to be recorded any number of times.
#[derive(Clone, Copy)]
pub struct Buffers(pub [vk::CommandBuffer; 2]);

impl Buffers {
    pub fn new(gpu: &Gpu) -> Self {
        let levels = [vk::CommandBufferLevel::PRIMARY, vk::CommandBufferLevel::SECONDARY];
        Self(levels.map(|level| gpu.command_buffer(level)))
    }

    /// Returns the primary.
    pub fn record(
        self,
        gpu: &Gpu,
        scene: Scene,
        pass: &Pass,
        draws: &Draws,
    ) -> VkResult<vk::CommandBuffer> {
        let Self([primary, secondary]) = self;
        if scene.secondary {
            gpu.record_secondary(secondary, pass, 0, vk::Framebuffer::null(), &**draws);
        }
        gpu.record_into(primary, &Default::default(), |cmd| match scene.secondary {
            true => cmd.execute(pass, &[secondary]),
            false => cmd.render(pass, || draws(cmd)),
        })
    }

    /// Makes a scene's objects and records it. They are `gpu`'s to destroy.
    pub fn stage(
        self,
        gpu: &Gpu,
        scene: Scene,
        images: &Images,
        api: Api,
        start: u32,
    ) -> vk::CommandBuffer {
        let pass = images.pass(gpu, api, start);
        let draws = (scene.prepare)(gpu, &pass, images);
        self.record(gpu, scene, &pass, &draws).expect("vkEndCommandBuffer")
    }
}
