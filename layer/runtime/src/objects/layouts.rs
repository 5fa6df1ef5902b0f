//! The application's set layouts and pipeline layouts, as the driver has them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use vkmend_policy::{Feature, Property};
use vkmend_vk::{Allocator, VkResult, chain, raw};

use super::Objects;
use crate::gpu::{Gpu, Owned};
use crate::vk::{self, DescriptorBindingFlags as BindingFlags, DescriptorType as Type};

#[derive(Clone, Default, PartialEq, Hash)]
pub struct Binding {
    pub number: u32,
    pub kind: Type,
    pub count: u32,
    pub stages: vk::ShaderStageFlags,
    pub flags: vk::DescriptorBindingFlags,
    pub immutable_samplers: Vec<vk::Sampler>,
    /// The types that a mutable descriptor can have.
    pub mutable_kinds: Vec<Type>,
    /// Where its descriptors are in its set's size table.
    pub first_word: Option<u32>,
}

impl Binding {
    pub fn is_dynamic(&self) -> bool {
        matches!(self.kind, Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC)
    }
}

pub struct SetLayout {
    pub object: Owned<vk::DescriptorSetLayout>,
    pub flags: vk::DescriptorSetLayoutCreateFlags,
    /// In order of their numbers.
    pub bindings: Vec<Binding>,
    pub dynamic_offsets: usize,
    pub size_table: Option<SizeTable>,
    /// The application pushes it, but with its size table it has too many descriptors for that. To
    /// the driver, and in `flags`, it is an ordinary layout.
    pub is_too_large_to_push: bool,
}

/// The binding that the layer has added to a set. It is the last, unless one has a variable length:
/// that moves to the next number, and the table takes its old one.
#[derive(Clone, Copy)]
pub struct SizeTable {
    pub binding: u32,
    pub words: u32,
}

/// Whether such a descriptor may be null, and so has a word in a size table.
pub fn has_size(kind: Type) -> bool {
    (Type::COMBINED_IMAGE_SAMPLER..=Type::STORAGE_BUFFER_DYNAMIC).contains(&kind)
}

pub fn may_be_null(kind: Type) -> bool {
    has_size(kind) || kind == Type::ACCELERATION_STRUCTURE_KHR
}

impl SetLayout {
    fn is_identical(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (self.flags == other.flags && self.bindings == other.bindings)
    }

    /// Whether the application pushes it.
    pub fn is_pushed(&self) -> bool {
        self.is_too_large_to_push
            || self.flags.contains(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR)
    }

    /// Whether the application may update such a set after it is bound.
    pub fn changes_after_bind(&self) -> bool {
        let flags = BindingFlags::UPDATE_AFTER_BIND | BindingFlags::UPDATE_UNUSED_WHILE_PENDING;
        self.bindings.iter().any(|binding| binding.flags.intersects(flags))
    }

    /// The binding whose length is chosen when a set is allocated.
    pub fn variable_binding(&self) -> Option<&Binding> {
        self.bindings.last().filter(|it| it.flags.contains(BindingFlags::VARIABLE_DESCRIPTOR_COUNT))
    }

    /// The places that an update reaches, from its first: it runs on into later bindings.
    pub fn consecutive(&self, binding: u32, element: u32) -> impl Iterator<Item = (u32, u32)> {
        let from = self.bindings.partition_point(|known| known.number < binding);
        let mut skipped = element;
        self.bindings[from..].iter().flat_map(move |it| {
            let first = skipped.min(it.count);
            skipped -= first;
            (first..it.count).map(|element| (it.number, element))
        })
    }

    pub fn first_word(&self, binding: u32) -> Option<u32> {
        let found = self.bindings.binary_search_by_key(&binding, |known| known.number);
        self.bindings[found.ok()?].first_word
    }

    /// The number that the driver has for one of the application's bindings.
    #[inline]
    pub fn driver_number(&self, binding: u32) -> u32 {
        binding + u32::from(self.size_table.is_some_and(|it| it.binding == binding))
    }

    /// The reverse, for any binding but the size table.
    pub fn application_number(&self, binding: u32) -> u32 {
        self.size_table.map_or(binding, |it| binding.min(it.binding))
    }

    /// The words of a size table, in a set whose variable binding has this length.
    pub fn table_words(&self, variable_count: u32) -> Option<u32> {
        let first = self.variable_binding().and_then(|it| it.first_word);
        Some(
            first.map_or(self.size_table?.words, |first| {
                first.saturating_add(variable_count).max(1)
            }),
        )
    }

    /// Where a descriptor is in the set's size table, given the driver's number of its binding.
    pub fn word(&self, binding: u32, element: u32) -> Option<u32> {
        self.first_word(binding)?.checked_add(element)
    }
}

pub struct Layout {
    pub object: Owned<vk::PipelineLayout>,
    pub flags: vk::PipelineLayoutCreateFlags,
    /// Pipeline libraries may leave gaps.
    pub sets: Vec<Option<Arc<SetLayout>>>,
    pub push_constants: Vec<vk::PushConstantRange>,
    /// The first multiple of 16 bytes that no range of push constants reaches.
    pub push_constants_end: u32,
    /// For each set, a hash of all that makes a layout compatible for it.
    pub compatibility: Vec<u64>,
    has_gaps: bool,
}

impl Layout {
    fn new(
        object: Owned<vk::PipelineLayout>,
        flags: vk::PipelineLayoutCreateFlags,
        sets: Vec<Option<Arc<SetLayout>>>,
        ranges: &[vk::PushConstantRange],
    ) -> Self {
        let (mut hasher, mut push_constants) = (DefaultHasher::new(), ranges.to_vec());
        push_constants.sort_unstable_by_key(|it| it.stage_flags);
        (flags, Vec::from_iter(push_constants.iter().map(range_key))).hash(&mut hasher);
        let up_to = |set: &Option<Arc<SetLayout>>| {
            set.as_ref().map(|it| (it.flags, &it.bindings)).hash(&mut hasher);
            hasher.finish()
        };
        let end = ranges.iter().map(|range| range.offset + range.size).max().unwrap_or(0);
        Self {
            compatibility: sets.iter().map(up_to).collect(),
            has_gaps: sets.iter().any(Option::is_none),
            push_constants_end: end.next_multiple_of(16),
            object,
            flags,
            sets,
            push_constants,
        }
    }

    pub fn set(&self, number: usize) -> Option<&SetLayout> {
        self.sets.get(number)?.as_deref()
    }

    /// Whether the driver has another number for some binding, so that it can compile no shader as it
    /// came.
    pub fn has_moved_binding(&self) -> bool {
        self.sets
            .iter()
            .flatten()
            .any(|it| it.size_table.is_some() && it.variable_binding().is_some())
    }

    /// The bindings whose descriptors are in size tables.
    pub fn sized_bindings(&self) -> Vec<vkmend::size_table::Binding> {
        let mut sized = Vec::new();
        for (set, layout) in (0..).zip(&self.sets) {
            let Some((table, layout)) =
                layout.as_ref().and_then(|it| Some((it.size_table?.binding, it)))
            else {
                continue;
            };
            sized.extend(layout.bindings.iter().filter_map(|it| {
                // One that has moved is listed even if it has no sizes, so that shaders follow it.
                let (binding, first) = match it.number > table {
                    true => (table, it.first_word.unwrap_or(0)),
                    false => (it.number, it.first_word?),
                };
                Some(vkmend::size_table::Binding { set, binding, table, first })
            }));
        }
        sized
    }

    /// The specification's "compatible for set N".
    #[inline(always)]
    pub fn is_compatible(&self, other: &Self, set: usize) -> bool {
        let Some((a, b)) = self.compatibility.get(set).zip(other.compatibility.get(set)) else {
            return false;
        };
        a == b || (self.has_gaps || other.has_gaps) && self.is_compatible_but_for_gaps(other, set)
    }

    /// A gap is compatible with any set.
    #[cold]
    fn is_compatible_but_for_gaps(&self, other: &Self, set: usize) -> bool {
        let identical =
            |number| self.set(number).zip(other.set(number)).is_none_or(|(a, b)| a.is_identical(b));
        self.flags == other.flags
            && (0..=set).all(identical)
            && self
                .push_constants
                .iter()
                .map(range_key)
                .eq(other.push_constants.iter().map(range_key))
    }
}

fn range_key(range: &vk::PushConstantRange) -> (vk::ShaderStageFlags, u32, u32) {
    (range.stage_flags, range.offset, range.size)
}

unsafe fn read_bindings(info: &vk::DescriptorSetLayoutCreateInfo) -> Vec<Binding> {
    // SAFETY: each array of `info` has the length beside it. `pImmutableSamplers` is ignored, and
    // may dangle, for other types.
    unsafe {
        let flags = chain::find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>(info.p_next)
            .map_or(&[][..], |chained| raw::slice(chained.p_binding_flags, chained.binding_count));
        let mutable = chain::find::<vk::MutableDescriptorTypeCreateInfoEXT>(info.p_next).map_or(
            &[][..],
            |it| {
                raw::slice(
                    it.p_mutable_descriptor_type_lists,
                    it.mutable_descriptor_type_list_count,
                )
            },
        );
        let read = |(index, given): (usize, &vk::DescriptorSetLayoutBinding)| Binding {
            number: given.binding,
            kind: given.descriptor_type,
            count: given.descriptor_count,
            stages: given.stage_flags,
            flags: flags.get(index).copied().unwrap_or_default(),
            immutable_samplers: match given.descriptor_type {
                Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER => {
                    raw::slice(given.p_immutable_samplers, given.descriptor_count).to_vec()
                }
                _ => Vec::new(),
            },
            mutable_kinds: (mutable.get(index)).map_or(Vec::new(), |it| {
                raw::slice(it.p_descriptor_types, it.descriptor_type_count).to_vec()
            }),
            first_word: None,
        };
        let mut bindings: Vec<_> =
            raw::slice(info.p_bindings, info.binding_count).iter().enumerate().map(read).collect();
        bindings.sort_unstable_by_key(|binding| binding.number);
        bindings
    }
}

/// Gives a set's bindings a size table, if any has a size.
fn add_size_table(gpu: &Gpu, bindings: &mut Vec<Binding>) -> Option<SizeTable> {
    let (mut words, mut stages) = (0_u32, vk::ShaderStageFlags::empty());
    for it in bindings.iter_mut().filter(|it| has_size(it.kind)) {
        (it.first_word, words) = (Some(words), words.saturating_add(it.count));
        stages |= it.stages;
        // A dummy suits few of the shaders that declare it, and none of them accesses it.
        if it.kind < Type::UNIFORM_BUFFER
            && gpu.driver.has(Feature::descriptorBindingPartiallyBound)
        {
            it.flags |= BindingFlags::PARTIALLY_BOUND;
        }
    }
    let last = bindings.last_mut().filter(|_| words > 0)?;
    let mut number = last.number.checked_add(1)?;
    let is_variable = last.flags.contains(BindingFlags::VARIABLE_DESCRIPTOR_COUNT);
    if is_variable {
        std::mem::swap(&mut number, &mut last.number);
    }
    let table =
        Binding { number, kind: Type::STORAGE_BUFFER, count: 1, stages, ..Binding::default() };
    bindings.insert(bindings.len() - usize::from(is_variable), table);
    Some(SizeTable { binding: number, words })
}

/// # Safety
///
/// `bindings` must be valid with `flags`.
pub unsafe fn make_set_layout(
    gpu: &Gpu,
    flags: vk::DescriptorSetLayoutCreateFlags,
    bindings: &[Binding],
) -> VkResult<Owned<vk::DescriptorSetLayout>> {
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
    let mut info = vk::DescriptorSetLayoutCreateInfo::default().flags(flags).bindings(&described);
    let flags: Vec<_> = bindings.iter().map(|binding| binding.flags).collect();
    let mut chained =
        vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    if flags.iter().any(|flags| !flags.is_empty()) {
        info = info.push_next(&mut chained);
    }
    let lists = bindings
        .iter()
        .map(|it| vk::MutableDescriptorTypeListEXT::default().descriptor_types(&it.mutable_kinds));
    let lists: Vec<_> = lists.collect();
    let mut mutable =
        vk::MutableDescriptorTypeCreateInfoEXT::default().mutable_descriptor_type_lists(&lists);
    if bindings.iter().any(|it| it.kind == Type::MUTABLE_EXT) {
        info = info.push_next(&mut mutable);
    }
    // SAFETY: `info` points to the vectors above.
    unsafe { gpu.make(gpu.calls.create_descriptor_set_layout, &info) }
}

hooks!(
    unsafe fn create_descriptor_set_layout(
        objects: &Objects,
        _device: vk::Device,
        info: *const vk::DescriptorSetLayoutCreateInfo,
        _allocator: Allocator,
        out: *mut vk::DescriptorSetLayout,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and `out` has room for a handle.
        unsafe {
            let (gpu, info, mut bindings) = (&objects.gpu, &*info, read_bindings(&*info));
            let size_table =
                objects.has_size_tables().then(|| add_size_table(gpu, &mut bindings)).flatten();
            let pushed = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
            let descriptors = bindings.iter().map(|it| u64::from(it.count));
            let is_too_large_to_push = size_table.is_some()
                && info.flags.contains(pushed)
                && descriptors.sum::<u64>() > gpu.driver.property(Property::maxPushDescriptors);
            let flags = if is_too_large_to_push { info.flags & !pushed } else { info.flags };
            let layout = SetLayout {
                object: match size_table {
                    Some(_) => make_set_layout(gpu, flags, &bindings)?,
                    None => gpu.make(gpu.calls.create_descriptor_set_layout, info)?,
                },
                size_table,
                is_too_large_to_push,
                flags,
                dynamic_offsets: bindings
                    .iter()
                    .filter(|it| it.is_dynamic())
                    .map(|it| it.count as usize)
                    .sum(),
                bindings,
            };
            *out = layout.object.handle;
            objects.set_layouts.insert(*out, layout);
        }
        Ok(())
    }

    unsafe fn destroy_descriptor_set_layout(
        objects: &Objects,
        _device: vk::Device,
        layout: vk::DescriptorSetLayout,
        _allocator: Allocator,
    ) {
        objects.set_layouts.remove(layout);
    }

    unsafe fn create_pipeline_layout(
        objects: &Objects,
        _device: vk::Device,
        info: *const vk::PipelineLayoutCreateInfo,
        _allocator: Allocator,
        out: *mut vk::PipelineLayout,
    ) -> VkResult<()> {
        // SAFETY: each array of `info` has the length beside it, and `out` has room for a handle.
        unsafe {
            let info = &*info;
            let sets = raw::slice(info.p_set_layouts, info.set_layout_count);
            let ranges = raw::slice(info.p_push_constant_ranges, info.push_constant_range_count);
            let object = objects.gpu.make(objects.gpu.calls.create_pipeline_layout, info)?;
            let sets = sets.iter().map(|&set| objects.set_layouts.get(set)).collect();
            let layout = Layout::new(object, info.flags, sets, ranges);
            *out = layout.object.handle;
            objects.layouts.insert(*out, layout);
        }
        Ok(())
    }

    unsafe fn destroy_pipeline_layout(
        objects: &Objects,
        _device: vk::Device,
        layout: vk::PipelineLayout,
        _allocator: Allocator,
    ) {
        objects.layouts.remove(layout);
    }
);
