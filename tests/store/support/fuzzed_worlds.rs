//! What must hold for any input in a game's format. Each function is a target in `fuzz/`.

use chunkvault::schematic::Version;
use chunkvault::{ChunkUpdate, ErrorKind, Job, Run, Store, anvil, internals, luanti};

/// The input is a chunk's NBT. It is also tried as what an import has kept of one.
pub fn column(input: &[u8]) {
    anvil::state_as_text(input);
    if internals::read_column(input).is_err() || input.len() > 30_000 {
        return;
    }
    let (folder, job) = (tempfile::tempdir().unwrap(), Job::new());
    let export = |store: &Store, name: &str| {
        let (snapshot, world) = (store.snapshot().unwrap(), store.scope("").unwrap());
        let done = anvil::export(&snapshot, &world, folder.path().join(name), None, 1, &job);
        done.inspect_err(|error| {
            assert!(
                matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::OverLimit),
                "{error}"
            )
        })
        .ok()
    };
    let import = |name: &str| {
        let store = Store::in_memory().unwrap();
        anvil::import(&store, folder.path().join(name), &Default::default(), Run::Apply, &job)
            .map(|done| (store, done))
    };
    let mut region = vec![0; 8192];
    region[..4].copy_from_slice(&[0, 0, 2, 255]);
    region.extend([&(input.len() as u32 + 1).to_be_bytes()[..], &[3], input].concat());
    std::fs::write(folder.path().join("r.0.0.mca"), region).unwrap();
    let (store, first) = import("r.0.0.mca").unwrap();
    if first.unreadable_count == 0 && export(&store, "once").is_some() {
        match import("once") {
            // Entities alone make a world without region files.
            Err(error) => {
                assert!(first.chunks == 0 && error.kind() == ErrorKind::InvalidInput, "{error}")
            }
            Ok((again, second)) => {
                assert_eq!(
                    [second.unreadable_count, second.details.blocks],
                    [0, first.details.blocks],
                    "{second:?}"
                );
                assert_eq!(export(&again, "twice").unwrap().edited_columns, 0);
            }
        }
    }

    let length =
        [input.len() as u8 | 0x80, (input.len() >> 7) as u8 | 0x80, (input.len() >> 14) as u8];
    let parts = [&length[..], input].concat().repeat(2);
    let stored_block =
        [&[1], &(parts.len() as u16).to_le_bytes()[..], &(!(parts.len() as u16)).to_le_bytes()]
            .concat();
    let state =
        [b"mca\x02", &[3, input.len() as u8 % 3][..], &[0; 19], &stored_block, &parts].concat();
    let world = store.scope("").unwrap();
    store
        .write(|tx| tx.update_chunk(&world, [0; 3], ChunkUpdate::new().state(Some(&state))))
        .unwrap();
    export(&store, "forged");
}

/// The input is a block, what is within the frame of one, or a node's state.
pub fn luanti_block(input: &[u8]) {
    luanti::state_as_text(&[b"lua\x01", input].concat());
    let last_raw_block = ((input.len() as u32) << 3 | 1).to_le_bytes();
    let framed = [&[29, 0x28, 0xb5, 0x2f, 0xfd, 0, 0x58], &last_raw_block[..3], input].concat();
    for block in [input, &framed] {
        if let Ok(written) = internals::rewrite_luanti_block(block) {
            assert_eq!(internals::rewrite_luanti_block(&written).unwrap(), written);
        }
    }
}

pub fn schematic(input: &[u8]) {
    for version in [Version::V2, Version::V3] {
        if let Ok(written) = internals::rewrite_schematic(input, version) {
            // Two spellings of one state are one from the second writing on.
            let again = internals::rewrite_schematic(&written, version).unwrap();
            assert_eq!(internals::rewrite_schematic(&again, version).unwrap(), again);
        }
    }
}

/// The input is all that a client says to a live map. Whatever that is, the store stays sound.
pub fn luanti_server(input: &[u8]) {
    let store = chunkvault::Store::in_memory().unwrap();
    if let Err(error) = internals::serve_luanti(&store, input, None, 2) {
        assert!(
            [chunkvault::ErrorKind::InvalidInput, chunkvault::ErrorKind::OverLimit]
                .contains(&error.kind()),
            "{error}"
        );
    }
    assert_eq!(
        chunkvault::maintenance::verify(&store, &chunkvault::Job::new()).unwrap().damage,
        []
    );
}
