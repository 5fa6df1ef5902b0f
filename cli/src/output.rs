//! What leaves the command: text, failures, and files that are whole or absent.

use std::fmt::Display;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tempfile::NamedTempFile;

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub status: u8,
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), status: 1 }
    }

    pub fn usage(message: impl Display) -> Self {
        Self { status: 2, ..Self::new(message) }
    }

    pub fn at(path: &Path, cause: impl Display) -> Self {
        Self::new(format!("{}: {cause}", path.display()))
    }

    pub fn report(&self) -> ExitCode {
        note(format!("vkmend: {}", self.message));
        ExitCode::from(self.status)
    }
}

/// One line of plain text, whatever a shader or a file name put in it.
pub fn plain(text: impl Display) -> String {
    let mut line = String::new();
    for character in text.to_string().chars() {
        match character.is_control() {
            true => line.extend(character.escape_default()),
            false => line.push(character),
        }
    }
    line
}

/// A word as it is typed into a shell.
pub fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    let text = if text.starts_with('-') { format!("./{text}") } else { text.into_owned() };
    match text.chars().all(|c| c.is_alphanumeric() || "_-+./".contains(c)) {
        true => text,
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// A line on standard error, where a failure has nowhere to be reported.
pub fn note(line: impl Display) {
    let _ = io::stderr().write_all((plain(line) + "\n").as_bytes());
}

/// Text on standard output. A reader that has seen enough, such as `head`, is no failure, and does
/// not stop the files from being written.
pub fn print(text: &str) -> Result {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_lines(lines: &[String]) -> Result {
    print(&lines.iter().map(|line| plain(line) + "\n").collect::<String>())
}

/// Indented lines with their cells in columns.
pub fn table<const N: usize>(indent: usize, rows: &[[String; N]]) -> Vec<String> {
    // One long name does not widen every line.
    const WIDEST: usize = 40;
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.filter(|&width| width <= WIDEST).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells: Vec<_> =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        format!("{:indent$}{}", "", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// A file's new contents, which take its place only on [`Staged::commit`].
pub struct Staged {
    path: PathBuf,
    contents: Contents,
}

enum Contents {
    Beside(NamedTempFile),
    /// For a device or a pipe, which must be written to and never replaced.
    Held(Vec<u8>),
}

impl Staged {
    pub fn new(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        Self::write(path, bytes).map_err(|error| cannot_write(path, error))
    }

    fn write(path: &Path, bytes: Vec<u8>) -> io::Result<Self> {
        let old = fs::metadata(path).ok();
        let path = match &old {
            Some(old) if old.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Some(old) if !old.is_file() => {
                return Ok(Self { path: path.into(), contents: Contents::Held(bytes) });
            }
            // A link stays a link.
            Some(_) => path.canonicalize()?,
            None => path.into(),
        };
        let folder = Path::new(".").join(path.parent().unwrap_or(&path));
        // The error of a missing folder would otherwise name the temporary file.
        fs::metadata(&folder)?;
        let mut file = tempfile::Builder::new()
            .prefix(".vkmend")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        file.as_file_mut().write_all(&bytes)?;
        if let Some(old) = old {
            file.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self { path, contents: Contents::Beside(file) })
    }

    pub fn commit(self) -> Result {
        let written = match self.contents {
            Contents::Beside(file) => file.persist(&self.path).map(drop).map_err(Into::into),
            Contents::Held(bytes) => fs::write(&self.path, bytes),
        };
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(cannot_write(&self.path, error))
            }
            _ => Ok(()),
        }
    }
}

pub fn make_folder_for(file: &Path) -> Result {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder).map_err(|error| cannot_write(folder, error))
}

fn cannot_write(path: &Path, error: io::Error) -> Failure {
    Failure::new(format!("cannot write {}: {error}", path.display()))
}
