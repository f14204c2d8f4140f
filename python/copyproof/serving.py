"""A worker's end of the protocol of `copyproof diff` (docs/differential.md)."""
from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from typing import Any

Message = dict[str, Any]


def serve(contract: Message, answer: Callable[[Message], Message]) -> int:
    # Whatever a compiler prints must stay out of the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    print(json.dumps({"protocol": 1, "format": "graph", **contract}), file=replies)
    for request in map(json.loads, sys.stdin):
        print(json.dumps({"id": request["id"], **answer(request)}), file=replies)
    return 0
