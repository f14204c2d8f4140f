"""Draws a program, with copies at the given sites, as a graph whose nodes are listed as they run."""
from __future__ import annotations

from copyproof.mlir.printing import function_of, is_writable
from copyproof.mlir.sites import MAIN, Copies, end_of, operand_site, result_site, test_of
from copyproof.values.graphs import Body, Node, notation, rows_from, tensor
from copyproof.values.program import HALF, WRITERS, Block, Kind, Program, Statement

TYPES: dict[Kind, str] = {"neg": "Neg", "add": "Add", "transpose": "Transpose", "view": "Reshape",
                          "accumulate": "Add", "add_rolled": "AddRolled", "add_product": "AddProduct"}


def with_every_write_copied(program: Program, copies: Copies) -> Copies:
    """Then no value ever changes, so the graph means what the program does, whatever other copies it has."""
    writers = [each for each in program.main.walk() if each.kind in WRITERS]
    return dict.fromkeys([*copies, *(operand_site(each.name, 0) for each in writers)], True)


class Drawer:
    def __init__(self, prefix: str, copies: Copies) -> None:
        self.prefix = prefix
        self.copies = copies

    def add(self, body: Body, name: str, type: str, operands: list[str], clauses: str = "") -> Node:
        body.add(Node(self.prefix + name, type, operands, clauses))
        return body.nodes[-1]

    def copied(self, body: Body, site: str, value: str) -> str:
        if site not in self.copies:
            return value
        copy = self.add(body, site, "TensorMove", [value if self.copies[site] else "_"])
        if not self.copies[site]:  # Else the lost edge would be blamed, and not the lost contents.
            copy.after.append(value.partition(":")[0])
        return copy.name

    def operands(self, body: Body, operation: str, values: list[str]) -> list[str]:
        return [self.copied(body, operand_site(operation, k), value) for k, value in enumerate(values)]

    def block(self, body: Body, block: Block, first: int, end: str, test: str | None = None) -> Body:
        arguments = [self.add(body, name, "Data", [str(first + k)], tensor()).name
                     for k, name in enumerate(block.parameters)]
        values = dict(zip(block.parameters, self.operands(body, test, arguments) if test else arguments))
        for statement in block.statements:
            operands = self.operands(body, statement.name, [values[name] for name in statement.operands])
            results = self.wrapper(body, statement, operands) if statement.bodies else \
                [self.operator(body, statement, operands).name]
            for k, (name, result) in enumerate(zip(statement.results, results)):
                values[name] = self.copied(body, result_site(statement.name, k), result)
        body.returned += self.operands(body, end, [values[name] for name in block.results])
        return body

    def operator(self, body: Body, statement: Statement, operands: list[str]) -> Node:
        name = statement.name
        if statement.kind == "slice":
            return self.add(body, name, "Slice", operands, rows_from(statement.row, HALF))
        if statement.kind == "update":
            rows = self.add(body, f"{name}_rows", "Slice", operands[:1], rows_from(statement.row, HALF))
            write = self.add(body, f"{name}_write", "Assign", [f"inout {rows.name}", operands[1]])
            whole = self.add(body, name, "Reshape", operands[:1], tensor())
            whole.after.append(write.name)
            return whole
        if statement.kind in WRITERS:
            operands = [f"inout {operands[0]}", *operands[1:]]
        return self.add(body, name, TYPES[statement.kind], operands, tensor(statement.rows))

    def wrapper(self, body: Body, statement: Statement, operands: list[str]) -> list[str]:
        name, is_branch = statement.name, statement.kind == "if"
        bodies = [self.block(Body(), each, int(is_branch), end_of(name, k), test_of(name))
                  for k, each in enumerate(statement.bodies)]
        if statement.kind == "call":
            node = self.add(body, name, "PartitionedCall", operands)
        elif is_branch:
            selector = self.add(body, f"{name}_choice", "Choice", [])
            node = self.add(body, name, "If", [selector.name, *operands])
        else:
            node = self.add(body, name, "While", operands, "rebinds")
            node.bodies.append(condition := Body())
            condition.returned.append(self.add(condition, f"{name}_choice", "Choice", []).name)
        node.bodies += bodies
        # The copies of an scf.condition run before each trip, and once more on the way out.
        return self.operands(body, test_of(name), [f"{node.name}:{k}" for k in range(len(statement.results))])


def graph_of(program: Program, versions: dict[str, Copies]) -> str:
    """The program once for each prefix, each time with inputs and outputs of its own."""
    root, parameters = Body(), program.main.parameters
    for k, (prefix, copies) in enumerate(versions.items()):
        Drawer(prefix, copies).block(root, function_of(program), k * len(parameters), end_of(MAIN))
    return notation(root, [k for k, name in enumerate(parameters * len(versions))
                           if is_writable(program, name)])
