"""Calls the programs of Debian's mlir-22-tools."""
from __future__ import annotations

import re
import shlex
import shutil
import subprocess
from pathlib import Path

from copyproof.mlir.settings import Setting
from copyproof.values.worker import CompilerFailed

OPT = "mlir-opt-22"
RUNNER = "mlir-runner-22"
LIBRARIES = ("libmlir_runner_utils.so.22.1", "libmlir_c_runner_utils.so.22.1")
SEPARATOR = "// -----\n"
LOWERING = ("--convert-linalg-to-loops", "--expand-strided-metadata", "--lower-affine", "--convert-scf-to-cf",
            "--convert-to-llvm", "--reconcile-unrealized-casts")
READABLE = ("--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-print-local-scope")  # By ir.py.


def libraries() -> list[Path]:
    return [Path(shutil.which(RUNNER) or RUNNER).resolve().parent.parent / "lib" / name for name in LIBRARIES]


def missing() -> str | None:
    absent = [name for name in (OPT, RUNNER) if not shutil.which(name)]
    absent += [str(file) for file in libraries() if not file.exists()]
    return absent[0] if absent else None


def output_of(command: list[str], text: str) -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        ending = f"died by signal {-done.returncode}" if done.returncode < 0 else f"exited {done.returncode}"
        raise CompilerFailed(f"{command[0]} {ending}: {done.stderr[:2000].strip()}")
    return done.stdout


def version() -> str:
    found = re.search(r"LLVM version (\S+)", output_of([OPT, "--version"], ""))
    return found[1] if found else "22"


def bufferized(modules: dict[Setting, str], flags: tuple[str, ...] = ()) -> dict[Setting, str]:
    """Starting the tool costs more than the pass does, so each module names its own pipeline, in one call."""
    def with_pipeline(setting: Setting, module: str) -> str:
        pipeline = f'pipeline: "builtin.module(one-shot-bufferize{{{setting.options}}})", verify_each: true'
        return f"{module}{{-# external_resources: {{ mlir_reproducer: {{ {pipeline} }} }} #-}}\n"

    command = [OPT, "--mlir-disable-threading", "--split-input-file", "--run-reproducer", *flags]
    results = output_of(command, SEPARATOR.join(with_pipeline(*each) for each in modules.items()))
    return dict(zip(modules, map(str.strip, results.split(SEPARATOR)), strict=True))


def runner() -> list[str]:
    return [RUNNER, "-O0", "--entry-point-result=void", f"--shared-libs={','.join(map(str, libraries()))}"]


def printed_by(module: str) -> str:
    """Lowers a bufferized module, and runs its @main."""
    return output_of(runner(), output_of([OPT, "--mlir-disable-threading", *LOWERING], module))


def command_for(file: str, setting: Setting) -> str:
    """Does all that in a shell."""
    lines = [f"{OPT} {file}", f"--one-shot-bufferize={shlex.quote(setting.options)}", shlex.join(LOWERING),
             f"| {shlex.join(runner())}"]
    return " \\\n  ".join(lines)
