"""Every operation against NumPy, over types, shapes, strides and edge values, in each library."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import upsweep as up

TYPES = ["bool", "int8", "uint16", "int32", "uint64", "float16", "float32", "float64"]
UFUNCS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum, "xor": np.bitwise_xor}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@st.composite
def arrays(draw, home, types=TYPES, min_side=0, min_dims=0):
    """An array on the host and the same in `home`, often transposed, with steps and an offset."""
    dtype = np.dtype(draw(st.sampled_from(types)))
    shape = draw(npst.array_shapes(min_dims=min_dims, max_dims=3, min_side=min_side, max_side=6))
    # Sums and products of these are exact in any order.
    elements = st.sampled_from([0, 1, -1, 1, -1, np.inf, -np.inf, np.nan]) if dtype.kind == "f" else None
    steps = [draw(st.sampled_from([1, 1, 2] if home.name == "torch" else [1, 1, 2, -1, -2])) for _ in shape]
    whole = draw(
        npst.arrays(dtype, [side * abs(step) + 1 for side, step in zip(shape, steps, strict=True)], elements=elements)
    )
    order = tuple(draw(st.permutations(range(len(shape)))))

    def view(array):
        array = array[(*(slice(1, None) for _ in steps), ...)][(*(slice(None, None, step) for step in steps), ...)]
        return array.permute(order) if hasattr(array, "permute") else array.transpose(order)

    return view(whole), view(home.put(whole))


def axes(x):
    return st.none() | st.integers(-x.ndim, x.ndim - 1) if x.ndim else st.none()


def ops(x):
    return st.sampled_from([op for op in UFUNCS if op != "xor" or x.dtype.kind != "f"])


def identity(op, dtype):
    if op not in ("min", "max"):
        return int(op == "mul")
    ends = {"f": lambda: (-np.inf, np.inf), "b": lambda: (False, True)}.get(
        dtype.kind, lambda: (np.iinfo(dtype).min, np.iinfo(dtype).max)
    )
    return ends()[op == "min"]


@given(st.data())
def test_scan(home, data):
    x, there = data.draw(arrays(home))
    op, axis, reverse = data.draw(st.tuples(ops(x), axes(x), st.booleans()))
    x, along = (x.ravel(), 0) if axis is None else (x, axis)
    turn = (lambda array: np.flip(array, along)) if reverse else np.asarray
    home.expect(
        up.scan(there, op, axis=axis, reverse=reverse, **home.options), turn(UFUNCS[op].accumulate(turn(x), along))
    )


@given(st.data())
def test_reduce(home, data):
    x, there = data.draw(arrays(home))
    op, axis = data.draw(st.tuples(ops(x), axes(x)))
    expected = UFUNCS[op].reduce(x, axis, initial=identity(op, x.dtype))
    home.expect(up.reduce(there, op, axis=axis, **home.options), expected)


@given(st.data())
def test_segments(home, data):
    x, there = data.draw(arrays(home, ["int8", "float32"], min_dims=1))
    offsets = sorted(data.draw(st.lists(st.integers(0, len(x)), min_size=1, max_size=6)))
    totals, scanned = np.zeros((len(offsets) - 1, *x.shape[1:]), x.sum().dtype), x.astype(x.sum().dtype)
    for i in range(len(totals)):
        part = slice(offsets[i], offsets[i + 1])
        totals[i], scanned[part] = x[part].sum(0), x[part].cumsum(0)
    home.expect(up.reduce(there, offsets=home.put(offsets), **home.options), totals)
    home.expect(up.scan(there, offsets=offsets, **home.options), scanned)


@given(st.data())
def test_named_reductions(home, data):
    x, there = data.draw(arrays(home, min_side=1))
    name, axis = data.draw(st.tuples(st.sampled_from(["count_nonzero", "any", "all", "argmin", "argmax"]), axes(x)))
    home.expect(getattr(up, name)(there, axis=axis, **home.options), getattr(np, name)(x, axis=axis))


@given(st.data())
def test_select_nonzero_and_partition(home, data):
    x, there = data.draw(arrays(home, ["bool", "int32", "float16"]))
    flat = x.ravel()
    home.expect(up.select(there, lambda v: v > 0, **home.options), flat[flat > 0])
    home.expect(up.nonzero(there, **home.options), np.flatnonzero(x))
    items, count = up.partition(there, there, **home.options)
    home.expect(items, np.concatenate([flat[flat != 0], flat[flat == 0]]))
    home.expect(count, np.count_nonzero(x))


@given(st.data())
def test_histograms(home, data):
    x, there = data.draw(arrays(home, ["int8", "uint64", "float32"]))
    bins = data.draw(st.integers(1, 300))
    samples = x[~np.isnan(x)].astype(np.float64)
    home.expect(up.histogram(there, bins, (-1, 99.5), **home.options), np.histogram(samples, bins, (-1, 99.5))[0])
    if x.dtype.kind != "f":
        kept = samples[(samples >= 0) & (samples < bins)].astype(int)
        home.expect(up.bincount(there, bins, **home.options), np.bincount(kept, minlength=bins))


@given(st.data())
def test_gather_and_scatter(home, data):
    x, there = data.draw(arrays(home, ["int8", "float64"], min_side=1, min_dims=1))
    indices = np.array(data.draw(st.lists(st.integers(-1, len(x)), max_size=8)), int)
    good = (indices >= 0) & (indices < len(x))
    expected = np.full((len(indices), *x.shape[1:]), 7, x.dtype)
    expected[good] = x[indices[good]]
    gathered = up.gather(there, home.put(indices), fill=7, **home.options)
    home.expect(gathered, expected)

    x = x.copy()
    np.add.at(x, indices[good], expected[good])
    result = up.scatter(gathered, home.put(indices), there, op="add", **home.options)
    home.expect(result, x)
    assert (result is there) == (home.name != "jax")


def test_many_tiles(home):
    x = np.random.default_rng(1).integers(0, 9, (3, 700_001), np.int32)
    there = home.put(x)
    home.expect(up.scan(there, axis=1, dtype="int32", **home.options), x.cumsum(1, np.int32))
    if home.name != "torch":
        home.expect(up.scan(there[::-2, ::-1], axis=0, **home.options), x[::-2, ::-1].cumsum(0))
    home.expect(up.reduce(there.T, axis=1, **home.options), x.sum(0))
    home.expect(up.select(there, lambda v: v > 6, **home.options), x[x > 6])


def test_a_linear_recurrence_is_one_scan_of_pairs(home):
    a, b = np.random.default_rng(2).integers(-1, 2, (2, 4, 50)).astype(np.float32)
    expected = b.copy()
    for i in range(1, 50):
        expected[:, i] += a[:, i] * expected[:, i - 1]
    compose = up.monoid(lambda f, g: (f[0] * g[0], g[0] * f[1] + g[1]), (1.0, 0.0))
    products, states = up.scan((home.put(a), home.put(b)), compose, axis=1, **home.options)
    home.expect(products, a.cumprod(1))
    home.expect(states, expected)


def test_counts_stay_on_the_device(home):
    x = home.put(np.array([5, 0, 6, 7], np.int32))
    kept, count = up.select(x, x, capacity=2, **home.options)
    home.expect(count, 3)
    home.expect(up.reduce(kept, length=count, **home.options), 11)
    places, count = up.nonzero(x, capacity=4, **home.options)
    home.expect(up.scatter(1, places, home.put(np.zeros(4, int)), length=count, **home.options), [1, 0, 1, 1])
    home.expect(up.bincount(x, 8, length=2, **home.options), [1, 0, 0, 0, 0, 1, 0, 0])
