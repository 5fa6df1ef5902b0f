//! What the driver's limits leave to the layer beside an application's layout, and the lower limits
//! that the application is shown, so that per-draw data always has a place.

use vkmend_policy::{Driver, Feature, Property};

use crate::objects::layouts::{Binding, Layout, SetLayout};
use crate::vk::{
    self, DescriptorBindingFlags as BindingFlags, DescriptorSetLayoutCreateFlags as SetFlags,
    DescriptorType as Type, ShaderStageFlags as Stages,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Room {
    pub inputs: u32,
    /// The stages that can read per-draw data.
    pub data: Stages,
    /// The descriptor of that data.
    pub kind: Type,
    /// The storage buffers that the vertex shader can have beside that data, up to one for each
    /// vertex binding, those of transform feedback and those of a wireframe.
    pub vertex_storage: u32,
    /// The same for the geometry shader.
    pub geometry_storage: u32,
}

/// A limit on some types of descriptor.
struct Limit {
    value: fn(&mut vk::PhysicalDeviceLimits) -> &mut u32,
    /// The property that also counts update-after-bind sets.
    with_after_bind: Property,
    kinds: &'static [Type],
    /// What a version of Vulkan, OpenGL or Direct3D requires. A limit is not lowered below these.
    required: &'static [u32],
}

/// The limits on one kind of buffer: in a stage, in a layout, and on the dynamic ones.
type BufferLimits = [Limit; 3];

const UNIFORM: BufferLimits = [
    Limit {
        value: |it| &mut it.max_per_stage_descriptor_uniform_buffers,
        with_after_bind: Property::maxPerStageDescriptorUpdateAfterBindUniformBuffers,
        kinds: &[Type::UNIFORM_BUFFER, Type::UNIFORM_BUFFER_DYNAMIC],
        // Zink keeps one for plain uniforms, so OpenGL 3.1 takes 13 and OpenGL 4.3 takes 15.
        required: &[12, 13, 15, 16],
    },
    Limit {
        value: |it| &mut it.max_descriptor_set_uniform_buffers,
        with_after_bind: Property::maxDescriptorSetUpdateAfterBindUniformBuffers,
        kinds: &[Type::UNIFORM_BUFFER, Type::UNIFORM_BUFFER_DYNAMIC],
        required: &[72, 90],
    },
    Limit {
        value: |it| &mut it.max_descriptor_set_uniform_buffers_dynamic,
        with_after_bind: Property::maxDescriptorSetUpdateAfterBindUniformBuffersDynamic,
        kinds: &[Type::UNIFORM_BUFFER_DYNAMIC],
        required: &[8],
    },
];

const STORAGE: BufferLimits = [
    Limit {
        value: |it| &mut it.max_per_stage_descriptor_storage_buffers,
        with_after_bind: Property::maxPerStageDescriptorUpdateAfterBindStorageBuffers,
        kinds: &[Type::STORAGE_BUFFER, Type::STORAGE_BUFFER_DYNAMIC],
        required: &[4, 8, 16],
    },
    Limit {
        value: |it| &mut it.max_descriptor_set_storage_buffers,
        with_after_bind: Property::maxDescriptorSetUpdateAfterBindStorageBuffers,
        kinds: &[Type::STORAGE_BUFFER, Type::STORAGE_BUFFER_DYNAMIC],
        required: &[24, 96],
    },
    Limit {
        value: |it| &mut it.max_descriptor_set_storage_buffers_dynamic,
        with_after_bind: Property::maxDescriptorSetUpdateAfterBindStorageBuffersDynamic,
        kinds: &[Type::STORAGE_BUFFER_DYNAMIC],
        required: &[4],
    },
];

/// In a stage, and in a layout.
const INPUTS: [Limit; 2] = [
    Limit {
        value: |it| &mut it.max_per_stage_descriptor_input_attachments,
        with_after_bind: Property::maxPerStageDescriptorUpdateAfterBindInputAttachments,
        kinds: &[Type::INPUT_ATTACHMENT],
        required: &[4],
    },
    Limit {
        value: |it| &mut it.max_descriptor_set_input_attachments,
        with_after_bind: Property::maxDescriptorSetUpdateAfterBindInputAttachments,
        kinds: &[Type::INPUT_ATTACHMENT],
        required: &[4],
    },
];

/// What Vulkan requires of the update-after-bind limits on buffers that are not small.
const REQUIRED_AFTER_BIND: u64 = 500_000;
/// What Vulkan 1.4 requires of `maxPerStageResources`.
const REQUIRED_RESOURCES: u32 = 200;

/// The storage buffers of a shader that captures: a record, a table and the four that it writes.
pub const FEEDBACK_BUFFERS: u32 = 6;
/// Those of a vertex shader that assembles its own triangles: its draws, indices and restarts.
pub const ASSEMBLY_BUFFERS: u32 = 3;

/// Each limit that a storage buffer counts against, with the least that Vulkan allows. That of a
/// layout depends on how many stages the device has.
fn storage_limits(driver: &mut Driver) -> [(&mut u32, u32); 3] {
    let [geometry, tessellation] =
        [Feature::geometryShader, Feature::tessellationShader].map(|it| u32::from(driver.has(it)));
    let limits = &mut driver.limits;
    [
        (&mut limits.max_descriptor_set_storage_buffers, 4 * (3 + geometry + 2 * tessellation)),
        (&mut limits.max_per_stage_descriptor_storage_buffers, 4),
        (&mut limits.max_per_stage_resources, 128),
    ]
}

/// Takes `count` storage buffers off the limits that are shown, as far as Vulkan allows.
pub fn reserve_storage(shown: &mut Driver, count: u32) {
    for (limit, least) in storage_limits(shown) {
        *limit = limit.saturating_sub(count).max(least.min(*limit));
    }
    for name in [
        Property::maxDescriptorSetUpdateAfterBindStorageBuffers,
        Property::maxPerStageDescriptorUpdateAfterBindStorageBuffers,
        Property::maxPerStageUpdateAfterBindResources,
    ] {
        shown.properties.entry(name).and_modify(|it| {
            *it = it.saturating_sub(count.into()).max(REQUIRED_AFTER_BIND.min(*it))
        });
    }
}

/// Keeps the storage buffers that a shader needs to capture, and one for its per-draw data.
pub fn reserve_for_feedback(shown: &mut Driver) {
    reserve_storage(shown, FEEDBACK_BUFFERS + 1);
}

/// Whether a driver can keep what a shader needs to capture, beside a size table for each set.
pub fn has_room_for_feedback(driver: &Driver) -> bool {
    let taken = FEEDBACK_BUFFERS + 1 + driver.limits.max_bound_descriptor_sets;
    storage_limits(&mut driver.clone()).iter().all(|(limit, least)| **limit >= least + taken)
}

/// Keeps a dynamic uniform buffer for the layer, and a dynamic storage buffer too where some limit
/// on the first cannot be lowered.
pub fn reserve(shown: &mut Driver) {
    if UNIFORM.each_ref().map(|limit| limit.lower(shown)).contains(&false) {
        STORAGE.iter().for_each(|limit| _ = limit.lower(shown));
    }
    // Colour attachments count as resources, and then again as inputs, beside depth, stencil and data.
    let (taken, resources) =
        (2 * shown.limits.max_color_attachments + 3, &mut shown.limits.max_per_stage_resources);
    *resources = resources.saturating_sub(taken).max(REQUIRED_RESOURCES.min(*resources));
}

impl Limit {
    /// Takes one descriptor off what is shown, if that loses nothing.
    fn lower(&self, shown: &mut Driver) -> bool {
        let can_lower = |value| value > self.required[0] && !self.required.contains(&value);
        if let Some(value) = shown.properties.get_mut(&self.with_after_bind) {
            *value -= u64::from(can_lower(*value as u32) && *value != REQUIRED_AFTER_BIND);
        }
        let value = (self.value)(&mut shown.limits);
        let is_lowered = can_lower(*value);
        *value -= u32::from(is_lowered);
        is_lowered
    }

    /// How many more such descriptors `stages` can have.
    fn left(&self, driver: &Driver, layout: &Layout, stages: Stages) -> u32 {
        let is_counted = |it: &Binding| {
            it.stages.intersects(stages)
                && it.mutable_kinds.iter().chain([&it.kind]).any(|kind| self.kinds.contains(kind))
        };
        let [plain, after_bind] = [false, true].map(|it| count(layout, it, is_counted));
        let left = (self.value)(&mut { driver.limits }).saturating_sub(plain);
        let of_all = (driver.property(self.with_after_bind) as u32).saturating_sub(plain);
        if after_bind > 0 { left.min(of_all.saturating_sub(after_bind)) } else { left }
    }
}

/// The descriptors of some bindings, in the update-after-bind sets or in the others.
fn count(layout: &Layout, after_bind: bool, is_counted: impl Fn(&Binding) -> bool) -> u32 {
    let sets = layout.sets.iter().flatten();
    let sets =
        sets.filter(|set| set.flags.contains(SetFlags::UPDATE_AFTER_BIND_POOL) == after_bind);
    let bindings = sets.flat_map(|set| &set.bindings).filter(|it| is_counted(it));
    bindings.fold(0, |sum, binding| sum.saturating_add(binding.count))
}

impl Room {
    /// `extended_set` is the set that the layer's descriptors join, if they have none of their own.
    pub fn beside(layout: &Layout, extended_set: Option<&SetLayout>, driver: &Driver) -> Self {
        let limits = &driver.limits;
        let left = |limit: &Limit, stages| limit.left(driver, layout, stages);
        let buffers =
            |[each, all, _]: &BufferLimits, stage| left(each, stage).min(left(all, Stages::ALL));
        // Update-after-bind sets count against a limit of their own, which is far higher.
        let resources = |stage: Stages| {
            let used = count(layout, false, |it| {
                it.stages.contains(stage)
                    && !matches!(it.kind, Type::SAMPLER | Type::INLINE_UNIFORM_BLOCK)
            });
            let colors = if stage == Stages::FRAGMENT { limits.max_color_attachments } else { 0 };
            limits.max_per_stage_resources.saturating_sub(used).saturating_sub(colors)
        };
        let inputs = (limits.max_color_attachments + 2)
            .min(left(&INPUTS[0], Stages::FRAGMENT))
            .min(left(&INPUTS[1], Stages::ALL))
            .min(resources(Stages::FRAGMENT).saturating_sub(1));

        // VUID-VkDescriptorSetLayoutCreateInfo-descriptorType-03001
        let after_bind =
            |binding: &Binding| binding.flags.contains(BindingFlags::UPDATE_AFTER_BIND);
        let may_be_dynamic =
            !extended_set.is_some_and(|extended_set| extended_set.bindings.iter().any(after_bind));
        let choices = [&STORAGE, &UNIFORM].into_iter().map(|of_kind @ [each, _, dynamic]| {
            // The bits from the vertex stage to the fragment stage.
            let stages = (0..5).map(|bit| Stages::from_raw(1 << bit));
            let data = stages
                .filter(|&stage| buffers(of_kind, stage) > 0 && resources(stage) > 0)
                .fold(Stages::empty(), |all, stage| all | stage);
            let is_dynamic = may_be_dynamic && !data.is_empty() && left(dynamic, Stages::ALL) > 0;
            (data, is_dynamic, each.kinds[usize::from(is_dynamic)])
        });
        // Of those that most stages can read, rather a dynamic one, and rather a uniform one.
        let best =
            choices.max_by_key(|&(data, is_dynamic, _)| (data.as_raw().count_ones(), is_dynamic));
        let (data, _, kind) = best.unwrap_or_default();
        let [vertex_storage, geometry_storage] = [Stages::VERTEX, Stages::GEOMETRY].map(|stage| {
            buffers(&STORAGE, stage)
                .saturating_sub(STORAGE[0].kinds.contains(&kind).into())
                .min(resources(stage).saturating_sub(1))
                .min(limits.max_vertex_input_bindings + FEEDBACK_BUFFERS + ASSEMBLY_BUFFERS)
        });
        Self { inputs, data, kind, vertex_storage, geometry_storage }
    }

    /// The storage buffers that the vertex shader can have, alone or `with_geometry`.
    pub fn storage(&self, with_geometry: bool) -> u32 {
        self.vertex_storage.min(if with_geometry { self.geometry_storage } else { u32::MAX })
    }

    /// For a layout that pushes its data. The descriptor stays, unused, so that no set is empty.
    pub fn without_data(self) -> Self {
        let kind = if self.is_storage() { Type::STORAGE_BUFFER } else { Type::UNIFORM_BUFFER };
        Self { kind, ..self }
    }

    /// Whether the data is in a storage buffer, and not in a uniform one.
    pub fn is_storage(&self) -> bool {
        STORAGE[0].kinds.contains(&self.kind)
    }

    /// Whether the data is reached by a dynamic offset. Otherwise each value of it takes a set.
    pub fn is_dynamic(&self) -> bool {
        matches!(self.kind, Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC)
    }
}
