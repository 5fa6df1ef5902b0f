//! Where the layer is: the copy that belongs to this command, and the one the loader would take.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::output::{Failure, Result, Staged, make_folder_for};

const LIBRARY: &str = "libVkLayer_mend.so";
const MANIFEST: &str = "VkLayer_mend.json";
const MANIFEST_TEXT: &str = include_str!("../../manifest/VkLayer_mend.json");
const IMPLICIT_FOLDER: &str = "vulkan/implicit_layer.d";

/// A variable that lists folders, with what the loader takes when it is not set.
#[derive(Clone, Copy)]
struct Folders(&'static str, &'static str);

const CONFIG_DIRS: Folders = Folders("XDG_CONFIG_DIRS", "/etc/xdg");
const DATA_DIRS: Folders = Folders("XDG_DATA_DIRS", "/usr/local/share:/usr/share");
/// New loaders search these in place of all the others. Old ones do not know the variable.
const ONLY_IMPLICIT: Folders = Folders("VK_IMPLICIT_LAYER_PATH", "");
/// New loaders search these first.
const ADDED_IMPLICIT: Folders = Folders("VK_ADD_IMPLICIT_LAYER_PATH", "");

impl Folders {
    fn list(self) -> Vec<PathBuf> {
        let list = variable(self.0).unwrap_or_else(|| self.1.into());
        env::split_paths(&list).filter(|folder| !folder.as_os_str().is_empty()).collect()
    }

    fn starting_with(self, folder: &Path) -> Result<(&'static str, OsString)> {
        let list = env::join_paths([folder.to_owned()].into_iter().chain(self.list()));
        let colon = |_| Failure::at(folder, "the Vulkan loader cannot search a path with a colon");
        Ok((self.0, list.map_err(colon)?))
    }
}

pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

pub struct Manifest {
    pub path: PathBuf,
    pub library: PathBuf,
}

impl Manifest {
    fn read(folder: &Path) -> Option<Self> {
        let path = folder.join(MANIFEST);
        let json: Value = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        let library = json["layer"]["library_path"].as_str()?;
        // A bare name is left to the dynamic linker.
        let library = if library.contains('/') { folder.join(library) } else { library.into() };
        Some(Self { path, library })
    }

    fn first_in(folders: &[PathBuf]) -> Option<Self> {
        folders.iter().find_map(|folder| Self::read(folder))
    }

    /// The first on the search path that every loader has, which is the one it takes.
    pub fn installed() -> Option<Self> {
        let home = |name, fallback| match variable(name) {
            Some(folder) => Some(PathBuf::from(folder)),
            None => Some(Path::new(&variable("HOME")?).join(fallback)),
        };
        let roots = (home("XDG_CONFIG_HOME", ".config").into_iter())
            .chain(CONFIG_DIRS.list())
            .chain(["/etc".into()])
            .chain(home("XDG_DATA_HOME", ".local/share"))
            .chain(DATA_DIRS.list());
        Self::first_in(&roots.map(|root| root.join(IMPLICIT_FOLDER)).collect::<Vec<_>>())
    }

    fn is_for(&self, library: &Path) -> bool {
        self.library.canonicalize().is_ok_and(|own| library.canonicalize().is_ok_and(|l| l == own))
    }
}

/// The library that was built or installed with this command.
pub struct Own {
    pub library: PathBuf,
    /// The folder that holds its `vulkan/implicit_layer.d`.
    root: PathBuf,
    installed: bool,
}

impl Own {
    pub fn find() -> Result<Self> {
        let command = env::current_exe().map_err(Failure::new)?;
        let folder = command.parent().unwrap_or(&command);
        let prefix = folder.parent().unwrap_or(folder);
        let (built, installed) = (folder.join(LIBRARY), prefix.join("lib").join(LIBRARY));
        if built.is_file() {
            Ok(Self { library: built, root: folder.join("vkmend-run"), installed: false })
        } else if installed.is_file() {
            Ok(Self { library: installed, root: prefix.join("share"), installed: true })
        } else {
            Err(Failure::new(format!(
                "the layer is neither at {} nor at {}: build it with `cargo build --release \
                 --workspace`, or install it with scripts/install.sh",
                built.display(),
                installed.display()
            )))
        }
    }

    /// The variables that make old and new loaders take this copy as an implicit layer. They stay
    /// as they are where they do already, since a manifest found twice draws a warning.
    pub fn search_path(&self) -> Result<Vec<(&'static str, OsString)>> {
        let folder = self.root.join(IMPLICIT_FOLDER);
        let is_own = |manifest: &Manifest| manifest.is_for(&self.library);
        let mut variables = Vec::new();
        match Manifest::installed() {
            Some(first) if is_own(&first) => {}
            None if self.installed => variables.push(DATA_DIRS.starting_with(&self.root)?),
            // Configuration folders come before the data folders where other copies are.
            _ => variables.push(CONFIG_DIRS.starting_with(&self.root)?),
        }
        for (folders, required) in [(ONLY_IMPLICIT, true), (ADDED_IMPLICIT, false)] {
            let list = folders.list();
            let first = Manifest::first_in(&list);
            if first.map_or(required && !list.is_empty(), |first| !is_own(&first)) {
                variables.push(folders.starting_with(&folder)?);
            }
        }
        if !self.installed {
            write_manifest(&folder.join(MANIFEST))?;
        } else if !variables.is_empty() && !Manifest::read(&folder).is_some_and(|m| is_own(&m)) {
            let cause = "missing, or for another library: install vkmend again";
            return Err(Failure::at(&folder.join(MANIFEST), cause));
        }
        Ok(variables)
    }
}

/// A build tree gets its manifest on the first run, three folders below the library.
fn write_manifest(path: &Path) -> Result {
    let text = MANIFEST_TEXT.replace(&format!("\"{LIBRARY}"), &format!("\"../../../{LIBRARY}"));
    if fs::read_to_string(path).is_ok_and(|old| old == text) {
        return Ok(());
    }
    make_folder_for(path)?;
    Staged::new(path, text.into())?.commit()
}
