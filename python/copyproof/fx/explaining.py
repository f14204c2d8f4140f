"""Puts the command's explanation in the author's terms. Each remedy is one that the command has proved."""
from __future__ import annotations

import os
from functools import cached_property
from typing import Any

from torch.export import ExportedProgram
from torch.fx import Node

from copyproof import command
from copyproof.fx import expansions
from copyproof.fx.effects import aten_name
from copyproof.fx.notation import Statement
from copyproof.fx.program import Program, unpack
from copyproof.fx.sources import mention, source_of, was_written_in_place, written_call
from copyproof.fx.translation import CopySite, Translation
from copyproof.fx.translator import translate
from copyproof.reports import Copy, Explanation

Json = dict[str, Any]


def explain(program: Program) -> Explanation:
    translation = translate(program, unique_names=True)
    report, _ = command.run("explain", [translation.in_program_order()], "--copies", "all")
    adviser = Adviser(translation, unpack(program).state_names, report["copies"],
                      _was_functionalized(program, translation))
    copies = [adviser.describe(entry) for entry in report["copies"]]
    labels = {translation.copies[copy.name].statement: f"{os.path.basename(copy.file)}:{copy.line}"
              for copy in copies if copy.file}
    return Explanation(report, copies, translation.in_program_order(labels))


def _was_functionalized(program: Program, translation: Translation) -> bool:
    """An export says so. A module shows it only where an in-place call has become one that does not write."""
    if isinstance(program, ExportedProgram) and program.dialect != "TRAINING":
        return True
    return any(was_written_in_place(node)
               and (expansions.can_expand(node) or expansions.in_place_form(node.target))
               for node in translation.nodes.values())


class Adviser:
    def __init__(self, translation: Translation, state_names: dict[str, str], entries: list[Json],
                 functionalized: bool) -> None:
        self._translation = translation
        # Such a graph has lost the source's writes, so what is proved of it need not hold of the source.
        self._scope = "in the graph, not in the source: " if functionalized else ""
        self._state_names = state_names
        self._deleted = {each["name"] for each in entries if each["rules"]["maximal"]["fate"] == "deleted"}
        self._places = {statement: k for k, (_, statement) in enumerate(translation.root.walk())}
        self._named: dict[str, list[Statement]] = {}
        for statement in self._places:
            self._named.setdefault(statement.name, []).append(statement)

    def describe(self, entry: Json) -> Copy:
        site = self._translation.copies[entry["name"]]
        source = source_of(site.node)
        leader = next((remedy["delete"] for remedy in entry["remedies"] if remedy.get("delete")), None)
        if leader:
            first = self._translation.copies[leader]
            why = f"once the copy in {mention(first.node)} is gone, it stores a tensor onto itself"
            remedy: str | None = self._removal(leader)
        else:
            why, remedy = self._why(entry, site), self._remedy(entry, site)
        return Copy(entry["name"], _operator(site), entry["status"], entry["bytes"], source.file, source.line,
                    source.code, source.module, why, remedy, leader)

    def _statement(self, name: str, site: CopySite) -> Statement:
        """Bodies may use one name. The nearest to the copy is meant."""
        here = self._places[site.statement]
        return min(self._named[name], key=lambda each: abs(self._places[each] - here))

    def _node(self, name: str, site: CopySite) -> Node:
        return self._translation.nodes[self._statement(name, site)]

    def _why(self, entry: Json, site: CopySite) -> str:
        story = entry.get("counterexample")
        if site.must_stay:
            return site.must_stay
        if entry["status"] == "removable":
            rivals = ", ".join(mention(self._translation.copies[name].node) for name in entry["excludes"])
            return "nothing would change without it" + (f", so long as {rivals} stays" if rivals else "")
        if not story:
            return str(entry.get("put_back") or entry.get("reason") or "the command gave no reason")
        at, stores = story.get("at", {}).get("node"), site.statement.type == "Assign"
        if story["obligation"] == "state":
            fate = "would not be updated" if stores else "would be overwritten"
            return f"without it, '{self._state_names.get(at, at)}' {fate}"
        if story["obligation"] == "read" and at in self._named:
            reader = mention(self._node(at, site))
            if stores:
                return f"without it, {reader} would not see what it stores"
            if "overwriter" in story:
                writer = mention(self._node(story["overwriter"]["node"], site))
                return f"without it, {reader} would read what {writer} wrote"
        return "without it, " + str(story["summary"]).partition("', ")[2]

    def _removal(self, name: str) -> str:
        site = self._translation.copies[name]
        operator, call = aten_name(site.node.target), written_call(site.node)
        deed = "copyproof.optimize undoes that" if name in self._deleted \
            else f"in the graph, {_without(site)}"
        if expansions.can_expand(site.node) and was_written_in_place(site.node):
            return f"this line writes in place, and functionalizing made it copy: {deed}"
        if operator == "lift_fresh_copy" or call == "tensor":
            return "tracing made it, for a tensor constant: make that tensor once, outside the step"
        if operator == "clone" and call not in ("", "clone", "contiguous"):
            return f"PyTorch put a clone in place of {call}: {deed}"
        return self._scope + _without(site)

    def _remedy(self, entry: Json, site: CopySite) -> str | None:
        if entry["status"] == "removable":
            return self._removal(entry["name"])
        remedies = entry["remedies"]
        # In program order no edge can be added. With only the order that matters, an edge is a move.
        misread = entry.get("counterexample", {}).get("obligation") == "read"
        if misread and not remedies and not site.must_stay:
            remedies = self._remedies_by_moving.get(entry["name"], [])
        return next(filter(None, (self._words(remedy, site) for remedy in remedies)), None)

    @cached_property
    def _remedies_by_moving(self) -> dict[str, list[Json]]:
        graph = self._translation.in_dependence_order()
        report, _ = command.run("explain", [graph], "--copies", "all", "--strict")
        return {entry["name"]: entry["remedies"] for entry in report["copies"]}

    def _words(self, remedy: Json, site: CopySite) -> str | None:
        """None for a remedy that Python cannot say, such as a pair, or that would give up the state."""
        ends = [self._node(name, site) for edge in remedy["edges"] for name in edge]
        if remedy.get("delete") or remedy["pairs"] or any(node.op == "output" for node in ends):
            return None
        if hand_over := remedy.get("hand_over"):
            return None if remedy["edges"] else self._hand_over(hand_over, site)
        gifts = [self._translation.inputs[k].name for k in remedy["donate"]]
        if gifts and (site.statement.type == "Assign" or any(name in self._state_names for name in gifts)):
            return None
        moves = [f"compute {mention(self._node(early, site))} before {mention(self._node(late, site))}"
                 for early, late in remedy["edges"]
                 if self._places[self._statement(early, site)] > self._places[self._statement(late, site)]]
        promises = [f"if nothing looks at '{name}' after this call" for name in gifts]
        return self._scope + ", ".join([*promises, *moves, ("then " if moves else "") + _without(site)])

    def _hand_over(self, hand_over: Json, site: CopySite) -> str | None:
        producer = self._node(hand_over["node"], site)
        name, into = aten_name(producer.target), hand_over.get("into")
        if hand_over.get("operand") == 0 and expansions.in_place_form(producer.target):
            change = f"use the in-place form of {mention(producer)}, x.{name}_(...)"
        elif into and name and _has_out_form(producer):
            change = f"give {mention(producer)} out={self._state_names.get(into, into)}"
        else:
            return None
        if was_written_in_place(producer):
            return f"this line writes in place, and functionalizing made it copy: in the graph, {change}"
        return f"{self._scope}{change}, and {_without(site)}"


def _has_out_form(node: Node) -> bool:
    """With the same operands, and one result."""
    def operands(schema: Any) -> list[str]:
        return [str(each.type) for each in schema.arguments if not each.is_out]

    target: Any = node.target
    forms = (getattr(target.overloadpacket, name)._schema for name in target.overloadpacket.overloads())
    return any(sum(each.is_out for each in form.arguments) == 1 and operands(form) == operands(target._schema)
               for form in forms)


def _operator(site: CopySite) -> str:
    name = aten_name(site.node.target) or getattr(site.node.target, "__name__", "clone")
    if site.suffix == expansions.WRITE:
        return f"{name}'s write"
    return "write-back" if site.statement.type == "Assign" and name != "copy_" else name


def _without(site: CopySite) -> str:
    name = aten_name(site.node.target)
    if site.statement.type == "Assign":
        return "drop the assignment"
    if site.node.target in expansions.VIEW_OF_SCATTER:
        return "write in place: x.copy_(y)" if name == "copy" else "write in place: x[...] = y"
    if expansions.is_scatter(site.node.target):
        return f"write in place: x.{name}_(...)"
    if expansions.can_expand(site.node):
        return f"call {site.node.args[0]} on the tensor itself"
    return "drop the copying .to()" if name in ("to", "_to_copy") else f"drop the {name or 'clone'}"
