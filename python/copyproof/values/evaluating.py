"""What a program must compute. Integers wrap at 32 bits, so every compiler can agree to the bit."""
from __future__ import annotations

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass, field

from copyproof.values.program import HALF, SIZE, Block, Program, Statement

Matrix = list[list[int]]
MOST_SCENARIOS = 12
VARYING_SCENARIOS = 100
TRIPS = (2, 1, 3, 0)


@dataclass(frozen=True)
class Scenario:
    inputs: list[Matrix]
    # By the name of a branch, which takes its first body if it is 1; or of a loop, for its trips.
    choices: dict[str, int]
    later: dict[str, int] = field(default_factory=dict)  # What holds instead after a loop's first trip.


@dataclass(frozen=True)
class Ending:
    outputs: list[Matrix]
    inputs: dict[str, Matrix]  # Those that are not donated, by name.


def scenarios(program: Program) -> list[Scenario]:
    """The same ones each time: every combination of choices, or a sample of them."""
    draw = random.Random(0)
    inputs = [[[draw.randrange(1, 100) for _ in range(SIZE)] for _ in range(SIZE)]
              for _ in program.main.parameters]
    names = [each.name for each in program.choices]
    options = [TRIPS if each.kind == "while" else (1, 0) for each in program.choices]
    combinations = list(itertools.islice(itertools.product(*options), MOST_SCENARIOS + 1))
    if len(combinations) > MOST_SCENARIOS:
        combinations[1:] = [tuple(map(draw.choice, options)) for _ in range(MOST_SCENARIOS - 1)]
    varying = [each.name for each in program.varying_choices]

    def drawn(wanted: list[str]) -> dict[str, int]:
        return {name: draw.choice(each) for name, each in zip(names, options) if name in wanted}

    return [Scenario(inputs, dict(zip(names, each))) for each in combinations] + \
        [Scenario(inputs, drawn(names), drawn(varying)) for _ in range(VARYING_SCENARIOS if varying else 0)]


def matrix(rows: int, element: Callable[[int, int], int]) -> Matrix:
    return [[(element(i, j) + 2**31) % 2**32 - 2**31 for j in range(SIZE)] for i in range(rows)]


def computed(statement: Statement, operands: list[Matrix]) -> Matrix:
    a, b, c = (operands * 3)[:3]
    row = statement.row
    elements: dict[str, Callable[[int, int], int]] = {
        "neg": lambda i, j: -a[i][j],
        "add": lambda i, j: a[i][j] + b[i][j],
        "transpose": lambda i, j: a[j][i],
        "view": lambda i, j: a[i][j],
        "slice": lambda i, j: a[row + i][j],
        "accumulate": lambda i, j: a[i][j] + b[i][j],
        "add_rolled": lambda i, j: a[i][j] + b[(i - 1) % SIZE][j],
        "add_product": lambda i, j: a[i][j] + sum(b[i][k] * c[k][j] for k in range(SIZE)),
        "update": lambda i, j: b[i - row][j] if row <= i < row + HALF else a[i][j]}
    return matrix(statement.rows, elements[statement.kind])


def values_in(block: Block, arguments: list[Matrix], choices: dict[str, int],
              later: dict[str, int]) -> dict[str, Matrix]:
    def through(body: Block, operands: list[Matrix], trip: int = 0) -> list[Matrix]:
        inner = values_in(body, operands, choices | later if trip else choices, later)
        return [inner[name] for name in body.results]

    values = dict(zip(block.parameters, arguments))
    for statement in block.statements:
        results = [values[name] for name in statement.operands]
        if statement.kind == "while":
            for trip in range(choices[statement.name]):
                results = through(statement.bodies[0], results, trip)
        elif statement.bodies:
            results = through(statement.bodies[1 - choices.get(statement.name, 1)], results)
        else:
            results = [computed(statement, results)]
        values |= zip(statement.results, results)
    return values


def expected(program: Program, scenario: Scenario) -> Ending:
    values = values_in(program.main, scenario.inputs, scenario.choices, scenario.later)
    return Ending([values[name] for name in program.main.results],
                  {name: values[program.assigned.get(name, name)]
                   for name in program.main.parameters if name not in program.donated})


def difference(right: Ending, seen: Ending) -> str | None:
    """The first wrong element, in words."""
    pairs = [(f"output {k}", *pair) for k, pair in enumerate(zip(right.outputs, seen.outputs, strict=True))]
    pairs += [(f"input {name}", value, seen.inputs[name]) for name, value in right.inputs.items()]
    for place, wanted, got in pairs:
        for i, j in itertools.product(range(SIZE), repeat=2):
            if wanted[i][j] != got[i][j]:
                return f"{place} has {got[i][j]} at [{i}, {j}], and should have {wanted[i][j]}"
    return None
