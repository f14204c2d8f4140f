"""An ExportedProgram and a GraphModule, seen alike."""
from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import GraphModule

from copyproof.command import Error

Program = GraphModule | ExportedProgram
MUTATIONS = (OutputKind.BUFFER_MUTATION, OutputKind.PARAMETER_MUTATION, OutputKind.USER_INPUT_MUTATION)


@dataclass
class Unpacked:
    module: GraphModule
    # By output: the placeholder that the caller copies it into.
    mutations: dict[int, str] = field(default_factory=dict)
    # By placeholder: the parameter or buffer that it stands for.
    state: dict[str, Any] = field(default_factory=dict)
    # By placeholder: what the model calls that.
    state_names: dict[str, str] = field(default_factory=dict)


def unpack(program: Program) -> Unpacked:
    if isinstance(program, GraphModule):
        return Unpacked(program)
    if not isinstance(program, ExportedProgram):
        raise Error(f"a program is an ExportedProgram or an ATen GraphModule, and this is a "
                    f"{type(program).__name__}; make one with torch.export.export(model, example_inputs)")
    signature = program.graph_signature
    tensors = {**program.state_dict, **program.constants}
    lifted = {spec.target: spec.arg.name for spec in signature.input_specs
              if spec.kind != InputKind.USER_INPUT and spec.target}
    return Unpacked(
        program.graph_module,
        {k: str(spec.target) if spec.kind == OutputKind.USER_INPUT_MUTATION else lifted[str(spec.target)]
         for k, spec in enumerate(signature.output_specs) if spec.kind in MUTATIONS},
        {name: tensors[target] for target, name in lifted.items()
         if isinstance(tensors.get(target), torch.Tensor)},
        {name: target for target, name in lifted.items()})


def runnable(program: Program) -> GraphModule:
    """With an export's state as attributes, and its mutations as copy_ nodes."""
    return program.module() if isinstance(program, ExportedProgram) else unpack(program).module
