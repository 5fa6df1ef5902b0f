//! What the fuzz targets check. An input is a plain SPIR-V file, so a find can be handed to any
//! tool. The header's generator word, which nothing else reads, chooses the pass's options.
//!
//! With `VKMEND_FUZZ_VALID` set, inputs that spirv-val refuses are dropped, which keeps the corpus
//! valid, and spirv-val must accept every output.

mod feedback;
mod memory;
mod mutate;
mod point_size;
mod polygon_mode;
mod raster;
mod robustness;
mod validator;

use std::borrow::Cow;

pub use memory::within_budget;
pub use mutate::mutate;
pub use polygon_mode::check_pass_through;
pub use validator::{ONLY_VALID, validate};
use vkmend::fetch::{Attachment, Input};
use vkmend::module::{Module, instructions};
use vkmend::{Error, Options, Pass, cut, fetch, gather, rewrite};

/// Declares a target that gives each mutated module to `check`.
#[macro_export]
macro_rules! module_target {
    ($check:expr) => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus {
            let words = $crate::words(bytes);
            if *$crate::ONLY_VALID && !$crate::is_valid(&words) {
                return libfuzzer_sys::Corpus::Reject;
            }
            $check(&words);
            libfuzzer_sys::Corpus::Keep
        });
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutate(data, size, max_size, seed)
        });
    };
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks_exact(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
}

/// Whether spirv-val accepts the module. It overlooks many decorations that come through a group, so
/// it must also accept the module with its groups written out.
pub fn is_valid(words: &[u32]) -> bool {
    let expanded = || vkmend::expand_groups(&Module::parse(words).ok()?).ok()?;
    validate(words).is_ok() && expanded().is_none_or(|words| validate(&words).is_ok())
}

/// Reads the module in every way that changes nothing.
pub fn check_reader(words: &[u32]) {
    within_budget(words.len() * 4, || {
        let module = match Module::parse(words) {
            Ok(module) => module,
            Err(error) => return check_error(&error),
        };
        for inst in instructions(words) {
            inst.for_each_id(|index, id| assert_eq!(inst.word(index), id));
            module.site(inst);
            module.successors(inst).count();
        }
        if let Err(error) = vkmend::inspect(words, &Default::default()) {
            check_error(&error);
        }
    });
}

/// Runs one pass, and then again on its own output.
pub fn check_pass(words: &[u32], pass: Pass) {
    let options = options(words, pass);
    let out = match within_budget(words.len() * 4, || rewrite(words, &options)) {
        Ok(out) => out,
        Err(error) => return check_error(&error),
    };
    assert_eq!(matches!(out.words, Cow::Borrowed(_)), out.applied.is_empty());
    if let Some(fetch) = &options.fetch {
        assert_eq!(fetch::needed(words, fetch.inout), !out.applied.is_empty());
        _ = within_budget(words.len() * 4, || fetch::usage(words, "main", fetch.inout));
    }
    if let Some(cut) = &options.cut {
        cut::uses(words, cut.stage, &cut.entry_point).unwrap();
    }
    if out.applied.is_empty() {
        return;
    }
    let end = instructions(&out.words).last().map_or(5, |last| last.end());
    assert_eq!(end, out.words.len(), "an instruction is torn");
    if *ONLY_VALID && raster::leaves_room(words, pass) {
        if let Err(why) = validate(&out.words) {
            // The `int64` mend enables that feature, which the validator is not told of.
            let is_allowed = pass == Pass::Int64 && why.contains("uniformBufferStandardLayout");
            assert!(is_allowed, "the output is invalid: {why}");
        }
        assert_eq!(rewrite(&out.words, &options).unwrap().applied, [], "a second run changed it");
    }
}

fn check_error(error: &Error) {
    let line = error.to_string();
    assert!(!line.contains(char::is_control), "a module can forge a log line: {line:?}");
}

pub fn options(words: &[u32], pass: Pass) -> Options {
    let choice = words.get(2).copied().unwrap_or(0);
    let bit = |index: u32| choice >> index & 1 != 0;
    let mut options = Options::default();
    match pass {
        Pass::Lower1d => options.lower_1d = true,
        Pass::ImageBounds => options.image_bounds = true,
        Pass::SpecConstants => options.spec_constants = true,
        Pass::PolygonMode => options.polygon_mode = Some(polygon_mode::options(words, bit)),
        Pass::Capabilities => options.capabilities = Some(Default::default()),
        Pass::PointSize => options.point_size = Some(point_size::options(words, bit)),
        Pass::Streams => options.streams = true,
        Pass::TransformFeedback => options.transform_feedback = Some(feedback::options(words, bit)),
        Pass::OneStream => {
            options.one_stream = Some(vkmend::one_stream::Options {
                keep: Some(choice >> 2 & 3),
                specialization: vec![[0, 1]],
                uncaptured: bit(4),
                repeated: bit(5),
            })
        }
        Pass::VertexInput => {
            use vkmend::vertex_input::{self, Attribute, Format::*};
            let formats =
                [Uscaled, BgraSscaled, A2b10g10r10Uscaled, A2r10g10b10Snorm, B10g11r11Ufloat];
            let attributes = (0..16).zip(formats.into_iter().cycle()).filter(|it| !bit(it.0));
            options.vertex_input = Some(vertex_input::Options {
                entry: vkmend::Entry { stage: vkmend::Stage::Vertex, name: "main".into() },
                attribute: attributes
                    .map(|(location, format)| Attribute { location, format })
                    .collect(),
                constant: vec![[0, 3]],
            });
        }
        Pass::Robustness => options.robustness = Some(robustness::descriptors(words, bit)),
        Pass::VertexPull => options.vertex_pull = Some(robustness::pulled(bit)),
        Pass::VertexBounds => options.vertex_bounds = Some(robustness::attributes(bit)),
        Pass::Workgroups => {
            let invocations = if bit(2) { 1 } else { 384 };
            options.workgroups = Some(vkmend::workgroups::Options {
                entry: vkmend::Entry::new(vkmend::Stage::Compute, "main"),
                invocations,
                size: [invocations; 3],
                constant: vec![[0, 2 * invocations]],
            });
        }
        Pass::InnerLengths => {
            options.inner_lengths =
                Some(vkmend::inner_lengths::Options { constant: vec![[0, 3]], outputs: !bit(2), interfaces: bit(3) });
        }
        Pass::PushData => {
            let entry = raster::entry(words);
            options.push_data =
                Some(vkmend::push_data::Options { entry, set: 0, binding: 1, offset: 1 << 16 });
        }
        Pass::StorageData => {
            options.storage_data = Some(vkmend::storage_data::Options { set: 0, binding: 0 })
        }
        Pass::Pack => options.pack = Some(raster::pack(words, bit)),
        Pass::Clipper => options.clipper = Some(raster::clipper(words, bit)),
        Pass::ClipDistance => options.clip_distance = Some(raster::clip_distance(words, bit)),
        Pass::Viewports => options.viewports = Some(raster::viewports(words, bit)),
        Pass::DepthClip => options.depth_clip = Some(raster::depth_clip(words, bit)),
        Pass::WidenInputs => {
            use vkmend::widen_inputs::{self, Output};
            let stage = if bit(2) { vkmend::Stage::Geometry } else { vkmend::Stage::Fragment };
            let output = |location| Output { location, component: 0, count: 3 + u32::from(bit(4)) };
            options.widen_inputs = Some(widen_inputs::Options {
                entry: vkmend::Entry::new(stage, "main"),
                output: (0..8).map(output).collect(),
                constant: Vec::new(),
            });
        }
        Pass::PushOverflow => {
            options.push_overflow =
                Some(vkmend::push_overflow::Options { offset: 8 * (choice % 16) })
        }
        Pass::Int64 => options.int64 = Some(Default::default()),
        Pass::NonSemantic => options.non_semantic = true,
        Pass::Demote => options.demote = true,
        Pass::Terminate => options.terminate = true,
        Pass::DotProduct => options.dot_product = true,
        Pass::ZeroWorkgroup => options.zero_workgroup = true,
        Pass::OutputLayer => options.output_layer = true,
        Pass::LocalSize => {
            let own = vkmend::local_size::Options { specialized: bit(2), constant: Vec::new() };
            options.local_size = Some(own);
        }
        Pass::LowerVersion => {
            let has = |name: &str| match name {
                "VK_VERSION_1_3" => false,
                "VK_VERSION_1_2" => bit(2),
                "VK_KHR_spirv_1_4" => bit(4),
                _ => bit(5),
            };
            options.lower_version = Options::lowering(has).lower_version;
        }
        Pass::Flat => options.flat = true,
        Pass::CombineSamplers => options.combine_samplers = true,
        Pass::Gather => {
            let weak = gather::Driver { extended: bit(2), ..Default::default() };
            options.gather =
                Some(if bit(4) { gather::Driver::without_offsets(bit(2)) } else { weak });
        }
        Pass::Blend => {
            use vkmend::blend::{self, Encoding::*, Equation, Factor, LogicOp, Operation, Target};
            let pick = |shift: u32, count: usize| (choice >> shift) as usize % count;
            let equation = |shift| Equation {
                src: Factor::ALL[pick(shift, Factor::ALL.len())],
                dst: Factor::ALL[pick(shift + 3, Factor::ALL.len())],
                op: Operation::ALL[pick(shift + 6, Operation::ALL.len())],
            };
            let target = |location| Target {
                location,
                encoding: [Unorm, Snorm, Uint, Sint, Srgb, Float][pick(location + 4, 6)],
                bits: [10, 10, 10, 2],
            };
            options.blend = Some(blend::Options {
                entry: (!bit(5)).then(|| vkmend::Entry::new(vkmend::Stage::Fragment, "main")),
                target: (0..4).map(target).collect(),
                logic_op: bit(6).then(|| LogicOp::ALL[pick(7, LogicOp::ALL.len())]),
                color: Some(equation(0)),
                alpha: Some(equation(12)),
                weight: bit(10).then(|| blend::Weight { factor: equation(3).dst, component: 1 }),
                data: bit(2).then_some(vkmend::DrawData { set: 7, binding: 0, offset: 16 }),
                samples: bit(4).then_some(4),
                alpha_to_coverage: bit(8),
                alpha_to_one: bit(9),
                ..Default::default()
            });
        }
        Pass::Fetch => {
            let attachments =
                (0..4).map(Attachment::Color).chain([Attachment::Depth, Attachment::Stencil]);
            let inputs = (8..).zip(attachments).filter(|&(binding, _)| !bit(binding)).map(
                |(binding, attachment)| Input {
                    attachment,
                    set: 7,
                    binding,
                    index: Some(1000 + binding),
                    multisampled: bit(4),
                },
            );
            options.fetch = Some(fetch::Options {
                inout: !bit(5),
                inputs: (!bit(6)).then(|| inputs.collect()),
            });
        }
        Pass::Cut => {
            let stage = [cut::Stage::Vertex, cut::Stage::Geometry]
                .into_iter()
                .find(|&stage| cut::uses(words, stage, "main").is_ok())
                .unwrap_or(cut::Stage::Fragment);
            options.cut = Some(cut::Options {
                stage,
                entry_point: "main".into(),
                set: 7,
                binding: 0,
                offset: 16,
                select: !bit(2),
            });
        }
    }
    options
}
