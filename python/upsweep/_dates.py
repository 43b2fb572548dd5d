"""NumPy's datetime64 and timedelta64, as the int64 counts that they are.

NaT is the least count, and belongs where NaN goes. A key that is ordered is therefore read as its count less one, which
wraps NaT round to the greatest. So is a value of `max`, while `min` finds a NaT as it is.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from ._columns import common_dtype, in_unit
from ._lambdas import map
from ._libraries import library_of
from ._moments import NOT_A_TIME, Moment, is_dated
from ._records import flatten, shaped_like
from ._tracing import select
from ._types import NUMBERS, DatesFound
from ._views import View, as_data

_SETS = ("set_union", "set_intersection", "set_difference", "set_symmetric_difference")
# These are the inputs of each operation that may hold dates. Those that a "+" joins meet each other, so they get one
# unit. Each has a way to be read, and a "!" if the results have its fields, in that order.
_INPUTS = {
    "sort": "keys:ordered! values:moved!",
    "argsort": "keys:ordered",
    "merge": "a+b:ordered! a_values+b_values:moved!",
    **dict.fromkeys(_SETS, "a+b:ordered!"),
    "searchsorted": "sorted+queries:ordered",
    "join": "left+right:moved",
    "isin": "x+among:moved",
    **dict.fromkeys(("top_k", "kth", "unique"), "x:ordered!"),
    "argmax": "x:ordered",
    **dict.fromkeys(("argmin", "find"), "x:moved"),
    "group_by": "keys:ordered! values:combined!",
    "reduce_by_key": "keys:moved! values:combined!",
    **dict.fromkeys(("scan", "scanned"), "x+init:combined! keys:moved"),
    "reduce": "x+init:combined!",
    "reduced": "x:combined!",
    "scatter": "values:combined!",
    **dict.fromkeys(("select", "selected", "partition", "run_lengths", "copy"), "x:moved!"),
    "repeat": "values:moved!",
    **dict.fromkeys(("gather", "gathered"), "values+fill:moved!"),
}
_SCALARS = ("init", "fill")
_TOTALS = ("scan", "scanned", "reduce", "reduced")


@dataclass(eq=False)
class Dated:
    """A view, of whose fields some are dates or durations."""

    view: View
    dtypes: list[Any]  # A field of numbers has None.

    @property
    def shape(self) -> tuple[Any, ...]:
        return self.view.shape

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise DatesFound


def takes_dates(name: str) -> bool:
    return name in _INPUTS or name == "map"


def _as_data(given: Any) -> Any:
    return given if isinstance(given, (Dated, *NUMBERS)) else as_data(given)


def _is_empty_list(given: Any) -> bool:
    return isinstance(given, list) and not given


def _dtypes_of(data: Any) -> list[Any]:
    if isinstance(data, tuple):
        return [dtype for member in data for dtype in _dtypes_of(member)]
    if isinstance(data, Dated | View):
        return data.dtypes if isinstance(data, Dated) else [None] * len(flatten(data._record))
    return [data.dtype if is_dated(data) else None]


def _counts_of(data: Any, dtypes: list[Any]) -> Any:
    """Gives the data with counts in the units of `dtypes`."""
    wanted = iter(dtypes)

    def counts(member: Any) -> Any:
        own = _dtypes_of(member)
        units = [next(wanted) for _ in own]
        if isinstance(member, Dated) and [str(each) for each in own] != [str(each) for each in units]:
            raise TypeError(f"a view of {own[0]} meets {units[0]}\nFix: give the arrays one unit with astype.")
        if isinstance(member, Dated) or own[0] is None:
            return member.view if isinstance(member, Dated) else member
        library_of(type(member)).require_plain(member)  # type: ignore[union-attr]
        return in_unit(member, units[0]).view(np.int64)

    return shaped_like(data, [counts(member) for member in flatten(data)])


def _common(names: list[str], given: dict[str, Any]) -> list[Any]:
    lists = [_dtypes_of(given[name]) for name in names]
    if any(len(each) != len(lists[0]) for each in lists):
        raise TypeError(f"{' and '.join(names)} differ in their fields\nFix: give both as many.")
    dtypes = []
    for field in zip(*lists, strict=True):
        dates = [each for each in field if each is not None]
        if dates and len(dates) < len(field):
            raise TypeError(f"just one of {' and '.join(names)} has {dates[0]}\nFix: convert the other with astype.")
        dtypes.append(common_dtype(*dates) if dates else None)
    return dtypes


def _shifted(data: Any, steps: list[int]) -> Any:
    def shift(element: Any) -> Any:
        fields = zip(flatten(element), steps, strict=True)
        return shaped_like(element, [each + step if step else each for each, step in fields])

    return map(shift, data) if any(steps) else data


def _on_moments(function: Callable[..., Any], dtypes: list[Any], seen: list[Any]) -> Callable[..., Any]:
    """Gives the function of counts. `seen` gets the dtypes of its results."""

    def on_counts(*arguments: Any) -> Any:
        pairs = zip(flatten(arguments), dtypes, strict=True)
        returned = function(*shaped_like(arguments, [each if to is None else Moment(each, to) for each, to in pairs]))
        seen[:] = [each.dtype if is_dated(each) else None for each in flatten(returned)]
        return shaped_like(returned, [each.astype(np.int64) if is_dated(each) else each for each in flatten(returned)])

    return on_counts


def _each_as_data(given: Any) -> Any:
    return shaped_like(given, [_as_data(each) for each in flatten(given)])


def _map(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    arguments, seen = _each_as_data(arguments), list[Any]()
    dtypes = _dtypes_of(arguments)
    view = inspect.unwrap(map)(_on_moments(function, dtypes, seen), *_counts_of(arguments, dtypes), **keywords)
    return Dated(view, seen) if any(each is not None for each in seen) else view


def _steps(how: str, dtypes: list[Any], op: Any) -> list[int]:
    """Gives what is taken off the counts of each field."""
    ops = flatten(op) if isinstance(op, tuple) else [op] * len(dtypes)
    if how == "combined" and any(
        a is not None and b not in ("min", "max", None) for a, b in zip(dtypes, ops, strict=False)
    ):
        raise DatesFound
    is_ordered = [how == "ordered" or (how == "combined" and each == "max") for each in ops + [None] * len(dtypes)]
    return [int(dtype is not None and orders) for dtype, orders in zip(dtypes, is_ordered, strict=False)]


def _read_as_counts(name: str, given: dict[str, Any]) -> tuple[list[Any], list[int]]:
    """Puts counts in place of the inputs. Returns the dtypes of the first results, and what was taken off those."""
    results: list[Any] = []
    result_steps: list[int] = []
    for number, group in enumerate(_INPUTS[name].split()):
        inputs, _, how = group.removesuffix("!").partition(":")
        names = [each for each in inputs.split("+") if given.get(each) is not None]
        if not names:
            continue
        if "among" in names and isinstance(given["among"], set | frozenset):
            given["among"] = list(given["among"])
        empty = [each for each in names if _is_empty_list(given[each])]
        given.update({each: _each_as_data(given[each]) for each in names})
        if len(empty) == 1 < len(names):
            other = given[names[names[0] in empty]]
            given[empty[0]] = shaped_like(other, [np.empty(0, each or bool) for each in _dtypes_of(other)])
        if "fill" in names and type(given["fill"]) is int and given["fill"] == 0:
            missing = [0 if each is None else np.array("NaT", each) for each in _dtypes_of(given[names[0]])]
            given["fill"] = tuple(missing)
        if name == "scatter":
            given["out"] = _each_as_data(given["out"])
        dtypes = _common(names + ["out"] * (name == "scatter"), given)
        for keyword in ("dtype", "bits"):
            if number == 0 and given.get(keyword) is not None and any(each is not None for each in dtypes):
                raise TypeError(
                    f'dates and durations take no {keyword}\nFix: leave it out, or pass array.view("int64").'
                )
        has_less = number == 0 and given.get("less") is not None
        steps = _steps("moved" if has_less else how, dtypes, given.get("op"))
        for each in names:
            counts = _counts_of(given[each], dtypes)
            if each in _SCALARS and all(np.ndim(field) == 0 for field in flatten(counts)):
                fields = zip(flatten(counts), steps, strict=True)
                given[each] = tuple(np.subtract(field, step) if step else field for field, step in fields)
            else:
                given[each] = _shifted(counts, [-step for step in steps])
        if has_less:
            others = _each_as_data(tuple(given["arguments"])) if len(given["arguments"]) else ()
            given["less"] = _on_moments(given["less"], dtypes * 2 + _dtypes_of(others), [])
            given["arguments"] = others and _counts_of(others, _dtypes_of(others))
        if number == 0 and callable(given.get("keep")):
            given["keep"] = _on_moments(given["keep"], dtypes, [])
        if group.endswith("!"):
            results += dtypes
            result_steps += steps
    return results, result_steps


def _have_elements(function: Callable[..., Any], bound: inspect.BoundArguments) -> Any:
    """Tells which totals have an element. A total cannot tell, since the identity of min or max is a date too."""
    flags = {"x": map(lambda _: True, bound.arguments["x"]), "op": "or"}
    return function(**bound.arguments | flags | ({"out": None} if "out" in bound.arguments else {}))


def _or_not_a_time(totals: View, have_elements: Any, dtypes: list[Any]) -> View:
    def chosen(total: Any, has_element: Any) -> Any:
        fields = zip(flatten(total), dtypes, strict=True)
        return shaped_like(
            total, [each if to is None else select(has_element, each, NOT_A_TIME) for each, to in fields]
        )

    return map(chosen, totals, have_elements)


def call(function: Callable[..., Any], arguments: Any, keywords: dict[str, Any]) -> Any:
    name = function.__name__
    if name == "map":
        return _map(*arguments, **keywords)
    bound = inspect.signature(function).bind(*arguments, **keywords)
    bound.apply_defaults()
    given = bound.arguments
    dtypes, steps = _read_as_counts(name, given)
    outputs: list[Any] = []
    if (out := given.get("out")) is not None:
        own = _dtypes_of(out)
        if [str(each) for each in own] != [str(each) for each in (dtypes + [None] * len(own))[: len(own)]]:
            wanted = ", ".join(str(each or "numbers") for each in dtypes) or "numbers"
            raise TypeError(f"the result of {name} has {wanted}, and out does not\nFix: pass arrays of those types.")
        # An output may be an input too, and may not be written whole, so one that is shifted is a copy.
        outputs = flatten(_counts_of(out, own))
        shifts = zip(outputs, steps + [0] * len(outputs), strict=False)
        given["out"] = shaped_like(out, [np.asarray(each - step) if step else each for each, step in shifts])
    result = function(*bound.args, **bound.kwargs)
    if all(each is None for each in dtypes):
        return result
    may_be_empty = name in _TOTALS and given.get("init") is None
    if isinstance(result, View):
        result = _shifted(result, steps)
        if may_be_empty and (given.get("exclusive") or given["offsets"] is not None):
            result = _or_not_a_time(result, _have_elements(function, bound), dtypes)
        return Dated(result, dtypes)

    fields = flatten(result)
    for i, (dtype, step) in enumerate(zip(dtypes, steps, strict=True)):
        if dtype is None:
            continue
        if not isinstance(fields[i], np.ndarray | np.generic):
            raise TypeError("only NumPy's arrays can hold dates\nFix: pass those throughout, or the dates as int64.")
        counts = np.asarray(fields[i])
        if step and outputs:
            np.add(flatten(given["out"])[i], step, out=outputs[i])
            counts = outputs[i][: len(counts)] if counts.ndim else outputs[i]
        elif step:
            counts += step
        if name in ("top_k", "kth"):
            counts[fields[-1] < 0] = NOT_A_TIME
        elif may_be_empty and (are_identity := counts == (NOT_A_TIME + 1 if step else 2**63 - 1)).any():
            counts[are_identity & ~_have_elements(function, bound).reshape(counts.shape)] = NOT_A_TIME
        if outputs and counts.shape == outputs[i].shape:
            fields[i] = flatten(out)[i]
        else:
            fields[i] = counts.view(dtype)[()] if counts.ndim == 0 else counts.view(dtype)
    return shaped_like(result, fields)
