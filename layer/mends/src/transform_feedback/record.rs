//! Builds the record of one drawing command. record.glsl has the same layout.

use vkmend::transform_feedback::{BUFFERS, Captures, record::*};
use vkmend_runtime::draw::Draw;
use vkmend_runtime::feedback::{Counter, Feedback};
use vkmend_runtime::{BufferRange, Failure, Recorder, vk};

use crate::topology::Assembly;

// For each buffer: its stride if it is written and bound, its size, its stream, the word of its
// descriptor at which it begins, and its counter before and after the command.
const STRIDES: u32 = FREE;
const SIZES: u32 = STRIDES + 4;
const STREAMS: u32 = SIZES + 4;
const BIASES: u32 = STREAMS + 4;
const COUNTERS: u32 = BIASES + 4;
const NEW_COUNTERS: u32 = COUNTERS + 4;
/// The most draws that the command makes, and the number in its count buffer.
const DRAWS: u32 = NEW_COUNTERS + 4;
const DRAW_COUNT: u32 = DRAWS + 1;
/// The word of conditional rendering, and whether it is inverted.
const CONDITION: u32 = DRAWS + 2;
const IS_INVERTED: u32 = DRAWS + 3;
/// The words from one draw's arguments to the next one's.
const ARGUMENT_WORDS: u32 = DRAWS + 4;
/// The word in which the indices end, if they do not fill it.
const LAST_INDICES: u32 = DRAWS + 5;
/// For each stream, how many primitives were written and needed, in 64 bits each.
const COUNTS: u32 = DRAWS + 8;

/// The arguments of a command's draws.
#[derive(Clone, Copy)]
pub enum Arguments<'a> {
    Direct(&'a [Draw]),
    /// So many draws, so many bytes apart, and the word that may say that there are fewer.
    Indirect {
        range: BufferRange,
        draws: u32,
        stride: u32,
        count: Option<BufferRange>,
    },
}

/// A record that the host is filling.
pub struct Record {
    words: Vec<u32>,
    /// What the GPU must copy into it, each with the word that it goes to.
    copies: Vec<(BufferRange, u32)>,
    assembly: Assembly,
    /// The descriptor of each buffer that is written and bound.
    pub descriptors: [Option<BufferRange>; BUFFERS],
}

impl Record {
    pub fn new(
        recorder: &dyn Recorder,
        feedback: &Feedback,
        captures: &Captures,
        assembly: Assembly,
    ) -> Self {
        let words = vec![0; HEADER_WORDS as usize];
        let mut this = Self { words, copies: Vec::new(), assembly, descriptors: [None; BUFFERS] };
        let Assembly { size, step, corners, order, centre } = assembly;
        this.fill([
            (SIZE, size),
            (STEP, step),
            (CORNERS, corners),
            (ORDER, order),
            (CENTRE, centre),
        ]);
        for (at, captured) in (0..).zip(captures) {
            let Some(captured) = captured else { continue };
            let bound = feedback.buffers[at as usize];
            let range = bound.map(|it| recorder.storage_range(it.buffer, it.offset));
            this.descriptors[at as usize] = range;
            let Some((bound, range)) = bound.zip(range) else { continue };
            let bias = bound.offset - range.offset;
            this.words[BOUND as usize] |= 1 << at;
            this.fill([
                (STRIDES + at, captured.stride),
                (SIZES + at, bound.size.min(range.size.saturating_sub(bias)) as u32),
                (STREAMS + at, captured.stream),
                (BIASES + at, (bias / 4) as u32),
            ]);
            match feedback.counters[at as usize] {
                Counter::Known(bytes) => this.fill([(COUNTERS + at, bytes)]),
                Counter::At(word) => this.copies.push((word, COUNTERS + at)),
            }
        }
        match feedback.condition {
            Some((word, is_inverted)) => {
                this.copies.push((word, CONDITION));
                this.fill([(IS_INVERTED, is_inverted.into())]);
            }
            None => this.fill([(CONDITION, 1)]),
        }
        this
    }

    fn fill<const N: usize>(&mut self, fields: [(u32, u32); N]) {
        fields.into_iter().for_each(|(field, value)| self.words[field as usize] = value);
    }

    fn get(&self, field: u32) -> u32 {
        self.words[field as usize]
    }

    /// The buffers that are written and bound.
    fn written(&self) -> impl Iterator<Item = u32> + use<> {
        let bound = self.get(BOUND);
        (0..BUFFERS as u32).filter(move |at| bound >> at & 1 != 0)
    }

    /// How many primitives of a vertex shader fit. A counter that only the GPU knows counts as zero.
    pub fn room(&self) -> u32 {
        let room = |at| {
            let left = self.get(SIZES + at).saturating_sub(self.get(COUNTERS + at));
            left / self.get(STRIDES + at).max(1) / self.assembly.corners.max(1)
        };
        self.written().map(room).min().unwrap_or(u32::MAX)
    }

    pub fn writes_nothing(&self) -> bool {
        self.get(BOUND) == 0
    }

    /// Whether the host knows the counters and the condition.
    pub fn is_known(&self) -> bool {
        self.copies.is_empty()
    }

    /// Describes a vertex shader's hash table, and the [end](super::indexed::Indices::last_word) of
    /// the indices that it is made from.
    pub fn set_table(&mut self, heads: u32, last_word: Option<BufferRange>) {
        self.fill([(ENTRIES, heads)]);
        self.copies.extend(last_word.map(|word| (word, LAST_INDICES)));
    }

    /// Does for draws without indices what place_vertices.comp does. It must be [known](Self::is_known).
    pub fn place(&mut self, draws: &[Draw]) {
        let (room, mut needed) = (u64::from(self.room()), 0_u64);
        for draw in draws {
            let (primitives, before) =
                (self.assembly.primitives(draw.count), needed.min(room) as u32);
            needed = needed.saturating_add(u64::from(primitives) * u64::from(draw.instances));
            let (written, at) = (needed.min(room) as u32 - before, self.words.len() as u32);
            self.words.extend([0; DRAW_WORDS as usize]);
            self.fill([
                (at + FIRST_VERTEX, draw.first),
                (at + FIRST_INSTANCE, draw.first_instance),
                (at + PRIMITIVES, primitives),
                (at + INSTANCES, written.div_ceil(primitives.max(1))),
                (at + WRITTEN, written),
                (at + WRITTEN_BEFORE, before),
            ]);
        }
        let written = needed.min(room) as u32;
        self.fill([
            (COUNTS, written),
            (COUNTS + 2, needed as u32),
            (COUNTS + 3, (needed >> 32) as u32),
        ]);
        for at in self.written() {
            let counter = self.get(COUNTERS + at);
            self.fill([
                (STARTS + at, self.get(BIASES + at) + counter / 4),
                (
                    NEW_COUNTERS + at,
                    counter + written * self.assembly.corners * self.get(STRIDES + at),
                ),
            ]);
        }
    }

    /// Leaves the draws to a kernel, and gives it their arguments.
    pub fn leave_to_kernel(&mut self, arguments: Arguments) -> Result<(), Failure> {
        let (draws, stride) = match arguments {
            Arguments::Direct(draws) => (draws.len() as u32, 5),
            Arguments::Indirect { draws, stride, .. } => (draws, stride / 4),
        };
        self.fill([(DRAWS, draws), (DRAW_COUNT, draws), (ARGUMENT_WORDS, stride)]);
        self.grow(u64::from(draws) * u64::from(DRAW_WORDS))?;
        match arguments {
            Arguments::Direct(draws) => self.words.extend(draws.iter().flat_map(|it| {
                let fourth = it.vertex_offset.map_or(it.first_instance, i32::cast_unsigned);
                [it.count, it.instances, it.first, fourth, it.first_instance]
            })),
            Arguments::Indirect { range, count, .. } => {
                self.copies.push((range, self.words.len() as u32));
                self.copies.extend(count.map(|word| (word, DRAW_COUNT)));
                self.grow(range.size / 4)?;
            }
        }
        Ok(())
    }

    fn grow(&mut self, words: u64) -> Result<(), Failure> {
        /// With as many, a record fills the least `maxStorageBufferRange` that Vulkan allows.
        const MOST: u64 = 1 << 25;
        let all = Some(self.words.len() as u64 + words).filter(|&it| it <= MOST);
        self.words.resize(all.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)? as usize, 0);
        Ok(())
    }

    /// Puts it in memory, and moves the counters and the queries on past the command. Returns where it
    /// is, and the copies that must come before its first kernel.
    pub fn store(
        &self,
        recorder: &mut dyn Recorder,
        feedback: &Feedback,
        is_placed: bool,
    ) -> Result<(BufferRange, Vec<[BufferRange; 2]>), Failure> {
        let place = recorder.store(&self.words)?;
        let part = |word: u32, size| BufferRange {
            offset: place.offset + 4 * u64::from(word),
            size,
            ..place
        };
        let mut counters = feedback.counters;
        for at in self.written() {
            counters[at as usize] = match is_placed {
                true => Counter::Known(self.get(NEW_COUNTERS + at)),
                false => Counter::At(part(NEW_COUNTERS + at, 4)),
            };
        }
        recorder.advance_feedback(counters, part(COUNTS, 64));
        Ok((place, self.copies.iter().map(|&(from, word)| [from, part(word, from.size)]).collect()))
    }
}
