//! Gives the driver the drawing command that the mends have left.

use std::ptr::null;

use crate::command::tables::Draws;
use crate::pipeline::draw::{ByteCount, Call, Draw, Indirect};
use crate::vk;

/// `pass_on` records the application's own command.
///
/// # Safety
///
/// `call` must be valid with what the driver has bound in `handle`.
pub(super) unsafe fn draw(
    next: &Draws,
    handle: vk::CommandBuffer,
    call: &Call,
    pass_on: &dyn Fn(),
) {
    // SAFETY: `call` is valid in `handle`, and an array has the length and the stride beside it.
    unsafe {
        match *call {
            Call::Direct(Draw { count, instances, first, first_instance, vertex_offset }) => {
                match vertex_offset {
                    None => (next.cmd_draw)(handle, count, instances, first, first_instance),
                    Some(offset) => (next.cmd_draw_indexed)(
                        handle,
                        count,
                        instances,
                        first,
                        offset,
                        first_instance,
                    ),
                }
            }
            Call::Multi(ref draws) => {
                let Some(&Draw { instances, first_instance, vertex_offset, .. }) = draws.first()
                else {
                    return;
                };
                let describe = |it: &Draw| vk::MultiDrawIndexedInfoEXT {
                    first_index: it.first,
                    index_count: it.count,
                    vertex_offset: it.vertex_offset.unwrap_or(0),
                };
                let all: Vec<_> = draws.iter().map(describe).collect();
                let (count, stride) = (all.len() as u32, size_of_val(&all[0]) as u32);
                let all = all.as_ptr();
                match vertex_offset {
                    // A `VkMultiDrawInfoEXT` is laid out as the start of the indexed one.
                    None => (next.cmd_draw_multi_ext)(
                        handle,
                        count,
                        all.cast(),
                        instances,
                        first_instance,
                        stride,
                    ),
                    Some(_) => (next.cmd_draw_multi_indexed_ext)(
                        handle,
                        count,
                        all,
                        instances,
                        first_instance,
                        stride,
                        null(),
                    ),
                }
            }
            Call::Indirect(Indirect { indexed, buffer, offset, count, stride }) => {
                let draw =
                    if indexed { next.cmd_draw_indexed_indirect } else { next.cmd_draw_indirect };
                draw(handle, buffer, offset, count, stride);
            }
            Call::IndirectCount(
                Indirect { indexed, buffer, offset, count, stride },
                (counts, at),
            ) => {
                let draw = if indexed {
                    next.cmd_draw_indexed_indirect_count
                } else {
                    next.cmd_draw_indirect_count
                };
                draw(handle, buffer, offset, counts, at, count, stride);
            }
            Call::ByteCount(ByteCount {
                instances,
                first_instance,
                counter,
                at,
                offset,
                stride,
            }) => (next.cmd_draw_indirect_byte_count_ext)(
                handle,
                instances,
                first_instance,
                counter,
                at,
                offset,
                stride,
            ),
            Call::Opaque => pass_on(),
        }
    }
}
