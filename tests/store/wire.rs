//! Chunks on their way to a client and back.

use chunkvault::{
    Brush, ChannelKind, ErrorKind, Lod, Options, Page, Result, Voxel, WireChunk, WireParts,
};

use crate::support::disk::SimulatedDisk;
use crate::support::fuzzed::sealed_for_the_wire;
use crate::support::*;

#[test]
fn only_the_parts_that_were_picked_are_sent_whether_or_not_it_is_resident() -> Result<()> {
    let (disk, at, lod) = (SimulatedDisk::new(), [-3, 70_000, 2], Lod::new(2, 1, b"coarse"));
    let store = disk.open(&Options::new());
    let types = page(3).map(|kind| 300 * u16::from(kind));
    store.write(|tx| {
        let template = tx.scope("crypt")?;
        tx.put_page(&template, at, Page::from_types(&types))?;
        tx.set_override(&template, at, [1, 2, 3], Voxel::with_state(65_531, "3 diamonds"))?;
        tx.set_override(&template, at, [-1, 16, 0], 7)?;
        tx.set_chunk_state(&template, at, Some(b"plains"))?;
        tx.set_lod(&template, at, &lod)?;
        for name in ["light", "heat"] {
            let channel = tx.declare_channel(&template, name, ChannelKind::Derived, 0_u16)?;
            tx.fill(&channel, Brush::sphere(at.map(|axis| 16 * i64::from(axis) + 8), 3), 900)?;
        }
        tx.seal(&template).and_then(|()| tx.fork(&template, "crypt/1"))
    })?;
    store.close()?;

    let store = disk.open(&Options::new());
    let (snapshot, scope) = (store.snapshot()?, store.scope("crypt/1")?);
    let light = snapshot.channel::<u16>(&scope, "light")?;
    let picks = [
        WireParts::new(),
        WireParts::new().voxel_state().state().lods().channel(&light).channel(&light),
    ];
    let send =
        || picks.each_ref().map(|parts| snapshot.wire_bytes(&scope, at, parts).unwrap().unwrap());
    let (from_disk, lit) = (send(), store.channel_page(&light, at)?.unwrap());
    assert_eq!(send(), from_disk);
    let [plain, full] = from_disk.each_ref().map(|bytes| WireChunk::from_bytes(bytes).unwrap());
    assert_eq!(plain, WireChunk::from(&store.chunk(&scope, at)?.unwrap()));
    assert_eq!((plain.at, plain.revision, plain.page.unwrap().types().to_array()), (at, 1, types));
    assert_eq!(
        (plain.overrides, plain.state, plain.lods),
        (vec![([-1, 16, 0], 7.into()), ([1, 2, 3], 65_531.into())], None, vec![])
    );
    assert_eq!(
        (full.channel("light"), full.channel::<u8>("light"), full.channel::<u16>("heat")),
        (Some(&*lit), None, None)
    );
    assert_eq!(full.to_bytes()?, from_disk[1]);
    assert_eq!(
        (full.overrides[1].1.state(), full.state.as_deref(), full.lods),
        (Some(&b"3 diamonds"[..]), Some(&b"plains"[..]), vec![lod])
    );
    assert_eq!(snapshot.wire_bytes(&scope, [0; 3], &picks[1])?, None);
    assert_eq!(
        kind(snapshot.wire_bytes(&store.scope("")?, at, &picks[1])),
        ErrorKind::InvalidInput
    );
    Ok(())
}

#[test]
fn bytes_that_are_cut_damaged_too_new_or_boastful_get_a_typed_error() -> Result<()> {
    let mut chunk = WireChunk::new([1, 2, 3]);
    (chunk.page, chunk.overrides) =
        (Some(Page::new(&page(1))), vec![([0; 3], Voxel::with_state(1, "sign"))]);
    let bytes = chunk.to_bytes()?;
    for place in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[place] ^= 1 << (place % 8);
        assert_eq!(
            [&bytes[..place], &flipped].map(|bytes| kind(WireChunk::from_bytes(bytes))),
            [ErrorKind::InvalidInput; 2]
        );
    }
    let refusal =
        |body: &[&[u8]]| kind(WireChunk::from_bytes(&sealed_for_the_wire(&body.concat())));
    assert_eq!(refusal(&[&[3], &bytes[1..]]), ErrorKind::TooNew);
    let huge = [0xff, 0xff, 0xff, 0xff, 0x7f];
    let allocated = allocation_counter::measure(|| {
        for (part, expected) in [
            (2, ErrorKind::OverLimit),
            (4, ErrorKind::InvalidInput),
            (8, ErrorKind::OverLimit),
            (16, ErrorKind::OverLimit),
        ] {
            assert_eq!(refusal(&[&[1, part, 0, 0, 0, 0], &huge]), expected);
        }
    });
    assert!(allocated.bytes_max < 4096);
    Ok(())
}
