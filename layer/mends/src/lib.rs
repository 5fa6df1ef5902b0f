//! The mends of `VK_LAYER_MEND_compat`. Each only decides; `vkmend-runtime` does the rest.

#![forbid(unsafe_code)]

mod attributes;
mod bc;
mod blend;
mod capabilities;
mod clip_distance;
mod default_point_size;
mod depth_clip;
mod depth_resolve;
mod dynamic_rendering;
mod dynamic_state;
mod fetch;
mod flat;
mod gather;
mod imageless;
pub mod inexact;
mod int64;
mod jobs;
mod lower_1d;
mod maintenance4;
mod multi_draw;
mod output_layer;
mod pieces;
mod point_size;
mod polygon_mode;
mod raster;
mod robustness;
mod spec_constants;
mod streams;
mod topology;
mod transform_feedback;
mod vertex_input;
mod viewports;
mod workgroups;

use vkmend_runtime::Mend;

/// In the order in which they edit a pipeline and get a draw. Capabilities is first: it must see
/// what the application enables. Polygon mode comes before robustness: it may read the application's
/// indices, and leaves none to check. Fetch is the last that edits: it must see the shaders and the
/// draws that the others have made.
#[rustfmt::skip]
pub static ALL: &[Mend] = &[
    capabilities::MEND,
    maintenance4::MEND,
    lower_1d::MEND,
    gather::MEND,
    flat::MEND,
    spec_constants::MEND,
    bc::MEND,
    multi_draw::MEND,
    vertex_input::MEND,
    streams::MEND,
    transform_feedback::MEND,
    polygon_mode::MEND,
    robustness::images::MEND,
    robustness::MEND,
    dynamic_state::MEND,
    workgroups::MEND,
    point_size::MEND,
    clip_distance::MEND,
    viewports::MEND,
    depth_clip::MEND,
    default_point_size::MEND,
    output_layer::MEND,
    blend::MEND,
    int64::MEND,
    fetch::MEND,
    depth_resolve::MEND,
    dynamic_rendering::MEND,
    imageless::MEND,
];
