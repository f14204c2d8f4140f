"""The command knows what this PyTorch saves, and says where to take it."""
import os
import subprocess
from pathlib import Path

import torch


def complaint(file: Path) -> str:
    ran = subprocess.run([os.environ["COPYPROOF"], "explain", file], capture_output=True, text=True)
    assert ran.returncode == 2
    return ran.stderr


def test_an_exported_program_is_sent_to_the_package(tmp_path: Path) -> None:
    file = tmp_path / "model.pt2"
    torch.export.save(torch.export.export(torch.nn.Linear(2, 2), (torch.ones(2),)), file)
    assert f"python -m copyproof explain {file}\n" in complaint(file)


def test_a_checkpoint_is_not(tmp_path: Path) -> None:
    file = tmp_path / "weights.pt2"
    torch.save(torch.nn.Linear(2, 2).state_dict(), file)
    assert "a zip that PyTorch saved" in complaint(file)
