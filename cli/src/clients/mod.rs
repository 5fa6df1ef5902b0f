//! What Zink, DXVK and vkd3d-proton ask of a driver, as their source has it, and how far they get on one.

mod dxvk;
mod vkd3d;
mod zink;

use ash::vk;
use vkmend_policy::{Driver, Extension, Feature};

use crate::requirement::Requirement;

/// One API of one release.
pub struct Client {
    /// Such as "DXVK 2.6".
    pub name: &'static str,
    /// Such as "Direct3D 11".
    pub api: &'static str,
    /// From the lowest, without which it does not start. Each needs those before it too.
    levels: Vec<Level>,
    /// What it uses without asking, and so may draw wrongly without.
    assumes: Vec<Requirement>,
}

struct Level {
    name: &'static str,
    needs: Vec<Requirement>,
}

/// How far a client gets.
pub struct Verdict {
    /// `None` if it does not start.
    pub level: Option<&'static str>,
    /// What the next level lacks; nothing at the top.
    pub held_back_by: Vec<Requirement>,
}

pub fn all(driver: &Driver) -> impl Iterator<Item = Client> {
    zink::releases(driver).into_iter().chain(dxvk::releases()).chain([vkd3d::release()])
}

impl Client {
    pub fn on(&self, driver: &Driver) -> Verdict {
        let mut verdict = Verdict { level: None, held_back_by: Vec::new() };
        for level in &self.levels {
            verdict
                .held_back_by
                .extend(level.needs.iter().filter(|it| !it.is_met(driver)).cloned());
            if !verdict.held_back_by.is_empty() {
                break;
            }
            verdict.level = Some(level.name);
        }
        verdict
    }

    pub fn requirements(&self) -> impl Iterator<Item = Requirement> {
        self.levels.iter().flat_map(|level| &level.needs).chain(&self.assumes).cloned()
    }

    /// From the lowest.
    pub fn level_names(&self) -> impl DoubleEndedIterator<Item = &'static str> {
        self.levels.iter().map(|level| level.name)
    }
}

fn mirror_clamp() -> Requirement {
    Requirement::either(
        Feature::samplerMirrorClampToEdge,
        Extension::VK_KHR_sampler_mirror_clamp_to_edge,
    )
}

fn formats(bit: vk::FormatFeatureFlags2, formats: &[vk::Format]) -> Vec<Requirement> {
    formats.iter().map(|&format| Requirement::Format(format, bit)).collect()
}

fn level<const N: usize>(name: &'static str, needs: [Vec<Requirement>; N]) -> Level {
    Level { name, needs: needs.concat() }
}
