"""The operations other than those on keys. The package's docstring has the keywords that they share."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from . import _core
from ._call import EDGES, INDICES, KEEP, KEYS, OFFSETS, WEIGHTS, X, call, converted, record_like, whole_number
from ._keywords import Bounds, Op, accumulation, axis_of, compacting, integers, name_of, numbers_of
from ._libraries import library_of
from ._prepare import recordable
from ._records import flatten, shaped_like
from ._tracing import require_fit
from ._types import type_of
from ._views import Monoid, as_data, everywhere, fields_of, number_of, outline, traced_predicate


@recordable
def scan(
    x: Any,
    op: Op | Monoid = "add",
    *,
    exclusive: bool = False,
    reverse: bool = False,
    init: Any = None,
    dtype: Any = None,
    axis: int | None = None,
    offsets: Any = None,
    keys: Any = None,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """Running totals, of the flat input, along an `axis`, between `offsets`, or over runs of equal `keys`.

    An `exclusive` scan leaves each element out of its own result. `init` comes before the first of each segment.

    >>> up.scan([3, 1, 4, 1], "max")
    array([3, 3, 4, 4])
    >>> up.scan([1, 1, 1, 1], keys=[7, 7, 7, 8], exclusive=True)
    array([0, 1, 2, 0])
    """
    x, keywords = accumulation(x, op, init, dtype, axis, out, strategy)
    if exclusive or reverse:
        keywords.update(exclusive=bool(exclusive), reverse=bool(reverse))
    return record_like(x, call("scan", {X: x, OFFSETS: offsets, KEYS: keys}, keywords, out, length, device, stream))


@recordable
def reduce(
    x: Any,
    op: Op | Monoid = "add",
    *,
    init: Any = None,
    dtype: Any = None,
    axis: int | None = None,
    offsets: Any = None,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The total of the flat input, along an `axis`, or of the rows between each two `offsets`.

    >>> up.reduce([1, 2, 3, 4, 5], offsets=[0, 2, 2, 5])
    array([ 3,  0, 12])
    >>> up.reduce([[9, 3], [7, 5]], "min", axis=0)
    array([7, 3])
    """
    x, keywords = accumulation(x, op, init, dtype, axis, out, strategy)
    return record_like(x, call("reduce", {X: x, OFFSETS: offsets}, keywords, out, length, device, stream))


class NamedReduction(Protocol):
    def __call__(
        self,
        x: Any,
        *,
        axis: int | None = None,
        offsets: Any = None,
        out: Any = None,
        length: Any = None,
        device: Any = None,
        stream: Any = None,
        strategy: str | None = None,
    ) -> Any: ...


def _named_reduction(name: str, summary: str, example: str, result: str) -> NamedReduction:
    def reduction(
        x: Any,
        *,
        axis: int | None = None,
        offsets: Any = None,
        out: Any = None,
        length: Any = None,
        device: Any = None,
        stream: Any = None,
        strategy: str | None = None,
    ) -> Any:
        keywords = {"axis": axis_of(axis), "strategy": name_of(strategy, "strategy")}
        return call(name, {X: x, OFFSETS: offsets}, keywords, out, length, device, stream)[0]

    reduction.__name__ = reduction.__qualname__ = name
    reduction.__doc__ = (
        f"{summary} Takes `axis` and `offsets` as `reduce` does.\n\n>>> up.{name}({example})\n{result}\n"
    )
    return recordable(reduction)


count_nonzero = _named_reduction("count_nonzero", "How many elements are not zero.", "[1, 0, 1, 1]", "np.int64(3)")
popcount = _named_reduction("popcount", "How many bits are set in all.", "[15, 1]", "np.int64(5)")
any = _named_reduction("any", "Whether some element is not zero.", "[0, 2]", "np.True_")
all = _named_reduction("all", "Whether no element is zero.", "[0, 2]", "np.False_")
argmin = _named_reduction(
    "argmin", "The lowest position of the least, or of a NaN; -1 for an empty segment.", "[9, 3, 3]", "np.int64(1)"
)
argmax = _named_reduction(
    "argmax", "The lowest position of the greatest, or of a NaN; -1 for an empty segment.", "[3, 9, 9]", "np.int64(1)"
)


def _keeping(x: Any, keep: Any, keywords: dict[str, Any]) -> dict[int, Any]:
    """The operands of select and partition. A predicate goes into the `keywords` instead."""
    if keep is None:
        raise TypeError("keep is None\nFix: pass a mask or a predicate.")
    if not callable(keep):
        return {X: x, KEEP: keep}
    x = converted(x)
    keywords["predicate"] = traced_predicate(keep, outline(x)[0])
    return {X: x}


@recordable
def select(
    x: Any,
    keep: Callable[[Any], Any] | Any,
    *,
    capacity: int | None = None,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The elements that a mask or a predicate keeps, in order.

    It waits to learn how many there are. With a `capacity` it does not, and returns an array of that length and the
    true count, which the next operation takes as its `length`.

    >>> up.select([3, -1, 4], lambda v: v > 0)
    array([3, 4])
    >>> kept, count = up.select([3, -1, 4], [True, False, True], capacity=3)
    >>> up.reduce(kept, length=count)
    np.int64(7)
    """
    keywords = compacting(capacity, strategy)
    fields = call("select", _keeping(x, keep, keywords), keywords, out, length, device, stream, waits=capacity is None)
    return record_like(x, fields) if capacity is None else (record_like(x, fields), fields[-1])


@recordable
def nonzero(
    x: Any,
    *,
    capacity: int | None = None,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The flat positions of the elements that are not zero. `capacity` is as for `select`.

    >>> up.nonzero([[0, 5], [7, 0]])
    array([1, 2])
    """
    keywords = compacting(capacity, strategy)
    fields = call("nonzero", {X: x}, keywords, out, length, device, stream, waits=capacity is None)
    return fields[0] if capacity is None else tuple(fields)


@recordable
def partition(
    x: Any,
    keep: Callable[[Any], Any] | Any,
    *,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The kept elements and then the others, both in order; and how many were kept.

    >>> up.partition([1, 2, 3, 4], lambda v: v % 2 == 0)
    (array([2, 4, 1, 3]), np.int64(2))
    """
    keywords = {"strategy": name_of(strategy, "strategy")}
    fields = call("partition", _keeping(x, keep, keywords), keywords, out, length, device, stream)
    return record_like(x, fields), fields[-1]


def _counting(dtype: Any, axis: Any, accumulate: Any, deterministic: Any, strategy: Any) -> dict[str, Any]:
    return {
        "dtype": None if dtype is None else type_of(dtype),
        "axis": axis_of(axis),
        "accumulate": bool(accumulate),
        "deterministic": bool(deterministic),
        "strategy": name_of(strategy, "strategy"),
    }


@recordable
def bincount(
    x: Any,
    bins: int,
    *,
    weights: Any = None,
    dtype: Any = None,
    axis: int | None = None,
    accumulate: bool = False,
    deterministic: bool = False,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """How often each integer below `bins` occurs, or the sum of its `weights`. Other values are dropped.

    Along an `axis`, the bins take its place. `accumulate` adds to what `out` holds. `deterministic` gives sums of
    floats the same bits on every run.

    >>> up.bincount([0, 1, 99, 1, -1], 3)
    array([1, 2, 0])
    """
    keywords = _counting(dtype, axis, accumulate, deterministic, strategy)
    keywords["bins"] = whole_number(bins, "bins") or 0
    operands = {X: integers(x), WEIGHTS: weights}
    return call("bincount", operands, keywords, out, length, device, stream, updates=accumulate)[0]


@recordable
def histogram(
    x: Any,
    bins: Any,
    range: tuple[float, float] | None = None,
    *,
    weights: Any = None,
    dtype: Any = None,
    axis: int | None = None,
    accumulate: bool = False,
    deterministic: bool = False,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The counts of numpy.histogram. `bins` is the edges, or a number of even bins in `range`. NaN is dropped.

    >>> up.histogram([0.1, 0.2, 1.0], 2, (0, 1))
    array([2, 1])
    >>> up.histogram([1, 5, 50], [0, 10, 100], weights=[0.5, 0.25, 2.0])
    array([0.75, 2.  ])
    """
    keywords = _counting(dtype, axis, accumulate, deterministic, strategy)
    if range is not None:
        if np.shape(range) != (2,):
            raise ValueError(f"range is {range!r}\nFix: pass the first edge and the last.")
        keywords["range"] = [float(number_of(edge, "range")) for edge in range]
    edges = as_data(list(bins) if isinstance(bins, tuple) else bins)
    if not outline(edges)[1]:
        edges, keywords["bins"] = None, whole_number(bins, "bins")
    operands = {X: x, WEIGHTS: weights, EDGES: edges}
    return call("histogram", operands, keywords, out, length, device, stream, updates=accumulate)[0]


@recordable
def scatter(
    values: Any,
    indices: Any,
    out: Any,
    *,
    op: Op | Monoid | None = None,
    unique: bool = False,
    bounds: Bounds = "drop",
    deterministic: bool = False,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """Sets `out[indices[i]]` to `values[i]`, or combines it in with `op`, and returns `out`. JAX gets a changed copy.

    The last duplicate wins. `unique` promises that there are none, and is faster. An index that is negative or past
    the end is skipped, or with `bounds="raise"` is an IndexError. A monoid gets the values in order of position, after
    what their slot holds. `deterministic` makes a built-in `op` give floats the same bits on every run.

    >>> up.scatter([1, 2, 3], [0, 2, 0], np.zeros(3, int), op="add")
    array([4, 0, 2])
    """
    keywords = {
        "op": None if isinstance(op, Monoid) else name_of(op, "op"),
        "unique": bool(unique),
        "bounds": name_of(bounds, "bounds"),
        "deterministic": bool(deterministic),
        "strategy": name_of(strategy, "strategy"),
    }
    indices, slots = as_data(integers(indices)), flatten(out)
    values = values if isinstance(values, int | float) else as_data(values)
    given = flatten(outline(values)[0])
    if len(given) != len(slots):
        raise TypeError(f"the values have {len(given)} field(s), and out {len(slots)}\nFix: pass an array for each.")
    if None in (library_of(type(array)) for array in slots):
        raise TypeError(f"out is a {type(out).__name__}\nFix: pass the array that the values go into.")
    types, shape = outline(out)
    if isinstance(op, Monoid):
        keywords["monoid"] = op._traced(outline(values)[0], flatten(types))
        parts = [(values, out)]
    else:
        if len(slots) > 1:
            # Fields are written one by one, so none may fail late, or read what an earlier one has changed.
            for pair in zip(given, flatten(types), strict=True):
                _core.require_no_truncation(*pair)
            values = copy(values, device=device, stream=stream)
        parts = list(zip(fields_of(values), slots, strict=True))
    results = []
    for part, array in parts:
        if not outline(part)[1]:
            require_fit(part, flatten(outline(array)[0])[0])
            part = everywhere(part, outline(indices)[1] + shape[1:])
        results += call("scatter", {X: part, INDICES: indices}, keywords, array, length, device, stream, updates=True)
    return shaped_like(out, results)


@recordable
def gather(
    values: Any,
    indices: Any,
    *,
    fill: Any = 0,
    bounds: Bounds = "drop",
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """`values[indices]` on the first axis. A negative index or one past the end gives `fill`, or else an IndexError.

    >>> up.gather([10, 20, 30], [2, -1, 0], fill=7)
    array([30,  7, 10])
    """
    keywords = {
        "fill": numbers_of(fill, "fill"),
        "bounds": name_of(bounds, "bounds"),
        "strategy": name_of(strategy, "strategy"),
    }
    operands = {X: values, INDICES: integers(indices)}
    return record_like(values, call("gather", operands, keywords, out, length, device, stream))


@recordable
def copy(
    x: Any, *, out: Any = None, length: Any = None, device: Any = None, stream: Any = None, strategy: str | None = None
) -> Any:
    """Evaluates a view into an array of its shape.

    >>> up.copy(up.map(lambda a, b: (a + b, a * b), [1, 2], [3, 4]))
    (array([4, 6]), array([3, 8]))
    """
    keywords = {"strategy": name_of(strategy, "strategy")}
    return record_like(x, call("copy", {X: x}, keywords, out, length, device, stream))
