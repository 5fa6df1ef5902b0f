//! Framebuffer fetch: `VK_EXT_shader_tile_image` and `inout`, served by input attachments.
//!
//! Nobody knows which draws will fetch until they are recorded, so the work comes in three steps:
//!
//! 1. [`images`] and [`pass`] make every attachment readable as an input attachment.
//! 2. [`pipeline`] compiles a fetching shader for the subpass and the layout it meets, against a
//!    private layout from [`descriptors`]. The application's layouts and sets stay as they are.
//! 3. [`record`] binds the attachments before a fetching draw, orders it where the driver cannot,
//!    and afterwards puts back what the application had bound. Ordering may take [`lists`].
//!
//! [`offer`] decides what the application is told, and what the device is created with.

mod deep;
mod descriptors;
mod images;
mod lists;
mod next;
pub mod offer;
mod pass;
mod pipeline;
mod record;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use next::Next;
pub use offer::Setup;

use crate::frame::commands::{Hook, Lookup};
use crate::frame::guard::Outcome;
use crate::frame::{Context, HandleMap};
use crate::loader::device::with_mend;
use crate::vk::{self, Handle};

pub const HOOKS: &[&[Hook]] = &[
    Next::HOOKS,
    record::Commands::HOOKS,
    record::States::HOOKS,
    record::Floats::HOOKS,
    record::floats::ENTRIES,
];

/// The mend's state for one device. Fields drop in order, users before what they use.
pub struct Fetch {
    device: vk::Device,
    context: Arc<Context>,
    setup: Setup,
    next: Next,
    commands: record::Commands,
    states: record::States,
    floats: record::Floats,
    command_pools: HandleMap<record::Pool>,
    lister: lists::Lister,
    /// Some pipeline may have draws that are cut through lists.
    has_listing_pipeline: AtomicBool,
    index_buffer_sizes: HandleMap<vk::DeviceSize>,
    pipelines: HandleMap<pipeline::Pipeline>,
    modules: HandleMap<pipeline::Module>,
    layouts: HandleMap<descriptors::Layout>,
    set_layouts: HandleMap<descriptors::SetLayout>,
    templates: HandleMap<descriptors::Template>,
    own_layouts: descriptors::OwnLayouts,
    shadows: Arc<descriptors::Shadows>,
    conversions: pass::Conversions,
    framebuffers: HandleMap<pass::Framebuffer>,
    render_passes: HandleMap<pass::RenderPass>,
    views: HandleMap<images::View>,
    images: HandleMap<images::Image>,
    swapchains: HandleMap<Vec<vk::Image>>,
}

impl Fetch {
    /// Boxed, since command buffers point back at it.
    pub fn new(context: &Arc<Context>, setup: Setup, lookup: Lookup) -> Box<Self> {
        Box::new(Self {
            device: context.device,
            context: context.clone(),
            setup,
            next: Next::load(lookup),
            commands: record::Commands::load(lookup),
            states: record::States::load(lookup),
            floats: record::Floats::load(lookup),
            command_pools: Default::default(),
            lister: Default::default(),
            has_listing_pipeline: false.into(),
            index_buffer_sizes: Default::default(),
            pipelines: Default::default(),
            modules: Default::default(),
            layouts: Default::default(),
            set_layouts: Default::default(),
            templates: Default::default(),
            own_layouts: Default::default(),
            shadows: Default::default(),
            conversions: Default::default(),
            framebuffers: Default::default(),
            render_passes: Default::default(),
            views: Default::default(),
            images: Default::default(),
            swapchains: Default::default(),
        })
    }

    /// Keeps a debug name for messages.
    pub fn name(&self, kind: vk::ObjectType, object: u64, name: Option<&str>) {
        let kept = match kind {
            vk::ObjectType::SHADER_MODULE => {
                self.modules.get(vk::ShaderModule::from_raw(object)).map(|module| &module.name)
            }
            vk::ObjectType::PIPELINE => {
                self.pipelines.get(vk::Pipeline::from_raw(object)).map(|pipeline| &pipeline.name)
            }
            _ => None,
        };
        if let Some(kept) = kept {
            *kept.lock() = name.map(str::to_owned);
        }
    }
}

/// The whole of a hook on a device.
#[inline]
unsafe fn with_fetch<R: Outcome>(device: vk::Device, body: impl FnOnce(&Fetch) -> R) -> R::Raw {
    // SAFETY: valid usage.
    unsafe { with_mend(device, |device| device.fetch.as_deref(), body) }
}
