"""The arguments that a lambda indexes. An index outside one gives 0, and a store there is dropped."""

import math
from typing import TYPE_CHECKING, Any, NoReturn

from . import _core
from ._dynamo import for_lambdas
from ._libraries import library_of
from ._numbers import Formula
from ._tracing import Operand, Traced, append, from_parts, stored, traced, values_of
from ._types import BOOL, U64, is_complex, is_integer

if TYPE_CHECKING:
    from ._tracer import Tracer

# These are in the order of the library's Atomic.
_ATOMICS = ("add", "mul", "min", "max", "and", "or", "xor", "logaddexp", "exchange", "cas")


def _extent(data: Any, axis: int) -> Any:
    library = library_of(type(data))
    shape = library.outline(data)[1] if library else (len(data),) if isinstance(data, range) else data.shape
    if shape[axis] is None:
        raise TypeError("a lambda asks for the length of a selected view\nFix: pass the result of select as its table.")
    return shape[axis]


class Row:
    """An argument as a table, with the indices of its first axes."""

    __slots__ = ("_indices", "_position", "_tracer")

    def __init__(self, tracer: "Tracer", position: int, indices: tuple[Traced, ...]) -> None:
        self._tracer = tracer
        self._position = position
        self._indices = indices

    @property
    def shape(self) -> tuple[Traced, ...]:
        """Each length acts as a Python integer among the arguments, so a new one compiles nothing."""
        lengths = []
        for axis in range(len(self._indices), self._tracer.ranks[self._position]):
            formula = Formula(_extent, [(self._position, 0), (None, axis)])
            self._tracer.formulas.append(formula)
            lengths.append(self._tracer.add(formula.result(self._tracer.fields)))
        return tuple(lengths)

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    def __iter__(self) -> NoReturn:
        raise TypeError("a row of a table has no length until the kernel runs\nFix: index it, as in row[0], row[1].")

    def _with(self, index: Any) -> "Row":
        given = index if isinstance(index, tuple) else (index,)
        if any(each is None or each is ... or isinstance(each, slice) for each in given):
            raise TypeError(f"a table is indexed with {index!r}\nFix: give it an integer for each axis.")
        indices, rank = (*self._indices, *map(traced, given)), self._tracer.ranks[self._position]
        for each in indices:
            if not is_integer(each.type):
                raise TypeError(f"a table is indexed with {each!r}\nFix: up.cast the index to an integer.")
        if len(indices) > rank:
            raise ValueError(f"a table has {rank} axes, and is given {len(indices)} indices\nFix: pass one for each.")
        return Row(self._tracer, self._position, indices)

    def _place(self) -> tuple[int, _core.Value]:
        """The table's number, and the element's position in it."""
        table, rank = self._tracer.table_number(self._position), len(self._indices)
        extents = [append("table_extent", U64, immediate=axis, table=table) for axis in range(rank * (rank > 1))]
        return table, _core.table_position([each._value() for each in self._indices], extents)

    def _is_element(self) -> bool:
        return len(self._indices) == self._tracer.ranks[self._position]

    def __getitem__(self, index: Any) -> Any:
        row, type_ = self._with(index), self._tracer.types[self._position]
        if not row._is_element():
            return row
        table, position = row._place()
        return from_parts(type_, lambda part, field: append("table_load", part, position, immediate=field, table=table))

    def _for_writing(self, index: Any, *values: Operand) -> tuple[int, _core.Value, list[_core.Value]]:
        if not self._tracer.may_store:
            raise TypeError("this lambda stores to a table\nFix: store from the lambda of up.for_each.")
        row, type_ = self._with(index), self._tracer.types[self._position]
        if not row._is_element():
            raise TypeError("a lambda stores to a whole row of a table\nFix: give the table an index for each axis.")
        if self._position not in self._tracer.written:
            self._tracer.written.append(self._position)
        return *row._place(), values_of(stored(each, type_, "a table of", "make it floats") for each in values)

    def __setitem__(self, index: Any, value: Operand) -> None:
        table, position, values = self._for_writing(index, value)
        append("table_store", BOOL, position, *values, table=table)


@for_lambdas
def atomic(table: Any, index: Any, value: Any, op: str = "add") -> Any:
    """In the lambda of `for_each`, combines `value` into `table[index]`, and returns what that was before.

    `op` is an operator's name, "exchange", or "cas" with `value=(expected, new)`. The table has 32 or 64 bits.

    >>> counts = np.zeros(3, np.int32)
    >>> up.for_each(lambda label, t: up.atomic(t, label, 1), [2, 0, 2], counts)
    >>> counts
    array([1, 0, 2], dtype=int32)
    """
    if op not in _ATOMICS:
        raise ValueError(f"there is no atomic operator called {op!r}\nFix: use one of {', '.join(_ATOMICS)}.")
    if not isinstance(table, Traced | Row):
        raise TypeError(
            f"atomic was given a {type(table).__name__}\nFix: pass the table as an argument of up.for_each."
        )
    if (op == "cas") != (isinstance(value, tuple) and len(value) == 2):
        raise TypeError(f"atomic was given {value!r} for {op}\nFix: pass (expected, new) to cas, and else one value.")
    row = table._table() if isinstance(table, Traced) else table
    if is_complex(row._tracer.types[row._position]):
        raise TypeError("atomic was given a table of complex numbers\nFix: pass its .real and .imag as two tables.")
    number, position, values = row._for_writing(index, *(value if op == "cas" else (value,)))
    before = _core.table_atomic(number, position, _ATOMICS.index(op), values[-1], values[0])
    return Traced("computed", row._tracer.types[row._position], before)
