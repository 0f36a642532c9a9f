"""Prints the id vectors as lines of fields with tabs between, since Mono has no JSON parser."""

import json
import sys


def flat(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(flat, value))
    return "" if value is None else str(value)


with open(sys.argv[1], encoding="utf-8") as file:
    vectors = json.load(file)
for vector in vectors.pop("runtimeIds"):
    print("runtimeIds", vector["key"], flat(vector["coord"]), flat(vector["id"]), sep="\t")
for kind, cases in vectors.items():
    for text, expected in cases.items():
        print(kind, text, flat(expected), sep="\t")
