"""Lists, and the columns and tables of pandas, Polars and Arrow, as NumPy arrays that have lost nothing."""

import datetime
from contextlib import suppress
from typing import Any

import numpy as np

PYTHONS_DATES = (datetime.date, datetime.timedelta)


def require_no_nulls(column: Any) -> None:
    """NumPy would put NaN in their place, and so turn integers into floats."""
    if hasattr(type(column), "null_count"):
        nulls = column.null_count() if callable(column.null_count) else column.null_count
    else:  # A column of pandas that has one of NumPy's own types has no nulls, just NaN.
        nulls = hasattr(type(column), "isna") and not isinstance(column.dtype, np.dtype) and column.isna().sum()
    if nulls:
        raise ValueError(
            f"a column has {nulls} null(s), which Upsweep has no value for\n"
            "Fix: fill them with fillna or fill_null, or drop them with dropna, drop_nulls or drop_null."
        )


def _columns_of(table: Any) -> list[Any] | None:
    if hasattr(type(table), "iloc") and table.ndim == 2:
        return [column for _, column in table.items()]
    lister = getattr(type(table), "get_columns", None) or getattr(type(table), "itercolumns", None)
    return list(lister(table)) if lister else None


def _holds_integers(given: Any) -> bool:
    return all(map(_holds_integers, given)) if isinstance(given, list) else np.asarray(given).dtype.kind in "iu"


def _as_date(moment: Any) -> Any:
    """Converts one of Python's dates or durations, or of pandas', which have nanoseconds."""
    if getattr(moment, "tzinfo", None):
        raise TypeError("a date has a time zone, which NumPy's dates lack\nFix: convert it to UTC, and remove that.")
    if hasattr(moment, "to_numpy"):
        return moment.to_numpy()
    if isinstance(moment, np.timedelta64):
        return moment
    if not isinstance(moment, datetime.timedelta):
        return np.datetime64(moment)
    if abs(moment // datetime.timedelta(microseconds=1)) >= 2**63:
        raise ValueError(
            f"a duration of {moment.days} days has too many microseconds\nFix: pass np.timedelta64(days, 'D')."
        )
    return np.timedelta64(moment)


def common_dtype(*dtypes: Any) -> Any:
    if len({each.kind for each in dtypes}) > 1:
        names = " and ".join(dict.fromkeys(map(str, dtypes)))
        raise TypeError(f"{names} cannot be compared\nFix: make all of them dates, or all durations.")
    return np.result_type(*dtypes)


def in_unit(dates: Any, dtype: Any) -> Any:
    """Converts NumPy's dates to a unit that is no coarser. Where they do not fit, an older NumPy wraps round."""
    with suppress(OverflowError):
        finer = dates.astype(dtype, copy=False)
        if dates.dtype == dtype or np.all(np.isnat(dates) | (finer.astype(dates.dtype) == dates)):
            return finer
    raise ValueError(f"a {dates.dtype} does not fit {dtype}\nFix: give both the coarser unit with astype.")


def _as_dates(moments: Any) -> Any:
    dates = [_as_date(each) for each in moments]
    if len({each.dtype for each in dates}) == 1:
        return np.array(dates)
    # What is missing has no say in the kind or the unit.
    dtype = common_dtype(*{each.dtype for each in dates if not np.isnat(each)} or {dates[0].dtype})
    return np.array(["NaT" if np.isnat(each) else in_unit(each, dtype) for each in dates], dtype)


def as_numpy(given: Any) -> Any:
    if isinstance(given, PYTHONS_DATES):
        return np.asarray(_as_date(given))
    if isinstance(given, list) and given and isinstance(given[0], PYTHONS_DATES):
        return _as_dates(given)
    if isinstance(given, bytes):
        return np.frombuffer(given, np.uint8)
    if is_list := isinstance(given, list):
        array = np.asarray(given)
    elif columns := _columns_of(given):
        given = [as_numpy(column) for column in columns]
        array = np.stack(given, axis=1)
    else:
        if getattr(getattr(given, "dtype", None), "tz", None):
            raise TypeError("a column has a time zone, which NumPy's dates lack\nFix: pass column.dt.tz_convert(None).")
        require_no_nulls(given)
        array = np.asarray(given)
        has_dates = array.dtype == object and array.ndim == 1 and array.size and isinstance(array[0], PYTHONS_DATES)
        return _as_dates(array) if has_dates else array
    if array.dtype == np.float64 and array.size and np.abs(array).max() >= 2**53 and _holds_integers(given):
        if is_list and array.min() >= 0:
            return np.array(given, np.uint64)
        raise ValueError(
            "no one type holds all of these integers exactly\nFix: convert them all to int64, uint64 or floats."
        )
    return array
