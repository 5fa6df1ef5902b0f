//! What the driver is made to lack.

use std::{fmt, path::PathBuf, str::FromStr};

use crate::{Fault, PHONES, Profile};

/// The default changes nothing. As text it is a list such as `mali-g52,give=logicOp,max-sets=4`;
/// docs/testing.md has them all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    /// One of [`PHONES`], to which the other options apply.
    pub phone: Option<String>,
    /// A gpuinfo.org report or a Khronos profile, in place of [`Self::phone`]. Its path has no comma.
    pub report: Option<PathBuf>,
    /// A folder that gets each graphics pipeline's shaders, and a list of commands. Its path has no comma.
    pub dump: Option<PathBuf>,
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
    /// So it does the images of the newest swapchain. Only plain drawing works then.
    pub small_handles: bool,
    /// Answers for two commands that no driver here has, without offering their extensions.
    pub pretend_commands: bool,
    /// Keeps buffer ranges as they were given, though `robustBufferAccess2` is hidden.
    pub exact_ranges: bool,
    /// Where it widens ranges, rounds those of vertex buffers down to their strides.
    pub round_vertex_ranges: bool,
    /// Lets no depth that is biased and not clamped pass an `EQUAL` test without a fragment shader.
    pub unsaturated_bias: bool,
    /// Says of its queues that they can only transfer.
    pub transfer_only: bool,
    /// Has no memory type for both images and buffers, in the queries of Vulkan 1.0.
    pub split_memory: bool,
    /// Extensions, features, boolean properties, `FORMATS` and `FORMATS:BIT`, by Vulkan's names.
    pub hide: Vec<String>,
    /// The same, and limits, left as the driver has them whatever else is said.
    pub give: Vec<String>,
    /// What it draws wrongly, while it claims to have it.
    pub faults: Vec<Fault>,
    /// Lowered limits, by Vulkan's names.
    pub limits: Vec<(String, i64)>,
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

    /// A Vulkan 1.1 driver with no extensions and the lowest limits allowed: weaker, for fetch,
    /// than any real phone.
    pub fn minimal() -> Self {
        "minimal".parse().expect("a preset")
    }

    /// One of [`PHONES`].
    #[track_caller]
    pub fn phone(name: &str) -> Self {
        assert!(PHONES.contains(&name), "no phone {name:?}");
        Self { phone: Some(name.into()), ..Self::default() }
    }

    pub fn hide(mut self, names: &[&str]) -> Self {
        self.hide.extend(names.iter().map(|&name| name.into()));
        self
    }

    pub fn give(mut self, names: &[&str]) -> Self {
        self.give.extend(names.iter().map(|&name| name.into()));
        self
    }

    /// What the driver is left with.
    #[track_caller]
    pub fn profile(&self) -> Profile {
        Profile::new(self).expect("the weak layer's options")
    }

    fn switches(&mut self) -> [(&'static str, &mut bool); 18] {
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
            ("pretend-commands", &mut self.pretend_commands),
            ("exact-ranges", &mut self.exact_ranges),
            ("round-vertex-ranges", &mut self.round_vertex_ranges),
            ("unsaturated-bias", &mut self.unsaturated_bias),
            ("transfer-only", &mut self.transfer_only),
            ("split-memory", &mut self.split_memory),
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
            let unknown = || format!("no option {item:?}; the phones are {}", PHONES.join(", "));
            match item.split_once('=') {
                None if item == "no-1d" => self.add("no-1d-images,no-1d-views,no-1d-shaders")?,
                None if item == "minimal" => self.add(
                    "vulkan-1.1,no-extensions,no-geometry-shader,no-gather-extended,\
                     max-sets=4,max-input-attachments=4",
                )?,
                None if PHONES.contains(&item) => self.phone = Some(item.to_owned()),
                None => *named(self.switches(), item).ok_or_else(unknown)? = true,
                Some(("report", path)) => self.report = Some(path.into()),
                Some(("dump", path)) => self.dump = Some(path.into()),
                Some(("hide", names)) => self.hide.extend(names.split('+').map(str::to_owned)),
                Some(("wrong", names)) => {
                    self.faults.extend(
                        names.split('+').map(str::parse).collect::<Result<Vec<Fault>, _>>()?,
                    );
                }
                Some(("give", names)) => self.give.extend(names.split('+').map(str::to_owned)),
                Some((name, value)) if !name.contains('-') => {
                    let value = value.parse().map_err(|error| format!("{item:?}: {error}"))?;
                    self.limits.push((name.to_owned(), value));
                }
                Some((name, value)) => {
                    let value = value.parse().map_err(|error| format!("{item:?}: {error}"))?;
                    *named(self.limits(), name).ok_or_else(unknown)? = Some(value);
                }
            }
        }
        Ok(())
    }

    /// [`Self::hide`], and what the switches hide.
    pub(crate) fn hidden(&self) -> Vec<&str> {
        let switches = [
            (self.no_order, "VK_EXT_rasterization_order_attachment_access"),
            (self.no_order, "VK_ARM_rasterization_order_attachment_access"),
            (self.no_local_read, "VK_KHR_dynamic_rendering_local_read"),
            (self.no_gather_extended, "shaderImageGatherExtended"),
            (self.no_geometry_shader, "geometryShader"),
        ];
        let on = switches.into_iter().filter_map(|(on, name)| on.then_some(name));
        on.chain(self.hide.iter().map(String::as_str)).collect()
    }

    /// [`Self::give`], and the tile images that are pretended.
    pub(crate) fn given(&self) -> impl Iterator<Item = &str> {
        let pretended = self.tile_images.then_some(crate::profile::TILE_IMAGE);
        self.give.iter().map(String::as_str).chain(pretended)
    }

    /// [`Self::limits`], and the limits that have options of their own.
    pub(crate) fn lowered(&self) -> impl Iterator<Item = (&str, f64)> {
        let options = [
            ("maxBoundDescriptorSets", self.max_sets),
            ("maxPerStageDescriptorInputAttachments", self.max_input_attachments),
            ("maxDescriptorSetInputAttachments", self.max_input_attachments),
            ("maxDescriptorSetUniformBuffersDynamic", self.max_dynamic_uniform_buffers),
            ("maxImageDimension1D", self.max_image_1d),
            ("maxImageDimension2D", self.max_image_2d),
            ("maxTexelGatherOffset", self.max_gather_offset),
        ];
        let lowest =
            self.max_gather_offset.map(|it| ("minTexelGatherOffset", -1.0 - f64::from(it)));
        let options = options.into_iter().filter_map(|(name, value)| Some((name, value?.into())));
        let named = self.limits.iter().map(|(name, value)| (name.as_str(), *value as f64));
        options.chain(lowest).chain(named)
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
        Profile::new(&config)?;
        Ok(config)
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut config = self.clone();
        let on = config.switches().into_iter().filter(|(_, on)| **on);
        let mut items = Vec::from_iter(self.phone.clone());
        items.extend(self.report.iter().map(|path| format!("report={}", path.display())));
        items.extend(self.dump.iter().map(|path| format!("dump={}", path.display())));
        items.extend(on.map(|(name, _)| name.to_owned()));
        let limits = config.limits().into_iter();
        items.extend(limits.filter_map(|(name, limit)| limit.map(|n| format!("{name}={n}"))));
        items.extend(self.limits.iter().map(|(name, value)| format!("{name}={value}")));
        items.extend(self.hide.iter().map(|name| format!("hide={name}")));
        items.extend(self.give.iter().map(|name| format!("give={name}")));
        items.extend(self.faults.iter().map(|fault| format!("wrong={}", fault.name())));
        f.write_str(&items.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_round_trips() {
        let custom = Config { hide: vec!["VK_EXT_multi_draw".into()], ..Config::no_1d() };
        let phone = "mali-g52,give=logicOp+BC*,maxVertexOutputComponents=64".parse().unwrap();
        for config in [Config::default(), Config::minimal(), custom, phone] {
            assert_eq!(config.to_string().parse(), Ok(config));
        }
    }

    #[test]
    fn a_misspelt_option_is_an_error() {
        for text in ["no-2d", "max-sets=many", "max-seats=4"] {
            assert!(text.parse::<Config>().unwrap_err().contains(text));
        }
        for text in ["hide=logicop", "give=VK_EXT_none", "hide=R8_UNORM:LINEAR", "maxSeats=4"] {
            let name = text.strip_suffix("=4").or(text.rsplit(['=', ':']).next()).unwrap();
            assert!(text.parse::<Config>().unwrap_err().contains(name));
        }
    }
}
