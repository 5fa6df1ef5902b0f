//! Options as the command spells them. The command's tests check that it reads them back.

use crate::fetch::{Attachment, Input};
use crate::{Options, Pass, cut};

impl Options {
    /// The arguments of `vkmend rewrite` that mean these options. They are not quoted for a shell,
    /// and an entry point's name may hold any character.
    pub fn arguments(&self) -> Vec<String> {
        let passes = [
            (self.lower_1d, Pass::Lower1d),
            (self.fetch.is_some(), Pass::Fetch),
            (self.gather.is_some(), Pass::Gather),
            (self.flat, Pass::Flat),
            (self.combine_samplers, Pass::CombineSamplers),
            (self.cut.is_some(), Pass::Cut),
        ];
        let names: Vec<_> = passes.iter().filter(|(on, _)| *on).map(|(_, p)| p.name()).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(",") };
        let mut arguments = vec![format!("--pass={names}")];
        if let Some(fetch) = &self.fetch {
            arguments.extend(fetch.inout.then(|| "--inout".into()));
            match fetch.inputs.as_deref() {
                Some([]) => arguments.push("--no-fetch-inputs".into()),
                inputs => arguments.extend(inputs.into_iter().flatten().map(fetch_input)),
            }
        }
        if let Some(gather) = &self.gather {
            arguments.extend(gather.extended.then(|| "--gather-extended".into()));
            arguments.push(format!("--gather-offsets={}:{}", gather.min_offset, gather.max_offset));
        }
        if let Some(cut::Options { stage, entry_point, set, binding, offset, select }) = &self.cut {
            let stage = if *stage == cut::Stage::Vertex { "vertex" } else { "fragment" };
            arguments.push(format!("--cut={stage}:{set}:{binding}"));
            arguments.push(format!("--cut-entry-point={entry_point}"));
            arguments.extend((*offset != 0).then(|| format!("--cut-offset={offset}")));
            arguments.extend(select.then(|| "--cut-select".into()));
        }
        arguments
    }
}

fn fetch_input(&Input { attachment, set, binding, index, multisampled }: &Input) -> String {
    let attachment = match attachment {
        Attachment::Color(location) => format!("color{location}"),
        other => other.to_string(),
    };
    let index = index.map_or("none".into(), |index| index.to_string());
    let samples = if multisampled { ":multisampled" } else { "" };
    format!("--fetch-input={attachment}:{set}:{binding}:{index}{samples}")
}
