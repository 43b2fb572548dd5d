"""Gradients, held to finite differences and to PyTorch's own."""

import doctest
import math
import os
import random
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import HAS_GPU, a_third, framework
from differentiable import AFFINE, CASES, WAITING, arrays_of, inputs
from hypothesis import settings

import upsweep as up

torch = framework("torch")
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
inf, nan = math.inf, math.nan


@pytest.fixture(params=["cpu"] + HAS_GPU * ["cuda"])
def device(request):
    return request.param


def leaves(device="cpu"):
    return [torch.tensor(each, device=device, requires_grad=True) for each in inputs()]


def smooth_results(function):
    return lambda *given: tuple(
        each for each in arrays_of(function(*given)) if each.is_floating_point() or each.is_complex()
    )


@pytest.mark.parametrize("name", CASES | WAITING)
def test_first_derivatives(name, device):
    assert torch.autograd.gradcheck(smooth_results((CASES | WAITING)[name]), leaves(device), nondet_tol=1e-12)


@pytest.mark.parametrize("name", a_third(CASES | WAITING, 0))
def test_second_derivatives(name, device):
    function = smooth_results((CASES | WAITING)[name])
    assert torch.autograd.gradgradcheck(
        function, leaves(device), nondet_tol=1e-12, fast_mode=True, check_undefined_grad=False
    )


def random_formula(rng, count, depth):
    """Gives a function of `count` numbers, which is finite and has no jump near most of them."""
    if depth == 0:
        which = rng.randrange(count)
        return lambda *v: v[which]
    a, b, c = (random_formula(rng, count, rng.randrange(depth)) for _ in range(3))
    return rng.choice(
        [
            lambda *v: a(*v) * b(*v) + c(*v),
            lambda *v: a(*v) / (1 + b(*v) ** 2),
            lambda *v: up.sin(a(*v)) - up.tanh(b(*v)),
            lambda *v: up.logaddexp(a(*v), b(*v) + 0.5),
            lambda *v: up.maximum(a(*v), b(*v) - 0.125),
            lambda *v: up.where(a(*v) > 0.1, up.log(a(*v)), b(*v)),
            lambda *v: up.cond(a(*v) < 0.1, lambda: up.sqrt(1 - a(*v)), lambda: b(*v) * c(*v)),
        ]
    )


def random_monoid(rng):
    """Triangular matrices with some entries multiply associatively, and still do after a change of coordinates."""
    entries = {(i, j) for i in range(3) for j in range(i, 3) if rng.random() < 0.6} | {(0, 1)}
    entries = sorted(entries | ({(0, 2)} if (1, 2) in entries else set()))
    shear = rng.uniform(-1, 1) * (len(entries) > 1)

    def matrix(fields):
        fields = (*fields[:-1], fields[-1] - shear * up.sin(fields[0] - identity[0]))
        return {(i, i): 1 for i in range(3)} | dict(zip(entries, fields, strict=True))

    def combine(a, b):
        a, b = matrix(a), matrix(b)
        fields = [sum(a[i, k] * b[k, j] for k in range(3) if (i, k) in a and (k, j) in b) for i, j in entries]
        return (*fields[:-1], fields[-1] + shear * up.sin(fields[0] - identity[0]))

    identity = tuple(float(i == j) for i, j in entries)
    return up.monoid(combine, identity)


@pytest.mark.parametrize("seed", range(settings().max_examples // 3))
def test_random_lambdas_and_monoids(seed, device):
    rng = random.Random(seed)
    op = random_monoid(rng)
    formulas, last = [random_formula(rng, 3, 3) for _ in op.identity], random_formula(rng, len(op.identity) + 1, 2)
    cut = rng.choice([{}, {"axis": 0}, {"axis": 1}, {"offsets": [0, 2, 2, 3]}])
    flags = {"exclusive": rng.random() < 0.5, "reverse": rng.random() < 0.5}

    def function(x, y):
        elements = up.map(lambda *v: tuple(each(*v) for each in formulas), x, y, x[0])
        if seed % 3 == 0:
            return up.reduce(elements, op, **cut)
        totals = up.scanned(elements, op, **cut, **flags) if seed % 3 == 1 else up.reduced(elements, op, **cut)
        return up.copy(up.map(lambda total, v: last(*total, v) + total[-1], totals, y))

    assert torch.autograd.gradcheck(function, leaves(device), nondet_tol=1e-12)


def gradient_of(function, values, dtype=torch.float64):
    x = torch.tensor(values, dtype=dtype, requires_grad=True)
    return torch.autograd.grad(function(x).real.sum(), x)[0].tolist()


def of_each(function):
    return lambda x: up.copy(up.map(function, x))


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (lambda x: up.reduce(x, "mul"), [2, 0, 3], [0, 6, 0]),
        (lambda x: up.reduce(x, "mul"), [2, 0, 0], [0, 0, 0]),
        (lambda x: up.scan(x, "mul"), [2, 0, 3], [1, 8, 0]),
        (lambda x: up.reduce(x, "max"), [3, 1, 3], [0.5, 0, 0.5]),
        (lambda x: up.reduce(x, "max"), [3, nan, 1], [0, 1, 0]),
        (lambda x: up.reduce(x, "min", length=2), [inf, inf, inf], [0.5, 0.5, 0]),
        (lambda x: up.reduce(x[1:], "max", init=x[0]), [3, 3, 1], [0, 1, 0]),
        (lambda x: up.scan(x, "max"), [3, 3, 1], [1, 2, 0]),
        (lambda x: up.reduce(x, "logaddexp"), [-inf, -inf], [0.5, 0.5]),
        (lambda x: up.reduce(x, "logaddexp"), [inf, 1, -inf], [1, 0, 0]),
        (lambda x: up.scan(x, "logaddexp"), [-inf, 0, -inf], [1, 2, 0]),
        (lambda x: up.reduce(x, up.monoid(up.maximum, -inf)), [1, 1, 1], [0.25, 0.25, 0.5]),
        (lambda x: up.scan(torch.tensor([1j, 2]), init=x[0]), [1], [2]),
        (lambda x: up.softmax(x)[0], [0, 0, -inf], [0.25, -0.25, 0]),
        (of_each(lambda v: up.where(v > 0, up.sqrt(v), 2 * v)), [-4, 0, 4], [2, 2, 0.25]),
        (of_each(lambda v: up.maximum(v, 0) + abs(v)), [-1, 0, 1], [-1, 0.5, 2]),
        (of_each(lambda v: up.softplus(v) + up.sigmoid(v)), [-inf, 0, inf], [0, 0.75, 1]),
        (of_each(lambda v: v**3 + v**0), [0, -2], [0, 12]),
        (of_each(up.floor), [0.5], [0]),
        (of_each(lambda v: up.exp(1 + v * 1j).imag + up.sqrt(4 + v * 1j).imag), [0], [math.e + 0.25]),
        (lambda x: up.linear_recurrence(x[:3], x[3:])[-1], [5, 7, 2, 0, 0, 0], [0, 0, 0, 14, 2, 1]),
        (lambda x: up.reduce(up.map(up.log, x), length=1), [2, -1, nan], [0.5, 0, 0]),
        (lambda x: up.mean(x, offsets=[0, 0, 2]), [1, 2, 3], [0.5, 0.5, 0]),
        (lambda x: up.reduce(up.scanned(x[:0], "mul")) + up.mean(x[:0]), [1], [0]),
    ],
)
def test_where_the_derivative_is_a_choice(function, values, expected):
    assert gradient_of(function, values) == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.complex64])
def test_long_lines_agree_with_a_loop(dtype, device):
    torch.manual_seed(0)
    wide = torch.complex128 if dtype.is_complex else torch.float64
    given = [
        (0.7 * torch.rand(shape, dtype=wide)).to(device, dtype).requires_grad_() for shape in [(36,), (2, 300, 36)]
    ]
    exact = [each.detach().to(wide).requires_grad_() for each in given]
    states = [0]
    for inflow in exact[1].unbind(1):
        states.append(exact[0] * states[-1] + inflow)
    cotangent = torch.rand_like(given[1])
    expected = torch.autograd.grad(torch.stack(states[1:], 1), exact, cotangent.to(wide))
    actual = torch.autograd.grad(up.linear_recurrence(*given, axis=1), given, cotangent)
    torch.testing.assert_close(
        actual, tuple(each.to(dtype) for each in expected), rtol=2e-2 if dtype.itemsize == 2 else 1e-5, atol=1e-4
    )


def test_the_examples_in_the_manual():
    framework("jax")
    text = "\n".join(re.findall(r"```pycon\n(.*?)```", (EXAMPLES.parent / "docs/gradients.md").read_text(), re.DOTALL))
    failures, tries = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {"up": up, "np": np}, "", None, 0)
    )
    assert (failures, tries) == (0, 7)


def test_positions_and_counts_have_no_gradient():
    x, _ = leaves()
    counts = torch.zeros(2, dtype=torch.int32)
    up.for_each(lambda v, table: up.atomic(table, up.cast(v > 0, "int32"), 1), x, counts)
    results = up.argmax(x), up.argsort(x), up.nonzero(x), up.searchsorted([0.0], x), up.top_k(x, 1)[1], counts
    results += up.count_nonzero(x, out=torch.zeros(())), up.histogram(x, 2, (0, 1), dtype=torch.float32)
    assert not any(getattr(each, "requires_grad", False) for each in results)
    assert counts.tolist() == [(x <= 0).sum(), (x > 0).sum()]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (of_each(lambda v: up.loop(lambda s: s > 1, lambda s: s / 2, v)), "loop that depends on the data"),
        (of_each(lambda v: up.bitcast(up.bitcast(v, "int64") + 1, "float64")), "bits of a float"),
        (lambda x: up.for_each(lambda v, t: up.atomic(t, 0, v), x, x.new_zeros(1)), "has no derivative"),
        (lambda x: up.select(x, x > 0, out=x.new_zeros(12)), "pass a capacity"),
        (lambda x: up.scan(x, length=2, out=x.clone()), "just a part of out"),
        (lambda x: up.scan(x, out=x.detach().numpy().copy()), "another library"),
        (lambda x: up.scan(x, stream=0), "current one"),
        (lambda x: up.scan((x, x[0])), "arrays of a record"),
        (lambda x: up.scan(x, axis=2), "axis"),
        (lambda x: torch.func.jvp(up.scan, (x,), (x,)), "reverse mode"),
        (lambda x: torch.vmap(lambda v: up.select(v, v > 0))(x), "pass capacity="),
    ],
)
def test_what_has_no_derivative_says_so(mistake, words):
    with pytest.raises((TypeError, ValueError), match=words):
        mistake(leaves()[0])


def test_a_repeated_call_follows_its_numbers_and_what_it_shares():
    x, y = leaves()

    def gradients(a, b, c, scale):
        total = up.reduce(up.map(lambda a, b, c, k: a * b * k + c, a, b, c, scale))
        return torch.autograd.grad(total, (x, y))

    for scale in (2.0, 2.0, 3.0):
        torch.testing.assert_close(gradients(x, y, x, scale), (y * scale + 1, x * scale))
        torch.testing.assert_close(gradients(x, y, y, scale), (y * scale, x * scale + 1))


def test_only_what_the_backward_pass_reads_is_saved():
    x, y = leaves()
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda each: saved.append(each) or each, lambda each: each):
        up.scan(up.map(lambda a, b: a + 2 * b, x, y))
        assert not saved
        up.scan(up.map(lambda a, b: a * b, x, y.detach()))
    assert [each.data_ptr() for each in saved] == [y.data_ptr()]


def test_two_inputs_never_share_a_gradient():
    x, y = leaves()
    for _ in range(2):
        up.copy(up.map(lambda a, b: a + b, x.view(-1), y.view(-1))).sum().backward()
    assert x.grad.unique().tolist() == y.grad.unique().tolist() == [2]


def test_a_result_goes_into_out():
    x, y = leaves()
    out = y.clone()
    assert up.scan(x, axis=1, out=out) is out
    assert [each[0].tolist() for each in torch.autograd.grad(out.sum(), (x, y))] == [[4, 3, 2, 1], [0] * 4]


def test_results_and_inputs_may_change_in_place():
    x, _ = leaves()
    y = x * 1
    up.scan(y, "mul", axis=1, out=y)
    kept = up.select(y, y > 0).mul_(2)
    expected = x.cumprod(1)[x.cumprod(1) > 0] * 2
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), x) for each in (kept, expected)))
    assert not up.sort(x.detach(), x)[0].requires_grad


def test_cotangents_without_memory():
    x, _ = leaves()

    def penalty(scan):
        (gradient,) = torch.autograd.grad(scan(x).abs().sum(), x, create_graph=True)
        return torch.autograd.grad(gradient.square().sum(), x)

    torch.testing.assert_close(penalty(lambda v: up.scan(v, "mul", axis=1)), penalty(lambda v: v.cumprod(1)))
    assert torch.autograd.grad(up.copy(x), x, torch.ones_like(x).to_sparse())[0].sum() == 12


def test_quantiles_of_columns_that_end_at_a_length_and_of_no_shares():
    x = torch.arange(12.0).reshape(3, 4).requires_grad_()
    (found,) = torch.autograd.grad(up.quantile(x, 0.5, axis=0, length=torch.tensor(7)).sum(), x)
    assert found.tolist() == [[0.5, 0.5, 0.5, 1], [0.5, 0.5, 0.5, 0], [0, 0, 0, 0]]
    assert not torch.autograd.grad(up.quantile(x, []).sum(), x)[0].any()


def test_explain_leaves_the_gradients_right():
    x, _ = leaves()
    up.explain(lambda: up.sort(x).sum().backward())
    assert x.grad.unique().tolist() == [1]


def test_a_deep_chain_of_views():
    def chain(x):
        for _ in range(300):
            x = up.map(lambda v: v * 1.001, x)
        return up.copy(x)

    assert gradient_of(chain, [1]) == pytest.approx([1.001**300])


def test_the_backward_pass_of_a_recurrence_has_one_field_for_each_of_gate_and_state():
    x, y = leaves()
    states = up.copy(up.map(lambda state: state[1], up.scanned((x, y), AFFINE)))
    launches = up.explain(torch.autograd.grad, states, (x, y), torch.ones_like(x)).splitlines()[-1]
    assert launches == "in all: 2 kernel(s), reads 480 B, writes 288 B, 0 B of scratch"


def test_gradients_follow_the_wish_for_determinism(device):
    torch.manual_seed(0)
    table = torch.zeros(5000, device=device, requires_grad=True)
    indices, cotangent = torch.randint(5000, (1 << 20,), device=device), torch.randn(1 << 20, device=device)
    expected = up.scatter(cotangent, indices, torch.zeros(5000, device=device), op="add", deterministic=True)
    results = [
        up.gather(table, indices, deterministic=True),
        up.copy(up.gathered(table, indices, deterministic=True)),
        up.copy(up.map(lambda i, t: t[i], indices, table, deterministic=True)),
    ]
    gradients = [torch.autograd.grad(each, table, cotangent)[0] for each in results]
    torch.use_deterministic_algorithms(True)
    try:
        gradients += torch.autograd.grad(up.gather(table, indices), table, cotangent)
    finally:
        torch.use_deterministic_algorithms(False)
    assert all(torch.equal(each, expected) for each in gradients)


def test_a_count_of_the_values_alone_ends_the_keys_too(device):
    keys, counting = torch.tensor([3, 1, 0, 1], device=device), torch.arange(4, device=device)
    x = torch.tensor([3.0, 1, 4, 2], dtype=torch.float64, device=device, requires_grad=True)
    uses = [
        lambda x, first: up.sort(keys + x / 100, first),
        lambda x, first: up.group_by(keys, first),
        lambda x, first: up.group_by(keys, first, "mul"),
        lambda x, first: up.reduce_by_key(keys // 2, first, "max"),
        lambda x, first: (up.scatter(first, keys, torch.zeros_like(x)),),
        lambda x, first: (up.scatter(first, keys, x.clone(), op="mul"),),
        lambda x, _: (up.scatter(up.scanned(x.view(2, 2), length=3), [0, 0], torch.zeros_like(x).view(2, 2)),),
        lambda x, first: up.merge(counting, counting, x, first),
        lambda x, first: up.merge(counting, counting, first, x),
    ]
    for use in uses:
        ends = 7 if use in uses[-2:] else 3
        assert torch.autograd.gradcheck(
            lambda x, use=use, ends=ends: [each[:ends] * 1.0 for each in use(x, up.scanned(x, length=3))], x
        )


@pytest.mark.parametrize(("counts", "expected"), [([2], [2, 1, 0]), (2**62, [3, 0, 0]), ([1, 2**62, 2**62], [1, 2, 0])])
def test_a_capacity_cuts_the_gradient_of_repeat(device, counts, expected):
    x = torch.ones(3, device=device, requires_grad=True)
    assert torch.autograd.grad(up.repeat(x, counts, capacity=3)[0].sum(), x)[0].tolist() == expected


def test_the_first_backward_pass_compiles_all_its_calls_before_any_runs(device):
    code = f"""
import sys, torch, upsweep as up
x, scales = (torch.randn(shape, device="{device}", requires_grad=True) for shape in ((6, 40), (6,)))
result = up.scan(up.map(lambda v, s: up.tanh(v * s), x.T, scales), axis=0)
expected = torch.autograd.grad((x.T * scales).tanh().cumsum(0).sum(), (x, scales))
for _ in range(2):
    print("backward", file=sys.stderr, flush=True)
    torch.testing.assert_close(torch.autograd.grad(result.sum(), (x, scales), retain_graph=True), expected)
"""
    environment = os.environ | {"UPSWEEP_LOG": "all", "UPSWEEP_NUM_THREADS": "2"}
    log = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    first, second = (re.findall(r": (compile|launch) ", part) for part in log.stderr.split("backward\n")[1:])
    assert first.count("compile") > 1
    assert first == ["compile"] * first.count("compile") + second
    assert set(second) == {"launch"}


def test_spare_threads_compile_the_backward_pass_beside_the_first_forward_one(device):
    code = f"""
import sys, torch, upsweep as up
x, scales, cotangent = (torch.randn(shape, device="{device}") for shape in ((6, 40), (6,), (40, 6)))
leaves = x.requires_grad_(), scales.requires_grad_()
expected = torch.autograd.grad((x.T * scales).tanh().cumsum(0), leaves, cotangent)
result = up.scan(up.map(lambda v, s: up.tanh(v * s), x.T, scales), axis=0)
print("backward", file=sys.stderr, flush=True)
torch.testing.assert_close(torch.autograd.grad(result, leaves, cotangent), expected)
print("backward", file=sys.stderr, flush=True)
for k in range(8):
    up.copy(up.map(lambda v: v * (k + 0.5), x))
"""
    environment = os.environ | {"UPSWEEP_LOG": "all", "UPSWEEP_NUM_THREADS": "4"}
    log = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    forward, backward, _ = (re.findall(r": (compile|launch) ", part) for part in log.stderr.split("backward\n"))
    assert forward == ["compile"] * (len(forward) - 1) + ["launch"]
    assert set(backward) == {"launch"}
    assert "one call keeps compiling" in log.stderr


@pytest.mark.parametrize(
    ("name", "is_good"),
    [
        ("min_gru", lambda lines: float(lines[-1].split()[-1]) < 0.01 * float(lines[0].split()[-1])),
        ("mamba", lambda lines: len(lines) == 10 and all(0 < float(line.split()[-1]) < inf for line in lines)),
        ("graph_attention", lambda lines: int(lines[1].split()[2][:-1]) > 85),
    ],
)
def test_the_examples_learn(name, is_good, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert is_good(capsys.readouterr().out.splitlines())
