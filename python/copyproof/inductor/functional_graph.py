"""The part of the .graph notation that is inside the contract of Inductor's post-grad passes.

Those passes take a functionalized graph: flat and pure, but for one copy_ into each mutated input at its
end. Its list of nodes is its schedule.
"""
from __future__ import annotations

import graphlib
import re
from dataclasses import dataclass, field

VIEWS = frozenset("Reshape Bitcast Flatten FlattenV2 ExpandDims ReFormat Squeeze SqueezeV2 SqueezeV3 "
                  "Unsqueeze UnsqueezeV2 UnsqueezeV3".split())
OPERATORS = frozenset("Transpose Relu Neg Abs Sqrt MatMul Add Sub Mul Concat".split())
MOST_OPERANDS = {"Data": 0, "TensorMove": 1, "Assign": 2} | dict.fromkeys(VIEWS, 1) \
    | dict.fromkeys(OPERATORS, 3)

NAMES = r"[A-Za-z]\w*(?:, [A-Za-z]\w*)*"
AFTER = rf"(?: after (?P<after>{NAMES}))?"
INPUT = re.compile(r"(?P<name>\w+) = Data\((?P<index>\d+)\)")
OPERATOR = re.compile(rf"(?P<name>\w+) = (?P<type>\w+)\((?P<inout>inout )?(?P<operands>{NAMES})\){AFTER}")
RETURN = re.compile(rf"(?:\w+ = )?return(?: (?!after )(?P<operands>{NAMES}))?{AFTER}")


class OutsideContract(Exception):
    """The graph is one that Inductor would never hand to the pass, or has no counterpart in it."""


@dataclass
class Node:
    name: str
    type: str
    operands: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    index: int = 0  # Of a Data.


@dataclass
class FunctionalGraph:
    nodes: list[Node]  # In the order in which they run.
    outputs: list[str] | None  # None: there is no return.


def parse(text: str) -> FunctionalGraph:
    nodes: list[Node] = []
    outputs = None
    for line in map(str.strip, re.split(r"[;\n]", re.sub(r"#.*", "", text))):
        if not line or line == "version 1":
            continue
        if match := INPUT.fullmatch(line):
            nodes.append(Node(match["name"], "Data", index=int(match["index"])))
        elif match := RETURN.fullmatch(line):
            outputs = names_in(match["operands"])
        elif (match := OPERATOR.fullmatch(line)) and bool(match["inout"]) == (match["type"] == "Assign"):
            nodes.append(Node(match["name"], match["type"], names_in(match["operands"]),
                              names_in(match["after"])))
        else:
            raise OutsideContract(f"'{line}' has no counterpart in a functionalized graph")
    check_contract(nodes, outputs or [])
    ordered = schedule(nodes)
    check_inputs_change(ordered)
    return FunctionalGraph(ordered, outputs)


def names_in(text: str | None) -> list[str]:
    return text.split(", ") if text else []


def check_contract(nodes: list[Node], outputs: list[str]) -> None:
    types = {node.name: node.type for node in nodes}
    if unknown := {name for node in nodes for name in node.operands + node.after}.union(outputs) - set(types):
        raise OutsideContract(f"there is no node '{min(unknown)}'")
    indices = [node.index for node in nodes if node.type == "Data"]
    if len(set(indices)) < len(indices):
        raise OutsideContract("two Data have one index")
    unassigned = {node.name for node in nodes if node.type == "Data"}
    for node in nodes:
        if len(node.operands) > MOST_OPERANDS.get(node.type, -1):
            raise OutsideContract(f"'{node.name}' has no counterpart in a functionalized graph")
        if node.type != "Assign":
            if any(types[name] == "Assign" for name in node.operands + node.after):
                raise OutsideContract(f"'{node.name}' runs after an Assign")
        elif len(node.operands) == 2 and node.operands[0] in unassigned:
            unassigned.remove(node.operands[0])
        else:
            raise OutsideContract(f"'{node.name}' is not the one assignment to an input")


def check_inputs_change(ordered: list[Node]) -> None:
    """The memory model takes every assignment for a change, and real tensors do not."""
    copied_from: dict[str, str] = {}
    for node in ordered:
        origins = [copied_from.get(name, name) for name in node.operands]
        if node.type == "TensorMove":
            copied_from[node.name] = origins[0]
        elif node.type == "Assign" and origins[0] == origins[1]:
            raise OutsideContract(f"'{node.name}' gives an input its own contents")


def schedule(nodes: list[Node]) -> list[Node]:
    """An order that the edges allow: inputs first, and assignments last."""
    by_name = {node.name: node for node in nodes}
    sorter = graphlib.TopologicalSorter({node.name: node.operands + node.after for node in nodes})
    try:
        ordered = [by_name[name] for name in sorter.static_order()]
    except graphlib.CycleError as error:
        raise OutsideContract("it has a cycle") from error
    return sorted(ordered, key=lambda node: (node.type != "Data", node.type == "Assign"))


def to_notation(graph: FunctionalGraph) -> str:
    """Each node comes after the one before it, so that the list is the only schedule."""
    inputs = [node for node in graph.nodes if node.type == "Data"]
    lines = [f"{node.name} = Data({node.index})" for node in inputs]
    after = f" after {', '.join(node.name for node in inputs)}" if inputs else ""
    for node in graph.nodes[len(inputs):]:
        inout = "inout " if node.type == "Assign" else ""
        lines.append(f"{node.name} = {node.type}({inout}{', '.join(node.operands)}){after}")
        after = f" after {node.name}"
    if graph.outputs is not None:
        lines.append(f"return {', '.join(graph.outputs)}{after}")
    return "".join(f"{line}\n" for line in lines)
