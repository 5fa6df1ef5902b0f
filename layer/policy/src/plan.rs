//! Which mends a driver gets under given settings, and the words that say so.

use crate::driver::{Driver, Order};
use crate::settings::{Settings, Switch};

/// The gather offsets that desktop GL needs, and the layer offers.
pub const MIN_GATHER_OFFSET: i32 = -32;
pub const MAX_GATHER_OFFSET: u32 = 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub lower_1d: bool,
    pub fetch: Fetch,
    pub gather: Option<Gather>,
    pub flat: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetch {
    /// The layer serves `VK_EXT_shader_tile_image`, at least in render passes.
    pub offered: bool,
    pub inout: bool,
    /// Dynamic rendering is left to the driver's own tile images.
    pub native: bool,
    pub local_read: bool,
    /// The driver's ordering, as far as it is trusted.
    pub order: Order,
}

/// What the gather pass may ask of the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gather {
    pub extended: bool,
    pub min_offset: i32,
    pub max_offset: i32,
}

/// One mend on one driver, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The mend, by the name of its pass.
    pub mend: &'static str,
    /// What the driver lacks, if anything.
    pub lack: Option<String>,
    /// How the layer serves it; `None` if the mend is off.
    pub how: Option<String>,
}

impl Plan {
    pub fn new(settings: &Settings, driver: &Driver) -> Self {
        let limits = &driver.limits;
        let own = Gather {
            extended: driver.features.shader_image_gather_extended != 0,
            min_offset: limits.min_texel_gather_offset,
            max_offset: limits.max_texel_gather_offset.try_into().unwrap_or(i32::MAX),
        };
        let gather = match settings.gather {
            Switch::Off => None,
            Switch::Auto => driver.lacks_gather().then_some(own),
            Switch::On => Some(Gather {
                extended: false,
                min_offset: own.min_offset.max(-8),
                max_offset: own.max_offset.min(7),
            }),
        };
        let fetch = Fetch {
            offered: settings.fetch != Switch::Off,
            inout: settings.inout,
            // The driver's tile images know nothing of `inout`.
            native: driver.tile_images && settings.fetch != Switch::On && !settings.inout,
            local_read: driver.local_read,
            order: if settings.driver_order { driver.order } else { Order::default() },
        };
        Self {
            lower_1d: settings.lower_1d.resolve(driver.lacks_1d()),
            fetch,
            gather,
            flat: settings.flat,
        }
    }

    /// One finding for each mend of the layer.
    pub fn explain(&self, driver: &Driver) -> Vec<Finding> {
        let when = |on: bool, text: &str| on.then(|| text.to_owned());
        vec![
            Finding {
                mend: "lower-1d",
                lack: lack_of_1d(driver),
                how: when(self.lower_1d, "1D images are kept as 2D images one texel high"),
            },
            Finding {
                mend: "fetch",
                lack: when(!driver.tile_images, "VK_EXT_shader_tile_image"),
                how: (self.fetch.offered || self.fetch.inout).then(|| self.fetch.how()),
            },
            Finding {
                mend: "gather",
                lack: lack_of_gather(driver),
                how: when(self.gather.is_some(), "offsets of -32 to 31 move into the coordinate"),
            },
            Finding {
                mend: "flat",
                lack: None,
                how: when(self.flat, "interpolation decorations are repaired where invalid"),
            },
        ]
    }
}

impl Fetch {
    fn how(&self) -> String {
        let order = match self.order {
            Order { color: true, depth: true, stencil: true } => "the driver's rasterization order",
            order if order.any() => {
                "the driver's rasterization order or, for some aspects, barriers"
            }
            _ => "barriers and cut draws",
        };
        let dynamic = match (self.native, self.local_read) {
            (true, _) => "the driver's own tile images",
            (_, true) => "local read",
            _ => "render pass objects",
        };
        format!("input attachments, ordered by {order}; dynamic rendering through {dynamic}")
    }
}

fn lack_of_1d(driver: &Driver) -> Option<String> {
    let refused = &driver.refused_1d_formats;
    let depth = refused.iter().filter(|&&format| format >= ash::vk::Format::D16_UNORM).count();
    let formats = (!refused.is_empty()).then(|| {
        format!(
            "1D images in {} colour and {depth} depth or stencil formats",
            refused.len() - depth
        )
    });
    let shaders = driver.refuses_1d_shaders.then(|| "1D shaders".to_owned());
    formats
        .into_iter()
        .chain(shaders)
        .reduce(|formats, shaders| format!("{formats}, and {shaders}"))
}

fn lack_of_gather(driver: &Driver) -> Option<String> {
    let limits = &driver.limits;
    let (min, max) = (limits.min_texel_gather_offset, limits.max_texel_gather_offset);
    driver.lacks_gather().then(|| match driver.features.shader_image_gather_extended {
        0 => format!("shaderImageGatherExtended (its gather offsets are {min} to {max})"),
        _ => format!("gather offsets beyond {min} to {max}"),
    })
}
