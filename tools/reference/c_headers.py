"""Reads the public headers, as clang-format lays them out."""

import re
from collections.abc import Iterator
from pathlib import Path

from .page import Entry, Page

_TOP_LEVEL = re.compile(
    r"""
      ^/\*(?P<comment>.*?)\*/\n
    | ^(?P<code>
          (?:typedef|enum|static)\b[^;{]*\{(?:[^\n]*\}[^\n]*;|.*?^\})[^\n]*
        | (?:typedef|RG_API)\b[^;]*;[^\n]*
        | \#define\ RG_(?:[^\n]*\\\n)*[^\n]*
      )\n
    | ^(?P<blank>\n)
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_NAMES = (
    r"#define (\w+)",
    r"(?:RG_API|static|typedef)[^(;{]*\b(\w+)\(",
    r"typedef (?:struct|enum) (\w+)",
    r"enum \{\s*(\w+)",
)
_PLUMBING = ("RG_API", "RG_LINKAGE", "RG_DTYPE_OF")
_DERIVATIVES = {"_vjp": "The vector-Jacobian product", "_jvp": "The Jacobian-vector product"}


def pages(include: Path) -> list[Page]:
    return [_page(header) for header in sorted(include.glob("raygrad/*.h"))]


def _page(header: Path) -> Page:
    text = header.read_text(encoding="utf-8")
    entries: dict[str, Entry] = {}
    for comment, code in _declarations(text):
        name = next(found[1] for pattern in _NAMES if (found := re.match(pattern, code)))
        if name not in _PLUMBING:
            description = _description(name, code, comment, entries)
            entries[name] = Entry(name, _without_linkage(code), description)
    introduction = _comment_text(text[2 : text.index("*/")])
    return Page(f"raygrad/{header.name}", "c", introduction, list(entries.values()))


def _declarations(text: str) -> Iterator[tuple[str, str]]:
    """Each with its comment, which serves all that follow it without a blank line."""
    comment = ""
    for match in _TOP_LEVEL.finditer(text):
        if match["code"]:
            yield comment, match["code"]
        elif match["blank"]:
            comment = ""
        elif "clang-format" not in match["comment"]:
            comment = _comment_text(match["comment"])


def _description(name: str, code: str, comment: str, earlier: dict[str, Entry]) -> str:
    """A derivative may rely on its operation's comment, and an operation on its struct's."""
    stem, suffix = name[:-4], name[-4:]
    if suffix in _DERIVATIVES and stem in earlier and comment in ("", earlier[stem].description):
        return f"{_DERIVATIVES[suffix]} of `{stem}`."
    if comment or not code.startswith("RG_API"):
        return comment
    above = next(reversed(earlier.values()), None)
    if above and above.declaration.startswith("typedef") and re.search(rf"\b{above.name}\b", code):
        return above.description
    return ""


def _comment_text(comment: str) -> str:
    return re.sub(r"^ \* ?", "", comment.strip(), flags=re.MULTILINE)


def _without_linkage(code: str) -> str:
    if not code.startswith("RG_API "):
        return code
    return re.sub(r"\n {7}", "\n", code.removeprefix("RG_API "))
