"""How an instruction that computes may share a buffer with its operands."""
from __future__ import annotations

import re
from dataclasses import dataclass

from copyproof.xla.hlo import Computation, Instruction, Module, NotUnderstood

UPDATE = "dynamic-update-slice"
ELEMENTWISE = {"add", "subtract", "multiply", "negate", "compare", "convert", "select", "clamp", "and", "or",
               "not", "minimum", "maximum", "copy"}
# All that is known to write nothing but its result.
KNOWN = ELEMENTWISE | {UPDATE, "slice", "dynamic-slice", "concatenate", "pad", "transpose", "reshape",
                       "bitcast", "broadcast", "iota", "dot", "reduce", "constant", "parameter"}
FULL_ROWS = re.compile(r"\{\[(\d+):\d+\], \[0:\d+\]\}")

# A read is the number of an operand and a shift: element [i, j] is made of that operand's [i + shift, j].
# With None it may be made of any.
Reads = set[tuple[int, int | None]]


@dataclass
class Kernel:
    updates: int | None  # The operand whose buffer XLA must give to the result.
    out_of_step: set[int]  # Operands of which it may read one element after it has written another.


def shifted(reads: Reads, rows: int | None) -> Reads:
    return {(k, None if shift is None or rows is None else shift + rows) for k, shift in reads}


def arrangement(instruction: Instruction) -> str:
    """The shape and the layout, without the element type."""
    return instruction.shape.partition("[")[2]


def has_rows_of(a: Instruction, b: Instruction) -> bool:
    row = arrangement(a).partition(",")[2]
    return row.endswith("]{1,0}") and row == arrangement(b).partition(",")[2]


def shift_of(computation: Computation, instruction: Instruction, index: int) -> int | None:
    operand = computation.operand(instruction, index)
    if instruction.opcode in ELEMENTWISE or (instruction.opcode, index) == (UPDATE, 0):
        return 0 if arrangement(operand) == arrangement(instruction) else None
    if not has_rows_of(instruction, operand):
        return None
    if instruction.opcode == "slice" and (match := FULL_ROWS.fullmatch(instruction.attribute("slice"))):
        return int(match[1])
    if (instruction.opcode, index) == (UPDATE, 1):
        if arrangement(operand) == arrangement(instruction):
            return 0
        row = computation.operand(instruction, 2)
        return -int(row.arguments) if row.opcode == "constant" else None
    return None


def fused_kernel(fused: Computation) -> Kernel:
    reads: dict[str, Reads] = {}
    for each in fused.instructions.values():
        if each.opcode not in KNOWN:
            raise NotUnderstood(f"fused {each.opcode}")
        reads[each.name] = {(int(each.arguments), 0)} if each.opcode == "parameter" else set()
        for k, operand in enumerate(each.operands):
            reads[each.name] |= shifted(reads[operand], shift_of(fused, each, k))

    def behind_bitcasts(each: Instruction) -> Instruction:
        return behind_bitcasts(fused.operand(each, 0)) if each.opcode == "bitcast" else each

    root, updates = behind_bitcasts(fused.root), None
    if root.opcode == UPDATE and (target := behind_bitcasts(fused.operand(root, 0))).opcode == "parameter":
        updates = int(target.arguments)
    return Kernel(updates, {k for k, shift in reads[fused.root.name] if shift != 0})


def kernel(module: Module, computation: Computation, instruction: Instruction) -> Kernel:
    if instruction.is_tuple or instruction.attribute("output_to_operand_aliasing") or \
            instruction.opcode not in KNOWN | {"fusion"}:
        raise NotUnderstood(f"{instruction.opcode} '{instruction.name}'")
    if instruction.opcode == "fusion":
        return fused_kernel(module.called(instruction, "calls")[0])
    return Kernel(0 if instruction.opcode == UPDATE else None,
                  {k for k in range(len(instruction.operands)) if shift_of(computation, instruction, k) != 0})
