"""Tables, loops and branches. A lambda that is given plain numbers and arrays is its own oracle."""

import bisect
import enum
import math
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from conftest import HAS_GPU, HAS_VULKAN
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import upsweep as up

SOURCE = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module", params=["check", "cpu"] + HAS_GPU * ["cuda"] + HAS_VULKAN * ["vulkan"])
def device(request):
    return request.param


class Padded:
    """An array that gives 0 outside itself, as a table does."""

    def __init__(self, array):
        self.array, self.shape = array, array.shape

    def __getitem__(self, index):
        indices = index if isinstance(index, tuple) else (index,)
        is_inside = all(0 <= i < length for i, length in zip(indices, self.shape, strict=True))
        return self.array[indices] if is_inside else self.array.dtype.type(0)


def lower_bound(query, keys):
    def halve(ends):
        middle = (ends[0] + ends[1]) // 2
        return up.where(keys[middle] < query, (middle + 1, ends[1]), (ends[0], middle))

    return up.loop(lambda ends: ends[0] < ends[1], halve, (0, keys.shape[0]))[0]


@given(st.lists(st.integers(-50, 50)), st.lists(st.integers(-60, 60), min_size=1))
def test_a_binary_search(device, keys, queries):
    keys = np.sort(np.array(keys, np.int32))
    found = up.copy(up.map(lower_bound, queries, keys), device=device)
    assert found.tolist() == [bisect.bisect_left(keys, query) for query in queries]


@given(npst.array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=4), st.booleans(), st.randoms())
def test_tables_of_any_rank_and_layout(device, shape, transposed, random):
    table = np.arange(1, math.prod(shape) + 1, dtype=np.int16).reshape(shape)
    table = table.T if transposed else table
    indices = tuple(np.array([random.randint(-1, 4) for _ in range(40)], np.int8) for _ in shape)
    actual = up.copy(up.map(lambda i, t: t[i] + 100 * t.size, indices, table), device=device)
    assert actual.tolist() == [Padded(table)[i] + 100 * table.size for i in zip(*indices, strict=True)]


def programs():
    """Expressions in x and the table t, whose loops end."""
    return st.recursive(
        st.sampled_from(["x", "x * 3 + 1", "x % t.shape[1]"]),
        lambda inner: st.one_of(
            st.builds("(({}) ^ t[({}) % 5 - 1, x & 3])".format, inner, inner),
            st.builds("up.cond(({}) & 2, lambda: {}, lambda: {})".format, inner, inner, inner),
            st.builds(
                "up.loop(lambda s: s[0] < ({}) % 4, lambda s: (s[0] + 1, (lambda x: {})(s[1] % 99)), (0, x))[1]".format,
                inner,
                inner,
            ),
        ),
        max_leaves=7,
    )


@given(programs())
def test_random_programs(device, text):
    function, table = eval(f"lambda x, t: t[0, 1] + ({text})"), np.arange(9).reshape(3, 3) * 37
    x = np.arange(-20, 50)
    assert up.copy(up.map(function, x, table), device=device).tolist() == [function(v, Padded(table)) for v in x]


def test_newton_keeps_the_type_that_its_step_gives(device):
    def root(v):
        return up.loop(lambda r: abs(r * r - v) > 1e-5 * v, lambda r: (r + v / r) / 2, 1.0)

    x = np.float32([0.25, 2, 1e6])
    np.testing.assert_allclose(up.copy(up.map(root, x), device=device), np.sqrt(x), rtol=1e-5, strict=True)


def test_a_monoid_takes_tables_and_scalars_that_change_for_free(device, capfd):
    x = np.random.default_rng(1).integers(1, 2, 5000, endpoint=True)
    for modulus in range(3, 14):
        products = np.outer(range(13), range(13))
        times = up.monoid(lambda a, b, t, m: t[a][b] % m, 1, arguments=(products, modulus))
        assert up.reduce(x, times, device=device) == pow(2, int((x == 2).sum()), modulus)
    assert capfd.readouterr().err == ""


def test_for_each_stores_and_counts(home):
    def place(i, x, grid, counts):
        up.cond(x > 0, lambda: grid.__setitem__((i // 3, i % 3), x))
        up.atomic(counts, x % 2, 1)

    x, grid, counts = map(home.put, (np.arange(-1, 8), np.zeros((2, 3)), np.zeros(2, np.int32)))
    if home.name == "jax":
        with pytest.raises(TypeError, match="cannot be changed in place"):
            up.for_each(place, range(9), x, grid, counts)
        return
    up.for_each(place, range(9), x, grid, counts, length=8, **home.options)
    home.expect(grid, [[0.0, 0, 1], [2, 3, 4]])
    home.expect(counts, np.int32([4, 4]))


def test_a_hash_table_is_filled_through_strides_and_probed(device):
    def first_slot(key, slots):
        return up.mul_high(key * 0x9E3779B97F4A7C15, slots.shape[0])

    def insert(key, slots):
        def is_taken(slot):
            found = up.atomic(slots, slot, (0, key), "cas")
            return (found != 0) & (found != key)

        up.loop(is_taken, lambda slot: (slot + 1) % slots.shape[0], first_slot(key, slots))

    def contains(key, slots):
        def is_other(slot):
            return (slots[slot] != 0) & (slots[slot] != key)

        return slots[up.loop(is_other, lambda slot: (slot + 1) % slots.shape[0], first_slot(key, slots))] == key

    keys, both = np.random.default_rng(1).integers(1, 500, 300, np.uint64), np.zeros((400, 2), np.uint64)
    up.for_each(insert, keys, both[:, 1], device=device)
    queries = np.arange(1, 600, dtype=np.uint64)
    assert up.copy(up.map(contains, queries, both[:, 1]), device=device).tolist() == np.isin(queries, keys).tolist()
    assert not both[:, 0].any()


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 2e-3), ("float32", 5e-7), ("float64", 1e-15)])
def test_special_functions(dtype, tolerance):
    x = np.concatenate([np.linspace(-7, 7, 1001), [0, 1e-3, np.inf, -np.inf, np.nan]]).astype(dtype)
    wide, y = x.astype(np.longdouble), np.roll(x, 300)
    with np.errstate(all="ignore"):
        for actual, expected in (
            (up.erf(x), np.vectorize(math.erf)(x)),
            (up.sigmoid(x), 1 / (1 + np.exp(-wide))),
            (up.softplus(x), np.logaddexp(wide, 0)),
            (up.rsqrt(x), 1 / np.sqrt(wide)),
            (up.copy(up.map(np.exp2, x)), np.exp2(wide)),
            (up.copy(up.map(np.arctan2, y, x)), np.arctan2(y, wide)),
        ):
            assert actual.dtype == dtype
            np.testing.assert_allclose(actual, expected.astype(float), rtol=tolerance)


def test_exp2_is_exact_at_integers_to_the_ends_of_its_range():
    for x in (np.arange(-160, 140, dtype=np.float32), np.arange(-1100.0, 1030)):
        with np.errstate(over="ignore"):
            np.testing.assert_array_equal(up.copy(up.map(up.exp2, x)), np.ldexp(x.dtype.type(1), x.astype(int)))


def test_functions_of_bits_and_enums():
    class Kind(enum.IntEnum):
        SMALL = 1
        LARGE = 200

    x = np.uint8([Kind.SMALL, Kind.LARGE, 0])
    view = up.map(lambda v: (up.leading_zeros(v), up.trailing_zeros(v), up.mul_high(v, v), up.bitcast(v, "int8")), x)
    assert [field.tolist() for field in up.copy(view)] == [[7, 0, 8], [0, 3, 8], [0, 156, 0], [1, -56, 0]]
    assert up.select(list(Kind), up.map(lambda v, k: (v == Kind.LARGE) | (v < k), list(Kind), Kind.SMALL)).tolist() == [
        200
    ]


@pytest.mark.parametrize("name", ["check", "cpu"])
def test_print_and_trap(name, capfd):
    up.for_each(lambda v: up.cond(v == 33, lambda: up.print("{} is {}", v, v / 2)), range(99), device=name)
    assert capfd.readouterr().out == "33 is 16.5\n"
    with pytest.raises(ValueError, match="33 is too large"):
        up.for_each(lambda v: up.trap_if(v > 32, "{} is too large", v), range(34), device=name)


def test_the_checker_reports_endless_loops_and_races():
    with pytest.raises(RuntimeError, match="endless loop"):
        up.copy(up.map(lambda v: up.loop(lambda s: s != 0, lambda s: s + 2, v), [1]), device="check")
    with pytest.raises(RuntimeError, match="race"):
        up.for_each(lambda i, t: t.__setitem__(i % 40, i), range(41), np.zeros(40), device="check")


def test_cost_is_linear_in_the_expression():
    def unrolled(query, keys):
        low = query * 0
        for bit in reversed(range(32)):
            low = up.where((low + 2**bit <= keys.shape[0]) & (keys[low + 2**bit - 1] < query), low + 2**bit, low)
        return low

    x = np.arange(0, 3000, 3)
    np.testing.assert_array_equal(up.copy(up.map(unrolled, x[::-1] + 1, x)), np.searchsorted(x, x[::-1] + 1))
    shared, looked_up, expected = x, x, x
    for _ in range(200):
        shared = up.map(lambda a, b: (a + b) // 2, shared, shared)
    assert up.prepare(lambda k: up.reduce(shared) * k)(2) == 2 * x.sum()
    for _ in range(24):
        looked_up = up.map(lambda i, t: (t[i] + t[i + 1]) % 9973, range(len(x)), looked_up)
        expected = (expected + np.append(expected[1:], 0)) % 9973
    np.testing.assert_array_equal(up.copy(looked_up), expected)


def test_what_passes_a_limit_is_refused_quickly():
    def endless(v):
        while True:
            v = v + v

    def nested(v):
        return up.cond(v > 0, lambda: nested(v - 1), lambda: v)

    deep = np.ones(1)
    for _ in range(5000):
        deep = up.map(abs, deep)
    for call, words in (
        (lambda: up.map(endless, [1]), "over 100000 instructions"),
        (lambda: up.map(nested, [1]), "over 100 deep"),
        (lambda: up.copy(deep), "over 1000 deep"),
    ):
        with pytest.raises(ValueError, match=words):
            call()


def leak(v):
    made = []
    up.cond(v > 0, lambda: made.append(v + 1))
    return made[0]


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda v, t: t[v], TypeError, "an index for each axis"),
        (lambda v, t: t[v, v, v], ValueError, "has 2 axes"),
        (lambda v, t: t[v / 2, 0], TypeError, "up.cast the index"),
        (lambda v, t: t[:, v], TypeError, "an integer for each axis"),
        (lambda v, t: len(t), TypeError, r"shape\[0\]"),
        (lambda v, t: up.atomic(t, (v, v), 1), TypeError, "up.for_each"),
        (lambda v, t: leak(v), TypeError, "outside the lambda, loop or branch"),
        (lambda v, t: up.cond(v > 0, 1, 2), TypeError, "two functions"),
        (lambda v, t: up.loop(lambda s: s > 0, lambda s: (s, s), v), TypeError, "1 and 2 field"),
        (lambda v, t: up.loop(lambda s: s > 0, lambda s: s - v, 300), ValueError, "300 does not fit int8"),
        (lambda v, t: v + up.loop(lambda s: s < 300, lambda s: s + 1, 0), ValueError, "300 does not fit int8"),
        (lambda v, t: up.print("{} {}", v), ValueError, "2 places"),
    ],
)
def test_mistakes_say_what_to_do(function, error, words):
    with pytest.raises(error, match=words):
        up.copy(up.map(function, np.int8([1, 2]), np.zeros((2, 2))), device="check")


def test_no_store_is_lost():
    def store(i, table):
        table[i] = 1

    for table in ([0, 0], range(2), up.map(abs, [0, 0])):
        with pytest.raises(TypeError, match="cannot be changed in place"):
            up.for_each(store, [0], table)
    with pytest.raises(ValueError, match="read-only"):
        up.for_each(store, [0], np.frombuffer(bytes(8)))
    with pytest.raises(TypeError, match="would truncate"):
        up.for_each(lambda i, t: t.__setitem__(i, 0.5), [0], np.zeros(2, int))
    captured, prepared = np.zeros(2), up.prepare(lambda table: up.for_each(store, [1], table))
    with pytest.raises(TypeError, match="this same out"):
        up.prepare(lambda i: up.for_each(store, i, captured))([0])
    for table in (np.zeros(2), np.zeros(3)):
        prepared(table)
        assert table[1] == table.sum() == 1


def test_a_view_can_be_pickled():
    view = up.map(lower_bound, [25, 5], np.array([10, 20, 30]))
    assert up.copy(pickle.loads(pickle.dumps(view))).tolist() == [2, 0]


def test_the_neighbour_counts_example(device):
    assert runpy.run_path(str(SOURCE / "examples/neighbour_counts.py"))["main"](device) == 0


def test_a_long_lambda_gives_the_same_wherever_it_stands(device):
    def scramble(v):
        for _ in range(150):
            v = (v * 5 + 1) ^ (v >> 3)
        return v

    x = np.arange(3000, dtype=np.uint32)
    view, expected = up.map(scramble, x), scramble(x)
    assert up.scan(view, length=2000, device=device)[:2000].tolist() == np.cumsum(expected[:2000]).tolist()
    assert up.select(x, lambda v: scramble(v) & 1, device=device).tolist() == x[expected & 1 == 1].tolist()
    assert up.gather(view, [7, 5], device=device).tolist() == expected[[7, 5]].tolist()
