"""Fails if something that a release declared is gone or changed. Additions pass.

Usage: promised.py RELEASED CURRENT, with two lists of the Rust API or two C headers.
"""

import re
import sys
from pathlib import Path

RUST_TYPE = re.compile(r"(?P<head>[\w:]+: #\[non_exhaustive\]pub (?:struct|enum) [^{]*)\{(?P<body>.*)\}")
OPEN_VARIANT = re.compile(r"(?P<head>#\[non_exhaustive\] ?\w+ )\{(?P<body>.*)\}")
C_ENUM = re.compile(r"(?P<head>(?:typedef )?enum\b[^{]*)\{(?P<body>.*)\}(?P<tail>.*)")


def split_outside_brackets(text: str, separator: str) -> list[str]:
    pieces, depth, start = [], 0, 0
    for index, character in enumerate(text):
        if character in "([{<":
            depth += 1
        elif character in ")]}>" and text[index - 1 : index + 1] != "->":
            depth -= 1
        elif character == separator and depth == 0:
            pieces.append(text[start:index])
            start = index + 1
    return [piece.strip() for piece in [*pieces, text[start:]] if piece.strip()]


def members(head: str, body: str) -> set[str]:
    """A type that may grow promises each member by itself."""
    found = {head}
    for member in split_outside_brackets(body.replace("/* private fields */", ""), ","):
        if variant := OPEN_VARIANT.fullmatch(member):
            found |= members(f"{head}{{ {variant['head']}", variant["body"])
        else:
            found.add(f"{head}{{ {member}")
    return found


def rust_promises(listing: str) -> set[str]:
    """Any other type is promised whole, since a new member would break a match or a literal."""
    found: set[str] = set()
    for line in listing.splitlines():
        growing = RUST_TYPE.fullmatch(line)
        found |= members(growing["head"], growing["body"]) if growing else {line}
    return found


def c_promises(header: str) -> set[str]:
    """A struct is promised whole, since a new field would change its size."""
    header = re.sub(r"/\*.*?\*/|//[^\n]*", "", header, flags=re.DOTALL)
    header = re.sub(r"#ifdef __cplusplus.*?#endif", "", header, flags=re.DOTALL)
    found = {" ".join(line.split()) for line in re.findall(r"^#define.*", header, re.MULTILINE)}
    code = " ".join(re.sub(r"^#.*", "", header, flags=re.MULTILINE).split())
    for declaration in split_outside_brackets(code, ";"):
        enum = C_ENUM.fullmatch(declaration)
        found |= members(enum["head"] + enum["tail"], enum["body"]) if enum else {declaration}
    return found


def broken(released: str, current: str, is_c: bool) -> list[str]:
    promises = c_promises if is_c else rust_promises
    return sorted(promises(released) - promises(current))


if __name__ == "__main__":
    old, new = map(Path, sys.argv[1:])
    missing = broken(old.read_text(encoding="utf-8"), new.read_text(encoding="utf-8"), old.suffix == ".h")
    for promise in missing:
        print(f"{new}: released, and now gone or changed: {promise}")
    sys.exit(bool(missing))
