//! Recording the [queries on geometry streams](crate::meta::queries).
//!
//! Inside a pass, one of the layer's queries runs for as long as the draws count towards the same
//! query of the application's. A mend that captures counts by itself. After the pass, the results
//! are added up.

mod copies;

use std::sync::Arc;

use smallvec::SmallVec;
use vkmend_vk::VkResult;
use vkmend_vk::logged::Command::*;

pub use self::copies::Destination;
use super::compute::Dispatch;
use super::{Commands, Recording};
use crate::meta::kernels::Kernel;
use crate::meta::memory::BufferRange;
use crate::meta::queries::{Kind, QueryRange, RESULT_BYTES, StreamPool};
use crate::meta::sets::Descriptor;
use crate::vk::{self, AccessFlags as Access, DeviceSize, PipelineStageFlags as Stages};

static ADD_COUNTS: Kernel = Kernel {
    name: "add counts",
    code: include_bytes!("add_counts.spv"),
    bindings: &[vk::DescriptorType::STORAGE_BUFFER; 2],
    constants: 4,
};

#[derive(Default)]
pub struct Queries {
    /// Those that are active, or have ended in the current pass.
    counts: Vec<Count>,
    /// The layer's queries that are active, each with the place in `counts` that it counts for.
    running: Vec<(QueryRange, usize)>,
}

/// One of the application's queries.
#[derive(Clone)]
struct Count {
    pool: Arc<StreamPool>,
    query: u32,
    stream: u32,
    /// What is still to be added.
    parts: Vec<Part>,
    /// An earlier pass has added to its sums.
    has_sums: bool,
    has_ended: bool,
}

#[derive(Clone, Copy)]
enum Part {
    Queries(QueryRange),
    /// One result, in memory.
    Counted(BufferRange),
}

impl Part {
    fn results(&self) -> u32 {
        if let Self::Queries(range) = self { range.count } else { 1 }
    }
}

/// Places in [`Queries::counts`], which hold until the pass ends.
pub type Active = SmallVec<[usize; 4]>;

impl Queries {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    /// The active queries of that kind.
    pub fn active(&self, kind: Kind) -> Active {
        let is_active =
            |&at: &usize| !self.counts[at].has_ended && self.counts[at].pool.kind == kind;
        (0..self.counts.len()).filter(is_active).collect()
    }

    /// Adds to each active query the result that `counts` will have for its stream.
    pub fn add_counts(&mut self, counts: BufferRange) {
        for count in self.counts.iter_mut().filter(|it| !it.has_ended) {
            let offset = counts.offset + RESULT_BYTES * DeviceSize::from(count.stream);
            count.parts.push(Part::Counted(BufferRange { offset, size: RESULT_BYTES, ..counts }));
        }
    }

    /// Those that the draws now count towards.
    pub fn running(&self) -> Active {
        self.running.iter().map(|it| it.1).collect()
    }
}

impl Recording {
    /// Those of `active` that count a draw of `stream`. Where the driver has streams, that has all.
    pub(super) fn of_stream(&self, commands: &Commands, active: &Active, stream: u32) -> Active {
        let counts =
            |&at: &usize| commands.has_streams() || self.queries.counts[at].stream == stream;
        active.iter().copied().filter(counts).collect()
    }

    fn views(&self) -> u32 {
        self.pass.as_ref().map_or(1, |pass| pass.view_mask().count_ones().max(1))
    }

    /// False for a query that is the driver's own to count.
    pub(super) fn begin_query(
        &mut self,
        commands: &Commands,
        pool: vk::QueryPool,
        query: u32,
        stream: u32,
    ) -> bool {
        let Some(pool) = commands.stream_pool(pool) else { return false };
        // With multiview, a query takes a place for each view. The first gets the whole count.
        for view in 0..self.views() {
            let (pool, query, parts, has_ended) =
                (pool.clone(), query + view, Vec::new(), view > 0);
            let count = Count { pool, query, stream, parts, has_sums: false, has_ended };
            self.queries.counts.push(count);
        }
        true
    }

    /// As for [`Self::begin_query`].
    pub(super) fn end_query(
        &mut self,
        commands: &Commands,
        pool: vk::QueryPool,
        query: u32,
    ) -> bool {
        if commands.stream_pool(pool).is_none() {
            return false;
        }
        let is_it = |it: &&mut Count| it.pool.handle == pool && it.query == query;
        self.queries.counts.iter_mut().filter(is_it).for_each(|it| it.has_ended = true);
        self.stop_counting(commands);
        if self.pass.is_none() {
            self.add_up_queries(commands);
        }
        true
    }

    /// A secondary inside a pass leaves its queries for this buffer to add up.
    pub(super) fn take_on_queries(&mut self, secondary: &Self) {
        self.queries.counts.extend_from_slice(&secondary.queries.counts);
    }

    /// Has the draws that follow count towards these queries, and no other.
    pub(super) fn count_for(&mut self, commands: &Commands, wanted: &[usize]) -> VkResult<()> {
        let (views, out) = (self.views(), &mut self.out);
        let Queries { counts, running } = &mut self.queries;
        let index = |count: &Count| if commands.has_streams() { count.stream } else { 0 };
        for (own, at) in running.extract_if(.., |it| !wanted.contains(&it.1)) {
            // SAFETY: `own` was begun in this subpass, with this index.
            unsafe {
                match index(&counts[at]) {
                    0 => out.emit(vkCmdEndQuery(own.pool, own.first)),
                    index => out.emit(vkCmdEndQueryIndexedEXT(own.pool, own.first, index)),
                }
            };
        }
        for &at in wanted {
            if running.iter().all(|it| it.1 != at) {
                let (count, flags) = (&mut counts[at], vk::QueryControlFlags::empty());
                let own = self.own_queries.take(&commands.gpu, count.pool.kind, views)?;
                // SAFETY: `own` is reset, and no query of its type and index is active.
                unsafe {
                    match index(count) {
                        0 => out.emit(vkCmdBeginQuery(own.pool, own.first, flags)),
                        index => {
                            out.emit(vkCmdBeginQueryIndexedEXT(own.pool, own.first, flags, index))
                        }
                    }
                };
                running.push((own, at));
                count.parts.push(Part::Queries(own));
            }
        }
        Ok(())
    }

    /// Ends the layer's queries. Call it before a subpass ends.
    pub(super) fn stop_counting(&mut self, commands: &Commands) {
        if !self.queries.is_empty() {
            let result = self.count_for(commands, &[]);
            self.check(result);
        }
    }

    /// Adds what was counted to the sums, and makes available the queries that have ended. Call it
    /// outside a pass.
    pub(super) fn add_up_queries(&mut self, commands: &Commands) {
        if self.queries.is_empty() {
            return;
        }
        let is_due = |it: &Count| it.has_ended || !it.parts.is_empty();
        let due: Vec<_> = self.queries.counts.extract_if(.., |it| is_due(it)).collect();
        if !due.is_empty() {
            let result = self.add_up(commands, &due);
            self.check(result);
        }
        let active = due.into_iter().filter(|it| !it.has_ended);
        self.queries.counts.extend(active.map(|it| Count {
            parts: Vec::new(),
            has_sums: true,
            ..it
        }));
    }

    fn add_up(&mut self, commands: &Commands, due: &[Count]) -> VkResult<()> {
        let (handle, calls) = (self.handle, &commands.gpu.calls);
        let length = |count: &Count| count.parts.iter().map(Part::results).sum::<u32>();
        let all = DeviceSize::from(due.iter().map(length).sum::<u32>().max(1));
        // A primitives generated query writes only its first number, so the second stays zero.
        let results = self.scratch.store(&commands.meta, &[], all * RESULT_BYTES)?;
        let (mut offset, flags) =
            (results.offset, vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT);
        let mut counted = Vec::new();
        for part in due.iter().flat_map(|it| &it.parts) {
            let (copy, buffer) = (calls.cmd_copy_query_pool_results, results.buffer);
            match *part {
                Part::Counted(result) => counted.push((result, BufferRange { offset, ..results })),
                // SAFETY: these queries have ended, no pass is active, and `results` has room for all.
                Part::Queries(QueryRange { pool, first, count }) => unsafe {
                    copy(handle, pool, first, count, buffer, offset, RESULT_BYTES, flags);
                    (calls.cmd_reset_query_pool)(handle, pool, first, count);
                },
            }
            offset += DeviceSize::from(part.results()) * RESULT_BYTES;
        }
        self.copy_buffers(counted);
        let shader = (Stages::COMPUTE_SHADER, Access::SHADER_READ | Access::SHADER_WRITE);
        self.memory_barrier((Stages::TRANSFER, Access::TRANSFER_WRITE), shader);
        self.with_condition(None, |it| {
            due.iter().try_fold(0, |first, count| {
                let dispatch = Dispatch {
                    descriptors: &[count.pool.queries, results].map(Descriptor::Buffer),
                    dynamic_offsets: &[],
                    constants: &[count.query, first, length(count), count.has_sums.into()],
                    groups: [1; 3],
                };
                it.dispatch(commands, &ADD_COUNTS, &dispatch)?;
                it.publish((shader.0, Access::SHADER_WRITE));
                VkResult::Ok(first + length(count))
            })
        })?;
        self.restore_compute();
        let ended = due.iter().filter(|it| it.has_ended).map(|it| it.pool.range(it.query, 1));
        let words = ended.map(|it| BufferRange { offset: it.offset + RESULT_BYTES, size: 4, ..it });
        self.fill_queries(commands, words, 1);
        Ok(())
    }

    /// Fills parts of a pool, in order with all else that the layer does to it.
    fn fill_queries(
        &mut self,
        commands: &Commands,
        ranges: impl Iterator<Item = BufferRange>,
        word: u32,
    ) {
        let working = Stages::COMPUTE_SHADER | Stages::TRANSFER;
        let (writes, fill) = (
            Access::SHADER_WRITE | Access::TRANSFER_WRITE,
            (Stages::TRANSFER, Access::TRANSFER_WRITE),
        );
        self.memory_barrier((working, writes), fill);
        for BufferRange { buffer, offset, size } in ranges {
            // SAFETY: no pass is active in `handle`, and the range is of the layer's memory.
            unsafe {
                (commands.gpu.calls.cmd_fill_buffer)(self.handle, buffer, offset, size, word)
            };
        }
        self.memory_barrier(
            fill,
            (working | Stages::HOST, writes | Access::SHADER_READ | Access::HOST_READ),
        );
    }
}

impl Commands {
    fn has_streams(&self) -> bool {
        self.gpu.driver.has(vkmend_policy::Feature::geometryStreams)
    }

    #[inline]
    pub(super) fn stream_pool(&self, pool: vk::QueryPool) -> Option<Arc<StreamPool>> {
        self.objects.keeps_stream_queries().then(|| self.meta.stream_pools.get(pool))?
    }
}
