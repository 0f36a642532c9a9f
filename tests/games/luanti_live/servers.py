"""Starts real Luanti servers on loopback, with the mod beside this file."""

import os
import shutil
import subprocess
from pathlib import Path

SETTINGS = {
    "bind_address": "127.0.0.1",
    "ipv6_server": "false",
    "port": 30921,
    "server_announce": "false",
    "prometheus_listener_address": "127.0.0.1:30922",
    "fixed_map_seed": 7,
    "liquid_update": 100000,
    "num_emerge_threads": 1,
    "server_unload_unused_data_timeout": 100000,
}
DEBIAN = Path("/usr/share/games/minetest")


class Lab:
    def __init__(self, folder, chunkvault, server):
        self.folder, self.chunkvault, self.server = Path(folder), str(Path(chunkvault).resolve()), server

    def new_world(self, name, mods=(), backend="backend = sqlite3"):
        world = self.folder / name
        shutil.copytree(Path(__file__).parent / "mod", world / "worldmods/live")
        for mod in mods:
            shutil.copytree(DEBIAN / "mods" / mod, world / "worldmods" / mod)
        databases = "".join(f"{kind}_backend = sqlite3\n" for kind in ["auth", "player", "mod_storage"])
        (world / "world.mt").write_text(f"gameid = minetest_game\n{databases}{backend}\n")

    def start(self, name, step, on_vault, flags=(), **settings):
        """`flags` are those of `chunkvault luanti`."""
        lines = (f"{key} = {value}\n" for key, value in {**SETTINGS, "live_step": step, **settings}.items())
        (self.folder / "server.conf").write_text("".join(lines))
        server = [self.server, "--config", "server.conf", "--logfile", ""]
        command = [self.chunkvault, "luanti", name, *flags, "--", *server] if on_vault else [*server, "--world", name]
        games = {variable: str(DEBIAN / "games") for variable in ["MINETEST_GAME_PATH", "LUANTI_GAME_PATH"]}
        with open(self.folder / "log", "w") as log:
            environment = {**os.environ, **games, "HOME": str(self.folder), "TMPDIR": str(self.folder)}
            return subprocess.Popen(command, cwd=self.folder, env=environment, stdout=subprocess.PIPE, stderr=log, text=True)

    def finish(self, process):
        """What the mod has said, once the server has ended well."""
        lines = list(said_by(process))
        assert process.wait() == 0, (self.folder / "log").read_text()[-4000:]
        return lines

    def play(self, name, step, on_vault, flags=(), **settings):
        return self.finish(self.start(name, step, on_vault, flags, **settings))

    def run(self, *arguments):
        done = subprocess.run([self.chunkvault, *arguments], cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, (arguments, done.stdout, done.stderr)
        return done.stdout


def said_by(process):
    return (line.split()[1:] for line in process.stdout if line.startswith("live ") and line.endswith("\n"))
