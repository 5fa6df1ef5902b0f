//! Drops the capabilities that a module declares and does not use.
//!
//! Vulkan asks a device to have enabled each capability that a module declares, used or not. Zink
//! declares `ShaderLayer` in any vertex shader that has an eighth attribute, and a driver without
//! that feature refuses the shader. A capability stays wherever the pass cannot tell that it is
//! unused.

mod uses;

use rspirv::spirv::Capability;

use self::uses::{Use, Uses};
use crate::arguments::{Fields, Given, Value, options};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Module, Section, capabilities};

options! {
    /// What the pass must know of the device.
    #[derive(Default)]
    pub struct Options {
        /// Capabilities that stay even if they are unused.
        pub keep: Set,
    }
}

/// Some capabilities.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Set(pub Vec<Capability>);

impl Set {
    /// The optional capabilities that a device has enabled. `has_any` gets Vulkan's names for what
    /// enables one, as in [`Feature::name`](crate::inspect::Feature::name).
    pub fn enabled(has_any: impl Fn(&str) -> bool) -> Self {
        Set(OPTIONAL.iter().filter(|it| has_any(it.vulkan)).map(|it| it.capability).collect())
    }
}

impl Value for Set {
    fn shape() -> String {
        "CAPABILITY:...".into()
    }

    fn write_fields(&self, fields: &mut Vec<String>) {
        fields.extend(self.0.iter().map(|capability| format!("{capability:?}")));
    }

    fn read_fields(fields: &mut Fields) -> Option<Self> {
        fields.map(|name| name.parse().ok()).collect::<Option<_>>().map(Set)
    }

    fn write_flag(&self, name: &str, arguments: &mut Vec<String>) {
        Some(self.clone()).filter(|it| !it.0.is_empty()).write_flag(name, arguments);
    }

    fn read_flag(name: &str, given: Given) -> Result<Self, String> {
        Option::read_flag(name, given).map(Option::unwrap_or_default)
    }
}

/// A capability that Vulkan does not require of every device.
struct Optional {
    capability: Capability,
    /// What enables it.
    vulkan: &'static str,
    implies: &'static [Capability],
    /// The SPIR-V extensions that bring it.
    extensions: &'static [&'static str],
    /// What the grammar says needs it, or it among others.
    uses: &'static [Use],
}

static OPTIONAL: &[Optional] = include!(concat!(env!("OUT_DIR"), "/capabilities.rs"));

fn optional(capability: u32) -> Option<&'static Optional> {
    OPTIONAL.iter().find(|it| it.capability as u32 == capability)
}

impl Options {
    fn may_drop(&self, capability: u32) -> Option<&'static Optional> {
        optional(capability).filter(|it| !self.keep.0.contains(&it.capability))
    }
}

/// Whether the module declares an optional capability that is not to be kept.
pub fn needed(words: &[u32], options: &Options) -> bool {
    capabilities(words).any(|inst| options.may_drop(inst.word(1)).is_some())
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let Some(uses) = Uses::of(module)? else { return Ok(None) };
    let mut editor = Editor::new(module);
    let unused = |capability| options.may_drop(capability).filter(|it| !uses.need(it));
    let (mut dropped, mut kept) = (Vec::<&Optional>::new(), Vec::new());
    for inst in module.section(Section::Capabilities) {
        match unused(inst.word(1)) {
            Some(optional) => {
                editor.remove(inst);
                add_once(&mut dropped, optional);
            }
            None => optional(inst.word(1)).into_iter().for_each(|it| add_once(&mut kept, it)),
        }
    }
    // A capability that goes may have been the only one to imply another.
    let mut done = 0;
    while let Some(implies) = dropped.get(done).map(|it| it.implies) {
        for &implied in implies {
            match unused(implied as u32) {
                Some(optional) => add_once(&mut dropped, optional),
                None => {
                    editor.capability(implied);
                    optional(implied as u32).into_iter().for_each(|it| add_once(&mut kept, it));
                }
            }
        }
        done += 1;
    }
    // A SPIR-V extension needs its Vulkan extension, as its capability does.
    for inst in module.section(Section::Extensions) {
        let brings = |it: &&Optional| it.extensions.iter().any(|name| inst.string_is(1, name));
        if dropped.iter().any(brings) && !kept.iter().any(brings) {
            editor.remove(inst);
        }
    }
    editor.finish()
}

fn add_once(list: &mut Vec<&'static Optional>, optional: &'static Optional) {
    if !list.iter().any(|it| it.capability == optional.capability) {
        list.push(optional);
    }
}
