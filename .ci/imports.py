"""Checks that imports run one way between the folders of `src`, and that no files form a circle.

A `pub use` only passes a name on, so it is followed to the file that defines the name.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Name = tuple[str, ...]

CRATES = ["src", "src/bin/chunkvault", "bindings/c/src", "bindings/python/src"]
# Interchange goes through the handles, never beneath them.
BENEATH_THE_HANDLES = {"storage", "commit"}
USE = re.compile(r"^[ \t]*(pub(?:\([^)]*\))? )?use ([^;]+);", re.MULTILINE)
PATH = re.compile(r"(?<![\w:$])\w+(?:::\w+)+")


def layers() -> list[str]:
    """The folders in the order of the table in the architecture."""
    table = Path("docs/architecture.md").read_text().split("| Folder of `src/`")[1].split("\n\n")[0]
    return re.findall(r"^\| `(\w+)/", table, re.MULTILINE)


def paths_in(tree: str, prefix: Name = ()) -> Iterator[tuple[str, Name]]:
    """Each name that a `use` brings in, with its path."""
    head, brace, rest = tree.strip().partition("{")
    head, _, alias = head.partition(" as ")
    path = prefix + tuple(part for part in head.strip().split("::") if part not in ("", "self"))
    if not brace:
        if head:
            yield alias or path[-1], path
        return
    depth, branch = 0, ""
    for letter in rest[: rest.rindex("}")] + ",":
        depth += (letter == "{") - (letter == "}")
        if letter == "," and depth == 0:
            yield from paths_in(branch, path)
            branch = ""
        else:
            branch += letter


class Crate:
    def __init__(self, root: Path) -> None:
        self.files: dict[Name, Path] = {}
        self.names: dict[Name, dict[str, Name]] = {}
        self.used: dict[Name, list[Name]] = {}
        for file in sorted(root.rglob("*.rs")):
            module = file.relative_to(root).with_suffix("").parts
            if module[0] != "bin":
                self.read(module[:-1] if module[-1] in ("mod", "lib", "main") else module, file)

    def read(self, module: Name, file: Path) -> None:
        code = re.sub(r"//.*", "", file.read_text().split("#[cfg(test)]\nmod")[0])
        self.files[module] = file
        self.names[module] = {}
        self.used[module] = [tuple(path.split("::")) for path in PATH.findall(USE.sub("", code))]
        for visibility, tree in USE.findall(code):
            for name, path in paths_in(tree):
                self.names[module][name] = path
                if not visibility:
                    self.used[module].append(path)

    def home(self, module: Name, path: Name) -> Name:
        """The module that defines what `path` names there, or `module` for another crate's."""
        for index, part in enumerate(path):
            passed_on = self.names.get(module, {}).get(part, (part,))
            if part == "crate":
                module = ()
            elif part == "super":
                module = module[:-1]
            elif (*module, part) in self.files or f"mod {part};" in self.text(module):
                module = (*module, part)
            elif passed_on[0] in ("crate", "super") or (*module, passed_on[0]) in self.files:
                return self.home(module, passed_on + path[index + 1 :])
            elif index != 1 or path[0] != "crate" or f"pub mod {part} {{" not in self.text(()):
                break
        return module

    def text(self, module: Name) -> str:
        return self.files[module].read_text() if module in self.files else ""

    def imports(self) -> dict[Name, set[Name]]:
        return {
            module: ({self.home(module, path) for path in paths} & self.files.keys()) - {module}
            for module, paths in self.used.items()
        }


def backward_imports(crate: Crate) -> Iterator[str]:
    order = layers()

    def rank(module: Name) -> int:
        return order.index(module[0]) if module and module[0] in order else -1

    for module, imported in crate.imports().items():
        file = crate.files[module]
        if len(file.parts) > 2 and rank(module) < 0:
            yield f"{file} is in no layer of docs/architecture.md"
        for other in sorted(imported) if module not in [(), ("internals",)] else []:
            is_too_deep = module[0] == "interchange" and set(other[:1]) & BENEATH_THE_HANDLES
            if rank(other) > rank(module) or is_too_deep:
                yield f"{file} must not import {crate.files[other]}"
        if module[:1] == ("storage",) and "feature =" in crate.text(module):
            yield f"{file} must not depend on a feature"
        if module[:1] == ("interchange",) and re.search(r"\.core\b", crate.text(module)):
            yield f"{file} must not reach into the store's core"


def faults() -> Iterator[str]:
    for root in CRATES:
        crate = Crate(Path(root))
        if root == "src":
            yield from backward_imports(crate)
        try:
            TopologicalSorter(crate.imports()).prepare()
        except CycleError as circle:
            files = (str(crate.files[module]) for module in reversed(circle.args[1]))
            yield "these files form a circle: " + " -> ".join(files)


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
