//! What the application bound to each set number, so that it can be put back.
//!
//! Binding the layer's set disturbs whatever is bound at or above its number, and anything below
//! that came with an incompatible layout. Nothing is put back until a draw needs it.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::push::{self, Pushed};
use super::{Commands, Recording};
use crate::meta::private_layout::PrivateLayout;
use crate::objects::layouts::{Layout, SetLayout};
use crate::vk::{self, Handle, PipelineBindPoint as BindPoint};

/// Counting its holders within one recording takes no atomic operation.
pub type HeldLayout = Rc<Arc<Layout>>;

/// The pipeline layouts that a recording names. The application may destroy one as soon as the
/// command has returned, and the layer may need it later, to bind sets again or to replay.
#[derive(Default)]
pub struct HeldLayouts(FxHashMap<vk::PipelineLayout, HeldLayout>);

impl HeldLayouts {
    #[inline(always)]
    pub fn hold(&mut self, commands: &Commands, handle: vk::PipelineLayout) -> Option<&HeldLayout> {
        use std::collections::hash_map::Entry;

        match self.0.entry(handle) {
            Entry::Occupied(held) => Some(held.into_mut()),
            Entry::Vacant(new) => Some(new.insert(Rc::new(commands.objects.layouts.get(handle)?))),
        }
    }

    pub fn hold_all_of(&mut self, other: &Self) {
        self.0
            .extend(other.0.iter().map(|(&handle, layout)| (handle, Rc::new(Arc::clone(layout)))));
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

#[derive(Clone, Copy, Default)]
pub enum SetBinding {
    #[default]
    Nothing,
    Set(vk::DescriptorSet),
    Pushed,
    InBuffer(u32, vk::DeviceSize),
    EmbeddedSamplers,
}

impl SetBinding {
    pub fn sets(sets: &[vk::DescriptorSet]) -> impl Iterator<Item = Self> {
        sets.iter().copied().map(Self::Set)
    }

    pub fn in_buffers(buffers: &[u32], offsets: &[vk::DeviceSize]) -> impl Iterator<Item = Self> {
        buffers.iter().zip(offsets).map(|(&buffer, &offset)| Self::InBuffer(buffer, offset))
    }
}

#[derive(Clone, Default)]
struct Slot {
    bound: SetBinding,
    layout: Option<HeldLayout>,
    /// Of two incompatible bindings, the later one stands.
    time: u64,
    offsets: SmallVec<[u32; 8]>,
    pushed: Vec<Pushed>,
}

/// Those of one bind point.
#[derive(Clone, Default)]
pub struct Bindings {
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
    offset: Option<u32>,
    /// Sets below this can be bound again without harm to it.
    safe_below: usize,
}

impl Bindings {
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

    #[inline(always)]
    fn bind(&mut self, number: usize, layout: &HeldLayout, bound: SetBinding) -> &mut Slot {
        if number >= self.slots.len() {
            self.slots.resize_with(number + 1, Slot::default);
        }
        let slot = &mut self.slots[number];
        let same = slot.layout.as_ref().is_some_and(|old| Rc::ptr_eq(old, layout));
        self.own = self
            .own
            .filter(|own| same && own.layout == layout.object.handle && number < own.safe_below);
        if !same {
            slot.layout = Some(layout.clone());
        }
        self.time += 1;
        (slot.bound, slot.time) = (bound, self.time);
        slot.offsets.clear();
        slot
    }

    fn slot_layout(&self, number: usize) -> Option<&Layout> {
        self.slots.get(number)?.layout.as_deref().map(|layout| &**layout)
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

    /// The application's sets that still stand, each with its number, its layout and what was
    /// pushed to it.
    pub fn standing_sets(&self) -> impl Iterator<Item = (u32, &SetLayout, SetBinding, &[Pushed])> {
        self.slots.iter().enumerate().filter_map(|(number, slot)| {
            Some((number as u32, self.standing(number)?.set(number)?, slot.bound, &slot.pushed[..]))
        })
    }

    /// The slot of a standing binding that a pipeline with `layout` can use.
    fn usable(&self, number: usize, layout: &Layout) -> Option<&Slot> {
        self.standing(number)?.is_compatible(layout, number).then(|| &self.slots[number])
    }

    /// The application's set that the layer's has to stand in for.
    pub fn extended_set(&self, private: &PrivateLayout) -> Option<vk::DescriptorSet> {
        private.own.extended_set.as_ref()?;
        match self.usable(private.set, &private.application)?.bound {
            SetBinding::Set(set) if !set.is_null() => Some(set),
            _ => None,
        }
    }

    /// Puts back the application's bindings below `end`.
    fn restore_below(
        &mut self,
        commands: &Commands,
        buffer: vk::CommandBuffer,
        point: BindPoint,
        end: usize,
    ) {
        let Some(first) = self.disturbed.filter(|&first| first < end) else { return };
        for number in first..end.min(self.slots.len()) {
            if let Some(layout) = self.standing(number) {
                self.slots[number].record(commands, buffer, point, number, layout.object.handle);
            }
        }
        self.disturbed = Some(end).filter(|&end| end < self.slots.len());
    }

    pub fn restore(&mut self, commands: &Commands, buffer: vk::CommandBuffer, point: BindPoint) {
        self.restore_below(commands, buffer, point, usize::MAX);
        self.own = None;
    }

    /// Pushes add up, as long as the layouts are compatible. Returns all so far.
    pub fn note_pushed(
        &mut self,
        layout: &HeldLayout,
        number: u32,
        pushed: impl Iterator<Item = Pushed>,
    ) -> &[Pushed] {
        let number = number as usize;
        let earlier = self.slot_layout(number);
        let adds = earlier.is_some_and(|earlier| earlier.is_compatible(layout, number));
        let slot = self.bind(number, layout, SetBinding::Pushed);
        if !adds {
            slot.pushed.clear();
        }
        for new in pushed {
            match slot.pushed.iter_mut().find(|old| old.0.place == new.0.place) {
                Some(old) => *old = new,
                None => slot.pushed.push(new),
            }
        }
        &slot.pushed
    }

    /// After the layer has bound a set of its own at number zero.
    pub fn restore_all(
        &mut self,
        commands: &Commands,
        buffer: vk::CommandBuffer,
        point: BindPoint,
    ) {
        self.disturbed = Some(0);
        self.restore(commands, buffer, point);
    }

    /// Binds the layer's set for graphics. `offset` is that of its per-draw data, if it takes one.
    pub fn bind_own(
        &mut self,
        commands: &Commands,
        buffer: vk::CommandBuffer,
        private: &PrivateLayout,
        set: vk::DescriptorSet,
        offset: Option<u32>,
    ) {
        let (layout, point) = (&*private.application, BindPoint::GRAPHICS);
        // The two layouts are compatible for the sets below this.
        let shared = if private.extras.pushes_data { 0 } else { private.set };
        let own = Own { layout: layout.object.handle, set, offset, safe_below: shared };
        if self.own == Some(own) {
            return;
        }
        self.restore_below(commands, buffer, point, shared);
        let needed = private
            .own
            .extended_set
            .as_ref()
            .map_or(0, |extended_set| extended_set.dynamic_offsets);
        let mut offsets = match self.usable(private.set, layout) {
            Some(extended_set) if extended_set.offsets.len() == needed => {
                extended_set.offsets.clone()
            }
            _ => SmallVec::from_elem(0, needed),
        };
        offsets.extend(offset);
        let stand_in = Slot { bound: SetBinding::Set(set), offsets, ..Slot::default() };
        for number in shared..layout.sets.len().max(private.set + 1) {
            let slot =
                if number == private.set { Some(&stand_in) } else { self.usable(number, layout) };
            slot.inspect(|slot| {
                slot.record(commands, buffer, point, number, private.object.handle)
            });
        }
        let survives = |number: usize| {
            self.slot_layout(number)
                .is_none_or(|theirs| number < shared && theirs.is_compatible(layout, number))
        };
        let first_lost = (0..self.slots.len()).find(|&number| !survives(number));
        self.disturbed = self.disturbed.into_iter().chain(first_lost).min();
        self.own = Some(own);
    }
}

impl Slot {
    fn record(
        &self,
        commands: &Commands,
        buffer: vk::CommandBuffer,
        point: BindPoint,
        number: usize,
        layout: vk::PipelineLayout,
    ) {
        let (next, number) = (&commands.next.binds, number as u32);
        let offsets = &self.offsets;
        // SAFETY: each is a call that the application made, with `layout` or one that has the same
        // set layout at `number`.
        unsafe {
            match &self.bound {
                SetBinding::Nothing => {}
                SetBinding::Set(set) => (next.cmd_bind_descriptor_sets)(
                    buffer,
                    point,
                    layout,
                    number,
                    1,
                    set,
                    offsets.len() as u32,
                    offsets.as_ptr(),
                ),
                SetBinding::Pushed => {
                    push::record(commands, buffer, point, layout, number, &self.pushed)
                }
                SetBinding::InBuffer(index, offset) => {
                    (next.cmd_set_descriptor_buffer_offsets_ext)(
                        buffer, point, layout, number, 1, index, offset,
                    )
                }
                SetBinding::EmbeddedSamplers => (next
                    .cmd_bind_descriptor_buffer_embedded_samplers_ext)(
                    buffer, point, layout, number,
                ),
            }
        }
    }
}

impl super::Bound {
    /// Those of a bind point that the layer may disturb.
    #[inline(always)]
    pub(super) fn at(&mut self, point: BindPoint) -> Option<&mut Bindings> {
        match point {
            BindPoint::GRAPHICS => Some(&mut self.graphics),
            BindPoint::COMPUTE => Some(&mut self.compute),
            _ => None,
        }
    }
}

impl Recording {
    #[inline(always)]
    pub(super) fn bind_each(
        &mut self,
        commands: &Commands,
        point: BindPoint,
        layout: vk::PipelineLayout,
        first: u32,
        each: impl IntoIterator<Item = SetBinding>,
        mut offsets: &[u32],
    ) {
        self.watch_for_stores(commands, point);
        let Some((layout, bindings)) =
            self.layouts.hold(commands, layout).zip(self.bound.at(point))
        else {
            return;
        };
        for (number, bound) in (first as usize..).zip(each) {
            let slot = bindings.bind(number, layout, bound);
            if !offsets.is_empty() && matches!(bound, SetBinding::Set(set) if !set.is_null()) {
                let count = layout.set(number).map_or(0, |set| set.dynamic_offsets);
                let (own, rest) = offsets.split_at(count.min(offsets.len()));
                own.iter().for_each(|&offset| slot.offsets.push(offset));
                offsets = rest;
            }
        }
    }
}

/// The bind points that a `vkCmd*2` command's stages name.
pub fn bind_points(stages: vk::ShaderStageFlags) -> impl Iterator<Item = BindPoint> {
    use vk::ShaderStageFlags as Stages;

    let graphics = Stages::ALL_GRAPHICS | Stages::TASK_EXT | Stages::MESH_EXT;
    // `ALL` has the ray tracing bits on any device.
    let other = if stages == Stages::ALL { Stages::empty() } else { !(graphics | Stages::COMPUTE) };
    let points = [
        (graphics, BindPoint::GRAPHICS),
        (Stages::COMPUTE, BindPoint::COMPUTE),
        (other, BindPoint::RAY_TRACING_KHR),
    ];
    points.into_iter().filter(move |(of, _)| stages.intersects(*of)).map(|(_, point)| point)
}
