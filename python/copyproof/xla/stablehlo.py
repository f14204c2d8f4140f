"""Writes a program in StableHLO.

`main` takes the inputs, a number for each branch and loop, and another for each that lies in a loop, which
holds after the first trip. It returns the outputs, and then the values that are assigned to inputs.
"""
from __future__ import annotations

from collections.abc import Iterable

from copyproof.values.program import HALF, SIZE, Block, Program, Statement

SCALAR = "tensor<i32>"
CHOICE, LATER = "_choice", "_later"  # They follow the name of a branch or a loop.


def matrix(rows: int = SIZE) -> str:
    return f"tensor<{rows}x{SIZE}xi32>"


def results_of(program: Program) -> list[str]:
    return [*program.main.results, *program.assigned.values()]


def aliased_results(program: Program) -> dict[str, int]:
    """The result that shares each input's buffer. Donated inputs take the outputs in order, as in jax.jit."""
    outputs = len(program.main.results)
    donated = [name for name in program.main.parameters if name in program.donated]
    return dict(zip(donated, range(outputs))) | {name: outputs + k for k, name in enumerate(program.assigned)}


def joined(words: Iterable[str]) -> str:
    return ", ".join(words)


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


class Writer:
    """Writes one function or region, and adds the functions that it calls to `functions`."""

    def __init__(self, functions: list[str], values: dict[str, str], types: dict[str, str]) -> None:
        self.functions = functions
        self.values = values  # In the text, by their names in the program.
        self.types = types  # Of all values in the text so far.
        self.lines: list[str] = []

    def fresh(self, *types: str) -> list[str]:
        names = [f"%{len(self.types) + k}" for k in range(len(types))]
        self.types.update(zip(names, types))
        return names

    def typed(self, values: list[str]) -> str:
        return joined(self.types[each] for each in values)

    def emit(self, operation: str, operands: list[str], result: str, attributes: str = "") -> str:
        [name] = self.fresh(result)
        self.lines.append(f"{name} = stablehlo.{operation} {joined(operands)}{attributes} : "
                          f"({self.typed(operands)}) -> {result}")
        return name

    def constant(self, value: int) -> str:
        [name] = self.fresh(SCALAR)
        self.lines.append(f"{name} = stablehlo.constant dense<{value}> : {SCALAR}")
        return name

    def rows(self, whole: str, first: int, count: int) -> str:
        return self.emit("slice", [whole], matrix(count), f" [{first}:{first + count}, 0:{SIZE}]")

    def updated(self, whole: str, rows: str, first: int) -> str:
        return self.emit("dynamic_update_slice", [whole, rows, self.constant(first), self.constant(0)],
                         self.types[whole])

    def transposed(self, whole: str) -> str:
        # By way of a third dimension, or XLA would never see a reshape: two in a row are folded away.
        cube = f"tensor<1x{SIZE}x{SIZE}xi32>"
        turned = self.emit("transpose", [self.emit("reshape", [whole], cube)], cube, ", dims = [0, 2, 1]")
        return self.emit("reshape", [turned], matrix())

    def added(self, a: str, b: str) -> str:
        return self.emit("add", [a, b], self.types[a])

    def computed(self, statement: Statement, operands: list[str]) -> str:
        a, b, c = (operands * 3)[:3]
        match statement.kind:
            case "neg":
                return self.emit("negate", [a], self.types[a])
            case "add":
                return self.added(a, b)
            case "transpose":
                return self.transposed(a)
            case "view":  # StableHLO has none.
                return a
            case "slice":
                return self.rows(a, statement.row, HALF)
            case "update":
                return self.updated(a, b, statement.row)
            # XLA must do an update in place, so each writer ends in one.
            case "accumulate":
                return self.updated(a, self.added(a, b), 0)
            case "add_product":
                product = self.emit("dot_general", [b, c], matrix(), ", contracting_dims = [1] x [0]")
                return self.updated(a, self.added(a, product), 0)
            case "add_rolled":
                a = self.updated(a, self.added(self.rows(a, 0, 1), self.rows(b, SIZE - 1, 1)), 0)
                return self.updated(a, self.added(self.rows(a, 1, SIZE - 1), self.rows(b, 0, SIZE - 1)), 1)
        raise AssertionError(statement.kind)

    def inner(self, block: Block, values: Iterable[tuple[str, str]]) -> Writer:
        writer = Writer(self.functions, self.values | dict(values), self.types)
        for statement in block.statements:
            writer.write(statement)
        return writer

    def ended(self, dialect: str, results: list[str]) -> list[str]:
        return indented([*self.lines, f"{dialect}.return {joined(results)} : {self.typed(results)}"])

    def named(self, names: list[str]) -> list[str]:
        return [self.values[name] for name in names]

    def choices_in(self, block: Block, *suffixes: str) -> list[str]:
        names = (each.name + suffix for suffix in suffixes for each in block.walk())
        return [name for name in names if name in self.values]

    def function(self, name: str, block: Block, choices: list[str], results: list[str],
                 aliases: dict[str, int]) -> None:
        arguments = {each: f"%{each}" for each in block.parameters + choices}
        self.types |= {text: SCALAR if each in choices else matrix() for each, text in arguments.items()}
        marks = {f"%{each}": f" {{tf.aliasing_output = {k} : i32}}" for each, k in aliases.items()}
        header = joined(f"{each}: {self.types[each]}{marks.get(each, '')}" for each in arguments.values())
        body = self.inner(block, arguments.items())
        self.functions += [f"func.func {name}({header}) -> ({joined(matrix() for _ in results)}) {{",
                           *body.ended("func", body.named(results)), "}"]

    def write(self, statement: Statement) -> None:
        operands = self.named(statement.operands)
        if not statement.bodies:
            self.values[statement.results[0]] = self.computed(statement, operands)
            return
        results = self.fresh(*(matrix() for _ in statement.results))
        self.values.update(zip(statement.results, results))
        write = {"call": self.write_call, "if": self.write_branch, "while": self.write_loop}[statement.kind]
        write(statement, operands, results)

    def write_call(self, statement: Statement, operands: list[str], results: list[str]) -> None:
        [body] = statement.bodies
        choices = self.choices_in(body, CHOICE, LATER)
        self.function(f"private @{statement.name}", body, choices, body.results, {})
        operands = operands + self.named(choices)
        self.lines.append(f"{joined(results)} = func.call @{statement.name}({joined(operands)}) : "
                          f"({self.typed(operands)}) -> ({self.typed(results)})")

    def write_branch(self, statement: Statement, operands: list[str], results: list[str]) -> None:
        self.lines.append(f'{joined(results)} = "stablehlo.case"({self.values[statement.name + CHOICE]}) ({{')
        ends = ["}, {", f"}}) : ({SCALAR}) -> ({self.typed(results)})"]
        for block, end in zip(reversed(statement.bodies), ends):
            body = self.inner(block, zip(block.parameters, operands))
            self.lines += [*body.ended("stablehlo", body.named(block.results)), end]

    def write_loop(self, statement: Statement, operands: list[str], results: list[str]) -> None:
        [block] = statement.bodies
        choices = self.choices_in(block, CHOICE)
        starts = [self.values[statement.name + CHOICE], *self.named(choices), *operands]
        trips_left, *slots = self.fresh(*(self.types[each] for each in starts))
        test = self.inner(Block([], [], []), [])
        goes_on = test.emit("compare GT,", [trips_left, test.constant(0)], "tensor<i1>")
        body = self.inner(block, zip(choices + block.parameters, slots))
        carried = [body.added(trips_left, body.constant(-1)),
                   *body.named(self.choices_in(block, LATER) + block.results)]
        bindings = joined(map("{} = {}".format, [trips_left, *slots], starts))
        results = self.fresh(SCALAR, *(SCALAR for _ in choices)) + results
        self.lines += [f"{joined(results)} = stablehlo.while({bindings}) : "
                       f"{self.typed(carried)} cond {{", *test.ended("stablehlo", [goes_on]),
                       "} do {", *body.ended("stablehlo", carried), "}"]


def stablehlo(program: Program) -> str:
    functions: list[str] = []
    choices = [each.name + CHOICE for each in program.choices] + \
        [each.name + LATER for each in program.varying_choices]
    Writer(functions, {}, {}).function("@main", program.main, choices, results_of(program),
                                       aliased_results(program))
    return "".join(f"{line}\n" for line in functions)
