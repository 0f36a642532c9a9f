//! A game server's life: open, generate, play some ticks, and shut down.
//!
//! `cargo run --example game_server`

use chunkvault::{Area, Intent, Options, Page, Record, Residence, Result, Voxel};

const STONE: u8 = 1;
const CHEST: i16 = 54;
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

    // Before a player arrives, load the surroundings in the background.
    store.prefetch(&world, Area::around([0, 0, 0], 4))?.wait()?;

    let mut player = Record::new("player:7", "Player");
    for tick in 0..3 {
        let here = [tick, 0, 0];

        // `try_chunk` never touches the disk, so it cannot stall the tick.
        match store.try_chunk(&world, here)? {
            Residence::Resident(_) => {}
            Residence::NotLoaded => continue,
            Residence::Absent => {
                // `Page::new` does the encoding, so a generator thread can do it ahead of time.
                let page = Page::new(&[STONE; 4096]);
                store.write_as(&Intent::generated(), |tx| tx.put_page(&world, here, page))?;
            }
        }

        // The chest and the player are one commit: after a crash there are both or neither.
        player.place = world.place(here)?;
        let commit = store.write_as(&Intent::edit().actor(PLAYER), |tx| {
            let chest = Voxel::with_state(CHEST, "3 torches");
            tx.set_voxel(&world, [i64::from(tick) * 16, 15, 0], chest)?;
            tx.save_record(&player)
        })?;

        // It is visible now, and is saved behind the tick.
        commit.on_durable(move |saved| println!("tick {tick} is on the disk: {saved:?}"))?;
        player = commit.into_value();
    }

    // A snapshot is one revision, however many commits follow.
    for chunk in store.snapshot()?.near(&world, [0, 0, 0], 8) {
        let chunk = chunk?;
        let page: Option<&[u8; 4096]> = chunk.page();
        let (stone, edits) = (page.map(|page| page[0]), chunk.overrides().len());
        println!("chunk {:?} begins with {stone:?} and has {edits} edit", chunk.at());
    }

    // Dropping the store saves too, but only `close` can say if that failed.
    store.close()
}
