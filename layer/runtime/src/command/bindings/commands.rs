//! The ten commands that bind or push descriptors, as one.

use std::ffi::c_void;

use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::raw::slice;

use super::{Bindings, HeldLayouts, SetBinding};
use crate::command::bound::Bound;
use crate::command::{Commands, Recording};
use crate::objects::templates::Template;
use crate::objects::writes::Run;
use crate::vk::{self, PipelineBindPoint as BindPoint, ShaderStageFlags as Stages};

const GRAPHICS: Stages = Stages::from_raw(
    Stages::ALL_GRAPHICS.as_raw() | Stages::TASK_EXT.as_raw() | Stages::MESH_EXT.as_raw(),
);

pub struct Descriptors<'a> {
    /// They name its bind points.
    stages: Stages,
    pub layout: vk::PipelineLayout,
    pub first_set: u32,
    source: Source<'a>,
}

enum Source<'a> {
    /// With their dynamic offsets.
    Sets(&'a [vk::DescriptorSet], &'a [u32]),
    Writes(&'a [vk::WriteDescriptorSet<'a>]),
    Template(&'a Template, *const c_void),
    /// The index of each set's descriptor buffer, and its offset there.
    Buffers(&'a [u32], &'a [vk::DeviceSize]),
    EmbeddedSamplers,
}

impl<'a> Descriptors<'a> {
    /// `None` for any other command, and for a template that the layer does not keep.
    ///
    /// # Safety
    ///
    /// The pointers of `command` must be valid for `'a`.
    #[inline(always)]
    pub unsafe fn of(commands: &Commands, command: &Command<'a>) -> Option<Self> {
        let at = |point| match point {
            BindPoint::GRAPHICS => GRAPHICS,
            BindPoint::COMPUTE => Stages::COMPUTE,
            _ => Stages::RAYGEN_KHR,
        };
        let with_template = |handle, layout, set, data| {
            // SAFETY: the map has every template or none, and `handle` lives during its command.
            // A command that is kept has writes in place of its template.
            let template =
                unsafe { &*std::ptr::from_ref(commands.objects.templates.live(handle)?) };
            Some((at(template.bind_point), layout, set, Source::Template(template, data)))
        };
        // SAFETY: each pointer of `command`, and of its `info`, has the length beside it.
        let (stages, layout, first_set, source) = unsafe {
            match *command {
                vkCmdBindDescriptorSets(
                    point,
                    layout,
                    first,
                    count,
                    sets,
                    offset_count,
                    offsets,
                ) => (
                    at(point),
                    layout,
                    first,
                    Source::Sets(slice(sets, count), slice(offsets, offset_count)),
                ),
                vkCmdBindDescriptorSets2(info) => {
                    let it = &*info;
                    let sets = slice(it.p_descriptor_sets, it.descriptor_set_count);
                    let offsets = slice(it.p_dynamic_offsets, it.dynamic_offset_count);
                    (it.stage_flags, it.layout, it.first_set, Source::Sets(sets, offsets))
                }
                vkCmdPushDescriptorSet(point, layout, set, count, writes) => {
                    (at(point), layout, set, Source::Writes(slice(writes, count)))
                }
                vkCmdPushDescriptorSet2(info) => {
                    let writes = slice((*info).p_descriptor_writes, (*info).descriptor_write_count);
                    ((*info).stage_flags, (*info).layout, (*info).set, Source::Writes(writes))
                }
                vkCmdPushDescriptorSetWithTemplate(template, layout, set, data) => {
                    with_template(template, layout, set, data)?
                }
                vkCmdPushDescriptorSetWithTemplate2(info) => {
                    let it = &*info;
                    with_template(it.descriptor_update_template, it.layout, it.set, it.p_data)?
                }
                vkCmdSetDescriptorBufferOffsetsEXT(
                    point,
                    layout,
                    first,
                    count,
                    buffers,
                    offsets,
                ) => (
                    at(point),
                    layout,
                    first,
                    Source::Buffers(slice(buffers, count), slice(offsets, count)),
                ),
                vkCmdSetDescriptorBufferOffsets2EXT(info) => {
                    let it = &*info;
                    let (buffers, offsets) = (
                        slice(it.p_buffer_indices, it.set_count),
                        slice(it.p_offsets, it.set_count),
                    );
                    (it.stage_flags, it.layout, it.first_set, Source::Buffers(buffers, offsets))
                }
                vkCmdBindDescriptorBufferEmbeddedSamplersEXT(point, layout, set) => {
                    (at(point), layout, set, Source::EmbeddedSamplers)
                }
                vkCmdBindDescriptorBufferEmbeddedSamplers2EXT(info) => {
                    ((*info).stage_flags, (*info).layout, (*info).set, Source::EmbeddedSamplers)
                }
                _ => return None,
            }
        };
        Some(Self { stages, layout, first_set, source })
    }

    pub fn points(&self) -> impl Iterator<Item = BindPoint> {
        let is_named = [
            (self.stages.intersects(GRAPHICS), BindPoint::GRAPHICS),
            (self.stages.contains(Stages::COMPUTE), BindPoint::COMPUTE),
            (self.traces_rays(), BindPoint::RAY_TRACING_KHR),
        ];
        is_named.into_iter().filter_map(|(is_named, point)| is_named.then_some(point))
    }

    /// `VK_SHADER_STAGE_ALL` has the ray tracing bits on any device.
    fn traces_rays(&self) -> bool {
        self.stages != Stages::ALL && !(GRAPHICS | Stages::COMPUTE).contains(self.stages)
    }

    /// What it pushes, if it is such a command.
    pub fn runs(&self) -> Option<impl Iterator<Item = Run> + Clone> {
        let (writes, entries, data) = match &self.source {
            Source::Writes(writes) => (*writes, &[][..], std::ptr::null()),
            Source::Template(template, data) => (&[][..], &template.entries[..], *data),
            _ => return None,
        };
        // SAFETY: each of `writes` has the array that its type calls for.
        let writes = writes.iter().map(|it| unsafe { Run::of_write(it) });
        Some(writes.chain(entries.iter().map(move |entry| Run::of_entry(entry, data))))
    }
}

impl Bound {
    /// Those of a bind point that the layer may disturb.
    pub fn at(&mut self, point: BindPoint) -> Option<&mut Bindings> {
        match point {
            BindPoint::GRAPHICS => Some(&mut self.graphics),
            BindPoint::COMPUTE => Some(&mut self.compute),
            _ => None,
        }
    }

    /// Notes all but pushes to a set with a size table, which only the interpreter can.
    #[inline(always)]
    pub fn note_descriptors(
        &mut self,
        commands: &Commands,
        layouts: &mut HeldLayouts,
        given: &Descriptors,
    ) {
        let Some(layout) = layouts.hold(commands, given.layout) else { return };
        let first = given.first_set as usize;
        let note = |bindings: &mut Bindings| match given.source {
            Source::Sets(sets, offsets) => bindings.bind_sets(layout, first, sets, offsets),
            Source::Buffers(buffers, offsets) => {
                for (number, (&buffer, &offset)) in (first..).zip(buffers.iter().zip(offsets)) {
                    bindings.bind(number, layout, SetBinding::InBuffer(buffer, offset));
                }
            }
            Source::EmbeddedSamplers => {
                _ = bindings.bind(first, layout, SetBinding::EmbeddedSamplers)
            }
            Source::Writes(_) | Source::Template(..) => {
                if let Some((set, runs)) =
                    layout.set(first).filter(|it| it.size_table.is_none()).zip(given.runs())
                {
                    // SAFETY: each run is of the application's command, for this set.
                    let pushed = runs.flat_map(|run| unsafe { run.descriptors(set) });
                    bindings.note_pushed(layout, first, pushed);
                }
            }
        };
        if given.stages.intersects(GRAPHICS) {
            note(&mut self.graphics);
        }
        if given.stages.contains(Stages::COMPUTE) {
            note(&mut self.compute);
        }
    }
}

impl Recording {
    /// # Safety
    ///
    /// As for [`Self::interpret`], of the `command` that `given` was read from.
    #[inline(always)]
    pub(in crate::command) unsafe fn bind_descriptors(
        &mut self,
        commands: &Commands,
        command: &Command,
        given: Descriptors,
    ) {
        let can_wait = GRAPHICS.contains(given.stages)
            && !matches!(given.source, Source::Buffers(..) | Source::EmbeddedSamplers);
        if !can_wait && given.stages.intersects(GRAPHICS) {
            self.bound.graphics.restore(&mut self.out);
        }
        if given.traces_rays() && commands.objects.block_views.any_for_storage() {
            self.note_unseen_stores(commands);
        }
        self.bound.note_descriptors(commands, &mut self.layouts, &given);
        let is_push = matches!(given.source, Source::Writes(_) | Source::Template(..));
        let is_replaced = is_push && self.push_with_sizes(commands, &given);
        if !(is_replaced || can_wait && self.bound.graphics.is_private()) {
            // SAFETY: `command` is the application's, and the driver has its earlier ones.
            unsafe { self.out.pass_on(command) };
        }
    }
}
