//! Modules, by each way in, and the pipelines and shader objects made of them.

use std::{borrow::Cow, ptr, slice};

use ash::{
    prelude::VkResult,
    vk::{self, Handle},
};

use super::{
    Function, Known, Scope,
    chain::{self, array},
    objects::Allocator,
    spirv,
};
use crate::{Event, event::Note};

/// An inline module's stand-in. Boxed, because a stage points to it.
type StandIn = Box<(vk::ShaderModuleCreateInfo<'static>, Vec<u32>)>;

impl Scope {
    /// Records and checks a module, and gives what the real driver gets: owned if it has tile images.
    ///
    /// # Safety
    /// `code` points to `size` bytes of words.
    unsafe fn receive<'a>(&self, code: *const u32, size: usize) -> VkResult<Cow<'a, [u32]>> {
        // SAFETY: as the caller promises.
        let words = unsafe { array(code, (size / 4) as u32) };
        let config = &self.config;
        self.tell(Note::Module(words.as_ptr(), words.len()));
        self.refuse_if(config.no_1d_shaders && spirv::uses_1d(words), "a 1D shader")?;
        self.check_module(words)?;
        if !spirv::uses_tile_images(words) {
            return Ok(words.into());
        }
        Ok(spirv::without_tile_images(words).into())
    }

    /// Checks a stage, and points it to a stand-in if its inline module needs one.
    ///
    /// # Safety
    /// `stage` is valid.
    unsafe fn receive_stage(
        &self,
        stage: &mut vk::PipelineShaderStageCreateInfo,
        render_pass: vk::RenderPass,
    ) -> VkResult<Option<StandIn>> {
        let mut stand_in = None;
        // SAFETY: as the caller promises.
        unsafe {
            self.report_markers(stage.p_next);
            self.check_chain(stage.p_next)?;
            let inline = chain::find::<vk::ShaderModuleCreateInfo>(stage.p_next);
            // DXVK 2.6 chains the code beside its module too, where drivers ignore it.
            let is_inline = inline.is_some() && stage.module.is_null();
            self.need("maintenance5|graphicsPipelineLibrary", is_inline, "an inline module")?;
            if let Some(inline) = inline.filter(|_| stage.module.is_null())
                && let Cow::Owned(words) = self.receive((*inline).p_code, (*inline).code_size)?
            {
                let info = vk::ShaderModuleCreateInfo {
                    p_code: words.as_ptr(),
                    code_size: words.len() * 4,
                    ..Default::default()
                };
                stage.p_next = ptr::from_ref(&stand_in.insert(Box::new((info, words))).0).cast();
            }
        }
        let tile_images =
            stand_in.is_some() || matches!(self.recall(stage.module), Some(Known::TileImageModule));
        self.forbid_if(tile_images && !render_pass.is_null(), "tile images in a render pass")?;
        Ok(stand_in)
    }

    /// # Safety
    /// `stage` is valid.
    unsafe fn check_workgroup(&self, stage: &vk::PipelineShaderStageCreateInfo) -> VkResult<()> {
        let Some(Known::Workgroup(sides)) = self.recall(stage.module) else { return Ok(()) };
        // SAFETY: the specialization of `stage` has the entries that it counts, and a side is a word.
        let specialized = |(default, id)| unsafe {
            let given = stage.p_specialization_info.as_ref().copied().unwrap_or_default();
            let entry = array(given.p_map_entries, given.map_entry_count)
                .iter()
                .find(|it| Some(it.constant_id) == id);
            entry.map_or(default, |it| {
                given.p_data.byte_add(it.offset as usize).cast::<u32>().read_unaligned()
            })
        };
        let invocations = sides.map(specialized).into_iter().fold(1, u32::saturating_mul);
        self.within("maxComputeWorkGroupInvocations", invocations, "invocations")
    }

    /// Counts a batch that the driver has made. The member that must fail is destroyed again, so
    /// that the caller meets a batch that is partly made.
    ///
    /// # Safety
    /// `made` came from this device with `allocator`, and `destroy` names their destroying command.
    unsafe fn count_batch<H: Handle + Copy>(
        &self,
        mut result: vk::Result,
        made: &mut [H],
        destroy: &str,
        allocator: Allocator,
    ) -> VkResult<vk::Result> {
        for handle in made.iter_mut().filter(|handle| !handle.is_null()) {
            if let Err(error) = self.find_memory() {
                // SAFETY: as the caller promises; all destroying commands have this signature.
                unsafe {
                    type Destroy = unsafe extern "system" fn(vk::Device, u64, Allocator);
                    std::mem::transmute::<Function, Destroy>(self.next[destroy])(
                        self.device,
                        handle.as_raw(),
                        allocator,
                    );
                }
                (*handle, result) = (H::from_raw(0), error);
            } else {
                self.tell(Note::Made(self.object(*handle)));
            }
        }
        Ok(result)
    }
}

/// The handles of a batch, all null as a refused call must leave them.
///
/// # Safety
/// `out` has room for `count` handles.
unsafe fn cleared<'a, H: Handle>(out: *mut H, count: u32) -> &'a mut [H] {
    // SAFETY: as the caller promises; zero is the null handle.
    unsafe {
        out.write_bytes(0, count as usize);
        slice::from_raw_parts_mut(out, count as usize)
    }
}

/// # Safety
/// Each of the two states of `info` is null or valid, even where the driver would ignore it.
unsafe fn pipeline_event(
    pipeline: vk::Pipeline,
    cache: vk::PipelineCache,
    info: &vk::GraphicsPipelineCreateInfo,
) -> Event {
    use vk::{
        PipelineColorBlendStateCreateFlags as Blend, PipelineDepthStencilStateCreateFlags as Depth,
    };
    // SAFETY: as the caller promises.
    let (blend, depth) =
        unsafe { (info.p_color_blend_state.as_ref(), info.p_depth_stencil_state.as_ref()) };
    let blend = blend.map_or(Blend::empty(), |state| state.flags);
    let depth = depth.map_or(Depth::empty(), |state| state.flags);
    // SAFETY: `info` has a valid chain.
    let (flags2, rate) = unsafe {
        (
            chain::get::<vk::PipelineCreateFlags2CreateInfoKHR>(info.p_next),
            chain::get::<vk::PipelineFragmentShadingRateStateCreateInfoKHR>(info.p_next),
        )
    };
    Event::Pipeline {
        pipeline,
        flags2: flags2.map(|it| it.flags).unwrap_or_default(),
        has_shading_rate: rate.is_some(),
        cache,
        render_pass: info.render_pass,
        color_order: blend.contains(Blend::RASTERIZATION_ORDER_ATTACHMENT_ACCESS_EXT),
        depth_order: depth.contains(Depth::RASTERIZATION_ORDER_ATTACHMENT_DEPTH_ACCESS_EXT),
        stencil_order: depth.contains(Depth::RASTERIZATION_ORDER_ATTACHMENT_STENCIL_ACCESS_EXT),
    }
}

/// Whether the pipeline can tell that a biased depth saturates, which lavapipe's always does.
///
/// # Safety
/// Each of the two states of `info` is null or valid, even where the driver would ignore it.
unsafe fn needs_saturation(info: &vk::GraphicsPipelineCreateInfo) -> bool {
    // SAFETY: as the caller promises.
    let (rasterization, tests) =
        unsafe { (info.p_rasterization_state.as_ref(), info.p_depth_stencil_state.as_ref()) };
    info.stage_count == 1
        && rasterization.is_some_and(|it| it.depth_bias_enable > it.depth_clamp_enable)
        && tests.is_some_and(|it| it.depth_compare_op == vk::CompareOp::EQUAL)
}

hooks! {
    vkCreateShaderModule(device: vk::Device, info: *const vk::ShaderModuleCreateInfo,
        allocator: Allocator, out: *mut vk::ShaderModule) -> vk::Result = |scope, next| {
        scope.report_markers((*info).p_next);
        let Cow::Owned(words) = scope.receive((*info).p_code, (*info).code_size)? else {
            let words = array((*info).p_code, ((*info).code_size / 4) as u32);
            let workgroup = spirv::workgroup(words);
            return scope.make(out, || next(device, info, allocator, out))
                .inspect(|_| scope.keep_for_dump(*out, words))
                .inspect(|_| workgroup.into_iter().for_each(|it| scope.remember(*out, Known::Workgroup(it))));
        };
        scope.make(out, || next(device, &(*info).code(&words), allocator, out))
            .inspect(|_| scope.keep_for_dump(*out, &words))
            .inspect(|_| scope.remember(*out, Known::TileImageModule))
    };

    vkCreateGraphicsPipelines(device: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo, allocator: Allocator,
        out: *mut vk::Pipeline) -> vk::Result = |scope, next| {
        let made = cleared(out, count);
        let mut infos = array(infos, count).to_vec();
        infos.iter().try_for_each(|info| scope.check_chain(info.p_next))?;
        let divides: Vec<bool> = infos.iter().map(|info| scope.check_state(info)).collect::<VkResult<_>>()?;
        let (mut stage_lists, mut stand_ins) = (Vec::new(), Vec::new());
        for info in infos.iter_mut().filter(|info| info.stage_count > 0 && !info.p_stages.is_null()) {
            let mut stages = array(info.p_stages, info.stage_count).to_vec();
            for stage in &mut stages {
                stand_ins.push(scope.receive_stage(stage, info.render_pass)?);
            }
            scope.dump_pipeline(&stages);
            info.p_stages = stages.as_ptr();
            stage_lists.push(stages);
        }
        let never = vk::PipelineDepthStencilStateCreateInfo::default().depth_test_enable(true);
        for info in infos.iter_mut().filter(|info| scope.config.unsaturated_bias && needs_saturation(info)) {
            info.p_depth_stencil_state = &never;
        }
        let result = next(device, cache, count, infos.as_ptr(), allocator, made.as_mut_ptr());
        let result = scope.count_batch(result, made, "vkDestroyPipeline", allocator);
        for (&pipeline, _) in made.iter().zip(divides).filter(|(made, divides)| *divides && !made.is_null()) {
            scope.remember(pipeline, Known::Divides);
        }
        for (&pipeline, info) in made.iter().zip(&infos).filter(|(made, _)| !made.is_null()) {
            scope.note_strides(pipeline, info);
        }
        // Only a test has a probe. Other programs may leave ignored pointers dangling.
        if scope.probe.is_some() {
            for (&pipeline, info) in made.iter().zip(&infos).filter(|(made, _)| !made.is_null()) {
                scope.trace(pipeline_event(pipeline, cache, info));
            }
        }
        result
    };

    vkCreateComputePipelines(device: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::ComputePipelineCreateInfo, allocator: Allocator,
        out: *mut vk::Pipeline) -> vk::Result = |scope, next| {
        let made = cleared(out, count);
        for info in array(infos, count) {
            scope.check_chain(info.p_next)?;
            scope.receive_stage(&mut { info.stage }, vk::RenderPass::null())?;
            scope.check_workgroup(&info.stage)?;
        }
        let result = next(device, cache, count, infos, allocator, made.as_mut_ptr());
        scope.count_batch(result, made, "vkDestroyPipeline", allocator)
    };

    vkCreateShadersEXT(device: vk::Device, count: u32, infos: *const vk::ShaderCreateInfoEXT,
        allocator: Allocator, out: *mut vk::ShaderEXT) -> vk::Result = |scope, next| {
        let made = cleared(out, count);
        let mut infos = array(infos, count).to_vec();
        let mut modules = Vec::new();
        for info in infos.iter_mut().filter(|info| info.code_type == vk::ShaderCodeTypeEXT::SPIRV) {
            scope.check_sets(array(info.p_set_layouts, info.set_layout_count))?;
            let words = scope.receive(info.p_code.cast(), info.code_size)?;
            (info.p_code, info.code_size) = (words.as_ptr().cast(), words.len() * 4);
            modules.push(words);
        }
        let result = next(device, count, infos.as_ptr(), allocator, made.as_mut_ptr());
        scope.count_batch(result, made, "vkDestroyShaderEXT", allocator)
    };
}
