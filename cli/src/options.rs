//! The flags that stand for the library's [`Options`], which lists them and reads them.

use std::collections::BTreeMap;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command};
use vkmend::{Options, Pass, gather};

use crate::output::{Failure, Result};

/// `--pass`, and the values of each pass's flags by name.
pub struct Flags {
    passes: Option<Vec<Pass>>,
    given: BTreeMap<String, Vec<String>>,
}

impl Flags {
    pub fn options(&self) -> Result<Options> {
        let given = |name: &str| self.given.get(name).cloned().unwrap_or_default();
        Options::from_flags(self.passes.as_deref(), &given).map_err(Failure::usage)
    }
}

impl clap::Args for Flags {
    fn augment_args(command: Command) -> Command {
        let defaults: Vec<_> =
            Pass::ALL.into_iter().filter(|pass| pass.is_default()).map(Pass::name).collect();
        let names = Pass::ALL.map(Pass::name).into_iter().chain(["none"]);
        let passes = Arg::new("pass")
            .long("pass")
            .value_name("NAME")
            .help(format!(
                "Run only these passes [default: {}, and any whose flags are given]",
                defaults.join(", ")
            ))
            .action(ArgAction::Append)
            .value_delimiter(',')
            .ignore_case(true)
            .value_parser(PossibleValuesParser::new(names));
        let flags = Pass::ALL.into_iter().flat_map(|pass| {
            pass.flags().into_iter().map(move |flag| {
                let arg = Arg::new(&flag.name)
                    .long(&flag.name)
                    .help(flag.help.trim_end_matches('.'))
                    .help_heading(format!("Pass {pass}"))
                    .action(if flag.repeats { ArgAction::Append } else { ArgAction::Set });
                match flag.shape {
                    Some(shape) => arg.value_name(shape).allow_hyphen_values(true),
                    None => arg.num_args(0).default_missing_value(""),
                }
            })
        });
        command.arg(passes).args(flags)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let values = |name: &str| matches.get_many::<String>(name);
        let pass = |name: &String| name.to_ascii_lowercase().parse().ok();
        let flags = Pass::ALL.into_iter().flat_map(Pass::flags);
        Ok(Flags {
            passes: values("pass").map(|names| names.filter_map(pass).collect()),
            given: flags
                .filter_map(|flag| {
                    Some((flag.name.clone(), values(&flag.name)?.cloned().collect()))
                })
                .collect(),
        })
    }

    fn update_from_arg_matches(
        &mut self,
        matches: &ArgMatches,
    ) -> std::result::Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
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

pub fn offsets(text: &str) -> std::result::Result<(i32, i32), &'static str> {
    text.split_once(':')
        .and_then(|(min, max)| min.parse().ok().zip(max.parse().ok()))
        .filter(|&(min, max)| min <= 0 && max >= 0)
        .ok_or("expected a range that holds 0, such as -8:7")
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use proptest::option;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use vkmend::cut;
    use vkmend::fetch::{self, Attachment};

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
            let options = Options { lower_1d, flat, gather, fetch, cut, combine_samplers, ..Options::default() };
            prop_assert_eq!(read(options.arguments()), options);
        }
    }

    #[test]
    fn no_pass_reads_back_as_none() {
        assert_eq!(read(Options::default().arguments()), Options::default());
    }

    #[test]
    fn the_default_is_what_the_layer_may_do() {
        let expected = [
            "--pass=spec-constants,lower-1d,fetch,gather,flat,capabilities",
            "--gather-offsets=-8:7",
        ];
        assert_eq!(read(Vec::new()).arguments(), expected);
    }
}
