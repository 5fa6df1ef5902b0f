//! Where settings come from: the places Khronos's layers look, in their order.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs, io};

use super::{Problem, Setting};

const PREFIX: &str = "mend_compat.";
const FILE_NAME: &str = "vk_layer_settings.txt";

/// The largest settings file that is read. vkconfig writes a few tens of kilobytes.
pub const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Default,
    /// `VK_EXT_layer_settings`.
    Application,
    File {
        path: PathBuf,
        line: usize,
    },
    /// An Android system property.
    Property(String),
    Environment(String),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Application => f.write_str("VK_EXT_layer_settings"),
            Self::File { path, line } => write!(f, "{}:{line}", path.display()),
            Self::Property(name) => write!(f, "property {name}"),
            Self::Environment(name) => write!(f, "environment variable {name}"),
        }
    }
}

/// One assignment, not yet checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub key: String,
    pub value: OsString,
    pub source: Source,
}

impl Entry {
    /// Takes the space and the quotes around the value away: a launcher passes on what was typed.
    pub fn new(key: &str, value: impl AsRef<[u8]>, source: Source) -> Self {
        let value = match value.as_ref().trim_ascii() {
            [b'"', inside @ .., b'"'] | [b'\'', inside @ .., b'\''] => inside,
            plain => plain,
        };
        Self {
            key: key.trim().to_ascii_lowercase(),
            value: OsStr::from_bytes(value).into(),
            source,
        }
    }

    /// Whether its key was meant for this setting: bare, or with another spelling of the layer's
    /// name, such as that of the environment variable.
    pub(super) fn is_meant_for(&self, setting: &Setting) -> bool {
        self.key.strip_suffix(setting.key).is_some_and(|before| {
            before.is_empty() || (before.contains("mend") && before.ends_with(['.', '_']))
        })
    }
}

/// Assignments from lowest to highest: of two with one key, the later wins.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub entries: Vec<Entry>,
    /// The settings file that was read, then those that it outranked.
    pub files: Vec<PathBuf>,
    pub problems: Vec<Problem>,
    /// The file's assignments that lack this layer's prefix, most of which are other layers'.
    pub foreign: Vec<Entry>,
}

impl Sources {
    /// Reads the settings file and the environment, over what the application passed.
    pub fn gather(known: &[&Setting], application: Vec<Entry>) -> Self {
        let mut sources = Self { entries: application, files: find_files(), ..Self::default() };
        if let Some(path) = sources.files.first() {
            let file = match read_file(path) {
                Ok(bytes) => parse_file(path, &bytes),
                Err(error) => unreadable(path, error.to_string()),
            };
            sources.entries.extend(file.entries);
            (sources.problems, sources.foreign) = (file.problems, file.foreign);
        }
        for key in known.iter().map(|setting| setting.key) {
            #[cfg(target_os = "android")]
            sources.entries.extend(from_property(key));
            sources.entries.extend(from_environment(key));
        }
        sources
    }
}

fn from_environment(key: &str) -> Option<Entry> {
    let name = format!("VK_MEND_COMPAT_{}", key.to_ascii_uppercase());
    let value = variable(&name)?;
    Some(Entry::new(key, value.as_os_str().as_bytes(), Source::Environment(name)))
}

#[cfg(target_os = "android")]
#[allow(unsafe_code)]
fn from_property(key: &str) -> Option<Entry> {
    use std::ffi::{CStr, CString};

    let name = format!("debug.vulkan.{PREFIX}{key}");
    let c_name = CString::new(name.as_str()).ok()?;
    let mut value = [0_u8; libc::PROP_VALUE_MAX as usize];
    // SAFETY: bionic writes at most PROP_VALUE_MAX bytes to `value`, the terminator included.
    unsafe { libc::__system_property_get(c_name.as_ptr(), value.as_mut_ptr().cast()) };
    let value = CStr::from_bytes_until_nul(&value).ok()?.to_bytes();
    // A property cannot be deleted, only emptied.
    (!value.is_empty()).then(|| Entry::new(key, value, Source::Property(name)))
}

pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The places that have a file, highest first. A path the user named counts even if it is missing,
/// so that the mistake is reported.
fn find_files() -> Vec<PathBuf> {
    let data = variable("XDG_DATA_HOME").or_else(|| Some(variable("HOME")?.join(".local/share")));
    let existing = |path: PathBuf| path.is_file().then_some(path);
    let named = || match variable("VK_LAYER_SETTINGS_PATH")? {
        folder if folder.is_dir() => existing(folder.join(FILE_NAME)),
        file => Some(file),
    };
    let saved = data.and_then(|data| existing(data.join("vulkan/settings.d").join(FILE_NAME)));
    let mut files: Vec<_> =
        [saved, named(), existing(FILE_NAME.into())].into_iter().flatten().collect();
    files.dedup_by_key(|path| path.canonicalize().unwrap_or_else(|_| path.clone()));
    files
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn unreadable(path: &Path, reason: String) -> Sources {
    let problem = Problem::UnreadableFile { path: path.to_owned(), reason };
    Sources { problems: vec![problem], ..Sources::default() }
}

/// Reads this layer's lines from the contents of a `vk_layer_settings.txt`.
pub fn parse_file(path: &Path, bytes: &[u8]) -> Sources {
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return unreadable(path, format!("it is larger than {MAX_FILE_BYTES} bytes"));
    }
    if bytes.contains(&0) {
        return unreadable(path, "it is not UTF-8 text".into());
    }
    let text = String::from_utf8_lossy(bytes);
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    let mut sources = Sources::default();
    for (index, line) in lines.enumerate() {
        let line = line.trim();
        let source = Source::File { path: path.to_owned(), line: index + 1 };
        let own =
            line.split_at_checked(PREFIX.len()).filter(|it| it.0.eq_ignore_ascii_case(PREFIX));
        let Some((_, rest)) = own else {
            let assignment = line.split_once('=').filter(|_| !line.starts_with('#'));
            sources.foreign.extend(assignment.map(|(key, _)| Entry::new(key, "", source)));
            continue;
        };
        match rest.split_once('=') {
            // Another encoding's bytes would name another folder than the user sees.
            Some((_, value)) if bare(value).contains(char::REPLACEMENT_CHARACTER) => {
                let reason = format!("line {} is not UTF-8 text", index + 1);
                sources.problems.push(Problem::UnreadableFile { path: path.to_owned(), reason });
            }
            Some((key, value)) => sources.entries.push(Entry::new(key, bare(value), source)),
            None => sources.problems.push(Problem::BadLine { source, text: line.to_owned() }),
        }
    }
    sources
}

/// A value without the comment after it. A `#` inside a word or in quotes is part of a path.
fn bare(value: &str) -> &str {
    let quoted = ['"', '\''].into_iter().find_map(|quote| {
        let value = value.trim_start();
        Some(&value[..value.strip_prefix(quote)?.find(quote)? + 2])
    });
    if let Some(quoted) = quoted {
        return quoted;
    }
    let comment = value.match_indices('#').find(|&(at, _)| value[..at].ends_with([' ', '\t']));
    comment.map_or(value, |(at, _)| &value[..at])
}
