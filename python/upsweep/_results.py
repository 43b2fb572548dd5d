"""The results of scan, reduce and select as views, and what becomes of them."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from . import _core
from ._call import require_count
from ._compactions import keeping
from ._keywords import AXIS, CHECKS, Axes, Operator, start_of, whole_number, with_operator
from ._libraries import library_of
from ._numbers import is_symbolic, tensor_of
from ._prepare import recordable
from ._records import flatten, shaped_like
from ._roles import KEEP, KEYS, OFFSETS, OTHER, X
from ._views import UNKNOWN, Converted, View, as_data, has_count, outline


@lru_cache
def _count_array(count: int) -> Any:
    """Equal numbers must be one array, since views that are read side by side must end at one count."""
    return np.array(count).view(Converted)


def with_lengths(first: Any, second: Any, length: Any) -> tuple[dict[int, Any], Any]:
    """Gives the operands of a call on two inputs, and the first one's length. `length` may be a pair."""
    if not isinstance(length, tuple):
        return {X: first, OTHER: second}, length
    if len(length) != 2:
        raise TypeError(f"length has {len(length)} member(s)\nFix: pass one for each input, which may be None.")
    return {X: first, OTHER: taken(second, length[1])}, length[0]


def taken(x: Any, length: Any) -> Any:
    """The data, which ends at `length` unless that is None."""
    x = as_data(x)
    if length is None:
        return x
    if is_symbolic(length):
        length = tensor_of(length)
    elif library_of(type(length)) is None or isinstance(length, np.generic):
        length = _count_array(whole_number(length, "length", -(2**63)))
    type_, shape = outline(length)
    require_count(type_, shape)
    record, shape = outline(x)
    return View(shape, record, None, [x, length], (), ("take", (x, length), {}), _has_count=True)


def _totals(name: str, x: Any, op: Operator, operands: dict[int, Any], keywords: dict[str, Any]) -> View:
    x = with_operator(x, op, None, keywords)
    record, shape = outline(x)
    operands = {X: x} | {role: as_data(given) for role, given in operands.items() if given is not None}
    arguments = [*operands.values(), *keywords.get("monoid", ())[:1]]
    types = _core.total_types(flatten(record), keywords, CHECKS)
    return View(
        shape, shaped_like(record, types), None, arguments, (), (name, operands, keywords), _has_count=has_count(x)
    )


@recordable
def scanned(
    x: Any,
    op: Operator = "add",
    *,
    exclusive: bool = False,
    reverse: bool = False,
    init: Any = None,
    dtype: Any = None,
    axis: int | None = None,
    offsets: Any = None,
    keys: Any = None,
    length: Any = None,
    strategy: str | None = None,
) -> View:
    """A lazy view of what `scan` gives, in the shape of `x`.

    It never reaches memory if it is read, through any maps, by `copy`, by `select`, or by a reduction across its lines.

    >>> up.copy(up.map(lambda total, v: total - v, up.scanned([3, 1, 4]), [3, 1, 4]))
    array([0, 3, 4])
    """
    keywords = dict(exclusive=exclusive, reverse=reverse, init=init, dtype=dtype, axis=axis, strategy=strategy)
    start = {} if init is None else start_of(x, keywords, axis is not None or offsets is not None)
    return _totals("scan", taken(x, length), op, {OFFSETS: offsets, KEYS: keys} | start, keywords)


@recordable
def reduced(
    x: Any, op: Operator = "add", axis: Axes = None, offsets: Any = None, *, dtype: Any = None, length: Any = None
) -> View:
    """A lazy view in the shape of `x`, in which each element is the total of its own line or segment.

    One that lies in no segment has the identity. Under `copy`, a segment that fits on chip is read once.

    >>> x = [[1.0, 3.0], [2.0, 2.0]]
    >>> up.copy(up.map(lambda v, total: v / total, x, up.reduced(x, axis=1)))
    array([[0.25, 0.75],
           [0.5 , 0.5 ]])
    """
    return _totals("reduced", taken(x, length), op, {OFFSETS: offsets}, {"dtype": dtype, AXIS[type(axis)]: axis})


@recordable
def selected(x: Any, keep: Callable[[Any], Any] | Any, *, length: Any = None) -> View:
    """A lazy view of what `select` gives.

    A reduction, a histogram or a scatter reads it as a mask. Anything else waits to learn its length, as `select` does.

    >>> up.reduce(up.selected([3, -1, 4], lambda v: v > 0))
    np.int64(7)
    """
    operands = keeping(taken(x, length), keep)
    if not callable(keep):
        operands[KEEP] = as_data(keep)
    return View(
        UNKNOWN, outline(operands[X])[0], None, list(operands.values()), (), ("select", operands, {}), _has_count=True
    )


def explain(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> str:
    """Calls `function`, and tells what its operations launch. The text is for people, and may change.

    It has each kernel with the bytes that it reads and writes, the scratch, and which views were not fused and why.
    An operation that would write to an array of the caller's is only described.

    >>> print(up.explain(up.softmax, np.ones((100, 1000), np.float32), axis=1).splitlines()[-1])
    in all: 1 kernel(s), reads 400.0 kB, writes 400.0 kB, 0 B of scratch
    """
    if not callable(function):
        raise TypeError(
            f"explain was given a {type(function).__name__}\n"
            "Fix: pass a function and its arguments, as in up.explain(up.copy, view)."
        )
    return _core.explain(lambda: function(*arguments, **keywords))
