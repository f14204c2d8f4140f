"""Makes on the FX graph the deletions that the command proves."""
from __future__ import annotations

import copy
import operator
from collections import defaultdict
from typing import Any

import torch
from torch._ops import OpOverload
from torch._prims_common import clone_preserve_strides
from torch.fx import GraphModule, Node

from copyproof import command
from copyproof.fx import expansions
from copyproof.fx.effects import by_name
from copyproof.fx.program import Program, runnable
from copyproof.fx.translator import translate

Deleted = dict[Node, set[str]]  # The suffixes of each node's steps that go.


def optimize(program: Program) -> GraphModule:
    module = _own_copy(runnable(program))
    translation = translate(module, unique_names=True)
    deleted: Deleted = defaultdict(set)
    if any(not site.must_stay for site in translation.copies.values()):
        report, _ = command.run("optimize", [translation.in_program_order()], "--copies", "all")
        for name in report["deleted"]:
            deleted[translation.copies[name].node].add(translation.copies[name].suffix)
    for node, suffixes in deleted.items():
        _delete(node, suffixes)
    for each in module.modules():
        if isinstance(each, GraphModule):
            each.recompile()
    return module


def _own_copy(module: GraphModule) -> GraphModule:
    """Copies the graphs and no tensor. Each use of a body gets its own, as a proof is for one use."""
    graph = copy.deepcopy(module.graph)
    own = GraphModule(module, graph)
    for node in graph.find_nodes(op="get_attr"):
        body = operator.attrgetter(str(node.target))(module)
        if not isinstance(body, GraphModule):
            continue
        for user in list(node.users):
            for place in (k for k, argument in enumerate(user.args) if argument is node):
                name = f"{user.name}_body{place}"
                own.add_submodule(name, _own_copy(body))
                with graph.inserting_before(user):
                    user.update_arg(place, graph.get_attr(name))
        if not node.users:
            graph.erase_node(node)
    own.delete_all_unused_submodules()
    return own


def _delete(node: Node, suffixes: set[str]) -> None:
    if expansions.can_expand(node):
        with node.graph.inserting_before(node):
            replacement = expansions.expand(node.target, node.args, node.kwargs, Splicer(node, suffixes))
    else:
        replacement = (
            by_name(node.target, node.args, node.kwargs)["self"]
            if isinstance(node.target, OpOverload)
            else node.args[0]
        )
    _replace(node, replacement)


def _replace(node: Node, replacement: Any) -> None:
    for user in list(node.users):
        if isinstance(replacement, list) and user.target is operator.getitem:
            _replace(user, replacement[user.args[1]])  # type: ignore[index]
        else:
            user.args, user.kwargs = torch.fx.map_arg((user.args, user.kwargs),
                                                      lambda each: replacement if each is node else each)
    node.graph.erase_node(node)


class Splicer:
    """Builds an expansion in FX, less its deleted steps. The write takes the node's name, for verify."""

    def __init__(self, node: Node, deleted: set[str]) -> None:
        self._node = node
        self._deleted = deleted

    def _add(self, target: Any, *args: Any, **kwargs: Any) -> Node:
        made = self._node.graph.call_function(target, args, kwargs)
        made.meta = {
            key: value for key, value in self._node.meta.items() if key not in ("val", "tensor_meta")
        }
        return made

    def copy(self, suffix: str, source: Any, keeps_storage: bool) -> Any:
        # A scatter whose copy stays is expanded only if its write-back goes, and then it keeps its storage.
        return source if suffix in self._deleted else self._add(clone_preserve_strides, source)

    def call(self, suffix: str, operator: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
        if suffix in self._deleted:
            return args[0]
        made = self._add(operator, *args, **kwargs)
        if suffix == expansions.WRITE:
            made.name, self._node.name = self._node.name, made.name
        return made

    def item(self, results: Any, index: int) -> Any:
        return self._add(operator.getitem, results, index)
