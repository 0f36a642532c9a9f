"""The end of a program, and forks. Each runs as a program of its own, which must end in time."""

import subprocess
import sys
import textwrap

import pytest

import chunkvault as cv

PREAMBLE = """
import atexit, multiprocessing, os, sys, threading, time, warnings

before_import = []
atexit.register(lambda: [call() for call in before_import])
import chunkvault as cv

warnings.simplefilter("ignore", DeprecationWarning)  # of a fork beside other threads
path = sys.argv[1]

def put(store, x, voxel_type):
    with store.write() as tx:
        tx.set_voxel(store.scope(), (x, 0, 0), voxel_type)

def refused(call):
    try:
        call()
    except cv.ClosedError as error:
        return "forked" in str(error)
"""


@pytest.fixture
def run(tmp_path):
    """Returns the first three voxels that the program left, and what it complained of."""

    def run(program):
        path = tmp_path / "world.vault"
        (tmp_path / "program.py").write_text(PREAMBLE + textwrap.dedent(program))
        command = [sys.executable, tmp_path / "program.py", path]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        assert ended.returncode == 0, ended.stderr
        if not path.exists():
            return None, ended.stderr
        with cv.Store.open(path) as store:
            voxels = [store.voxel(store.scope(), (x, 0, 0)) for x in range(3)]
        return [voxel.voxel_type if voxel else 0 for voxel in voxels], ended.stderr

    return run


def test_a_store_that_a_daemon_thread_holds_is_closed_at_exit(run):
    program = """
        def work():
            store = cv.Store.open(path)
            put(store, 0, 1)
            put(store, 0, 2)
            with store.write() as tx:
                tx.set_voxel(store.scope(), (1, 0, 0), 3)
                inside.set()
                time.sleep(1000)

        inside = threading.Event()
        threading.Thread(target=work, daemon=True).start()
        inside.wait()
    """
    assert run(program) == ([2, 0, 0], "")


def test_long_work_on_a_daemon_thread_does_not_hold_up_the_exit(run):
    program = """
        store = cv.Store.open(path)
        world, huge = store.scope(), cv.VoxelBox((0, 16, 0), (8191, 1023, 8191))
        threading.Thread(target=lambda: store.fill(world, huge, 1), daemon=True).start()
        while store.revision == 0:
            time.sleep(0.01)
        put(store, 0, 2)
    """
    assert run(program) == ([2, 0, 0], "")


def test_an_exit_handler_can_write_whenever_it_was_registered(run):
    program = """
        store = cv.Store.open(path)
        threading.Thread(target=lambda held=store: time.sleep(1000), daemon=True).start()
        put(store, 0, 1)
        atexit.register(put, store, 1, 2)
        before_import.append(lambda: put(store, 2, 3))
    """
    assert run(program) == ([1, 2, 3], "")


def test_a_loss_at_exit_is_told(run):
    program = """
        store = cv.Store.open(path)
        put(store, 0, 1)
        os.remove(path)
    """
    assert "closing it failed" in run(program)[1]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_store_that_a_worker_leaves_open_is_closed_after_its_threads(run, method):
    program = f"""
        def work():
            global store
            store = cv.Store.open(path)
            put(store, 0, 1)
            threading.Timer(0.2, lambda: (put(store, 1, 1), put(store, 1, 2))).start()

        if __name__ == "__main__":
            worker = multiprocessing.get_context("{method}").Process(target=work)
            worker.start()
            worker.join()
    """
    assert run(program) == ([1, 2, 0], "")


def test_a_worker_cannot_use_its_parents_store_but_can_open_its_own(run):
    program = """
        def work():
            calls = [lambda: put(store, 1, 9), lambda: store.fill(world, cube, 9), lambda: store.read_box(world, cube)]
            calls += [store.flush, lambda: before.voxel(world, (0, 0, 0)), lambda: next(chunks)]
            assert [refused(call) for call in calls] == [True] * len(calls)
            with cv.Store.open(path, "read_only") as own:
                assert own.voxel(own.scope(), (0, 0, 0)) == cv.Voxel(1)

        with cv.Store.open(path) as store:
            put(store, 0, 1)
            store.flush()
            world, cube = store.scope(), cv.VoxelBox((0, 0, 0), (1, 1, 1))
            before, chunks = store.snapshot(), store.chunks(world)
            worker = multiprocessing.get_context("fork").Process(target=work)
            worker.start()
            worker.join()
            assert worker.exitcode == 0
            put(store, 2, 3)
    """
    assert run(program) == ([1, 0, 3], "")


@pytest.mark.parametrize("leaving", ["sys.exit()", "assert refused(lambda: tx.__exit__(None, None, None)); sys.exit()"])
def test_a_child_leaves_its_parents_transaction_and_store_alone(run, leaving):
    program = f"""
        with cv.Store.open(path) as store:
            world = store.scope()
            with store.write() as tx:
                tx.set_voxel(world, (0, 0, 0), 1)
                if (child := os.fork()) == 0:
                    assert refused(lambda: tx.set_voxel(world, (1, 0, 0), 9)) and refused(lambda: put(store, 1, 9))
                    {leaving}
                assert os.waitpid(child, 0)[1] == 0
            put(store, 2, 3)
    """
    assert run(program) == ([1, 0, 3], "")
