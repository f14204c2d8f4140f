"""Turns a program's inputs, attributes, bodies and outputs into statements. calls.py does the operators."""
from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Iterable
from typing import Any

import torch
from torch._ops import HigherOrderOperator, OpOverload
from torch._prims_common import clone_preserve_strides
from torch._subclasses import FakeTensor
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from copyproof.command import Error
from copyproof.fx import expansions
from copyproof.fx.calls import CallWriter, Shared, describe, values_in
from copyproof.fx.effects import SYMBOLS, Prober, leaves, map_leaves, storage_of
from copyproof.fx.geometry import is_same_list, plain
from copyproof.fx.notation import Body
from copyproof.fx.program import Program, unpack
from copyproof.fx.storage import keep_copies_that_show
from copyproof.fx.translation import Translation, Value, upstream

SCALAR_MODULES = ("_operator", "builtins", "math", "torch", "torch.fx.experimental.symbolic_shapes")
INPUT_CHECK = "_guards_fn"  # ExportedProgram.module() adds this call, which looks at shapes alone.


def translate(
    program: Program, unique_names: bool = False, written: frozenset[str] = frozenset()
) -> Translation:
    """With `unique_names`, no two copies have one name, and the translation's `copies` go by those names.

    `written` names nodes that are scatters in another graph, and may be that scatter's write in this one.
    """
    unpacked = unpack(program)
    nodes = list(unpacked.module.graph.nodes)
    shared = Shared(
        Prober(_mode_with_symbols(unpacked.module)), {node.name for node in nodes} if unique_names else None
    )
    translation = shared.translation
    translation.inputs = [node for node in nodes if node.op == "placeholder"]
    root = BodyTranslator(shared, unpacked.module, translation.root, "", written, {})
    root.add_inputs(unpacked.state)
    translation.outputs = root.add_nodes(unpacked.mutations)
    keep_copies_that_show(shared, values_in(translation.outputs))
    return translation


def _mode_with_symbols(module: GraphModule) -> Any:
    tensors = (each for node in module.graph.nodes for each in leaves(node.meta.get("val")))
    return next(
        (each.fake_mode for each in tensors if isinstance(each, FakeTensor) and each.fake_mode.shape_env),
        None,
    )


def _agree_in_strides(values: Iterable[Any]) -> bool:
    """Those of one shape, that is. PyTorch gives a branch's result new symbols if the shapes differ."""
    geometries = [each.geometry for each in values_in(list(values)) if each.geometry]
    return all(is_same_list(each, 0, geometries[0]) for each in geometries
               if each.type_key == geometries[0].type_key)


class BodyTranslator:
    def __init__(self, shared: Shared, module: GraphModule, body: Body, scope: str, written: frozenset[str],
                 lasting: dict[int, Value]) -> None:
        self._shared = shared
        self._module = module
        self._body = body
        self._scope = scope
        self._written = written
        self._lasting = lasting  # The first input or attribute on each storage.
        self._values: dict[Node, Any] = {}
        self._placeholders = [node for node in module.graph.nodes if node.op == "placeholder"]
        self._calls_modules = any(node.op == "call_module" and node.target != INPUT_CHECK
                                  for node in module.graph.nodes)

    def _writer(self, node: Node, name: str | None = None) -> CallWriter:
        return CallWriter(self._shared, self._body, self._scope, node, name)

    def add_inputs(self, state: dict[str, Any]) -> None:
        for index, node in enumerate(self._placeholders):
            if "val" not in node.meta and node.users:
                raise Error(f"the graph has no shapes: input '{node.name}' has no meta['val']; make it with "
                            "torch.export.export, or with make_fx(function, tracing_mode='fake')")
            recorded = node.meta.get("val")
            self._values[node] = self._add_lasting(
                node, "Data", str(index), recorded, state.get(node.name, recorded)
            )

    def _add_lasting(self, node: Node, type: str, index: str, recorded: Any, real: Any) -> Value:
        writer = self._writer(node)
        statement = writer.add("", type, [], is_step=False)
        statement.operands = [index] * bool(index)
        value = writer.result(statement, recorded)
        if value.geometry is None:
            if isinstance(recorded, (torch.Tensor, list, tuple, dict)):
                writer.beyond("/layout", "input", value, "has an input that is more than one strided tensor")
            if storage_of(real) is None:
                return value
        self._shared.has_gradients |= real.requires_grad
        offset = plain(real.storage_offset())
        value.offset = offset if isinstance(offset, int) else None
        storage = storage_of(real)
        first = value if storage is None else self._lasting.setdefault(storage, value)
        own_body = any(first is each for each in self._values.values()) if first is not value else True
        if first is not value and own_body and first.geometry and value.geometry \
                and value.offset is not None \
                and (first.geometry.key, first.offset) == (value.geometry.key, value.offset):
            statement.type, statement.operands = "Reshape", [first.port]  # Such as tied weights.
            value.buffers, value.sources = first.buffers, [first]
        elif first is not value:
            if not own_body:
                raise Error(
                    f"'{node.name}' shares its storage with a tensor of another graph in the program; "
                    "pass it in as an operand, as torch.export.export does"
                )
            value.buffers = first.buffers
            writer.beyond("/shared", "input", [first, value], "stands for two inputs that share a storage")
        if value.geometry and value.geometry.may_repeat_elements():
            writer.beyond("/layout", "input", value, "has an input whose elements may share addresses")
        if type == "Variable" and self._calls_modules:
            writer.beyond("/module", "input", value, "stands for an attribute that a called module may write")
        return value

    def add_nodes(self, mutations: dict[int, str]) -> list[Any]:
        """Returns the outputs."""
        for node in self._module.graph.nodes:
            if node.op == "output":
                return self._add_outputs(leaves(map_arg(node.args[0], self._values.get)), node, mutations)
            if node.op != "placeholder":
                self._values[node] = self._translate(node)
        raise Error("the graph has no output node")

    def _add_outputs(self, outputs: list[Any], node: Node, mutations: dict[int, str]) -> list[Any]:
        """The caller of an export copies each mutation back, and then returns the buffer in its place."""
        inputs = {each.name: self._values[each] for each in self._placeholders}
        makers = leaves(node.args[0])
        stored = {outputs[k]: self._writer(makers[k], f"{name}/update").call(
            "", torch.ops.aten.copy_.default, inputs[name], outputs[k]) for k, name in mutations.items()}
        outputs = [stored.get(each, each) if isinstance(each, Value) else each
                   for k, each in enumerate(outputs) if k not in mutations]
        self._body.outputs = [each.port if isinstance(each, Value) else "_" for each in outputs]
        return outputs

    def _translate(self, node: Node) -> Any:
        args: Any = map_arg(node.args, self._values.get)
        kwargs: Any = map_arg(node.kwargs, self._values.get)
        target, writer = node.target, self._writer(node)
        if node.op == "get_attr":
            held = operator.attrgetter(str(target))(self._module)
            return (
                held if isinstance(held, GraphModule) else self._add_lasting(node, "Variable", "", held, held)
            )
        if node.op == "call_module" and target == INPUT_CHECK:
            return None
        if (
            target is operator.getitem
            and isinstance(args[0], (list, tuple))
            and isinstance(args[1], (int, slice))
        ):
            return args[0][args[1]]
        if expansions.can_expand(node):
            return expansions.expand(target, args, kwargs, writer)
        if target is clone_preserve_strides:
            return writer.copy("", args[0], True)
        if isinstance(target, OpOverload):
            suffix = expansions.WRITE if f"{self._scope}/{node.name}" in self._written else ""
            return writer.call(suffix, target, *args, **kwargs)
        if isinstance(target, HigherOrderOperator) and not kwargs and (wrapped := self._wrapper(node, args)):
            return wrapped[0]
        scalars = all(isinstance(each.recorded, (*SYMBOLS, int, float)) for each in values_in((args, kwargs)))
        tensors = any(isinstance(each, torch.Tensor) for each in leaves(node.meta.get("val")))
        if node.op == "call_function" and scalars and not tensors and target.__module__ in SCALAR_MODULES:
            return writer.compute(target, args, kwargs)
        return writer.beyond(
            "", target, (args, kwargs), "is no ATen operator, and has no schema that says what it does"
        )

    def _wrapper(self, node: Node, args: Any) -> tuple[Any] | None:
        """The results, if it is a branch, a loop or a call that the model has."""
        name = getattr(node.target, "__name__")
        if name == "cond":
            return self._add_wrapper(node, "If", [args[0], *args[3]], args[1:3], first=1),
        if name == "while_loop" and len(args) == 4:
            return self._add_wrapper(node, "While", [*args[2], *args[3]], args[:2], carried=len(args[2])),
        if name == "wrap_with_set_grad_enabled":
            return self._add_wrapper(node, "PartitionedCall", args[2:], args[1:2]),
        if name == "wrap_with_autocast" and not args[2]:  # Where it is enabled, operators change their types.
            return self._add_wrapper(node, "PartitionedCall", args[5:], args[4:5]),
        return None

    def _add_wrapper(
        self,
        node: Node,
        type: str,
        operands: list[Any],
        modules: list[GraphModule],
        first: int = 0,
        carried: int = 0,
    ) -> Any:
        writer = self._writer(node)
        tensors = values_in(operands)
        statement = writer.add("", type, tensors, is_barrier=True, signature=describe(operands))
        statement.operands = [each.port if isinstance(each, Value) else "_" for each in operands]
        statement.clauses = ["rebinds"] * (type == "While")
        returned: list[Value] = []
        parameters: list[Value] = []
        results: list[list[Any]] = []  # What each result can be.
        for k, module in enumerate(modules):
            statement.bodies.append(Body())
            scope = "/".join(filter(None, [self._scope, node.name, str(k)]))
            inner = BodyTranslator(
                self._shared, module, statement.bodies[-1], scope, self._written, self._lasting
            )
            known = set(self._shared.translation.copies)
            own = inner._add_parameters(operands[first:], first, carried, statement.reads)
            results.append(inner.add_nodes({}))
            outputs = values_in(results[-1])
            if type != "PartitionedCall":
                inner._keep_contract(known, own, outputs, str(node.target))
            parameters += own[:carried]
            returned += outputs
        for parameter in parameters:
            parameter.sources += returned
        if type == "While":
            results = [operands[:carried], results[-1]]
            if not all(map(_agree_in_strides, zip(*results, parameters[:carried], parameters[carried:]))):
                statement.attributes["_beyond_model"] = "carries a tensor whose strides differ between trips"
        buffers = statement.reads.union(*(each.buffers for each in returned))
        in_turn = zip(*results)

        def result(recorded: Any) -> Value:
            choices = values_in(next(in_turn))
            offsets = {each.offset for each in choices}
            geometries = {each.geometry.key: each.geometry for each in choices if each.geometry}
            agreed = geometries.popitem()[1] if len(geometries) == 1 and type != "While" else None
            value = writer.result(statement, recorded, agreed, sources=choices, buffers=buffers,
                                  offset=offsets.pop() if len(offsets) == 1 else None)
            if not _agree_in_strides([value, *choices]):
                statement.attributes["_beyond_model"] = "has a result whose strides depend on the path"
            return value

        return map_leaves(node.meta["val"] if "val" in node.meta else [None] * len(results[0]), result)

    def _add_parameters(
        self, operands: list[Any], first: int, carried: int, buffers: frozenset[Any]
    ) -> list[Value]:
        for k, (node, operand) in enumerate(zip(self._placeholders, operands, strict=True)):
            writer = self._writer(node)
            statement = writer.add("", "Data", [], is_step=False)
            statement.operands = [str(first + k)]
            if isinstance(operand, Value) and k >= carried:
                value = writer.result(statement, operand.recorded, operand.geometry, offset=operand.offset,
                                      sources=[operand], buffers=operand.buffers,
                                      fills_new_storage=operand.fills_new_storage)
            else:
                value = writer.result(statement, node.meta.get("val", operand), sources=values_in(operand),
                                      buffers=buffers)
            self._values[node] = value
        return [self._values[node] for node in self._placeholders]

    def _keep_contract(
        self, outer_copies: set[str], parameters: list[Value], outputs: list[Value], wrapper: str
    ) -> None:
        """PyTorch forbids such a body to write or return an operand, or to return one tensor twice."""
        exposed = frozenset().union(
            *(each.buffers for each in outputs), *(each.writes for each in self._body.statements)
        )
        feeds = Counter(each for output in outputs for each in upstream([output]))
        for name, site in self._shared.translation.copies.items():
            if name not in outer_copies and site.statement.type == "TensorMove" and site.result in exposed \
                    and any(each in parameters or feeds[each] > 1 for each in upstream([site.source])):
                site.keep(
                    "pinned",
                    f"a body of {wrapper} may not write or return its operands, or return one tensor twice",
                )
