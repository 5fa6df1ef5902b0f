use vkmend::{Options, flat};

use crate::support::{Case, cases, mended, snapshots};

fn options() -> Options {
    Options { flat: true, ..Options::default() }
}

#[test]
fn snapshot() {
    snapshots("flat", |_| options());
}

/// Otherwise a valid module would be parsed on every `vkCreateShaderModule`.
#[test]
fn the_quick_look_alone_clears_valid_and_mended_modules() {
    for case in cases("flat") {
        assert_eq!(flat::needed(&case.words), !case.has("unchanged"), "{}", case.name);
        assert!(!flat::needed(&mended(&case.words, &options()).words), "{}", case.name);
    }
}

/// The quick look has room for 16 members of a structure and some 200 types.
#[test]
fn modules_too_large_for_the_quick_look_are_still_mended() {
    let members: String = (0..20).map(|index| format!("flat int m{index};")).collect();
    let arrays: String = (1..300).map(|length| format!("int a{length}[{length}];")).collect();
    for globals in ["", &arrays] {
        for strip in ["", "strip"] {
            let source = format!(
                "// test: {strip}
                {globals}
                layout(location = 0) in Block {{ {members} }};
                layout(location = 0) out int color;
                void main() {{ color = m19; }}"
            );
            let case = Case::new("large.frag", &source);
            assert_eq!(mended(&case.words, &options()).applied.is_empty(), strip.is_empty());
        }
    }
}

/// These mean nothing, and were once taken for a fault that no rewrite could cure.
#[test]
fn decorations_on_the_wrong_kind_of_id_are_left_alone() {
    for stray in ["OpDecorate %in Flat", "OpMemberDecorate %int 0 Flat"] {
        let source = include_str!("../../shaders/flat/group.spvasm")
            .replace("OpDecorate %group Flat", &format!("OpDecorate %varying Flat\n{stray}"));
        let case = Case::new("stray.spvasm", &source);
        assert_eq!(mended(&case.words, &options()).applied, [], "{stray}");
    }
}

#[test]
fn a_group_hands_its_interpolation_only_to_what_can_have_it() {
    let source = include_str!("../../shaders/flat/group.spvasm")
        .replace(
            "OpDecorate %group Location 0",
            "OpDecorate %attribute Location 0\nOpDecorate %varying Location 0",
        )
        .replace("OpGroupDecorate %group", "OpGroupDecorate %group %float");
    let case = Case::new("type.spvasm", &source);
    assert_eq!(mended(&case.words, &options()).applied, [vkmend::Pass::Flat]);
}
