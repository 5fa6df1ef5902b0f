//! Dynamic state that the driver does not have, baked into pipelines.
//!
//! A pipeline with such state is only a [`Template`], and nothing is compiled for it. Each value of
//! the state that a draw meets gets a pipeline of its own, in which the state is static. That is made
//! as if the application had made it, so the mends and their variants know nothing of this.

use std::sync::{Arc, Weak};

use smallvec::SmallVec;
use vkmend_policy::Feature;
use vkmend_vk::{LOST, VkResult};

use super::Pipelines;
use super::build::Creation;
use super::built::Built;
use super::description::Description;
use super::dynamic::DynamicStates as States;
use super::editor::Stage;
use super::state::{State, ViewportCounts};
use super::variants::VariantKey;
use crate::gpu::{LATE_PIPELINES, Owned, Services};
use crate::objects::attachments::Place;
use crate::vk::{
    self, DynamicState as Dynamic, PrimitiveTopology as Topology, ShaderStageFlags as Stages,
};

/// Declares [`Baked`]. A line is a dynamic state, its field there, and its place in a [`State`].
macro_rules! baked {
    ($($state:ident $field:ident: $type:ty = $($path:ident).+,)*) => {
        /// The state that can be baked: all that a command buffer has set, or a key of a [`Template`].
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
        pub struct Baked {
            $(pub $field: $type,)*
            /// By binding, or in a key in the order of the pipeline's bindings.
            pub strides: SmallVec<[u32; 8]>,
            /// A bit for each binding that was bound with a size, or in a key one for them all.
            pub sized: u64,
        }

        impl Baked {
            /// Has the values that are `set` for the states that are `baked`, and `own` ones for the rest.
            fn resolve(own: &State, set: &Self, baked: States) -> Self {
                Self {
                    $($field: if baked.contains(States::$state) { set.$field } else { own.$($path).+ },)*
                    strides: SmallVec::new(),
                    sized: 0,
                }
            }

            fn write(&self, state: &mut State, baked: States) {
                $(if baked.contains(States::$state) {
                    state.$($path).+ = self.$field;
                })*
            }
        }
    };
}

baked! {
    PRIMITIVE_TOPOLOGY topology: Topology = assembly.topology,
    PRIMITIVE_RESTART_ENABLE restart: bool = assembly.primitive_restart_enable,
    VIEWPORT_WITH_COUNT viewport_count: u32 = viewport.viewport_count,
    SCISSOR_WITH_COUNT scissor_count: u32 = viewport.scissor_count,
    RASTERIZER_DISCARD_ENABLE discard: bool = rasterization.rasterizer_discard_enable,
    CULL_MODE cull_mode: vk::CullModeFlags = rasterization.cull_mode,
    FRONT_FACE front_face: vk::FrontFace = rasterization.front_face,
    DEPTH_BIAS_ENABLE depth_bias: bool = rasterization.depth_bias_enable,
    DEPTH_TEST_ENABLE depth_test: bool = depth_stencil.depth_test_enable,
    DEPTH_WRITE_ENABLE depth_write: bool = depth_stencil.depth_write_enable,
    DEPTH_COMPARE_OP depth_compare: vk::CompareOp = depth_stencil.depth_compare_op,
    DEPTH_BOUNDS_TEST_ENABLE depth_bounds_test: bool = depth_stencil.depth_bounds_test_enable,
    STENCIL_TEST_ENABLE stencil_test: bool = depth_stencil.stencil_test_enable,
    STENCIL_OP front_fail: vk::StencilOp = depth_stencil.front.fail_op,
    STENCIL_OP front_pass: vk::StencilOp = depth_stencil.front.pass_op,
    STENCIL_OP front_depth_fail: vk::StencilOp = depth_stencil.front.depth_fail_op,
    STENCIL_OP front_compare: vk::CompareOp = depth_stencil.front.compare_op,
    STENCIL_OP back_fail: vk::StencilOp = depth_stencil.back.fail_op,
    STENCIL_OP back_pass: vk::StencilOp = depth_stencil.back.pass_op,
    STENCIL_OP back_depth_fail: vk::StencilOp = depth_stencil.back.depth_fail_op,
    STENCIL_OP back_compare: vk::CompareOp = depth_stencil.back.compare_op,
}

pub struct Template {
    /// The application's. It is that of a lost pipeline, so the driver is never given it.
    handle: vk::Pipeline,
    description: Description,
    /// The states that it has dynamic and the driver does not.
    baked: States,
    /// The bindings that some attribute reads, if any, in the order of all its bindings.
    read_bindings: Vec<Option<u32>>,
    may_cull: bool,
    reads_facing: bool,
    /// Whether its kind of lists may have primitive restart on.
    restarts_lists: bool,
    /// Whether a shader may have to check the size of a binding, which the driver is not told.
    minds_sizes: bool,
    made: Built<Baked, Made>,
}

/// A pipeline that the layer knows as it does one of the application's.
struct Made {
    pipeline: Owned<vk::Pipeline>,
    known_to: Weak<Pipelines>,
}

impl Drop for Made {
    fn drop(&mut self) {
        self.known_to.upgrade().map(|it| it.forget(self.pipeline.handle));
    }
}

/// The vertices of each primitive, or zero for patches. A dynamic topology stays in its class.
fn class(topology: Topology) -> u32 {
    match topology {
        Topology::PATCH_LIST => 0,
        Topology::POINT_LIST => 1,
        Topology::LINE_LIST
        | Topology::LINE_STRIP
        | Topology::LINE_LIST_WITH_ADJACENCY
        | Topology::LINE_STRIP_WITH_ADJACENCY => 2,
        _ => 3,
    }
}

/// The strip that stands for a list of lines or triangles. Any other topology stays.
fn as_strip(topology: Topology) -> Topology {
    match topology {
        Topology::LINE_LIST => Topology::LINE_STRIP,
        Topology::LINE_LIST_WITH_ADJACENCY => Topology::LINE_STRIP_WITH_ADJACENCY,
        Topology::TRIANGLE_LIST => Topology::TRIANGLE_STRIP,
        Topology::TRIANGLE_LIST_WITH_ADJACENCY => Topology::TRIANGLE_STRIP_WITH_ADJACENCY,
        other => other,
    }
}

/// Whether some variable or member of the module is the built-in `FrontFacing`.
fn reads_facing(stage: &Stage) -> bool {
    /// The numbers of SPIR-V's `OpDecorate`, `OpMemberDecorate`, `BuiltIn` and `FrontFacing`.
    const DECORATE: [u16; 2] = [71, 72];
    const FRONT_FACING: [u32; 2] = [11, 17];
    vkmend::module::instructions(stage.words())
        .any(|it| DECORATE.contains(&it.opcode()) && it.words().ends_with(&FRONT_FACING))
}

impl Template {
    /// Whether its strides are those of the dynamic vertex input, and so in no key.
    pub fn sets_strides_with_input(&self) -> bool {
        self.baked.contains(States::VERTEX_INPUT_BINDING_STRIDE)
            && self.description.state.is_dynamic(Dynamic::VERTEX_INPUT_EXT)
    }

    /// What matters to this pipeline of the state that is `set`. That may be stale, or never have been
    /// set, where transform feedback ends with no draw; the key is that of a valid pipeline even so.
    pub fn key(&self, set: &Baked) -> Baked {
        let Description { state: own, formats, .. } = &self.description;
        let mut key = Baked::resolve(own, set, self.baked);
        if class(key.topology) != class(own.assembly.topology) {
            key.topology = own.assembly.topology;
        }
        let is_list = class(key.topology) < 2 || as_strip(key.topology) != key.topology;
        key.restart &= self.restarts_lists || !is_list;
        if key.discard {
            let Baked { topology, restart, discard, .. } = key;
            let ViewportCounts { viewport_count, scissor_count } = own.viewport;
            key = Baked {
                topology,
                restart,
                discard,
                viewport_count,
                scissor_count,
                ..Baked::default()
            };
        }
        // A pipeline has as many scissors as viewports, and a static count is the one to follow.
        let count = match self.baked.contains(States::SCISSOR_WITH_COUNT) {
            true => key.viewport_count.max(1),
            false => key.scissor_count.max(1),
        };
        (key.viewport_count, key.scissor_count) = (count, count);
        key.depth_bounds_test &= formats.has(Place::Depth);
        key.depth_test &= formats.has(Place::Depth);
        if !key.depth_test {
            (key.depth_write, key.depth_compare) = Default::default();
            (key.front_depth_fail, key.back_depth_fail) = Default::default();
        }
        key.stencil_test &= formats.has(Place::Stencil);
        if !key.stencil_test {
            (key.front_fail, key.front_pass, key.front_depth_fail, key.front_compare) =
                Default::default();
            (key.back_fail, key.back_pass, key.back_depth_fail, key.back_compare) =
                Default::default();
        }
        if !self.may_cull {
            (key.cull_mode, key.front_face) = Default::default();
        } else if key.cull_mode.is_empty() && !key.stencil_test && !self.reads_facing {
            key.front_face = Default::default();
        }
        if self.baked.contains(States::VERTEX_INPUT_BINDING_STRIDE) {
            let stride = |binding: u32| set.strides.get(binding as usize).copied();
            key.strides
                .extend(self.read_bindings.iter().map(|it| it.and_then(stride).unwrap_or(0)));
        }
        key.sized = (self.minds_sizes && set.sized != 0).into();
        key
    }

    fn describe(&self, key: &Baked) -> Description {
        let mut baked = self.description.clone();
        let state = Arc::make_mut(&mut baked.state);
        key.write(state, self.baked);
        if self.baked.contains(States::PRIMITIVE_TOPOLOGY) {
            // A static restart may not suit the topology either.
            state.assembly.primitive_restart_enable = key.restart;
        }
        for (binding, &stride) in state.vertex_bindings.iter_mut().zip(&key.strides) {
            binding.stride = stride;
        }
        state.sized_vertex_buffers &= !self.minds_sizes || key.sized != 0;
        state.dynamic -= self.baked;
        for both in [States::VIEWPORTS, States::SCISSORS] {
            if self.baked.intersects(both) {
                state.dynamic |= both - self.baked;
            }
        }
        // Either may have been left out, with all of its state dynamic.
        baked.given.viewport.get_or_insert_default();
        baked.given.rasterization.get_or_insert_default();
        baked
    }

    /// The pipeline for a [key](Self::key), which is compiled if this is its first draw.
    pub fn pipeline(&self, pipelines: &Arc<Pipelines>, key: &Baked) -> VkResult<vk::Pipeline> {
        let made = self.made.get_or_build(key, || {
            let handle = self.build(pipelines, key)?;
            // SAFETY: `handle` was just made with no allocator, and the application never gets it.
            let pipeline = unsafe { pipelines.gpu.own(handle) };
            Ok(Made { pipeline, known_to: Arc::downgrade(pipelines) })
        });
        Ok(made?.pipeline.handle)
    }

    fn build(&self, pipelines: &Pipelines, key: &Baked) -> VkResult<vk::Pipeline> {
        let (gpu, info) = (&pipelines.gpu, self.describe(key));
        let named = pipelines.graphics.get(self.handle).ok_or(LOST)?;
        log!(gpu.log, Debug, "building {named} for {key:?}");
        gpu.count(LATE_PIPELINES, 1);
        let handle = match pipelines.build_late(&info, &VariantKey::default(), &named) {
            Err(LOST) => pipelines.create_lost(Creation::LATE),
            // SAFETY: `first` was just made, with no allocator.
            first => unsafe { pipelines.keep(info, first?, Creation::LATE) },
        }?;
        let stores = &pipelines.objects.block_views.pipelines;
        stores.get(self.handle).map(|it| stores.insert(handle, (*it).clone()));
        pipelines.name(
            vk::ObjectType::PIPELINE,
            vk::Handle::as_raw(handle),
            named.name.lock().as_deref(),
        );
        Ok(handle)
    }
}

impl Pipelines {
    pub(super) fn create_template(
        &self,
        mut description: Description,
        creation: Creation,
    ) -> VkResult<vk::Pipeline> {
        description.flags &= !vk::PipelineCreateFlags2KHR::FAIL_ON_PIPELINE_COMPILE_REQUIRED;
        if (description.state.dynamic - self.baked).contains(States::PRIMITIVE_TOPOLOGY) {
            // Only its class counts, and a list could not have restart baked in.
            let assembly = &mut Arc::make_mut(&mut description.state).assembly;
            assembly.topology = as_strip(assembly.topology);
        }
        let Description { state, stages, .. } = &description;
        let (driver, baked) = (&self.gpu.driver, state.dynamic & self.baked);
        let is_read =
            |&binding: &u32| state.vertex_attributes.iter().any(|it| it.binding == binding);
        let bindings = state.vertex_bindings.iter().map(|it| Some(it.binding).filter(is_read));
        let list_restart = match class(state.assembly.topology) {
            0 => Feature::primitiveTopologyPatchListRestart,
            _ => Feature::primitiveTopologyListRestart,
        };
        let template = Template {
            handle: self.create_lost(creation)?,
            baked,
            read_bindings: bindings.collect(),
            may_cull: class(state.assembly.topology) == 3
                || stages.iter().any(|it| !(Stages::VERTEX | Stages::FRAGMENT).contains(it.kind)),
            reads_facing: stages.iter().any(|it| it.kind == Stages::FRAGMENT && reads_facing(it)),
            restarts_lists: driver.has(list_restart),
            minds_sizes: driver.has(Feature::robustBufferAccess)
                && self.gpu.services.contains(Services::BUFFERS)
                && !driver.has(Feature::extendedDynamicState)
                && driver.api_version < vk::API_VERSION_1_3,
            made: Built::default(),
            description,
        };
        Ok(self.templates.insert(template.handle, template).handle)
    }
}
