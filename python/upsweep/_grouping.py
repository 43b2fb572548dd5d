"""Grouping and matching keys that are in no order. The package's docstring has the keywords that all operations share.

Keys compare as they sort. An operation on two inputs takes as its `length` that of the first, or a pair.
"""

from typing import Any, Literal

import numpy as np

from ._call import call, counted_call
from ._keyed import keyed_totals
from ._keywords import Operator
from ._lambdas import map
from ._meeting import meeting
from ._numbers import is_symbolic, is_symbolic_float
from ._prepare import recordable
from ._results import with_lengths
from ._roles import X
from ._types import NUMBERS, flag


def _second(_: Any, value: Any) -> Any:
    return value


@recordable
def group_by(
    keys: Any,
    values: Any,
    op: Operator = "add",
    *,
    deterministic: bool = False,
    capacity: int | None = None,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The distinct keys, sorted, and the total of each one's values. `capacity` is as for `select`.

    An operator that does not commute gets a key's values in their order. With 1-D keys, the values may have a row for
    each. One number serves for all. `deterministic` gives float totals the same bits on every run.

    >>> up.group_by([8, 7, 8], [1, 2, 3])
    (array([7, 8]), array([2, 4]))
    >>> up.group_by([8, 7, 8], up.map(lambda v: (1, v), [1.5, 2.0, 0.5]), ("add", "max"))
    (array([7, 8]), (array([1, 2]), array([2. , 1.5])))
    """
    if isinstance(values, (*NUMBERS, np.number, np.bool_)) or is_symbolic(values) or is_symbolic_float(values):
        values = map(_second, keys, values)
    common = (capacity, strategy, out, length, device, stream)
    return keyed_totals("group_by", keys, values, op, *common, deterministic=deterministic)


@recordable
def unique(
    x: Any,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    capacity: int | None = None,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The distinct elements, sorted. `capacity` is as for `select`.

    The inverse has the shape of `x`, and tells where each element is among them. The counts tell how often each occurs.

    >>> up.unique([3, 1, 3, 2])
    array([1, 2, 3])
    >>> up.unique([3, 1, 3], return_inverse=True, return_counts=True)
    (array([1, 3]), array([1, 0, 1]), array([1, 2]))
    """
    wanted = {
        "return_inverse": flag(return_inverse, "return_inverse"),
        "return_counts": flag(return_counts, "return_counts"),
    }
    parts = (x, *[None] * sum(wanted.values()))
    return counted_call("unique", {X: x}, parts, capacity, strategy, out, length, device, stream, **wanted)


@recordable
def join(
    left: Any,
    right: Any,
    how: Literal["inner", "left"] = "inner",
    *,
    capacity: int | None = None,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The flat positions of each two equal keys, in the order of the left one and then of the right one.

    A "left" join pairs a key that has no match with -1. `capacity` is as for `select`.

    >>> up.join([7, 8, 9], [9, 7, 9])
    (array([0, 2, 2]), array([1, 0, 2]))
    >>> up.join([7, 8], [7], "left")
    (array([0, 1]), array([ 0, -1]))
    """
    operands, length = with_lengths(*meeting(left, right), length)
    return counted_call("join", operands, (None, None), capacity, strategy, out, length, device, stream, how=how)


@recordable
def isin(
    x: Any,
    among: Any,
    *,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """Whether each element equals one of `among`. Unlike in NumPy, a NaN equals a NaN.

    >>> up.isin([7, 8, 9], [9, 7])
    array([ True, False,  True])
    """
    among = list(among) if isinstance(among, set | frozenset) else among
    operands, length = with_lengths(*meeting(x, among), length)
    return call("isin", operands, {"strategy": strategy}, out, length, device, stream)[0]
