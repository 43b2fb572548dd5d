"""A date or a duration inside a lambda. Its arithmetic is NumPy's, done on its count of units."""

import math
from typing import Any

import numpy as np

from . import _core
from ._columns import PYTHONS_DATES, as_numpy, common_dtype, in_unit
from ._tracing import UFUNCS, convert, reflected, select, traced
from ._types import I64, NAMES, DatesFound, is_float

NOT_A_TIME = -(2**63)
_COMPARISONS = {
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "eq": "equal",
    "ne": "not_equal",
}
_ARITHMETIC = {
    **{"add": "add", "sub": "subtract", "mul": "multiply"},
    **{"truediv": "divide", "floordiv": "floor_divide", "mod": "remainder"},
}
_KNOWN = {*_COMPARISONS.values(), *_ARITHMETIC.values(), "minimum", "maximum", "negative", "absolute", "isnat"}


class Moment:
    def __init__(self, count: Any, dtype: Any) -> None:
        self.count, self.dtype = count, dtype

    def astype(self, dtype: Any) -> Any:
        wanted = np.dtype(dtype)
        if wanted == np.int64:
            return self.count
        if wanted.kind != self.dtype.kind:
            raise TypeError(f'a lambda converts {self.dtype} to {wanted}\nFix: count its units with astype("int64").')
        finer = np.result_type(self.dtype, wanted)
        count, is_missing = _count_in(self, finer)
        return Moment(select(is_missing, NOT_A_TIME, count // _units_in(wanted, finer)), wanted)

    def __getitem__(self, index: Any) -> "Moment":
        return Moment(self.count[index], self.dtype)

    @property
    def shape(self) -> Any:
        return self.count.shape

    @property
    def size(self) -> Any:
        return self.count.size

    def __iter__(self) -> Any:
        return iter(self.count)  # A traced value explains why it can be neither unpacked nor tested.

    def __bool__(self) -> bool:
        return bool(self.count)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if method != "__call__" or keywords or ufunc.__name__ not in _KNOWN:
            raise DatesFound
        return apply(ufunc.__name__, *inputs)

    def __array_function__(self, function: Any, _: Any, inputs: Any, keywords: Any) -> Any:
        if function is np.clip and len(inputs) == 3:
            return apply("minimum", apply("maximum", *inputs[:2]), inputs[2])
        if function is not np.where:
            raise DatesFound
        return chosen(*inputs)

    def __neg__(self) -> Any:
        return apply("negative", self)

    def __abs__(self) -> Any:
        return apply("absolute", self)


def _define_operators() -> None:
    for method, name in (_COMPARISONS | _ARITHMETIC).items():
        setattr(Moment, f"__{method}__", lambda a, b, name=name: apply(name, a, b))
        if method in _ARITHMETIC:
            setattr(Moment, f"__r{method}__", reflected(getattr(Moment, f"__{method}__")))


_define_operators()


def is_dated(value: Any) -> bool:
    return isinstance(value, Moment | np.ndarray | np.generic) and value.dtype.kind in "mM"


def _with_unit(kind: str, like: Any) -> Any:
    return np.dtype(kind + like.str[2:])


def _count_in(value: Any, unit: Any) -> tuple[Any, Any]:
    """Gives the count in the unit of a dtype, and whether it is NaT. A number stays as it is."""
    if not is_dated(value):
        return traced(value), False
    wanted = _with_unit(value.dtype.kind, unit)
    if not isinstance(value, Moment):
        return traced(in_unit(value, wanted).astype(np.int64)), bool(np.isnat(value))
    count: Any = traced(value.count)
    units = _units_in(value.dtype, wanted)
    is_missing = count == NOT_A_TIME
    if units > 1:
        message = f"a {value.dtype} of {{}} units does not fit {wanted}\nFix: give both the coarser unit with astype."
        _core.trap_if((abs(count) > (2**63 - 1) // units)._value(), message, count._value())
    return (count * units if units > 1 else count), is_missing


def _units_in(coarse: Any, fine: Any) -> int:
    is_by_calendar = [np.datetime_data(each)[0] in ("Y", "M") for each in (coarse, fine)]
    if is_by_calendar[0] != is_by_calendar[1]:
        raise TypeError(
            f"months differ in length, so a lambda cannot convert between {coarse} and {fine}\nFix: convert the array."
        )
    return int(np.ones((), np.int64).view(_with_unit("m", coarse)).astype(_with_unit("m", fine)).astype(np.int64))


def _result_dtype(function: Any, operands: Any) -> Any:
    """NumPy knows it, and refuses what has no meaning."""
    dtypes = [each.dtype if is_dated(each) else NAMES[traced(each).type] for each in operands]
    try:
        return function(*(np.ones(1, each) for each in dtypes)).dtype
    except TypeError:
        raise TypeError(
            f"{function.__name__} has no meaning for {' and '.join(map(str, dtypes))} in a lambda\n"
            'Fix: use a np.datetime64 or a np.timedelta64, or count the units with astype("int64").'
        ) from None


def apply(name: str, *operands: Any) -> Any:
    """NumPy's function of that name, on operands of which some are dates or durations."""
    operands = tuple(as_numpy(each) if isinstance(each, PYTHONS_DATES) else each for each in operands)
    dtype = _result_dtype(getattr(np, name), operands)
    unit = np.result_type(*(each.dtype for each in operands if is_dated(each)))
    counts, missing = zip(*(_count_in(each, unit) for each in operands), strict=True)
    is_missing = UFUNCS["logical_or"](missing[0], missing[-1])
    if name == "isnat":
        return is_missing
    if name in ("divide", "floor_divide") and dtype.kind == "m":  # NumPy truncates a duration that a number divides.
        is_missing = is_missing | (counts[1] == 0)
        whole = UFUNCS["subtract"](counts[0], UFUNCS["fmod"](*counts))
        result = UFUNCS["divide"](*counts) if is_float(counts[1].type) else whole // counts[1]
    else:
        result = UFUNCS[name](*counts)
    if dtype.kind not in "mM":
        return select(is_missing, math.nan if dtype.kind == "f" else dtype.type(name == "not_equal"), result)
    if is_float(result.type):
        is_missing = is_missing | ~UFUNCS["isfinite"](result)
    elif name == "remainder":
        is_missing = is_missing | (counts[1] == 0)
    return Moment(select(is_missing, NOT_A_TIME, convert(result, I64)), dtype)


def chosen(condition: Any, a: Any, b: Any) -> Moment:
    if not is_dated(a) or not is_dated(b):
        raise TypeError("where was given a date and a number\nFix: for a missing date, use a NaT of its unit.")
    dtype = common_dtype(a.dtype, b.dtype)
    counts = [select(is_missing, NOT_A_TIME, count) for count, is_missing in (_count_in(x, dtype) for x in (a, b))]
    return Moment(select(condition, *counts), dtype)
