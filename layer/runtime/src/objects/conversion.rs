//! Dynamic rendering as a render pass object of one subpass.
//!
//! Such render passes are compatible whatever they resolve, so a pipeline needs only the formats.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use vkmend_vk::{Arena, Lock, REFUSED, VkResult, chain, raw};

use vkmend_policy::Feature;

use super::Objects;
use super::attachments::{Formats, allows_reads, aspects, is_read_only};
use super::render_pass_description::Reference;
use super::render_passes::{InputAttachmentPass, make_readable2};
use super::rendering::{Attached, Rendering, rendered_samples};
use crate::gpu::Owned;
use crate::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store};
use crate::vk::{ImageAspectFlags as Aspects, ImageLayout as Layout};

#[derive(Default)]
pub struct Conversions {
    /// Each goes with the first of its views.
    framebuffers: Lock<FxHashMap<FramebufferKey, Arc<Owned<vk::Framebuffer>>>>,
    framebuffers_of: Lock<FxHashMap<vk::ImageView, FxHashSet<FramebufferKey>>>,
    /// These last as long as the device: they name no object, and an application has few.
    render_passes: Lock<FxHashMap<RenderPassKey, Arc<InputAttachmentPass>>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct FramebufferKey {
    render_pass: vk::RenderPass,
    views: Vec<vk::ImageView>,
    extent: [u32; 3],
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Attachment {
    format: vk::Format,
    samples: vk::SampleCountFlags,
    /// Of colour or depth, then of stencil.
    uses: [Use; 2],
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Use {
    layout: Layout,
    load: Load,
    store: Store,
}

/// All that decides a render pass. Its attachments are numbered in the order of these fields.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct RenderPassKey {
    colors: Vec<Option<Attachment>>,
    depth_stencil: Option<Attachment>,
    resolves: Vec<Option<Attachment>>,
    depth_stencil_resolve: Option<Attachment>,
    resolve_modes: [vk::ResolveModeFlags; 2],
    view_mask: u32,
}

/// What `vkCmdBeginRenderPass` needs.
pub struct Converted {
    pub render_pass: Arc<InputAttachmentPass>,
    pub framebuffer: vk::Framebuffer,
    pub views: Vec<vk::ImageView>,
    pub clear_values: Vec<vk::ClearValue>,
}

impl Conversions {
    fn remember_views(&self, key: &FramebufferKey) {
        let mut framebuffers_of = self.framebuffers_of.lock();
        for &view in &key.views {
            framebuffers_of.entry(view).or_default().insert(key.clone());
        }
    }

    pub fn forget_view(&self, view: vk::ImageView) {
        let keys = self.framebuffers_of.lock().remove(&view);
        for key in keys.into_iter().flatten() {
            for other in &key.views {
                self.framebuffers_of.lock().get_mut(other).map(|keys| keys.remove(&key));
            }
            let framebuffer = self.framebuffers.lock().remove(&key);
            drop(framebuffer);
        }
    }
}

/// A render pass that is compatible with every conversion of these formats.
pub fn compatible(objects: &Objects, formats: &Formats) -> VkResult<Arc<InputAttachmentPass>> {
    let attachment = |format| {
        let uses = [Use { layout: Layout::GENERAL, ..Use::default() }; 2];
        (format != vk::Format::UNDEFINED).then_some(Attachment {
            format,
            samples: formats.samples,
            uses,
        })
    };
    let key = RenderPassKey {
        colors: formats.colors.iter().copied().map(attachment).collect(),
        depth_stencil: attachment(formats.depth).or(attachment(formats.stencil)),
        view_mask: formats.view_mask,
        ..RenderPassKey::default()
    };
    objects.conversions.render_passes.get_or_make(key, |key| key.make(objects))
}

/// Whether a render pass object can do all that `rendering` asks.
pub fn is_possible(rendering: &Rendering) -> bool {
    let (info, attached) = (&rendering.info, || rendering.attachments.iter().flatten());
    let samples = attached().map(|attached| attached.view.image.samples).next();
    let external = vk::ResolveModeFlags::EXTERNAL_FORMAT_DOWNSAMPLE_ANDROID;
    let harmless = [
        vk::StructureType::DEVICE_GROUP_RENDER_PASS_BEGIN_INFO,
        vk::StructureType::MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_INFO_EXT,
    ];
    // SAFETY: the `info` of a `Rendering` has a valid chain, and as many colours as it counts.
    let is_plain = unsafe {
        let colors = raw::slice(info.p_color_attachments, info.color_attachment_count);
        colors.iter().all(|color| color.resolve_mode != external)
            && chain::nodes(info.p_next).all(|node| harmless.contains(&(*node).s_type))
            && rendered_samples(info.p_next).is_none()
    };
    is_plain
        && attached().all(|it| it.info.p_next.is_null() && Some(it.view.image.samples) == samples)
}

/// `rendering` must neither suspend nor resume.
pub fn convert(objects: &Objects, rendering: &Rendering) -> VkResult<Converted> {
    let info = &rendering.info;
    let drawn = |attached: Option<&Attached>| {
        let Attached { info, .. } = attached?;
        Some((
            info.image_view,
            Use { layout: info.image_layout, load: info.load_op, store: info.store_op },
        ))
    };
    let mode =
        |attached: Option<&Attached>| attached.map(|it| it.info.resolve_mode).unwrap_or_default();
    let resolved = |attached: Option<&Attached>| {
        let Attached { info, .. } = attached.filter(|_| !mode(attached).is_empty())?;
        let layout = info.resolve_image_layout;
        Some((info.resolve_image_view, Use { layout, load: Load::DONT_CARE, store: Store::STORE }))
    };

    let mut views = Vec::new();
    let mut extent = [
        objects.gpu.driver.limits.max_framebuffer_width,
        objects.gpu.driver.limits.max_framebuffer_height,
    ];
    let mut attach = |main: Option<(vk::ImageView, Use)>, stencil: Option<(vk::ImageView, Use)>| {
        let handle = main.or(stencil)?.0;
        let view = objects.views.get(handle)?;
        views.push(handle);
        extent = [extent[0].min(view.extent().width), extent[1].min(view.extent().height)];
        let uses = both_uses(objects, view.format, [main, stencil].map(|given| Some(given?.1)))?;
        Some(Attachment { format: view.format, samples: view.image.samples, uses })
    };
    let (colors, [depth, stencil]) = rendering.split();
    let key = RenderPassKey {
        colors: colors.iter().map(|color| attach(drawn(color.as_ref()), None)).collect(),
        depth_stencil: attach(drawn(depth), drawn(stencil)),
        resolves: colors.iter().map(|color| attach(resolved(color.as_ref()), None)).collect(),
        depth_stencil_resolve: attach(resolved(depth), resolved(stencil)),
        resolve_modes: [mode(depth), mode(stencil)],
        view_mask: info.view_mask,
    };

    let mut clear_values: Vec<_> =
        colors.iter().flatten().map(|color| color.info.clear_value).collect();
    let clear = |attached: Option<&Attached>| {
        // SAFETY: `clear_value` has no invalid bit patterns.
        attached.map(|it| unsafe { it.info.clear_value.depth_stencil })
    };
    let (depth, stencil) =
        (clear(depth).unwrap_or_default().depth, clear(stencil).unwrap_or_default().stencil);
    clear_values
        .push(vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth, stencil } });
    clear_values.truncate(views.len());

    if views.is_empty() {
        // No view will ever take these framebuffers along, so keep their sizes few.
        let vk::Rect2D { offset, extent: size } = info.render_area;
        let reach = [offset.x as u32 + size.width, offset.y as u32 + size.height];
        extent = [0, 1].map(|axis| reach[axis].next_power_of_two().min(extent[axis]));
    }
    let render_pass =
        objects.conversions.render_passes.get_or_make(key, |key| key.make(objects))?;
    let key = FramebufferKey {
        render_pass: render_pass.object.handle,
        views: views.clone(),
        extent: [extent[0], extent[1], if info.view_mask == 0 { info.layer_count } else { 1 }],
    };
    let framebuffer = objects.conversions.framebuffers.get_or_make(key, |key| {
        objects.conversions.remember_views(key);
        let [width, height, layers] = key.extent;
        let info = vk::FramebufferCreateInfo { width, height, layers, ..Default::default() };
        // SAFETY: `info` names the views that the render pass was made for.
        unsafe {
            objects.gpu.make(
                objects.gpu.calls.create_framebuffer,
                &info.render_pass(key.render_pass).attachments(&key.views),
            )
        }
    })?;
    Ok(Converted { render_pass, framebuffer: framebuffer.handle, views, clear_values })
}

/// A render pass takes every aspect of a format, where dynamic rendering may name only one. The
/// other is left as it is, and taken to be in the matching layout.
fn both_uses(objects: &Objects, format: vk::Format, given: [Option<Use>; 2]) -> Option<[Use; 2]> {
    let named = given[0].or(given[1])?;
    if aspects(format) != Aspects::DEPTH | Aspects::STENCIL {
        return Some([named; 2]);
    }
    let untouched = Use { load: Load::LOAD, store: Store::NONE, ..named };
    let mut uses = given.map(|given| given.unwrap_or(untouched));
    let separate = [Layout::DEPTH_ATTACHMENT_OPTIMAL, Layout::DEPTH_READ_ONLY_OPTIMAL]
        .into_iter()
        .chain([Layout::STENCIL_ATTACHMENT_OPTIMAL, Layout::STENCIL_READ_ONLY_OPTIMAL])
        .any(|layout| layout == named.layout);
    if separate || uses[0].layout != uses[1].layout {
        let apart = objects.gpu.driver.has(Feature::separateDepthStencilLayouts);
        uses[0].layout = layout_of_aspect(uses[0].layout, Aspects::DEPTH, apart);
        uses[1].layout = layout_of_aspect(uses[1].layout, Aspects::STENCIL, apart);
    }
    Some(uses)
}

/// The name that a layout has for one aspect alone, or for both where they cannot be `apart`.
fn layout_of_aspect(layout: Layout, aspect: Aspects, apart: bool) -> Layout {
    let read_only = match layout {
        Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL => aspect == Aspects::DEPTH,
        Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL => aspect == Aspects::STENCIL,
        _ if is_read_only(layout) => true,
        _ if allows_reads(layout, aspect) => return layout,
        _ => false,
    };
    match (apart.then_some(aspect), read_only) {
        (Some(Aspects::DEPTH), true) => Layout::DEPTH_READ_ONLY_OPTIMAL,
        (Some(Aspects::DEPTH), false) => Layout::DEPTH_ATTACHMENT_OPTIMAL,
        (Some(_), true) => Layout::STENCIL_READ_ONLY_OPTIMAL,
        (Some(_), false) => Layout::STENCIL_ATTACHMENT_OPTIMAL,
        (None, true) => Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
        (None, false) => Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
    }
}

impl RenderPassKey {
    fn make(&self, objects: &Objects) -> VkResult<InputAttachmentPass> {
        let arena = Arena::default();
        let mut descriptions = Vec::new();
        let mut refer = |attachment: &Option<Attachment>| {
            let Some(Attachment { format, samples, uses: [main, stencil] }) = *attachment else {
                return vk::AttachmentReference2::default().attachment(vk::ATTACHMENT_UNUSED);
            };
            let stencil_layout = Some(stencil.layout).filter(|&layout| layout != main.layout);
            let (attachment, layout) = (descriptions.len() as u32, main.layout);
            let mut description = vk::AttachmentDescription2::default()
                .format(format)
                .samples(samples)
                .load_op(main.load)
                .store_op(main.store)
                .stencil_load_op(stencil.load)
                .stencil_store_op(stencil.store)
                .initial_layout(main.layout)
                .final_layout(main.layout);
            if stencil_layout.is_some() {
                let around = vk::AttachmentDescriptionStencilLayout::default()
                    .stencil_initial_layout(stencil.layout)
                    .stencil_final_layout(stencil.layout);
                chain::push(&arena, &mut description.p_next, around);
            }
            descriptions.push(description);
            Reference { attachment, layout, stencil_layout, ..Reference::default() }
                .to_version_2(&arena)
        };
        let colors: Vec<_> = self.colors.iter().map(&mut refer).collect();
        let depth_stencil = refer(&self.depth_stencil);
        let resolves: Vec<_> = self.resolves.iter().map(&mut refer).collect();
        let depth_stencil_resolve = refer(&self.depth_stencil_resolve);

        let mut subpass =
            vk::SubpassDescription2::default().view_mask(self.view_mask).color_attachments(&colors);
        if self.resolves.iter().any(Option::is_some) {
            subpass = subpass.resolve_attachments(&resolves);
        }
        if self.depth_stencil.is_some() {
            subpass = subpass.depth_stencil_attachment(&depth_stencil);
        }
        if self.depth_stencil_resolve.is_some() {
            let resolve = vk::SubpassDescriptionDepthStencilResolve::default()
                .depth_resolve_mode(self.resolve_modes[0])
                .stencil_resolve_mode(self.resolve_modes[1])
                .depth_stencil_resolve_attachment(&depth_stencil_resolve);
            chain::push(&arena, &mut subpass.p_next, resolve);
        }
        let subpasses = [subpass];
        let info =
            vk::RenderPassCreateInfo2::default().attachments(&descriptions).subpasses(&subpasses);
        // SAFETY: `info` points to locals. Dynamic rendering requires `vkCreateRenderPass2`, and has
        // no looser rules.
        unsafe { make_readable2(objects, &info) }?.ok_or(REFUSED)
    }
}
