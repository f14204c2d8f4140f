"""Writes random PyTorch functions of views, writes and clones, as source text.

Each line is run as it is written. One that raises is dropped, as is a write that overlaps itself or its
operands, which PyTorch leaves undefined. Every constant is different, so different contents are different
numbers.
"""
import random
from dataclasses import dataclass

import torch

SHAPES = [(4, 4), (4, 4), (4, 6), (6,), (2, 3, 4), (1, 4), (2, 1, 2)]
INPUT_VIEWS = ["", "", "", "", ".transpose(0, -1)", "[1:]", "[..., ::2]"]
# How a function becomes a graph, each as often as it stands here.
TRACERS = ["fake"] * 4 + ["functionalized"] * 3 + ["export"] * 2 + ["decomposed", "symbolic"]
PRELUDE = "import torch\naten, higher_order = torch.ops.aten, torch.ops.higher_order\n"


@torch.library.custom_op("copyproof_random::blend", mutates_args=["x"])
def blend(x: torch.Tensor, y: torch.Tensor, weight: float) -> None:
    x.add_(y.sum() * weight + weight)


@dataclass(frozen=True)
class Source:
    """Its text defines inputs(flag, trips) and function(*inputs)."""

    text: str
    tracer: str
    paths: list[tuple[bool, int]]  # The arguments of inputs() that take each branch, and make few trips.
    is_exact: bool  # Each write changes every element that the model says it does.

    def load(self):
        names = {}
        exec(self.text, names)
        return names["function"], names["inputs"]


def places(tensor):
    storage = tensor.untyped_storage()
    numbers = torch.arange(storage.nbytes() // tensor.element_size())
    listed = numbers.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset()).flatten().tolist()
    return [(storage._cdata, place) for place in listed]


class Block:
    """The lines of one function."""

    def __init__(self, draw, tensors, is_exact, prefix="v", read_only=()):
        self.draw, self.tensors, self.is_exact, self.prefix = draw, dict(tensors), is_exact, prefix
        self.read_only = {place for name in read_only for place in places(tensors[name])}
        self.lines, self.unused = [], []
        self.names = {}
        exec(PRELUDE, self.names)

    def number(self):
        return round(self.draw.uniform(0.5, 1.5), 6)

    def pick(self):
        names = list(self.tensors)
        return self.draw.choice(names[-3:] if self.draw.random() < 0.5 else names)

    def like(self, shape):
        """A tensor of that shape."""
        names = [name for name, tensor in self.tensors.items() if tensor.shape == shape]
        if names and self.draw.random() < 0.8:
            return self.draw.choice(names)
        ramp = f"torch.arange({shape.numel()}, dtype=torch.float64).view({list(shape)})"
        return f"({self.pick()}.sum() + ({ramp} + 1) * {self.number()})"

    def evaluate(self, text):
        return eval(text, self.names | self.tensors)

    def add(self, text, keeps_result=True):
        result = self.evaluate(text)
        self.unused = [name for name in self.unused if name not in compile(text, "", "eval").co_names]
        if keeps_result:
            name = f"{self.prefix}{len(self.tensors)}"
            self.tensors[name] = result
            self.unused.append(name)
            text = f"{name} = {text}"
        self.lines.append(text)

    def grow(self, count):
        goal = len(self.lines) + count
        while len(self.lines) < goal:
            step, = self.draw.choices([self.view, self.copy, self.compute, self.write, self.scatter],
                                      [5, 6, 2, 7, 1])
            try:
                step(self.pick())
            except (RuntimeError, IndexError, ValueError):
                continue

    def part(self, x):
        """An axis, and a range along it."""
        axis = self.draw.randrange(self.tensors[x].dim())
        size = self.tensors[x].shape[axis]
        start = self.draw.randrange(size)
        return axis, start, self.draw.randint(start + 1, size), self.draw.choice([1, 1, 2])

    def window(self, x):
        sizes = [self.draw.randint(1, 3) for _ in range(self.draw.randint(1, 2))]
        strides = [self.draw.choice([1, 1, 2, 4, 5]) for _ in sizes]
        start = self.draw.choice([None, 0, self.tensors[x].storage_offset() + self.draw.randrange(4)])
        return sizes, strides, start

    def view(self, x):
        axis, start, end, step = self.part(x)
        self.add(self.draw.choice([
            f"aten.slice({x}, {axis}, {start}, {end}, {step})", f"{x}[{start}:{end}]", f"{x}[{start}]",
            f"{x}.select({axis}, {start})", f"{x}.transpose({axis}, -1)", f"{x}.transpose(0, -1)",
            f"{x}.view(-1)", f"{x}.view(2, -1)", f"{x}.unsqueeze({axis})", f"{x}.squeeze()",
            f"{x}.expand(2, *{x}.shape)", f"{x}.split(2, {axis})[{start // 2}]", f"{x}.chunk(2, {axis})[-1]",
            f"{x}.unbind({axis})[{start}]", f"{x}.diagonal()", f"{x}.unfold({axis}, 2, {step})",
            f"{x}.as_strided{self.window(x)}", f"{x}.as_strided{self.window(x)}", f"{x}.detach()",
            f"aten._unsafe_view({x}, [-1])", f"torch.dropout({x}, 0.5, False)",
            f"{x}.unsafe_split(2, {axis})[0]"]))

    def copy(self, x):
        self.add(self.draw.choice([
            *[f"{x}.clone()"] * 7, f"{x}.clone(memory_format=torch.contiguous_format)", f"{x}.contiguous()",
            f"{x}.reshape(-1)", f"{x}.to(torch.float64, copy=True)"]))

    def compute(self, x):
        y, number = self.like(self.tensors[x].shape), self.number()
        self.add(self.draw.choice([
            f"{x} + {number}", f"({x} + {number}).sin()", f"torch.add({x}, {y}, alpha={number})",
            f"{x}.cumsum(0) + {number}", f"torch.cat([{x}, {y}]) + {number}", f"{x} + torch.rand_like({x})"]))

    def write(self, x):
        y, other, number = self.like(self.tensors[x].shape), self.pick(), self.number()
        choices = [
            (f"{x}.add_({number})", [x], []), (f"{x}.fill_({number})", [x], []),
            (f"{x}.add_({y} + {number})", [x], []), (f"{x}.copy_({y})", [x], [y]),
            (f"{x}.copy_({y})", [x], [y]), (f"{x}.copy_({x} + {number})", [x], []),
            (f"{x}.addcmul_({y}, torch.ones_like({x}), value={number})", [x], [y]),
            (f"torch.add({y}, {number}, out={x})", [x], [y]),
            (f"torch._foreach_add_([{x}, {other}], {number})", [x, other], []),
            (f"torch.ops.copyproof_random.blend({x}, {other}, {number})", [x], [other])]
        if not self.is_exact:
            choices += [
                (f"{x}.index_fill_(0, torch.arange(1), {number})", [x], []),
                (f"{x}.index_copy_(0, torch.arange(1), {y}[:1])", [x], [y]),
                (f"{x}.copy_({other})", [x], [other]),
                (f"torch.batch_norm(torch.stack([{y}, {y} + 1]), None, None, {x}, torch.ones_like({x}), "
                 "True, 0.1, 0.1, False)", [x], [])]
        text, written, read = self.draw.choice(choices)
        targets = [place for name in written for place in places(self.tensors[name])]
        sources = {place for name in read for place in places(self.evaluate(name))}
        if len(set(targets)) == len(targets) and not set(targets) & (sources | self.read_only):
            self.add(text, keeps_result=False)

    def scatter(self, x):
        axis, start, end, step = self.part(x)
        window = self.window(x)
        choices = [
            (f"torch.slice_scatter({x}, %s, {axis}, {start}, {end}, {step})",
             f"aten.slice({x}, {axis}, {start}, {end}, {step})"),
            (f"torch.select_scatter({x}, %s, {axis}, {start})", f"{x}.select({axis}, {start})"),
            (f"torch.diagonal_scatter({x}, %s)", f"{x}.diagonal()"), (f"aten.copy({x}, %s)", x),
            (f"torch.as_strided_scatter({x}, %s, *{window})", f"{x}.as_strided{window}")]
        if not self.is_exact:
            choices += [(f"{x}.index_put([torch.arange(1)], %s)", f"{x}[:1]"),
                        (f"{x}.index_add(0, torch.arange(1), %s)", f"{x}[:1]")]
        text, view = self.draw.choice(choices)
        part = self.evaluate(view)
        if len(set(places(part))) == part.numel():
            self.add(text % self.like(part.shape))

    def digest(self, start):
        """An expression that reads each result that nothing has used."""
        return " + ".join([start, *(f"({name} * {self.number()}).sin().sum()" for name in self.unused)])

    def define(self, name, parameters, results):
        return [f"def {name}({parameters}):", *(f"    {line}" for line in self.lines),
                f"    return {results}"]

    def add_body(self, name, operands, parameters="a, b", results="%s,"):
        """PyTorch lets it neither write nor return its operands."""
        tensors = dict(zip("ab", (self.tensors[each] for each in operands)))
        body = Block(self.draw, tensors, self.is_exact, prefix="w", read_only="ab")
        body.grow(self.draw.randint(1, 4))
        result = f"({body.digest('a')} + {self.number()})" + ".clone()" * self.draw.randint(0, 1)
        self.lines += body.define(name, parameters, results % result)
        exec("\n".join(body.define(name, parameters, results % result)), self.names)

    def add_wrapper(self, is_loop):
        self.add(f"{self.pick()}.contiguous() + {self.number()}")
        self.add(list(self.tensors)[-1] + ".clone()" * self.draw.randint(0, 1))
        a, b = operands = list(self.tensors)[-1], self.pick()
        self.names |= {"flag": torch.tensor(True), "trips": torch.tensor(1)}
        if is_loop:
            self.add_body("body", operands, "k, a, b", "k - 1, %s")
            self.add(f"higher_order.while_loop(lambda k, a, b: k > 0, body, (trips, {a}), ({b},))[1]")
        else:
            self.add_body("yes", operands)
            self.add_body("no", operands)
            self.add(f"higher_order.cond(flag, yes, no, ({a}, {b}))[0]")


def generate(seed):
    draw = random.Random(seed)
    tracer = draw.choice(TRACERS)
    wrapper = draw.choice(["cond", "while_loop", None, None]) if tracer == "fake" else None
    made = []
    for k in range(draw.randint(1, 2)):
        shape = torch.Size(draw.choice(SHAPES))
        view = draw.choice(INPUT_VIEWS) if shape[0] > 1 else ""
        made.append(f"x{k} = torch.arange({shape.numel()}.0).double().add({k}.5).sqrt()"
                    f".view({list(shape)}).clone(){view}")
    if tracer == "fake" and draw.random() < 0.1:
        made.append(f"x{len(made)} = x0" + draw.choice([".view(x0.shape)", "[:1]"]))
    inputs = {}
    exec("\n".join(made), {"torch": torch}, inputs)
    names = ", ".join(inputs)

    block = Block(draw, inputs, is_exact=draw.random() < 0.7)
    block.compute(block.pick())
    block.grow(draw.randint(2, 7))
    if wrapper:
        block.add_wrapper(is_loop=wrapper == "while_loop")
    block.grow(draw.randint(2, 7))
    outputs = [block.pick() for _ in range(draw.randint(1, 2))]
    block.unused = [name for name in block.unused if name not in outputs]
    lines = ["def inputs(flag, trips):", *(f"    {line}" for line in made),
             f"    return {names}, torch.tensor(flag), torch.tensor(trips)",
             *block.define("function", f"{names}, flag, trips", ", ".join([*outputs, block.digest("trips")]))]
    paths = {"cond": [(True, 0), (False, 0)], "while_loop": [(True, trips) for trips in range(3)]}
    return Source(PRELUDE + "\n".join(lines) + "\n", tracer, paths.get(wrapper, [(True, 0)]), block.is_exact)
