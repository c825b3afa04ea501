"""The manual's pages, and the examples in them."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from programs import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
FENCED = re.compile(
    r"^(?: *<!-- not run: (?P<excuse>[^\n]+) -->\s*\n)?"
    r"(?P<indent> *)```(?P<language>\w*)\n(?P<text>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)


@dataclass
class Example:
    place: str
    language: str
    text: str
    # From the line `<!-- not run: REASON -->` before it.
    excuse: str | None

    @property
    def source(self) -> Path | None:
        """The file that it quotes, if its first line is a comment with just that path."""
        match = re.match(r"(?://|#) ((?:backends|client|core|server|tests)/\S+)\n", self.text)
        return match and REPOSITORY / match[1]

    def commands(self) -> list[str]:
        return self.text.replace("\\\n", " ").splitlines()

    def our_calls(self) -> Iterator[list[str]]:
        """The words of each call of onecc or oned, in a shell script or in a CI system's YAML."""
        start = r"(?:^|[|&;(]|\brun:|^ *-|\bsudo) *(?=(?:onecc|oned) )"
        for command in self.commands():
            for call in re.split(start, command)[1:]:
                yield shlex.split(re.split(r"[|&;<>)]", call)[0], comments=True)


def name_of(page: Path) -> str:
    return str(page.relative_to(REPOSITORY))


def examples() -> Iterator[Example]:
    for page in PAGES:
        whole = page.read_text()
        for match in FENCED.finditer(whole):
            line = whole.count("\n", 0, match.start("text"))
            text = re.sub(f"(?m)^{match['indent']}", "", match["text"])
            yield Example(f"{name_of(page)}:{line}", match["language"], text, match["excuse"])


def prose_of(page: Path) -> str:
    return FENCED.sub("", page.read_text())
