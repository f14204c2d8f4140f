"""XLA's CPU backend as a compiler of programs."""
from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pprint import pformat
from typing import Any

from copyproof.serving import Message
from copyproof.values.evaluating import Ending, Scenario
from copyproof.values.program import Program
from copyproof.values.worker import CompilerFailed, Lifted, Reproducer
from copyproof.xla import runtime
from copyproof.xla.hlo import HOISTED, read_module
from copyproof.xla.lifting import two_graphs
from copyproof.xla.settings import setting_of
from copyproof.xla.stablehlo import aliased_results, stablehlo

QUICK_CODE = {"xla_backend_optimization_level": 0}  # It is LLVM's level, and takes half the time.
UNHOISTED = {"xla_disable_hlo_passes": "small-while-loop-hoisting"}
REPRODUCER = '''"""Exits 1 if XLA's CPU backend gives a wrong result, or changes an input that it may not."""
{runtime}

MODULE = """
{module}"""
FLAGS = {flags}
ARGUMENTS = \\
{arguments}
# The results, and then the arguments afterwards. None stands for one that is donated.
EXPECTED = \\
{expected}

seen = executed(compiled(MODULE, FLAGS), ARGUMENTS)
wrong = [k for k, expected in enumerate(EXPECTED) if expected is not None and expected != seen[k]]
for k in wrong:
    print(f"value {{k}}\\n  expected {{EXPECTED[k]}}\\n  seen     {{seen[k]}}")
print("wrong" if wrong else "right")
raise SystemExit(bool(wrong))
'''


@contextmanager
def blaming_xla() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise CompilerFailed(str(error)) from error


def optimized(program: Program, flags: dict[str, Any]) -> str:
    with blaming_xla():
        [module] = runtime.compiled(stablehlo(program), flags | QUICK_CODE).hlo_modules()
    return str(module.to_string())


def arguments_of(program: Program, case: Scenario) -> list[Any]:
    return [*case.inputs, *(case.choices[each.name] for each in program.choices),
            *(case.later.get(each.name, case.choices[each.name]) for each in program.varying_choices)]


def ending(program: Program, values: list[Any]) -> Ending:
    outputs = len(program.main.results)
    inputs = dict(zip(program.main.parameters, values[outputs + len(program.assigned):]))
    inputs.update(zip(program.assigned, values[outputs:]))
    return Ending(values[:outputs], {name: inputs[name] for name in inputs if name not in program.donated})


class Xla:
    @property
    def title(self) -> str:
        return f"XLA's CPU backend (jaxlib {version('jaxlib')})"

    @property
    def contract(self) -> Message:
        return {}

    def lift(self, program: Program) -> Lifted:
        setting = setting_of(program)
        text = optimized(program, setting.flags)
        module = read_module(text)
        # The graphs take each aliased input for donated.
        allowed = set(map(program.main.parameters.index, aliased_results(program)))
        if others := set(module.aliases.values()) - allowed:
            raise CompilerFailed(f"the module aliases argument {min(others)}, which is not donated")
        first, second = two_graphs(module, scheduled=setting.stage == "final")
        # Faults of copy insertion reach the final module too, and must not hide those of the pass after it.
        lost_edge = HOISTED in text and module.edges_at_loops() < \
            read_module(optimized(program, setting.flags | UNHOISTED)).edges_at_loops()
        return Lifted(first, second, deleted={"*": setting.label + "-lost-edge" * lost_edge})

    def run(self, program: Program, cases: list[Scenario]) -> list[Ending]:
        with blaming_xla():
            executable = runtime.compiled(stablehlo(program), setting_of(program).flags)
            return [ending(program, runtime.executed(executable, arguments_of(program, case)))
                    for case in cases]

    def reproducer(self, program: Program, case: Scenario, right: Ending) -> Reproducer:
        source = inspect.getsource(runtime)
        expected = [*right.outputs, *(right.inputs[name] for name in program.assigned),
                    *(None if name in program.assigned else right.inputs.get(name)
                      for name in program.main.parameters)]
        text = REPRODUCER.format(runtime=source[source.index("from typing"):], module=stablehlo(program),
                                 flags=setting_of(program).flags, expected=pformat(expected, width=110),
                                 arguments=pformat(arguments_of(program, case), width=110))
        return Reproducer("reproducer.py", "python", text, "python reproducer.py")
