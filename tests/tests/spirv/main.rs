//! Tests of the SPIR-V library, with glslang making the inputs and spirv-val judging the outputs.
//!
//! Every file in `tests/shaders/PASS/` is a snapshot test of that pass. After a deliberate change,
//! run with `INSTA_UPDATE=always` and review the snapshots' diff.

mod cut;
mod fetch;
mod inout;
mod lower_1d;
mod reader;
mod support;
