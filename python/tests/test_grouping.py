"""Merges, sets, groups and joins against NumPy and Python's own containers, in each library."""

import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import upsweep as up

fewer = settings(max_examples=settings().max_examples // 2)
small = st.lists(st.integers(-3, 5), max_size=40).map(lambda numbers: np.array(numbers, np.int32))
SETS = {
    up.set_union: lambda a, b: a | b,
    up.set_intersection: lambda a, b: a & b,
    up.set_difference: lambda a, b: a - b,
    up.set_symmetric_difference: lambda a, b: (a - b) + (b - a),
}


@fewer
@given(small, small)
def test_merge_and_sets(home, a, b):
    a, b = np.sort(a), np.sort(b)
    both = np.concatenate([a, b])
    x, y, places = home.put(a), home.put(b), np.arange(len(both))
    keys, sources = up.merge(x, y, home.put(places[: len(a)]), home.put(places[len(a) :]), **home.options)
    home.expect(keys, np.sort(both))
    home.expect(sources, np.argsort(both, kind="stable"))
    for operation, combine in SETS.items():
        expected = sorted(combine(Counter(a.tolist()), Counter(b.tolist())).elements())
        home.expect(operation(x, y, **home.options), np.array(expected, np.int32))


@fewer
@given(small, small)
def test_join_and_isin(home, a, b):
    x, y = home.put(a), home.put(b)
    for got, wanted in zip(up.join(x, y, **home.options), np.nonzero(a[:, None] == b), strict=True):
        home.expect(got, wanted)
    pairs = [(i, j) for i, key in enumerate(a) for j in np.flatnonzero(b == key).tolist() or [-1]]
    assert list(zip(*map(home.get, up.join(x, y, "left", **home.options)), strict=True)) == pairs
    home.expect(up.isin(x, y, **home.options), np.isin(a, b))


@pytest.mark.parametrize("groups", [1, 300, 10**9])
def test_group_by_and_unique(home, groups):
    random = np.random.default_rng(groups)
    keys, values = random.integers(0, groups, (2, 10_000)) * 7919 - 1, random.integers(-9, 9, (2, 10_000), np.int32)
    expected = np.unique(keys, return_inverse=True, return_counts=True)
    for got, wanted in zip(up.unique(home.put(keys), True, True, **home.options), expected, strict=True):
        home.expect(got, wanted)
    fields = up.map(lambda v: (1, v, v), home.put(values))
    distinct, (counts, sums, most) = up.group_by(home.put(keys), fields, ("add", "add", "max"), **home.options)
    home.expect(distinct, expected[0])
    home.expect(counts, expected[2])
    home.expect(sums, np.bincount(expected[1].ravel(), values.ravel()).astype(np.int64))
    highest = np.full(len(expected[0]), -9, np.int32)
    np.maximum.at(highest, expected[1], values)
    home.expect(most, highest)


def test_groups_of_rows_and_in_order():
    rows = np.arange(12.0).reshape(4, 3)
    np.testing.assert_array_equal(up.group_by([9, 2, 9, 2], rows)[1], [rows[1] + rows[3], rows[0] + rows[2]])
    digits = up.monoid(lambda a, b: (a[0] * b[1] + b[0], a[1] * b[1]), (0, 1))
    assert up.group_by([5, 4, 5, 5], ([1, 2, 3, 4], [10] * 4), digits, strategy="hash")[1][0].tolist() == [2, 134]


def test_outputs_capacities_and_lengths():
    values, inverse = up.unique([[3, 1], [3, 3]], True, out=(np.zeros(4, int), np.zeros((2, 2), np.int32)))
    assert (values.tolist(), inverse.tolist()) == ([1, 3], [[1, 0], [1, 1]])
    left, right, count = up.join([1, 1, 2, 2], [2, 1, 1], capacity=2, length=(3, np.array(2)))
    assert (left.tolist(), right.tolist(), count) == ([0, 1], [1, 1], 3)
    assert up.merge([1, 5, 0], [2, 0], length=(2, 1))[:3].tolist() == [1, 2, 5]
    assert up.isin([[1, 2]], {2, 3}).tolist() == [[False, True]]


def test_types_are_promoted_as_in_numpy():
    for a, b in [("u1", "i1"), ("i4", "f4"), ("f2", "f4"), ("?", "u2")]:
        assert up.merge(np.ones(2, a), np.zeros(1, b)).dtype == np.promote_types(a, b)
    with pytest.raises(TypeError, match="no type holds both"):
        up.set_union(np.ones(2, np.uint64), [-1])


def test_a_list_takes_the_type_that_it_meets():
    large = np.array([2**63 + 1], np.uint64)
    for a, b in [(large, [1]), (large, []), ([], large), ([1], large)]:
        assert up.merge(a, b).dtype == up.set_union(a, b).dtype == np.uint64
    assert up.merge(np.int8([1]), [300]).tolist() == [1, 300]
    assert up.isin((large, large), []).tolist() == [False]
    for keys in (np.int32([5, 3]), np.float32([5, 3])):
        assert up.merge(keys, [4], less=lambda a, b: b < a).tolist() == [5, 4, 3]
        assert up.searchsorted(keys, 4, less=lambda a, b: b < a) == 1


def test_single_numbers():
    assert [each.tolist() for each in up.group_by([8, 7, 8], 1)] == [[7, 8], [1, 2]]
    assert [each.tolist() for each in up.unique(np.array(5), True, True)] == [[5], [0], [1]]


@pytest.mark.parametrize("op", ["add", "logaddexp", ("add", "mul"), "monoid"])
def test_long_groups_of_float32_keep_their_digits(op):
    n = 1 << 22
    keys, x = np.zeros(n, np.int32), np.full(n, 0.1, np.float32)
    values = (x, np.ones(n, np.float32)) if isinstance(op, tuple) else x
    totals = up.group_by(keys, values, up.monoid(lambda a, b: a + b, 0) if op == "monoid" else op)[1]
    np.testing.assert_allclose(np.ravel(totals)[0], 0.1 + np.log(n) if op == "logaddexp" else 0.1 * n, rtol=1e-3)


def test_strings_sort_by_their_offsets(home):
    words = [str(number).encode() for number in np.random.default_rng(0).integers(0, 3000, 500)]
    text = np.frombuffer(b"".join(word + b"\0" for word in words), np.uint8)
    starts = np.cumsum([0] + [len(word) + 1 for word in words[:-1]])

    def alphabetically(a, b, text):
        first = up.loop(lambda i: (text[a + i] == text[b + i]) & (text[a + i] != 0), lambda i: i + 1, 0)
        return text[a + first] < text[b + first]

    order = up.argsort(home.put(starts), less=alphabetically, arguments=(home.put(text),), **home.options)
    home.expect(order, sorted(range(len(words)), key=words.__getitem__))


def test_directions():
    first, second = np.array([1, 0, 1, 0]), np.array([1j, 2, 2j, 3])
    keys = up.sort((second, first), descending=(True, False))
    assert keys[0].tolist() == [3, 2, 2j, 1j]
    assert up.searchsorted(keys, (second, first), descending=[True, False]).tolist() == [3, 1, 2, 0]
    assert up.sort([1, -2, 2], less=lambda a, b: abs(a) < abs(b), descending=True).tolist() == [-2, 2, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: up.sort([1, 2], descending=(True, False)), "2 direction"),
        (lambda: up.sort([1, 2], less=lambda a, b: a - b), "less returns <traced int64>"),
        (lambda: up.sort([1, 2], less=lambda a, b: None), "less returns None"),
        (lambda: up.merge([1j], (np.ones(1), np.ones(1))), "make both complex"),
        (lambda: up.isin([1j], [1.0]), "make both complex"),
        (lambda: up.sort([1, 2], arguments=([1],)), "no comparison"),
        (lambda: up.merge([1], [2], [3]), "only one of the inputs has values"),
        (lambda: up.merge([[1, 2]], [2]), "make them 1-D"),
        (lambda: up.merge(np.uint64([1]), np.int8([-2]), less=lambda a, b: a < b), "one type"),
        (lambda: up.join([1], [1], "outer"), "inner, left"),
        (lambda: up.isin(([1], [2]), [1]), "same number of fields"),
        (lambda: up.group_by([1], ([2], 1)), "constant field"),
        (lambda: up.sort(np.zeros(2, "i4, f4")), "tuple of its fields"),
        (lambda: up.group_by([1, 2], [1]), "one for each"),
    ],
)
def test_errors_name_their_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_join_that_fits_no_memory():
    with pytest.raises(MemoryError, match="capacity"):
        up.join(np.zeros(2**20, np.uint8), np.zeros(2**20, np.uint8))


def test_the_queries_of_the_example_agree_with_duckdb(capsys):
    runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples/tpch.py"))["main"](0.01)
    assert capsys.readouterr().out.count("agrees with DuckDB") == 3


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (np.float16([2048]), [2049]),
        (np.float32([1]), [0.1, 16777217]),
        ([1, 3], [2.5]),
        (np.int32([1, 4]), np.array([2**40])),
        (np.uint64([5]), [7, 2**63 + 5]),
    ],
)
def test_a_comparison_leaves_the_keys_as_they_are(a, b):
    for first, second in ((a, b), (b, a)):
        merged = up.merge(first, second, less=lambda x, y: x < y)
        assert merged.tolist() == sorted(each.item() if isinstance(each, np.generic) else each for each in (*a, *b))
        np.testing.assert_array_equal(merged, up.merge(first, second), strict=True)


def test_lists_in_a_record_take_the_types_of_the_other():
    keys = up.merge((np.uint64([1]), np.int8([1])), ([2], [2]))
    assert [(each.tolist(), each.dtype) for each in keys] == [([1, 2], np.uint64), ([1, 2], np.int8)]
