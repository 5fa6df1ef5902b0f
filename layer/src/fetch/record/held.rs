//! The pipeline layouts that a recording names. The application may destroy one as soon as the
//! command has returned, and the layer may need it later, to bind sets again or to replay.

use std::sync::Arc;

use crate::fetch::Fetch;
use crate::fetch::descriptors::Layout;
use crate::vk::{self, Handle};

#[derive(Clone, Default)]
pub struct HeldLayouts {
    /// In order of their handles, which the driver cannot reuse while they are here.
    sorted: Vec<(vk::PipelineLayout, Arc<Layout>)>,
    /// Some of those, each in the place that its handle hashes to.
    recent: [vk::PipelineLayout; 32],
}

impl HeldLayouts {
    #[inline(always)]
    fn place(handle: vk::PipelineLayout) -> usize {
        (handle.as_raw().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59) as usize
    }

    /// Whether a layout is held for certain.
    #[inline(always)]
    pub fn is_recent(&self, handle: vk::PipelineLayout) -> bool {
        self.recent[Self::place(handle)] == handle
    }

    #[inline(always)]
    pub fn hold(&mut self, fetch: &Fetch, handle: vk::PipelineLayout) {
        if !self.is_recent(handle) {
            self.hold_another(fetch, handle);
        }
    }

    #[inline(never)]
    fn hold_another(&mut self, fetch: &Fetch, handle: vk::PipelineLayout) {
        self.recent[Self::place(handle)] = handle;
        if let Err(place) = self.find(handle)
            && let Some(layout) = fetch.layouts.share(handle)
        {
            self.sorted.insert(place, (handle, layout));
        }
    }

    fn find(&self, handle: vk::PipelineLayout) -> Result<usize, usize> {
        self.sorted.binary_search_by_key(&handle, |held| held.0)
    }

    pub fn get(&self, handle: vk::PipelineLayout) -> Option<&Arc<Layout>> {
        Some(&self.sorted[self.find(handle).ok()?].1)
    }

    pub fn clear(&mut self) {
        self.sorted.clear();
        self.recent = Default::default();
    }
}
