"""Reads a graph of the `values` profile, or what reduction has left of one, as a program.

Copies are passed over, and a write makes a new value. So any graph that is accepted is a sound program,
whatever it would do in the memory model.
"""
from __future__ import annotations

import graphlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from copyproof.values.program import (HALF, SIZE, Block, Kind, OutsideContract, Program, Statement,
                                      without_dead_code)

MOST_DEPTH = 16
MOST_LINES = 2000
DONATED = re.compile(r'option ge\.exec\.inputReuseMemIndexes "(?P<indices>\d{1,3}(?:,\d{1,3})*)"')
OPERANDS = r"\w+(?::\d+)?(?:, \w+(?::\d+)?)*"
AFTER = r"(?: after (?P<after>\w+(?:, \w+)*))?"
NODE = re.compile(rf"(?P<name>\w+) = (?P<type>\w+)\((?P<inout>inout )?(?P<operands>{OPERANDS})?\)"
                  rf"(?: at (?P<at>\d+) strides \[{SIZE}, 1\]| rebinds)?(?: -> [\w\[\](), ]+?)??"
                  rf"{AFTER}(?P<opens> {{)?", re.ASCII)
RETURN = re.compile(rf"(?:\w+ = )?return(?: (?!after )(?P<operands>{OPERANDS}))?{AFTER}", re.ASCII)
# By type and `inout`: the kind, and the operands' rows, where None stands for those of operand 0.
OPERATORS: dict[tuple[str, bool], tuple[Kind, list[int | None]]] = {
    ("Neg", False): ("neg", [None]), ("Add", False): ("add", [None, None]),
    ("Transpose", False): ("transpose", [SIZE]), ("Reshape", False): ("view", [SIZE]),
    ("Add", True): ("accumulate", [None, None]), ("AddRolled", True): ("add_rolled", [SIZE, SIZE]),
    ("AddProduct", True): ("add_product", [SIZE, SIZE, SIZE])}
WRAPPERS: dict[tuple[str, int], Kind] = {("PartitionedCall", 1): "call", ("If", 2): "if",
                                         ("While", 2): "while"}  # By type and number of bodies.


@dataclass
class Node:
    name: str
    type: str
    inout: bool
    operands: list[str]
    after: list[str]
    at: int | None
    bodies: list[Body] = field(default_factory=list)


@dataclass
class Body:
    nodes: dict[str, Node] = field(default_factory=dict)
    returned: list[str] = field(default_factory=list)

    def in_order(self) -> Iterator[Node]:
        """The order of the file, as far as the edges allow."""
        waits_for = {name: [each.partition(":")[0]
                            for each in node.after + node.operands * (node.type != "Data")]
                     for name, node in self.nodes.items()}
        if unknown := {each for names in waits_for.values() for each in names} - set(self.nodes):
            raise OutsideContract(f"there is no node '{min(unknown)}'")
        sorter = graphlib.TopologicalSorter(waits_for)
        try:
            sorter.prepare()
        except graphlib.CycleError as error:
            raise OutsideContract("it has a cycle") from error
        ready: set[str] = set()
        while sorter.is_active():
            ready.update(sorter.get_ready())
            name = next(each for each in self.nodes if each in ready)
            ready.remove(name)
            sorter.done(name)
            yield self.nodes[name]


def listed(text: str | None) -> list[str]:
    return text.split(", ") if text else []


def parse(text: str) -> tuple[Body, list[int]]:
    """The root, and the donated inputs, from notation as copyproof prints it."""
    lines = [line for line in map(str.strip, re.sub(r"#.*", "", text).splitlines()) if line]
    if len(lines) > MOST_LINES:
        raise OutsideContract(f"it has over {MOST_LINES} lines")
    bodies = [Body()]
    wrappers: list[Node] = []
    donated: list[int] = []
    for line in lines:
        opens = line == "} {"
        if line in ("}", "} {") and wrappers:
            bodies.pop()
            if not opens:
                wrappers.pop()
        elif match := DONATED.fullmatch(line):
            donated = [int(each) for each in match["indices"].split(",")]
        elif match := RETURN.fullmatch(line):
            bodies[-1].returned = listed(match["operands"])
        elif (match := NODE.fullmatch(line)) and len(wrappers) < MOST_DEPTH:
            node = Node(match["name"], match["type"], bool(match["inout"]), listed(match["operands"]),
                        listed(match["after"]), int(match["at"]) if match["at"] else None)
            bodies[-1].nodes[node.name] = node
            if opens := bool(match["opens"]):
                wrappers.append(node)
        elif line not in ("version 1", "version 2"):
            raise OutsideContract(f"'{line}' has no counterpart in a program of values")
        if opens:
            bodies.append(Body())
            wrappers[-1].bodies.append(bodies[-1])
    if wrappers:
        raise OutsideContract(f"a body of '{wrappers[-1].name}' is not closed")
    return bodies[0], donated


@dataclass
class Scope:
    block: Block
    first: int  # The operand that is the first parameter.
    values: dict[str, str] = field(default_factory=dict)  # By the node's name, and ":" and the port.
    slices: dict[str, tuple[str, int]] = field(default_factory=dict)  # The operand, and the first row.
    inputs: dict[str, str] = field(default_factory=dict)

    def value(self, operand: str) -> str:
        if port(operand) not in self.values:
            raise OutsideContract(f"'{operand}' is no tensor")
        return self.values[port(operand)]


def port(operand: str) -> str:
    return operand if ":" in operand else f"{operand}:0"


class Reader:
    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.assigned: dict[str, str] = {}
        self.count = 0

    def name(self, stem: str) -> str:
        self.count += 1
        return f"{stem}{self.count}"

    def block(self, body: Body, parameters: int, first: int = 0, is_main: bool = False) -> Block:
        names = [f"x{k}" if is_main else self.name("p") for k in range(parameters)]
        self.rows |= dict.fromkeys(names, SIZE)
        scope = Scope(Block(names, [], []), first)
        for node in body.in_order():
            self.read(node, scope, body, is_main)
        scope.block.results = self.checked("a return", list(map(scope.value, body.returned)))
        return scope.block

    def checked(self, user: str, values: list[str], rows: list[int | None] | None = None) -> list[str]:
        rows = [SIZE for _ in values] if rows is None else rows
        if len(rows) != len(values) or any(self.rows[value] != (wanted or self.rows[values[0]])
                                           for value, wanted in zip(values, rows)):
            raise OutsideContract(f"the operands of {user} do not fit")
        return values

    def add(self, scope: Scope, kind: Kind, operands: list[str], rows: int = SIZE, row: int = 0) -> str:
        name = self.name("v")
        scope.block.statements.append(Statement(kind, name, operands, [name], rows, row))
        self.rows[name] = rows
        return name

    def read(self, node: Node, scope: Scope, body: Body, is_main: bool) -> None:
        user, result = f"'{node.name}'", port(node.name)
        form = (node.type, node.inout, len(node.operands), node.at is not None)
        if node.bodies:
            self.read_wrapper(node, scope, body)
        elif form == ("Data", False, 1, False) and \
                0 <= index_of(node) - scope.first < len(scope.block.parameters):
            scope.values[result] = scope.block.parameters[index_of(node) - scope.first]
            if is_main:
                scope.inputs[result] = scope.values[result]
        elif form == ("TensorMove", False, 1, False):
            scope.values[result] = scope.value(node.operands[0])
        elif form == ("Slice", False, 1, True) and node.at in range(0, (SIZE - HALF + 1) * SIZE, SIZE):
            row = (node.at or 0) // SIZE
            scope.slices[result] = port(node.operands[0]), row
            whole = self.checked(user, [scope.value(node.operands[0])])
            scope.values[result] = self.add(scope, "slice", whole, HALF, row)
        elif form == ("Assign", True, 2, False):
            self.read_assignment(node, scope)
        elif (node.type, node.inout) in OPERATORS and node.at is None:
            kind, rows = OPERATORS[node.type, node.inout]
            operands = self.checked(user, list(map(scope.value, node.operands)), rows)
            scope.values[result] = self.add(scope, kind, operands, self.rows[operands[0]])
        elif form != ("Choice", False, 0, False):
            raise OutsideContract(f"{user} has no counterpart in a program of values")

    def read_assignment(self, node: Node, scope: Scope) -> None:
        user, target, value = f"'{node.name}'", port(node.operands[0]), scope.value(node.operands[1])
        if target in scope.slices:
            whole, row = scope.slices[target]
            operands = self.checked(user, [scope.values[whole], value], [SIZE, HALF])
            scope.values[whole] = self.add(scope, "update", operands, row=row)
        elif target in scope.inputs and scope.inputs[target] not in self.assigned:
            self.assigned[scope.inputs[target]] = self.checked(user, [value])[0]
        else:
            raise OutsideContract(f"{user} is neither an update of rows nor the one assignment to an input")

    def read_wrapper(self, node: Node, scope: Scope, outer: Body) -> None:
        kind = WRAPPERS.get((node.type, len(node.bodies)))
        first = int(kind == "if")
        chooser, choice = (node.bodies[0], node.bodies[0].returned) if kind == "while" else \
            (outer, node.operands[:1])
        chosen = [name in chooser.nodes and chooser.nodes[name].type == "Choice" for name in choice] == [True]
        if kind is None or node.inout or not (chosen or kind == "call"):
            raise OutsideContract(f"'{node.name}' has no counterpart in a program of values")
        operands = self.checked(f"'{node.name}'", list(map(scope.value, node.operands[first:])))
        name = self.name("v")
        bodies = [self.block(body, len(operands), first) for body in node.bodies[kind == "while":]]
        count = len(operands if kind == "while" else bodies[0].results)
        if count == 0 or any(len(body.results) != count for body in bodies):
            raise OutsideContract(f"the bodies of '{node.name}' do not return its results")
        results = [f"{name}_{k}" for k in range(count)]
        self.rows |= dict.fromkeys(results, SIZE)
        scope.values |= {f"{node.name}:{k}": result for k, result in enumerate(results)}
        scope.block.statements.append(Statement(kind, name, operands, results, bodies=bodies))


def index_of(data: Node) -> int:
    return int(data.operands[0]) if re.fullmatch(r"\d{1,2}", data.operands[0]) else -1


def read_program(text: str) -> Program:
    root, donated = parse(text)
    indices = [index_of(node) for node in root.nodes.values() if node.type == "Data" and node.operands]
    reader = Reader()
    main = reader.block(root, max(indices, default=-1) + 1, is_main=True)
    assigned = {name: value for name, value in reader.assigned.items() if name != value}
    if not main.results and not assigned:
        raise OutsideContract("it has neither an output nor an assignment")
    return Program(without_dead_code(main, frozenset(assigned.values())), assigned,
                   frozenset(name for k, name in enumerate(main.parameters) if k in donated) - set(assigned))
