//! Push descriptors that cannot reach the driver as they came.

use smallvec::SmallVec;
use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::{Arena, VkResult};

use super::bindings::{Descriptors, HeldLayout};
use super::log::{Log, Output};
use super::{Commands, Recording};
use crate::meta::size_tables;
use crate::objects::writes::{Run, Written};
use crate::vk::{self, PipelineBindPoint as BindPoint};

/// # Safety
///
/// Set `number` of `layout` must be the push set that the descriptors were written for.
#[inline(never)]
pub unsafe fn send(
    out: &mut Output,
    point: BindPoint,
    layout: vk::PipelineLayout,
    number: u32,
    pushed: &[Written],
) {
    let arena = Arena::default();
    let writes = arena.collect(pushed.iter().map(|it| it.write(&arena)));
    if !writes.is_empty() {
        // SAFETY: `writes` point into `arena`, and suit set `number` of `layout`.
        unsafe {
            out.emit(vkCmdPushDescriptorSet(
                point,
                layout,
                number,
                writes.len() as u32,
                writes.as_ptr(),
            ))
        };
    }
}

/// Logs a push with a template as its writes, since the template may be destroyed before its pass
/// ends. False if it has descriptors of an unknown type.
///
/// # Safety
///
/// `command` must be the application's current one.
pub unsafe fn log_template(commands: &Commands, log: &mut Log, command: &Command) -> bool {
    // SAFETY: the data of `command` is laid out as its template says, and `writes` point into the
    // log's own arena.
    unsafe {
        let Some(given) = Descriptors::of(commands, command) else { return false };
        let Some((point, runs)) = given.points().next().zip(given.runs()) else { return false };
        if !runs.clone().all(Run::is_known) {
            return false;
        }
        log.push_with(|arena| {
            let writes =
                arena.keep_all(&SmallVec::<[_; 8]>::from_iter(runs.map(|it| it.write(arena))));
            let count = writes.len() as u32;
            vkCmdPushDescriptorSet(point, given.layout, given.first_set, count, writes.as_ptr())
        });
    }
    true
}

impl Recording {
    /// Takes the place of a push to a set that has a size table. False for any other.
    pub(super) fn push_with_sizes(&mut self, commands: &Commands, given: &Descriptors) -> bool {
        let has_table = |it: &&HeldLayout| {
            it.set(given.first_set as usize).is_some_and(|it| it.size_table.is_some())
        };
        let layout = self.layouts.hold(commands, given.layout).filter(has_table).cloned();
        let Some((layout, runs)) = layout.zip(given.runs()) else { return false };
        for point in given.points() {
            let result =
                self.push_with_table(commands, (point, &layout, given.first_set), runs.clone());
            self.check(result);
        }
        true
    }

    /// Pushes add up, so one that changes a size brings a new table of all so far.
    fn push_with_table(
        &mut self,
        commands: &Commands,
        (point, layout, number): (BindPoint, &HeldLayout, u32),
        runs: impl Iterator<Item = Run>,
    ) -> VkResult<()> {
        let (meta, dummies, at) = (&commands.meta, commands.meta.dummies()?, number as usize);
        let Some((set, bindings)) = layout.sets[at].as_ref().zip(self.bound.at(point)) else {
            return Ok(());
        };
        let Some(table) = set.size_table else { return Ok(()) };
        // SAFETY: each run is of the application's current command, for this set.
        let pushed = runs.flat_map(|run| unsafe { run.descriptors(set) });
        let given: SmallVec<[_; 8]> = pushed.collect();
        let mut new: SmallVec<[_; 8]> = given.iter().map(|&it| dummies.replace_null(it)).collect();
        bindings.note_pushed(layout, at, new.iter().copied());
        let sizes = bindings.pushed_sizes(at);
        let mut has_changed = sizes.is_empty();
        sizes.resize(table.words as usize, 0);
        for Written { place: (binding, element), value, .. } in given {
            if let Some(word) = set.word(binding, element) {
                let size = meta.size_of(value);
                has_changed |= std::mem::replace(&mut sizes[word as usize], size) != size;
            }
        }
        let stored = has_changed.then(|| self.scratch.store(meta, sizes, 0)).transpose()?;
        let own = stored.map(|it| size_tables::descriptor(table.binding, it));
        let (can_wait, handle) = (bindings.is_private(), layout.object.handle);
        let all = bindings.note_pushed(layout, at, own.into_iter());
        if set.is_too_large_to_push {
            let set = self.sets.filled(&commands.gpu, set, all.iter().copied())?;
            bindings.bind_sets(layout, at, &[set], &[]);
            if !can_wait {
                // SAFETY: the layout of `set` is defined just as set `number` of `handle` is.
                unsafe {
                    self.out.emit(vkCmdBindDescriptorSets(
                        point,
                        handle,
                        number,
                        1,
                        &set,
                        0,
                        std::ptr::null(),
                    ))
                };
            }
        } else if !can_wait {
            new.extend(own);
            // SAFETY: `new` is the application's push to this set, and the set's own table.
            unsafe { send(&mut self.out, point, handle, number, &new) };
        }
        Ok(())
    }
}
