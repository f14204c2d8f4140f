"""scripts/mlir/worker, with the real One-Shot Bufferize."""
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
WORKER = ROOT / "scripts/mlir/worker"
CASES = ROOT / "corpus/cases/mlir"
KNOWN = ROOT / "corpus/known/mlir.txt"


def run(*command, **more):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **more)


@pytest.fixture(autouse=True, scope="module")
def installed():
    check = run(WORKER, "check")
    if check.returncode != 0:
        pytest.skip(check.stderr.strip())


def diff(*arguments, flags=""):
    done = run(os.environ["COPYPROOF"], "diff", "--worker", f"'{WORKER}' {flags}", "--jobs", 1, "--json",
               "--timeout", 120, "--reduce-seconds", 0, *arguments)
    assert done.returncode in (0, 1), done.stderr
    return done.returncode, json.loads(done.stdout)


def program(folder, text):
    (folder / "program.graph").write_text(text)
    return folder / "program.graph"


@pytest.fixture
def plant(tmp_path, monkeypatch):
    """Puts a pipeline around the real tool, which it calls `real`."""
    def around(pipeline):
        tool = tmp_path / "mlir-opt-22"
        tool.write_text(f"#!/bin/sh\nreal() {{ '{shutil.which(tool.name)}' \"$@\"; }}\n{pipeline}\n")
        tool.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return around


def test_random_programs_are_proved_and_run_right_but_for_known_faults():
    status, report = diff("--profile", "values", "--count", 60, "--run-every", 20, "--require", 60,
                          "--known", KNOWN, "--no-save")
    assert status == 0, report["findings"]
    assert report["known"] and report["ran"] > 0
    assert report["outcomes"]["proved"] + sum(report["known"].values()) == 60


@pytest.mark.parametrize("cause", ["aliased-call-results", "aliased-loop-slots"])
def test_a_known_fault_is_refuted_confirmed_and_reproduced(cause, tmp_path):
    status, report = diff(CASES / f"{cause}.graph", "--findings", tmp_path)
    (finding,) = report["findings"]
    assert (status, finding["signature"], finding["confirmed"]) == (1, f"{cause}/output", True)
    folder = Path(finding["folder"])
    assert run(WORKER, "confirm", folder).returncode == 0
    command = (folder / "report.md").read_text().split("```")[-2]
    printed = run("sh", "-c", command, cwd=folder).stdout.split("result ")
    expected, seen = (each.partition("data =")[2] for each in printed[1:3])
    assert expected and seen and expected != seen


def test_a_setting_can_be_chosen():
    case, flags = CASES / "aliased-loop-slots.graph", "--loop while --heuristic fuzzer --fuzzer-seed 7"
    status, report = diff(case, "--no-save", flags=flags)
    assert (status, report["outcomes"]["proved"]) == (0, 1)
    assert run(WORKER, *flags.split(), "confirm", case).returncode == 1
    assert "no number from 1" in run(WORKER, "--fuzzer-seed", 0).stderr


@pytest.mark.parametrize("pipeline, signature", [
    ('real "$@" | grep -v memref.copy', "read/"),
    ('sed "s/writable = false/writable = true/" | real "$@"', "state/"),
    ('real "$@" | sed s/linalg.generic/linalg.map/', "crash/error")])
def test_a_planted_fault_is_found(pipeline, signature, plant, tmp_path):
    file = program(tmp_path, "x = Data(0)\ny = Data(1)\nm = TensorMove(x)\n"
                             "w = AddRolled(inout m, y)\nreturn w\n")
    assert diff(file, "--no-save", "--run-every", 0)[0] == 0
    plant(pipeline)
    status, report = diff(file, "--no-save", "--run-every", 0)
    assert status == 1 and report["findings"][0]["signature"].startswith(signature)
