//! Valid calls that get the nearest picture, because no exact one can be drawn.

use super::Gpu;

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

    /// False if this device has logged the same before. A draw may recur in every frame.
    pub fn is_first_report(&self, subject: &str) -> bool {
        let mut reported = self.reported.lock();
        !reported.contains(subject) && reported.insert(subject.into())
    }
}
