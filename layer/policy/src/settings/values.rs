//! Values as people type them, brought to one spelling.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::Values;
use super::sources::variable;
use crate::Extension;

/// `Err` completes the sentence "KEY = VALUE …".
pub fn parse(values: &Values, value: &OsStr) -> Result<OsString, String> {
    let text = value.to_string_lossy();
    match values {
        Values::OneOf(choices) => choice(choices, &text).map(Into::into),
        Values::Path => path(value),
        Values::Extensions => extensions(&text).map(Into::into),
    }
}

fn choice(choices: &[&'static str], text: &str) -> Result<&'static str, String> {
    let text = text.to_ascii_lowercase();
    let boolean = match text.as_str() {
        "on" | "1" => "true",
        "off" | "0" => "false",
        other => other,
    };
    let found = choices.iter().find(|&&choice| choice == text || choice == boolean);
    found.copied().ok_or_else(|| format!("is not one of {}", choices.join(", ")))
}

/// No shell has seen the path, and what only a shell understands would name a new folder.
fn path(value: &OsStr) -> Result<OsString, String> {
    if let Ok(rest) = Path::new(value).strip_prefix("~") {
        let mut home = variable("HOME").ok_or("begins with ~, and HOME is not set")?;
        home.extend(rest);
        return Ok(home.into());
    }
    match value.as_encoded_bytes().first() {
        Some(b'~') => Err("names another user's home: write the path out".into()),
        Some(b'$' | b'%') => Err("begins with a variable: write the path out".into()),
        Some(b'"' | b'\'') => Err("has a quote that is not closed".into()),
        _ => Ok(value.into()),
    }
}

fn extensions(text: &str) -> Result<String, String> {
    let names = text.split([',', ';', ':', ' ', '\t']).filter(|name| !name.is_empty());
    let spelled = names.map(|name| {
        let known = Extension::ALL.iter().find(|it| it.name().eq_ignore_ascii_case(name));
        // A driver may have extensions that are newer than the layer.
        let newer = name.starts_with("VK_").then_some(name);
        known.map(|it| it.name()).or(newer).ok_or(format!("has {name:?}, which is no extension"))
    });
    Ok(spelled.collect::<Result<Vec<_>, _>>()?.join(","))
}
