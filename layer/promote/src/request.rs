//! What a device enables, by Vulkan's names.

use std::collections::BTreeSet;

use vkmend_policy::{Driver, Extensions, Feature};

/// What `vkCreateDevice` is asked for. Each mend and each part may amend it on its way down.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub extensions: Extensions,
    /// Those that are enabled, in whichever structure.
    pub features: BTreeSet<Feature>,
}

impl Request {
    /// Leaves out what `above` has and `beneath` does not. The driver judges what neither knows.
    pub fn narrow(&mut self, above: &Driver, beneath: &Driver) {
        let lists = |driver: &Driver, name: &str| driver.extensions.contains_key(name);
        self.extensions.retain_names(|it| lists(beneath, it) || !lists(above, it));
        self.features.retain(|it| beneath.has(it) || !above.has(it));
    }

    /// `driver`, with only these features and extensions.
    pub fn enabled_in(&self, driver: &Driver) -> Driver {
        let mut enabled = Driver { features: self.features.clone(), ..driver.clone() };
        enabled.extensions.retain(|name, _| self.extensions.names().any(|it| it == name));
        enabled
    }
}
