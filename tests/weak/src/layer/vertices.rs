//! `round-vertex-ranges`: under plain `robustBufferAccess`, Vulkan lets a driver round the range of a
//! vertex buffer down to its stride. Lavapipe is exact, so it gets the rounded range where that
//! differs, and the rest of the buffer where it does not.

use std::collections::{BTreeMap, HashMap};
use std::ptr::null;

use ash::vk;

use super::chain::{array, get};
use super::{Known, Scope};

/// Only kept on a device that rounds.
#[derive(Default)]
pub struct Vertices {
    /// The stride of each binding; `None` if it is dynamic.
    pipelines: HashMap<vk::Pipeline, BTreeMap<u32, Option<u64>>>,
    recordings: HashMap<vk::CommandBuffer, Recording>,
}

#[derive(Default)]
struct Recording {
    pipeline: vk::Pipeline,
    bindings: BTreeMap<u32, Binding>,
}

#[derive(Clone, Copy, Default)]
struct Binding {
    buffer: vk::Buffer,
    offset: u64,
    bytes: u64,
    dynamic_stride: u64,
    /// The size that the driver has, if that is not the rest of the buffer.
    rounded: Option<u64>,
}

impl Scope {
    /// The first vertex or instance that lavapipe gets. Its offsets wrap at 4 GiB, and so back into a
    /// buffer. Under `exact-ranges` such an element is lowered to one that is still past any end.
    pub(super) fn unwrapped(&self, first: u32) -> u32 {
        if self.config.exact_ranges { first.min(1 << 20) } else { first }
    }

    fn rounds(&self) -> bool {
        self.widens && self.config.round_vertex_ranges
    }

    /// # Safety
    /// `info` is the valid create info of `pipeline`.
    pub(super) unsafe fn note_strides(
        &self,
        pipeline: vk::Pipeline,
        info: &vk::GraphicsPipelineCreateInfo,
    ) {
        if !self.rounds() {
            return;
        }
        // SAFETY: `info` is valid, and its vertex input state is read only where the driver reads it.
        let (libraries, own, is_dynamic) = unsafe {
            let dynamic = info.p_dynamic_state.as_ref();
            let dynamic =
                dynamic.map_or(&[][..], |it| array(it.p_dynamic_states, it.dynamic_state_count));
            let libraries = get::<vk::PipelineLibraryCreateInfoKHR>(info.p_next);
            let has_input = match get::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info.p_next) {
                Some(parts) => parts
                    .flags
                    .contains(vk::GraphicsPipelineLibraryFlagsEXT::VERTEX_INPUT_INTERFACE),
                None => array(info.p_stages, info.stage_count)
                    .iter()
                    .any(|it| it.stage == vk::ShaderStageFlags::VERTEX),
            };
            let is_read = has_input && !dynamic.contains(&vk::DynamicState::VERTEX_INPUT_EXT);
            let input = if is_read { info.p_vertex_input_state.as_ref() } else { None };
            (
                libraries.map_or(&[][..], |it| array(it.p_libraries, it.library_count)),
                input.map_or(&[][..], |it| {
                    array(it.p_vertex_binding_descriptions, it.vertex_binding_description_count)
                }),
                dynamic.contains(&vk::DynamicState::VERTEX_INPUT_BINDING_STRIDE),
            )
        };
        let pipelines = &mut self.vertices.lock().pipelines;
        let linked = libraries.iter().filter_map(|it| pipelines.get(it).cloned()).flatten();
        let own = own.iter().map(|it| (it.binding, (!is_dynamic).then_some(it.stride.into())));
        let strides = linked.chain(own).collect();
        pipelines.insert(pipeline, strides);
    }

    pub(super) fn forget_vertices(&self, buffer: vk::CommandBuffer) {
        self.vertices.lock().recordings.remove(&buffer);
    }

    /// Call it after binding `buffers` whole. The arrays are offsets, sizes and strides, of which the
    /// last two may be empty.
    pub(super) fn note_vertex_buffers(
        &self,
        handle: vk::CommandBuffer,
        first: u32,
        buffers: &[vk::Buffer],
        [offsets, sizes, strides]: [&[u64]; 3],
    ) {
        self.round_ranges(handle, |recording| {
            for (at, (&buffer, &offset)) in buffers.iter().zip(offsets).enumerate() {
                let rest = match self.recall(buffer) {
                    Some(Known::BufferSize(size)) => size.saturating_sub(offset),
                    _ => 0,
                };
                let binding = recording.bindings.entry(first + at as u32).or_default();
                let bytes = sizes.get(at).map_or(rest, |&size| size.min(rest));
                let dynamic_stride = strides.get(at).copied().unwrap_or(binding.dynamic_stride);
                *binding = Binding { buffer, offset, bytes, dynamic_stride, rounded: None };
            }
        });
    }

    pub(super) fn note_pipeline(&self, handle: vk::CommandBuffer, pipeline: vk::Pipeline) {
        self.round_ranges(handle, |recording| recording.pipeline = pipeline);
    }

    /// Applies `change`, and binds again each buffer whose range that alters.
    fn round_ranges(&self, handle: vk::CommandBuffer, change: impl FnOnce(&mut Recording)) {
        let Some(&bind) = self.next.get("vkCmdBindVertexBuffers2").filter(|_| self.rounds()) else {
            return;
        };
        let Vertices { pipelines, recordings } = &mut *self.vertices.lock();
        let recording = recordings.entry(handle).or_default();
        change(recording);
        for (&number, stride) in pipelines.get(&recording.pipeline).into_iter().flatten() {
            let Some(it) = recording.bindings.get_mut(&number) else { continue };
            let cut = it.bytes.checked_rem(stride.unwrap_or(it.dynamic_stride)).unwrap_or(0);
            let rounded = (cut > 0).then_some(it.bytes - cut);
            if std::mem::replace(&mut it.rounded, rounded) != rounded {
                let size = rounded.as_ref().map_or(null(), std::ptr::from_ref);
                // SAFETY: `bind` is the next layer's command of that name, and the range is a part of
                // one that is bound in `handle`.
                unsafe {
                    let bind = std::mem::transmute::<
                        super::Function,
                        vk::PFN_vkCmdBindVertexBuffers2,
                    >(bind);
                    bind(handle, number, 1, &it.buffer, &it.offset, size, null());
                }
            }
        }
    }
}
