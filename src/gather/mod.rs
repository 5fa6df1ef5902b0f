//! Gather offsets for drivers that lack them.

/// What the driver's own gathers can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Driver {
    /// Whether it has `shaderImageGatherExtended`.
    pub extended: bool,
    /// Its `minTexelGatherOffset`.
    pub min_offset: i32,
    /// Its `maxTexelGatherOffset`.
    pub max_offset: i32,
}

impl Default for Driver {
    fn default() -> Self {
        Driver { extended: false, min_offset: -8, max_offset: 7 }
    }
}
