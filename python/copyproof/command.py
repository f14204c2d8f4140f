"""Finds and runs the copyproof command."""
from __future__ import annotations

import importlib.util
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

VERDICT_EXITS = (0, 1, 3)


class Error(Exception):
    """Something is missing, or a program cannot be read or compared. The message says what to do."""


@dataclass(frozen=True)
class GraphText:
    text: str
    effects: str = ""


def require_torch() -> None:
    if importlib.util.find_spec("torch") is None:
        raise Error("PyTorch is not installed in this Python; install it with 'pip install torch'")


def find_command() -> str:
    if named := os.environ.get("COPYPROOF"):
        if found := shutil.which(named):
            return found
        raise Error(f"$COPYPROOF is '{named}', which is no program")
    own = Path(__file__).parent / "bin" / "copyproof"
    if found := shutil.which(own) or shutil.which("copyproof"):
        return str(found)
    raise Error("the copyproof command was not found; install the wheel, put it on the PATH, "
                "or set $COPYPROOF to it")


def run(verb: str, graphs: list[GraphText], *flags: str) -> tuple[dict[str, Any], str]:
    """The command's JSON, and the graph that it wrote if it is `optimize`."""
    with tempfile.TemporaryDirectory(prefix="copyproof-") as folder:
        names = ["program.graph"] if len(graphs) == 1 else ["before.graph", "after.graph"]
        for name, graph in zip(names, graphs):
            Path(folder, name).write_text(graph.text, encoding="utf-8")
        Path(folder, "pytorch.effects").write_text(graphs[0].effects, encoding="utf-8")
        out = Path(folder, "out.graph")
        words = [os.path.abspath(find_command()), verb, *names, "--effects", "pytorch.effects", "--json",
                 *flags, *["-o", out.name] * (verb == "optimize")]
        ran = subprocess.run(words, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL,
                             encoding="utf-8", errors="replace")
        return _report(ran), out.read_text(encoding="utf-8") if out.exists() else ""


def _report(ran: subprocess.CompletedProcess[str]) -> dict[str, Any]:
    try:
        report: dict[str, Any] = json.loads(ran.stdout)
    except json.JSONDecodeError:
        raise Error(f"{ran.args[0]} ended with status {ran.returncode} and no report"
                    + (f": {ran.stderr.strip()}" if ran.stderr else "")) from None
    if ran.returncode not in VERDICT_EXITS:
        said = report.get("error", f"{ran.args[0]} ended with status {ran.returncode}")
        # The user never sees that file.
        raise Error(said.replace("after.graph: cannot be compared with the first graph",
                                 "the programs cannot be compared"))
    return report
