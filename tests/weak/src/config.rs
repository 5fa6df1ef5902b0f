//! What the driver is made to lack.

use std::{fmt, str::FromStr};

/// The default changes nothing. As text it is a list such as `no-1d-views,max-sets=4,hide=VK_X`,
/// which may also name the presets `no-1d` and `phone`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub no_1d_images: bool,
    /// Refuses only depth and stencil formats as 1D, as Turnip and V3DV do.
    pub no_1d_depth_images: bool,
    pub no_1d_views: bool,
    pub no_1d_shaders: bool,
    /// Hides rasterization-order attachment access, EXT and ARM.
    pub no_order: bool,
    pub no_local_read: bool,
    /// Also lowers the gather offsets to -8..=7, unless `max_gather_offset` is set.
    pub no_gather_extended: bool,
    pub no_geometry_shader: bool,
    /// Hides every device extension but `VK_KHR_swapchain`.
    pub no_extensions: bool,
    pub vulkan_1_1: bool,
    /// Pretends to have `VK_EXT_shader_tile_image`. Its reads give undefined values.
    pub tile_images: bool,
    /// Numbers views, passes, framebuffers, layouts, modules and pipelines from 1 on each device.
    /// Only plain drawing works then.
    pub small_handles: bool,
    /// More device extensions to hide.
    pub hide: Vec<String>,
    pub max_sets: Option<u32>,
    pub max_input_attachments: Option<u32>,
    /// The lowest offset is one further from zero: 7 means -8..=7.
    pub max_gather_offset: Option<u32>,
    pub max_image_2d: Option<u32>,
    pub max_image_1d: Option<u32>,
    pub max_dynamic_uniform_buffers: Option<u32>,
}

impl Config {
    /// A driver with no 1D images, views or shaders.
    pub fn no_1d() -> Self {
        "no-1d".parse().expect("a preset")
    }

    /// A Vulkan 1.1 driver with no extensions and the lowest limits allowed.
    pub fn phone() -> Self {
        "phone".parse().expect("a preset")
    }

    fn switches(&mut self) -> [(&'static str, &mut bool); 12] {
        [
            ("no-1d-images", &mut self.no_1d_images),
            ("no-1d-depth-images", &mut self.no_1d_depth_images),
            ("no-1d-views", &mut self.no_1d_views),
            ("no-1d-shaders", &mut self.no_1d_shaders),
            ("no-order", &mut self.no_order),
            ("no-local-read", &mut self.no_local_read),
            ("no-gather-extended", &mut self.no_gather_extended),
            ("no-geometry-shader", &mut self.no_geometry_shader),
            ("no-extensions", &mut self.no_extensions),
            ("vulkan-1.1", &mut self.vulkan_1_1),
            ("tile-images", &mut self.tile_images),
            ("small-handles", &mut self.small_handles),
        ]
    }

    fn limits(&mut self) -> [(&'static str, &mut Option<u32>); 6] {
        [
            ("max-sets", &mut self.max_sets),
            ("max-input-attachments", &mut self.max_input_attachments),
            ("max-gather-offset", &mut self.max_gather_offset),
            ("max-image-2d", &mut self.max_image_2d),
            ("max-image-1d", &mut self.max_image_1d),
            ("max-dynamic-uniform-buffers", &mut self.max_dynamic_uniform_buffers),
        ]
    }

    fn add(&mut self, list: &str) -> Result<(), String> {
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let unknown = || format!("the weak layer has no option {item:?}");
            match item.split_once('=') {
                None if item == "no-1d" => self.add("no-1d-images,no-1d-views,no-1d-shaders")?,
                None if item == "phone" => self.add(
                    "vulkan-1.1,no-extensions,no-geometry-shader,no-gather-extended,\
                     max-sets=4,max-input-attachments=4",
                )?,
                None => *named(self.switches(), item).ok_or_else(unknown)? = true,
                Some(("hide", extension)) => self.hide.push(extension.to_owned()),
                Some((name, value)) => {
                    let value = value.parse().map_err(|error| format!("{item:?}: {error}"))?;
                    *named(self.limits(), name).ok_or_else(unknown)? = Some(value);
                }
            }
        }
        Ok(())
    }

    pub(crate) fn highest_gather_offset(&self) -> Option<u32> {
        self.max_gather_offset.or(self.no_gather_extended.then_some(7))
    }
}

fn named<T>(fields: impl IntoIterator<Item = (&'static str, T)>, name: &str) -> Option<T> {
    fields.into_iter().find(|field| field.0 == name).map(|field| field.1)
}

impl FromStr for Config {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut config = Self::default();
        config.add(list)?;
        Ok(config)
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut config = self.clone();
        let on = config.switches().into_iter().filter(|(_, on)| **on);
        let mut items: Vec<_> = on.map(|(name, _)| name.to_owned()).collect();
        let limits = config.limits().into_iter();
        items.extend(limits.filter_map(|(name, limit)| limit.map(|n| format!("{name}={n}"))));
        items.extend(self.hide.iter().map(|extension| format!("hide={extension}")));
        f.write_str(&items.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_round_trips() {
        let custom = Config { hide: vec!["VK_EXT_multi_draw".into()], ..Config::no_1d() };
        for config in [Config::default(), Config::phone(), custom] {
            assert_eq!(config.to_string().parse(), Ok(config));
        }
    }

    #[test]
    fn a_misspelt_option_is_an_error() {
        for text in ["no-2d", "max-sets=many", "max-seats=4"] {
            assert!(text.parse::<Config>().unwrap_err().contains(text));
        }
    }
}
