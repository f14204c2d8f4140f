"""Flattens a module into steps on arrays, with no tuples or calls, and finds which arrays are one buffer."""
from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from copyproof.xla.hlo import Computation, Instruction, Module, NotUnderstood
from copyproof.xla.kernels import kernel


@dataclass
class Step:
    name: str
    opcode: str  # A copy that changes the layout is a "relayout".
    operands: list[str]
    results: list[str]
    waits_for: list[str]  # Steps of the same body, by data edges and by control edges.
    in_step: int = 0  # The result may lie on any of the first so many operands.
    bodies: list[Body] = field(default_factory=list)


@dataclass
class Body:
    parameters: dict[int, str] = field(default_factory=dict)  # By the number of the operand.
    steps: list[Step] = field(default_factory=list)  # In the order of the schedule.
    results: list[str] = field(default_factory=list)

    def walk(self) -> Iterator[Step]:
        for step in self.steps:
            yield step
            for body in step.bodies:
                yield from body.walk()


@dataclass
class Made:
    """What an instruction gives to its users."""

    arrays: list[str]
    done_after: list[str]  # The steps that it has waited for.


class Buffers:
    """Disjoint sets of arrays."""

    def __init__(self) -> None:
        self.joined_to: dict[str, str] = {}

    def of(self, array: str) -> str:
        while array in self.joined_to:
            array = self.joined_to[array]
        return array

    def join(self, kept: list[str], others: list[str]) -> None:
        for a, b in zip(kept, others, strict=True):
            if self.of(a) != self.of(b):
                self.joined_to[self.of(b)] = self.of(a)


def node_name(instruction: Instruction) -> str:
    return instruction.name.replace("-", "_")


class Flattener:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.buffers = Buffers()
        self.seen: set[str] = set()

    def entry(self) -> Body:
        parameters = [each for each in self.module.entry.instructions.values() if each.opcode == "parameter"]
        if any(each.is_tuple for each in parameters):
            raise NotUnderstood("tuple of inputs")
        inputs = [f"input{k}" for k in range(len(parameters))]
        body = self.body(self.module.entry, dict(enumerate(inputs)), [[each] for each in inputs])
        for result, parameter in self.module.aliases.items():
            self.buffers.join([inputs[parameter]], [body.results[result]])
        return body

    def body(self, computation: Computation, parameters: dict[int, str], arguments: list[list[str]]) -> Body:
        body = Body(parameters)
        body.results = self.inline(computation, arguments, [], body)
        return body

    def inline(self, computation: Computation, arguments: list[list[str]], start: list[str],
               body: Body) -> list[str]:
        made: dict[str, Made] = {}
        for each in computation.instructions.values():
            if node_name(each) in self.seen:
                raise NotUnderstood(f"second use of '{each.name}'")
            self.seen.add(node_name(each))
            earlier = each.operands + each.named("control-predecessors")
            awaited = start + [step for name in earlier for step in made[name].done_after]
            waits_for = list(dict.fromkeys(awaited))
            operands = [made[name].arrays for name in each.operands]
            first_new = len(body.steps)
            if each.opcode == "parameter":
                arrays = arguments[int(each.arguments)]
            elif each.opcode in ("tuple", "bitcast"):
                arrays = list(chain(*operands))
            elif each.opcode == "get-tuple-element":
                arrays = [operands[0][int(each.attribute("index"))]]
            elif each.opcode == "call":
                arrays = self.inline(self.module.called(each, "to_apply")[0], operands, waits_for, body)
            else:
                body.steps.append(self.step(computation, each, operands, waits_for))
                arrays = body.steps[-1].results
            made[each.name] = Made(arrays, [step.name for step in body.steps[first_new:]] or waits_for)
        return made[computation.root.name].arrays

    def step(self, computation: Computation, instruction: Instruction, operands: list[list[str]],
             waits_for: list[str]) -> Step:
        name = node_name(instruction)
        results = [f"{name}:{k}" for k in range(len(instruction.arrays))] if instruction.is_tuple else [name]
        step = Step(name, instruction.opcode, list(chain(*operands)), results, waits_for)
        if instruction.opcode == "while":
            self.add_loop(step, instruction)
        elif instruction.opcode == "conditional":
            self.add_branches(step, instruction, operands[1:])
        else:
            self.add_kernel(step, computation, instruction)
        return step

    def parameters(self, step: Step, first: int) -> dict[int, str]:
        """For the step's next body. Operands pass by reference."""
        names = {k: f"{step.name}/{len(step.bodies)}/{k}" for k in range(first, len(step.operands))}
        self.buffers.join(step.operands[first:], list(names.values()))
        return names

    def add_loop(self, step: Step, instruction: Instruction) -> None:
        for key in ("condition", "body"):
            slots = self.parameters(step, 0)
            [computation] = self.module.called(instruction, key)
            step.bodies.append(self.body(computation, slots, [list(slots.values())]))
        self.buffers.join(step.operands, step.bodies[1].results)
        self.buffers.join(step.operands, step.results)

    def add_branches(self, step: Step, instruction: Instruction, arguments: list[list[str]]) -> None:
        keys = ["true_computation", "false_computation"] if instruction.named("true_computation") else \
            ["branch_computations"]
        branches = [branch for key in keys for branch in self.module.called(instruction, key)]
        step.operands[1:] = dict.fromkeys(step.operands[1:])
        for branch, arrays in zip(branches, arguments, strict=True):
            parameters = self.parameters(step, 1)
            own = [parameters[step.operands.index(array, 1)] for array in arrays]
            used = {k: name for k, name in parameters.items() if name in own}
            step.bodies.append(self.body(branch, used, [own]))
            self.buffers.join(step.results, step.bodies[-1].results)

    def add_kernel(self, step: Step, computation: Computation, instruction: Instruction) -> None:
        facts = kernel(self.module, computation, instruction)
        if step.opcode == "copy" and facts.out_of_step:
            step.opcode = "relayout"
        arrays = step.operands
        if len(arrays) != len(instruction.operands):
            raise NotUnderstood(f"'{instruction.name}', which takes a tuple")
        if facts.updates is not None:
            self.buffers.join([arrays[facts.updates]], step.results)
        # An array is one operand for all reads in step, and another for the rest, which the result must miss.
        in_step = dict.fromkeys(each for k, each in enumerate(arrays)
                                if k == facts.updates or k not in facts.out_of_step)
        step.operands = [*in_step, *dict.fromkeys(arrays[k] for k in sorted(facts.out_of_step))]
        step.in_step = len(in_step)


def flattened(module: Module) -> tuple[Body, Buffers]:
    flattener = Flattener(module)
    return flattener.entry(), flattener.buffers
