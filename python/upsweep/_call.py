"""One call of an operation."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._keywords import whole_number
from ._libraries import library_of
from ._records import flatten, shaped_like
from ._site import Site
from ._types import is_integer
from ._views import View

# What an array is to its operation.
X, KEEP, INDICES, OFFSETS, KEYS, WEIGHTS, EDGES, VALUES, QUERIES, COUNTS, TRANSITIONS, OUTPUTS, INITS = range(13)
# These give the arrays of the result: as a list, or nested as their first argument is. An operation that `updates`
# reads its `out`. One that `waits` ends at its count.
call, call_like = _core.call, _core.call_like


def require_count(type_: int, shape: Sequence[int]) -> None:
    if not is_integer(type_) or math.prod(shape) != 1:
        raise TypeError("length is not a single integer\nFix: pass the count that came with capacity=.")


def _count_of(site: Site, length: Any) -> _core.Array:
    if library_of(type(length)) is None or isinstance(length, np.generic):
        length = np.array(whole_number(length, "length", -(2**63)))
    count = site.array(length, False)
    require_count(count.type, count.shape)
    return count


def call_at_site(
    session: _core.Session,
    name: str,
    x: Any,
    keywords: dict[str, Any],
    out: Any,
    length: Any,
    device: Any,
    stream: Any,
    updates: bool,
    waits: bool,
) -> list[Any]:
    """The binding leaves a call to this unless its arrays are plain."""
    given = [] if out is None else flatten(out)
    site = Site(given + session.arrays(), out is None and type(x) is View, device, stream)
    try:
        if given:
            site.take_outputs(given, updates)
            given = [] if site.results else given
        if site.library.is_narrow():
            keywords["narrow"] = True
        count = session.run(name, site.place, site, None if length is None else _count_of(site, length), waits)
    finally:
        site.keep_borrowed()
    return site.finish(name, given, count, keywords.get("axis") is not None or keywords.get("has_rows", False))


def record_like(data: Any, fields: list[Any]) -> Any:
    """The fields of a result, nested as the elements of `data` are."""
    if not isinstance(data._record if type(data) is View else data, tuple):
        return fields[0]
    nesting = shaped_like(data, [each._record if isinstance(each, View) else each for each in flatten(data)])
    return shaped_like(nesting, fields)


def counted_call(
    name: str, operands: dict[int, Any], parts: Any, capacity: Any, strategy: Any, *common: Any, **keywords: Any
) -> Any:
    """Results that are nested as `parts` are, and then their count if there is a capacity."""
    keywords.update(capacity=capacity, strategy=strategy)
    fields = call(name, operands, keywords, *common, waits=capacity is None)  # type: ignore[misc]
    results = record_like(parts, fields)
    if capacity is not None:
        return (*results, fields[-1])
    return results if len(parts) > 1 else results[0]


_core.Session.find_names()
