#![no_main]

vkmend_fuzz::module_target!(|words| vkmend_fuzz::check_pass(words, vkmend::Pass::OutputLayer));
