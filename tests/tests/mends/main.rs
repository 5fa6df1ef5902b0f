//! Gather, flat and combine-samplers on real drivers.

mod bc;
mod blend;
mod clip_distance;
mod combine_samplers;
mod depth_clip;
mod differential;
mod flat;
mod gather;
mod multi_draw;
mod plot;
mod polygon_mode;
mod raster;
mod scene;
mod spec_constants;
mod streams;
mod vertex_input;
mod viewports;
