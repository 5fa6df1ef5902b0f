//! The test harness: real drivers under vkmend, a weak-driver layer and Khronos's validation.
//!
//! ```no_run
//! use vkmend_tests::*;
//!
//! let gpu = Gpu::new(&Setup::lavapipe().weak(Config::minimal()).mend());
//! let image = gpu.image(target(vk::Format::R8G8B8A8_UNORM, 8, 8));
//! let pass = gpu.pass(Api::RenderPass, &[image]);
//! let red = "layout(location = 0) out vec4 color; void main() { color = vec4(1, 0, 0, 1); }";
//! let pipeline = gpu.pipeline(&pass, &Graphics::new(red));
//! gpu.run(|cmd| {
//!     cmd.render(&pass, || {
//!         cmd.bind(pipeline);
//!         cmd.draw(0..3);
//!     })
//! });
//! assert_all(&gpu.read(&image), [255u8, 0, 0, 255]);
//! ```
//!
//! Any validation message fails the test, as does any use of what the weak layer hides. The
//! harness passes a test's handles on unchecked, and counts on validation to stop invalid calls.

pub mod bc;
pub mod capturing;
mod commands;
mod descriptors;
mod features;
mod gpu;
pub mod heap;
mod instance;
mod libraries;
mod pass;
pub mod paths;
mod picture;
mod pipeline;
pub mod process;
mod real;
mod resources;
mod setup;
mod shader;
mod swapchains;
mod templates;
pub mod transcoding;
pub mod workloads;

pub use ash::vk;
pub use commands::*;
pub use descriptors::*;
pub use gpu::*;
pub use instance::*;
pub use pass::*;
pub use picture::*;
pub use pipeline::*;
pub use real::on_real_driver;
pub use resources::*;
pub use setup::*;
pub use shader::*;
pub use templates::*;
pub use vkmend_weak::Config;
