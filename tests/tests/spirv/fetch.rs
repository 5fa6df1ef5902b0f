use vkmend::fetch::{self, Attachment, Attachment::*, Input, Read};
use vkmend::{Options, Pass};

use crate::support::{Case, cases, disassemble, mended, snapshots};

pub fn options(inputs: Option<Vec<Input>>) -> Options {
    Options { fetch: Some(fetch::Options { inout: true, inputs }), ..Options::default() }
}

fn inputs(attachments: &[Attachment], multisampled: bool) -> Vec<Input> {
    let input = |(binding, &attachment)| {
        let index = matches!(attachment, Color(_)).then_some(binding + 4);
        Input { attachment, set: 3, binding, index, multisampled }
    };
    (0..).zip(attachments).map(input).collect()
}

#[test]
fn snapshot() {
    snapshots("fetch", |case| {
        let bound = [Color(0), Color(1), Color(3), Depth, Stencil];
        options(
            (case.has("bound") || case.has("multisampled"))
                .then(|| inputs(&bound, case.has("multisampled"))),
        )
    });
}

#[test]
fn absent_attachments_leave_no_trace() {
    for case in cases("fetch").iter().filter(|case| !case.has("refused") && !case.has("own-inputs"))
    {
        let out = mended(&case.words, &options(Some(Vec::new())));
        assert_eq!(
            out.applied.contains(&Pass::Fetch),
            fetch::needed(&case.words, true),
            "{}",
            case.name
        );
        assert!(out.inputs.is_empty());
        let text = disassemble(&out.words);
        for trace in [
            "TileImage",
            "SPV_EXT_shader_tile_image",
            "AttachmentReadEXT %",
            "InputAttachment",
            "SubpassData",
        ] {
            assert!(!text.contains(trace), "{} keeps {trace}", case.name);
        }
    }
}

#[test]
fn offline_inputs_come_after_the_modules_own() {
    let case = Case::load("fetch", "own-inputs.frag");
    let input = |attachment, binding, index| Input {
        attachment,
        set: 2,
        binding,
        index: Some(index),
        multisampled: false,
    };
    let expected = [input(Color(0), 0, 3), input(Depth, 1, 4), input(Stencil, 2, 4)];
    assert_eq!(mended(&case.words, &options(None)).inputs, expected);
}

fn reads(name: &str, entry_point: &str) -> Vec<(Attachment, u8, bool)> {
    let usage = fetch::usage(&Case::load("fetch", name).words, entry_point, false).unwrap();
    usage
        .reads
        .iter()
        .map(|&Read { attachment, components, coherent }| (attachment, components, coherent))
        .collect()
}

#[test]
fn usage_follows_indices_and_arguments() {
    assert_eq!(reads("array-constant.frag", "main"), [(Color(3), 0b1000, true)]);
    assert_eq!(
        reads("array-dynamic.frag", "main"),
        [1, 2, 3].map(|location| (Color(location), 0xf, true))
    );
    assert_eq!(
        reads("array-specialized.frag", "main"),
        [0, 1].map(|location| (Color(location), 0xf, true))
    );
    assert_eq!(
        reads("functions.frag", "main"),
        [0, 1, 2].map(|location| (Color(location), 0b0101, true))
    );
}

#[test]
fn usage_is_for_one_entry_point() {
    assert_eq!(reads("entry-points.spvasm", "first"), [(Color(0), 0xf, true)]);
    assert_eq!(
        reads("entry-points.spvasm", "second"),
        [(Color(1), 0xf, false), (Stencil, 1, true)]
    );
}

#[test]
fn usage_has_modes_and_writes() {
    let usage =
        fetch::usage(&Case::load("fetch", "depth-stencil.frag").words, "main", false).unwrap();
    assert_eq!((usage.written, usage.early_fragment_tests), (0b100, true));
    assert_eq!(reads("depth-stencil.frag", "main"), [(Depth, 1, false), (Stencil, 1, true)]);
}

#[test]
fn an_array_of_open_size_ends_at_an_output_of_another_kind() {
    let source = "#extension GL_EXT_shader_tile_image : require
        layout(constant_id = 0) const int count = 1;
        layout(location = 0) tileImageEXT attachmentEXT last[count];
        layout(location = 0) flat in int i;
        layout(location = 1) out vec4 color;
        layout(location = 3) out uint mask;
        void main() { color = colorAttachmentReadEXT(last[i]); mask = 1; }";
    let usage = fetch::usage(&Case::new("open.frag", source).words, "main", false).unwrap();
    assert_eq!(
        usage.reads.iter().map(|read| read.attachment).collect::<Vec<_>>(),
        [0, 1, 2].map(Color)
    );
}
