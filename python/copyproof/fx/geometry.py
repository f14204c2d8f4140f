"""Where a tensor's elements lie in its storage, and which of another tensor's elements they are."""
from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch.utils._sympy.functions import Max

Size = int | torch.SymInt


def plain(size: Any) -> Any:
    """Something to compare and hash. Comparing a symbol itself would add a guard to the user's program."""
    if not isinstance(size, (torch.SymInt, torch.SymFloat, torch.SymBool)):
        return size
    expression = size.node.expr
    return int(expression) if expression.is_Integer else expression


def known(size: Size) -> Size:
    return value if isinstance(value := plain(size), int) else size


@dataclass(frozen=True)
class Window:
    """Element (i, j) of a view is number offset + i * strides[0] + j * strides[1] in its operand's list."""

    offset: int
    strides: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Geometry:
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]
    dtype: torch.dtype
    device: torch.device

    @staticmethod
    def of(tensor: torch.Tensor) -> Geometry | None:
        """None for a tensor that is more than strided elements."""
        ordinary = type(tensor) in (torch.Tensor, torch.nn.Parameter, torch._subclasses.FakeTensor)
        if (not ordinary or tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized
                or tensor.is_conj() or tensor.is_neg() or tensor._is_zerotensor()):
            return None
        return Geometry(tuple(map(known, tensor.shape)), tuple(map(known, tensor.stride())), tensor.dtype,
                        tensor.device)

    @cached_property
    def type_key(self) -> tuple[Any, ...]:
        return tuple(map(plain, self.shape)), self.dtype, self.device

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return self.type_key, tuple(map(plain, self.strides))

    @cached_property
    def axes(self) -> list[tuple[int, int]] | None:
        """Each size with its stride. None if one is a symbol."""
        pairs = list(zip(self.shape, self.strides))
        axes = [(size, stride) for size, stride in pairs if isinstance(size, int) and isinstance(stride, int)]
        return axes if len(axes) == len(pairs) else None

    @cached_property
    def span(self) -> int | None:
        """From its first element in storage to just after its last."""
        if self.axes is None:
            return None
        return 0 if 0 in self.shape else 1 + sum((size - 1) * stride for size, stride in self.axes)

    def may_repeat_elements(self) -> bool:
        if self.axes is not None:
            reach = 1
            for size, stride in sorted((axis for axis in self.axes if axis[0] > 1), key=lambda axis: axis[1]):
                if stride < reach:
                    return 0 not in self.shape
                reach += (size - 1) * stride
            return False
        # With symbols, it must be dense. A stride says Max(1, n) where n might be 0.
        left = [
            (plain(size), plain(stride)) for size, stride in zip(self.shape, self.strides) if plain(size) != 1
        ]
        exact = at_least_one = 1
        while axis := next((each for each in left if each[1] in (exact, at_least_one)), None):
            left.remove(axis)
            exact, at_least_one = exact * axis[0], at_least_one * Max(1, axis[0])
        return bool(left)


def _runs(axes: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The same list of elements, in as few axes as there can be."""
    runs: list[tuple[int, int]] = []
    for size, stride in axes:
        if runs and size != 1 and runs[-1][1] == size * stride:
            runs[-1] = (runs[-1][0] * size, stride)
        elif size != 1:
            runs.append((size, stride))
    return runs


def is_same_list(view: Geometry, offset: int | None, operand: Geometry) -> bool:
    """`offset` is how far the view starts after the operand in their storage."""
    if offset != 0 or view.dtype != operand.dtype:
        return False
    return view.key == operand.key if view.axes is None or operand.axes is None \
        else _runs(view.axes) == _runs(operand.axes)


def lies_within(view: Geometry, offset: int | None, operand: Geometry) -> bool:
    """True only if the operand leaves no gaps, and the view stays between its ends."""
    if view.span is None or operand.span is None or offset is None or view.dtype != operand.dtype:
        return False
    dense = operand.span == math.prod(operand.shape) and not operand.may_repeat_elements()
    return dense and 0 <= offset <= operand.span - view.span


def find_window(view: Geometry, offset: int | None, operand: Geometry) -> Window | None:
    """None if the view's elements are not evenly spaced among the operand's, or not all among them.

    A distance in storage is split into steps along the operand's axes, largest stride first. If the steps
    to the view's last element stay within each axis, no index carries, so places in the list add up as
    distances do.
    """
    if (
        view.axes is None
        or operand.axes is None
        or offset is None
        or offset < 0
        or view.dtype != operand.dtype
    ):
        return None
    if 0 in view.shape:
        return Window(0, (0,) * len(view.shape))
    runs = _runs(operand.axes)
    last = [0] * len(runs)
    places = []
    for times, distance in [
        (1, offset),
        *((size - 1, stride if size > 1 else 0) for size, stride in view.axes),
    ]:
        place = 0
        for k in sorted((k for k, run in enumerate(runs) if run[1] > 0), key=lambda k: -runs[k][1]):
            steps, distance = divmod(distance, runs[k][1])
            last[k] += times * steps
            place += steps * math.prod(size for size, _ in runs[k + 1:])
        if distance != 0:
            return None
        places.append(place)
    return Window(places[0], tuple(places[1:])) if all(k < size for k, (size, _) in zip(last, runs)) else None
