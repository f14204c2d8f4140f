"""The pass sees one straight graph, so a program is given to it as one path through its bodies."""
from __future__ import annotations

from dataclasses import replace

from copyproof.values.program import Block, OutsideContract, Program, Statement, without_dead_code
from copyproof.values.reading import read_program

TRIPS = 2
MOST_STEPS = 400


class Flattener:
    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self.steps = 0

    def inline(self, block: Block, arguments: list[str]) -> dict[str, str]:
        """The new name of each value of the block."""
        names = dict(zip(block.parameters, arguments))
        for statement in block.statements:
            self.steps += 1
            if self.steps > MOST_STEPS:
                raise OutsideContract(f"it has over {MOST_STEPS} statements once its loops are unrolled")
            values = [names[each] for each in statement.operands]
            if statement.bodies:
                body = max(statement.bodies, key=lambda each: len(list(each.walk())))
                for _ in range(TRIPS if statement.kind == "while" else 1):
                    inner = self.inline(body, values)
                    values = [inner[each] for each in body.results]
            else:
                name = f"v{len(self.statements)}"
                self.statements.append(replace(statement, name=name, operands=values, results=[name]))
                values = [name]
            names |= zip(statement.results, values)
        return names


def read_flat_program(text: str) -> Program:
    """Each branch takes its longer body, and each loop makes TRIPS trips."""
    program = read_program(text)
    flattener = Flattener()
    inputs = program.main.parameters
    names = flattener.inline(program.main, inputs)
    assigned = {name: names[value] for name, value in program.assigned.items() if names[value] != name}
    main = Block(inputs, flattener.statements, [names[each] for each in program.main.results])
    if not main.results and not assigned:
        raise OutsideContract("it has neither an output nor an assignment")
    # The pass knows no donation, so it must leave such an input as it was.
    return Program(without_dead_code(main, frozenset(assigned.values())), assigned, frozenset())
