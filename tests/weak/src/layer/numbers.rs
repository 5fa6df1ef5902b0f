//! `small-handles`: handles that are each device's lowest free number, as some drivers give. They
//! are reused at once, and equal on every device.
//!
//! These hooks lie beneath those that check. They know the commands that plain drawing needs, so any
//! other use of a numbered object reaches the validation layer as a handle that it never made.

use std::ffi::c_void;

use ash::{
    prelude::VkResult,
    vk::{self, Handle},
};

use super::{
    Scope,
    chain::{array, changed},
    objects::Allocator,
};

impl Scope {
    /// Replaces the driver's handle with a number, if the call made one.
    fn number<H: Handle + Copy>(&self, result: vk::Result, handle: &mut H) -> VkResult<vk::Result> {
        result.result()?;
        let mut numbers = self.numbers.lock();
        let slots = numbers.entry(H::TYPE).or_default();
        let index = slots.iter().position(|&slot| slot == 0).unwrap_or(slots.len());
        slots.resize(slots.len().max(index + 1), 0);
        slots[index] = handle.as_raw();
        *handle = H::from_raw(index as u64 + 1);
        Ok(result)
    }

    fn slot<H: Handle + Copy>(&self, handle: H, access: fn(&mut u64) -> u64) -> H {
        let Some(index) = (handle.as_raw() as usize).checked_sub(1) else { return handle };
        let mut numbers = self.numbers.lock();
        let slot = numbers.entry(H::TYPE).or_default().get_mut(index);
        // What is not in use goes on as it is, for validation to report.
        slot.filter(|slot| **slot != 0).map_or(handle, |slot| H::from_raw(access(slot)))
    }

    fn real<H: Handle + Copy>(&self, handle: H) -> H {
        self.slot(handle, |slot| *slot)
    }
}

macro_rules! numbering_hooks {
    (create { $($create:ident $(| $alias:ident)?: $made:ty,)* }
     destroy { $($destroy:ident: $gone:ty,)* }
     $($rest:tt)*) => {
        hooks! {
            over beneath;
            $($create $(| $alias)? (device: vk::Device, info: *const c_void, allocator: Allocator,
                out: *mut $made) -> vk::Result
                = |scope, next| scope.number(next(device, info, allocator, out), &mut *out);)*
            $($destroy(device: vk::Device, handle: $gone, allocator: Allocator)
                = |scope, next| next(device, scope.slot(handle, std::mem::take), allocator);)*
            $($rest)*
        }
    };
}

numbering_hooks! {
    create {
        vkCreatePipelineLayout: vk::PipelineLayout,
        vkCreateRenderPass: vk::RenderPass,
        vkCreateRenderPass2 | vkCreateRenderPass2KHR: vk::RenderPass,
        vkCreateShaderModule: vk::ShaderModule,
    }
    destroy {
        vkDestroyFramebuffer: vk::Framebuffer,
        vkDestroyImageView: vk::ImageView,
        vkDestroyPipeline: vk::Pipeline,
        vkDestroyPipelineLayout: vk::PipelineLayout,
        vkDestroyRenderPass: vk::RenderPass,
        vkDestroyShaderModule: vk::ShaderModule,
    }

    vkGetSwapchainImagesKHR(device: vk::Device, swapchain: vk::SwapchainKHR, count: *mut u32,
        out: *mut vk::Image) -> vk::Result = |scope, next| {
        let result = next(device, swapchain, count, out);
        if !out.is_null() {
            scope.numbers.lock().remove(&vk::ObjectType::IMAGE);
            for index in 0..*count as usize {
                _ = scope.number(result, &mut *out.add(index))?;
            }
        }
        Ok(result)
    };

    vkCreateImageView(device: vk::Device, info: *const vk::ImageViewCreateInfo,
        allocator: Allocator, out: *mut vk::ImageView) -> vk::Result = |scope, next| {
        scope.number(next(device, &(*info).image(scope.real((*info).image)), allocator, out), &mut *out)
    };

    vkCreateFramebuffer(device: vk::Device, info: *const vk::FramebufferCreateInfo,
        allocator: Allocator, out: *mut vk::Framebuffer) -> vk::Result = |scope, next| {
        let info = *info;
        let views = changed(info.p_attachments, info.attachment_count, |view| scope.real(view));
        let info = info.render_pass(scope.real(info.render_pass)).attachments(&views);
        scope.number(next(device, &info, allocator, out), &mut *out)
    };

    vkCreateGraphicsPipelines(device: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo, allocator: Allocator,
        out: *mut vk::Pipeline) -> vk::Result = |scope, next| {
        for (index, info) in array(infos, count).iter().enumerate() {
            let stages = changed(info.p_stages, info.stage_count, |it| it.module(scope.real(it.module)));
            let info = info.layout(scope.real(info.layout)).render_pass(scope.real(info.render_pass));
            let out = out.add(index);
            _ = scope.number(next(device, cache, 1, &info.stages(&stages), allocator, out), &mut *out)?;
        }
        Ok(vk::Result::SUCCESS)
    };

    vkCreateComputePipelines(device: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::ComputePipelineCreateInfo, allocator: Allocator,
        out: *mut vk::Pipeline) -> vk::Result = |scope, next| {
        for (index, info) in array(infos, count).iter().enumerate() {
            let stage = info.stage.module(scope.real(info.stage.module));
            let (info, out) = (info.layout(scope.real(info.layout)).stage(stage), out.add(index));
            _ = scope.number(next(device, cache, 1, &info, allocator, out), &mut *out)?;
        }
        Ok(vk::Result::SUCCESS)
    };

    vkUpdateDescriptorSets(device: vk::Device, count: u32, writes: *const vk::WriteDescriptorSet,
        copy_count: u32, copies: *const vk::CopyDescriptorSet) = |scope, next| {
        let mut kept = Vec::new();
        let writes = changed(writes, count, |mut write| {
            if !write.p_image_info.is_null() {
                let real = |it: vk::DescriptorImageInfo| it.image_view(scope.real(it.image_view));
                let images = changed(write.p_image_info, write.descriptor_count, real);
                write.p_image_info = images.as_ptr();
                kept.push(images);
            }
            write
        });
        next(device, count, writes.as_ptr(), copy_count, copies)
    };

    vkBeginCommandBuffer(buffer: vk::CommandBuffer, info: *const vk::CommandBufferBeginInfo)
        -> vk::Result = |scope, next| {
        let Some(given) = (*info).p_inheritance_info.as_ref() else { return Ok(next(buffer, info)) };
        let real = given.render_pass(scope.real(given.render_pass));
        Ok(next(buffer, &(*info).inheritance_info(&real.framebuffer(scope.real(given.framebuffer)))))
    };

    vkCmdBeginRenderPass(buffer: vk::CommandBuffer, info: *const vk::RenderPassBeginInfo,
        contents: vk::SubpassContents) = |scope, next| {
        let real = (*info).render_pass(scope.real((*info).render_pass));
        next(buffer, &real.framebuffer(scope.real(real.framebuffer)), contents)
    };

    vkCmdBeginRendering | vkCmdBeginRenderingKHR(buffer: vk::CommandBuffer,
        info: *const vk::RenderingInfo) = |scope, next| {
        let mut info = *info;
        let lists = [
            (&mut info.p_color_attachments, info.color_attachment_count),
            (&mut info.p_depth_attachment, 1),
            (&mut info.p_stencil_attachment, 1),
        ];
        let mut kept = Vec::new();
        for (first, count) in lists.into_iter().filter(|(first, _)| !first.is_null()) {
            let real = changed(*first, count, |it| {
                it.image_view(scope.real(it.image_view)).resolve_image_view(scope.real(it.resolve_image_view))
            });
            *first = real.as_ptr();
            kept.push(real);
        }
        next(buffer, &info)
    };

    vkCmdBindPipeline(buffer: vk::CommandBuffer, point: vk::PipelineBindPoint, pipeline: vk::Pipeline)
        = |scope, next| next(buffer, point, scope.real(pipeline));

    vkCmdBindDescriptorSets(buffer: vk::CommandBuffer, point: vk::PipelineBindPoint,
        layout: vk::PipelineLayout, first: u32, count: u32, sets: *const vk::DescriptorSet,
        offset_count: u32, offsets: *const u32) = |scope, next| {
        next(buffer, point, scope.real(layout), first, count, sets, offset_count, offsets)
    };

    vkCmdPushConstants(buffer: vk::CommandBuffer, layout: vk::PipelineLayout,
        stages: vk::ShaderStageFlags, offset: u32, size: u32, values: *const c_void)
        = |scope, next| next(buffer, scope.real(layout), stages, offset, size, values);
}
