//! The JSON that `inspect --json` and `rewrite --map` write. docs/command.md describes it.

use std::path::Path;

use serde_json::{Value, json};
use vkmend::combine_samplers::Combined;
use vkmend::inspect::{Location, Report};
use vkmend::pairs::{Pair, Resource};

use crate::remedy::{Mended, Remedy};
use crate::requirement::Requirement;

pub fn text(value: &Value) -> String {
    format!("{value:#}\n")
}

fn each<T>(items: &[T], value: impl Fn(&T) -> Value) -> Value {
    items.iter().map(value).collect()
}

pub fn report(file: &Path, report: &Report, device: Option<&Mended>) -> Value {
    json!({
        "file": file.to_string_lossy(),
        "version": format!("{}.{}", report.version.0, report.version.1),
        "entry_points": each(&report.entry_points, |entry| json!({
            "name": entry.name,
            "stage": entry.stage,
            "pairs": each(&entry.pairs, pair),
            "inputs": each(&entry.inputs, location),
            "outputs": each(&entry.outputs, location),
        })),
        "features": each(&report.features, |feature| {
            let requirement = Requirement::Capability(feature.name);
            let remedy = device.map(|device| device.remedy(&requirement));
            json!({
                "name": requirement.to_string(),
                "reason": feature.reason,
                "status": remedy.map(Remedy::status),
                "mend": remedy.and_then(Remedy::mend),
            })
        }),
        "needs": each(&report.needs, |need| json!({
            "pass": need.pass.name(),
            "reason": need.reason,
            "refusal": need.refusal,
        })),
        "findings": each(&report.findings, |finding| json!({
            "check": finding.check.name(),
            "message": finding.message,
            "instruction": finding.instruction,
            "word": finding.word,
            "source": finding.source.as_ref().map(|source| json!({
                "file": source.file,
                "line": source.line,
                "text": source.text,
            })),
        })),
    })
}

pub fn map(file: &Path, combined: &[Combined]) -> Value {
    let entry = |combined: &Combined| {
        let mut entry = pair(&combined.pair);
        entry["set"] = combined.set.into();
        entry["binding"] = combined.binding.into();
        entry["name"] = combined.name.as_str().into();
        entry["textures"] = combined.textures.into();
        entry["samplers"] = combined.samplers.into();
        entry
    };
    json!({ "file": file.to_string_lossy(), "combined": each(combined, entry) })
}

/// Names stand beside the two addresses, so that an address compares equal to one written by hand.
fn pair(Pair { texture, sampler }: &Pair) -> Value {
    let address = |resource: &Resource| json!({ "set": resource.set, "binding": resource.binding });
    json!({
        "texture": address(texture),
        "texture_name": texture.name,
        "sampler": sampler.as_ref().map(address),
        "sampler_name": sampler.as_ref().and_then(|sampler| sampler.name.as_ref()),
    })
}

fn location(location: &Location) -> Value {
    json!({
        "location": location.location,
        "component": location.component,
        "index": location.index,
        "name": location.name,
        "type": location.type_name,
        "interpolation": location.interpolation.name(),
        "sampling": location.sampling.name(),
    })
}
