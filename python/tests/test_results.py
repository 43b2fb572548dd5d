"""Results as views, and the layers on top of them, against NumPy and serial loops."""

from itertools import pairwise

import numpy as np
import pytest
from conftest import HAS_GPU, framework
from test_shapes import DEVICES, TRIALS, Draw, same

import upsweep as up

affine = up.monoid(lambda f, g: (f[0] * g[0], g[0] * f[1] + g[1]), (1.0, 0.0))
random = np.random.default_rng(1)


def close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def recur(a, b, axis, h=0):
    a, b = (np.moveaxis(each, axis, 0) for each in np.broadcast_arrays(a, b))
    return np.stack([h := gate * h + step for gate, step in zip(a, b, strict=True)], axis)


def softmax(x, axis):
    shares = np.exp(x - x.max(axis, keepdims=True).astype(float))
    return shares / shares.sum(axis, keepdims=True)


def selective_scan(u, dt, a, b, c, **keywords):
    steps = up.map(lambda u, dt, a, b: (up.exp(dt * a), dt * u * b), u, dt, a, b)
    states = up.scanned(steps, affine, axis=1)
    return up.reduce(up.map(lambda state, c: state[1] * c, states, c), axis=3, **keywords)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("steps", "states"), [(70, 16), (9, 5)])
def test_a_state_space_layer_is_one_kernel(device, steps, states):
    u, dt = random.random((2, 2, steps, 6, 1), np.float32)
    a, (b, c) = -random.random((6, states), np.float32), random.random((2, 2, steps, 1, states), np.float32)
    close(selective_scan(u, dt, a, b, c, device=device), (recur(np.exp(dt * a), dt * u * b, 1) * c).sum(3))
    assert "in all: 1 kernel(s)" in up.explain(selective_scan, u, dt, a, b, c, device=device)


@pytest.mark.parametrize("device", DEVICES)
def test_views_of_any_layout_match_numpy(device):
    for seed in range(TRIALS if device == "check" else TRIALS // 4):
        draw = Draw(seed, device)
        x, axis, other = draw.x, draw.axis, draw.array(draw.shape)
        out = draw.array(draw.shape, writable=True)
        same(up.copy(up.map(np.add, up.scanned(x, axis=axis), other), out=out, **draw.on), x.cumsum(axis) + other)
        same(up.reduce(up.scanned(x, axis=axis), axis=0, **draw.on), x.cumsum(axis).sum(0))
        axes = (0, -1) if seed % 2 else axis
        same(up.copy(up.map(np.add, up.reduced(x, axis=axes), other), **draw.on), x.sum(axes, keepdims=True) + other)
        same(up.reduce(up.selected(x, up.map(lambda v: v > 0, other)), **draw.on), x[other > 0].sum())
        close(up.mean(x, axes, **draw.on), x.mean(axes) if x.size else x.sum(axes))


def test_any_operation_reads_a_selection(home):
    x = np.array([5, -1, 3, -2, 3, 8])
    kept = x[x > 0]
    view = up.selected(home.put(x), lambda v: v > 0)
    home.expect(up.copy(view, **home.options), kept)
    home.expect(up.sort(up.map(lambda v: -v, view), **home.options), np.sort(-kept))
    home.expect(up.copy(up.scanned(view), **home.options), kept.cumsum())
    home.expect(up.bincount(view, 9, weights=view, **home.options), np.bincount(kept, kept).astype(int))
    home.expect(up.mean(view, **home.options), kept.mean())


def test_a_selection_has_its_own_length():
    x, mask = np.array([5, -1, 3, -2, 3, 8]), np.array([1, 0, 1, 0, 0, 1], bool)
    view = up.selected(x, mask)
    assert up.reduce(up.map(np.multiply, view, [1, 10, 100])) == 835
    assert up.argmax(view) == 2
    assert up.all(up.map(lambda v: v > 0, view))
    same(up.reduce(view, offsets=[0, 1, 3]), np.array([5, 11]))
    same(up.gather(view, [2, 3], fill=-1), np.array([8, -1]))
    same(up.copy(up.gathered(np.arange(20).reshape(10, 2), view)), np.array([[10, 11], [6, 7], [16, 17]]))
    same(up.copy(up.map(lambda i, table: table[i], [2], view)), np.array([8]))
    same(up.copy((view, [1, 2, 3])), (x[mask], np.array([1, 2, 3])))
    same(up.scatter(view, up.selected(range(6), mask), np.zeros(6, int)), x * mask)
    same(up.scatter([1, 2, 3], view, np.zeros(6, int)), np.array([0, 0, 0, 2, 0, 1]))
    same(up.histogram(view, 2, (0, 10)), np.array([1, 2]))
    with pytest.raises(ValueError, match=r"\(3,\) and \(6,\).*selection"):
        up.reduce(up.map(np.add, view, x))


def test_results_end_at_a_length(home):
    kept, count = up.select(home.put([0.0, -1, 0, -1, 0, 0]), lambda v: v == 0, capacity=6, **home.options)
    ones = up.map(lambda v: v + 1, kept)
    home.expect(up.softmax(kept, length=count, **home.options)[:4], np.full(4, 0.25))
    home.expect(up.mean(ones, length=count, **home.options), 1.0)
    home.expect(up.linear_recurrence(2, ones, reverse=True, length=count, **home.options)[:4], [15.0, 7, 3, 1])
    shares = up.map(np.divide, up.scanned(ones, length=2), up.reduced(ones, length=2))
    home.expect(up.reduce(shares, **home.options), 1.5)
    home.expect(up.copy(up.selected(ones, ones, length=count), **home.options), np.ones(4))


def test_views_have_the_types_of_their_operations():
    x = np.array([200, 100], np.uint8)
    same(up.copy(up.scanned(x)), np.array([200, 300], np.uint64))
    same(up.copy(up.reduced((x, x), ("add", "max"))), (np.full(2, 300, np.uint64), np.full(2, 200, np.uint8)))
    same(up.copy(up.reduced(x, dtype=np.uint8)), np.full(2, 44, np.uint8))
    # The total is 2049 until it is rounded to 16 bits.
    halves = np.array([2048, 1], np.float16)
    same(up.copy(up.map(lambda v: up.cast(v, np.float32), up.scanned(halves))), np.full(2, 2048, np.float32))


@pytest.mark.parametrize("device", DEVICES)
def test_softmax_and_mean_of_segments(device):
    offsets = np.r_[0, np.minimum((random.pareto(0.7, 60)).astype(int), 5000).cumsum()]
    x = random.normal(0, 30, (offsets[-1], 2)).astype(np.float32)
    parts = [x[begin:end] for begin, end in pairwise(offsets)]
    expected = np.concatenate([softmax(part, 0) for part in parts if len(part)])
    close(up.softmax(x, offsets=offsets, device=device), expected)
    close(up.softmax(x[:, 0], offsets=offsets, device=device), expected[:, 0])
    close(up.mean(x, offsets=offsets, device=device), [part.sum(0) / max(len(part), 1) for part in parts], 1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_softmax_of_infinities_and_halves(device):
    inf, nan = np.inf, np.nan
    x = np.array([[0, -inf, 0], [-inf, -inf, -inf], [1, inf, 2], [nan, 1, 2], [6e4, 6e4, -6e4]], np.float16)
    expected = np.array([[0.5, 0, 0.5], *[[nan] * 3] * 3, [0.5, 0.5, 0]], np.float16)
    same(up.softmax(x, axis=1, device=device), expected)
    same(up.softmax(x.T, axis=0, device=device), expected.T)
    assert up.softmax(np.zeros((2, 0)), axis=1, device=device).shape == (2, 0)
    assert up.mean(np.full(3000, 6e4, np.float16), device=device) == np.float16(6e4)


@pytest.mark.parametrize("device", DEVICES)
def test_softmax_of_lines_that_start_anywhere(device):
    x = random.normal(0, 5, (5, 1003)).astype(np.float32)
    expected = softmax(x, 1)
    close(up.softmax(x, 1, out=x, device=device), expected)
    x = random.normal(0, 5, (2, 3, 4))
    expected = softmax(x, (0, 2))
    close(up.softmax(x, (0, 2), out=x, device=device), expected)


def test_the_layers_agree_with_pytorch():
    torch = framework("torch")
    x = torch.randn(7, 300, 8, device="cuda" if HAS_GPU else "cpu").bfloat16()
    for axis in range(3):
        torch.testing.assert_close(up.softmax(x, axis), x.softmax(axis))
        torch.testing.assert_close(up.mean(x, axis), x.mean(axis))


@pytest.mark.parametrize("device", DEVICES)
def test_linear_recurrence(device):
    a, b, h = random.random(8, np.float32), random.random((2, 150, 8), np.float32), random.random((2, 8), np.float32)
    close(up.linear_recurrence(a, b, 1, init=h, device=device), recur(a, b, 1, h))
    turns = np.exp(1j * a).astype(np.complex64)
    backwards = up.linear_recurrence(turns, b, 1, reverse=True, device=device)
    assert backwards.dtype == np.complex64
    close(backwards, recur(turns, b[:, ::-1], 1)[:, ::-1], 1e-4)


def test_linear_recurrence_at_its_edges():
    same(up.linear_recurrence(2, [1, 1, 1, 1], keys=[0, 0, 1, 1], init=1), np.array([3, 7, 3, 7]))
    same(up.linear_recurrence(0.5, [2.0, 2, 2], offsets=[0, 0, 1, 3], init=[0, 2, 4]), np.array([3.0, 4, 4]))
    # The gates multiply to far more than a float holds, while the state stays 0.
    same(up.linear_recurrence(4, np.r_[np.zeros(3000), 1.0])[-2:], np.array([0.0, 1]))
    resets = np.where(np.arange(3000) % 300 == 0, 0, 4).astype(np.float32)
    assert not up.linear_recurrence(resets, np.zeros(3000, np.float32)).any()
    # They multiply to 0 too, while the state stays infinite.
    same(up.linear_recurrence(-0.5, np.ones(3000), init=np.inf), np.tile([-np.inf, np.inf], 1500))
    assert np.isnan(up.linear_recurrence([1, np.nan, 0, 1], np.zeros(4))[1:]).all()
    ones = np.ones(4000, np.float16)
    close(up.linear_recurrence(0.9999, ones), recur(0.9999, ones.astype(float), 0), 1e-3)


def test_lines_of_any_length_are_normalised_in_place():
    for length in (5, 15, 16, 17, 31, 33, 255, 257, 300):
        x = np.random.default_rng(length).random((7, length), np.float32)
        expected = np.exp(x) / np.exp(x).sum(1, keepdims=True)
        close(up.softmax(x, axis=1, out=x, device="cpu"), expected, 1e-5)


@pytest.mark.parametrize("device", ["cpu", "check"])
def test_a_sum_of_exponentials_keeps_small_terms_and_infinities(device):
    inf = np.inf
    x = np.array([[0, -40, -41], [-inf, -inf, -inf], [inf, 1, inf], [-inf, 3, -inf], [1, np.nan, inf], [700, 700, 700]])
    with np.errstate(invalid="ignore"):
        expected, started = np.logaddexp.reduce(x, axis=1), np.logaddexp.reduce(x, axis=1, initial=-39)
    np.testing.assert_allclose(up.reduce(x, "logaddexp", axis=1, device=device), expected, 1e-14)
    np.testing.assert_allclose(up.reduce(x, "logaddexp", axis=1, init=[-39] * 6, device=device), started, 1e-14)
    assert up.reduce(x[0], "logaddexp", offsets=[0, 0, 1], device=device).tolist() == [-inf, 0]


def test_explain_writes_nothing_and_says_what_is_not_fused():
    x, out = np.arange(1000), np.zeros(1000, int)
    text = up.explain(lambda: up.copy(up.sort(up.scanned(x)), out=out))
    assert "scanned goes to scratch: sort reads it" in text
    assert "copy on cpu, with 0 B of scratch\n  kernel copy" in text
    assert "select on cpu" in up.explain(up.select, x, x > 5, out=out)
    assert not out.any()
    with pytest.raises(TypeError, match=r"up.explain\(up.copy, view\)"):
        up.explain(up.scanned(x))


def test_bad_results_are_refused_before_anything_is_written():
    x = np.ones((2, 3))
    with pytest.raises(ValueError, match="axis"):
        up.softmax(x, axis=2, out=x)
    with pytest.raises(ValueError, match="past the end"):
        up.softmax(x.ravel(), offsets=[0, 7])
    with pytest.raises(ValueError, match="mask"):
        up.reduce(up.selected(x, [True]))
    with pytest.raises(TypeError, match="real numbers"):
        up.softmax(x.astype(complex))
    assert (x == 1).all()


def test_an_argument_ends_a_map_even_if_the_lambda_ignores_it():
    x = np.array([3, 1, 2, 1])
    for counted in (up.selected(x, x > 1), up.scanned(x, length=2), up.gathered(x, up.selected(x, x > 1))):
        for each in (counted, up.map(lambda v: (v, -v), counted)):
            assert up.reduce(up.map(lambda _: 1, each)) == 2
            assert up.reduce(up.map(lambda _, k: 2 * k, each, 1.5)) == 6
    assert up.reduce(up.map(lambda _, v: v, up.scanned(x, length=2), x)) == 4
    assert [each.tolist() for each in up.group_by(up.selected(x, x < 3), np.int8(1))] == [[1, 2], [2, 1]]
    marks = np.zeros(1, np.int64)
    up.for_each(lambda _, table: up.atomic(table, 0, 1, "add"), up.selected(x, x > 1), marks)
    assert marks[0] == 2


def test_ignored_counts_must_agree():
    x = np.arange(4)
    with pytest.raises(ValueError, match="do not go together"):
        up.reduce(up.map(lambda a, b: b + 1, up.selected(x, x < 2), up.selected(x, x < 3)))


def test_a_record_is_a_table_in_its_unread_fields_too():
    x, indices = np.arange(1, 5), np.array([0, 1, 2, 2, 0])
    for table, total in (((x, x), 10), (up.scanned((x, x), length=3), 17), (up.selected((x, x), x != 2), 13)):
        assert up.reduce(up.map(lambda i, fields: fields[0][i], indices, table)) == total
    with pytest.raises(TypeError, match="length of a selected view"):
        up.map(lambda i, table: table[table.size - i], indices, up.selected(x, x > 1))
