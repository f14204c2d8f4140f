"""The pass as a compiler of programs. Runs go through the whole of torch.compile."""
from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from copyproof.inductor.reinplace import kernels
from copyproof.inductor.reinplace.building import ROLLED_ROWS, Builder, has_rows
from copyproof.inductor.reinplace.lifting import lift
from copyproof.serving import Message
from copyproof.values.evaluating import Ending, Scenario, expected
from copyproof.values.program import OutsideContract, Program
from copyproof.values.worker import CompilerFailed, Lifted, Reproducer

# A pool of compiling processes would take longer to start than these small kernels take.
OPTIONS: dict[str, Any] = {"compile_threads": 1}
REPRODUCER = '''"""Runs a function eagerly and compiled, and exits 1 if the two differ."""
import sys
from collections.abc import Callable
from typing import Any

import torch

aten = torch.ops.aten


{definitions}

INPUTS = [
{inputs}]
eager = observe(program, INPUTS)
compiled = observe(torch.compile(program, fullgraph=True), INPUTS)
for key in eager:
    if eager[key] != compiled[key]:
        print(f"{{key}}:\\n  eager    {{eager[key]}}\\n  compiled {{compiled[key]}}")
        sys.exit(1)
print("no difference")
'''


def observe(function: Callable[..., Any], values: list[Any]) -> dict[str, Any]:
    inputs = [torch.tensor(each, dtype=torch.int32) for each in values]
    outputs = function(*inputs)
    seen = {"outputs": [each.tolist() for each in outputs], "inputs": [each.tolist() for each in inputs]}
    for each in inputs:
        each.zero_()
    return seen | {"outputs, once the caller has zeroed the inputs": [each.tolist() for each in outputs]}


def inputs_of(program: Program, case: Scenario) -> list[Any]:
    return [*case.inputs, *[ROLLED_ROWS] * has_rows(program)]


class Reinplacer:
    title = f"reinplace_inplaceable_ops of PyTorch {torch.__version__}"

    def __init__(self, avoid_known: bool = False) -> None:
        self._avoid_known = avoid_known
        # Lowering chooses the strides afterwards, so a copy that only changes them may go.
        self.contract: Message = {"waive": ["layout"]}
        self._mode = FakeTensorMode(shape_env=ShapeEnv())

    def lift(self, program: Program) -> Lifted:
        return lift(program, self._mode)

    def run(self, program: Program, cases: list[Scenario]) -> list[Ending]:
        builder = Builder(program, self._mode)
        if self._avoid_known and builder.clones_later_rows:
            raise OutsideContract("remove_noop_ops drops the offset of a slice (pytorch/pytorch#197489)")
        names: dict[str, Any] = {"torch": torch, "aten": torch.ops.aten}
        exec(builder.source, names)
        torch.compiler.reset()
        compiled = torch.compile(names["program"], fullgraph=True, options=OPTIONS)
        return [self._ending(compiled, program, case) for case in cases]

    @staticmethod
    def _ending(compiled: Callable[..., Any], program: Program, case: Scenario) -> Ending:
        try:
            outputs, inputs, later_outputs = observe(compiled, inputs_of(program, case)).values()
        except Exception as error:  # Anything may come out of the compiler.
            raise CompilerFailed(repr(error)) from error
        # An output that starts right may still be an input's buffer.
        return Ending(later_outputs if outputs == expected(program, case).outputs else outputs,
                      dict(zip(program.main.parameters, inputs)))

    def reproducer(self, program: Program, case: Scenario, right: Ending) -> Reproducer:
        used = sorted({each.kind for each in program.main.statements}.intersection(kernels.KERNELS))
        definitions = [*map(kernels.definition_of, used), Builder(program, self._mode).source,
                       inspect.getsource(observe)]
        text = REPRODUCER.format(definitions="\n\n".join(definitions),
                                 inputs="".join(f"    {each},\n" for each in inputs_of(program, case)))
        return Reproducer("reproducer.py", "python", text, "python reproducer.py")
