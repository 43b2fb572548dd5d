"""torch.compile and torch.export, on functions that call Upsweep with lambdas."""

import io
import math
import runpy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest
from conftest import framework

import upsweep as up

torch = framework("torch")
testing = framework("torch._dynamo.testing")


class Step(NamedTuple):
    gate: Any
    state: Any


AFFINE = up.monoid(lambda f, g: (f[0] * g[0], g[0] * f[1] + g[1]), (1.0, 0.0))
SCALE = 2.0


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def floats(*shape, seed=0):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float32) - 0.25


def integers(length):
    return torch.arange(length) * 7 % 5


def expect_same(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, tuple):
        for a, b in zip(actual, expected, strict=True):
            expect_same(a, b)
    else:
        torch.testing.assert_close(actual, expected, equal_nan=True)


def compiled(function, fullgraph=True, **options):
    return torch.compile(function, backend="aot_eager", fullgraph=fullgraph, **options)


def counted(function, backend="aot_eager", **options):
    counter = testing.CompileCounterWithBackend(backend)
    return torch.compile(function, backend=counter, fullgraph=True, **options), counter


def selective_scan(u, dt, A, B, C):
    steps = up.map(lambda u, dt, a, b: (up.exp(dt * a), dt * u * b), u, dt, A, B)
    states = up.scanned(steps, AFFINE, axis=1)
    return up.reduce(up.map(lambda state, c: state[1] * c, states, C), axis=3)


def scan_inputs(time):
    shapes = [(2, time, 3, 1), (2, time, 3, 1), (3, 4), (2, time, 1, 4), (2, time, 1, 4)]
    return [floats(*shape, seed=i).requires_grad_() for i, shape in enumerate(shapes)]


def layer_norm(x):
    n = x.shape[-1]
    centred = up.map(lambda v, total, n: v - total / n, x, up.reduced(x, axis=-1), n)
    squares = up.reduced(up.map(lambda c: c * c, centred), axis=-1)
    return up.copy(up.map(lambda c, q, n: c * up.rsqrt(q / n), centred, squares, n))


def expect_same_gradients(actual, expected, inputs):
    expect_same(actual, expected)
    weights = floats(*expected.shape, seed=9)
    expect_same(*(torch.autograd.grad(each, inputs, weights) for each in (actual, expected)))


def operators(v, i):
    total = sum([v, 1, i])
    total += 2
    total *= v
    arithmetic = (total, 1 - v, 3 / v, v // 0.25, 7 % (i + 1), (-2) ** i, v**2, -v, +v, abs(v), *divmod(i, 3))
    bits = (~i, i & 3, 4 | i, i ^ 1, 1 << i, i >> 1, True & (i > 1))
    return arithmetic, bits, (i == 2, i != 2, v < 0, v >= 0, i >= 3), (v * math.inf, v + math.nan, 1 / (v * -0.0))


def functions(v, i):
    of_floats = (up.exp(v), up.abs(v), up.floor(v), up.clip(v, None, 0.5), up.maximum(v, 0), up.fma(v, v, 1))
    others = (up.sigmoid(v), up.arctan2(v, 2), up.isnan(v), up.leading_zeros(i), v * up.sqrt(4.0))
    return of_floats, others, up.where(v > 0, (v, i), (0, -1))


def casts(v, i):
    spellings = (torch.float16, "int8", np.float64, np.dtype("i2"), float, bool)
    return (*[up.cast(v * 9, dtype) for dtype in spellings], up.bitcast(v, dtype=torch.int32), up.cast(1, "uint8"))


def complex_parts(v, i):
    z = v + i * 1j
    return z.conj() * z.real, z.imag, abs(z)


def flow(v, i):
    up.trap_if(i > 99, "{} is large", i)
    halved = up.loop(lambda s: s.gate > 1, lambda s: Step(s.gate // 2, s.state + v), Step(i, 0))
    counted = up.loop(lambda s: s[0] < 3, lambda s: (s[0] + 1, s[1] * v), (0, up.cast(1, "float32")))
    low, high = up.cond(v > 0, lambda: (up.sqrt(v), 1), lambda: (0.0, up.cond(i > 2, lambda: i, lambda: 2)))
    return halved, counted[1], low + high


@pytest.mark.parametrize("function", [operators, functions, casts, complex_parts, flow])
def test_what_lambdas_do(function):
    def run(x, i):
        return up.copy(up.map(function, x, i))

    expect_same(compiled(run)(floats(6), integers(6)), run(floats(6), integers(6)))


def tables(x, i):
    def look_up(i, grid, pair):
        rows, columns = grid.shape
        return grid[i, 1] + grid[i % rows][columns - 1] + grid[0].shape[0] + grid.size + pair[0][i] * pair[1][i]

    return up.copy(up.map(look_up, i, x.reshape(2, 3), (x, up.map(up.exp, x))))


def monoids(x, i):
    compose = up.monoid(lambda f, g: Step(f.gate * g.gate, g.gate * f.state + g.state), (1.0, 0.0))
    capped = up.monoid(lambda a, b, cap: up.minimum(a + b, cap), 0, arguments=(6,))
    by_key = up.reduce_by_key(i // 3, values=(x, x), op=AFFINE, capacity=6)
    return up.scan(Step(x, x), compose), up.scan(i, capped), up.reduce(by_key[1], AFFINE, length=by_key[2])


def predicates(x, i):
    kept, count = up.select(Step(x, i), lambda s: s.gate > s.state - 2, capacity=6)
    total = up.reduce(up.selected(x, keep=lambda v: v > 0))
    return up.reduce(kept, length=count), count, total, up.partition(i, lambda v: v % 2 == 0)


def keywords(x, i):
    totals = up.reduce(up.gathered(x, i), offsets=[0, 2, 6]), up.scan(i, "max", init=3, dtype=torch.int32)
    grid = x.reshape(2, 3)
    ramp = up.copy(up.map(lambda v, k: v * k, x, range(6)), device=x.device)
    return totals, ramp, up.sort(i, Step(x, i)), up.top_k(x, 2), up.argmax(grid, axis=1), up.softmax(grid, 1)


def shapes(x, i):
    view = up.map(lambda a, b: a + b, x[:, None], i[:4])
    assert up.selected(x, i > 1).shape == (None,)
    return up.scan(view).reshape(view.shape)


def stores(x, i):
    def place(i, v, sums, counts, copies, position):
        up.atomic(counts, i, 1)
        up.cond(v > 0, lambda: up.atomic(sums, i, v, op="max"), lambda: v)
        copies[position] += v

    sums, counts, copies = torch.zeros(5), torch.zeros(5, dtype=torch.int32), torch.ones(6)
    up.for_each(place, i, x, sums, counts, copies, torch.arange(6))
    return sums, counts, copies, up.scatter(x, i, torch.zeros(5), op="add")


@up.prepare
def prepared(x, i):
    return up.reduce(up.map(lambda v, k: v * k, x, i)) + 1


@pytest.mark.parametrize("function", [tables, monoids, predicates, keywords, shapes, stores, prepared])
def test_operations(function):
    expect_same(compiled(function)(floats(6), integers(6)), function(floats(6), integers(6)))


def test_an_input_is_written_in_place():
    x, out = floats(6), torch.zeros(6)
    compiled(lambda x, out: up.scan(up.map(lambda v: v * 2, x), out=out))(x, out)
    expect_same(out, (x * 2).cumsum(0))


def test_a_view_that_is_read_twice_is_written_once():
    def doubled(x):
        for _ in range(24):
            x = up.map(lambda a, b: a + b, x, x)
        return up.copy(x)

    expect_same(compiled(doubled)(floats(3)), floats(3) * 2**24)


@pytest.mark.parametrize("dynamic", [None, True])
def test_a_change_to_what_a_lambda_captures_is_seen(dynamic, monkeypatch):
    offset, function = 1, up.exp
    run = compiled(lambda x: up.copy(up.map(lambda v: function(v) * SCALE + offset, x)), dynamic=dynamic)
    x = floats(4)
    expect_same(run(x), x.exp() * 2 + 1)
    for offset in (2, 3):
        expect_same(run(x), x.exp() * 2 + offset)
    for scale in (5.0, 7.0):
        monkeypatch.setitem(globals(), "SCALE", scale)
        expect_same(run(x), x.exp() * scale + 3)
    function = up.sin
    expect_same(run(x), x.sin() * 7 + 3)


def test_numbers_among_the_arguments_compile_nothing():
    run, counter = counted(lambda x, k, scale: up.copy(up.map(lambda v, k, s: v * s + k, x, k, scale)), dynamic=True)
    x = floats(4)
    for k, scale in [(2, 0.1), (3, 0.7), (-9, 1e30)]:
        expect_same(run(x, k, scale), x * scale + k)
    assert counter.frame_count == 1


@pytest.mark.parametrize(
    ("function", "inputs_of"), [(selective_scan, scan_inputs), (layer_norm, lambda n: [floats(3, n).requires_grad_()])]
)
def test_inductor_compiles_once_for_all_lengths(function, inputs_of):
    run, counter = counted(function, "inductor", dynamic=True)
    compilations = []
    for length in (7, 11):
        inputs = inputs_of(length)
        expect_same_gradients(run(*inputs), function(*inputs), inputs)
        compilations.append(counter.frame_count)
    assert compilations[0] == compilations[1]


@pytest.mark.parametrize("name", ["min_gru", "mamba", "graph_attention"])
def test_the_examples_compile_into_one_graph(name):
    example = runpy.run_path(str(Path(__file__).resolve().parents[2] / f"examples/{name}.py"))
    graph = integers(9), torch.tensor([0, 0, 0, 1, 3, 3, 4, 4, 4]), torch.tensor([0, 3, 4, 4, 6, 9])
    layer, inputs = {
        "min_gru": lambda: (example["Recaller"](), [floats(3, 7, 2)]),
        "mamba": lambda: (example["Mamba"](2), [floats(3, 7, 2)]),
        "graph_attention": lambda: (example["GraphAttention"](3, 2, 4), [floats(5, 3), *graph]),
    }[name]()
    expect_same_gradients(compiled(layer, dynamic=True)(*inputs), layer(*inputs), list(layer.parameters()))


def test_transforms_inside_a_compiled_function():
    gradients = torch.vmap(torch.func.grad(lambda x: up.reduce(up.map(lambda v: v * v, x), "mul")))
    expect_same(compiled(gradients)(floats(3, 4)), gradients(floats(3, 4)))


def test_lengths_that_change_may_be_keywords_and_arguments():
    def run(x):
        n = x.shape[0]
        kept, count = up.select(x, lambda v: v > 0, capacity=n)
        scaled = up.map(lambda v, t, k: v * k / t.shape[0], x, x, n**-0.5)
        return up.reduce(kept, length=count) + up.top_k(scaled, n - 1)[0].sum() + up.repeat(x, 2).sum()

    function, counter = counted(run, dynamic=True)
    compilations = []
    for x in (floats(5).requires_grad_(), floats(9).requires_grad_()):
        expect_same_gradients(function(x), run(x), [x])
        compilations.append(counter.frame_count)
    assert compilations[0] == compilations[1]


@pytest.mark.parametrize("shape", [(4,), (2, 4), (2, 1, 4), (8,)])
def test_a_parameter_as_init_beside_dynamic_lengths(shape):
    first, gates = torch.nn.Parameter(floats(*shape)), floats(2, 5, 4).requires_grad_()

    def run(gates):
        return up.linear_recurrence(gates, gates, axis=1, init=first)

    expect_same_gradients(compiled(run, dynamic=True)(gates), run(gates), [gates, first])


@pytest.mark.parametrize(
    "function",
    [
        lambda x, k: up.copy(up.map(lambda v, k: v * 2**-k + 10 ** (k * 9) * v / k, x, k)),
        lambda x, k: up.softmax(x.reshape(2, 1, 3, 1), axis=k),
        lambda x, k: up.reduce(x, offsets=[0, k, x.shape[0]]) + up.reduce(x, length=k),
    ],
)
def test_integers_keep_their_meaning_once_they_are_dynamic(function):
    run = compiled(function)
    for k in (1, 2, 3):
        expect_same(run(floats(6), k), function(floats(6), k))


def test_gradients_through_lengths_that_depend_on_the_data():
    def run(x, keys):
        return up.top_k(up.reduce_by_key(keys, x, "mul")[1], 3)[0]

    x = floats(9).requires_grad_()
    expect_same_gradients(compiled(run)(x, torch.arange(9) // 2), run(x, torch.arange(9) // 2), [x])


def test_a_checkpoint_may_hold_lambdas():
    checkpoint = framework("torch.utils.checkpoint").checkpoint
    inputs = scan_inputs(5)
    run = compiled(lambda *inputs: checkpoint(selective_scan, *inputs, use_reentrant=False))
    expect_same_gradients(run(*inputs), selective_scan(*inputs), inputs)


@pytest.mark.filterwarnings("error:.*side effects")
@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_is_saved_and_loaded(strict):
    class Layer(torch.nn.Module):
        def forward(self, u, dt, A, B, C):
            return layer_norm(selective_scan(u, dt, A, B, C))

    time = {1: torch.export.Dim("time")}
    inputs = tuple(each.detach() for each in scan_inputs(5))
    program = torch.export.export(Layer(), inputs, dynamic_shapes=(time, time, None, time, time), strict=strict)
    torch.export.save(program, file := io.BytesIO())
    file.seek(0)
    inputs = [each.detach() for each in scan_inputs(9)]
    expect_same(torch.export.load(file).module()(*inputs), Layer()(*inputs))


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


OF_A_DYNAMIC_LENGTH = {
    "length": lambda x: up.reduce(x, length=x.shape[0] - 1),
    "offsets": lambda x: up.reduce(x, offsets=[0, 2, x.shape[0] - 1]),
    "float": lambda x: up.copy(up.map(lambda scale, v: v * scale, x.shape[0] ** -0.5, x)),
    "list": lambda x: up.isin((x * 9).long(), [1, x.shape[0]]),
    "value": lambda x: up.group_by((x > 0).long(), x.shape[0], capacity=1),
    "vmap": lambda x: torch.vmap(lambda row: up.scan(row))(x),
}


@pytest.mark.parametrize("name", OF_A_DYNAMIC_LENGTH)
def test_one_graph_serves_for_what_follows_from_a_length(name):
    function, counter = counted(eager := OF_A_DYNAMIC_LENGTH[name], dynamic=True)
    shapes = [{0: torch.export.Dim.DYNAMIC}]
    exported = [
        torch.export.export(Calling(eager), (floats(6, 3),), dynamic_shapes=shapes, strict=strict).module()
        for strict in (False, True)
    ]
    for x in (floats(7, 3), floats(9, 3)):
        for each in (function, *exported):
            expect_same(each(x), eager(x))
    assert counter.frame_count == 1


def test_an_exported_gate_may_follow_from_a_length():
    layer = Calling(lambda x: up.linear_recurrence(1 / x.shape[0], x))
    exported = torch.export.export(layer, (floats(6),), dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}], strict=False)
    expect_same(exported.module()(floats(9)), layer(floats(9)))


def test_a_view_outlives_its_graph():
    def steps(x):
        first = up.map(lambda v: Step(v, v + 1), x)
        torch._dynamo.graph_break()
        return up.scan(first, AFFINE), first, up.scanned(first, AFFINE), up.map(lambda s: s.state, first)

    x = floats(5)
    expected, (total, first, scanned, states) = steps(x)[0], compiled(steps, fullgraph=False)(x)
    expect_same(total, expected)
    assert isinstance(scanned, up.View)
    expect_same(up.copy(scanned), expected)
    expect_same(up.copy(first), Step(x, x + 1))
    assert states.shape == (5,)
    expect_same(up.copy(states), x + 1)


OUTSIDE = up.map(lambda v: v + 1, torch.arange(5.0))
UNSUPPORTED = {
    "made outside it": lambda x: up.scan(up.map(lambda a, b: a * b, x, OUTSIDE)),
    "call up.exp and the like": lambda x: up.scan(up.map(lambda v: np.exp(v), x)),
    "for a NumPy scalar": lambda x: up.scan(up.map(lambda v: v * np.float64(2), x)),
    "gives Upsweep a ndarray": lambda x: up.gather(x, np.array([2, 0])),
    "no tensor": lambda x: x + torch.from_numpy(up.scan([1, 2, 3, 4, 5])),
}


@pytest.mark.parametrize("words", UNSUPPORTED)
def test_what_no_graph_can_hold_runs_eagerly(words):
    function, x = UNSUPPORTED[words], floats(5)
    with pytest.raises(Exception, match=words):
        compiled(function)(x)
    torch.compiler.reset()
    expect_same(compiled(function, fullgraph=False)(x), function(x))
    torch.compiler.reset()
    expect_same_gradients(compiled(function, fullgraph=False)(x.requires_grad_()), function(x), [x])


@pytest.mark.parametrize("fullgraph", [False, True])
def test_a_result_whose_length_depends_on_the_data(fullgraph):
    run = compiled(lambda x: up.select(x, lambda v: v > 0) * 2, fullgraph)
    for x in (floats(9), -floats(9)):
        expect_same(run(x), x[x > 0] * 2)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda v: v if v > 0 else 0, "Fix: use up.where"),
        (lambda v: v << 1, "shift_left does not take float32"),
        (lambda v: up.cast(v, "text"), "Upsweep has no type text"),
    ],
)
@pytest.mark.parametrize("fullgraph", [False, True])
def test_a_mistake_has_its_eager_message(mistake, words, fullgraph):
    with pytest.raises(Exception, match=words):
        compiled(lambda x: up.copy(up.map(mistake, x)), fullgraph)(floats(3))
