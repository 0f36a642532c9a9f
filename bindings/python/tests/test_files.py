import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import chunkvault as cv

WALL = cv.VoxelBox((0, 0, 0), (9, 3, 1))


def named_counts(store, scope):
    counts = sum(np.bincount(chunk.resolved_types().ravel(), minlength=65536) for chunk in store.chunks(scope))
    return {
        info.name: int(counts[number]) for number, info in store.palette(scope).items() if number and counts[number]
    }


def build_wall(store, world, name="minecraft:bricks"):
    with store.write() as tx:
        tx.set_type(world, 1, name, (200, 80, 60, 255))
        tx.fill(world, WALL, 1)


@pytest.mark.parametrize("kind", ["anvil", "luanti", "schematic", "vox", "json"])
def test_a_wall_goes_out_and_comes_back(store, world, tmp_path, kind):
    build_wall(store, world, "default:brick" if kind == "luanti" else "minecraft:bricks")
    path = tmp_path / "out"
    arguments = {"schematic": (world, path, WALL), "vox": (world, path, WALL), "json": (path,)}.get(kind, (world, path))
    getattr(cv, f"export_{kind}")(store, *arguments)
    with pytest.raises(cv.Error):
        getattr(cv, f"export_{kind}")(store, *arguments)
    with cv.Store.in_memory() as other:
        planned = getattr(cv, f"import_{kind}")(other, path, dry_run=True)
        assert other.revision == 0 and planned.chunks > 0
        done = getattr(cv, f"import_{kind}")(other, path)
        assert (done.chunks, done.unreadable_count, done.unreadable) == (planned.chunks, 0, [])
        assert list(named_counts(other, other.scope()).values()) == [80]
        with pytest.raises(cv.NotFoundError, match="missing"):
            getattr(cv, f"import_{kind}")(other, tmp_path / "missing")


def test_the_map_is_a_png_and_a_failure_leaves_no_file(store, world, tmp_path):
    with pytest.raises(cv.Error):
        cv.draw_map(store, world, tmp_path / "map.png")
    build_wall(store, world)
    drawn = cv.draw_map(store, world, tmp_path / "map.png", WALL)
    picture = (tmp_path / "map.png").read_bytes()
    assert picture[1:4] == b"PNG" and int.from_bytes(picture[16:20], "big") == drawn.width == 10


def test_backup_compact_copy_and_prune(store, world, tmp_path):
    build_wall(store, world)
    generated = cv.Intent(origin="generated")
    assert cv.copy_voxels(store, world, WALL, store, world, (64, 0, 0), quarters=1, intent=generated).changed == 80
    assert store.read_box(world, cv.VoxelBox((64, 0, 0), (65, 3, 9))).all()
    assert cv.backup(store, tmp_path / "copy").revision == cv.compact(tmp_path / "copy", dense=True).revision == 2
    with cv.Store.open(tmp_path / "copy") as copy:
        assert cv.verify(copy).damage == [] and cv.prune(copy, copy.scope()).chunks == 1
        assert copy.scope_info(copy.scope()).chunks == 1


def test_the_example_on_a_real_world(store, world, worlds, tmp_path):
    source, example = worlds / "anvil/prismarine-1.16", Path(__file__).parents[1] / "examples/ores.py"
    printed = subprocess.check_output([sys.executable, example, source, tmp_path / "new"], text=True)
    cv.import_anvil(store, source)
    cv.import_anvil(store, tmp_path / "new", "new", whole=True)
    before, after = named_counts(store, world), named_counts(store, store.scope("new"))
    ores = sum(count for name, count in before.items() if name.endswith("_ore"))
    assert sum(int(line.split()[2]) for line in printed.splitlines()) == ores > 1000
    before["minecraft:diamond_ore"] += before.pop("minecraft:coal_ore")
    assert after == before


def test_a_paste_has_a_dry_run_and_is_an_edit_that_can_be_undone(store, world, tmp_path):
    build_wall(store, world)
    cv.export_vox(store, world, tmp_path / "wall.vox", WALL)
    assert cv.import_vox(store, tmp_path / "wall.vox", offset=(0, 4, 0), dry_run=True).revisions == []
    assert named_counts(store, world) == {"minecraft:bricks": 80}
    done = cv.import_vox(store, tmp_path / "wall.vox", offset=(0, 4, 0))
    assert named_counts(store, world) == {"minecraft:bricks": 160}
    store.undo(done.revisions)
    assert named_counts(store, world) == {"minecraft:bricks": 80}


def test_a_luanti_world_is_pruned_by_map_chunks_and_takes_a_list_of_nodes(store, world, tmp_path):
    with store.write() as tx:
        tx.set_type(world, 1, "own:chair")
        tx.fill(world, cv.VoxelBox((0, 0, 0), (63, 0, 0)), 1)
    cv.export_luanti(store, world, tmp_path / "out")
    cv.add_luanti_nodes_mod(tmp_path / "out")
    assert (tmp_path / "out/worldmods/chunkvault_nodes/init.lua").is_file()
    with cv.Store.in_memory() as other:
        cv.import_luanti(other, tmp_path / "out")
        done = cv.prune(other, other.scope(), except_area=((0, 0, 0), (0, 0, 0)), origins=["imported"])
        assert (done.chunks, done.kept_for_map_chunk) == (1, 2)
        assert cv.set_luanti_nodes(other, other.scope(), "own:chair facedir mirror=x\n") == 1
        with pytest.raises(cv.Error, match="line 1"):
            cv.set_luanti_nodes(other, other.scope(), "own:chair")
