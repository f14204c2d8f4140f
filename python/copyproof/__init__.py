"""Explains, deletes and verifies the copies in a PyTorch program. docs/pytorch.md is the manual.

A program is an ATen GraphModule or an ExportedProgram. This package translates it, and the copyproof command
decides. Importing it does not import PyTorch.
"""
from __future__ import annotations

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from copyproof.command import Error, require_torch
from copyproof.reports import Copy, Explanation, Verdict

if TYPE_CHECKING:
    from torch.fx import GraphModule

    from copyproof.fx.program import Program

__all__ = ["Copy", "Error", "Explanation", "Verdict", "exact_lines", "explain", "optimize", "to_graph",
           "verify"]


def to_graph(program: Program) -> str:
    """The program in the .graph notation."""
    require_torch()
    from copyproof.fx.translator import translate
    return translate(program).in_program_order().text


def exact_lines() -> AbstractContextManager[None]:
    """Export or trace within this, and each node has the line that made it, even outside a `forward`."""
    require_torch()
    from copyproof.fx import sources
    return sources.exact_lines()


def explain(program: Program) -> Explanation:
    """Why each copy is there, and what to write to be rid of it."""
    require_torch()
    from copyproof.fx import explaining
    return explaining.explain(program)


def optimize(program: Program) -> GraphModule:
    """A new module without the copies that are proved needless. It shares the program's tensors."""
    require_torch()
    from copyproof.fx import optimizing
    return optimizing.optimize(program)


def verify(before: Program, after: Program) -> Verdict:
    """Judges a pass by its two graphs, whose nodes are matched by name."""
    require_torch()
    from copyproof.fx import verifying
    return verifying.verify(before, after)
