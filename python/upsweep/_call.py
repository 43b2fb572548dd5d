"""One call of an operation."""

import math
from typing import Any

import numpy as np

from . import _core
from ._devices import held, let_go
from ._keywords import whole_number
from ._libraries import library_of
from ._overlap import require_apart
from ._records import flatten, shaped_like
from ._site import Site
from ._types import is_integer
from ._views import View

# What an array is to its operation.
X, KEEP, INDICES, OFFSETS, KEYS, WEIGHTS, EDGES, VALUES, QUERIES, COUNTS, TRANSITIONS, OUTPUTS = range(12)
_core.Session.find_names()


def require_fields_apart(out: Any, *inputs: Any) -> None:
    """For a record whose fields are written one by one, while `inputs` are read again for each."""

    def exported(arrays: list[Any], only_writable: bool) -> list[_core.Array]:
        pairs = ((array, library_of(type(array))) for array in arrays)
        return [own.export(array, None, False) for array, own in pairs if own and (own.writable or not only_writable)]

    require_apart(
        exported(flatten(out), True), exported(_core.Session(dict(enumerate(inputs)), {}, None).arrays(), False)
    )


def _count_of(site: Site, length: Any) -> _core.Array:
    if library_of(type(length)) is None or isinstance(length, np.generic):
        length = np.array(whole_number(length, "length", -(2**63)))
    count = site.array(length, False)
    if not is_integer(count.type) or math.prod(count.shape) != 1:
        raise TypeError("length is not a single integer\nFix: pass the count that came with capacity=.")
    return count


def call(
    name: str,
    operands: dict[int, Any],
    keywords: dict[str, Any],
    out: Any,
    length: Any,
    device: Any,
    stream: Any,
    updates: bool = False,
    waits: bool = False,
) -> list[Any]:
    """The arrays of the result. An operation that `updates` reads its `out`. One that `waits` ends at its count."""
    if held:
        let_go()
    session = _core.Session(operands, keywords, out)
    if (
        length is None
        and device is None
        and stream is None
        and (out is None or not waits)
        and (plain := session.plain())
    ):
        # Most calls have arrays of one library on one device. Their kernel may be short, so they skip the rest.
        like, gpu = plain
        library = library_of(type(like))
        if library and (where := library.plain_site(session, like, gpu, out)):
            try:
                count = session.run(name, where[0], where[1], None, waits)
            except RuntimeError as error:
                library.explain(error)
                raise
            results = [] if out is None else [out]
            for result in session.results:
                results.append(library.finish(like, result, count))
            return results

    given = [] if out is None else flatten(out)
    site = Site(given + session.arrays(), out is None and type(operands[X]) is View, device, stream)
    try:
        if given:
            site.take_outputs(given, updates)
            given = [] if site.results else given
        if site.library.is_narrow():
            keywords["narrow"] = True
        count = session.run(name, site.place, site, None if length is None else _count_of(site, length), waits)
    except RuntimeError as error:
        site.library.explain(error)
        raise
    finally:
        site.keep_borrowed()
    return site.finish(name, given, count)


def record_like(data: Any, fields: list[Any]) -> Any:
    """The fields of a result, nested as the elements of `data` are."""
    if not isinstance(data._record if isinstance(data, View) else data, tuple):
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
