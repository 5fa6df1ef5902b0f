//! What every mend of `VK_LAYER_MEND_compat` builds on. It knows none of them.
//!
//! A mend is declared as a [`Mend`], and only decides: what the application is shown ([`Offer`]),
//! and what an image ([`ImageRules`]), a copy ([`TransferRules`]),
//! a pass ([`PassRules`]), a pipeline ([`PipelineRules`]) or a
//! draw ([`DrawRules`]) becomes. The runtime hooks each command that this takes, once, and only on
//! a device whose mends ask for that command's service.
//!
//! Each folder uses only those before it: `gpu`, `objects`, `meta`, `pipeline`, `command`,
//! `loader`.

#[macro_use]
extern crate vkmend_vk;

mod command;
mod gpu;
pub mod loader;
mod meta;
mod objects;
mod pipeline;

pub use command::transfers::{Staging, Step, Transfer, TransferImage, TransferRules};
pub use gpu::{Inexact, Services};
pub use loader::draw_trial::{BiasTrial, DrawTrial, Verdict};
pub use loader::mend::{ImageQuery, Mend, Offer, Plan, Plans, Rules, Trial};
pub use loader::summary::Summary;
pub use meta::kernels::Kernel;
pub use meta::memory::BufferRange;
pub use meta::private_layout::room::{ASSEMBLY_BUFFERS, reserve_storage};
pub use objects::images::{ImageDescription, ViewDescription};
pub use objects::resolves::ResolveRules;
pub use objects::substitutes::{
    BLOCK_SIDE, Blocks, Decoding, ImageRequest, ImageShape, Substitute, SubstituteRules,
    Substitution, extent_in_blocks,
};
pub use objects::{DynamicRendering, ImageRules, PassRules, attachments, render_pass_description};
pub use pipeline::draw::{self, DrawRules, Recorder};
pub use pipeline::dynamic::DynamicStates;
pub use pipeline::editor::{Editor, Stage};
pub use pipeline::feedback;
pub use pipeline::inputs::{InputAttachment, Reading};
pub use pipeline::state::{self, Resolved, State, VertexBinding};
pub use pipeline::variants::Ordering;
pub use pipeline::{Failure, PipelineRules};
pub use vkmend_promote::{self as promote, Request};
pub use vkmend_vk::format::{self, FormatFacts};
pub use vkmend_vk::{VkResult, vk};
