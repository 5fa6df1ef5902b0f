//! Set layouts, in which each block becomes one uniform buffer.

use std::sync::atomic::Ordering;

use vkmend_vk::vk::{self, DescriptorBindingFlags as Flags, DescriptorType as Type};
use vkmend_vk::{Allocator, Arena, VkResult, chain, hooks, raw};

use super::{InlineBlocks, MOST_BYTES};

/// A block in a layout.
#[derive(Clone, Copy)]
pub struct Binding {
    pub number: u32,
    pub bytes: u32,
    /// Each set says how many of the bytes it has.
    pub is_variable: bool,
}

/// Lowers `info`, and returns its blocks in the order of their numbers.
unsafe fn lower<'a>(
    arena: &'a Arena,
    info: &mut vk::DescriptorSetLayoutCreateInfo<'a>,
) -> VkResult<Vec<Binding>> {
    let is_block =
        |it: &vk::DescriptorSetLayoutBinding| it.descriptor_type == Type::INLINE_UNIFORM_BLOCK;
    // SAFETY: `info` has as many bindings as it counts.
    let given = unsafe { raw::slice(info.p_bindings, info.binding_count) };
    if !given.iter().any(is_block) {
        return Ok(Vec::new());
    }
    // SAFETY: `info` has a valid chain, whose flags have the length beside them.
    let flags = unsafe {
        match chain::edit::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>(arena, &mut info.p_next)?
        {
            Some(all) => {
                let flags = arena.keep_all(raw::slice(all.p_binding_flags, all.binding_count));
                all.p_binding_flags = flags.as_ptr();
                flags
            }
            None => &mut [],
        }
    };
    let (bindings, mut blocks) = (arena.keep_all(given), Vec::new());
    for (index, binding) in bindings.iter_mut().enumerate().filter(|(_, it)| is_block(it)) {
        // No flag matters to a descriptor that is written once, before its set can be bound.
        let flags = flags.get_mut(index).map(std::mem::take).unwrap_or_default();
        let (bytes, is_variable) =
            (binding.descriptor_count, flags.contains(Flags::VARIABLE_DESCRIPTOR_COUNT));
        blocks.push(Binding { number: binding.binding, bytes, is_variable });
        (binding.descriptor_type, binding.descriptor_count) = (Type::UNIFORM_BUFFER, bytes.min(1));
    }
    info.p_bindings = bindings.as_ptr();
    blocks.sort_by_key(|it| it.number);
    Ok(blocks)
}

hooks!(
    unsafe fn create_descriptor_set_layout(
        part: &InlineBlocks,
        device: vk::Device,
        info: *const vk::DescriptorSetLayoutCreateInfo,
        allocator: Allocator,
        out: *mut vk::DescriptorSetLayout,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `info` is valid, and the driver has written `out` once it succeeds.
        unsafe {
            let mut info = *info;
            let blocks = lower(&arena, &mut info)?;
            (part.next.create_descriptor_set_layout)(device, &info, allocator, out).result()?;
            if !blocks.is_empty() {
                part.is_in_use.store(true, Ordering::Relaxed);
                part.layouts.insert(*out, blocks);
            }
        }
        Ok(())
    }

    unsafe fn destroy_descriptor_set_layout(
        part: &InlineBlocks,
        device: vk::Device,
        layout: vk::DescriptorSetLayout,
        allocator: Allocator,
    ) {
        part.layouts.remove(layout);
        // SAFETY: `layout` and `allocator` go down as they came.
        unsafe { (part.next.destroy_descriptor_set_layout)(device, layout, allocator) }
    }

    unsafe fn get_descriptor_set_layout_support(
        part: &InlineBlocks,
        device: vk::Device,
        info: *const vk::DescriptorSetLayoutCreateInfo,
        out: *mut vk::DescriptorSetLayoutSupport,
    ) {
        type Variable = vk::DescriptorSetVariableDescriptorCountLayoutSupport<'static>;
        let arena = Arena::default();
        // SAFETY: `info` is valid, and `out` begins a chain of results.
        unsafe {
            let mut info = *info;
            let Ok(blocks) = lower(&arena, &mut info) else { return (*out).supported = vk::FALSE };
            (part.next.get_descriptor_set_layout_support)(device, &info, out);
            if blocks.iter().any(|it| it.bytes > MOST_BYTES) {
                (*out).supported = vk::FALSE;
            }
            if let Some(variable) = chain::find_result::<Variable>((*out).p_next)
                && blocks.iter().any(|it| it.is_variable)
            {
                variable.max_variable_descriptor_count = MOST_BYTES;
            }
        }
    }
);
