"""A real server on the live map. Usage: check.py CHUNKVAULT SERVER [KILLS]"""

import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

from servers import Lab, said_by

MODS = ["basic_materials", "mesecons", "pipeworks"]
# It saves after every step.
BUSY = {"server_map_save_interval": 0.001, "dedicated_server_step": 0.02, "live_radius": 32}
SMALL = {"live_radius": 32}


def twins_agree(lab):
    surveys = {}
    for name, on_vault in [("twin", False), ("live", True)]:
        lab.new_world(name, MODS)
        lab.play(name, "build", on_vault, server_map_save_interval=0.5)
        surveys[name] = lab.play(name, "survey", on_vault)
    expected = surveys["twin"]
    with_timers = [line for line in expected if line[0] == "node" and float(line[4]) > 0]
    assert len(with_timers) > 200 and expected[-1][1].endswith("_on")
    assert surveys["live"] == expected, [pair for pair in zip(surveys["live"], expected) if pair[0] != pair[1]][:5]
    assert lab.play("twin", "survey", True) == expected, "after moving in"
    lab.run("luanti", "live", "--leave")
    assert lab.play("live", "survey", False) == expected, "after moving out"
    print(f"The twins agree on {len(expected)} blocks and nodes with metadata, also after moving in and out.")


def count_until(process, saves):
    """What it found, and the last save that it knows to be answered."""
    lines = said_by(process)
    found = int(next(lines)[1])
    return found, max(int(next(lines)[1]) for _ in range(saves))


def server_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def kills_lose_nothing(lab, kills):
    lab.new_world("killed")
    lab.play("killed", "generate", True, **SMALL)
    answered = 0
    for number in range(2 * kills):
        process = lab.start("killed", "count", True, **BUSY)
        found, last = count_until(process, random.randint(2, 6))
        assert found >= answered, f"save {answered} was answered, and the world is of save {found}"
        time.sleep(random.uniform(0, 0.1))
        os.kill(process.pid if number % 2 else server_of(process), signal.SIGKILL)
        # Without us, the server ends at its next save.
        answered = max([last, *(int(line[1]) for line in said_by(process))])
        assert process.wait() == (-9 if number % 2 else 137)
    assert int(lab.play("killed", "look", True, **SMALL)[0][1]) >= answered > 2 * kills
    lab.run("verify", "killed/map.vault")
    print(f"The server and we were killed {kills} times each, and the world is of a whole save, {answered} or later.")


def copies_start_servers(lab):
    process = lab.start("killed", "count", True, ["--replicate", "bucket", "--save-points", "9x1m"], **BUSY)
    _, before = count_until(process, 30)
    for name in ["backup", "recovery"]:
        (lab.folder / name).mkdir()
    lab.run("backup", "killed/map.vault", "backup/map.vault")
    for reading in [["count"], ["find", "--type", "default:stone"], ["history"], ["map", "-o", "map.png"]]:
        assert lab.run(reading[0], "killed/map.vault", *reading[1:])
    lab.run("export", "killed/map.vault", "--format", "luanti", "-o", "export")
    lab.run("recover", "bucket", "recovery/map.vault")
    process.terminate()
    last = int(lab.finish(process)[-1][1])
    for name, on_vault, least in [("backup", True, before), ("export", False, before), ("recovery", True, 1)]:
        assert least <= int(lab.play(name, "look", on_vault, **SMALL)[0][1]) <= last + 1
        assert (lab.folder / name / "map_meta.txt").read_text() == (lab.folder / "killed/map_meta.txt").read_text()
    lab.run("savepoint", "killed/map.vault", "restore", "now", "--box", "-2,-7,-2:2,7,2", "--apply")
    assert int(lab.play("killed", "look", True, **SMALL)[0][1]) <= last
    print("A backup, an export and a recovery from during play each start a server, and an area comes back.")


with tempfile.TemporaryDirectory() as folder:
    lab = Lab(folder, sys.argv[1], sys.argv[2])
    try:
        twins_agree(lab)
        kills_lose_nothing(lab, int(sys.argv[3]) if len(sys.argv) > 3 else 20)
        copies_start_servers(lab)
    except BaseException:
        print((lab.folder / "log").read_text()[-3000:])
        raise
