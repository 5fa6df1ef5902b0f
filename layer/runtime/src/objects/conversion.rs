//! Dynamic rendering as a render pass object of one subpass.
//!
//! Such render passes are compatible whatever they resolve, so a pipeline needs only the formats.

use std::sync::Arc;

use smallvec::SmallVec;
use vkmend_policy::Feature;
use vkmend_vk::{Arena, REFUSED, VkResult, chain, raw};

use super::Objects;
use super::attachments::{Formats, Place, allows_reads, aspects, is_read_only};
use super::framebuffer_cache::Key;
use super::render_pass_description::Reference;
use super::render_passes::{OwnRenderPass, make_readable2};
use super::rendering::{Attached, Rendering, rendered_samples};
use super::weak_cache::WeakCache;
use crate::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store};
use crate::vk::{ImageAspectFlags as Aspects, ImageLayout as Layout};

/// A render pass lasts as long as a framebuffer, a pipeline or a secondary that was made for it.
pub type Conversions = WeakCache<RenderPassKey, OwnRenderPass>;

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
pub struct RenderPassKey {
    colors: SmallVec<[Option<Attachment>; 4]>,
    depth_stencil: Option<Attachment>,
    resolves: SmallVec<[Option<Attachment>; 4]>,
    depth_stencil_resolve: Option<Attachment>,
    density_map: Option<Attachment>,
    shading_rate: Option<Attachment>,
    shading_rate_texel: vk::Extent2D,
    resolve_modes: [vk::ResolveModeFlags; 2],
    /// Those of `VK_EXT_multisampled_render_to_single_sampled`, if it is on.
    rendered_samples: Option<vk::SampleCountFlags>,
    view_mask: u32,
    is_readable: bool,
}

/// What `vkCmdBeginRenderPass` needs.
pub struct Converted {
    pub render_pass: Arc<OwnRenderPass>,
    pub framebuffer: vk::Framebuffer,
    pub views: SmallVec<[vk::ImageView; 4]>,
    pub clear_values: SmallVec<[vk::ClearValue; 4]>,
}

impl RenderPassKey {
    /// What `formats` decide, but for the attachments.
    fn new(formats: &Formats, is_readable: bool) -> Self {
        Self {
            shading_rate_texel: formats.extras.shading_rate.map(|it| it.1).unwrap_or_default(),
            rendered_samples: formats.extras.single_sampled.map(|_| formats.samples),
            view_mask: formats.view_mask,
            is_readable,
            ..Self::default()
        }
    }
}

impl Attachment {
    /// One that is only read, as a fragment density map is.
    fn of_rates(format: vk::Format, layout: Layout) -> Self {
        let uses = [Use { layout, load: Load::LOAD, store: Store::DONT_CARE }; 2];
        Self { format, samples: vk::SampleCountFlags::TYPE_1, uses }
    }
}

/// A render pass that is compatible with every conversion of these formats.
pub fn compatible(
    objects: &Objects,
    formats: &Formats,
    is_readable: bool,
) -> VkResult<Arc<OwnRenderPass>> {
    let attachment = |place: Place| {
        let is_single = formats.extras.single_sampled.is_some_and(|bits| bits & place.bit() != 0);
        let samples = if is_single { vk::SampleCountFlags::TYPE_1 } else { formats.samples };
        let uses = [Use { layout: Layout::GENERAL, ..Use::default() }; 2];
        formats.has(place).then_some(Attachment { format: formats.of(place), samples, uses })
    };
    let key = RenderPassKey {
        colors: (0..formats.colors.len()).map(Place::Color).map(attachment).collect(),
        depth_stencil: attachment(Place::Depth).or(attachment(Place::Stencil)),
        density_map: formats.extras.density_map.map(|it| Attachment::of_rates(it, Layout::GENERAL)),
        shading_rate: formats
            .extras
            .shading_rate
            .map(|it| Attachment::of_rates(it.0, Layout::GENERAL)),
        resolve_modes: [vk::ResolveModeFlags::SAMPLE_ZERO; 2],
        ..RenderPassKey::new(formats, is_readable)
    };
    objects.conversions.get_or_make(&key, || key.make(objects))
}

/// Whether an input attachment pass can do all that `rendering` asks.
pub fn can_be_readable(objects: &Objects, rendering: &Rendering) -> bool {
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
        && objects.lone_resolve(rendering).is_none_or(|it| objects.can_resolve_alone(&it.1))
        && attached().all(|it| it.info.p_next.is_null() && Some(it.view.image.samples) == samples)
}

/// `rendering` must neither suspend nor resume, and `formats` must be its own, with their extras.
pub fn convert(
    objects: &Objects,
    rendering: &Rendering,
    formats: &Formats,
    is_readable: bool,
) -> VkResult<Converted> {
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

    let mut views = SmallVec::<[_; 4]>::new();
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
    let mut key = RenderPassKey {
        colors: colors.iter().map(|color| attach(drawn(color.as_ref()), None)).collect(),
        depth_stencil: attach(drawn(depth), drawn(stencil)),
        resolves: colors.iter().map(|color| attach(resolved(color.as_ref()), None)).collect(),
        depth_stencil_resolve: attach(resolved(depth), resolved(stencil)),
        resolve_modes: [mode(depth), mode(stencil)],
        ..RenderPassKey::new(formats, is_readable)
    };
    if let Some((_, lone)) = objects.lone_resolve(rendering) {
        key.resolve_modes = [lone.resolve_mode; 2];
        if let Some(target) = objects.views.get(lone.resolve_image_view)
            && let Some(spare) = target.spare(&objects.gpu)?
            && let Some((view, resolve)) = views.last_mut().zip(key.depth_stencil_resolve.as_mut())
        {
            *view = spare.view.handle;
            resolve.uses =
                [Use { layout: Layout::GENERAL, load: Load::DONT_CARE, store: Store::STORE }; 2];
        }
    }
    [key.density_map, key.shading_rate] = rendering.rate_attachments(objects).map(|it| {
        it.map(|(view, layout)| {
            views.push(view.handle);
            Attachment::of_rates(view.format, layout)
        })
    });

    let mut clear_values: SmallVec<_> =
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

    let vk::Rect2D { offset, extent: size } = info.render_area;
    let reach = [offset.x as u32 + size.width, offset.y as u32 + size.height];
    let planes = Aspects::PLANE_1 | Aspects::PLANE_2;
    let has_plane = colors.iter().flatten().any(|it| it.view.range.aspect_mask.intersects(planes));
    if has_plane || key.density_map.or(key.shading_rate).is_some() {
        // Those need cover only the render area, and a plane may be smaller than its image.
        extent = reach;
    } else if views.is_empty() {
        // No view will ever take these framebuffers along, so keep their sizes few.
        extent = [0, 1].map(|axis| reach[axis].next_power_of_two().min(extent[axis]));
    }
    let render_pass = objects.conversions.get_or_make(&key, || key.make(objects))?;
    let key = Key {
        render_pass: render_pass.object.handle,
        imageless: vk::Framebuffer::null(),
        views: views.clone(),
        extent: [extent[0], extent[1], if info.view_mask == 0 { info.layer_count } else { 1 }],
    };
    // SAFETY: `key` names the views that the render pass was made for.
    let framebuffer =
        unsafe { objects.own_framebuffers.get(&objects.gpu, key, Some(render_pass.clone())) }?;
    Ok(Converted { render_pass, framebuffer, views, clear_values })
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
    fn make(&self, objects: &Objects) -> VkResult<OwnRenderPass> {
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
        let (density_map, shading_rate) = (refer(&self.density_map), refer(&self.shading_rate));

        let mut subpass =
            vk::SubpassDescription2::default().view_mask(self.view_mask).color_attachments(&colors);
        if self.resolves.iter().any(Option::is_some) {
            subpass = subpass.resolve_attachments(&resolves);
        }
        if self.depth_stencil.is_some() {
            subpass = subpass.depth_stencil_attachment(&depth_stencil);
        }
        let has_one_sample =
            self.depth_stencil.is_some_and(|it| it.samples == vk::SampleCountFlags::TYPE_1);
        if self.depth_stencil_resolve.is_some() || self.rendered_samples.is_some() && has_one_sample
        {
            let mut resolve = vk::SubpassDescriptionDepthStencilResolve::default()
                .depth_resolve_mode(self.resolve_modes[0])
                .stencil_resolve_mode(self.resolve_modes[1]);
            if self.depth_stencil_resolve.is_some() {
                resolve = resolve.depth_stencil_resolve_attachment(&depth_stencil_resolve);
            }
            chain::push(&arena, &mut subpass.p_next, resolve);
        }
        if let Some(samples) = self.rendered_samples {
            let rendered = vk::MultisampledRenderToSingleSampledInfoEXT::default()
                .multisampled_render_to_single_sampled_enable(true)
                .rasterization_samples(samples);
            chain::push(&arena, &mut subpass.p_next, rendered);
        }
        if self.shading_rate.is_some() {
            let rate = vk::FragmentShadingRateAttachmentInfoKHR::default()
                .fragment_shading_rate_attachment(&shading_rate)
                .shading_rate_attachment_texel_size(self.shading_rate_texel);
            chain::push(&arena, &mut subpass.p_next, rate);
        }
        let subpasses = [subpass];
        let mut info =
            vk::RenderPassCreateInfo2::default().attachments(&descriptions).subpasses(&subpasses);
        if self.density_map.is_some() {
            let vk::AttachmentReference2 { attachment, layout, .. } = density_map;
            let map = vk::RenderPassFragmentDensityMapCreateInfoEXT::default()
                .fragment_density_map_attachment(vk::AttachmentReference { attachment, layout });
            chain::push(&arena, &mut info.p_next, map);
        }
        // SAFETY: `info` points to locals. Dynamic rendering requires `vkCreateRenderPass2`, and has
        // no looser rules.
        unsafe {
            if self.is_readable {
                return make_readable2(objects, &info)?.ok_or(REFUSED);
            }
            let object = objects.gpu.make(objects.gpu.calls.create_render_pass2, &info)?;
            Ok(OwnRenderPass { object, subpasses: Vec::new() })
        }
    }
}
