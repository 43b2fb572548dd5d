"""A lambda means what it would on NumPy's arrays."""

import collections
import math

import numpy as np
import pytest
from conftest import HAS_GPU
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import upsweep as up

TYPES = ["bool", "int8", "uint8", "int16", "uint32", "int32", "int64", "uint64", "float16", "float32", "float64"]
SYMBOLS = "+ - * / // % & | ^ << >> == != < <= > >="
FUNCTIONS = """abs bitwise_count ceil cos exp expm1 floor isfinite isinf isnan log log10 log1p log2 rint sign sin sqrt
    tan tanh trunc"""
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(scope="module", params=["check"] + HAS_GPU * ["cuda"])
def device(request):
    """The checker needs no compiler, so it can try every pair of types."""
    return request.param


def edge_values(dtype):
    if np.dtype(dtype).kind == "f":
        return np.array([0, -0.0, 1, -1, 0.5, -2.5, 3, 7, 1000, np.inf, -np.inf, np.nan], dtype)
    if dtype == "bool":
        return np.array([False, True])
    info = np.iinfo(dtype)
    return np.array([x for x in (info.min, -7, -1, 0, 1, 2, 3, 8, 64, info.max) if x >= info.min], dtype)


def expect_like_numpy(function, *arguments, device, exact=True):
    try:
        expected = function(*arguments)
    except (TypeError, OverflowError):
        with pytest.raises((TypeError, ValueError)):
            up.map(function, *arguments)
        return
    actual = up.copy(up.map(function, *arguments), device=device)
    if exact or expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected, strict=True)
    else:
        np.testing.assert_allclose(actual, expected, rtol=8 * np.finfo(expected.dtype).eps, strict=True)


@pytest.mark.parametrize("symbol", SYMBOLS.split())
def test_operators_on_every_pair_of_types(symbol, device):
    function = eval(f"lambda a, b: a {symbol} b")
    types = TYPES if device == "check" else ["int8", "float32"]
    for left in types:
        for right in types:
            expect_like_numpy(function, edge_values(left)[:, None], edge_values(right), device=device)
        for literal in ("True", "3", "-1", "300", "2.5", "np.int16(3)") if device == "check" else ():
            expect_like_numpy(eval(f"lambda a: a {symbol} {literal}"), edge_values(left), device=device)
            expect_like_numpy(eval(f"lambda a: {literal} {symbol} a"), edge_values(left), device=device)


@pytest.mark.parametrize("name", FUNCTIONS.split())
def test_functions(name, device):
    for dtype in ("int8", "uint32", "float16", "float32", "float64") if device == "check" else ("float32",):
        for function in (getattr(up, name), getattr(np, name))[: 2 if device == "check" else 1]:
            expect_like_numpy(function, edge_values(dtype), device=device, exact=False)


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float32"])
def test_functions_of_several_operands(dtype):
    x = edge_values(dtype)
    for function in (up.minimum, up.maximum, up.logaddexp, np.logical_and, lambda a, b: up.where(a, b, 2)):
        expect_like_numpy(function, x[:, None], x, device="check", exact=False)
    for function in (lambda a: a**2, lambda a: a**5, lambda a: 3 ** (a % 64), lambda a: up.clip(a, 1, 5), lambda a: -a):
        expect_like_numpy(function, x, device="check", exact=False)


@given(npst.mutually_broadcastable_shapes(num_shapes=3, min_side=0, max_dims=3), st.integers(-9, 9))
def test_arguments_broadcast(shapes, number):
    a, b, c = (np.arange(math.prod(shape), dtype=np.int16).reshape(shape) for shape in shapes.input_shapes)
    view = up.map(lambda x, y, k: x * k + y, a, up.map(lambda y, z: y - z, b, c), number)
    np.testing.assert_array_equal(up.copy(view), a * number + (b - c), strict=True)


def test_tables():
    table, next_of = np.array([10.0, 20, 30]), [1, 2, 0]
    chased = up.map(lambda i, t, n: t[n[n[i]]] + t[0], [0, 1, 2, 0], table, next_of)
    assert up.copy(chased).tolist() == [40, 20, 30, 40]
    assert up.copy(up.map(lambda i, t: t[i], [-1, 3, 1], table[::-1])).tolist() == [0, 0, 20]
    assert up.copy(up.map(lambda i, t: t - t[i], [1, 1, 0], table)).tolist() == [-10, 0, 20]


def test_records_keep_their_nesting():
    Point = collections.namedtuple("Point", "x y")
    points = Point(np.array([1, 5, 3]), np.array([2.0, 0, 9]))
    lowest = up.monoid(lambda p, q: up.where(q.y < p.y, q, p), (0, math.inf))
    assert up.reduce(points, lowest) == Point(5, 0)
    (kept, sums) = up.select(up.map(lambda p: (p, p.x + p.y), points), lambda r: r[0].x > 1)
    assert (kept.x.tolist(), sums.tolist()) == ([5, 3], [5, 12])
    swapped = up.scatter(up.map(lambda p: (p.y, p.x), points), [2, 1, 0], (np.zeros(3), np.zeros(3)))
    assert swapped[1].tolist() == [3, 5, 1]


def test_the_accumulator_holds_the_input_and_the_identity():
    assert up.scan(np.ones(2, np.int8), up.monoid(lambda a, b: a + b, 0)).dtype == np.int8
    assert up.scan(np.ones(2, np.int8), up.monoid(lambda a, b: a + b, 0.0)).dtype == np.float64
    total = up.reduce(np.ones(4096, np.float16), up.monoid(lambda a, b: a + b, 0, commutative=True))
    assert (total, total.dtype) == (4096, np.float16)


def test_a_captured_value_is_traced_anew_and_an_argument_compiles_nothing(capfd):
    x = np.arange(9)
    assert [len(up.select(x, lambda v, k=k: v < k)) for k in (4, 8)] == [4, 8]
    assert [up.reduce(up.map(lambda v, k: v < k, x, k)) for k in range(10)] == list(range(10))
    assert capfd.readouterr().err == ""


def test_prepare_traces_once():
    traces = []

    def above(v, floor):
        traces.append(v)
        return v > floor

    @up.prepare
    def pipeline(pair, floor, *, init=None):
        traces.append("the function")
        x, weights = pair
        kept, count = up.select(weights, up.map(above, x, floor - 1), capacity=x.size)
        return up.scan(kept, up.monoid(lambda a, b: traces.append(a) or a + b, 0), init=init, length=count)[:count]

    assert pipeline((np.array([1, 5, 7]), [1, 2, 3]), 3).tolist() == [2, 5]
    assert pipeline((np.array([9, 9, 1, 9]), [1, 2, 3, 4]), 9).tolist() == [1, 3, 7]
    assert len(traces) == 3
    assert pipeline((np.array([2.0]), [0.5]), 2).tolist() == [0.5]
    assert pipeline((np.array([1, 5]), [1, 2]), 3, init=10).tolist() == [12]


def test_prepare_keeps_what_each_lambda_captured():
    @up.prepare
    def scaled(x):
        for factor in (2, 3):
            x = up.map(lambda v: v * factor, x)  # noqa: B023
        return [{"total": up.scatter(x, [0], up.copy([0.0]), op="add")}]

    assert [scaled(x)[0]["total"].tolist() for x in ([1], [1.0], [2.0])] == [[6], [6], [12]]
    with pytest.raises(TypeError, match="this same out"):
        up.prepare(lambda x: up.scatter(x, [0], np.zeros(1)))([1])


def test_a_number_among_the_arguments_is_weak_and_must_fit():
    x = np.array([100, -100], np.int8)
    for function in (lambda v, k: v * k**2, lambda v, k: v + (1 << k), lambda v, k: np.where(v > k, v // k, k)):
        expect_like_numpy(function, x, 3, device="check")
    expect_like_numpy(lambda v, k: v < k, x, 300, device="check")
    with pytest.raises(ValueError, match="200 does not fit int8"):
        up.map(lambda v, k: np.clip(v, 0, k), x, 200)
    assert up.copy(up.map(lambda v, k: v**k, [3, 1, -1], -1)).tolist() == [0, 1, -1]


def test_logarithms_are_exact_at_powers(device):
    powers = up.map(lambda v: (up.log2(1 << v), up.floor(up.log10(up.cast(10**v, "float64")))), np.arange(15))
    assert [field.tolist() for field in up.copy(powers, device=device)] == [list(range(15))] * 2


def test_the_fields_of_a_scatter_do_not_see_each_other():
    a, b = np.array([1, 2]), np.array([10, 20])
    up.scatter((a, b), [0, 1], (b, a))
    with pytest.raises(TypeError, match="truncated"):
        up.scatter(([7], [1.5]), [0], (a, b))
    assert (a.tolist(), b.tolist()) == ([10, 20], [1, 2])


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda v: v if v > 0 else 0, "up.where"),
        (lambda v: max(v, 0), "up.maximum"),
        (lambda v: math.exp(v), "up.exp"),
        (lambda v: np.arange(3)[v], "argument of up.map"),
        (lambda v: v + np.arange(3), "arguments of up.map"),
        (lambda v: np.arctan(v), "cannot be traced"),
        (lambda v: v / 2 << 1, "does not take float64"),
        (lambda v: None, "uses a NoneType"),
    ],
)
def test_what_cannot_be_traced_says_so(function, words):
    with pytest.raises(TypeError, match=words):
        up.map(function, [1, 2])


OFFSET = 0


def test_lambdas_that_use_built_ins_tuples_and_helpers_are_traced_once(monkeypatch):
    traces, trace = [], up._core.trace
    monkeypatch.setattr(up._core, "trace", lambda *given: traces.append(given) or trace(*given))
    x = np.arange(3.0)

    def polynomial(coefficients):
        def term(c, v, n):
            return c * v**n

        return lambda v: sum(term(c, v, n) for n, c in zip(range(len(coefficients)), coefficients, strict=True))

    for coefficients, is_new in (((1, 2), True), ((1, 2), False), ((1, 3), True), ((1, 2), False), ([1, 2], True)):
        traces.clear()
        view = up.map(polynomial(coefficients), x)
        assert len(traces) == is_new
        np.testing.assert_array_equal(up.copy(view), polynomial(coefficients)(x))


def test_a_kept_trace_follows_helpers_and_shadowed_built_ins():
    x, names = np.arange(3), {}
    formula = eval("lambda v: sum((v, helper(v)))", names)
    for code in (
        "helper = lambda v: v * k; k = 2",
        "k = 3",
        "helper = lambda v: v + k",
        "sum = lambda pair: pair[0] - pair[1]",
        "def helper(v, n=3): return v if n == 0 else helper(v * k, n - 1)",
        "k = 2",
        "helper = lambda v: v * k[0][0]; k = ([4],)",
        "k[0][0] = 5",
        "k = lambda: 0; k.size = 2; helper = lambda v: v * k.size",
        "k.size = 3",
        "make = lambda: lambda v: v; f = g = make(); helper = lambda v: v * (2 if f == g else 3)",
        "g = make()",
        "f = g = (1, 2); helper = lambda v: v * (2 if f is g else 3)",
        "g = tuple([1, 2])",
    ):
        exec(code, names)
        np.testing.assert_array_equal(up.copy(up.map(formula, x)), formula(x), err_msg=code)


def test_a_kept_trace_follows_all_that_the_lambda_reads():
    global OFFSET
    x, box, module = np.array([1], np.int8), [0], np
    for step, OFFSET in ((1, 0), (1.0, 0), (0.0, 0), (-0.0, 0), (np.int16(1), 0), (1, 5), (True, 5)):
        box[0] += 1
        for formula in (
            lambda v: v * step + OFFSET,  # noqa: B023
            lambda v, k=step: module.sign(1 / (v * k)),
            lambda v: v + box[0],
        ):
            with np.errstate(divide="ignore"):
                np.testing.assert_array_equal(up.copy(up.map(formula, x)), formula(x), strict=True)
    draws = {
        up.copy(
            up.map(
                lambda v: v * np.random.random(),
                x,
            ),
            device="check",
        )[0]
        for _ in range(3)
    }
    assert len(draws) == 3
