//! From Vulkan's drawing commands to the [`Call`]s that mends see, and back.

use std::ptr::null;

use vkmend_vk::logged::Command::{self, *};

use crate::command::log::Output;
use crate::command::needs::is_draw;
use crate::pipeline::draw::{ByteCount, Call, Draw, Indirect};
use crate::vk;

/// `None` for a command that is no draw.
///
/// # Safety
///
/// The pointers of `command` must be valid.
#[inline(always)]
pub unsafe fn call_of(command: &Command) -> Option<Call> {
    let indexed =
        matches!(command, vkCmdDrawIndexedIndirect(..) | vkCmdDrawIndexedIndirectCount(..));
    Some(match *command {
        vkCmdDraw(count, instances, first, first_instance) => {
            Call::Direct(Draw { count, instances, first, first_instance, vertex_offset: None })
        }
        vkCmdDrawIndexed(count, instances, first, offset, first_instance) => Call::Direct(Draw {
            count,
            instances,
            first,
            first_instance,
            vertex_offset: Some(offset),
        }),
        vkCmdDrawMultiEXT(..) | vkCmdDrawMultiIndexedEXT(..) => {
            // SAFETY: the pointers of `command` are valid.
            Call::Multi(unsafe { draws_of(command) })
        }
        vkCmdDrawIndirect(buffer, offset, count, stride)
        | vkCmdDrawIndexedIndirect(buffer, offset, count, stride) => {
            Call::Indirect(Indirect { indexed, buffer, offset, count, stride })
        }
        vkCmdDrawIndirectCount(buffer, offset, counts, at, count, stride)
        | vkCmdDrawIndexedIndirectCount(buffer, offset, counts, at, count, stride) => {
            Call::IndirectCount(Indirect { indexed, buffer, offset, count, stride }, (counts, at))
        }
        vkCmdDrawIndirectByteCountEXT(instances, first_instance, counter, at, offset, stride) => {
            Call::ByteCount(ByteCount { instances, first_instance, counter, at, offset, stride })
        }
        _ if is_draw(command) => Call::Opaque,
        _ => return None,
    })
}

/// The draws of a command of `VK_EXT_multi_draw`.
unsafe fn draws_of(command: &Command) -> Vec<Draw> {
    let places = |count: u32, stride: u32| (0..count as usize).map(move |it| it * stride as usize);
    // SAFETY: `all` has `count` elements, `stride` bytes apart, and `offset` is null or has one.
    unsafe {
        match *command {
            vkCmdDrawMultiEXT(count, all, instances, first_instance, stride) => {
                let draw = |vk::MultiDrawInfoEXT { first_vertex: first, vertex_count: count }| {
                    Draw { count, instances, first, first_instance, vertex_offset: None }
                };
                places(count, stride).map(|at| draw(*all.byte_add(at))).collect()
            }
            vkCmdDrawMultiIndexedEXT(count, all, instances, first_instance, stride, offset) => {
                let draw = |it: vk::MultiDrawIndexedInfoEXT| {
                    let vertex_offset = Some(offset.as_ref().copied().unwrap_or(it.vertex_offset));
                    Draw {
                        count: it.index_count,
                        instances,
                        first: it.first_index,
                        first_instance,
                        vertex_offset,
                    }
                };
                places(count, stride).map(|at| draw(*all.byte_add(at))).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Gives the driver a draw that the mends have left of the application's `original`.
///
/// # Safety
///
/// `call` must be valid with what the driver has bound.
#[inline(always)]
pub(super) unsafe fn send(out: &mut Output, call: &Call, original: Option<&Command>) {
    // SAFETY: `call` is valid, and so is the `original` that an opaque one stands for.
    unsafe {
        match *call {
            Call::Direct(Draw { count, instances, first, first_instance, vertex_offset }) => {
                match vertex_offset {
                    None => out.emit(vkCmdDraw(count, instances, first, first_instance)),
                    Some(offset) => {
                        out.emit(vkCmdDrawIndexed(count, instances, first, offset, first_instance))
                    }
                }
            }
            Call::Multi(ref draws) => send_multi(out, draws),
            Call::Indirect(Indirect { indexed, buffer, offset, count, stride }) => {
                let command = if indexed { vkCmdDrawIndexedIndirect } else { vkCmdDrawIndirect };
                out.pass_on(&command(buffer, offset, count, stride));
            }
            Call::IndirectCount(
                Indirect { indexed, buffer, offset, count, stride },
                (counts, at),
            ) => {
                let command =
                    if indexed { vkCmdDrawIndexedIndirectCount } else { vkCmdDrawIndirectCount };
                out.pass_on(&command(buffer, offset, counts, at, count, stride));
            }
            Call::ByteCount(ByteCount {
                instances,
                first_instance,
                counter,
                at,
                offset,
                stride,
            }) => {
                out.emit(vkCmdDrawIndirectByteCountEXT(
                    instances,
                    first_instance,
                    counter,
                    at,
                    offset,
                    stride,
                ));
            }
            Call::Opaque => original.into_iter().for_each(|command| out.pass_on(command)),
        }
    }
}

unsafe fn send_multi(out: &mut Output, draws: &[Draw]) {
    let Some(&Draw { instances, first_instance, vertex_offset, .. }) = draws.first() else {
        return;
    };
    let describe = |it: &Draw| vk::MultiDrawIndexedInfoEXT {
        first_index: it.first,
        index_count: it.count,
        vertex_offset: it.vertex_offset.unwrap_or(0),
    };
    let all: Vec<_> = draws.iter().map(describe).collect();
    let (count, stride, all) = (all.len() as u32, size_of_val(&all[0]) as u32, all.as_ptr());
    // SAFETY: `all` has `count` elements. A `VkMultiDrawInfoEXT` is laid out as the start of an indexed one.
    unsafe {
        match vertex_offset {
            None => {
                out.emit(vkCmdDrawMultiEXT(count, all.cast(), instances, first_instance, stride))
            }
            Some(_) => out.emit(vkCmdDrawMultiIndexedEXT(
                count,
                all,
                instances,
                first_instance,
                stride,
                null(),
            )),
        }
    }
}
