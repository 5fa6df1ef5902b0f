//! Whether the driver clamps a biased depth to 0 and 1 unasked. Vulkan leaves such a depth
//! undefined, even in a fixed-point attachment, so a trial has to tell.

use vkmend_policy::Driver;
use vkmend_runtime::vk::{self, Format};
use vkmend_runtime::{BiasTrial, Rules, Verdict};

/// The formats of each row have the same depths, so one trial speaks for both.
const FORMATS: [[Format; 2]; 3] = [
    [Format::D16_UNORM, Format::D16_UNORM_S8_UINT],
    [Format::D24_UNORM_S8_UINT, Format::X8_D24_UNORM_PACK32],
    [Format::D32_SFLOAT, Format::D32_SFLOAT_S8_UINT],
];

/// For each row of [`FORMATS`], one that the driver can draw into and the verdict on it.
#[derive(Clone)]
pub struct Saturation([Option<(Format, Verdict)>; 3]);

impl Saturation {
    pub fn new(driver: &Driver) -> Self {
        let attachment = vk::FormatFeatureFlags2::DEPTH_STENCIL_ATTACHMENT;
        let is_usable = |&format: &_| driver.format(format).optimal.contains(attachment);
        Self(FORMATS.map(|row| row.into_iter().find(is_usable).map(|it| (it, Verdict::default()))))
    }

    /// Has a new device run the trials, and returns what will hold its verdicts.
    pub fn ask(&self, rules: &mut Rules) -> Self {
        Self(self.0.each_ref().map(|row| {
            let (format, verdict) = (row.as_ref()?.0, Verdict::default());
            let trial = BiasTrial {
                claim: format!("saturates a biased depth in {format:?}"),
                vertex_shader: include_bytes!("saturation.spv"),
                format,
                // These take the depth to -1/2 and to 3/2.
                draws: &[(-4.0, 0.0), (4.0, 1.0)],
            };
            rules.bias_trials.push((trial, verdict.clone()));
            Some((format, verdict))
        }))
    }

    pub fn holds_for(&self, format: Format) -> bool {
        let row = FORMATS.iter().position(|row| row.contains(&format));
        row.and_then(|row| self.0[row].as_ref()).is_some_and(|(_, it)| it.has_passed())
    }
}
