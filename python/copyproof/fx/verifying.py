"""Holds two programs against each other."""
from __future__ import annotations

from torch.export import ExportedProgram
from torch.fx import GraphModule

from copyproof import command
from copyproof.fx import expansions
from copyproof.fx.comparing import require_same_calls, require_same_interface
from copyproof.fx.program import Program
from copyproof.fx.translation import CopySite, Translation
from copyproof.fx.translator import translate
from copyproof.reports import Verdict


def verify(before: Program, after: Program) -> Verdict:
    before, after = _in_form_of(after, before), _in_form_of(before, after)
    first = translate(before)
    second = translate(after, written=_scatters(first))
    require_same_interface(before, after)
    try:
        return _compare(first, second)
    except command.Error:
        # Without a copy that converts, a later view may fail or become a copy. The loss is the fault.
        lost = _lost_conversions(first, second)
        if not lost:
            raise
    whole = first.in_program_order()
    for site in reversed(lost):
        first.delete(site)
    return Verdict(command.run("verify", [whole, first.in_total_order()])[0])


def _lost_conversions(first: Translation, second: Translation) -> list[CopySite]:
    left = {path for path, _ in second.root.walk()}
    gone = {statement for path, statement in first.root.walk() if path not in left}
    return [site for site in first.copies.values()
            if site.statement in gone and "converts" in site.statement.clauses and site.source.geometry
            and site.result.geometry and site.source.geometry.type_key == site.result.geometry.type_key]


def _compare(first: Translation, second: Translation) -> Verdict:
    require_same_calls(first, second)
    # A pass may reorder independent steps, which the first graph must then leave unordered.
    same_order = _shared_steps(first, second) == _shared_steps(second, first)
    original = first.in_program_order() if same_order else first.in_dependence_order()
    return Verdict(command.run("verify", [original, second.in_total_order()])[0])


def _in_form_of(other: Program, program: Program) -> Program:
    """A module made from an export has the state as attributes, like optimize's, or else as inputs."""
    if isinstance(program, ExportedProgram) and isinstance(other, GraphModule):
        return program.module() if hasattr(other, "_in_spec") else program.graph_module
    return program


def _scatters(translation: Translation) -> frozenset[str]:
    return frozenset("/".join(map(str, path[:-1])) + "/" + translation.nodes[statement].name
                     for path, statement in translation.root.walk()
                     if statement.name.endswith(expansions.WRITE))


def _shared_steps(translation: Translation, other: Translation) -> list[tuple[object, ...]]:
    others = {path for path, _ in other.root.walk()}
    return [path for path, statement in translation.root.walk() if statement.is_step and path in others]
