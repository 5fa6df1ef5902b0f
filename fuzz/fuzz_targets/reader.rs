#![no_main]

vkmend_fuzz::module_target!(vkmend_fuzz::check_reader);
