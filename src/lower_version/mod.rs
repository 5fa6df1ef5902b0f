//! Lowers a module of SPIR-V up to 1.6 to an earlier version, down to 1.3.
//!
//! What a later version took over from an extension gets that extension back, and hints are dropped.
//! Instructions that the earlier version lacks are written out in those that it has. What needs a
//! feature of the driver has a pass of its own, which runs earlier: see
//! [`Options::lowering`](crate::Options::lowering).

mod broadcasts;
mod composites;
mod constants;
mod extensions;
mod hints;
mod pointers;

use rspirv::spirv::{Capability, Op, StorageClass};

use crate::arguments::{Fields, Value, options};
use crate::demote;
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::Module;

/// The device extensions to enable wherever the driver has them, so that less is lowered.
pub const WANTED_EXTENSIONS: [&str; 3] =
    ["VK_KHR_shader_float_controls", "VK_KHR_spirv_1_4", "VK_KHR_shader_non_semantic_info"];

options! {
    /// What the driver takes.
    pub struct Options {
        /// The latest version of SPIR-V that the driver takes.
        pub to: Version,
        /// The driver has subgroup shuffles.
        pub shuffle: bool,
        /// A SPIR-V extension that is part of Vulkan 1.2, and that the driver lacks.
        pub without: Vec<String>,
    }
}

/// A version that modules can be lowered to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    /// That of Vulkan 1.1.
    V1_3 = 0x0001_0300,
    /// That of `VK_KHR_spirv_1_4`.
    V1_4 = 0x0001_0400,
    /// That of Vulkan 1.2.
    V1_5 = 0x0001_0500,
}

impl Value for Version {
    fn shape() -> String {
        "1.3|1.4|1.5".into()
    }

    fn write_fields(&self, fields: &mut Vec<String>) {
        fields.push(format!("1.{}", *self as u32 >> 8 & 0xff));
    }

    fn read_fields(fields: &mut Fields) -> Option<Self> {
        match fields.next()? {
            "1.3" => Some(Self::V1_3),
            "1.4" => Some(Self::V1_4),
            "1.5" => Some(Self::V1_5),
            _ => None,
        }
    }
}

impl crate::Options {
    /// The passes that give a device of Vulkan 1.1 or 1.2 the shaders of Vulkan 1.3, and none for a
    /// later device. `has_any` tells whether the device has enabled one of several versions,
    /// extensions or features, as in [`Feature::name`](crate::inspect::Feature::name).
    pub fn lowering(has_any: impl Fn(&str) -> bool) -> Self {
        if has_any("VK_VERSION_1_3") {
            return Self::default();
        }
        let (to, without) = match has_any("VK_VERSION_1_2") {
            true => (Version::V1_5, Vec::new()),
            false if has_any("VK_KHR_spirv_1_4") => (Version::V1_4, extensions::lacked(&has_any)),
            false => (Version::V1_3, extensions::lacked(&has_any)),
        };
        let shuffle = has_any("VK_SUBGROUP_FEATURE_SHUFFLE_BIT");
        Self {
            non_semantic: !has_any("VK_KHR_shader_non_semantic_info"),
            demote: !has_any("shaderDemoteToHelperInvocation"),
            terminate: !has_any("shaderTerminateInvocation"),
            dot_product: !has_any("shaderIntegerDotProduct"),
            zero_workgroup: !has_any("shaderZeroInitializeWorkgroupMemory"),
            local_size: (!has_any("maintenance4")).then(Default::default),
            lower_version: Some(Options { to, shuffle, without }),
            ..Self::default()
        }
    }
}

/// Whether the module's version is too late, or it declares what the driver is without.
pub fn needed(words: &[u32], options: &Options) -> bool {
    words.get(1).is_some_and(|&version| version > options.to as u32)
        || extensions::declares_lacked(words, options)
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    if module.version() > (1, 6) {
        return Err(Error::unsupported("its version is later than 1.6"));
    }
    let version = module.words()[1].min(options.to as u32);
    let leaves = |minor: u8| module.version() >= (1, minor) && version >> 8 & 0xff < minor.into();
    let mut editor = Editor::new(module);
    extensions::restore(&mut editor, options, leaves);
    hints::drop(&mut editor, leaves);
    if leaves(6) && module.has_capability(Capability::DemoteToHelperInvocation) {
        ask_if_helper(&mut editor)?;
    }
    if leaves(5) {
        broadcasts::lower(&mut editor, options.shuffle)?;
    }
    if leaves(4) {
        if let Some(name) = extensions::needing_1_4(module.words()) {
            return Err(Error::unsupported(format!("{name} needs SPIR-V 1.4")));
        }
        list_only_inputs_and_outputs(&mut editor);
        constants::lower(&mut editor)?;
        composites::lower(&mut editor)?;
    }
    let mut words = editor.finish()?;
    if leaves(4) {
        words = pointers::lower(words.as_deref().unwrap_or(module.words()))?.or(words);
    }
    if version != module.words()[1] {
        words.get_or_insert_with(|| module.words().to_vec())[1] = version;
    }
    Ok(words)
}

/// Before 1.6, only `OpIsHelperInvocationEXT` sees a demotion.
fn ask_if_helper(editor: &mut Editor) -> Result<()> {
    for read in demote::helper_reads(editor.module())?.into_values() {
        let boolean = editor.boolean();
        let value = editor.replace(read).value(Op::IsHelperInvocationEXT, boolean, &[]);
        demote::finish_read(editor, read, value);
    }
    Ok(())
}

fn list_only_inputs_and_outputs(editor: &mut Editor) {
    let module = editor.module();
    let classes = [StorageClass::Input as u32, StorageClass::Output as u32];
    for entry in module.entry_points() {
        let (old, words) = (entry.interface(), entry.0.words());
        let stays = |&id: &u32| module.def(id).is_some_and(|it| classes.contains(&it.word(3)));
        let new: Vec<_> = old.iter().copied().filter(stays).collect();
        let head = &words[1..words.len() - old.len()];
        editor.replace(entry.0).emit_parts(Op::EntryPoint, &[head, &new]);
    }
}
