//! The choice of loader, driver, layers and features for one test.

use std::cell::Cell;
use std::env::consts::ARCH;
use std::ffi::{CStr, OsStr};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fmt};

use ash::vk;
use vkmend_weak::Config;

use crate::paths::{self, installed};
use crate::process::ran;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// The pinned lavapipe: Vulkan 1.4, local read, rasterization order.
    Lavapipe,
    /// Debian's lavapipe: Vulkan 1.3, no local read.
    OldLavapipe,
    /// Four descriptor sets, no extended gather, no geometry shaders.
    SwiftShader,
}

impl Driver {
    pub const ALL: [Self; 3] = [Self::Lavapipe, Self::OldLavapipe, Self::SwiftShader];

    /// The manifest, for `VK_DRIVER_FILES`.
    pub fn manifest(self) -> PathBuf {
        let lavapipe = format!("share/vulkan/icd.d/lvp_icd.{ARCH}.json");
        installed(match self {
            Self::Lavapipe => paths::tools().join(lavapipe),
            Self::OldLavapipe => PathBuf::from("/usr").join(lavapipe),
            Self::SwiftShader => "/usr/lib/chromium/vk_swiftshader_icd.json".into(),
        })
    }

    pub fn library(self) -> PathBuf {
        installed(match self {
            Self::Lavapipe => paths::tools().join("lib/libvulkan_lvp.so"),
            Self::OldLavapipe => format!("/usr/lib/{ARCH}-linux-gnu/libvulkan_lvp.so").into(),
            Self::SwiftShader => "/usr/lib/chromium/libvk_swiftshader.so".into(),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loader {
    /// The pinned one.
    New,
    /// Debian's.
    Old,
}

impl Loader {
    pub fn library(self) -> PathBuf {
        installed(match self {
            Self::New => paths::tools().join("lib/libvulkan.so.1"),
            Self::Old => format!("/usr/lib/{ARCH}-linux-gnu/libvulkan.so.1").into(),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Validation {
    /// For benchmarks.
    Off,
    Core,
    /// Also synchronization, with shaders' accesses. It does not know rasterization order.
    Synchronization,
}

/// The weak layer's options for Vulkan 1.1, without any extension that `vulkan_1_3` serves itself.
pub const VULKAN_1_1: &str = "vulkan-1.1,hide=VK_KHR_synchronization2+VK_KHR_copy_commands2\
    +VK_KHR_maintenance4+VK_KHR_format_feature_flags2+VK_EXT_private_data\
    +VK_EXT_pipeline_creation_cache_control+VK_EXT_pipeline_creation_feedback\
    +VK_EXT_inline_uniform_block+VK_EXT_subgroup_size_control+VK_EXT_texel_buffer_alignment\
    +VK_EXT_tooling_info+VK_EXT_4444_formats+VK_KHR_spirv_1_4\
    +VK_EXT_shader_demote_to_helper_invocation+VK_KHR_shader_terminate_invocation\
    +VK_KHR_shader_integer_dot_product+VK_KHR_zero_initialize_workgroup_memory\
    +VK_KHR_shader_non_semantic_info";

thread_local! {
    static KEEPS_DRIVERS: Cell<bool> = const { Cell::new(false) };
}

/// Has this test ignore `VKMEND_FROM_1_1`, since it is about what its own drivers have or do.
pub fn keep_drivers() {
    KEEPS_DRIVERS.set(true);
}

/// What a [`crate::Gpu`] is made of. The chain is: test, vkmend, weak layer, validation, driver.
#[derive(Clone, Debug)]
pub struct Setup {
    pub driver: Driver,
    pub loader: Loader,
    pub mend: bool,
    /// vkmend's settings, passed through `VK_EXT_layer_settings`.
    pub settings: Vec<(String, String)>,
    /// `None` leaves the weak layer out.
    pub weak: Option<Config>,
    /// Whether the weak layer keeps a trace, which grows with every command.
    pub trace: bool,
    pub validation: Validation,
    /// Validation stands above vkmend, and holds the test to what it is shown. `VKMEND_ABOVE` sets this.
    pub validates_above: bool,
    /// The identifiers of validation messages that do not fail the test.
    pub allowed: Vec<&'static str>,
    pub api_version: u32,
    /// The application's `pEngineName`.
    pub engine: &'static CStr,
    pub instance_extensions: Vec<&'static CStr>,
    /// Each is enabled with all the features that it offers. A missing one fails the test.
    pub extensions: Vec<&'static CStr>,
    /// Enabled in the same way where the device offers them.
    pub optional_extensions: Vec<&'static CStr>,
    /// Enables every extension that the device offers.
    pub all_extensions: bool,
    /// Makes every queue of every family, not only the one that the harness uses.
    pub every_queue: bool,
    /// Turns Vulkan 1.0 features off. All but robust access start as the device offers them.
    pub features: fn(&mut vk::PhysicalDeviceFeatures),
    /// Other features to leave off: each one's structure, and its `offset_of!` there.
    pub features_off: Vec<(vk::StructureType, usize)>,
    /// The only features to enable, by Vulkan's names. A structure with none of them is left out.
    pub only_features: Option<Vec<&'static str>>,
}

impl Setup {
    /// The driver as it is, under validation and a weak layer that only watches. Debian's driver
    /// comes with Debian's loader.
    pub fn new(driver: Driver) -> Self {
        Self {
            driver,
            loader: if driver == Driver::OldLavapipe { Loader::Old } else { Loader::New },
            mend: false,
            settings: Vec::new(),
            weak: Some(Config::default()),
            trace: true,
            validation: Validation::Core,
            validates_above: env::var_os("VKMEND_ABOVE").is_some(),
            allowed: Vec::new(),
            api_version: vk::API_VERSION_1_3,
            engine: c"",
            instance_extensions: Vec::new(),
            extensions: Vec::new(),
            optional_extensions: Vec::new(),
            all_extensions: false,
            every_queue: false,
            features: |_| {},
            features_off: Vec::new(),
            only_features: None,
        }
    }

    pub fn lavapipe() -> Self {
        Self::new(Driver::Lavapipe)
    }

    /// Puts vkmend in the chain.
    pub fn mend(self) -> Self {
        Self { mend: true, ..self }
    }

    /// Gives one of vkmend's settings. `log` is `info` unless given.
    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.settings.retain(|(other, _)| other != name);
        self.settings.push((name.into(), value.into()));
        self
    }

    pub fn weak(self, config: Config) -> Self {
        Self { weak: Some(config), ..self }
    }

    /// With `VKMEND_FROM_1_1`, the same setup on a driver of [`VULKAN_1_1`], if vkmend is to make Vulkan 1.3
    /// of that.
    pub(crate) fn on_older_driver(&self) -> Option<Self> {
        let is_raised =
            self.mend && self.api_version == vk::API_VERSION_1_3 && !KEEPS_DRIVERS.get();
        env::var_os("VKMEND_FROM_1_1").filter(|_| is_raised && self.driver == Driver::Lavapipe)?;
        // With the driver's own maintenance5, the loader would withhold commands by the weak
        // layer's version. The others need what is hidden.
        let more = "VK_KHR_maintenance5+VK_EXT_descriptor_heap+VK_EXT_host_image_copy\
            +VK_EXT_mesh_shader+VK_KHR_ray_query";
        let options = format!("{},{VULKAN_1_1}+{more}", self.weak.as_ref()?);
        let older = self.clone().weak(options.trim_start_matches(',').parse().unwrap());
        // Validation warns of this only before Vulkan 1.3.
        Some(older.allow("WARNING-Shader-OutputNotConsumed"))
    }

    pub fn loader(self, loader: Loader) -> Self {
        Self { loader, ..self }
    }

    pub fn validation(self, validation: Validation) -> Self {
        Self { validation, ..self }
    }

    pub fn allow(mut self, message_id: &'static str) -> Self {
        self.allowed.push(message_id);
        self
    }

    pub fn extensions(mut self, names: &[&'static CStr]) -> Self {
        self.extensions.extend(names);
        self
    }

    pub fn optional(mut self, names: &[&'static CStr]) -> Self {
        self.optional_extensions.extend(names);
        self
    }

    pub fn features(self, features: fn(&mut vk::PhysicalDeviceFeatures)) -> Self {
        Self { features, ..self }
    }

    /// A child process that finds this loader and driver and can name the three layers, and
    /// inherits nothing else about Vulkan. No layer is on.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os().filter(|(name, _)| steers_vulkan(name)) {
            command.env_remove(name);
        }
        command
            .env_remove("VK_LOADER_LAYERS_DISABLE")
            .env("VK_DRIVER_FILES", self.driver.manifest())
            .env("VK_LAYER_PATH", paths::layers())
            .env("LD_LIBRARY_PATH", self.loader.library().parent().unwrap());
        command
    }

    /// A GL program on Debian's Zink, with this setup's driver, weak layer, vkmend and settings.
    /// Validation is left out: Zink does not pass it.
    pub fn zink(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command(program);
        let layers =
            [(self.mend, "VK_LAYER_MEND_compat"), (self.weak.is_some(), "VK_LAYER_MEND_weak")];
        let layers: Vec<_> =
            layers.into_iter().filter_map(|(on, name)| on.then_some(name)).collect();
        for (name, value) in &self.settings {
            command.env(format!("VK_MEND_COMPAT_{}", name.to_uppercase()), value);
        }
        command
            .env("VK_INSTANCE_LAYERS", layers.join(":"))
            .env(vkmend_weak::VARIABLE, self.weak.clone().unwrap_or_default().to_string())
            .envs([("GALLIUM_DRIVER", "zink"), ("MESA_LOADER_DRIVER_OVERRIDE", "zink")])
            .envs([("LIBGL_ALWAYS_SOFTWARE", "1"), ("MESA_SHADER_CACHE_DISABLE", "true")]);
        command
    }

    /// The version of GL that [`Self::zink`] reports, such as "3.1".
    #[track_caller]
    pub fn gl_version(&self) -> String {
        let ran = ran(self.zink("wflinfo").args(["--platform", "surfaceless_egl", "--api", "gl"]));
        ran.exits(0).prints("renderer string: zink");
        let version = ran.stdout.split("OpenGL version string: ").nth(1).expect("a version");
        version.split(' ').next().unwrap().into()
    }
}

pub(crate) fn steers_vulkan(variable: &OsStr) -> bool {
    let name = variable.to_string_lossy();
    name.starts_with("VK_") || name.ends_with("ABLE_VKMEND") || name == "VKMEND_WEAK"
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}", self.driver)?;
        if let Some(weak) = &self.weak {
            write!(f, "[{weak}]")?;
        }
        write!(f, "{}", if self.mend { " with vkmend" } else { " alone" })?;
        self.settings.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))
    }
}
