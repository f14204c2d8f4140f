"""Names for the places where the pass can put a copy. A copy's node is named for its site."""
from __future__ import annotations

# The sites that got a buffer of their own. It is False where nothing was copied into that buffer.
Copies = dict[str, bool]

MAIN = "program"


def operand_site(operation: str, index: int) -> str:
    return f"{operation}_in{index}"


def result_site(operation: str, index: int) -> str:
    return f"{operation}_out{index}"


def end_of(operation: str, body: int = 0) -> str:
    """The operation that returns or yields the results of that body."""
    return f"{operation}_end{body}"


def test_of(loop: str) -> str:
    """The scf.condition of an scf.while."""
    return f"{loop}_test"
