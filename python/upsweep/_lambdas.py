"""Makes views and operators of the user's lambdas and their arguments."""

import builtins
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from . import _core
from ._libraries import library_of
from ._numbers import is_symbolic, is_symbolic_float, kind_of, plain_number, tensor_of
from ._prepare import recordable
from ._records import flatten, nesting_of, shaped_like, tuple_like
from ._tracer import Once, Trace, Tracer, trace
from ._tracing import Traced, common_type, convert, stored, traced
from ._types import BOOL, F64, I64, NUMBERS, flag, is_complex, is_integer, widened
from ._views import (
    Bound,
    Monoid,
    Shape,
    View,
    as_data,
    broadcast_shape,
    has_count,
    integers,
    is_counting,
    number_of,
    outline,
)


@cache
def projection(types: tuple[int, ...], field: int) -> _core.Body:
    def run(tracer: Tracer) -> tuple[Any, list[Traced]]:
        tracer.elements[0] = 0
        return None, [[tracer.parameter(type_) for type_ in types][field]]

    return trace(Once(run), f"field {field}", [], [], None, run).body


def _device_among(data: Sequence[Any]) -> Any:
    """Gives the device of the first tensor that the data reads, if there is one."""
    for each in data:
        parts = each._arguments if isinstance(each, View) else each if isinstance(each, tuple) else ()
        device = each.device if isinstance(each, sys.modules["torch"].Tensor) else _device_among(parts)
        if device is not None:
            return device
    return None


class Arguments:
    """The fields of a lambda's arguments, side by side."""

    __slots__ = ("_all", "counted", "fields", "outlines", "positions", "shapes")

    def __init__(self, arguments: Sequence[Any]) -> None:
        self._all = arguments
        self.counted: tuple[int, ...] = ()  # These are the positions of the fields that have a count.
        self.fields: list[Any] = []
        self.shapes: list[Shape] = []
        self.outlines: list[Any] = []
        self.positions = tuple([self._add(argument) for argument in arguments])

    def _add(self, given: Any) -> Any:
        """Returns the position of each of its fields, nested as they are."""
        if type(given) is View:
            record, shape = given._record, given.shape
        elif library := library_of(type(given)):
            record, shape = library.outline(given)
            if not shape and library.is_weak(given):
                return self._add_weak(given, record)
        elif is_counting(given):
            record, shape = I64, (len(given),)
        elif isinstance(given, tuple):
            flatten(given)  # It refuses an empty tuple.
            return tuple_like(given, [self._add(member) for member in given])
        elif isinstance(given, NUMBERS):
            given, record, shape = plain_number(given), None, ()
        elif is_symbolic(given):
            record, shape = None, ()
        elif is_symbolic_float(given):
            return self._add_weak(tensor_of(given, _device_among(self._all)), F64)
        elif type(given).__name__ == "SymBool":
            return self._add(bool(given))
        else:
            record, shape = outline(given := as_data(given))
        if type(given) is View and given._has_count:
            self.counted += tuple(range(len(self.fields), len(self.fields) + len(flatten(record))))
        if isinstance(record, tuple):
            first, rank, types = len(self.fields), len(shape), tuple(flatten(record))
            for i, type_ in enumerate(types):
                self.fields.append(View(shape, type_, projection(types, i), [given]))
                self.shapes.append(shape)
                self.outlines.append((type_, rank))
            places = range(first, len(self.fields))
            return tuple(places) if record == types and type(record) is tuple else shaped_like(record, places)
        self.fields.append(given)
        self.shapes.append(shape)
        self.outlines.append(kind_of(given) if record is None else (record, len(shape)))
        return len(self.fields) - 1

    def _add_weak(self, given: Any, type_: int) -> int:
        self.fields.append(given)
        self.shapes.append(())
        self.outlines.append((type_, 0, type_ != BOOL))
        return len(self.fields) - 1

    def trace(self, function: Any, use: str, key: object, run: Callable[[Tracer], tuple[Any, list[Traced]]]) -> Trace:
        nesting = None if self.positions == tuple(range(len(self.fields))) else nesting_of(self.positions)
        if (self.counted or nesting) and use in ("map", "for_each"):
            key, run = (key, self.counted), partial(self._minding_the_unread, run)
        return trace(function, use, self.fields, self.outlines, (key, nesting), run)

    def _minding_the_unread(self, run: Callable[[Tracer], Any], tracer: Tracer) -> Any:
        """A record that is only indexed is a table in all its fields. Any other argument ends the view at its count."""
        returned = run(tracer)
        unread = [
            fields for fields in builtins.map(flatten, self.positions) if tracer.elements.keys().isdisjoint(fields)
        ]
        for fields in unread:
            if not tracer.whole_ones.isdisjoint(fields):
                tracer.whole_ones.update(fields if len(unread) < len(self.positions) else ())
            elif counted := [each for each in fields if each in self.counted]:
                tracer.read(counted[0])
        return returned

    def given_by(self, tracer: Tracer) -> Any:
        return shaped_like(self.positions, tracer.operands)

    def view(self, made: Trace) -> View:
        shapes = [shape for position, shape in enumerate(self.shapes) if shape and position not in made.tables]
        view = View(broadcast_shape(shapes), made.record, made.body, self.fields)
        if self.counted:
            view._has_count = not made.tables.issuperset(self.counted)
        return view


@recordable
def map(function: Callable[..., Any], *arguments: Any, deterministic: bool = False) -> View:
    """A lazy view of `function` applied to the arguments' elements, which broadcast as in NumPy.

    A number among the arguments can change from call to call for free; one that `function` captures is compiled in.
    An argument that it indexes, as `table[i]` or `table[i, j]`, is a table, and an index outside that gives 0.
    It may take and return tuples. `deterministic` gives the gradient of a table the same bits on every run.

    >>> up.reduce(up.map(lambda v, scale: v * scale, [1, 2, 3], 10))
    np.int64(60)
    >>> up.copy(up.map(lambda i, table: table[i], [2, 0], [10, 20, 30]))
    array([30, 10])
    """
    if not arguments:
        raise TypeError("map was given no arguments\nFix: pass the arrays that the function takes.")
    given = Arguments(arguments)

    def run(tracer: Tracer) -> tuple[Any, list[Traced]]:
        returned = function(*given.given_by(tracer))
        results = [traced(field) for field in flatten(returned)]
        return shaped_like(returned, [each.type for each in results]), results

    view = given.view(given.trace(function, "map", None, run))
    view._is_deterministic = deterministic is not False and flag(deterministic, "deterministic")
    return view


@recordable
def gathered(values: Any, indices: Any, fill: Any = 0, *, deterministic: bool = False) -> View:
    """A lazy view of `values[indices]` on the first axis. A negative index, or one past the end, gives `fill`.

    `deterministic` is as for `gather`.

    Here each segment of the indices sums its rows of a table, which are never stored:

    >>> up.reduce(up.gathered([[1, 2], [30, 40]], [0, 0, 1]), offsets=[0, 2, 3])
    array([[ 2,  4],
           [30, 40]])
    """
    values, indices = as_data(values), as_data(integers(indices))
    (record, shape), (index_type, picks) = outline(values), outline(indices)
    if not shape:
        raise ValueError("the array of values has no first axis\nFix: pass an array of at least one dimension.")
    if isinstance(index_type, tuple) or not is_integer(index_type):
        raise TypeError("the indices of gathered are not integers\nFix: convert them, or select with a mask.")
    fills, is_deterministic = [number_of(each, "fill") for each in flatten(fill)], flag(deterministic, "deterministic")
    return View(
        (*picks, *shape[1:]), record, None, [values, indices], fills, None, is_deterministic, has_count(indices)
    )


def monoid(combine: Callable[..., Any], identity: Any, commutative: bool = False, arguments: Any = ()) -> Monoid:
    """An operator to pass as `op`: an associative `combine(earlier, later)`, and its identity.

    `combine` also gets the `arguments`, which are scalars and tables that can change from call to call for free.
    Here y[i] = a[i] * y[i - 1] + b[i], in one pass:

    >>> compose = up.monoid(lambda f, g: (f[0] * g[0], g[0] * f[1] + g[1]), (1.0, 0.0))
    >>> up.scan(([0.5, 0.5, 0.5], [4.0, 4.0, 0.0]), compose)[1]
    array([4., 6., 3.])
    """
    return Monoid(combine, identity, flag(commutative, "commutative"), _listed(arguments))


def _listed(arguments: Any) -> tuple[Any, ...]:
    if not isinstance(arguments, tuple | list):
        raise TypeError(f"arguments is a {type(arguments).__name__}\nFix: pass a tuple of them, as in (table,).")
    return tuple(arguments)


def traced_monoid(op: Monoid, record: Any, wanted: Sequence[int] | None) -> tuple[Bound, list[float], bool]:
    """For elements of the types in `record`. It accumulates in `wanted`, or else in what fits the identity."""
    types, identity = flatten(record), flatten(op.identity)
    if any(len(getattr(each, "shape", ())) > 0 for each in identity):
        raise TypeError(
            "the identity of a monoid is an array\n"
            "Fix: give a vector or a matrix a field for each entry: a tuple of numbers, and one of arrays as input."
        )
    if len(identity) != len(types):
        raise TypeError(
            f"the identity has {len(identity)} field(s), and the elements {len(types)}\n"
            "Fix: pass a tuple of arrays, or a map that returns tuples, like the identity."
        )

    given = Arguments(op.arguments)

    def run(tracer: Tracer) -> tuple[Any, list[Traced]]:
        natural = [common_type(Traced("constant", a, 0), traced(b)) for a, b in zip(types, identity, strict=True)]
        wide = [widened(type_) for type_ in wanted or natural]
        if any(is_complex(a) != is_complex(b) for a, b in zip(types, wide, strict=True)):
            raise TypeError("a field is complex in just one of the elements and the totals\nFix: up.cast it first.")
        earlier, later = (shaped_like(record, [tracer.parameter(type_) for type_ in wide]) for _ in range(2))
        results = flatten(op.combine(earlier, later, *given.given_by(tracer)))
        if len(results) != len(wide):
            raise TypeError(f"an operator returns {len(results)} field(s) of {len(wide)}\nFix: return as many.")
        fix = "write the identity as a float"
        return tuple(wide), [stored(x, type_, "an accumulator of", fix) for x, type_ in zip(results, wide, strict=True)]

    key = (record, nesting_of(record), wanted and tuple(wanted), *(type(each) for each in identity))
    made = given.trace(op.combine, "monoid", key, run)
    bound = Bound(made.body, given.fields, made.record)
    return bound, [number_of(each, "the identity") for each in identity], op.commutative


def traced_predicate(function: Callable[[Any], Any], record: Any) -> Bound:
    def run(tracer: Tracer) -> tuple[Any, list[Traced]]:
        element = shaped_like(record, [tracer.parameter(type_) for type_ in flatten(record)])
        return None, [convert(traced(function(element)), BOOL)]

    return Bound(trace(function, "predicate", [], [], (record, nesting_of(record)), run).body, [], (BOOL,))


def traced_comparison(less: Callable[..., Any], record: Any, arguments: Any) -> Bound:
    if not callable(less):
        raise TypeError(f"less is {less!r}\nFix: pass a function of two keys.")
    given = Arguments(_listed(arguments))

    def run(tracer: Tracer) -> tuple[Any, list[Traced]]:
        a, b = (shaped_like(record, [tracer.parameter(type_) for type_ in flatten(record)]) for _ in range(2))
        answer = less(a, b, *given.given_by(tracer))
        if answer is None or isinstance(answer, tuple) or traced(answer).type != BOOL:
            raise TypeError(f"less returns {answer!r}\nFix: return whether its first key belongs before its second.")
        return None, [traced(answer)]

    return Bound(given.trace(less, "comparison", (record, nesting_of(record)), run).body, given.fields, (BOOL,))
