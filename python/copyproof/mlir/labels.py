"""Names the known causes, so that listing them as known hides no other fault near a call or a loop."""
from __future__ import annotations

from collections import defaultdict
from itertools import permutations

from copyproof.mlir.sites import Copies, end_of, operand_site, result_site, test_of
from copyproof.values.program import WRITERS, Block, Program, Statement

# Where both fit the later wins, since a loop may only be yielding the two results of a call.
LABELS = {"while": "aliased-loop-slots", "call": "aliased-call-results"}


def slots_of(body: Block) -> list[str]:
    return [f"{each}_slot" for each in body.parameters]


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
            slots = slots_of(body)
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
    """By site, for each write in place to a buffer that a body may have handed out twice."""
    sources = sources_in(program, copies)

    def upstream(value: str, up_to: list[str]) -> set[str]:
        found, waiting = set(), [value]
        while waiting:
            if (each := waiting.pop()) not in found:
                found.add(each)
                waiting += [] if each in up_to else sources[each]
        return found

    def handed_out_twice(statement: Statement) -> set[str]:
        body = statement.bodies[0]
        takers = slots_of(body) if statement.kind == "while" else statement.results
        origins = {taker: upstream(result, body.parameters)
                   for k, (taker, result) in enumerate(zip(takers, body.results))
                   if all(operand_site(each(statement.name), k) not in copies for each in (end_of, test_of))}
        return {a for a, b in permutations(origins, 2) if origins[a] & origins[b]}

    statements = list(program.main.walk())
    writes = {operand_site(each.name, 0): upstream(each.operands[0], []) for each in statements
              if each.kind in WRITERS and operand_site(each.name, 0) not in copies}
    labels: dict[str, str] = {}
    for kind, label in LABELS.items():
        aliased = {value for each in statements if each.kind == kind for value in handed_out_twice(each)}
        labels |= {site: label for site, origins in writes.items() if origins & aliased}
    return labels
