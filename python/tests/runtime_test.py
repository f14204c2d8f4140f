"""Holds verdicts on random programs against what PyTorch does with real tensors.

    scripts/python python/tests/runtime_test.py --seconds 600 --seed 1
"""
import copy
import itertools
import logging
import sys
import traceback
import warnings
from collections import Counter

import torch
from long_run import run_for_a_while
from random_programs import generate
from torch._subclasses.functional_tensor import FunctionalTensorMode, dispatch_functionalize
from torch.fx import GraphModule, Interpreter
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves

import copyproof

aten = torch.ops.aten
SEEDS_APART = 1_000_000
ABOUT_CONTENTS = ("read", "output", "state")
# The model does not compare what these read. Some have no elements to read; the rest are copies.
NOT_READERS = frozenset(
    "clone copy_ copy contiguous reshape to _to_copy _unsafe_view unsafe_split dropout ones_like rand_like "
    "slice_scatter select_scatter diagonal_scatter as_strided_scatter _assert_tensor_metadata".split())


class Mismatch(Exception):
    """The model and the runtime disagree."""


def graph_of(source):
    function, inputs = source.load()
    example = inputs(True, 1)
    if source.tracer in ("export", "decomposed"):
        model = type("Model", (torch.nn.Module,), {"forward": lambda _, *tensors: function(*tensors)})()
        program = torch.export.export(model, example)
        return (program.run_decompositions({}) if source.tracer == "decomposed" else program).module()
    if source.tracer == "functionalized":
        function = dispatch_functionalize(function, FunctionalTensorMode(), propagate_input_mutations=True)
    return make_fx(function, tracing_mode="symbolic" if source.tracer == "symbolic" else "fake")(*example)


def clones_of(module):
    """Each as the name of its graph and its own."""
    return [(path, node.name) for path, each in module.named_modules() if isinstance(each, GraphModule)
            for node in each.graph.find_nodes(op="call_function", target=aten.clone.default)]


def without(module, clone):
    after = copy.deepcopy(module)
    holder = after.get_submodule(clone[0])
    node, = (each for each in holder.graph.nodes if each.name == clone[1])
    node.replace_all_uses_with(node.args[0])
    holder.graph.erase_node(node)
    holder.recompile()
    return after


def bits(tensor):
    return tensor.shape, tensor.numpy().tobytes()


class Run(Interpreter):
    """Runs a graph with some clones left out, and notes what each operator reads."""

    def __init__(self, module, skipped=(), path="", outer=None):
        super().__init__(module)
        self.skipped, self.path = skipped, path
        self.reads, self.restrided = (outer.reads, outer.restrided) if outer else ([], set())

    def run_node(self, node):
        if node.op == "get_attr" and isinstance(body := self.fetch_attr(node.target), GraphModule):
            return lambda *operands: Run(body, self.skipped, node.target, self).run(*operands)
        arguments = self.fetch_args_kwargs_from_env(node)
        if (self.path, node.name) in self.skipped:
            return arguments[0][0]
        name = getattr(node.target, "_opname", getattr(node.target, "__name__", ""))
        is_operator = isinstance(node.target, torch._ops.OpOverload) and not node.target.is_view
        if (is_operator and name not in NOT_READERS) or name.startswith("auto_functionalized"):
            self.reads.append([bits(each) for each in tree_leaves(arguments) if torch.is_tensor(each)])
        result = super().run_node(node)
        if node.target is aten.clone.default and result.stride() != arguments[0][0].stride():
            self.restrided.add((self.path, node.name))
        return result


def outcome(call, inputs):
    """What a caller can see of the outputs and the inputs."""
    torch.manual_seed(0)
    try:
        with torch.no_grad():
            tensors = tree_leaves((call(*inputs), inputs))
    except RuntimeError as error:
        return {"error": str(error)}
    storages = [each.untyped_storage()._cdata for each in tensors]
    return {"values": [bits(each) for each in tensors],
            "inputs' storages": [bytes(each.untyped_storage().tolist()) for each in inputs],
            "strides and offsets": [(each.stride(), each.storage_offset()) for each in tensors],
            "sharing": [storages.index(each) for each in storages]}


class Trial:
    """One program, on each of its paths."""

    def __init__(self, source, module):
        self.source, self.module = source, module
        self.inputs = source.load()[1]
        self.runs, self.expected = self.interpret(())

    def interpret(self, skipped):
        runs = [Run(self.module, skipped) for _ in self.source.paths]
        return runs, [outcome(run.run, self.inputs(*path)) for run, path in zip(runs, self.source.paths)]

    def require_same(self, after, what):
        for path, expected in zip(self.source.paths, self.expected):
            found = outcome(after, self.inputs(*path))
            if found != expected:
                how = found.get("error") or ", ".join(key for key in found if found[key] != expected[key])
                raise Mismatch(f"wrong proof: {what} differs on inputs{path}: {how}\n{after.code}")

    def judge(self, clone, counts):
        after = without(self.module, clone)
        verdict = copyproof.verify(self.module, after)
        counts[verdict.verdict] += 1
        if verdict:
            self.require_same(after, f"the program without {clone}")
        elif verdict.verdict == "refuted" and self.source.is_exact \
                and verdict.json["counterexample"]["obligation"] in ABOUT_CONTENTS:
            runs, found = self.interpret([clone])
            if found == self.expected and [run.reads for run in runs] == [run.reads for run in self.runs]:
                # In the model a loop with no trip returns its operands, and eager PyTorch clones them.
                if any(each.get("trip_count") == 0 for each in verdict.json["counterexample"]["path"]):
                    return
                raise Mismatch(f"nothing shows without {clone}, and yet it is {verdict}")
            counts["shown"] += 1

    def most_that_can_go(self):
        """The size of the largest set of clones that keep their strides, and whose absence does not show."""
        clones = [each for each in clones_of(self.module)
                  if not any(each in run.restrided for run in self.runs)]
        return next(size for size in range(len(clones), -1, -1)
                    if any(self.interpret(chosen)[1] == self.expected
                           for chosen in itertools.combinations(clones, size)))


def check(source, counts):
    try:
        module = graph_of(source)
    except Exception:  # PyTorch cannot trace all that it can run.
        counts["untraced"] += 1
        return
    trial = Trial(source, module)
    if any("error" in each for each in trial.expected):
        counts["untraced"] += 1
        return
    counts["programs"] += 1
    after = copyproof.optimize(module)
    trial.require_same(after, "optimize's result")
    for clone in clones_of(module):
        trial.judge(clone, counts)
    counts["deleted"] += len(clones_of(module)) - len(clones_of(after))
    counts["deletable"] += trial.most_that_can_go()


def failures(seeds, counts):
    for seed in seeds:
        source = generate(seed)
        try:
            check(source, counts)
            yield None
        except Exception as error:
            cause = error if isinstance(error, Mismatch) else traceback.format_exc()
            yield (f"# Program {seed}, traced as '{source.tracer}'. To check it again: --seconds 0 "
                   f"--seed {seed}\n{source.text}{cause}")


def summary(counts):
    return ("{programs} programs ({untraced} more that PyTorch cannot trace); single deletions: {proved} "
            "proved, {refuted} refuted ({shown} for contents, shown), {unknown} unknown; optimize deleted "
            "{deleted} of the {deletable} clones that brute force can").format_map(counts) \
        + f" ({counts['deleted'] / max(counts['deletable'], 1):.1%})"


def test_verdicts_hold_on_real_tensors():
    counts = Counter()
    assert not list(filter(None, failures(range(16), counts)))
    assert counts["proved"] and counts["shown"]
    assert counts["deleted"] >= 0.9 * counts["deletable"], summary(counts)


def test_a_refutation_through_a_loop_with_no_trip_need_not_show():
    counts = Counter()
    assert not list(filter(None, failures([169000005], counts)))
    assert counts["refuted"]


def start(seed):
    counts = Counter()
    return failures(itertools.count(seed, SEEDS_APART), counts), lambda: summary(counts)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable()
    torch.set_num_threads(1)
    sys.exit(run_for_a_while(__doc__.partition("\n")[0], start))
