//! The flags that are not spelled `--PASS-FIELD`: those of `fetch`, `gather` and `cut`.

use super::{Fields, Flag, Flags, Given, Value, record};
use crate::fetch::{self, Attachment, Input};
use crate::{Stage, cut, gather};

impl Value for Input {
    fn shape() -> String {
        "ATTACHMENT:SET:BINDING:INDEX[:multisampled]".into()
    }

    fn write_fields(&self, fields: &mut Vec<String>) {
        self.attachment.write_fields(fields);
        [self.set, self.binding].write_fields(fields);
        self.index.write_fields(fields);
        fields.extend(self.multisampled.then(|| "multisampled".into()));
    }

    fn read_fields(fields: &mut Fields) -> Option<Self> {
        Some(Input {
            attachment: Value::read_fields(fields)?,
            set: Value::read_fields(fields)?,
            binding: Value::read_fields(fields)?,
            index: Value::read_fields(fields)?,
            multisampled: fields.next_if_eq(&"multisampled").is_some(),
        })
    }
}

impl Value for Attachment {
    fn shape() -> String {
        "colorN|depth|stencil".into()
    }

    fn write_fields(&self, fields: &mut Vec<String>) {
        fields.push(self.to_string().replace(' ', ""));
    }

    fn read_fields(fields: &mut Fields) -> Option<Self> {
        Some(match fields.next()? {
            "depth" => Attachment::Depth,
            "stencil" => Attachment::Stencil,
            color => Attachment::Color(color.strip_prefix("color")?.parse().ok()?),
        })
    }
}

impl Flags for fetch::Options {
    fn flags(_: &str) -> Vec<Flag> {
        let inout = "An output that is read before it is written holds the attachment's value";
        let input = "Bind an attachment (colorN, depth or stencil) here; INDEX is its input \
                     attachment index, or none. Attachments not named read as zero [default: all, \
                     in the first free set]";
        vec![
            bool::flag("inout", inout),
            Vec::<Input>::flag("fetch-input", input),
            bool::flag("no-fetch-inputs", "Every attachment reads as zero"),
        ]
    }

    fn write(&self, _: &str, arguments: &mut Vec<String>) {
        self.inout.write_flag("inout", arguments);
        if let Some(inputs) = &self.inputs {
            inputs.write_flag("fetch-input", arguments);
            inputs.is_empty().write_flag("no-fetch-inputs", arguments);
        }
    }

    fn read(_: &str, given: Given) -> Result<Self, String> {
        let inputs = Vec::<Input>::read_flag("fetch-input", given)?;
        let none = bool::read_flag("no-fetch-inputs", given)?;
        if none && !inputs.is_empty() {
            return Err("--no-fetch-inputs cannot be used with --fetch-input".into());
        }
        let mut named = std::collections::BTreeSet::new();
        if let Some(twice) = inputs.iter().find(|input| !named.insert(input.attachment)) {
            return Err(format!("--fetch-input names {} twice", twice.attachment));
        }
        let inputs = (none || !inputs.is_empty()).then_some(inputs);
        Ok(fetch::Options { inout: Value::read_flag("inout", given)?, inputs })
    }
}

struct Offsets {
    min: i32,
    max: i32,
}
record!(Offsets { min, max });

impl Flags for gather::Driver {
    fn flags(_: &str) -> Vec<Flag> {
        let offsets = "The driver's minTexelGatherOffset and maxTexelGatherOffset; with 0:0, no \
                       gather keeps an offset [default: -8:7]";
        vec![
            bool::flag("gather-extended", "The driver has shaderImageGatherExtended"),
            Offsets::flag("gather-offsets", offsets),
        ]
    }

    fn write(&self, _: &str, arguments: &mut Vec<String>) {
        self.extended.write_flag("gather-extended", arguments);
        [self.min_offset, self.max_offset].write_flag("gather-offsets", arguments);
    }

    fn read(_: &str, given: Given) -> Result<Self, String> {
        let extended = Value::read_flag("gather-extended", given)?;
        match Value::read_flag("gather-offsets", given)? {
            None => Ok(gather::Driver { extended, ..Default::default() }),
            Some(Offsets { min: min_offset @ ..=0, max: max_offset @ 0.. }) => {
                Ok(gather::Driver { extended, min_offset, max_offset })
            }
            Some(_) => Err("--gather-offsets takes a range that holds 0, such as -8:7".into()),
        }
    }
}

struct Place {
    stage: Stage,
    set: u32,
    binding: u32,
}
record!(Place { stage, set, binding });

impl Flags for cut::Options {
    fn flags(_: &str) -> Vec<Flag> {
        vec![
            Place::flag(
                "cut",
                "Prepare a shader for cut draws, with their uniform block bound here",
            ),
            String::flag("cut-entry-point", "The entry point to prepare [default: main]"),
            u32::flag("cut-offset", "The byte of the block at which its values start [default: 0]"),
            bool::flag("cut-select", "Drop all primitives but the block's"),
        ]
    }

    fn write(&self, _: &str, arguments: &mut Vec<String>) {
        let &cut::Options { stage, ref entry_point, set, binding, offset, select } = self;
        Place { stage, set, binding }.write_flag("cut", arguments);
        arguments.push(format!("--cut-entry-point={entry_point}"));
        Some(offset).filter(|&offset| offset != 0).write_flag("cut-offset", arguments);
        select.write_flag("cut-select", arguments);
    }

    fn read(_: &str, given: Given) -> Result<Self, String> {
        let Place { stage, set, binding } = Value::read_flag("cut", given)?;
        Ok(cut::Options {
            stage,
            entry_point: given("cut-entry-point").pop().unwrap_or_else(|| "main".into()),
            set,
            binding,
            offset: Option::read_flag("cut-offset", given)?.unwrap_or(0),
            select: Value::read_flag("cut-select", given)?,
        })
    }
}
