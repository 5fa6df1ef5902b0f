//! A scene's shaders. Red shows an interpolated input, green a flat one, and blue the built-ins.

use vkmend_tests::*;

use super::{Scene, Stages, Topology};

/// `data` is a shade, a clip distance, a cull distance and a tag.
const VERTEX: &str = "
    layout(location = 0) in vec4 position;
    layout(location = 1) in vec4 bytes;
    layout(location = 2) in vec2 shift;
    #if LAST != 0
    layout(location = 0) out vec4 next;
    #endif
    void main() {
        vec4 at = position + vec4(shift / 512.0 * position.w, 0, 0);
        vec4 data = bytes / 255.0 - vec4(0, 0.3, 0.6, 0);
        data.w = fract(data.w + 0.37 * gl_DrawID + 0.11 * gl_InstanceIndex);
    #if LAST == 0
        finish(at, data);
    #else
        gl_Position = at;
        next = data;
    #endif
    }";

const GEOMETRY: &str = "
    layout(INPUT, invocations = 2) in;
    layout(triangle_strip, max_vertices = VERTICES) out;
    layout(location = 0) in vec4 given[];
    void emit(vec3 weights) {
        weights = gl_InvocationID == 0 ? weights : weights.yzx * 0.7 + 0.1;
        mat3x4 positions = mat3x4(gl_in[0].gl_Position, gl_in[STEP].gl_Position, gl_in[2 * STEP].gl_Position);
        finish(positions * weights, mat3x4(given[0], given[STEP], given[2 * STEP]) * weights);
        gl_PrimitiveID = gl_PrimitiveIDIn + int(weights.x * 8.0);
    #if VIEWPORTS
        gl_ViewportIndex = (gl_PrimitiveIDIn + gl_InvocationID) & 1;
    #endif
        EmitVertex();
    }
    void main() {
        const vec3 corners[] = {{1, 0, 0}, {0.5, 0.5, 0}, {0.4, 0, 0.6}, {0, 0.3, 0.7},
            {0, 1, 0}, {0.2, 0.6, 0.2}, {0, 0.8, 0.2}};
        for (int i = 0; i < 7; i++) {
            emit(corners[i]);
            if (i == 3) EndPrimitive();
        }
    }";

const CONTROL: &str = "
    layout(vertices = 3) out;
    layout(location = 0) in vec4 given[];
    layout(location = 0) out vec4 next[];
    void main() {
        gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
        next[gl_InvocationID] = given[gl_InvocationID];
        gl_TessLevelOuter = float[](2, 1, 1, 1);
        gl_TessLevelInner = float[](1, 1);
    }";

/// Any vertex of a tessellated triangle may provoke, so the tag is the patch's.
const EVALUATION: &str = "
    layout(triangles) in;
    layout(location = 0) in vec4 given[];
    void main() {
        mat3x4 positions = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position);
        vec4 data = mat3x4(given[0], given[1], given[2]) * gl_TessCoord;
        finish(positions * gl_TessCoord, vec4(data.xyz, given[0].w));
    }";

/// For the last stage before rasterization.
const FINISH: &str = "
    layout(location = 0) out float shade;
    layout(location = 2) out Block { flat float tag; vec2 more[2]; } block;
    void finish(vec4 at, vec4 data) {
        gl_Position = at;
        shade = data.x;
        block.tag = data.w;
        block.more[1] = data.yz;
    #if CLIP
        gl_ClipDistance[0] = data.y;
    #endif
    #if CULL
        gl_CullDistance[0] = data.z;
    #endif
    #if POINT_SIZE
        gl_PointSize = 1.0;
    #endif
    }";

const FRAGMENT: &str = "
    #if FETCH
    #extension GL_EXT_shader_tile_image : require
    layout(location = 0) tileImageEXT highp attachmentEXT last;
    #endif
    layout(location = 0) in float shade;
    layout(location = 2) in Block { flat float tag; vec2 more[2]; } block;
    layout(location = 0) out vec4 color;
    #if DUAL_SOURCE
    layout(location = 0, index = 1) out vec4 second;
    #endif
    #if SETS
    layout(set = 3, binding = 0) uniform Last { float scale; };
    #else
    const float scale = 0.5;
    #endif
    void main() {
        color = vec4(FLAT == 1 ? block.tag : shade, block.tag, 0.5, 1) * scale;
    #if BUILT_INS
        color.b = (gl_PrimitiveID % 8) / 32.0 + (gl_FrontFacing ? 0.25 : 0.0);
    #elif FACING
        color.b = gl_FrontFacing ? 0.25 : 0.0;
    #endif
    #if FETCH
        color += colorAttachmentReadEXT(last) * color.a;
    #endif
    #if DUAL_SOURCE
        second = vec4(0.5 * color.gbr, 0.25);
    #endif
    }";

impl Scene {
    /// The reference does not fetch. A driver's own points need a size, and those of the mend do not.
    pub(super) fn shaders(&self, gpu: &Gpu) -> Graphics {
        let is_reference = !gpu.setup().mend;
        let has_own_points =
            gpu.setup().weak.as_ref().is_none_or(|it| it.profile().has("fillModeNonSolid"));
        let source = |defines: &[(&str, u32)], parts: &[&str]| {
            let defines = defines.iter().map(|(name, value)| format!("#define {name} {value}\n"));
            defines.chain(parts.iter().map(|part| format!("{part}\n"))).collect::<String>()
        };
        let fragment = [
            ("FETCH", self.fetches && !is_reference),
            ("DUAL_SOURCE", self.dual_source),
            ("FLAT", self.hides_edge_order() && self.blends()),
            ("SETS", self.four_sets),
            ("BUILT_INS", self.built_ins),
            ("FACING", self.facing),
        ];
        let graphics = Graphics::new(source(&fragment.map(|it| (it.0, it.1.into())), &[FRAGMENT]));
        let mut defines = vec![
            ("LAST", (self.stages != Stages::Vertex).into()),
            ("CLIP", self.clip_distance.into()),
            ("CULL", self.cull_distance.into()),
            ("POINT_SIZE", (has_own_points && self.mode == vk::PolygonMode::POINT).into()),
        ];
        let first = source(&[("LAST", 1)], &[VERTEX]);
        match self.stages {
            Stages::Vertex => graphics.vertex(source(&defines, &[FINISH, VERTEX])),
            Stages::Tessellation => graphics
                .vertex(first)
                .stage(vk::ShaderStageFlags::TESSELLATION_CONTROL, CONTROL)
                .stage(
                    vk::ShaderStageFlags::TESSELLATION_EVALUATION,
                    source(&defines, &[FINISH, EVALUATION]),
                ),
            Stages::Geometry | Stages::LongGeometry => {
                let adjacent =
                    matches!(self.topology, Topology::AdjacentList | Topology::AdjacentStrip);
                let input = if adjacent { "triangles_adjacency" } else { "triangles" };
                defines.extend([
                    ("STEP", 1 + u32::from(adjacent)),
                    ("VERTICES", if self.stages == Stages::Geometry { 7 } else { 12 }),
                    ("VIEWPORTS", self.viewports.into()),
                ]);
                let geometry = source(&defines, &[FINISH, &GEOMETRY.replace("INPUT", input)]);
                graphics.vertex(first).stage(vk::ShaderStageFlags::GEOMETRY, geometry)
            }
        }
    }
}
