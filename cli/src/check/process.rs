//! Each scene in a process of its own, so that a driver's crash or hang costs only that scene.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use tempfile::TempDir;

use super::gpu::{Gpu, Problem};
use super::scenes::Scene;
use crate::layer::Own;
use crate::output::{Failure, Result, plain, print};

/// Begins the line in which a scene's process tells its verdict, among whatever the driver prints.
const MARK: &str = "vkmend check says ";
/// How many of a process's last lines are kept.
const LOG_LINES: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Right,
    Wrong,
    /// A call returned an error.
    Failed,
    /// The device lacks what the scene needs, even through the layer.
    Skipped,
    Crashed,
    Hung,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Right => "right",
            Self::Wrong => "wrong",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Crashed => "crashed",
            Self::Hung => "hung",
        }
    }

    pub fn is_bad(self) -> bool {
        !matches!(self, Self::Right | Self::Skipped)
    }
}

pub struct Outcome {
    pub verdict: Verdict,
    pub detail: String,
    /// What the layer logged and the driver printed.
    pub log: Vec<String>,
}

impl Outcome {
    pub fn new(verdict: Verdict, detail: impl Into<String>) -> Self {
        Self { verdict, detail: detail.into(), log: Vec::new() }
    }

    fn told_in(line: &str) -> Option<Self> {
        let (name, detail) = line.strip_prefix(MARK)?.split_once(':')?;
        let told = [Verdict::Right, Verdict::Wrong, Verdict::Failed, Verdict::Skipped];
        Some(Self::new(told.into_iter().find(|it| it.name() == name)?, detail))
    }
}

/// The work of a scene's process.
pub fn draw_here(scene: &Scene, device: usize) -> Result {
    let library = Own::find()?.library;
    let drawn = Gpu::new(&library, device, &(scene.needs)()).and_then(|gpu| (scene.draw)(&gpu));
    let (verdict, detail) = match drawn {
        Ok(()) => (Verdict::Right, String::new()),
        Err(Problem::Wrong(detail)) => (Verdict::Wrong, detail),
        Err(Problem::Failed(detail)) => (Verdict::Failed, detail),
        Err(Problem::Lacks(what)) => (Verdict::Skipped, format!("the device lacks {what}")),
    };
    print(&format!("\n{MARK}{}:{}\n", verdict.name(), plain(detail)))
}

pub struct Runner {
    command: PathBuf,
    device: usize,
    timeout: Duration,
    /// Takes each process's output. Unlike a pipe, a file never makes its writer wait.
    folder: TempDir,
}

impl Runner {
    pub fn new(device: usize, timeout: Duration) -> Result<Self> {
        Own::find()?;
        let no_folder = |error| Failure::at(&env::temp_dir(), format!("{error}; set TMPDIR"));
        let folder = tempfile::tempdir().map_err(no_folder)?;
        Ok(Self { command: env::current_exe().map_err(Failure::new)?, device, timeout, folder })
    }

    /// `settings` outrank the user's.
    pub fn draw(&self, scene: &Scene, settings: &[(&str, &str)]) -> Result<Outcome> {
        let path = self.folder.path().join("output");
        let cannot_run =
            |error| Failure::new(format!("cannot run the scene {}: {error}", scene.name));
        let mut child = self.start(scene, settings, &path).map_err(cannot_run)?;
        let status = wait(&mut child, self.timeout).map_err(cannot_run)?;
        if status.is_none() {
            // A process that is stuck in the kernel's driver may never end, so this does not wait long.
            _ = child.kill().and_then(|()| wait(&mut child, Duration::from_secs(1)));
        }
        let output = fs::read(&path).and_then(|it| fs::remove_file(&path).map(|()| it));
        let output = String::from_utf8_lossy(&output.map_err(cannot_run)?).into_owned();
        // The verdict stands even if the driver then fails as the process ends.
        let outcome = output.lines().find_map(Outcome::told_in).unwrap_or_else(|| match status {
            None => {
                Outcome::new(Verdict::Hung, format!("no result in {} s", self.timeout.as_secs()))
            }
            Some(status) => match status.signal() {
                Some(signal) => Outcome::new(Verdict::Crashed, format!("signal {signal}")),
                None => Outcome::new(Verdict::Crashed, status.to_string()),
            },
        });
        let lines = output.lines().filter(|line| !line.is_empty() && !line.starts_with(MARK));
        let mut log: Vec<_> = lines.rev().take(LOG_LINES).map(String::from).collect();
        log.reverse();
        Ok(Outcome { log, ..outcome })
    }

    fn start(&self, scene: &Scene, settings: &[(&str, &str)], path: &Path) -> io::Result<Child> {
        let output = fs::File::options().create(true).append(true).open(path)?;
        let variable = |key: &str| format!("VK_MEND_COMPAT_{}", key.to_uppercase());
        Command::new(&self.command)
            .args(["check", "--in-process", scene.name, "--device", &self.device.to_string()])
            .envs(settings.iter().map(|(key, value)| (variable(key), value)))
            // On Android the layer would log to logcat.
            .env(variable("log_file"), path)
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()
    }
}

/// `None` if it is still running after `timeout`.
fn wait(child: &mut Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        match child.try_wait()? {
            None if start.elapsed() < timeout => thread::sleep(Duration::from_millis(5)),
            status => return Ok(status),
        }
    }
}
