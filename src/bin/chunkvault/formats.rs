//! Tells formats apart, and refuses by name those that a command does not read or write.

use std::io::Read;
use std::path::Path;

use crate::console::{Outcome, fail};

const PASTE_IT: &str =
    "convert it to a Sponge schematic (.schem), or paste it into a world and import that";
const SAVE_AS_VOX: &str = "convert it to .vox";
const UNPACK_IT: &str = "unpack it, and give the world's folder or the file within";
const TO_ANVIL: &str = "convert the world to Anvil (.mca)";
const WHAT_IS_READ: &str =
    "import takes JSON, a Minecraft Java or Luanti world, a .schem or a .vox file";

struct Format {
    name: &'static str,
    extensions: &'static [&'static str],
    /// How its files start, where that tells it from all others here.
    starts: &'static [&'static [u8]],
    next_step: &'static str,
}

const fn format(
    name: &'static str,
    extensions: &'static [&'static str],
    starts: &'static [&'static [u8]],
    next_step: &'static str,
) -> Format {
    Format { name, extensions, starts, next_step }
}

const GZIP: &[u8] = b"\x1f\x8b";
const SQLITE: &[u8] = b"SQLite format 3";
const SCHEMATIC_TAG: &[u8] = b"\x0a\0\x09Schematic";
const NBT_COMPOUND: u8 = 10;
#[rustfmt::skip]
const NBT: Format = format("a Minecraft NBT file, such as a schematic or a structure", &[], &[], PASTE_IT);

#[rustfmt::skip]
const FORMATS: &[Format] = &[
    format("a Sponge schematic", &["schem"], &[], PASTE_IT),
    format("an MCEdit schematic", &["schematic"], &[], PASTE_IT),
    format("a Litematica schematic", &["litematic"], &[], PASTE_IT),
    format("a Minecraft structure file", &["nbt", "snbt"], &[], PASTE_IT),
    format("an Axiom blueprint", &["bp"], &[], PASTE_IT),
    format("a Bedrock Edition structure", &["mcstructure"], &[], WHAT_IS_READ),
    format("a Bedrock Edition world", &["mcworld"], &[], WHAT_IS_READ),
    format("an Anvil region file", &["mca"], &[], WHAT_IS_READ),
    format("one large chunk of an Anvil region", &["mcc"], &[], "give the world's folder or the .mca file"),
    format("a McRegion file of Minecraft 1.1", &["mcr"], &[], "open the world once in a later version"),
    format("a region file in the Linear format", &["linear"], &[b"\xc3\xff\x13\x18"], TO_ANVIL),
    format("a region file of the Cubic Chunks mod", &["3dr", "2dr"], &[], TO_ANVIL),
    format("a Slime world", &["slime"], &[b"\xb1\x0b"], TO_ANVIL),
    format("a Polar world", &["polar"], &[b"Polr"], TO_ANVIL),
    format("an SQLite database, such as a Luanti world", &["sqlite"], &[SQLITE], WHAT_IS_READ),
    format("a Luanti schematic", &["mts"], &[b"MTSM"], WHAT_IS_READ),
    format("a schematic of Luanti's WorldEdit mod", &["we"], &[b"5:return", b"4:return", b"5:local"], "load it in the game, and import that world"),
    format("a Qubicle model", &["qb", "qbt", "qbcl"], &[], SAVE_AS_VOX),
    format("a Goxel model", &["gox"], &[b"GOX "], SAVE_AS_VOX),
    format("a binvox model", &["binvox"], &[b"#binvox"], SAVE_AS_VOX),
    format("a mesh", &["obj", "stl", "ply", "gltf", "glb", "fbx", "dae"], &[b"glTF"], SAVE_AS_VOX),
    format("a picture", &["png", "jpg", "jpeg", "gif", "bmp", "webp", "tif", "tiff", "svg"], &[b"\x89PNG"], WHAT_IS_READ),
    format("a table", &["csv", "tsv", "xlsx"], &[], WHAT_IS_READ),
    format("a zip archive", &["zip"], &[b"PK\x03\x04"], UNPACK_IT),
    format("a 7z archive", &["7z"], &[b"7z\xbc\xaf"], UNPACK_IT),
    format("a RAR archive", &["rar"], &[b"Rar!"], UNPACK_IT),
    format("a tar archive", &["tar"], &[], UNPACK_IT),
    format("a file compressed with gzip", &["gz", "tgz"], &[GZIP], UNPACK_IT),
    format("a file compressed with zstd", &["zst"], &[b"\x28\xb5\x2f\xfd"], UNPACK_IT),
    format("a file compressed with xz", &["xz"], &[b"\xfd7zXZ"], UNPACK_IT),
    format("a file compressed with bzip2", &["bz2"], &[b"BZh"], UNPACK_IT),
];

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn by_extension(path: &Path) -> Option<&'static Format> {
    FORMATS.iter().find(|format| format.extensions.iter().any(|one| has_extension(path, one)))
}

pub fn is_sqlite(start: &[u8]) -> bool {
    start.starts_with(SQLITE)
}

/// Earlier exports wrote JSON under any name, so the content has the first word.
pub fn looks_like_json(start: &[u8]) -> bool {
    let has_mark =
        [&b"\xef\xbb\xbf"[..], b"\xff\xfe", b"\xfe\xff"].iter().any(|mark| start.starts_with(mark));
    has_mark || matches!(start.trim_ascii_start(), [] | [b'{' | b'[', ..])
}

/// WorldEdit has saved them as .schematic too, so a schematic is also known by how its NBT begins.
pub fn is_schematic(path: &Path, start: &[u8]) -> bool {
    let mut nbt = [0; 15];
    let is_named = flate2::read::GzDecoder::new(start).read_exact(&mut nbt).is_ok()
        && (nbt.starts_with(SCHEMATIC_TAG) || nbt.ends_with(SCHEMATIC_TAG));
    is_named || has_extension(path, "schem") && !looks_like_json(start)
}

/// Refuses an input that is plainly not JSON, by the name of what it is.
pub fn refuse_as_input(name: &str, path: &Path, start: &[u8]) -> Outcome<()> {
    if looks_like_json(start) {
        return Ok(());
    }
    if path.ends_with("level.dat") {
        return fail(format_args!(
            "{name} holds a world's settings; give the folder that it is in"
        ));
    }
    let mut inflated = [0];
    let is_nbt = start.starts_with(GZIP)
        && flate2::read::GzDecoder::new(start).read_exact(&mut inflated).is_ok()
        && inflated == [NBT_COMPOUND];
    let by_start =
        || FORMATS.iter().find(|format| format.starts.iter().any(|one| start.starts_with(one)));
    match by_extension(path).or(is_nbt.then_some(&NBT)).or_else(by_start) {
        Some(Format { name: format, next_step, .. }) => {
            fail(format_args!("{name} is {format}, which is not read; {next_step}"))
        }
        None => Ok(()),
    }
}

/// Refuses to write under a name that promises another format than the one that is `written`.
pub fn refuse_as_output(path: &Path, written: &str) -> Outcome<()> {
    match by_extension(path) {
        Some(Format { name, .. }) => fail(format_args!(
            "{} would be taken for {name}, and this command writes {written}; choose a name to match",
            path.display()
        )),
        None => Ok(()),
    }
}
