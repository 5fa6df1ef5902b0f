//! Every case in which a mend draws only the nearest picture. `docs/limits.md` has a row for each.

use vkmend_runtime::Inexact;

pub static ALL: &[&Inexact] = &[];
