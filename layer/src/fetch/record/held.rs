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
    recent: [(vk::PipelineLayout, OffsetCounts); 32],
}

/// How many dynamic offsets each of a layout's first sets takes.
type OffsetCounts = [u32; 4];

impl HeldLayouts {
    #[inline(always)]
    fn place(handle: vk::PipelineLayout) -> usize {
        (handle.as_raw().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59) as usize
    }

    /// Finds most layouts that are held, at once.
    #[inline(always)]
    pub fn recent(&self, handle: vk::PipelineLayout) -> Option<&OffsetCounts> {
        let (found, counts) = &self.recent[Self::place(handle)];
        (*found == handle).then_some(counts)
    }

    #[inline(always)]
    pub fn hold(&mut self, fetch: &Fetch, handle: vk::PipelineLayout) {
        if self.recent(handle).is_none() {
            self.hold_another(fetch, handle);
        }
    }

    #[inline(never)]
    fn hold_another(&mut self, fetch: &Fetch, handle: vk::PipelineLayout) {
        if let Err(place) = self.find(handle)
            && let Some(layout) = fetch.layouts.share(handle)
        {
            self.sorted.insert(place, (handle, layout));
        }
        let layout = self.get(handle);
        let count = |number| Some(layout?.set(number)?.dynamic_offsets as u32);
        let counts = std::array::from_fn(|number| count(number).unwrap_or(0));
        self.recent[Self::place(handle)] = (handle, counts);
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
