//! A world's files are kept whole, and an export names whatever it lacks.

use chunkvault::internals::{read_rows, write_rows};
use chunkvault::{Job, Result, Store};

use super::anvil_whole::{full_column, write_world};
use super::*;

fn noise(seed: u64, bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(seed).fill(&mut noise);
    noise
}

fn file_rows(folder: &Folder) -> Result<usize> {
    let store = Store::open(folder.file("w"))?;
    store.tidy(&Job::new())?;
    assert_sound(&store);
    store.close()?;
    Ok(read_rows(&folder.file("w"))?.iter().filter(|row| row.0 == "files").count())
}

#[test]
fn a_large_file_comes_back_whole_and_the_one_before_it_with_an_undo() -> Result<()> {
    let folder = Folder::new();
    write_world(&folder);
    folder.write("in/empty", "");
    let versions = [noise(1, 600_000), noise(2, 17_000_000), noise(3, 17_000_000)];
    let imports = versions.each_ref().map(|bytes| {
        folder.write("in/storage.dat", bytes);
        folder.ok("import w in")
    });
    // Two versions of 65 blocks, one marked as replaced, and two small files.
    assert_eq!(file_rows(&folder)?, 133);
    folder.ok("export w --format anvil -o out");
    assert!(folder.read("out/storage.dat") == versions[2] && folder.read("out/empty").is_empty());
    folder.take_back(&imports[2]);
    folder.ok("export w --format anvil -o undone");
    assert!(folder.read("undone/storage.dat") == versions[1]);
    Ok(())
}

#[test]
fn a_dropped_scope_takes_its_files_and_an_instance_only_borrows_them() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    put_file(&store, "crypt", "luanti/map_meta.txt", b"template");
    let crypt = store.scope("crypt")?;
    let instance =
        store.write(|tx| tx.seal(&crypt).and_then(|()| tx.fork(&crypt, "crypt/1")))?.into_value();
    assert_eq!(files_of(&store, "crypt/1"), files_of(&store, "crypt"));
    put_file(&store, "crypt/1", "luanti/map_meta.txt", b"own");
    store.write(|tx| tx.drop_scope(&instance))?;
    store.tidy(&Job::new())?;
    assert_eq!(files_of(&store, "crypt")["luanti/map_meta.txt"], b"template");
    store.write(|tx| tx.unseal(&crypt).and_then(|()| tx.drop_scope(&crypt)))?;
    store.close()?;
    assert_eq!(file_rows(&folder)?, 0);
    Ok(())
}

#[test]
fn an_export_names_what_the_import_could_not_take() {
    let folder = Folder::new();
    write_world(&folder);
    folder.write("in/huge.dat", "still small");
    folder.ok("import w in");
    std::fs::File::create(folder.file("in/huge.dat")).unwrap().set_len(17 << 30).unwrap();
    folder.write_within("in/region/r.1.0.mca", region(&[(PLAIN, b"no NBT".to_vec())]));
    let ran = folder.run("import w in");
    assert_says(&ran.err, &["huge.dat is left out", "MAX_WORLD_FILE_BYTES"]);

    let ran = folder.run("export w --format anvil -o out");
    assert!(ran.status == 1 && !folder.file("out/huge.dat").exists(), "{ran:?}");
    assert_says(&ran.err, &["huge.dat is left out", ": region/r.1.0.mca: chunk 32,0"]);

    std::fs::remove_file(folder.file("in/huge.dat")).unwrap();
    folder.run("import w in");
    folder.ok("import w in/region/r.0.0.mca");
    assert_eq!(folder.run("export w --format anvil -o still").status, 1);
    folder.write_region("in/region/r.1.0.mca", &[with(full_column(0), "xPos", nbt!(32))]);
    folder.ok("import w in/region/r.1.0.mca");
    folder.ok("export w --format anvil -o mended");
}

#[test]
fn a_file_that_has_lost_a_part_is_reported_and_never_exported() -> Result<()> {
    let folder = Folder::new();
    write_world(&folder);
    folder.write("in/storage.dat", noise(1, 600_000));
    folder.ok("import w in");
    let mut rows = read_rows(&folder.file("w"))?;
    let block = rows.iter().position(|row| row.0 == "files" && row.2.len() > 200_000).unwrap();
    rows.remove(block);
    write_rows(&folder.file("broken"), &rows)?;
    assert_eq!(folder.run("verify broken").status, 1);
    folder.refuses("export broken --format anvil -o out", &["storage.dat"]);

    let ran = folder.run("salvage broken saved");
    assert_says(&(ran.out + &ran.err), &["storage.dat"]);
    folder.ok("verify saved");
    assert_says(
        &folder.run("export saved --format anvil -o out").err,
        &["1 of the world's 3 files"],
    );
    Ok(())
}

#[test]
fn a_file_in_a_full_export_must_have_all_its_pieces() {
    let folder = Folder::new();
    write_world(&folder);
    folder.write("in/storage.dat", noise(1, 2_000_000));
    folder.ok("import w in");
    let lines = folder.ok("export w --full --private-files").out;
    let without = |words: &str| {
        String::from_iter(lines.split_inclusive('\n').filter(|line| !line.contains(words)))
    };
    for (text, cause) in [
        (without(r#""offset":786432"#), "lacks its piece at offset 786432"),
        (without(r#""offset":1572864"#), "lacks its piece at offset 1572864"),
        (lines.replace("cGxheWVy", "cGxheWVz"), "does not match its blake3"),
    ] {
        folder.write("lines.jsonl", text);
        folder.refuses("import other lines.jsonl", &[cause]);
    }
    folder.write("lines.jsonl", lines);
    folder.ok("import other lines.jsonl");
    folder.ok("export other --format anvil -o out");
    assert!(folder.read("out/storage.dat") == noise(1, 2_000_000));
}
