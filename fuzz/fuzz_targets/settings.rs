#![no_main]

use vkmend_policy::settings::{GENERAL, parse_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let resolved = vkmend_fuzz::within_budget(bytes.len(), || {
        parse_file("settings".as_ref(), bytes).resolve(&GENERAL.iter().collect::<Vec<_>>())
    });
    for problem in resolved.problems {
        let line = problem.to_string();
        assert!(!line.contains(char::is_control), "a file can forge a log line: {line:?}");
    }
});
