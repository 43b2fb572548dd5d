"""Lazy inputs and operators of the user's own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from . import _core
from ._libraries import library_of
from ._prepare import recordable
from ._records import flatten, shaped_like, tuple_like
from ._tapes import MOST_TAPES, Numbers, Steps, needed, steps_of, tape_from, tape_of, trace
from ._tracing import Traced, common_type, convert, require_fit, traced
from ._types import BOOL, I64, NAMES, NUMBERS, is_float, number_type, widened

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Stage:
    """A tape, and where each of its operands comes from: an argument, perhaps at the index that another stage gives."""

    tape: _core.Tape
    sources: "list[tuple[int, Stage | None]]"

    @staticmethod
    @lru_cache(maxsize=MOST_TAPES)
    def of(steps: Steps, results: Numbers) -> "Stage":
        inputs = tuple(number for number in needed(steps, results) if steps[number][0] in ("argument", "lookup"))
        sources = [
            (position, Stage.of(steps, index) if index else None)
            for _, _, index, position in (steps[number] for number in inputs)
        ]
        return Stage(tape_from(steps, inputs, results), sources)

    @cached_property
    def tables(self) -> set[int]:
        """The positions of the arguments that are indexed."""
        own = {position for position, index in self.sources if index}
        return own.union(*(index.tables for _, index in self.sources if index))

    @cached_property
    def elements(self) -> set[int]:
        """The positions of the arguments that are read element by element."""
        own = {position for position, index in self.sources if not index}
        return own.union(*(index.elements for _, index in self.sources if index))

    def node(self, arguments: Sequence[_core.Node], shape: Shape) -> _core.Node:
        operands = [
            arguments[position] if index is None else arguments[position].gather(index.node(arguments, shape))
            for position, index in self.sources
        ]
        return _core.Node.zip(operands or [_core.Node.constant(BOOL, False)], shape).map(self.tape)


@dataclass(frozen=True, eq=False, repr=False)
class View:
    """What `map` returns. It computes nothing, and is compiled into the operation that reads it."""

    shape: Shape
    _record: Any  # The type of each field.
    _stage: Stage
    _arguments: list[Any]  # Arrays, ranges, numbers, and views of one field.

    def __repr__(self) -> str:
        return f"<view of {shaped_like(self._record, (NAMES[each] for each in flatten(self._record)))} {self.shape}>"

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("a view has no elements until an operation reads it\nFix: evaluate it with up.copy.")


def is_counting(given: Any) -> bool:
    """Whether it is a range that a kernel can compute, in int64."""
    return isinstance(given, range) and all(abs(each) < 2**63 for each in (given.start, given.stop, given.step))


def as_data(given: Any) -> Any:
    """An array, a view, a range, or a record of those. Lists and the like become NumPy's."""
    if isinstance(given, View) or library_of(type(given)) or is_counting(given):
        return given
    if given is None or isinstance(given, str):
        raise TypeError(f"{given!r} stands where an array should\nFix: pass an array, a list or a view.")
    if isinstance(given, tuple):
        if any(isinstance(member, int | float) for member in given):
            raise TypeError("a tuple is a record of arrays, and this one has a number\nFix: pass a list for data.")
        return shaped_like(given, [as_data(field) for field in flatten(given)])
    return np.frombuffer(given, np.uint8) if isinstance(given, bytes) else np.asarray(given)


def outline(data: Any) -> tuple[Any, Shape]:
    """The record of its types, and its shape."""
    if isinstance(data, View):
        return data._record, data.shape
    if isinstance(data, range):
        return I64, (len(data),)
    if isinstance(data, tuple):
        records, shapes = zip(*(outline(member) for member in data), strict=True)
        if len(set(shapes)) > 1:
            raise ValueError(f"the arrays of a record have the shapes {shapes}\nFix: make them equal.")
        return tuple_like(data, records), shapes[0]
    library = library_of(type(data))
    return library.outline(data) if library else (number_type(data), ())


def fields_of(data: Any) -> list[Any]:
    """An array, a number or a view for each field."""
    if isinstance(data, tuple):
        return [field for member in data for field in fields_of(member)]
    if not isinstance(data, View) or not isinstance(data._record, tuple):
        return [data]
    whole = [Traced("argument", type_) for type_ in flatten(data._record)]
    return [View(data.shape, step.type, Stage(tape_of(whole, [step]), [(0, None)]), [data]) for step in whole]


def _is_number(value: Any) -> bool:
    return isinstance(value, NUMBERS) and not isinstance(value, np.generic)


def _gather_fields(given: Any, fields: list[Any], shapes: list[Shape], operands: list[Traced]) -> Any:
    """Adds each field of an argument of `map` to the three lists, and returns its record of traced operands."""
    if isinstance(given, tuple):
        flatten(given)  # It refuses an empty tuple.
        return tuple_like(given, [_gather_fields(member, fields, shapes, operands) for member in given])
    is_number = _is_number(given)
    if not is_number:
        given = as_data(given)
    record, shape = outline(given)
    if isinstance(record, tuple):
        return shaped_like(record, [_gather_fields(field, fields, shapes, operands) for field in fields_of(given)])
    fields.append(given)
    shapes.append(shape)
    operands.append(Traced("argument", record, (), 0, is_number and record != BOOL))
    return operands[-1]


@recordable
def map(function: Callable[..., Any], *arguments: Any) -> View:
    """A lazy view of `function` applied to the arguments' elements, which broadcast as in NumPy.

    A number among the arguments can change from call to call for free; one that `function` captures is compiled in.
    An argument that it indexes is a table, and an index outside that gives 0. It may take and return tuples.

    >>> up.reduce(up.map(lambda v, scale: v * scale, [1, 2, 3], 10))
    np.int64(60)
    >>> up.copy(up.map(lambda i, table: table[i], [2, 0], [10, 20, 30]))
    array([30, 10])
    """
    if not arguments:
        raise TypeError("map was given no arguments\nFix: pass the arrays that the function takes.")
    fields: list[Any] = []
    shapes: list[Shape] = []
    operands: list[Traced] = []
    given = [_gather_fields(argument, fields, shapes, operands) for argument in arguments]

    def run() -> tuple[Any, Stage, list[tuple[int, int]]]:
        returned = function(*given)
        results = [traced(field) for field in flatten(returned)]
        narrowed = [(i, type_) for i, operand in enumerate(operands) if operand.weak for type_ in operand.detail or ()]
        return shaped_like(returned, [each.type for each in results]), Stage.of(*steps_of(operands, results)), narrowed

    record, stage, narrowed = trace(function, lambda: (repr(given), *(each.weak for each in operands)), run)
    for position, type_ in narrowed:
        require_fit(fields[position], type_)
    for position in stage.tables:
        if len(shapes[position]) != 1:
            raise ValueError(f"a lambda indexes an argument of the shape {shapes[position]}\nFix: make tables 1-D.")
        if position not in stage.elements:
            shapes[position] = ()
    spread = set(shapes) - {()}
    try:
        shape = spread.pop() if len(spread) == 1 else np.broadcast_shapes(*spread)
    except ValueError:
        raise ValueError(f"the shapes {sorted(spread)} do not broadcast\nFix: make them equal.") from None
    return View(shape, record, stage, fields)


def everywhere(scalar: Any, shape: Shape) -> View:
    return replace(map(lambda value: value, scalar), shape=shape)


def number_of(value: Any, role: str) -> float:
    """A Python number from any scalar."""
    number = value.item() if hasattr(value, "item") else value
    if not isinstance(number, int | float):
        raise TypeError(f"{role} is {value!r}\nFix: pass a number, or a tuple of them for a record.")
    number_type(number)
    return number


@dataclass(frozen=True)
class Monoid:
    """What `monoid` returns."""

    combine: Callable[[Any, Any], Any]
    identity: Any
    commutative: bool = False

    def _traced(self, record: Any, wanted: Sequence[int] | None) -> tuple[_core.Tape, list[float], bool]:
        """For elements of the types in `record`. It accumulates in `wanted`, or else in what fits the identity."""
        types, identity = flatten(record), flatten(self.identity)
        if len(identity) != len(types):
            raise TypeError(
                f"the identity has {len(identity)} field(s), and the elements {len(types)}\n"
                "Fix: pass a tuple of arrays, or a map that returns tuples, like the identity."
            )

        def run() -> _core.Tape:
            natural = [common_type(Traced("argument", a), traced(b)) for a, b in zip(types, identity, strict=True)]
            wide = [widened(type_) for type_ in wanted or natural]
            earlier, later = ([Traced("argument", type_) for type_ in wide] for _ in range(2))
            results = flatten(self.combine(shaped_like(record, earlier), shaped_like(record, later)))
            if len(results) != len(wide):
                raise TypeError(f"an operator returns {len(results)} field(s) of {len(wide)}\nFix: return as many.")
            return tape_of(earlier + later, [_stored(traced(x), type_) for x, type_ in zip(results, wide, strict=True)])

        tape = trace(self.combine, lambda: (record, wanted and tuple(wanted), *(type(each) for each in identity)), run)
        return tape, [number_of(each, "the identity") for each in identity], self.commutative


def _stored(value: Traced, type_: int) -> Traced:
    if is_float(value.type) and not is_float(type_):
        raise TypeError(
            f"an operator returns {NAMES[value.type]} to an accumulator of {NAMES[type_]}\n"
            "Fix: write the identity as a float, or up.cast the result."
        )
    return convert(value, type_)


def monoid(combine: Callable[[Any, Any], Any], identity: Any, commutative: bool = False) -> Monoid:
    """An operator to pass as `op`: an associative `combine(earlier, later)`, and its identity.

    Here y[i] = a[i] * y[i - 1] + b[i], in one pass:

    >>> compose = up.monoid(lambda f, g: (f[0] * g[0], g[0] * f[1] + g[1]), (1.0, 0.0))
    >>> up.scan(([0.5, 0.5, 0.5], [4.0, 4.0, 0.0]), compose)[1]
    array([4., 6., 3.])
    """
    return Monoid(combine, identity, bool(commutative))


def traced_predicate(function: Callable[[Any], Any], record: Any) -> _core.Tape:
    def run() -> _core.Tape:
        operands = [Traced("argument", type_) for type_ in flatten(record)]
        return tape_of(operands, [convert(traced(function(shaped_like(record, operands))), BOOL)])

    tape: _core.Tape = trace(function, lambda: record, run)
    return tape
