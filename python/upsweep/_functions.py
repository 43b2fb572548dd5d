"""Functions for use inside lambdas, under NumPy's names. On anything but traced values, they are NumPy's."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _tracing
from ._purity import PURE_FUNCTIONS
from ._records import flatten, shaped_like
from ._tracing import UFUNCS, Traced, binary, compare, convert, exact, real, select, traced, unary
from ._types import BOOL, F16, F32, NAMES, U8, U32, U64, is_float, is_integer, limits, promote, type_of, widened


def _traces(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `function` serve for NumPy's of the same name on traced values, and the other way round on all others."""
    of_numpy = getattr(np, function.__name__)
    UFUNCS[of_numpy.__name__] = function

    @functools.wraps(function)
    def either(*operands: Any) -> Any:
        return (function if Traced in map(type, operands) else of_numpy)(*operands)

    either.__doc__ = f"As numpy.{function.__name__}, inside a lambda."
    PURE_FUNCTIONS.add(either)
    return either


def _instruction(name: str, keeps_integers: bool = False) -> Callable[..., Any]:
    def function(x: Any) -> Any:
        return x if keeps_integers and not is_float(x.type) else real(name, x)

    function.__name__ = function.__qualname__ = name
    return _traces(function)


def _in_floats(formula: Callable[..., Any], *operands: Any) -> Traced:
    """`formula`, rounded to a 16-bit float only at its end."""
    type_ = promote(_tracing.common_type(*map(traced, operands)), F16)
    return convert(formula(*(convert(convert(traced(each), type_), widened(type_)) for each in operands)), type_)


def where(condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, with both evaluated. They may be tuples.

    >>> up.copy(up.map(lambda v: up.where(v > 0, v, 0), [3, -1, 2]))
    array([3, 0, 2])
    """
    left, right = flatten(a), flatten(b)
    if len(left) != len(right):
        raise TypeError(f"where was given records of {len(left)} and {len(right)} fields\nFix: make them alike.")
    choose: Callable[..., Any] = select if any(isinstance(x, Traced) for x in (condition, *left, *right)) else np.where
    return shaped_like(a, (choose(condition, x, y) for x, y in zip(left, right, strict=True)))


def cast(value: Any, dtype: Any) -> Any:
    """`value` in another type. Integers wrap. A float is truncated and saturates, and NaN gives 0.

    >>> up.copy(up.map(lambda v: up.cast(v, "uint8"), [1.9, 300.0]))
    array([  1, 255], dtype=uint8)
    """
    type_ = type_of(dtype)
    return Traced("cast", type_, (value,)) if isinstance(value, Traced) else np.asarray(value).astype(NAMES[type_])[()]


PURE_FUNCTIONS.update((where, cast))
sqrt, exp, expm1, log, log1p, sin, cos, tanh, rint = map(
    _instruction, ("sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "rint")
)
floor, ceil, trunc = (_instruction(name, keeps_integers=True) for name in ("floor", "ceil", "trunc"))


@_traces
def minimum(a: Any, b: Any) -> Any:
    return exact(min, functools.partial(binary, "min"))(a, b)


@_traces
def maximum(a: Any, b: Any) -> Any:
    return exact(max, functools.partial(binary, "max"))(a, b)


@_traces
def clip(x: Any, low: Any, high: Any) -> Any:
    if isinstance(x, Traced) and not x.weak and is_integer(x.type):  # An end past the type's own clips nothing.
        low = None if type(low) is int and low < limits(x.type).start else low
        high = None if type(high) is int and high >= limits(x.type).stop else high
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


@_traces
def abs(x: Any) -> Any:
    return _tracing.absolute(x)


@_traces
def sign(x: Any) -> Any:
    return select(x > 0, 1, select(x < 0, -1, x) if is_float(x.type) else x * 0 - (x < 0))


@_traces
def power(base: Any, exponent: Any) -> Any:
    return base**exponent if isinstance(base, Traced) else exponent.__rpow__(base)


# A GPU's logarithms may fall just short at a power of their base, which floor() would turn into a whole step.


@_traces
def log2(x: Any) -> Any:
    def formula(wide: Any) -> Any:
        bits, before_fraction = (U32, 9) if wide.type == F32 else (U64, 12)
        fraction = binary("shift_left", Traced("reinterpret", bits, (wide,)), before_fraction)
        result = real("log2", wide)
        return select(fraction, result, rint(result))

    return _in_floats(formula, x)


@_traces
def log10(x: Any) -> Any:
    def formula(wide: Any) -> Any:
        nearest = rint(result := real("log10", wide))
        factors: list[Any] = [select(cast(nearest, "int32") >> i & 1, 10.0 ** (1 << i), 1.0) for i in range(5)]
        return select(wide == math.prod(factors), nearest, result)

    return _in_floats(formula, x)


@_traces
def tan(x: Any) -> Any:
    return _in_floats(lambda wide: sin(wide) / cos(wide), x)


@_traces
def logaddexp(a: Any, b: Any) -> Any:
    return _in_floats(lambda x, y: maximum(x, y) + select(x == y, math.log(2), log1p(exp(-abs(x - y)))), a, b)


@_traces
def isnan(x: Any) -> Any:
    return compare("not_equal", x, x)


@_traces
def isinf(x: Any) -> Any:
    return abs(x) == math.inf


@_traces
def isfinite(x: Any) -> Any:
    return abs(x) < math.inf


@_traces
def bitwise_count(x: Any) -> Any:
    return convert(x if x.type == BOOL else unary("count_ones", abs(x)), U8)


UFUNCS.update(
    where=where,
    negative=lambda x: -x,
    invert=lambda x: ~x,
    square=lambda x: x * x,
    logical_not=lambda x: ~convert(x, BOOL),
    logical_and=lambda a, b: binary("and", convert(traced(a), BOOL), convert(traced(b), BOOL)),
    logical_or=lambda a, b: binary("or", convert(traced(a), BOOL), convert(traced(b), BOOL)),
)
