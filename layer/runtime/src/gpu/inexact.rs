//! Valid calls that get the nearest picture, or none, because no exact one can be drawn.

use std::fmt::Display;

use vkmend_vk::LOST;

use super::Gpu;
use crate::vk;

/// A case that is drawn inexactly. Each has a row in `docs/limits.md`, with the reason.
#[derive(Debug)]
pub struct Inexact {
    /// The row's name.
    pub name: &'static str,
    /// What the application does, and how the picture may then differ.
    pub what: &'static str,
}

impl Gpu {
    /// Warns the first time that this device meets a case.
    #[cold]
    pub fn warn_inexact(&self, case: &Inexact) {
        if self.is_first_report(case.name) {
            log!(self.log, Warn, "inexact ({}): {}", case.name, case.what);
        }
    }

    /// Logs that `what` is lost, the first time that this device has that reason. Returns [`LOST`].
    #[cold]
    pub fn lose(&self, what: impl Display, why: &str) -> vk::Result {
        if self.is_first_report(why) {
            log!(self.log, Error, "{what} is lost: {why}");
        }
        LOST
    }

    /// False if this device has logged the same before. A draw may recur in every frame.
    fn is_first_report(&self, subject: &str) -> bool {
        let mut reported = self.reported.lock();
        !reported.contains(subject) && reported.insert(subject.into())
    }
}
