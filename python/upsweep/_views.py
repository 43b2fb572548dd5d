"""Lazy inputs and operators of the user's own."""

import builtins
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from . import _core
from ._columns import as_numpy, require_no_nulls
from ._libraries import library_of
from ._numbers import Formula, as_float, is_huge, kind_of
from ._prepare import recordable
from ._records import flatten, nesting_of, shaped_like, tuple_like
from ._tapes import MOST_TAPES, Numbers, Steps, needed, origin_of, steps_of, tape_from, tape_of, trace
from ._tracing import Arguments, Traced, common_type, convert, require_fit, traced
from ._types import BOOL, I64, NAMES, NUMBERS, flag, is_float, number_type, widened

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Stage:
    """A tape, and where each of its operands comes from: an argument, perhaps at the index that another stage gives."""

    tape: _core.Tape
    sources: "list[tuple[int, Stage | None]]"

    @staticmethod
    @lru_cache(maxsize=MOST_TAPES)
    def of(steps: Steps, results: Numbers, origin: int) -> "Stage":
        inputs = tuple(number for number in needed(steps, results) if steps[number][0] in ("argument", "lookup"))
        sources = [
            (position, Stage.of(steps, index, origin + index[0] + 1) if index else None)
            for _, _, index, position in (steps[number] for number in inputs)
        ]
        return Stage(tape_from(steps, inputs, results, origin), sources)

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
        return _core.Node.map(self.tape, operands or [_core.Node.constant(BOOL, False)], shape)


@dataclass(eq=False, repr=False)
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


def _require_plain_members(members: Sequence[Any]) -> None:
    """NumPy would read just the numbers of the arrays and columns in a list."""
    for kind in set(builtins.map(type, members)):
        if issubclass(kind, int | float | np.generic):
            continue
        library = library_of(kind)
        nested = issubclass(kind, list | tuple)
        require: Any = _require_plain_members if nested else library.require_plain if library else require_no_nulls
        for member in members:
            if type(member) is kind:
                require(member)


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
    if isinstance(given, list):
        _require_plain_members(given)
    return as_numpy(given)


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
    stages = (Stage(tape_of(whole, [step], position), [(0, None)]) for position, step in enumerate(whole))
    return [View(data.shape, step.type, stage, [data]) for step, stage in zip(whole, stages, strict=True)]


def _gather_fields(given: Any, arguments: Arguments, shapes: list[Shape]) -> Any:
    """Adds each field of an argument of `map` to the others, and returns its record of traced operands."""
    if isinstance(given, tuple):
        flatten(given)  # It refuses an empty tuple.
        return tuple_like(given, [_gather_fields(member, arguments, shapes) for member in given])
    if library := library_of(type(given)):
        record, shape = library.outline(given)
    elif isinstance(given, NUMBERS):
        shapes.append(())
        return arguments.add(given)
    else:
        given = as_data(given)
        record, shape = outline(given)
    if isinstance(record, tuple):
        return shaped_like(record, [_gather_fields(field, arguments, shapes) for field in fields_of(given)])
    shapes.append(shape)
    arguments.fields.append(given)
    arguments.operands.append(Traced("argument", record))
    return arguments.operands[-1]


def _work_out(formulas: list[Formula], kinds: list[object], fields: list[Any]) -> bool:
    """Adds the results of an earlier trace's formulas to `fields`, unless one is now of another kind."""
    worked = fields.copy()
    for formula, kind in zip(formulas, kinds, strict=True):
        worked.append(formula.result(worked))
        if kind_of(worked[-1]) != kind:
            return False
    fields[:] = worked
    return True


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
    gathered = Arguments()
    fields, operands = gathered.fields, gathered.operands
    shapes: list[Shape] = []
    given = [_gather_fields(argument, gathered, shapes) for argument in arguments]

    def run() -> tuple[Any, Stage, list[tuple[int, int]], list[Formula], list[object]]:
        returned = function(*given)
        results = [traced(field) for field in flatten(returned)]
        stage = Stage.of(*steps_of(operands, results), origin_of(function))
        narrowed = [(i, type_) for i, operand in enumerate(operands) if operand.weak for type_ in operand.detail or ()]
        kinds = [kind_of(number) for number in fields[len(shapes) :]]
        return shaped_like(returned, [each.type for each in results]), stage, narrowed, gathered.formulas, kinds

    def key_of() -> object:
        kinds = [kind_of(fields[i]) if each.weak else each.type for i, each in enumerate(operands)]
        return *kinds, *[nesting_of(each) for each in given]

    record, stage, narrowed, formulas, kinds = trace(function, key_of, run)
    if formulas is not gathered.formulas and formulas and not _work_out(formulas, kinds, fields):
        record, stage, narrowed, _, _ = run()
    for position, type_ in narrowed:
        require_fit(fields[position], type_)
    shapes += [()] * (len(fields) - len(shapes))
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
    return View(shape, record, stage, [as_float(each) if is_huge(each) else each for each in fields])


def everywhere(scalar: Any, shape: Shape) -> View:
    return replace(map(lambda value: value, scalar), shape=shape)


def number_of(value: Any, role: str) -> float:
    """A Python number from any scalar."""
    if library := library_of(type(value)):
        library.require_plain(value)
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
            stored = [_stored(traced(x), type_) for x, type_ in zip(results, wide, strict=True)]
            return tape_of(earlier + later, stored, origin_of(self.combine))

        tape = trace(
            self.combine,
            lambda: (record, nesting_of(record), wanted and tuple(wanted), *(type(each) for each in identity)),
            run,
        )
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
    return Monoid(combine, identity, flag(commutative, "commutative"))


def traced_predicate(function: Callable[[Any], Any], record: Any) -> _core.Tape:
    def run() -> _core.Tape:
        operands = [Traced("argument", type_) for type_ in flatten(record)]
        keeps = convert(traced(function(shaped_like(record, operands))), BOOL)
        return tape_of(operands, [keeps], origin_of(function))

    tape: _core.Tape = trace(function, lambda: (record, nesting_of(record)), run)
    return tape
