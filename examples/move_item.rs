//! Moves an item from a chest to a player in one transaction, so that it always exists once.
//!
//! `cargo run --example move_item`

use chunkvault::{Element, ElementId, Error, Intent, Record, Result, Store, Transaction};

fn move_item(tx: &mut Transaction<'_>, from: &str, to: &str, item: &ElementId) -> Result<()> {
    let mut chest = tx.record(from)?.ok_or_else(|| Error::aborted("the chest is gone"))?;
    let mut player = tx.record(to)?.ok_or_else(|| Error::aborted("the player is gone"))?;
    // The id finds the item however the chest has been rearranged since the player looked.
    player.list_mut("inventory").push(chest.list_mut("items").remove(item)?);
    tx.save_record(&chest)?;
    tx.save_record(&player)?;
    Ok(())
}

fn main() -> Result<()> {
    let store = Store::in_memory()?;
    let mut chest = Record::new("chest:1", "Chest");
    chest.place = store.scope("dungeon/7")?.place([0, 0, 0])?;
    chest.list_mut("items").push(Element::new("torch"));
    chest.list_mut("items").push(Element::new("sword"));

    // Saving mints an id for each element, and returns the record with them.
    let saved = store.write(|tx| {
        tx.save_record(&Record::new("player:7", "Player"))?;
        tx.save_record(&chest)
    })?;
    let sword = saved.value().list("items")[1].id().expect("a saved element has an id");

    let take = || {
        store.write_as(&Intent::edit().actor(7), |tx| move_item(tx, "chest:1", "player:7", sword))
    };
    take()?.wait_durable()?;
    println!("a second click: {}", take().expect_err("the sword has left the chest"));

    for record in store.snapshot()?.all_records() {
        let record = record?;
        for item in record.lists.values().flat_map(|list| list.iter()) {
            println!("{} has a {}", record.key, item.data.escape_ascii());
        }
    }
    store.close()
}
