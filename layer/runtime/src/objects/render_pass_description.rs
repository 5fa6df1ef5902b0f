//! A render pass as mends see it. Both versions of the create info are read into this, and what
//! mends change is written over a copy of the version that came: a driver may have only the first.

use vkmend_vk::{Arena, VkResult, chain, raw};

use super::attachments::{AttachmentUse, Formats, Subpass, aspects};
use crate::vk::{self, AccessFlags as Access, ImageAspectFlags as Aspects};

#[derive(Clone, Debug, Default)]
pub struct RenderPassDescription {
    pub attachments: Vec<(vk::Format, vk::SampleCountFlags)>,
    /// For each attachment. Changes to them are ignored.
    pub final_layouts: Vec<vk::ImageLayout>,
    pub subpasses: Vec<SubpassDescription>,
    /// The application's. Changes to them are ignored.
    pub dependencies: Vec<Dependency>,
    pub added_dependencies: Vec<Dependency>,
}

/// Mends may change the flags, the inputs, and the layouts of the other references.
#[derive(Clone, Debug, Default)]
pub struct SubpassDescription {
    pub flags: vk::SubpassDescriptionFlags,
    pub bind_point: vk::PipelineBindPoint,
    pub view_mask: u32,
    /// From `VK_EXT_multisampled_render_to_single_sampled`.
    pub samples: Option<vk::SampleCountFlags>,
    pub inputs: Vec<Reference>,
    pub colors: Vec<Reference>,
    pub depth_stencil: Option<Reference>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reference {
    pub attachment: u32,
    pub layout: vk::ImageLayout,
    pub stencil_layout: Option<vk::ImageLayout>,
    /// Of an input; empty if version 1 did not say.
    pub aspects: Aspects,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Dependency {
    pub between: vk::SubpassDependency,
    pub view_offset: i32,
}

impl RenderPassDescription {
    pub(super) unsafe fn read1(info: &vk::RenderPassCreateInfo) -> Self {
        // SAFETY: each array of `info`, its subpasses and its multiview has the length beside it.
        unsafe {
            let multiview = chain::find::<vk::RenderPassMultiviewCreateInfo>(info.p_next)
                .copied()
                .unwrap_or_default();
            let view_masks = raw::slice(multiview.p_view_masks, multiview.subpass_count);
            let view_offsets = raw::slice(multiview.p_view_offsets, multiview.dependency_count);
            let references = |first, count| -> Vec<_> {
                let read = |&vk::AttachmentReference { attachment, layout }| Reference {
                    attachment,
                    layout,
                    ..Reference::default()
                };
                raw::slice(first, count).iter().map(read).collect()
            };
            let subpass = |(index, it): (usize, &vk::SubpassDescription)| SubpassDescription {
                flags: it.flags,
                bind_point: it.pipeline_bind_point,
                view_mask: view_masks.get(index).copied().unwrap_or(0),
                samples: None,
                inputs: references(it.p_input_attachments, it.input_attachment_count),
                colors: references(it.p_color_attachments, it.color_attachment_count),
                depth_stencil: references(it.p_depth_stencil_attachment, 1).pop(),
            };
            let dependency = |(index, &between)| Dependency {
                between,
                view_offset: *view_offsets.get::<usize>(index).unwrap_or(&0),
            };
            let attachments = raw::slice(info.p_attachments, info.attachment_count);
            let subpasses = raw::slice(info.p_subpasses, info.subpass_count);
            let dependencies = raw::slice(info.p_dependencies, info.dependency_count);
            Self {
                final_layouts: attachments.iter().map(|it| it.final_layout).collect(),
                attachments: attachments.iter().map(|it| (it.format, it.samples)).collect(),
                subpasses: subpasses.iter().enumerate().map(subpass).collect(),
                dependencies: dependencies.iter().enumerate().map(dependency).collect(),
                added_dependencies: Vec::new(),
            }
        }
    }

    pub(super) unsafe fn read2(info: &vk::RenderPassCreateInfo2) -> Self {
        // SAFETY: each array of `info` and its subpasses has the length beside it, and each
        // structure a valid chain.
        unsafe {
            let reference = |it: &vk::AttachmentReference2| Reference {
                attachment: it.attachment,
                layout: it.layout,
                stencil_layout: chain::find::<vk::AttachmentReferenceStencilLayout>(it.p_next)
                    .map(|it| it.stencil_layout),
                aspects: it.aspect_mask,
            };
            let references =
                |first, count| raw::slice(first, count).iter().map(reference).collect();
            let subpass = |it: &vk::SubpassDescription2| SubpassDescription {
                flags: it.flags,
                bind_point: it.pipeline_bind_point,
                view_mask: it.view_mask,
                samples: super::rendering::rendered_samples(it.p_next),
                inputs: references(it.p_input_attachments.cast(), it.input_attachment_count),
                colors: references(it.p_color_attachments.cast(), it.color_attachment_count),
                depth_stencil: it.p_depth_stencil_attachment.as_ref().map(reference),
            };
            let dependency = |it: &vk::SubpassDependency2| {
                let (src_access_mask, dst_access_mask) =
                    match chain::find::<vk::MemoryBarrier2>(it.p_next) {
                        Some(barrier) => {
                            (narrow(barrier.src_access_mask), narrow(barrier.dst_access_mask))
                        }
                        None => (it.src_access_mask, it.dst_access_mask),
                    };
                let between = vk::SubpassDependency {
                    src_subpass: it.src_subpass,
                    dst_subpass: it.dst_subpass,
                    src_stage_mask: it.src_stage_mask,
                    dst_stage_mask: it.dst_stage_mask,
                    src_access_mask,
                    dst_access_mask,
                    dependency_flags: it.dependency_flags,
                };
                Dependency { between, view_offset: it.view_offset }
            };
            let attachments = raw::slice(info.p_attachments, info.attachment_count);
            let dependencies = raw::slice(info.p_dependencies, info.dependency_count);
            Self {
                final_layouts: attachments.iter().map(|it| it.final_layout).collect(),
                attachments: attachments.iter().map(|it| (it.format, it.samples)).collect(),
                subpasses: raw::slice(info.p_subpasses, info.subpass_count)
                    .iter()
                    .map(subpass)
                    .collect(),
                dependencies: dependencies.iter().map(dependency).collect(),
                added_dependencies: Vec::new(),
            }
        }
    }

    /// `info` must be what this was read from.
    pub(super) unsafe fn write1<'a>(
        &self,
        arena: &'a Arena,
        mut info: vk::RenderPassCreateInfo<'a>,
    ) -> VkResult<vk::RenderPassCreateInfo<'a>> {
        let references = |all: &[Reference]| {
            let write = |&Reference { attachment, layout, .. }| vk::AttachmentReference {
                attachment,
                layout,
            };
            &*arena.collect(all.iter().map(write))
        };
        // SAFETY: `info` has as many subpasses as it counts, and a valid chain.
        let (subpasses, multiview) = unsafe {
            let multiview =
                chain::edit::<vk::RenderPassMultiviewCreateInfo>(arena, &mut info.p_next)?;
            (arena.keep_all(raw::slice(info.p_subpasses, info.subpass_count)), multiview)
        };
        for (given, new) in subpasses.iter_mut().zip(&self.subpasses) {
            *given = given
                .flags(new.flags)
                .input_attachments(references(&new.inputs))
                .color_attachments(references(&new.colors));
            if let [reference] = references(new.depth_stencil.as_slice()) {
                given.p_depth_stencil_attachment = reference;
            }
        }
        let all = [&self.dependencies[..], &self.added_dependencies].concat();
        if let Some(multiview) = multiview.filter(|it| it.dependency_count > 0) {
            *multiview = multiview.view_offsets(arena.collect(all.iter().map(|it| it.view_offset)));
        }
        Ok(info.subpasses(subpasses).dependencies(arena.collect(all.iter().map(|it| it.between))))
    }

    /// `info` must be what this was read from.
    pub(super) unsafe fn write2<'a>(
        &self,
        arena: &'a Arena,
        info: vk::RenderPassCreateInfo2<'a>,
    ) -> vk::RenderPassCreateInfo2<'a> {
        let references =
            |all: &[Reference]| &*arena.collect(all.iter().map(|it| it.to_version_2(arena)));
        // SAFETY: `info` has as many subpasses and dependencies as it counts.
        let (subpasses, dependencies) = unsafe {
            (
                raw::slice(info.p_subpasses, info.subpass_count),
                raw::slice(info.p_dependencies, info.dependency_count),
            )
        };
        let subpasses = arena.keep_all(subpasses);
        for (given, new) in subpasses.iter_mut().zip(&self.subpasses) {
            *given = given
                .flags(new.flags)
                .input_attachments(references(&new.inputs))
                .color_attachments(references(&new.colors));
            if let [reference] = references(new.depth_stencil.as_slice()) {
                given.p_depth_stencil_attachment = reference;
            }
        }
        let added = self.added_dependencies.iter().map(|&Dependency { between, view_offset }| {
            vk::SubpassDependency2::default()
                .src_subpass(between.src_subpass)
                .dst_subpass(between.dst_subpass)
                .src_stage_mask(between.src_stage_mask)
                .dst_stage_mask(between.dst_stage_mask)
                .src_access_mask(between.src_access_mask)
                .dst_access_mask(between.dst_access_mask)
                .dependency_flags(between.dependency_flags)
                .view_offset(view_offset)
        });
        let dependencies: Vec<_> = dependencies.iter().copied().chain(added).collect();
        info.subpasses(subpasses).dependencies(arena.keep_all(&dependencies))
    }

    /// The format and sample count of what a reference names, unless it is unused.
    pub fn attachment(&self, reference: &Reference) -> Option<(vk::Format, vk::SampleCountFlags)> {
        self.attachments.get(reference.attachment as usize).copied()
    }

    pub(super) fn formats(&self, subpass: &SubpassDescription) -> Formats {
        let format = |it: &Reference| self.attachment(it).map(|it| it.0).unwrap_or_default();
        let depth_stencil = subpass.depth_stencil.as_ref().map(format).unwrap_or_default();
        let with = |aspect| {
            Some(depth_stencil).filter(|&it| aspects(it).contains(aspect)).unwrap_or_default()
        };
        let stored =
            subpass.colors.iter().chain(&subpass.depth_stencil).find_map(|it| self.attachment(it));
        let formats = Formats {
            colors: subpass.colors.iter().map(format).collect(),
            depth: with(Aspects::DEPTH),
            stencil: with(Aspects::STENCIL),
            view_mask: subpass.view_mask,
            ..Formats::default()
        };
        formats.with_samples(subpass.samples.or(stored.map(|it| it.1)).unwrap_or_default())
    }

    /// What a subpass draws to, and through which input attachments that can be read.
    pub fn targets(&self, subpass: &SubpassDescription) -> Subpass {
        let target = |reference: &Reference, aspect| {
            let (format, samples) = self.attachment(reference)?;
            let reads_it = |input: &Reference| {
                input.attachment == reference.attachment && input.aspects.contains(aspect)
            };
            let stencil_layout = reference.stencil_layout.filter(|_| aspect == Aspects::STENCIL);
            aspects(format).contains(aspect).then(|| AttachmentUse {
                slot: reference.attachment as usize,
                input: subpass.inputs.iter().rposition(reads_it).map(|index| index as u32),
                layout: stencil_layout.unwrap_or(reference.layout),
                multisampled: subpass.samples.unwrap_or(samples) != vk::SampleCountFlags::TYPE_1,
            })
        };
        Subpass {
            colors: subpass.colors.iter().map(|color| target(color, Aspects::COLOR)).collect(),
            depth: subpass.depth_stencil.and_then(|it| target(&it, Aspects::DEPTH)),
            stencil: subpass.depth_stencil.and_then(|it| target(&it, Aspects::STENCIL)),
            view_mask: subpass.view_mask,
        }
    }

    /// Whether a dependency inside it lets later commands read what its shaders wrote to buffers.
    pub(super) fn writes_own_draw_inputs(&self) -> bool {
        let writes =
            Access::SHADER_WRITE | Access::TRANSFORM_FEEDBACK_WRITE_EXT | Access::MEMORY_WRITE;
        self.has_inner_dependency(writes, draw_inputs())
    }

    /// Whether a dependency on earlier commands may be what makes the inputs of its draws ready.
    pub(super) fn waits_for_draw_inputs(&self) -> bool {
        let reads = draw_inputs() | Access::TRANSFORM_FEEDBACK_COUNTER_READ_EXT;
        self.dependencies.iter().any(|Dependency { between, .. }| {
            between.src_subpass == vk::SUBPASS_EXTERNAL && between.dst_access_mask.intersects(reads)
        })
    }

    /// Whether a dependency inside it lets a draw by byte count read a counter that it wrote.
    pub(super) fn feeds_counters(&self) -> bool {
        let writes = Access::TRANSFORM_FEEDBACK_COUNTER_WRITE_EXT
            | Access::TRANSFORM_FEEDBACK_WRITE_EXT
            | Access::SHADER_WRITE
            | Access::MEMORY_WRITE;
        let reads = Access::TRANSFORM_FEEDBACK_COUNTER_READ_EXT
            | Access::INDIRECT_COMMAND_READ
            | Access::MEMORY_READ;
        self.has_inner_dependency(writes, reads)
    }

    fn has_inner_dependency(&self, writes: Access, reads: Access) -> bool {
        self.dependencies.iter().any(|Dependency { between, .. }| {
            ![between.src_subpass, between.dst_subpass].contains(&vk::SUBPASS_EXTERNAL)
                && between.src_access_mask.intersects(writes)
                && between.dst_access_mask.intersects(reads)
        })
    }
}

/// The accesses by which a draw reads its arguments, indices and vertices.
fn draw_inputs() -> Access {
    Access::INDEX_READ
        | Access::VERTEX_ATTRIBUTE_READ
        | Access::INDIRECT_COMMAND_READ
        | Access::MEMORY_READ
}

impl Reference {
    pub(super) fn to_version_2(self, arena: &Arena) -> vk::AttachmentReference2<'_> {
        let mut reference = vk::AttachmentReference2::default()
            .attachment(self.attachment)
            .layout(self.layout)
            .aspect_mask(self.aspects);
        if let Some(layout) = self.stencil_layout {
            let stencil = vk::AttachmentReferenceStencilLayout::default().stencil_layout(layout);
            chain::push(arena, &mut reference.p_next, stencil);
        }
        reference
    }
}

fn narrow(mut accesses: vk::AccessFlags2) -> vk::AccessFlags {
    if accesses.contains(vk::AccessFlags2::SHADER_STORAGE_WRITE) {
        accesses |= vk::AccessFlags2::SHADER_WRITE;
    }
    vk::AccessFlags::from_raw(accesses.as_raw() as u32)
}
