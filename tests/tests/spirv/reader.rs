//! Modules that are broken, odd or huge.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use vkmend::module::{Module, instructions};
use vkmend::{Cause, Options, Pass, cut, fetch, gather, limits, rewrite};

use crate::support::{Case, cases};

fn lower() -> Options {
    Options { lower_1d: true, ..Options::default() }
}

fn sample() -> Vec<u32> {
    Case::load("lower-1d", "sample.frag").words
}

fn cause(words: &[u32]) -> Cause {
    Module::parse(words).unwrap_err().cause().clone()
}

/// A module of these declarations and no function.
fn declarations(text: &str) -> Vec<u32> {
    Case::new("odd.spvasm", &format!("OpCapability Shader\nOpMemoryModel Logical GLSL450\n{text}"))
        .words
}

#[test]
fn what_is_not_spirv_is_no_passes_fault() {
    let swapped: Vec<u32> = sample().iter().map(|word| word.swap_bytes()).collect();
    for words in [&[][..], &sample()[..4], &[1, 2, 3, 4, 5], &swapped] {
        let error = rewrite(words, &lower()).unwrap_err();
        assert!(matches!(error.cause(), Cause::NotSpirv(_)));
        assert_eq!(error.pass(), None);
    }
}

#[test]
fn a_broken_module_is_refused_only_by_a_pass_it_needs() {
    let words = sample();
    let cut_short = &words[..words.len() - 1];
    assert_eq!(rewrite(cut_short, &lower()).unwrap_err().pass(), Some(Pass::Lower1d));
    let tiles = Options { fetch: Some(fetch::Options::default()), ..Options::default() };
    assert_eq!(rewrite(cut_short, &tiles).unwrap().words, cut_short);
    let inout = crate::fetch::options(None);
    assert_eq!(rewrite(cut_short, &inout).unwrap().words, cut_short);
    let reads = "layout(location = 0) out vec4 color; void main() { color *= 0.5; }";
    let reads = vkmend_tests::glsl(vkmend_tests::vk::ShaderStageFlags::FRAGMENT, reads);
    assert_eq!(rewrite(&reads[..reads.len() - 1], &inout).unwrap_err().pass(), None);
}

#[test]
fn unknown_instructions_are_kept() {
    const UNKNOWN: [u32; 3] = [3 << 16 | 0xfff0, 1, 0xdead_beef];
    let words = sample();
    let mut odd = words[..5].to_vec();
    for inst in instructions(&words) {
        odd.extend([inst.words(), &UNKNOWN].concat());
    }
    let out = rewrite(&odd, &lower()).unwrap();
    let (unknown, known): (Vec<_>, Vec<_>) =
        instructions(&out.words).partition(|inst| inst.words() == UNKNOWN);
    assert_eq!(unknown.len(), instructions(&words).count());
    let known: Vec<u32> = known.iter().flat_map(|inst| inst.words()).copied().collect();
    assert_eq!(known, rewrite(&words, &lower()).unwrap().words[5..]);
}

#[test]
fn an_error_names_the_instruction_and_its_line() {
    for debug in ["-g", "-gVS"] {
        let source = format!(
            "#version 460
            // test: {debug}
            layout(binding = 0) uniform sampler1D line; layout(location = 0) out vec4 color;
            void main() {{
                color = texture(line, 0.5);
            }}"
        );
        let mut words = Case::new("line.frag", &source).words;
        const SAMPLE: u16 = 87;
        let sample = instructions(&words).find(|inst| inst.opcode() == SAMPLE).unwrap();
        let (offset, result) = (sample.offset(), sample.word(2));
        words[offset + 4] = words[offset + 3];
        let message = rewrite(&words, &lower()).unwrap_err().to_string();
        let expected = format!(
            "lower-1d: %{result} = OpImageSampleImplicitLod at word {offset} (in:5): invalid SPIR-V"
        );
        assert!(message.starts_with(&expected), "{message}");
    }
}

#[test]
fn limits_are_enforced() {
    let limit = |words: &[u32]| match cause(words) {
        Cause::Limit { limit, .. } => limit,
        other => panic!("{other}"),
    };
    let mut words = sample();
    words[3] = limits::ID_BOUND as u32;
    assert!(Module::parse(&words).is_ok());
    assert!(matches!(rewrite(&words, &lower()).unwrap_err().cause(), Cause::Limit { .. }));
    words[3] = u32::MAX;
    assert_eq!(limit(&words), limits::ID_BOUND);

    let mut huge = vec![0; limits::WORDS + 1];
    huge[..5].copy_from_slice(&sample()[..5]);
    assert_eq!(limit(&huge), limits::WORDS);

    let nested = |depth| {
        let levels =
            (1..=depth).map(|level: usize| format!("%t{level} = OpTypeStruct %t{}\n", level - 1));
        declarations(&format!("%t0 = OpTypeBool\n{}", levels.collect::<String>()))
    };
    assert!(Module::parse(&nested(limits::TYPE_DEPTH)).is_ok());
    assert_eq!(limit(&nested(limits::TYPE_DEPTH + 1)), limits::TYPE_DEPTH);

    let entries = "OpEntryPoint Vertex %main \"main\"\n".repeat(limits::ENTRY_POINTS + 1);
    assert_eq!(limit(&declarations(&entries)), limits::ENTRY_POINTS);

    let parameters: String = (0..=limits::FUNCTION_HEADER)
        .map(|id| format!("%p{id} = OpFunctionParameter %t\n"))
        .collect();
    let function = format!("%f = OpFunction %t None %t\n{parameters}OpFunctionEnd");
    assert_eq!(limit(&declarations(&function)), limits::FUNCTION_HEADER);

    let group = "OpDecorate %group Flat\n".repeat(limits::GROUP_DECORATIONS + 1);
    let group = format!("{group}%group = OpDecorationGroup\nOpGroupDecorate %group %x");
    assert_eq!(limit(&declarations(&group)), limits::GROUP_DECORATIONS);
}

#[test]
fn types_cannot_contain_themselves() {
    for text in ["%a = OpTypeStruct %a", "%a = OpTypeStruct %b\n%b = OpTypeRuntimeArray %a"] {
        assert!(matches!(cause(&declarations(text)), Cause::Invalid(_)));
    }
    let list = "OpTypeForwardPointer %p PhysicalStorageBuffer\n%node = OpTypeStruct %p\n%p = OpTypePointer PhysicalStorageBuffer %node";
    assert!(Module::parse(&declarations(list)).is_ok());
}

#[test]
fn deep_diamonds_of_calls_need_no_stack_and_little_time() {
    const DEPTH: usize = 20_000;
    let function = |level: usize, body: String| {
        format!(
            "%f{level} = OpFunction %void None %fn\n%l{level} = OpLabel\n{body}\nOpReturn\nOpFunctionEnd\n"
        )
    };
    let call = |level: usize| {
        format!(
            "%a{level} = OpFunctionCall %void %f{0}\n%b{level} = OpFunctionCall %void %f{0}",
            level + 1
        )
    };
    let mut text = String::from(
        "OpEntryPoint Fragment %f0 \"main\" %color\nOpDecorate %color Location 0
        %void = OpTypeVoid\n%fn = OpTypeFunction %void\n%float = OpTypeFloat 32
        %pointer = OpTypePointer Output %float\n%color = OpVariable %pointer Output\n",
    );
    text.extend((0..DEPTH).map(|level| function(level, call(level))));
    let bottom = "%old = OpLoad %float %color\n%new = OpFNegate %float %old\nOpStore %color %new";
    assert!(fetch::needed(&declarations(&(text.clone() + &function(DEPTH, bottom.into()))), true));
    let recursive =
        declarations(&(text + &function(DEPTH, "%again = OpFunctionCall %void %f0".into())));
    assert!(fetch::usage(&recursive, "main", true).unwrap_err().to_string().contains("recursive"));
}

#[test]
fn damaged_modules_never_panic() {
    let modules: Vec<_> = ["lower-1d", "fetch", "cut"].into_iter().flat_map(cases).collect();
    let cut = cut::Options {
        stage: cut::Stage::Fragment,
        entry_point: "main".into(),
        set: 0,
        binding: 0,
        offset: 0,
        select: true,
    };
    let passes = [
        lower(),
        crate::fetch::options(None),
        Options { cut: Some(cut), ..Options::default() },
        Options {
            flat: true,
            gather: Some(gather::Driver::default()),
            combine_samplers: true,
            ..Options::default()
        },
    ];
    let damage = prop::collection::vec(
        (any::<prop::sample::Index>(), prop_oneof![0..80u32, any::<u32>()]),
        1..4,
    );
    let config = Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    proptest!(config, |(module in 0..modules.len(), damage in damage)| {
        let mut words = modules[module].words.clone();
        for (index, word) in damage {
            *index.get_mut(&mut words) = word;
        }
        for options in &passes {
            if let Some(out) = rewrite(&words, options).ok().filter(|out| !out.applied.is_empty()) {
                let whole = instructions(&out.words).last().is_none_or(|last| last.end() == out.words.len());
                prop_assert!(whole, "{:?} tore an instruction", out.applied);
            }
        }
    });
}

#[test]
fn a_pass_refuses_an_unknown_use_of_what_it_changes() {
    let (stage, entry_point) = (cut::Stage::Fragment, "main".into());
    let cut = cut::Options { stage, entry_point, set: 0, binding: 0, offset: 0, select: false };
    let combine = Options { combine_samplers: true, ..Options::default() };
    for (folder, name, options) in [
        ("lower-1d", "sample.frag", lower()),
        ("fetch", "colors.frag", crate::fetch::options(None)),
        ("combine-samplers", "functions.frag", combine),
        ("cut", "primitive-id.frag", Options { cut: Some(cut), ..Options::default() }),
    ] {
        // An instruction from the future, before the first return, that takes every global variable.
        let mut words = Case::load(folder, name).words;
        let module = vkmend::module::Module::parse(&words).unwrap();
        let variables: Vec<_> = module.variables().map(|variable| variable.word(2)).collect();
        let end =
            instructions(&words).find(|inst| inst.is(rspirv::spirv::Op::Return)).unwrap().offset();
        let head = (variables.len() as u32 + 1) << 16 | 0xfff0;
        words.splice(end..end, [head].into_iter().chain(variables));
        let error = rewrite(&words, &options).map(drop).expect_err(folder);
        assert!(matches!(error.cause(), Cause::Unsupported(_)), "{folder}: {error}");
    }
}
