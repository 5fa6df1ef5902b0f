//! The flags that stand for the library's [`Options`]; [`Options::arguments`] is their inverse.

use clap::builder::PossibleValuesParser;
use vkmend::fetch::{self, Attachment};
use vkmend::{Options, Pass, cut, gather};

use crate::output::{Failure, Result};

#[derive(clap::Args)]
pub struct Flags {
    /// Run only these passes [default: lower-1d, fetch, gather, flat, and cut with --cut]
    #[arg(long = "pass", value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Pass::ALL.map(Pass::name).into_iter().chain(["none"])))]
    passes: Vec<String>,

    /// An output that is read before it is written holds the attachment's value
    #[arg(long, help_heading = "Fetch")]
    inout: bool,
    /// Bind an attachment (colorN, depth or stencil) here; INDEX is its input attachment index, or
    /// none. Attachments not named read as zero [default: all, in the first free set]
    #[arg(long, value_name = "ATTACHMENT:SET:BINDING:INDEX[:multisampled]", value_parser = input)]
    #[arg(help_heading = "Fetch")]
    fetch_input: Vec<fetch::Input>,
    /// Every attachment reads as zero
    #[arg(long, conflicts_with = "fetch_input", help_heading = "Fetch")]
    no_fetch_inputs: bool,

    #[command(flatten)]
    gather: Gather,

    /// Prepare a vertex or fragment shader for cut draws, with their uniform block bound here
    #[arg(long, value_name = "STAGE:SET:BINDING", value_parser = cut_place, help_heading = "Cut")]
    cut: Option<(cut::Stage, u32, u32)>,
    /// The entry point to prepare
    #[arg(
        long,
        value_name = "NAME",
        default_value = "main",
        requires = "cut",
        help_heading = "Cut"
    )]
    cut_entry_point: String,
    /// Where the piece's values start in the block
    #[arg(long, value_name = "BYTES", default_value_t = 0, requires = "cut", help_heading = "Cut")]
    cut_offset: u32,
    /// Discard the fragments of all primitives but the block's
    #[arg(long, requires = "cut", help_heading = "Cut")]
    cut_select: bool,
}

#[derive(clap::Args)]
pub struct Gather {
    /// The driver has shaderImageGatherExtended
    #[arg(long, help_heading = "The driver")]
    gather_extended: bool,
    /// The driver's minTexelGatherOffset and maxTexelGatherOffset [default: -8:7]
    #[arg(long, value_name = "MIN:MAX", value_parser = offsets, allow_hyphen_values = true)]
    #[arg(help_heading = "The driver")]
    gather_offsets: Option<(i32, i32)>,
}

impl Gather {
    pub fn driver(&self) -> gather::Driver {
        let weak = gather::Driver::default();
        let (min_offset, max_offset) =
            self.gather_offsets.unwrap_or((weak.min_offset, weak.max_offset));
        gather::Driver { extended: self.gather_extended, min_offset, max_offset }
    }
}

impl Flags {
    pub fn options(&self) -> Result<Options> {
        let runs = |pass: Pass| match pass {
            _ if !self.passes.is_empty() => {
                self.passes.iter().any(|name| name.eq_ignore_ascii_case(pass.name()))
            }
            Pass::CombineSamplers => false,
            Pass::Cut => self.cut.is_some(),
            _ => true,
        };
        let bound = self.no_fetch_inputs || !self.fetch_input.is_empty();
        let flagged = [
            (Pass::Fetch, self.inout || bound),
            (Pass::Gather, self.gather.gather_extended || self.gather.gather_offsets.is_some()),
            (Pass::Cut, self.cut.is_some()),
        ];
        if let Some((pass, _)) = flagged.iter().find(|&&(pass, flagged)| flagged && !runs(pass)) {
            return Err(Failure::usage(format!("the flags of {pass} need --pass {pass} too")));
        }
        if runs(Pass::Cut) && self.cut.is_none() {
            return Err(Failure::usage("--pass cut needs --cut STAGE:SET:BINDING"));
        }
        let mut named = std::collections::HashSet::new();
        if let Some(twice) = self.fetch_input.iter().find(|input| !named.insert(input.attachment)) {
            return Err(Failure::usage(format!("--fetch-input names {} twice", twice.attachment)));
        }
        Ok(Options {
            lower_1d: runs(Pass::Lower1d),
            flat: runs(Pass::Flat),
            gather: runs(Pass::Gather).then(|| self.gather.driver()),
            fetch: runs(Pass::Fetch).then(|| fetch::Options {
                inout: self.inout,
                inputs: bound.then(|| self.fetch_input.clone()),
            }),
            cut: self.cut.map(|(stage, set, binding)| cut::Options {
                stage,
                entry_point: self.cut_entry_point.clone(),
                set,
                binding,
                offset: self.cut_offset,
                select: self.cut_select,
            }),
            combine_samplers: runs(Pass::CombineSamplers),
        })
    }
}

type Parsed<T> = std::result::Result<T, &'static str>;

/// Reads `text` as fields between colons; `expected` says what they should have been.
fn fields<T>(text: &str, expected: &'static str, read: impl Fn(&[&str]) -> Option<T>) -> Parsed<T> {
    read(&text.split(':').collect::<Vec<_>>()).ok_or(expected)
}

pub fn offsets(text: &str) -> Parsed<(i32, i32)> {
    fields(text, "expected a range that holds 0, such as -8:7", |fields| {
        let [min, max] = fields else { return None };
        Some((min.parse().ok()?, max.parse().ok()?)).filter(|&(min, max)| min <= 0 && max >= 0)
    })
}

fn input(text: &str) -> Parsed<fetch::Input> {
    fields(text, "expected the like of color0:1:0:0 or depth:1:1:none:multisampled", |fields| {
        let [attachment, set, binding, index, samples @ ..] = fields else { return None };
        Some(fetch::Input {
            attachment: match *attachment {
                "depth" => Attachment::Depth,
                "stencil" => Attachment::Stencil,
                color => Attachment::Color(color.strip_prefix("color")?.parse().ok()?),
            },
            set: set.parse().ok()?,
            binding: binding.parse().ok()?,
            index: if *index == "none" { None } else { Some(index.parse().ok()?) },
            multisampled: match samples {
                [] => false,
                ["multisampled"] => true,
                _ => return None,
            },
        })
    })
}

fn cut_place(text: &str) -> Parsed<(cut::Stage, u32, u32)> {
    fields(text, "expected the like of vertex:1:0 or fragment:1:0", |fields| {
        let (stage, set, binding) = match fields {
            ["vertex", set, binding] => (cut::Stage::Vertex, set, binding),
            ["fragment", set, binding] => (cut::Stage::Fragment, set, binding),
            _ => return None,
        };
        Some((stage, set.parse().ok()?, binding.parse().ok()?))
    })
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use proptest::option;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        flags: Flags,
    }

    fn read(arguments: Vec<String>) -> Options {
        let line = Line::try_parse_from(["rewrite".into()].into_iter().chain(arguments));
        line.unwrap().flags.options().unwrap()
    }

    fn any_fetch() -> impl Strategy<Value = fetch::Options> {
        let attachment = prop_oneof![
            (0..8_u32).prop_map(Attachment::Color),
            Just(Attachment::Depth),
            Just(Attachment::Stencil),
        ];
        let places =
            prop::collection::btree_map(attachment, any::<(u32, u32, Option<u32>, bool)>(), 0..4);
        let input = |(attachment, (set, binding, index, multisampled))| fetch::Input {
            attachment,
            set,
            binding,
            index,
            multisampled,
        };
        let inputs = places.prop_map(move |places| places.into_iter().map(input).collect());
        (any::<bool>(), option::of(inputs))
            .prop_map(|(inout, inputs)| fetch::Options { inout, inputs })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn the_librarys_arguments_read_back_as_its_options(
            (lower_1d, flat, combine_samplers) in any::<(bool, bool, bool)>(),
            gather in option::of((any::<bool>(), -64..=0, 0..64)),
            fetch in option::of(any_fetch()),
            cut in option::of((any::<(bool, u32, u32, bool)>(), "(--)?[a-z =:,'\"é]{0,6}")),
        ) {
            let gather = gather.map(|(extended, min_offset, max_offset)| {
                gather::Driver { extended, min_offset, max_offset }
            });
            let cut = cut.map(|((vertex, set, binding, select), entry_point)| {
                let stage = if vertex { cut::Stage::Vertex } else { cut::Stage::Fragment };
                cut::Options { stage, entry_point, set, binding, offset: set & 48, select }
            });
            let options = Options { lower_1d, flat, gather, fetch, cut, combine_samplers };
            prop_assert_eq!(read(options.arguments()), options);
        }
    }

    #[test]
    fn no_pass_reads_back_as_none() {
        assert_eq!(read(Options::default().arguments()), Options::default());
    }

    #[test]
    fn the_default_is_what_the_layer_may_do() {
        let expected = ["--pass=lower-1d,fetch,gather,flat", "--gather-offsets=-8:7"];
        assert_eq!(read(Vec::new()).arguments(), expected);
    }
}
