"""Runs PyTorch Inductor's remove_noop_ops for `copyproof diff`, and its findings on real tensors."""
from __future__ import annotations

import dataclasses
import itertools
import sys
import traceback
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch._inductor.fx_passes.post_grad import remove_noop_ops
from torch._subclasses.fake_tensor import FakeTensorMode

from copyproof.serving import serve

from .functional_graph import VIEWS, FunctionalGraph, Node, OutsideContract, parse, to_notation

aten = torch.ops.aten
SHAPE = (4, 4)


def counterpart(node: Node, position: int) -> tuple[Any, list[Any], dict[str, Any]]:
    """The aten operator, and its arguments beyond the operands."""
    if node.type == "TensorMove":
        return aten.clone.default, [], {}
    if node.type == "Assign":
        return aten.copy_.default, [], {}
    if node.type in VIEWS:
        return aten.permute.default, [[1, 0]], {}  # The pass would remove a view that changes nothing.
    # Operators are uninterpreted, so each gets a factor of its own: no two results are equal by chance.
    factor = 1.5 + position / 7
    if len(node.operands) == 1:
        return aten.mul.Scalar, [factor], {}
    if len(node.operands) == 2:
        return aten.add.Tensor, [], {"alpha": factor}
    return aten.addcmul.default, [], {"value": factor}


def to_fx(graph: FunctionalGraph, mode: Any) -> Any:
    fx = torch.fx.Graph()
    made: dict[str, Any] = {}
    with mode:
        for position, node in enumerate(graph.nodes):
            if node.type == "Data":
                fx_node = fx.placeholder(f"input{node.index}")
                value = torch.empty(SHAPE)
            else:
                target, more, keywords = counterpart(node, position)
                operands = [made[name] for name in node.operands]
                fx_node = fx.call_function(target, (*operands, *more), keywords)
                value = target(*(operand.meta["val"] for operand in operands), *more, **keywords)
            fx_node.meta.update(val=value, original=node)
            made[node.name] = fx_node
    fx.output(tuple(made[name] for name in graph.outputs or []))
    return fx


def from_fx(fx: Any, has_return: bool) -> FunctionalGraph:
    def names(arguments: Any) -> list[str]:
        return [each.meta["original"].name for each in arguments if isinstance(each, torch.fx.Node)]

    *fx_nodes, output = fx.nodes
    nodes = [dataclasses.replace(each.meta["original"], operands=names(each.args)) for each in fx_nodes]
    return FunctionalGraph(nodes, names(output.args[0]) if has_return else None)


def answer(request: dict[str, Any], mode: Any) -> dict[str, str]:
    try:
        graph = parse(Path(request["in"]).read_text(errors="replace"))
    except OutsideContract as reason:
        return {"skip": str(reason)}
    fx = to_fx(graph, mode)
    try:
        remove_noop_ops(fx)
    except Exception as error:
        traceback.print_exc()
        return {"error": repr(error)}
    Path(request["out"]).write_text(to_notation(from_fx(fx, graph.outputs is not None)))
    return {}


def work() -> int:
    return serve({}, partial(answer, mode=FakeTensorMode()))


def run_on_tensors(fx: Any, graph: FunctionalGraph) -> dict[str, Any]:
    """What the caller can see afterwards: each input and each output."""
    random = torch.Generator().manual_seed(0)
    inputs = {f"input '{node.name}'": torch.rand(SHAPE, generator=random)
              for node in graph.nodes if node.type == "Data"}
    outputs = torch.fx.GraphModule(torch.nn.Module(), fx)(*inputs.values())
    return inputs | {f"output {k}": tensor for k, tensor in enumerate(outputs)}


def differences(graph: FunctionalGraph) -> Iterator[str]:
    fx = to_fx(graph, FakeTensorMode())
    before = run_on_tensors(fx, graph)
    remove_noop_ops(fx)
    try:
        after = run_on_tensors(fx, graph)
    except RuntimeError as error:
        yield f"it raises an error: {error}"
        return
    yield from (f"{key} ends with other values" for key in before if not torch.equal(before[key], after[key]))
    for a, b in itertools.combinations(before, 2):
        if share_storage(after[a], after[b]) and not share_storage(before[a], before[b]):
            yield f"{a} and {b} now share storage"


def share_storage(a: Any, b: Any) -> bool:
    return bool(a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr())


def confirm(findings: list[Path]) -> int:
    status = 0
    for finding in findings:
        file = finding / "before.graph" if finding.is_dir() else finding
        try:
            seen = list(differences(parse(file.read_text(errors="replace"))))
        except (OSError, OutsideContract, RuntimeError) as error:
            print(f"error: {file}: {error}", file=sys.stderr)
            status = 2
            continue
        verdict = f"confirmed: after the pass, {'; '.join(seen)}" if seen else "not confirmed: no difference"
        print(f"{finding}: {verdict}")
        status = max(status, 0 if seen else 1)
    return status
