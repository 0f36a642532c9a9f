//! The committed header is the one that the source gives.

#[test]
fn the_header_is_current() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let header = cbindgen::Builder::new()
        .with_config(config)
        .with_src(folder.join("src/lib.rs"))
        .generate()
        .unwrap();
    let changed = header.write_to_file(folder.join("include/chunkvault.h"));
    assert!(
        !changed,
        "include/chunkvault.h was out of date, and has been written anew: review and commit it"
    );
}
