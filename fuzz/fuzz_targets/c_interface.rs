//! `vkmendRewrite`, with the options of two passes, of which a few are then spoiled.
#![no_main]

#[path = "../../layer/src/arguments.rs"]
mod arguments;
#[path = "../../layer/src/rewrite.rs"]
mod rewrite;

use std::ffi::CString;

use vkmend::Pass;

const VALUES: [&str; 9] =
    ["", "0", "1", "-1", "127", "65536", "2147483648", "4294967295", "\u{e9}\n"];

fn spoil(argument: &str, random: &mut fastrand::Rng) -> String {
    let Some((flag, value)) = argument.split_once('=') else { return format!("{argument}=") };
    let mut fields: Vec<_> = value.split(':').collect();
    let at = random.usize(..fields.len());
    fields[at] = VALUES[random.usize(..VALUES.len())];
    format!("{flag}={}", fields.join(":"))
}

fn check(words: &[u32]) {
    let random = &mut fastrand::Rng::with_seed(words.iter().map(|&word| u64::from(word)).sum());
    let passes = random.choose_multiple(Pass::ALL.into_iter(), 2);
    let mut options: Vec<_> =
        passes.into_iter().flat_map(|pass| vkmend_fuzz::options(words, pass).arguments()).collect();
    for _ in 0..random.usize(..3) {
        let at = random.usize(..options.len());
        options[at] = spoil(&options[at], random);
    }
    let options: Vec<_> = options.into_iter().filter_map(|it| CString::new(it).ok()).collect();
    let pointers: Vec<_> = options.iter().map(|it| it.as_ptr()).collect();
    let mut out = std::ptr::null();
    // SAFETY: each array has its count, and `out` is freed once.
    vkmend_fuzz::within_budget(words.len() * 8, || unsafe {
        rewrite::rewrite(words.as_ptr(), words.len(), pointers.as_ptr(), pointers.len(), &mut out);
        assert!(!out.is_null());
        rewrite::free(out);
    });
}

vkmend_fuzz::module_target!(check);
