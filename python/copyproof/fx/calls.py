"""Turns one call of an operator into statements."""
from __future__ import annotations

from typing import Any

import torch
from torch._ops import OpOverload
from torch.fx import Node

from copyproof.fx.effects import (
    Effects,
    NotUnderstood,
    Operand,
    Prober,
    Result,
    aten_name,
    by_name,
    is_composite,
    leaves,
    map_leaves,
)
from copyproof.fx.geometry import Geometry, Window, find_window, is_same_list, known, plain
from copyproof.fx.notation import Body, Statement, spelt, type_text
from copyproof.fx.translation import CopySite, Translation, Value

# The result of each has its first operand's elements in their order, as a view or as a copy.
KEEP_THE_LIST = frozenset(
    "clone contiguous reshape reshape_as flatten ravel unflatten view view_as _unsafe_view _reshape_alias "
    "squeeze unsqueeze alias detach to _to_copy lift_fresh lift_fresh_copy alias_copy detach_copy "
    "view_copy _reshape_copy squeeze_copy unsqueeze_copy".split())
SEE_STORAGE = frozenset("sym_storage_offset storage_offset as_strided_copy _has_same_storage_numel".split())
SEE_ALIASES = frozenset("is_set_to _is_alias_of".split())


def values_in(arguments: Any) -> list[Value]:
    return [each for each in leaves(arguments) if isinstance(each, Value)]


def type_name(target: Any) -> str:
    """An operator and its in-place form are one type, whose result lies here or there."""
    if isinstance(target, OpOverload):
        return f"{target.namespace}.{target._opname.removesuffix('_')}.{target._overloadname}"
    return f"python.{getattr(target, '__name__', target)}"


def describe(arguments: Any) -> str:
    def word(each: Any) -> Any:
        return (
            plain(each)
            if not isinstance(each, Value)
            else each.geometry.type_key
            if each.geometry
            else "node"
        )
    return repr(map_leaves(arguments, word))


class Shared:
    """What all the bodies of one program add to."""

    def __init__(self, prober: Prober, root_names: set[str] | None) -> None:
        """With `root_names`, a copy in a body gets a longer name if its own is taken."""
        self.translation = Translation()
        self.prober = prober
        self.root_names = root_names
        self.storage_is_seen: list[Value] = []


class CallWriter:
    """Adds the statements for one FX node to a body. It is also the builder that an expansion is given."""

    def __init__(self, shared: Shared, body: Body, scope: str, node: Node, name: str | None = None) -> None:
        self._shared = shared
        self._body = body
        self._scope = scope
        self._node = node
        self._name = name or node.name

    def add(self, suffix: str, type: str, operands: list[Value], **more: Any) -> Statement:
        statement = Statement(self._name + suffix, type, [each.port for each in operands],
                              reads=frozenset().union(*(each.buffers for each in operands)), **more)
        self._body.statements.append(statement)
        self._shared.translation.nodes[statement] = self._node
        return statement

    def result(
        self, statement: Statement, recorded: Any, geometry: Geometry | None = None, **more: Any
    ) -> Value:
        if geometry is None and isinstance(recorded, torch.Tensor):
            geometry = Geometry.of(recorded)
        index = len(statement.results)
        statement.results.append(type_text(geometry))
        return Value(spelt(statement.name) + (f":{index}" if index else ""), geometry,
                     recorded=None if geometry else recorded, **more)

    def beyond(self, suffix: str, target: Any, arguments: Any, why: str) -> Any:
        """Its operands and results, and whatever aliases them, get no verdict."""
        operands = values_in(arguments)
        statement = self.add(
            suffix,
            type_name(target),
            operands,
            attributes={"_beyond_model": why},
            is_barrier=True,
            signature=describe(arguments),
        )
        self._shared.storage_is_seen += operands
        buffers = statement.reads | {statement}
        return map_leaves(None if suffix else self._node.meta.get("val"),
                          lambda each: self.result(statement, each, sources=operands, buffers=buffers))

    def item(self, results: Any, index: int) -> Any:
        """What is beyond the model may have one value for all its results."""
        return results if isinstance(results, Value) else results[index]

    def copy(self, suffix: str, source: Value, keeps_storage: bool, geometry: Geometry | None = None) -> Any:
        recorded = self._node.meta.get("val") if not suffix else None
        geometry = geometry or (Geometry.of(recorded) if isinstance(recorded, torch.Tensor) else None)
        if source.geometry is None or (geometry is None and not keeps_storage) \
                or (keeps_storage and source.geometry.may_repeat_elements()):
            return self.beyond(
                suffix, self._node.target, source, "copies a tensor whose layout is not understood"
            )
        geometry = source.geometry if keeps_storage or geometry is None else geometry
        site = self._add_copy(suffix, "TensorMove", [source], source)
        site.keeps_storage = keeps_storage
        site.result = self.result(
            site.statement,
            None,
            geometry,
            offset=source.offset if keeps_storage else 0,
            sources=[source],
            fills_new_storage=not keeps_storage or source.fills_new_storage,
        )
        if geometry.key != source.geometry.key:
            site.keep("converts", "it gives the elements other strides")
        return site.result

    def call(self, suffix: str, operator: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._call(suffix, operator, args, kwargs)
        except NotUnderstood as doubt:
            return self.beyond(suffix, operator, (args, kwargs), str(doubt))

    def compute(self, target: Any, args: Any, kwargs: Any) -> Any:
        """For a call with no tensor among its arguments."""
        statement = self.add(
            "",
            type_name(target),
            values_in((args, kwargs)),
            signature=describe((args, kwargs)),
            is_barrier=self._node.is_impure(),
        )
        return map_leaves(self._node.meta.get("val"), lambda each: self.result(statement, each))

    def _add_copy(self, suffix: str, type: str, operands: list[Value], source: Value) -> CopySite:
        statement = self.add(suffix, type, operands)
        copies = self._shared.translation.copies
        taken = self._shared.root_names
        scoped = f"{self._scope}/{statement.name}"
        if self._scope and taken is not None and (statement.name in copies or self._node.name in taken):
            statement.name = scoped
        site = CopySite(statement, self._node, suffix, source, operands[0])
        copies[scoped if taken is None else statement.name] = site
        return site

    def _call(self, suffix: str, operator: OpOverload, args: Any, kwargs: Any) -> Any:
        name = aten_name(operator)
        given = by_name(operator, args, kwargs)
        tensors = [each for each in values_in(given) if each.geometry]
        if name in SEE_ALIASES or any(isinstance(each.recorded, torch.Tensor) for each in values_in(given)):
            raise NotUnderstood("looks at more than strided elements")
        if name == "as_strided":
            return self._strided_view(suffix, given)
        if name == "detach_":
            return self._view(suffix, tensors[0], Result(tensors[0].geometry, 0, 0), given, whole=True)
        if (
            name == "copy_"
            and len(tensors) == 2
            and len({each.geometry.type_key for each in tensors if each.geometry}) == 1
        ):
            return self._write_back(suffix, given["self"], given["src"])
        if name in SEE_STORAGE or not name:
            self._shared.storage_is_seen += tensors

        places = iter(range(len(tensors)))
        stand_ins = map_leaves(given, lambda each: each if not isinstance(each, Value)
                               else Operand(next(places)) if each.geometry else each.recorded)
        passed = {each.name for each in operator._schema.arguments[:len(args)]}
        effects = self._shared.prober.effects(
            operator,
            tuple(value for key, value in dict(stand_ins).items() if key in passed),
            {key: value for key, value in dict(stand_ins).items() if key in kwargs},
            [each.geometry for each in tensors if each.geometry],
            None if suffix else self._node.meta.get("val"),
        )
        first = effects.results
        if isinstance(first, Result) and first.geometry and tensors and tensors[0].geometry \
                and first.geometry.type_key[1:] == tensors[0].geometry.type_key[1:] and not effects.writes:
            if first.operand is None and name in KEEP_THE_LIST and not given.get("pin_memory"):
                return self.copy(suffix, tensors[0], False, first.geometry)
            if first.operand == 0 and name in KEEP_THE_LIST:
                return self._view(suffix, tensors[0], first, given, whole=True)
        return self._operator(suffix, operator, given, tensors, effects)

    def _write_back(self, suffix: str, destination: Value, source: Value) -> Value:
        site = self._add_copy(suffix, "Assign", [destination, source], source)
        site.statement.operands[0] = f"inout {destination.port}"
        site.statement.writes = destination.buffers
        site.result = self._alias(site.statement, destination, destination.geometry, 0)
        return site.result

    def _alias(
        self, statement: Statement, operand: Value, geometry: Geometry | None, offset: int | None
    ) -> Value:
        whole = bool(geometry and operand.geometry and is_same_list(geometry, offset, operand.geometry))
        return self.result(
            statement,
            None,
            geometry,
            buffers=operand.buffers,
            sources=[operand],
            offset=None if offset is None or operand.offset is None else operand.offset + offset,
            fills_new_storage=whole and operand.fills_new_storage,
        )

    def _strided_view(self, suffix: str, given: dict[str, Any]) -> Value:
        """It counts from the start of the storage, where other views count from their operand."""
        operand, start = given["self"], given["storage_offset"]
        sizes = [tuple(known(each.recorded if isinstance(each, Value) else each) for each in given[key])
                 for key in ("size", "stride")]
        if any(each is None for each in leaves(sizes)):
            raise NotUnderstood("has sizes that the program did not record")
        offset = 0 if start is None else \
            start - operand.offset if isinstance(start, int) and operand.offset is not None else None
        if start is not None:
            self._shared.storage_is_seen.append(operand)
        geometry = Geometry(sizes[0], sizes[1], operand.geometry.dtype, operand.geometry.device)
        return self._view(suffix, operand, Result(geometry, 0, offset), given)

    def _view(self, suffix: str, operand: Value, found: Result, given: Any, whole: bool = False) -> Value:
        assert found.geometry and operand.geometry
        statement = self.add(suffix, "Reshape", [operand], is_step=False)
        if not whole and not is_same_list(found.geometry, found.offset, operand.geometry):
            window: Window | None = find_window(found.geometry, found.offset, operand.geometry)
            statement.type = "View"
            statement.clauses.append(
                f"at {window.offset} strides {list(window.strides)}" if window else "at ?"
            )
            if window is None:
                statement.signature = describe(given), str(self._node.target), \
                    [plain(each.recorded) for each in values_in(given)]
            # Only a symbol leaves a window unknown and yet inside the operand.
            if window is None and (
                aten_name(self._node.target).startswith("as_strided") or found.geometry.axes
            ):
                self._shared.storage_is_seen.append(operand)
        return self._alias(statement, operand, found.geometry, found.offset)

    def _operator(self, suffix: str, operator: OpOverload, given: dict[str, Any], tensors: list[Value],
                  effects: Effects) -> Any:
        found: list[Result] = leaves(effects.results)
        recorded = leaves(self._node.meta.get("val")) if not suffix else []
        recorded = recorded if len(recorded) == len(found) else [None] * len(found)
        touched = sorted(effects.reads | effects.writes)
        statement = None
        if touched or any(each.operand is None for each in found):
            scalars = [each for each in values_in(given) if not each.geometry]
            statement = self.add(
                suffix,
                type_name(operator),
                [tensors[k] for k in touched] + scalars,
                signature=describe(given),
                writes=frozenset().union(*(tensors[k].buffers for k in effects.writes)),
                is_barrier=torch.Tag.nondeterministic_seeded in operator.tags or not aten_name(operator),
            )
            if torch.Tag.pointwise in operator.tags and aten_name(operator) and not is_composite(operator):
                self._shared.translation.elementwise.add(statement.type)

        values = []
        unreturned = set(effects.writes)
        for k, (result, record) in enumerate(zip(found, recorded)):
            if statement and result.operand is None:
                values.append(self._fresh(statement, result, record))
                continue
            assert result.operand is not None
            operand = tensors[result.operand]
            if statement and result.operand in unreturned and result.offset == 0 and result.geometry \
                    and operand.geometry and result.geometry.key == operand.geometry.key:
                unreturned.remove(result.operand)
                values.append(self._alias(statement, operand, operand.geometry, 0))
                statement.results[-1] += f" inout {touched.index(result.operand)}"
            else:
                # What another library's view picks may depend on the elements that it reads.
                sure = bool(aten_name(operator)) or len(tensors) == 1
                values.append(self._view(suffix + (f"/{k}" if statement or len(found) > 1 else ""), operand,
                                         result if sure else Result(result.geometry, result.operand), given))
        for place in unreturned:
            assert statement
            statement.operands[touched.index(place)] = f"writes {tensors[place].port}"
        in_turn = iter(values)
        return map_leaves(effects.results, lambda _: next(in_turn))

    def _fresh(self, statement: Statement, result: Result, recorded: Any) -> Value:
        """The program's record has its own symbols for sizes that depend on the data."""
        geometry = Geometry.of(recorded) if isinstance(recorded, torch.Tensor) else result.geometry
        if geometry and geometry.may_repeat_elements():
            statement.attributes["_beyond_model"] = "makes a tensor whose elements may share addresses"
        return self.result(
            statement, recorded, geometry, offset=result.offset, fills_new_storage=result.offset == 0
        )
