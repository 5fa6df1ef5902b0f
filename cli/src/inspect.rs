//! `vkmend inspect`: the library's report on each module, as text or JSON.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use vkmend::inspect::{EntryPoint, Feature, Limits, Location, Report, Sampling};
use vkmend::pairs::{Pair, Resource};
use vkmend_policy::Driver;

use crate::json;
use crate::options::{Gather, offsets};
use crate::output::{Failure, Result, print, print_lines, table};
use crate::remedy::{self, Mended, Remedy};
use crate::requirement::Requirement;
use crate::shader::Shader;

const EXAMPLES: &str = "\
Examples:
  vkmend inspect shaders/*.spv
  vkmend inspect --report phone.json shaders/*.spv
  vkmend inspect --gather-extended --gather-offsets=-32:31 shadow.spv
  vkmend inspect --json shader.spv | jq '.entry_points[].pairs'";

/// Show a module's entry points, the features and mends it needs, its texture and sampler pairs, and its faults
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// SPIR-V binaries
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print an object for one file, an array of them for several
    #[arg(long)]
    json: bool,
    /// A gpuinfo.org report, or a profile from `vulkaninfo --json`: say what that device lacks
    #[arg(long, value_name = "FILE", help_heading = "The driver")]
    #[arg(conflicts_with_all = ["gather_extended", "gather_offsets", "texel_offsets"])]
    report: Option<PathBuf>,
    #[command(flatten)]
    gather: Gather,
    /// The driver's minTexelOffset and maxTexelOffset
    #[arg(long, value_name = "MIN:MAX", default_value = "-8:7", value_parser = offsets)]
    #[arg(allow_hyphen_values = true, help_heading = "The driver")]
    texel_offsets: (i32, i32),
}

pub fn run(arguments: Arguments) -> Result {
    let (min_texel_offset, max_texel_offset) = arguments.texel_offsets;
    let read = |path: &PathBuf| Mended::from_report(path, &remedy::settings().settings);
    let device = arguments.report.as_ref().map(read).transpose()?;
    let device = device.as_ref();
    let limits = match device {
        Some(device) => limits_of(&device.plans.driver),
        None => Limits { gather: arguments.gather.driver(), min_texel_offset, max_texel_offset },
    };
    let inspect = |path: &Path| {
        vkmend::inspect(&Shader::read(path)?.words, &limits).map_err(|e| Failure::at(path, e))
    };
    if let [path] = &arguments.files[..] {
        let report = inspect(path)?;
        return match arguments.json {
            true => print(&json::text(&json::report(path, &report, device))),
            false => print_lines(&describe(path, &report, device)),
        };
    }

    let (mut objects, mut failed) = (Vec::new(), 0);
    for path in &arguments.files {
        match inspect(path) {
            Ok(report) if arguments.json => objects.push(json::report(path, &report, device)),
            Ok(report) => {
                print_lines(&[describe(path, &report, device), vec![String::new()]].concat())?
            }
            Err(failure) => {
                failure.report();
                failed += 1;
                objects.push(json!({ "file": path.to_string_lossy(), "error": failure.message }));
            }
        }
    }
    if arguments.json {
        print(&json::text(&Value::Array(objects)))?;
    }
    match failed {
        0 => Ok(()),
        _ => Err(Failure::new(format!("cannot read {failed} of {} files", arguments.files.len()))),
    }
}

fn limits_of(driver: &Driver) -> Limits {
    let signed = |limit: u32| limit.try_into().unwrap_or(i32::MAX);
    Limits {
        gather: vkmend::gather::Driver {
            extended: driver.has(vkmend_policy::Feature::shaderImageGatherExtended),
            min_offset: driver.limits.min_texel_gather_offset,
            max_offset: signed(driver.limits.max_texel_gather_offset),
        },
        min_texel_offset: driver.limits.min_texel_offset,
        max_texel_offset: signed(driver.limits.max_texel_offset),
    }
}

fn feature(feature: &Feature, device: Option<&Mended>) -> Vec<String> {
    let requirement = Requirement::Capability(feature.name);
    let verdict = device.map(|device| {
        let name = &device.plans.driver.name;
        match device.remedy(&requirement) {
            Remedy::Needless => format!("    {name} has it"),
            Remedy::Served(mend) => format!("    {name} lacks it; {mend} serves it"),
            Remedy::Off(mend) => format!("    {name} lacks it; {mend} would serve it, but is off"),
            Remedy::Unserved => format!("    {name} lacks it, and no mend serves it"),
            Remedy::Unknown => format!("    unknown: the report of {name} does not tell"),
        }
    });
    [format!("  uses {requirement}: {}", feature.reason)].into_iter().chain(verdict).collect()
}

fn describe(path: &Path, report: &Report, device: Option<&Mended>) -> Vec<String> {
    let (major, minor) = report.version;
    let mut lines = vec![format!("{}: SPIR-V {major}.{minor}", path.display())];
    lines.extend(report.features.iter().flat_map(|it| feature(it, device)));
    // Without a report, only a version of Vulkan is known to be nothing that a mend serves.
    let is_settled = |feature: &Feature| match device {
        Some(device) => device.remedy(&Requirement::Capability(feature.name)) == Remedy::Needless,
        None => feature.name.starts_with("VK_VERSION_"),
    };
    if report.needs.is_empty() && report.features.iter().all(is_settled) {
        lines.push("  needs no mend".into());
    }
    for need in &report.needs {
        lines.push(format!("  needs {}: {}", need.pass, need.reason));
        lines
            .extend(need.refusal.iter().map(|refusal| format!("    and cannot get it: {refusal}")));
    }
    for finding in &report.findings {
        lines.push(format!("  {}: {finding}", finding.check.name()));
        let text = finding.source.as_ref().and_then(|source| source.text.as_ref());
        lines.extend(text.map(|text| format!("    {}", text.trim().replace('\t', " "))));
    }
    lines.extend(report.entry_points.iter().flat_map(entry_point));
    lines
}

fn entry_point(entry: &EntryPoint) -> Vec<String> {
    // Vertex inputs and fragment outputs are not interpolated, and `smooth` there would mislead.
    let inputs = entry.inputs.iter().map(|input| location("in", input, entry.stage != "vertex"));
    let outputs = entry.outputs.iter().map(|out| location("out", out, entry.stage != "fragment"));
    let mut lines = vec![format!("  {} entry point {}", entry.stage, entry.name)];
    lines.extend(table(4, &inputs.chain(outputs).collect::<Vec<_>>()));
    lines.extend(entry.pairs.iter().map(|Pair { texture, sampler }| match sampler {
        Some(sampler) if sampler == texture => {
            format!("    combined sampler {}", resource(texture))
        }
        Some(sampler) => {
            format!("    texture {} with sampler {}", resource(texture), resource(sampler))
        }
        None => format!("    texture {} with no sampler", resource(texture)),
    }));
    lines
}

fn location(direction: &str, location: &Location, interpolated: bool) -> [String; 5] {
    let mut place = format!("location {}", location.location);
    for (name, number) in [("component", location.component), ("index", location.index)] {
        if number != 0 {
            place += &format!(" {name} {number}");
        }
    }
    let mut interpolation = location.interpolation.name().to_owned();
    if location.sampling != Sampling::Center {
        interpolation += &format!(" {}", location.sampling.name());
    } else if !interpolated && location.interpolation == vkmend::inspect::Interpolation::Smooth {
        interpolation.clear();
    }
    [direction.into(), place, location.type_name.clone(), location.name.clone(), interpolation]
}

fn resource(Resource { set, binding, name }: &Resource) -> String {
    let name = name.as_ref().map(|name| format!("{name} ")).unwrap_or_default();
    format!("{name}(set {set}, binding {binding})")
}
