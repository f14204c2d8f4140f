"""The two graphs of a module: what it means, with a copy before each write, and what it does in its buffers.

XLA has no copy-back: whatever makes a loop's next value, a branch's result or an aliased output writes
straight into that buffer. So in the second graph, a buffer with several makers is an input, and they store
`into` it. Where it is none of the module's, it is an extra one. That is donated, so its last contents do not
count.
"""
from __future__ import annotations

from collections import Counter, defaultdict

from copyproof.values import graphs
from copyproof.values.worker import CompilerFailed
from copyproof.xla.hlo import Module
from copyproof.xla.steps import Body, Buffers, Step, flattened

# A constant is a variable here, since a store can name one. Other types get a prefix that no table knows.
TYPES = {"constant": "Variable", "copy": "TensorMove", "while": "While", "conditional": "Case"}


def sharing(step: Step, buffers: Buffers) -> list[int]:
    return [k for k, each in enumerate(step.operands) if buffers.of(each) == buffers.of(step.name)]


def overwritten(step: Step, buffers: Buffers) -> list[int]:
    """The operands in whose place the step works."""
    if step.opcode == "while":
        return list(range(len(step.operands)))
    return [] if step.opcode == "copy" else [k for k in sharing(step, buffers) if k < step.in_step][:1]


def stores_in(root: Body, buffers: Buffers) -> dict[str, str]:
    """The input or constant into which each of these steps writes."""
    lasting = [*root.parameters.values(), *(step.name for step in root.walk() if step.opcode == "constant")]
    homes: dict[str, str] = {}
    for name in lasting:
        if (other := homes.setdefault(buffers.of(name), name)) != name:
            raise CompilerFailed(f"the module needs '{other}' and '{name}' to be one buffer")
    makers = defaultdict(list)
    for step in root.walk():
        if not (step.bodies or step.opcode == "constant" or overwritten(step, buffers)):
            makers[buffers.of(step.name)].append(step.name)
    for buffer, names in makers.items():
        if len(names) > 1:
            homes.setdefault(buffer, f"buffer{len(homes)}")
    return {name: homes[buffer] for buffer, names in makers.items() if buffer in homes for name in names}


def opened(body: Body) -> graphs.Body:
    parameters = [graphs.Node(name, "Data", [str(k)]) for k, name in body.parameters.items()]
    return graphs.Body(parameters, body.results)


def type_of(step: Step, buffers: Buffers) -> str:
    shared = sharing(step, buffers)
    if len(shared) > 1 and max(shared) < step.in_step:
        return "Add"  # Only the result of an elementwise type may lie on several operands.
    return TYPES.get(step.opcode, "Hlo" + step.opcode.title().replace("-", ""))


def node_of(step: Step, operands: list[str], buffers: Buffers) -> graphs.Node:
    places = [] if step.bodies else overwritten(step, buffers)
    marked = [f"inout {each}" if k in places else each for k, each in enumerate(operands)]
    return graphs.Node(step.name, type_of(step, buffers), marked)


def meaning(body: Body, buffers: Buffers, is_root: bool = False) -> graphs.Body:
    graph = opened(body)
    uses = Counter([*body.results, *(each for step in body.steps for each in step.operands)])
    own_copies = {step.name for step in body.steps if step.opcode == "copy" and uses[step.name] == 1}

    def copied(array: str, user: str, k: int) -> str:
        copy = graphs.Node(f"{user}/copy{k}", "TensorMove", [array])
        return array if array in own_copies else graph.add(copy)

    for step in body.steps:
        places = overwritten(step, buffers)
        node = node_of(step, [copied(each, step.name, k) if k in places else each
                              for k, each in enumerate(step.operands)], buffers)
        node.bodies = [meaning(each, buffers) for each in step.bodies]
        graph.add(node)
    if is_root:
        graph.returned = [copied(each, "output", k) for k, each in enumerate(body.results)]
    return graph


def behaviour(body: Body, buffers: Buffers, stores: dict[str, str], scheduled: bool) -> graphs.Body:
    graph = opened(body)
    previous: list[str] = []
    for step in body.steps:
        node = node_of(step, step.operands, buffers)
        node.clauses = f"into {stores[step.name]}" if step.name in stores else ""
        node.after = previous if scheduled else [each for each in step.waits_for if each not in step.operands]
        node.bodies = [behaviour(each, buffers, stores, scheduled) for each in step.bodies]
        previous = [graph.add(node)]
    return graph


def two_graphs(module: Module, scheduled: bool) -> tuple[str, str]:
    """With `scheduled` the second runs in the module's own order, and else in any that the edges allow."""
    root, buffers = flattened(module)
    stores = stores_in(root, buffers)
    named = {*root.parameters.values(), *(step.name for step in root.walk())}
    scratch = dict(enumerate(dict.fromkeys(each for each in stores.values() if each not in named),
                             len(root.parameters)))
    root.parameters |= scratch
    donated = sorted({*module.aliases.values(), *scratch})
    return (graphs.notation(meaning(root, buffers, is_root=True), donated),
            graphs.notation(behaviour(root, buffers, stores, scheduled), donated))
