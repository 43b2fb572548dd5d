"""The types of two inputs whose elements meet, as in a merge, a join or a search."""

from typing import Any

import numpy as np

from ._lambdas import map
from ._records import flatten, shaped_like, tuple_like
from ._tracing import convert
from ._types import BF16, NAMES, is_float, is_integer, limits, promote
from ._views import converted, outline


def _holds_exactly(dtype: str, numbers: Any) -> bool:
    with np.errstate(over="ignore"):
        return bool(np.all((numbers.astype(dtype).astype(object) == numbers.astype(object)) | np.isnan(numbers)))


def _typed_like(literal: Any, data: Any, is_forced: bool) -> Any:
    record = outline(converted(data))[0]
    names = ["bool" if each == BF16 else NAMES[each] for each in flatten(record)]
    numbers = converted(literal if isinstance(literal, list) else [literal])
    if not isinstance(numbers, np.ndarray):  # It has a symbol.
        return literal
    if numbers.shape == (0,):
        return shaped_like(record, [numbers.astype(each) for each in names])
    if isinstance(record, tuple) or record == BF16 or numbers.dtype.kind not in "iuf":
        return literal
    if is_integer(record) and numbers.dtype.kind in "iu":
        fits = all(int(end) in limits(record) for end in (numbers.min(initial=0), numbers.max(initial=0)))
    else:
        fits = is_forced and is_float(record) and _holds_exactly(names[0], numbers)
    if not fits:
        return literal
    return numbers.astype(names[0]) if isinstance(literal, list) else numbers.astype(names[0]).reshape(())


def _typed_alike(first: Any, second: Any, is_forced: bool) -> tuple[Any, Any]:
    if isinstance(first, tuple) and isinstance(second, tuple) and len(first) == len(second):
        pairs = [_typed_alike(a, b, is_forced) for a, b in zip(first, second, strict=True)]
        return tuple_like(first, [a for a, _ in pairs]), tuple_like(second, [b for _, b in pairs])
    if isinstance(second, list | int | float) and first is not None and (type(first) is not list or first):
        return first, _typed_like(second, first, is_forced)
    if isinstance(first, list) and second is not None:
        return _typed_like(first, second, is_forced), second
    return first, second


def _as_types(data: Any, types: list[int]) -> Any:
    def each_converted(element: Any) -> Any:
        return shaped_like(element, [convert(each, type_) for each, type_ in zip(flatten(element), types, strict=True)])

    return data if flatten(outline(data)[0]) == types else map(each_converted, data)


def _promoted(first: Any, second: Any) -> tuple[Any, Any]:
    """Leaves for the call to refuse what differs in its fields, and integers that only a float would hold."""
    ours, theirs = flatten(outline(first)[0]), flatten(outline(second)[0])
    if len(ours) != len(theirs):
        return first, second
    pairs = list(zip(ours, theirs, strict=True))
    if any(is_integer(a) and is_integer(b) and is_float(promote(a, b)) for a, b in pairs):
        return first, second
    types = [promote(a, b) for a, b in pairs]
    return _as_types(first, types), _as_types(second, types)


def meeting(first: Any, second: Any, less: Any = None) -> tuple[Any, Any]:
    """A list or a number takes the other input's type if it is empty or its integers fit that.

    The keys of a comparison have one type. So for that it also takes a type of floats that holds it exactly, or else
    both inputs are promoted.
    """
    first, second = _typed_alike(first, second, less is not None)
    return (first, second) if less is None else _promoted(converted(first), converted(second))
