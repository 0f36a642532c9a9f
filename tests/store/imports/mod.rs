//! An import names all that it replaces, skips or guesses. Here are the worlds that these tests make.

mod anvil_chunks;
mod anvil_export;
mod anvil_folders;
mod anvil_whole;
mod cells;
mod frozen_worlds;
mod json_fields;
mod json_round_trips;
mod luanti_land;
#[cfg(unix)]
mod luanti_live;
mod luanti_maps;
mod luanti_servers;
mod luanti_turns;
mod luanti_worlds;
mod messages;
mod minecraft;
mod pastes;
#[cfg(unix)]
mod postgres_client;
mod private_files;
mod replacing;
mod schematics;
mod vox_scenes;
mod world_files;

use fastnbt::{ByteArray, IntArray, Value, nbt};

use crate::anvil::{PLAIN, region};
use crate::support::*;

/// A finished chunk whose sections are each of one block.
fn column(sections: &[(i8, &str)]) -> Value {
    let section = |&(y, name): &(i8, &str)| nbt!({ "Y": y, "block_states": { "palette": [{ "Name": name }] } });
    let sections: Vec<Value> = sections.iter().map(section).collect();
    nbt!({ "DataVersion": 3953, "Status": "minecraft:full", "sections": sections })
}

fn with(mut compound: Value, name: &str, value: Value) -> Value {
    let Value::Compound(fields) = &mut compound else { panic!("{compound:?}") };
    fields.insert(name.into(), value);
    compound
}

fn repeated(pattern: &[u8], times: usize) -> Value {
    Value::ByteArray(ByteArray::new(
        pattern.repeat(times).into_iter().map(u8::cast_signed).collect(),
    ))
}

/// Each chunk, in the order of the slots, as another NBT library reads it.
pub fn read_region(file: &std::path::Path) -> Vec<Value> {
    let chunks = chunkvault::internals::inflate_region(&std::fs::read(file).unwrap()).unwrap();
    chunks.iter().map(|nbt| fastnbt::from_bytes(nbt).unwrap()).collect()
}

/// The value at a path such as `sections/0/Y`.
fn within<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('/').try_fold(value, |value, step| match value {
        Value::Compound(fields) => fields.get(step),
        Value::List(items) => items.get(step.parse::<usize>().ok()?),
        _ => None,
    })
}

fn cow(number: i32, x: f64) -> Value {
    nbt!({ "id": "minecraft:cow", "UUID": IntArray::new(vec![0, 0, 0, number]), "Pos": [x, 70.0, 1.5] })
}

fn cow_key(number: i32) -> String {
    format!("00000000-0000-0000-0000-{number:012x}")
}

impl Folder {
    fn write_within(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.file(name).parent().unwrap()).unwrap();
        self.write(name, bytes);
    }

    /// The chunks lie side by side along x.
    fn write_region(&self, name: &str, chunks: &[Value]) {
        let plain = |chunk| (PLAIN, fastnbt::to_bytes(chunk).unwrap());
        self.write_within(name, region(&chunks.iter().map(plain).collect::<Vec<_>>()));
    }

    fn read_region(&self, name: &str) -> Vec<Value> {
        read_region(&self.file(name))
    }

    /// The name of the voxel in the store `w`, or nothing.
    fn block(&self, at: &str) -> String {
        let ran = self.run(&format!("voxel w --at {at}"));
        if ran.status == 1 { String::new() } else { ran.json()["name"].as_str().unwrap().into() }
    }

    /// Runs the line that a warning gives.
    #[track_caller]
    fn take_back(&self, warned: &cli::Ran) -> cli::Ran {
        let (_, line) = warned.err.split_once("To take it back: chunkvault ").expect(&warned.err);
        self.ok(line.lines().next().unwrap())
    }
}

#[track_caller]
fn assert_says(text: &str, saying: &[&str]) {
    for words in saying {
        assert!(text.contains(words), "{words:?} is not in {text}");
    }
}
