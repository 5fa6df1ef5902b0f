//! What images become, and a pass that fetches. Nothing added to a render pass depends on layouts
//! or on load and store operations, so those that were compatible still are.

use vkmend_runtime::attachments::{Scope, aspects, barrier_flags, is_attachment_only};
use vkmend_runtime::render_pass_description::{Dependency, Reference, RenderPassDescription};
use vkmend_runtime::vk::{
    self, ImageAspectFlags as Aspects, ImageLayout as Layout, ImageUsageFlags as Usage,
    SubpassDescriptionFlags as Flags,
};
use vkmend_runtime::{DynamicRendering, ImageRules, PassRules};

use super::Fetch;

impl ImageRules for Fetch {
    /// Any format that can be rendered to can be an input attachment, so this asks for nothing new.
    fn usage(&self, usage: Usage) -> Usage {
        let depth =
            usage.contains(Usage::DEPTH_STENCIL_ATTACHMENT) && self.readable != Aspects::COLOR;
        if depth || usage.contains(Usage::COLOR_ATTACHMENT) {
            usage | Usage::INPUT_ATTACHMENT
        } else {
            usage
        }
    }
}

impl PassRules for Fetch {
    fn render_pass(&self, pass: &mut RenderPassDescription) {
        add_inputs(pass, self.readable, self.max_inputs);
        let flags = [
            (Aspects::COLOR, Flags::RASTERIZATION_ORDER_ATTACHMENT_COLOR_ACCESS_EXT),
            (Aspects::DEPTH, Flags::RASTERIZATION_ORDER_ATTACHMENT_DEPTH_ACCESS_EXT),
            (Aspects::STENCIL, Flags::RASTERIZATION_ORDER_ATTACHMENT_STENCIL_ACCESS_EXT),
        ];
        for (_, flag) in flags.into_iter().filter(|it| self.driver_orders.contains(it.0)) {
            let drawing = pass
                .subpasses
                .iter_mut()
                .filter(|it| it.bind_point == vk::PipelineBindPoint::GRAPHICS);
            drawing.for_each(|subpass| subpass.flags |= flag);
        }
        pass.added_dependencies = dependencies(pass);
    }

    fn dynamic_rendering(&self) -> DynamicRendering {
        self.dynamic_rendering
    }

    fn local_read_layout(&self, aspect: Aspects, layout: Layout) -> Layout {
        if self.readable.contains(aspect) {
            readable(layout, Layout::RENDERING_LOCAL_READ_KHR)
        } else {
            layout
        }
    }
}

/// Any other layout stays: the application may be sampling the image through a descriptor that
/// names it.
fn readable(layout: Layout, instead: Layout) -> Layout {
    if is_attachment_only(layout) { instead } else { layout }
}

/// Makes the attachments of each subpass its input attachments too, after the application's own:
/// colours first, then depth and stencil as one, while the limit allows.
fn add_inputs(pass: &mut RenderPassDescription, wanted: Aspects, max_inputs: u32) {
    for subpass in
        pass.subpasses.iter_mut().filter(|it| it.bind_point == vk::PipelineBindPoint::GRAPHICS)
    {
        // Compatibility ignores these, so what follows them must not depend on them.
        while subpass.inputs.pop_if(|input| input.attachment == vk::ATTACHMENT_UNUSED).is_some() {}
        for reference in subpass.colors.iter_mut().chain(&mut subpass.depth_stencil) {
            let attachment = pass.attachments.get(reference.attachment as usize);
            let aspects = attachment.map(|&(format, _)| aspects(format)).unwrap_or_default();
            if aspects.intersects(wanted) {
                reference.layout = readable(reference.layout, Layout::GENERAL);
                reference.stencil_layout =
                    reference.stencil_layout.map(|it| readable(it, Layout::GENERAL));
                if subpass.inputs.len() < max_inputs as usize {
                    subpass.inputs.push(Reference { aspects, ..*reference });
                }
            }
        }
    }
}

/// The dependencies to add to the application's:
///
/// - one from each subpass to itself, which allows the layer's barriers;
/// - one in and one out of each, for the layout transitions that the application does not expect;
/// - a copy of each of its own between subpasses, which name attachment reads and not fetches.
fn dependencies(pass: &RenderPassDescription) -> Vec<Dependency> {
    let Scope { stages, writes, accesses } = Scope::all();
    let between = |src_subpass, dst_subpass, dependency_flags, view_offset| Dependency {
        between: vk::SubpassDependency {
            src_subpass,
            dst_subpass,
            src_stage_mask: stages,
            dst_stage_mask: stages,
            src_access_mask: writes,
            dst_access_mask: accesses,
            dependency_flags,
        },
        view_offset,
    };
    let draws = |index: u32| {
        pass.subpasses
            .get(index as usize)
            .is_some_and(|it| it.bind_point == vk::PipelineBindPoint::GRAPHICS)
    };
    let (external, none) = (vk::SUBPASS_EXTERNAL, vk::DependencyFlags::empty());
    let each = (0..).zip(&pass.subpasses).filter(|&(index, _)| draws(index)).flat_map(
        |(index, subpass)| {
            [
                between(index, index, barrier_flags(subpass.view_mask), 0),
                between(external, index, none, 0),
                between(index, external, none, 0),
            ]
        },
    );
    let copies =
        pass.dependencies.iter().filter_map(|&Dependency { between: own, view_offset }| {
            let (from, to) = (own.src_subpass, own.dst_subpass);
            (from != to && draws(from) && draws(to))
                .then(|| between(from, to, own.dependency_flags, view_offset))
        });
    each.chain(copies).collect()
}

#[test]
fn attachments_follow_the_applications_inputs_while_there_is_room() {
    use vk::Format;
    use vkmend_runtime::attachments::AttachmentUse;
    use vkmend_runtime::render_pass_description::SubpassDescription;

    let formats =
        [Format::R8G8B8A8_UNORM, Format::R32_UINT, Format::R8_UNORM, Format::D24_UNORM_S8_UINT];
    let reference = |attachment, layout| Reference { attachment, layout, ..Reference::default() };
    let depth = reference(3, Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL);
    for (max_inputs, depth_input) in [(4, Some(3)), (3, None)] {
        let subpass = SubpassDescription {
            inputs: vec![reference(2, Layout::SHADER_READ_ONLY_OPTIMAL)],
            colors: [0, vk::ATTACHMENT_UNUSED, 1]
                .map(|it| reference(it, Layout::COLOR_ATTACHMENT_OPTIMAL))
                .into(),
            depth_stencil: Some(depth),
            ..SubpassDescription::default()
        };
        let attachments = formats.map(|format| (format, vk::SampleCountFlags::TYPE_1)).into();
        let mut pass =
            RenderPassDescription { attachments, subpasses: vec![subpass], ..Default::default() };
        add_inputs(&mut pass, super::EVERY_ASPECT, max_inputs);
        let result = pass.targets(&pass.subpasses[0]);
        let color = |slot, input| {
            Some(AttachmentUse {
                slot,
                input: Some(input),
                layout: Layout::GENERAL,
                multisampled: false,
            })
        };
        assert_eq!(result.colors, [color(0, 1), None, color(1, 2)]);
        assert_eq!(result.depth.map(|it| (it.input, it.layout)), Some((depth_input, depth.layout)));
        assert_eq!(
            (result.stencil, pass.subpasses[0].inputs.len()),
            (result.depth, max_inputs as usize)
        );
    }
}
