//! The README's example. It keeps `world.vault` in the current folder.
//!
//! `cargo run --example first_world`

use chunkvault::{Brush, Intent, Page, Record, Run, Store, ViewEvent, ViewPlan, VoxelBox};

const STONE: u16 = 700; // any of 65,536 types

fn main() -> chunkvault::Result<()> {
    let store = Store::open("world.vault")?;
    let world = store.scope("")?; // or "nether", or "dungeon/7"
    if store.snapshot()?.record("player:7")?.is_none() {
        store.write(|tx| tx.create_record(&Record::new("player:7", "Player")))?;
    }
    let mut view = store.view(ViewPlan::new(&world, [0, 0, 0], 4))?;
    let mut to_mesh = [0; 18 * 18 * 18];

    for tick in 0..40 {
        view.move_to([tick / 20, 0, 0]); // the player's chunk
        while let Some(event) = view.poll()? {
            match event {
                ViewEvent::Ungenerated(at) => {
                    let page = Page::from_types(&[if at[1] < 0 { STONE } else { 0 }; 4096]);
                    store
                        .write_as(&Intent::generated(), |tx| tx.generate_page(&world, at, page))?;
                }
                ViewEvent::Ready(chunk) | ViewEvent::Changed(chunk, _) => {
                    let with_border = VoxelBox::of_chunk(chunk.at()).grown(1);
                    // This never waits for the disk. It names the neighbours that are not there yet.
                    let _gaps = store.try_read_box(&world, with_border, &mut to_mesh)?;
                }
                _ => {}
            }
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }

    let blast = store.write_as(&Intent::edit().actor(7), |tx| {
        tx.fill(&world, Brush::sphere([8, 0, 8], 5), 0)?;
        tx.set_record_position("player:7", &world, [8.0, -4.0, 8.0])
    })?; // atomic, visible now, and saved in the background
    store.undo(&[blast.revision()], &Intent::edit(), Run::Apply)?;
    store.close()
}
