"""Merging, and the operations on sorted sets. The package's docstring has the keywords that all operations share.

Both inputs are sorted in the order that `descending`, `less` and `arguments` give, as for `sort`. Their types are
promoted as in NumPy, except that a list of integers takes the other input's type if they fit that.
`length` is that of the first, or a pair.
"""

from collections.abc import Callable
from typing import Any

from ._call import call, counted_call, record_like
from ._keywords import Directions, with_order
from ._meeting import meeting
from ._prepare import recordable
from ._results import with_lengths
from ._roles import OTHER_VALUES, VALUES


@recordable
def merge(
    a: Any,
    b: Any,
    a_values: Any = None,
    b_values: Any = None,
    *,
    descending: Directions = False,
    less: Callable[..., Any] | None = None,
    arguments: Any = (),
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The keys of both in order, or `(keys, values)` with each value moved along. Of equal keys, `a`'s come first.

    The values may have a row for each key.

    >>> up.merge([1, 4], [0, 4, 9])
    array([0, 1, 4, 4, 9])
    >>> up.merge([4, 1], [4], [10, 20], [30], descending=True)
    (array([4, 4, 1]), array([10, 30, 20]))
    """
    keywords = {"strategy": strategy}
    (a, b), (a_values, b_values) = meeting(a, b, less), meeting(a_values, b_values)
    operands, length = with_lengths(a, b, length)
    operands = with_order(operands | {VALUES: a_values, OTHER_VALUES: b_values}, keywords, descending, less, arguments)
    fields = call("merge", operands, keywords, out, length, device, stream)
    return record_like(a if a_values is None else (a, a_values), fields)


def _set_operation(name: str, summary: str, result: str) -> Callable[..., Any]:
    def operation(
        a: Any,
        b: Any,
        *,
        descending: Directions = False,
        less: Callable[..., Any] | None = None,
        arguments: Any = (),
        capacity: int | None = None,
        out: Any = None,
        length: Any = None,
        device: Any = None,
        stream: Any = None,
        strategy: str | None = None,
    ) -> Any:
        keywords: dict[str, Any] = {}
        a, b = meeting(a, b, less)
        operands, length = with_lengths(a, b, length)
        operands = with_order(operands, keywords, descending, less, arguments)
        return counted_call(name, operands, (a,), capacity, strategy, out, length, device, stream, **keywords)

    operation.__name__ = operation.__qualname__ = name
    operation.__doc__ = f"""{summary} `capacity` is as for `select`.

    >>> up.{name}([1, 2, 2, 2, 5], [2, 2, 3])
    array([{result}])
    """
    return recordable(operation)


set_union = _set_operation("set_union", "Each key as often as the input that has more of it.", "1, 2, 2, 2, 3, 5")
set_intersection = _set_operation("set_intersection", "Each key as often as both inputs have it.", "2, 2")
set_difference = _set_operation("set_difference", "Each key as often as `a` has more of it than `b`.", "1, 2, 5")
set_symmetric_difference = _set_operation(
    "set_symmetric_difference", "Each key as often as one input has more of it than the other.", "1, 2, 3, 5"
)
