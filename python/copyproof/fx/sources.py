"""Where in the author's program a node was made."""
from __future__ import annotations

import contextlib
import os
import re
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node
from torch.fx.proxy import TracerBase

FRAME = re.compile(r'File "(.*)", line (\d+), in .*(?:\n +(?!File ")(\S.*))?')
GENERATED = "<eval_with_key>"  # The file name of a GraphModule's code.
NOT_THE_AUTHORS = (os.path.dirname(torch.__file__) + os.sep, GENERATED, "<string>")
IN_PLACE = re.compile(r"\w*[a-z0-9]_|__setitem__|__i(add|sub|mul|truediv|and|or|xor)__")


@dataclass(frozen=True)
class Source:
    file: str | None = None
    line: int | None = None
    code: str | None = None
    module: str | None = None


@contextlib.contextmanager
def exact_lines() -> Iterator[None]:
    """PyTorch records only the frames that are named `forward`, and has no setting for that."""
    usual = TracerBase._filter_traceback_frames

    def every_frame(tracer: Any, frames: traceback.StackSummary) -> traceback.StackSummary:
        own = [frame for frame in frames if not frame.filename.startswith(NOT_THE_AUTHORS)]
        return traceback.StackSummary.from_list(own) if own else usual(tracer, frames)

    setattr(TracerBase, "_filter_traceback_frames", every_frame)
    try:
        yield
    finally:
        setattr(TracerBase, "_filter_traceback_frames", usual)


def written_call(node: Node) -> str:
    """What the author called, which functionalizing or decomposing may have replaced. Empty if unrecorded."""
    words = str(node.meta.get("torch_fn", ("", ""))[1]).split(".")
    return words[1] if len(words) > 1 else ""


def was_written_in_place(node: Node) -> bool:
    return bool(IN_PLACE.fullmatch(written_call(node)))


def source_of(node: Node) -> Source:
    """The innermost frame that is not PyTorch's own, if there is one."""
    frames = [frame for frame in FRAME.findall(node.meta.get("stack_trace") or "")
              if not frame[0].startswith(GENERATED)]
    frames = [frame for frame in frames if not frame[0].startswith(NOT_THE_AUTHORS)] or frames
    modules = [str(path) for path, _ in node.meta.get("nn_module_stack", {}).values()]
    module = modules[-1].removeprefix("L['self']").lstrip(".") or None if modules else None
    if not frames:
        return Source(module=module)
    file, line, code = frames[-1]
    return Source(file, int(line), code or None, module)


def mention(node: Node) -> str:
    """Such as "'add_' (model.py:12)"."""
    source = source_of(node)
    return f"'{node.name}'" + (f" ({os.path.basename(source.file)}:{source.line})" if source.file else "")
