"""What is particular to PyTorch, CuPy and JAX, and to their streams."""

import gc
import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import HAS_GPU, framework

import upsweep as up

on_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
ONES = 1 << 20


@pytest.mark.parametrize("device", ["cpu"] + HAS_GPU * ["cuda"])
def test_torch(device):
    torch = framework("torch")
    total = up.reduce(torch.ones(4096, dtype=torch.bfloat16, device=device))
    assert (total.item(), total.dtype, total.ndim, total.device.type) == (4096, torch.bfloat16, 0, device)
    x = torch.arange(3, device=device)
    assert up.scan(x.expand(2, 3), dtype=torch.int8).tolist() == [0, 1, 3, 3, 4, 6]
    assert torch.equal(up.copy(up.map(lambda a, b: a + b, [1, 1, 1], x)), x + 1)
    assert up.scan((x * 1j).conj().imag).tolist() == [0, -1, -3]
    with pytest.raises(TypeError, match="dense tensor"):
        up.scan(x.to_sparse())
    freed = x.clone()
    freed.untyped_storage().resize_(0)
    with pytest.raises((ValueError, TypeError), match="Fix: "):
        up.scan(freed)
    with pytest.raises(MemoryError):
        up.bincount(x, 2**50)


def test_jax_results_follow_its_x64_setting():
    jax = framework("jax")
    for wide, dtype in ((False, np.int32), (True, np.int64)):
        jax.config.update("jax_enable_x64", wide)
        x = jax.numpy.array([1, 0, 2], "int8")
        kept, count = up.select(x, x, capacity=3)
        assert (up.scan(x).dtype, up.nonzero(x).dtype, count.dtype) == (dtype, dtype, dtype)
        assert up.reduce(kept, length=count) == 3
        results = up.argsort(x), up.top_k(x, 1)[1], up.reduce_by_key(x, x)[1], *up.run_lengths(x, capacity=3)[1:]
        assert {result.dtype for result in (*results, up.searchsorted(kept[:2], x))} == {np.dtype(dtype)}
        assert up.repeat(x, x).tolist() == [1, 2, 2]
    assert up.reduce(jax.numpy.ones(512, "bfloat16")) == 512
    with pytest.raises(TypeError, match="cannot be written"):
        up.scan(x, out=x)


def slowly_filled(torch):
    """Ones, which the current stream writes only after tens of milliseconds."""
    ones = torch.zeros(ONES, dtype=torch.int32, device="cuda")
    torch.cuda._sleep(50_000_000)
    return ones.fill_(1)


@on_gpu
def test_work_goes_to_torchs_current_stream_and_does_not_wait():
    torch = framework("torch")
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        up.reduce(slowly_filled(torch))  # Compiles.
        for _ in range(3):
            total = up.reduce(slowly_filled(torch))
            assert not stream.query()
            assert total.item() == ONES


@on_gpu
def test_a_given_stream_waits_for_the_input_and_keeps_it_alive():
    torch = framework("torch")
    stream = torch.cuda.Stream()
    for _ in range(3):
        total = up.reduce(slowly_filled(torch), stream=stream)
        torch.zeros(ONES, dtype=torch.int32, device="cuda")  # Would reuse the input's memory.
        stream.synchronize()
        assert total.item() == ONES


@on_gpu
def test_cupys_stream_with_an_array_of_torchs():
    torch, cupy = framework("torch"), framework("cupy")
    for _ in range(3):
        with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
            products = up.map(lambda a, b: a * b, cupy.ones(ONES, "int32"), slowly_filled(torch))
            assert up.reduce(products).get() == ONES
    up.synchronize()


@on_gpu
def test_jax_waits_for_a_slow_result():
    torch, jax = framework("torch"), framework("jax")
    for _ in range(3):
        assert up.copy(up.map(lambda a, b: a * b, jax.numpy.ones(ONES, "int32"), slowly_filled(torch))).sum() == ONES


@on_gpu
def test_a_result_is_not_reused_while_jax_still_reads_it():
    jax = framework("jax")
    ones = jax.numpy.ones(ONES, "int32")
    slow_sum = jax.jit(
        lambda x: jax.lax.fori_loop(0, 2000, lambda i, total: (x ^ total).sum(dtype="int32") & 1, jax.numpy.int32(0))
        + x.sum()
    )
    for _ in range(3):
        total = slow_sum(up.copy(ones))
        up.copy(up.map(lambda v: v * 0, ones))
        assert total == ONES


@on_gpu
def test_a_fault_on_the_gpu_is_raised_at_the_next_wait():
    torch = framework("torch")
    x = torch.arange(4, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        up.reduce(x, offsets=x * 3)
        with pytest.raises(ValueError, match="past the end"):
            up.synchronize()
        assert up.reduce(x).item() == 6
    with pytest.raises(ValueError, match="is on cuda:0"):
        up.scan(x, device="check")


def capturing(torch, graph):
    """A function of JAX's that is collected during a capture unloads its kernels, which voids the capture."""
    gc.collect()
    return torch.cuda.graph(graph)


@on_gpu
def test_a_torch_graph_replays_on_new_data_and_lengths():
    torch = framework("torch")
    x = torch.zeros(100_000, dtype=torch.int32, device="cuda")

    def chain(values):
        kept, count = up.select(values, lambda v: v > 0, capacity=len(values))
        ordered = up.sort(kept, length=count)
        return count, up.scan(ordered, length=count), up.histogram(ordered, [0, 10, 100], length=count)

    chain(x[:2500])
    with capturing(torch, graph := torch.cuda.CUDAGraph()):
        count, sums, bins = chain(x)
        with pytest.raises(ValueError, match="give a capacity"):
            up.nonzero(x)
    for low in (-100, 0, -10_000):
        x.random_(low, 100)
        graph.replay()
        expected = x[x > 0].sort().values
        assert count == len(expected)
        assert torch.equal(sums[:count], expected.cumsum(0))
        assert bins.tolist() == [(expected < 10).sum(), (expected >= 10).sum()]


@on_gpu
def test_selections_can_be_captured():
    torch = framework("torch")
    x = torch.randn(100_000, device="cuda")

    def selections():
        return up.top_k(x, 5)[0], up.kth(x, 7)[0], up.quantile(x, [0.25, 0.5]), up.find(x, lambda v: v > 2)

    selections()
    with capturing(torch, graph := torch.cuda.CUDAGraph()):
        found = selections()
    for _ in range(2):
        x.normal_()
        graph.replay()
        expected = x.topk(5)[0], x.kthvalue(8)[0], x.quantile(x.new_tensor([0.25, 0.5])), (x > 2).nonzero()[0, 0]
        torch.testing.assert_close(found, expected)


def test_no_derivative_is_dropped():
    torch, jax = framework("torch"), framework("jax")
    x, weight = torch.ones(2), torch.nn.Parameter(torch.tensor(1.0))
    differentiated = [
        lambda w: up.scan([1.0], init=w)[0],
        lambda w: up.reduce(([1.0], [1.0]), init=(0.0, w))[1],
        lambda w: up.copy(up.map(lambda v, k: v * k, [1.0], w))[0],
    ]
    refused = [
        lambda w: up.gather([1.0], [5], fill=w),
        lambda w: up.histogram([1.0], 2, (0, w)),
        lambda w: up.reduce([w, w]),
    ]
    for use in differentiated:
        assert torch.autograd.grad(use(weight), weight)[0] == 1
        assert jax.grad(use)(1.0) == 1
    for use in refused:
        with pytest.raises(TypeError, match="requires a gradient"):
            use(weight)
        with pytest.raises(TypeError, match="is traced"):
            jax.grad(use)(1.0)
    for use in differentiated + refused:
        with torch.autograd.forward_ad.dual_level(), torch.no_grad(), pytest.raises(TypeError, match="tangent"):
            use(torch.autograd.forward_ad.make_dual(x[0], x[1]))
    with torch.no_grad():
        assert up.scan(x, init=weight).tolist() == [2, 3]


@pytest.mark.filterwarnings("ignore")
def test_a_tracer_sees_the_call_or_is_refused():
    torch = framework("torch")
    make_fx = framework("torch.fx.experimental.proxy_tensor").make_fx
    x = torch.ones(2)

    def double(v):
        return up.scan(v) * 2

    for trace in (make_fx(double), make_fx(double, pre_dispatch=True)):
        assert trace(x)(3 * x).tolist() == [6, 12]
    if hasattr(torch.jit, "trace"):
        with pytest.raises(TypeError, match="is tracing"):
            torch.jit.trace(double, x)
    with framework("torch.utils.flop_counter").FlopCounterMode(display=False), torch.device("cpu"):
        assert double(x).tolist() == [2, 4]


def test_jax_results_stay_on_their_device():
    framework("jax")
    script = """if True:
        import jax, numpy as np, pytest, upsweep as up
        second = jax.devices("cpu")[1]
        x = jax.device_put(np.arange(4), second)
        results = up.scan(x), up.select(x, lambda v: v > 1), up.scatter(x, x, x), up.copy(up.map(abs, x))
        assert {result.device for result in results} == {second}
        spread = jax.sharding.NamedSharding(jax.sharding.Mesh(jax.devices("cpu"), "i"), jax.sharding.PartitionSpec("i"))
        with pytest.raises(ValueError, match="sharded over 2 devices"):
            up.scan(jax.device_put(x, spread))
    """
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"JAX_NUM_CPU_DEVICES": "2"}, check=True)


def test_types_that_are_refused_are_named():
    torch = framework("torch")
    for dtype, name in ((torch.complex32, "complex32"), (torch.float8_e4m3fn, "float8")):
        with pytest.raises(TypeError, match=f"no type {name}"):
            up.scan(torch.zeros(2, dtype=dtype))


def test_habits_of_pytorch_in_a_lambda_name_the_fix():
    torch = framework("torch")
    x = torch.ones(2)
    with pytest.raises(TypeError, match="calls PyTorch's sqrt"):
        up.map(lambda v: torch.sqrt(v), x)
    with pytest.raises(AttributeError, match=r"up\.cast"):
        up.map(lambda v: v.float(), x)
    with pytest.raises(TypeError, match="a field for each entry"):
        up.reduce(x, up.monoid(lambda a, b: a @ b, torch.eye(2)))
