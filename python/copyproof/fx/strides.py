"""Corrects the strides that PyTorch's fake kernels give, where they are known not to be the real ones'.

That happens only with operands that are not contiguous. python/tests/operator_samples_test.py finds such
operators.
"""
from __future__ import annotations

from typing import Any

import torch
from torch._ops import OpOverload
from torch._prims_common import compute_elementwise_output_strides
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.utils._pytree import tree_map, tree_map_only

from copyproof.fx.geometry import Geometry

# The CPU kernel of each can be run on ones to see its strides.
ASK_THE_KERNEL = frozenset(
    "batch_norm native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training "
    "_native_batch_norm_legit_functional _batch_norm_with_update _batch_norm_with_update_functional "
    "_batch_norm_no_update group_norm native_group_norm log_sigmoid log_sigmoid_forward ldexp normal one_hot "
    "floor_divide binary_cross_entropy nll_loss_nd nll_loss2d nll_loss2d_forward".split())
MOST_ELEMENTS = 1 << 26


def with_real_strides(operator: OpOverload, arguments: Any, operands: list[torch.Tensor], result: Any) -> Any:
    """To be called in the fake mode of the tensors. Raises if the kernel must be asked, and cannot be."""
    if any(each.device.type != "cpu" for each in operands) or not _is_in_doubt(operator, operands, result):
        return result
    if not all(each and each.span is not None and each.span <= MOST_ELEMENTS
               for each in map(Geometry.of, operands)):
        raise ValueError("its strides may be wrong for an operand that is not contiguous")
    return tree_map(_laid_like, result, _run_on_ones(operator, arguments))


def _is_in_doubt(operator: OpOverload, operands: list[torch.Tensor], result: Any) -> bool:
    if operator._opname in ASK_THE_KERNEL:
        return not all(each.is_contiguous() for each in operands)
    if torch.Tag.pointwise not in operator.tags or not isinstance(result, torch.Tensor) \
            or any(each._has_symbolic_sizes_strides for each in operands) \
            or all(each.is_contiguous() for each in operands):
        return False
    # A fake kernel of several steps lays its result out as the last does. Most real ones take one step.
    usual = compute_elementwise_output_strides(*(each.expand(result.shape) for each in operands))
    return any(size > 1 and one != other for size, one, other in zip(result.shape, result.stride(), usual))


def _run_on_ones(operator: OpOverload, arguments: Any) -> Any:
    def ones(fake: torch.Tensor) -> torch.Tensor:
        storage = torch.ones(fake.untyped_storage().nbytes() // fake.element_size(), dtype=fake.dtype)
        return storage.as_strided(fake.shape, fake.stride())

    with unset_fake_temporarily(), torch.random.fork_rng(devices=[]):
        args, kwargs = tree_map_only(torch.Tensor, ones, arguments)
        return operator(*args, **kwargs)


def _laid_like(fake: Any, real: Any) -> Any:
    geometry = Geometry.of(fake) if isinstance(fake, torch.Tensor) else None
    if geometry is None or geometry.axes is None or real is None or geometry.shape != tuple(real.shape):
        return fake
    return fake.new_empty_strided(real.shape, real.stride())
