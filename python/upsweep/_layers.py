"""The formulas that most people want from results as views. 16-bit floats are widened, and rounded once at the end."""

import math
from typing import Any

from . import _core
from ._call import call_like
from ._functions import bitcast, exp, fma, isnan, where
from ._keywords import AXIS, Axes
from ._lambdas import map, monoid
from ._moves import copy
from ._numbers import is_symbolic_float
from ._prepare import recordable
from ._results import reduced, scanned, taken
from ._roles import OFFSETS, X
from ._tracer import Once
from ._tracing import Traced, common_type, convert, traced
from ._types import F32, F64, NAMES, is_complex, is_float, part_of, widened
from ._views import as_data, outline


@recordable
def mean(
    x: Any,
    axis: Axes = None,
    offsets: Any = None,
    *,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
) -> Any:
    """The mean of the flat input, along one `axis` or several, or between each two `offsets`. That of nothing is 0.

    >>> up.mean([1, 2, 3, 4, 5], offsets=[0, 2, 2, 5])
    array([1.5, 0. , 4. ])
    """
    keywords = {"dtype": dtype, AXIS[type(axis)]: axis, "keepdims": keepdims}
    return call_like(x, "mean", {X: x, OFFSETS: offsets}, keywords, out, length, device, stream)


def _real_type(x: Traced) -> int:
    if is_complex(x.type):
        raise TypeError("softmax takes real numbers\nFix: map the input to its real part or its magnitude.")
    return x.type if is_float(x.type) else F64


@Once
def _exponential(x: Traced) -> Any:
    wide = widened(_real_type(x))
    return convert(x, wide), convert(traced(1), wide)


@Once
def _add_exponentials(a: Any, b: Any) -> Any:
    """Each has the greatest of some numbers, and the sum of exp(number - greatest) (Milakov and Gimelshein, 2018)."""
    rises, scale = b[0] > a[0], where(a[0] == b[0], 1, exp(-abs(a[0] - b[0])))
    return where(rises, b[0], a[0]), fma(where(rises, a[1], b[1]), scale, where(rises, b[1], a[1]))


@Once
def _share(x: Any, total: Any) -> Any:
    """An infinite top leaves the whole segment NaN. An element in no segment has a sum of 0."""
    top, sum_ = total
    return convert(where(sum_ == 0, 0, exp(convert(x, top.type) - top) * (1 / sum_ + (top - top))), _real_type(x))


EXPONENTIALS = monoid(_add_exponentials, (-math.inf, 0.0), commutative=True)


@recordable
def softmax(
    x: Any,
    axis: Axes = None,
    offsets: Any = None,
    *,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
) -> Any:
    """Each element's exp, over the sum of those in the flat input, in its line or in its segment.

    As in PyTorch, -inf gives 0, and a segment with a NaN, with inf or with nothing but -inf is all NaN.

    >>> up.softmax([0.0, 0.0, -np.inf, 5.0], offsets=[0, 3, 4])
    array([0.5, 0.5, 0. , 1. ])
    """
    x = taken(_numbers(x, "softmax"), length)
    shares = map(_share, x, reduced(map(_exponential, x), EXPONENTIALS, axis, offsets))
    return copy(shares, out=out, device=device, stream=stream)


@Once
def _step(a: Any, b: Any) -> Any:
    a, b = traced(a), traced(b)
    state = common_type(a, b)
    gate, inflow = convert(a, widened(state if is_complex(a.type) else part_of(state))), convert(b, state)
    return gate, convert(where(isnan(gate), gate, inflow), state) if is_float(state) else inflow


@Once
def _compose(first: Any, second: Any) -> Any:
    (gate, state), (later_gate, inflow) = first, second
    carried = later_gate * state
    if state.type in (F32, F64):
        # A product of gates may overflow or underflow where no state does. So 0 and inf take just its sign, and a gate
        # that is NaN has made its own inflow so. The derivative stays that of the product.
        bits, sign = ("int32", -(2**31)) if state.type == F32 else ("int64", -(2**63))
        signed = bitcast(bitcast(state, bits) ^ bitcast(later_gate, bits) & sign, NAMES[state.type])
        guarded = where(state + state == state, signed, carried)._value()
        factors = (convert(later_gate, state.type)._value(), state._value())
        carried = Traced("computed", state.type, _core.formulas["as_product"](guarded, *factors))
    return gate * later_gate, carried + inflow


_STEPS = monoid(_compose, (1, 0))
_state = Once(lambda step: step[1])


@recordable
def linear_recurrence(
    a: Any,
    b: Any,
    axis: int | None = None,
    init: Any = None,
    reverse: bool = False,
    offsets: Any = None,
    keys: Any = None,
    *,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
) -> Any:
    """The states h = a * h + b, where h starts as `init`, or as 0. `a` broadcasts. The keywords are those of `scan`.

    >>> up.linear_recurrence(0.5, [4.0, 4.0, 0.0])
    array([4., 6., 3.])
    """
    steps = map(_step, _numbers(a, "linear_recurrence"), _numbers(b, "linear_recurrence"))
    first = None if init is None else (1, init)
    states = scanned(steps, _STEPS, axis=axis, init=first, reverse=reverse, offsets=offsets, keys=keys, length=length)
    return copy(map(_state, states), out=out, device=device, stream=stream)


def _numbers(given: Any, name: str) -> Any:
    if isinstance(given, int | float | complex) or is_symbolic_float(given):
        return given
    if isinstance(outline(given := as_data(given))[0], tuple):
        raise TypeError(f"{name} takes numbers, not records\nFix: pass one field.")
    return given
