"""Functions for use inside lambdas, under NumPy's names if it has any. They work on plain numbers and arrays too."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core, _lambdas, _tracing
from ._dynamo import for_lambdas
from ._moments import Moment, chosen, is_dated
from ._moves import copy
from ._purity import PURE_FUNCTIONS
from ._records import flatten, shaped_like
from ._tracer import current
from ._tracing import UFUNCS, Traced, binary, compare, computed, convert, exact, real, select, traced, unary
from ._types import BOOL, F16, I32, NAMES, U8, is_float, is_integer, limits, promote, type_of, widened


def _traces(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `function` serve for NumPy's of the same name on traced values, and the other way round on all others."""
    of_numpy = getattr(np, function.__name__)
    UFUNCS[of_numpy.__name__] = function

    @for_lambdas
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


def _formula(name: str, *operands: Any) -> Traced:
    """One of the library's own functions of floats, rounded to a 16-bit float only at its end."""
    type_ = promote(_tracing.common_type(*map(traced, operands)), F16)
    values = (convert(convert(traced(each), type_), widened(type_))._value() for each in operands)
    return convert(Traced("computed", widened(type_), _core.formulas[name](*values)), type_)


def _beyond_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `function` serve on NumPy's arrays and numbers too, by running it over them."""

    @for_lambdas
    @functools.wraps(function)
    def either(*operands: Any) -> Any:
        if current.tracer is not None:
            return function(*operands)
        return copy(_lambdas.map(either, *operands))

    PURE_FUNCTIONS.add(either)
    return either


@for_lambdas
def where(condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, with both evaluated. They may be tuples.

    >>> up.copy(up.map(lambda v: up.where(v > 0, v, 0), [3, -1, 2]))
    array([3, 0, 2])
    """
    left, right = flatten(a), flatten(b)
    if len(left) != len(right):
        raise TypeError(f"where was given records of {len(left)} and {len(right)} fields\nFix: make them alike.")
    is_traced = any(isinstance(x, Traced | Moment) for x in (condition, *left, *right))

    def choose(x: Any, y: Any) -> Any:
        if not is_traced:
            return np.where(condition, x, y)
        return chosen(condition, x, y) if is_dated(x) or is_dated(y) else select(condition, x, y)

    return shaped_like(a, map(choose, left, right))


@for_lambdas
def cast(value: Any, dtype: Any) -> Any:
    """`value` in another type. Integers wrap. A float is truncated and saturates, and NaN gives 0.

    >>> up.copy(up.map(lambda v: up.cast(v, "uint8"), [1.9, 300.0]))
    array([  1, 255], dtype=uint8)
    """
    type_, value = type_of(dtype), value.count if isinstance(value, Moment) else value
    return computed("cast", type_, value) if isinstance(value, Traced) else np.asarray(value).astype(NAMES[type_])[()]


@for_lambdas
def bitcast(value: Any, dtype: Any) -> Any:
    """The bits of `value`, as another type of the same size.

    >>> up.copy(up.map(lambda v: up.bitcast(v, "uint32"), np.float32([1.0])))
    array([1065353216], dtype=uint32)
    """
    type_ = type_of(dtype)
    if not isinstance(value, Traced):
        return np.asarray(value).view(NAMES[type_])[()]
    return computed("cast" if value.type == type_ else "reinterpret", type_, value)


PURE_FUNCTIONS.update((where, cast, bitcast))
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


def _of_numpy(name: str) -> Callable[..., Any]:
    def function(*operands: Any) -> Any:
        return _formula(name, *operands)

    function.__name__ = function.__qualname__ = name
    return _traces(function)


exp2, log2, log10, tan, arctan2, logaddexp = map(_of_numpy, ("exp2", "log2", "log10", "tan", "arctan2", "logaddexp"))


@_traces
def fmod(a: Any, b: Any) -> Any:
    return binary("rem", a, b)


@_beyond_numpy
def sigmoid(x: Any) -> Any:
    """1 / (1 + exp(-x)), inside a lambda."""
    return _formula("sigmoid", x)


@_beyond_numpy
def softplus(x: Any) -> Any:
    """log(1 + exp(x)), which does not overflow on the way, inside a lambda."""
    return _formula("softplus", x)


@_beyond_numpy
def erf(x: Any) -> Any:
    """The error function, inside a lambda."""
    return _formula("erf", x)


@_beyond_numpy
def rsqrt(x: Any) -> Any:
    """1 / sqrt(x), inside a lambda."""
    return _formula("rsqrt", x)


@_beyond_numpy
def fma(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` with one rounding, inside a lambda."""
    return real("fma", a, b, c)


@_beyond_numpy
def mul_high(a: Any, b: Any) -> Any:
    """The upper half of the product of two integers, in their common type, inside a lambda."""
    type_ = _tracing.common_type(traced(a), traced(b))
    return Traced("computed", type_, _core.formulas["mul_high"](*(convert(traced(x), type_)._value() for x in (a, b))))


@_beyond_numpy
def leading_zeros(x: Any) -> Any:
    """The zero bits above an integer's highest one, as int32, inside a lambda."""
    return cast(unary("leading_zeros", x), NAMES[I32])


@_beyond_numpy
def trailing_zeros(x: Any) -> Any:
    """The zero bits below an integer's lowest one, as int32, inside a lambda."""
    return cast(unary("trailing_zeros", x), NAMES[I32])


@_traces
def isnan(x: Any) -> Any:
    return compare("not_equal", x, x)


@_traces
def isinf(x: Any) -> Any:
    return functools.reduce(operator.or_, (abs(part) == math.inf for part in x._parts()))


@_traces
def isfinite(x: Any) -> Any:
    return functools.reduce(operator.and_, (abs(part) < math.inf for part in x._parts()))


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
