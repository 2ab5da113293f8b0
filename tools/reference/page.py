"""What the reference is made of, and its Markdown."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    name: str
    declaration: str
    description: str
    is_member: bool = False


@dataclass(frozen=True)
class Page:
    #: A module or a header.
    name: str
    language: str
    introduction: str
    entries: list[Entry]

    @property
    def file_name(self) -> str:
        return self.name.replace("/", "-") + ".md"

    def markdown(self) -> str:
        parts = [f"# {self.name}", _prose(self.introduction)]
        parts.append(", ".join(_link(entry) for entry in self.entries if not entry.is_member))
        for entry in self.entries:
            parts.append(f"{'###' if entry.is_member else '##'} `{entry.name}`")
            parts += [f"```{self.language}\n{entry.declaration}\n```", _prose(entry.description)]
        return "\n\n".join(filter(None, parts)) + "\n"


def index(pages: list[Page]) -> str:
    lines = ["# raygrad reference", "", "| Module or header | Has |", "|---|---|"]
    for page in pages:
        summary = re.split(r"(?<=\.)\s", " ".join(page.introduction.split()))[0]
        lines.append(f"| [{page.name}]({page.file_name}) | {_prose(summary)} |")
    return "\n".join(lines) + "\n"


def _link(entry: Entry) -> str:
    return f"[`{entry.name}`](#{entry.name.replace('.', '').lower()})"


def _prose(text: str) -> str:
    """Paragraphs that are laid out in columns keep their layout; in others, formulas stay text."""
    paragraphs = []
    for paragraph in text.split("\n\n"):
        if re.search(r"^ |\S  +\S", paragraph, re.MULTILINE):
            paragraphs.append(f"```text\n{paragraph}\n```")
        else:
            paragraphs.append(
                re.sub(r"(`[^`]*`)|([*<|])", lambda m: m[1] or "\\" + m[2], paragraph)
            )
    return "\n\n".join(paragraphs)
