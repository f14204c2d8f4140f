"""explain, verify, the backend, the command line, and the messages for what is missing."""
import copy
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from functorch.experimental import control_flow
from support import export, trace

import copyproof
import copyproof.backend
from copyproof.__main__ import main

aten = torch.ops.aten
X = torch.arange(24.0).reshape(4, 6)


class Block(torch.nn.Module):
    def forward(self, x):
        h = x * 2
        old = h.clone()  # <old>
        h.add_(1)
        return h + old.sum()


def test_explain_speaks_of_the_source(tmp_path):
    program = torch.export.export(torch.nn.Sequential(Block(), Block()), (X,))
    explanation = copyproof.explain(program)
    first, second = explanation.copies
    line = inspect.getsourcelines(Block)[1] + 3
    assert (first.file, first.line, first.bytes) == (__file__, line, 96)
    assert (first.module, second.module) == ("0", "1")
    assert f"interface_test.py:{line} in *\n" in str(explanation)
    assert first.remedy == (f"compute 'sum_1' (interface_test.py:{line + 2}) before 'add_' "
                            f"(interface_test.py:{line + 1}), then drop the clone")
    assert str(explanation).count("2 copies (192 B)") == 2
    assert "# &lt;old&gt;" in explanation._repr_html_()
    explanation.write_html(tmp_path / "page.html")
    assert f"interface_test.py:{line}" in (tmp_path / "page.html").read_text()


def test_the_readme_and_the_manual_show_real_output(tmp_path, monkeypatch, capsys):
    pages = [(Path(__file__).parents[2] / name).read_text() for name in ("README.md", "docs/pytorch.md")]
    readme, manual = (re.findall(r"```python\n(.*?)```", page, re.DOTALL) for page in pages)
    (tmp_path / "decoder.py").write_text(manual[0])
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for page, example in zip(pages, (readme[0], manual[1])):
        exec(example, {})
        assert f"```\n{capsys.readouterr().out}```" in page


def test_explain_offers_the_in_place_form_and_donation():
    def remedies(function):
        return [each.remedy for each in copyproof.explain(trace(function, X, X + 1)).copies]
    assert "x.add_(...)" in remedies(lambda x, y: x.copy_(x + y))[0]
    assert remedies(lambda x, y: x.clone().relu_() + y) == [
        "if nothing looks at 'x_1' after this call, drop the clone"]


def test_explain_does_not_ask_to_drop_a_clone_that_nobody_wrote():
    def function(x):
        return torch.nan_to_num(x.long()) * torch.tensor(2.0)

    decomposed, constant = copyproof.explain(export(function, X).run_decompositions()).copies
    assert decomposed.remedy == "PyTorch put a clone in place of nan_to_num: copyproof.optimize undoes that"
    assert "make that tensor once" in constant.remedy


def test_a_clone_that_only_functionalizing_frees_is_not_to_be_dropped_from_the_source(tmp_path):
    program = torch.export.export(Block(), (X,)).run_decompositions({})
    torch.export.save(program, tmp_path / "block.pt2")
    for form in (program, program.module(), torch.export.load(tmp_path / "block.pt2")):
        assert copyproof.explain(form).copies[0].remedy == "in the graph, not in the source: drop the clone"


def test_a_copy_in_a_branch_has_the_line_of_its_cond():
    def function(x):
        return torch.cond(x.sum() > 0, torch.sin, lambda x: (x + 1).clone() * 2, (x,))

    with copyproof.exact_lines():
        program = export(function, X)
    assert copyproof.explain(program).copies[0].code.startswith("return torch.cond(")


def test_the_totals_say_if_copies_exclude_each_other():
    def function(x):
        y = x + 1
        a, b = y.clone(), y.clone()
        return a.relu_() + b.sin_()

    assert str(copyproof.explain(trace(function, X))).endswith("(192 B); not all can go together")


def test_explain_never_offers_to_give_up_the_state():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("table", X.clone())

        def forward(self, x):
            return self.table.clone().relu_() + x

    kept, = copyproof.explain(torch.export.export(Model(), (X,))).copies
    assert (kept.outlook, kept.remedy) == ("needed", None)
    assert kept.why == "without it, 'table' would be overwritten"
    stored, = copyproof.explain(trace(lambda x, y: x.copy_(y).sum(), X, X + 1)).copies
    assert (stored.outlook, stored.remedy) == ("needed", None)


def test_exact_lines_reach_below_forward_and_only_within_the_block():
    def helper(x):
        return (x + 1).clone()

    with copyproof.exact_lines():
        exact = export(helper, X)
    assert copyproof.explain(exact).copies[0].code == "return (x + 1).clone()"
    assert copyproof.explain(export(helper, X)).copies[0].code == "return function(*arguments)"


def edited(program, edit):
    after = copy.deepcopy(program)
    edit({node.name: node for node in after.graph.nodes})
    after.recompile()
    return after


def erase(node):
    node.replace_all_uses_with(node.args[0])
    node.graph.erase_node(node)


def test_verify_judges_other_passes():
    def function(x):
        y = x + 1
        a, b = y.clone().relu_(), y.sin()
        c = y.cos()
        return a + b, c.clone() * 3
    program = trace(function, X)

    def verify(edit):
        return copyproof.verify(program, edited(program, edit))

    assert verify(lambda nodes: erase(nodes["clone_1"]))
    assert verify(lambda nodes: nodes["sin"].prepend(nodes["cos"]))
    assert verify(lambda nodes: setattr(nodes["cos"], "target", aten.cos_.default))
    assert verify(lambda nodes: setattr(nodes["sin"], "target", aten.sin_.default)).verdict == "refuted"
    wrong = verify(lambda nodes: erase(nodes["clone"]))
    assert not wrong and str(wrong).startswith("refuted: without 'clone', 'sin' reads")
    with pytest.raises(copyproof.Error, match="'mul' has other arguments"):
        verify(lambda nodes: nodes["mul"].update_arg(1, 4))


@pytest.mark.parametrize("before, after, complaint", [
    (lambda x: (x + 1, 3), lambda x: (x + 1, 4), "has other constant results"),
    (lambda x: {"a": x + 1, "b": x * 2}, lambda x: {"b": x + 1, "a": x * 2}, "nests its inputs or results"),
    (lambda x: (torch.rand(3), torch.randn(3))[1], lambda x: torch.randn(3), "'rand' is in only one"),
    (lambda x: torch.randn(3), lambda x: (torch.rand(3), torch.randn(3))[1], "'rand' is in only one"),
    (lambda x: x.select_scatter(x[0], 0, 1), lambda x: x.select_scatter(x[0], 0, 2), "the part that it"),
    (lambda x: control_flow.map(lambda row: row + 1, x), lambda x: control_flow.map(lambda row: row + 2, x),
     "another attribute or body"),
])
def test_verify_proves_no_change_that_the_notation_hides(before, after, complaint):
    program = trace(before, X)
    assert copyproof.verify(program, copyproof.optimize(program))
    with pytest.raises(copyproof.Error, match=f"^the programs cannot be compared: .*{complaint}"):
        copyproof.verify(program, trace(after, X))


def test_verify_holds_an_export_against_a_module_made_from_it():
    model = torch.nn.Sequential(Block(), torch.nn.BatchNorm1d(6))
    program = torch.export.export(model, (X,)).run_decompositions({})
    assert copyproof.verify(program, copyproof.optimize(program))
    assert copyproof.verify(program.graph_module, program)
    mistaken = edited(program.module(), lambda nodes: setattr(nodes["_1_weight"], "target", "1.bias"))
    with pytest.raises(copyproof.Error, match="another attribute"):
        copyproof.verify(program, mistaken)


def test_the_backend_follows_changing_shapes_and_aliases():
    def function(x, y):
        old = y.clone()
        x[1:] += 1
        return (old + x).clone() * 2

    def results(run):
        bases = [X.clone() for _ in range(3)]
        pairs = [(bases[0], X + 1), (bases[1][:3], X[:3] + 1), (bases[2][:3], bases[2][1:])]
        return [each.tolist() for each in (*(run(*pair) for pair in pairs), *bases)]

    assert results(torch.compile(function, backend="copyproof")) == results(function)


def test_the_backend_optimizes_forward_and_backward(monkeypatch):
    class Twice(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return (x * 2).clone()

        @staticmethod
        def backward(context, gradient):
            return (gradient * 2).clone()

    def function(x):
        return Twice.apply(x.sin()).t().clone()

    def step(run):
        x = X.clone().requires_grad_()
        y = run(x).mul_(3)
        y.sum().backward()
        return y.tolist(), x.grad.tolist()

    clones = []

    def counting(module):
        after = copyproof.optimize(module)
        clones.append([each.code.count("aten.clone") for each in (module, after)])
        return after

    monkeypatch.setattr(copyproof.backend, "optimize", counting)
    assert step(torch.compile(function, backend="copyproof")) == step(function)
    assert clones == [[2, 0], [1, 0]]


def test_the_command_line(tmp_path, monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["copyproof", *map(str, words)])
        return main(), "".join(capsys.readouterr())

    model, bad = tmp_path / "model.pt2", tmp_path / "bad.pt2"
    torch.export.save(export(lambda x: (x + 1).t()[1:].clone().clone().relu_(), X), model)
    bad.write_text("no zip")
    status, said = run("explain", model)
    assert status == 0 and "removable: 1 copy (80 B); needed: 1 copy (80 B)" in said
    assert "remedy  drop the clone" in said
    assert run("verify", model, model) == (0, "proved\n")
    assert "clone = TensorMove(slice_1) converts" in run("convert", model)[1]
    ran = subprocess.run([sys.executable, "-m", "copyproof", "explain", bad], capture_output=True, text=True)
    assert ran.returncode == 2 and ran.stderr.count("\n") == 1
    assert ran.stderr.startswith(f"error: {bad}: is no program") and "not a ZIP" in ran.stderr


def test_what_is_missing_is_said_plainly(monkeypatch):
    with pytest.raises(copyproof.Error, match="no shapes: input 'x'"):
        copyproof.explain(torch.fx.symbolic_trace(Block()))
    with pytest.raises(copyproof.Error, match="this is a Block"):
        copyproof.optimize(Block())
    monkeypatch.setenv("COPYPROOF", "true")
    with pytest.raises(copyproof.Error, match="true ended with status 0 and no report$"):
        copyproof.explain(trace(torch.sin, X))
    monkeypatch.setenv("COPYPROOF", "no-such-program")
    with pytest.raises(copyproof.Error, match="'no-such-program', which is no program"):
        copyproof.explain(trace(torch.sin, X))
    ran = subprocess.run([sys.executable, "-S", "-m", "copyproof", "explain", "model.pt2"],
                         capture_output=True, text=True)
    assert ran.returncode == 2 and ran.stderr.startswith("error: PyTorch is not installed in this Python;")
