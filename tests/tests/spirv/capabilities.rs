use std::fs;

use rspirv::spirv::{Capability, Op};
use vkmend::capabilities::{self, Set};
use vkmend::module::HEADER_WORDS;
use vkmend::{Options, rewrite};
use vkmend_tests::paths;

use crate::support::{Case, cases, mended, snapshots};

fn keeping(keep: &[Capability]) -> Options {
    let capabilities = Some(capabilities::Options { keep: Set(keep.into()) });
    Options { capabilities, ..Options::default() }
}

fn declared(words: &[u32]) -> Vec<Capability> {
    vkmend::module::capabilities(words).flat_map(|it| Capability::from_u32(it.word(1))).collect()
}

#[test]
fn snapshot() {
    snapshots("capabilities", |_| keeping(&[Capability::Float64, Capability::Int16]));
}

#[test]
fn an_enabled_capability_stays_and_its_module_is_not_read() {
    let words = Case::load("capabilities", "eighth-attribute.vert.spvasm").words;
    let options = keeping(&[Capability::ShaderViewportIndexLayerEXT]);
    assert!(!capabilities::needed(&words, options.capabilities.as_ref().unwrap()));
    assert_eq!(mended(&words, &options).applied, []);
}

#[test]
fn an_empty_shader_loses_each_capability_that_the_pass_can_judge() {
    use Capability::*;
    let empty = Case::new("empty.frag", "void main() {}").words;
    let all = Set::enabled(|_| true).0;
    let declarations = all.iter().flat_map(|&it| [2 << 16 | Op::Capability as u32, it as u32]);
    let mut words = empty.clone();
    words.splice(HEADER_WORDS..HEADER_WORDS, declarations);
    let left = declared(&rewrite(&words, &keeping(&[])).unwrap().words);
    // The pass cannot judge variable pointers and a few vendors' capabilities.
    assert!(left.contains(&VariablePointers) && left.len() < all.len() / 5, "{left:?}");
    assert!(![Geometry, ShaderLayer, Float64, ClipDistance].iter().any(|it| left.contains(it)));
}

/// glslang declares only what it uses, so its shaders for the other passes show each kind of use.
#[test]
fn no_capability_goes_that_a_shader_uses() {
    let folders = fs::read_dir(paths::root().join("tests/shaders")).unwrap();
    for folder in folders.map(|it| it.unwrap().file_name().into_string().unwrap()) {
        for case in cases(&folder).iter().filter(|it| !it.has("invalid") && !it.has("refused")) {
            println!("{folder}/{}", case.name);
            mended(&case.words, &keeping(&[]));
        }
    }
}
