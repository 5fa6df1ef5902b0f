//! What each draw needs: a variant, and its depth ranges and bias as data.

use vkmend::depth_clip::{self as pass, Bias, Method, Range};
use vkmend_runtime::draw::{Call, Change, Viewport};
use vkmend_runtime::format::{FormatFacts, Numeric};
use vkmend_runtime::vk::{self, DynamicState};
use vkmend_runtime::{DrawRules, Failure, Recorder, Resolved};

use crate::inexact;
use crate::raster::{self, clipper};

/// The bit in the key of the variant for draws whose bias may leave the viewport's range.
pub const BIASED: u64 = 1;

pub fn has_all_depths(viewport: &vk::Viewport) -> bool {
    raster::depths(viewport) == [0.0, 1.0]
}

pub fn with_all_depths(viewport: vk::Viewport) -> vk::Viewport {
    viewport.min_depth(0.0).max_depth(1.0)
}

/// The unit of a fixed-point format's bias: the greatest that Vulkan allows, which outweighs rounding.
fn resolution(format: vk::Format) -> Option<f32> {
    let FormatFacts { numeric, depth_bits, .. } = *FormatFacts::of(format);
    (numeric == Numeric::Unorm && depth_bits != 0).then(|| 2f32.powi(1 - i32::from(depth_bits)))
}

/// Tells the shaders of each draw's depth ranges and bias.
pub struct Depths {
    pub method: Option<Method>,
    /// Only the [`BIASED`] variant has a method.
    pub awaits_bias: bool,
    /// The driver keeps a biased depth between 0 and 1, which is all that such a range needs.
    pub saturates: bool,
    pub follows_topology: bool,
    /// Early tests take the driver's biased depth, which nothing clamps.
    pub leaves_bias_unclamped: bool,
    pub clamps: bool,
    pub viewports: u32,
    pub format: vk::Format,
}

impl Depths {
    pub fn are_needed(&self) -> bool {
        matches!(self.method, Some(Method::Clamp | Method::Remap | Method::Compute))
            || self.awaits_bias
            || self.follows_topology
            || self.leaves_bias_unclamped
    }

    fn bias(&self, state: Resolved) -> Option<Bias> {
        let it = state.of(DynamicState::DEPTH_BIAS).rasterization;
        let (factor, slope) = (it.depth_bias_constant_factor, it.depth_bias_slope_factor);
        let is_on = state.of(DynamicState::DEPTH_BIAS_ENABLE).rasterization.depth_bias_enable;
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
        let used = || all.iter().take(self.viewports as usize);
        let leaves_range = bias.is_some() && !(self.saturates && used().all(has_all_depths));
        if self.leaves_bias_unclamped && leaves_range {
            recorder.warn_inexact(&inexact::EARLY_TESTS);
        }
        if self.awaits_bias && !leaves_range {
            return recorder.draw(call);
        }
        let key = if self.awaits_bias { BIASED } else { 0 }
            | if self.follows_topology { clipper::topology_key(state) } else { 0 };
        let ranges = all.iter().map(|it| Range {
            scale: it.max_depth - it.min_depth,
            offset: it.min_depth,
            limits: if self.clamps { raster::depths(it) } else { [0.0, 1.0] },
        });
        let data = pass::data(bias.unwrap_or_default(), ranges);
        if self.method == Some(Method::Remap) && state.pipeline.has_dynamic_viewports() {
            let whole: Vec<_> = used().map(|&it| Viewport(with_all_depths(it))).collect();
            (0..).zip(whole).for_each(|(at, it)| recorder.change(Change::Viewport(at, it)));
        }
        if key != 0 {
            recorder.use_variant(&[key])?;
        }
        recorder.set_data(&data);
        recorder.draw(call)
    }
}
