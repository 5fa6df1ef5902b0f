//! The layer's descriptor set for a draw: the attachments that it reads, and the mends' data.

use std::mem::replace;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Drawing, Words};
use crate::command::Recording;
use crate::meta::memory::BufferRange;
use crate::meta::private_layout::PrivateLayout;
use crate::meta::sets::{Contents, Descriptor, check_mappings};
use crate::pipeline::Failure;
use crate::pipeline::variants::Input;
use crate::vk;

/// The values of per-draw data that a command buffer binds before it pushes the rest. Lavapipe maps
/// memory for each bind with a dynamic offset, and a process has about 65,000 mappings.
const CROWDED: u32 = 16_384;

/// What the last draw used, which spares most draws a new block of data and the hashing.
#[derive(Default)]
pub struct LastSet {
    data: Option<(Words, BufferRange)>,
    /// Where each place takes a set, equal data gets one place.
    places: FxHashMap<Words, BufferRange>,
    set: Option<(SetKey, vk::DescriptorSet)>,
    /// How often the data has changed.
    changes: u32,
}

/// All that the contents of the layer's set depend on, within a subpass: the variant, its extended
/// set and the buffer of its data.
type SetKey = (vk::Pipeline, Option<vk::DescriptorSet>, Option<BufferRange>);

impl LastSet {
    pub(super) fn is_crowded(&self) -> bool {
        self.changes >= CROWDED
    }

    pub fn forget_set(&mut self) {
        self.set = None;
    }
}

impl Drawing<'_> {
    pub(super) fn bind_own_set(&mut self, layout: &PrivateLayout) -> Result<(), Failure> {
        let (block, mut data) = (self.data_block(), None);
        if layout.extras.pushes_data {
            self.push_data(layout, &block);
        } else if !block.is_empty() {
            data = Some(self.store_data(block, layout.room.is_dynamic())?);
        }
        let offset = layout
            .room
            .is_dynamic()
            .then(|| data.as_mut().map_or(0, |it| replace(&mut it.offset, 0) as u32));
        let key = (self.variant.handle, self.recording.bound.graphics.extended_set(layout), data);
        let last = self.recording.last_set.set.filter(|_| self.vertex_storage.is_empty());
        let set = match last.filter(|last| last.0 == key) {
            Some((_, set)) => set,
            None => {
                let inputs =
                    self.variant.inputs.iter().map(|input| Ok((input.binding, self.input(input)?)));
                let data = data.map(|data| Ok((layout.first_binding, Descriptor::Buffer(data))));
                let storage = (layout.first_vertex_storage()..).zip(&self.vertex_storage);
                let storage = storage.map(|(binding, &it)| Ok((binding, Descriptor::Buffer(it))));
                let descriptors =
                    inputs.chain(data).chain(storage).collect::<Result<_, Failure>>()?;
                self.recording.sets.get(
                    &self.commands.meta,
                    &layout.own,
                    Contents { descriptors, extended_set: key.1 },
                )?
            }
        };
        self.recording.last_set.set = Some((key, set));
        self.recording.bound.graphics.bind_own(
            self.commands,
            self.recording.handle,
            layout,
            set,
            offset,
        );
        Ok(())
    }

    fn data_block(&self) -> Words {
        let mut block = Words::from_elem(0, self.variant.data_bytes as usize / 4);
        for rules in &self.variant.rules {
            let words = self.data.iter().filter(|it| it.0 == rules.mend).flat_map(|it| &it.1);
            block[rules.data.clone()].iter_mut().zip(words).for_each(|(to, from)| *to = *from);
        }
        block
    }

    /// Pushes the application's constants with the private layout, and the data after them.
    fn push_data(&self, layout: &PrivateLayout, block: &[u32]) {
        let end = layout.application.push_constants_end() as usize;
        let mut bytes = SmallVec::<[u8; 256]>::from_elem(0, end);
        self.recording.bound.constants.read_graphics(&mut bytes);
        bytes.extend(block.iter().flat_map(|word| word.to_ne_bytes()));
        let (push, stages) =
            (self.commands.next.constants.cmd_push_constants, vk::ShaderStageFlags::ALL_GRAPHICS);
        let (size, values) = (bytes.len() as u32, bytes.as_ptr().cast());
        // SAFETY: `values` has `size` bytes, which lie in the one range that `layout` gives `stages`.
        unsafe { push(self.recording.handle, layout.object.handle, stages, 0, size, values) };
    }

    fn store_data(&mut self, block: Words, dynamic: bool) -> Result<BufferRange, Failure> {
        let Recording { last_set, scratch, .. } = &mut *self.recording;
        if let Some(&(_, range)) = last_set.data.as_ref().filter(|last| last.0 == block) {
            return Ok(range);
        }
        if dynamic {
            check_mappings(&self.commands.gpu, last_set.changes as usize)?;
        }
        let range = match last_set.places.get(&block) {
            Some(&range) => range,
            None => scratch.store(&self.commands.meta, &block, 0)?,
        };
        last_set.places.extend((!dynamic).then(|| (block.clone(), range)));
        last_set.data = Some((block, range));
        last_set.changes = last_set.changes.saturating_add(1);
        Ok(range)
    }

    fn input(&self, &Input { place, .. }: &Input) -> Result<Descriptor, Failure> {
        let found = self.recording.readable().and_then(|pass| pass.attachment(place));
        let (layout, view) = found.ok_or("it reads an attachment that its pass lacks")?;
        Ok(Descriptor::Image(view.reader(&self.commands.gpu, place.aspect())?, layout))
    }
}
