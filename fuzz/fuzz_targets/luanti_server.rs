#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| chunkvault_fuzz::luanti_server(input));
