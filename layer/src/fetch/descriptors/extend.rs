//! The private layout of fetching pipelines.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use super::layouts::{Binding, Layout, SetLayout};
use crate::fetch::Fetch;
use crate::fetch::next::Owned;
use crate::frame::{Lock, VkResult};
use crate::vk::{
    self, DescriptorBindingFlags as BindingFlags, DescriptorSetLayoutCreateFlags as SetFlags,
};
use crate::vk::{DescriptorType as Type, ShaderStageFlags as Stages};

/// An application's pipeline layout, with room for the layer's descriptors.
pub struct Extended {
    pub object: Owned<vk::PipelineLayout>,
    /// The number of the set that holds them.
    pub set: usize,
    pub own: Arc<OwnSetLayout>,
}

/// The layout of that set: the host's bindings if there is one, then the input attachments, then
/// the uniform block that describes a piece of a cut draw.
pub struct OwnSetLayout {
    pub object: Owned<vk::DescriptorSetLayout>,
    pub host: Option<Arc<SetLayout>>,
    pub bindings: Vec<Binding>,
    pub first_input: u32,
    pub room: Room,
}

/// How much the device's limits leave to the layer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Room {
    pub inputs: u32,
    pub piece: bool,
}

/// The set layouts with one host, or with none. Pipeline layouts share them, and so their pools.
#[derive(Default)]
pub struct OwnLayouts(Lock<HashMap<Room, Weak<OwnSetLayout>>>);

impl OwnSetLayout {
    pub fn piece_binding(&self) -> Option<u32> {
        self.room.piece.then_some(self.first_input + self.room.inputs)
    }

    fn new(fetch: &Fetch, host: Option<Arc<SetLayout>>, room: Room) -> VkResult<Self> {
        let mut bindings = host.as_ref().map(|host| host.bindings.clone()).unwrap_or_default();
        // Only the last binding may vary in length, and this one is no longer last.
        bindings
            .iter_mut()
            .for_each(|binding| binding.flags &= !BindingFlags::VARIABLE_DESCRIPTOR_COUNT);
        let first_input = bindings.last().map_or(0, |last| last.number + 1);
        let inputs = (0..room.inputs).map(|_| (Type::INPUT_ATTACHMENT, Stages::FRAGMENT));
        let piece = room.piece.then_some((Type::UNIFORM_BUFFER, Stages::VERTEX | Stages::FRAGMENT));
        bindings.extend((first_input..).zip(inputs.chain(piece)).map(
            |(number, (kind, stages))| Binding {
                number,
                kind,
                count: 1,
                stages,
                ..Binding::default()
            },
        ));

        Self::of_bindings(fetch, host, bindings, first_input, room)
    }

    /// For the shader that makes lists.
    pub fn of_one_storage_buffer(fetch: &Fetch) -> VkResult<Self> {
        let (kind, stages) = (Type::STORAGE_BUFFER, Stages::COMPUTE);
        let bindings = vec![Binding { kind, stages, count: 1, ..Binding::default() }];
        Self::of_bindings(fetch, None, bindings, 1, Room { inputs: 0, piece: false })
    }

    fn of_bindings(
        fetch: &Fetch,
        host: Option<Arc<SetLayout>>,
        bindings: Vec<Binding>,
        first_input: u32,
        room: Room,
    ) -> VkResult<Self> {
        let described = bindings.iter().map(|binding| {
            let described = vk::DescriptorSetLayoutBinding::default()
                .binding(binding.number)
                .descriptor_type(binding.kind)
                .stage_flags(binding.stages);
            match &binding.immutable_samplers[..] {
                [] => described.descriptor_count(binding.count),
                samplers => described.immutable_samplers(samplers),
            }
        });
        let described: Vec<_> = described.collect();
        let flags: Vec<_> = bindings.iter().map(|binding| binding.flags).collect();
        let mut chained =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let mut info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(host.as_ref().map(|host| host.flags).unwrap_or_default())
            .bindings(&described);
        if flags.iter().any(|flags| !flags.is_empty()) {
            info = info.push_next(&mut chained);
        }
        // SAFETY: the host was valid, and the room is within the limits.
        let object = unsafe { fetch.make(fetch.next.create_set_layout, &info) }?;
        Ok(Self { object, host, bindings, first_input, room })
    }

    fn shared(fetch: &Fetch, host: Option<&Arc<SetLayout>>, room: Room) -> VkResult<Arc<Self>> {
        let OwnLayouts(known) = host.map_or(&fetch.own_layouts, |host| &host.hosted);
        let found = known.lock().get(&room).and_then(Weak::upgrade);
        if let Some(found) = found {
            return Ok(found);
        }
        let made = Arc::new(Self::new(fetch, host.cloned(), room)?);
        known.lock().insert(room, Arc::downgrade(&made));
        Ok(made)
    }
}

impl SetLayout {
    /// Whether the application may update such a set after the layer has copied it.
    pub fn changes_after_bind(&self) -> bool {
        let flags = BindingFlags::UPDATE_AFTER_BIND | BindingFlags::UPDATE_UNUSED_WHILE_PENDING;
        self.bindings.iter().any(|binding| binding.flags.intersects(flags))
    }

    /// The binding whose length is chosen when a set is allocated.
    pub fn variable_binding(&self) -> Option<&Binding> {
        self.bindings
            .last()
            .filter(|last| last.flags.contains(BindingFlags::VARIABLE_DESCRIPTOR_COUNT))
    }

    /// A host must be an allocated set that can be copied.
    fn can_host(&self) -> bool {
        (self.flags & !SetFlags::UPDATE_AFTER_BIND_POOL).is_empty() && !self.has_extensions
    }
}

impl Layout {
    /// `Ok(Err(why))` where this layout cannot have input attachments added.
    pub fn extended(&self, fetch: &Fetch) -> VkResult<Result<&Arc<Extended>, &'static str>> {
        if let Some(extended) = self.extended.get() {
            return Ok(Ok(extended));
        }
        if self.sets.iter().flatten().any(|set| set.flags.contains(SetFlags::DESCRIPTOR_BUFFER_EXT))
        {
            return Ok(Err("input attachments cannot be added to descriptor buffers"));
        }
        let limits = &fetch.setup.limits;
        let room = self.room(limits);
        let (set, own) = if self.sets.len() < limits.max_bound_descriptor_sets as usize {
            (self.sets.len(), OwnSetLayout::shared(fetch, None, room)?)
        } else {
            let Some(set) = self.host() else {
                return Ok(Err("every set is taken by push or mutable descriptors"));
            };
            (set, OwnSetLayout::shared(fetch, self.sets[set].as_ref(), room)?)
        };

        let handle = |set: &Option<Arc<SetLayout>>| {
            set.as_ref().map(|set| set.object.handle).unwrap_or_default()
        };
        let mut sets: Vec<_> = self.sets.iter().map(handle).collect();
        sets.resize(sets.len().max(set + 1), Default::default());
        sets[set] = own.object.handle;
        let info = vk::PipelineLayoutCreateInfo::default()
            .flags(self.flags)
            .set_layouts(&sets)
            .push_constant_ranges(&self.push_constants);
        // SAFETY: this layout keeps its set layouts alive.
        let object = unsafe { fetch.make(fetch.next.create_layout, &info) }?;
        let made = Arc::new(Extended { object, set, own });
        Ok(Ok(self.extended.get_or_init(|| made.clone())))
    }

    /// The last set that can host, so that fewest others are bound again; but rather one that is
    /// cheap to copy and keep in step. A gap is the best host of all.
    fn host(&self) -> Option<usize> {
        let hosts =
            (0..self.sets.len()).filter(|&number| self.set(number).is_none_or(SetLayout::can_host));
        let cost = |set: &SetLayout| (set.variable_binding().is_some(), set.changes_after_bind());
        hosts.rev().min_by_key(|&number| self.set(number).map(cost))
    }

    fn room(&self, limits: &vk::PhysicalDeviceLimits) -> Room {
        let sets = || self.sets.iter().flatten();
        let left = |limit: u32, stages: Stages, kinds: &[Type]| {
            let bindings = sets().flat_map(|set| &set.bindings);
            let counted = bindings.filter(|binding| {
                binding.stages.intersects(stages) && kinds.contains(&binding.kind)
            });
            counted.fold(limit, |left, binding| left.saturating_sub(binding.count))
        };
        // Update-after-bind sets count against limits of their own, which are far higher.
        let resources = |stage: Stages| {
            let counted = sets()
                .filter(|set| !set.flags.contains(SetFlags::UPDATE_AFTER_BIND_POOL))
                .flat_map(|set| &set.bindings)
                .filter(|it| {
                    it.stages.contains(stage)
                        && !matches!(it.kind, Type::SAMPLER | Type::INLINE_UNIFORM_BLOCK)
                });
            let limit = limits.max_per_stage_resources.saturating_sub(limits.max_color_attachments);
            counted.fold(limit, |left, binding| left.saturating_sub(binding.count))
        };
        let uniforms = [Type::UNIFORM_BUFFER, Type::UNIFORM_BUFFER_DYNAMIC];
        let inputs = (limits.max_color_attachments + 2)
            .min(left(
                limits.max_per_stage_descriptor_input_attachments,
                Stages::FRAGMENT,
                &[Type::INPUT_ATTACHMENT],
            ))
            .min(left(
                limits.max_descriptor_set_input_attachments,
                Stages::ALL,
                &[Type::INPUT_ATTACHMENT],
            ))
            .min(resources(Stages::FRAGMENT));
        let piece = left(limits.max_descriptor_set_uniform_buffers, Stages::ALL, &uniforms) > 0
            && [Stages::VERTEX, Stages::FRAGMENT].into_iter().all(|stage| {
                left(limits.max_per_stage_descriptor_uniform_buffers, stage, &uniforms) > 0
                    && resources(stage) > inputs
            });
        Room { inputs, piece }
    }
}
