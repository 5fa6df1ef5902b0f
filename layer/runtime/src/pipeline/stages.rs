//! Reading a stage from its create info.

use std::borrow::Cow;
use std::ffi::c_void;
use std::sync::Arc;

pub use vkmend_vk::stages::*;
use vkmend_vk::{chain, raw};

use super::Pipelines;
use super::editor::Stage;
use crate::vk;

/// The debug name in the chain of a stage.
pub unsafe fn chained_name<'a>(head: *const c_void) -> Option<Cow<'a, str>> {
    // SAFETY: `head` is a stage's chain, and `pObjectName` is null or terminated.
    unsafe {
        let info = chain::find::<vk::DebugUtilsObjectNameInfoEXT>(head)?;
        Some(raw::string(info.p_object_name)?.to_string_lossy())
    }
}

impl Pipelines {
    /// All of a stage but its chain. `None` if it names its code by an identifier.
    pub(super) unsafe fn read_stage(
        &self,
        info: &vk::PipelineShaderStageCreateInfo,
    ) -> Option<Stage> {
        // SAFETY: `info` has a valid chain and a terminated name, and its specialization has the map
        // entries and the bytes that it counts.
        unsafe {
            let name = || chained_name(info.p_next).map(Into::into);
            let inline = inline_words(info).map(|words| Arc::new(self.module(words, name())));
            let given = info.p_specialization_info.as_ref().copied().unwrap_or_default();
            Some(Stage {
                kind: info.stage,
                entry_point: raw::string(info.p_name).unwrap_or_default().to_string_lossy().into(),
                flags: info.flags,
                map_entries: raw::slice(given.p_map_entries, given.map_entry_count).into(),
                data: raw::slice(given.p_data.cast(), given.data_size as u32).into(),
                chain: Default::default(),
                module: inline.or_else(|| self.modules.get(info.module))?,
            })
        }
    }
}
