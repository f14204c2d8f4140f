"""python -m copyproof: the commands, on programs that torch.export.save wrote."""
from __future__ import annotations

import argparse
import json
import logging
import sys
from typing import Any

import copyproof
from copyproof.command import require_torch

EXITS = {"proved": 0, "refuted": 1, "unknown": 3}


def load(path: str) -> Any:
    require_torch()
    import torch
    causes: list[BaseException | None] = []

    def keep_cause(record: logging.LogRecord) -> bool:
        """The loader logs its first failure with a traceback, and then fails on an older format."""
        causes.extend(record.exc_info[1:2] if record.exc_info else [])
        return not record.exc_info

    log = logging.getLogger("torch.export")
    log.addFilter(keep_cause)
    try:
        with open(path, "rb") as file:
            return torch.export.load(file)
    except OSError as error:
        raise copyproof.Error(f"{path}: cannot read: {error.strerror}") from error
    except Exception as error:  # The loader has no exception of its own.
        cause = str(causes[0] if causes else error).partition("\n")[0].partition(". ")[0]
        raise copyproof.Error(f"{path}: is no program that this PyTorch can load: {cause}") from error
    finally:
        log.removeFilter(keep_cause)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m copyproof", description=__doc__,
        epilog="Loading a .pt2 file can run code in it: load only files that you trust.")
    verbs = parser.add_subparsers(dest="verb", required=True)
    explain = verbs.add_parser("explain", help="say why each copy is there, and what to write instead")
    explain.add_argument("model", metavar="MODEL.pt2")
    explain.add_argument("--html", metavar="FILE", help="also write a page with a picture of each copy")
    verify = verbs.add_parser("verify", help="judge a pass by its two programs")
    verify.add_argument("model", metavar="BEFORE.pt2")
    verify.add_argument("after", metavar="AFTER.pt2")
    for verb in (explain, verify):
        verb.add_argument("--json", action="store_true", help="print the command's JSON, not the text")
    convert = verbs.add_parser("convert", help="print it in the .graph notation")
    convert.add_argument("model", metavar="MODEL.pt2")
    return parser.parse_args()


def run(arguments: argparse.Namespace) -> int:
    program = load(arguments.model)
    if arguments.verb == "convert":
        print(copyproof.to_graph(program), end="")
        return 0
    if arguments.verb == "verify":
        verdict = copyproof.verify(program, load(arguments.after))
        print(json.dumps(verdict.json) if arguments.json else verdict)
        return EXITS[verdict.verdict]
    explanation = copyproof.explain(program)
    if arguments.html:
        explanation.write_html(arguments.html)
    print(json.dumps(explanation.json) if arguments.json else explanation)
    return 0


def main() -> int:
    try:
        return run(parse())
    except copyproof.Error as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
