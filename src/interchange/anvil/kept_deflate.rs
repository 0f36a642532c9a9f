//! Deflates the NBT that is kept of a column. Most of so little would be the names of its fields,
//! so the stream begins with those known.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use std::cell::RefCell;
use std::sync::LazyLock;

use flate2::{Compress, Compression, Decompress, FlushCompress, Status};

use super::inflate::inflate_with;
use crate::error::{Error, Result};
use crate::interchange::nbt::{
    BYTE, BYTES, COMPOUND, END, INT, INTS, LIST, LONG, LONGS, Out, STRING,
};

/// Making Huffman codes takes longer than all the rest, and pays only for a column with much to keep.
const OWN_CODES_FROM_BYTES: usize = 4096;

/// Stored columns depend on each of its bytes, so it can never change. What is common comes last,
/// where it is nearest.
static DICTIONARY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut out = Out::default();
    let mut fields = |kind: u8, names: &str, body: &[u8]| {
        names.split(' ').for_each(|name| _ = out.field(kind, name).raw(body));
    };
    const EMPTY_LIST: &[u8] = &[END, 0, 0, 0, 0];
    const STRUCTURES: &str = "EndCity Fortress Monument Stronghold Mineshaft Mansion Igloo Village \
        Shipwreck Swamp_Hut Ocean_Ruin Desert_Pyramid Jungle_Pyramid Buried_Treasure endcity fortress \
        monument stronghold mansion igloo village shipwreck swamp_hut ocean_ruin desert_pyramid \
        jungle_pyramid buried_treasure pillager_outpost bastion_remnant ruined_portal nether_fossil";
    fields(LONGS, STRUCTURES, &[]);
    fields(STRING, "id", b"\0\x07INVALID\0");
    fields(LONGS, "mineshaft minecraft:mineshaft", &[0, 0, 0, 1]);
    fields(BYTES, "AIR LIQUID", &[0, 0]);
    fields(COMPOUND, "CarvingMasks Structures Starts Level", &[]);
    fields(BYTE, "V TerrainPopulated LightPopulated", &[1]);
    fields(INTS, "HeightMap Biomes Position", &[0, 0]);
    fields(LIST, "Lights ToBeTicked LiquidsToBeTicked LiquidTicks TileTicks", EMPTY_LIST);
    fields(LIST, "TileEntities Entities Sections entities", EMPTY_LIST);
    fields(STRING, "i", b"\0\x0fminecraft:water");
    fields(INT, "p t x y z", &[0, 0, 0]);
    fields(LONGS, "carving_mask LIGHT_BLOCKING OCEAN_FLOOR_WG WORLD_SURFACE_WG", &[0, 0, 0]);
    fields(COMPOUND, "Heightmaps", &[]);
    fields(LONGS, "OCEAN_FLOOR MOTION_BLOCKING_NO_LEAVES", &[0, 0, 0, 37]);
    fields(LONGS, "MOTION_BLOCKING WORLD_SURFACE", &[0, 0, 0, 37]);
    fields(STRING, "Status", b"\0\x1aminecraft:structure_starts");
    fields(STRING, "Status", b"\0\x0eminecraft:full");
    fields(COMPOUND, "structures References", &[]);
    fields(COMPOUND, "starts", &[END, END]);
    fields(LIST, "PostProcessing", &[LIST, 0, 0, 0, 24]);
    fields(LIST, "block_entities block_ticks fluid_ticks", EMPTY_LIST);
    fields(INT, "DataVersion xPos yPos zPos", &[0, 0]);
    fields(LONG, "LastUpdate InhabitedTime", &[0; 8]);
    fields(BYTE, "isLightOn", &[1]);
    fields(STRING, "Name", b"\0\x0dminecraft:air\0");
    fields(LIST, "sections", &[COMPOUND, 0, 0, 0, 24]);
    out.byte("", 4).begin("biomes").list("palette", STRING, 1).string("minecraft:plains");
    out.end().byte("Y", 0).end();
    out.0
});

pub(super) fn deflate(bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
    thread_local! {
        /// Making one takes longer than packing a column does.
        static DEFLATERS: RefCell<[Compress; 2]> =
            RefCell::new([1, 2].map(|level| Compress::new(Compression::new(level), false)));
    }
    out.reserve(bytes.len() + bytes.len() / 8 + 64);
    DEFLATERS.with_borrow_mut(|[quick, thorough]| {
        let deflater = if bytes.len() < OWN_CODES_FROM_BYTES { quick } else { thorough };
        deflater.reset();
        let primed = deflater.set_dictionary(&DICTIONARY);
        match primed.and_then(|_| deflater.compress_vec(bytes, out, FlushCompress::Finish)) {
            Ok(Status::StreamEnd) => Ok(()),
            _ => Err(Error::invalid("it does not deflate")),
        }
    })
}

pub(super) fn inflate(deflated: &[u8]) -> Option<Vec<u8>> {
    let with_dictionary = |inflater: &mut Decompress| {
        inflater.reset(false);
        inflater.set_dictionary(&DICTIONARY).map(drop)
    };
    inflate_with(deflated, with_dictionary, |_| false).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_dictionary_is_pinned() {
        assert_eq!(xxhash_rust::xxh3::xxh3_64(&super::DICTIONARY), 0x7593_596a_519b_f3cc);
    }
}
