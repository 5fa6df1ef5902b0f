//! Every way to draw directly, as data.

use vk::PrimitiveTopology as T;
use vkmend_tests::*;

pub const RESTART: u16 = u16::MAX;

#[derive(Clone, Debug, Default)]
pub struct Draw {
    /// The first vertex or index and the count of each part. Several make a multi-draw.
    pub parts: Vec<(u32, u32)>,
    /// Empty for a draw that is not indexed.
    pub indices: Vec<u16>,
    pub index_bytes: usize,
    pub vertex_offset: i32,
    pub instances: std::ops::Range<u32>,
}

pub fn direct(first: u32, count: u32) -> Draw {
    Draw { parts: vec![(first, count)], instances: 0..1, index_bytes: 2, ..Draw::default() }
}

pub fn indexed(indices: &[u16]) -> Draw {
    let padded = [&[0, 0], indices].concat();
    Draw { indices: padded, vertex_offset: 2, ..direct(2, indices.len() as u32) }
}

impl Draw {
    pub fn primitives(&self, topology: T) -> usize {
        let part = |&(first, count): &(u32, u32)| match self.indices.is_empty() {
            true => primitives(topology, count),
            false => (self.indices[first as usize..][..count as usize].split(|&it| it == RESTART))
                .map(|run| primitives(topology, run.len() as u32))
                .sum(),
        };
        self.parts.iter().map(part).sum::<usize>() * self.instances.len()
    }

    fn bind_indices(&self, cmd: Cmd) {
        let gpu = cmd.gpu;
        if !self.indices.is_empty() {
            // One index of padding, so that the binding has an offset.
            let widened = [0].iter().chain(&self.indices).map(|&it| i32::from(it as i16));
            let bytes: Vec<_> = widened
                .flat_map(|it| it.to_le_bytes().into_iter().take(self.index_bytes))
                .collect();
            let index_type = match self.index_bytes {
                1 => vk::IndexType::UINT8_EXT,
                2 => vk::IndexType::UINT16,
                _ => vk::IndexType::UINT32,
            };
            let (buffer, offset) = (gpu.buffer(&bytes).handle, self.index_bytes as u64);
            record!(cmd, cmd_bind_index_buffer(buffer, offset, index_type));
        }
    }

    pub fn record(&self, cmd: Cmd) {
        let (count, first) = (self.instances.len() as u32, self.instances.start);
        self.bind_indices(cmd);
        match (&self.parts[..], self.indices.is_empty()) {
            (&[(start, size)], true) => record!(cmd, cmd_draw(size, count, start, first)),
            (&[(start, size)], false) => {
                record!(cmd, cmd_draw_indexed(size, count, start, self.vertex_offset, first));
            }
            _ => self.record_multi(cmd),
        }
    }

    /// The same parts from a buffer.
    pub fn record_indirect(&self, cmd: Cmd) {
        let (count, first) = (self.instances.len() as u32, self.instances.start);
        let record = |(at, &(start, size)): (u32, _)| match self.indices.is_empty() {
            true => [size, count, start, first, 0],
            false => [size, count, start, (self.vertex_offset as u32).wrapping_sub(at), first],
        };
        let records: Vec<_> = (0..).zip(&self.parts).map(record).collect();
        let (buffer, parts) = (cmd.gpu.buffer(&records).handle, records.len() as u32);
        self.bind_indices(cmd);
        if self.indices.is_empty() {
            record!(cmd, cmd_draw_indirect(buffer, 0, parts, 20));
        } else {
            record!(cmd, cmd_draw_indexed_indirect(buffer, 0, parts, 20));
        }
    }

    fn record_multi(&self, cmd: Cmd) {
        let table = ash::ext::multi_draw::Device::new(&cmd.gpu.instance, &cmd.gpu.device);
        let (count, first) = (self.instances.len() as u32, self.instances.start);
        // Both kinds of record start with these members, and the stride is larger than either.
        let records: Vec<_> = (0..)
            .zip(&self.parts)
            .map(|(at, &(start, size))| {
                [start, size, (self.vertex_offset as u32).wrapping_sub(at), 0]
            })
            .collect();
        let (parts, list) = (records.len() as u32, records.as_ptr());
        // SAFETY: `list` has that many records of 16 bytes.
        unsafe {
            if self.indices.is_empty() {
                (table.fp().cmd_draw_multi_ext)(cmd.handle, parts, list.cast(), count, first, 16);
            } else {
                let (draw, offset) = (table.fp().cmd_draw_multi_indexed_ext, std::ptr::null());
                draw(cmd.handle, parts, list.cast(), count, first, 16, offset);
            }
        }
    }
}

pub fn primitives(topology: T, vertices: u32) -> usize {
    let vertices = vertices as usize;
    match topology {
        T::POINT_LIST => vertices,
        T::LINE_LIST => vertices / 2,
        T::LINE_STRIP => vertices.saturating_sub(1),
        T::TRIANGLE_LIST => vertices / 3,
        T::LINE_LIST_WITH_ADJACENCY => vertices / 4,
        T::LINE_STRIP_WITH_ADJACENCY => vertices.saturating_sub(3),
        T::TRIANGLE_LIST_WITH_ADJACENCY => vertices / 6,
        T::TRIANGLE_STRIP_WITH_ADJACENCY => vertices.saturating_sub(4) / 2,
        _ => vertices.saturating_sub(2),
    }
}
