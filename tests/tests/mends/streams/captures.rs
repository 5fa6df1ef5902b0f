//! Four transform feedback buffers with their counters, and queries on streams.

use std::fmt::Debug;
use std::ptr::null;

use ash::ext::transform_feedback::Device as Table;
use bytemuck::Pod;
use vk::{BufferUsageFlags as Usage, QueryResultFlags as Flags};
use vkmend_tests::*;

/// What a buffer holds where nothing was captured.
const UNWRITTEN: i32 = -1;

pub struct Captures<'a> {
    gpu: &'a Gpu,
    pub table: Table,
    pub buffers: [Buffer; 4],
    /// A word for each buffer.
    pub counters: Buffer,
}

impl<'a> Captures<'a> {
    /// Each buffer has room for that many words.
    pub fn new(gpu: &'a Gpu, words: [usize; 4]) -> Self {
        let usage = Usage::VERTEX_BUFFER | Usage::TRANSFORM_FEEDBACK_BUFFER_EXT;
        let counting = Usage::INDIRECT_BUFFER | Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT;
        Self {
            gpu,
            table: Table::new(&gpu.instance, &gpu.device),
            buffers: words.map(|words| gpu.buffer_for(usage, &vec![UNWRITTEN; words])),
            counters: gpu.buffer_for(counting, &[0; 4]),
        }
    }

    /// Captures `draws` after what the counters say that the buffers hold.
    pub fn append(&self, cmd: Cmd, draws: impl FnOnce()) {
        self.capture(cmd, 0, true, draws);
    }

    /// Captures `draws` at the start of the buffers.
    pub fn start(&self, cmd: Cmd, draws: impl FnOnce()) {
        self.capture(cmd, 0, false, draws);
    }

    /// Binds each buffer from that `offset` on, and reads the counters if it `resumes`.
    pub fn capture(&self, cmd: Cmd, offset: u64, resumes: bool, draws: impl FnOnce()) {
        let read = 4 * u32::from(resumes);
        let (table, counters, places) = (self.table.fp(), [self.counters.handle; 4], [0, 4, 8, 12]);
        let (buffers, starts) = (self.buffers.map(|it| it.handle), [offset; 4]);
        let (bind, counters) = (table.cmd_bind_transform_feedback_buffers_ext, counters.as_ptr());
        // SAFETY: each array has four elements.
        unsafe {
            bind(cmd.handle, 0, 4, buffers.as_ptr(), starts.as_ptr(), null());
            (table.cmd_begin_transform_feedback_ext)(
                cmd.handle,
                0,
                read,
                counters,
                places.as_ptr(),
            );
            draws();
            (table.cmd_end_transform_feedback_ext)(cmd.handle, 0, 4, counters, places.as_ptr());
        }
    }

    /// What each buffer has captured, which must be as much as its counter says.
    #[track_caller]
    pub fn read(&self) -> [Vec<i32>; 4] {
        let captured = self.buffers.map(|buffer| {
            let words = self.gpu.read_buffer::<i32>(&buffer);
            words.into_iter().filter(|&it| it != UNWRITTEN).collect::<Vec<_>>()
        });
        let bytes = captured.each_ref().map(|it| it.len() as u32 * 4);
        assert_eq!(self.gpu.read_buffer::<u32>(&self.counters), bytes, "{captured:?}");
        captured
    }
}

/// A query for each of four streams.
pub struct StreamQueries<'a> {
    gpu: &'a Gpu,
    table: Table,
    pub pool: vk::QueryPool,
    /// The numbers in one result.
    values: usize,
}

impl<'a> StreamQueries<'a> {
    /// Of the primitives that transform feedback has written, and has needed room for.
    pub fn written(gpu: &'a Gpu) -> Self {
        Self::new(gpu, vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT, 2)
    }

    pub fn generated(gpu: &'a Gpu) -> Self {
        Self::new(gpu, vk::QueryType::PRIMITIVES_GENERATED_EXT, 1)
    }

    fn new(gpu: &'a Gpu, kind: vk::QueryType, values: usize) -> Self {
        let info = vk::QueryPoolCreateInfo::default().query_type(kind).query_count(4);
        // SAFETY: `info` has no pointers.
        let pool = unsafe { gpu.device.create_query_pool(&info, None) }.unwrap();
        let pool = gpu.own(pool, ash::Device::destroy_query_pool);
        let queries = Self { gpu, table: Table::new(&gpu.instance, &gpu.device), pool, values };
        gpu.run(|cmd| queries.reset(cmd));
        queries
    }

    pub fn reset(&self, cmd: Cmd) {
        // SAFETY: the pool has four queries.
        unsafe { self.gpu.device.cmd_reset_query_pool(cmd.handle, self.pool, 0, 4) };
    }

    /// Has the queries of `streams` active during `commands`.
    pub fn count(&self, cmd: Cmd, streams: &[u32], commands: impl FnOnce()) {
        let (table, flags) = (self.table.fp(), vk::QueryControlFlags::empty());
        // SAFETY: the pool has a query for each stream.
        unsafe {
            for &at in streams {
                (table.cmd_begin_query_indexed_ext)(cmd.handle, self.pool, at, flags, at);
            }
            commands();
            for &at in streams {
                (table.cmd_end_query_indexed_ext)(cmd.handle, self.pool, at, at);
            }
        }
    }

    /// The result of each query, or nothing if it is not available. The host and a copy must agree
    /// at both widths, and write no value of a query that is not available.
    #[track_caller]
    pub fn read(&self) -> [Vec<u32>; 4] {
        let narrow = self.read_as(Flags::empty(), 77_u32);
        assert_eq!(self.read_as(Flags::TYPE_64, 77_u64), narrow.map(|it| it.map(u64::from)));
        narrow.map(|result| match result.split_at(self.values) {
            (values, [0, ..]) => {
                assert!(values.iter().all(|&it| it == 77), "{values:?}");
                Vec::new()
            }
            (values, _) => values.to_vec(),
        })
    }

    #[track_caller]
    fn read_as<T: Pod + PartialEq + Debug>(&self, width: Flags, unwritten: T) -> [[T; 3]; 4] {
        let (device, pool, flags) = (&self.gpu.device, self.pool, width | Flags::WITH_AVAILABILITY);
        let mut results = [[unwritten; 3]; 4];
        let (copy, stride) = (self.gpu.buffer(&results), size_of::<[T; 3]>() as u64);
        self.gpu.run(|cmd| {
            record!(cmd, cmd_copy_query_pool_results(pool, 0, 4, copy.handle, 0, stride, flags))
        });
        // SAFETY: `results` has three words for each query.
        _ = unsafe { device.get_query_pool_results(pool, 0, &mut results, flags) };
        // Lavapipe's own copy writes zeros for a query that is not available.
        let copied = self.gpu.read_buffer::<[T; 3]>(&copy);
        for (copied, result) in copied.iter().zip(&results).filter(|_| self.gpu.setup().mend) {
            assert_eq!(copied[..=self.values], result[..=self.values]);
        }
        results
    }
}
