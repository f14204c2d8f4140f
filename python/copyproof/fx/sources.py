"""Where in the author's program a node was made."""
from __future__ import annotations

import os
import re
from dataclasses import dataclass

import torch
from torch.fx import Node

FRAME = re.compile(r'File "(.*)", line (\d+), in .*(?:\n +(?!File ")(\S.*))?')
TORCH = os.path.dirname(torch.__file__) + os.sep


@dataclass(frozen=True)
class Source:
    file: str | None = None
    line: int | None = None
    code: str | None = None
    module: str | None = None


def source_of(node: Node) -> Source:
    """The innermost frame that is not PyTorch's own, if there is one."""
    frames = FRAME.findall(node.meta.get("stack_trace") or "")
    frames = [frame for frame in frames if not frame[0].startswith(TORCH)] or frames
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
