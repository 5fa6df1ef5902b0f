//! What the mends share that rewrite how a vertex shader gets its attributes.

pub mod dynamic_input;
mod layouts;
pub mod pulling;

use vkmend_policy::{Driver, Extension, Feature};
use vkmend_runtime::draw::VertexBuffer;
use vkmend_runtime::vk::{self, DeviceSize, DynamicState};
use vkmend_runtime::{Editor, FormatFacts, Recorder, Request, Stage, State, VertexBinding};

const DRAW_PARAMETERS: (Feature, Extension) =
    (Feature::shaderDrawParameters, Extension::VK_KHR_shader_draw_parameters);
const ARITHMETIC_16: [Feature; 2] = [Feature::shaderFloat16, Feature::shaderInt16];
const FLOAT_16_EXTENSION: Extension = Extension::VK_KHR_shader_float16_int8;

/// What a driver has of the features that rewritten shaders may need.
#[derive(Clone, Copy)]
pub struct ShaderFeatures {
    /// A shader needs `BaseInstance` to apply a divisor.
    pub base_instance: bool,
    draw_parameters_extension: bool,
    arithmetic_16: [bool; 2],
    float_16_extension: bool,
}

impl ShaderFeatures {
    pub fn new(driver: &Driver) -> Self {
        let (feature, extension) = DRAW_PARAMETERS;
        Self {
            base_instance: driver.has(feature) || driver.has(extension),
            draw_parameters_extension: driver.has(extension),
            arithmetic_16: ARITHMETIC_16.map(|it| driver.has(it)),
            float_16_extension: driver.has(FLOAT_16_EXTENSION),
        }
    }

    pub fn enable_base_instance(self, request: &mut Request) {
        let (feature, extension) = DRAW_PARAMETERS;
        request.features.extend(self.base_instance.then_some(feature));
        request.extensions.extend(self.draw_parameters_extension.then_some(extension));
    }

    /// The passes compute with the 16-bit numbers that these `storage` features let a shader load,
    /// so those are hidden where the driver cannot.
    pub fn show_16_bit(self, shown: &mut Driver, storage: &[Feature]) {
        shown.features.retain(|it| self.arithmetic_16 == [true; 2] || !storage.contains(it));
    }

    pub fn enable_16_bit(self, request: &mut Request, storage: &[Feature]) {
        if storage.iter().any(|it| request.features.contains(it)) {
            let present = ARITHMETIC_16.into_iter().zip(self.arithmetic_16).filter(|it| it.1);
            request.features.extend(present.map(|it| it.0));
            request.extensions.extend(self.float_16_extension.then_some(FLOAT_16_EXTENSION));
        }
    }
}

/// The values that a pipeline gives its vertex shader's specialization constants.
pub fn constants(pipeline: &Editor) -> Vec<[u32; 2]> {
    pipeline.stage(vk::ShaderStageFlags::VERTEX).map(Stage::constants).unwrap_or_default()
}

/// The attributes of one binding.
pub fn of_binding(
    state: &State,
    binding: u32,
) -> impl Iterator<Item = &vk::VertexInputAttributeDescription> + Clone {
    state.vertex_attributes.iter().filter(move |it| it.binding == binding)
}

/// The bytes from the start of an element to the end of an attribute.
pub fn end(attribute: &vk::VertexInputAttributeDescription) -> DeviceSize {
    DeviceSize::from(attribute.offset)
        + DeviceSize::from(FormatFacts::of(attribute.format).block_bytes)
}

/// Whether a binding has a divisor other than 1.
pub fn divides(binding: &VertexBinding) -> bool {
    binding.divisor.is_some_and(|it| it != 1)
}

/// A binding's stride; `None` if it is dynamic.
pub fn fixed_stride(state: &State, binding: &VertexBinding) -> Option<DeviceSize> {
    (!state.is_dynamic(DynamicState::VERTEX_INPUT_BINDING_STRIDE)).then_some(binding.stride.into())
}

/// A vertex buffer as a draw finds it.
#[derive(Clone, Copy)]
pub struct Bound {
    pub buffer: VertexBuffer,
    pub stride: DeviceSize,
    pub bytes: DeviceSize,
}

impl Bound {
    /// `None` if it is null.
    pub fn new(recorder: &dyn Recorder, binding: u32, stride: Option<DeviceSize>) -> Option<Self> {
        let buffer = recorder.vertex_buffer(binding)?;
        let bytes = recorder.bytes_bound(buffer.buffer, buffer.offset, buffer.size);
        Some(Self { buffer, stride: stride.unwrap_or(buffer.stride), bytes })
    }

    /// How many elements have all of their first `end` bytes bound.
    pub fn elements(&self, end: DeviceSize) -> u32 {
        let Some(rest) = self.bytes.checked_sub(end) else { return 0 };
        let more = rest.checked_div(self.stride);
        more.and_then(|more| u32::try_from(more + 1).ok()).unwrap_or(u32::MAX)
    }
}
