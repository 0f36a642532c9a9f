"""Lists a crate's public items from the pages that rustdoc made, one declaration a line."""

import html
import re
import sys
from pathlib import Path

PROMISED_AUTO_TRAITS = re.compile(r" !?(Send|Sync) for ")


def plain(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>|<a href=\"#\" class=\"tooltip\".*?</a>", "", markup)
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup.replace("<div", " <div"))).split())
    return text.replace("( ", "(").replace(", )", ")")


def declarations(page: str) -> list[str]:
    own, _, rest = page.split('id="blanket-implementations"')[0].partition('id="synthetic-implementations"')
    own, _, traits = own.partition('id="trait-implementations"')
    own = own.split('id="deref-methods')[0]

    def headers(level: int, section: str) -> list[str]:
        return [plain(found) for found in re.findall(rf'<h{level} class="code-header">(.*?)</h{level}>', section, re.DOTALL)]

    item = [plain(found) for found in re.findall(r'<pre class="rust item-decl">(.*?)</pre>', own, re.DOTALL)]
    automatic = [header for header in headers(3, rest) if PROMISED_AUTO_TRAITS.search(header)]
    return item + sorted(headers(4, own)) + sorted(headers(3, traits) + automatic)


root = Path(sys.argv[1])
for path in sorted(root.rglob("*.*.html")):
    name = "::".join([*path.relative_to(root).parts[:-1], path.name.split(".")[1]])
    for declaration in declarations(path.read_text(encoding="utf-8")):
        print(f"{name}: {declaration}")
