//! Which parts a physical device gets, and which of those one of its devices uses.

use vkmend_policy::{Driver, Settings};
use vkmend_vk::vk;

use crate::stage::{Stage, Step};
use crate::{ALL, Part, Request};

/// One part on one driver.
pub struct Planned {
    pub part: &'static Part,
    pub is_missing: bool,
    pub is_on: bool,
    /// It is on, and not only for the runtime.
    pub is_offered: bool,
}

/// What the stage does for one physical device.
pub struct Promotion {
    /// One for each of [`ALL`].
    pub parts: Vec<Planned>,
    /// The driver with all that the parts offer.
    pub promoted: Driver,
}

impl Promotion {
    pub fn new(settings: &Settings, driver: &Driver) -> Self {
        let mut promoted = driver.clone();
        let plan = |part: &'static Part| {
            let is_missing = (part.is_missing)(part, &promoted);
            let is_wanted = part.setting.map_or(is_missing, |it| settings.is_on(it, is_missing));
            let is_on =
                (is_wanted || is_missing && part.is_for_runtime) && (part.can_serve)(&promoted);
            if is_on {
                part.promote(&mut promoted);
            }
            Planned { part, is_missing, is_on, is_offered: is_on && is_wanted }
        };
        Self { parts: ALL.iter().map(plan).collect(), promoted }
    }

    pub fn parts_on(&self) -> impl DoubleEndedIterator<Item = &'static Part> {
        self.parts.iter().filter(|it| it.is_on).map(|it| it.part)
    }

    /// Takes from `shown` the extensions that only the runtime may enable, and those that need one which
    /// neither the driver nor a mend has.
    pub fn withdraw(&self, shown: &mut Driver) {
        for Planned { part, is_offered, .. } in self.parts.iter().filter(|it| it.is_on) {
            let extension = part.extension.map(|it| it.0);
            if let Some(extension) =
                extension.filter(|&it| !is_offered || !shown.meets_needs_of(it))
            {
                shown.hide_extension(extension);
            }
        }
    }

    /// Turns a `request` of the promoted driver into one of `driver`, which this was planned for.
    /// `api_version` is the lower of the instance's and the one that the application is shown.
    pub fn enable(&self, driver: &Driver, api_version: u32, request: &mut Request) -> Stage {
        let minor = vk::api_version_minor(api_version);
        let mut drivers = vec![driver.clone()];
        for (index, part) in self.parts_on().enumerate() {
            drivers.push(drivers[index].clone());
            part.promote(&mut drivers[index + 1]);
        }
        let step = |(part, pair): (&'static Part, &[Driver])| {
            let (asked, beneath, above) = (request.clone(), &pair[0], &pair[1]);
            let is_used = (part.is_used)(part, request, minor);
            if is_used {
                (part.enable)(request, beneath);
            }
            request.features.retain(|&it| Some(it) != part.feature);
            request.narrow(above, beneath);
            let used = is_used.then(|| {
                let api_version = api_version.min(beneath.api_version);
                Box::new((asked, Driver { api_version, ..request.enabled_in(beneath) }))
            });
            let used = used.filter(|it| !(part.is_native)(&it.1));
            Step { part, is_core: part.core_minor <= minor, used }
        };
        let mut steps: Vec<_> =
            self.parts_on().rev().zip(drivers.windows(2).rev()).map(step).collect();
        steps.reverse();
        Stage { steps }
    }
}
