//! The hooks of the application's descriptor pools and sets, for [`set_copies`](super::set_copies) and
//! [`size_tables`](super::size_tables).

use std::borrow::Cow;
use std::ffi::c_void;

use vkmend_vk::{Allocator, Arena, VkResult, chain, raw};

use super::Meta;
use crate::objects::writes::Run;
use crate::vk;

hooks!(
    unsafe fn update_descriptor_sets(
        meta: &Meta,
        _device: vk::Device,
        write_count: u32,
        writes: *const vk::WriteDescriptorSet,
        copy_count: u32,
        copies: *const vk::CopyDescriptorSet,
    ) {
        let arena = Arena::default();
        // SAFETY: `writes` and `copies` have the lengths beside them, and go down as they came, but
        // for dummies in place of null handles and for the number of a binding that has moved.
        let (writes, copies, writes_down, copies_down) = unsafe {
            let (writes, copies) =
                (raw::slice(writes, write_count), raw::slice(copies, copy_count));
            let writes_down = meta.note_writes(&arena, writes);
            let copies_down = match copies {
                [] => copies,
                _ => arena.collect(copies.iter().map(|&copy| meta.size_tables.copy(copy))),
            };
            meta.gpu.update_sets(&writes_down, copies_down);
            (writes, copies, writes_down, copies_down)
        };
        let block_views = &meta.objects.block_views;
        if block_views.any_for_storage() {
            // SAFETY: each of `writes` has the array that its type calls for.
            writes
                .iter()
                .for_each(|it| unsafe { block_views.note_write(it.dst_set, Run::of_write(it)) });
            copies.iter().for_each(|copy| meta.objects.note_copied_block_views(copy));
        }
        if meta.set_copies.any_following() {
            let written = writes_down.iter().map(|it| {
                (it.dst_set, (it.dst_binding, it.dst_array_element, it.descriptor_count))
            });
            let copied = copies_down.iter().map(|it| {
                (it.dst_set, (it.dst_binding, it.dst_array_element, it.descriptor_count))
            });
            for (set, range) in written.chain(copied) {
                meta.set_copies.pass_on(&meta.gpu, set, std::iter::once(range));
            }
        }
    }

    unsafe fn update_descriptor_set_with_template(
        meta: &Meta,
        device: vk::Device,
        set: vk::DescriptorSet,
        template: vk::DescriptorUpdateTemplate,
        data: *const c_void,
    ) {
        let update = meta.gpu.calls.update_descriptor_set_with_template;
        // SAFETY: `template` and `set` outlive the call. `data` is laid out as the application's
        // entries say, and the packed data as the driver's do.
        let template = unsafe {
            let Some(known) = meta.objects.templates.live(template) else { return };
            match &known.packed {
                Some(packed) => {
                    meta.with_packed_data(set, packed, data, |it| update(device, set, template, it))
                }
                None => update(device, set, template, data),
            }
            known
        };
        let block_views = &meta.objects.block_views;
        if block_views.any_for_storage() {
            let runs = template.entries.iter().map(|it| Run::of_entry(it, data));
            // SAFETY: `data` is laid out as the template's entries say.
            runs.for_each(|run| unsafe { block_views.note_write(set, run) });
        }
        if meta.set_copies.any_following() {
            let ranges = template.entries.iter().map(|it| {
                // SAFETY: `set` outlives the call.
                let binding = unsafe { meta.size_tables.driver_number(set, it.dst_binding) };
                (binding, it.dst_array_element, it.descriptor_count)
            });
            meta.set_copies.pass_on(&meta.gpu, set, ranges);
        }
    }

    unsafe fn allocate_descriptor_sets(
        meta: &Meta,
        device: vk::Device,
        info: *const vk::DescriptorSetAllocateInfo,
        out: *mut vk::DescriptorSet,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and `out` has room for as many sets as it counts.
        unsafe {
            let (pool, count) = ((*info).descriptor_pool, (*info).descriptor_set_count);
            raw::null_handles(out, count);
            let counts =
                chain::find::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>((*info).p_next);
            let counts = counts
                .map_or(&[][..], |it| raw::slice(it.p_descriptor_counts, it.descriptor_set_count));
            let layouts = raw::slice((*info).p_set_layouts, count);
            let sets = meta.with_size_tables(pool, (layouts, counts), || {
                (meta.gpu.calls.allocate_descriptor_sets)(device, info, out).result()?;
                Ok(raw::slice(out, count))
            })?;
            meta.set_copies.add_sets(pool, sets, counts);
            meta.objects.block_views.note_new_sets(sets);
        }
        Ok(())
    }

    unsafe fn free_descriptor_sets(
        meta: &Meta,
        device: vk::Device,
        pool: vk::DescriptorPool,
        count: u32,
        sets: *const vk::DescriptorSet,
    ) -> VkResult<()> {
        // SAFETY: `sets` has `count` handles, and goes down as it came.
        unsafe {
            meta.set_copies.remove_sets(pool, raw::slice(sets, count));
            meta.size_tables.free(pool, raw::slice(sets, count));
            (meta.gpu.calls.free_descriptor_sets)(device, pool, count, sets).result()
        }
    }

    unsafe fn create_descriptor_pool(
        meta: &Meta,
        device: vk::Device,
        info: *const vk::DescriptorPoolCreateInfo,
        allocator: Allocator,
        out: *mut vk::DescriptorPool,
    ) -> VkResult<()> {
        let has_tables = meta.objects.has_size_tables();
        // SAFETY: `info` has as many sizes as it counts, and the driver has written `out` once it
        // succeeds.
        unsafe {
            let info = *info;
            let mut sizes = Cow::Borrowed(raw::slice(info.p_pool_sizes, info.pool_size_count));
            if has_tables {
                let ty = vk::DescriptorType::STORAGE_BUFFER;
                sizes.to_mut().push(vk::DescriptorPoolSize { ty, descriptor_count: info.max_sets });
            }
            let create = meta.gpu.calls.create_descriptor_pool;
            create(device, &info.pool_sizes(&sizes), allocator, out).result()?;
            meta.set_copies.add_pool(*out, info.flags);
            if has_tables {
                meta.size_tables.add_pool(*out);
            }
        }
        Ok(())
    }

    unsafe fn reset_descriptor_pool(
        meta: &Meta,
        device: vk::Device,
        pool: vk::DescriptorPool,
        flags: vk::DescriptorPoolResetFlags,
    ) -> VkResult<()> {
        meta.set_copies.reset_pool(pool);
        meta.size_tables.reset(pool);
        // SAFETY: `pool` goes down as it came.
        unsafe { (meta.gpu.calls.reset_descriptor_pool)(device, pool, flags) }.result()
    }

    unsafe fn destroy_descriptor_pool(
        meta: &Meta,
        device: vk::Device,
        pool: vk::DescriptorPool,
        allocator: Allocator,
    ) {
        meta.set_copies.remove_pool(pool);
        meta.size_tables.remove_pool(pool);
        // SAFETY: `pool` and `allocator` go down as they came.
        unsafe { (meta.gpu.calls.destroy_descriptor_pool)(device, pool, allocator) };
    }
);
