//! One game on two servers. One hands a scope and a player to the other, and is lost in the middle
//! of that. Its standby takes over and finishes the job. No item is lost or doubled.
//!
//! The rule behind it: a server acts on a step of another's only once that step is in the bucket, and
//! notes what it has received, so that a step can be repeated.
//!
//! `cargo run --example two_servers`. It works in a temporary folder.

use std::path::Path;

use chunkvault::object_storage::{PullOptions, PushOptions, Remote, pull, push};
use chunkvault::replication::{Bucket, Standby};
use chunkvault::{Cargo, Element, ErrorKind, Job, Options, Record, Result, Store};

/// A scope that is on its way out. The game lets nobody into it.
const LEAVING: &str = "leaving:";
/// A player who is on the way out, with all that they carry.
const OUTBOX: &str = "outbox:";
/// Followed by the key of one of those two, at the server that has taken it.
const RECEIVED: &str = "received:";

fn holder(key: &str, items: &[&str]) -> Record {
    let mut record = Record::new(key, "Holder");
    items.iter().for_each(|item| record.list_mut("items").push(Element::new(*item)));
    record
}

fn noted(store: &Store, prefix: &str) -> Result<Vec<Record>> {
    store.snapshot()?.records_with_prefix(prefix).collect()
}

fn has_received(store: &Store, note: &Record) -> Result<bool> {
    Ok(store.snapshot()?.record(&format!("{RECEIVED}{}", note.key))?.is_some())
}

fn receipt_for(note: &Record) -> Record {
    Record::new(format!("{RECEIVED}{}", note.key), "Receipt")
}

/// The first step of either journey is one commit. The revision makes its note's key unique for good.
fn send_scope(from: &Store, key: &str) -> Result<()> {
    let noted = from.write(|tx| {
        let mut note = Record::new(format!("{LEAVING}{}", tx.revision()), "Note");
        note.name = key.into();
        tx.create_record(&note)
    });
    noted?.wait_replicated()
}

fn send_player(from: &Store, key: &str) -> Result<()> {
    let noted = from.write(|tx| {
        let player = tx.record(key)?.expect("the player is here");
        tx.delete_record(key, player.epoch, Cargo::Refuse)?;
        let mut note = Record::new(format!("{OUTBOX}{}", tx.revision()), "Note");
        (note.name, note.lists) = (player.key, player.lists);
        tx.create_record(&note)
    });
    noted?.wait_replicated()
}

/// The second step, which a game would ask for over its own network. It can be repeated.
fn deliver(from: &Store, to: &Store, exchange: &Remote) -> Result<()> {
    for note in noted(from, LEAVING)? {
        if !has_received(to, &note)? {
            let mut sending = PushOptions::default();
            // The server that we have taken over from may have pushed it already.
            sending.take_over = true;
            push(from, &from.scope(&note.name)?, exchange, &sending, &Job::new())?;
            pull(to, &note.name, exchange, &PullOptions::default(), &Job::new())?;
            to.write(|tx| tx.create_record(&receipt_for(&note)))?;
        }
    }
    for note in noted(from, OUTBOX)? {
        if !has_received(to, &note)? {
            let mut player = Record::new(&*note.name, "Holder");
            player.lists = note.lists.clone();
            to.write(|tx| tx.create_record(&player).and(tx.create_record(&receipt_for(&note))))?;
        }
    }
    // A transaction that changes nothing waits for all before it.
    to.write(|_| Ok(()))?.wait_replicated()
}

/// The last step, once the other server has answered.
fn forget_delivered(from: &Store) -> Result<()> {
    let (scopes, players) = (noted(from, LEAVING)?, noted(from, OUTBOX)?);
    let forgotten = from.write(|tx| {
        for note in &scopes {
            let scope = tx.scope(&note.name)?;
            tx.drop_scope(&scope)?;
        }
        let mut notes = scopes.iter().chain(&players);
        notes.try_for_each(|note| tx.delete_record(&note.key, note.epoch, Cargo::Refuse).map(drop))
    });
    forgotten?.wait_replicated()
}

fn items_in(servers: [&Store; 2]) -> Result<Vec<String>> {
    let mut items = Vec::new();
    for server in servers {
        for record in server.snapshot()?.all_records() {
            items.extend(
                record?.list("items").iter().map(|item| item.data.escape_ascii().to_string()),
            );
        }
    }
    items.sort();
    Ok(items)
}

fn start(folder: &Path, name: &str, scope: &str, chest: &[&str]) -> Result<(Store, Bucket)> {
    let bucket = Bucket::folder(folder.join(name).with_extension("bucket"));
    let store = Options::new().replicate(&bucket).open(folder.join(name))?;
    let (scope, chest) = (store.scope(scope)?, holder(&format!("chest:{scope}"), chest));
    store.write(|tx| tx.move_record(&chest, &scope, [1.0, 2.0, 3.0]))?.wait_replicated()?;
    Ok((store, bucket))
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let exchange =
        url::Url::from_file_path(folder.path().join("exchange")).expect("the path is absolute");
    let exchange = Remote::new(exchange.as_str(), [])?;
    let (west, west_bucket) = start(folder.path(), "west", "mine", &["diamond", "pickaxe"])?;
    let (east, _) = start(folder.path(), "east", "harbour", &["anchor"])?;
    west.write(|tx| tx.create_record(&holder("player:7", &["sword", "bread"])))?;
    let standby =
        Standby::follow(&west_bucket, folder.path().join("west-standby"), &Options::new())?;
    let before = items_in([&west, &east])?;

    send_scope(&west, "mine")?;
    send_player(&west, "player:7")?;
    deliver(&west, &east, &exchange)?;
    println!("East has the mine and the player. West drops off the network before it hears so.");

    let new_west = standby.take_over()?;
    deliver(&new_west, &east, &exchange)?;
    forget_delivered(&new_west)?;
    println!("Its standby has taken over, and has finished both journeys.");

    let refusal = forget_delivered(&west).expect_err("it has been replaced");
    assert_eq!(refusal.kind(), ErrorKind::Fenced);
    println!("The old West comes back: {refusal}");

    assert_eq!(items_in([&new_west, &east])?, before);
    assert!(
        new_west.snapshot()?.find_scope("mine")?.is_none()
            && east.snapshot()?.record("player:7")?.is_some()
    );
    println!("Each item exists once: {before:?}");
    new_west.close().and(east.close())
}
