"""Runs of equal keys, searching and repeating. The package's docstring has the keywords that all operations share.

Keys compare as they sort.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any, Literal

from ._call import call, counted_call
from ._keywords import Directions, Operator, with_operator, with_order
from ._libraries import library_of
from ._meeting import meeting
from ._numbers import is_symbolic
from ._prepare import recordable
from ._roles import COUNTS, QUERIES, VALUES, X
from ._views import converted, integers, outline


def keyed_totals(
    name: str, keys: Any, values: Any, op: Any, capacity: Any, strategy: Any, out: Any, *common: Any, **keywords: Any
) -> Any:
    totals = out[1] if isinstance(out, tuple) and len(out) == 2 else None
    operands = {X: keys, VALUES: with_operator(converted(values), op, totals, keywords)}
    if out is not None:
        flat, shape = outline(converted(keys))[1], outline(operands[VALUES])[1]
        keywords["has_rows"] = flat == shape[:1] and math.prod(shape[1:]) != 1
    return counted_call(name, operands, (keys, values), capacity, strategy, out, *common, **keywords)


@recordable
def reduce_by_key(
    keys: Any,
    values: Any,
    op: Operator = "add",
    *,
    capacity: int | None = None,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The key of each run of equal keys, and the total of its values. `capacity` is as for `select`.

    With 1-D keys, the values may have a row for each.

    >>> up.reduce_by_key([7, 7, 8, 7], [1, 2, 3, 4])
    (array([7, 8, 7]), array([3, 3, 4]))
    """
    return keyed_totals("reduce_by_key", keys, values, op, capacity, strategy, out, length, device, stream)


@recordable
def run_lengths(
    x: Any,
    *,
    capacity: int | None = None,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The first element of each run of equal ones, and the length of that run. `capacity` is as for `select`.

    >>> up.run_lengths([7, 7, 8, 7])
    (array([7, 8, 7]), array([2, 1, 1]))
    """
    return counted_call("run_lengths", {X: x}, (x, None), capacity, strategy, out, length, device, stream)


@recordable
def searchsorted(
    sorted: Any,
    queries: Any,
    side: Literal["left", "right"] = "left",
    *,
    descending: Directions = False,
    less: Callable[..., Any] | None = None,
    arguments: Any = (),
    axis: int | None = None,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """For each query, how many sorted keys are below it, or on the right `side` not above it. `length` ends the keys.

    Along an `axis`, each line of the keys is sorted, and has its own line of queries. `descending`, `less` and
    `arguments` say how the keys were sorted.

    >>> up.searchsorted([10, 20, 20, 30], [20, 25, 5])
    array([1, 3, 0])
    >>> up.searchsorted([10, 20, 20, 30], 20, "right")
    np.int64(3)
    """
    sorted = converted(sorted)
    if axis is None and len(shape := getattr(sorted, "shape", None) or outline(sorted)[1]) > 1:
        warnings.warn(
            f"searchsorted reads keys of the shape {tuple(shape)} as one sorted sequence, not row by row\n"
            "Fix: pass keys.reshape(-1) if that is meant, or else axis=-1.",
            stacklevel=3,
        )
    if less is not None:
        sorted, queries = meeting(sorted, queries, less)
    keywords = {"side": side, "axis": axis, "strategy": strategy}
    operands = with_order({X: sorted, QUERIES: queries}, keywords, descending, less, arguments)
    return call("searchsorted", operands, keywords, out, length, device, stream)[0]


@recordable
def repeat(
    values: Any,
    counts: Any,
    *,
    capacity: int | None = None,
    axis: int | None = None,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """Each value as many times as its count says. One number serves for all.

    `capacity` and `axis` are as for `select`.

    >>> up.repeat([7, 8, 9], [2, 0, 1])
    array([7, 7, 9])
    >>> up.repeat(range(3), 2)
    array([0, 0, 1, 1, 2, 2])
    """
    operands = {X: values, COUNTS: integers(counts)}
    library = library_of(type(values))
    if library and type(counts) is int and counts >= 0 and all(each is None for each in (capacity, out, length)):
        shape = library.outline(values)[1]  # The result's length is known, so nothing waits for it.
        known = counts * math.prod(shape if axis is None else shape[:1])
        if is_symbolic(known) or known < 2**63:
            return counted_call("repeat", operands, (values,), known, strategy, None, None, device, stream, axis=axis)[
                0
            ]
    return counted_call("repeat", operands, (values,), capacity, strategy, out, length, device, stream, axis=axis)
