"""What an operand may be: an array, a lazy view, a range or a record, and the types and the shape of each."""

import builtins
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from . import _core
from ._columns import as_numpy, require_no_nulls
from ._libraries import Library, library_of
from ._numbers import is_one, is_symbolic, is_symbolic_float, tensor_of
from ._records import flatten, shaped_like, tuple_like
from ._types import I64, NAMES, NUMBERS, DatesFound, number_type

Shape = tuple[Any, ...]
UNKNOWN: Shape = (None,)


@dataclass(eq=False, repr=False)
class Bound:
    """A traced predicate or operator, and the arguments that it reads as tables."""

    _body: _core.Body
    _arguments: list[Any]
    _types: tuple[int, ...]  # Those of its results.


@dataclass(eq=False, repr=False)
class View:
    """What `map`, `gathered`, `scanned` and the like return. It is compiled into the operation that reads it."""

    shape: Shape  # The length of a selection is None.
    _record: Any  # The type of each field.
    _body: _core.Body | None  # Only a map has one.
    _arguments: list[Any]  # A map has arrays, ranges, numbers, and views of one field. A gather has values and indices.
    _fill: Sequence[float] = ()
    _deferred: tuple[str, Any, dict[str, Any]] | None = None  # A result has its operation, operands and keywords.
    _is_deterministic: bool = False  # Whether its gradient must have the same bits on every run.
    _has_count: bool = False  # Whether it ends where a selection or a `length` does.

    def __repr__(self) -> str:
        return f"<view of {shaped_like(self._record, (NAMES[each] for each in flatten(self._record)))} {self.shape}>"

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("a view has no elements until an operation reads it\nFix: evaluate it with up.copy.")


@dataclass(frozen=True)
class Monoid:
    """What `monoid` returns."""

    combine: Callable[..., Any]
    identity: Any
    commutative: bool = False
    arguments: tuple[Any, ...] = ()


def has_count(data: Any) -> bool:
    return any(builtins.map(has_count, data)) if isinstance(data, tuple) else type(data) is View and data._has_count


def is_counting(given: Any) -> bool:
    """Whether it is a range that a kernel can compute, in int64."""
    return isinstance(given, range) and (abs(given.start) | abs(given.stop) | abs(given.step)) < 2**63


def require_just_numbers(
    library: Library,
    role: str,
    array: Any,
    fix: str = "pass Python's numbers, or else one array as an operand, or as an argument of up.map",
) -> None:
    library.require_plain(array)
    if library.stages(array):
        raise TypeError(
            f"{role} requires a gradient, has a tangent or is traced, and would be taken as a plain number\nFix: {fix}."
        )


def _require_plain_members(members: Sequence[Any]) -> None:
    """NumPy would read just the numbers of the arrays and columns in a list."""
    for kind in set(builtins.map(type, members)):
        if issubclass(kind, int | float | complex | np.generic):
            continue
        library = library_of(kind)
        nested = issubclass(kind, list | tuple)
        require: Any = _require_plain_members if nested else require_no_nulls
        require = partial(require_just_numbers, library, "a member of a list") if library else require
        for member in members:
            if type(member) is kind:
                require(member)


def as_data(given: Any) -> Any:
    """An array, a view, a range, or a record of those. Lists and the like become NumPy's."""
    if type(given) is View or library_of(type(given)) or is_counting(given) or is_symbolic(given):
        return given
    if hasattr(given, "_settled"):  # It is a view that has left a compiled function.
        return given._settled()
    if given is None or isinstance(given, str):
        raise TypeError(f"{given!r} stands where an array should\nFix: pass an array, a list or a view.")
    if isinstance(given, tuple):
        if any(isinstance(member, NUMBERS) for member in given):
            raise TypeError(
                "a tuple is a record of arrays, and this one has a number\n"
                "Fix: pass a list for data, or make a constant field with a map, as in up.map(lambda v: (v, 1), x)."
            )
        return shaped_like(given, [as_data(field) for field in flatten(given)])
    if isinstance(given, list):
        if any(kind.__name__ in ("SymInt", "SymFloat") for kind in set(builtins.map(type, given))):
            return sys.modules["torch"].stack([tensor_of(each) for each in given])
        _require_plain_members(given)
    return tensor_of(given) if is_symbolic_float(given) else as_numpy(given)


class Converted(np.ndarray[Any, Any]):
    """Made from a list or the like, so it has no say in which library gets the results."""


def converted(data: Any) -> Any:
    """`as_data`, for an operand of a call. What is converted already stays as it is."""
    if type(data) is View or is_counting(data):
        return data
    whole = as_data(data)
    if whole is data:
        return data
    pairs = zip(flatten(data), flatten(whole), strict=True)
    return shaped_like(
        data, [new.view(Converted) if new is not old and isinstance(new, np.ndarray) else new for old, new in pairs]
    )


def _agree(first: Any, second: Any) -> bool:
    """Symbols are not compared, which would tie a graph to their values. PyTorch is told that they are equal."""
    if is_symbolic(first) or is_symbolic(second):
        sys.modules["torch"]._check(first == second, lambda: "two shapes do not go together\nFix: make them equal.")
        return True
    return bool(first == second)


def record_shape(shapes: Sequence[Shape]) -> Shape:
    if not all(len(shape) == len(shapes[0]) and all(builtins.map(_agree, shape, shapes[0])) for shape in shapes):
        raise ValueError(f"the arrays of a record have the shapes {tuple(shapes)}\nFix: make them equal.")
    return shapes[0]


def broadcast_shape(shapes: Sequence[Shape]) -> Shape:
    if len(shapes) == 1:
        return shapes[0]
    try:
        return _broadcast(*shapes)
    except TypeError:  # Symbols have no hash.
        return _broadcast.__wrapped__(*shapes)


@lru_cache(maxsize=1024)
def _broadcast(*shapes: Shape) -> Shape:
    lengths: list[Any] = [1] * max(builtins.map(len, shapes), default=0)
    if any(shape and shape[0] is None for shape in shapes):
        return (None,) * len(lengths)
    for shape in shapes:
        for axis, length in enumerate(shape, len(lengths) - len(shape)):
            if is_one(known := lengths[axis]):
                lengths[axis] = length
            elif not is_one(length) and length is not known and not _agree(length, known):
                listed = ", ".join(dict.fromkeys(builtins.map(str, shapes)))
                raise ValueError(f"the shapes [{listed}] do not broadcast\nFix: make them equal.")
    return tuple(lengths)


def outline(data: Any) -> tuple[Any, Shape]:
    """The record of its types, and its shape."""
    if isinstance(data, View):
        return data._record, data.shape
    if isinstance(data, range):
        return I64, (len(data),)
    if isinstance(data, tuple):
        records, shapes = zip(*(outline(member) for member in data), strict=True)
        if any(shape and shape[0] is None for shape in shapes):
            return tuple_like(data, records), UNKNOWN
        return tuple_like(data, records), record_shape(shapes)
    library = library_of(type(data))
    return library.outline(data) if library else (number_type(data), ())


def integers(data: Any) -> Any:
    """NumPy would take an empty list for floats."""
    return np.empty(0, np.int64) if type(data) is list and not data else data


def number_of(value: Any, role: str) -> Any:
    """A Python number from any scalar."""
    if type(value) is float or is_symbolic_float(value):
        return float(value)  # A graph is held to the present value of a symbol.
    if isinstance(value, np.datetime64 | np.timedelta64):
        raise DatesFound
    if library := library_of(type(value)):
        require_just_numbers(library, role, value)
    elif is_symbolic(value):
        return value
    number = value.item() if hasattr(value, "item") else value
    if not isinstance(number, NUMBERS):
        raise TypeError(f"{role} is {value!r}\nFix: pass a number, or a tuple of them for a record.")
    number_type(number)
    return number
