"""Reads an HLO module as XLA prints it."""
from __future__ import annotations

import re
from dataclasses import dataclass

from copyproof.values.program import OutsideContract

ARRAY = r"\w+\[[\d,]*\](?:\{[\d,]*\})?"
COMPUTATION = re.compile(r"(?P<entry>ENTRY )?%(?P<name>\S+) \(.*\{")
INSTRUCTION = re.compile(rf"  (?P<root>ROOT )?%(?P<name>\S+) = (?P<shape>{ARRAY}|\((?:{ARRAY}(?:, )?)*\)) "
                         r"(?P<opcode>[a-z-]+)\((?P<arguments>[^()]*)\)(?P<attributes>(?:, .*)?)")
ALIAS = re.compile(r"\{(\d*)\}: \((\d+), \{\}, (?:may|must)-alias\)")
HOISTED = "xla_cpu_small_call"


class NotUnderstood(OutsideContract):
    def __init__(self, what: str) -> None:
        super().__init__(f"the worker does not understand XLA's {what}")


def names_in(text: str) -> list[str]:
    return re.findall(r"%([\w.-]+)", text)


@dataclass
class Instruction:
    name: str
    shape: str
    opcode: str
    arguments: str
    attributes: str

    @property
    def operands(self) -> list[str]:
        return names_in(self.arguments)

    @property
    def arrays(self) -> list[str]:
        """The shape of the result, or of each element of a tuple."""
        return re.findall(ARRAY, self.shape)

    @property
    def is_tuple(self) -> bool:
        return self.shape.startswith("(")

    def attribute(self, key: str) -> str:
        match = re.search(rf", {key}=(\{{[^}}]*\}}|[^,]*)", self.attributes)
        return match[1] if match else ""

    def named(self, key: str) -> list[str]:
        return names_in(self.attribute(key))


@dataclass
class Computation:
    instructions: dict[str, Instruction]  # In the order of the schedule.
    root: Instruction

    def operand(self, instruction: Instruction, index: int) -> Instruction:
        return self.instructions[instruction.operands[index]]


@dataclass
class Module:
    computations: dict[str, Computation]
    entry: Computation
    aliases: dict[int, int]  # The parameter that shares its buffer with each of these results.

    def called(self, instruction: Instruction, key: str) -> list[Computation]:
        if not instruction.named(key):
            raise NotUnderstood(f"'{instruction.name}', which has no {key}")
        return [self.computations[name] for name in instruction.named(key)]

    def edges_at_loops(self) -> int:
        """How many control edges start or end at a loop, or at the call into which one was hoisted."""
        everything = [each for body in self.computations.values() for each in body.instructions.values()]
        loops = {each.name for each in everything if each.opcode == "while" or HOISTED in each.attributes}
        return sum(each.name in loops or earlier in loops
                   for each in everything for earlier in each.named("control-predecessors"))


def read_computation(lines: list[str]) -> Computation:
    instructions, roots = {}, []
    for line in lines:
        match = INSTRUCTION.fullmatch(re.sub(r"/\*.*?\*/", "", line))
        if not match:
            raise NotUnderstood(f"line '{line.strip()}'")
        name = match["name"]
        instructions[name] = Instruction(name, *match.group("shape", "opcode", "arguments", "attributes"))
        roots += [instructions[name]] * bool(match["root"])
    if len(roots) != 1:
        raise NotUnderstood(f"computation with {len(roots)} roots")
    return Computation(instructions, roots[0])


def read_module(text: str) -> Module:
    header, *lines = text.splitlines()
    computations, entry = {}, None
    for start, line in enumerate(lines):
        if match := COMPUTATION.fullmatch(line):
            end = next(k for k in range(start, len(lines)) if lines[k].startswith("}"))
            computations[match["name"]] = read_computation(lines[start + 1:end])
            entry = computations[match["name"]] if match["entry"] else entry
    aliases = {int(result or 0): int(parameter) for result, parameter in ALIAS.findall(header)}
    if entry is None or "is_scheduled=true" not in header or len(aliases) != header.count("-alias"):
        raise NotUnderstood(f"module '{header}'")
    return Module(computations, entry, aliases)
