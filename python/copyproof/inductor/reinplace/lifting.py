"""Runs the pass, and translates the graphs before and after it."""
from __future__ import annotations

from typing import Any

import torch
from torch._inductor.fx_passes import post_grad, reinplace
from torch._inductor.fx_utils import FakeTensorUpdater
from torch._inductor.virtualized import V
from torch._subclasses import FakeTensorMode
from torch.fx import Graph, GraphModule, Node

from copyproof.fx.effects import leaves
from copyproof.fx.translator import translate
from copyproof.inductor.reinplace.building import FUNCTIONALIZED, Builder, aten, owner
from copyproof.values.program import Program
from copyproof.values.worker import CompilerFailed, Lifted

WRITERS = {aten.index_put.default: "index-put", aten.slice_scatter.default: "slice-scatter",
           FUNCTIONALIZED: "custom-operator"}


def lift(program: Program, mode: FakeTensorMode) -> Lifted:
    graph = Builder(program, mode).graph
    module = GraphModule(torch.nn.Module(), graph)
    with V.set_fake_mode(mode):
        # torch.compile runs these first too, and they decide what the pass gets to see.
        updater = FakeTensorUpdater(module)
        post_grad.remove_noop_ops(graph)
        post_grad.reorder_for_locality(graph)
        updater.incremental_update()

        first = translate(module, unique_names=True)
        writers = {node.name: WRITERS[node.target] for node in graph.nodes if node.target in WRITERS}
        old_nodes = set(graph.nodes)
        scatters = [node.name for node in graph.nodes if node.target is aten.slice_scatter.default]
        copy_owners = {name: site.node.name for name, site in first.copies.items()}
        try:
            reinplace.reinplace_inplaceable_ops(updater, graph)
        except Exception as error:  # Anything may come out of the pass.
            raise CompilerFailed(repr(error)) from error

    give_names_back(scatters, [node for node in graph.nodes if node not in old_nodes])
    for node in graph.find_nodes(op="call_function", target=FUNCTIONALIZED):
        if not node.meta["only_clone_these_tensors"]:
            call_in_place(node)
    second = translate(module, unique_names=True, written=frozenset(f"/{name}" for name in writers))

    # With a label of their own for programs that have both faults, the others reduce to a single one.
    both = any(reads_what_it_writes(node) for node in graph.nodes if node.name in writers)
    into_input = "into-input-and-overlap" if both else "into-input"
    labels = writers | dict.fromkeys(left_in_inputs(graph), into_input)
    lifted = Lifted(first.in_program_order().text, second.in_total_order().text)
    for copy, name in copy_owners.items():
        if copy in second.copies:
            lifted.kept[copy] = writers.get(name, "write-back")
        else:
            lifted.deleted[copy] = labels.get(name, into_input)  # Or an input's copy_ is gone.
    return lifted


def give_names_back(scatters: list[str], new_nodes: list[Node]) -> None:
    """The pass makes each scatter anew in its place: as a scatter, or as a copy_ into a slice."""
    writes = [node for node in new_nodes if node.target in (aten.slice_scatter.default, aten.copy_.default)]
    if len(writes) != len(scatters):
        raise CompilerFailed(f"the pass made {len(writes)} writes of {len(scatters)} scatters")
    for node, name in zip(writes, scatters):
        node.name = name


def call_in_place(functionalized: Node) -> None:
    """What decompose_auto_functionalized makes of a call with nothing to clone, under the call's name."""
    operator: Any = functionalized.args[0]
    kwargs: dict[str, Any] = dict(functionalized.kwargs)
    (base,) = kwargs.pop("_all_bases")
    del kwargs["_a_base_index"]
    for result in list(functionalized.users):
        result.replace_all_uses_with(base)
        functionalized.graph.erase_node(result)
    functionalized.target, functionalized.args, functionalized.kwargs = operator, (base,), kwargs
    functionalized.meta["val"] = None


def reads_what_it_writes(writer: Node) -> bool:
    if writer.target in WRITERS:  # It has stayed functional.
        return False
    written, *read = (owner(each) for each in leaves((writer.args, writer.kwargs)) if isinstance(each, Node))
    return written in read


def left_in_inputs(graph: Graph) -> set[str]:
    """The writers that work in an input which is returned, or is copied from after it has been assigned."""
    needed = {owner(each) for each in graph.output_node().all_input_nodes}
    assigned = set()
    for store in graph.find_nodes(op="call_function", target=aten.copy_.default):
        target, source = store.args[0], owner(store.args[1])
        if source in assigned:
            needed.add(source)
        if source is not target:
            assigned.add(target)
    return {node.name for node in graph.nodes if node.op == "call_function"
            and (buffer := owner(node.all_input_nodes[0])).op == "placeholder" and buffer in needed}
