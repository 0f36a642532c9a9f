//! Commands that look one thing up.

use std::io::Write;
use std::path::PathBuf;

use chunkvault::chunks::OverrideBudget;
use chunkvault::ids::PartId;
use chunkvault::listing::Cursor;
use chunkvault::{Cell, Coord, RuntimeId, Scope, Snapshot, json as chunk_json, split_voxel};
use clap::Args;
use serde_json::{Value, json};

use super::InScope;
use crate::console::{self, Answer, Console, Outcome, fail};
use crate::open;
use crate::type_names::state_text;
use crate::values::{self, show_time, show_triple, triple};

fn absent(console: &Console, what: impl std::fmt::Display) -> Outcome {
    console::warn(what);
    console.value(&Value::Null).map(|()| Answer::No)
}

/// A store that has not pulled a chunk cannot say that there is none.
fn refuse_unknown(snapshot: &Snapshot, scope: &Scope, at: Coord) -> Outcome<()> {
    if snapshot.cell(scope, at)? != Cell::Unknown {
        return Ok(());
    }
    fail(format_args!(
        "this store holds only a part of {scope}, and chunk {} is not in it; pull it first",
        show_triple(at)
    ))
}

#[derive(Args)]
pub struct Get {
    #[command(flatten)]
    place: InScope,
    /// The chunk's coordinate
    #[arg(long, value_name = "X,Y,Z", value_parser = triple::<i32>, allow_hyphen_values = true, required_unless_present = "id")]
    at: Option<Coord>,
    /// The chunk's runtime id, as rt_N or N
    #[arg(long, value_parser = values::runtime_id, conflicts_with_all = ["at", "scope"])]
    id: Option<RuntimeId>,
}

impl Get {
    pub fn run(self, console: &Console) -> Outcome {
        let (_store, snapshot, scope) = self.place.read(console)?;
        let found = match (self.at, self.id) {
            (Some(at), _) => {
                refuse_unknown(&snapshot, &scope, at)?;
                snapshot.chunk(&scope, at)?.map(|chunk| (scope, chunk))
            }
            (None, id) => id.map(|id| snapshot.chunk_by_id(id)).transpose()?.flatten(),
        };
        let Some((scope, chunk)) = found else { return absent(console, "there is no such chunk") };
        let mut out = console.out();
        chunk_json::write_chunk(
            &mut out,
            &snapshot,
            &scope,
            &OverrideBudget::default().spend(chunk),
        )?;
        writeln!(out).and_then(|()| out.flush())?;
        Ok(Answer::Yes)
    }
}

#[derive(Args)]
pub struct Near {
    #[command(flatten)]
    place: InScope,
    /// The chunk at the centre
    #[arg(long, value_name = "X,Y,Z", value_parser = triple::<i32>, allow_hyphen_values = true)]
    at: Coord,
    /// How far to look along each axis, in chunks
    #[arg(long, value_name = "N")]
    distance: u64,
    /// At most this many chunks [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Leave out this many of the nearest
    #[arg(long, value_name = "N")]
    skip: Option<usize>,
}

impl Near {
    pub fn run(self, console: &Console) -> Outcome {
        let (_store, snapshot, scope) = self.place.read(console)?;
        let (mut out, mut budget) = (console.out(), OverrideBudget::default());
        let mut chunks =
            snapshot.near(&scope, self.at, self.distance.try_into().unwrap_or(u32::MAX));
        // `skip` alone would swallow damage, and shift the page.
        chunks.by_ref().take(self.skip.unwrap_or(0)).try_for_each(|chunk| chunk.map(drop))?;
        out.write_all(b"{\"chunks\":[")?;
        for (index, chunk) in chunks.take(self.limit.unwrap_or(usize::MAX)).enumerate() {
            out.write_all(if index > 0 { b"," } else { b"" })?;
            chunk_json::write_chunk(&mut out, &snapshot, &scope, &budget.spend(chunk?))?;
        }
        writeln!(out, "],\"limit\":{},\"skip\":{}}}", json!(self.limit), json!(self.skip))
            .and_then(|()| out.flush())?;
        Ok(Answer::Yes)
    }
}

#[derive(Args)]
pub struct VoxelAt {
    #[command(flatten)]
    place: InScope,
    /// The voxel, in world coordinates
    #[arg(long, value_name = "X,Y,Z", value_parser = triple::<i64>, allow_hyphen_values = true)]
    at: [i64; 3],
}

impl VoxelAt {
    pub fn run(self, console: &Console) -> Outcome {
        let (_store, snapshot, scope) = self.place.read(console)?;
        let Some(voxel) = snapshot.voxel(&scope, self.at)? else {
            refuse_unknown(&snapshot, &scope, split_voxel(self.at)?.0)?;
            return absent(console, "no voxel is stored there: its chunk is not generated");
        };
        let name = snapshot.palette(&scope)?.remove(&voxel.voxel_type()).map(|info| info.name);
        let mut value = json!({ "voxelType": voxel.voxel_type(), "name": name, "state": values::state(&voxel) });
        if let Some(text) = state_text(&voxel) {
            value["stateText"] = text.into();
        }
        console.value(&value).map(|()| Answer::Yes)
    }
}

#[derive(Args)]
pub struct Overrides {
    #[command(flatten)]
    place: InScope,
    /// The chunk
    #[arg(long, value_name = "X,Y,Z", value_parser = triple::<i32>, allow_hyphen_values = true)]
    at: Coord,
    /// Also those of the chunks within this distance
    #[arg(long, value_name = "N", default_value_t = 0)]
    distance: u32,
    /// Only those written at or after this time
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    since: Option<i64>,
    /// At most this many [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Go on after the cursor of an earlier page
    #[arg(long, value_name = "CURSOR")]
    after: Option<Cursor>,
}

impl Overrides {
    pub fn run(self, console: &Console) -> Outcome {
        let (_store, snapshot, scope) = self.place.read(console)?;
        let listing = snapshot.overrides(&scope, self.at, self.distance, self.since);
        super::history::page(
            console,
            "overrides",
            listing,
            self.after,
            self.limit,
            |list, found| {
                let ([x, y, z], entry) = (found.position, &found.entry);
                let value = || {
                    json!({
                        "coordinates": values::coordinates(found.chunk),
                        "voxelCoord": { "x": x, "y": y, "z": z },
                        "voxelType": entry.voxel.voxel_type(),
                        "state": values::state(&entry.voxel),
                        "author": values::decimal(entry.author),
                        "updatedAt": entry.written_at.map(show_time),
                    })
                };
                let line = || {
                    let by = entry.author.map(|author| format!(" by {author}")).unwrap_or_default();
                    let when = entry
                        .written_at
                        .map(|time| format!(" at {}", show_time(time)))
                        .unwrap_or_default();
                    format!(
                        "chunk {} voxel {x},{y},{z}: type {}{by}{when}",
                        show_triple(found.chunk),
                        entry.voxel.voxel_type()
                    )
                };
                Ok(list.push(value, line)?)
            },
        )
    }
}

#[derive(Args)]
pub struct RecordByKey {
    /// The store's file
    store: PathBuf,
    /// The record's key
    key: String,
    /// If its chunk is not known, search around this one
    #[arg(long, value_name = "X,Y,Z", value_parser = triple::<i32>, allow_hyphen_values = true)]
    near: Option<Coord>,
    /// How far to search, in chunks
    #[arg(long, value_name = "N", default_value_t = 16, requires = "near")]
    distance: u32,
    /// Save what the search finds, which needs the file to itself
    #[arg(long, requires = "near")]
    apply: bool,
}

impl RecordByKey {
    pub fn run(self, console: &Console) -> Outcome {
        if self.near.is_some() {
            open::refuse_the_past(console)?;
        }
        let (store, _) = open::to_run(console, &self.store, self.apply)?;
        let Some(record) = open::snapshot(console, &store)?.record(&self.key)? else {
            return absent(console, "there is no such record");
        };
        if let Some(hint) = self.near {
            let scope = store.scope(record.place.saved().scope_key)?;
            store.write(|tx| tx.find_record_near(&self.key, &scope, hint, self.distance))?;
        }
        let location = open::snapshot(console, &store)?.record_location(&self.key)?;
        store.close()?;
        let mut out = console.out();
        out.write_all(b"{\"record\":")?;
        chunk_json::write_record(&mut out, &record)?;
        writeln!(out, ",\"location\":{}}}", json!(location.as_ref().map(values::location)))
            .and_then(|()| out.flush())?;
        Ok(Answer::Yes)
    }
}

#[derive(Args)]
pub struct Id {
    /// The chunk's coordinate
    #[arg(long, value_name = "X,Y,Z", value_parser = triple::<i32>, allow_hyphen_values = true)]
    at: Coord,
    /// The scope's key [default: the public scope]
    #[arg(long, value_name = "KEY", default_value = "", hide_default_value = true)]
    scope: String,
    /// A hosted grid's key
    #[arg(long, value_name = "KEY", conflicts_with = "scope")]
    grid: Option<String>,
}

impl Id {
    pub fn run(self, console: &Console) -> Outcome {
        let (key, part_id) = match self.grid.as_deref() {
            Some("") => return fail("a hosted grid's key cannot be empty"),
            Some(grid) => (grid, PartId::hosted(grid, self.at)),
            None => (&*self.scope, PartId::root(self.at)),
        };
        let id = RuntimeId::of_chunk(key, self.at)?;
        console.value(&json!({ "runtimeId": id.to_string(), "containerId": id.container_id(), "partId": part_id.to_string() })).map(|()| Answer::Yes)
    }
}

#[derive(Args)]
pub struct Locate {
    /// The store's file
    store: PathBuf,
    /// The runtime id, as rt_N or N
    #[arg(value_parser = values::runtime_id)]
    id: RuntimeId,
}

impl Locate {
    pub fn run(self, console: &Console) -> Outcome {
        match open::snapshot(console, &open::to_read(console, &self.store)?)?.locate(self.id)? {
            Some(location) => console.value(&values::location(&location)).map(|()| Answer::Yes),
            None => absent(console, "no place in the store has that id"),
        }
    }
}
