//! What Mali's transform feedback lacks: `geometryStreams`, served by a draw for each stream, and
//! `transformFeedbackDraw`, served by an indirect draw that a job computes from the counter.

use std::sync::Arc;

use vkmend::Options;
use vkmend::one_stream::{self, STREAMS as MAX_STREAMS};
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Property, Settings};
use vkmend_runtime::draw::{ByteCount, Call, Change, Indirect, Job};
use vkmend_runtime::vk::ShaderStageFlags as Stages;
use vkmend_runtime::{
    BufferRange, DrawRules, Editor, Failure, Kernel, Mend, Offer, PipelineRules, Plan, Recorder,
    Request, Rules, Services, State, vk,
};

use crate::inexact::CAPTURE_ORDER;
use crate::{jobs, transform_feedback};

const SETTING: Setting = Setting::switch("streams");
const EXTENSION: Extension = Extension::VK_EXT_transform_feedback;
const STREAMS: Feature = Feature::geometryStreams;
const DRAW: Property = Property::transformFeedbackDraw;
const FIRST_INSTANCE: Feature = Feature::drawIndirectFirstInstance;
const OTHER_QUERIES: Feature = Feature::primitivesGeneratedQueryWithNonZeroStreams;
const ARGUMENT_BYTES: u32 = size_of::<vk::DrawIndirectCommand>() as u32;
const DRAWS_COMPUTED: &str = "draws computed from counters";

static BYTE_COUNT: Kernel = Kernel {
    name: "byte count",
    code: include_bytes!("byte_count.spv"),
    bindings: &[vk::DescriptorType::STORAGE_BUFFER_DYNAMIC],
    constants: 4,
};

pub const MEND: Mend =
    Mend { name: "streams", settings: &[SETTING], totals: &[DRAWS_COMPUTED], plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    if !driver.has(Feature::transformFeedback) || transform_feedback::is_on(settings, driver) {
        return Plan::default();
    }
    let has_geometry = driver.has(Feature::geometryShader);
    let (no_streams, no_draw) = (has_geometry && !driver.has(STREAMS), driver.property(DRAW) == 0);
    let streams = Streams {
        streams: has_geometry && settings.is_on(&SETTING, no_streams),
        draws: driver.has(FIRST_INSTANCE) && settings.is_on(&SETTING, no_draw),
    };
    let lacks = [no_streams.then_some(STREAMS.name()), no_draw.then_some(DRAW.name())];
    let lacks: Vec<_> = lacks.into_iter().flatten().collect();
    Plan {
        lack: (!lacks.is_empty()).then(|| lacks.join(" and ")),
        offer: (streams.streams || streams.draws).then(|| Box::new(streams) as _),
        ..Plan::default()
    }
}

/// Which of the two it serves.
#[derive(Clone, Copy)]
struct Streams {
    streams: bool,
    draws: bool,
}

impl Offer for Streams {
    fn how(&self) -> String {
        let ways = [
            self.streams.then_some("each geometry stream is drawn by itself"),
            self.draws.then_some("a draw by byte count is computed before its pass"),
        ];
        ways.into_iter().flatten().collect::<Vec<_>>().join(", and ")
    }

    fn services(&self) -> Services {
        if self.draws { Services::ARGUMENTS } else { Services::CAPTURES }
    }

    fn services_for(&self, request: &Request) -> Services {
        if request.extensions.contains(&EXTENSION) { self.services() } else { Services::SHADERS }
    }

    /// Its shaders read no descriptor of the layer's.
    fn can_show(&self, extension: Extension) -> bool {
        extension == Extension::VK_EXT_descriptor_buffer
    }

    fn show(&self, shown: &mut Driver) {
        if self.streams {
            shown.features.insert(STREAMS);
            shown.features.remove(&Feature::extendedDynamicState3RasterizationStream);
            if shown.has(Feature::primitivesGeneratedQuery) {
                shown.features.insert(OTHER_QUERIES);
            }
            shown.properties.extend([
                (Property::maxTransformFeedbackStreams, MAX_STREAMS as _),
                (Property::transformFeedbackRasterizationStreamSelect, 1),
                (Property::transformFeedbackStreamsLinesTriangles, 1),
            ]);
        }
        if self.draws {
            shown.properties.insert(DRAW, 1);
        }
    }

    fn enable(&self, Request { extensions, features }: &mut Request, rules: &mut Rules) -> bool {
        // Zink declares the capability without looking at the feature.
        let strips = self.streams && features.contains(&Feature::geometryShader);
        rules.module_passes.streams = strips;
        if self.streams {
            features.retain(|&it| it != STREAMS && it != OTHER_QUERIES);
        }
        if !extensions.contains(&EXTENSION) {
            return strips;
        }
        if self.draws {
            features.insert(FIRST_INSTANCE);
            rules.job_inputs |= vk::BufferUsageFlags::INDIRECT_BUFFER;
        }
        rules.pipelines.push(Arc::new(*self));
        true
    }
}

impl PipelineRules for Streams {
    fn edit(
        &self,
        pipeline: &mut Editor,
        _key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let discards = self.streams && rasterize_one_stream(pipeline)?;
        let draws = StreamDraws { byte_counts: self.draws, discards };
        Ok((draws.byte_counts || draws.discards).then(|| Box::new(draws) as _))
    }

    fn placeholder_passes(&self, words: &[u32], passes: &mut Options) {
        if self.streams && vkmend::streams::needed(words) {
            passes.one_stream = Some(one_stream::Options { keep: Some(0), ..Default::default() });
        }
    }

    fn driver_refuses(&self, state: &State) -> bool {
        self.streams && state.stream.is_some()
    }
}

/// Takes the streams out of a pipeline. True if its draws must turn dynamic rasterizer discard on,
/// because it rasterizes a stream that has nothing.
pub fn rasterize_one_stream(pipeline: &mut Editor) -> Result<bool, Failure> {
    let rasterizes = keep_one_stream(pipeline)?;
    let is_dynamic = pipeline.state().is_dynamic(vk::DynamicState::RASTERIZER_DISCARD_ENABLE);
    if !rasterizes && !is_dynamic {
        pipeline.rasterize_nothing();
    }
    Ok(!rasterizes && is_dynamic)
}

/// The job that makes the arguments of `draw` from the word that `counter` holds.
fn counting(draw: &ByteCount, counter: BufferRange) -> Job {
    let &ByteCount { instances, first_instance, offset, stride, .. } = draw;
    Job {
        kernel: Some(&BYTE_COUNT),
        output_bytes: ARGUMENT_BYTES,
        constants: [instances, first_instance, offset, stride, 0, 0, 0, 0],
        ..Job::copy_of(counter, 4)
    }
}

/// Makes the arguments of `draw` before its pass, from the word that `counter` then holds.
pub fn count_before_pass(
    recorder: &mut dyn Recorder,
    draw: &ByteCount,
    counter: BufferRange,
) -> Result<Call, Failure> {
    jobs::as_step(recorder, counting(draw, counter)).map(indirect)
}

/// The draw whose arguments [`BYTE_COUNT`] has written there.
fn indirect(BufferRange { buffer, offset, .. }: BufferRange) -> Call {
    Call::Indirect(Indirect { indexed: false, buffer, offset, count: 1, stride: ARGUMENT_BYTES })
}

/// Leaves the geometry shader with the stream that this variant captures, or else rasterizes.
/// False if the pipeline has only stream 0, and rasterizes another.
fn keep_one_stream(pipeline: &mut Editor) -> Result<bool, Failure> {
    let rasterized = pipeline.state().stream;
    if rasterized.is_some() {
        pipeline.state_mut().stream = None;
    }
    let kept = pipeline.captured_stream().or(rasterized).unwrap_or(0);
    // A module that uses only stream 0 lost its streams when it was made.
    let stage = pipeline.stage(Stages::GEOMETRY).filter(|it| vkmend::streams::needed(it.words()));
    let Some(stage) = stage else { return Ok(kept == 0) };
    let specialization = stage.constants();
    let streams = one_stream::survey(stage.words(), &stage.entry_point, &specialization)?;
    let one_stream = one_stream::Options { keep: Some(kept), specialization, ..Default::default() };
    let options = Options { one_stream: Some(one_stream), ..Options::default() };
    pipeline.rewrite(Stages::GEOMETRY, &options)?;
    if kept != 0 || streams[1..].iter().any(|it| *it != Default::default()) {
        pipeline.capture_streams_apart(streams)?;
    }
    Ok(true)
}

struct StreamDraws {
    byte_counts: bool,
    /// The pipeline rasterizes a stream that has nothing, and its rasterizer discard is dynamic.
    discards: bool,
}

impl DrawRules for StreamDraws {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        if self.discards {
            recorder.change(Change::RasterizerDiscard(true));
        }
        let draw = match call {
            Call::ByteCount(draw) if self.byte_counts => draw,
            _ => return recorder.draw(call),
        };
        let counter = BufferRange { buffer: draw.counter, offset: draw.at, size: 4 };
        let arguments = match recorder.job(counting(draw, counter))? {
            None => recorder.arguments_in_pass(draw)?,
            arguments => arguments,
        };
        let call = match arguments {
            Some(it) => indirect(it),
            None => {
                recorder.warn_inexact(&CAPTURE_ORDER);
                count_before_pass(recorder, draw, counter)?
            }
        };
        recorder.count(DRAWS_COMPUTED);
        recorder.draw(&call)
    }

    fn is_only_for_multi_indirect_or_byte_count(&self) -> bool {
        !self.discards
    }
}
