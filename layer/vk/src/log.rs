//! The log of one instance: standard error, logcat or a file.

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::path::Path;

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
    pub const NAMES: [&str; 5] = ["off", "error", "warn", "info", "debug"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// `log!(log, Warn, "…")`
#[macro_export]
macro_rules! log {
    ($log:expr, $level:ident, $($text:tt)+) => {
        if $log.enabled($crate::log::Level::$level) {
            $log.write($crate::log::Level::$level, format_args!($($text)+));
        }
    };
}

pub struct Log {
    level: Level,
    file: Option<File>,
}

impl Log {
    /// For what goes wrong where there is no instance.
    pub const DEFAULT: Self = Self { level: Level::Warn, file: None };

    pub fn open(level: Level, path: Option<&Path>) -> Self {
        let mut log = Self { level, file: None };
        if let Some(path) = path.filter(|_| log.enabled(Level::Error)) {
            match File::options().create(true).append(true).open(path) {
                Ok(file) => log.file = Some(file),
                Err(error) => log!(log, Warn, "cannot open the log file {path:?}: {error}"),
            }
        }
        log
    }

    pub fn enabled(&self, level: Level) -> bool {
        level <= self.level
    }

    #[cold]
    pub fn write(&self, level: Level, text: fmt::Arguments) {
        let line = format!("vkmend: {}: {}\n", level.name(), one_line(&text.to_string()));
        match self.file.as_ref() {
            // One write, so that lines from several threads stay whole. A full disk is no reason
            // to disturb the application.
            Some(mut file) => drop(file.write_all(line.as_bytes())),
            None => to_console(level, &line),
        }
    }
}

/// Escapes what a name from a shader or an application could use to forge a line.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() {
            true => line.extend(character.escape_default()),
            false => line.push(character),
        }
    }
    line
}

#[cfg(not(target_os = "android"))]
fn to_console(_: Level, line: &str) {
    use std::os::fd::FromRawFd;

    // `io::stderr` takes a lock, which a thread that was ended could still hold at exit.
    // SAFETY: the `File` only writes to standard error, and is never dropped, so never closes it.
    let mut stderr = std::mem::ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    drop(stderr.write_all(line.as_bytes()));
}

#[cfg(target_os = "android")]
fn to_console(level: Level, line: &str) {
    use std::ffi::{CString, c_char, c_int};

    #[link(name = "log")]
    unsafe extern "C" {
        fn __android_log_write(priority: c_int, tag: *const c_char, text: *const c_char) -> c_int;
    }

    // android_LogPriority
    let priority = match level {
        Level::Debug => 3,
        Level::Info => 4,
        Level::Warn => 5,
        Level::Error | Level::Off => 6,
    };
    let text = CString::new(line.trim_end()).unwrap_or_default();
    // SAFETY: the tag and `text` are terminated, and outlive the call.
    unsafe { __android_log_write(priority, c"vkmend".as_ptr(), text.as_ptr()) };
}

#[test]
fn control_characters_cannot_break_a_line() {
    assert_eq!(one_line("a\nvkmend: é\u{1b}[2J\0"), "a\\nvkmend: é\\u{1b}[2J\\u{0}");
}
