"""The Python surface of release 0.1. Every later version must pass this file UNEDITED: a change that needs an edit here
breaks users' programs. Pin what a later release adds in a new file."""

import numpy as np
import pytest

import upsweep as up

X = np.array([3, 1, 4, 1, 5, 2], np.int32)
GRID = X.reshape(2, 3)
MASK = np.array([1, 0, 0, 2, 1, 0])
KEYS = np.array([7, 7, 8, 8, 8, 7])
OFFSETS = [0, 2, 2, 6]
INDICES = [2, 0, 2, 9, -1, 1]


def plain(result):
    """Tuples stay tuples, and arrays become lists."""
    return tuple(plain(part) for part in result) if isinstance(result, tuple) else np.asarray(result).tolist()


def slots():
    return np.array([10, 20, 30, 40], np.int32)


def test_scan():
    assert plain(up.scan(GRID)) == [3, 4, 8, 9, 14, 16]
    assert plain(up.scan(x=X, op="max")) == [3, 3, 4, 4, 5, 5]
    assert plain(up.scan(GRID, exclusive=True, reverse=True, init=10, axis=-1)) == [[15, 14, 10], [17, 12, 10]]
    assert plain(up.scan(X, offsets=[1, 3, 5])) == [3, 1, 5, 1, 6, 2]
    assert plain(up.scan(X, keys=KEYS)) == [3, 4, 4, 5, 10, 2]


def test_reductions():
    names = ["add", "mul", "min", "max", "and", "or", "xor"]
    assert [up.reduce(X, name) for name in names] == [16, 120, 1, 5, 0, 7, 0]
    assert up.reduce([0.0, 0.0], "logaddexp") == pytest.approx(0.693147)
    assert plain(up.reduce(x=GRID, op="add", init=10, axis=0)) == [14, 16, 16]
    assert plain(up.reduce(X.reshape(3, 2), offsets=[0, 1, 3])) == [[3, 1], [9, 3]]
    for reduction, whole, by_row, by_offsets in [
        (up.count_nonzero, 3, [1, 2], [1, 0, 2]),
        (up.popcount, 3, [1, 2], [1, 0, 2]),
        (up.any, True, [True, True], [True, False, True]),
        (up.all, False, [False, False], [False, True, False]),
        (up.argmin, 1, [1, 2], [1, -1, 2]),
        (up.argmax, 3, [0, 0], [0, -1, 3]),
    ]:
        assert reduction(x=MASK) == whole
        assert plain(reduction(MASK.reshape(2, 3), axis=1)) == by_row
        assert plain(reduction(MASK, offsets=OFFSETS)) == by_offsets


def test_compactions():
    assert plain(up.select(x=X, keep=MASK)) == [3, 1, 5]
    assert plain(up.select(X, lambda v: v > 2, capacity=2)) == ([3, 4], 3)
    assert plain(up.nonzero(x=MASK)) == [0, 3, 4]
    assert plain(up.nonzero(MASK, capacity=2)) == ([0, 3], 3)
    assert plain(up.partition(x=X, keep=MASK)) == ([3, 1, 5, 1, 4, 2], 3)


def test_histograms():
    assert plain(up.bincount(x=GRID, bins=3, axis=1)) == [[0, 1, 0], [0, 1, 1]]
    assert plain(up.bincount(X, 4, weights=KEYS, deterministic=True, accumulate=True, out=slots())) == [10, 35, 37, 47]
    assert plain(up.histogram(x=GRID, bins=2, range=(1, 5), axis=1)) == [[1, 2], [2, 1]]
    sums = up.histogram(X, [0, 2, 3, 4, 5], weights=KEYS, deterministic=True, accumulate=True, out=slots())
    assert plain(sums) == [25, 27, 37, 56]


def test_sorts():
    assert plain(up.sort(keys=KEYS, values=X)) == ([7, 7, 7, 8, 8, 8], [3, 1, 2, 4, 1, 5])
    assert plain(up.sort(GRID, descending=True, bits=(0, 2), axis=1)) == [[3, 1, 4], [2, 1, 5]]
    assert plain(up.sort(X, offsets=OFFSETS)) == [1, 3, 1, 2, 4, 5]
    assert plain(up.argsort(keys=GRID, descending=True, bits=(0, 2), axis=1)) == [[0, 1, 2], [2, 0, 1]]
    assert plain(up.argsort(X, offsets=OFFSETS)) == [1, 0, 3, 5, 2, 4]
    assert plain(up.top_k(x=X, k=2)) == ([5, 4], [4, 2])
    assert plain(up.top_k(GRID, 1, largest=False, axis=1)) == ([[1], [1]], [[1], [0]])


def test_runs():
    assert plain(up.reduce_by_key(KEYS, X)) == ([7, 8, 7], [4, 10, 2])
    assert plain(up.reduce_by_key(keys=KEYS, values=X, op="max", capacity=2)) == ([7, 8], [3, 5], 3)
    assert plain(up.run_lengths(x=KEYS)) == ([7, 8, 7], [2, 3, 1])
    assert plain(up.run_lengths(KEYS, capacity=2)) == ([7, 8], [2, 3], 3)
    assert plain(up.unique(x=X)) == [1, 2, 3, 4, 5]
    assert plain(up.unique(X, capacity=2)) == ([1, 2], 5)
    assert plain(up.searchsorted(sorted=OFFSETS, queries=[2, 7], side="left")) == [1, 4]
    assert plain(up.searchsorted(OFFSETS, [2, 7], "right")) == [3, 4]
    assert plain(up.repeat([1, 2], 2)) == [1, 1, 2, 2]
    assert plain(up.repeat(values=X, counts=MASK, capacity=2)) == ([3, 1], 4)


def test_moves():
    assert plain(up.scatter(values=X, indices=INDICES, out=slots())) == [1, 2, 4, 40]
    assert plain(up.scatter(X, INDICES, slots(), op="add", bounds="drop", deterministic=True)) == [11, 22, 37, 40]
    assert plain(up.scatter(X[:2], [3, 0], slots(), unique=True)) == [1, 20, 30, 3]
    assert plain(up.gather(X, INDICES)) == [4, 3, 4, 0, 0, 1]
    assert plain(up.gather(values=GRID, indices=[1, 2], fill=-1, bounds="drop")) == [[1, 5, 2], [-1, -1, -1]]
    assert plain(up.copy(x=(range(2), [5, 6]))) == ([0, 1], [5, 6])


SCANS = ["one_group", "chained", "reduce_then_scan"]
REDUCTIONS = ["tree", "atomic"]
HISTOGRAMS = ["private_copies", "global_atomics", "lane_per_bin"]
SORTS = ["chained", "reduce_then_scan"]
Y = np.array([2, 0, 2])


@pytest.mark.parametrize(
    ("operation", "arguments", "expected", "strategies"),
    [
        (up.scan, [Y], [2, 2, 4], SCANS),
        (up.reduce, [Y], 4, REDUCTIONS),
        (up.count_nonzero, [Y], 2, REDUCTIONS),
        (up.popcount, [Y], 2, REDUCTIONS),
        (up.any, [Y], True, REDUCTIONS),
        (up.all, [Y], False, REDUCTIONS),
        (up.argmin, [Y], 1, ["tree"]),
        (up.argmax, [Y], 0, ["tree"]),
        (up.select, [Y, Y], [2, 2], SCANS),
        (up.nonzero, [Y], [0, 2], SCANS),
        (up.partition, [Y, Y], ([2, 2, 0], 2), SCANS),
        (up.bincount, [Y, 3], [1, 0, 2], HISTOGRAMS),
        (up.histogram, [Y, 2, (0, 2)], [1, 2], HISTOGRAMS),
        (up.sort, [Y], [0, 2, 2], SORTS),
        (up.argsort, [Y], [1, 0, 2], SORTS),
        (up.top_k, [Y, 1], ([2], [0]), []),
        (up.reduce_by_key, [Y, Y], ([2, 0, 2], [2, 0, 2]), SCANS),
        (up.run_lengths, [Y], ([2, 0, 2], [1, 1, 1]), SCANS),
        (up.unique, [Y], [0, 2], SCANS),
        (up.searchsorted, [[0, 1, 5], Y], [2, 0, 2], []),
        (up.repeat, [Y, Y], [2, 2, 2, 2], SCANS),
        (up.gather, [Y, Y], [2, 2, 2], []),
        (up.copy, [Y], [2, 0, 2], []),
    ],
)
def test_what_every_operation_takes(operation, arguments, expected, strategies):
    assert plain(operation(*arguments, out=None, length=3, device="cpu", stream=None, strategy=None)) == expected
    for strategy in strategies:
        keys = [Y.astype(np.uint8)] if strategies is SORTS or operation is up.unique else arguments
        assert plain(operation(*keys, device="check", strategy=strategy)) == expected


def test_out_length_and_scatters_strategies():
    out = slots()
    assert up.scan(X[:4], out=out) is out
    assert plain(out) == [3, 4, 8, 9]
    kept, count = up.select(X, MASK, capacity=6)
    assert up.reduce(kept, length=count) == 9
    for strategy in ("direct", "by_window"):
        result = up.scatter(X, INDICES, slots(), length=2, device="cpu", stream=None, strategy=strategy)
        assert plain(result) == [1, 20, 3, 40]


def test_types_of_results():
    for given, summed in {"bool": "int64", "int8": "int64", "uint16": "uint64", "float16": "float16"}.items():
        assert up.reduce(X.astype(given)).dtype == summed
    assert type(up.scan(X)) is np.ndarray
    assert type(up.reduce(X, "max")) is np.int32
    assert up.scan(X, dtype=np.uint8).dtype == up.reduce(X, dtype="uint8").dtype == np.uint8
    assert up.bincount(X, 3, dtype=np.int32).dtype == up.histogram(X, [0, 9], dtype=np.int32).dtype == np.int32
    assert up.bincount(X, 3).dtype == up.argsort(X).dtype == up.argmax(X).dtype == up.nonzero(X).dtype == np.int64
    assert up.any(X).dtype == bool


def test_lambdas():
    view = up.map(lambda i, table, k: k * table[i], [0, 2, 2], [1.5, 0, 10], 2)
    assert isinstance(view, up.View)
    assert (view.shape, plain(up.copy(view))) == ((3,), [3, 20, 20])
    last = up.monoid(combine=lambda a, b: up.where(b != 0, b, a), identity=0, commutative=False)
    assert isinstance(last, up.Monoid)
    assert plain(up.scan(MASK, last)) == [1, 1, 1, 2, 1, 1]
    doubled_total = up.prepare(lambda x: up.reduce(up.map(lambda v: 2 * v, x)))
    assert (doubled_total(X), doubled_total(X[:2])) == (32, 8)


@pytest.mark.parametrize(
    ("function", "value", "expected"),
    [
        (lambda v: (v + 1, 1 - v, v * 2, v / 2, v // 2, v % 2, v**2, -v), -7, (-6, 8, -14, -3.5, -4, 1, 49, 7)),
        (lambda v: (v & 6, v | 1, v ^ 5, ~v, v << 1, v >> 2, up.bitwise_count(v)), 12, (4, 13, 9, -13, 24, 3, 2)),
        (lambda v: (v < 2, v <= 2, v == 2, v != 2, v >= 2, v > 2), 2, (0, 1, 1, 0, 1, 0)),
        (lambda v: (up.abs(v), up.ceil(v), up.floor(v), up.rint(v), up.trunc(v)), -2.75, (2.75, -2, -3, -3, -2)),
        (lambda v: (up.sign(v), up.clip(v, -1, 1), up.cast(v, np.int8), np.abs(v)), -2.75, (-1, -1, -2, 2.75)),
        (lambda v: (up.minimum(v, 1), up.maximum(v, 1), up.power(v, 2), up.sqrt(v)), 4.0, (1, 4, 16, 2)),
        (lambda v: (up.isfinite(v), up.isinf(v), up.isnan(v)), np.inf, (0, 1, 0)),
        (lambda v: (up.exp(v), up.expm1(v), up.log1p(v), up.logaddexp(v, v)), 1.0, (2.7183, 1.7183, 0.6931, 1.6931)),
        (lambda v: (up.log(v), up.log2(v), up.log10(v)), 8.0, (2.0794, 3, 0.9031)),
        (lambda v: (up.sin(v), up.cos(v), up.tan(v), up.tanh(v)), 1.0, (0.8415, 0.5403, 1.5574, 0.7616)),
    ],
)
def test_what_a_lambda_may_call(function, value, expected):
    assert tuple(float(field[0]) for field in up.copy(up.map(function, [value]))) == pytest.approx(expected, abs=1e-4)


def test_devices():
    assert isinstance(up.__version__, str)
    assert {"cpu", "check"} <= set(up.devices())
    assert plain(up.unique(KEYS)) == [7, 8]
    up.synchronize()
    up.free_scratch(stream=None)
    assert up.scratch_bytes() == up.scratch_bytes(stream=None) == 0


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda: up.select(X, [1, 0])),
        (ValueError, lambda: up.reduce(X, offsets=[0, 9])),
        (ValueError, lambda: up.scan(X, device="gpu")),
        (TypeError, lambda: up.scan(X / 2, "xor")),
        (TypeError, lambda: up.select(X, lambda v: v > 1 and v < 4)),
        (IndexError, lambda: up.gather(X, [6], bounds="raise")),
        (IndexError, lambda: up.scatter([1], [-1], slots(), bounds="raise")),
        (MemoryError, lambda: up.bincount(X, 2**50)),
        (RuntimeError, lambda: up.scan(X, device="cuda:99")),
        (RuntimeError, lambda: up.scan(X, device="vulkan:99")),
    ],
)
def test_errors(error, call):
    with pytest.raises(error, match=None if error is MemoryError else "\nFix: "):
        call()
    assert up.reduce(X) == 16
