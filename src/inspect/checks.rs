//! Checks of gather components and constant offsets.

use std::fmt;

use rspirv::spirv::Op;

use super::{Limits, Source};
use crate::error::{Cause, Error, Result, Site};
use crate::gather::offset::{Access, Lookup, components, defaults};
use crate::module::{Instruction, Module, Section};

/// A rule that an instruction can break.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// A gather's component must be a constant from 0 to 3.
    GatherComponent,
    /// A gather's constant offset must be within the gather limits.
    GatherOffset,
    /// Any other constant offset must be within the texel-offset limits.
    TexelOffset,
    /// A texture or sampler must come from a descriptor, or no pairs can be listed.
    UntracedTexture,
}

impl Check {
    /// A name for JSON and for people.
    pub fn name(self) -> &'static str {
        match self {
            Check::GatherComponent => "gather-component",
            Check::GatherOffset => "gather-offset",
            Check::TexelOffset => "texel-offset",
            Check::UntracedTexture => "untraced-texture",
        }
    }
}

/// An instruction that fails a check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The check.
    pub check: Check,
    /// What is wrong, with the values.
    pub message: String,
    /// The instruction as a disassembly opens it: `%31 = OpImageGather`.
    pub instruction: String,
    /// Its distance from the start of the module, in words.
    pub word: usize,
    /// The line it was compiled from.
    pub source: Option<Source>,
}

impl Finding {
    fn new(check: Check, message: String, site: Site) -> Self {
        let result = site.result.map(|id| format!("%{id} = ")).unwrap_or_default();
        let op = Op::from_u32(site.opcode.into()).unwrap_or(Op::Nop);
        let source = site.source.map(|at| Source { file: at.file, line: at.line, text: None });
        Finding {
            check,
            message,
            instruction: format!("{result}Op{op:?}"),
            word: site.offset,
            source,
        }
    }

    /// Keeps the rest of the report when only the pairs cannot be told.
    pub(super) fn untraced(error: Error) -> Result<Self> {
        match (error.cause(), error.site()) {
            (Cause::Unsupported(why), Some(site)) => {
                Ok(Finding::new(Check::UntracedTexture, why.to_string(), site.clone()))
            }
            _ => Err(error),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.source {
            Some(Source { file, line, .. }) if file.is_empty() => write!(f, "line {line}: ")?,
            Some(Source { file, line, .. }) => write!(f, "{file}:{line}: ")?,
            None => {}
        }
        write!(f, "{}: {}", self.instruction, self.message)
    }
}

pub(super) fn run(module: &Module, limits: &Limits) -> Vec<Finding> {
    let failures = module.section(Section::Functions).flat_map(|inst| {
        let offset = Lookup::of(inst).and_then(|lookup| offset(module, lookup, limits));
        let failures = component(module, inst).into_iter().chain(offset);
        failures.map(move |(check, message)| Finding::new(check, message, module.site(inst)))
    });
    failures.collect()
}

fn component(module: &Module, inst: Instruction) -> Option<(Check, String)> {
    if !inst.is(Op::ImageGather) && !inst.is(Op::ImageSparseGather) {
        return None;
    }
    let id = inst.word(5);
    let constant = module.def(id).filter(|def| def.op().is_constant());
    let is = match (module.integer(id), constant) {
        (Some(0..=3), _) => return None,
        (Some(value), _) => value.to_string(),
        (None, Some(def)) if def.is(Op::SpecConstant) || def.is(Op::SpecConstantOp) => {
            let default = module.default_value(id).filter(|value| !(0..=3).contains(value))?;
            format!("{default} unless it is specialized")
        }
        (None, _) => "not an integer constant".into(),
    };
    Some((
        Check::GatherComponent,
        format!("the component is {is}; it must be a constant from 0 to 3"),
    ))
}

fn offset(module: &Module, lookup: Lookup, limits: &Limits) -> Option<(Check, String)> {
    let (check, kind, min, max) = match lookup.access {
        Access::Gather => {
            (Check::GatherOffset, "gather", limits.gather.min_offset, limits.gather.max_offset)
        }
        _ => (Check::TexelOffset, "texel-offset", limits.min_texel_offset, limits.max_texel_offset),
    };
    let outside = lookup.offsets(module).iter().filter(|&&offset| {
        defaults(module, offset).flatten().any(|value| !(min..=max).contains(&value))
    });
    let spell = |&offset| {
        let parts = defaults(module, offset).map(|v| v.map_or("?".into(), |v| v.to_string()));
        format!("({})", parts.collect::<Vec<String>>().join(", "))
    };
    let outside: Vec<_> = outside.map(spell).collect();
    let subject = match outside.as_slice() {
        [] => return None,
        [one] => format!("the offset {one} is"),
        several => format!("the offsets {} are", several.join(", ")),
    };
    let fixed =
        |&offset| components(module, offset).flatten().any(|value| !(min..=max).contains(&value));
    let unless = if lookup.offsets(module).iter().any(fixed) { "" } else { ", unless specialized" };
    Some((check, format!("{subject} outside the {kind} limits, {min} to {max}{unless}")))
}
