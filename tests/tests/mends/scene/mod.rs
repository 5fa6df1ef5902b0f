//! Random triangles under any mix of the features that mends offer, drawn on a phone through vkmend
//! and on lavapipe alone.

mod draw;
mod shaders;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use vkmend_tests::*;

const SIZE: u32 = 48;

/// One pipeline and its draw. The default is a few filled triangles.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scene {
    /// Chooses the vertices.
    pub seed: u64,
    pub topology: Topology,
    pub stages: Stages,
    pub call: Call,
    /// With primitive restart, where the topology allows.
    pub indexed: bool,
    /// Three instances.
    pub instanced: bool,
    pub way: Way,
    /// Every state that Vulkan 1.3 can make dynamic is. On 1.1, those of Vulkan 1.0 are.
    pub dynamic: bool,
    pub four_sets: bool,
    /// The pass has a view mask, of one view.
    pub multiview: bool,

    pub mode: vk::PolygonMode,
    pub cull: vk::CullModeFlags,
    pub front: vk::FrontFace,
    /// The viewport's height is negative.
    pub flipped: bool,
    pub last_provokes: bool,
    /// The fragment shader shows `gl_FrontFacing` and `gl_PrimitiveID`.
    pub built_ins: bool,
    /// It shows only the first of those, which needs no geometry shaders.
    pub facing: bool,
    pub depth: Depth,
    /// Constant factor, clamp and slope factor.
    pub bias: Option<[f32; 3]>,
    /// Each face has a stencil state of its own.
    pub two_sided: bool,

    pub clip_distance: bool,
    pub cull_distance: bool,
    /// Whether depth is clipped and clamped, with vertices beyond both planes.
    pub clip_and_clamp: Option<[bool; 2]>,
    /// A geometry shader chooses one of two.
    pub viewports: bool,
    pub scaled: bool,
    pub divisor: Option<u32>,
    /// The fragment shader blends by fetching. The reference uses the blender.
    pub fetches: bool,
    /// It blends by a second colour.
    pub dual_source: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topology {
    #[default]
    List,
    Strip,
    Fan,
    AdjacentList,
    AdjacentStrip,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stages {
    #[default]
    Vertex,
    /// Two invocations, which each emit a strip of two triangles and then one more.
    Geometry,
    /// The same, declared with more vertices than a driver can emit edges for.
    LongGeometry,
    Tessellation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Call {
    #[default]
    Direct,
    Indirect,
    /// Two draws in one indirect call.
    Multi,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Way {
    #[default]
    RenderPass,
    Secondary,
    DynamicRendering,
    Libraries,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Depth {
    /// Sixteen bits, written and not tested.
    #[default]
    Unorm,
    /// Floating point, written and not tested.
    Float,
    /// Floating point, and the nearest wins.
    Tested,
}

/// A seeded source of choices.
pub struct Dice(TestRng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Dice(TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)))
    }

    pub fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.0.next_u32() as usize % all.len()]
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.0.next_u32().is_multiple_of(times)
    }

    fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * (self.0.next_u32() >> 8) as f32 / (1 << 24) as f32
    }
}

/// Lavapipe with its own features, and a driver that has them from vkmend.
pub struct Pair {
    reference: Gpu,
    pub mended: Gpu,
}

impl Pair {
    pub fn new(weak: Config) -> Self {
        Self::with(weak, |setup| setup)
    }

    /// `enable` asks more of the mended driver.
    pub fn with(weak: Config, enable: fn(Setup) -> Setup) -> Self {
        let extensions = [
            vk::EXT_DEPTH_CLIP_ENABLE_NAME,
            vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME,
            vk::EXT_PROVOKING_VERTEX_NAME,
            vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME,
            vk::KHR_PIPELINE_LIBRARY_NAME,
        ];
        let setup = Setup { trace: false, ..Setup::lavapipe().optional(&extensions) };
        let mended = setup.clone().weak(weak).mend().optional(&[vk::EXT_SHADER_TILE_IMAGE_NAME]);
        Pair { reference: Gpu::new(&setup), mended: Gpu::new(&enable(mended)) }
    }

    pub fn ways(&self) -> Vec<Way> {
        let mut ways = vec![Way::RenderPass, Way::Secondary];
        ways.extend(self.mended.apis().contains(&Api::Dynamic).then_some(Way::DynamicRendering));
        let links = self.mended.enabled(vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME);
        ways.extend(links.then_some(Way::Libraries));
        ways
    }

    /// Fails unless both draw the same, and something.
    #[track_caller]
    pub fn check(&self, scene: Scene) {
        let covered = self.compare(scene).unwrap_or_else(|why| panic!("{why}\nin {scene:#?}"));
        assert!(covered > 0, "nothing is drawn in {scene:#?}");
    }

    /// How many pixels the scene covers, or how the two pictures differ.
    pub fn compare(&self, scene: Scene) -> Result<usize, String> {
        let expected = self.reference.case(scene, || scene.draw(&self.reference)).unwrap();
        let drawn = self.mended.case(scene, || scene.draw(&self.mended));
        let drawn = drawn.map_err(|error| format!("{error}: {}", self.last_logged()))?;
        let covered = expected.iter().filter(|it| it.color != [0; 4]).count();
        let differs = |&at: &usize| !drawn[at].is_close(&expected[at], scene.depth_tolerance());
        let wrong: Vec<_> = (0..drawn.len()).filter(differs).collect();
        if wrong.len() <= scene.stray_pixels(covered) || on_real_driver() {
            return Ok(covered);
        }
        let describe = |&at: &usize| {
            let (x, y) = (at as u32 % SIZE, at as u32 / SIZE);
            format!("\n  {x}, {y}: {:?}, not {:?}", drawn[at], expected[at])
        };
        let first: String = wrong.iter().take(4).map(describe).collect();
        Err(format!("{} pixels are wrong, of {covered} covered:{first}", wrong.len()))
    }

    fn last_logged(&self) -> String {
        self.mended.log().lines().last().unwrap_or_default().into()
    }
}

#[derive(Debug)]
struct Pixel {
    color: [u8; 4],
    depth: f32,
    stencil: u8,
}

impl Pixel {
    fn is_close(&self, other: &Self, depths: f32) -> bool {
        self.color.iter().zip(other.color).all(|(a, b)| a.abs_diff(b) <= 3)
            && (self.depth - other.depth).abs() <= depths
            && self.stencil == other.stencil
    }
}

impl Scene {
    /// The unit of a 16-bit attachment's bias may be one step or two. Lavapipe takes one for a
    /// filled triangle, and a depth that vkmend computes takes two.
    fn depth_tolerance(&self) -> f32 {
        let may_differ = self.depth == Depth::Unorm && self.clip_and_clamp.is_some();
        2e-3 + self.bias.filter(|_| may_differ).map_or(0.0, |[steps, ..]| steps.abs() / 65535.0)
    }

    /// Vulkan gives a polygon's edges no order, and lavapipe's changes once the polygon is clipped.
    /// Unless the nearest simply wins, such a scene is drawn so that no order shows: it writes no
    /// depth, and the greatest of each channel stays. If it blends, a polygon's edges have one colour.
    fn hides_edge_order(&self) -> bool {
        let nearest_wins = self.depth == Depth::Tested && !self.blends();
        self.clip_distance && self.mode == vk::PolygonMode::LINE && !nearest_wins
    }

    fn blends(&self) -> bool {
        self.fetches || self.dual_source
    }

    /// Where one driver cuts or moves a primitive and the other does not, its vertices snap to
    /// other subpixels, and a few pixels on its edges may differ. Rarely, so does one of a line
    /// that came through a geometry shader.
    fn stray_pixels(&self, covered: usize) -> usize {
        let is_cut = self.clip_distance || self.clip_and_clamp.is_some() || self.viewports;
        let is_line = self.mode == vk::PolygonMode::LINE;
        if is_cut || self.two_sided { 3 + covered / 40 } else { is_line.into() }
    }
}
