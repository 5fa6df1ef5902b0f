//! What the driver's `robustBufferAccess` makes of vertices and uniforms near the end of their
//! buffer. Vulkan leaves much of that open, so trials have to tell.

use vkmend_runtime::vk::{self, DescriptorType as Type, Format, VertexInputRate as Rate};
use vkmend_runtime::{DrawTrial, Rules, Verdict};

static LAST_VERTEX: DrawTrial = DrawTrial {
    claim: "keeps a last vertex that is shorter than the stride",
    vertex_shader: include_bytes!("last_vertex.spv"),
    words: &[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1],
    bytes_after: 0,
    binds_sizes: false,
    bindings: &[binding(0, 48, Rate::VERTEX)],
    attributes: &[attribute(0, 0, Format::R32_UINT, 0), attribute(1, 0, Format::R32_UINT, 8)],
    uniforms: &[],
    elements: &[1],
};

const STRIDE: u32 = 512;

static ZEROS: DrawTrial = DrawTrial {
    claim: "reads zeros past the end of a vertex buffer",
    vertex_shader: include_bytes!("zeros.spv"),
    words: &[0x3e3e_3e3e; STRIDE as usize / 4 + 1],
    bytes_after: 1020,
    binds_sizes: false,
    bindings: &[
        binding(0, STRIDE, Rate::VERTEX),
        binding(1, STRIDE, Rate::INSTANCE),
        binding(2, 0, Rate::VERTEX),
    ],
    attributes: &[
        attribute(0, 0, Format::R32_UINT, 0),
        attribute(1, 0, Format::R32G32B32A32_SFLOAT, 0),
        attribute(2, 0, Format::R32G32_SFLOAT, 16),
        attribute(3, 0, Format::R8G8B8A8_UNORM, 4),
        attribute(4, 0, Format::R16G16_UINT, 8),
        attribute(5, 1, Format::R32_UINT, 0),
        attribute(6, 1, Format::R8G8B8A8_UNORM, 4),
        attribute(7, 2, Format::R8G8B8A8_UNORM, STRIDE + 4),
    ],
    uniforms: &[],
    // The last one's offset is 0 in 32 bits.
    elements: &[1, 2, ((1_u64 << 32) / STRIDE as u64) as u32],
};

static ZEROS_PAST_SIZE: DrawTrial = DrawTrial {
    claim: "reads zeros past the size of a vertex binding",
    binds_sizes: true,
    ..ZEROS
};

static UNIFORMS: DrawTrial = DrawTrial {
    claim: "reads zeros past the range of a uniform buffer",
    vertex_shader: include_bytes!("uniforms.spv"),
    words: &[0x3e3e_3e3e; 9],
    bytes_after: 3072 - 9 * 4,
    binds_sizes: false,
    bindings: &[],
    attributes: &[],
    uniforms: &[
        Type::UNIFORM_BUFFER,
        Type::UNIFORM_BUFFER,
        Type::UNIFORM_BUFFER_DYNAMIC,
        Type::UNIFORM_BUFFER_DYNAMIC,
    ],
    elements: &[2, 1 << 20],
};

const fn binding(binding: u32, stride: u32, input_rate: Rate) -> vk::VertexInputBindingDescription {
    vk::VertexInputBindingDescription { binding, stride, input_rate }
}

const fn attribute(
    location: u32,
    binding: u32,
    format: Format,
    offset: u32,
) -> vk::VertexInputAttributeDescription {
    vk::VertexInputAttributeDescription { location, binding, format, offset }
}

/// How far the driver reads vertices as `robustBufferAccess2` does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exactness {
    /// It may lose an attribute that is bound.
    LosesLast,
    /// It may read anything past the end.
    ReadsPast,
    /// It is exact, but takes no sizes, so a binding ends only with its buffer.
    WholeBuffers,
    Exact,
}

#[derive(Clone)]
pub struct Verdicts {
    passed: [Verdict; 3],
    uniforms: Verdict,
    takes_sizes: bool,
}

impl Verdicts {
    /// Has a new device run the trials. `takes_sizes` says that the application's sizes of vertex
    /// bindings reach the driver.
    pub fn ask(rules: &mut Rules, takes_sizes: bool) -> Self {
        let passed = [(); 3].map(|()| Verdict::default());
        let trials = [&LAST_VERTEX, &ZEROS, &ZEROS_PAST_SIZE].into_iter().zip(passed.clone());
        rules.draw_trials.extend(trials.filter(|it| takes_sizes || !it.0.binds_sizes));
        let uniforms = Verdict::default();
        rules.draw_trials.push((&UNIFORMS, uniforms.clone()));
        Self { passed, uniforms, takes_sizes }
    }

    /// Whether a load past the range of a uniform buffer gives zero unchecked.
    pub fn has_robust_uniforms(&self) -> bool {
        self.uniforms.has_passed()
    }

    pub fn exactness(&self) -> Exactness {
        match self.passed.each_ref().map(Verdict::has_passed) {
            [false, ..] => Exactness::LosesLast,
            [_, true, true] => Exactness::Exact,
            [_, true, _] if !self.takes_sizes => Exactness::WholeBuffers,
            _ => Exactness::ReadsPast,
        }
    }
}
