//! `multiDrawIndirect`: several indirect draws become a loop that keeps `DrawIndex`.

use std::sync::Arc;

use vkmend::cut::Piece;
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Settings};
use vkmend_runtime::draw::Call;
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Recorder, Request, Rules,
    Services,
};

use crate::pieces;

const MULTI_DRAW: Setting = Setting::switch("multi_draw");
const FEATURE: Feature = Feature::multiDrawIndirect;
/// The least that Vulkan allows with the feature.
const MAX_DRAWS: u32 = 65535;
/// Each has draws that the layer cannot count or take apart.
const HIDDEN: [Extension; 4] = [
    Extension::VK_AMD_draw_indirect_count,
    Extension::VK_KHR_draw_indirect_count,
    Extension::VK_EXT_mesh_shader,
    Extension::VK_NV_mesh_shader,
];
const LOOPS: &str = "indirect draws taken apart";

pub const MEND: Mend = Mend { name: "multi-draw", settings: &[MULTI_DRAW], totals: &[LOOPS], plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lack = (!driver.has(FEATURE)).then(|| FEATURE.into());
    Plan {
        offer: settings.is_on(&MULTI_DRAW, lack.is_some()).then(|| Box::new(MultiDraw) as _),
        lack,
        ..Plan::default()
    }
}

struct MultiDraw;

impl Offer for MultiDraw {
    fn how(&self) -> String {
        "several indirect draws become a loop".into()
    }

    fn services(&self) -> Services {
        Services::DESCRIPTORS
    }

    fn show(&self, shown: &mut Driver) {
        shown.features.insert(FEATURE);
        shown.limits.max_draw_indirect_count = MAX_DRAWS;
        HIDDEN.into_iter().for_each(|name| shown.hide_extension(name));
        shown.features.remove(&Feature::drawIndirectCount);
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        let is_enabled = request.features.remove(&FEATURE);
        rules.pipelines.extend(is_enabled.then(|| Arc::new(Self) as _));
        is_enabled
    }
}

impl PipelineRules for MultiDraw {
    fn edit(
        &self,
        pipeline: &mut Editor,
        _key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        if pieces::vertex_uses(pipeline)?.draw_index {
            pieces::correct_built_ins(pipeline)?;
        }
        Ok(Some(Box::new(Loop)))
    }
}

struct Loop;

impl DrawRules for Loop {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let indirect = match call {
            Call::Indirect(indirect) if indirect.count > 1 => indirect,
            _ => return recorder.draw(call),
        };
        recorder.count(LOOPS);
        (0..indirect.count).try_for_each(|index| {
            recorder.set_data(&Piece { draw_index: index as i32, ..Piece::default() }.words());
            recorder.draw(&Call::Indirect(indirect.nth(index)))
        })
    }

    fn is_only_for_multi_indirect_or_byte_count(&self) -> bool {
        true
    }
}
