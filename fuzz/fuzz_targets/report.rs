#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(error) = vkmend_fuzz::within_budget(bytes.len(), || vkmend_report::parse(bytes)) {
        let line = error.to_string();
        assert!(!line.contains(char::is_control), "a file can forge a line: {line:?}");
    }
});
