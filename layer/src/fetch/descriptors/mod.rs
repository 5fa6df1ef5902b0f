//! Where the input attachments are bound.
//!
//! A fetching pipeline gets a private layout ([`extend`]): the application's, with a set of the
//! layer's own after it. If every set number is taken, the attachments join one of the
//! application's sets instead, the *host*, and a copy of that set is bound in its place
//! ([`shadows`]). Either way the sets come from [`pools`] that a command buffer owns.

mod extend;
pub mod layouts;
mod pools;
pub mod shadows;
pub mod templates;

pub use extend::{Extended, OwnLayouts, OwnSetLayout};
pub use layouts::{Layout, SetLayout};
pub use pools::{Contents, Pools};
pub use shadows::Shadows;
pub use templates::Template;
