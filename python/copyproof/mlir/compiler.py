"""One-Shot Bufferize under several settings at once, so that no choice of one hangs on the graph."""
from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from copyproof.mlir import harness, tools
from copyproof.mlir.copies import copies_in
from copyproof.mlir.drawing import graph_of, with_every_write_copied
from copyproof.mlir.labels import labels_of
from copyproof.mlir.printing import module_of, without_locations
from copyproof.mlir.settings import Setting
from copyproof.serving import Message
from copyproof.values.evaluating import Ending, Scenario, expected
from copyproof.values.program import Program
from copyproof.values.worker import Lifted, Reproducer

Key = TypeVar("Key")
Result = TypeVar("Result")


def distinct(results: dict[Key, Result]) -> dict[Key, Result]:
    """Each result under the first key that has it."""
    values = list(results.values())
    return {key: each for k, (key, each) in enumerate(results.items()) if each not in values[:k]}


class OneShotBufferize:
    def __init__(self, settings: list[Setting]) -> None:
        self.settings = settings

    @property
    def title(self) -> str:
        return f"One-Shot Bufferize of MLIR {tools.version()}"

    @property
    def contract(self) -> Message:
        return {"waive": ["output-alias"], "total_order": True}

    def modules(self, program: Program, more: str = "") -> dict[Setting, str]:
        texts = distinct({each.loop: module_of(program, each.loop) for each in self.settings})
        return {each: texts[each.loop] + more for each in self.settings if each.loop in texts}

    def lift(self, program: Program) -> Lifted:
        made = tools.bufferized(self.modules(program), tools.READABLE)
        found = distinct({each: copies_in(module, program, each.loop) for each, module in made.items()})
        second = {setting.prefix: copies for setting, copies in found.items()}
        first = {prefix: with_every_write_copied(program, copies) for prefix, copies in second.items()}
        return Lifted(graph_of(program, first), graph_of(program, second),
                      {prefix + site: label for prefix, copies in second.items()
                       for site, label in labels_of(program, copies).items()})

    def runs(self, program: Program, cases: list[Scenario]) -> Iterator[tuple[Setting, list[Ending]]]:
        made = tools.bufferized(self.modules(program, harness.running(program, cases)))
        for setting, module in distinct(made).items():
            yield setting, harness.endings(program, cases, tools.printed_by(module))

    def run(self, program: Program, cases: list[Scenario]) -> list[Ending]:
        """Under the first setting that goes wrong, if any does."""
        right = [expected(program, case) for case in cases]
        return next((seen for _, seen in self.runs(program, cases) if seen != right), right)

    def reproducer(self, program: Program, case: Scenario, right: Ending) -> Reproducer:
        wrong = (setting for setting, seen in self.runs(program, [case]) if seen != [right])
        setting, file = next(wrong, self.settings[0]), "reproducer.mlir"
        command = tools.command_for(file, setting)
        text = [*(f"// {line}" for line in command.splitlines()), "",
                without_locations(module_of(program, setting.loop)), harness.comparing(program, case, right)]
        return Reproducer(file, "mlir", "\n".join(text), command)
