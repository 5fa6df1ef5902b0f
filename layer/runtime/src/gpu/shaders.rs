//! Running passes over a module, with the log lines, dumps and totals that go with it.

use std::borrow::Cow;
use std::fmt::Display;
use std::time::Instant;

use super::Gpu;
use super::dump::{self, Run};
use crate::ffi::VkResult;
use crate::ffi::log::Level;
use crate::vk;

impl Gpu {
    pub fn rewrite<'a>(&self, words: &'a [u32], run: &Run) -> VkResult<Cow<'a, [u32]>> {
        let start = self.log.enabled(Level::Info).then(Instant::now);
        let result = vkmend::rewrite(words, run.options);
        if let Some(start) = start {
            self.totals.lock().in_passes += start.elapsed();
        }
        match result {
            Ok(rewritten) => {
                if !rewritten.applied.is_empty() && (start.is_some() || self.dump.is_some()) {
                    self.report_change(words, &rewritten, run);
                }
                Ok(rewritten.words)
            }
            Err(error) if error.pass().is_some() => Err(self.refuse_module(words, run, &error)),
            Err(error) => {
                log!(self.log, Warn, "{} is passed on unread: {error}", describe(words, run.name));
                Ok(Cow::Borrowed(words))
            }
        }
    }

    /// Logs and dumps a module that needs a mend and cannot get it.
    pub fn refuse_module(&self, words: &[u32], run: &Run, why: &dyn Display) -> vk::Result {
        let reason = format!("{} refused: {why}", describe(words, run.name));
        if let Some(dump) = &self.dump {
            dump.keep(&self.log, words, None, run, &reason);
        }
        self.refuse(reason)
    }

    fn report_change(&self, before: &[u32], after: &vkmend::Rewritten, run: &Run) {
        for &pass in &after.applied {
            *self.totals.lock().modules.entry(pass).or_default() += 1;
        }
        let passes: Vec<_> = after.applied.iter().map(|pass| pass.name()).collect();
        let reason = format!("{} changed by {}", describe(before, run.name), passes.join(", "));
        log!(self.log, Info, "{reason}");
        if let Some(dump) = &self.dump {
            dump.keep(&self.log, before, Some(&after.words), run, &reason);
        }
    }
}

fn describe(words: &[u32], name: Option<&str>) -> String {
    match name {
        Some(name) => format!("module {} {name:?}", dump::hash(words)),
        None => format!("module {}", dump::hash(words)),
    }
}
