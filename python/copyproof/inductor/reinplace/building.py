"""A flat program as the graph that AOTAutograd would make of it, and as the function that it comes from."""
from __future__ import annotations

import operator
from collections.abc import Collection
from typing import Any

import torch
from torch._subclasses import FakeTensorMode
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from copyproof.inductor.reinplace import kernels
from copyproof.values.program import HALF, SIZE, Program, Statement

aten = torch.ops.aten
FUNCTIONALIZED = torch.ops.higher_order.auto_functionalized_v2
VIEWS = (aten.permute.default, aten.slice.Tensor, aten.view.default)
# The value of a last input, `rows`: where index_put adds each row.
ROLLED_ROWS = [(k + 1) % SIZE for k in range(SIZE)]


def has_rows(program: Program) -> bool:
    return any(each.kind == "add_rolled" for each in program.main.statements)


def owner(node: Any) -> Node:
    """The node that made the buffer."""
    while node.target in (*VIEWS, aten.index_put_.default):
        node = node.args[0]
    assert isinstance(node, Node)
    return node


def moves_rows_up(whole: Node, source: Node, row: int) -> bool:
    """In place, that is the one overlap that a CPU's ascending loop would hide."""
    start = row * whole.meta["val"].stride(0)
    return owner(source) is owner(whole) and bool(source.meta["val"].storage_offset() > start)


class Builder:
    """It writes both forms at once. Tracing the function instead would take most of the worker's time."""

    def __init__(self, program: Program, mode: FakeTensorMode) -> None:
        self.graph = Graph()
        self._lines: list[str] = []
        self._values: dict[str, Node] = {}
        with mode:
            for name in program.main.parameters:
                self._add_input(name, torch.empty(SIZE, SIZE, dtype=torch.int32))
            if has_rows(program):
                self._add_input("rows", torch.empty(SIZE, dtype=torch.int32))
            self._head = f"def program({', '.join(self._values)}):"
            for statement in program.main.statements:
                self._values[statement.name] = self._add_statement(statement)
            self._add_ending(program)

    @property
    def source(self) -> str:
        """It needs the names `torch` and `aten`."""
        return "\n    ".join([self._head, *self._lines]) + "\n"

    @property
    def clones_later_rows(self) -> bool:
        clones = self.graph.find_nodes(op="call_function", target=aten.clone.default)
        return any(each.args[0].meta["val"].storage_offset() for each in clones)

    def _add_input(self, name: str, value: torch.Tensor) -> None:
        self._values[name] = self.graph.placeholder(name)
        self._values[name].meta["val"] = value

    def _node(self, name: str, target: Any, /, *args: Any, **kwargs: Any) -> Node:
        node = self.graph.create_node("call_function", target, args, kwargs, name)
        fakes: Any = map_arg((args, kwargs), lambda each: each.meta["val"])
        node.meta["val"] = target(*fakes[0], **fakes[1])
        return node

    def _call(self, name: str, target: Any, *args: Any) -> Node:
        node = self._node(name, target, *args)
        self._lines.append(f"{node} = aten.{target._opname}({', '.join(map(str, args))})")
        return node

    def _add_statement(self, statement: Statement) -> Node:
        a, *others = (self._values[each] for each in statement.operands)
        if statement.kind in kernels.KERNELS:
            return self._add_custom_operator(statement, a, others)
        if statement.kind == "update" and moves_rows_up(a, others[0], statement.row):
            others = [self._apart(others[0])]
        rows = (0, statement.row, statement.row + HALF)
        calls: dict[str, tuple[Any, ...]] = {
            "neg": (aten.neg.default, a),
            "add": (aten.add.Tensor, a, *others),
            "transpose": (aten.permute.default, a, [1, 0]),
            "view": (aten.view.default, a, [SIZE, SIZE]),
            "slice": (aten.slice.Tensor, a, *rows),
            "add_rolled": (aten.index_put.default, a, [self._values.get("rows")], *others, True),
            "update": (aten.slice_scatter.default, a, *others, *rows)}
        return self._call(statement.name, *calls[statement.kind])

    def _add_custom_operator(self, statement: Statement, a: Node, others: list[Node]) -> Node:
        name = statement.name
        clone = self._node(f"{name}_clone", aten.clone.default, a)
        call = self._node(f"{name}_{statement.kind}", FUNCTIONALIZED, kernels.operator_named(statement.kind),
                          **dict(zip("bc", others)), _a_base_index=0, _all_bases=[clone])
        operands = ", ".join(map(str, [name, *others]))
        self._lines += [f"{name} = {a}.clone()",
                        f"torch.ops.{kernels.NAMESPACE}.{statement.kind}({operands})"]
        return self._node(name, operator.getitem, call, 1)

    def _apart(self, value: Node) -> Node:
        """A clone would do, but remove_noop_ops deletes it, even where a swap needs it."""
        return self._call(f"{value}_apart", aten.neg.default, self._call("negated", aten.neg.default, value))

    def _apart_from(self, inputs: Collection[str], name: str) -> Node:
        if owner(self._values[name]).name in inputs:
            self._values[name] = self._apart(self._values[name])
        return self._values[name]

    def _add_ending(self, program: Program) -> None:
        stores = {self._values[name]: value for name, value in sorted(program.assigned.items())}
        outputs = tuple(self._apart_from(program.main.parameters, each) for each in program.main.results)
        sources = {target: self._apart_from(program.assigned, value) for target, value in stores.items()}
        self._lines += [f"{target}.copy_({source})" for target, source in sources.items()]
        self._lines.append(f"return {list(outputs)}")
        ends = {target: self._node(f"{target}_end", aten.copy.default, target, source)
                for target, source in sources.items()}
        for target, end in ends.items():
            self._node(f"{target}_store", aten.copy_.default, target, end)
        self.graph.output(outputs)
