#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rlinalg_fuzz::scan_module(bytes));
