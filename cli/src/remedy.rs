//! Which mend serves what a driver lacks. The mends' own offers tell; nothing here knows one.

use std::path::Path;

use vkmend_policy::settings::{Resolved, Setting, Sources};
use vkmend_policy::{Driver, Settings};
use vkmend_report::{Report, Unknown};
use vkmend_runtime::promote::{Planned, version};
use vkmend_runtime::{Mend, Plans};

use crate::output::{Failure, Result};
use crate::requirement::Requirement;

pub fn known_settings() -> Vec<&'static Setting> {
    Mend::settings_of(vkmend_mends::ALL)
}

/// The settings that the layer would find, but for those that a program passes.
pub fn settings() -> Resolved {
    let known = known_settings();
    Sources::gather(&known, Vec::new()).resolve(&known)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// The driver has it.
    Needless,
    Served(&'static str),
    /// This mend could serve it, but the settings have it off or hide what it offers.
    Off(&'static str),
    Unserved,
    /// The report does not tell whether the driver has it.
    Unknown,
}

impl Remedy {
    pub fn status(self) -> &'static str {
        match self {
            Self::Needless => "present",
            Self::Served(_) => "served",
            Self::Off(_) => "off",
            Self::Unserved => "unserved",
            Self::Unknown => "unknown",
        }
    }

    pub fn mend(self) -> Option<&'static str> {
        match self {
            Self::Served(mend) | Self::Off(mend) => Some(mend),
            _ => None,
        }
    }
}

/// A driver under the layer.
pub struct Mended {
    pub plans: Plans,
    pub unknown: Unknown,
    /// The driver as each mend leaves it: those that are on in their order, then the others forced.
    steps: Vec<(&'static str, Driver)>,
}

impl Mended {
    pub fn new(driver: Driver, settings: &Settings) -> Self {
        let plans = Plans::new(vkmend_mends::ALL, settings, driver);
        let (mut shown, mut steps) = (plans.driver.clone(), Vec::new());
        for part in plans.promotion.parts_on() {
            part.promote(&mut shown);
            steps.push((part.name, shown.clone()));
        }
        for (mend, offer) in plans.offers() {
            offer.show(&mut shown);
            steps.push((mend.name, shown.clone()));
        }
        if plans.shown.api_version > shown.api_version {
            steps.push((version::NAME, plans.shown.clone()));
        }
        for Planned { part, is_on, .. } in &plans.promotion.parts {
            if !is_on && (part.can_serve)(&shown) {
                part.promote(&mut shown);
                steps.push((part.name, shown.clone()));
            }
        }
        for mend in vkmend_mends::ALL {
            let (mut forced, key) = (settings.clone(), mend.name.replace('-', "_"));
            if let Some(switch) = mend.settings.iter().find(|setting| setting.key == key)
                && forced.set(switch, "true").is_ok()
                && let Some(offer) = (mend.plan)(&forced, &plans.promotion.promoted).offer
            {
                offer.show(&mut shown);
                steps.push((mend.name, shown.clone()));
            }
        }
        version::raise(&Settings::default(), &mut shown);
        steps.push((version::NAME, shown));
        Self { plans, unknown: Unknown::default(), steps }
    }

    pub fn from_report(path: &Path, settings: &Settings) -> Result<Self> {
        let Report { driver, unknown, .. } =
            vkmend_report::read(path).map_err(|error| Failure::at(path, error))?;
        Ok(Self { unknown, ..Self::new(driver, settings) })
    }

    /// Whether this mend is on, or could be turned on.
    pub fn can_use(&self, mend: &str) -> bool {
        self.steps.iter().any(|(name, _)| *name == mend)
    }

    /// Whether the driver has the lack that this mend names, however high its unknown limits are.
    pub fn surely_lacks(&self, mend: &str) -> bool {
        if self.unknown.limits.is_empty() {
            return true;
        }
        let mut driver = self.plans.driver.clone();
        self.unknown.raise_limits(&mut driver);
        let plans = Plans::new(vkmend_mends::ALL, &Settings::default(), driver);
        plans.summaries().iter().any(|it| it.name == mend && it.lack.is_some())
    }

    pub fn remedy(&self, requirement: &Requirement) -> Remedy {
        if requirement.is_met(&self.plans.driver) {
            return Remedy::Needless;
        }
        match self.steps.iter().find(|(_, driver)| requirement.is_met(driver)) {
            _ if requirement.could_be_met(&self.plans.driver, &self.unknown) => Remedy::Unknown,
            Some((mend, _)) if requirement.is_met(&self.plans.shown) => Remedy::Served(mend),
            Some((mend, _)) => Remedy::Off(mend),
            None => Remedy::Unserved,
        }
    }
}
