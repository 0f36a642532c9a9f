"""The live map beside SQLite and PostgreSQL. Usage: measure.py CHUNKVAULT SERVER POSTGRESQL-BIN"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from servers import Lab, said_by

WORLDS = [("sqlite", False), ("postgresql", False), ("vault", True)]
# 25 x 15 x 25 blocks, and about ten times as many.
USUAL, LARGE = 192, 632


def verdict(what, figure, most):
    print(f"  {what}: {figure:.2f} (target at most {most}, {'met' if figure <= most else 'MISSED'})")


def postgresql(folder, tool, *arguments):
    """It refuses to run as root."""
    user = "postgres" if os.geteuid() == 0 else None
    subprocess.run([Path(sys.argv[3], tool), *arguments], cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)


def times(lab):
    stood, loaded = ({name: [] for name, _ in WORLDS} for _ in range(2))
    for _ in range(3):
        for name, on_vault in WORLDS:
            lines = lab.play(name, "time_saves", on_vault, live_radius=USUAL, server_map_save_interval=0.5, dedicated_server_step=0.005)
            stood[name] += [float(line[1]) for line in lines]
            loaded[name] += [float(lab.play(name, "time_loading", on_vault, live_radius=USUAL, live_blocks=8000)[0][1]) for _ in range(2)]
    stood, loaded = ({name: median(values) for name, values in all_of.items()} for all_of in [stood, loaded])
    print(f"  milliseconds that the server stands still to save 2,000 blocks: {stood}\n  and to load 8,000: {loaded}")
    verdict("saving, over SQLite", stood["vault"] / stood["sqlite"], 1.25)
    verdict("saving, over PostgreSQL", stood["vault"] / stood["postgresql"], 0.6)
    verdict("loading, over SQLite", loaded["vault"] / loaded["sqlite"], 1.5)


def sizes(lab):
    """Of the larger world, as it was generated."""
    def size(name):
        return (lab.folder / name).stat().st_blocks * 512

    sqlite, running = size("large-sqlite/map.sqlite"), size("large-vault/map.vault")
    lab.run("backup", "large-vault/map.vault", "dense.vault", "--dense")
    verdict(f"the map's bytes as it runs, over SQLite's {sqlite / 1e6:.1f} MB", running / sqlite, 1.1)
    verdict("compacted densely", size("dense.vault") / sqlite, 0.4)


def peak_memory(lab, name, radius):
    """Ours, while the server loads every block."""
    blocks = (radius // 8 + 1) ** 2 * 15
    process = lab.start(name, "time_loading", True, live_radius=radius, live_blocks=blocks)
    next(said_by(process))
    status = Path(f"/proc/{process.pid}/status").read_text()
    lab.finish(process)
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as database:
    if os.geteuid() == 0:
        shutil.chown(database, "postgres")
    postgresql(database, "initdb", "--auth=trust", "--username=luanti", "data")
    postgresql(database, "pg_ctl", "-D", "data", "-l", "log", "-o", f"-c listen_addresses= -k {database}", "start")
    try:
        lab = Lab(folder, sys.argv[1], sys.argv[2])
        connection = f"backend = postgresql\npgsql_connection = host={database} user=luanti dbname=postgres"
        for name, on_vault in WORLDS:
            lab.new_world(name, backend=connection if name == "postgresql" else "backend = sqlite3")
            lab.play(name, "generate", on_vault, live_radius=USUAL)
        times(lab)
    finally:
        postgresql(database, "pg_ctl", "-D", "data", "stop")
    for name, on_vault in [("large-sqlite", False), ("large-vault", True)]:
        lab.new_world(name)
        lab.play(name, "generate", on_vault, ["--no-history", "--save-points", "none"], live_radius=LARGE)
    sizes(lab)
    usual, large = peak_memory(lab, "vault", USUAL), peak_memory(lab, "large-vault", LARGE)
    verdict(f"our {large:.0f} MiB of memory with ten times the map, over the usual", large / usual, 1.25)
