//! What the application bound to each set number, so that it can be put back.
//!
//! Binding the layer's set disturbs whatever is bound at or above its number, and anything below
//! that came with an incompatible layout. Nothing is put back until a draw needs it.

use super::Recording;
use super::held::HeldLayouts;
use super::push::{self, Pushed};
use crate::fetch::Fetch;
use crate::fetch::descriptors::{Extended, Layout};
use crate::vk::{self, Handle, PipelineBindPoint as BindPoint};

#[derive(Clone, Copy, Default)]
pub enum Bound {
    #[default]
    Nothing,
    Set(vk::DescriptorSet),
    Pushed,
    InBuffer(u32, vk::DeviceSize),
    EmbeddedSamplers,
}

impl Bound {
    pub fn in_buffers(buffers: &[u32], offsets: &[vk::DeviceSize]) -> impl Iterator<Item = Self> {
        buffers.iter().zip(offsets).map(|(&buffer, &offset)| Self::InBuffer(buffer, offset))
    }
}

#[derive(Clone, Default)]
struct Slot {
    bound: Bound,
    layout: vk::PipelineLayout,
    /// Of two incompatible bindings, the later one stands.
    time: u64,
    offsets: Vec<u32>,
    pushed: Vec<Pushed>,
}

#[derive(Clone, Default)]
pub struct Bindings {
    point: BindPoint,
    pub layouts: HeldLayouts,
    slots: Vec<Slot>,
    time: u64,
    /// The layer's set, while it is certainly still bound.
    own: Option<Own>,
    /// From this number up, the driver may not have what `slots` say.
    disturbed: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
struct Own {
    /// The application's layout that it extends.
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
    /// Sets below this can be bound again without harm to it.
    safe_below: usize,
}

impl Bindings {
    pub fn at(point: BindPoint) -> Self {
        Self { point, ..Self::default() }
    }

    #[inline(always)]
    pub fn is_clear(&self) -> bool {
        self.disturbed.is_none() && self.own.is_none()
    }

    pub fn clear(&mut self) {
        for slot in &mut self.slots {
            (slot.bound, slot.layout) = Default::default();
        }
        (self.own, self.disturbed) = (None, None);
    }

    #[cold]
    fn grow(&mut self, number: usize) {
        self.slots.resize_with(number + 1, Slot::default);
    }

    #[inline(always)]
    fn bind(&mut self, number: usize, layout: vk::PipelineLayout, bound: Bound) -> &mut Slot {
        if number >= self.slots.len() {
            self.grow(number);
        }
        let slot = &mut self.slots[number];
        if let Some(own) = self.own
            && (own.layout != layout || slot.layout != layout || number >= own.safe_below)
        {
            self.own = None;
        }
        self.time += 1;
        (slot.bound, slot.layout, slot.time) = (bound, layout, self.time);
        slot.offsets.clear();
        slot
    }

    /// The usual case of binding sets for graphics: nothing of the layer's is bound, and the notes
    /// fit where the last ones were. After false, binding in full overwrites whatever it did.
    #[inline(always)]
    pub fn try_bind_sets(
        &mut self,
        layout: vk::PipelineLayout,
        first: u32,
        sets: &[vk::DescriptorSet],
        mut offsets: &[u32],
    ) -> bool {
        let (None, Some(counts)) = (self.own, self.layouts.recent(layout)) else { return false };
        for (number, &set) in (first as usize..).zip(sets) {
            let Some((slot, &count)) = self.slots.get_mut(number).zip(counts.get(number)) else {
                return false;
            };
            if slot.offsets.len() != count as usize || set.is_null() {
                return false;
            }
            for kept in &mut slot.offsets {
                let Some(&offset) = offsets.split_off_first() else { return false };
                *kept = offset;
            }
            self.time += 1;
            (slot.bound, slot.layout, slot.time) = (Bound::Set(set), layout, self.time);
        }
        true
    }

    fn slot_layout(&self, number: usize) -> Option<&Layout> {
        self.layouts.get(self.slots.get(number)?.layout).map(|layout| &**layout)
    }

    /// The layout of a binding that no later one of the application's has disturbed.
    fn standing(&self, number: usize) -> Option<&Layout> {
        let layout = self.slot_layout(number)?;
        let later =
            (0..self.slots.len()).filter(|&other| self.slots[other].time > self.slots[number].time);
        let mut later = later.filter_map(|other| Some((other, self.slot_layout(other)?)));
        later
            .all(|(other, theirs)| layout.is_compatible(theirs, number.min(other)))
            .then_some(layout)
    }

    /// The slot of a standing binding that a pipeline with `layout` can use.
    fn usable(&self, number: usize, layout: &Layout) -> Option<&Slot> {
        self.standing(number)?.is_compatible(layout, number).then(|| &self.slots[number])
    }

    /// The application's set that the layer's has to stand in for.
    pub fn host(&self, layout: &Layout, extended: &Extended) -> Option<vk::DescriptorSet> {
        extended.own.host.as_ref()?;
        match self.usable(extended.set, layout)?.bound {
            Bound::Set(set) if !set.is_null() => Some(set),
            _ => None,
        }
    }

    /// Puts back the application's bindings below `end`.
    fn restore_below(&mut self, fetch: &Fetch, buffer: vk::CommandBuffer, end: usize) {
        let Some(first) = self.disturbed.filter(|&first| first < end) else { return };
        for number in first..end.min(self.slots.len()) {
            if let Some(layout) = self.standing(number) {
                self.slots[number].record(fetch, buffer, self.point, number, layout.object.handle);
            }
        }
        self.disturbed = Some(end).filter(|&end| end < self.slots.len());
    }

    pub fn restore(&mut self, fetch: &Fetch, buffer: vk::CommandBuffer) {
        self.restore_below(fetch, buffer, usize::MAX);
        self.own = None;
    }

    /// Pushes add up, as long as the layouts are compatible.
    pub fn note_pushed(
        &mut self,
        point: BindPoint,
        layout: &Layout,
        number: u32,
        pushed: impl Iterator<Item = Pushed>,
    ) {
        if point != self.point {
            return;
        }
        let number = number as usize;
        let earlier = self.slot_layout(number);
        let adds = earlier.is_some_and(|earlier| earlier.is_compatible(layout, number));
        let slot = self.bind(number, layout.object.handle, Bound::Pushed);
        if !adds {
            slot.pushed.clear();
        }
        for new in pushed {
            match slot.pushed.iter_mut().find(|old| old.place == new.place) {
                Some(old) => *old = new,
                None => slot.pushed.push(new),
            }
        }
    }

    /// After the layer has bound a set of its own at number zero.
    pub fn restore_all(&mut self, fetch: &Fetch, buffer: vk::CommandBuffer) {
        self.disturbed = Some(0);
        self.restore(fetch, buffer);
    }

    /// Binds the layer's set for a pipeline that the application made with `layout`.
    pub fn bind_own(
        &mut self,
        fetch: &Fetch,
        buffer: vk::CommandBuffer,
        layout: &Layout,
        extended: &Extended,
        set: vk::DescriptorSet,
    ) {
        let own = Own { layout: layout.object.handle, set, safe_below: extended.set };
        if self.own == Some(own) {
            return;
        }
        self.restore_below(fetch, buffer, extended.set);
        let needed = extended.own.host.as_ref().map_or(0, |host| host.dynamic_offsets);
        let offsets = match self.usable(extended.set, layout) {
            Some(host) if host.offsets.len() == needed => host.offsets.clone(),
            _ => vec![0; needed],
        };
        let stand_in = Slot { bound: Bound::Set(set), offsets, ..Slot::default() };
        stand_in.record(fetch, buffer, self.point, extended.set, extended.object.handle);
        // The private layout differs from here up, so it needs the higher sets bound with it.
        for number in extended.set + 1..layout.sets.len() {
            self.usable(number, layout).inspect(|slot| {
                slot.record(fetch, buffer, self.point, number, extended.object.handle)
            });
        }
        let survives = |number: usize| {
            self.slot_layout(number)
                .is_none_or(|theirs| number < extended.set && theirs.is_compatible(layout, number))
        };
        let first_lost = (0..self.slots.len()).find(|&number| !survives(number));
        self.disturbed = self.disturbed.into_iter().chain(first_lost).min();
        self.own = Some(own);
    }
}

impl Slot {
    fn record(
        &self,
        fetch: &Fetch,
        buffer: vk::CommandBuffer,
        point: BindPoint,
        number: usize,
        layout: vk::PipelineLayout,
    ) {
        let (commands, number) = (&fetch.commands, number as u32);
        let offsets = &self.offsets;
        // SAFETY: each is a call that the application made, with this layout or one that has the
        // same set layout at this number.
        unsafe {
            match &self.bound {
                Bound::Nothing => {}
                Bound::Set(set) => (commands.bind_sets)(
                    buffer,
                    point,
                    layout,
                    number,
                    1,
                    set,
                    offsets.len() as u32,
                    offsets.as_ptr(),
                ),
                Bound::Pushed => push::record(fetch, buffer, point, layout, number, &self.pushed),
                Bound::InBuffer(index, offset) => {
                    (commands.set_buffer_offsets)(buffer, point, layout, number, 1, index, offset)
                }
                Bound::EmbeddedSamplers => {
                    (commands.bind_embedded_samplers)(buffer, point, layout, number)
                }
            }
        }
    }
}

impl Recording {
    /// The bindings that hold `layout` for a bind point. They note only their own point's sets.
    #[inline(always)]
    pub(super) fn bindings_at(
        &mut self,
        fetch: &Fetch,
        point: BindPoint,
        layout: vk::PipelineLayout,
    ) -> &mut Bindings {
        let bindings =
            if point == BindPoint::COMPUTE { &mut self.compute } else { &mut self.bindings };
        bindings.layouts.hold(fetch, layout);
        bindings
    }

    #[inline(always)]
    pub(super) fn bind_each(
        &mut self,
        fetch: &Fetch,
        point: BindPoint,
        layout: vk::PipelineLayout,
        first: u32,
        each: impl IntoIterator<Item = Bound>,
    ) {
        let bindings = self.bindings_at(fetch, point, layout);
        if point == bindings.point {
            for (number, bound) in (first as usize..).zip(each) {
                bindings.bind(number, layout, bound);
            }
        }
    }

    #[inline(always)]
    pub(super) fn bind_sets(
        &mut self,
        fetch: &Fetch,
        point: BindPoint,
        layout: vk::PipelineLayout,
        first: u32,
        sets: &[vk::DescriptorSet],
        mut offsets: &[u32],
    ) {
        self.bind_each(fetch, point, layout, first, sets.iter().map(|&set| Bound::Set(set)));
        let bindings = self.bindings_at(fetch, point, layout);
        if offsets.is_empty() || point != bindings.point {
            return;
        }
        let Some(layout) = bindings.layouts.get(layout) else { return };
        for (number, _) in (first as usize..).zip(sets).filter(|(_, set)| !set.is_null()) {
            let count = layout.set(number).map_or(0, |set| set.dynamic_offsets);
            let (own, rest) = offsets.split_at(count.min(offsets.len()));
            bindings.slots[number].offsets.extend_from_slice(own);
            offsets = rest;
        }
    }

    #[inline(always)]
    pub(super) fn hold_for_replay(&mut self, fetch: &Fetch, layout: vk::PipelineLayout) {
        if self.capture.is_active() {
            self.bindings.layouts.hold(fetch, layout);
        }
    }
}
