"""Programs with value semantics: a name stands for a matrix that never changes."""
from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

SIZE = 4  # A whole tensor is int32[SIZE, SIZE],
HALF = 2  # and a slice has so many of its rows.

# The writers may be done in the place of operand 0. values/evaluating.py says what each kind computes.
Kind = Literal["neg", "add", "transpose", "view", "slice", "accumulate", "add_rolled", "add_product",
               "update", "call", "if", "while"]
WRITERS: frozenset[Kind] = frozenset({"accumulate", "add_rolled", "add_product", "update"})


class OutsideContract(Exception):
    """The graph is no program, or one that this compiler would never be given."""


@dataclass
class Statement:
    kind: Kind
    name: str  # Unique in the program, as each value is. Both are lower-case identifiers.
    operands: list[str]
    results: list[str]
    rows: int = SIZE  # Of each result.
    row: int = 0  # Where a slice or an update starts.
    # A call's or a loop's body, or then and else. The selector and the number of trips come with a scenario.
    bodies: list[Block] = field(default_factory=list)


@dataclass
class Block:
    """It sees only its parameters, one for each operand of its statement. Those and its results are whole."""

    parameters: list[str]
    statements: list[Statement]
    results: list[str]

    def walk(self) -> Iterator[Statement]:
        for statement in self.statements:
            yield statement
            for body in statement.bodies:
                yield from body.walk()


@dataclass
class Program:
    main: Block
    assigned: dict[str, str]  # The value that an input is given at the very end. Outputs are taken before.
    donated: frozenset[str]  # Inputs that the caller does not look at again. None of them is assigned.

    @property
    def choices(self) -> list[Statement]:
        """The branches and loops."""
        return [each for each in self.main.walk() if each.kind in ("if", "while")]

    @property
    def varying_choices(self) -> list[Statement]:
        """Those that a scenario may make anew after a loop's first trip, for a compiler that lets it."""
        return []


def without_dead_code(block: Block, also_needed: frozenset[str] = frozenset()) -> Block:
    """A compiler may drop a read that leads nowhere, which the obligations would count."""
    needed = {*block.results, *also_needed}
    live: list[Statement] = []
    for statement in reversed(block.statements):
        if needed.intersection(statement.results):
            needed.update(statement.operands)
            live.append(replace(statement, bodies=[without_dead_code(body) for body in statement.bodies]))
    return replace(block, statements=live[::-1])
