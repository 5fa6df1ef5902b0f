//! `vkmend doctor`: the loader, the settings, what each driver lacks, and what that means.

mod device;
pub mod probe;
mod summary;

use std::path::{Path, PathBuf};
use std::{env, fs};

use ash::vk;
use serde_json::{Value, json};
use vkmend_policy::LAYER_NAME;
use vkmend_policy::settings::{Resolved, Source};

use self::summary::Summary;
use crate::json;
use crate::layer::{Manifest, Own};
use crate::output::{Failure, Result, note, plain, print, print_lines, table};
use crate::remedy::{self, Mended};

const EXAMPLES: &str = "\
Examples:
  vkmend doctor
  vkmend doctor --report phone.json            a user's phone, without the phone
  vkmend doctor --report phones/               how many of them reach each level?
  vkmend doctor --json | jq '.devices[0].clients'
  VK_MEND_COMPAT_FETCH=false vkmend doctor     what would this setting change?";

/// Show what each driver lacks, which mends serve it, and how far Zink and DXVK get on it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A gpuinfo.org report, or a profile from `vulkaninfo --json`, in place of this machine.
    /// Several, or a folder of them, are summed up
    #[arg(long, value_name = "FILE", num_args = 1..)]
    report: Vec<PathBuf>,
    /// Print one object, for programs
    #[arg(long)]
    json: bool,
}

/// A part of the answer, in both forms.
pub struct Section {
    lines: Vec<String>,
    pub json: Value,
}

/// Text is printed as it comes, so that a driver that crashes leaves what came before it.
struct Answer {
    /// `None` for text.
    object: Option<Value>,
}

impl Answer {
    /// Under a key that holds an array, it is one more item.
    fn add(&mut self, key: &str, section: Section) -> Result {
        match self.object.as_mut().map(|object| &mut object[key]) {
            Some(Value::Array(items)) => items.push(section.json),
            Some(value) => *value = section.json,
            None => print_lines(&section.lines)?,
        }
        Ok(())
    }
}

pub fn run(arguments: Arguments) -> Result {
    let empty =
        json!({ "loader": null, "layer": null, "settings": null, "devices": [], "summary": null });
    let mut answer = Answer { object: arguments.json.then_some(empty) };
    let resolved = remedy::settings();
    let result = match &arguments.report[..] {
        [] => examine_machine(&mut answer, &resolved),
        [path] if !path.is_dir() => examine_report(&mut answer, path, &resolved),
        paths => sum_up(&mut answer, paths, &resolved),
    };
    if let Some(mut object) = answer.object {
        object["error"] = json!(result.as_ref().err().map(|failure| &failure.message));
        print(&json::text(&object))?;
    }
    result
}

fn examine_report(answer: &mut Answer, path: &Path, resolved: &Resolved) -> Result {
    let mut device = device::section("Report", &Mended::from_report(path, &resolved.settings)?);
    device.lines.remove(0);
    device.json["file"] = path.to_string_lossy().into();
    answer.add("devices", device)?;
    add_unusual_settings(answer, resolved)
}

/// A report that cannot be read is named and left out, and the rest are still counted.
fn sum_up(answer: &mut Answer, paths: &[PathBuf], resolved: &Resolved) -> Result {
    let (files, mut summary, mut unread) = (report_files(paths)?, Summary::new(), 0);
    for path in &files {
        match Mended::from_report(path, &resolved.settings) {
            Ok(mended) => {
                summary.add(&mended.plans);
                if answer.object.is_some() {
                    let mut device = device::section("Report", &mended);
                    device.json["file"] = path.to_string_lossy().into();
                    answer.add("devices", device)?;
                }
            }
            Err(failure) => {
                note(format!("vkmend: {}", failure.message));
                unread += 1;
            }
        }
    }
    answer.add("summary", summary.section())?;
    add_unusual_settings(answer, resolved)?;
    match unread {
        0 => Ok(()),
        _ => Err(Failure::new(format!("{unread} of {} reports cannot be read", files.len()))),
    }
}

/// Each file once, with each folder's `*.json` in its place.
fn report_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = fs::read_dir(path).and_then(|all| all.map(|it| Ok(it?.path())).collect());
        let mut inside: Vec<PathBuf> = entries.map_err(|error| Failure::at(path, error))?;
        inside.retain(|file| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")));
        if inside.is_empty() {
            return Err(Failure::at(path, "the folder has no *.json file"));
        }
        inside.sort();
        files.extend(inside);
    }
    let mut seen = std::collections::HashSet::new();
    files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    Ok(files)
}

/// This machine's settings apply to reports, which is worth a word only if it has any.
fn add_unusual_settings(answer: &mut Answer, resolved: &Resolved) -> Result {
    let mut settings = settings(resolved);
    let untouched = resolved.sources.iter().all(|(_, source)| *source == Source::Default);
    if untouched && resolved.problems.is_empty() {
        settings.lines.clear();
    }
    answer.add("settings", settings)
}

fn examine_machine(answer: &mut Answer, resolved: &Resolved) -> Result {
    let (entry, loader) = match probe::loader() {
        Ok(found) => found,
        Err(failure) => return answer.add("settings", settings(resolved)).and(Err(failure)),
    };
    // scripts/install.sh reads this line.
    let lines = vec![format!("Vulkan loader {}", version(loader))];
    answer.add("loader", Section { lines, json: version(loader).into() })?;
    answer.add("layer", layer(&entry))?;
    answer.add("settings", settings(resolved))?;

    let drivers = probe::bare_devices(&entry, loader)?;
    let mut failed = drivers.is_empty().then(|| Failure::new("no driver has a device"));
    for (index, driver) in drivers.into_iter().enumerate() {
        match driver.map(|(driver, _)| Mended::new(driver, &resolved.settings)) {
            Ok(mended) => {
                answer.add("devices", device::section(&format!("Device {index}"), &mended))?
            }
            Err(error) => failed = Some(Failure::new(format!("device {index} fails: {error:?}"))),
        }
    }
    failed.map_or(Ok(()), Err)
}

pub fn version(number: u32) -> String {
    let parts = [vk::api_version_major, vk::api_version_minor, vk::api_version_patch];
    parts.map(|part| part(number).to_string()).join(".")
}

fn layer(entry: &ash::Entry) -> Section {
    // SAFETY: a global command, with no argument to get wrong.
    let layers = unsafe { entry.enumerate_instance_layer_properties() }.unwrap_or_default();
    let found = layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(LAYER_NAME));
    let disabled = env::var_os("DISABLE_VKMEND").is_some();
    let verdict = if found { "found by the loader" } else { "not found by the loader" };
    let mut lines = vec![format!("Layer {}: {verdict}", LAYER_NAME.to_string_lossy())];
    let mut json = json!({ "found": found, "disabled": disabled, "installed": null });
    if let Some(Manifest { path, library }) = Manifest::installed() {
        let missing = library.components().count() > 1 && !library.is_file();
        let state = if missing { " (missing: install vkmend again)" } else { "" };
        lines.push(format!("  manifest {}", path.display()));
        lines.push(format!("  library  {}{state}", library.display()));
        json["installed"] = json!({
            "manifest": path.to_string_lossy(),
            "library": library.to_string_lossy(),
            "library_missing": missing,
        });
    }
    if !found {
        lines.push(match Own::find() {
            Ok(own) => format!("  vkmend run works without that, with {}", own.library.display()),
            Err(failure) => format!("  {}", failure.message),
        });
    }
    if disabled {
        lines.push("  DISABLE_VKMEND is set, which outranks ENABLE_VKMEND".into());
    }
    Section { lines, json }
}

pub fn settings(resolved: &Resolved) -> Section {
    let (mut rows, mut values) = (Vec::new(), json!({}));
    for (setting, source) in &resolved.sources {
        let value = resolved.settings.value(setting).display().to_string();
        values[setting.key] = json!({ "value": value, "source": source.to_string() });
        let value = if value.is_empty() { "(none)".into() } else { value };
        rows.push([setting.key.into(), value, source.to_string()]);
    }
    let files: Vec<_> = resolved.files.iter().map(|path| path.to_string_lossy()).collect();
    let warnings: Vec<_> = resolved.problems.iter().map(ToString::to_string).collect();

    let mut lines = vec![String::new(), "Settings".into()];
    lines.extend(table(2, &rows));
    for (rank, path) in files.iter().enumerate() {
        let role = if rank == 0 { "file read" } else { "file outranked, and not read" };
        lines.push(format!("  {role}: {path}"));
    }
    lines.extend(warnings.iter().map(|warning| format!("  warning: {warning}")));
    let json = json!({
        "values": values,
        "file": files.first(),
        "outranked": files.get(1..).unwrap_or_default(),
        "warnings": warnings,
    });
    Section { lines, json }
}

/// Under a heading, each label with its text, which wraps beside it.
fn rows(heading: &str, rows: Vec<(String, String)>) -> Vec<String> {
    const WIDTH: usize = 100;
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let mut lines = vec![String::new(), format!("  {heading}")];
    for (label, text) in &rows {
        let (first, rest) = (format!("    {label:width$}  "), " ".repeat(width + 6));
        let options = textwrap::Options::new(WIDTH)
            .initial_indent(&first)
            .subsequent_indent(&rest)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false);
        lines.extend(textwrap::wrap(&plain(text), options).into_iter().map(String::from));
    }
    lines.extend(rows.is_empty().then(|| "    none".into()));
    lines
}
