//! The README's example. It keeps `world.vault` in the current folder.
//!
//! `cargo run --example first_world`

use chunkvault::save_points::Schedule;
use chunkvault::streaming::ClientWorld;
use chunkvault::{Intent, Page, Store, ViewEvent, ViewPlan, WireParts};

fn main() -> chunkvault::Result<()> {
    let store = Store::open("world.vault")?;
    store.schedule_save_points(Schedule::default())?; // hourly for a day, daily for a month
    let world = store.scope("")?; // or "nether", or "dungeon/7"

    let mut client = ClientWorld::new(); // this part lives on the player's machine
    let mut view = store.view(ViewPlan::new(&world, [0, 0, 0], 4).deltas(WireParts::new()))?;
    view.client_has(&client.holdings())?;

    for x in 0..40 {
        // One tick: the player walks on and places a block. It is saved in the background.
        view.move_to([x / 16, 0, 0]);
        store
            .write_as(&Intent::edit().actor(7), |tx| tx.set_voxel(&world, [x.into(), 0, 0], 54))?;
        while let Some(event) = view.poll()? {
            match event {
                ViewEvent::Ungenerated(at) => {
                    let land = Page::from_types(&[if at[1] < 0 { 700 } else { 0 }; 4096]);
                    store
                        .write_as(&Intent::generated(), |tx| tx.generate_page(&world, at, land))?;
                }
                ViewEvent::Delta(delta) => _ = client.apply(delta.bytes())?, // or send the bytes
                _ => {}
            }
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    store.close()
}
