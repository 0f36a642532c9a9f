//! A game server's life: open, stream and generate terrain around a player, play, and shut down.
//!
//! `cargo run --example game_server`. It keeps `server.vault` in the current folder.

use chunkvault::{
    Brush, ChannelKind, Intent, Job, Page, Record, Result, Store, ViewEvent, ViewPlan, Voxel,
    WireParts,
};

const AIR: u16 = 0;
const GRANITE: u16 = 1200;
const CHEST: u16 = 2954;
const PLAYER: u64 = 7;

fn main() -> Result<()> {
    let store = Store::open("server.vault")?;
    let world = store.scope("")?;

    // The game can work light out again, so it is derived: it is saved, but never in history.
    let light =
        store.write(|tx| tx.declare_channel(&world, "light", ChannelKind::Derived, 0_u8))?;
    let light = light.into_value();

    // A player who has been here before comes back with all that they had.
    if store.snapshot()?.record("player:7")?.is_none() {
        store.write(|tx| tx.create_record(&Record::new("player:7", "Player")))?;
    }

    // From now on the store keeps coarse copies of the terrain, for drawing the distance.
    store.build_pyramid(&world, 4, None, &Job::new())?;

    // A view loads in the background, so that the tick never waits for the disk.
    let mut view = store.view(ViewPlan::new(&world, [0, 0, 0], 2).channel(&light).records())?;
    let parts = WireParts::new().channel(&light);
    for tick in 0..3 {
        view.move_to([tick, 0, 0]);
        view.wait(); // in place of the rest of a tick's 50 ms
        let mut sent = 0;
        while let Some(event) = view.poll()? {
            match event {
                ViewEvent::Ungenerated(at) => {
                    let page = Page::from_types(&[if at[1] > 0 { AIR } else { GRANITE }; 4096]);
                    store
                        .write_as(&Intent::generated(), |tx| tx.generate_page(&world, at, page))?;
                }
                ViewEvent::Ready(chunk) | ViewEvent::Changed(chunk, _) => {
                    let for_client = store.snapshot()?.wire_bytes(&world, chunk.at(), &parts)?;
                    sent += for_client.map_or(0, |bytes| bytes.len());
                }
                _ => {}
            }
        }

        // The cave, its chest and the player are one commit: after a crash there are all or none.
        let centre = [i64::from(tick) * 16 + 8, 8, 8];
        let commit = store.write_as(&Intent::edit().actor(PLAYER), |tx| {
            let cave = Brush::sphere(centre, 5);
            tx.fill(&world, cave, AIR)?;
            tx.fill(&light, cave, 12)?;
            tx.set_voxel(&world, centre, Voxel::with_state(CHEST, "3 torches"))?;
            tx.set_record_position("player:7", &world, centre.map(|axis| axis as f64))
        })?;

        // It is visible now, and is saved behind the tick.
        commit
            .on_durable(move |saved| println!("tick {tick} sent {sent} bytes; saved: {saved:?}"))?;
    }

    // Dropping the store saves too, but only `close` can say if that failed.
    store.close()
}
