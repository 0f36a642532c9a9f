//! Replays `tests/data/fuzz/<target>/`: the fuzzers' seeds, and every input that once failed.

mod fuzzed {
    pub use crate::support::fuzzed::*;
    pub use crate::support::fuzzed_worlds::*;
}

macro_rules! replay {
    ($($target:ident),*) => {$(
        #[test]
        fn $target() {
            let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/fuzz/", stringify!($target));
            for input in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                println!("{}", input.display());
                fuzzed::$target(&std::fs::read(input).unwrap());
            }
        }
    )*};
}

replay!(
    part_id,
    hosted_part_id,
    container_id,
    page_codec,
    dense_codec,
    wide_codecs,
    rows,
    json_import,
    region,
    column,
    luanti_block,
    luanti_server,
    schematic,
    vox,
    operations,
    bulk_operations,
    deltas,
    log,
    stream,
    wire
);
