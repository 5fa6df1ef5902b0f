//! The passes for drivers before Vulkan 1.3. `validate` takes the environment from a module's
//! version, so each output is held to the older one.

use std::borrow::Cow;
use std::fs;

use vkmend::lower_version::Version;
use vkmend::{Options, Pass};
use vkmend_tests::paths;

use crate::support::{Case, cases, mended, snapshots};

/// The passes for a device that has the names for which `has` is true, and no later version.
fn lowering(version: Version, has: impl Fn(&str) -> bool) -> Options {
    Options::lowering(|name| match name {
        "VK_VERSION_1_3" => false,
        "VK_VERSION_1_2" => version == Version::V1_5,
        "VK_KHR_spirv_1_4" => version == Version::V1_4,
        _ => has(name),
    })
}

#[test]
fn snapshot() {
    use Pass::*;
    for pass in [OutputLayer, NonSemantic, Demote, Terminate, DotProduct, ZeroWorkgroup, LocalSize]
    {
        snapshots(pass.name(), |_| Options::from_flags(Some(&[pass]), &|_| Vec::new()).unwrap());
    }
    snapshots("lower-version", |case| {
        lowering(Version::V1_3, |name| {
            name != "VK_EXT_descriptor_indexing" || !case.has("no-indexing")
        })
    });
}

#[test]
fn every_shader_of_these_passes_is_valid_in_each_earlier_version() {
    for pass in &Pass::ALL[Pass::NonSemantic as usize..] {
        for case in cases(pass.name()).iter().filter(|it| !it.has("refused")) {
            for version in [Version::V1_3, Version::V1_4, Version::V1_5] {
                println!("{pass}/{} to {version:?}", case.name);
                let out = mended(&case.words, &lowering(version, |_| false));
                assert_eq!(out.words[1], case.words[1].min(version as u32));
            }
        }
    }
}

#[test]
fn the_other_passes_shaders_are_lowered_from_1_6() {
    for folder in ["robustness", "workgroups"] {
        for file in fs::read_dir(paths::root().join("tests/shaders").join(folder)).unwrap() {
            let path = file.unwrap().path();
            let (name, source) = (path.to_str().unwrap(), fs::read_to_string(&path).unwrap());
            if !name.ends_with(".spvasm") {
                println!("{name}");
                let case = Case::new(name, &format!("// test: spirv1.6\n{source}"));
                let out = mended(&case.words, &lowering(Version::V1_3, |_| false));
                assert_eq!(out.words[1], Version::V1_3 as u32);
            }
        }
    }
}

#[test]
fn only_what_the_driver_lacks_is_lowered() {
    let words = Case::load("lower-version", "extensions.frag").words;
    let applied = |options| mended(&words, &options).applied;
    assert_eq!(Options::lowering(|_| true), Options::default());
    assert_eq!(applied(lowering(Version::V1_4, |_| true)), [Pass::LowerVersion]);
    let no_demote = lowering(Version::V1_4, |name| name != "shaderDemoteToHelperInvocation");
    assert_eq!(applied(no_demote), [Pass::Demote, Pass::LowerVersion]);

    let plain = Case::new("plain.frag", "void main() { discard; }").words;
    assert!(matches!(mended(&plain, &lowering(Version::V1_3, |_| false)).words, Cow::Borrowed(_)));
}
