"""What the translator makes: statements, and the way back from them to FX nodes."""
from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from torch.fx import Node

from copyproof.command import GraphText
from copyproof.fx import notation
from copyproof.fx.geometry import Geometry
from copyproof.fx.notation import Body, Statement


@dataclass(eq=False)
class Value:
    """A tensor, or anything else that a node makes."""

    port: str
    geometry: Geometry | None = None
    offset: int | None = None  # In its storage, if that is known.
    recorded: Any = None  # What the program recorded for it, if it has no geometry.
    buffers: frozenset[Any] = frozenset()  # It lies in one of these.
    sources: list[Value] = field(default_factory=list)  # What it aliases, or would without a copy.
    fills_new_storage: bool = False
    base: Value | None = None  # The first tensor in its body that it is an alias of.

    def __post_init__(self) -> None:
        self.buffers = self.buffers or frozenset([self])


def upstream(values: Iterable[Value], ends: Callable[[Value], bool] = lambda _: False) -> Iterator[Value]:
    """The values and their sources, but not the sources of one that `ends` the search."""
    seen = set(values)
    pending = list(seen)
    while pending:
        value = pending.pop()
        yield value
        fresh = [] if ends(value) else [source for source in value.sources if source not in seen]
        seen.update(fresh)
        pending += fresh


@dataclass(eq=False)
class CopySite:
    statement: Statement
    body: Body
    node: Node
    suffix: str  # Tells the steps of one node apart.
    source: Value
    result: Value
    keeps_storage: bool = False  # It copies the elements around its source too, and keeps their offsets.
    must_stay: str = ""  # Why, if the translator has marked it so.

    def keep(self, clause: str, why: str) -> None:
        if not self.must_stay:
            self.statement.clauses.append(clause)
            self.must_stay = why


@dataclass
class Translation:
    root: Body = field(default_factory=Body)
    copies: dict[str, CopySite] = field(default_factory=dict)
    nodes: dict[Statement, Node] = field(default_factory=dict)
    inputs: list[Node] = field(default_factory=list)
    outputs: list[Any] = field(default_factory=list)  # A Value for each that a node makes.
    elementwise: set[str] = field(default_factory=set)

    def delete(self, site: CopySite) -> None:
        """Takes a TensorMove out of the statements, and connects its consumers to its source."""
        def reconnected(operand: str) -> str:
            marker, space, port = operand.rpartition(" ")
            return marker + space + site.source.port if port == site.result.port else operand

        site.body.statements.remove(site.statement)
        site.body.outputs = list(map(reconnected, site.body.outputs))
        for statement in site.body.statements:
            statement.operands = list(map(reconnected, statement.operands))

    def in_program_order(self, labels: dict[Statement, str] | None = None) -> GraphText:
        return self._text(notation.program_order, labels or {})

    def in_total_order(self) -> GraphText:
        """Views and inputs are in line too, so that the order holds whatever a deleted copy gave them."""
        return self._text(notation.total_order, {})

    def in_dependence_order(self) -> GraphText:
        return self._text(notation.dependence_order, {})

    def _text(
        self, order: Callable[[list[Statement]], notation.Edges], labels: dict[Statement, str]
    ) -> GraphText:
        return GraphText(
            "".join(f"{line}\n" for line in ["version 2", *notation.lines(self.root, order, labels)]),
            "".join(f"{notation.spelt(name)}: elementwise\n" for name in sorted(self.elementwise)),
        )
