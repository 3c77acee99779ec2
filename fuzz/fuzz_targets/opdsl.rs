#![no_main]

use rlinalg_fuzz::{Language, read_library};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| read_library(bytes, Language::OpDsl));
