//! The batches of every queue command, seen alike: as semaphores around some work.

use std::ffi::c_void;

use smallvec::SmallVec;
use vkmend_vk::deep_copy::{Copier, Sealed};
use vkmend_vk::{Arena, VkResult, chain, raw, vk};

/// A wait or a signal.
pub type Operation = vk::SemaphoreSubmitInfo<'static>;
pub type Operations = SmallVec<[Operation; 4]>;

/// Its pointers are good for as long as the call that it came in, or as its [`Sealed`] copy.
#[derive(Clone, Copy)]
pub enum Batch {
    Submit(vk::SubmitInfo<'static>),
    Submit2(vk::SubmitInfo2<'static>),
    BindSparse(vk::BindSparseInfo<'static>),
    Present(vk::PresentInfoKHR<'static>),
}

/// An operation on a binary semaphore, for all commands.
pub fn whole(semaphore: vk::Semaphore) -> Operation {
    Operation::default().semaphore(semaphore).stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
}

/// Joins the arrays that Vulkan 1.2 keeps apart. Any but `semaphores` may be shorter.
fn join(
    semaphores: &[vk::Semaphore],
    values: &[u64],
    stages: &[vk::PipelineStageFlags],
    devices: &[u32],
) -> Operations {
    let operation = |(index, &semaphore)| {
        let stage: Option<&vk::PipelineStageFlags> = stages.get(index);
        let stage = stage.map(|it| vk::PipelineStageFlags2::from_raw(it.as_raw().into()));
        Operation::default()
            .semaphore(semaphore)
            .value(*values.get(index).unwrap_or(&0))
            .stage_mask(stage.unwrap_or(vk::PipelineStageFlags2::ALL_COMMANDS))
            .device_index(*devices.get(index).unwrap_or(&0))
    };
    semaphores.iter().enumerate().map(operation).collect()
}

/// One member of each of `operations`, as an array with its count.
fn split<T: Copy>(
    arena: &Arena,
    operations: &[Operation],
    member: impl Fn(&Operation) -> T,
) -> (u32, *const T) {
    (operations.len() as u32, arena.collect(operations.iter().map(member)).as_ptr())
}

/// The values of the waits and of the signals in a chain.
unsafe fn values<'a>(head: *const c_void) -> [&'a [u64]; 2] {
    // SAFETY: `head` leads through valid structures, whose arrays have the lengths beside them.
    unsafe {
        chain::find::<vk::TimelineSemaphoreSubmitInfo>(head).map_or([&[]; 2], |it| {
            [
                raw::slice(it.p_wait_semaphore_values, it.wait_semaphore_value_count),
                raw::slice(it.p_signal_semaphore_values, it.signal_semaphore_value_count),
            ]
        })
    }
}

impl Batch {
    /// Its waits and its signals.
    pub unsafe fn operations(&self) -> [Operations; 2] {
        // SAFETY: each array of the batch and of its chain is null or has the length that goes with it.
        unsafe {
            match self {
                Self::Submit(it) => {
                    let [wait_values, signal_values] = values(it.p_next);
                    let group = chain::find::<vk::DeviceGroupSubmitInfo>(it.p_next);
                    let group = group.copied().unwrap_or_default();
                    let waits = join(
                        raw::slice(it.p_wait_semaphores, it.wait_semaphore_count),
                        wait_values,
                        raw::slice(it.p_wait_dst_stage_mask, it.wait_semaphore_count),
                        raw::slice(
                            group.p_wait_semaphore_device_indices,
                            group.wait_semaphore_count,
                        ),
                    );
                    let devices = group.p_signal_semaphore_device_indices;
                    let signals = join(
                        raw::slice(it.p_signal_semaphores, it.signal_semaphore_count),
                        signal_values,
                        &[],
                        raw::slice(devices, group.signal_semaphore_count),
                    );
                    [waits, signals]
                }
                Self::Submit2(it) => [
                    raw::slice(it.p_wait_semaphore_infos, it.wait_semaphore_info_count).into(),
                    raw::slice(it.p_signal_semaphore_infos, it.signal_semaphore_info_count).into(),
                ],
                Self::BindSparse(it) => {
                    let [wait_values, signal_values] = values(it.p_next);
                    let waits = raw::slice(it.p_wait_semaphores, it.wait_semaphore_count);
                    let signals = raw::slice(it.p_signal_semaphores, it.signal_semaphore_count);
                    [join(waits, wait_values, &[], &[]), join(signals, signal_values, &[], &[])]
                }
                Self::Present(it) => {
                    let waits = raw::slice(it.p_wait_semaphores, it.wait_semaphore_count);
                    [join(waits, &[], &[], &[]), Operations::new()]
                }
            }
        }
    }

    /// The same work between other semaphores, which are all binary. It may point into `arena`.
    pub unsafe fn between(
        mut self,
        arena: &Arena,
        waits: &[Operation],
        signals: &[Operation],
    ) -> VkResult<Self> {
        let semaphores = |all| split(arena, all, |it| it.semaphore);
        // SAFETY: the batch has a valid chain, of which only copies are written.
        unsafe {
            match &mut self {
                Self::Submit(it) => {
                    let stage = |it: &Operation| it.stage_mask.as_raw() as vk::Flags;
                    it.p_wait_dst_stage_mask = split(arena, waits, stage).1.cast();
                    (it.wait_semaphore_count, it.p_wait_semaphores) = semaphores(waits);
                    (it.signal_semaphore_count, it.p_signal_semaphores) = semaphores(signals);
                    chain::remove::<vk::TimelineSemaphoreSubmitInfo>(arena, &mut it.p_next)?;
                    if let Some(it) =
                        chain::edit::<vk::DeviceGroupSubmitInfo>(arena, &mut it.p_next)?
                    {
                        let devices = |all| split(arena, all, |it| it.device_index);
                        (it.wait_semaphore_count, it.p_wait_semaphore_device_indices) =
                            devices(waits);
                        (it.signal_semaphore_count, it.p_signal_semaphore_device_indices) =
                            devices(signals);
                    }
                }
                Self::Submit2(it) => {
                    let infos = |all| split(arena, all, |&it| it);
                    (it.wait_semaphore_info_count, it.p_wait_semaphore_infos) = infos(waits);
                    (it.signal_semaphore_info_count, it.p_signal_semaphore_infos) = infos(signals);
                }
                Self::BindSparse(it) => {
                    (it.wait_semaphore_count, it.p_wait_semaphores) = semaphores(waits);
                    (it.signal_semaphore_count, it.p_signal_semaphores) = semaphores(signals);
                    chain::remove::<vk::TimelineSemaphoreSubmitInfo>(arena, &mut it.p_next)?;
                }
                // A present takes no timeline.
                Self::Present(_) => {}
            }
        }
        Ok(self)
    }

    /// The swapchains that it presents to.
    pub unsafe fn swapchains(&self) -> &[vk::SwapchainKHR] {
        let Self::Present(it) = self else { return &[] };
        // SAFETY: `pSwapchains` has the length beside it.
        unsafe { raw::slice(it.p_swapchains, it.swapchain_count) }
    }

    /// A copy that outlives the call. It leaves out any chained structure whose pointers the layer does
    /// not know, and a present's `pResults`.
    pub unsafe fn seal(mut self) -> VkResult<Sealed<Self>> {
        let arena = Arena::default();
        let mut copier = Copier::new(&arena);
        let head = match &mut self {
            Self::Submit(it) => &mut it.p_next,
            Self::Submit2(it) => &mut it.p_next,
            Self::BindSparse(it) => &mut it.p_next,
            Self::Present(it) => &mut it.p_next,
        };
        // SAFETY: the batch is valid, and all that its copy points to lies in `arena`.
        unsafe {
            let mut unknown = Vec::new();
            *head = loop {
                let copy = copier.chain(*head, &unknown)?;
                match copier.unknown.take() {
                    Some(tag) if !unknown.contains(&tag) => unknown.push(tag),
                    _ => break copy,
                }
            };
            match &mut self {
                Self::Submit(it) => *it = *copier.structures(it, 1),
                Self::Submit2(it) => *it = *copier.structures(it, 1),
                Self::BindSparse(it) => *it = *copier.structures(it, 1),
                Self::Present(it) => {
                    it.p_wait_semaphores =
                        copier.array(it.p_wait_semaphores, it.wait_semaphore_count);
                    it.p_swapchains = copier.array(it.p_swapchains, it.swapchain_count);
                    it.p_image_indices = copier.array(it.p_image_indices, it.swapchain_count);
                    it.p_results = std::ptr::null_mut();
                }
            }
            Ok(Sealed::new(self, arena))
        }
    }
}
