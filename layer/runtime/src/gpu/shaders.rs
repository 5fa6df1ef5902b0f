//! Running passes over a module, with the log lines, dumps and totals that go with it.

use std::borrow::Cow;
use std::fmt::Display;
use std::time::Instant;

use vkmend_vk::log::Level;
use vkmend_vk::{LOST, REFUSED, VkResult};

use super::Gpu;
use super::dump::{self, Run};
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
                self.report_change(words, &rewritten, run);
                Ok(rewritten.words)
            }
            Err(error) => {
                let name = describe(words, run.name);
                let Some(pass) = error.pass() else {
                    log!(self.log, Warn, "{name} is passed on unread: {error}");
                    return Ok(Cow::Borrowed(words));
                };
                let Some(options) = &run.options.without_repair(pass) else {
                    return Err(self.give_up_module(words, run, &error, error.is_unsupported()));
                };
                // The driver may take the module as it is, as it would without the layer.
                log!(self.log, Warn, "{name} is not repaired: {error}");
                self.rewrite(words, &Run { options, ..*run })
            }
        }
    }

    /// Logs and dumps a module that needs a mend and cannot get it. It is lost if it `may_be_valid`,
    /// and otherwise refused.
    pub fn give_up_module(
        &self,
        words: &[u32],
        run: &Run,
        why: &dyn Display,
        may_be_valid: bool,
    ) -> vk::Result {
        let (verdict, code) = if may_be_valid { ("is lost", LOST) } else { ("refused", REFUSED) };
        let reason = format!("{} {verdict}: {why}", describe(words, run.name));
        if let Some(dump) = &self.dump {
            dump.keep(&self.log, words, None, run, &reason);
        }
        log!(self.log, Error, "{reason}");
        code
    }

    /// Logs, counts and dumps what passes have done, if anything.
    pub fn report_change(&self, before: &[u32], after: &vkmend::Rewritten, run: &Run) {
        if after.applied.is_empty() || !self.log.enabled(Level::Info) && self.dump.is_none() {
            return;
        }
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
