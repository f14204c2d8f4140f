"""Programs in which PyTorch does more than a schema or a list of elements says."""
import copy

import pytest
import torch
from support import export, operators, optimized, statuses, trace

import copyproof

aten, higher_order = torch.ops.aten, torch.ops.higher_order
X = torch.arange(24.0).reshape(4, 6)
LIBRARY = torch.library.Library("copyproof_pitfalls", "DEF")
LIBRARY.define("halves(Tensor x) -> (Tensor, Tensor)")
LIBRARY.impl("halves", lambda x: ((y := x + 1)[:3], y[1:]), "CompositeExplicitAutograd")


def edited(program, edit):
    after = copy.deepcopy(program)
    edit(after.graph, {node.name: node for node in after.graph.nodes})
    after.recompile()
    return after


def is_proved(before, after):
    try:
        return bool(copyproof.verify(before, after))
    except copyproof.Error:
        return False


@pytest.mark.parametrize("read", [
    lambda top: top.as_strided((4,), (1,), 12) * 2,
    lambda top: aten.as_strided_copy(top, (4,), (1,), 12),
    lambda top: aten._reshape_alias(top, (2, 6), (12, 1)) * 2,
    lambda top: torch.select_scatter(top, torch.ones(6), 0, 0).as_strided((4,), (1,), 12) * 2,
])
def test_a_write_back_stays_for_a_read_outside_the_operand(read):
    def function(x):
        y = x + 1
        y[2:].copy_(x[:2])
        return read(y[:2])
    program = trace(function, X)
    assert statuses(program)["copy_"] != "removable"
    optimized(program, X)


@pytest.mark.parametrize("start, status", [(0, "removable"), (12, "needed")])
def test_as_strided_beyond_its_operand_is_a_part_of_the_base(start, status):
    def function(x):
        y = x + 1
        c = y[2:].clone()
        y[1].as_strided((2,), (1,), start).zero_()
        return c * 2
    assert statuses(trace(function, X)) == {"clone": status}


def test_an_output_keeps_its_offset():
    program = trace(lambda x: ((x + 1)[2:].clone().clone(), (x + 2)[:2].clone()), X)
    after = optimized(program, X)
    assert [each.storage_offset() for each in after(X)] == [0, 0]
    assert operators(after).count("aten.clone.default") == 1


def test_a_contiguous_with_symbols_may_be_a_view():
    def function(x):
        y = x + 1
        c = y.clone()
        y.t().contiguous().add_(1)
        return c * 2
    program = export(function, X, dynamic_shapes={"arguments": ({0: torch.export.Dim("n")},)})
    optimized(program, X[:1])
    assert statuses(export(function, X))["clone"] == "removable"


def test_results_that_share_a_new_storage():
    def function(x):
        top, bottom = torch.ops.copyproof_pitfalls.halves(x)
        c = top.clone()
        bottom.zero_()
        return c * 2
    assert statuses(trace(function, X)) == {"clone": "unknown"}


def test_an_alias_that_the_cache_of_fake_results_forgets():
    def function(x):
        y = x + 1
        c = y.clone()
        y.unsafe_split(2)[0].zero_()
        return c * 2
    for _ in range(2):
        assert statuses(trace(function, X)) == {"clone": "needed"}


def test_pytorch_sees_an_overlap_in_the_strides_of_axes_of_size_one():
    def function(x):
        y = x[:1] + 1
        return y.add_(y.view(6, 1).t().clone())
    optimized(trace(function, X), X)


def test_a_fake_kernel_with_other_strides_than_the_real_one():
    def function(x, y):
        return torch.floor_divide(x, y).clone(memory_format=torch.contiguous_format).view(-1) * 2
    columns = X.t().contiguous().t() + 1
    for inputs in ((columns, X + 1), (X, columns)):
        optimized(trace(function, *inputs), *inputs)


def test_batch_norm_of_a_transposed_tensor_is_contiguous_though_its_fake_is_not():
    def function(x):
        y = torch.batch_norm(x.view(2, 3, 4).transpose(1, 2), None, None, None, None, True, 0.1, 0.1, False)
        return y.transpose(1, 2).clone(memory_format=torch.contiguous_format).view(-1) * 2
    optimized(export(function, X), X)


def test_a_loop_whose_first_trip_has_other_strides():
    def function(x):
        def body(k, t):
            return k + 1, t.clone(memory_format=torch.contiguous_format).view(-1).view(4, 3) * 2
        return higher_order.while_loop(lambda k, t: k < 2, body, (torch.tensor(0), (x + 1)[:, :3]), ())[1]
    optimized(trace(function, X), X)


def test_detaching_a_clone_in_place():
    program = export(lambda x: ((x + 1)[:2].clone().detach_() * 2, x + torch.tensor([1.0])), X)
    assert statuses(program)["clone"] != "removable"
    optimized(program, X)


@pytest.mark.parametrize("has_gradient, status", [(True, "protected"), (False, "removable")])
def test_autograd_forbids_a_write_to_a_chunk(has_gradient, status):
    def function(x):
        top, bottom = (x + 1).chunk(2)
        return top.clone().relu_() * bottom
    x = X.clone().requires_grad_(has_gradient)
    program = export(function, x)
    assert statuses(program) == {"clone": status}
    assert torch.equal(copyproof.optimize(program)(x), function(x))


def test_an_input_that_is_a_conjugate_view_of_another():
    def function(x, y):
        c = x.clone()
        y.add_(1)
        return c * 2
    base = X.to(torch.complex64)
    program = trace(function, base, base.clone())
    first, second = program.graph.find_nodes(op="placeholder")
    second.meta["val"] = first.meta["val"].conj()
    assert statuses(program) == {"clone": "unknown"}


def test_as_strided_of_a_result_with_no_recorded_shape():
    program = trace(lambda x: (x + 1).clone().t_().as_strided((2,), (1,)) * 2, X)
    program.graph.find_nodes(op="call_function", target=aten.t_.default)[0].meta.clear()
    assert statuses(program) == {"clone": "unknown"}


def test_a_collective_goes_on_reading():
    def function(x):
        y = x + 1
        gathered = torch.ops._c10d_functional.all_gather_into_tensor(y.clone(), 2, "group")
        y.zero_()
        return torch.ops._c10d_functional.wait_tensor(gathered)
    assert statuses(trace(function, X)) == {"clone": "unknown"}


def test_verify_does_not_believe_strides_from_before_the_pass():
    def insert_copy(graph, nodes):
        with graph.inserting_before(nodes["sin"]):
            made = graph.call_function(aten.clone.default, (nodes["t"],),
                                       {"memory_format": torch.contiguous_format})
        nodes["sin"].update_arg(0, made)
    for strides in ((1,), (5,)):
        program = trace(lambda x: (x + 1).t().sin().as_strided((4,), strides) * 2, X)
        after = edited(program, insert_copy)
        assert not torch.equal(program(X), after(X))
        assert not is_proved(program, after)


@pytest.mark.parametrize("use", [
    lambda c: c.view(-1), lambda c: c.reshape(-1), lambda c: c.as_strided((4,), (5,))])
def test_verify_refutes_the_loss_of_a_copy_that_later_nodes_rest_on(use):
    def erase(graph, nodes):
        nodes["contiguous"].replace_all_uses_with(nodes["t"])
        graph.erase_node(nodes["contiguous"])
    program = export(lambda x: use((x + 1).t().contiguous()) * 2, X).module()
    verdict = copyproof.verify(program, edited(program, erase))
    assert verdict.json["counterexample"]["obligation"] == "layout"


def test_verify_keeps_random_numbers_in_their_order():
    program = trace(lambda x: (torch.rand_like(x), torch.bernoulli(x / 24), torch.rand_like(x))[::2], X)
    assert not is_proved(program, edited(program, lambda graph, nodes: graph.erase_node(nodes["bernoulli"])))
    assert not is_proved(program, edited(program, lambda _, by: by["div"].prepend(by["rand_like_1"])))
