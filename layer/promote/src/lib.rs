//! The stage beneath vkmend's runtime: it makes an old driver's table of commands a new one's.
//!
//! A [`Part`] serves one extension that needs no state of a draw. It is a small layer of its own:
//! it calls the parts before it in [`ALL`] as if they were the driver, and knows none of them.
//! [`Promotion`] maps a driver's description to the promoted one, against which mends plan, and
//! [`Stage`] is the table of commands of one device.
//!
//! To add a part, write a file with its `PART` and add that to [`ALL`].

mod host_query_reset;
mod load_store_op_none;
mod part;
mod promotion;
mod renderpass2;
mod request;
mod stage;
mod timelines;

pub use host_query_reset::RESETTING_QUEUES;
pub use part::{Beneath, Part, State};
pub use promotion::{Planned, Promotion};
pub use request::Request;
pub use stage::Stage;
use vkmend_policy::settings::Setting;

const MAINTENANCE: Setting = Setting::switch("maintenance");

/// From the driver upwards.
#[rustfmt::skip]
pub static ALL: &[Part] = &[
    host_query_reset::PART,
    timelines::PART,
    load_store_op_none::PART,
    renderpass2::PART,
];
