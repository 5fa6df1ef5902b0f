//! Rewrites SPIR-V for Vulkan drivers that lack features, such as 1D images or clip distances.
//! This is the shader half of the vkmend layer. It knows no Vulkan handles.
//!
//! ```
//! use vkmend::{Options, Pass, rewrite};
//!
//! let module = [
//!     0x0723_0203, 0x0001_0000, 0, 3, 0,   // the header
//!     0x0002_0011, 1,                      // OpCapability Shader
//!     0x0002_0011, 43,                     // OpCapability Sampled1D
//!     0x0003_000e, 0, 1,                   // OpMemoryModel Logical GLSL450
//!     0x0003_0016, 1, 32,                  // %1 = OpTypeFloat 32
//!     0x0009_0019, 2, 1, 0, 0, 0, 0, 1, 0, // %2 = OpTypeImage %1 1D 0 0 0 1 Unknown
//! ];
//! let options = Options { lower_1d: true, flat: true, ..Options::default() };
//!
//! let mended = rewrite(&module, &options)?;
//! assert_eq!(mended.applied, [Pass::Lower1d]);
//!
//! // A module with nothing to change comes back borrowed.
//! let again = rewrite(&mended.words, &options)?;
//! assert!(matches!(again.words, std::borrow::Cow::Borrowed(_)));
//! # Ok::<(), vkmend::Error>(())
//! ```
//!
//! # The passes
//!
//! [`rewrite`] runs those that its [`Options`] turn on, in this order. [`Rewritten`] says which
//! changed the module and what it now needs bound. [`inspect()`] explains a module and changes nothing.
//!
//! | pass | what it does |
//! |---|---|
//! | [`spec_constants`] | repairs constant composites of specialization constants |
//! | [`widen_inputs`] | gives inputs as many components as the outputs that feed them |
//! | [`lower_1d`] | makes 1D images 2D images one texel high |
//! | [`image_bounds`] | checks each texel's coordinates against its image's size |
//! | [`robustness`] | checks each access through a descriptor against its size |
//! | [`workgroups`] | runs a large workgroup's invocations in turns |
//! | [`vertex_input`] | converts vertex attributes that come as integers |
//! | [`vertex_pull`] | reads vertex attributes from storage buffers |
//! | [`vertex_bounds`] | zeroes vertex attributes past the end of their buffer |
//! | [`transform_feedback`] | stores captured outputs to storage buffers |
//! | [`streams`] | takes out geometry streams where only stream 0 is used |
//! | [`one_stream`] | keeps one geometry stream of several, or takes out transform feedback |
//! | [`polygon_mode`] | draws triangles as their edges or corners |
//! | [`point_size`] | takes `PointSize` from tessellation and geometry shaders, and draws their points as squares |
//! | [`pack`] | moves the varyings between two stages together, so that locations become free |
//! | [`clipper`] | cuts primitives by their distances, and at the near and far planes |
//! | [`clip_distance`] | carries clip and cull distances to the fragment shader, which drops what they cut |
//! | [`viewports`] | draws into the viewport that a shader chooses, through one that covers all |
//! | [`depth_clip`] | clips or clamps depth where the driver cannot |
//! | [`blend`] | computes dual-source blends and logic ops in the fragment shader |
//! | [`fetch`] | turns tile images and `inout` outputs into input attachment reads |
//! | [`gather`] | turns gather offsets that the driver lacks into gathers that it has |
//! | [`output_layer`] | takes `Layer` from vertex shaders, and `ShaderLayer` from their modules |
//! | [`flat`] | repairs interpolation decorations |
//! | [`capabilities`] | drops capabilities that a module declares and does not use |
//! | [`combine_samplers`] | makes one combined sampler for each texture and sampler pair |
//! | [`cut`] | keeps built-ins right when a draw is cut into single primitives |
//! | [`inner_lengths`] | fixes the lengths of inner arrays that fetch must know |
//! | [`push_data`] | reads per-draw data from push constants |
//! | [`storage_data`] | reads per-draw data from a storage buffer |
//! | [`push_overflow`] | reads the push constants that do not fit from a device address |
//! | [`int64`] | makes each 64-bit integer a pair of words |
//! | [`non_semantic`] | takes out non-semantic instructions |
//! | [`demote`] | turns demotion to a helper invocation into guarded stores and a later kill |
//! | [`terminate`] | turns `OpTerminateInvocation` into `OpKill` |
//! | [`dot_product`] | writes out integer dot products |
//! | [`zero_workgroup`] | zeroes the workgroup variables that have an initializer |
//! | [`local_size`] | gives a workgroup its size without `LocalSizeId` |
//! | [`lower_version`] | lowers SPIR-V up to 1.6 to an earlier version |
//!
//! # Design
//!
//! The layer calls this on every shader of a program, and most need nothing. So a module is never
//! decoded into a tree:
//!
//! 1. Each pass has a `needed` that looks at the raw words, mostly just the declarations.
//! 2. Only then does [`module::Module`] index the words where they lie: the sections, each id's
//!    instruction, the functions and their calls.
//! 3. The pass queries that view. [`module::Pointers`] gives it the variable and the path of each
//!    pointer, and [`module::Splitter`] the location of each part of an input or output. It tells
//!    an [`editor::Editor`] what to insert, replace and remove.
//! 4. The editor splices those edits into one copy of the module. Everything else is copied
//!    verbatim, so instructions from extensions newer than this crate survive.
//!
//! A pass is right or refuses: it returns a whole module or an [`Error`], whose [`Cause`] tells an
//! invalid module from an unsupported one and whose [`Site`] names the instruction and its source
//! line. A pass run on its own output changes nothing. Input need not be trusted: memory follows a
//! module's length, never a number in it, and modules past the [`limits`] are refused.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod arguments;
mod attributes;
pub mod blend;
pub mod capabilities;
pub mod clip_distance;
pub mod clipper;
pub mod combine_samplers;
pub mod cut;
pub mod demote;
pub mod depth_clip;
pub mod dot_product;
mod draw_data;
pub mod editor;
mod error;
pub mod fetch;
pub mod flat;
pub mod gather;
mod groups;
pub mod image_bounds;
pub mod inner_lengths;
pub mod inspect;
pub mod int64;
pub mod limits;
pub mod local_size;
pub mod lower_1d;
pub mod lower_version;
pub mod module;
mod names;
pub mod non_semantic;
pub mod one_stream;
pub mod output_layer;
pub mod pack;
pub mod pairs;
mod passes;
pub mod point_size;
pub mod polygon_mode;
pub mod push_data;
pub mod push_overflow;
pub mod raster;
mod retype;
mod rewrite;
pub mod robustness;
pub mod size_table;
pub mod spec_constants;
mod stage;
pub mod storage_data;
pub mod streams;
pub mod terminate;
pub mod transform_feedback;
pub mod vertex_bounds;
pub mod vertex_input;
pub mod vertex_pull;
pub mod viewports;
pub mod widen_inputs;
pub mod workgroups;
pub mod zero_workgroup;

pub use draw_data::DrawData;
pub use error::{Cause, Error, Result, Site, SourceLine};
pub use groups::expand_groups;
pub use inspect::inspect;
pub use passes::{Options, Pass};
pub use rewrite::{Rewritten, UnknownPass, rewrite, rewrite_for_vulkan};
pub use stage::{Entry, Stage};
