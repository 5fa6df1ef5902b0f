//! Three extensions that add flags and structures to the creation of pipelines.
//!
//! - Cache control: an older driver cannot tell whether a pipeline is in its cache, so each one is
//!   taken to need compiling.
//! - Creation feedback: the call is timed, and nothing is known of its stages.
//! - Subgroup size control: the driver's one size is the whole range.

use std::sync::Arc;
use std::time::Instant;

use vkmend_policy::{Driver, Extension, Feature, Property};
use vkmend_vk::chain::{self, Node};
use vkmend_vk::log::Log;
use vkmend_vk::stages::HasStages;
use vkmend_vk::vk::{self, PipelineCreateFlags as Flags};
use vkmend_vk::{Allocator, Arena, VkResult, commands, hooks, raw, service};

use crate::part::{Beneath, Part, State};
use crate::{Request, version};

/// One part serves all three, so that a pipeline passes one hook.
pub const PART: Part = Part {
    is_missing: |_, driver| Lacks::of(driver) != Lacks::default(),
    show,
    is_used,
    ..version::part_with::<Creation>(&[HOOKS])
};

const EXTENSIONS: [(Extension, u32); 3] = [
    (Extension::VK_EXT_pipeline_creation_cache_control, 3),
    (Extension::VK_EXT_pipeline_creation_feedback, 1),
    (Extension::VK_EXT_subgroup_size_control, 2),
];

fn show(driver: &mut Driver) {
    if Lacks::of(driver).subgroup_sizes {
        let size = driver.property(Property::subgroupSize).max(1);
        let subgroups = u64::from(driver.limits.max_compute_work_group_invocations).div_ceil(size);
        driver.properties.extend([
            (Property::minSubgroupSize, size),
            (Property::maxSubgroupSize, size),
            (Property::maxComputeWorkgroupSubgroups, subgroups),
            (Property::requiredSubgroupSizeStages, vk::ShaderStageFlags::COMPUTE.as_raw().into()),
        ]);
        driver.features.extend([Feature::subgroupSizeControl, Feature::computeFullSubgroups]);
    }
    driver.features.insert(Feature::pipelineCreationCacheControl);
    EXTENSIONS.into_iter().for_each(|(name, revision)| driver.offer_extension(name, revision));
}

fn is_used(_: &Part, request: &Request, _: u32) -> bool {
    EXTENSIONS.iter().any(|(name, _)| request.extensions.contains(name))
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Lacks {
    cache_control: bool,
    feedback: bool,
    subgroup_sizes: bool,
}

impl Lacks {
    fn of(driver: &Driver) -> Self {
        let [cache_control, feedback, subgroup_sizes] = EXTENSIONS
            .map(|(name, _)| driver.api_version < vk::API_VERSION_1_3 && !driver.has(name));
        Self { cache_control, feedback, subgroup_sizes }
    }
}

commands! {
    struct Next { create_compute_pipelines, create_graphics_pipelines, create_pipeline_cache }
}

struct Creation {
    next: Next,
    log: Arc<Log>,
    lacks: Lacks,
}

service!(Creation, log);

impl State for Creation {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        let (next, log) = (Next::load(beneath.lookup), beneath.log.clone());
        Ok(Self { next, log, lacks: Lacks::of(beneath.driver) })
    }
}

/// The members that the create infos of both kinds of pipeline have.
struct Common<'a> {
    next: &'a mut *const std::ffi::c_void,
    flags: &'a mut Flags,
    base: &'a mut vk::Pipeline,
    base_index: &'a mut i32,
}

macro_rules! common {
    ($info:ident) => {
        Common {
            next: &mut $info.p_next,
            flags: &mut $info.flags,
            base: &mut $info.base_pipeline_handle,
            base_index: &mut $info.base_pipeline_index,
        }
    };
}

type Feedback = vk::PipelineCreationFeedbackCreateInfo<'static>;

const CACHE_CONTROL: Flags = Flags::from_raw(
    Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED.as_raw() | Flags::EARLY_RETURN_ON_FAILURE.as_raw(),
);

/// With one size, a workgroup whose width is a multiple of it has only full subgroups.
unsafe fn drop_subgroup_sizes(arena: &Arena, info: &mut impl HasStages) -> VkResult<()> {
    use vk::PipelineShaderStageCreateFlags as StageFlags;
    type Required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>;

    let given = *info;
    // SAFETY: `given` is a valid create info, and each of its stages has a valid chain.
    unsafe {
        let stages = arena.keep_all(given.stages());
        for stage in stages.iter_mut() {
            stage.flags &=
                !(StageFlags::ALLOW_VARYING_SUBGROUP_SIZE | StageFlags::REQUIRE_FULL_SUBGROUPS);
            chain::remove::<Required>(arena, &mut stage.p_next)?;
        }
        info.set_stages(stages);
    }
    Ok(())
}

impl Creation {
    /// Makes `count` pipelines with `next`: all in one call, unless one needs an answer of its own.
    unsafe fn create<Info: HasStages>(
        &self,
        (infos, count, out): (*const Info, u32, *mut vk::Pipeline),
        common: fn(&mut Info) -> Common,
        next: impl Fn(u32, *const Info, *mut vk::Pipeline) -> vk::Result,
    ) -> VkResult<()> {
        let arena = &Arena::default();
        // SAFETY: `infos` and `out` have `count` elements.
        let (infos, out) =
            unsafe { (arena.keep_all(raw::slice(infos, count)), raw::null_handles(out, count)) };
        if self.lacks.subgroup_sizes {
            // SAFETY: each of `infos` is a valid create info.
            infos.iter_mut().try_for_each(|info| unsafe { drop_subgroup_sizes(arena, info) })?;
        }
        let create = |infos: &[Info], out: &mut [vk::Pipeline]| {
            next(infos.len() as u32, infos.as_ptr(), out.as_mut_ptr())
        };
        let served = if self.lacks.cache_control { CACHE_CONTROL } else { Flags::empty() };
        let is_feedback = |node: *const Node| {
            // SAFETY: `node` is a structure of a valid chain.
            unsafe { (*node).s_type == vk::StructureType::PIPELINE_CREATION_FEEDBACK_CREATE_INFO }
        };
        let is_singled_out = |Common { next, flags, .. }| {
            // SAFETY: `next` leads through valid structures.
            flags.intersects(served)
                || self.lacks.feedback && unsafe { chain::nodes(*next) }.any(is_feedback)
        };
        if !infos.iter_mut().map(common).any(is_singled_out) {
            return create(infos, out).result();
        }
        let mut outcome = Ok(());
        for (index, info) in infos.iter_mut().enumerate() {
            let Common { next, flags, base, base_index } = common(info);
            let given = std::mem::replace(flags, *flags & !served);
            if given.contains(Flags::DERIVATIVE) && *base_index >= 0 {
                *base = out[std::mem::replace(base_index, -1) as usize];
                if *base == vk::Pipeline::null() {
                    *flags &= !Flags::DERIVATIVE;
                }
            }
            // SAFETY: `next` leads through valid structures.
            let take = || unsafe { chain::remove::<Feedback>(arena, next) };
            let feedback = self.lacks.feedback.then(take).transpose()?.flatten();
            let start = Instant::now();
            let result = match (given & served).contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED) {
                true => Err(vk::Result::PIPELINE_COMPILE_REQUIRED),
                false => create(std::slice::from_ref(info), &mut out[index..=index]).result(),
            };
            // SAFETY: the application's `feedback` points to room for its answers.
            feedback.inspect(|it| unsafe { give_feedback(it, result.ok().map(|()| start)) });
            if result.is_err() {
                // An error, whose code is negative, outranks a pipeline that needs compiling.
                outcome = if outcome.is_err_and(|it: vk::Result| it.as_raw() < 0) {
                    outcome
                } else {
                    result
                };
                if given.contains(Flags::EARLY_RETURN_ON_FAILURE) {
                    break;
                }
            }
        }
        outcome
    }
}

/// `start` is when the creation began, if it succeeded.
unsafe fn give_feedback(to: &Feedback, start: Option<Instant>) {
    let whole = start.map(|start| vk::PipelineCreationFeedback {
        flags: vk::PipelineCreationFeedbackFlags::VALID,
        duration: start.elapsed().as_nanos() as u64,
    });
    // SAFETY: `to` has room for the pipeline's feedback, and for as many stages as it counts.
    unsafe {
        to.p_pipeline_creation_feedback.write(whole.unwrap_or_default());
        for index in 0..to.pipeline_stage_creation_feedback_count as usize {
            to.p_pipeline_stage_creation_feedbacks.add(index).write(Default::default());
        }
    }
}

hooks!(
    unsafe fn create_graphics_pipelines(
        part: &Creation,
        device: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> VkResult<()> {
        let next = part.next.create_graphics_pipelines;
        // SAFETY: `infos` and `out` have `count` elements, as have those that go down.
        unsafe {
            let create = |count, infos, out| next(device, cache, count, infos, allocator, out);
            part.create((infos, count, out), |it| common!(it), create)
        }
    }

    unsafe fn create_compute_pipelines(
        part: &Creation,
        device: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::ComputePipelineCreateInfo,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> VkResult<()> {
        let next = part.next.create_compute_pipelines;
        // SAFETY: `infos` and `out` have `count` elements, as have those that go down.
        unsafe {
            let create = |count, infos, out| next(device, cache, count, infos, allocator, out);
            part.create((infos, count, out), |it| common!(it), create)
        }
    }

    unsafe fn create_pipeline_cache(
        part: &Creation,
        device: vk::Device,
        info: *const vk::PipelineCacheCreateInfo,
        allocator: Allocator,
        out: *mut vk::PipelineCache,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and the driver writes `out`.
        unsafe {
            let mut info = *info;
            if part.lacks.cache_control {
                info.flags &= !vk::PipelineCacheCreateFlags::EXTERNALLY_SYNCHRONIZED;
            }
            (part.next.create_pipeline_cache)(device, &info, allocator, out).result()
        }
    }
);
