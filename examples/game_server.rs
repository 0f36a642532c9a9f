//! A game server's life: open, generate, play some ticks, and shut down.
//!
//! `cargo run --example game_server`

use chunkvault::{
    Area, Brush, ChannelKind, Intent, Options, Page, Record, Residence, Result, Unpaged, Voxel,
    VoxelBox,
};

const AIR: u16 = 0;
const GRANITE: u16 = 1200;
const CHEST: i16 = 2954;
const PLAYER: u64 = 7;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let store = Options::new()
        .on_save_status(|failure| match failure {
            Some(error) => eprintln!("{error}; the world is safe in memory meanwhile"),
            None => eprintln!("saving works again"),
        })
        .open(folder.path().join("world.vault"))?;
    let world = store.scope("")?;

    // The game can work light out again, so it is derived: it is saved, but never in history.
    let light = store
        .write(|tx| tx.declare_channel(&world, "light", ChannelKind::Derived, 0_u8))?
        .into_value();

    // Before a player arrives, load the surroundings in the background.
    store.prefetch_channel(&light, Area::around([0, 0, 0], 4))?.wait()?;

    let mut player = Record::new("player:7", "Player");
    for tick in 0..3 {
        let here = [tick, 0, 0];

        // `try_chunk` never touches the disk, so it cannot stall the tick.
        match store.try_chunk(&world, here)? {
            Residence::Resident(_) => {}
            Residence::NotLoaded => continue,
            Residence::Absent => {
                // A generator thread can make the page ahead of time.
                let page = Page::from_types(&[GRANITE; 4096]);
                store.write_as(&Intent::generated(), |tx| tx.put_page(&world, here, page))?;
            }
        }

        // The cave, its chest and the player are one commit: after a crash there are all or none.
        player.place = world.place(here)?;
        let commit = store.write_as(&Intent::edit().actor(PLAYER), |tx| {
            let centre = [i64::from(tick) * 16 + 8, 8, 8];
            let cave = Brush::sphere(centre, 5).unpaged(Unpaged::Skip);
            tx.fill(&world, cave, AIR)?;
            tx.fill(&light, cave, 12)?;
            tx.set_voxel(&world, centre, Voxel::with_state(CHEST, "3 torches"))?;
            tx.save_record(&player)
        })?;

        // It is visible now, and is saved behind the tick.
        commit.on_durable(move |saved| println!("tick {tick} is on the disk: {saved:?}"))?;
        player = commit.into_value();
    }

    // A snapshot is one revision, however many commits follow.
    let (snapshot, mut types, mut levels) =
        (store.snapshot()?, [0; 18 * 18 * 18], [0; 18 * 18 * 18]);
    for chunk in snapshot.near(&world, [0, 0, 0], 8) {
        // A mesher takes a chunk with a border of its neighbours.
        let at = chunk?.at();
        let with_border = VoxelBox::of_chunk(at).grown(1);
        snapshot.read_box(&world, with_border, &mut types)?;
        snapshot.read_box(&light, with_border, &mut levels)?;
        let lit = types.iter().zip(levels).filter(|&(&kind, level)| kind == AIR && level > 0);
        println!("chunk {at:?} has {} voxels of lit air", lit.count());
    }

    // Dropping the store saves too, but only `close` can say if that failed.
    store.close()
}
