"""Dates and durations against NumPy, whose NaT goes where a NaN does."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import upsweep as up

DAYS = np.array(["2024-03-01", "NaT", "1969-12-31", "2024-03-01", "2000-01-01"], "datetime64[D]")


def expect(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("x", [DAYS, (DAYS - DAYS[4]).astype("timedelta64[ns]")])
def test_they_are_ordered_with_nat_last(x):
    expect(up.sort(x), np.sort(x))
    expect(up.argsort(x), np.argsort(x, kind="stable"))
    expect(up.sort([5, 4, 3, 2, 1], x)[1], x[::-1])
    for got, wanted in zip(up.unique(x, True, True), np.unique(x, False, True, True), strict=True):
        expect(got, wanted)
    expect(up.top_k(x, 2)[0], np.sort(x)[:2:-1])
    expect(up.kth(x, 1)[0], np.sort(x)[1])
    expect(up.searchsorted(np.sort(x), x), np.searchsorted(np.sort(x), x))
    expect(up.merge(np.sort(x), np.sort(x[:2])), np.sort(np.concatenate([x, x[:2]])))
    expect(up.set_difference(np.sort(x), x[:2]), np.sort(x[2:]))
    for op in ("min", "max"):
        expect(up.reduce(x, op), getattr(x, op)())
        expect(up.scan(x[::-1], op), getattr(np, f"{op}imum").accumulate(x[::-1]))
        expect(getattr(up, f"arg{op}")(x), np.int64(1))
    expect(up.reduce(x[2:3], "max", init=x[4]), x[4])


def test_they_are_moved():
    expect(up.select(DAYS, [1, 1, 0, 0, 1]), DAYS[[0, 1, 4]])
    expect(up.gather(DAYS, [4, 9]), DAYS[[4, 1]])
    expect(up.copy(up.gathered(DAYS, [9], DAYS[0])), DAYS[:1])
    expect(up.repeat(DAYS, 2), np.repeat(DAYS, 2))
    expect(up.top_k(DAYS, 2, offsets=[4, 5])[0], DAYS[[[4, 1]]])
    slots = DAYS[2:].copy()
    expect(up.scatter(DAYS[:2], [0, 1], slots, op="max"), DAYS[[0, 1, 4]])
    expect(slots, DAYS[[0, 1, 4]])
    up.sort(slots, out=slots)
    expect(slots, DAYS[[4, 0, 1]])


def test_groups_and_joins_across_units():
    (days, flags), (first, sums) = up.group_by((DAYS, [1, 0, 1, 1, 0]), (DAYS[::-1], [1, 2, 3, 4, 5]), ("min", "add"))
    expect(days, DAYS[[2, 4, 0, 1]])
    expect(first, DAYS[[2, 0, 1, 0]])
    assert (flags.tolist(), sums.tolist()) == ([1, 0, 1, 0], [3, 5, 5, 2])
    seconds = np.array(["2000-01-01T00:00:00", "2024-03-01T00:00:01"], "datetime64[s]")
    assert [each.tolist() for each in up.join(DAYS, seconds)] == [[4], [0]]
    assert up.isin(pd.Series(DAYS), pl.Series(DAYS[4:])).tolist() == [False] * 4 + [True]


def test_lambdas_compare_and_subtract_them():
    noon = np.datetime64("2000-01-01T12")
    expect(up.select(DAYS, lambda day: day < noon), DAYS[noon > DAYS])
    expect(up.copy(up.map(lambda day, end: end >= day, DAYS, noon)), noon >= DAYS)
    expect(up.copy(up.map(lambda day: day != day, DAYS)), np.isnat(DAYS))
    ages = up.map(lambda day: noon - day, DAYS)
    expect(up.sort(ages), np.sort(noon - DAYS))
    expect(up.copy(up.map(lambda age: age / np.timedelta64(1, "D"), ages)), (noon - DAYS) / np.timedelta64(1, "D"))
    expect(up.sort(DAYS[2:], less=lambda a, b: b < a), DAYS[[3, 4, 2]])
    latest = up.prepare(lambda days: up.reduce(up.select(days, lambda day: day == day), "max"))
    assert [latest(DAYS), latest(DAYS[1:3])] == [DAYS[0], DAYS[2]]


HOUR, DAY = np.timedelta64(1, "h"), np.timedelta64(1, "D")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "formula",
    [
        lambda day, age, n: (day + age, HOUR + day, day - n * DAY, n * HOUR, HOUR * n, DAYS[0] - day),
        lambda day, age, n: (-age, abs(age), age * n, 1.5 * age, age / n, age // n, age / 2.5, age % (5 * HOUR)),
        lambda day, age, n: (HOUR / age, age // HOUR, age % (n * HOUR), age > HOUR, np.isnat(day), day.astype("int64")),
        lambda day, age, n: ((day - HOUR).astype("datetime64[D]"), day.astype("datetime64[s]"), age.astype("m8[W]")),
        lambda day, age, n: (up.minimum(day, DAYS[4]), np.maximum(age, HOUR), np.clip(day, DAYS[4], DAYS[0])),
        lambda day, age, n: (up.where(n > 0, day, day + HOUR), np.where(n > 0, DAYS[0], DAYS[1])),
    ],
)
def test_a_lambda_computes_as_numpy_does(formula):
    columns = (DAYS, DAYS - DAYS[4] - 3 * DAY, np.array([0, 1, -7, 4, 2]))
    for got, wanted in zip(up.copy(up.map(formula, *columns)), formula(*columns), strict=True):
        expect(got, wanted)


def test_a_lambda_makes_dates_and_looks_them_up():
    expect(up.copy(up.map(lambda i: DAYS[0] + i * DAY, range(3))), DAYS[0] + np.arange(3) * DAY)
    expect(up.copy(up.map(lambda i: DAYS[0], range(2))), DAYS[[0, 0]])
    expect(up.copy(up.map(lambda i, days: days[days.shape[0] - 1 - i], range(5), DAYS)), DAYS[::-1])


def test_an_output_changes_only_where_it_is_written():
    out = np.full(6, DAYS[4])
    expect(up.unique(DAYS, out=out), np.unique(DAYS))
    expect(out, np.concatenate([np.unique(DAYS), DAYS[[4, 4]]]))
    days = DAYS.copy()
    up.sort(days, out=days)
    expect(days, np.sort(DAYS))


def test_other_spellings_and_nothing_at_all():
    wanted = DAYS[0] == DAYS
    for among in ({DAYS[0]}, [datetime.date(2024, 3, 1)], [pd.Timestamp("2024-03-01")]):
        expect(up.isin(DAYS, among), wanted)
    expect(up.searchsorted(np.sort(DAYS), datetime.datetime(2000, 1, 1, 5)), np.int64(2))
    expect(up.select(DAYS, lambda day: day - DAYS[4] > datetime.timedelta(days=1)), DAYS[wanted])
    expect(up.merge([], np.sort(DAYS)), np.sort(DAYS))
    for op in ("min", "max"):
        expect(up.reduce(DAYS[2:], op, offsets=[0, 0, 1]), DAYS[[1, 2]])


def test_a_finer_unit_must_hold_them():
    far, fine = np.array(["9999-12-31"], "datetime64[D]"), DAYS.astype("datetime64[ns]")
    for call in (up.isin, lambda a, b: up.select(b, lambda t: t < a[0]), lambda a, b: up.copy(up.map(np.less, a, b))):
        with pytest.raises(ValueError, match=r"does not fit datetime64\[ns\]"):
            call(far, fine)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: up.reduce(DAYS), "no numbers to this call"),
        (lambda: up.quantile(DAYS, 0.5), "no numbers to this call"),
        (lambda: up.isin(DAYS, [1]), "just one of x and among"),
        (lambda: up.join(DAYS, DAYS - DAYS), "cannot be compared"),
        (lambda: up.select(DAYS, lambda day: day > 5), "no meaning for datetime64.D. and int64"),
        (lambda: up.map(lambda day: up.exp(day), DAYS), "no numbers to this call"),
        (lambda: up.map(lambda day: up.where(day == day, day, 0), DAYS), "a date and a number"),
        (lambda: up.sort(DAYS, bits=(0, 8)), "take no bits"),
        (lambda: up.sort(DAYS, out=np.zeros(5, "datetime64[s]")), "out does not"),
        (lambda: up.sort(pd.Series(DAYS).dt.tz_localize("UTC")), "time zone"),
    ],
)
def test_errors_name_their_cause(call, message):
    with pytest.raises(TypeError, match=message):
        call()


@pytest.mark.parametrize(
    ("op", "extreme"), [("min", 2**63 - 1), ("min", 1 - 2**63), ("max", 2**63 - 1), ("max", 1 - 2**63)]
)
def test_the_extreme_dates_are_not_taken_for_no_date(op, extreme):
    dates, missing = np.array([extreme] * 2).view("M8[ns]"), np.datetime64("NaT", "ns")
    expected = np.array([missing, dates[0]])
    assert up.reduce(dates, op) == dates[0]
    np.testing.assert_array_equal(up.reduce(dates, op, offsets=[0, 0, 2]), expected)
    np.testing.assert_array_equal(up.scan(dates, op, exclusive=True), expected)
    np.testing.assert_array_equal(up.copy(up.scanned(dates, op, exclusive=True)), expected)
    np.testing.assert_array_equal(up.copy(up.reduced(dates, op, offsets=[1, 2])), expected)
    assert up.scan(dates, op, out=dates) is dates


def test_pythons_dates_are_converted_whole_or_refused():
    day, far = datetime.date(2026, 5, 2), datetime.datetime(9999, 12, 31)
    assert up.unique(pd.Series([day, day])).tolist() == [day]
    assert up.sort([far, None, pd.NaT]).tolist() == [far, None, None]
    assert up.sort([datetime.timedelta(1), pd.NaT, np.timedelta64(1, "h")])[0] == np.timedelta64(1, "h")
    for moments, kind, words in [
        ([far, pd.Timestamp("2020-01-01").as_unit("ns")], ValueError, "does not fit"),
        ([datetime.timedelta.max], ValueError, "too many microseconds"),
        ([day, datetime.timedelta(3)], TypeError, "cannot be compared"),
    ]:
        with pytest.raises(kind, match=words):
            up.sort(moments)
