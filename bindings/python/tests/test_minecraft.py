"""Edits of a scope with Minecraft's names go by the game's rules."""

import pytest

import chunkvault as cv

ROW = cv.VoxelBox((0, 0, 0), (2, 0, 0))
# {id: "minecraft:sign", lines: ["hi"], glow: 1b, at: [I; 7]}
SIGN = b"\x0a\0\0\x08\0\x02id\0\x0eminecraft:sign\x09\0\x05lines\x08\0\0\0\x01\0\x02hi\x01\0\x04glow\x01"
SIGN += b"\x0b\0\x02at\0\0\0\x01\0\0\0\x07\0"


@pytest.fixture
def built(store):
    world = store.scope()
    with store.write() as tx:
        tx.set_setting(world, "minecraft/data-version", b"3700")
        tx.set_type(world, 1, "minecraft:oak_stairs[facing=east,half=top,shape=straight,waterlogged=false]")
        tx.set_type(world, 2, "minecraft:oak_sign[rotation=4,waterlogged=false]")
        tx.set_voxel(world, (0, 0, 0), 1)
        tx.set_voxel(world, (1, 0, 0), 2, SIGN)
    return world


def name_at(store, world, at):
    return store.palette(world)[store.voxel(world, at).voxel_type].name


def test_a_block_entity_is_a_dict(store, built):
    assert store.voxel(built, (1, 0, 0)).block_entity == {"id": "minecraft:sign", "lines": ["hi"], "glow": 1, "at": [7]}
    assert store.voxel(built, (0, 0, 0)).block_entity is None
    assert cv.read_nbt(SIGN[:-3]) is None


def test_a_copy_turns_its_blocks(store, built):
    cv.copy_voxels(store, built, ROW, store, built, (8, 0, 0), quarters=1)
    assert name_at(store, built, (8, 0, 2)).startswith("minecraft:oak_stairs[facing=north,half=top")
    assert name_at(store, built, (8, 0, 1)).startswith("minecraft:oak_sign[rotation=0,")


def test_a_replace_keeps_what_it_can_and_a_fill_counts_what_it_loses(store, built):
    store.replace(built, ROW, [1], "spruce_stairs")
    store.replace(built, ROW, [2], "birch_sign")
    assert name_at(store, built, (0, 0, 0)).startswith("minecraft:spruce_stairs[facing=east,half=top")
    assert store.voxel(built, (1, 0, 0)).state == SIGN
    assert store.fill(built, ROW, "stone", dry_run=True).states_lost == 1


def test_a_name_is_checked_by_version(store, built):
    revision = store.revision
    with pytest.raises(cv.InvalidInputError, match="pale_oak_log at 0,0,0.*1.20.4"):
        store.fill(built, ROW, "pale_oak_log")
    assert store.revision == revision
