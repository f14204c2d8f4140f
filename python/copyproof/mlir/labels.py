"""Names the one known cause, so that listing it as known hides no other fault near a call."""
from __future__ import annotations

from collections import defaultdict

from copyproof.mlir.sites import Copies, end_of, operand_site, result_site, test_of
from copyproof.values.program import WRITERS, Program

ALIASED_RESULTS = "aliased-call-results"


def sources_in(program: Program, copies: Copies) -> dict[str, list[str]]:
    """For each value, those whose buffer it may take over."""
    sources: dict[str, list[str]] = defaultdict(list)

    def link(takers: list[str], operation: str, operands: list[str]) -> None:
        for k, (taker, operand) in enumerate(zip(takers, operands)):
            if operand_site(operation, k) not in copies:
                sources[taker].append(operand)

    for statement in program.main.walk():
        name = statement.name
        made = [result_site(name, k) for k in range(len(statement.results))]
        if statement.kind == "while":
            body = statement.bodies[0]
            slots = [f"{each}_slot" for each in body.parameters]
            link(slots, name, statement.operands)
            link(slots, end_of(name), body.results)
            link(body.parameters, test_of(name), slots)
            link(made, test_of(name), slots)
        elif statement.kind in WRITERS or statement.kind in ("view", "slice"):
            link(made, name, statement.operands)
        else:
            for k, body in enumerate(statement.bodies):
                link(body.parameters, name, statement.operands)
                link(made, end_of(name, k), body.results)
        sources |= {result: [site] for result, site in zip(statement.results, made) if site not in copies}
    return sources


def labels_of(program: Program, copies: Copies) -> dict[str, str]:
    """By site, for each write in place to what may be two results of one call."""
    sources = sources_in(program, copies)

    def upstream(value: str, up_to: list[str]) -> set[str]:
        found, waiting = set(), [value]
        while waiting:
            if (each := waiting.pop()) not in found:
                found.add(each)
                waiting += [] if each in up_to else sources[each]
        return found

    aliased = set()
    for call in (each for each in program.main.walk() if each.kind == "call"):
        results = {each: upstream(each, call.bodies[0].parameters) for each in call.results}
        aliased |= {a for a in results for b in results if a != b and results[a] & results[b]}
    return {operand_site(each.name, 0): ALIASED_RESULTS for each in program.main.walk()
            if each.kind in WRITERS and operand_site(each.name, 0) not in copies
            and aliased & upstream(each.operands[0], [])}
