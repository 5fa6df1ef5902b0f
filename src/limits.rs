//! The largest modules that are rewritten. Past one of these, a module that needs a mend is refused
//! with [`Cause::Limit`](crate::Cause::Limit).

/// Words in a module: 64 MiB.
pub const WORDS: usize = 1 << 24;
/// The id bound, before and after a rewrite. It is SPIR-V's universal limit.
pub const ID_BOUND: usize = 0x3f_ffff;
/// Entry points in a module.
pub const ENTRY_POINTS: usize = 256;
/// Levels of arrays, structures, matrices and vectors inside one another.
pub const TYPE_DEPTH: usize = 128;
/// Words in an instruction, which is all that its header can count.
pub const INSTRUCTION_WORDS: usize = 0xffff;
/// Colour attachments that a shader can read.
pub const COLOR_LOCATIONS: usize = 32;
/// Scalars, vectors, arrays and structures in all of a module's fragment outputs together.
pub const OUTPUT_PARTS: usize = 16_384;
/// Decorations in one decoration group.
pub const GROUP_DECORATIONS: usize = 64;
/// Words that a module may gain as its groups are written out, beyond its own length.
pub const GROUP_WORDS: usize = 1 << 15;
/// Texture and sampler pairs, added up over all calls and entry points.
pub const PAIRS_PASSED: usize = 1 << 20;
/// Array elements, matrix columns and members in a module's inputs and outputs. A report, and the
/// copies of whole blocks that a pass takes apart, may have one more for each word of the module.
pub const INTERFACE_PARTS: usize = 4096;
/// Locations of a stage's inputs, or of its outputs, where a pass moves them.
pub const LOCATIONS: usize = u128::BITS as usize;
/// Parts of the inputs, or of the outputs, of a stage that draws a wireframe. Code copies each.
pub const WIREFRAME_PARTS: usize = 1024;
/// Bytes of a name that reports and messages keep. A longer one is cut, not refused.
pub const NAME_BYTES: usize = 256;
/// Instructions before a function's first block. SPIR-V allows 255 parameters.
pub const FUNCTION_HEADER: usize = 1024;
/// A shader's invocations that take turns in one of the driver's.
pub const TURNS: usize = 16;
/// Times that a module may grow as its functions with barriers are inlined.
pub const INLINED_GROWTH: usize = 32;
/// Blocks in the functions with barriers, once those are inlined.
pub const SWITCH_CASES: usize = 16_383;
/// Loops and calls inside one another, in the functions with barriers.
pub const LOOP_DEPTH: usize = 64;
/// Access chains and parameters that lead to a pointer which is used after a barrier.
pub const POINTER_DEPTH: usize = 64;
/// Members and elements that a pass writes code for one by one, as it zeroes, copies or selects.
pub const UNROLLED_PARTS: usize = 4096;
/// Iterations that a demoted invocation runs for the sake of its quad. It is then killed.
pub const DEMOTED_ITERATIONS: usize = 4096;
/// Divisions of 64-bit integers in specialization constants. Each takes thousands of instructions.
pub const CONSTANT_DIVISIONS: usize = 32;
