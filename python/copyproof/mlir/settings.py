"""The ways in which one program is put to the pass."""
from __future__ import annotations

from dataclasses import dataclass

from copyproof.values.program import Block

HEURISTICS = ("bottom-up", "top-down", "bottom-up-from-terminators", "fuzzer")
LOOPS = ("for", "while", "for-capturing", "while-capturing")


def carried_slots(body: Block, loop: str) -> list[int]:
    """A capturing loop carries only what it changes, and uses its other operands from outside."""
    changed = [k for k, parameter in enumerate(body.parameters) if body.results[k] != parameter]
    return changed if changed and loop.endswith("capturing") else list(range(len(body.parameters)))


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
                f"analysis-heuristic={self.heuristic}{seed}")

    @property
    def prefix(self) -> str:
        """Of the names of its nodes."""
        return f"{self.heuristic}{'' if self.loop == 'for' else f'.{self.loop}'}/".replace("-", "_")
