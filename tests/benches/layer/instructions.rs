//! Counting instructions with callgrind. Unlike times, the counts repeat from run to run.

use std::process::{self, Command};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{env, fs};

/// Names the folder of callgrind's files, in a process that runs under it.
const FOLDER: &str = "VKMEND_COUNTS";

/// Calls `run` under callgrind, in a process that runs only the benchmark's `part`.
pub fn counting(part: &str, run: fn()) {
    if env::var_os(FOLDER).is_some() {
        return run();
    }
    let folder = env::temp_dir().join(format!("vkmend-counts-{}", process::id()));
    fs::create_dir(&folder).unwrap();
    let status = Command::new("valgrind")
        .args(["--quiet", "--tool=callgrind", "--callgrind-out-file=%q{VKMEND_COUNTS}/counts"])
        .args(["--toggle-collect=vkmend_counted", "--dump-after=vkmend_counted"])
        .args([env::current_exe().unwrap().as_os_str(), part.as_ref()])
        .env(FOLDER, &folder)
        .status();
    fs::remove_dir_all(folder).unwrap();
    assert!(status.expect("valgrind is not installed").success());
}

/// The instructions that this thread runs in `work`. It must be called within [`counting`].
pub fn count(work: impl FnOnce()) -> f64 {
    static DUMPS: AtomicU32 = AtomicU32::new(1);
    let mut work = Some(work);
    vkmend_counted(&mut || work.take().unwrap()());
    let path = format!("{}/counts.{}", env::var(FOLDER).unwrap(), DUMPS.fetch_add(1, Relaxed));
    let text = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    text.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap().trim().parse().unwrap()
}

/// Callgrind counts inside this function, and writes a file each time it returns.
#[unsafe(no_mangle)]
#[inline(never)]
fn vkmend_counted(work: &mut dyn FnMut()) {
    work();
    // A tail call would look like a return.
    std::hint::black_box(());
}
