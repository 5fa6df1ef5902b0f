//! The layer's descriptor set for a draw: the attachments that it reads, and the mends' data.

use std::mem::replace;

use rustc_hash::FxHashMap;

use super::{Drawing, Words};
use crate::command::Recording;
use crate::meta::memory::BufferRange;
use crate::meta::private_layout::PrivateLayout;
use crate::meta::sets::{Contents, Descriptor};
use crate::objects::attachments::allows_reads;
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
}

/// All that the contents of the layer's set depend on, within a subpass: the variant, its host and
/// the buffer of its data.
type SetKey = (vk::Pipeline, Option<vk::DescriptorSet>, Option<BufferRange>);

impl LastSet {
    pub fn forget_set(&mut self) {
        self.set = None;
    }
}

impl Drawing<'_> {
    pub(super) fn bind_own_set(&mut self, layout: &PrivateLayout) -> Result<(), Failure> {
        let mut data = self.store_data(layout.room.is_dynamic())?;
        let offset = layout
            .room
            .is_dynamic()
            .then(|| data.as_mut().map_or(0, |it| replace(&mut it.offset, 0) as u32));
        let key = (self.variant.handle, self.recording.bound.graphics.host(layout), data);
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
                    Contents { descriptors, host: key.1 },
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

    fn store_data(&mut self, dynamic: bool) -> Result<Option<BufferRange>, Failure> {
        let mut block = Words::from_elem(0, self.variant.data_bytes as usize / 4);
        for rules in &self.variant.rules {
            let words = self.data.iter().filter(|it| it.0 == rules.mend).flat_map(|it| &it.1);
            block[rules.data.clone()].iter_mut().zip(words).for_each(|(to, from)| *to = *from);
        }
        if block.is_empty() {
            return Ok(None);
        }
        let Recording { last_set, scratch, .. } = &mut *self.recording;
        if let Some(&(_, range)) = last_set.data.as_ref().filter(|last| last.0 == block) {
            return Ok(Some(range));
        }
        let range = match last_set.places.get(&block) {
            Some(&range) => range,
            None => scratch.store(&self.commands.meta, &block, 0)?,
        };
        last_set.places.extend((!dynamic).then(|| (block.clone(), range)));
        last_set.data = Some((block, range));
        Ok(Some(range))
    }

    fn input(&self, &Input { place, .. }: &Input) -> Result<Descriptor, Failure> {
        let refuse = |why| Failure::Refused(format!("it cannot read {place}: {why}"));
        let found = self.recording.readable().and_then(|pass| {
            let target = pass.subpass.target(place)?;
            Some((target.layout, pass.views.get(target.slot)?.as_ref()?))
        });
        let (layout, view) = found.ok_or_else(|| refuse("the pass has no such attachment"))?;
        if let Some(why) = view.unreadable() {
            return Err(refuse(why));
        }
        if !allows_reads(layout, place.aspect()) {
            return Err(refuse(
                "its layout allows reading only the other aspect; use GENERAL or a plain attachment layout",
            ));
        }
        Ok(Descriptor::Image(view.reader(&self.commands.gpu, place.aspect())?, layout))
    }
}
