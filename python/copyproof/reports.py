"""What explain and verify return, as text and for a notebook."""
from __future__ import annotations

import html
import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from copyproof import command

OUTLOOKS = ("removable", "removable with a remedy", "needed", "unknown")
PACKAGES = re.compile(r".*[/\\](?:site|dist)-packages[/\\]")
NUMBER = re.compile(r"\d+")
NAME = re.compile(r"'[^']*'|out=[^ ,]*")


def size_text(count: int) -> str:
    for power, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if count >= 1 << power:
            return f"{count / (1 << power):.1f} {unit}"
    return f"{count} B"


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


@dataclass(frozen=True)
class Copy:
    name: str  # As in the JSON.
    operator: str
    status: str  # "removable", "remediable", "needed", "protected" or "unknown".
    bytes: int | None  # None for a symbolic shape.
    file: str | None  # These four are None if the program did not record them.
    line: int | None
    code: str | None
    module: str | None
    why: str
    remedy: str | None  # What to write instead.
    follows: str | None = None  # The removable copy that takes this one with it.

    @property
    def outlook(self) -> str:
        """The status for one who writes Python: a remedy counts only if it can be written there."""
        if self.status == "removable" or self.follows:
            return "removable"
        if self.remedy:
            return "removable with a remedy"
        return "unknown" if self.status == "unknown" else "needed"


def short_path(file: str) -> str:
    return PACKAGES.sub("", file).removeprefix(os.getcwd() + os.sep)


def modules_text(copies: list[Copy]) -> str:
    """Such as "layers.*.attention"."""
    modules = sorted({copy.module for copy in copies if copy.module})
    if not modules:
        return ""
    alike = [name.split(".") for name in modules if NUMBER.sub("", name) == NUMBER.sub("", modules[0])]
    text = ".".join(parts[0] if len(set(parts)) == 1 else "*" for parts in zip(*alike))
    return f" in {text}" + (f" and {len(modules) - len(alike)} more" if len(alike) < len(modules) else "")


def tally(copies: list[Copy]) -> str:
    sizes = [copy.bytes for copy in copies if copy.bytes is not None]
    size = f" ({'at least ' * (len(sizes) < len(copies))}{size_text(sum(sizes))})" if sizes else ""
    return f"{len(copies)} {'copy' if len(copies) == 1 else 'copies'}{size}"


@dataclass(frozen=True, repr=False)
class Explanation:
    json: dict[str, Any]
    copies: list[Copy]  # Largest first.
    _page: command.GraphText = field(compare=False)

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Writes the command's page, with a picture of each copy and its line of source."""
        command.run("explain", [self._page], "--copies", "all", f"--html={os.path.abspath(path)}")

    def _groups(self) -> list[list[Copy]]:
        """The layers of a model repeat one line, and one story with other names. Followers come last."""
        named = {copy.name: copy for copy in self.copies}
        groups = defaultdict(list)
        for copy in sorted(self.copies, key=lambda copy: bool(copy.follows)):
            head = named.get(copy.follows or "", copy)
            story = NAME.sub("", f"{head.why} {head.remedy}")
            groups[head.file, head.line, head.operator, head.outlook, story].append(copy)
        return sorted(groups.values(), key=lambda group: -sum(copy.bytes or 0 for copy in group))

    def _rows(self) -> list[list[str]]:
        rows = []
        for group in self._groups():
            first = group[0]
            place = f"{short_path(first.file)}:{first.line}" if first.file else f"node '{first.name}'"
            operators = " and ".join(dict.fromkeys(copy.operator for copy in group))
            rows.append([place + modules_text([copy for copy in group if not copy.follows]), first.code or "",
                         f"{operators}, {tally(group)}", first.outlook, first.why, first.remedy or ""])
        return [[printable(cell) for cell in row] for row in rows]

    def _totals(self) -> str:
        kinds = {outlook: [copy for copy in self.copies if copy.outlook == outlook] for outlook in OUTLOOKS}
        clauses = [f"{outlook}: {tally(copies)}" for outlook, copies in kinds.items() if copies]
        if any(entry["excludes"] for entry in self.json["copies"]):
            clauses.append("not all can go together")
        return "; ".join(clauses) or "no copies"

    def __repr__(self) -> str:
        lines = []
        for place, code, what, status, why, remedy in self._rows():
            fields = {"code": code, "copies": f"{what}: {status}", "why": why, "remedy": remedy}
            lines += [place, *(f"  {label:8}{text}" for label, text in fields.items() if text)]
        return "\n".join([*lines, self._totals()])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f'<{tag} style="text-align: left">{html.escape(cell)}</{tag}>'
                                    for cell in cells) + "</tr>"

        head = row("th", ["Where", "Code", "Copies", "Status", "Why", "Remedy"])
        body = "".join(row("td", cells) for cells in self._rows())
        # Without these classes, Jupyter sets the text between two dollar signs as a formula.
        table = f'<table class="tex2jax_ignore mathjax_ignore">{head}{body}</table>' if body else ""
        return f"{table}<p>{self._totals()}</p>"


@dataclass(frozen=True, repr=False)
class Verdict:
    """True only if it is proved."""

    json: dict[str, Any]

    @property
    def verdict(self) -> str:
        return str(self.json["verdict"])

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __repr__(self) -> str:
        stories = [each.get("counterexample") for each in (self.json, *self.json["wrong"])]
        clauses = [self.json.get("reason"), *(story["summary"] for story in stories if story)]
        why = "; ".join(dict.fromkeys(filter(None, clauses)))
        return printable(f"{self.verdict}: {why}" if why else self.verdict)
