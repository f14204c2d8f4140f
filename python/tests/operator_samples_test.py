"""Holds the translation of single calls against PyTorch's own samples of its operators.

    scripts/python python/tests/operator_samples_test.py --seconds 600 --seed 1

Each ATen call that a sample makes is translated alone, and run on real tensors. The translation must say
which elements each result is, what is written, and what is read, or else be beyond the model.
"""
import importlib.util
import itertools
import json
import logging
import random
import re
import sys
import types
import unittest
import warnings
from collections import Counter

import torch
from long_run import run_for_a_while
from torch._prims_common import clone_preserve_strides
from torch._subclasses import FakeTensorMode
from torch.fx import Graph, GraphModule, map_arg
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from copyproof.fx.expansions import is_scatter
from copyproof.fx.geometry import Geometry, is_same_list
from copyproof.fx.notation import spelt
from copyproof.fx.translator import translate

SAMPLES_A_VISIT = 3
LARGEST = 1 << 14  # Elements. They are listed one by one.
UNINITIALIZED = re.compile("empty|resize")
QUICK = ("reshape contiguous as_strided as_strided_scatter slice_scatter unsafe_split _unsafe_view unfold "
         "expand einsum index_put add nn.functional.dropout nn.functional.batch_norm "
         "nn.functional.instance_norm native_batch_norm _foreach_add").split()


class Mismatch(Exception):
    """The translation and the runtime disagree."""


class OtherLayout(Exception):
    """PyTorch's fake kernel is wrong about a new result. copyproof/fx/strides.py corrects some of these."""


def operator_infos():
    # PyTorch's test case class derives from this package's, which conda-forge lacks. No sample uses it.
    if "expecttest" not in sys.modules and not importlib.util.find_spec("expecttest"):
        sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase)
    from torch.testing._internal import common_methods_invocations as samples
    return [*samples.op_db, *samples.foreach_unary_op_db, *samples.foreach_binary_op_db,
            *samples.foreach_pointwise_op_db, *samples.foreach_reduce_op_db, *samples.foreach_other_op_db]


def own_copy(tensor):
    with torch.inference_mode(False):
        return clone_preserve_strides(tensor)


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, _types, args=(), kwargs=None):
        arguments = (args, kwargs or {})
        tensors = tensors_in(arguments)
        if tensors and all(Geometry.of(each) and each.device.type == "cpu" and each.numel() <= LARGEST
                           for each in tensors):
            self.calls.append((operator, tree_map_only(torch.Tensor, own_copy, arguments)))
        return operator(*args, **arguments[1])


def tensors_in(nested):
    return [each for each in tree_leaves(nested) if isinstance(each, torch.Tensor)]


def relaid(tensor, draw):
    """The same values, with the axes in another order in storage, or with gaps and an offset."""
    if not Geometry.of(tensor) or tensor.dim() == 0:
        return tensor
    order = draw.sample(range(tensor.dim()), tensor.dim())
    if draw.random() < 0.3:
        return torch.stack([tensor, tensor], -1)[..., 1]
    return torch.empty_permuted(tensor.shape, order, dtype=tensor.dtype).copy_(tensor)


def calls_of(info, draw):
    """Those of a few samples: plain, in place and with out=, and with composite operators whole or not."""
    supported = sorted(info.supported_dtypes("cpu"), key=str)
    if not supported:
        return []
    dtype = torch.float32 if torch.float32 in supported and draw.random() < 0.7 else draw.choice(supported)
    recorder = Recorder()
    samples = list(itertools.islice(info.sample_inputs("cpu", dtype), 200))
    for sample in draw.sample(samples, min(len(samples), SAMPLES_A_VISIT)):
        arguments = ((sample.input, *sample.args), sample.kwargs)
        if draw.random() < 0.5:
            arguments = tree_map_only(torch.Tensor, lambda each: relaid(each, draw), arguments)
        args, kwargs = arguments
        try:
            with torch.inference_mode(draw.random() < 0.5), torch.no_grad(), recorder:
                result = info.op(*args, **kwargs)
                if info.supports_out:
                    info.op(*args, **kwargs, out=result)
                if info.inplace_variant:
                    info.inplace_variant(*args, **kwargs)
        except Exception:  # Not every sample suits every form.
            continue
    return recorder.calls


def translation_of(operator, arguments):
    graph, mode = Graph(), FakeTensorMode()

    def placeholder(tensor):
        node = graph.placeholder(f"x{len(graph.nodes)}")
        node.meta["val"] = mode.from_tensor(tensor)
        return node

    call = graph.call_function(operator, *tree_map_only(torch.Tensor, placeholder, arguments))
    if is_scatter(operator):  # The translator finds the results of any other call for itself.
        args, kwargs = map_arg((call.args, call.kwargs), lambda each: each.meta["val"])
        with mode:
            call.meta["val"] = operator(*args, **kwargs)
    graph.output(call)
    return translate(GraphModule(torch.nn.Module(), graph))


def elements(tensor):
    """Where each lies in the storage."""
    count = tensor.untyped_storage().nbytes() // tensor.element_size()
    if tensor.numel() == 0:
        return torch.arange(0)
    return torch.arange(count).as_strided(tensor.shape, tensor.stride(), tensor.storage_offset()).flatten()


class Claims:
    """What the statements say. A tensor is an input's number or None, and its elements if they are known."""

    def __init__(self, statements, inputs):
        self.tensors, self.reads, self.writes = {}, set(), set()
        for statement in statements:
            name = spelt(statement.name)
            operands = [self.tensors.get(each.split()[-1], (None, None)) for each in statement.operands]
            if statement.type == "Data":
                k = int(statement.operands[0])
                self.tensors[name] = k, elements(inputs[k])
            elif not statement.is_step:
                self.tensors[name] = operands[0][0], self._part(operands[0][1], statement)
            else:
                self._add_step(name, statement, operands)

    def _add_step(self, name, statement, operands):
        self.reads |= {owner for owner, _ in operands}
        for text, operand in zip(statement.operands, operands):
            if text.startswith(("writes ", "inout ")):
                self.writes.add(operand[0])
            if text.startswith("inout "):
                self.tensors[name] = operand
        for k, text in enumerate(statement.results):
            if " inout " in text:
                operand = self.tensors[f"{name}:{k}" if k else name] = operands[int(text.split()[-1])]
                self.writes.add(operand[0])

    @staticmethod
    def _part(listed, statement):
        if statement.type == "Reshape" or listed is None:
            return listed
        if statement.clauses == ["at ?"]:
            return None
        _, offset, _, strides = statement.clauses[0].split(maxsplit=3)
        shape = json.loads(re.sub(r"^\w+", "", statement.results[0]))
        return listed.clone().as_strided(shape, json.loads(strides), int(offset)).flatten()


def run(operator, arguments):
    args, kwargs = arguments = tree_map_only(torch.Tensor, own_copy, arguments)
    torch.manual_seed(0)
    with torch.no_grad():
        return tensors_in(arguments), operator(*args, **kwargs)


def storage_bytes(tensor):
    return torch.tensor([], dtype=torch.uint8).set_(tensor.untyped_storage())


def contents(nested):
    return repr(tree_map(lambda each: each.tolist() if isinstance(each, torch.Tensor) else each, nested))


def check(operator, arguments):
    """Whether the call is within the model."""
    before = tensors_in(arguments)
    inputs, result = run(operator, arguments)
    translation = translation_of(operator, arguments)
    statements = translation.root.statements
    if any("_beyond_model" in each.attributes for each in statements):
        return False
    claims = Claims(statements, before)
    for k, (was, now) in enumerate(zip(before, inputs)):
        if (was.shape, was.stride(), was.storage_offset()) != (now.shape, now.stride(), now.storage_offset()):
            raise Mismatch(f"the layout of tensor {k} changes")
        if k not in claims.writes and not torch.equal(storage_bytes(was), storage_bytes(now)):
            raise Mismatch(f"tensor {k} is written")
    storages = [each.untyped_storage()._cdata for each in inputs]
    check_reads(operator, arguments, claims)
    results = [(value, real) for value, real in zip(translation.outputs, tree_leaves(result))
               if isinstance(real, torch.Tensor) and real.numel() > 0]
    for value, real in results:
        check_alias(value, real, claims, storages)
    for value, real in results:
        check_layout(value, real, is_new=value.port not in claims.tensors)
    return True


def check_alias(value, real, claims, storages):
    storage = real.untyped_storage()._cdata
    owner = storages.index(storage) if storage in storages else None
    claimed, listed = claims.tensors.get(value.port, (None, None))
    if owner != claimed:
        raise Mismatch(f"{value.port} lies in tensor {owner}, and not in {claimed}")
    if owner is None:
        storages.append(storage)  # No other result may share it.
    if listed is not None and not torch.equal(listed, elements(real)):
        raise Mismatch(f"{value.port} lists other elements")


def check_layout(value, real, is_new):
    geometry = Geometry.of(real)
    if not (geometry and value.geometry):
        raise Mismatch(f"{value.port} is more than strided elements")
    if value.geometry.axes is not None and not is_same_list(geometry, 0, value.geometry):
        raise (OtherLayout if is_new else Mismatch)(f"{value.port} is {geometry}, not {value.geometry}")
    if value.offset not in (None, real.storage_offset()):
        raise Mismatch(f"{value.port} starts at {real.storage_offset()}, and not at {value.offset}")


def check_reads(operator, arguments, claims):
    """Other contents in the tensors that it is said not to read must change no new result."""
    def fresh(inputs, returned):
        storages = {each.untyped_storage()._cdata for each in inputs}
        return [each for each in tree_leaves(returned)
                if not torch.is_tensor(each) or each.untyped_storage()._cdata not in storages]

    unread = set(range(len(tensors_in(arguments)))) - claims.reads
    if unread and not UNINITIALIZED.search(str(operator)):
        changed = tree_map_only(torch.Tensor, own_copy, arguments)
        for k in unread:
            storage_bytes(tensors_in(changed)[k]).zero_()
        if contents(fresh(*run(operator, changed))) != contents(fresh(*run(operator, arguments))):
            raise Mismatch(f"one of the tensors {sorted(unread)} is read")


def describe(operator, arguments):
    def word(tensor):
        return f"{tensor.dtype}{list(tensor.shape)} by {tensor.stride()} at {tensor.storage_offset()}"
    return f"{operator}{tree_map_only(torch.Tensor, word, arguments)}"


def visit(info, seed, counts, operators):
    torch.manual_seed(seed)
    seen = set()
    for operator, arguments in calls_of(info, random.Random(f"{seed} {info.full_name}")):
        call = describe(operator, arguments)
        if call in seen:
            continue
        seen.add(call)
        try:
            run(operator, arguments)
        except Exception:
            continue
        operators.add(operator)
        try:
            counts["covered" if check(operator, arguments) else "beyond"] += 1
        except OtherLayout as error:
            counts["other layout"] += 1
            print(f"note: {call}: {error}")
        except Exception as error:
            return f"In the samples of {info.full_name}, in round {seed}: {call}: {error!r}"
    return None


def test_the_translation_covers_what_operators_do():
    counts, operators = Counter(), set()
    infos = [each for each in operator_infos() if each.name in QUICK]
    assert not list(filter(None, (visit(each, seed, counts, operators) for each in infos for seed in (0, 1))))
    assert not counts["other layout"]
    assert counts["covered"] > 10 * counts["beyond"]
    assert {torch.ops.aten.dropout.default, torch.ops.aten.native_batch_norm.default} <= operators


def start(first):
    """Each round visits every operator, and `--seed` names the first."""
    counts, operators, infos = Counter(), set(), operator_infos()
    visits = (visit(info, seed, counts, operators) for seed in itertools.count(first)
              for info in random.Random(seed).sample(infos, len(infos)))
    return visits, lambda: (f"{counts.total()} calls of {len(operators)} operators: {counts['covered']} "
                            f"covered, {counts['beyond']} beyond the model, {counts['other layout']} "
                            "covered but for a layout that PyTorch's fake kernel has wrong")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable()
    torch.set_num_threads(1)
    sys.exit(run_for_a_while(__doc__.partition("\n")[0], start))
