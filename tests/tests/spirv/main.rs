//! Tests of the SPIR-V library, with glslang making the inputs and spirv-val judging the outputs.
//!
//! Every file in `tests/shaders/PASS/` is a snapshot test of that pass. After a deliberate change,
//! run with `INSTA_UPDATE=always` and review the snapshots' diff.

mod blend;
mod capabilities;
mod combine_samplers;
mod constants;
mod cut;
mod editor;
mod fetch;
mod flat;
mod gather;
mod inner_lengths;
mod inout;
mod inout_model;
mod inspect;
mod int64;
mod lower_1d;
mod lowering;
mod point_size;
mod polygon_mode;
mod push_data;
mod push_overflow;
mod raster;
mod reader;
mod robustness;
mod spec_constants;
mod storage_data;
mod streams;
mod support;
mod transform_feedback;
mod vertex_input;
mod widen_inputs;
mod workgroups;
