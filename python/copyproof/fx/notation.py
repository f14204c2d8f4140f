"""Statements of the .graph notation, the orders that they can be given, and their text."""
from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from copyproof.fx.geometry import Geometry

DTYPES = {"float32": "float", "bfloat16": "bf16", "float64": "double"} | {name: name for name in (
    "float16 bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 complex32 complex64 complex128 "
    "float8_e5m2 float8_e4m3fn").split()}
KEYWORDS = frozenset(
    "_ after as clobber graph inout into into_ref option pinned return reuse special version with".split())


def quoted(text: str) -> str:
    return (
        '"'
        + "".join(
            each
            if each.isprintable() and each not in '"\\'
            else "".join(f"\\x{byte:02x}" for byte in each.encode(errors="replace"))
            for each in text
        )
        + '"'
    )


def spelt(name: str) -> str:
    bare = name.isascii() and name.replace("/", "_").replace(".", "_").isidentifier() and name[0] not in "./"
    return name if bare and name not in KEYWORDS else quoted(name)


def type_text(geometry: Geometry | None) -> str:
    if geometry is None:
        return "_"
    shape = ", ".join(str(size) if isinstance(size, int) else "-1" for size in geometry.shape)
    return f"{DTYPES.get(str(geometry.dtype).removeprefix('torch.'), '_')}[{shape}]"


@dataclass(eq=False)
class Statement:
    name: str
    type: str
    operands: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    clauses: list[str] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    bodies: list[Body] = field(default_factory=list)
    # What decides its place in an order. A view or an input is no step, and has none.
    is_step: bool = True
    is_barrier: bool = False
    reads: frozenset[Any] = frozenset()
    writes: frozenset[Any] = frozenset()
    # What it computes besides its type and operands: two graphs must agree on it.
    signature: Any = None


@dataclass
class Body:
    statements: list[Statement] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)

    def walk(self, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Statement]]:
        for statement in self.statements:
            yield (*path, statement.name), statement
            for k, body in enumerate(statement.bodies):
                yield from body.walk((*path, statement.name, k))


Edges = dict[Statement, list[Statement]]


def total_order(statements: list[Statement]) -> Edges:
    return {statement: [earlier] for earlier, statement in zip(statements, statements[1:])}


def program_order(statements: list[Statement]) -> Edges:
    return total_order([each for each in statements if each.is_step])


def dependence_order(statements: list[Statement]) -> Edges:
    """As much of the program's order as decides what each step reads."""
    edges: Edges = {}
    barrier: list[Statement] = []
    since_barrier: list[Statement] = []
    writer: dict[Any, Statement] = {}
    readers: dict[Any, list[Statement]] = defaultdict(list)
    for step in (each for each in statements if each.is_step):
        if step.is_barrier:
            edges[step], barrier, since_barrier = since_barrier or barrier, [step], []
            continue
        edges[step] = barrier + [writer[each] for each in step.reads | step.writes if each in writer]
        for buffer in step.writes:
            edges[step] += readers.pop(buffer, [])
            writer[buffer] = step
        for buffer in step.reads - step.writes:
            readers[buffer].append(step)
        since_barrier.append(step)
    return edges


def lines(
    body: Body, order: Callable[[list[Statement]], Edges], labels: dict[Statement, str]
) -> Iterator[str]:
    """`labels` stand beside names on the page."""
    def after(earlier: list[Statement]) -> list[str]:
        return [f"after {', '.join(sorted({spelt(step.name) for step in earlier}))}"] if earlier else []

    end = Statement("", "", is_barrier=True)  # A call is over when its return is.
    edges = order([*body.statements, end])
    for statement in body.statements:
        attributes = statement.attributes | (
            {"_fx_tensor_name": labels[statement]} if statement in labels else {}
        )
        results = statement.results or ["_"]
        words = [f"{spelt(statement.name)} = {spelt(statement.type)}({', '.join(statement.operands)})",
                 *statement.clauses, *after(edges.get(statement, [])),
                 f"-> {results[0]}" if len(results) == 1 else f"-> ({', '.join(results)})"]
        if attributes:
            words.append(f"with ({', '.join(f'{key} = {quoted(text)}' for key, text in attributes.items())})")
        yield " ".join(words + ["{"] * bool(statement.bodies))
        for inner in statement.bodies:
            yield from (f"  {line}" for line in lines(inner, order, labels))
            yield "}" if inner is statement.bodies[-1] else "} {"
    yield " ".join(filter(None, ["return", ", ".join(body.outputs), *after(edges.get(end, []))]))
