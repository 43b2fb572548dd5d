"""Select, nonzero and partition. The package's docstring has the keywords that all operations share."""

from collections.abc import Callable
from typing import Any

from ._call import KEEP, X, call, converted, counted_like, record_like
from ._keywords import compacting, name_of
from ._prepare import recordable
from ._views import outline, traced_predicate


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
    return counted_like((x,), fields, capacity)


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
    return counted_like((None,), fields, capacity)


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
