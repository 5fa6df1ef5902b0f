//! Dynamic rendering on a driver without local read: it becomes a render pass of one subpass.
//!
//! Such render passes are compatible whatever they resolve, so a pipeline needs only the formats.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::rendering::{Attached, Rendering};
use super::{Formats, RenderPass, is_read_only, objects};
use crate::fetch::Fetch;
use crate::fetch::images::aspects;
use crate::fetch::next::Owned;
use crate::fetch::offer::Dynamic;
use crate::frame::{Arena, Lock, VkResult, chain, raw};
use crate::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store};
use crate::vk::{ImageAspectFlags as Aspects, ImageLayout as Layout};

#[derive(Default)]
pub struct Conversions {
    /// Each goes with the first of its views.
    framebuffers: Lock<HashMap<FramebufferKey, Arc<Owned<vk::Framebuffer>>>>,
    framebuffers_of: Lock<HashMap<vk::ImageView, HashSet<FramebufferKey>>>,
    /// These last as long as the device: they name no object, and an application has few.
    render_passes: Lock<HashMap<Shape, Arc<RenderPass>>>,
    pub has_fetching_module: AtomicBool,
    pub has_shader_object: AtomicBool,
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
struct Shape {
    colors: Vec<Option<Attachment>>,
    depth_stencil: Option<Attachment>,
    resolves: Vec<Option<Attachment>>,
    depth_stencil_resolve: Option<Attachment>,
    resolve_modes: [vk::ResolveModeFlags; 2],
    view_mask: u32,
}

/// What `vkCmdBeginRenderPass` needs.
pub struct Converted {
    pub render_pass: Arc<RenderPass>,
    pub framebuffer: vk::Framebuffer,
    pub views: Vec<vk::ImageView>,
    pub clear_values: Vec<vk::ClearValue>,
}

/// Looks in a cache, and makes what is missing without holding the lock.
fn cached<Key: Eq + Hash, Value>(
    cache: &Lock<HashMap<Key, Arc<Value>>>,
    key: Key,
    make: impl FnOnce(&Key) -> VkResult<Value>,
) -> VkResult<Arc<Value>> {
    if let Some(value) = cache.lock().get(&key) {
        return Ok(value.clone());
    }
    let made = Arc::new(make(&key)?);
    let kept = cache.lock().entry(key).or_insert_with(|| made.clone()).clone();
    Ok(kept)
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

/// Whether dynamic rendering is being converted now. Shader objects cannot draw in a render pass
/// object, so where they are enabled, conversion waits for a need and yields to the first of them.
pub fn is_on(fetch: &Fetch) -> bool {
    let Conversions { has_fetching_module, has_shader_object, .. } = &fetch.conversions;
    match fetch.setup.dynamic {
        Dynamic::RenderPasses { shader_objects: false } => true,
        Dynamic::RenderPasses { .. } => {
            has_fetching_module.load(Relaxed) && !has_shader_object.load(Relaxed)
        }
        _ => false,
    }
}

/// A render pass that is compatible with every conversion of these formats.
pub fn compatible(fetch: &Fetch, formats: &Formats) -> VkResult<Arc<RenderPass>> {
    let attachment = |format| {
        let uses = [Use { layout: Layout::GENERAL, ..Use::default() }; 2];
        (format != vk::Format::UNDEFINED).then_some(Attachment {
            format,
            samples: formats.samples,
            uses,
        })
    };
    let shape = Shape {
        colors: formats.colors.iter().copied().map(attachment).collect(),
        depth_stencil: attachment(formats.depth).or(attachment(formats.stencil)),
        view_mask: formats.view_mask,
        ..Shape::default()
    };
    cached(&fetch.conversions.render_passes, shape, |shape| shape.make(fetch))
}

/// Whether a render pass object can do all that `rendering` asks.
pub fn is_possible(fetch: &Fetch, rendering: &Rendering) -> bool {
    // For an aspect that is not attached, the layout is a guess, and so is whether the driver can
    // leave it out of a resolve. Spare programs that never fetch.
    let guesses = match rendering.split() {
        (_, Some(one), None) | (_, None, Some(one)) => {
            (fetch.setup.separate_depth_stencil_layouts || !one.info.resolve_mode.is_empty())
                && aspects(one.view.format) == Aspects::DEPTH | Aspects::STENCIL
        }
        _ => false,
    };
    if guesses && !fetch.conversions.has_fetching_module.load(Relaxed) {
        return false;
    }
    let attached = || rendering.attachments.iter().flatten();
    let samples = attached().map(|attached| attached.view.image.samples).next();
    // SAFETY: a `Rendering` has a valid chain.
    let plain_chain = unsafe {
        raw::slice(rendering.info.p_color_attachments, rendering.info.color_attachment_count)
            .iter()
            .all(|color| {
                color.resolve_mode != vk::ResolveModeFlags::EXTERNAL_FORMAT_DOWNSAMPLE_ANDROID
            })
            && attached().all(|it| it.info.p_next.is_null())
            && chain::nodes(rendering.info.p_next).all(|node| match (*node).s_type {
                vk::StructureType::DEVICE_GROUP_RENDER_PASS_BEGIN_INFO => true,
                vk::StructureType::MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_INFO_EXT => {
                    let info = node.cast::<vk::MultisampledRenderToSingleSampledInfoEXT>();
                    (*info).multisampled_render_to_single_sampled_enable == 0
                }
                _ => false,
            })
    };
    plain_chain
        && attached()
            .all(|it| it.view.image.has_input_usage && Some(it.view.image.samples) == samples)
}

/// `rendering` must neither suspend nor resume.
pub fn convert(fetch: &Fetch, rendering: &Rendering) -> VkResult<Converted> {
    let info = &rendering.info;
    let drawn = |attached: Option<Attached>| {
        let Attached { info, .. } = attached?;
        Some((
            info.image_view,
            Use { layout: info.image_layout, load: info.load_op, store: info.store_op },
        ))
    };
    let mode =
        |attached: Option<Attached>| attached.map(|it| it.info.resolve_mode).unwrap_or_default();
    let resolved = |attached: Option<Attached>| {
        let Attached { info, .. } = attached.filter(|_| !mode(attached).is_empty())?;
        let layout = info.resolve_image_layout;
        Some((info.resolve_image_view, Use { layout, load: Load::DONT_CARE, store: Store::STORE }))
    };

    let mut views = Vec::new();
    let mut extent =
        [fetch.setup.limits.max_framebuffer_width, fetch.setup.limits.max_framebuffer_height];
    let mut attach = |main: Option<(vk::ImageView, Use)>, stencil: Option<(vk::ImageView, Use)>| {
        let handle = main.or(stencil)?.0;
        let view = fetch.views.get(handle)?;
        views.push(handle);
        extent = [extent[0].min(view.extent().width), extent[1].min(view.extent().height)];
        let uses = both_uses(fetch, view.format, [main, stencil].map(|given| Some(given?.1)))?;
        Some(Attachment { format: view.format, samples: view.image.samples, uses })
    };
    let (colors, depth, stencil) = rendering.split();
    let shape = Shape {
        colors: colors.iter().map(|&color| attach(drawn(color), None)).collect(),
        depth_stencil: attach(drawn(depth), drawn(stencil)),
        resolves: colors.iter().map(|&color| attach(resolved(color), None)).collect(),
        depth_stencil_resolve: attach(resolved(depth), resolved(stencil)),
        resolve_modes: [mode(depth), mode(stencil)],
        view_mask: info.view_mask,
    };

    let mut clear_values: Vec<_> =
        colors.iter().flatten().map(|color| color.info.clear_value).collect();
    let clear = |attached: Option<Attached>| {
        // SAFETY: the union has no invalid bit patterns.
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
    let render_pass = cached(&fetch.conversions.render_passes, shape, |shape| shape.make(fetch))?;
    let key = FramebufferKey {
        render_pass: render_pass.object.handle,
        views: views.clone(),
        extent: [extent[0], extent[1], if info.view_mask == 0 { info.layer_count } else { 1 }],
    };
    let framebuffer = cached(&fetch.conversions.framebuffers, key, |key| {
        fetch.conversions.remember_views(key);
        let [width, height, layers] = key.extent;
        let info = vk::FramebufferCreateInfo { width, height, layers, ..Default::default() };
        // SAFETY: the views are those that the render pass was shaped by.
        unsafe {
            fetch.make(
                fetch.next.create_framebuffer,
                &info.render_pass(key.render_pass).attachments(&key.views),
            )
        }
    })?;
    Ok(Converted { render_pass, framebuffer: framebuffer.handle, views, clear_values })
}

/// A render pass takes every aspect of a format, where dynamic rendering may name only one. The
/// other is left as it is, and taken to be in the matching layout.
fn both_uses(fetch: &Fetch, format: vk::Format, given: [Option<Use>; 2]) -> Option<[Use; 2]> {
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
        let apart = fetch.setup.separate_depth_stencil_layouts;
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
        _ if super::allows_reads(layout, aspect) => return layout,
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

impl Shape {
    fn make(&self, fetch: &Fetch) -> VkResult<RenderPass> {
        let arena = Arena::default();
        let mut descriptions = Vec::new();
        let mut refer = |attachment: &Option<Attachment>| {
            let reference = vk::AttachmentReference2::default().attachment(vk::ATTACHMENT_UNUSED);
            let Some(Attachment { format, samples, uses: [main, stencil] }) = *attachment else {
                return reference;
            };
            let mut reference = reference.attachment(descriptions.len() as u32).layout(main.layout);
            let mut description = vk::AttachmentDescription2::default()
                .format(format)
                .samples(samples)
                .load_op(main.load)
                .store_op(main.store)
                .stencil_load_op(stencil.load)
                .stencil_store_op(stencil.store)
                .initial_layout(main.layout)
                .final_layout(main.layout);
            if stencil.layout != main.layout {
                let around = vk::AttachmentDescriptionStencilLayout::default()
                    .stencil_initial_layout(stencil.layout)
                    .stencil_final_layout(stencil.layout);
                chain::push(&arena, &mut description.p_next, around);
                let during =
                    vk::AttachmentReferenceStencilLayout::default().stencil_layout(stencil.layout);
                chain::push(&arena, &mut reference.p_next, during);
            }
            descriptions.push(description);
            reference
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
        // SAFETY: dynamic rendering requires `vkCreateRenderPass2`, and has no looser rules.
        unsafe { objects::make2(fetch, &info) }
    }
}
