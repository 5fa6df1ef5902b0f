//! `vkmend run`: becomes a program, with the layer on.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::process::Command;

use vkmend_policy::LAYER_NAME;

use crate::layer::{Own, variable};
use crate::output::{Failure, Result};

const EXAMPLES: &str = "\
Examples:
  vkmend run -- vkcube
  VK_MEND_COMPAT_LOG=info VK_MEND_COMPAT_LOWER_1D=true vkmend run -- ./emulator game.iso

The exit status is the program's; 127 if there is no such program, 126 if it cannot be run.";

/// Run a program with the layer on, above the layers already in the environment
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

pub fn run(Arguments { command }: Arguments) -> Result {
    let mut program = Command::new(&command[0]);
    program.args(&command[1..]).envs(Own::find()?.search_path()?);
    program.env("ENABLE_VKMEND", "1").env_remove("DISABLE_VKMEND");
    if variable("VK_LOADER_LAYERS_DISABLE").is_some() {
        let mut allowed = OsString::from(&*LAYER_NAME.to_string_lossy());
        allowed
            .extend(variable("VK_LOADER_LAYERS_ALLOW").into_iter().flat_map(|o| [",".into(), o]));
        program.env("VK_LOADER_LAYERS_ALLOW", allowed);
    }
    let error = program.exec();
    Err(Failure {
        status: if error.kind() == ErrorKind::NotFound { 127 } else { 126 },
        message: format!("cannot run {}: {error}", command[0].display()),
    })
}
