"""Tracing, and running two programs side by side."""
import copy

import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves

import copyproof


def trace(function, *inputs, mode="fake"):
    return make_fx(function, tracing_mode=mode)(*copy.deepcopy(inputs))


def export(function, *inputs, **more):
    class Model(torch.nn.Module):
        def forward(self, *arguments):
            return function(*arguments)
    return torch.export.export(Model(), copy.deepcopy(inputs), **more)


def statuses(program):
    return {each.name: each.status for each in copyproof.explain(program).copies}


def operators(module):
    return [str(node.target) for each in module.modules() if isinstance(each, torch.fx.GraphModule)
            for node in each.graph.nodes if node.op == "call_function"]


def outcome(module, inputs):
    """The bits of each output and input after a run, and which of them share a storage."""
    inputs = copy.deepcopy(inputs)
    with torch.no_grad():
        tensors = [each for each in tree_leaves((module(*inputs), inputs)) if isinstance(each, torch.Tensor)]
    storages = [each.untyped_storage().data_ptr() for each in tensors]
    return [(each.tolist(), each.stride()) for each in tensors], [storages.index(each) for each in storages]


def optimized(program, *inputs):
    """Optimizes it, and holds the result against the original: on real tensors, and by verify."""
    before = program.module() if isinstance(program, torch.export.ExportedProgram) else program
    code = before.code
    after = copyproof.optimize(program)
    assert before.code == code
    assert copyproof.verify(before, after).verdict != "refuted"
    assert outcome(after, inputs) == outcome(copy.deepcopy(before), inputs)
    return after
