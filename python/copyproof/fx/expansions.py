"""Nodes that are a copy and a write in place, spelt out. The translator and the rewriter follow these."""
from __future__ import annotations

from typing import Any, Protocol

import torch
from torch._higher_order_ops import auto_functionalize
from torch._ops import OpOverload

from copyproof.fx.effects import aten_name, by_name

aten = torch.ops.aten
# Each writes a view of a copy of its operand's whole storage.
VIEW_OF_SCATTER = {
    aten.slice_scatter.default: aten.slice.Tensor,
    aten.select_scatter.default: aten.select.int,
    aten.diagonal_scatter.default: aten.diagonal.default,
    aten.as_strided_scatter.default: aten.as_strided.default,
    aten.copy.default: None,
}
# Each clones its first operand, and calls the in-place operator of the same name.
INDEXED_SCATTERS = frozenset("index_put index_copy index_add index_fill index_reduce scatter scatter_add "
                             "scatter_reduce masked_scatter put".split())
WRITE = "/write"


class Builder(Protocol):
    """A step's name is the node's, with a suffix."""

    def copy(self, suffix: str, source: Any, keeps_storage: bool) -> Any: ...

    def call(self, suffix: str, operator: OpOverload, /, *args: Any, **kwargs: Any) -> Any: ...

    def item(self, results: Any, index: int) -> Any: ...


def in_place_form(operator: Any) -> OpOverload | None:
    if not aten_name(operator):
        return None
    form: OpOverload | None = getattr(
        getattr(aten, aten_name(operator) + "_", None), operator._overloadname, None
    )
    return form


def is_scatter(operator: Any) -> bool:
    if aten_name(operator) in INDEXED_SCATTERS:
        return in_place_form(operator) is not None
    return isinstance(operator, OpOverload) and operator in VIEW_OF_SCATTER


def can_expand(node: torch.fx.Node) -> bool:
    if node.target in (auto_functionalize.auto_functionalized, auto_functionalize.auto_functionalized_v2):
        # The out= form makes its own tensors, and copies nothing. Inductor's form copies only some.
        return isinstance(node.args[0], OpOverload) and bool(node.kwargs.get("_all_bases", True)) \
            and not any(name.startswith("_only_clone_these") for name in node.kwargs)
    return is_scatter(node.target)


def expand(target: Any, args: Any, kwargs: Any, builder: Builder) -> Any:
    if not is_scatter(target):
        return _expand_functionalized(args[0], dict(kwargs), builder)
    given = by_name(target, args, kwargs)
    copy = builder.copy("", given.pop("self"), target in VIEW_OF_SCATTER)
    if target not in VIEW_OF_SCATTER:
        builder.call(WRITE, in_place_form(target) or target, copy, *args[1:],
                     **{name: value for name, value in kwargs.items() if name != "self"})
        return copy
    source = given.pop("src")
    view = VIEW_OF_SCATTER[target]
    builder.call(
        WRITE,
        aten.copy_.default,
        builder.call("/view", view, copy, *given.values()) if view else copy,
        source,
    )
    return copy


def _expand_functionalized(operator: OpOverload, kwargs: dict[str, Any], builder: Builder) -> list[Any]:
    names, types = auto_functionalize.get_mutable_args(operator)
    count = iter(range(1 << 30))

    def each(nested: Any, change: Any) -> Any:
        return [each(item, change) for item in nested] if isinstance(nested, (list, tuple)) \
            else None if nested is None else change(nested)

    def copy(source: Any) -> Any:
        return builder.copy(f"/copy{next(count)}", source, True)

    def view(info: Any) -> Any:
        base, suffix = copies[info.base_index], f"/view{next(count)}"
        if isinstance(info, auto_functionalize.AsStridedViewInfo):
            return builder.call(
                suffix, aten.as_strided.default, base, info.size, info.stride, info.storage_offset
            )
        if isinstance(info, auto_functionalize.SliceViewInfo):
            return builder.call(suffix, aten.slice.Tensor, base, info.dim, info.start, info.end)
        return base

    if "_all_bases" in kwargs:
        copies = each(kwargs.pop("_all_bases"), copy)
        views = auto_functionalize.read_view_information_from_args(names, types, kwargs, copies)
        kwargs |= {name: each(info, view) for name, info in views.items()}
    else:
        copies = [each(kwargs.get(name), copy) for name in names]
        kwargs |= dict(zip(names, copies))
    results = builder.call(WRITE, operator, **kwargs)
    returns = len(operator._schema.returns)
    if returns > 1:
        return [*(builder.item(results, k) for k in range(returns)), *copies]
    return [results if returns else None, *copies]
