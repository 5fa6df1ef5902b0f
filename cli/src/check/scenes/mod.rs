//! The scenes. Each is a function that draws and compares, and a row in its file's table.
//!
//! A scene's shaders are GLSL in `../shaders`, which `scripts/scene_shaders.sh` compiles.

/// The shader whose GLSL has this name.
macro_rules! shader {
    ($name:literal) => {
        crate::check::gpu::Shader::new($name, include_bytes!(concat!("../shaders/", $name, ".spv")))
    };
}

/// `scene!(NAME, MEND, FUNCTION, [NEED, …])`
macro_rules! scene {
    ($name:literal, $mend:literal, $draw:expr, [$($need:expr),*]) => {
        super::Scene {
            name: $name,
            mend: $mend,
            kind: super::Kind::Feature,
            needs: || crate::requirement::needs![$($need),*],
            overrules: &[],
            draw: $draw,
        }
    };
}

mod commands;
mod fragments;
mod geometry;
mod resources;
mod shaders;
mod vertices;

use super::gpu::{Gpu, Result, Rgba, SIDE, Shader, Vertex, rectangle};
use crate::requirement::Requirement;

pub struct Scene {
    pub name: &'static str,
    /// The mend that serves it, spelt as the key of its setting.
    pub mend: &'static str,
    pub kind: Kind,
    /// What the device must be shown. The features and extensions among it are enabled.
    pub needs: fn() -> Vec<Requirement>,
    /// The settings to try if it is not right, before that of its mend is tried as true.
    pub overrules: &'static [(&'static str, &'static str)],
    pub draw: fn(&Gpu) -> Result,
}

pub enum Kind {
    /// It uses a feature, which is the mend's or the driver's own.
    Feature,
    /// It has a client's mistake, which is invalid unless its mend is on.
    Repair,
    /// Vulkan leaves its result open. It is right, under `settings`, on a driver of which `claim` is true.
    Question { claim: &'static str, settings: &'static [(&'static str, &'static str)] },
}

impl Scene {
    pub fn is_question(&self) -> bool {
        matches!(self.kind, Kind::Question { .. })
    }
}

/// The questions come last.
pub fn all() -> impl Iterator<Item = &'static Scene> {
    let tables =
        [resources::ALL, shaders::ALL, vertices::ALL, geometry::ALL, fragments::ALL, commands::ALL];
    tables.into_iter().chain([fragments::QUESTIONS]).flatten()
}

const CLEAR: Rgba = [0; 4];
const RED: Rgba = [255, 0, 0, 255];
const GREEN: Rgba = [0, 255, 0, 255];
const BLUE: Rgba = [0, 0, 255, 255];

/// The shaders that draw vertices where they are, in their colours.
fn plain() -> [Shader; 2] {
    [shader!("plain.vert"), shader!("plain.frag")]
}

fn everywhere(color: Rgba) -> [Vertex; 6] {
    rectangle(0..SIDE, 0..SIDE, color)
}

fn only_if(is_drawn: bool, color: Rgba) -> Rgba {
    if is_drawn { color } else { CLEAR }
}

/// The same well mixed words on every run.
fn noise(count: u32) -> Vec<u32> {
    let mix = |word: u32| (word ^ word >> 15).wrapping_mul(0x2c1b_3c6d);
    (1..=count).map(|index| mix(mix(mix(index)))).collect()
}

#[test]
fn every_mend_has_a_scene() {
    let plans =
        vkmend_runtime::Plans::new(vkmend_mends::ALL, &Default::default(), Default::default());
    for mend in plans.summaries() {
        let key = mend.name.replace('-', "_");
        assert!(all().any(|it| it.mend == key && !it.is_question()), "{key} needs a scene");
    }
}

#[test]
fn the_manual_names_every_scene() {
    let page = include_str!("../../../../docs/check.md");
    all().for_each(|it| assert!(page.contains(&format!("`{}`", it.name)), "{}", it.name));
}
