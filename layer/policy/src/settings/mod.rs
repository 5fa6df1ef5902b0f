//! The layer's settings: what they are, and which source wins. Each mend declares its own.

mod sources;
mod values;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};

pub use sources::{Entry, MAX_FILE_BYTES, Source, Sources, parse_file};
pub use vkmend_vk::log::Level;

/// One setting, for the layer, the manifest, the manual and `vkmend doctor`.
#[derive(Debug, PartialEq, Eq)]
pub struct Setting {
    pub key: &'static str,
    pub values: Values,
    pub default: &'static str,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Values {
    OneOf(&'static [&'static str]),
    Path,
    /// Names of device extensions, with commas.
    Extensions,
}

impl Setting {
    /// For a mend that follows the driver's need, or is forced either way.
    pub const fn switch(key: &'static str) -> Self {
        Self::one_of(key, &["auto", "true", "false"], "auto")
    }

    pub const fn flag(key: &'static str, default: bool) -> Self {
        Self::one_of(key, &["true", "false"], if default { "true" } else { "false" })
    }

    pub const fn one_of(
        key: &'static str,
        choices: &'static [&'static str],
        default: &'static str,
    ) -> Self {
        Self { key, values: Values::OneOf(choices), default }
    }
}

pub const HIDE: Setting = Setting { key: "hide", values: Values::Extensions, default: "" };
pub const LOG: Setting = Setting::one_of("log", &Level::NAMES, "warn");
pub const LOG_FILE: Setting = Setting { key: "log_file", values: Values::Path, default: "" };
pub const DUMP_DIR: Setting = Setting { key: "dump_dir", values: Values::Path, default: "" };

/// The settings that belong to no mend.
pub const GENERAL: &[Setting] = &[HIDE, LOG, LOG_FILE, DUMP_DIR];

/// The settings in force, each in its one proper spelling.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings(BTreeMap<&'static str, OsString>);

impl Settings {
    /// Reads a value as a user would write it. `Err` says what is wrong with it.
    pub fn set(&mut self, setting: &Setting, value: impl AsRef<OsStr>) -> Result<(), String> {
        self.0.insert(setting.key, values::parse(&setting.values, value.as_ref())?);
        Ok(())
    }

    pub fn value(&self, setting: &Setting) -> &OsStr {
        self.0.get(setting.key).map_or(setting.default.as_ref(), OsString::as_os_str)
    }

    pub fn is(&self, setting: &Setting, choice: &str) -> bool {
        self.value(setting) == choice
    }

    /// Whether a flag or a switch is true, or a switch is auto and its mend `needed`.
    pub fn is_on(&self, setting: &Setting, needed: bool) -> bool {
        self.is(setting, "true") || (needed && self.is(setting, "auto"))
    }

    pub fn path(&self, setting: &Setting) -> Option<&Path> {
        Some(self.value(setting)).filter(|path| !path.is_empty()).map(Path::new)
    }

    pub fn hidden_extensions(&self) -> impl Iterator<Item = &str> {
        self.value(&HIDE).to_str().unwrap_or_default().split_terminator(',')
    }

    pub fn level(&self) -> Level {
        let levels = [Level::Off, Level::Error, Level::Info, Level::Debug];
        levels.into_iter().find(|level| self.is(&LOG, level.name())).unwrap_or(Level::Warn)
    }
}

/// Something wrong with what the user set. None is fatal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Problem {
    BadValue {
        entry: Entry,
        why: String,
        default: &'static str,
    },
    UnknownKey {
        entry: Entry,
        keys: Vec<&'static str>,
    },
    /// A line that names the layer and has no `=`.
    BadLine {
        source: Source,
        text: String,
    },
    /// A line of the file that names a setting, and lacks the layer's prefix.
    NoPrefix {
        entry: Entry,
        key: &'static str,
    },
    UnreadableFile {
        path: PathBuf,
        reason: String,
    },
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadValue { entry: Entry { key, value, source }, why, default } => {
                let default = if default.is_empty() { "none" } else { default };
                write!(f, "{key} = {value:?} ({source}) {why}; using {default}")
            }
            Self::UnknownKey { entry: Entry { key, source, .. }, keys } => {
                let keys = keys.join(", ");
                write!(f, "{key:?} ({source}) is not a setting; the settings are {keys}")
            }
            Self::BadLine { source, text } => {
                write!(f, "{text:?} ({source}) is not of the form mend_compat.KEY = VALUE")
            }
            Self::NoPrefix { entry: Entry { key: written, source, .. }, key } => {
                write!(f, "{written:?} ({source}) is not read: write it as mend_compat.{key}")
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
    pub sources: Vec<(&'static Setting, Source)>,
    /// The settings file that was read, then those that it outranked.
    pub files: Vec<PathBuf>,
    pub problems: Vec<Problem>,
}

impl Sources {
    /// Takes each of the `known` settings from the highest source that has it.
    pub fn resolve(self, known: &[&'static Setting]) -> Resolved {
        let Self { entries, files, mut problems, foreign } = self;
        let (mut settings, mut sources) = (Settings::default(), Vec::new());
        for &setting in known {
            let mut source = Source::Default;
            if let Some(entry) = entries.iter().rfind(|entry| entry.key == setting.key) {
                match settings.set(setting, &entry.value) {
                    Ok(()) => source = entry.source.clone(),
                    Err(why) => problems.push(Problem::BadValue {
                        entry: entry.clone(),
                        why,
                        default: setting.default,
                    }),
                }
            }
            sources.push((setting, source));
        }
        let keys: Vec<_> = known.iter().map(|setting| setting.key).collect();
        let unknown = entries.into_iter().filter(|entry| !keys.contains(&entry.key.as_str()));
        problems.extend(unknown.map(|entry| Problem::UnknownKey { entry, keys: keys.clone() }));
        problems.extend(foreign.into_iter().filter_map(|entry| {
            // `driver_order` ends as `order` does.
            let meant = known.iter().filter(|it| entry.is_meant_for(it));
            Some(Problem::NoPrefix { key: meant.max_by_key(|it| it.key.len())?.key, entry })
        }));
        Resolved { settings, sources, files, problems }
    }
}
