//! Vertices and indices past the end of their buffers.

use smallvec::SmallVec;
use vkmend::Options;
use vkmend::vertex_bounds::{self as pass, Attribute};
use vkmend_runtime::draw::{Call, Change, Draw, IndexBuffer, Indirect, Job};
use vkmend_runtime::vk::{self, DeviceSize, DynamicState, ShaderStageFlags as Stages};
use vkmend_runtime::{BufferRange, DrawRules, Editor, Failure, Kernel, Recorder, Texel};

use crate::raster;

pub const DRAWS_PADDED: &str = "draws past the end of their indices";
/// The most that is copied and padded for one call.
const MAX_PADDED_BYTES: u32 = 64 << 20;
const ARGUMENT_BYTES: u32 = size_of::<vk::DrawIndexedIndirectCommand>() as u32;

static SHORTEN: Kernel = Kernel {
    name: "shorten",
    code: include_bytes!("shorten.spv"),
    bindings: &[vk::DescriptorType::STORAGE_BUFFER_DYNAMIC],
    constants: 4,
};

pub struct Bounds {
    /// In the order of the per-draw data.
    attributes: Vec<Extent>,
}

/// Where an attribute lies.
struct Extent {
    binding: u32,
    /// `None` if it is dynamic.
    stride: Option<DeviceSize>,
    /// From the start of its element.
    end: DeviceSize,
}

impl Bounds {
    /// Has the vertex shader check its attributes.
    pub fn new(pipeline: &mut Editor, has_base_instance: bool) -> Result<Self, Failure> {
        let state = pipeline.state();
        let is_fixed = !state.is_dynamic(DynamicState::VERTEX_INPUT_BINDING_STRIDE);
        let described = state.vertex_attributes.iter().filter_map(|it| {
            let binding = state.vertex_bindings.iter().find(|own| own.binding == it.binding)?;
            let texel = Texel::of(it.format);
            let extent = Extent {
                binding: it.binding,
                stride: is_fixed.then_some(binding.stride.into()),
                end: (it.offset + texel.bytes).into(),
            };
            Some((
                extent,
                Attribute {
                    location: it.location,
                    divisor: binding.divisor,
                    opaque: !texel.has_alpha,
                },
            ))
        });
        let (attributes, attribute): (Vec<_>, Vec<_>) = described.unzip();
        if !has_base_instance && attribute.iter().any(|it| it.divisor.is_some_and(|it| it != 1)) {
            return Err("to check an attribute with a divisor takes shaderDrawParameters".into());
        }
        if let Some(entry) =
            raster::entry(pipeline, Stages::VERTEX).filter(|_| !attribute.is_empty())
        {
            let data = pipeline.draw_data(Stages::VERTEX, attribute.len() as u32 * 4)?;
            let vertex_bounds = Some(pass::Options { entry, data, attribute });
            pipeline.rewrite(Stages::VERTEX, &Options { vertex_bounds, ..Options::default() })?;
        }
        Ok(Self { attributes })
    }
}

impl Extent {
    /// How many of its elements lie within what is bound.
    fn elements(&self, recorder: &dyn Recorder) -> u32 {
        let Some(bound) = recorder.vertex_buffer(self.binding) else { return 0 };
        let bytes = recorder.bytes_bound(bound.buffer, bound.offset, bound.size);
        let Some(rest) = bytes.checked_sub(self.end) else { return 0 };
        let more = rest.checked_div(self.stride.unwrap_or(bound.stride));
        more.and_then(|more| u32::try_from(more + 1).ok()).unwrap_or(u32::MAX)
    }
}

impl DrawRules for Bounds {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        if !self.attributes.is_empty() && !recorder.is_planning() {
            let counts: SmallVec<[_; 16]> =
                self.attributes.iter().map(|it| it.elements(recorder)).collect();
            recorder.set_data(&counts);
        }
        let Some(indices) = recorder.indices() else { return recorder.draw(call) };
        let bytes = || recorder.bytes_bound(indices.buffer, indices.offset, indices.size);
        match (call, call.direct()) {
            (&Call::Indirect(indirect @ Indirect { indexed: true, count: 1.., .. }), _) => {
                let bound = bytes() / DeviceSize::from(indices.width());
                shorten(recorder, indirect, bound.try_into().unwrap_or(u32::MAX))
            }
            (_, Some(draws @ [Draw { vertex_offset: Some(_), .. }, ..])) => {
                let drawn = draws.iter().filter(|it| it.count > 0);
                let end = drawn.map(|it| u64::from(it.first) + u64::from(it.count)).max();
                match (end.unwrap_or(0) * u64::from(indices.width()), bytes()) {
                    (end, bytes) if end > bytes => pad(recorder, call, indices, bytes, end),
                    _ => recorder.draw(call),
                }
            }
            _ => recorder.draw(call),
        }
    }
}

/// Draws from a copy of the `bytes` of indices that are bound, with zeros after them up to `end`.
fn pad(
    recorder: &mut dyn Recorder,
    call: &Call,
    indices: IndexBuffer,
    bytes: DeviceSize,
    end: DeviceSize,
) -> Result<(), Failure> {
    let (width, mut call) = (DeviceSize::from(indices.width()), call.clone());
    let skipped = match &mut call {
        Call::Direct(draw) => DeviceSize::from(std::mem::take(&mut draw.first)) * width,
        _ => 0,
    };
    let input_room = u32::try_from((end - skipped).next_multiple_of(4)).ok();
    let input_room = input_room.filter(|&it| it <= MAX_PADDED_BYTES).ok_or(
        "it reads past the end of its index buffer, and its indices would take more than 64 MiB",
    )?;
    let copy = match (bytes - bytes % width).saturating_sub(skipped) {
        0 => recorder.store(&vec![0; input_room as usize / 4])?,
        size => {
            let input =
                BufferRange { buffer: indices.buffer, offset: indices.offset + skipped, size };
            let job = Job { kernel: None, input, input_room, ..Job::default() };
            recorder.job(job).ok_or(
                "it reads past the end of its index buffer, and its pass may write that, or had to begin early",
            )?
        }
    };
    recorder.count(DRAWS_PADDED);
    recorder.change(Change::Indices(Some(IndexBuffer { kind: indices.kind, ..copy.into() })));
    recorder.draw(&call)
}

/// Ends each draw at the last of the `bound` indices. No buffer could be padded for a count that
/// only the GPU knows.
fn shorten(recorder: &mut dyn Recorder, draws: Indirect, bound: u32) -> Result<(), Failure> {
    let stride = if draws.count > 1 { draws.stride } else { ARGUMENT_BYTES };
    let size = u64::from(draws.count - 1) * u64::from(stride) + u64::from(ARGUMENT_BYTES);
    let job = u32::try_from(size).ok().filter(|&it| it <= MAX_PADDED_BYTES).map(|input_room| Job {
        kernel: Some(&SHORTEN),
        input: BufferRange { buffer: draws.buffer, offset: draws.offset, size },
        input_room,
        output_bytes: draws.count * ARGUMENT_BYTES,
        constants: [draws.count, stride / 4, input_room / 4, bound, 0, 0, 0, 0],
        ..Job::default()
    });
    match job.filter(|_| bound > 0).and_then(|job| recorder.job(job)) {
        Some(BufferRange { buffer, offset, .. }) => recorder.draw(&Call::Indirect(Indirect {
            buffer,
            offset,
            stride: ARGUMENT_BYTES,
            ..draws
        })),
        None if bound == 0 => Ok(()),
        // Its own pass may write the arguments, so only the driver can check them.
        None => recorder.draw(&Call::Indirect(draws)),
    }
}
