"""Keeps the copies whose absence would show through what the model leaves out, such as storage offsets."""
from __future__ import annotations

from collections.abc import Callable

from copyproof.fx.calls import Shared
from copyproof.fx.geometry import is_same_list
from copyproof.fx.translation import CopySite, Value, upstream


def keep_copies_that_show(shared: Shared, outputs: list[Value]) -> None:
    sites = {site.result: site for site in shared.translation.copies.values()
             if site.statement.type == "TensorMove"}

    def reached(values: list[Value], shows: Callable[[CopySite], bool]) -> list[CopySite]:
        """Nothing can be seen through a clone that stays."""
        def ends(value: Value) -> bool:
            site = sites.get(value)
            return site is not None and not site.keeps_storage and (bool(site.must_stay) or shows(site))
        return [sites[each] for each in upstream(values, ends) if each in sites and shows(sites[each])]

    # A clone starts its own storage. Without it, as_strided(x[4:].clone(), [2], [1], 0) would be x[:2].
    for site in reached(shared.storage_is_seen, lambda each: not _is_alike(each)):
        site.keep("converts", "a later operator can see that it has a storage of its own")
    for site in reached(outputs, lambda each: not each.keeps_storage and each.source.offset != 0):
        site.keep("converts", "the caller can see that the output starts a storage of its own")
    # The model's copy reads its source's elements. A scatter's reads those around them too.
    for site in reached(shared.storage_is_read, lambda each: each.keeps_storage):
        if not site.source.fills_new_storage:
            site.statement.attributes["_beyond_model"] = "copies elements around its operand that may be read"
    for written, operands in shared.writes:
        for operand in (each for each in operands if _differ_in_idle_strides(each, written)):
            one, other = set(upstream([written])), set(upstream([operand]))
            for value in (one ^ other) & sites.keys() if one & other else ():
                sites[value].keep("pinned", "PyTorch would refuse a later write as overlapping its operand")

    def copies_a_sibling(site: CopySite) -> bool:
        return not shared.sibling_views.isdisjoint(upstream([site.source], sites.__contains__))

    if shared.has_gradients and shared.sibling_views:
        for site in reached([written for written, _ in shared.writes], copies_a_sibling):
            site.keep("pinned", "autograd forbids a write to one of several views that one call made")


def _differ_in_idle_strides(first: Value, second: Value) -> bool:
    """PyTorch's test for overlap compares even the strides of axes of size 1, which the model lacks."""
    one, other = first.geometry, second.geometry
    return bool(one and other and one.type_key == other.type_key and one.key != other.key
                and is_same_list(one, 0, other))


def _is_alike(site: CopySite) -> bool:
    """Whether the result lies in its storage as the source does."""
    return site.keeps_storage or site.source.fills_new_storage
