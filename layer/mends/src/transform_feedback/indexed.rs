//! What place_vertices.comp needs for an indexed command: its indices, and room for its hash table.

use vkmend::transform_feedback::record::NODE_WORDS;
use vkmend_policy::{Driver, Feature};
use vkmend_runtime::draw::{Draw, IndexBuffer};
use vkmend_runtime::vk::DeviceSize;
use vkmend_runtime::{BufferRange, Recorder, Request};

use super::record::Arguments;
use crate::topology::Assembly;

/// What a device allows of indexed draws.
#[derive(Clone, Copy)]
pub struct Indexing {
    /// The nodes of a hash table that fills a descriptor. It has no more heads than nodes.
    pub most_nodes: u32,
    /// A draw may run past the end of its indices.
    is_robust: bool,
}

impl Indexing {
    pub fn new(driver: &Driver) -> Self {
        let most_nodes = driver.limits.max_storage_buffer_range / (4 * (NODE_WORDS + 1));
        Self { most_nodes, is_robust: false }
    }

    pub fn for_device(self, request: &Request) -> Self {
        let features = [Feature::robustBufferAccess2, Feature::pipelineRobustness];
        Self { is_robust: features.iter().any(|it| request.features.contains(it)), ..self }
    }

    /// The most primitives that one instance of each draw of a command can have, in all.
    pub fn primitives(self, arguments: Arguments, indices: &Indices, assembly: Assembly) -> u64 {
        match arguments {
            Arguments::Direct(draws) => {
                draws.iter().map(|it| u64::from(assembly.primitives(it.count))).sum()
            }
            // A null index buffer has no end either.
            Arguments::Indirect { .. } if self.is_robust || indices.available == 0 => u64::MAX,
            Arguments::Indirect { draws, .. } => {
                u64::from(assembly.primitives(indices.available)) * u64::from(draws)
            }
        }
    }
}

/// The bound indices from a command's first on, as far as one descriptor reaches.
#[derive(Default)]
pub struct Indices {
    /// `None` if there are none.
    pub descriptor: Option<BufferRange>,
    /// The bytes of one.
    pub width: u32,
    /// How many of those that are bound come before them.
    pub skipped: u32,
    /// The place of the first in the descriptor, counted in indices.
    pub start: u32,
    pub available: u32,
    /// The word in which they end, if they do not fill it. A shader cannot load that where the buffer
    /// ends too.
    pub last_word: Option<BufferRange>,
}

impl Indices {
    pub fn new(recorder: &dyn Recorder, bound: IndexBuffer, arguments: Arguments) -> Self {
        let skipped = match arguments {
            Arguments::Direct(draws) => draws.iter().map(|it| it.first).min().unwrap_or(0),
            Arguments::Indirect { .. } => 0,
        };
        let (none, width) = (Self { width: bound.width(), ..Self::default() }, bound.width());
        let before = DeviceSize::from(skipped) * DeviceSize::from(width);
        let bytes = recorder.bytes_bound(bound.buffer, bound.offset, bound.size);
        let Some(bytes @ 1..) = bytes.checked_sub(before) else { return none };
        let range = recorder.storage_range(bound.buffer, bound.offset + before);
        let start = bound.offset + before - range.offset;
        let end = range.size.min(start + bytes);
        let last_word = BufferRange { offset: range.offset + end / 4 * 4, size: end % 4, ..range };
        Self {
            descriptor: Some(range),
            skipped,
            start: start as u32 / width,
            available: (end - start) as u32 / width,
            last_word: (last_word.size > 0).then_some(last_word),
            ..none
        }
    }

    /// A draw as it counts from the first of these.
    pub fn moved(&self, draw: &Draw) -> Draw {
        Draw { first: draw.first - self.skipped, ..*draw }
    }
}
