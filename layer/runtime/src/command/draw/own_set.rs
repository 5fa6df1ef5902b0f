//! The layer's descriptor set for a draw: the attachments that it reads, and the mends' data.

use std::mem::replace;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Drawing, Words};
use crate::command::Recording;
use crate::meta::memory::BufferRange;
use crate::meta::private_layout::OwnSetLayout;
use crate::meta::private_layout::PrivateLayout;
use crate::meta::sets::{Contents, Descriptor, check_mappings};
use crate::objects::attachments::Place;
use crate::pipeline::Failure;
use crate::pipeline::variants::Input;
use crate::vk;

/// What the last draw used, which spares most draws a new block of data and the hashing.
#[derive(Default)]
pub struct LastSet {
    data: Option<(Words, BufferRange)>,
    /// Where each place takes a set, equal data gets one place.
    places: FxHashMap<Words, BufferRange>,
    set: Option<(SetKey, vk::DescriptorSet)>,
    /// The attachments in that set, in the order of its bindings.
    inputs: SmallVec<[Place; 4]>,
    /// How often the data has changed.
    changes: u32,
}

/// With its attachments, all that the contents of the layer's set depend on within a subpass: its
/// layout, the set that it extends, and the buffer of its data.
type SetKey = (vk::DescriptorSetLayout, Option<vk::DescriptorSet>, Option<BufferRange>);

impl LastSet {
    pub fn forget_set(&mut self) {
        self.set = None;
    }
}

impl Drawing<'_> {
    /// Gives the driver the sets and the push constants of a private layout.
    #[inline(always)]
    pub(super) fn bind_own(&mut self, layout: &PrivateLayout) -> Result<(), Failure> {
        let mut data = None;
        if layout.extras.pushes_data {
            let block = self.data_block();
            self.recording.bound.constants.send_with_data(&mut self.recording.out, layout, &block);
        } else {
            self.recording.bound.constants.restore(&mut self.recording.out);
            if self.variant.data_bytes > 0 {
                data = Some(self.store_data(self.data_block(), layout.room.is_dynamic())?);
            }
        }
        let offset = layout
            .room
            .is_dynamic()
            .then(|| data.as_mut().map_or(0, |it| replace(&mut it.offset, 0) as u32));
        let own = match &layout.own {
            Some(own) => Some((self.own_set(layout, own, data)?, offset)),
            None => None,
        };
        self.recording.bound.graphics.send_private(&mut self.recording.out, layout, own);
        Ok(())
    }

    #[inline(always)]
    fn own_set(
        &mut self,
        layout: &PrivateLayout,
        own: &Arc<OwnSetLayout>,
        data: Option<BufferRange>,
    ) -> Result<vk::DescriptorSet, Failure> {
        let extended_set = own
            .extended_set
            .as_ref()
            .and_then(|_| self.recording.bound.graphics.extended_set(layout));
        let (key, last, inputs) = (
            (own.object.handle, extended_set, data),
            &self.recording.last_set,
            &self.variant.inputs,
        );
        let has_inputs = || {
            inputs.len() == last.inputs.len()
                && inputs.iter().zip(&last.inputs).all(|(a, b)| a.place == *b)
        };
        match last.set {
            Some((known, set))
                if known == key && has_inputs() && self.vertex_storage.is_empty() =>
            {
                Ok(set)
            }
            _ => self.find_set(layout, own, key),
        }
    }

    #[inline(never)]
    fn find_set(
        &mut self,
        layout: &PrivateLayout,
        own: &Arc<OwnSetLayout>,
        key: SetKey,
    ) -> Result<vk::DescriptorSet, Failure> {
        let inputs =
            self.variant.inputs.iter().map(|input| Ok((input.binding, self.input(input)?)));
        let data = key.2.map(|data| Ok((layout.first_binding, Descriptor::Buffer(data))));
        let storage = (layout.first_vertex_storage()..).zip(&self.vertex_storage);
        let storage = storage.map(|(binding, &it)| Ok((binding, Descriptor::Buffer(it))));
        let descriptors = inputs.chain(data).chain(storage).collect::<Result<_, Failure>>()?;
        let Recording { sets, last_set, .. } = &mut *self.recording;
        let set =
            sets.get(&self.commands.meta, own, Contents { descriptors, extended_set: key.1 })?;
        last_set.set = Some((key, set));
        last_set.inputs = self.variant.inputs.iter().map(|it| it.place).collect();
        Ok(set)
    }

    fn data_block(&self) -> Words {
        let mut block = Words::from_elem(0, self.variant.data_bytes as usize / 4);
        for rules in &self.variant.rules {
            let words = self.data.iter().filter(|it| it.0 == rules.mend).flat_map(|it| &it.1);
            block[rules.data.clone()].iter_mut().zip(words).for_each(|(to, from)| *to = *from);
        }
        block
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
