"""torch.compile(model, backend="copyproof"): runs both graphs eagerly, less their needless copies."""
from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.utils import make_boxed_func

from copyproof.fx.optimizing import optimize


def compile_graph(module: torch.fx.GraphModule, _inputs: Sequence[Any]) -> Any:
    optimized = optimize(module)

    def run(*inputs: Any) -> Any:
        # AOTAutograd keeps the books on views and versions. An output that is newly a view of a temporary
        # must not look like one to autograd, which would forbid the caller to write it.
        with torch._C._AutoDispatchBelowADInplaceOrView():
            return optimized(*inputs)

    return make_boxed_func(run)


def backend(module: torch.fx.GraphModule, inputs: Sequence[Any]) -> Callable[..., Any]:
    return aot_autograd(fw_compiler=compile_graph, bw_compiler=compile_graph,
                        keep_inference_input_mutations=True)(module, inputs)
