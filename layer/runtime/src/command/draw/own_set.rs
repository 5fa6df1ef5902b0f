//! The layer's descriptor set for a draw: the attachments that it reads, and the mends' data.

use std::mem::replace;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Words;
use crate::command::{Commands, Recording};
use crate::meta::memory::BufferRange;
use crate::meta::private_layout::OwnSetLayout;
use crate::meta::private_layout::PrivateLayout;
use crate::meta::sets::{Contents, Descriptor, check_mappings};
use crate::pipeline::Failure;
use crate::pipeline::variants::{Input, Variant};
use crate::vk;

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

/// All that the contents of the layer's set depend on within a subpass.
#[derive(Clone, Copy)]
struct SetKey {
    layout: vk::DescriptorSetLayout,
    input_order: u64,
    extended_set: Option<vk::DescriptorSet>,
    data: Option<BufferRange>,
}

impl SetKey {
    #[inline(always)]
    fn is(&self, other: &Self) -> bool {
        (self.layout, self.input_order) == (other.layout, other.input_order)
            && (self.extended_set, self.data) == (other.extended_set, other.data)
    }
}

impl LastSet {
    pub fn forget_set(&mut self) {
        self.set = None;
    }
}

/// What the mends have given for one draw.
#[derive(Clone, Copy, Default)]
pub struct Supplied<'a> {
    pub data: &'a [u32],
    /// In the order of their bindings.
    pub vertex_storage: &'a [BufferRange],
}

impl Recording {
    /// Gives the driver the sets and the push constants of a variant's private layout.
    #[inline(always)]
    pub(super) fn bind_own(
        &mut self,
        commands: &Commands,
        variant: &Variant,
        layout: &PrivateLayout,
        supplied: Supplied,
    ) -> Result<(), Failure> {
        let mut data = None;
        if layout.extras.pushes_data {
            self.bound.constants.send_with_data(&mut self.out, layout, supplied.data);
        } else {
            self.bound.constants.restore(&mut self.out);
            if !supplied.data.is_empty() {
                data = Some(self.store_data(commands, supplied.data, layout.room.is_dynamic())?);
            }
        }
        let Some(own) = &layout.own else {
            self.bound.graphics.send_private(&mut self.out, layout, None);
            return Ok(());
        };
        let offset = layout
            .room
            .is_dynamic()
            .then(|| data.as_mut().map_or(0, |it| replace(&mut it.offset, 0) as u32));
        let extended_set =
            own.extended_set.as_ref().and_then(|_| self.bound.graphics.extended_set(layout));
        let key = SetKey {
            layout: own.object.handle,
            input_order: variant.input_order,
            extended_set,
            data,
        };
        let set = match &self.last_set.set {
            Some((known, set)) if known.is(&key) && supplied.vertex_storage.is_empty() => *set,
            _ => self.find_set(commands, (variant, layout, own), supplied, key)?,
        };
        self.bound.graphics.send_private(&mut self.out, layout, Some((set, offset)));
        Ok(())
    }

    #[inline(never)]
    fn find_set(
        &mut self,
        commands: &Commands,
        (variant, layout, own): (&Variant, &PrivateLayout, &Arc<OwnSetLayout>),
        supplied: Supplied,
        key @ SetKey { extended_set, data, .. }: SetKey,
    ) -> Result<vk::DescriptorSet, Failure> {
        let inputs =
            variant.inputs.iter().map(|input| Ok((input.binding, self.input(commands, input)?)));
        let data = data.map(|data| Ok((layout.first_binding, Descriptor::Buffer(data))));
        let storage = (layout.first_vertex_storage()..).zip(supplied.vertex_storage);
        let storage = storage.map(|(binding, &it)| Ok((binding, Descriptor::Buffer(it))));
        let descriptors = inputs.chain(data).chain(storage).collect::<Result<_, Failure>>()?;
        let set = self.sets.get(&commands.meta, own, Contents { descriptors, extended_set })?;
        self.last_set.set = Some((key, set));
        Ok(set)
    }

    fn store_data(
        &mut self,
        commands: &Commands,
        block: &[u32],
        dynamic: bool,
    ) -> Result<BufferRange, Failure> {
        let Self { last_set, scratch, .. } = self;
        if let Some(&(_, range)) = last_set.data.as_ref().filter(|last| *last.0 == *block) {
            return Ok(range);
        }
        if dynamic {
            check_mappings(&commands.gpu, last_set.changes as usize)?;
        }
        let range = match last_set.places.get(block) {
            Some(&range) => range,
            None => scratch.store(&commands.meta, block, 0)?,
        };
        last_set.places.extend((!dynamic).then(|| (block.into(), range)));
        last_set.data = Some((block.into(), range));
        last_set.changes = last_set.changes.saturating_add(1);
        Ok(range)
    }

    fn input(
        &self,
        commands: &Commands,
        &Input { place, .. }: &Input,
    ) -> Result<Descriptor, Failure> {
        let found = self.readable().and_then(|pass| pass.attachment(place));
        let (layout, view) = found.ok_or("it reads an attachment that its pass lacks")?;
        Ok(Descriptor::Image(view.reader(&commands.gpu, place.aspect())?, layout))
    }
}
