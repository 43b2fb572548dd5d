"""PyTorch's transforms and tensors without data."""

import gc
import json
from pathlib import Path

import pytest
from conftest import HAS_GPU, a_third, framework
from differentiable import CASES, WAITING, arrays_of, inputs, loss_of, selective_scan

import upsweep as up

torch = framework("torch")
make_fx = framework("torch.fx.experimental.proxy_tensor").make_fx


def tensors():
    return [torch.tensor(each) for each in inputs()]


def expect_same(actual, expected):
    torch.testing.assert_close(arrays_of(actual), arrays_of(expected))


@pytest.mark.parametrize("name", CASES | WAITING)
def test_a_symbolic_trace_has_the_shapes_of_the_results(name):
    function, given = (CASES | WAITING)[name], tensors()
    graph = make_fx(lambda x, y: arrays_of(function(x, y)), tracing_mode="symbolic")(*given)
    expected = list(map(torch.as_tensor, arrays_of(function(*given))))
    expect_same(tuple(graph(*given)), tuple(expected))
    for traced, array in zip(graph.graph.output_node().args[0], expected, strict=True):
        fake = traced.meta["val"]
        assert (fake.dtype, fake.dim()) == (array.dtype, array.dim())
        assert name in WAITING or fake.shape == array.shape


@pytest.mark.parametrize("name", a_third(CASES, 1))
def test_vmap_of_grad(name):
    gradient = torch.func.grad(loss_of(CASES[name]), argnums=(0, 1))
    x, y = tensors()
    xs, ys = torch.stack([x, y * 0.9], 1), torch.stack([y, x * 1.1])
    # As with PyTorch's own, what is updated in place must be batched.
    is_shared = not name.startswith("scatter") and "accumulates" not in name
    members = [gradient(xs[:, i], y if is_shared else ys[i]) for i in range(2)]
    actual = torch.vmap(gradient, (1, None))(xs, y) if is_shared else torch.vmap(gradient, (1, 0))(xs, ys)
    expect_same(actual, tuple(map(torch.stack, zip(*members, strict=True))))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (up.argmax(x), up.argmin(x, axis=0), up.count_nonzero(x > 0, axis=(0, 1), keepdims=True)),
        lambda x: (up.argsort(x), up.top_k(x, 2, axis=0), up.sort(x[:, 0], x), up.searchsorted(x[0].sort()[0], x)),
        lambda x: (
            up.histogram(x, [-1.0, 0, 1]),
            up.bincount((x > 0).long(), 2, axis=0),
            up.nonzero(x > 0, capacity=1),
        ),
        lambda x: (
            up.argmax(x, offsets=[0, 2, 3]),
            up.gather(x[0], (x * 4).long()),
            up.gather(torch.arange(4), (x * 4).long()),
        ),
    ],
)
def test_vmap_of_positions_and_counts(function):
    batch = torch.stack(tensors())
    members = [arrays_of(function(each)) for each in batch]
    expect_same(torch.vmap(function)(batch), tuple(map(torch.stack, zip(*members, strict=True))))


def test_vmap_makes_one_call_for_the_batch():
    x, y = tensors()
    one, batch = (
        up.explain(*given).count("\n  kernel")
        for given in [(selective_scan, x, y), (torch.vmap(selective_scan), x.expand(5, 3, 4), y.expand(5, 3, 4))]
    )
    assert one == batch == 1


def test_transforms_leave_other_tensors_alone():
    ones = torch.ones(3)
    assert torch.func.grad(lambda x: (x * up.reduce(ones, offsets=[0, 1, 3, 3])).sum())(ones).tolist() == [1, 2, 0]
    assert torch.func.functionalize(lambda x: up.scan(x, out=x.clone()))(ones).tolist() == [1, 2, 3]


def test_vmap_of_nothing():
    assert torch.vmap(lambda x: up.scan(x, axis=1, init=torch.ones(3)))(torch.ones(2, 3, 0)).shape == (2, 3, 0)
    assert torch.vmap(lambda x: up.partition(x, x > 0)[0])(torch.ones(0, 3)).shape == (0, 3)


def test_jacobians_nest():
    x, _ = tensors()
    jacrev = torch.func.jacrev
    expect_same(jacrev(jacrev(lambda v: up.scan(v, "mul")))(x[0]), jacrev(jacrev(lambda v: v.cumprod(0)))(x[0]))


def operator_calls(function, *given):
    """The operators and the arguments that a function calls, which gives its tensors straight to each."""
    graph = make_fx(function)(*given).graph
    inputs = dict(zip(graph.find_nodes(op="placeholder"), given, strict=True))
    calls = [node for node in graph.nodes if "upsweep" in str(node.target)]
    return [(each.target, (each.args[0], [inputs[array] for array in each.args[1]], [])) for each in calls]


@pytest.mark.parametrize("name", ["scan of extremes", "softmax of all", "select", "top_k"])
@pytest.mark.parametrize("device", ["cpu"] + HAS_GPU * ["cuda"])
def test_opcheck(name, device):
    function = (CASES | WAITING).get(name, lambda x, y: up.softmax(x))
    operator, (plan, arrays, symbols) = operator_calls(function, *tensors())[0]
    arrays = [each.to(device).requires_grad_() for each in arrays]
    assert set(torch.library.opcheck(operator, (plan, arrays, symbols)).values()) == {"SUCCESS"}


@pytest.mark.parametrize("mode", ["meta", "fake"])
def test_tensors_without_data(mode, capfd):
    with torch.device("meta") if mode == "meta" else torch._subclasses.FakeTensorMode():
        x, y = (torch.empty(3, 4, dtype=torch.bfloat16, requires_grad=True) for _ in range(2))
        result = selective_scan(x, y)
        gradient, _ = torch.autograd.grad(result.sum(), (x, y))
        assert (result.shape, result.dtype, gradient.shape) == ((3, 2), torch.bfloat16, (3, 4))
        assert gradient.device == x.device
        with pytest.raises(ValueError, match="axis"):
            up.scan(x, axis=5)
        with pytest.raises((TypeError, RuntimeError), match="capacity=" if mode == "meta" else "call_and_wait"):
            up.unique(x)
    assert not capfd.readouterr().err


def test_autocast_leaves_the_types_to_the_formula():
    x, weight = torch.rand(3, 4), torch.rand(4, 4, requires_grad=True)
    with torch.autocast("cpu"):
        ours, theirs = up.scan(x @ weight, axis=1), (x @ weight).cumsum(1)
    assert ours.dtype == torch.bfloat16
    expect_same(*(torch.autograd.grad(each.sum(), weight, retain_graph=True) for each in (ours, theirs)))


def test_a_plan_that_an_earlier_release_has_exported_still_runs():
    framework("upsweep.torch")
    for stored in json.loads((Path(__file__).parent / "stored_plans.json").read_text()):
        arrays = [torch.tensor(values, dtype=getattr(torch, dtype)) for dtype, values in stored["arrays"]]
        results = torch.ops.upsweep.call(stored["plan"], arrays, [])
        expect_same(tuple(results), tuple(torch.tensor(each, dtype=torch.float64) for each in stored["results"]))
    with pytest.raises(ValueError, match="upgrade"):
        torch.ops.upsweep.call("[999]", arrays, [])


@pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
@pytest.mark.parametrize("way", ["graphed", "compiled"])
def test_cuda_graphs_hold_both_passes(way):
    def layer(x, y):
        return selective_scan(x, y) + up.softmax(up.gathered(x, (y[0] > 0).long()), axis=0)[:3, :2]

    def given(scale):
        return tuple((each.cuda() * scale).requires_grad_() for each in tensors())

    gc.collect()  # A function of JAX's that is collected during a capture voids it.
    if way == "graphed":
        captured = torch.cuda.make_graphed_callables(layer, given(1))
    else:
        captured = torch.compile(layer, fullgraph=True, mode="reduce-overhead")
    for scale in (0.5, -1, 0.25, 1):
        torch.compiler.cudagraph_mark_step_begin()
        leaves = given(scale)
        expect_same(*(torch.autograd.grad(each(*leaves).square().sum(), leaves) for each in (captured, layer)))


@pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
def test_a_gradient_goes_to_the_device_of_its_input():
    x, scale = torch.ones(3, device="cuda"), torch.tensor(2.0, requires_grad=True)
    up.reduce(up.map(lambda v, k: v * k, x, scale)).backward()
    assert (scale.grad.device.type, scale.grad.item()) == ("cpu", 3)
