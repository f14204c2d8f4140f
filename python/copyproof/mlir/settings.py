"""The ways in which one program is put to the pass."""
from __future__ import annotations

from dataclasses import dataclass

HEURISTICS = ("bottom-up", "top-down", "bottom-up-from-terminators", "fuzzer")
LOOPS = ("for", "while")


@dataclass(frozen=True)
class Setting:
    heuristic: str
    seed: int
    loop: str

    @property
    def options(self) -> str:
        """Of one-shot-bufferize."""
        seed = f" analysis-fuzzer-seed={self.seed}" if self.heuristic == "fuzzer" else ""
        return ("bufferize-function-boundaries allow-return-allocs-from-loops "
                "function-boundary-type-conversion=identity-layout-map "
                f"analysis-heuristic={self.heuristic}{seed}")

    @property
    def prefix(self) -> str:
        """Of the names of its nodes."""
        return f"{self.heuristic.replace('-', '_')}{'_while' if self.loop == 'while' else ''}/"
