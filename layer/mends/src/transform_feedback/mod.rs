//! `VK_EXT_transform_feedback`, served by stores from the last stage before rasterization.
//!
//! The runtime keeps the bindings, the counters and the queries. [`pipelines`] gives a pipeline that
//! captures a variant which stores, and [`draws`] tells that where, in a [`record`].

mod draws;
mod indexed;
mod pipelines;
mod record;

use std::sync::Arc;

use vkmend::one_stream::STREAMS;
use vkmend::transform_feedback::BUFFERS;
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Property, Settings};
use vkmend_runtime::feedback::has_room;
use vkmend_runtime::vk::{self, BufferUsageFlags as Usage};
use vkmend_runtime::{Mend, Offer, Plan, Request, Rules, Services};

use self::indexed::Indexing;
use crate::attributes::ShaderFeatures;
use crate::raster::{self, Rasterizer};

const SETTING: Setting = Setting::switch("transform_feedback");
const EXTENSION: Extension = Extension::VK_EXT_transform_feedback;
const STORES: Feature = Feature::vertexPipelineStoresAndAtomics;
const FIRST_INSTANCE: Feature = Feature::drawIndirectFirstInstance;
const KEEPS_PROVOKING: Feature = Feature::transformFeedbackPreservesProvokingVertex;
/// The most bytes of one vertex, which is what Direct3D 11 needs of a stride.
const VERTEX_BYTES: u64 = 2048;
/// The least that Vulkan allows of `maxTransformFeedbackBufferSize`.
const REQUIRED_BUFFER_BYTES: u64 = 1 << 27;

pub const MEND: Mend = Mend {
    name: "transform-feedback",
    settings: &[SETTING],
    totals: &[draws::IN_PASS, draws::AFTER_DISPATCH, draws::BEFORE_PASS],
    plan,
};

/// Whether the mend takes the place of whatever transform feedback the driver has.
pub fn is_on(settings: &Settings, driver: &Driver) -> bool {
    // Only a geometry shader sees the primitives that tessellation makes.
    let can_serve = driver.has(STORES)
        && has_room(driver)
        && ShaderFeatures::new(driver).base_instance
        && (driver.has(Feature::geometryShader) || !driver.has(Feature::tessellationShader));
    can_serve && settings.is_on(&SETTING, !driver.has(Feature::transformFeedback))
}

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let offer = Stores {
        shaders: ShaderFeatures::new(driver),
        rasterizer: Rasterizer::new(driver),
        draws_by_byte_count: driver.has(FIRST_INSTANCE),
        indexing: Indexing::new(driver),
    };
    Plan {
        lack: (!driver.has(Feature::transformFeedback)).then(|| EXTENSION.name().into()),
        offer: is_on(settings, driver).then(|| Box::new(offer) as _),
        ..Plan::default()
    }
}

#[derive(Clone, Copy)]
struct Stores {
    shaders: ShaderFeatures,
    rasterizer: Rasterizer,
    draws_by_byte_count: bool,
    indexing: Indexing,
}

impl Offer for Stores {
    fn how(&self) -> String {
        "shaders store what is captured".into()
    }

    fn services(&self) -> Services {
        Services::FEEDBACK
    }

    fn services_for(&self, request: &Request) -> Services {
        if request.extensions.contains(&EXTENSION) { self.services() } else { Services::SHADERS }
    }

    fn show(&self, shown: &mut Driver) {
        use Property::*;

        let has_streams = shown.has(Feature::geometryShader);
        shown.offer_extension(EXTENSION, vk::EXT_TRANSFORM_FEEDBACK_SPEC_VERSION);
        shown.features.insert(Feature::transformFeedback);
        shown.features.extend(has_streams.then_some(Feature::geometryStreams));
        // A descriptor begins at an aligned offset, which may lie before the binding's.
        let range = u64::from(shown.limits.max_storage_buffer_range)
            - shown.limits.min_storage_buffer_offset_alignment;
        shown.properties.extend([
            (maxTransformFeedbackStreams, if has_streams { STREAMS as u64 } else { 1 }),
            (maxTransformFeedbackBuffers, BUFFERS as u64),
            (maxTransformFeedbackBufferSize, range.max(REQUIRED_BUFFER_BYTES)),
            (maxTransformFeedbackStreamDataSize, VERTEX_BYTES),
            (maxTransformFeedbackBufferDataSize, VERTEX_BYTES),
            (maxTransformFeedbackBufferDataStride, VERTEX_BYTES),
            (transformFeedbackQueries, 1),
            (transformFeedbackStreamsLinesTriangles, has_streams.into()),
            (transformFeedbackRasterizationStreamSelect, has_streams.into()),
            (transformFeedbackDraw, self.draws_by_byte_count.into()),
        ]);
        // What tessellation captures goes through a geometry shader.
        let limits = &mut shown.limits;
        limits.max_tessellation_evaluation_output_components = (limits
            .max_geometry_input_components)
            .min(limits.max_geometry_output_components)
            .min(limits.max_tessellation_evaluation_output_components);
        if shown.has(Extension::VK_EXT_provoking_vertex) {
            shown.features.insert(KEEPS_PROVOKING);
            shown.properties.insert(transformFeedbackPreservesTriangleFanProvokingVertex, 1);
        }
        shown.hide_extension(Extension::VK_EXT_primitives_generated_query);
        shown.features.remove(&Feature::extendedDynamicState3RasterizationStream);
        raster::hide_other_primitives(shown);
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        // Zink declares the capability without looking at the feature.
        rules.module_passes.streams = request.features.contains(&Feature::geometryShader);
        let own = [Feature::transformFeedback, Feature::geometryStreams, KEEPS_PROVOKING];
        request.features.retain(|it| !own.contains(it));
        if !request.extensions.remove(&EXTENSION) {
            return rules.module_passes.streams;
        }
        request.features.insert(STORES);
        request.features.extend(self.draws_by_byte_count.then_some(FIRST_INSTANCE));
        self.shaders.enable_base_instance(request);
        if request.features.contains(&Feature::tessellationShader) {
            self.rasterizer.enable_geometry(request);
        }
        rules.storage_inputs |= Usage::INDEX_BUFFER;
        rules.job_inputs |=
            Usage::INDEX_BUFFER | Usage::INDIRECT_BUFFER | Usage::CONDITIONAL_RENDERING_EXT;
        rules.jobs_in_any_pass = true;
        rules
            .pipelines
            .push(Arc::new(Self { indexing: self.indexing.for_device(request), ..*self }));
        true
    }
}
