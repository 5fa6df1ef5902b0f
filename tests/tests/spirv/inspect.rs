use vkmend::inspect::{Check, Limits, Location, Report};
use vkmend::{Cause, Options, Pass, inspect};
use vkmend_tests::{glsl, vk};

use crate::support::{Case, mended};

fn report(case: &Case) -> Report {
    inspect(&case.words, &Limits::default()).unwrap()
}

/// For each entry point, `texture+sampler` by binding.
fn pairs(report: &Report) -> Vec<String> {
    let pair = |pair: &vkmend::pairs::Pair| {
        let sampler = pair.sampler.as_ref().map_or("none".into(), |s| s.binding.to_string());
        format!("{}+{sampler}", pair.texture.binding)
    };
    let entries = report.entry_points.iter();
    entries.map(|entry| entry.pairs.iter().map(pair).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn pairs_follow_parameters_and_stay_with_their_entry_point() {
    let of = |name| pairs(&report(&Case::load("combine-samplers", name)));
    assert_eq!(of("functions.frag"), ["0+0 1+1 2+none 2+1"]);
    assert_eq!(of("by-value.spvasm"), ["0+1", "2+1 2+2"]);
    assert_eq!(of("two-picks.frag"), ["0+1"]);
    assert_eq!(of("untouched.frag"), ["0+0 2+none"]);
}

/// There are 2^200 paths to the lookup.
#[test]
fn a_deep_diamond_of_calls_is_walked_once() {
    let mut source =
        "layout(binding = 0) uniform texture2D a; layout(binding = 1) uniform texture2D b;
        layout(binding = 2) uniform sampler with; layout(location = 0) out vec4 color;
        vec4 f0(texture2D x, texture2D y, sampler s) { return texture(sampler2D(x, s), vec2(0)); }"
            .to_owned();
    for below in 0..200 {
        let level = below + 1;
        source += &format!(
            "vec4 f{level}(texture2D x, texture2D y, sampler s) {{
                return f{below}(x, y, s) + f{below}(y, x, s);
            }}"
        );
    }
    let case = Case::new("diamond.frag", &(source + "void main() { color = f200(a, b, with); }"));
    assert_eq!(pairs(&report(&case)), ["0+2 1+2"]);
    let out = mended(&case.words, &Options { combine_samplers: true, ..Options::default() });
    assert_eq!(out.combined.len(), 2);
    assert!(out.words.len() < case.words.len() * 2);
}

#[test]
fn a_texture_from_a_local_variable_costs_only_the_pairs() {
    let source = include_str!("../../shaders/combine-samplers/by-value.spvasm")
        .replace("%level =", "%to_local = OpTypePointer Function %image\n%level =")
        .replace(
            "%3 = OpLoad %image %texture",
            "%local = OpVariable %to_local Function\n%3 = OpLoad %image %local",
        );
    let report = report(&Case::new("local.spvasm", &source));
    assert_eq!(pairs(&report), ["", ""]);
    assert_eq!(
        report.findings.iter().map(|f| f.check).collect::<Vec<_>>(),
        [Check::UntracedTexture]
    );
}

fn lines(locations: &[Location]) -> Vec<String> {
    let line = |at: &Location| {
        let Location { location, component, index, name, type_name, .. } = at;
        let (how, place) = (at.interpolation.name(), at.sampling.name());
        format!("{location}.{component}.{index} {type_name} {name} {how} {place}")
    };
    locations.iter().map(line).collect()
}

#[test]
fn arrays_matrices_and_structures_spread_over_their_locations() {
    let source = "struct Pair { int i; dvec3 d; };
        layout(location = 0) noperspective centroid in mat2x3 m;
        layout(location = 2, component = 2) sample in vec2 halves[2];
        layout(location = 4) flat in Pair pair;
        layout(location = 8) in Block { float f; layout(location = 12) flat uint u; vec4 v; } block;
        layout(location = 0, index = 1) out vec4 blend;
        layout(location = 0) out vec4 color;
        void main() { color = gl_FragCoord; }";
    let entry = report(&Case::new("spread.frag", source)).entry_points.remove(0);
    assert_eq!((entry.name.as_str(), entry.stage), ("main", "fragment"));
    let inputs = [
        "0.0.0 vec3 m[0] noperspective centroid",
        "1.0.0 vec3 m[1] noperspective centroid",
        "2.2.0 vec2 halves[0] smooth sample",
        "3.2.0 vec2 halves[1] smooth sample",
        "4.0.0 int pair.i flat center",
        "5.0.0 dvec2 pair.d flat center",
        "6.0.0 double pair.d flat center",
        "8.0.0 float block.f smooth center",
        "12.0.0 uint block.u flat center",
        "13.0.0 vec4 block.v smooth center",
    ];
    assert_eq!(lines(&entry.inputs), inputs);
    let outputs = ["0.0.0 vec4 color smooth center", "0.0.1 vec4 blend smooth center"];
    assert_eq!(lines(&entry.outputs), outputs);
}

#[test]
fn the_array_over_vertices_takes_no_locations() {
    let source = "layout(vertices = 3) out;
        layout(location = 0) in vec2 uv[];
        layout(location = 0) out vec2 corners[];
        layout(location = 1) patch out float edges[2];
        void main() { gl_out[gl_InvocationID].gl_Position = gl_in[0].gl_Position; }";
    let words = glsl(vk::ShaderStageFlags::TESSELLATION_CONTROL, source);
    let entry = inspect(&words, &Limits::default()).unwrap().entry_points.remove(0);
    assert_eq!(lines(&entry.inputs), ["0.0.0 vec2 uv smooth center"]);
    let names: Vec<_> = entry.outputs.iter().map(|at| (at.location, at.name.as_str())).collect();
    assert_eq!(names, [(0, "corners"), (1, "edges[0]"), (2, "edges[1]")]);
}

#[test]
fn an_enormous_input_is_refused_at_once() {
    let source = r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main" %in
        OpDecorate %in Location 0
        %uint = OpTypeInt 32 0
        %length = OpConstant %uint 4000000000
        %array = OpTypeArray %uint %length
        %pointer = OpTypePointer Input %array
        %in = OpVariable %pointer Input
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %main = OpFunction %void None %action
        %1 = OpLabel
        OpReturn
        OpFunctionEnd"#;
    for length in ["4000000000", "16384"] {
        let case = Case::new("huge.spvasm", &source.replace("4000000000", length));
        let error = inspect(&case.words, &Limits::default()).unwrap_err();
        assert!(matches!(error.cause(), Cause::Limit { .. }), "{error}");
    }
}

#[test]
fn offsets_are_checked_against_their_own_limits_and_quoted() {
    for flags in ["spirv1.0 -g", "spirv1.5 -g", "-gVS"] {
        let source = format!(
            "// test: {flags}
            layout(binding = 0) uniform sampler2D t; layout(location = 0) out vec4 c;
            void main() {{
                c = textureGatherOffset(t, c.xy, ivec2(-16, 15));
                c = textureGatherOffset(t, c.xy, ivec2(16, 0));
                c = textureGatherOffsets(t, c.xy, ivec2[](ivec2(0), ivec2(-17), ivec2(1), ivec2(20)));
                c = textureOffset(t, c.xy, ivec2(3, -4));
                c = texelFetchOffset(t, ivec2(0), 0, ivec2(0, 4));
            }}"
        );
        let gather = vkmend::gather::Driver { extended: true, min_offset: -16, max_offset: 15 };
        let limits = Limits { gather, min_texel_offset: -4, max_texel_offset: 3 };
        let findings = inspect(&Case::new("far.frag", &source).words, &limits).unwrap().findings;
        let expected = [
            (6, "OpImageGather", "the offset (16, 0) is outside the gather limits, -16 to 15"),
            (7, "OpImageGather", "the offsets (-17, -17), (20, 20) are outside the gather limits"),
            (9, "OpImageFetch", "the offset (0, 4) is outside the texel-offset limits, -4 to 3"),
        ];
        assert_eq!(findings.len(), expected.len(), "{findings:?}");
        for (finding, (line, op, message)) in findings.iter().zip(expected) {
            let text = finding.to_string();
            assert!(text.starts_with(&format!("in:{line}: %")), "{text}");
            assert!(text.contains(&format!(" = {op}: {message}")), "{text}");
            // The harness puts `#version` before the first line.
            let quoted = source.lines().nth(line - 2).map(str::trim);
            assert_eq!(finding.source.as_ref().unwrap().text.as_deref(), quoted, "{flags}");
        }
    }
}

#[test]
fn a_gather_component_must_be_a_constant_from_0_to_3() {
    let message = |declared: &str, computed: &str| {
        let source = include_str!("../../shaders/gather/null-offsets.spvasm")
            .replace("%four =", &format!("{declared}\n%four ="))
            .replace("%color =", &format!("{computed}\n%color ="))
            .replace("%at %one", "%at %c");
        let finding = report(&Case::new("component.spvasm", &source)).findings.pop()?;
        assert_eq!((finding.check, finding.source), (Check::GatherComponent, None));
        finding.message.split(';').next().map(String::from)
    };
    assert_eq!(message("%c = OpConstant %int 3", ""), None);
    assert_eq!(message("%c = OpSpecConstant %int 2", ""), None);
    assert_eq!(message("%c = OpConstant %int 4", "").unwrap(), "the component is 4");
    assert_eq!(message("%c = OpConstant %int -1", "").unwrap(), "the component is -1");
    let computed = message("", "%c = OpIAdd %int %one %one");
    assert_eq!(computed.unwrap(), "the component is not an integer constant");
}

#[test]
fn each_need_has_its_reason() {
    let source = "// test: strip
        #extension GL_EXT_shader_tile_image : require
        layout(location = 0) tileImageEXT highp attachmentEXT last;
        layout(binding = 0) uniform sampler1D ramp;
        layout(binding = 1) uniform sampler2D image;
        layout(location = 0) flat in ivec2 by;
        layout(location = 0) out vec4 color;
        void main() {
            color = colorAttachmentReadEXT(last) + texture(ramp, 0.5) + textureGatherOffset(image, vec2(0), by);
        }";
    let needs = report(&Case::new("all.frag", source)).needs;
    let expected = [
        (Pass::Lower1d, "1D images: ramp"),
        (Pass::Fetch, "reads the framebuffer"),
        (Pass::Gather, "a run-time offset"),
        (Pass::Flat, "input by lacks Flat"),
    ];
    assert_eq!(needs.len(), expected.len(), "{needs:?}");
    for (need, (pass, reason)) in needs.iter().zip(expected) {
        assert!(
            need.pass == pass && need.reason.contains(reason) && need.refusal.is_none(),
            "{need:?}"
        );
    }
    assert_eq!(report(&Case::load("flat", "valid.frag")).needs, []);
    let refused = report(&Case::load("gather", "filtered.spvasm")).needs.remove(0);
    assert!(refused.refusal.unwrap().contains("OpImageSampleExplicitLod"));
}

#[test]
fn too_many_pairs_in_too_many_calls_are_refused() {
    let each = |line: &dyn Fn(u32) -> String| (0..1100).map(line).collect::<String>();
    let source = format!(
        "layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform sampler s[1100];
        layout(location = 0) out vec4 c;
        void f(texture2D x) {{ {} }}
        void main() {{ {} }}",
        each(&|index| format!("c += texture(sampler2D(x, s[{index}]), c.xy);")),
        each(&|_| "f(t);".into()),
    );
    let error = inspect(&Case::new("many.frag", &source).words, &Limits::default()).unwrap_err();
    assert!(matches!(error.cause(), Cause::Limit { .. }), "{error}");
}

#[test]
fn specialization_constants_count_with_their_defaults() {
    let source = "layout(constant_id = 0) const int n = 2;
        layout(location = 0) in vec4 a[n + 1];
        layout(location = 0) out vec4 color;
        layout(binding = 0) uniform sampler2D image;
        void main() { color = textureOffset(image, a[0].xy, ivec2(n * 10, 0)) + textureOffset(image, a[0].xy, ivec2(n, 0)); }";
    let report = report(&Case::new("defaults.frag", source));
    assert_eq!(report.entry_points[0].inputs.len(), 3);
    let messages: Vec<_> = report.findings.iter().map(|finding| &finding.message).collect();
    assert_eq!(
        messages,
        ["the offset (20, 0) is outside the texel-offset limits, -8 to 7, unless specialized"]
    );
}

#[test]
fn offsets_of_storage_images_are_checked() {
    let source =
        include_str!("../../shaders/gather/storage.spvasm").replace(" Offset ", " ConstOffset ");
    let report = report(&Case::new("storage.spvasm", &source));
    assert_eq!(
        report.findings.iter().map(|finding| finding.check).collect::<Vec<_>>(),
        [Check::TexelOffset]
    );
}
