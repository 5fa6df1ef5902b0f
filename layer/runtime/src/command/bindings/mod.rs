//! What the application has bound to each set number, and which of that the driver has.
//!
//! A variant with a private layout needs the sets bound through that layout. From such a draw on, the
//! application's binds are only noted, and each draw sends those that are dirty.

mod commands;
mod layouts;

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;
use vkmend_vk::logged::Command::*;

pub use self::commands::Descriptors;
pub use self::layouts::{HeldLayout, HeldLayouts};
use super::log::Output;
use super::{Commands, push};
use crate::meta::private_layout::PrivateLayout;
use crate::meta::size_tables::Table;
use crate::objects::layouts::{Layout, SetLayout};
use crate::objects::writes::Written;
use crate::pipeline::draw::{DescriptorNeeds, MappedUniform, Shortfall};
use crate::vk::{self, Handle, PipelineBindPoint as BindPoint};

#[derive(Clone, Copy, Default)]
pub enum SetBinding {
    #[default]
    Nothing,
    Set(vk::DescriptorSet),
    Pushed,
    InBuffer(u32, vk::DeviceSize),
    EmbeddedSamplers,
}

#[derive(Clone, Default)]
pub struct Slot {
    bound: SetBinding,
    /// `None` if nothing was bound, or a later bind has disturbed it.
    layout: Option<HeldLayout>,
    offsets: SmallVec<[u32; 8]>,
    pushed: Vec<Written>,
    /// The size table of what was pushed, if its layout has one.
    sizes: Vec<u32>,
    /// The driver lacks it. This means something only while it has a private layout.
    is_dirty: bool,
}

/// Those of one bind point.
#[derive(Clone, Default)]
pub struct Bindings {
    slots: Vec<Slot>,
    private: Option<Private>,
    /// The address and the size of what last held zeros. Mapped memory may be slow to read.
    zeros: Cell<(usize, u32)>,
}

/// The private layout through which the driver has its sets.
#[derive(Clone, Copy)]
struct Private {
    compatibility: u64,
    pushes_data: bool,
    own_number: usize,
    /// The layer's set and its dynamic offset, as they are bound.
    own: Option<(vk::DescriptorSet, Option<u32>)>,
}

impl Bindings {
    #[inline(always)]
    pub fn is_private(&self) -> bool {
        self.private.is_some()
    }

    pub fn clear(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.layout = None);
        (self.private, self.zeros) = Default::default();
    }

    #[inline(always)]
    fn bind(&mut self, number: usize, layout: &HeldLayout, bound: SetBinding) -> &mut Slot {
        if self.usable(number, layout).is_none() {
            self.disturb(number, layout);
        }
        let slot = &mut self.slots[number];
        if !slot.layout.as_ref().is_some_and(|old| std::rc::Rc::ptr_eq(old, layout)) {
            slot.layout = Some(layout.clone());
        }
        (slot.bound, slot.is_dirty) = (bound, true);
        slot.offsets.clear();
        slot
    }

    /// Forgets the sets that binding set `number` with `layout` disturbs, and that one.
    #[inline(never)]
    fn disturb(&mut self, number: usize, layout: &Layout) {
        if number >= self.slots.len() {
            self.slots.resize_with(number + 1, Slot::default);
        }
        for (other, slot) in self.slots.iter_mut().enumerate() {
            slot.layout.take_if(|theirs| !theirs.is_compatible(layout, number.min(other)));
        }
        self.slots[number].pushed.clear();
        self.slots[number].sizes.clear();
    }

    #[inline(always)]
    pub fn bind_sets(
        &mut self,
        layout: &HeldLayout,
        first: usize,
        sets: &[vk::DescriptorSet],
        mut offsets: &[u32],
    ) {
        for (number, &set) in (first..).zip(sets) {
            let slot = self.bind(number, layout, SetBinding::Set(set));
            if !offsets.is_empty() && !set.is_null() {
                let count = layout.set(number).map_or(0, |set| set.dynamic_offsets);
                let (own, rest) = offsets.split_at(count.min(offsets.len()));
                slot.offsets.extend_from_slice(own);
                offsets = rest;
            }
        }
    }

    /// Pushes add up, as long as the layouts are compatible. Returns all so far.
    pub fn note_pushed(
        &mut self,
        layout: &HeldLayout,
        number: usize,
        pushed: impl Iterator<Item = Written>,
    ) -> &[Written] {
        let slot = self.bind(number, layout, SetBinding::Pushed);
        for new in pushed {
            match slot.pushed.iter_mut().find(|old| old.place == new.place) {
                Some(old) => *old = new,
                None => slot.pushed.push(new),
            }
        }
        &slot.pushed
    }

    /// The size table of a set that has just been [pushed to](Self::note_pushed). It starts empty.
    pub fn pushed_sizes(&mut self, number: usize) -> &mut Vec<u32> {
        &mut self.slots[number].sizes
    }

    /// What the sets that a draw is about to use lack of all that its unchecked accesses need.
    #[inline(always)]
    pub fn shortfall(&self, commands: &Commands, needs: &DescriptorNeeds) -> Shortfall {
        let tells_dummy = commands.objects.any_sampler_tells_dummy.load(Relaxed);
        let mut shortfall = Shortfall::default();
        for needs in &needs.0 {
            let Some(slot) = self.slots.get(needs.set) else { continue };
            if needs.is_pushed {
                let word = |at| slot.sizes.get(at as usize).copied().unwrap_or(0);
                needs.add_unmet(&mut shortfall, word, tells_dummy);
            } else if let Some(table) = slot.table(commands) {
                needs.add_unmet(&mut shortfall, |at| table.word(at), tells_dummy);
            }
        }
        shortfall
    }

    /// `None` if the host cannot see those bytes, which the current draw must use.
    pub fn holds_zeros(&self, commands: &Commands, uniform: &MappedUniform) -> Option<bool> {
        let &MappedUniform { set, word, dynamic_offset, bytes } = uniform;
        let slot = self.slots.get(set)?;
        let (buffer, offset) =
            slot.table(commands).filter(|it| it.word(word) >= bytes)?.place(word)?;
        let moved = dynamic_offset.map_or(Some(&0), |at| slot.offsets.get(at))?;
        // SAFETY: the draw uses `buffer`, and the mend knows that the client keeps it mapped, and has
        // written it.
        unsafe {
            let first =
                commands.objects.mappings.find(buffer, offset + u64::from(*moved), bytes)?;
            let is_zero = self.zeros.get() == (first.addr(), bytes)
                || std::slice::from_raw_parts(first, bytes as usize)
                    .iter()
                    .fold(0, |all, it| all | it)
                    == 0;
            is_zero.then(|| self.zeros.set((first.addr(), bytes)));
            Some(is_zero)
        }
    }

    /// The application's sets that still stand, each with its number, its layout and what was
    /// pushed to it.
    pub fn standing_sets(&self) -> impl Iterator<Item = (u32, &SetLayout, SetBinding, &[Written])> {
        self.slots.iter().enumerate().filter_map(|(number, slot)| {
            Some((number as u32, slot.layout.as_ref()?.set(number)?, slot.bound, &slot.pushed[..]))
        })
    }

    /// The slot of a set that a pipeline with `layout` can use.
    #[inline(always)]
    fn usable(&self, number: usize, layout: &Layout) -> Option<&Slot> {
        self.slots.get(number).filter(|slot| slot.suits(layout, number))
    }

    /// The application's set that the layer's has to be a copy of.
    #[inline(always)]
    pub fn extended_set(&self, private: &PrivateLayout) -> Option<vk::DescriptorSet> {
        match self.usable(private.set, &private.application)?.bound {
            SetBinding::Set(set) if !set.is_null() => Some(set),
            _ => None,
        }
    }

    /// Has the driver's graphics sets bound through the application's own layouts again.
    #[inline(always)]
    pub fn restore(&mut self, out: &mut Output) {
        if let Some(private) = self.private {
            self.send(
                out,
                BindPoint::GRAPHICS,
                if private.pushes_data { 0 } else { private.own_number },
            );
        }
    }

    /// Binds the dirty sets, and all from `first_disturbed` on, through the application's own layouts.
    pub fn send(&mut self, out: &mut Output, point: BindPoint, first_disturbed: usize) {
        self.private = None;
        for (number, slot) in self.slots.iter().enumerate() {
            if let Some(layout) =
                slot.layout.as_ref().filter(|_| slot.is_dirty || number >= first_disturbed)
            {
                slot.send(out, point, number, layout.object.handle);
            }
        }
    }

    /// Binds through a private layout what the driver lacks: the application's graphics sets, and the
    /// layer's `own` with the dynamic offset of its per-draw data.
    #[inline(always)]
    pub fn send_private(
        &mut self,
        out: &mut Output,
        private: &PrivateLayout,
        own: Option<(vk::DescriptorSet, Option<u32>)>,
    ) {
        if self.private.as_ref().is_none_or(|it| it.compatibility != private.compatibility) {
            self.change_to(private);
        }
        let Some(state) = &mut self.private else { return };
        let (layout, handle) = (&*private.application, private.object.handle);
        let mut offsets = &[][..];
        for (number, slot) in self.slots.iter_mut().enumerate() {
            if number == private.set {
                state.own = state.own.filter(|_| !std::mem::take(&mut slot.is_dirty));
                offsets = if slot.suits(layout, number) { &slot.offsets } else { &[] };
            } else if slot.is_dirty && slot.suits(layout, number) {
                slot.is_dirty = false;
                slot.send(out, BindPoint::GRAPHICS, number, handle);
            }
        }
        if let Some((set, offset)) = own
            && state.own.is_none_or(|bound| bound.0 != set || bound.1 != offset)
        {
            let needed = layout.set(private.set).map_or(0, |it| it.dynamic_offsets);
            let mut offsets = SmallVec::from_slice(offsets);
            offsets.resize(needed, 0);
            offsets.extend(offset);
            let slot = Slot { bound: SetBinding::Set(set), offsets, ..Slot::default() };
            slot.send(out, BindPoint::GRAPHICS, private.set, handle);
        }
        state.own = own;
    }

    /// Marks the sets that the driver has through a layout that is not compatible with `new`.
    #[inline(never)]
    fn change_to(&mut self, new: &PrivateLayout) {
        let (pushes_data, own_number) = (new.extras.pushes_data, new.set);
        let old = self.private.map_or((false, usize::MAX), |it| (it.pushes_data, it.own_number));
        let shared = if old.0 == pushes_data { old.1.min(own_number) } else { 0 };
        for (number, slot) in self.slots.iter_mut().enumerate() {
            slot.is_dirty &= self.private.is_some();
            slot.is_dirty |= number >= shared || !slot.suits(&new.application, number);
        }
        self.private =
            Some(Private { compatibility: new.compatibility, pushes_data, own_number, own: None });
    }

    /// Has the next draw bind every set again.
    pub fn mark_dirty(&mut self) {
        self.private =
            Some(Private { compatibility: 0, pushes_data: true, own_number: 0, own: None });
    }
}

impl Slot {
    /// The size table of its set, which the current draw must use.
    #[inline(always)]
    fn table<'c>(&self, commands: &'c Commands) -> Option<&'c Table> {
        let SetBinding::Set(set) = self.bound else { return None };
        // SAFETY: freeing a `set` that a draw uses would make its command buffer invalid.
        unsafe { commands.meta.size_tables.of(set) }
    }

    #[inline(always)]
    fn suits(&self, layout: &Layout, number: usize) -> bool {
        self.layout.as_ref().is_some_and(|own| own.is_compatible(layout, number))
    }

    #[inline(always)]
    fn send(&self, out: &mut Output, point: BindPoint, number: usize, layout: vk::PipelineLayout) {
        let (number, count, offsets) =
            (number as u32, self.offsets.len() as u32, self.offsets.as_ptr());
        // SAFETY: each is a call that the application made, with `layout` or one that has the same
        // set layout at `number`.
        unsafe {
            match &self.bound {
                SetBinding::Nothing => {}
                SetBinding::Set(set) => {
                    out.emit(vkCmdBindDescriptorSets(point, layout, number, 1, set, count, offsets))
                }
                SetBinding::Pushed => push::send(out, point, layout, number, &self.pushed),
                SetBinding::InBuffer(index, offset) => out.emit(
                    vkCmdSetDescriptorBufferOffsetsEXT(point, layout, number, 1, index, offset),
                ),
                SetBinding::EmbeddedSamplers => {
                    out.emit(vkCmdBindDescriptorBufferEmbeddedSamplersEXT(point, layout, number))
                }
            }
        }
    }
}
