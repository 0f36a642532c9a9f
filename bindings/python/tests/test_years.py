import pytest

import chunkvault as cv

ORIGIN = (0, 0, 0)


def test_a_save_point_is_read_and_restored_from(store, world, tmp_path):
    with store.write() as tx:
        tx.set_voxel(world, ORIGIN, 3)
        tx.save_record(cv.Record("player", "Player", state=b"rich"))
    store.create_save_point("monday")
    with pytest.raises(cv.ConflictError):
        store.create_save_point("monday")
    with store.write() as tx:
        tx.set_voxel(world, ORIGIN, 4)
        tx.save_record(cv.Record("player", "Player", state=b"robbed"))
    store.compact(dense=True)

    [point] = store.save_points(with_bytes=True)
    assert point.name == "monday" and point.bytes > 0
    with store.as_of("monday") as monday:
        assert monday.voxel(world, ORIGIN) == cv.Voxel(3)
        cv.draw_map(store, world, tmp_path / "plain.png")
        cv.draw_map(store, world, tmp_path / "marked.png", changed_since=monday)
        assert (tmp_path / "plain.png").read_bytes() != (tmp_path / "marked.png").read_bytes()
        assert cv.restore_record(monday, store, "player").records == 1
        restored = cv.restore_scope(monday, store, area=(ORIGIN, ORIGIN))
    assert (store.voxel(world, ORIGIN), store.record("player").state) == (cv.Voxel(3), b"rich")
    store.undo(restored.revisions)
    assert store.voxel(world, ORIGIN) == cv.Voxel(4)
    store.drop_save_point("monday")
    assert store.save_points() == []
    with pytest.raises(cv.InvalidInputError):
        store.schedule_save_points([(5, 1)])


def test_an_update_renumbers_types_states_and_records(tmp_path):
    path = tmp_path / "world.vault"
    with cv.Store.open(path, game_version=1) as store, store.write() as tx:
        world = tx.scope("")
        tx.set_type(world, 3, "sign")
        tx.set_voxel(world, ORIGIN, 3, b"hello")
        tx.save_record(cv.Record("player", "Player", state=b"rich"))
    with pytest.raises(cv.WrongVersionError):
        cv.Store.open(path, game_version=2)
    with pytest.raises(ZeroDivisionError):
        cv.renumber(path, {3: 300}, to_version=2, records=lambda record: 1 / 0)

    def shout(record):
        record.state = record.state.upper()

    done = cv.renumber(
        path, {"sign": 300}, from_version=1, to_version=2, records=shout, voxel_states=lambda _, state: state.upper()
    )
    assert done == [cv.RenumberedType(3, 300, "sign", 1)]
    with cv.Store.open(path, game_version=2) as store:
        assert store.voxel(store.scope(), ORIGIN) == cv.Voxel(300, b"HELLO")
        assert (store.record("player").state, store.game_version) == (b"RICH", 2)
