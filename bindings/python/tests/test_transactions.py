import signal
import threading

import pytest

import chunkvault as cv

CUBE = cv.VoxelBox((0, 0, 0), (1, 1, 1))
HUGE = cv.VoxelBox((0, 0, 0), (8191, 1023, 8191))


def test_a_block_commits_and_an_exception_undoes_it(tmp_path):
    path = tmp_path / "wörld.vault"
    with cv.Store.open(path) as store:
        with store.write() as tx:
            tx.set_setting(tx.scope("island"), "seed", b"42")
        with pytest.raises(ZeroDivisionError), store.write() as failed:
            failed.set_setting(store.scope("island"), "seed", b"0")
            raise ZeroDivisionError
        assert (tx.revision, failed.revision, store.revision) == (1, None, 1)
        with pytest.raises(cv.InUseError):
            cv.Store.open(path)
    with pytest.raises(cv.ClosedError):
        store.scopes()
    with cv.Store.open(path, "read_only") as store:
        assert store.settings(store.find_scope("island")) == {"seed": b"42"}
        with pytest.raises(cv.ReadOnlyError), store.write():
            pass
    with pytest.raises(cv.NotFoundError):
        cv.Store.open(tmp_path / "none", create=False)
    with pytest.raises(ValueError, match="write, read_only, scratch"):
        cv.Store.open(path, "r")


def test_misuse_raises_and_never_hangs(store, world):
    with store.write() as tx:
        for call in [store.close, store.write().__enter__, lambda: store.scope("new"), lambda: store.undo([1])]:
            with pytest.raises(cv.InvalidInputError, match="inside a transaction"):
                call()
        with pytest.raises(cv.ConflictError):
            tx.require(world, (0, 0, 0), 5)
        tx.fill(world, CUBE, 1)
    for call in [tx.__enter__, tx.snapshot, store.write().snapshot]:
        with pytest.raises(cv.InvalidInputError, match="within its `with` block"):
            call()
    store.write().__enter__().fill(world, CUBE, 2)
    with store.snapshot() as before:
        store.fill(world, CUBE, 3)
        assert before.voxel(world, (0, 0, 0)) == cv.Voxel(1)
    with pytest.raises(cv.ClosedError, match="snapshot"):
        before.voxel(world, (0, 0, 0))


def test_threads_take_turns(store, world):
    def count():
        for _ in range(50):
            with store.write() as tx:
                tx.fill(world, CUBE, int(tx.snapshot().read_box(world, CUBE)[0, 0, 0]) + 1)

    threads = [threading.Thread(target=count) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert store.voxel(world, (0, 0, 0)) == cv.Voxel(200)


@pytest.fixture
def ctrl_c():
    """A shell starts its background jobs with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_cancels_long_work_during_which_other_threads_run(store, world, ctrl_c):
    def interrupt():
        while store.revision == 0:
            pass
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        store.fill(world, HUGE, 1)
    assert store.voxel(world, HUGE.min) == cv.Voxel(1) and store.voxel(world, HUGE.max) is None


def test_an_observer_sees_progress_and_can_cancel(store, world):
    def give_up(progress):
        raise TimeoutError(progress)

    with pytest.raises(TimeoutError) as raised:
        store.fill(world, HUGE, 1, progress=give_up)
    assert raised.value.args[0].total == 64 * 8 * 64 and store.voxel(world, HUGE.max) is None


def test_a_griefer_is_found_and_rolled_back(store, world):
    store.fill(world, CUBE, 40000, intent=cv.Intent(origin="generated"))
    with store.write(cv.Intent(actor=13, cause="tnt")) as blast:
        blast.fill(world, cv.Brush.sphere((0, 0, 0), 1).within(CUBE), 0)
        blast.save_record(cv.Record("player", "Player"))
        blast.name_actor(13, "Zoë")
    with store.write(cv.Intent(actor=7)) as tx:
        tx.set_voxel(world, (0, 1, 0), 9)

    griefing = cv.HistoryFilter(actors=[store.find_actor("Zoë")], types=[40000], scope=world, voxels=CUBE)
    edits = list(store.history(griefing))
    assert len(edits) == 4 and {(edit.before, edit.commit.cause) for edit in edits} == {(cv.Voxel(40000), "tnt")}
    assert [commit.actor for commit in store.commits(cv.HistoryFilter(except_actors=[7]))] == [13]
    assert len(list(store.history(cv.HistoryFilter(scope=world, sphere=((0, 2, 0), 1))))) == 2
    with pytest.raises(cv.ConflictError) as refusal:
        store.undo([blast.revision])
    assert [edit.key for edit in store.record_history(cv.HistoryFilter(actors=[13]))] == ["player"]
    assert store.undo([blast.revision], on_conflict="force_unrecorded", dry_run=True).conflict_count == 1
    assert refusal.value.reversal.conflicts == [cv.Conflict("voxel", blast.revision, "", None, (0, 1, 0))]
    assert store.undo([blast.revision], on_conflict="force", dry_run=True).forced == 1
    done = store.rollback(griefing)
    assert (done.reverted, done.records_left, store.voxel(world, (0, 0, 0))) == (3, ["player"], cv.Voxel(40000))


def test_a_record_comes_back_whole(store, world):
    lists = {"bag": [cv.Element(b"sword"), cv.Element(b"3", "mining", derived=True)]}
    new = cv.Record("player", "Player", name="Zoë", state=b"\0\1", epoch=3, velocity=(0, 1.5, 0), lists=lists)
    with store.write() as tx:
        saved = tx.move_record(new, world, (33.5, 2, -1))
    assert [saved] == list(store.records()) == list(store.records_in_area(world, ((2, 0, -1), (2, 0, -1))))
    assert (saved.name, saved.state, saved.velocity, saved.version) == ("Zoë", b"\0\1", (0, 1.5, 0), 1)
    assert store.record_position("player")[1] == (33.5, 2, -1)
    ids = [element.id for element in saved.lists["bag"]]
    saved.lists["bag"].reverse()
    saved.lists["bag"][0].name = "digging"
    with store.write() as tx:
        tx.require_record("player", 1)
        tx.save_record(saved)
        with pytest.raises(cv.FencedError):
            tx.delete_record("player", 2)
    assert [element.id for element in store.record("player").lists["bag"]] == ["mining", ids[0]]


def test_a_record_outlives_its_carrier_and_its_scope_but_not_its_delete(store, world):
    with store.write() as tx:
        crypt = tx.scope("crypt")
        tx.save_record(cv.Record("sleeper", "Player", scope_key="crypt", state=b"hearts"))
        boat = tx.move_record(cv.Record("boat", "Boat"), world, (1, 2, 3))
        tx.save_record(cv.Record("rider", "Player", carrier_key="boat"))
        tx.delete_record("boat", cargo="set_down")
        with pytest.raises(cv.FencedError):
            tx.save_record(boat)
        tx.save_record(cv.Record("boat", "Boat"))
        with pytest.raises(cv.ConflictError):
            tx.drop_scope(crypt)
        tx.drop_scope(crypt, move_unplaced=world)
        assert tx.set_record_position("sleeper", world, (0, 0, 0)).state == b"hearts"
    assert store.record_position("rider")[1] == (1, 2, 3)
