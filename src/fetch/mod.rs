//! Turns framebuffer fetch into input attachment reads.
//!
//! Fetch arrives in two forms. `tiles` follows `SPV_EXT_shader_tile_image`'s images to the
//! attachments they name, and `tile_edits` rewrites them. `flow` and `paths` find outputs that are read
//! before they are written, which `inout` then fills from their attachments. Both forms read through
//! `reader`. Binding the attachments and ordering the reads is left to the layer.

mod components;
mod flow;
mod inout;
mod outputs;
mod paths;
mod reader;
mod relevance;
mod tile_edits;
mod tiles;

use std::collections::BTreeMap;
use std::fmt;

use rspirv::spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, Op};

use self::components::UsedComponents;
use self::flow::Flow;
use self::reader::Reader;
use self::tiles::Tiles;
use crate::Pass;
use crate::editor::Editor;
use crate::error::{Cause, Result};
use crate::module::{EntryPoint, Module, Section, instructions};
use crate::rewrite::Step;

const EXTENSION: &str = "SPV_EXT_shader_tile_image";
const CAPABILITIES: [Capability; 3] = [
    Capability::TileImageColorReadAccessEXT,
    Capability::TileImageDepthReadAccessEXT,
    Capability::TileImageStencilReadAccessEXT,
];

/// An attachment that a fragment shader can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Attachment {
    /// The colour attachment at this location.
    Color(u32),
    /// The depth aspect.
    Depth,
    /// The stencil aspect.
    Stencil,
}

impl Attachment {
    /// The execution mode that makes reads of it non-coherent.
    fn non_coherent_mode(self) -> ExecutionMode {
        match self {
            Attachment::Color(_) => ExecutionMode::NonCoherentColorAttachmentReadEXT,
            Attachment::Depth => ExecutionMode::NonCoherentDepthAttachmentReadEXT,
            Attachment::Stencil => ExecutionMode::NonCoherentStencilAttachmentReadEXT,
        }
    }
}

impl fmt::Display for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Attachment::Color(location) => write!(f, "color {location}"),
            Attachment::Depth => f.write_str("depth"),
            Attachment::Stencil => f.write_str("stencil"),
        }
    }
}

/// How an entry point reads one attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read {
    /// What is read.
    pub attachment: Attachment,
    /// The components that may be used, with red as bit 0.
    pub components: u8,
    /// Whether the read must see earlier primitives without a barrier from the application.
    pub coherent: bool,
}

/// What a fragment entry point does with the attachments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// What it may read, sorted, each attachment once.
    pub reads: Vec<Read>,
    /// A bit for each colour location that it may write.
    pub written: u32,
    /// Whether it has the `EarlyFragmentTests` execution mode.
    pub early_fragment_tests: bool,
}

/// The input attachment through which an attachment is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// What it reads.
    pub attachment: Attachment,
    /// Its descriptor set.
    pub set: u32,
    /// Its binding.
    pub binding: u32,
    /// Its `InputAttachmentIndex`. `None` leaves it undecorated, as local read's depth and stencil are.
    pub index: Option<u32>,
    /// Whether the attachment has more than one sample.
    pub multisampled: bool,
}

/// How the pass rewrites reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Whether an output that is read before it is written holds the attachment's value.
    pub inout: bool,
    /// Where the attachments are bound. One that is not listed is absent, and reads as zero. With
    /// `None`, the pass binds them all, single-sampled, in the first set after the module's own.
    pub inputs: Option<Vec<Input>>,
}

/// Whether the pass would change the module. Without `inout` this reads only its first few words.
pub fn needed(words: &[u32], inout: bool) -> bool {
    if has_tile_images(words) {
        return true;
    }
    let fetches = |module: Module| {
        let flow = Flow::new(&module, fragment_entries(&module))?;
        Ok(fragment_entries(&module).any(|entry| !inout::fetched(&flow, entry).is_empty()))
    };
    // A module too large to look into may well need it, and must not slip through.
    may_be_needed(words, inout)
        && Module::parse(words)
            .and_then(fetches)
            .unwrap_or_else(|error| matches!(error.cause(), Cause::Limit { .. }))
}

/// [`needed`] without the flow analysis.
fn may_be_needed(words: &[u32], inout: bool) -> bool {
    let head = || {
        instructions(words).take_while(|inst| !inst.is(Op::ExecutionMode) && !inst.is(Op::Function))
    };
    has_tile_images(words)
        || inout
            && head().any(|inst| {
                inst.is(Op::EntryPoint)
                    && EntryPoint(inst).model() == Some(ExecutionModel::Fragment)
            })
            && inout::may_read_an_output(words)
}

fn has_tile_images(words: &[u32]) -> bool {
    instructions(words).take_while(|inst| inst.is(Op::Capability) || inst.is(Op::Extension)).any(
        |inst| {
            if inst.is(Op::Extension) {
                inst.string_is(1, EXTENSION)
            } else {
                CAPABILITIES.iter().any(|&capability| capability as u32 == inst.word(1))
            }
        },
    )
}

fn fragment_entries<'a>(
    module: &Module<'a>,
) -> impl Iterator<Item = EntryPoint<'a>> + Clone + use<'a> {
    module.entry_points().filter(|entry| entry.model() == Some(ExecutionModel::Fragment))
}

/// What the fragment entry point of that name reads and writes.
pub fn usage(words: &[u32], entry_point: &str, inout: bool) -> Result<Usage> {
    Module::parse(words)
        .and_then(|module| {
            usage_of(&module, module.entry_point(ExecutionModel::Fragment, entry_point)?, inout)
        })
        .map_err(|error| blame(error, words, inout))
}

/// Attributes `error` to this pass, if the module needs the pass.
fn blame(error: crate::Error, words: &[u32], inout: bool) -> crate::Error {
    error.in_pass(needed(words, inout).then_some(Pass::Fetch))
}

fn usage_of(module: &Module, entry: EntryPoint, inout: bool) -> Result<Usage> {
    let mut reads = BTreeMap::new();
    let mut add = |attachment, components, coherent| {
        let read = reads.entry(attachment).or_insert(Read { attachment, components: 0, coherent });
        read.components |= components;
        read.coherent |= coherent;
    };

    let tiles = Tiles::new(module, [entry.function()])?;
    let mut components = UsedComponents::new(module);
    if !tiles.reads.is_empty() {
        for read in &tiles.reads {
            components.track(read.word(2));
        }
        tiles
            .functions
            .iter()
            .flat_map(|&function| module.body(function))
            .for_each(|inst| components.visit(inst));
        components.settle();
    }
    let coherent = [Attachment::Color(0), Attachment::Depth, Attachment::Stencil]
        .map(Attachment::non_coherent_mode)
        .map(|mode| (mode, !module.has_mode(entry, mode)));
    for &read in &tiles.reads {
        for attachment in tiles.attachments(read) {
            add(
                attachment,
                components.used(read.word(2)),
                coherent.contains(&(attachment.non_coherent_mode(), true)),
            );
        }
    }

    let flow = Flow::new(module, std::iter::once(entry))?;
    let mut written = flow.summary(entry).may_write;
    if inout {
        for fetched in inout::fetched(&flow, entry) {
            fetched.check(module)?;
            add(Attachment::Color(fetched.leaf.location), fetched.components, true);
            written |= fetched.leaf.mask();
        }
    }
    Ok(Usage {
        reads: reads.into_values().collect(),
        written: outputs::locations(written),
        early_fragment_tests: module.has_mode(entry, ExecutionMode::EarlyFragmentTests),
    })
}

pub(crate) fn step(step: &mut Step, options: &Options) -> Result<()> {
    let mut inputs = Vec::new();
    step.run_if(
        |words| may_be_needed(words, options.inout),
        |module| run(module, options, &mut inputs),
    )
    .map_err(|error| blame(error, &step.out.words, options.inout))?;
    step.out.inputs.extend(inputs);
    Ok(())
}

/// Rewrites the module, and leaves in `declared` the inputs that it now has.
fn run(module: &Module, options: &Options, declared: &mut Vec<Input>) -> Result<Option<Vec<u32>>> {
    let tiles = has_tile_images(module.words())
        .then(|| Tiles::new(module, module.functions().iter().map(|function| function.id)))
        .transpose()?;
    let flow = options.inout.then(|| Flow::new(module, fragment_entries(module))).transpose()?;
    let mut fetched = Vec::new();
    if let Some(flow) = &flow {
        fetched.extend(fragment_entries(module).map(|entry| (entry, inout::fetched(flow, entry))));
        fetched.retain(|(_, outputs)| !outputs.is_empty());
    }
    if tiles.is_none() && fetched.is_empty() {
        return Ok(None);
    }

    let chosen;
    let inputs = match &options.inputs {
        Some(inputs) => inputs,
        None => {
            let tiled = tiles
                .iter()
                .flat_map(|tiles| tiles.reads.iter().flat_map(|&read| tiles.attachments(read)));
            let outputs = fetched
                .iter()
                .flat_map(|(_, outputs)| outputs)
                .map(|output| Attachment::Color(output.leaf.location));
            chosen = choose_inputs(module, tiled.chain(outputs));
            &chosen
        }
    };
    let mut editor = Editor::new(module);
    let mut reader = Reader::new(inputs);
    if let Some(tiles) = tiles {
        tile_edits::apply(module, &tiles, &mut editor, &mut reader)?;
    }
    inout::fill(module, &fetched, &mut editor, &mut reader)?;
    *declared = reader.finish(&mut editor)?;
    // The analysis and the output need not be in memory together.
    drop(fetched);
    drop(flow);
    editor.finish()
}

/// Binds `attachments` in the first set, and at the first indices, after the module's own.
fn choose_inputs(module: &Module, attachments: impl Iterator<Item = Attachment>) -> Vec<Input> {
    let (mut set, mut index) = (0, 0);
    for inst in module.section(Section::Annotations).filter(|inst| inst.is(Op::Decorate)) {
        if inst.word(2) == Decoration::DescriptorSet as u32 {
            set = inst.word(3).saturating_add(1).max(set);
        } else if inst.word(2) == Decoration::InputAttachmentIndex as u32 {
            let array = module
                .type_of(inst.word(1))
                .and_then(|ty| module.def_as(module.pointee(ty)?, Op::TypeArray));
            let count =
                array.and_then(|array| module.default_value(array.word(3))).unwrap_or(1) as u32;
            index = inst.word(3).saturating_add(count).max(index);
        }
    }
    let mut inputs: Vec<Input> = Vec::new();
    for attachment in attachments {
        if let Err(at) = inputs.binary_search_by_key(&attachment, |input| input.attachment) {
            inputs.insert(
                at,
                Input { attachment, set, binding: 0, index: None, multisampled: false },
            );
        }
    }
    // Depth and stencil are one attachment, and share the index after the colours'.
    let colors =
        inputs.iter().filter(|input| matches!(input.attachment, Attachment::Color(_))).count()
            as u32;
    for (binding, input) in (0..).zip(&mut inputs) {
        input.binding = binding;
        input.index = Some(index.saturating_add(binding.min(colors)));
    }
    inputs
}
