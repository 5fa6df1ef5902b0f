//! `vkmend check`: draws a scene for each mend on this machine's driver, and judges the result.
//!
//! This process only decides what to draw, and prints. [`process`] runs each scene in a process of
//! its own, where [`gpu`] makes a device through the layer and one of [`scenes`] draws on it.

mod gpu;
mod process;
mod scenes;

use std::time::Duration;

use clap::builder::PossibleValuesParser;
use serde_json::{Value, json};
use vkmend_policy::Settings;
use vkmend_runtime::Plans;

use self::process::{Outcome, Runner, Verdict};
use self::scenes::{Kind, Scene};
use crate::doctor::{self, probe};
use crate::output::{Failure, Result, print, print_lines};
use crate::{json, remedy};

const EXAMPLES: &str = "\
Examples:
  vkmend check
  vkmend check --json >check.json              to attach to a bug report
  vkmend check logic-op dual-source            only these scenes
  VK_MEND_COMPAT_BLEND=true vkmend check       would this setting draw right?

The exit status is 1 if a scene is wrong, fails, crashes or hangs.";

/// Draw a scene for each mend on this machine's driver, and compare it with the CPU's values
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The scenes to draw; by default all
    #[arg(value_name = "SCENE", value_parser = PossibleValuesParser::new(scenes::all().map(|it| it.name)))]
    scenes: Vec<String>,
    /// The device, as `vkmend doctor` numbers them
    #[arg(long, value_name = "NUMBER", default_value_t = 0)]
    device: usize,
    /// How long a scene may take before it counts as hung
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Print one object, for programs
    #[arg(long)]
    json: bool,
    /// Draw the one scene in this process. `check` starts itself with this.
    #[arg(long, hide = true, requires = "scenes")]
    in_process: bool,
}

/// What came of one scene.
struct Finding {
    scene: &'static Scene,
    /// Whether a mend serves the scene, and not the driver's own feature.
    is_mended: bool,
    outcome: Outcome,
    /// A setting with which the scene is right, if it is not right without.
    overrule: Option<String>,
}

pub fn run(arguments: Arguments) -> Result {
    let is_chosen = |scene: &&Scene| {
        arguments.scenes.is_empty() || arguments.scenes.iter().any(|name| name == scene.name)
    };
    let chosen: Vec<_> = scenes::all().filter(is_chosen).collect();
    if arguments.in_process {
        return process::draw_here(chosen[0], arguments.device);
    }
    let resolved = remedy::settings();
    let runner = Runner::new(arguments.device, Duration::from_secs(arguments.timeout.into()))?;
    let (driver, properties) = probe::bare_device(arguments.device)?;
    let (name, vulkan) = (driver.name.clone(), doctor::version(driver.api_version));
    let plans = Plans::new(vkmend_mends::ALL, &resolved.settings, driver);
    let say = |lines: &[String]| if arguments.json { Ok(()) } else { print_lines(lines) };
    say(&[format!("Device {}: {name}, Vulkan {vulkan}", arguments.device), String::new()])?;
    say(&Vec::from_iter(resolved.problems.iter().map(|it| format!("warning: {it}"))))?;

    let mut findings: Vec<Finding> = Vec::new();
    for scene in chosen {
        if scene.is_question() && !findings.iter().any(|it| it.scene.is_question()) {
            say(&[String::new(), "Where Vulkan is silent".into()])?;
        }
        let finding = examine(scene, &runner, &plans, &resolved.settings)?;
        say(&finding.lines())?;
        findings.push(finding);
    }
    let (questions, drawn): (Vec<_>, Vec<_>) =
        findings.iter().partition(|it| it.scene.is_question());
    if arguments.json {
        print(&json::text(&json!({
            "vkmend": env!("CARGO_PKG_VERSION"),
            "device": {
                "name": name,
                "vulkan": vulkan,
                "vendor_id": properties.vendor_id,
                "device_id": properties.device_id,
                "driver_version": properties.driver_version,
            },
            "settings": doctor::settings(&resolved).json,
            "scenes": Value::from_iter(drawn.iter().map(|it| it.json())),
            "questions": Value::from_iter(questions.iter().map(|it| it.json())),
        })))?;
    }
    match drawn.iter().filter(|it| it.outcome.verdict.is_bad()).count() {
        0 => Ok(()),
        count => Err(Failure::new(format!("{count} of {} scenes did not draw right", drawn.len()))),
    }
}

fn examine(
    scene: &'static Scene,
    runner: &Runner,
    plans: &Plans,
    settings: &Settings,
) -> Result<Finding> {
    let mends = plans.summaries();
    let is_on = mends.iter().any(|it| it.how.is_some() && it.name.replace('-', "_") == scene.mend);
    let setting = remedy::known_settings().into_iter().find(|it| it.key == scene.mend);
    let is_forced = setting.is_some_and(|it| settings.is(it, "true"));
    let needs = (scene.needs)();
    let is_claimed = !needs.is_empty() && needs.iter().all(|it| it.is_met(&plans.driver));
    let outcome = match scene.kind {
        Kind::Repair if !is_on => Outcome::new(Verdict::Skipped, "its mend is off"),
        Kind::Question { settings, .. } => runner.draw(scene, settings)?,
        _ => runner.draw(scene, &[])?,
    };
    let mut overrule = None;
    if outcome.verdict.is_bad() && !scene.is_question() {
        let forced = setting.filter(|_| !is_forced).map(|it| (it.key, "true"));
        for (key, value) in scene.overrules.iter().copied().chain(forced) {
            if runner.draw(scene, &[(key, value)])?.verdict == Verdict::Right {
                overrule = Some(format!("VK_MEND_COMPAT_{}={value}", key.to_uppercase()));
                break;
            }
        }
    }
    Ok(Finding { scene, is_mended: is_on && (is_forced || !is_claimed), outcome, overrule })
}

impl Finding {
    /// For a question, `None` if its scene could not be drawn.
    fn answer(&self) -> Option<bool> {
        matches!(self.outcome.verdict, Verdict::Right | Verdict::Wrong)
            .then_some(self.outcome.verdict == Verdict::Right)
    }

    fn lines(&self) -> Vec<String> {
        let Self { scene, outcome: Outcome { verdict, detail, .. }, .. } = self;
        let (word, text) = match (&scene.kind, self.answer()) {
            (Kind::Question { claim, .. }, Some(true)) => ("yes", claim.to_string()),
            (Kind::Question { claim, .. }, Some(false)) => ("no", claim.to_string()),
            (Kind::Question { claim, .. }, None) => ("unknown", format!("{claim}: {detail}")),
            _ if *verdict == Verdict::Skipped => (verdict.name(), detail.clone()),
            _ => {
                let by = if self.is_mended {
                    format!("the {} mend", scene.mend)
                } else {
                    "the driver's own".into()
                };
                (verdict.name(), if detail.is_empty() { by } else { format!("{by}: {detail}") })
            }
        };
        let width = scenes::all().map(|it| it.name.len()).max().unwrap_or(0);
        let mut lines = vec![format!("  {:width$}  {word:7}  {text}", scene.name)];
        let advice = |setting| format!("  {:width$}  {:7}  it is right with {setting}", "", "");
        lines.extend(self.overrule.iter().map(advice));
        lines
    }

    fn json(&self) -> Value {
        let Self { scene, outcome: Outcome { verdict, detail, log }, .. } = self;
        let mut object =
            json!({ "name": scene.name, "verdict": verdict.name(), "detail": detail, "log": log });
        if let Kind::Question { claim, .. } = scene.kind {
            (object["claim"], object["answer"]) = (claim.into(), self.answer().into());
        } else {
            (object["mend"], object["mended"]) = (scene.mend.into(), self.is_mended.into());
            object["right_with"] = self.overrule.clone().into();
        }
        object
    }
}
