"""A tuple is a record. The library sees its fields as a flat list, however it is nested."""

from collections.abc import Iterable, Iterator
from typing import Any


def flatten(record: Any) -> list[Any]:
    if not isinstance(record, tuple):
        return [record]
    if not record:
        raise ValueError("a tuple is a record of arrays, and this one has none\nFix: pass a list for empty data.")
    for member in record:
        if isinstance(member, tuple):
            return [field for member in record for field in flatten(member)]
    return list(record)


def tuple_like(original: Any, members: Iterable[Any]) -> Any:
    """A tuple of `members`, with the names of `original` if it has any."""
    return original._make(members) if hasattr(original, "_make") else tuple(members)


def shaped_like(record: Any, fields: Iterable[Any]) -> Any:
    """`record`, with `fields` in place of its own."""
    return _fill(record, iter(fields))


def _fill(record: Any, fields: Iterator[Any]) -> Any:
    if not isinstance(record, tuple):
        return next(fields)
    members = [_fill(member, fields) if isinstance(member, tuple) else next(fields) for member in record]
    return tuple(members) if type(record) is tuple else tuple_like(record, members)


def nesting_of(record: Any) -> object:
    """The classes of its tuples, without its fields."""
    return (type(record), *map(nesting_of, record)) if isinstance(record, tuple) else None
