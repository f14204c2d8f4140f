"""Makes a worker, with `confirm`, of a compiler of programs."""
from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol

from copyproof.serving import Message, serve
from copyproof.values.evaluating import Ending, Scenario, difference, expected, scenarios
from copyproof.values.program import OutsideContract, Program
from copyproof.values.reading import read_program

Read = Callable[[str], Program]


class CompilerFailed(Exception):
    """The compiler, or the code that it made, gave an error on a valid program."""


@dataclass
class Lifted:
    """What the pass did, in the notation."""

    first: str
    second: str
    deleted: dict[str, str] = field(default_factory=dict)  # The part of the pass that deleted each copy.
    kept: dict[str, str] = field(default_factory=dict)


@dataclass
class Reproducer:
    file: str
    language: str  # As Markdown calls it.
    text: str  # It needs no copyproof.
    command: str  # It runs `file`.


class Compiler(Protocol):
    """Its functions may raise OutsideContract or CompilerFailed."""

    @property
    def title(self) -> str:
        """The pass, its version and its settings."""

    @property
    def contract(self) -> Message:
        """More keys for the greeting."""

    def lift(self, program: Program) -> Lifted: ...

    def run(self, program: Program, cases: list[Scenario]) -> list[Ending]:
        """Compiles the program for real, and runs it on each."""

    def reproducer(self, program: Program, case: Scenario, right: Ending) -> Reproducer: ...


def first_wrong_run(compiler: Compiler, program: Program) -> tuple[Scenario, str | None]:
    """A scenario and what goes wrong in it; or the first, if all are right."""
    cases = scenarios(program)
    for case, seen in zip(cases, compiler.run(program, cases), strict=True):
        if wrong := difference(expected(program, case), seen):
            return case, wrong
    return cases[0], None


def report(compiler: Compiler, reproducer: Reproducer, wrong: str | None) -> str:
    seen = f"When it is run, {wrong}." if wrong else \
        "It gave the right values when it was run, so it is wrong only in copyproof's memory model, " \
        "which allows any kernel and any schedule. Check that it matters before you report it."
    return f"""# {'Wrong result from' if wrong else 'Unsafe reuse of a buffer in'} {compiler.title}

The compiled code lets two values of this program share a buffer. {seen}

```{reproducer.language}
{reproducer.text.rstrip()}
```

To reproduce it, save that as `{reproducer.file}` and run:

```
{reproducer.command}
```

The program was generated and reduced by copyproof.
"""


def program_in(file: Path, read: Read = read_program) -> Program:
    return read(file.read_text(errors="replace"))


def answer(compiler: Compiler, request: Message, read: Read = read_program) -> Message:
    try:
        program = program_in(Path(request["in"]), read)
        if "confirm" in request:
            case, wrong = first_wrong_run(compiler, program)
            reproducer = compiler.reproducer(program, case, expected(program, case))
            Path(request["confirm"], reproducer.file).write_text(reproducer.text)
            Path(request["confirm"], "report.md").write_text(report(compiler, reproducer, wrong))
            return {"differs": wrong} if wrong else {}
        lifted = compiler.lift(program)
    except OutsideContract as reason:
        return {"skip": str(reason)}
    except CompilerFailed as error:
        return {"error": str(error)}
    Path(request["first"]).write_text(lifted.first)
    Path(request["out"]).write_text(lifted.second)
    return {"deleted": lifted.deleted, "kept": lifted.kept}


def confirm(compiler: Compiler, findings: list[Path], read: Read = read_program) -> int:
    status = 0
    for finding in findings:
        file = finding / "before.graph" if finding.is_dir() else finding
        try:
            wrong = first_wrong_run(compiler, program_in(file, read))[1]
        except CompilerFailed as error:
            wrong = f"it fails: {error}"
        except (OSError, OutsideContract) as error:
            print(f"error: {file}: {error}", file=sys.stderr)
            status = 2
            continue
        print(f"{finding}: {f'confirmed: {wrong}' if wrong else 'not confirmed: no difference'}")
        status = max(status, 0 if wrong else 1)
    return status


def add_confirm_command(parser: argparse.ArgumentParser) -> None:
    confirming = parser.add_subparsers(dest="command").add_parser(
        "confirm", help="exit 0 if the compiled code is wrong for every finding, else 1")
    confirming.add_argument("findings", nargs="+", type=Path, help="a finding's folder, or its before.graph")


def work(compiler: Compiler, arguments: argparse.Namespace, read: Read = read_program) -> int:
    """A compiler that takes fewer kinds of statement gives a `read` that rewrites the others."""
    if arguments.command == "confirm":
        return confirm(compiler, arguments.findings, read)
    return serve({"confirms": True, **compiler.contract}, partial(answer, compiler, read=read))
