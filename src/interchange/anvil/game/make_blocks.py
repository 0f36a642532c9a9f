"""Makes blocks.txt, the table of each Minecraft version's blocks, from the npm package minecraft-data.

Usage: npm pack minecraft-data && python3 make_blocks.py minecraft-data-*.tgz
"""

import json
import re
import sys
import tarfile
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FIRST_WITH_NAMES = 1519
# The package gives it the blocks of 1.13, though it added some.
WITHOUT_OWN_DATA = {"1.13.1"}
HEAD = """\
# Minecraft's blocks by version. make_blocks.py writes this file; do not edit it.
# The facts are from minecraft-data {version}, by PrismarineJS and its contributors, under the MIT licence:
# https://github.com/PrismarineJS/minecraft-data
#
# "release" has a name and its DataVersion. "span" has the first and last DataVersion of releases with the same blocks.
# "blocks" has such a range, and properties with the default value first. The names follow, indented.
"""

Blocks = dict[str, str]


@dataclass
class Span:
    first: int
    last: int
    blocks: Blocks


def values_of(state: dict[str, Any]) -> list[str]:
    if "values" in state:
        return [str(value).lower() for value in state["values"]]
    # The lists that leave out a number's values do so only where those start at 0.
    return ["true", "false"] if state["type"] == "bool" else [str(value) for value in range(state["num_values"])]


def properties_of(block: dict[str, Any]) -> str:
    """States are numbered with the last property running fastest, which gives the default's values."""
    rest = block["defaultState"] - block["minStateId"]
    properties = []
    for state in reversed(block.get("states", [])):
        values = values_of(state)
        rest, default = divmod(rest, len(values))
        properties.append(f"{state['name']}={','.join([values.pop(default), *sorted(values)])}")
    return " ".join(sorted(properties))


def main(archive: str) -> None:
    with tarfile.open(archive) as package:

        def read(path: str) -> Any:
            file = package.extractfile(f"package/{path}")
            assert file is not None, path
            return json.load(file)

        lines = [HEAD.format(version=read("package.json")["version"])]
        paths = read("minecraft-data/data/dataPaths.json")["pc"]
        releases = sorted(
            (entry["dataVersion"], entry["minecraftVersion"])
            for entry in read("minecraft-data/data/pc/common/protocolVersions.json")
            if re.fullmatch(r"\d+(\.\d+)+", entry["minecraftVersion"]) and entry.get("dataVersion", 0) > 0
        )
        spans: list[Span] = []
        for number, name in releases:
            lines.append(f"release {name} {number}")
            if number < FIRST_WITH_NAMES or name in WITHOUT_OWN_DATA or "blocks" not in paths.get(name, {}):
                continue
            listed = read(f"minecraft-data/data/{paths[name]['blocks']}/blocks.json")
            blocks = {block["name"]: properties_of(block) for block in listed}
            if spans and spans[-1].blocks == blocks:
                spans[-1].last = number
            else:
                spans.append(Span(number, number, blocks))

    lines += [f"span {span.first} {span.last}" for span in spans]
    for (first, last, properties), names in sorted(group(spans).items()):
        lines.append(f"blocks {first} {last} {properties}".rstrip())
        lines += textwrap.wrap(" ".join(sorted(names)), 160, initial_indent=" ", subsequent_indent=" ")
    Path(__file__).with_name("blocks.txt").write_text("\n".join(lines) + "\n")


def group(spans: list[Span]) -> dict[tuple[int, int, str], list[str]]:
    """The names of the blocks that have the same properties over the same range of versions."""
    groups: dict[tuple[int, int, str], list[str]] = {}
    since: dict[str, int] = {}
    for span, following in zip(spans, [*spans[1:], Span(0, 0, {})], strict=True):
        for name, properties in span.blocks.items():
            since.setdefault(name, span.first)
            if following.blocks.get(name) != properties:
                groups.setdefault((since.pop(name), span.last, properties), []).append(name)
    return groups


if __name__ == "__main__":
    main(sys.argv[1])
