//! What the mends of one device share: the log, the totals, and the way to run a pass.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use vkmend::{Options, Pass};

use super::VkResult;
use super::dump::{self, Dump};
use super::log::{Level, Log};
use crate::vk;

/// What a call returns when the layer cannot serve it. Every command may return this code.
pub const REFUSED: vk::Result = vk::Result::ERROR_UNKNOWN;

pub struct Context {
    pub device: vk::Device,
    pub log: Arc<Log>,
    pub dump: Option<Arc<Dump>>,
    pub totals: Totals,
}

#[derive(Default)]
pub struct Totals {
    /// For each of `Pass::ALL`.
    modules: [AtomicU64; Pass::ALL.len()],
    nanoseconds: AtomicU64,
    pub barriers: AtomicU64,
    pub draws_cut: AtomicU64,
}

impl Context {
    /// Logs why a call fails, and returns its error.
    pub fn refuse(&self, why: impl Display) -> vk::Result {
        log!(self.log, Error, "{why}");
        REFUSED
    }

    /// Runs passes over a module, whose debug name is `name`.
    pub fn rewrite<'a>(
        &self,
        words: &'a [u32],
        options: &Options,
        name: Option<&str>,
    ) -> VkResult<Cow<'a, [u32]>> {
        let start = self.log.enabled(Level::Info).then(Instant::now);
        let result = vkmend::rewrite_for_vulkan(words, options);
        if let Some(start) = start {
            self.totals.nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        }
        match result {
            Ok(rewritten) => {
                if !rewritten.applied.is_empty() && (start.is_some() || self.dump.is_some()) {
                    self.changed(words, &rewritten, options, name);
                }
                Ok(rewritten.words)
            }
            Err(error) if error.pass().is_some() => {
                Err(self.refuse_module(words, options, name, &error))
            }
            Err(error) => {
                log!(self.log, Warn, "{} is passed on unread: {error}", describe(words, name));
                Ok(Cow::Borrowed(words))
            }
        }
    }

    /// Logs and dumps a module that needs a mend and cannot get it.
    pub fn refuse_module(
        &self,
        words: &[u32],
        options: &Options,
        name: Option<&str>,
        why: &dyn Display,
    ) -> vk::Result {
        let reason = format!("{} refused: {why}", describe(words, name));
        if let Some(dump) = &self.dump {
            dump.keep(&self.log, words, None, options, &reason);
        }
        self.refuse(reason)
    }

    fn changed(
        &self,
        before: &[u32],
        after: &vkmend::Rewritten,
        options: &Options,
        name: Option<&str>,
    ) {
        let passes: Vec<_> = after.applied.iter().map(|pass| pass.name()).collect();
        for (pass, count) in Pass::ALL.iter().zip(&self.totals.modules) {
            count.fetch_add(after.applied.contains(pass).into(), Relaxed);
        }
        let reason = format!("{} changed by {}", describe(before, name), passes.join(", "));
        log!(self.log, Info, "{reason}");
        if let Some(dump) = &self.dump {
            dump.keep(&self.log, before, Some(&after.words), options, &reason);
        }
    }

    pub fn log_totals(&self, device: &str) {
        let Totals { modules, nanoseconds, barriers, draws_cut } = &self.totals;
        let counts = Pass::ALL.iter().zip(modules).map(|(pass, count)| (pass, count.load(Relaxed)));
        let modules: Vec<_> = counts
            .filter(|&(_, count)| count > 0)
            .map(|(pass, count)| format!("{pass} {count}"))
            .collect();
        log!(
            self.log,
            Info,
            "totals for {device}: modules changed: {}; time in passes: {} us; barriers added: {}; \
             draws cut: {}",
            if modules.is_empty() { "none".into() } else { modules.join(", ") },
            nanoseconds.load(Relaxed) / 1000,
            barriers.load(Relaxed),
            draws_cut.load(Relaxed),
        );
    }
}

fn describe(words: &[u32], name: Option<&str>) -> String {
    match name {
        Some(name) => format!("module {} {name:?}", dump::hash(words)),
        None => format!("module {}", dump::hash(words)),
    }
}
