//! Gather, flat and combine-samplers on real drivers.

mod bc;
mod combine_samplers;
mod flat;
mod gather;
mod multi_draw;
mod plot;
mod polygon_mode;
mod scene;
mod spec_constants;
mod streams;
mod vertex_input;
