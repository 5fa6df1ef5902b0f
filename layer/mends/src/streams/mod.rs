//! What Mali's transform feedback lacks: `geometryStreams`, served with one stream, and
//! `transformFeedbackDraw`, served by an indirect draw that a job computes from the counter.

use std::sync::Arc;

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Settings};
use vkmend_runtime::draw::{ByteCount, Call, Indirect, Job};
use vkmend_runtime::{
    BufferRange, DrawRules, Editor, Failure, Kernel, Mend, Offer, PipelineRules, Plan, Recorder,
    Request, Rules, Services, State, vk,
};

const SETTING: Setting = Setting::switch("streams");
const EXTENSION: &str = "VK_EXT_transform_feedback";
const STREAMS: &str = "geometryStreams";
const DRAW: &str = "transformFeedbackDraw";
const FIRST_INSTANCE: &str = "drawIndirectFirstInstance";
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
    if !driver.has_feature("transformFeedback") {
        return Plan::default();
    }
    let has_geometry = driver.has_feature("geometryShader");
    let (no_streams, no_draw) =
        (has_geometry && !driver.has_feature(STREAMS), driver.property(DRAW) == 0);
    let streams = Streams {
        streams: has_geometry && settings.is_on(&SETTING, no_streams),
        draws: settings.is_on(&SETTING, no_draw),
        first_instance: driver.has_feature(FIRST_INSTANCE),
    };
    let lacks = [no_streams.then_some(STREAMS), no_draw.then_some(DRAW)];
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
    /// An indirect draw can have a first instance.
    first_instance: bool,
}

impl Offer for Streams {
    fn how(&self) -> String {
        let ways = [
            self.streams.then_some("stream 0 is the geometry shader's plain output"),
            self.draws.then_some("a draw by byte count is computed before its pass"),
        ];
        ways.into_iter().flatten().collect::<Vec<_>>().join(", and ")
    }

    fn services(&self) -> Services {
        if self.draws { Services::JOBS } else { Services::PIPELINES }
    }

    fn services_for(&self, request: &Request) -> Services {
        if request.extensions.contains(EXTENSION) { self.services() } else { Services::SHADERS }
    }

    fn show(&self, shown: &mut Driver) {
        // Its draws have no pipeline to carry rules, and it sets the stream dynamically.
        shown.hide_extension("VK_EXT_shader_object");
        if self.streams {
            shown.features.insert(STREAMS);
            shown.features.remove("extendedDynamicState3RasterizationStream");
            shown.features.remove("primitivesGeneratedQueryWithNonZeroStreams");
            shown.properties.extend([
                ("maxTransformFeedbackStreams", 1),
                ("transformFeedbackRasterizationStreamSelect", 0),
            ]);
        }
        if self.draws {
            shown.properties.insert(DRAW, 1);
        }
    }

    fn enable(&self, Request { extensions, features }: &mut Request, rules: &mut Rules) -> bool {
        // Zink declares the capability without looking at the feature.
        let strips = self.streams && features.contains("geometryShader");
        rules.module_passes.streams = strips;
        if self.streams {
            features.remove(STREAMS);
        }
        if !extensions.contains(EXTENSION) {
            return strips;
        }
        if self.draws {
            features.extend(self.first_instance.then_some(FIRST_INSTANCE));
            rules.job_inputs |= vk::BufferUsageFlags::INDIRECT_BUFFER;
            rules.jobs_in_any_pass = true;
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
        match pipeline.state().stream.filter(|_| self.streams) {
            None => {}
            Some(0) => pipeline.state_mut().stream = None,
            Some(other) => {
                let why = format!("it rasterizes stream {other}, and there is only stream 0");
                return Err(Failure::Refused(why));
            }
        }
        Ok(self.draws.then(|| Box::new(*self) as _))
    }

    fn driver_refuses(&self, state: &State) -> bool {
        self.streams && state.stream.is_some()
    }
}

impl DrawRules for Streams {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let &Call::ByteCount(ByteCount { instances, first_instance, counter, at, offset, stride }) =
            call
        else {
            return recorder.draw(call);
        };
        if first_instance != 0 && !self.first_instance {
            return Err("it draws by byte count from a first instance, and the driver has neither transformFeedbackDraw nor drawIndirectFirstInstance".into());
        }
        let job = Job {
            kernel: Some(&BYTE_COUNT),
            input: BufferRange { buffer: counter, offset: at, size: 4 },
            input_room: 4,
            output_bytes: size_of::<vk::DrawIndirectCommand>() as u32,
            constants: [instances, first_instance, offset, stride, 0, 0, 0, 0],
            ..Job::default()
        };
        let BufferRange { buffer, offset, .. } = recorder.job(job).ok_or(
            "the driver has no transformFeedbackDraw, and the counter cannot be read before the pass: the pass itself may write it, or had to begin early",
        )?;
        recorder.count(DRAWS_COMPUTED);
        let stride = job.output_bytes;
        recorder.draw(&Call::Indirect(Indirect {
            indexed: false,
            buffer,
            offset,
            count: 1,
            stride,
        }))
    }

    fn is_only_for_rare_calls(&self) -> bool {
        true
    }
}
