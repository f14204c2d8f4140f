"""Finds where the pass put copies, by following the program through the bufferized code.

The code must be the program itself, in its order, with copies right before and after its operations. Each
operand must be the buffer that holds the program's operand, or a new one. All else is an error.
"""
from __future__ import annotations

from collections import deque

from copyproof.mlir.ir import NotUnderstood, Operation, Region, functions_in
from copyproof.mlir.printing import function_of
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
    def __init__(self, functions: dict[str, Region]) -> None:
        self.functions = functions
        self.copies: Copies = {}

    def function(self, name: str, block: Block) -> None:
        if name not in self.functions:
            raise NotUnderstood(f"there is no @{name}")
        self.block(block, self.functions[name], self.functions[name].arguments, end_of(name))

    def block(self, block: Block, region: Region, arguments: list[str], end: str, scalars: int = 0) -> None:
        """Its terminator has so many scalars before the block's results."""
        buffers = dict(zip(block.parameters, arguments))
        cursor = Cursor(region)
        for statement in block.statements:
            cursor.take_new_buffers(statement.name)
            follow = self.wrapper if statement.bodies else self.operator
            results = follow(statement, cursor, [buffers[name] for name in statement.operands])
            buffers |= zip(statement.results, self.results(cursor, results), strict=True)
        cursor.take_new_buffers(end)
        terminator = cursor.take("func.return", "scf.yield", "scf.condition")
        self.operands(cursor, terminator.operands[scalars:], [buffers[name] for name in block.results])
        cursor.take_new_buffers("")

    def operands(self, cursor: Cursor, seen: list[str], wanted: list[str]) -> None:
        if len(seen) != len(wanted):
            raise NotUnderstood(f"'{cursor.name}' has {len(seen)} buffers for {len(wanted)} tensors")
        for k, (buffer, source) in enumerate(zip(seen, wanted)):
            if buffer == source:
                continue
            if buffer not in cursor.unused or cursor.unused[buffer] not in (source, None):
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
        if statement.kind == "update":
            rows = cursor.take_rows(statement)
            source, destination = cursor.take("memref.copy").operands
            if destination != rows.results[0]:
                raise NotUnderstood(f"'{cursor.name}' does not copy into its rows")
            self.operands(cursor, [rows.operands[0], source], wanted)
            return rows.operands
        if statement.kind == "accumulate":
            return self.accumulation(cursor, wanted)
        form, places = FORMS[statement.kind]
        operation = cursor.take_rows(statement) if statement.kind == "slice" else cursor.take(form)
        seen = dict(zip(places, operation.operands, strict=True))
        if None in seen and not cursor.claim_empty(seen[None]):
            raise NotUnderstood(f"the result of '{cursor.name}' has no buffer of its own")
        self.operands(cursor, [seen[k] for k in range(len(wanted))], wanted)
        return operation.results or operation.operands[-1:]

    def accumulation(self, cursor: Cursor, wanted: list[str]) -> list[str]:
        """Its `outs` is only written. To add into a new buffer is to copy operand 0, and add to the copy."""
        left, right, destination = cursor.take("linalg.add").operands
        self.operands(cursor, [left, right], wanted)
        if cursor.claim_empty(destination):
            self.copies.setdefault(operand_site(cursor.name, 0), True)
        elif destination != left:
            raise NotUnderstood(f"'{cursor.name}' writes neither its operand nor a new buffer")
        return [destination]

    def wrapper(self, statement: Statement, cursor: Cursor, wanted: list[str]) -> list[str]:
        name, body = statement.name, statement.bodies[0]
        if statement.kind == "call":
            operation = cursor.take("func.call")
            if operation.properties != f"callee = @{name}":
                raise NotUnderstood(f"'{name}' has {operation.properties}")
            self.operands(cursor, operation.operands[:len(wanted)], wanted)
            self.function(name, body)
        elif statement.kind == "if":
            operation = cursor.take("scf.if")
            for k, (branch, region) in enumerate(zip(statement.bodies, operation.regions, strict=True)):
                self.block(branch, region, wanted, end_of(name, k))
        elif cursor.is_at("scf.for"):
            operation = cursor.take("scf.for")
            self.operands(cursor, operation.operands[3:], wanted)  # After the bounds and the step.
            self.block(body, operation.regions[0], operation.regions[0].arguments[1:], end_of(name))
        else:
            operation = cursor.take("scf.while")  # Its slot 0 counts the trips.
            test, trip = operation.regions
            self.operands(cursor, operation.operands[1:], wanted)
            forwarding = Block(body.parameters, [], body.parameters)
            self.block(forwarding, test, test.arguments[1:], test_of(name), 2)
            self.block(body, trip, trip.arguments[1:], end_of(name), 1)
            return operation.results[1:]
        return operation.results


def copies_in(module: str, program: Program) -> Copies:
    follower = Follower(functions_in(module))
    follower.function(MAIN, function_of(program))
    return follower.copies
