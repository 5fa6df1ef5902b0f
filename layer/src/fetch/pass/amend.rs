//! What a render pass becomes. Nothing added depends on layouts or on load and store operations,
//! so render passes that were compatible still are.

use vkmend_policy::driver::Order;

use super::{Scope, Subpass, Target, barrier_flags, readable_layout};
use crate::fetch::images::aspects;
use crate::frame::{Arena, VkResult, chain, raw};
use crate::vk::{self, ImageAspectFlags as Aspects, SubpassDescriptionFlags as Flags};

pub struct Rules<'a> {
    pub arena: &'a Arena,
    pub attachments: &'a [vk::AttachmentDescription2<'a>],
    /// `maxPerStageDescriptorInputAttachments`
    pub max_inputs: u32,
    pub order: Order,
    /// Whether depth and stencil are to be readable too.
    pub depth_stencil: bool,
}

impl<'a> Rules<'a> {
    /// Makes the attachments of a subpass its input attachments too, after the application's own:
    /// colours first, then depth and stencil as one, while the limit allows.
    ///
    /// # Safety
    ///
    /// `subpass` must be valid for the attachments.
    pub unsafe fn subpass(&self, subpass: &mut vk::SubpassDescription2<'a>) -> VkResult<Subpass> {
        // SAFETY: as the caller promises.
        let (mut inputs, colors, depth_stencil, renders_multisampled) = unsafe {
            (
                raw::slice(subpass.p_input_attachments, subpass.input_attachment_count).to_vec(),
                self.arena.keep_all(raw::slice(
                    subpass.p_color_attachments,
                    subpass.color_attachment_count,
                )),
                subpass
                    .p_depth_stencil_attachment
                    .as_ref()
                    .map(|&reference| self.arena.keep(reference)),
                chain::find::<vk::MultisampledRenderToSingleSampledInfoEXT>(subpass.p_next)
                    .is_some_and(|info| info.multisampled_render_to_single_sampled_enable != 0),
            )
        };
        // Compatibility ignores these, so what follows them must not depend on them.
        while inputs.pop_if(|input| input.attachment == vk::ATTACHMENT_UNUSED).is_some() {}
        let mut add = |reference: &mut vk::AttachmentReference2<'a>| {
            let attachment = self.attachments.get(reference.attachment as usize)?;
            let aspects = Some(aspects(attachment.format)).filter(|aspects| !aspects.is_empty())?;
            let wanted = aspects == Aspects::COLOR || self.depth_stencil;
            let input =
                Some(inputs.len() as u32).filter(|&index| wanted && index < self.max_inputs);
            if wanted {
                reference.layout = readable_layout(reference.layout, vk::ImageLayout::GENERAL);
            }
            inputs.extend(input.map(|_| reference.aspect_mask(aspects)));
            let multisampled =
                renders_multisampled || attachment.samples != vk::SampleCountFlags::TYPE_1;
            let slot = reference.attachment as usize;
            Some((Target { slot, input, layout: reference.layout, multisampled }, aspects))
        };

        let mut result = Subpass {
            colors: colors.iter_mut().map(|color| Some(add(color)?.0)).collect(),
            view_mask: subpass.view_mask,
            ..Subpass::default()
        };
        subpass.p_color_attachments = colors.as_ptr();
        if let Some(reference) = depth_stencil {
            // SAFETY: as the caller promises.
            let stencil = unsafe {
                chain::edit::<vk::AttachmentReferenceStencilLayout>(
                    self.arena,
                    &mut reference.p_next,
                )
            }?;
            let stencil_layout = stencil.filter(|_| self.depth_stencil).map(|stencil| {
                stencil.stencil_layout =
                    readable_layout(stencil.stencil_layout, vk::ImageLayout::GENERAL);
                stencil.stencil_layout
            });
            if let Some((target, aspects)) = add(reference) {
                let layout = stencil_layout.unwrap_or(target.layout);
                result.depth = aspects.contains(Aspects::DEPTH).then_some(target);
                result.stencil =
                    aspects.contains(Aspects::STENCIL).then_some(Target { layout, ..target });
            }
            subpass.p_depth_stencil_attachment = reference;
        }
        *subpass = subpass.input_attachments(self.arena.keep_all(&inputs));
        for (ordered, flag) in [
            (self.order.color, Flags::RASTERIZATION_ORDER_ATTACHMENT_COLOR_ACCESS_EXT),
            (self.order.depth, Flags::RASTERIZATION_ORDER_ATTACHMENT_DEPTH_ACCESS_EXT),
            (self.order.stencil, Flags::RASTERIZATION_ORDER_ATTACHMENT_STENCIL_ACCESS_EXT),
        ] {
            if ordered {
                subpass.flags |= flag;
            }
        }
        Ok(result)
    }
}

/// The dependencies to add to the application's `own`:
///
/// - one from each subpass to itself, which allows the layer's barriers;
/// - one in and one out of each, for the layout transitions that the application does not expect;
/// - a twin of each of its own between subpasses, which name attachment reads and not fetches.
pub fn dependencies(
    subpasses: &[vk::SubpassDescription2],
    own: &[vk::SubpassDependency2],
) -> Vec<vk::SubpassDependency2<'static>> {
    let scope = Scope::all();
    let between = |from, to| {
        vk::SubpassDependency2::default()
            .src_subpass(from)
            .dst_subpass(to)
            .src_stage_mask(scope.stages)
            .dst_stage_mask(scope.stages)
            .src_access_mask(scope.writes)
            .dst_access_mask(scope.accesses)
    };
    let draws = |index: u32| {
        let subpass = subpasses.get(index as usize);
        subpass
            .is_some_and(|subpass| subpass.pipeline_bind_point == vk::PipelineBindPoint::GRAPHICS)
    };
    let each =
        (0..).zip(subpasses).filter(|&(index, _)| draws(index)).flat_map(|(index, subpass)| {
            [
                between(index, index).dependency_flags(barrier_flags(subpass.view_mask)),
                between(vk::SUBPASS_EXTERNAL, index),
                between(index, vk::SUBPASS_EXTERNAL),
            ]
        });
    let twins = own
        .iter()
        .filter(|own| {
            own.src_subpass != own.dst_subpass && draws(own.src_subpass) && draws(own.dst_subpass)
        })
        .map(|own| {
            between(own.src_subpass, own.dst_subpass)
                .dependency_flags(own.dependency_flags)
                .view_offset(own.view_offset)
        });
    each.chain(twins).collect()
}

/// Whether a dependency inside a render pass makes what shaders wrote readable as indices.
pub unsafe fn feeds_indices(dependency: &vk::SubpassDependency2) -> bool {
    use vk::AccessFlags2 as Access;

    let widen = |access: vk::AccessFlags| Access::from_raw(access.as_raw().into());
    // SAFETY: valid usage.
    let (from, to) = match unsafe { chain::find::<vk::MemoryBarrier2>(dependency.p_next) } {
        Some(barrier) => (barrier.src_access_mask, barrier.dst_access_mask),
        None => (widen(dependency.src_access_mask), widen(dependency.dst_access_mask)),
    };
    let writes = Access::SHADER_WRITE
        | Access::SHADER_STORAGE_WRITE
        | Access::TRANSFORM_FEEDBACK_WRITE_EXT
        | Access::MEMORY_WRITE;
    ![dependency.src_subpass, dependency.dst_subpass].contains(&vk::SUBPASS_EXTERNAL)
        && from.intersects(writes)
        && to.intersects(Access::INDEX_READ | Access::MEMORY_READ)
}

#[test]
fn attachments_follow_the_applications_inputs_while_there_is_room() {
    use vk::{Format, ImageLayout as Layout};

    let attachments =
        [Format::R8G8B8A8_UNORM, Format::R32_UINT, Format::R8_UNORM, Format::D24_UNORM_S8_UINT]
            .map(|format| {
                vk::AttachmentDescription2::default()
                    .format(format)
                    .samples(vk::SampleCountFlags::TYPE_1)
            });
    let reference =
        |index, layout| vk::AttachmentReference2::default().attachment(index).layout(layout);
    let own = [reference(2, Layout::SHADER_READ_ONLY_OPTIMAL)];
    let colors = [0, vk::ATTACHMENT_UNUSED, 1]
        .map(|index| reference(index, Layout::COLOR_ATTACHMENT_OPTIMAL));
    let depth = reference(3, Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL);
    let arena = Arena::default();
    for (max_inputs, depth_input) in [(4, Some(3)), (3, None)] {
        let mut subpass = vk::SubpassDescription2::default()
            .input_attachments(&own)
            .color_attachments(&colors)
            .depth_stencil_attachment(&depth);
        let rules = Rules {
            arena: &arena,
            attachments: &attachments,
            max_inputs,
            order: Order::default(),
            depth_stencil: true,
        };
        // SAFETY: the subpass is valid.
        let result = unsafe { rules.subpass(&mut subpass) }.unwrap();
        let color = |slot, input| {
            Some(Target { slot, input: Some(input), layout: Layout::GENERAL, multisampled: false })
        };
        assert_eq!(result.colors, [color(0, 1), None, color(1, 2)]);
        assert_eq!(
            result.depth.map(|depth| (depth.input, depth.layout)),
            Some((depth_input, depth.layout))
        );
        assert_eq!((result.stencil, subpass.input_attachment_count), (result.depth, max_inputs));
    }
}
