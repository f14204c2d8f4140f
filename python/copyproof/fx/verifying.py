"""Holds two programs against each other."""
from __future__ import annotations

from copyproof import command
from copyproof.fx import expansions
from copyproof.fx.program import Program
from copyproof.fx.translation import Translation
from copyproof.fx.translator import translate
from copyproof.reports import Verdict


def verify(before: Program, after: Program) -> Verdict:
    first = translate(before)
    second = translate(after, written=_scatters(first))
    _compare_arguments(first, second)
    # A pass may reorder independent steps, which the first graph must then leave unordered.
    same_order = _shared_steps(first, second) == _shared_steps(second, first)
    original = first.in_program_order() if same_order else first.in_dependence_order()
    return Verdict(command.run("verify", [original, second.in_total_order()])[0])


def _scatters(translation: Translation) -> frozenset[str]:
    return frozenset("/".join(map(str, path[:-1])) + "/" + translation.nodes[statement].name
                     for path, statement in translation.root.walk()
                     if statement.name.endswith(expansions.WRITE))


def _shared_steps(translation: Translation, other: Translation) -> list[tuple[object, ...]]:
    others = {path for path, _ in other.root.walk()}
    return [path for path, statement in translation.root.walk() if statement.is_step and path in others]


def _compare_arguments(first: Translation, second: Translation) -> None:
    """The notation has no place for an operator's other arguments, so the command cannot compare them."""
    twins = dict(second.root.walk())
    for path, statement in first.root.walk():
        twin = twins.get(path)
        if twin and twin.type == statement.type and twin.signature != statement.signature:
            raise command.Error(
                f"the programs cannot be compared: node '{statement.name}' has other arguments or "
                f"shapes in the second: {statement.signature}, and then {twin.signature}")
