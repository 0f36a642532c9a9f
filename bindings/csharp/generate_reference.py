"""Prints reference.md: each public type and member of the C# classes, with its comment."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

INTRODUCTION = """\
# C# reference

Every public type of the namespace `ChunkVault`. [C# and Unity](../../docs/csharp.md) says how to begin, and the rest of the manual what
each call is for. A failure is a `ChunkVaultException`, and what is absent is `null`. `generate_reference.py` makes this page.
"""
TOKEN = re.compile(r"""///.*|//.*|^#.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|=>|\s+|\w+|.""", re.MULTILINE)
TYPE = re.compile(r"^public [\w ]*?\b(class|struct|enum|interface|delegate \w+) (\w+)")


@dataclass
class Declaration:
    comment: str
    head: str
    body: str


def declarations(source: str) -> Iterator[Declaration]:
    """Those at the outermost level of the text."""
    comment, head, body = "", "", ""
    depth, is_expression = 0, False
    for token in TOKEN.findall(source):
        if depth == 0 and token.startswith(("//", "#")):
            comment += token.removeprefix("///") if token.startswith("///") else ""
            continue
        was_inside = depth > 0
        depth += (token == "{") - (token == "}")
        if depth == 0 and token == "=>" and not is_expression:
            is_expression = True
            head += "" if "(" in head else "{ get; }"
        if was_inside and depth > 0:
            body += token
        elif depth == 0 and not is_expression and token != "}":
            head += token
        is_over = token == ";" or token == "}" and not is_expression and not is_field_with_value(head)
        if depth == 0 and is_over:
            text = html.unescape(re.sub(r"<[^>]*>", "", comment))
            without_attributes = re.sub(r"^\s*(\[[^\]]*\]\s*)*", "", head)
            yield Declaration(" ".join(text.split()), " ".join(without_attributes.split()).rstrip("; "), body)
            comment, head, body, is_expression = "", "", "", False


def is_field_with_value(head: str) -> bool:
    return " = " in head.split("(")[0]


def with_comment(comment: str, line: str) -> str:
    return f"// {comment}\n{line}" if comment else line


def signature(member: Declaration) -> str:
    head = re.split(r" : (?:this|base)\(", member.head.removeprefix("public "))[0]
    if is_field_with_value(head):
        return head if head.startswith("const") else head.split(" = ")[0]
    if "(" not in head and "{" not in head and member.body:
        is_settable = any(accessor.head == "set" for accessor in declarations(member.body))
        return head + (" { get; set; }" if is_settable else " { get; }")
    return head


def members(declared: Declaration, kind: str) -> list[str]:
    if kind == "enum":
        plain = re.sub(r"/// <summary>|/// ", "// ", declared.body).replace("</summary>", "")
        return [line.strip() for line in plain.strip().splitlines()]
    public = (member for member in declarations(declared.body) if member.head.startswith("public ") or kind == "interface")
    return [with_comment(member.comment, signature(member)) for member in public if not member.head.startswith("public override")]


def main() -> None:
    comments: dict[str, str] = {}
    heads: dict[str, str] = {}
    listed: dict[str, list[str]] = defaultdict(list)
    for path in sorted((Path(__file__).parent / "src").glob("*.cs")):
        namespaces = (found for found in declarations(path.read_text()) if found.head.startswith("namespace"))
        for declared in (inner for namespace in namespaces for inner in declarations(namespace.body)):
            if not (match := TYPE.match(declared.head)):
                continue
            kind, name = match.groups()
            comments[name] = comments.get(name) or declared.comment
            heads[name] = max(heads.get(name, ""), re.sub(r"public |sealed |partial ", "", declared.head), key=len)
            # The part in a type's own file has its first calls.
            at = 0 if path.stem == name else len(listed[name])
            listed[name][at:at] = members(declared, kind)
    print(INTRODUCTION)
    print(" · ".join(f"[{name}](#{name.lower()})" for name in sorted(heads)))
    for name in sorted(heads):
        paragraphs = [f"## {name}", comments[name], "\n".join(["```csharp", heads[name], "", *listed[name]]).rstrip() + "\n```"]
        print("\n" + "\n\n".join(filter(None, paragraphs)))


if __name__ == "__main__":
    main()
