"""What two programs must agree on, and the notation has no place for. The command cannot compare it."""
from __future__ import annotations

import operator
from typing import Any

from torch.export import ExportedProgram
from torch.fx import GraphModule, Node, map_arg

from copyproof.command import Error
from copyproof.fx.notation import Statement
from copyproof.fx.program import Program, unpack
from copyproof.fx.translation import Translation


def require_same_interface(before: Program, after: Program) -> None:
    _require_same("the program has other constant results, or nests its inputs or results otherwise,",
                  _interface(before), _interface(after))


def require_same_calls(first: Translation, second: Translation) -> None:
    ours, theirs = dict(first.root.walk()), dict(second.root.walk())
    for path, statement in (theirs | ours).items():
        name = f"node '{statement.name}'"
        if path not in ours or path not in theirs:
            # The command lets an unused reader come or go, but each draw changes all later random numbers.
            if statement.is_barrier:
                raise Error(f"the programs cannot be compared: {name} is in only one of them, and may draw "
                            "random numbers or have other side effects")
            continue
        twin = theirs[path]
        if twin.type == statement.type:
            _require_same(f"{name} has other arguments or shapes", statement.signature, twin.signature)
            _require_same(f"{name} refers to another attribute or body",
                          _referents(first.nodes[statement], statement), _referents(second.nodes[twin], twin))


def _require_same(complaint: str, ours: Any, theirs: Any) -> None:
    if ours != theirs:
        raise Error(f"the programs cannot be compared: {complaint} in the second: {ours}, and then {theirs}")


def _interface(program: Program) -> list[Any]:
    unpacked = unpack(program)
    results: Any = map_arg(unpacked.module.graph.output_node().args[0], lambda _: "tensor")
    if isinstance(results, (list, tuple)):
        results = [each for k, each in enumerate(results) if k not in unpacked.mutations]
    nesting = program.call_spec if isinstance(program, ExportedProgram) \
        else [getattr(program, name) for name in ("_in_spec", "_out_spec") if hasattr(program, name)]
    return [repr(results), *nesting]  # As text, 1 is not 1.0 or True.


def _referents(node: Node, statement: Statement) -> list[Any]:
    """The command compares the steps of a body that was translated. Any other must be just as it was."""
    if node.op == "get_attr":
        return [node.target]
    bodies = filter(None, map(_body, node.all_input_nodes))
    return [_interface(body) if statement.bodies else _listing(body) for body in bodies]


def _body(node: Node) -> GraphModule | None:
    held = operator.attrgetter(str(node.target))(node.graph.owning_module) if node.op == "get_attr" else None
    return held if isinstance(held, GraphModule) else None


def _listing(module: GraphModule) -> list[str]:
    """Inner bodies stand in place of their names, which optimize changes."""
    def word(node: Node) -> Any:
        return _listing(body) if (body := _body(node)) else node.name

    return [f"{node.name} = {node.target}{map_arg((node.args, node.kwargs), word)}"
            for node in module.graph.nodes if not _body(node)]
