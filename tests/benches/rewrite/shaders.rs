//! Fragment shaders of any length that need one mend.

use vkmend::{Options, fetch, gather};
use vkmend_tests::{glsl, vk};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Lower1d,
    Tile,
    Inout,
    Gather,
    Flat,
}

impl Kind {
    pub const ALL: [Kind; 5] = [Kind::Lower1d, Kind::Tile, Kind::Inout, Kind::Gather, Kind::Flat];

    pub fn name(self) -> &'static str {
        ["lower-1d", "fetch", "fetch, inout", "gather", "flat"][self as usize]
    }

    /// The mend, and `flat`, which the layer has on by default.
    pub fn options(self) -> Options {
        let fetch = fetch::Options { inout: self == Kind::Inout, inputs: None };
        Options {
            lower_1d: self == Kind::Lower1d,
            fetch: matches!(self, Kind::Tile | Kind::Inout).then_some(fetch),
            gather: (self == Kind::Gather).then(gather::Driver::default),
            flat: true,
            ..Options::default()
        }
    }

    /// Each step is about 900 bytes: a branch, some arithmetic, and one use of what needs the mend.
    pub fn module(self, steps: usize) -> Vec<u32> {
        let (declaration, value) = match self {
            Kind::Lower1d => {
                ("layout(binding = 0) uniform sampler1D image;", "texture(image, v.x)")
            }
            Kind::Tile => (TILE, "colorAttachmentReadEXT(last)"),
            Kind::Inout => ("", "color"),
            Kind::Gather => (
                "layout(binding = 0) uniform sampler2D image;",
                "textureGatherOffset(image, v.xy, ivec2(v.zw))",
            ),
            Kind::Flat => ("layout(location = 1) flat in ivec4 index;", "vec4(index)"),
        };
        let step = |step| {
            format!(
                "v = mix(v, {value}, p.a) * {step}.5 + light.tint;
                if (v.x > p.y) v.xyz = normalize(v.xyz) * dot(v.xyz, light.direction.xyz);
                v = clamp(light.matrix * v, p.x, 1.0);"
            )
        };
        let words = shader(declaration, &(0..steps).map(step).collect::<String>());
        if self != Kind::Flat {
            return words;
        }
        // glslang never leaves `Flat` out.
        let flat = |inst: &vkmend::module::Instruction| {
            inst.is(rspirv::spirv::Op::Decorate) && inst.word(2) == 14
        };
        let flat = vkmend::module::instructions(&words).find(flat).unwrap();
        [&words[..flat.offset()], &words[flat.end()..]].concat()
    }
}

const TILE: &str = "#extension GL_EXT_shader_tile_image : require
    layout(location = 0) tileImageEXT attachmentEXT last;";

fn shader(declarations: &str, body: &str) -> Vec<u32> {
    let source = format!(
        "{declarations}
        layout(binding = 1) uniform Light {{ mat4 matrix; vec4 tint, direction; }} light;
        layout(location = 0) in vec4 p;
        layout(location = 0) out vec4 color;
        void main() {{ vec4 v = p; {body} color = v; }}"
    );
    glsl(vk::ShaderStageFlags::FRAGMENT, &source)
}

/// Nothing but 1D lookups.
pub fn lookups(count: usize) -> Vec<u32> {
    shader(
        "layout(binding = 0) uniform sampler1DArray image;",
        &"v = texture(image, v.xy);".repeat(count),
    )
}

/// Functions that each call the next twice, handing a tile image down to the last, which reads it.
pub fn calls(depth: usize) -> Vec<u32> {
    let function = |level: usize| {
        format!("vec4 f{}(attachmentEXT a) {{ return f{level}(a) + f{level}(a); }}\n", level + 1)
    };
    let functions: String = (0..depth).map(function).collect();
    let declarations = format!(
        "{TILE} vec4 f0(attachmentEXT a) {{ return colorAttachmentReadEXT(a); }} {functions}"
    );
    shader(&declarations, &format!("v = f{depth}(last);"))
}
