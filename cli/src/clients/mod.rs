//! What Zink and DXVK ask of a driver, as their source has it, and how far they get on one.

mod dxvk;
mod zink;

use ash::vk;
use vkmend_policy::Driver;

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
    zink::releases(driver).into_iter().chain(dxvk::releases())
}

impl Client {
    pub fn on(&self, driver: &Driver) -> Verdict {
        let mut verdict = Verdict { level: None, held_back_by: Vec::new() };
        for level in &self.levels {
            verdict.held_back_by.extend(level.needs.iter().filter(|it| !it.is_met(driver)));
            if !verdict.held_back_by.is_empty() {
                break;
            }
            verdict.level = Some(level.name);
        }
        verdict
    }

    pub fn requirements(&self) -> impl Iterator<Item = Requirement> {
        self.levels.iter().flat_map(|level| &level.needs).chain(&self.assumes).copied()
    }
}

/// The [`Requirement::Named`] of each word.
pub fn named(words: &'static str) -> Vec<Requirement> {
    words.split_whitespace().map(Requirement::Named).collect()
}

fn formats(bit: vk::FormatFeatureFlags2, formats: &[vk::Format]) -> Vec<Requirement> {
    formats.iter().map(|&format| Requirement::Format(format, bit)).collect()
}

fn level<const N: usize>(name: &'static str, needs: [Vec<Requirement>; N]) -> Level {
    Level { name, needs: needs.concat() }
}

#[test]
fn every_name_is_vulkans() {
    use vkmend_policy::{Extension, Feature, Limit, Property};

    let is_known = |name: &str| {
        name.starts_with("VK_VERSION_1_")
            || name.starts_with("VK_SUBGROUP_FEATURE_")
            || Extension::named(name).is_some()
            || Feature::named(name).is_some()
            || Property::named(name).is_some()
    };
    for requirement in all(&Driver::default()).flat_map(|it| Vec::from_iter(it.requirements())) {
        let known = match requirement {
            Requirement::Named(names) => names.split('|').all(is_known),
            Requirement::Limit(name, ..) => Limit::named(name).is_some(),
            Requirement::Format(..) => true,
        };
        assert!(known, "{requirement}");
    }
}
