//! Updates of sets: the bytes of blocks are copied on the host, and all else goes to the driver.

use std::borrow::Cow;
use std::ffi::c_void;

use vkmend_vk::vk::{self, DescriptorType as Type, DescriptorUpdateTemplateEntry as Entry};
use vkmend_vk::{Allocator, VkResult, chain, hooks, raw};

use super::InlineBlocks;
use super::pools::Set;

/// A template that writes some block.
pub struct Template {
    blocks: Vec<Entry>,
    /// Whether it writes anything else. If not, the driver's template only gives it a handle.
    has_descriptors: bool,
}

impl Set {
    fn has_block(&self, binding: u32) -> bool {
        self.0.iter().any(|(block, _)| block.number == binding)
    }

    /// The places of `count` bytes from an `offset` in a binding. They run on into the next blocks.
    fn runs(
        &self,
        binding: u32,
        mut offset: u32,
        mut count: u32,
    ) -> impl Iterator<Item = (*mut u8, usize)> {
        self.0.iter().filter(move |(block, _)| block.number >= binding).map(
            move |(block, mapped)| {
                let skipped = offset.min(block.bytes);
                let length = count.min(block.bytes - skipped);
                (offset, count) = (offset - skipped, count - length);
                (mapped.0.wrapping_add(skipped as usize), length as usize)
            },
        )
    }

    /// `from` must have `count` bytes, and the set's pool must be alive.
    unsafe fn write(&self, binding: u32, offset: u32, count: u32, mut from: *const u8) {
        for (to, length) in self.runs(binding, offset, count) {
            // SAFETY: `to` is a run within a block, and all the runs are no longer than `from`.
            unsafe { to.copy_from_nonoverlapping(from, length) };
            from = from.wrapping_add(length);
        }
    }
}

impl InlineBlocks {
    /// Does `copy` if it is one of bytes, and returns whether it was.
    unsafe fn copy_bytes(&self, copy: &vk::CopyDescriptorSet) -> bool {
        let source = self.sets.get(copy.src_set).filter(|it| it.has_block(copy.src_binding));
        let Some((source, target)) = source.zip(self.sets.get(copy.dst_set)) else { return false };
        let mut offset = copy.dst_array_element;
        for (from, length) in
            source.runs(copy.src_binding, copy.src_array_element, copy.descriptor_count)
        {
            // SAFETY: `from` is a run within a block, and a copy's two ranges do not overlap.
            unsafe { target.write(copy.dst_binding, offset, length as u32, from) };
            offset += length as u32;
        }
        true
    }
}

hooks!(
    unsafe fn update_descriptor_sets(
        part: &InlineBlocks,
        device: vk::Device,
        write_count: u32,
        writes: *const vk::WriteDescriptorSet,
        copy_count: u32,
        copies: *const vk::CopyDescriptorSet,
    ) {
        let next = part.next.update_descriptor_sets;
        // SAFETY: `writes` and `copies` have the lengths beside them, and the write of a block has its
        // bytes in its chain.
        unsafe {
            if !part.is_in_use() {
                return next(device, write_count, writes, copy_count, copies);
            }
            let (blocks, writes): (Vec<vk::WriteDescriptorSet>, Vec<_>) =
                raw::slice(writes.cast(), write_count).iter().partition(
                    |it: &&vk::WriteDescriptorSet| it.descriptor_type == Type::INLINE_UNIFORM_BLOCK,
                );
            for write in blocks {
                let bytes = chain::find::<vk::WriteDescriptorSetInlineUniformBlock>(write.p_next);
                if let Some((set, bytes)) = part.sets.get(write.dst_set).zip(bytes) {
                    set.write(
                        write.dst_binding,
                        write.dst_array_element,
                        bytes.data_size,
                        bytes.p_data.cast(),
                    );
                }
            }
            let mut copies = raw::slice(copies, copy_count).to_vec();
            copies.retain(|copy| !part.copy_bytes(copy));
            next(
                device,
                writes.len() as u32,
                writes.as_ptr(),
                copies.len() as u32,
                copies.as_ptr(),
            );
        }
    }

    unsafe fn create_descriptor_update_template(
        part: &InlineBlocks,
        device: vk::Device,
        info: *const vk::DescriptorUpdateTemplateCreateInfo,
        allocator: Allocator,
        out: *mut vk::DescriptorUpdateTemplate,
    ) -> VkResult<()> {
        // SAFETY: `info` has as many entries as it counts, and the driver has written `out` once it
        // succeeds.
        unsafe {
            let (blocks, others): (Vec<Entry>, Vec<_>) = raw::slice(
                (*info).p_descriptor_update_entries,
                (*info).descriptor_update_entry_count,
            )
            .iter()
            .partition(|it| it.descriptor_type == Type::INLINE_UNIFORM_BLOCK);
            let entries = match (&others[..], blocks.first()) {
                ([], Some(block)) => {
                    let entry = Entry::default().dst_binding(block.dst_binding).descriptor_count(1);
                    Cow::Owned(vec![entry.descriptor_type(Type::UNIFORM_BUFFER)])
                }
                (others, _) => Cow::Borrowed(others),
            };
            let info = (*info).descriptor_update_entries(&entries);
            (part.next.create_descriptor_update_template)(device, &info, allocator, out)
                .result()?;
            if !blocks.is_empty() {
                part.templates
                    .insert(*out, Template { blocks, has_descriptors: !others.is_empty() });
            }
        }
        Ok(())
    }

    unsafe fn destroy_descriptor_update_template(
        part: &InlineBlocks,
        device: vk::Device,
        template: vk::DescriptorUpdateTemplate,
        allocator: Allocator,
    ) {
        part.templates.remove(template);
        // SAFETY: `template` and `allocator` go down as they came.
        unsafe { (part.next.destroy_descriptor_update_template)(device, template, allocator) }
    }

    unsafe fn update_descriptor_set_with_template(
        part: &InlineBlocks,
        device: vk::Device,
        set: vk::DescriptorSet,
        handle: vk::DescriptorUpdateTemplate,
        data: *const c_void,
    ) {
        let template = part.is_in_use().then(|| part.templates.get(handle)).flatten();
        // SAFETY: `data` is laid out as the template's entries say.
        unsafe {
            if let Some((template, set)) =
                template.as_ref().and_then(|it| Some((it, part.sets.get(set)?)))
            {
                for entry in &template.blocks {
                    let from = data.wrapping_byte_add(entry.offset).cast();
                    set.write(
                        entry.dst_binding,
                        entry.dst_array_element,
                        entry.descriptor_count,
                        from,
                    );
                }
            }
            if template.is_none_or(|it| it.has_descriptors) {
                (part.next.update_descriptor_set_with_template)(device, set, handle, data);
            }
        }
    }
);
