//! Running a program to its end, and checking what it said and left.

use std::path::Path;
use std::process::Command;
use std::{env, fmt, fs};

pub struct Ran {
    pub command: String,
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

#[track_caller]
pub fn ran(command: &mut Command) -> Ran {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into());
    Ran { command: format!("{command:?}"), status: output.status.code(), stdout, stderr }
}

impl Ran {
    #[track_caller]
    pub fn exits(&self, status: i32) -> &Self {
        assert!(self.status == Some(status), "expected status {status} from {self}");
        self
    }

    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "expected {text:?} on stdout from {self}");
        self
    }

    #[track_caller]
    pub fn complains(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr from {self}");
        self
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { command, status, stdout, stderr } = self;
        write!(f, "{command}\nstatus: {status:?}\nstdout:\n{stdout}\nstderr:\n{stderr}")
    }
}

/// Makes `home` the home and the working folder, out of reach of what the user has installed.
pub fn at_home<'a>(command: &'a mut Command, home: &Path) -> &'a mut Command {
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"XDG_"))
    {
        command.env_remove(name);
    }
    command.env("HOME", home).env("XDG_DATA_DIRS", home.join("none")).current_dir(home)
}

/// Every file and folder under `root`, relative to it and sorted.
pub fn tree(root: &Path) -> Vec<String> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(root).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.file_type().unwrap().is_dir() {
            paths.extend(tree(&entry.path()).iter().map(|inner| format!("{name}/{inner}")));
        }
        paths.push(name);
    }
    paths.sort();
    paths
}
