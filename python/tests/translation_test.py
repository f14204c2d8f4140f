"""Each kind of node, from both sides: a copy that can go, and one that cannot."""
import pytest
import torch
from support import export, operators, optimized, statuses, trace
from torch._higher_order_ops.while_loop import while_loop

import copyproof

aten = torch.ops.aten
X = torch.arange(24.0).reshape(4, 6)


@torch.library.custom_op("copyproof_test::bump", mutates_args=["x"])
def bump(x: torch.Tensor, by: torch.Tensor) -> None:
    x.add_(by.sum())


def around(write):
    """A clone that `write` is given, of a temporary that is read afterwards."""
    def function(x):
        y = x + 1
        write(y.clone())
        return y * 2
    return function


WRITES = {
    "in place": lambda c: c.add_(1),
    "out=": lambda c: torch.ones(4, 6, out=c),
    "foreach": lambda c: torch._foreach_add_([c], 1),
    "custom": lambda c: bump(c, torch.ones(1)),
    "copy_": lambda c: c.copy_(torch.ones(4, 6)),
    "broadcasting copy_": lambda c: c.copy_(torch.ones(6)),
    "view": lambda c: c.t()[1:].zero_(),
    "split": lambda c: c.split(2)[1].zero_(),
    "unbind": lambda c: c.unbind(1)[3].zero_(),
    "expand": lambda c: c.expand(2, 4, 6)[1].zero_(),
    "as_strided": lambda c: c.as_strided((2,), (7,), 1).zero_(),
    "_unsafe_view": lambda c: aten._unsafe_view(c, [24]).zero_(),
    "dropout": lambda c: torch.dropout(c, 0.5, False).zero_(),
    "einsum": lambda c: torch.einsum("ij->ji", c).zero_(),
    "running mean": lambda c: torch.batch_norm(
        torch.ones(3, 6), None, None, c[0], torch.ones(6), True, 0.1, 0.1, False
    ),
}


@pytest.mark.parametrize("make", [trace, export])
@pytest.mark.parametrize("write", WRITES)
def test_a_write_keeps_its_clone(write, make):
    program = make(around(WRITES[write]), X)
    assert statuses(program)["clone"] == "needed"
    # A write-back that nobody reads goes, and then the clone can.
    assert ("aten.clone.default" in operators(optimized(program, X))) == (write != "copy_")


@pytest.mark.parametrize("write", WRITES)
def test_a_clone_goes_if_nobody_looks_at_its_source_again(write):
    def function(x):
        c = (x + 1).clone()
        WRITES[write](c)
        return c * 2
    assert statuses(export(function, X))["clone"] == "removable"
    assert "aten.clone.default" not in operators(optimized(export(function, X), X))


@pytest.mark.parametrize("row, status", [(0, "removable"), (2, "needed")])
def test_parts_that_do_not_meet(row, status):
    def function(x):
        y = x + 1
        c = y[2:].clone()
        y.t()[:, row].zero_()
        return c * 2
    assert statuses(trace(function, X)) == {"clone": status}
    optimized(trace(function, X), X)


@pytest.mark.parametrize("function, name", [
    (lambda x: (x + 1).t().contiguous().view(-1) * 2, "contiguous"),
    (lambda x: (x + 1).t().reshape(-1) * 2, "reshape"),
    (lambda x: (x + 1)[2:].clone().as_strided((2,), (1,), 0) * 2, "clone"),
    (lambda x: (x + 1)[2:].clone().clone().as_strided((2,), (1,), 0) * 2, "clone"),
])
def test_a_copy_whose_layout_shows_converts(function, name):
    program = export(function, X)
    entry = next(each for each in copyproof.explain(program).json["copies"] if each["name"] == name)
    assert entry["counterexample"]["obligation"] == "layout"
    optimized(program, X)


def test_a_cast_is_no_copy():
    program = trace(lambda x: x.copy_(x.half().float()), X / 7)
    assert "removable" not in statuses(program).values()


@pytest.mark.parametrize("change", [lambda c: c.t_(), lambda c: c.resize_(3), lambda c: c.is_set_to(c)])
def test_what_is_not_understood_is_named(change):
    def function(x):
        c = (x + 1).clone()
        change(c)
        return (x * 2).clone()
    program = trace(function, X)
    if len(operators(program)) == 4:  # Tracing has answered the question.
        with program.graph.inserting_before(list(program.graph.nodes)[-1]):
            clone = program.graph.find_nodes(op="call_function", target=aten.clone.default)[0]
            program.graph.call_function(aten.is_set_to.default, (clone, clone))
    copies = {each.name: each for each in copyproof.explain(program).copies}
    assert (copies["clone"].status, copies["clone_1"].status) == ("unknown", "removable")
    assert "aten." in copies["clone"].why


def test_inputs_that_share_a_storage():
    def function(x, y):
        c = x.clone()
        y.add_(1)
        return c * 2
    base = X.clone()
    assert statuses(trace(function, X, X + 1)) == {"clone": "removable"}
    assert statuses(trace(function, base, base.view(4, 6))) == {"clone": "needed"}
    assert statuses(trace(function, base[1:], base[:3])) == {"clone": "unknown"}


def test_an_input_that_repeats_its_elements():
    def function(x):
        c = x[1].clone()
        x[0].add_(1)
        return c * 2
    assert statuses(trace(function, X[0].expand(2, 6))) == {"clone": "unknown"}


class Cache(torch.nn.Module):
    def __init__(self, update, reads_old=False):
        super().__init__()
        self.register_buffer("cache", X.clone())
        self.update, self.reads_old = update, reads_old

    def forward(self, row):
        old = self.cache.clone() if self.reads_old else 0
        self.update(self.cache, row)
        return self.cache.sum() + old


@pytest.mark.parametrize("update", [
    lambda cache, row: cache[1].copy_(row),
    lambda cache, row: cache[1:3, :3].copy_(row.view(2, 3)),
    lambda cache, row: cache.index_copy_(0, torch.arange(1), row[None]),
    lambda cache, row: cache[2].index_put_((torch.arange(2),), row[:2]),
    lambda cache, row: cache.diagonal().copy_(row[:4]),
    lambda cache, row: bump(cache, row),
    lambda cache, row: bump(cache[1:], row),
])
def test_a_functionalized_update_goes_back_in_place(update):
    row = -X[1]
    program = torch.export.export(Cache(update), (row,)).run_decompositions({})
    assert any(name.endswith("/update") for name in statuses(program))
    after, expected = copyproof.optimize(program), Cache(update)
    assert copyproof.verify(program.module(), after)
    assert torch.equal(after(row), expected(row)) and torch.equal(after.cache, expected.cache)
    left = [each for each in copyproof.explain(after).copies if each.bytes >= X.nbytes]
    assert not left, after.code


def test_a_scatter_stays_if_the_old_value_is_read_later():
    def function(x, row):
        y = x + 1
        return torch.select_scatter(y, row, 0, 1), y * 2
    assert statuses(trace(function, X, -X[0]))["select_scatter"] == "needed"


def test_cond():
    def function(x):
        y = x + 1
        return torch.cond(y.sum() > 0, lambda t: t.clone().sin(), lambda t: t.clone(), (y.clone(),))
    program = export(function, X)
    assert sorted(statuses(program).values()) == ["protected", "removable", "removable"]
    for x in (X, -X):
        assert operators(optimized(program, x)).count("aten.clone.default") == 1


def test_while_loop():
    def function(x):
        y = x + 1
        _, z = while_loop(
            lambda k, t: k < 3, lambda k, t: (k + 1, (t * 2).clone()), (torch.tensor(0), y.clone())
        )
        return z + y
    program = export(function, X)
    assert operators(optimized(program, X)).count("aten.clone.default") == 0


def test_symbolic_shapes():
    def function(x):
        y = (x + 1).clone().view(-1).add_(x.shape[0])
        kept = y.clone()
        y.mul_(2)
        return y + kept, (x * 2).t().contiguous()[1:].sum()
    for program in (trace(function, X, mode="symbolic"),
                    export(function, X, dynamic_shapes={"arguments": ({0: torch.export.Dim("n")},)})):
        explanation = copyproof.explain(program)
        assert sorted(each.status for each in explanation.copies) == ["needed", "needed", "removable"]
        assert explanation.copies[0].bytes is None
        optimized(program, torch.ones(7, 6))


def test_a_no_grad_block_is_a_call():
    def function(x):
        y = x + 1
        c = y.clone()
        with torch.no_grad():
            y.clone().add_(1)
        return c * y
    program = export(function, X)
    assert any("wrap_with" in each for each in operators(program.graph_module))
    assert sorted(statuses(program).values()) == ["needed", "removable"]
    optimized(program, X)
