//! `dump=FOLDER`: what a program asks of the driver, for the `shaders` benchmark to count and compile.
//!
//! Each graphics pipeline becomes a folder with a module for each stage, already specialized. The file
//! `commands` gets a line for each barrier, dispatch and render pass.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ash::vk::{self, Handle};
use parking_lot::Mutex;

use super::chain::{array, get};
use super::{Scope, Weak, spirv};
use crate::{Command, Event};

const OP_SPEC_CONSTANT_TRUE: u32 = 48;
const OP_SPEC_CONSTANT_FALSE: u32 = 49;
const OP_SPEC_CONSTANT: u32 = 50;
const OP_DECORATE: u32 = 71;
const SPEC_ID: u32 = 1;

/// By device and handle.
static MODULES: Mutex<BTreeMap<(u64, u64), Vec<u32>>> = Mutex::new(BTreeMap::new());
static PIPELINES: AtomicU32 = AtomicU32::new(0);

/// `words`, with the value of each `SpecId` as its constant's default.
fn specialized(words: &[u32], values: &HashMap<u32, u32>) -> Vec<u32> {
    let (mut given, mut out) = (HashMap::new(), words[..5].to_vec());
    for (mut op, operands) in spirv::instructions(words) {
        let mut operands = operands.to_vec();
        match (op, &mut operands[..]) {
            (OP_DECORATE, [target, SPEC_ID, id]) => {
                given.extend(values.get(id).map(|&value| (*target, value)));
            }
            (OP_SPEC_CONSTANT, [_, id, value]) => *value = *given.get(id).unwrap_or(value),
            (OP_SPEC_CONSTANT_TRUE | OP_SPEC_CONSTANT_FALSE, [_, id]) => {
                op = given.get(id).map_or(op, |&it| OP_SPEC_CONSTANT_TRUE + u32::from(it == 0));
            }
            _ => {}
        }
        out.push((operands.len() as u32 + 1) << 16 | op);
        out.extend(operands);
    }
    out
}

impl Weak {
    pub(super) fn dump_event(&self, event: &Event) {
        let Some(folder) = &self.config.dump else { return };
        let line = match event {
            Event::Dispatch { .. } => "dispatch\n",
            Event::Recorded { command: Command::Barrier { .. }, .. } => "barrier\n",
            Event::Recorded {
                command: Command::BeginRenderPass { .. } | Command::BeginRendering { .. },
                ..
            } => "pass\n",
            _ => return,
        };
        let file = File::options().create(true).append(true).open(folder.join("commands"));
        file.and_then(|mut it| it.write_all(line.as_bytes())).expect("the folder of `dump`");
    }
}

impl Scope {
    pub(super) fn keep_for_dump(&self, module: vk::ShaderModule, words: &[u32]) {
        if self.config.dump.is_some() {
            MODULES.lock().insert((self.device.as_raw(), module.as_raw()), words.to_vec());
        }
    }

    /// # Safety
    /// `stages` are those of a valid create info.
    pub(super) unsafe fn dump_pipeline(&self, stages: &[vk::PipelineShaderStageCreateInfo]) {
        let Some(folder) = &self.config.dump else { return };
        let folder =
            folder.join(format!("{}-{}", std::process::id(), PIPELINES.fetch_add(1, Relaxed)));
        fs::create_dir(&folder).expect("the folder of `dump`");
        for stage in stages {
            // SAFETY: the chain and the specialization of `stage` have the arrays that they count.
            let words = unsafe {
                let info = stage.p_specialization_info.as_ref().copied().unwrap_or_default();
                let entries = array(info.p_map_entries, info.map_entry_count).iter();
                let values = entries.filter(|it| it.size == 4).map(|it| {
                    let value = info.p_data.byte_add(it.offset as usize).cast::<u32>();
                    (it.constant_id, value.read_unaligned())
                });
                let words = match get::<vk::ShaderModuleCreateInfo>(stage.p_next) {
                    Some(inline) => array(inline.p_code, inline.code_size as u32 / 4).to_vec(),
                    None => MODULES.lock()[&(self.device.as_raw(), stage.module.as_raw())].clone(),
                };
                specialized(&words, &values.collect())
            };
            let bytes: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
            let name = format!("{}.spv", stage.stage.as_raw());
            fs::write(folder.join(name), bytes).expect("the folder of `dump`");
        }
    }
}
