"""`scripts/inductor/worker reinplace`, with the real pass and the real torch.compile."""
import json
import os
import runpy
import subprocess
from pathlib import Path

import pytest
import torch
from torch._inductor.fx_passes import reinplace

from copyproof.inductor import command
from copyproof.inductor.reinplace.compiler import Reinplacer
from copyproof.inductor.reinplace.flattening import read_flat_program
from copyproof.values import evaluating, worker
from copyproof.values.program import OutsideContract
from copyproof.values.reading import read_program

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "corpus/cases/reinplace"
SIGNATURES = {"overwritten-input": "into-input/output", "returned-input": "into-input/output-alias",
              "custom-operator-overlap": "custom-operator/overlap", "index-put-overlap": "index-put/overlap",
              "slice-scatter-overlap": "slice-scatter/overlap"}
# Each writes a copy of x, which the caller keeps.
WRITERS = {"index-put": "w = AddRolled(inout m, y)\n", "custom-operator": "w = Add(inout m, y)\n",
           "slice-scatter": "s = Slice(y) at 0 strides [4, 1]\np = Slice(m) at 4 strides [4, 1]\n"
                            "a = Assign(inout p, s)\nw = Reshape(m) after a\n"}


def copyproof(*arguments):
    done = subprocess.run([os.environ["COPYPROOF"], *map(str, arguments), "--json"], capture_output=True,
                          text=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def ask(**request):
    return worker.answer(Reinplacer(), request, read_flat_program)


def judge(folder, text):
    """The failed obligation, if any, and the labels. The folder is left as a finding's would be."""
    before, first, after = (folder / f"{name}.graph" for name in ("before", "first", "after"))
    before.write_text(text)
    labels = set(ask(**{"in": before}, first=first, out=after)["deleted"].values())
    report = copyproof("verify", first, after)
    return report["verdict"] == "proved" or report["counterexample"]["obligation"], labels


def test_random_programs_are_proved_but_for_known_faults():
    report = copyproof("diff", "--worker", f"'{ROOT}/scripts/inductor/worker' reinplace", "--no-save",
                       "--profile", "values", "--count", 60, "--jobs", 1, "--timeout", 120, "--run-every", 0,
                       "--require", 30, "--known", ROOT / "corpus/known/reinplace.txt")
    assert report["findings"] == []
    assert {"custom-operator/overlap", "index-put/overlap"} <= set(report["known"])
    assert report["outcomes"]["proved"] + sum(report["known"].values()) == 60


@pytest.mark.parametrize("case", SIGNATURES)
def test_a_known_fault_is_refuted_and_confirmed(case, tmp_path):
    obligation, labels = judge(tmp_path, (CASES / f"{case}.graph").read_text())
    label, _, expected = SIGNATURES[case].partition("/")
    assert obligation == expected and label in labels
    assert command.confirm(tmp_path) == 0


def test_a_reproducer_fails_and_shows_both_values(tmp_path, capsys):
    assert "differs" in ask(**{"in": CASES / "index-put-overlap.graph"}, confirm=tmp_path)
    with pytest.raises(SystemExit, match="1"):
        runpy.run_path(str(tmp_path / "reproducer.py"))
    eager, compiled = (line.split(None, 1)[1] for line in capsys.readouterr().out.splitlines()[-2:])
    assert eager != compiled


def test_a_proved_program_runs_right(tmp_path):
    text = "x = Data(0)\ny = Data(1)\nm = Neg(x)\nw = Add(inout m, y)\nv = AddRolled(inout w, y)\nreturn v\n"
    assert judge(tmp_path, text) == (True, {"custom-operator", "index-put"})
    assert command.confirm(tmp_path) == 1


def test_a_fault_outside_the_pass_shows_in_a_real_run_unless_it_is_avoided(tmp_path):
    case = CASES / "slice-loses-offset.graph"
    assert judge(tmp_path, case.read_text()) == (True, set())
    request = {"in": case, "confirm": tmp_path}
    assert "differs" in ask(**request)
    assert "skip" in worker.answer(Reinplacer(avoid_known=True), request, read_flat_program)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_planted_fault_is_refuted(writer, tmp_path, monkeypatch):
    def put_all_in_place(graph):
        for node in graph.nodes:
            if node.target in reinplace.inplaceable_ops:
                node.target = reinplace.inplaceable_ops[node.target].inplace_op
            elif node.target is torch.ops.higher_order.auto_functionalized_v2:
                node.meta["only_clone_these_tensors"] = []

    text = f"x = Data(0)\ny = Data(1)\nm = TensorMove(x)\n{WRITERS[writer]}n = Neg(w)\nreturn n\n"
    assert judge(tmp_path, text) == (True, set())
    monkeypatch.setattr(reinplace, "reinplace_inplaceable_ops_core", put_all_in_place)
    assert judge(tmp_path, text) == ("state", {writer})


def test_a_flat_program_is_one_path_of_its_original():
    text = "x = Data(0)\ny = Data(1)\nl = While(x, y) {\nc = Choice()\nreturn c\n} {\na = Data(0)\n" \
           "b = Data(1)\nc = Choice()\ni = If(c, a, b) {\np = Data(1)\nreturn p\n} {\np = Data(1)\n" \
           "q = Data(2)\nw = AddRolled(inout p, q)\nreturn w\n}\nreturn b, i\n}\nreturn l, l:1\n"
    program, flat = read_program(text), read_flat_program(text)
    (case,) = evaluating.scenarios(flat)
    path = {each.name: 2 if each.kind == "while" else 0 for each in program.choices}
    assert evaluating.expected(flat, case) == \
        evaluating.expected(program, evaluating.Scenario(case.inputs, path))


def test_a_deep_nest_of_loops_is_skipped():
    text = "x = Data(0)\nl = Neg(x)\nreturn l\n"
    for _ in range(12):
        text = f"x = Data(0)\nl = While(x) {{\nc = Choice()\nreturn c\n}} {{\n{text}}}\nreturn l\n"
    with pytest.raises(OutsideContract, match="once its loops are unrolled"):
        read_flat_program(text)
