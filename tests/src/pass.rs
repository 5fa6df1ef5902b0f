//! What is drawn into, described once and spelled in any of Vulkan's ways.

use ash::vk;

use crate::{Gpu, Image, aspects};

/// How a pass is spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// `vkCreateRenderPass`
    RenderPass,
    /// `vkCreateRenderPass2`
    RenderPass2,
    /// `vkCreateRenderPass2` with an imageless framebuffer
    Imageless,
    /// `vkCmdBeginRendering`, which has only the first subpass
    Dynamic,
}

#[derive(Clone, Copy)]
pub struct Attachment {
    pub image: Image,
    /// `None` loads what the image holds.
    pub clear: Option<vk::ClearValue>,
    /// It is neither loaded nor stored.
    pub is_untouched: bool,
}

/// Indices into [`PassInfo::attachments`], or `vk::ATTACHMENT_UNUSED`.
#[derive(Clone, Debug, Default)]
pub struct Subpass {
    pub colors: Vec<u32>,
    /// Empty, or one for each colour.
    pub resolves: Vec<u32>,
    pub depth_stencil: Option<u32>,
    /// `None` stands for the plain attachment layout.
    pub depth_stencil_layout: Option<vk::ImageLayout>,
    /// Read in the general layout. One that is also a colour gets a self-dependency.
    pub inputs: Vec<u32>,
}

#[derive(Clone)]
pub struct PassInfo {
    pub api: Api,
    pub attachments: Vec<Attachment>,
    pub subpasses: Vec<Subpass>,
    pub view_mask: u32,
    /// Beyond those that order each subpass after the ones before it.
    pub dependencies: Vec<vk::SubpassDependency>,
}

impl PassInfo {
    /// One subpass that loads and stores `images`: colours in order, and depth or stencil.
    pub fn new(api: Api, images: &[Image]) -> Self {
        let is_color = |&index: &u32| {
            aspects(images[index as usize].info.format) == vk::ImageAspectFlags::COLOR
        };
        let (colors, others): (Vec<_>, Vec<_>) = (0..images.len() as u32).partition(is_color);
        let depth_stencil = others.first().copied();
        Self {
            api,
            attachments: images
                .iter()
                .map(|&image| Attachment { image, clear: None, is_untouched: false })
                .collect(),
            subpasses: vec![Subpass { colors, depth_stencil, ..Subpass::default() }],
            view_mask: 0,
            dependencies: Vec::new(),
        }
    }

    /// Clears attachment `index` as the pass begins.
    pub fn clear(mut self, index: usize, value: vk::ClearValue) -> Self {
        self.attachments[index].clear = Some(value);
        self
    }

    /// Gives attachment `index` the ops of `VK_KHR_load_store_op_none`.
    pub fn untouched(mut self, index: usize) -> Self {
        self.attachments[index].is_untouched = true;
        self
    }

    pub fn subpasses(self, subpasses: Vec<Subpass>) -> Self {
        Self { subpasses, ..self }
    }

    pub fn view_mask(self, view_mask: u32) -> Self {
        Self { view_mask, ..self }
    }

    /// The whole of the first attachment.
    pub fn area(&self) -> vk::Rect2D {
        let vk::Extent3D { width, height, .. } = self.attachments[0].image.info.extent;
        vk::Extent2D { width, height }.into()
    }

    pub fn layers(&self) -> u32 {
        if self.view_mask == 0 { self.attachments[0].image.info.array_layers } else { 1 }
    }

    pub fn samples(&self, subpass: u32) -> vk::SampleCountFlags {
        let subpass = &self.subpasses[subpass as usize];
        let mut drawn = subpass.colors.iter().chain(&subpass.depth_stencil);
        let first = drawn.find_map(|&index| self.attachment(index));
        first.map_or(vk::SampleCountFlags::TYPE_1, |it| it.image.info.samples)
    }

    /// The colour formats of the first subpass, as dynamic rendering wants them.
    pub fn color_formats(&self) -> Vec<vk::Format> {
        let colors = self.subpasses[0].colors.iter().map(|&index| self.attachment(index));
        colors.map(|it| it.map_or(vk::Format::UNDEFINED, |it| it.image.info.format)).collect()
    }

    /// The format of the first subpass's depth or stencil.
    pub fn format_of(&self, aspect: vk::ImageAspectFlags) -> vk::Format {
        let attachment = self.subpasses[0].depth_stencil.and_then(|index| self.attachment(index));
        let format = attachment.map(|it| it.image.info.format);
        format.filter(|&format| aspects(format).contains(aspect)).unwrap_or_default()
    }

    pub(crate) fn attachment(&self, index: u32) -> Option<&Attachment> {
        self.attachments.get(index as usize)
    }

    fn descriptions(&self) -> impl Iterator<Item = vk::AttachmentDescription> {
        self.attachments.iter().map(|attachment| vk::AttachmentDescription {
            flags: vk::AttachmentDescriptionFlags::empty(),
            format: attachment.image.info.format,
            samples: attachment.image.info.samples,
            load_op: attachment.load_op(),
            store_op: attachment.store_op(),
            stencil_load_op: attachment.load_op(),
            stencil_store_op: attachment.store_op(),
            initial_layout: vk::ImageLayout::GENERAL,
            final_layout: vk::ImageLayout::GENERAL,
        })
    }

    /// A subpass's inputs, colours, resolves, and depth and stencil.
    fn references(&self, subpass: &Subpass) -> [Vec<vk::AttachmentReference>; 4] {
        let depth_stencil = subpass.depth_stencil.as_slice();
        [&subpass.inputs[..], &subpass.colors, &subpass.resolves, depth_stencil].map(|list| {
            let reference = |&attachment| vk::AttachmentReference {
                attachment,
                layout: subpass.layout(attachment),
            };
            list.iter().map(reference).collect()
        })
    }

    /// The attachments whose contents must outlast a subpass that does not use them.
    fn preserved(&self, subpass: &Subpass) -> Vec<u32> {
        let used = self.references(subpass).concat();
        let unused = |index: &u32| used.iter().all(|it| it.attachment != *index);
        (0..self.attachments.len() as u32).filter(unused).collect()
    }

    /// Only the stages and accesses that the description itself calls for, so that a layer which
    /// adds reads must also add their dependencies.
    fn all_dependencies(&self) -> Vec<vk::SubpassDependency> {
        use vk::{AccessFlags as A, PipelineStageFlags as S};
        let scope = |index: u32| match self.subpasses.get(index as usize) {
            None => (S::ALL_COMMANDS, A::MEMORY_READ | A::MEMORY_WRITE),
            Some(subpass) if subpass.inputs.iter().all(|&input| input == vk::ATTACHMENT_UNUSED) => {
                attachment_scope()
            }
            Some(_) => {
                let (stages, access) = attachment_scope();
                (stages | S::FRAGMENT_SHADER, access | A::INPUT_ATTACHMENT_READ)
            }
        };
        let between = |from: u32, to: u32| {
            vk::SubpassDependency::default()
                .src_subpass(from)
                .dst_subpass(to)
                .src_stage_mask(scope(from).0)
                .src_access_mask(scope(from).1)
                .dst_stage_mask(scope(to).0)
                .dst_access_mask(scope(to).1)
        };
        let mut all = self.dependencies.clone();
        for (index, subpass) in (0..).zip(&self.subpasses) {
            all.push(between(vk::SUBPASS_EXTERNAL, index));
            all.push(between(index, vk::SUBPASS_EXTERNAL));
            all.extend((0..index).map(|earlier| between(earlier, index)));
            if subpass.inputs.iter().any(|input| subpass.colors.contains(input)) {
                all.push(between(index, index).dependency_flags(vk::DependencyFlags::BY_REGION));
            }
        }
        all
    }
}

/// The stages and accesses of drawing into attachments.
pub fn attachment_scope() -> (vk::PipelineStageFlags, vk::AccessFlags) {
    use vk::{AccessFlags as A, PipelineStageFlags as S};
    (
        S::EARLY_FRAGMENT_TESTS | S::LATE_FRAGMENT_TESTS | S::COLOR_ATTACHMENT_OUTPUT,
        A::COLOR_ATTACHMENT_READ
            | A::COLOR_ATTACHMENT_WRITE
            | A::DEPTH_STENCIL_ATTACHMENT_READ
            | A::DEPTH_STENCIL_ATTACHMENT_WRITE,
    )
}

impl Attachment {
    pub(crate) fn store_op(&self) -> vk::AttachmentStoreOp {
        if self.is_untouched { vk::AttachmentStoreOp::NONE } else { vk::AttachmentStoreOp::STORE }
    }

    pub(crate) fn load_op(&self) -> vk::AttachmentLoadOp {
        if self.is_untouched {
            return vk::AttachmentLoadOp::NONE_KHR;
        }
        self.clear.map_or(vk::AttachmentLoadOp::LOAD, |_| vk::AttachmentLoadOp::CLEAR)
    }
}

impl Subpass {
    pub(crate) fn layout(&self, attachment: u32) -> vk::ImageLayout {
        if self.inputs.contains(&attachment) {
            vk::ImageLayout::GENERAL
        } else if self.depth_stencil != Some(attachment) {
            vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL
        } else {
            self.depth_stencil_layout.unwrap_or(vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL)
        }
    }
}

/// Both versions of a subpass description have these members.
macro_rules! describe {
    ($start:expr, $lists:expr) => {{
        let mut subpasses = Vec::new();
        for ([inputs, colors, resolves, depth_stencil], preserved) in $lists {
            let mut subpass = $start.input_attachments(inputs).color_attachments(colors);
            subpass.p_resolve_attachments = pointer(resolves);
            subpass.p_depth_stencil_attachment = pointer(depth_stencil);
            subpasses.push(subpass.preserve_attachments(preserved));
        }
        subpasses
    }};
}

/// A description with its objects, which are null for dynamic rendering.
#[derive(Clone)]
pub struct Pass {
    pub info: PassInfo,
    pub handle: vk::RenderPass,
    pub framebuffer: vk::Framebuffer,
}

impl Gpu {
    /// The ways in which this device can spell a pass.
    pub fn apis(&self) -> Vec<Api> {
        let since = |minor, extension| {
            self.api_version >= vk::make_api_version(0, 1, minor, 0) || self.enabled(extension)
        };
        [
            (Api::RenderPass, true),
            (Api::RenderPass2, since(2, vk::KHR_CREATE_RENDERPASS2_NAME)),
            (Api::Imageless, since(2, vk::KHR_IMAGELESS_FRAMEBUFFER_NAME)),
            (Api::Dynamic, since(3, vk::KHR_DYNAMIC_RENDERING_NAME)),
        ]
        .into_iter()
        .filter_map(|(api, present)| present.then_some(api))
        .collect()
    }

    /// A pass with one subpass that loads and stores `images`.
    pub fn pass(&self, api: Api, images: &[Image]) -> Pass {
        self.pass_from(PassInfo::new(api, images))
    }

    pub fn pass_from(&self, info: PassInfo) -> Pass {
        let handle = match info.api {
            Api::RenderPass => self.render_pass(&info),
            Api::RenderPass2 | Api::Imageless => self.render_pass2(&info),
            Api::Dynamic => {
                return Pass { info, handle: Default::default(), framebuffer: Default::default() };
            }
        };
        self.own(handle, ash::Device::destroy_render_pass);
        Pass { framebuffer: self.framebuffer(&info, handle), handle, info }
    }

    fn render_pass(&self, info: &PassInfo) -> vk::RenderPass {
        let attachments: Vec<_> = info.descriptions().collect();
        let lists: Vec<_> =
            info.subpasses.iter().map(|it| (info.references(it), info.preserved(it))).collect();
        let subpasses = describe!(vk::SubpassDescription::default(), &lists);
        let dependencies = info.all_dependencies();
        let masks = vec![info.view_mask; subpasses.len()];
        let mut multiview = vk::RenderPassMultiviewCreateInfo::default().view_masks(&masks);
        let mut create = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(&dependencies);
        if info.view_mask != 0 {
            create = create.push_next(&mut multiview);
        }
        // SAFETY: everything pointed at outlives the call.
        unsafe { self.device.create_render_pass(&create, None) }.unwrap()
    }

    fn render_pass2(&self, info: &PassInfo) -> vk::RenderPass {
        let description = |it: vk::AttachmentDescription| {
            vk::AttachmentDescription2::default()
                .format(it.format)
                .samples(it.samples)
                .load_op(it.load_op)
                .store_op(it.store_op)
                .stencil_load_op(it.stencil_load_op)
                .stencil_store_op(it.stencil_store_op)
                .initial_layout(it.initial_layout)
                .final_layout(it.final_layout)
        };
        let reference = |it: vk::AttachmentReference| {
            let format = info.attachment(it.attachment).map(|it| it.image.info.format);
            vk::AttachmentReference2::default()
                .attachment(it.attachment)
                .layout(it.layout)
                .aspect_mask(format.map(aspects).unwrap_or_default())
        };
        let dependency = |it: vk::SubpassDependency| {
            vk::SubpassDependency2::default()
                .src_subpass(it.src_subpass)
                .dst_subpass(it.dst_subpass)
                .src_stage_mask(it.src_stage_mask)
                .dst_stage_mask(it.dst_stage_mask)
                .src_access_mask(it.src_access_mask)
                .dst_access_mask(it.dst_access_mask)
                .dependency_flags(it.dependency_flags)
        };
        let attachments: Vec<_> = info.descriptions().map(description).collect();
        let convert = |list: Vec<_>| list.into_iter().map(reference).collect::<Vec<_>>();
        let lists: Vec<_> = (info.subpasses.iter())
            .map(|it| (info.references(it).map(convert), info.preserved(it)))
            .collect();
        let subpasses =
            describe!(vk::SubpassDescription2::default().view_mask(info.view_mask), &lists);
        let dependencies: Vec<_> = info.all_dependencies().into_iter().map(dependency).collect();
        let create = vk::RenderPassCreateInfo2::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(&dependencies);
        // SAFETY: everything pointed at outlives the call.
        let pass = unsafe {
            if self.enabled(vk::KHR_CREATE_RENDERPASS2_NAME) {
                ash::khr::create_renderpass2::Device::new(&self.instance, &self.device)
                    .create_render_pass2(&create, None)
            } else {
                self.device.create_render_pass2(&create, None)
            }
        };
        pass.unwrap()
    }

    /// A framebuffer of `info`'s images for a compatible render pass.
    pub fn framebuffer(&self, info: &PassInfo, pass: vk::RenderPass) -> vk::Framebuffer {
        let images = || info.attachments.iter().map(|it| &it.image);
        let views: Vec<_> = images().map(|image| image.view).collect();
        let described: Vec<_> = images()
            .map(|image| {
                vk::FramebufferAttachmentImageInfo::default()
                    .flags(image.info.flags)
                    .usage(image.info.usage)
                    .width(image.info.extent.width)
                    .height(image.info.extent.height)
                    .layer_count(image.info.array_layers)
                    .view_formats(std::slice::from_ref(&image.info.format))
            })
            .collect();
        let mut imageless =
            vk::FramebufferAttachmentsCreateInfo::default().attachment_image_infos(&described);
        let create = vk::FramebufferCreateInfo::default()
            .render_pass(pass)
            .width(info.area().extent.width)
            .height(info.area().extent.height)
            .layers(info.layers());
        let create = match info.api {
            Api::Imageless => create
                .flags(vk::FramebufferCreateFlags::IMAGELESS)
                .attachment_count(views.len() as u32)
                .push_next(&mut imageless),
            _ => create.attachments(&views),
        };
        // SAFETY: everything pointed at outlives the call.
        let framebuffer = unsafe { self.device.create_framebuffer(&create, None) }.unwrap();
        self.own(framebuffer, ash::Device::destroy_framebuffer)
    }
}

fn pointer<T>(list: &[T]) -> *const T {
    if list.is_empty() { std::ptr::null() } else { list.as_ptr() }
}

pub fn clear_color(float32: [f32; 4]) -> vk::ClearValue {
    vk::ClearValue { color: vk::ClearColorValue { float32 } }
}

pub fn clear_uint(uint32: [u32; 4]) -> vk::ClearValue {
    vk::ClearValue { color: vk::ClearColorValue { uint32 } }
}

pub fn clear_depth_stencil(depth: f32, stencil: u32) -> vk::ClearValue {
    vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth, stencil } }
}
