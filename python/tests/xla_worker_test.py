"""scripts/xla/worker, with the real XLA."""
import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
WORKER = ROOT / "scripts/xla/worker"
CASES = ROOT / "corpus/cases/xla"
JAX_PYTHON = ["bash", "-c", 'source "$0/scripts/xla/prefix.sh"; exec "$prefix/bin/python" -B "$@"', ROOT]
# The sum ends up in the buffer of `a`, so XLA makes it elsewhere and copies it there once `a` is saved.
SWAP = """option ge.exec.inputReuseMemIndexes "0,1"
a = Data(0)
b = Data(1)
s = Add(a, b)
return s, a
"""


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)


@pytest.fixture(autouse=True, scope="module")
def installed():
    check = run(WORKER, "check")
    if check.returncode != 0:
        pytest.skip(check.stderr.strip())


def diff(worker, *arguments):
    done = run(os.environ["COPYPROOF"], "diff", "--worker", shlex.join(map(str, worker)), "--jobs", 1,
               "--json", "--timeout", 120, "--reduce-seconds", 0, *arguments)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def test_random_programs_are_proved_and_run_right_but_for_known_faults():
    report = diff([WORKER], "--profile", "values", "--count", 40, "--run-every", 5, "--require", 40,
                  "--known", ROOT / "corpus/known/xla.txt", "--no-save")
    assert report["findings"] == [] and report["ran"] > 0
    assert report["outcomes"]["proved"] + sum(report["known"].values()) == 40


def test_known_faults_are_refuted_confirmed_and_reproduced(tmp_path):
    findings = diff([WORKER], *CASES.glob("*.graph"), "--run-every", 0, "--findings", tmp_path)["findings"]
    assert {each["signature"]: each["confirmed"] for each in findings} == {
        "final-regions-lost-edge/output": True, "final-regions/output": True, "final-regions/overlap": True}
    assert run(WORKER, "confirm", *(each["folder"] for each in findings)).returncode == 0
    reproduced = run(*JAX_PYTHON, "-I", tmp_path / "final-regions-lost-edge_output/reproducer.py")
    assert reproduced.returncode == 1 and reproduced.stdout.endswith("wrong\n")


def test_flags_choose_the_setting():
    def outcomes(*flags):
        report = diff([WORKER, *flags], *CASES.glob("*.graph"), "--run-every", 0, "--no-save")
        return {each["signature"]: each["graphs"] for each in report["findings"]}

    assert outcomes("--regions", "off") == {"final/overlap": 1}
    assert outcomes("--stage", "alone") == {"alone-regions/output": 3}


def test_a_transpose_that_enters_a_branch_runs_right_with_the_pass_alone(tmp_path):
    (tmp_path / "a.graph").write_text(
        "x = Data(0)\ns = Transpose(x)\nt = Transpose(s)\nc = Choice()\nb = If(c, t) {\np = Data(1)\n"
        "return p\n} {\np = Data(1)\nu = Transpose(p)\nreturn u\n}\nreturn b\n")
    assert "no difference" in run(WORKER, "--stage", "alone", "confirm", tmp_path / "a.graph").stdout


@pytest.mark.parametrize("pattern, replacement, outcome", [
    ("^$", "", "proved"),
    (r", control-predecessors=\{.*?\}", "", "wrong-deletion"),
    (r" copy\((%add\S*\))", r" bitcast(\1", "wrong-deletion"),
    (r" add\(", " custom-call(", "skipped")])
def test_a_planted_fault_is_found(pattern, replacement, outcome, tmp_path):
    (tmp_path / "swap.graph").write_text(SWAP)
    worker = [*JAX_PYTHON, Path(__file__).with_name("xla_planted_worker.py"), pattern, replacement]
    report = diff([*worker, "--stage", "alone"], tmp_path / "swap.graph", "--run-every", 0, "--no-save")
    assert report["outcomes"][outcome] == 1
