//! Push descriptors, in all four spellings, as single descriptors that can be pushed again.

use std::ffi::c_void;

use super::tables::Tables;
use super::{Commands, Recording};
use crate::ffi::{Arena, chain};
use crate::objects::layouts::SetLayout;
use crate::vk::{self, DescriptorType as Type, PipelineBindPoint as BindPoint};

#[derive(Clone, Copy)]
pub struct Pushed {
    /// Binding and element.
    pub place: (u32, u32),
    kind: Type,
    value: Value,
}

#[derive(Clone, Copy)]
enum Value {
    Image(vk::DescriptorImageInfo),
    Buffer(vk::DescriptorBufferInfo),
    Texels(vk::BufferView),
    Structure(vk::AccelerationStructureKHR),
}

/// Where descriptors of one type lie in the application's memory.
#[derive(Clone, Copy)]
struct Run {
    binding: u32,
    element: u32,
    count: u32,
    kind: Type,
    first: *const c_void,
    /// `None` for a plain array.
    stride: Option<usize>,
}

impl Run {
    unsafe fn of_write(write: &vk::WriteDescriptorSet) -> Self {
        let first = match write.descriptor_type {
            kind if is_buffer(kind) => write.p_buffer_info.cast(),
            kind if is_texels(kind) => write.p_texel_buffer_view.cast(),
            Type::ACCELERATION_STRUCTURE_KHR => {
                // SAFETY: `write` has a valid chain.
                let chained = unsafe {
                    chain::find::<vk::WriteDescriptorSetAccelerationStructureKHR>(write.p_next)
                };
                chained.map_or(std::ptr::null(), |chained| chained.p_acceleration_structures.cast())
            }
            kind if is_image(kind) => write.p_image_info.cast(),
            _ => std::ptr::null(),
        };
        let vk::WriteDescriptorSet {
            dst_binding,
            dst_array_element,
            descriptor_count,
            descriptor_type,
            ..
        } = *write;
        Self {
            binding: dst_binding,
            element: dst_array_element,
            count: descriptor_count,
            kind: descriptor_type,
            first,
            stride: None,
        }
    }

    unsafe fn read<T>(&self, index: usize) -> T {
        // SAFETY: `first` leads to `count` descriptors. A template's need not be aligned.
        unsafe {
            self.first
                .byte_add(index * self.stride.unwrap_or(size_of::<T>()))
                .cast::<T>()
                .read_unaligned()
        }
    }

    fn is_known(self) -> bool {
        [is_image, is_buffer, is_texels].iter().any(|is| is(self.kind))
            || self.kind == Type::ACCELERATION_STRUCTURE_KHR
    }

    unsafe fn descriptors(self, layout: &SetLayout) -> impl Iterator<Item = Pushed> {
        let count = if self.is_known() && !self.first.is_null() { self.count as usize } else { 0 };
        layout.consecutive(self.binding, self.element).take(count).enumerate().map(
            move |(index, place)| {
                // SAFETY: `kind` says what `first` points to.
                let value = unsafe {
                    match self.kind {
                        kind if is_buffer(kind) => Value::Buffer(self.read(index)),
                        kind if is_texels(kind) => Value::Texels(self.read(index)),
                        Type::ACCELERATION_STRUCTURE_KHR => Value::Structure(self.read(index)),
                        _ => Value::Image(self.read(index)),
                    }
                };
                Pushed { place, kind: self.kind, value }
            },
        )
    }
}

fn is_buffer(kind: Type) -> bool {
    matches!(kind, Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER)
}

fn is_image(kind: Type) -> bool {
    (Type::SAMPLER..=Type::STORAGE_IMAGE).contains(&kind)
        || matches!(
            kind,
            Type::INPUT_ATTACHMENT | Type::SAMPLE_WEIGHT_IMAGE_QCOM | Type::BLOCK_MATCH_IMAGE_QCOM
        )
}

fn is_texels(kind: Type) -> bool {
    matches!(kind, Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER)
}

/// The writes that push `pushed`, in the arena with all that they point to.
fn writes<'a>(
    arena: &'a Arena,
    pushed: impl Iterator<Item = Pushed>,
) -> &'a [vk::WriteDescriptorSet<'a>] {
    let write = |Pushed { place: (binding, element), kind, value }| {
        let write = vk::WriteDescriptorSet::default()
            .dst_binding(binding)
            .dst_array_element(element)
            .descriptor_type(kind);
        match value {
            Value::Image(image) => write.image_info(arena.keep_all(&[image])),
            Value::Buffer(buffer) => write.buffer_info(arena.keep_all(&[buffer])),
            Value::Texels(view) => write.texel_buffer_view(arena.keep_all(&[view])),
            Value::Structure(structure) => {
                let chained = vk::WriteDescriptorSetAccelerationStructureKHR::default();
                write.descriptor_count(1).push_next(
                    arena.keep(chained.acceleration_structures(arena.keep_all(&[structure]))),
                )
            }
        }
    };
    arena.keep_all(&pushed.map(write).collect::<Vec<_>>())
}

/// # Safety
///
/// Set `number` of `layout` must be the push set that the descriptors were written for.
pub unsafe fn record(
    commands: &Commands,
    buffer: vk::CommandBuffer,
    point: BindPoint,
    layout: vk::PipelineLayout,
    number: u32,
    pushed: &[Pushed],
) {
    let arena = Arena::default();
    let writes = writes(&arena, pushed.iter().copied());
    if !writes.is_empty() {
        // SAFETY: `writes` point into `arena`, and suit set `number` of `layout`.
        unsafe {
            (commands.next.binds.push_set)(
                buffer,
                point,
                layout,
                number,
                writes.len() as u32,
                writes.as_ptr(),
            )
        };
    }
}

impl Recording {
    unsafe fn push(
        &mut self,
        commands: &Commands,
        point: BindPoint,
        handle: vk::PipelineLayout,
        number: u32,
        runs: impl Iterator<Item = Run> + Clone,
    ) {
        let Some((bindings, layout)) = self.bindings_at(commands, point, handle) else { return };
        let layout = layout.clone();
        let Some(set) = layout.set(number as usize) else { return };
        // SAFETY: each run is of the application's current call, for this set.
        let pushed = || runs.clone().flat_map(|run| unsafe { run.descriptors(set) });
        bindings.into_iter().for_each(|it| it.note_pushed(&layout, number, pushed()));
        if self.capture.active {
            if let Some(Run { kind, .. }) = runs.clone().find(|run| !run.is_known()) {
                let why =
                    format_args!("a descriptor of type {kind:?} cannot be pushed inside a pass");
                self.check(Err(commands.gpu.refuse(why)));
            }
            self.capture.keep(|copier| {
                let writes = writes(copier.arena, pushed());
                let (count, writes) = (writes.len() as u32, writes.as_ptr().cast::<c_void>());
                // SAFETY: `writes` and all that they point to are in the capture's arena.
                move |target, tables: &Tables| unsafe {
                    (tables.binds.push_set)(target, point, handle, number, count, writes.cast())
                }
            });
        }
    }

    pub(super) unsafe fn push_writes(
        &mut self,
        commands: &Commands,
        point: BindPoint,
        layout: vk::PipelineLayout,
        number: u32,
        writes: &[vk::WriteDescriptorSet],
    ) {
        // SAFETY: each of `writes` has the array that its type calls for.
        unsafe {
            self.push(
                commands,
                point,
                layout,
                number,
                writes.iter().map(|write| Run::of_write(write)),
            )
        };
    }

    pub(super) unsafe fn push_template(
        &mut self,
        commands: &Commands,
        template: vk::DescriptorUpdateTemplate,
        layout: vk::PipelineLayout,
        number: u32,
        data: *const c_void,
    ) {
        let Some(template) = commands.objects.templates.get(template) else { return };
        let runs = template.entries.iter().map(|entry| Run {
            binding: entry.dst_binding,
            element: entry.dst_array_element,
            count: entry.descriptor_count,
            kind: entry.descriptor_type,
            first: data.wrapping_byte_add(entry.offset),
            stride: Some(entry.stride),
        });
        // SAFETY: `data` is laid out as the template's entries say.
        unsafe { self.push(commands, template.bind_point, layout, number, runs) };
    }
}
