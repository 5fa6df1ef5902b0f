//! Jobs that the runtime cannot run with the others of their pass, because an input is the layer's own
//! or the pass may write it.

use vkmend_runtime::draw::Job;
use vkmend_runtime::feedback::PreludeStep;
use vkmend_runtime::{BufferRange, Failure, Recorder};

/// Runs a job that has a kernel and one input as a step before the pass, and gives its output.
pub fn as_step(recorder: &mut dyn Recorder, job: Job) -> Result<BufferRange, Failure> {
    let kernel = job.kernel.ok_or("a step needs a kernel")?;
    let (input, output) = (u64::from(job.input_room), u64::from(job.output_bytes));
    let place = recorder.reserve(input + output)?;
    recorder.run_before_pass(&PreludeStep {
        copies: &[[job.inputs[0].0, place]],
        kernel,
        buffers: &[place],
        constants: &job.constants[..kernel.constants as usize],
        groups: 1,
    })?;
    Ok(BufferRange { offset: place.offset + input, size: output, ..place })
}
