"""A @main that calls a program and prints what it leaves. It holds buffers, so the pass protects nothing."""
from __future__ import annotations

import json
import re

from copyproof.mlir.printing import MATRIX, call, choices_in, function_of, indented, listed
from copyproof.mlir.sites import MAIN
from copyproof.values.evaluating import Ending, Matrix, Scenario
from copyproof.values.program import SIZE, Program
from copyproof.values.worker import CompilerFailed

BUFFER = f"memref<{SIZE}x{SIZE}xi32>"
SHOW = f"""func.func private @printMemrefI32(memref<*xi32>)
func.func private @show(%buffer: {BUFFER}) {{
  %unranked = memref.cast %buffer : {BUFFER} to memref<*xi32>
  func.call @printMemrefI32(%unranked) : (memref<*xi32>) -> ()
  return
}}"""


def watched_inputs(program: Program) -> list[str]:
    return [name for name in program.main.parameters if name not in program.donated]


class Harness:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.globals: list[str] = []
        self.lines: list[str] = []
        self.calls = 0

    def buffer(self, name: str, value: Matrix) -> str:
        name = f"{name}_{self.calls}"
        self.globals.append(f'memref.global "private" @{name} : {BUFFER} = dense<{value}>')
        self.lines.append(f"%{name} = memref.get_global @{name} : {BUFFER}")
        return f"%{name}"

    def show(self, buffer: str, caption: str | None = None) -> None:
        if caption:
            self.lines.append(f'vector.print str "{caption}\\n"')
        self.lines.append(f"func.call @show({buffer}) : ({BUFFER}) -> ()")

    def call(self, case: Scenario) -> dict[str, str]:
        """The buffers to look at afterwards, by what they are, in the order of an Ending."""
        self.calls += 1
        main, function = self.program.main, function_of(self.program)
        inputs = {name: self.buffer(name, value) for name, value in zip(main.parameters, case.inputs)}
        self.lines += [f"{each}_tensor = bufferization.to_tensor {each} restrict writable "
                       f": {BUFFER} to {MATRIX}" for each in inputs.values()]
        choices = []
        for name, scalar in choices_in(main).items():
            choices.append(f"%{name}_choice_{self.calls}")
            self.lines.append(f"{choices[-1]} = arith.constant {case.choices[name]} : {scalar}")
        results = [f"%result{k}_{self.calls}" for k in range(len(function.results))]
        self.lines.append(f"{listed(f'{each}_tensor' for each in results)} = "
                          f"{call(MAIN, function, [f'{each}_tensor' for each in inputs.values()], choices)}")
        self.lines += [f"{each} = bufferization.to_buffer {each}_tensor read_only : {MATRIX} to {BUFFER}"
                       for each in results]
        outputs = [(f"result {k}", each) for k, each in enumerate(results)]
        ends = {name: (f"argument {name}", each) for name, each in inputs.items()}
        ends |= zip(self.program.assigned, outputs[len(main.results):])
        return dict([*outputs[:len(main.results)], *(ends[name] for name in watched_inputs(self.program))])

    @property
    def text(self) -> str:
        return "\n".join([SHOW, *self.globals, "func.func @main() {", *indented(self.lines), "  return\n}\n"])


def running(program: Program, cases: list[Scenario]) -> str:
    harness = Harness(program)
    for case in cases:
        for buffer in harness.call(case).values():
            harness.show(buffer)
    return harness.text


def endings(program: Program, cases: list[Scenario], printed: str) -> list[Ending]:
    """From what `running` prints."""
    shown = [json.loads(each) for each in re.findall(r"\[\[.*?\]\]", printed, re.DOTALL)]
    outputs, inputs = len(program.main.results), watched_inputs(program)
    each = outputs + len(inputs)
    if len(shown) != each * len(cases):
        raise CompilerFailed(f"the compiled code printed {len(shown)} matrices, and not {each * len(cases)}")
    return [Ending(shown[k:k + outputs], dict(zip(inputs, shown[k + outputs:k + each])))
            for k in range(0, len(shown), each)]


def comparing(program: Program, case: Scenario, right: Ending) -> str:
    """It prints each value beside the one that it should be."""
    harness = Harness(program)
    values = [*right.outputs, *right.inputs.values()]
    for k, ((place, buffer), value) in enumerate(zip(harness.call(case).items(), values, strict=True)):
        harness.show(harness.buffer(f"expected{k}", value), f"{place}, expected:")
        harness.show(buffer, f"{place}, seen:")
    return harness.text
