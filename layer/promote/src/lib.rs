//! The stage beneath vkmend's runtime: it makes an old driver's table of commands a new one's.
//!
//! A [`Part`] serves one extension that needs no state of a draw. It is a small layer of its own:
//! it calls the parts before it in [`ALL`] as if they were the driver, and knows none of them.
//! [`Promotion`] maps a driver's description to the promoted one, against which mends plan, and
//! [`Stage`] is the table of commands of one device.
//!
//! To add a part, write a file with its `PART` and add that to [`ALL`].

mod copy_commands2;
mod core_names;
mod descriptor_layouts;
pub mod formats;
mod host_buffer;
mod host_query_reset;
mod inline_blocks;
mod layouts;
mod load_store_op_none;
mod maintenance4;
mod maintenance5;
mod maintenance6;
mod part;
mod pipeline_creation;
mod pipeline_library;
mod pipeline_statistics;
mod private_data;
mod promotion;
mod push_constants;
mod renderpass2;
mod request;
mod separate_layouts;
mod shaders;
mod stage;
mod synchronization2;
mod timelines;
mod transform_feedback;
pub mod version;
mod zero_index;

pub use host_query_reset::RESETTING_QUEUES;
pub use maintenance5::narrow_usage;
pub use part::{Beneath, Part, State};
pub use promotion::{Planned, Promotion};
pub use request::Request;
pub use stage::Stage;
pub use transform_feedback::PART as FEEDBACK_FLAGS;
use vkmend_policy::settings::Setting;
use vkmend_vk::hooks::Hook;

pub const MAINTENANCE: Setting = Setting::switch("maintenance");

/// A part of the setting `maintenance`.
const fn maintenance<S: State>(how: &'static str, hooks: &'static [&'static [Hook]]) -> Part {
    Part { setting: Some(&MAINTENANCE), ..Part::with_state::<S>("maintenance", how, hooks) }
}

/// From the driver upwards.
#[rustfmt::skip]
pub static ALL: &[Part] = &[
    push_constants::PART,
    shaders::PART,
    host_query_reset::PART,
    timelines::PART,
    load_store_op_none::PART,
    renderpass2::PART,
    separate_layouts::PART,
    formats::TEXEL_BUFFER_ALIGNMENT,
    formats::FEATURE_FLAGS_2,
    copy_commands2::PART,
    pipeline_creation::PART,
    inline_blocks::PART,
    maintenance4::PART,
    synchronization2::PART,
    descriptor_layouts::PART,
    pipeline_library::PART,
    pipeline_statistics::PART,
    maintenance5::PART,
    maintenance6::PART,
    private_data::PART,
    core_names::OF_1_2,
    core_names::OF_1_3,
];
