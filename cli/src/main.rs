//! The `vkmend` command. Each subcommand is one module with its `Arguments` and a `run`.

mod check;
mod clients;
mod disassemble;
mod doctor;
mod inspect;
mod json;
mod layer;
mod options;
mod output;
mod remedy;
mod requirement;
mod rewrite;
mod run;
mod shader;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  vkmend run -- ./emulator game.iso     run a program with the layer on
  vkmend doctor                         what does this driver lack?
  vkmend check                          does each mend draw right here?
  vkmend inspect shader.spv             what does this shader need?
  vkmend rewrite shader.spv --diff      what would the layer change in it?

Exit status: 0 for success, 1 for what cannot be read, mended or written, 2 for wrong usage.";

/// Gives weak Vulkan drivers the shader features they lack.
#[derive(Parser)]
#[command(name = "vkmend", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Arguments),
    Rewrite(rewrite::Arguments),
    Inspect(inspect::Arguments),
    Doctor(doctor::Arguments),
    Check(check::Arguments),
}

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Run(arguments) => run::run(arguments),
        Command::Rewrite(arguments) => rewrite::run(arguments),
        Command::Inspect(arguments) => inspect::run(arguments),
        Command::Doctor(arguments) => doctor::run(arguments),
        Command::Check(arguments) => check::run(arguments),
    };
    result.map_or_else(|failure| failure.report(), |()| ExitCode::SUCCESS)
}
