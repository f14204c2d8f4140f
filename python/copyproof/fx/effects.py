"""What one call of an operator reads, writes and aliases.

Its schema says most of that. But a composite operator such as reshape or dropout returns its operand or a
copy, as the strides and flags decide, and _unsafe_view aliases with no word in its schema. So each call is
also run on fake tensors, each with a storage of its own, while the operators that it comes down to
are watched.
"""
from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensorMode, disable_fake_tensor_cache
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.fx.node import map_aggregate
from torch.utils._python_dispatch import TorchDispatchMode

from copyproof.fx.geometry import Geometry, plain
from copyproof.fx.strides import with_real_strides

SYMBOLS = (torch.SymInt, torch.SymFloat, torch.SymBool)
# These look at their tensors' sizes, strides or types, and not at the elements.
READ_NO_ELEMENTS = frozenset(
    "empty_like zeros_like ones_like full_like rand_like randn_like new_empty new_empty_strided new_zeros "
    "new_ones new_full sym_size sym_stride sym_numel sym_storage_offset sym_is_contiguous is_same_size "
    "_assert_tensor_metadata _unsafe_view unsafe_split unsafe_split_with_sizes".split())
KEEP_RUNNING_STATISTICS = ("backward", "functional", "no_training", "no_update")


class NotUnderstood(Exception):
    """Its text is a clause about the node."""


@dataclass(frozen=True)
class Operand:
    """Stands for tensor number `place` among a call's arguments."""

    place: int


@dataclass(frozen=True)
class Result:
    geometry: Geometry | None  # None for what is no tensor.
    operand: int | None = None  # The tensor whose storage it has,
    offset: int | None = None  # and how far after that one it starts, if that is known.


@dataclass
class Effects:
    results: Any = None  # A Result for each that the operator returns, nested as those are.
    reads: set[int] = field(default_factory=set)
    writes: set[int] = field(default_factory=set)


def map_leaves(nested: Any, change: Callable[[Any], Any]) -> Any:
    return map_aggregate(nested, change)


def leaves(nested: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(nested, found.append)
    return found


def aten_name(operator: Any) -> str:
    """Such as "add_". Empty for any but ATen's operators."""
    return operator._opname if isinstance(operator, OpOverload) and operator.namespace == "aten" else ""


def is_composite(operator: OpOverload) -> bool:
    composite = torch._C.DispatchKey.CompositeImplicitAutograd
    # Some operators, such as sym_size, are known only to TorchScript.
    return composite in operator.py_kernels or (torch._C._dispatch_has_kernel(operator._name)
                                                and operator.has_kernel_for_dispatch_key(composite))


def by_name(operator: OpOverload, args: Any, kwargs: Any) -> dict[str, Any]:
    parameters = operator._schema.arguments
    return {each.name: each.default_value for each in parameters} \
        | {each.name: value for each, value in zip(parameters, args)} | dict(kwargs)


def written_arguments(operator: OpOverload, args: Any, kwargs: Any) -> list[Any]:
    given = by_name(operator, args, kwargs)
    names = [each.name for each in operator._schema.arguments if each.alias_info and each.alias_info.is_write]
    # Batch norm updates these with no word in its schema.
    name = aten_name(operator)
    if (name and "running_mean" in given and given.get("training", given.get("use_input_stats", True))
            and not any(word in name for word in KEEP_RUNNING_STATISTICS)):
        names += ["running_mean", "running_var"]
    return leaves([given[name] for name in names])


def storage_of(tensor: Any) -> int | None:
    strided = isinstance(tensor, torch.Tensor) and tensor.layout == torch.strided
    return int(tensor.untyped_storage()._cdata) if strided else None


class Watcher(TorchDispatchMode):  # type: ignore[no-untyped-call]
    def __init__(self, operands: list[torch.Tensor]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.places = {storage_of(tensor): k for k, tensor in enumerate(operands)}
        self.effects = Effects()

    def places_of(self, tensors: Any) -> set[int]:
        return {
            self.places[storage] for storage in map(storage_of, leaves(tensors)) if storage in self.places
        }

    def __torch_dispatch__(self, operator: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = aten_name(operator)
        if operator.namespace != "prim" and not (name and operator.is_view) and name not in READ_NO_ELEMENTS:
            self.effects.reads |= self.places_of([args, kwargs])
        self.effects.writes |= self.places_of(written_arguments(operator, args, kwargs))
        return operator(*args, **kwargs)


class Prober:
    """Remembers its answers, as the layers of a model make the same calls."""

    def __init__(self, program_mode: FakeTensorMode | None) -> None:
        """The program's own fake mode is needed only for its symbols."""
        self._symbolic_mode = program_mode
        self._mode = FakeTensorMode(shape_env=ShapeEnv(), allow_fallback_kernels=False)
        self._known: dict[Any, Effects] = {}

    def effects(
        self, operator: OpOverload, args: Any, kwargs: Any, operands: list[Geometry], value: Any
    ) -> Effects:
        """The arguments hold an Operand for each tensor. `value` is the result that the program recorded."""
        key = (operator, repr(map_leaves((args, kwargs), plain)), *(operand.key for operand in operands))
        if key not in self._known:
            try:
                self._known[key] = self._run(operator, args, kwargs, operands)
            except NotUnderstood:
                raise
            except Exception as error:  # Anything may come out of a kernel.
                return _by_schema(operator, args, kwargs, operands, value, error)
        return self._known[key]

    @contextlib.contextmanager
    def _fake(self, symbolic: bool) -> Iterator[None]:
        mode = self._symbolic_mode if symbolic and self._symbolic_mode else self._mode
        shapes: Any = mode.shape_env
        with (
            torch.utils._python_dispatch._disable_current_modes(),
            torch.inference_mode(False),
            torch.no_grad(),
            torch._C._DisableAutocast(),
            mode,
            disable_fake_tensor_cache(mode),  # A cached result aliases only what the schema says.
            shapes.suppress_guards(),
            shapes.ignore_fresh_unbacked_symbols(),
        ):
            yield

    def _run(self, operator: OpOverload, args: Any, kwargs: Any, operands: list[Geometry]) -> Effects:
        symbolic = any(each.axes is None for each in operands) \
            or any(isinstance(each, SYMBOLS) for each in leaves((args, kwargs)))
        with self._fake(symbolic):
            tensors = [torch.empty_strided(each.shape, each.strides, dtype=each.dtype, device=each.device)
                       for each in operands]
            given: Any = map_leaves(
                (args, kwargs), lambda each: tensors[each.place] if isinstance(each, Operand) else each
            )
            with Watcher(tensors) as watcher:
                returned = operator(*given[0], **given[1])
            if aten_name(operator) and not watcher.places_of(returned):
                returned = with_real_strides(operator, given, tensors, returned)
        for k, (tensor, was) in enumerate(zip(tensors, operands)):
            now = Geometry.of(tensor)
            if now is None or now.key != was.key or watcher.places.get(storage_of(tensor)) != k \
                    or plain(tensor.storage_offset()) != 0:
                raise NotUnderstood("changes the shape, the strides or the storage of a tensor in place")

        made = [each for each in map(storage_of, leaves(returned)) if each and each not in watcher.places]
        if len(set(made)) < len(made):
            raise NotUnderstood("has results that share a new storage")

        def result(value: Any) -> Any:
            if not isinstance(value, torch.Tensor):
                return Result(None)
            offset = plain(value.storage_offset()) if value.layout == torch.strided else None
            return Result(_geometry(value), watcher.places.get(storage_of(value)),
                          offset if isinstance(offset, int) else None)

        effects: Effects = watcher.effects
        effects.writes |= _places(written_arguments(operator, args, kwargs))
        effects.results = map_leaves(returned, result)
        if not aten_name(operator):
            effects.reads = set(range(len(operands)))
        effects.results = _with_declared_aliases(operator, args, kwargs, effects.results)
        return effects


def _geometry(tensor: torch.Tensor) -> Geometry:
    if geometry := Geometry.of(tensor):
        return geometry
    raise NotUnderstood("makes a tensor that is more than strided elements")


def _places(arguments: Any) -> set[int]:
    return {each.place for each in leaves(arguments) if isinstance(each, Operand)}


def _with_declared_aliases(operator: OpOverload, args: Any, kwargs: Any, results: Any) -> Any:
    """A fake kernel may return a new tensor where the schema promises an alias. Then it is some part."""
    returns = operator._schema.returns
    given = by_name(operator, args, kwargs)

    def amend(declared: Any, found: Any) -> Any:
        if declared.alias_info is None or all(each.operand is not None for each in leaves(found)):
            return found
        if aten_name(operator) and not declared.alias_info.is_write:
            return found  # Such as a reshape that copies.
        sources = _places([given[each.name] for each in operator._schema.arguments if each.alias_info
                           and each.alias_info.before_set == declared.alias_info.before_set])
        if len(sources) != 1:
            raise NotUnderstood("has a result that may be one of several operands")
        offset = 0 if declared.alias_info.is_write else None

        def aliased(each: Any) -> Any:
            return Result(each.geometry, min(sources), offset)
        return map_leaves(found, aliased)

    return results if not returns else amend(returns[0], results) if len(returns) == 1 \
        else tuple(map(amend, returns, results))


def _by_schema(operator: OpOverload, args: Any, kwargs: Any, operands: list[Geometry], value: Any,
               error: Exception) -> Effects:
    """For a custom operator with no fake kernel."""
    if aten_name(operator) or is_composite(operator) or (value is None and operator._schema.returns):
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise NotUnderstood(f"does not run on fake tensors: {cause}") from error
    results = map_leaves(
        value, lambda each: Result(_geometry(each) if isinstance(each, torch.Tensor) else None)
    )
    return Effects(_with_declared_aliases(operator, args, kwargs, results), set(range(len(operands))),
                   _places(written_arguments(operator, args, kwargs)))
