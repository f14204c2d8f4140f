"""What explain and verify return, as text and for a notebook."""
from __future__ import annotations

import html
import os
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from copyproof import command

STATUS_WORDS = {"removable": "removable", "remediable": "removable with a remedy", "needed": "needed",
                "protected": "needed", "unknown": "unknown"}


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
        """The layers of a model repeat one line of source, or without one, one group of the command's."""
        group_of = {name: k for k, group in enumerate(self.json["groups"]) for name in group["copies"]}
        groups = defaultdict(list)
        for copy in self.copies:
            groups[copy.file, copy.line, copy.operator, copy.remedy is None, group_of[copy.name]].append(copy)
        return sorted(groups.values(), key=lambda group: -sum(copy.bytes or 0 for copy in group))

    def _rows(self) -> list[list[str]]:
        rows = []
        for group in self._groups():
            first = group[0]
            place = f"{first.file}:{first.line}" if first.file else f"node '{first.name}'"
            place += f" in {first.module}" if first.module else ""
            rows.append([place, first.code or "", f"{first.operator}, {tally(group)}", STATUS_WORDS[first.status],
                         first.why, first.remedy or ""])
        return [[printable(cell) for cell in row] for row in rows]

    def _totals(self) -> str:
        by_status = defaultdict(list)
        for copy in self.copies:
            by_status[STATUS_WORDS[copy.status]].append(copy)
        clauses = [f"{words}: {tally(by_status[words])}" for words in dict.fromkeys(STATUS_WORDS.values())
                   if words in by_status]
        return "; ".join(clauses) or "no copies"

    def __repr__(self) -> str:
        lines = []
        for place, code, what, status, why, remedy in self._rows():
            lines += [f"{place}: {what}: {status}", *(f"  {label:8}{text}" for label, text in
                                                      (("code", code), ("why", why), ("remedy", remedy)) if text)]
        return "\n".join([*lines, self._totals()])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f'<{tag} style="text-align: left">{html.escape(cell)}</{tag}>'
                                    for cell in cells) + "</tr>"
        head = row("th", ["Where", "Code", "Copies", "Status", "Why", "Remedy"])
        return f"<table>{head}{''.join(row('td', cells) for cells in self._rows())}</table><p>{self._totals()}</p>"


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
        stories = [self.json.get("counterexample"), *(entry["counterexample"] for entry in self.json["wrong"])]
        clauses = [self.json.get("reason"), *(story["summary"] for story in stories if story)]
        return printable(f"{self.verdict}: {'; '.join(dict.fromkeys(filter(None, clauses)))}".removesuffix(": "))
