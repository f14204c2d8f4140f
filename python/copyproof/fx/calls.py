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
from copyproof.fx.geometry import Geometry, find_window, is_same_list, known, lies_within, plain
from copyproof.fx.notation import Body, Statement, spelt, type_text
from copyproof.fx.translation import CopySite, Translation, Value

# The result of each has its first operand's elements in their order, as a view or as a copy.
KEEP_THE_LIST = frozenset(
    "clone contiguous reshape reshape_as flatten ravel unflatten view view_as _unsafe_view "
    "squeeze unsqueeze alias detach to _to_copy lift_fresh lift_fresh_copy alias_copy "
    "view_copy _reshape_copy squeeze_copy unsqueeze_copy".split())
SEE_STORAGE = frozenset("sym_storage_offset storage_offset _has_same_storage_numel".split())
SEE_ALIASES = frozenset("is_set_to _is_alias_of record_stream".split())
READ_STORAGE = frozenset("as_strided_copy _reshape_alias_copy".split())
COLLECTIVES = ("c10d", "_c10d_functional", "c10d_functional", "_c10d_functional_autograd")


def values_in(arguments: Any) -> list[Value]:
    return [each for each in leaves(arguments) if isinstance(each, Value)]


def type_name(target: Any) -> str:
    """An operator and its in-place form are one type, whose result lies here or there."""
    if isinstance(target, OpOverload):
        return f"{target.namespace}.{target._opname.removesuffix('_')}.{target._overloadname}"
    return f"python.{getattr(target, '__name__', target)}"


def describe(arguments: Any) -> str:
    def word(each: Any) -> Any:
        if isinstance(each, Value):
            return each.geometry.type_key if each.geometry else "node"
        return "body" if isinstance(each, torch.fx.GraphModule) else plain(each)
    return repr(map_leaves(arguments, word))


class Shared:
    """What all the bodies of one program add to."""

    def __init__(self, prober: Prober, root_names: set[str] | None) -> None:
        """With `root_names`, a copy in a body gets a longer name if its own is taken."""
        self.translation = Translation()
        self.prober = prober
        self.root_names = root_names
        self.storage_is_seen: list[Value] = []  # Where these lie in their storage shows,
        self.storage_is_read: list[Value] = []  # and of these, the elements around them too.
        self.writes: list[tuple[Value, list[Value]]] = []  # Each written tensor, with the call's operands.
        self.sibling_views: set[Value] = set()  # Made several at once, as by split.
        self.has_gradients = False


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
        statement = self._add_beyond(suffix, target, arguments, why)
        operands, buffers = values_in(arguments), statement.reads | {statement}
        return map_leaves(None if suffix else self._node.meta.get("val"),
                          lambda each: self.result(statement, each, sources=operands, buffers=buffers))

    def _add_beyond(self, suffix: str, target: Any, arguments: Any, why: str) -> Statement:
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
        self._shared.storage_is_read += operands
        return statement

    def item(self, results: Any, index: int) -> Any:
        """What is beyond the model may have one value for all its results."""
        return results if isinstance(results, Value) else results[index]

    def copy(self, suffix: str, source: Value, keeps_storage: bool, geometry: Geometry | None = None) -> Any:
        recorded = self._node.meta.get("val") if not suffix else None
        trusts_record = geometry is None and not keeps_storage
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
        if trusts_record:  # It holds only for a source that lies as it did.
            site.statement.signature = source.geometry.key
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
        site = CopySite(statement, self._body, self._node, suffix, source, operands[0])
        copies[scoped if taken is None else statement.name] = site
        return site

    def _call(self, suffix: str, operator: OpOverload, args: Any, kwargs: Any) -> Any:
        name = aten_name(operator)
        given = by_name(operator, args, kwargs)
        tensors = [each for each in values_in(given) if each.geometry]
        if name in SEE_ALIASES or any(isinstance(each.recorded, torch.Tensor) for each in values_in(given)):
            raise NotUnderstood("looks at more than strided elements")
        if any(isinstance(each.type, torch.TensorType) and isinstance(value := given[each.name], Value)
               and not value.geometry and value.recorded is None for each in operator._schema.arguments):
            raise NotUnderstood("has an operand whose shape the program did not record")
        devices = {each.geometry.device for each in tensors if each.geometry} | {given.get("device")}
        if operator.namespace in COLLECTIVES or (given.get("non_blocking") and len(devices - {None}) > 1):
            raise NotUnderstood("may go on using its operands after it returns")
        if name in READ_STORAGE and not tensors[0].fills_new_storage:
            raise NotUnderstood("may read outside its operand")
        if name in ("as_strided", "_reshape_alias"):
            return self._strided_view(suffix, given)
        if name == "detach_":
            # It changes the tensor itself. An export puts one after the copy of each constant.
            maker = self._node.all_input_nodes[0]
            if maker.op == "call_function" and aten_name(maker.target) != "lift_fresh_copy":
                raise NotUnderstood("changes in place what autograd knows of a tensor")
            return self._view(suffix, tensors[0], Result(tensors[0].geometry, 0, 0), given, whole=True)
        if (
            name == "copy_"
            and len(tensors) == 2
            and len({each.geometry.type_key for each in tensors if each.geometry}) == 1
        ):
            return self._write_back(suffix, given["self"], given["src"])
        if name in SEE_STORAGE | READ_STORAGE or not name:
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
                copied = self.copy(suffix, tensors[0], False, first.geometry)
                may_alias = operator._schema.returns[0].alias_info and not given.get("copy")
                return self._either(suffix, copied, tensors[0]) \
                    if may_alias and tensors[0].geometry.axes is None else copied
            if first.operand == 0 and name in KEEP_THE_LIST:
                return self._view(suffix, tensors[0], first, given, whole=True)
        return self._operator(suffix, operator, given, tensors, effects)

    def _either(self, suffix: str, copied: Value, source: Value) -> Value:
        """Where a symbolic size turns out to be 1, contiguous and reshape may copy nothing."""
        statement = self.add(f"{suffix}/or_view", "If", [copied, source])
        statement.operands.insert(0, "_")
        for index in ("1", "2"):
            statement.bodies.append(Body())
            inner = CallWriter(self._shared, statement.bodies[-1], self._scope, self._node, self._name)
            taken = inner.add("/taken", "Data", [], is_step=False)
            taken.operands = [index]
            statement.bodies[-1].outputs = [spelt(taken.name)]
        return self.result(statement, None, copied.geometry, sources=[copied, source],
                           buffers=statement.reads, offset=0 if source.offset == 0 else None)

    def _write_back(self, suffix: str, destination: Value, source: Value) -> Value:
        self._shared.writes.append((destination, [source]))
        site = self._add_copy(suffix, "Assign", [destination, source], source)
        site.statement.operands[0] = f"inout {destination.port}"
        site.statement.writes = destination.buffers
        site.result = self._alias(site.statement, destination, destination.geometry, 0)
        return site.result

    def _alias(
        self, statement: Statement, operand: Value, geometry: Geometry | None, offset: int | None
    ) -> Value:
        if geometry and operand.geometry and geometry.dtype != operand.geometry.dtype:
            offset = None  # It counts in elements of another width.
        whole = bool(geometry and operand.geometry and is_same_list(geometry, offset, operand.geometry))
        return self.result(
            statement,
            None,
            geometry,
            buffers=operand.buffers,
            sources=[operand],
            offset=None if offset is None or operand.offset is None else operand.offset + offset,
            fills_new_storage=whole and operand.fills_new_storage,
            base=operand.base or operand,
        )

    def _strided_view(self, suffix: str, given: dict[str, Any]) -> Value:
        """It counts from the start of the storage, where other views count from their operand."""
        operand, start = given["self"], given.get("storage_offset")
        sizes = [tuple(known(each.recorded if isinstance(each, Value) else each) for each in given[key])
                 for key in ("size", "stride")]
        if any(each is None for each in leaves(sizes)):
            raise NotUnderstood("has sizes that the program did not record")
        offset = 0 if start is None else \
            start - operand.offset if isinstance(start, int) and operand.offset is not None else None
        if start is not None:
            self._shared.storage_is_seen.append(operand)
        geometry = Geometry(sizes[0], sizes[1], operand.geometry.dtype, operand.geometry.device)
        return self._free_view(suffix, operand, Result(geometry, 0, offset), given)

    def _free_view(self, suffix: str, operand: Value, found: Result, given: Any) -> Value:
        """It may list elements of the storage that its operand does not, and is then a view of the base."""
        assert found.geometry and operand.geometry
        if is_same_list(found.geometry, found.offset, operand.geometry) \
                or find_window(found.geometry, found.offset, operand.geometry):
            return self._view(suffix, operand, found, given)
        self._shared.storage_is_seen.append(operand)
        base = operand.base or operand
        assert base.geometry
        offset = found.offset
        if base is not operand:
            offset = None if offset is None or operand.offset is None or base.offset is None \
                else offset + operand.offset - base.offset
        # auto_functionalized made its view from one of that base.
        trusted = bool(suffix) and not isinstance(self._node.target, OpOverload)
        if not (trusted or base.fills_new_storage or lies_within(found.geometry, offset, base.geometry)
                or find_window(found.geometry, offset, base.geometry)):
            return self._escaping_view(suffix, operand, found.geometry, given)
        layout = (operand.geometry.key, operand.offset)
        return self._view(suffix, base, Result(found.geometry, 0, offset), (given, str(layout)))

    def _escaping_view(self, suffix: str, operand: Value, geometry: Geometry, given: Any) -> Value:
        statement = self._add_beyond(suffix, self._node.target, given, "may reach outside its operand")
        return self.result(statement, None, geometry, sources=[operand], buffers=operand.buffers)

    def _view(self, suffix: str, operand: Value, found: Result, given: Any, whole: bool = False) -> Value:
        assert found.geometry and operand.geometry
        statement = self.add(suffix, "Reshape", [operand], is_step=False)
        if not whole and not is_same_list(found.geometry, found.offset, operand.geometry):
            window = find_window(found.geometry, found.offset, operand.geometry)
            statement.type = "View"
            statement.clauses.append(
                f"at {window.offset} strides {list(window.strides)}" if window else "at ?"
            )
            if window is None:
                statement.signature = describe(given), str(self._node.target), \
                    [plain(each.recorded) for each in values_in(given)]
                # Only a symbol leaves a window unknown and yet makes it depend on the list alone.
                if found.geometry.axes is not None or found.geometry.dtype != operand.geometry.dtype:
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
            # A generator, an assertion or another library has state of its own, so the call is never dead.
            if statement.is_barrier or not (operator._schema.returns or effects.writes):
                statement.operands.append("writes _")
            elif torch.Tag.pointwise in operator.tags and not is_composite(operator):
                self._shared.translation.elementwise.add(statement.type)

        self._shared.writes += [(tensors[k], tensors) for k in effects.writes]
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
                view = self._view if aten_name(operator) else self._free_view
                values.append(view(suffix + (f"/{k}" if statement or len(found) > 1 else ""), operand,
                                   result if sure else Result(result.geometry, result.operand), given))
        for place in unreturned:
            assert statement
            statement.operands[touched.index(place)] = f"writes {tensors[place].port}"
        if operator.is_view and not isinstance(effects.results, Result):
            self._shared.sibling_views.update(values)
        in_turn = iter(values)
        return map_leaves(effects.results, lambda _: next(in_turn))

    def _fresh(self, statement: Statement, result: Result, recorded: Any) -> Value:
        """The program's record has its own symbols for sizes that depend on the data. Its strides may be
        those from before a pass."""
        geometry = Geometry.of(recorded) if isinstance(recorded, torch.Tensor) else result.geometry
        if geometry and result.geometry and geometry.type_key == result.geometry.type_key:
            geometry = result.geometry
        if geometry and geometry.may_repeat_elements():
            statement.attributes["_beyond_model"] = "makes a tensor whose elements may share addresses"
        return self.result(
            statement, recorded, geometry, offset=result.offset, fills_new_storage=result.offset == 0
        )
