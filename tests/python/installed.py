"""Uses the installed wheel with PyTorch, from an empty folder. scripts/check-package runs it."""
import importlib.metadata
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch

import copyproof


def step(x: Any) -> Any:
    return (x + 1).clone() * 2


def output_of(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


package = Path(copyproof.__file__).parent
assert package.is_relative_to(sys.prefix), f"{package} is not the installed one"
assert (package / "py.typed").exists()
version = importlib.metadata.version("copyproof")
assert output_of(Path(sys.prefix, "bin", "copyproof"), "--version") == f"copyproof {version}\n"

x = torch.ones(4)
model = torch.nn.Module()
model.forward = step
program = torch.export.export(model, (x,))
assert "aten.clone" in program.graph_module.code
assert "aten.clone" not in copyproof.optimize(program).code

torch.export.save(program, "model.pt2")
assert "clone" in output_of(sys.executable, "-m", "copyproof", "explain", "model.pt2")

# Only the entry point gives the backend this name.
assert "copyproof.backend" not in sys.modules
assert torch.equal(torch.compile(step, backend="copyproof")(x), step(x))
