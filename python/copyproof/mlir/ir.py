"""Reads MLIR's generic form, as mlir-opt prints it: one operation a line, and one block a region."""
from __future__ import annotations

import re
from dataclasses import dataclass, field

from copyproof.values.worker import CompilerFailed

OPERATION = re.compile(r'(?:(?P<result>%\w+)(?::(?P<count>\d+))? = )?"(?P<type>[\w.]+)"'
                       r"\((?P<operands>[^)]*)\)(?: <\{(?P<properties>.*?)\}>(?= : | \(\{$| \{))?.*")
LOCATION = re.compile(r'loc\("(\w+)"\)$')


class NotUnderstood(CompilerFailed):
    def __init__(self, cause: str) -> None:
        super().__init__(f"the worker does not understand what the pass made: {cause}")


@dataclass
class Operation:
    type: str
    operands: list[str]
    results: list[str]
    properties: str
    name: str = ""  # Its location, if that is a name.
    regions: list[Region] = field(default_factory=list)


@dataclass
class Region:
    arguments: list[str] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)


def operation_in(line: str) -> Operation:
    match = OPERATION.fullmatch(line)
    if not match:
        raise NotUnderstood(f"the line '{line}'")
    results = [f"{match['result']}#{k}" for k in range(int(match["count"]))] if match["count"] else \
        [match["result"]] if match["result"] else []
    return Operation(match["type"], re.findall(r"%[\w#]+", match["operands"]), results,
                     match["properties"] or "")


def functions_in(module: str) -> dict[str, Region]:
    """Their bodies, by name. A cast changes only a type, so its uses are given its operand."""
    uncast: dict[str, str] = {}  # The generic form uses no name twice.
    outside = Operation("", [], [], "", regions=[Region()])
    around = [outside]
    for line in map(str.strip, module.splitlines()):
        region = around[-1].regions[-1]
        if line.startswith("^") and not region.operations:
            region.arguments = re.findall(r"(%\w+):", line)
        elif line == "}, {":
            around[-1].regions.append(Region())
        else:
            if line.startswith("})") and len(around) > 1:
                operation = around.pop()
            else:
                operation = operation_in(line)
                operation.operands = [uncast.get(each, each) for each in operation.operands]
                if operation.type == "memref.cast":
                    uncast[operation.results[0]] = operation.operands[0]
                else:
                    region.operations.append(operation)
            if line.endswith("({"):
                operation.regions.append(Region())
                around.append(operation)
            elif location := LOCATION.search(line):
                operation.name = location[1]
    return {name[1]: function.regions[0]
            for top in outside.regions[0].operations for body in top.regions for function in body.operations
            if function.regions and (name := re.search(r'sym_name = "(\w+)"', function.properties))}
