//! Shaders and pipelines.
//!
//! Passes that need only the module run as it comes in ([`modules`], [`inline_modules`]). Of a
//! graphics pipeline the layer keeps a [`description`], which is [`read`] once and merged with its
//! libraries'. Mends edit it in turn ([`editor`]), and [`build`] hands it to the driver. The first result
//! is the application's handle; further [`variants`] are built for what a [`draw`] turns out to need.

pub mod baked;
mod build;
mod built;
pub mod captures;
mod code;
mod compute;
pub mod create;
mod data;
mod description;
pub mod descriptor_needs;
pub mod draw;
pub mod dynamic;
pub mod editor;
pub mod feedback;
mod image_stores;
pub mod inline_modules;
pub mod inputs;
mod lost;
pub mod modules;
mod read;
mod robustness;
pub mod stages;
pub mod state;
pub mod variants;
mod write;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use vkmend_vk::{HandleMap, LiveMap};

use draw::DrawRules;
use dynamic::DynamicStates;
use editor::Editor;
use state::State;

use crate::gpu::{Gpu, Inexact, Services};
use crate::meta::Meta;
use crate::objects::Objects;
use crate::vk;

/// What pipelines become.
pub trait PipelineRules: Send + Sync {
    /// Edits a whole graphics pipeline, as earlier mends left it. `key` is empty for the variant that the
    /// application holds, and otherwise what this mend's draw rules asked for. A pipeline that no
    /// mend changes reaches the driver as it came.
    fn edit(
        &self,
        _pipeline: &mut Editor,
        _key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        Ok(None)
    }

    /// The states of `VK_EXT_extended_dynamic_state` and its sequel that the driver is not to have as
    /// dynamic ones. Every mend then finds them static. It needs [`Services::BAKED_STATE`].
    fn baked_states(&self) -> DynamicStates {
        DynamicStates::empty()
    }

    /// Turns on the passes that take out of a module what the driver would refuse. The driver gets
    /// the result where it needs a module before the pipeline is known, and for each stage after
    /// [`Self::edit`]. This is asked of every module, so it should be quick.
    fn placeholder_passes(&self, _words: &[u32], _passes: &mut vkmend::Options) {}

    /// Turns on the passes for a compute shader, given the bindings that are in size tables.
    fn compute(
        &self,
        _stage: &editor::Stage,
        _sized: &[vkmend::size_table::Binding],
        _passes: &mut vkmend::Options,
    ) {
    }

    /// Whether the driver would refuse this state, which may be a library's and so only a part. It
    /// then gets an empty library instead, and whatever links that is built whole.
    fn driver_refuses(&self, _state: &State) -> bool {
        false
    }

    /// Whether the driver would refuse the vertex input of this dynamic state. It is then not told,
    /// and each draw needs a variant that [fixes it](Editor::fix_vertex_input).
    fn driver_refuses_input(&self, _state: &State) -> bool {
        false
    }

    /// Whether [`Self::driver_refuses_input`] is ever true.
    fn may_refuse_input(&self) -> bool {
        false
    }

    /// A shader object cannot be built again. This says what becomes inexact for want of that.
    fn shader_object(
        &self,
        _words: &[u32],
        _stage: vk::ShaderStageFlags,
        _entry_point: &str,
    ) -> Option<&'static Inexact> {
        None
    }
}

/// Why a pipeline or a draw cannot be served.
#[derive(Debug, PartialEq, Eq)]
pub enum Failure {
    /// It is the driver's, or was logged already.
    Vulkan(vk::Result),
    /// The call is valid, and no mend has a way to make it. Its draws are left out. The runtime logs
    /// the reason, after the pipeline's name.
    Lost(String),
    /// The call breaks a rule or is past a limit, and fails. The reason is logged in the same way.
    Invalid(String),
}

impl From<vk::Result> for Failure {
    fn from(error: vk::Result) -> Self {
        Self::Vulkan(error)
    }
}

impl From<&str> for Failure {
    fn from(why: &str) -> Self {
        Self::Lost(why.into())
    }
}

impl From<vkmend::Error> for Failure {
    fn from(error: vkmend::Error) -> Self {
        Self::of(&error, error.to_string())
    }
}

impl Failure {
    /// The failure to read or to rewrite the shader of one stage.
    pub fn in_stage(stage: vkmend::Stage, error: vkmend::Error) -> Self {
        Self::of(&error, format!("in its {stage:?} shader, {error}"))
    }

    fn of(error: &vkmend::Error, why: String) -> Self {
        if error.is_unsupported() { Self::Lost(why) } else { Self::Invalid(why) }
    }

    /// Logs the failure of `what`, and returns its code.
    pub(crate) fn report(self, gpu: &Gpu, what: impl std::fmt::Display) -> vk::Result {
        match self {
            Self::Vulkan(error) => error,
            Self::Lost(why) => gpu.lose(what, &why),
            Self::Invalid(why) => gpu.refuse(format_args!("{what} is refused: {why}")),
        }
    }
}

/// The mend that some rules belong to, with the services that it declared for this device.
#[derive(Clone, Copy)]
pub(crate) struct Owner {
    pub mend: &'static str,
    pub services: Services,
}

impl Owner {
    /// The runtime's own edits.
    const RUNTIME: Self = Self { mend: "runtime", services: Services::all() };

    /// Panics, which fails the call as an internal error: a service that no mend declared has no hooks.
    pub fn require(self, service: Services, used: &str) {
        let Self { mend, services } = self;
        assert!(
            services.contains(service),
            "the {mend} mend uses {used} without declaring its service"
        );
    }
}

pub(crate) struct Pipelines {
    pub gpu: Arc<Gpu>,
    /// Those that need only the module.
    passes: vkmend::Options,
    rules: Vec<Arc<dyn PipelineRules>>,
    /// One for each of the `rules`.
    pub owners: Vec<Owner>,
    /// Every graphics pipeline, once there are rules.
    pub graphics: LiveMap<variants::Pipeline>,
    /// The dynamic states that are [`baked`].
    pub baked: DynamicStates,
    /// By the application's handle.
    pub templates: LiveMap<baked::Template>,
    /// Some pipeline reads its attachments.
    pub has_reader: AtomicBool,
    modules: HandleMap<modules::Module>,
    code: Arc<code::SharedCode>,
    /// The hashes of changed modules, kept at `info`: a module gets its name only after it is made.
    changed_modules: HandleMap<String>,
    meta: Arc<Meta>,
    objects: Arc<Objects>,
}

service!(Pipelines, gpu.log);

impl Pipelines {
    pub fn new(
        objects: Arc<Objects>,
        meta: Arc<Meta>,
        passes: vkmend::Options,
        rules: Vec<Arc<dyn PipelineRules>>,
        owners: Vec<Owner>,
    ) -> Self {
        let mut baked = DynamicStates::empty();
        for (rules, owner) in rules.iter().zip(&owners).filter(|it| !it.0.baked_states().is_empty())
        {
            owner.require(Services::BAKED_STATE, "baked state");
            baked |= rules.baked_states();
        }
        Self {
            baked,
            templates: LiveMap::lasting(),
            gpu: objects.gpu.clone(),
            passes,
            rules,
            owners,
            graphics: LiveMap::new(),
            has_reader: false.into(),
            modules: HandleMap::new(),
            code: Arc::default(),
            changed_modules: HandleMap::new(),
            meta,
            objects,
        }
    }

    #[inline(always)]
    pub fn keeps_graphics(&self) -> bool {
        !self.rules.is_empty() || self.objects.converts_rendering()
    }

    /// Whether the driver must not be given the vertex input of this state.
    pub fn driver_refuses_input(&self, state: &State) -> bool {
        self.rules.iter().any(|rules| rules.driver_refuses_input(state))
    }

    pub fn may_refuse_input(&self) -> bool {
        self.rules.iter().any(|rules| rules.may_refuse_input())
    }

    /// Keeps a debug name for messages.
    pub fn name(&self, kind: vk::ObjectType, object: u64, name: Option<&str>) {
        use vk::Handle;

        let owned = || name.map(str::to_owned);
        if kind == vk::ObjectType::SHADER_MODULE {
            let module = vk::ShaderModule::from_raw(object);
            self.modules.get(module).inspect(|module| *module.name.lock() = owned());
            if let Some((hash, name)) = self.changed_modules.get(module).zip(name) {
                log!(self.gpu.log, Info, "module {hash} is named {name:?}");
            }
        } else if kind == vk::ObjectType::PIPELINE {
            self.graphics
                .get(vk::Pipeline::from_raw(object))
                .inspect(|it| *it.name.lock() = owned());
        }
    }
}
