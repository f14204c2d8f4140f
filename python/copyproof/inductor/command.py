"""Runs a pass of PyTorch Inductor for `copyproof diff`: remove_noop_ops, unless another is named."""
from __future__ import annotations

import argparse
from pathlib import Path

from copyproof.inductor import noop_removal
from copyproof.inductor.reinplace.compiler import Reinplacer
from copyproof.inductor.reinplace.flattening import read_flat_program
from copyproof.values import worker


def confirm(finding: Path) -> int:
    """Of the two passes, only reinplace has a first graph of its own."""
    folder = finding if finding.is_dir() else finding.parent
    if (folder / "first.graph").exists():
        return worker.confirm(Reinplacer(), [finding], read_flat_program)
    return noop_removal.confirm([finding])


def main() -> int:
    parser = argparse.ArgumentParser(prog="worker", description=__doc__)
    commands = parser.add_subparsers(dest="first_word")
    confirming = commands.add_parser("confirm", help="exit 0 if real tensors show every finding, else 1")
    confirming.add_argument("findings", nargs="+", type=Path, help="a finding's folder, or a .graph file")
    reinplace = commands.add_parser("reinplace", help="run reinplace_inplaceable_ops, for --profile values")
    reinplace.add_argument("--avoid-known", action="store_true",
                           help="compile no program that a known fault outside the pass would spoil")
    worker.add_confirm_command(reinplace)
    arguments = parser.parse_args()
    if arguments.first_word == "reinplace":
        return worker.work(Reinplacer(arguments.avoid_known), arguments, read_flat_program)
    if arguments.first_word == "confirm":
        return max(map(confirm, arguments.findings))
    return noop_removal.work()
