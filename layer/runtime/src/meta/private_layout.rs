//! The layout of pipelines that use the layer's descriptors.

pub mod room;

use std::hash::Hash;
use std::sync::Arc;

use vkmend_vk::VkResult;

use self::room::Room;
use super::Meta;
use crate::gpu::{Gpu, Owned};
use crate::objects::fingerprint;
use crate::objects::layouts::{Binding, Layout, SetLayout, make_set_layout};
use crate::objects::weak_cache::WeakCache;
use crate::vk::{
    self, DescriptorBindingFlags as BindingFlags, DescriptorSetLayoutCreateFlags as SetFlags,
};
use crate::vk::{DescriptorType as Type, ShaderStageFlags as Stages};

/// An application's pipeline layout, with room for the layer's descriptors.
pub struct PrivateLayout {
    pub object: Owned<vk::PipelineLayout>,
    pub application: Arc<Layout>,
    /// The number of the set that holds them. Without one, it is past the application's last.
    pub set: usize,
    pub own: Option<Arc<OwnSetLayout>>,
    /// Equal for layouts that are compatible for every set.
    pub compatibility: u64,
    /// The binding of per-draw data. The input attachments follow it.
    pub first_binding: u32,
    pub room: Room,
    pub extras: Extras,
}

/// What only some pipelines need of their private layout.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Extras {
    /// How many storage buffers it has for the vertex shader.
    pub vertex_storage: u32,
    /// The geometry shader has them too.
    pub geometry_storage: bool,
    /// Per-draw data follows the application's push constants, and all graphics stages have them all.
    /// The layout is then compatible with the application's for no set.
    pub pushes_data: bool,
    /// That is all it needs, so it has the application's sets and no other.
    pub has_no_set: bool,
}

impl PrivateLayout {
    /// The binding of the vertex shader's first storage buffer.
    pub fn first_vertex_storage(&self) -> u32 {
        self.first_binding + 1 + self.room.inputs
    }
}

/// The layout of a set that the layer allocates: the bindings of the application's set that it
/// extends, if any, and then its own.
pub struct OwnSetLayout {
    pub object: Owned<vk::DescriptorSetLayout>,
    pub extended_set: Option<Arc<SetLayout>>,
    pub bindings: Vec<Binding>,
}

/// What pipelines share, by the handle of the application's object that each value keeps alive.
#[derive(Default)]
pub struct Cache {
    layouts: WeakCache<(vk::PipelineLayout, Extras), PrivateLayout>,
    set_layouts: WeakCache<(vk::DescriptorSetLayout, Room), OwnSetLayout>,
}

impl OwnSetLayout {
    pub fn new(
        gpu: &Gpu,
        extended_set: Option<Arc<SetLayout>>,
        own: impl Iterator<Item = Binding>,
    ) -> VkResult<Self> {
        let mut bindings = extended_set
            .as_ref()
            .map(|extended_set| extended_set.bindings.clone())
            .unwrap_or_default();
        // Only the last binding may vary in length, and the application's is no longer last.
        bindings.iter_mut().for_each(|it| it.flags &= !BindingFlags::VARIABLE_DESCRIPTOR_COUNT);
        bindings.extend(own);
        let flags =
            extended_set.as_ref().map(|extended_set| extended_set.flags).unwrap_or_default();
        // SAFETY: the application's bindings were valid, and the layer's own `bindings` are within
        // the limits.
        let object = unsafe { make_set_layout(gpu, flags, &bindings) }?;
        Ok(Self { object, extended_set, bindings })
    }
}

impl Meta {
    /// `Ok(Err(why))` where `layout` cannot have descriptors added.
    pub fn private_layout(
        &self,
        layout: &Arc<Layout>,
        extras: Extras,
    ) -> VkResult<Result<Arc<PrivateLayout>, &'static str>> {
        if layout
            .sets
            .iter()
            .flatten()
            .any(|set| set.flags.contains(SetFlags::DESCRIPTOR_BUFFER_EXT))
        {
            return Ok(Err("descriptors cannot be added to descriptor buffers"));
        }
        let has_spare = extras.has_no_set
            || layout.sets.len() < self.gpu.driver.limits.max_bound_descriptor_sets as usize;
        let Some(set) =
            has_spare.then_some(layout.sets.len()).or_else(|| choose_extended_set(layout))
        else {
            return Ok(Err("none of its sets can be copied"));
        };
        let key = (layout.object.handle, extras);
        self.private_layouts.layouts.get_or_make(&key, || self.extend(layout, set, extras)).map(Ok)
    }

    fn extend(&self, layout: &Arc<Layout>, set: usize, extras: Extras) -> VkResult<PrivateLayout> {
        let (gpu, extended_set) = (&self.gpu, layout.sets.get(set).cloned().flatten());
        let handle = |set: &Option<Arc<SetLayout>>| {
            set.as_ref().map(|set| set.object.handle).unwrap_or_default()
        };
        let mut room = Room::beside(layout, extended_set.as_deref(), &gpu.driver);
        room.inputs *= u32::from(self.objects.rules.passes.is_some());
        let Extras { vertex_storage, geometry_storage, pushes_data, has_no_set } = extras;
        if pushes_data {
            room = room.without_data();
        }
        let last = extended_set.as_ref().and_then(|extended_set| extended_set.bindings.last());
        let first_binding = last.map_or(0, |last| last.number + 1);
        let key = (
            handle(&extended_set),
            Room { vertex_storage, geometry_storage: geometry_storage.into(), ..room },
        );
        let storing =
            if geometry_storage { Stages::VERTEX | Stages::GEOMETRY } else { Stages::VERTEX };
        let make = || {
            let inputs = (0..room.inputs).map(|_| (Type::INPUT_ATTACHMENT, Stages::FRAGMENT));
            let storage = (0..vertex_storage).map(|_| (Type::STORAGE_BUFFER, storing));
            let own = [(room.kind, room.data)].into_iter().chain(inputs).chain(storage);
            let own = (first_binding..).zip(own);
            let own = own.map(|(number, (kind, stages))| Binding {
                number,
                kind,
                count: 1,
                stages,
                ..Binding::default()
            });
            OwnSetLayout::new(gpu, extended_set, own.filter(|binding| !binding.stages.is_empty()))
        };
        let own = (!has_no_set)
            .then(|| self.private_layouts.set_layouts.get_or_make(&key, make))
            .transpose()?;

        let mut sets: Vec<_> = layout.sets.iter().map(handle).collect();
        if let Some(own) = &own {
            sets.resize(sets.len().max(set + 1), Default::default());
            sets[set] = own.object.handle;
        }
        let defined = (layout.compatibility.last(), set, key.1, extras);
        let ranges = Vec::from_iter(
            layout.push_constants.iter().map(|it| (it.stage_flags, it.offset, it.size)),
        );
        let compatibility = fingerprint(&(defined, layout.flags, ranges));
        let size = gpu.driver.limits.max_push_constants_size;
        let all = [vk::PushConstantRange { stage_flags: Stages::ALL_GRAPHICS, offset: 0, size }];
        let info = vk::PipelineLayoutCreateInfo::default()
            .flags(layout.flags)
            .set_layouts(&sets)
            .push_constant_ranges(if pushes_data { &all } else { &layout.push_constants });
        // SAFETY: `layout` and `own` keep the set layouts that `info` names.
        let object = unsafe { gpu.make(gpu.calls.create_pipeline_layout, &info) }?;
        Ok(PrivateLayout {
            object,
            application: layout.clone(),
            set,
            own,
            compatibility,
            first_binding,
            room,
            extras,
        })
    }
}

/// The last set that can be extended, so that fewest others are bound again; but rather one that is
/// cheap to copy and keep in step. A gap is best of all.
fn choose_extended_set(layout: &Layout) -> Option<usize> {
    // Only an allocated set can be copied. Vulkan lets a layout push only one of its sets.
    let can_extend = |set: &SetLayout| (set.flags & !SetFlags::UPDATE_AFTER_BIND_POOL).is_empty();
    let candidates =
        (0..layout.sets.len()).filter(|&number| layout.set(number).is_none_or(can_extend));
    let cost = |set: &SetLayout| (set.variable_binding().is_some(), set.changes_after_bind());
    candidates.rev().min_by_key(|&number| layout.set(number).map(cost))
}
