//! The mends and the parts of the promote stage as users know them: one entry for each name.

use vkmend_promote::version;

use super::mend::Plans;

pub struct Summary {
    pub name: &'static str,
    /// What the driver lacks, in words.
    pub lack: Option<String>,
    /// How it is served, in words. `None` if this is off.
    pub how: Option<String>,
}

impl Summary {
    /// Joins those of `all` that have the same name.
    fn merged(all: impl Iterator<Item = Self>) -> Vec<Self> {
        let join = |text: &mut Option<String>, more: Option<String>| {
            let more = more.filter(|it| !text.as_ref().is_some_and(|text| text.contains(it)));
            *text = text.take().into_iter().chain(more).reduce(|a, b| format!("{a}, {b}"));
        };
        let mut merged: Vec<Self> = Vec::new();
        for new in all {
            match merged.iter_mut().find(|it| it.name == new.name) {
                Some(old) => {
                    join(&mut old.lack, new.lack);
                    join(&mut old.how, new.how);
                }
                None => merged.push(new),
            }
        }
        merged
    }
}

impl Plans {
    /// The mends in their order, and then the parts.
    pub fn summaries(&self) -> Vec<Summary> {
        let mends = self.of_mends.iter().map(|(mend, plan)| Summary {
            name: mend.name,
            lack: plan.lack.clone(),
            how: plan.offer.as_ref().map(|offer| offer.how()),
        });
        let parts = self.promotion.parts.iter().map(|it| Summary {
            name: it.part.name,
            lack: it.is_missing.then(|| it.part.lack().into()),
            how: it.is_offered.then(|| it.part.how.into()),
        });
        let mut all = Summary::merged(mends.chain(parts));
        all.iter_mut()
            .filter(|it| it.name == version::NAME)
            .for_each(|it| self.summarize_version(it));
        all
    }

    /// The many parts of Vulkan 1.3 go by its name, with what keeps it from being shown.
    fn summarize_version(&self, summary: &mut Summary) {
        let missing = version::missing(&self.shown);
        let served =
            if missing.is_empty() { "Vulkan 1.3" } else { "some extensions of Vulkan 1.3" };
        summary.lack = summary.lack.take().map(|_| served.into());
        if summary.how.is_some() && !missing.is_empty() {
            let missing = missing.join(", ");
            summary.how =
                Some(format!("only as extensions, since the version also needs {missing}"));
        }
    }

    /// The log's line for a new device. `on` has the name of each mend and part that it uses, with how
    /// that serves the driver.
    pub(super) fn describe_device(&self, on: Vec<(&'static str, String)>) -> String {
        let on = on.into_iter().map(|(name, how)| Summary { name, lack: None, how: Some(how) });
        let on = Summary::merged(on).into_iter();
        let on = on.filter_map(|it| Some(format!("{} ({})", it.name, it.how?))).collect();
        let lacks = self.summaries().into_iter().filter_map(|it| it.lack).collect();
        let list =
            |items: Vec<String>| if items.is_empty() { "nothing".into() } else { items.join("; ") };
        format!("{} lacks: {}. Mends on: {}", self.driver.name, list(lacks), list(on))
    }
}
