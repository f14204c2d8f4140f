"""Finds where the pass put copies, by following the program through the bufferized code.

The code must be the program itself, in its order, with copies right before and after its operations. Each
operand must be the buffer that holds the program's operand, or a new one. All else is an error.
"""
from __future__ import annotations

from collections import deque

from copyproof.mlir.ir import NotUnderstood, Operation, Region, functions_in
from copyproof.mlir.printing import function_of
from copyproof.mlir.settings import carried_slots
from copyproof.mlir.sites import MAIN, Copies, end_of, operand_site, result_site, test_of
from copyproof.values.program import HALF, SIZE, Block, Kind, Program, Statement

# The operation of each kind of statement, and which of the statement's operands each of its own is. None is
# the buffer for a new result.
FORMS: dict[Kind, tuple[str, list[int | None]]] = {
    "neg": ("linalg.generic", [0, None]), "add": ("linalg.add", [0, 1, None]),
    "transpose": ("linalg.transpose", [0, None]), "view": ("memref.expand_shape", [0]),
    "slice": ("memref.subview", [0]), "add_rolled": ("linalg.generic", [1, 0]),
    "add_product": ("linalg.matmul", [1, 2, 0])}


class Cursor:
    """Goes through the operations of a region, but for those on scalars."""

    def __init__(self, region: Region) -> None:
        self.operations = deque(each for each in region.operations if not each.type.startswith("arith."))
        self.name = ""
        self.unused: dict[str, str | None] = {}  # The new buffers of this name, and what each is a copy of.

    def is_at(self, *types: str) -> bool:
        return bool(self.operations) and self.operations[0].name == self.name and \
            self.operations[0].type in types

    def take(self, *types: str) -> Operation:
        if not self.is_at(*types):
            seen = f"{self.operations[0].type} of '{self.operations[0].name}'" if self.operations else "none"
            raise NotUnderstood(f"the next operation should be {types[0]} of '{self.name}', and is {seen}")
        return self.operations.popleft()

    def take_new_buffers(self, name: str) -> None:
        if self.unused:
            raise NotUnderstood(f"'{self.name}' has a new buffer that is none of its operands or results")
        self.name = name
        while self.is_at("memref.alloc"):
            buffer = self.take("memref.alloc").results[0]
            filled = self.is_at("memref.copy") and self.operations[0].operands[1] == buffer
            self.unused[buffer] = self.take("memref.copy").operands[0] if filled else None

    def take_rows(self, statement: Statement) -> Operation:
        view = self.take("memref.subview")
        rows = (f"static_offsets = array<i64: {statement.row}, 0>, "
                f"static_sizes = array<i64: {HALF}, {SIZE}>, static_strides = array<i64: 1, 1>")
        if rows not in view.properties:
            raise NotUnderstood(f"'{self.name}' takes other rows")
        return view

    def claim_empty(self, buffer: str) -> bool:
        """Whether it is new, and holds nothing yet."""
        if self.unused.get(buffer, buffer) is not None:
            return False
        del self.unused[buffer]
        return True


class Follower:
    def __init__(self, functions: dict[str, Region], loop: str) -> None:
        self.loop = loop
        self.functions = functions
        self.copies: Copies = {}

    def function(self, name: str, block: Block) -> None:
        if name not in self.functions:
            raise NotUnderstood(f"there is no @{name}")
        self.block(block, self.functions[name], self.functions[name].arguments, end_of(name))

    def block(self, block: Block, region: Region, arguments: list[str], end: str,
              carried: list[int] | None = None) -> None:
        """A loop's terminator has only the results that it carries, after any scalars."""
        followers = {"call": self.call, "if": self.branch, "while": self.repetition,
                     "update": self.update, "accumulate": self.accumulation}
        buffers = dict(zip(block.parameters, arguments))
        cursor = Cursor(region)
        for statement in block.statements:
            cursor.take_new_buffers(statement.name)
            follow = followers.get(statement.kind, self.operator)
            results = follow(statement, cursor, [buffers[name] for name in statement.operands])
            buffers |= zip(statement.results, self.results(cursor, results), strict=True)
        cursor.take_new_buffers(end)
        terminator = cursor.take("func.return", "scf.yield", "scf.condition")
        seen = terminator.operands[-len(carried):] if carried else terminator.operands
        self.operands(cursor, seen, [buffers[name] for name in block.results], carried)
        cursor.take_new_buffers("")

    def operands(self, cursor: Cursor, seen: list[str], wanted: list[str],
                 carried: list[int] | None = None) -> None:
        places = carried or range(len(wanted))
        if len(seen) != len(places):
            raise NotUnderstood(f"'{cursor.name}' has {len(seen)} buffers for {len(places)} tensors")
        for k, buffer in zip(places, seen):
            if buffer == wanted[k]:
                continue
            if buffer not in cursor.unused or cursor.unused[buffer] not in (wanted[k], None):
                raise NotUnderstood(f"operand {k} of '{cursor.name}' is another tensor's buffer")
            self.copies[operand_site(cursor.name, k)] = cursor.unused.pop(buffer) is not None

    def results(self, cursor: Cursor, made: list[str]) -> list[str]:
        """The buffers that stand for them from here on."""
        cursor.take_new_buffers(cursor.name)
        buffers = list(made)
        for buffer, source in list(cursor.unused.items()):
            if source in buffers or (source is None and len(made) == 1 and buffers == made):
                k = buffers.index(source) if source else 0
                self.copies[result_site(cursor.name, k)] = cursor.unused.pop(buffer) is not None
                buffers[k] = buffer
        return buffers

    def operator(self, statement: Statement, cursor: Cursor, wanted: list[str]) -> list[str]:
        form, places = FORMS[statement.kind]
        operation = cursor.take_rows(statement) if statement.kind == "slice" else cursor.take(form)
        seen = dict(zip(places, operation.operands, strict=True))
        if None in seen and not cursor.claim_empty(seen[None]):
            raise NotUnderstood(f"the result of '{cursor.name}' has no buffer of its own")
        self.operands(cursor, [seen[k] for k in range(len(wanted))], wanted)
        return operation.results or operation.operands[-1:]

    def update(self, statement: Statement, cursor: Cursor, wanted: list[str]) -> list[str]:
        rows = cursor.take_rows(statement)
        source, destination = cursor.take("memref.copy").operands
        if destination != rows.results[0]:
            raise NotUnderstood(f"'{cursor.name}' does not copy into its rows")
        self.operands(cursor, [rows.operands[0], source], wanted)
        return rows.operands

    def accumulation(self, statement: Statement, cursor: Cursor, wanted: list[str]) -> list[str]:
        """Its `outs` is only written. To add into a new buffer is to copy operand 0, and add to the copy."""
        left, right, destination = cursor.take("linalg.add").operands
        self.operands(cursor, [left, right], wanted)
        if cursor.claim_empty(destination):
            self.copies.setdefault(operand_site(cursor.name, 0), True)
        elif destination != left:
            raise NotUnderstood(f"'{cursor.name}' writes neither its operand nor a new buffer")
        return [destination]

    def call(self, statement: Statement, cursor: Cursor, wanted: list[str]) -> list[str]:
        operation = cursor.take("func.call")
        if operation.properties != f"callee = @{statement.name}":
            raise NotUnderstood(f"'{statement.name}' has {operation.properties}")
        self.operands(cursor, operation.operands[:len(wanted)], wanted)
        self.function(statement.name, statement.bodies[0])
        return operation.results

    def branch(self, statement: Statement, cursor: Cursor, wanted: list[str]) -> list[str]:
        operation = cursor.take("scf.if")
        for k, (body, region) in enumerate(zip(statement.bodies, operation.regions, strict=True)):
            self.block(body, region, wanted, end_of(statement.name, k))
        return operation.results

    def repetition(self, statement: Statement, cursor: Cursor, wanted: list[str]) -> list[str]:
        name, body = statement.name, statement.bodies[0]
        carried = carried_slots(body, self.loop)

        def with_captured(buffers: list[str]) -> list[str]:
            slots = dict(zip(carried, buffers[-len(carried):], strict=True))
            return [slots.get(k, outside) for k, outside in enumerate(wanted)]

        operation = cursor.take("scf.for", "scf.while")
        self.operands(cursor, operation.operands[-len(carried):], wanted, carried)
        *tests, trip = operation.regions
        for test in tests:
            forwarding = Block(body.parameters, [], body.parameters)
            self.block(forwarding, test, with_captured(test.arguments), test_of(name), carried)
        self.block(body, trip, with_captured(trip.arguments), end_of(name), carried)
        return with_captured(operation.results)


def copies_in(module: str, program: Program, loop: str) -> Copies:
    follower = Follower(functions_in(module), loop)
    follower.function(MAIN, function_of(program))
    return follower.copies
