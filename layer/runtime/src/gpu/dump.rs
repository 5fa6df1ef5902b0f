//! `dump_dir`: each changed or refused module, with the reason and the command that repeats it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use vkmend_vk::log::{Log, one_line};

/// The name of a module in the log and in the folder: FNV-1a over its words.
pub fn hash(words: &[u32]) -> String {
    fnv(words.iter().copied())
}

fn fnv(values: impl Iterator<Item = u32>) -> String {
    let step = |hash: u64, value| (hash ^ u64::from(value)).wrapping_mul(0x0100_0000_01b3);
    format!("{:016x}", values.fold(0xcbf2_9ce4_8422_2325, step))
}

/// Passes, and what they are run for.
pub struct Run<'a> {
    pub options: &'a vkmend::Options,
    /// The module's debug name.
    pub name: Option<&'a str>,
    pub for_pipeline: bool,
}

pub struct Dump {
    folder: PathBuf,
    failed: AtomicBool,
}

impl Dump {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), failed: AtomicBool::new(false) }
    }

    /// `after` is `None` for a refused module.
    pub fn keep(&self, log: &Log, before: &[u32], after: Option<&[u32]>, run: &Run, reason: &str) {
        if let Err(error) = self.write(before, after, run, reason)
            && !self.failed.swap(true, Ordering::Relaxed)
        {
            log!(log, Warn, "cannot write to dump_dir {:?}: {error}", self.folder);
        }
    }

    fn write(
        &self,
        before: &[u32],
        after: Option<&[u32]>,
        run: &Run,
        reason: &str,
    ) -> io::Result<()> {
        let arguments: Vec<_> = run.options.arguments().iter().map(|word| quote(word)).collect();
        let arguments = arguments.join(" ");
        let mut stem = hash(before);
        // One module is rewritten in as many ways as there are pipelines for it.
        if run.for_pipeline {
            stem = format!("{stem}-{}", &fnv(arguments.bytes().map(u32::from))[8..]);
        }
        let path = |ending: &str| self.folder.join(format!("{stem}.{ending}"));
        let bytes =
            |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
        fs::create_dir_all(&self.folder)?;
        fs::write(path("before.spv"), bytes(before))?;
        if let Some(after) = after {
            fs::write(path("after.spv"), bytes(after))?;
        }
        let command = format!("vkmend rewrite {stem}.before.spv -o {stem}.again.spv {arguments}");
        fs::write(path("txt"), format!("# {}\n{command}\n", one_line(reason)))
    }
}

/// One word for a POSIX shell. Entry point names come from shaders.
fn quote(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_=,.:".contains(c);
    match !word.is_empty() && word.chars().all(plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

#[test]
fn shell_syntax_in_a_name_stays_text() {
    assert_eq!(quote("--pass=lower-1d"), "--pass=lower-1d");
    assert_eq!(quote("a'$(b) c"), r"'a'\''$(b) c'");
}
