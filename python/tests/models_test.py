"""Real models give the same bits after optimize, and explain speaks of their source."""
import copy
import functools

import models
import pytest
import torch
from support import operators
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import copyproof

FORMS = ["as written", "functionalized"]


@functools.cache
def built(model):
    step = getattr(models, model)()
    program = step.export()
    return step, dict(zip(FORMS, (program, models.functionalized(program))))


def bits(tensors):
    return [(each.shape, each.detach().numpy().tobytes()) for each in tree_leaves(tensors)
            if each is not None]


def three_steps(run, step):
    """Each step's outputs and state. The state is then put back."""
    start = [each.detach().clone() for each in step.state]
    seen = [(bits(run(*step.inputs)), bits(step.state)) for _ in range(3)]
    with torch.no_grad():
        for tensor, was in zip(step.state, start):
            tensor.copy_(was)
    return seen


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("model", ["llama", "gpt2", "mamba", "resnet_training", "adamw_step"])
def test_outputs_and_state_keep_their_bits(model, form):
    step, programs = built(model)
    before, after = programs[form].module(), copyproof.optimize(programs[form])
    with torch.no_grad():
        expected = three_steps(before, step)
        assert three_steps(after, step) == expected
    # When traced, AdamW computes its bias corrections in float32 tensors, not in Python's floats.
    assert model == "adamw_step" or three_steps(step.eager, step) == expected
    assert not step.state or expected[0][1] != expected[1][1]
    assert copyproof.verify(before, after)
    assert not {each.outlook for each in copyproof.explain(after).copies} & {"removable", "unknown"}


class WholeWrites(TorchDispatchMode):
    """Counts the kernels that fill as many bytes as a cache has, in a new tensor or by copy_."""

    def __init__(self, size):
        super().__init__()
        self.size, self.count = size, 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        aliases = any(each.alias_info for each in operator._schema.returns)
        if operator is torch.ops.aten.copy_.default or not aliases:
            self.count += sum(getattr(each, "nbytes", 0) >= self.size for each in tree_leaves(result))
        return result


def test_the_functionalized_llama_step_copies_no_cache():
    step, programs = built("llama")

    def whole_writes(module):
        watcher = WholeWrites(step.eager.keys_0.nbytes)

        def run(*inputs):
            with torch.no_grad(), watcher:
                return module(*inputs)

        three_steps(run, step)
        return watcher.count

    program = programs["functionalized"]
    assert whole_writes(program.module()) == 3 * 4 * 2  # Steps, caches, and a scatter with its write-back.
    assert whole_writes(copyproof.optimize(program)) == 0


def test_gpt2_keeps_the_clones_that_change_strides():
    step, programs = built("gpt2")
    program = programs["as written"].run_decompositions()
    after = copyproof.optimize(program)
    changing = {node.name for node in program.graph.nodes if node.target is torch.ops.aten.clone.default
                and node.meta["val"].stride() != node.args[0].meta["val"].stride()}
    assert len(changing) == operators(after).count("aten.clone.default") == 8
    assert {each.name for each in copyproof.explain(program).copies if each.outlook == "needed"} == changing
    assert three_steps(after, step) == three_steps(program.module(), step)


def test_layers_share_one_entry_at_the_line_that_made_the_copy():
    text = str(copyproof.explain(built("llama")[1]["functionalized"]))
    assert text.count("transformers/cache_utils.py:") == text.count(" in model.model.layers.*.self_attn") == 3
    assert "self.keys.index_copy_(" in text and "index_copy and write-back, 4 copies (256.0 KiB)" in text
    needless = copyproof.explain(built("mamba")[1]["as written"]).copies
    assert {(each.code[-25:], each.remedy) for each in needless if each.outlook == "removable"} == {
        (".recurrent_states.clone()", "drop the clone")}


def test_the_backend_trains_a_resnet_to_the_same_bits():
    model, images, labels = models.resnet()

    def train(backend):
        own = copy.deepcopy(model)
        run = torch.compile(own, backend=backend, fullgraph=True)
        optimizer = torch.optim.SGD(own.parameters())
        for _ in range(2):
            optimizer.zero_grad()
            run(images, labels).loss.backward()
            optimizer.step()
        return bits(own.state_dict())

    assert train("copyproof") == train("eager") != bits(model.state_dict())
