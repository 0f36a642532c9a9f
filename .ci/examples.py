"""Fails unless a third of the public functions have an example in the pages that rustdoc made."""

import re
import sys
from pathlib import Path


def functions(name: str, page: str) -> dict[str, bool]:
    """Each function on a page, and whether its own text has an example."""
    own = re.split(r'id="(?:trait-implementations|synthetic-implementations|deref-methods)', page)[0]
    if name.startswith("fn."):
        return {name.split(".")[1]: "rust-example-rendered" in own}
    pieces = re.split(r'<section id="(?:ty)?method\.(\w+)', own)[1:]
    owner = name.split(".")[1]
    return {f"{owner}::{method}": "rust-example-rendered" in text for method, text in zip(pieces[::2], pieces[1::2])}


def main(root: Path) -> int:
    found: dict[str, bool] = {}
    for path in sorted(root.rglob("*.*.html")):
        page = path.read_text(encoding="utf-8")
        if 'http-equiv="refresh"' in page:
            continue
        module = "".join(f"{part}::" for part in path.relative_to(root).parts[:-1])
        found |= {module + name: has for name, has in functions(path.name, page).items()}
    shown = sum(found.values())
    print(f"{shown} of {len(found)} public functions have an example")
    if 3 * shown >= len(found):
        return 0
    print("These have none:", *(name for name, has in found.items() if not has))
    return 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
