//! `shaderInt64`, which DXVK 3 requires: each 64-bit integer becomes a pair of words.

use std::sync::Arc;

use vkmend::Options;
use vkmend::int64 as pass;
use vkmend::robustness::Binding;
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Property, Settings};
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Request, Rules, Services, Stage,
    vk,
};

const INT64: Setting = Setting::switch("int64");

pub const MEND: Mend = Mend { name: "int64", settings: &[INT64], totals: &[], plan };

/// A vector becomes an array with a stride of 8 bytes, which a uniform buffer needs this for.
const LAYOUT: (Extension, Feature) =
    (Extension::VK_KHR_uniform_buffer_standard_layout, Feature::uniformBufferStandardLayout);

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacks = !driver.has(Feature::shaderInt64);
    let is_on = settings.is_on(&INT64, lacks) && driver.has(LAYOUT.1);
    let offer = Int64 { has_extension: driver.has(LAYOUT.0) };
    Plan {
        lack: lacks.then(|| "shaderInt64".into()),
        offer: is_on.then(|| Box::new(offer) as _),
        ..Plan::default()
    }
}

#[derive(Clone, Copy)]
struct Int64 {
    has_extension: bool,
}

impl Offer for Int64 {
    fn how(&self) -> String {
        "64-bit integers become pairs of words".into()
    }

    fn services(&self) -> Services {
        Services::PIPELINES
    }

    fn show(&self, shown: &mut Driver) {
        use Extension::*;
        shown.features.insert(Feature::shaderInt64);
        // No pair of words is atomic. The layer does not see the specialization of a pipeline that
        // traces rays, and only the KHR extension casts a pair to an address.
        let hidden = [
            VK_KHR_shader_atomic_int64,
            VK_EXT_shader_image_atomic_int64,
            VK_KHR_ray_tracing_pipeline,
            VK_EXT_buffer_device_address,
        ];
        // Each has instructions that take 64-bit integers, and that the pass does not know.
        let unknown = [
            VK_AMD_gcn_shader,
            VK_AMD_shader_ballot,
            VK_AMD_shader_trinary_minmax,
            VK_ARM_tensors,
            VK_EXT_shader_64bit_indexing,
            VK_EXT_shader_long_vector,
            VK_EXT_shader_subgroup_partitioned,
            VK_INTEL_shader_integer_functions2,
            VK_KHR_cooperative_matrix,
            VK_NV_cooperative_matrix,
            VK_NV_cooperative_vector,
            VK_NV_shader_subgroup_partitioned,
        ];
        hidden.into_iter().chain(unknown).for_each(|name| shown.hide_extension(name));
        let partitioned = u64::from(vk::SubgroupFeatureFlags::PARTITIONED_NV.as_raw());
        for name in [Property::supportedOperations, Property::subgroupSupportedOperations] {
            shown.properties.entry(name).and_modify(|it| *it &= !partitioned);
        }
        for feature in [Feature::shaderBufferInt64Atomics, Feature::shaderSharedInt64Atomics] {
            shown.features.remove(&feature);
        }
        // Only a 64-bit input can read such an attribute.
        let formats = vk::Format::R64_UINT..=vk::Format::R64G64B64A64_SINT;
        for (format, features) in shown.formats.range_mut(formats) {
            let is_float = (format.as_raw() - vk::Format::R64_UINT.as_raw()) % 3 == 2;
            if !is_float {
                features.buffer &= !vk::FormatFeatureFlags2::VERTEX_BUFFER;
            }
        }
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        if !request.features.remove(&Feature::shaderInt64) {
            return false;
        }
        request.extensions.extend(self.has_extension.then_some(LAYOUT.0));
        request.features.insert(LAYOUT.1);
        rules.module_passes.int64 =
            Some(pass::Options { unless_specialized: true, ..Default::default() });
        rules.pipelines.push(Arc::new(*self));
        true
    }
}

/// The pass's options, if the pipeline gives a 64-bit value to a stage that has such integers.
fn specialized(stage: &Stage) -> Option<pass::Options> {
    let constant = pass::needed(stage.words()).then(|| stage.constants())?;
    let has_wide = constant.windows(2).any(|pair| pair[0][0] == pair[1][0]);
    has_wide.then_some(pass::Options { constant, unless_specialized: false })
}

impl PipelineRules for Int64 {
    fn edit(
        &self,
        pipeline: &mut Editor,
        _: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let stages = pipeline.stages().iter();
        let stages: Vec<_> = stages.filter_map(|it| Some((it.kind, specialized(it)?))).collect();
        for (kind, own) in stages {
            pipeline.rewrite(kind, &Options { int64: Some(own), ..Options::default() })?;
        }
        Ok(None)
    }

    /// Only a module that depends on specialization still has such integers. Their defaults
    /// serve every pipeline that gives them no values.
    fn placeholder_passes(&self, words: &[u32], passes: &mut Options) {
        passes.int64 = pass::needed(words).then(Default::default);
    }

    fn compute(&self, stage: &Stage, _: &[Binding], passes: &mut Options) {
        passes.int64 = specialized(stage);
    }
}
