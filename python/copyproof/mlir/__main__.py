"""MLIR's One-Shot Bufferize as a worker for `copyproof diff --profile values`."""
from __future__ import annotations

import argparse
import sys

from copyproof.mlir import tools
from copyproof.mlir.compiler import OneShotBufferize
from copyproof.mlir.settings import HEURISTICS, LOOPS, Setting
from copyproof.values.worker import add_confirm_command, work


def seed(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**32:
        raise argparse.ArgumentTypeError(f"'{text}' is no number from 1 to {2**32 - 1}")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/mlir/worker", description=__doc__,
                                     epilog="`check` alone exits 0 if MLIR is installed.")
    parser.add_argument("--heuristic", action="append", choices=HEURISTICS,
                        help="the order of the analysis; may be repeated (default: each)")
    parser.add_argument("--fuzzer-seed", type=seed, default=1, metavar="N",
                        help="of the heuristic 'fuzzer' (default: 1)")
    parser.add_argument("--loop", action="append", choices=LOOPS,
                        help="how loops are written; may be repeated (default: each)")
    add_confirm_command(parser)
    checking = sys.argv[1:] == ["check"]
    arguments = parser.parse_args([] if checking else None)
    if missing := tools.missing():
        print(f"error: {missing} is not installed; run scripts/mlir/setup", file=sys.stderr)
        return 2
    settings = [Setting(heuristic, arguments.fuzzer_seed, loop)
                for loop in arguments.loop or LOOPS for heuristic in arguments.heuristic or HEURISTICS]
    return 0 if checking else work(OneShotBufferize(settings), arguments)


sys.exit(main())
