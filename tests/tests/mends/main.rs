//! Every mend but 1D images and fetch, by what it draws.

mod bc;
mod blend;
mod capabilities;
mod clip_distance;
mod clipper;
mod combine_samplers;
mod depth_clip;
mod differential;
mod dxvk_1;
mod dynamic_rendering;
mod flat;
mod gather;
mod lowering;
mod multi_draw;
mod pack;
mod plot;
mod point_size;
mod polygon_mode;
mod raster;
mod robustness;
mod scene;
mod spec_constants;
mod streams;
mod vertex_input;
mod viewports;
mod workgroups;
