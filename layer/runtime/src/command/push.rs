//! Push descriptors, in all four spellings, noted so that they can be pushed again.

use std::ffi::c_void;
use std::sync::Arc;

use vkmend_vk::{Arena, VkResult};

use super::bindings::{HeldLayout, SetBinding};
use super::tables::Tables;
use super::{Commands, Recording};
use crate::meta::size_tables;
use crate::objects::layouts::{SetLayout, SizeTable};
use crate::objects::writes::{Run, Written};
use crate::vk::{self, PipelineBindPoint as BindPoint};

/// A descriptor as the driver has it, and its word if its set has a size table.
pub type Pushed = (Written, u32);

/// The writes that push `pushed`, in the arena with all that they point to.
fn writes(arena: &Arena, pushed: impl Iterator<Item = Written>) -> &[vk::WriteDescriptorSet<'_>] {
    arena.keep_all(&pushed.map(|it| it.write(arena)).collect::<Vec<_>>())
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
    let (arena, push) = (Arena::default(), commands.next.binds.cmd_push_descriptor_set);
    let writes = writes(&arena, pushed.iter().map(|it| it.0));
    if !writes.is_empty() {
        // SAFETY: `writes` point into `arena`, and suit set `number` of `layout`.
        unsafe { push(buffer, point, layout, number, writes.len() as u32, writes.as_ptr()) };
    }
}

impl Recording {
    /// Whether the application's command is to go down as it came.
    unsafe fn push(
        &mut self,
        commands: &Commands,
        point: BindPoint,
        handle: vk::PipelineLayout,
        number: u32,
        runs: impl Iterator<Item = Run> + Clone,
    ) -> bool {
        let Some(layout) = self.layouts.hold(commands, handle).cloned() else { return true };
        let Some(Some(set)) = layout.sets.get(number as usize) else { return true };
        // SAFETY: each run is of the application's current call, for this set.
        let pushed = || runs.clone().flat_map(|run| unsafe { run.descriptors(set) });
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
                    (tables.binds.cmd_push_descriptor_set)(
                        target,
                        point,
                        handle,
                        number,
                        count,
                        writes.cast(),
                    )
                }
            });
        }
        match set.size_table {
            None => {
                let pushed = pushed().map(|it| (it, 0));
                self.bound.at(point).map(|it| it.note_pushed(&layout, number, pushed));
            }
            Some(_) if self.is_deferring() => self.plan.needs_hooks = true,
            Some(table) => {
                let to = (point, &layout, number);
                let result = self.push_with_sizes(commands, to, (set, table), pushed());
                self.check(result);
            }
        }
        self.watch_for_stores(commands, point);
        set.size_table.is_none()
    }

    /// Pushes add up, so each brings a new table of all so far.
    fn push_with_sizes(
        &mut self,
        commands: &Commands,
        (point, layout, number): (BindPoint, &HeldLayout, u32),
        (set, table): (&Arc<SetLayout>, SizeTable),
        pushed: impl Iterator<Item = Written>,
    ) -> VkResult<()> {
        let (meta, dummies) = (&commands.meta, commands.meta.dummies()?);
        let Some(bindings) = self.bound.at(point) else { return Ok(()) };
        let mut new: Vec<_> =
            pushed.map(|it| (dummies.replace_null(it), meta.size_of(it.value))).collect();
        let mut words = vec![0; table.words as usize];
        for &(Written { place: (binding, element), .. }, size) in
            bindings.note_pushed(layout, number, new.iter().copied())
        {
            set.first_word(binding).inspect(|first| words[(first + element) as usize] = size);
        }
        let own = (size_tables::descriptor(table.binding, self.scratch.store(meta, &words, 0)?), 0);
        let (all, handle) =
            (bindings.note_pushed(layout, number, [own].into_iter()), layout.object.handle);
        if set.is_too_large_to_push {
            let set = self.sets.filled(&commands.gpu, set, all.iter().map(|it| it.0))?;
            self.bind_each(commands, point, handle, number, [SetBinding::Set(set)], &[]);
            // SAFETY: the layout of `set` is defined just as set `number` of `handle` is.
            unsafe {
                (commands.next.binds.cmd_bind_descriptor_sets)(
                    self.handle,
                    point,
                    handle,
                    number,
                    1,
                    &set,
                    0,
                    std::ptr::null(),
                )
            };
            return Ok(());
        }
        new.push(own);
        // SAFETY: `new` is the application's push to this set, and the set's own table.
        unsafe { record(commands, self.handle, point, handle, number, &new) };
        Ok(())
    }

    pub(super) unsafe fn push_writes(
        &mut self,
        commands: &Commands,
        pass_on: impl Fn(),
        points: impl Iterator<Item = BindPoint>,
        (layout, number): (vk::PipelineLayout, u32),
        writes: &[vk::WriteDescriptorSet],
    ) {
        let mut as_it_came = true;
        for point in points {
            // SAFETY: each of `writes` has the array that its type calls for.
            as_it_came = unsafe {
                self.push(
                    commands,
                    point,
                    layout,
                    number,
                    writes.iter().map(|it| Run::of_write(it)),
                )
            };
        }
        as_it_came.then(pass_on);
    }

    pub(super) unsafe fn push_template(
        &mut self,
        commands: &Commands,
        pass_on: impl Fn(),
        template: vk::DescriptorUpdateTemplate,
        (layout, number): (vk::PipelineLayout, u32),
        data: *const c_void,
    ) {
        let Some(template) = commands.objects.templates.get(template) else { return pass_on() };
        let runs = template.entries.iter().map(|entry| Run::of_entry(entry, data));
        // SAFETY: `data` is laid out as the template's entries say.
        unsafe { self.push(commands, template.bind_point, layout, number, runs) }.then(pass_on);
    }
}
