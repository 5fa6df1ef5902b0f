//! What doctor says about one device.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use vkmend_policy::{Extension, Feature};

use super::{Section, rows, version};
use crate::clients::{self, Client, Verdict};
use crate::remedy::{Mended, Remedy};
use crate::requirement::{Requirement, needs};

pub fn section(title: &str, mended: &Mended) -> Section {
    let plans = &mended.plans;
    let (driver, shown) = (&plans.driver, &plans.shown);
    let clients: Vec<_> = clients::all(driver).collect();
    let gaps = gaps(mended, &clients);
    let verdicts: Vec<_> = clients.iter().map(|it| (it, it.on(driver), it.on(shown))).collect();
    let hidden = driver.extensions.keys().filter(|name| !shown.extensions.contains_key(*name));
    let hidden: Vec<_> = hidden.map(String::as_str).collect();

    let title = format!("{title}: {}, Vulkan {}", driver.name, version(driver.api_version));
    let mut lines = vec![String::new(), title];
    lines.extend(rows("What the driver lacks, by the mend that serves it", gap_rows(&gaps)));
    let without = verdict_rows(verdicts.iter().map(|(client, without, _)| (*client, without)));
    let with = verdict_rows(verdicts.iter().map(|(client, _, with)| (*client, with)));
    if with == without {
        lines.extend(rows("With or without vkmend", with));
    } else {
        lines.extend([rows("Without vkmend", without), rows("With vkmend", with)].concat());
    }
    let mut on: Vec<_> =
        plans.summaries().into_iter().filter_map(|it| Some((it.name.into(), it.how?))).collect();
    on.extend((!hidden.is_empty()).then(|| ("not shown".into(), hidden.join(", "))));
    lines.extend(rows("Mends that are on", on));

    let verdict = |verdict: &Verdict| json!({ "level": verdict.level, "held_back_by": names(&verdict.held_back_by) });
    let json = json!({
        "name": driver.name,
        "vulkan": version(driver.api_version),
        "lacks": Value::from_iter(gaps.iter().map(|(remedy, name)| {
            json!({ "name": name, "status": remedy.status(), "mend": remedy.mend() })
        })),
        "clients": Value::from_iter(verdicts.iter().map(|(client, without, with)| json!({
            "name": client.name,
            "api": client.api,
            "without": verdict(without),
            "with": verdict(with),
        }))),
        "mends": Value::from_iter(plans.summaries().iter().map(|mend| json!({
            "name": mend.name,
            "on": mend.how.is_some(),
            "how": mend.how,
        }))),
        "hidden": hidden,
    });
    Section { lines, json }
}

fn gaps(mended: &Mended, clients: &[Client]) -> BTreeSet<(Remedy, String)> {
    // No client asks for framebuffer fetch.
    let fetch = needs![
        Extension::VK_EXT_shader_tile_image,
        Feature::rasterizationOrderColorAttachmentAccess
    ];
    let asked = clients.iter().flat_map(Client::requirements).chain(fetch);
    let mut gaps: BTreeSet<_> = asked.map(|it| (mended.remedy(&it), it.to_string())).collect();
    gaps.retain(|(remedy, _)| *remedy != Remedy::Needless);
    let limits = &mended.unknown.limits;
    gaps.extend(limits.iter().map(|&limit| (Remedy::Unknown, limit.into())));
    // What has no name in Vulkan, such as 1D images, comes in the mend's own words.
    for mend in mended.plans.summaries() {
        if let Some(lack) = &mend.lack
            && mended.can_use(mend.name)
            && !gaps.iter().any(|(remedy, _)| remedy.mend() == Some(mend.name))
        {
            let remedy = if mend.how.is_some() { Remedy::Served } else { Remedy::Off };
            gaps.extend(mended.surely_lacks(mend.name).then(|| (remedy(mend.name), lack.clone())));
        }
    }
    if mended.plans.driver.refused_1d_formats.is_none() {
        gaps.insert((Remedy::Unknown, "1D images".into()));
    }
    gaps
}

fn gap_rows(gaps: &BTreeSet<(Remedy, String)>) -> Vec<(String, String)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    gaps.iter().for_each(|(remedy, name)| groups.entry(remedy).or_default().push(name.as_str()));
    let label = |remedy: Remedy| match remedy {
        Remedy::Served(mend) => mend.into(),
        Remedy::Off(mend) => format!("{mend} (off)"),
        Remedy::Unserved => "no mend".into(),
        _ => remedy.status().into(),
    };
    groups.into_iter().map(|(&remedy, names)| (label(remedy), names.join(", "))).collect()
}

fn names(requirements: &[Requirement]) -> Vec<String> {
    requirements.iter().map(ToString::to_string).collect()
}

fn verdict_rows<'a>(
    verdicts: impl Iterator<Item = (&'a Client, &'a Verdict)>,
) -> Vec<(String, String)> {
    /// The list of gaps above has them all, and so has the JSON.
    const SHOWN: usize = 3;
    let mut above = Vec::new();
    let row = |(client, verdict): (&Client, &Verdict)| {
        let reached = match verdict.level {
            None => "no",
            Some(level) if client.api.ends_with(level) => "yes",
            Some(level) => level,
        };
        let all = names(&verdict.held_back_by);
        let causes = match all.len() {
            0 => String::new(),
            2.. if all == above => ", held back by the same".into(),
            count if count <= SHOWN + 1 => format!(", held back by {}", all.join(", ")),
            count => {
                format!(", held back by {} and {} more", all[..SHOWN].join(", "), count - SHOWN)
            }
        };
        above = all;
        (format!("{}, {}", client.name, client.api), format!("{reached}{causes}"))
    };
    verdicts.map(row).collect()
}
