"""Scatter, gather, copy and for_each. The package's docstring has the keywords that all operations share."""

from collections.abc import Callable
from typing import Any

from ._call import call, call_like
from ._keywords import Bounds, Operator
from ._lambdas import Arguments, traced_monoid
from ._libraries import library_of
from ._prepare import recordable, require_passed
from ._records import flatten
from ._roles import INDICES, X
from ._tracer import Tracer
from ._tracing import Traced, require_fit
from ._types import NUMBERS, is_complex
from ._views import Monoid, converted, integers, outline


@recordable
def scatter(
    values: Any,
    indices: Any,
    out: Any,
    *,
    op: Operator | None = None,
    unique: bool = False,
    bounds: Bounds = "drop",
    deterministic: bool = False,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """Sets `out[indices[i]]` to `values[i]`, or combines it in with `op`, and returns `out`. JAX gets a changed copy.

    The last duplicate wins. `unique` promises that there are none, and is faster. An index that is negative or past
    the end is skipped, or with `bounds="raise"` is an IndexError; with "wrap", -1 is the last slot. A monoid gets the
    values in order of position, after what their slot holds. `deterministic` makes a built-in `op` give floats the same
    bits on every run.

    >>> up.scatter([1, 2, 3], [0, 2, 0], np.zeros(3, int), op="add")
    array([4, 0, 2])
    """
    keywords: dict[str, Any] = {"unique": unique, "bounds": bounds, "deterministic": deterministic}
    keywords["strategy"] = strategy
    is_monoid = isinstance(op, Monoid)
    keywords["ops" if type(op) is tuple else "op"] = None if is_monoid else op
    if type(values) is not type(out) or is_monoid or not library_of(type(out)):
        if None in (library_of(type(array)) for array in flatten(out)):
            raise TypeError(f"out is a {type(out).__name__}\nFix: pass the array that the values go into.")
        values, types = values if isinstance(values, NUMBERS) else converted(values), flatten(outline(out)[0])
        require_fit(values, types[0])
        values = complex(values) if isinstance(values, NUMBERS) and is_complex(types[0]) else values
        if isinstance(op, Monoid):
            record = outline(values)[0]
            keywords["monoid"] = traced_monoid(op, record, types if len(types) == len(flatten(record)) else None)
    operands = {X: values, INDICES: integers(indices)}
    return call_like(out, "scatter", operands, keywords, out, length, device, stream, updates=True)


@recordable
def gather(
    values: Any,
    indices: Any,
    *,
    fill: Any = 0,
    bounds: Bounds = "drop",
    axis: int | None = None,
    deterministic: bool = False,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """`values[indices]` on the first axis. A negative index or one past the end gives `fill`, or else an IndexError.

    With `bounds="wrap"`, -1 is the last. Along an `axis`, each line has its own indices, as in numpy.take_along_axis.
    `deterministic` gives the gradient, which is a scatter, the same bits on every run.

    >>> up.gather([10, 20, 30], [2, -1, 0], fill=7)
    array([30,  7, 10])
    >>> up.gather([[1, 2], [3, 4]], [[1], [0]], axis=1)
    array([[2],
           [3]])
    """
    keywords = {"fill": fill, "bounds": bounds, "axis": axis, "deterministic": deterministic, "strategy": strategy}
    operands = {X: values, INDICES: integers(indices)}
    return call_like(values, "gather", operands, keywords, out, length, device, stream)


@recordable
def copy(
    x: Any, *, out: Any = None, length: Any = None, device: Any = None, stream: Any = None, strategy: str | None = None
) -> Any:
    """Evaluates a view into an array of its shape.

    >>> up.copy(up.map(lambda a, b: (a + b, a * b), [1, 2], [3, 4]))
    (array([4, 6]), array([3, 8]))
    """
    return call_like(x, "copy", {X: x}, {"strategy": strategy}, out, length, device, stream)


@recordable
def for_each(
    function: Callable[..., Any], *arguments: Any, length: Any = None, device: Any = None, stream: Any = None
) -> None:
    """Calls `function` once for each position, in no order. The arguments are as for `map`.

    It may store to those that it indexes, as in `table[i] = v`, and call `atomic`. Two positions may use one element
    only if both read it, or both are atomic; the device "check" reports any other pair.

    >>> def place(i, value, squares):
    ...     squares[i] = value * value
    >>> squares = np.zeros(4, int)
    >>> up.for_each(place, [3, 0, 99], [2, 5, 7], squares)
    >>> squares
    array([25,  0,  0,  4])
    """
    if not arguments:
        raise TypeError("for_each was given no arguments\nFix: pass the arrays that the function takes.")
    given = Arguments(arguments)

    def run(tracer: Tracer) -> tuple[Any, list[Traced]]:
        function(*given.given_by(tracer))
        return None, []

    made = given.trace(function, "for_each", None, run)
    passed = {id(each) for each in flatten(arguments)}
    written = {id(given.fields[position]): given.fields[position] for position in made.written}
    for array in written.values():
        library = library_of(type(array))
        if id(array) not in passed or library is None or not library.writable:
            raise TypeError(
                "for_each stores to a list, a view or the like, which cannot be changed in place\n"
                "Fix: pass an array of NumPy, PyTorch or CuPy."
            )
        require_passed(array)
    call("for_each", {X: given.view(made)}, {}, tuple(written.values()) or None, length, device, stream)
