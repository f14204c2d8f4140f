"""Puts the command's explanation in the author's terms. Each remedy is one that the command has proved."""
from __future__ import annotations

import os
from functools import cached_property
from typing import Any

from torch.fx import Node

from copyproof import command
from copyproof.fx import expansions
from copyproof.fx.effects import aten_name
from copyproof.fx.program import Program
from copyproof.fx.sources import mention, source_of
from copyproof.fx.translation import CopySite, Translation
from copyproof.fx.translator import translate
from copyproof.reports import Copy, Explanation

Json = dict[str, Any]


def explain(program: Program) -> Explanation:
    translation = translate(program, unique_names=True)
    report, _ = command.run("explain", [translation.in_program_order()], "--copies", "all")
    adviser = Adviser(translation)
    copies = [adviser.describe(entry) for entry in report["copies"]]
    labels = {translation.copies[copy.name].statement: f"{os.path.basename(copy.file)}:{copy.line}"
              for copy in copies if copy.file}
    return Explanation(report, copies, translation.in_program_order(labels))


class Adviser:
    def __init__(self, translation: Translation) -> None:
        self._translation = translation
        self._places = {statement: k for k, (_, statement) in enumerate(translation.root.walk())}
        self._named: dict[str, list[Any]] = {}
        for statement in self._places:
            self._named.setdefault(statement.name, []).append(statement)

    def describe(self, entry: Json) -> Copy:
        site = self._translation.copies[entry["name"]]
        source = source_of(site.node)
        operator = "copy_" if site.statement.type == "Assign" and not site.suffix \
            else aten_name(site.node.target) or getattr(site.node.target, "__name__", "clone")
        return Copy(entry["name"], operator + (" (its write)" if site.suffix == expansions.WRITE else ""),
                    entry["status"], entry["bytes"], source.file, source.line, source.code, source.module,
                    self._why(entry, site), self._remedy(entry, site))

    def _statement(self, name: str, site: CopySite) -> Any:
        """Bodies may use one name. The nearest to the copy is meant."""
        here = self._places[site.statement]
        return min(self._named[name], key=lambda each: abs(self._places[each] - here))

    def _node(self, name: str, site: CopySite) -> Node:
        return self._translation.nodes[self._statement(name, site)]

    def _why(self, entry: Json, site: CopySite) -> str:
        story = entry.get("counterexample")
        if site.must_stay or not story:
            return site.must_stay or str(entry.get("reason", "nothing can tell it from its source"))
        if story["obligation"] == "read" and "overwriter" in story:
            reader, writer = (mention(self._node(story[key]["node"], site)) for key in ("at", "overwriter"))
            return f"without it, {reader} would read what {writer} wrote"
        return "without it, " + str(story["summary"]).partition("', ")[2]

    def _remedy(self, entry: Json, site: CopySite) -> str | None:
        if entry["status"] == "removable":
            return _without(site)
        remedies = entry["remedies"]
        # In program order no edge can be added. With only the order that matters, an edge is a move.
        if not remedies and not site.must_stay and entry.get("counterexample", {}).get("obligation") == "read":
            remedies = self._remedies_by_moving.get(entry["name"], [])
        for remedy in remedies:
            if words := self._words(remedy, site):
                return words
        return None

    @cached_property
    def _remedies_by_moving(self) -> dict[str, list[Json]]:
        report, _ = command.run("explain", [self._translation.in_dependence_order()], "--copies", "all", "--strict")
        return {entry["name"]: entry["remedies"] for entry in report["copies"]}

    def _words(self, remedy: Json, site: CopySite) -> str | None:
        """None for a remedy that Python cannot say, such as a pair."""
        if remedy.get("delete"):
            first = self._translation.copies[remedy["delete"]]
            return f"it goes along with {mention(first.node)}: {_without(first)}"
        if remedy["pairs"] or any(self._node(name, site).op == "output" for edge in remedy["edges"] for name in edge):
            return None
        if hand_over := remedy.get("hand_over"):
            return None if remedy["edges"] else self._hand_over(hand_over, site)
        moves = [f"compute {mention(self._node(early, site))} before {mention(self._node(late, site))}"
                 for early, late in remedy["edges"]
                 if self._places[self._statement(early, site)] > self._places[self._statement(late, site)]]
        gifts = [f"if nothing looks at '{self._translation.inputs[k].name}' after this call" for k in remedy["donate"]]
        return ", ".join([*gifts, *moves, ("then " if moves else "") + _without(site)])

    def _hand_over(self, hand_over: Json, site: CopySite) -> str | None:
        producer = self._node(hand_over["node"], site)
        name = aten_name(producer.target)
        if hand_over.get("operand") == 0 and expansions.in_place_form(producer.target):
            return f"use the in-place form of {mention(producer)}, x.{name}_(...), and drop the assignment"
        if "into" in hand_over and name and "out" in getattr(producer.target, "overloadpacket").overloads():
            return f"give {mention(producer)} out={hand_over['into']}, and drop the assignment"
        return None


def _without(site: CopySite) -> str:
    name = aten_name(site.node.target)
    if site.statement.type == "Assign":
        return "drop the assignment"
    if site.node.target in expansions.VIEW_OF_SCATTER:
        return "write in place: x.copy_(y)" if name == "copy" else "write in place: x[...] = y"
    if expansions.is_scatter(site.node.target):
        return f"write in place: x.{name}_(...)"
    return f"call {site.node.args[0]} on the tensor itself" if expansions.can_expand(site.node) \
        else f"drop the {name.strip('_') or 'clone'}"
