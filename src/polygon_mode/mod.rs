//! Draws triangles as their edges or corners, for drivers without `fillModeNonSolid`.
//!
//! A geometry shader does it: the pipeline's own, or one from [`pass_through`]. It holds back each
//! triangle's vertices, and does what the rasterizer would have done to the triangle and cannot do
//! to a line: it culls, finds the facing, adds depth bias, spreads the provoking vertex's values and
//! draws the edges that clip distances add.
//!
//! Where there can be no geometry shader, a vertex shader does the same with an [`Assembly`]: it runs
//! once for each corner of its triangle, and keeps one vertex of the pieces.
//!
//! On any other stage, the pass only moves the outputs and built-ins that would not get through.

mod built_ins;
mod geometry;
mod interface;
mod outline;
mod packing;
mod pass_through;
mod triangle;
mod vertex;

pub use self::interface::{Interface, Shader};
pub use self::pass_through::{Input, pass_through, pass_through_for};
pub use self::vertex::{Assembly, DRAW_WORDS};
use crate::arguments::{choice, options};
use crate::error::Result;
use crate::module::Module;
pub use crate::raster::strips::Limits;
use crate::{DrawData, Entry, Stage};

/// The bit beside the cull mode that says that lines follow Bresenham's rule.
const BRESENHAM: u32 = 4;
/// A function that the pass adds to every module, by which it knows its own output.
const NAME: &str = "vkmend_polygon_mode";

options! {
    /// What the pass must know of the pipeline. Give each stage the same, but for `entry`.
    pub struct Options {
        /// The entry point to rewrite.
        pub entry: Entry,
        /// The id and value of a specialization constant.
        pub specialization: Vec<[u32; 2]>,
        /// What is drawn of each triangle.
        pub mode: Mode,
        /// Draw each line or point as two triangles, which have a facing for the stencil test.
        pub quads: bool,
        /// A location that the fragment shader reads as `Flat`.
        pub flat: Vec<u32>,
        /// A location that the fragment shader reads as `NoPerspective`.
        pub no_perspective: Vec<u32>,
        /// The last vertex provokes, not the first.
        pub last_provokes: bool,
        /// Where the rasterizer's state is. Without it, every triangle is drawn and faces front.
        pub data: Option<DrawData>,
        /// How many viewports follow that state; by default, one.
        pub viewports: Option<u32>,
        /// Add depth bias.
        pub depth_bias: bool,
        /// Geometry shaders have `PointSize`. Points get the one that was written, or else 1.
        pub point_size: bool,
        /// Pack the components that go to a geometry shader from `pass_through`, with no gaps.
        pub packed: bool,
        /// A component that need not be packed: four times its location, plus its number.
        pub unread: Vec<u32>,
        /// The most locations that packed components may take. Past that, floats lose low bits.
        pub packed_locations: Option<u32>,
        /// The free location that takes `Layer` to the geometry shader.
        pub layer: Option<u32>,
        /// The free location that takes `ViewportIndex` to the geometry shader.
        pub viewport_index: Option<u32>,
        /// The free location that takes `PrimitiveShadingRateKHR` to the geometry shader.
        pub shading_rate: Option<u32>,
        /// The free location that takes `FrontFacing` to the fragment shader.
        pub front_facing: Option<u32>,
        /// The first of the free locations that take `CullDistance` to the fragment shader, and
        /// the number of distances. A location takes four.
        pub cull_distances: Option<[u32; 2]>,
        /// The driver's limits on geometry shaders; by default, the least that Vulkan allows.
        pub limits: Option<Limits>,
        /// Where a vertex shader finds how its triangles are assembled. It then draws the edges or
        /// corners itself.
        pub assembly: Option<DrawData>,
        /// The first of the three storage buffers of that assembly, in its set: the draws, the indices
        /// and the restarts. By default, 0.
        pub assembly_binding: Option<u32>,
    }
}

impl Options {
    /// Lines or points, with no other option.
    pub fn new(entry: Entry, mode: Mode) -> Self {
        Options {
            entry,
            specialization: Vec::new(),
            mode,
            quads: false,
            flat: Vec::new(),
            no_perspective: Vec::new(),
            last_provokes: false,
            data: None,
            viewports: None,
            depth_bias: false,
            point_size: false,
            packed: false,
            unread: Vec::new(),
            packed_locations: None,
            layer: None,
            viewport_index: None,
            shading_rate: None,
            front_facing: None,
            cull_distances: None,
            limits: None,
            assembly: None,
            assembly_binding: None,
        }
    }

    fn draws_points(&self) -> bool {
        self.mode == Mode::Point && !self.quads
    }
}

/// A polygon mode other than filling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The three edges.
    Line,
    /// The three corners.
    Point,
}
choice!(Mode { Line, Point });

/// The start of the per-draw data. Each [`Viewport`] follows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rasterizer {
    /// `VkCullModeFlags`.
    pub cull_mode: u32,
    /// Whether clockwise triangles face front.
    pub clockwise: bool,
    /// Whether lines follow Bresenham's rule, and are not rectangles.
    pub bresenham: bool,
    /// In pixels: the width of lines, or the greatest size of points.
    pub line_width: f32,
    /// Which of the [draws](Shader::draws) this is.
    pub draw: u32,
    /// The bias that does not depend on the triangle.
    pub constant_bias: f32,
    /// The bias for each unit of the power of two at or below the triangle's greatest depth.
    pub relative_bias: f32,
    /// `depthBiasSlopeFactor`.
    pub slope_bias: f32,
    /// `depthBiasClamp`.
    pub bias_clamp: f32,
}

impl Rasterizer {
    /// The words of per-draw data, as the shader reads them.
    pub fn words(&self) -> [u32; 8] {
        [
            f32::from_bits(self.cull_mode | if self.bresenham { BRESENHAM } else { 0 }),
            if self.clockwise { 1.0 } else { -1.0 },
            self.line_width,
            f32::from_bits(self.draw),
            self.constant_bias,
            self.relative_bias,
            self.slope_bias,
            self.bias_clamp,
        ]
        .map(f32::to_bits)
    }
}

/// Half the width and half the height, with their signs; then `minDepth`, and `maxDepth` less that.
pub type Viewport = [f32; 4];

/// The size of the per-draw data.
pub fn data_bytes(viewports: u32) -> u32 {
    viewports.saturating_add(2).saturating_mul(DrawData::ALIGNMENT)
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    if module.has_name(NAME) {
        return Ok(None);
    }
    let Options { entry, specialization, .. } = options;
    let module = Shader { words: module.words(), entry: entry.clone(), specialization }.parse()?;
    let entry = module.entry(entry.stage, &entry.name)?;
    match (options.entry.stage, options.assembly) {
        (Stage::Geometry, _) => geometry::run(&module, entry, options),
        (Stage::Vertex, Some(data)) => vertex::run(&module, entry, options, data),
        (Stage::Vertex | Stage::TessellationEvaluation, _) => {
            built_ins::send(&module, entry, options)
        }
        (Stage::Fragment, _) => built_ins::receive(&module, entry, options),
        _ => Ok(None),
    }
}
