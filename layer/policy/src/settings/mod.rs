//! The layer's settings: what they are, and which source wins.

mod sources;

use std::fmt;
use std::path::PathBuf;

pub use sources::{Entry, MAX_FILE_BYTES, Source, Sources, parse_file};

/// A mend that can follow the driver's need, or be forced either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    Auto,
    On,
    Off,
}

impl Switch {
    pub fn resolve(self, needed: bool) -> bool {
        self == Self::On || (self == Self::Auto && needed)
    }
}

/// How much the layer logs; each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Off,
    Error,
    Warn,
    Info,
    Debug,
}

impl Level {
    pub fn name(self) -> &'static str {
        ["off", "error", "warn", "info", "debug"][self as usize]
    }
}

/// The type of a setting.
trait Value: Sized {
    /// The valid spellings; empty where any text is valid.
    const CHOICES: &'static [&'static str];
    fn parse(text: &str) -> Option<Self>;
    fn show(&self) -> String;
}

impl Value for bool {
    const CHOICES: &'static [&'static str] = &["true", "false"];

    fn parse(text: &str) -> Option<Self> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "on" | "1" => Some(true),
            "false" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    fn show(&self) -> String {
        self.to_string()
    }
}

impl Value for Switch {
    const CHOICES: &'static [&'static str] = &["auto", "true", "false"];

    fn parse(text: &str) -> Option<Self> {
        match bool::parse(text) {
            Some(true) => Some(Self::On),
            Some(false) => Some(Self::Off),
            None => text.eq_ignore_ascii_case("auto").then_some(Self::Auto),
        }
    }

    fn show(&self) -> String {
        Self::CHOICES[*self as usize].to_owned()
    }
}

impl Value for Level {
    const CHOICES: &'static [&'static str] = &["off", "error", "warn", "info", "debug"];

    fn parse(text: &str) -> Option<Self> {
        [Self::Off, Self::Error, Self::Warn, Self::Info, Self::Debug]
            .into_iter()
            .find(|level| text.eq_ignore_ascii_case(level.name()))
    }

    fn show(&self) -> String {
        self.name().to_owned()
    }
}

impl Value for Option<PathBuf> {
    const CHOICES: &'static [&'static str] = &[];

    fn parse(text: &str) -> Option<Self> {
        Some((!text.is_empty()).then(|| text.into()))
    }

    fn show(&self) -> String {
        self.as_ref().map(|path| path.display().to_string()).unwrap_or_default()
    }
}

/// One setting, for the manifest, the manual and `vkmend doctor`.
pub struct Definition {
    pub key: &'static str,
    /// The valid values; empty for a path.
    pub choices: &'static [&'static str],
    /// The setting's value in a [`Settings`], as a user would write it.
    pub get: fn(&Settings) -> String,
    set: fn(&mut Settings, &str) -> Option<()>,
}

macro_rules! settings {
    ($($(#[$doc:meta])* $key:ident: $type:ty = $default:expr;)*) => {
        /// The settings in force.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Settings {
            $($(#[$doc])* pub $key: $type,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }

        /// Every setting, in the manual's order.
        pub const DEFINITIONS: &[Definition] = &[$(Definition {
            key: stringify!($key),
            choices: <$type as Value>::CHOICES,
            get: |settings| settings.$key.show(),
            set: |settings, text| <$type as Value>::parse(text).map(|value| settings.$key = value),
        },)*];
    };
}

settings! {
    /// Keep 1D images as 2D.
    lower_1d: Switch = Switch::Auto;
    /// Offer `VK_EXT_shader_tile_image`.
    fetch: Switch = Switch::Auto;
    /// A fragment output read before it is written holds the attachment's value.
    inout: bool = false;
    /// Trust the driver's rasterization-order attachment access.
    driver_order: bool = true;
    /// Offer `shaderImageGatherExtended` and gather offsets of -32 to 31.
    gather: Switch = Switch::Auto;
    /// Repair `Flat` decorations.
    flat: bool = true;
    log: Level = Level::Warn;
    log_file: Option<PathBuf> = None;
    /// Where changed and refused modules are kept.
    dump_dir: Option<PathBuf> = None;
}

/// Something wrong with what the user set. None is fatal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Problem {
    BadValue {
        entry: Entry,
        choices: &'static [&'static str],
        default: String,
    },
    UnknownKey(Entry),
    /// A line that names the layer and has no `=`.
    BadLine {
        source: Source,
        text: String,
    },
    UnreadableFile {
        path: PathBuf,
        reason: String,
    },
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadValue { entry: Entry { key, value, source }, choices, default } => write!(
                f,
                "{key} = {value:?} ({source}) is not one of {}; using {default}",
                choices.join(", ")
            ),
            Self::UnknownKey(Entry { key, source, .. }) => {
                let keys: Vec<_> = DEFINITIONS.iter().map(|definition| definition.key).collect();
                write!(
                    f,
                    "{key:?} ({source}) is not a setting; the settings are {}",
                    keys.join(", ")
                )
            }
            Self::BadLine { source, text } => {
                write!(f, "{text:?} ({source}) is not of the form mend_compat.KEY = VALUE")
            }
            Self::UnreadableFile { path, reason } => {
                write!(f, "cannot read the settings file {path:?}: {reason}")
            }
        }
    }
}

/// The settings, with where each came from.
#[derive(Clone, Debug)]
pub struct Resolved {
    pub settings: Settings,
    /// One for each of [`DEFINITIONS`].
    pub sources: Vec<Source>,
    pub problems: Vec<Problem>,
}

impl Sources {
    /// Takes each setting from the highest source that has it.
    pub fn resolve(self) -> Resolved {
        let Self { entries, mut problems } = self;
        let mut settings = Settings::default();
        let mut sources = Vec::with_capacity(DEFINITIONS.len());
        for definition in DEFINITIONS {
            let mut source = Source::Default;
            if let Some(entry) = entries.iter().rfind(|entry| entry.key == definition.key) {
                match (definition.set)(&mut settings, &entry.value) {
                    Some(()) => source = entry.source.clone(),
                    None => problems.push(Problem::BadValue {
                        entry: entry.clone(),
                        choices: definition.choices,
                        default: (definition.get)(&settings),
                    }),
                }
            }
            sources.push(source);
        }
        let unknown = |entry: &Entry| DEFINITIONS.iter().all(|known| known.key != entry.key);
        problems.extend(entries.into_iter().filter(unknown).map(Problem::UnknownKey));
        Resolved { settings, sources, problems }
    }
}
