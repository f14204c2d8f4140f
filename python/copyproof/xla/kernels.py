"""How an instruction that computes may share a buffer with its operands."""
from __future__ import annotations

import math
import re
from dataclasses import dataclass

from copyproof.xla.hlo import Computation, Instruction, Module, NotUnderstood

UPDATE = "dynamic-update-slice"
ELEMENTWISE = {"add", "subtract", "multiply", "negate", "compare", "convert", "select", "clamp", "and", "or",
               "not", "minimum", "maximum", "copy"}
# All that is known to write nothing but its result.
KNOWN = ELEMENTWISE | {UPDATE, "slice", "dynamic-slice", "concatenate", "pad", "transpose", "reshape",
                       "bitcast", "broadcast", "iota", "dot", "reduce", "constant", "parameter"}

# A read is the number of an operand and a shift: element i in memory is made of that operand's element
# i + shift. With None it may be made of any.
Reads = set[tuple[int, int | None]]


@dataclass
class Kernel:
    updates: int | None  # The operand whose buffer XLA must give to the result.
    out_of_step: set[int]  # Operands of which it may read one element after it has written another.


def shifted(reads: Reads, by: int | None) -> Reads:
    return {(k, None if shift is None or by is None else shift + by) for k, shift in reads}


def numbers_in(text: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", text)))


def arrangement(instruction: Instruction) -> str:
    """The shape and the layout, without the element type."""
    return instruction.shape.partition("[")[2]


def sizes_of(instruction: Instruction) -> list[int]:
    return numbers_in(arrangement(instruction).partition("]")[0])


def is_row_major(instruction: Instruction) -> bool:
    layout = numbers_in(instruction.shape.partition("]")[2])
    return layout == sorted(layout, reverse=True)


def offset_of(part: Instruction, whole: Instruction, starts: list[int]) -> int | None:
    """Where the part begins in the whole's buffer, if it is one stretch of it."""
    inner, outer = sizes_of(part), sizes_of(whole)
    if not is_row_major(part) or not is_row_major(whole) or len(starts) != len(outer):
        return None
    if any(not 0 <= starts[k] <= outer[k] - inner[k] or (inner[k] != outer[k] and math.prod(inner[:k]) > 1)
           for k in range(len(outer))):
        return None
    return sum(start * math.prod(outer[k + 1:]) for k, start in enumerate(starts))


def shift_of(computation: Computation, instruction: Instruction, index: int) -> int | None:
    operand = computation.operand(instruction, index)
    if instruction.opcode == "bitcast":
        return 0
    if instruction.opcode in ELEMENTWISE | {UPDATE} and arrangement(operand) == arrangement(instruction):
        return 0
    if instruction.opcode == "slice":  # One with a stride has three numbers, and gives too few starts.
        starts = re.findall(r"\[(\d+):\d+\]", instruction.attribute("slice"))
        return offset_of(instruction, operand, list(map(int, starts)))
    if (instruction.opcode, index) == (UPDATE, 1):
        indices = [computation.instructions[name] for name in instruction.operands[2:]]
        constants = [int(each.arguments) for each in indices if each.opcode == "constant"]
        offset = offset_of(operand, instruction, constants)
        return None if offset is None else -offset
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

    root, updates, written = behind_bitcasts(fused.root), None, math.inf
    if root.opcode == UPDATE and (target := behind_bitcasts(fused.operand(root, 0))).opcode == "parameter":
        updates, written = int(target.arguments), math.prod(sizes_of(fused.operand(root, 1)))
    # A shift by the length of an update leads past all that it writes.
    return Kernel(updates, {k for k, shift in reads[fused.root.name]
                            if shift is None or 0 < abs(shift) < written})


def kernel(module: Module, computation: Computation, instruction: Instruction) -> Kernel:
    if instruction.is_tuple or instruction.attribute("output_to_operand_aliasing") or \
            instruction.opcode not in KNOWN | {"fusion"}:
        raise NotUnderstood(f"{instruction.opcode} '{instruction.name}'")
    if instruction.opcode == "fusion":
        return fused_kernel(module.called(instruction, "calls")[0])
    return Kernel(0 if instruction.opcode == UPDATE else None,
                  {k for k in range(len(instruction.operands)) if shift_of(computation, instruction, k) != 0})
