//! `VK_EXT_depth_clip_enable`, and `depthClamp` where that is missing too.

use std::sync::Arc;

use vkmend::Options;
use vkmend::depth_clip::{self as pass, Bias, Method, Range};
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Settings};
use vkmend_runtime::draw::{Call, Change, Viewport};
use vkmend_runtime::vk::{self, DynamicState, ShaderStageFlags as Stages};
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Recorder, Request, Resolved,
    Rules, Services, State,
};

use crate::raster::{self, Rasterizer};

const DEPTH_CLIP: Setting = Setting::switch("depth_clip");
const EXTENSION: &str = "VK_EXT_depth_clip_enable";
const CLIP: &str = "depthClipEnable";
const CLAMP: &str = "depthClamp";

/// The key of the variant for draws whose bias may leave the viewport's range.
const BIASED: &[u64] = &[1];

pub const MEND: Mend = Mend { name: "depth-clip", settings: &[DEPTH_CLIP], totals: &[], plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacking = [(CLIP, EXTENSION), (CLAMP, CLAMP)].into_iter();
    let lacking: Vec<_> = lacking.filter(|it| !driver.has_feature(it.0)).map(|it| it.1).collect();
    let lack = (!lacking.is_empty()).then(|| lacking.join(" and "));
    let driver_clamps = driver.has_feature(CLAMP) && !settings.is(&DEPTH_CLIP, "true");
    let offer = DepthClip { driver_clamps, rasterizer: Rasterizer::new(driver) };
    let is_on = settings.is_on(&DEPTH_CLIP, lack.is_some());
    Plan { offer: is_on.then(|| Box::new(offer) as _), lack, ..Plan::default() }
}

#[derive(Clone, Copy)]
struct DepthClip {
    driver_clamps: bool,
    rasterizer: Rasterizer,
}

impl Offer for DepthClip {
    fn how(&self) -> String {
        match self.driver_clamps {
            true => "the driver clips or clamps, and shaders do the rest".into(),
            false => "fragment shaders work out and clamp unclipped depths".into(),
        }
    }

    fn services(&self) -> Services {
        Services::DESCRIPTORS
    }

    fn show(&self, shown: &mut Driver) {
        shown.offer_extension(EXTENSION, vk::EXT_DEPTH_CLIP_ENABLE_SPEC_VERSION);
        shown.features.extend([CLIP, CLAMP]);
        raster::hide_other_stages(shown);
        raster::hide_other_depths(shown);
        if !self.driver_clamps {
            shown.hide_extension("VK_EXT_depth_bias_control");
        }
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        request.features.remove(CLIP);
        let clips = request.extensions.remove(EXTENSION);
        let clamps = !self.driver_clamps && request.features.remove(CLAMP);
        if clips || clamps {
            request.features.extend(self.driver_clamps.then_some(CLAMP));
            self.rasterizer.enable(request);
            rules.pipelines.push(Arc::new(*self));
        }
        clips || clamps
    }
}

impl PipelineRules for DepthClip {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let (clips, clamps) = raster::clips_and_clamps(pipeline.state());
        let last = raster::vertex_stages(pipeline).pop();
        let last = last.filter(|_| raster::rasterizes(pipeline.state()));
        let (method, awaits_bias) = match last {
            Some(last) => self.choose(pipeline, last, key == BIASED)?,
            None => (None, false),
        };
        if self.driver_refuses(pipeline.state()) {
            let state = pipeline.state_mut();
            let driver_clamps = self.driver_clamps && (!clips || method == Some(Method::Clip));
            (state.depth_clip, state.rasterization.depth_clamp_enable) =
                (None, driver_clamps.into());
        }
        let unclip = !clips && !self.driver_clamps;
        let Some(last) = last.filter(|_| unclip || method.is_some() || awaits_bias) else {
            return Ok(None);
        };
        let viewports = match unclip || method.is_some() {
            true => self.rewrite(pipeline, last, method, unclip)?,
            false => 0,
        };
        let draws =
            Depths { method, awaits_bias, clamps, viewports, format: pipeline.formats().depth };
        let has_data = method.is_some_and(|method| method != Method::Clip);
        Ok((has_data || awaits_bias).then(|| Box::new(draws) as _))
    }

    fn driver_refuses(&self, state: &State) -> bool {
        let clamps = state.rasterization.depth_clamp_enable != vk::FALSE;
        state.depth_clip.is_some() || clamps && !self.driver_clamps
    }
}

impl DepthClip {
    /// What the shaders must do, and whether a draw's bias may yet call for more.
    fn choose(
        &self,
        pipeline: &Editor,
        last: Stages,
        is_biased: bool,
    ) -> Result<(Option<Method>, bool), Failure> {
        let (state, tests) = (pipeline.state(), raster::tests_depth(pipeline));
        let is_whole = !state.has_dynamic_viewports() && state.viewports.iter().all(has_all_depths);
        let method = match raster::clips_and_clamps(state) {
            (false, _) if !self.driver_clamps => {
                let matters =
                    tests || raster::ask(pipeline, Stages::FRAGMENT, |it| it.reads_depth())?;
                matters.then_some(Method::Compute)
            }
            (false, false) if tests && !is_whole => Some(Method::Remap),
            (true, true) if tests => {
                let may_replace = vkmend::raster::may_replace_depth;
                if raster::ask_if(pipeline, Stages::FRAGMENT, may_replace, |it| {
                    it.replaces_depth()
                })? {
                    return Ok((Some(Method::Clamp), false));
                }
                let is_fixed_point = resolution(pipeline.formats().depth).is_some();
                if !raster::may_bias(state) || is_fixed_point && is_whole {
                    return Ok((None, false));
                }
                // No pipeline may be bound during transform feedback.
                let can_wait = !is_biased
                    && (state.is_dynamic(DynamicState::DEPTH_BIAS_ENABLE)
                        || is_fixed_point && state.has_dynamic_viewports())
                    && pipeline.can_have_variants()
                    && !raster::ask(pipeline, last, |it| Ok(it.captures()))?;
                if can_wait {
                    return Ok((None, true));
                }
                Some(if self.driver_clamps { Method::Clip } else { Method::Compute })
            }
            _ => None,
        };
        Ok((method, false))
    }

    /// Returns how many viewports the shaders choose from.
    fn rewrite(
        &self,
        pipeline: &mut Editor,
        last: Stages,
        method: Option<Method>,
        unclip: bool,
    ) -> Result<u32, Failure> {
        let index =
            raster::ask_if(pipeline, last, vkmend::viewports::needed, vkmend::viewports::uses)?;
        let viewports = match pipeline.state().viewport.viewport_count {
            _ if !index.writes => 1,
            0 => self.rasterizer.limits().max_viewports,
            count => count,
        };
        let carries = matches!(method, Some(Method::Clip | Method::Compute));
        let in_fragments = carries || method == Some(Method::Clamp);
        let fragments = in_fragments.then(|| self.rasterizer.fragments(pipeline)).transpose()?;
        let moves = unclip || method != Some(Method::Clamp);
        let copies = moves && raster::ask(pipeline, last, |it| Ok(it.captures_position()))?;
        let count = u32::from(carries) + u32::from(copies);
        let location =
            self.rasterizer.free_locations(pipeline, (last, Some(Stages::FRAGMENT)), count)?;
        let readers = match method {
            Some(Method::Clamp | Method::Compute) => Some(Stages::FRAGMENT),
            Some(Method::Remap) => Some(last),
            _ => None,
        };
        let data =
            readers.map(|it| pipeline.draw_data(it, pass::data_bytes(viewports))).transpose()?;
        for kind in [last, Stages::FRAGMENT] {
            let depth_clip = raster::entry(pipeline, kind).map(|entry| pass::Options {
                entry,
                method,
                unclip,
                location: carries.then_some(location),
                capture: copies.then_some(location + u32::from(carries)),
                data,
                viewports: (viewports > 1).then_some(viewports),
                fragments,
            });
            self.rasterizer.rewrite(
                pipeline,
                kind,
                &Options { depth_clip, ..Options::default() },
            )?;
        }
        if method == Some(Method::Remap) {
            pipeline.state_mut().viewports.iter_mut().for_each(|it| *it = with_all_depths(*it));
        }
        Ok(viewports)
    }
}

fn has_all_depths(viewport: &vk::Viewport) -> bool {
    raster::depths(viewport) == [0.0, 1.0]
}

fn with_all_depths(viewport: vk::Viewport) -> vk::Viewport {
    viewport.min_depth(0.0).max_depth(1.0)
}

/// The unit of a fixed-point format's bias: the greatest that Vulkan allows, which outweighs rounding.
fn resolution(format: vk::Format) -> Option<f32> {
    use vk::Format as F;
    match format {
        F::D16_UNORM | F::D16_UNORM_S8_UINT => Some(2f32.powi(-15)),
        F::X8_D24_UNORM_PACK32 | F::D24_UNORM_S8_UINT => Some(2f32.powi(-23)),
        _ => None,
    }
}

/// Tells the shaders of each draw's depth ranges and bias.
struct Depths {
    method: Option<Method>,
    awaits_bias: bool,
    clamps: bool,
    viewports: u32,
    format: vk::Format,
}

impl Depths {
    fn bias(&self, state: Resolved) -> Option<Bias> {
        let it = state.of(DynamicState::DEPTH_BIAS).rasterization;
        let (factor, slope) = (it.depth_bias_constant_factor, it.depth_bias_slope_factor);
        let is_on = state.of(DynamicState::DEPTH_BIAS_ENABLE).rasterization.depth_bias_enable != 0;
        let (constant, relative) = match resolution(self.format) {
            Some(step) => (factor * step, 0.0),
            None => (0.0, factor * f32::EPSILON),
        };
        let limits = match it.depth_bias_clamp {
            most if most > 0.0 => [f32::MIN, most],
            least if least < 0.0 => [least, f32::MAX],
            _ => [f32::MIN, f32::MAX],
        };
        let is_biased = is_on && (factor != 0.0 || slope != 0.0);
        is_biased.then_some(Bias { constant, relative, slope, limits })
    }
}

impl DrawRules for Depths {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let state = recorder.state();
        let (bias, all) = (self.bias(state), state.viewports());
        // A fixed-point attachment itself holds a depth between 0 and 1.
        let is_held = || resolution(self.format).is_some() && all.iter().all(has_all_depths);
        let needs_variant = self.awaits_bias && bias.is_some() && !is_held();
        if self.awaits_bias && !needs_variant {
            return recorder.draw(call);
        }
        let ranges = all.iter().map(|it| Range {
            scale: it.max_depth - it.min_depth,
            offset: it.min_depth,
            limits: if self.clamps { raster::depths(it) } else { [0.0, 1.0] },
        });
        let data = pass::data(bias.unwrap_or_default(), ranges);
        if self.method == Some(Method::Remap) && state.pipeline.has_dynamic_viewports() {
            let used = all.iter().take(self.viewports as usize);
            let whole: Vec<_> = used.map(|&it| Viewport(with_all_depths(it))).collect();
            (0..).zip(whole).for_each(|(at, it)| recorder.change(Change::Viewport(at, it)));
        }
        if needs_variant {
            recorder.use_variant(BIASED)?;
        }
        recorder.set_data(&data);
        recorder.draw(call)
    }
}
