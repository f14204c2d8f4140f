"""Writes a program as MLIR on tensors. Each operation's location is its name, which the pass hands on."""
from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from copyproof.mlir.settings import carried_slots
from copyproof.mlir.sites import MAIN, end_of, test_of
from copyproof.values.program import HALF, SIZE, Block, Program, Statement

MATRIX, ROWS = "!matrix", "!rows"
TYPES = [f"{MATRIX} = tensor<{SIZE}x{SIZE}xi32>", f"{ROWS} = tensor<{HALF}x{SIZE}xi32>"]
SAME, ROW_ABOVE = "(i, j)", f"((i + {SIZE - 1}) mod {SIZE}, j)"


def function_of(program: Program) -> Block:
    """A tensor cannot be assigned to, so what an input is given is one more result."""
    return replace(program.main, results=[*program.main.results, *program.assigned.values()])


def is_writable(program: Program, parameter: str) -> bool:
    return parameter in program.donated or parameter in program.assigned


def choices_in(block: Block) -> dict[str, str]:
    """The type of each selector and number of trips, by statement. They are the function's last arguments."""
    types = {"if": "i1", "while": "index"}
    return {each.name: types[each.kind] for each in block.walk() if each.kind in types}


def listed(items: Iterable[str]) -> str:
    return ", ".join(items)


def matrices(count: int) -> list[str]:
    return [MATRIX] * count


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def located(lines: list[str], name: str) -> list[str]:
    return [*lines[:-1], f'{lines[-1]} loc("{name}")']


def without_locations(module: str) -> str:
    return re.sub(r' loc\("\w+"\)', "", module)


def call(callee: str, block: Block, operands: list[str], choices: list[str]) -> str:
    types = listed([*matrices(len(operands)), *choices_in(block).values()])
    return (f"func.call @{callee}({listed(operands + choices)}) : "
            f"({types}) -> ({listed(matrices(len(block.results)))})")


def generic(source: str, index: str, destination: str, tensor: str, body: list[str]) -> list[str]:
    maps = listed(f"affine_map<(i, j) -> {each}>" for each in (index, SAME))
    return [f'linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel"]}}',
            f"    ins({source} : {tensor}) outs({destination} : {tensor}) {{",
            "^bb0(%in: i32, %out: i32):", *indented([*body, "linalg.yield %new : i32"]), f"}} -> {tensor}"]


def operator(statement: Statement, operands: list[str]) -> list[str]:
    a, b, c = (operands * 3)[:3]
    tensor = MATRIX if statement.rows == SIZE else ROWS
    empty = f"%{statement.name}_empty"
    rows = f"[{statement.row}, 0] [{HALF}, {SIZE}] [1, 1]"

    def binary(name: str, left: str, right: str, destination: str) -> list[str]:
        return [f"linalg.{name} ins({left}, {right} : {tensor}, {tensor}) "
                f"outs({destination} : {tensor}) -> {tensor}"]

    first, *rest = {
        "neg": generic(a, SAME, empty, tensor,
                       ["%zero = arith.constant 0 : i32", "%new = arith.subi %zero, %in : i32"]),
        "add": binary("add", a, b, empty),
        "transpose": [f"linalg.transpose ins({a} : {tensor}) outs({empty} : {tensor}) permutation = [1, 0]"],
        "view": [f"tensor.expand_shape {a} [[0], [1]] output_shape [{SIZE}, {SIZE}] "
                 f": {tensor} into {tensor}"],
        "slice": [f"tensor.extract_slice {a}{rows} : {MATRIX} to {ROWS}"],
        "accumulate": binary("add", a, b, a),
        "add_rolled": generic(b, ROW_ABOVE, a, tensor, ["%new = arith.addi %out, %in : i32"]),
        "add_product": binary("matmul", b, c, a),
        "update": [f"tensor.insert_slice {b} into {a}{rows} : {ROWS} into {MATRIX}"]}[statement.kind]
    is_pure = statement.kind in ("neg", "add", "transpose")
    start = located([f"{empty} = tensor.empty() : {tensor}"], statement.name) if is_pure else []
    return [*start, f"%{statement.name} = {first}", *rest]


class Printer:
    def __init__(self, loop: str) -> None:
        self.loop = loop
        self.functions: list[str] = []

    def function(self, head: str, name: str, block: Block, read_only: Iterable[str] = ()) -> None:
        marks = dict.fromkeys(read_only, " {bufferization.writable = false}")
        parameters = [f"%{each}: {MATRIX}{marks.get(each, '')}" for each in block.parameters]
        parameters += [f"%{each}_choice: {scalar}" for each, scalar in choices_in(block).items()]
        body = self.block(block, [f"%{each}" for each in block.parameters], "return", end_of(name))
        self.functions += [
            f"{head} @{name}({listed(parameters)}) -> ({listed(matrices(len(block.results)))}) {{",
            *body, "}"]

    def block(self, block: Block, arguments: list[str], terminator: str, end: str,
              counter: tuple[str, ...] = ()) -> list[str]:
        given = dict(zip(block.parameters, arguments))

        def values(names: list[str]) -> list[str]:
            return [given.get(name, f"%{name}") for name in names]

        lines: list[str] = []
        for statement in block.statements:
            operands = values(statement.operands)
            if statement.kind == "while":
                carried = carried_slots(statement.bodies[0], self.loop)
                given |= {each: operands[k] for k, each in enumerate(statement.results) if k not in carried}
                text = self.repetition(statement, operands, carried)
            else:
                text = (self.wrapper if statement.bodies else operator)(statement, operands)
            lines += located(text, statement.name)
        types = listed([*("index" for _ in counter), *matrices(len(block.results))])
        lines += located([f"{terminator} {listed([*counter, *values(block.results)])} : {types}"], end)
        return indented(lines)

    def wrapper(self, statement: Statement, operands: list[str]) -> list[str]:
        name, body = statement.name, statement.bodies[0]
        results = listed(f"%{each}" for each in statement.results)
        if statement.kind == "call":
            self.function("func.func private", name, body)
            choices = [f"%{each}_choice" for each in choices_in(body)]
            return [f"{results} = {call(name, body, operands, choices)}"]
        then, otherwise = (self.block(each, operands, "scf.yield", end_of(name, k))
                           for k, each in enumerate(statement.bodies))
        types = listed(matrices(len(statement.results)))
        return [f"{results} = scf.if %{name}_choice -> ({types}) {{", *then, "} else {", *otherwise, "}"]

    def repetition(self, statement: Statement, operands: list[str], carried: list[int]) -> list[str]:
        name, body = statement.name, statement.bodies[0]
        arguments = [f"%{each}" if k in carried else operands[k] for k, each in enumerate(body.parameters)]
        body = replace(body, results=[body.results[k] for k in carried])
        slots, types = [arguments[k] for k in carried], listed(matrices(len(carried)))
        results = listed(f"%{statement.results[k]}" for k in carried)
        starts = listed(f"{arguments[k]} = {operands[k]}" for k in carried)
        trip, constants = f"%{name}_trip", [f"%{name}_c{k} = arith.constant {k} : index" for k in (0, 1)]
        if self.loop.startswith("for"):
            return [*constants,
                    f"{results} = scf.for {trip} = %{name}_c0 to %{name}_choice step %{name}_c1 "
                    f"iter_args({starts}) -> ({types}) {{",
                    *self.block(body, arguments, "scf.yield", end_of(name)), "}"]
        test = [f"%{name}_more = arith.cmpi ult, {trip}, %{name}_choice : index",
                f"scf.condition(%{name}_more) {trip}, {listed(slots)} : index, {types}"]
        return [*constants,
                f"%{name}_trips, {results} = scf.while ({trip} = %{name}_c0, {starts}) "
                f": (index, {types}) -> (index, {types}) {{",
                *indented(located(test, test_of(name))), "} do {",
                f"^bb0({trip}: index, {listed(f'{slot}: {MATRIX}' for slot in slots)}):",
                f"  %{name}_next = arith.addi {trip}, %{name}_c1 : index",
                *self.block(body, arguments, "scf.yield", end_of(name), (f"%{name}_next",)), "}"]


def module_of(program: Program, loop: str) -> str:
    printer = Printer(loop)
    read_only = [each for each in program.main.parameters if not is_writable(program, each)]
    printer.function("func.func", MAIN, function_of(program), read_only)
    return "".join(f"{line}\n" for line in TYPES + printer.functions)
