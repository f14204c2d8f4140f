"""Graphs in the .graph notation, as a worker hands them to copyproof."""
from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from copyproof.values.program import SIZE


def tensor(rows: int = SIZE) -> str:
    return f"-> int32[{rows}, {SIZE}]"


def rows_from(row: int, rows: int) -> str:
    """The clauses that make a node a view of these rows."""
    return f"at {row * SIZE} strides [{SIZE}, 1] {tensor(rows)}"


@dataclass
class Node:
    name: str
    type: str
    operands: list[str] = field(default_factory=list)  # As in the notation, such as "inout m" or "c:1".
    clauses: str = ""
    after: list[str] = field(default_factory=list)
    bodies: list[Body] = field(default_factory=list)


@dataclass
class Body:
    nodes: list[Node] = field(default_factory=list)
    returned: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)  # What the return waits for.

    def add(self, node: Node) -> str:
        self.nodes.append(node)
        return node.name

    def lines(self) -> Iterator[str]:
        def after(names: list[str]) -> str:
            return f"after {', '.join(dict.fromkeys(names))}" if names else ""

        for node in self.nodes:
            head = f"{node.name} = {node.type}({', '.join(node.operands)})"
            yield " ".join(filter(None, [head, node.clauses, after(node.after), "{" * bool(node.bodies)]))
            for body in node.bodies:
                yield from (f"  {line}" for line in body.lines())
                yield "}" if body is node.bodies[-1] else "} {"
        yield " ".join(filter(None, ["return", ", ".join(self.returned), after(self.after)]))


def notation(root: Body, donated: list[int]) -> str:
    option = [f'option ge.exec.inputReuseMemIndexes "{",".join(map(str, donated))}"'] if donated else []
    return "".join(f"{line}\n" for line in [*option, *root.lines()])
