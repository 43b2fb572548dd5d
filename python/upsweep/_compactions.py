"""Select, nonzero and partition. The package's docstring has the keywords that all operations share."""

from collections.abc import Callable
from typing import Any

from ._call import call, counted_call, record_like
from ._lambdas import traced_predicate
from ._prepare import recordable
from ._roles import KEEP, X
from ._views import converted, outline


def keeping(x: Any, keep: Any) -> dict[int, Any]:
    """The operands of select and partition."""
    if keep is None:
        raise TypeError("keep is None\nFix: pass a mask or a predicate.")
    if not callable(keep):
        return {X: x, KEEP: keep}
    x = converted(x)
    return {X: x, KEEP: traced_predicate(keep, outline(x)[0])}


@recordable
def select(
    x: Any,
    keep: Callable[[Any], Any] | Any,
    *,
    capacity: int | None = None,
    axis: int | None = None,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The elements that a mask or a predicate keeps, in order. With `axis=0`, a mask keeps whole rows.

    It waits to learn how many there are. With a `capacity` it does not, and returns an array of that length and the
    true count, which the next operation takes as its `length`.

    >>> up.select([3, -1, 4], lambda v: v > 0)
    array([3, 4])
    >>> kept, count = up.select([3, -1, 4], [True, False, True], capacity=3)
    >>> up.reduce(kept, length=count)
    np.int64(7)
    """
    return counted_call("select", keeping(x, keep), (x,), capacity, strategy, out, length, device, stream, axis=axis)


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
    return counted_call("nonzero", {X: x}, (None,), capacity, strategy, out, length, device, stream)


@recordable
def partition(
    x: Any,
    keep: Callable[[Any], Any] | Any,
    *,
    axis: int | None = None,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The kept elements and then the others, both in order; and how many were kept. `axis` is as for `select`.

    >>> up.partition([1, 2, 3, 4], lambda v: v % 2 == 0)
    (array([2, 4, 1, 3]), np.int64(2))
    """
    fields = call("partition", keeping(x, keep), {"axis": axis, "strategy": strategy}, out, length, device, stream)
    return record_like(x, fields), fields[-1]
