"""The custom operators. Each writes `a` before it has read the rest, so that any overlap shows."""
import inspect

import torch

NAMESPACE = "example"


def accumulate(a: torch.Tensor, b: torch.Tensor) -> None:
    old = a.clone()
    a.zero_()  # It is ours to write.
    a.copy_(old + b)


def add_product(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
    for k in range(len(c)):
        a += b[:, k:k + 1] * c[k]


KERNELS = {each.__name__: each for each in (accumulate, add_product)}
# PyTorch drops an operator once nothing holds its definition.
DEFINITIONS = [torch.library.custom_op(f"{NAMESPACE}::{name}", mutates_args=["a"])(kernel)
               for name, kernel in KERNELS.items()]


def operator_named(name: str) -> torch._ops.OpOverload:
    found: torch._ops.OpOverload = getattr(getattr(torch.ops, NAMESPACE), name).default
    return found


def definition_of(name: str) -> str:
    decorator = f'@torch.library.custom_op("{NAMESPACE}::{name}", mutates_args=["a"])'
    return f"{decorator}\n{inspect.getsource(KERNELS[name])}"
