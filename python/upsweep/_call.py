"""One call of an operation: where it runs, and how its arrays get there and back."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._devices import held, hold, let_go, place_for, stream_handle
from ._libraries import HOST, NUMPY, Allocating, Library, library_of
from ._overlap import require_apart
from ._records import flatten, shaped_like
from ._types import NUMBERS, is_integer, number_type, type_of
from ._views import View, as_data, outline

# What an array is to its operation.
X, KEEP, INDICES, OFFSETS, KEYS, WEIGHTS, EDGES, VALUES, QUERIES, COUNTS, TRANSITIONS, OUTPUTS = range(12)
_NEEDED = (X, INDICES, QUERIES, COUNTS, TRANSITIONS)
_RECORDS = (tuple, View)


def whole_number(value: Any, role: str, least: int = 0, most: int = 2**63 - 1) -> int | None:
    if value is None:
        return None
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{role} is {value!r}\nFix: pass an integer.") from None
    if not least <= number <= most:
        raise ValueError(f"{role} is {number}\nFix: pass a number from {least} to {most}.")
    return number


class _Converted(np.ndarray[Any, Any]):
    """Made from a list or the like, so it has no say in which library gets the results."""


_HOMELESS = (np.generic, _Converted)


def converted(data: Any) -> Any:
    """`as_data`, for an operand whose types are needed before the call, which then need not convert it again."""
    whole = as_data(data)
    if whole is data:
        return data
    pairs = zip(flatten(data), flatten(whole), strict=True)
    return shaped_like(data, [new if new is old else new.view(_Converted) for old, new in pairs])


def _find_arrays(given: Any, found: list[tuple[Any, Library]]) -> None:
    library = library_of(type(given))
    if library is not None:
        if not isinstance(given, _HOMELESS):
            found.append((given, library))
    elif isinstance(given, _RECORDS):
        for member in given._arguments if isinstance(given, View) else given:
            _find_arrays(member, found)


def require_fields_apart(out: Any, inputs: Any) -> None:
    """For a record whose fields are written one by one, while `inputs` are read again for each."""
    written: list[tuple[Any, Library]] = []
    read: list[tuple[Any, Library]] = []
    _find_arrays(out, written)
    _find_arrays(inputs, read)
    require_apart(
        [library.node(array, None, False) for array, library in written if library.writable],
        [library.node(array, None, False) for array, library in read],
    )


class Call:
    """`operands` has the data by role, and None for what was not given."""

    __slots__ = ("borrowed", "gpu", "in_step", "library", "like", "operands", "out", "place", "results", "stream")

    def __init__(self, operands: dict[int, Any], out: Any, device: Any, stream: Any) -> None:
        self.operands = operands
        self.out = out
        self.results: list[Any] = []
        self.borrowed: list[_core.Node] = []
        arrays: list[tuple[Any, Library]] = []
        for given in (out, *operands.values()):
            if given is not None:
                _find_arrays(given, arrays)

        # Results go where the first array is, and the work where any is on a GPU. NumPy yields to other libraries in a
        # view, since lists among its arguments are NumPy's by now.
        first: tuple[Any, Library] = arrays[0] if arrays else (None, NUMPY)
        if out is None and isinstance(operands[X], View):
            first = next((each for each in arrays if each[1] is not NUMPY), first)
        self.like, self.library = first
        self.gpu = gpu = self.library.gpu(self.like)
        owner = self.library
        for array, library in arrays[1:]:
            if gpu == HOST:
                gpu, owner = library.gpu(array), library

        name = "cpu" if device is None else str(device)
        current = None
        if gpu != HOST:
            name = f"cuda:{gpu}" if device is None or name == "cuda" else name
            current = owner.current_stream(gpu)
        self.stream = (current or 0) if stream is None else stream_handle(stream)
        self.in_step = owner if current == self.stream else None  # The library that orders its work with ours.
        self.place = place_for(name, self.stream if name.startswith("cuda") or stream is not None else 0)

    def array_node(self, array: Any, library: Library, writable: bool) -> _core.Node:
        if library is self.in_step or library.gpu(array) == HOST:
            return library.node(array, None, writable)
        node = library.node(array, self.stream, writable)
        self.borrowed.append(node)
        return node

    def node(self, data: Any) -> _core.Node:
        library = library_of(type(data))
        if isinstance(data, np.generic):
            return _core.Node.constant(type_of(data.dtype), data.item())
        if library is not None:
            return self.array_node(data, library, False)
        if isinstance(data, View):
            return data._stage.node([self.node(argument) for argument in data._arguments], data.shape)
        if isinstance(data, int | float):
            return _core.Node.constant(number_type(data), data)
        data = as_data(data)
        if isinstance(data, range):
            return _core.Node.counting(data.start, data.step, len(data))
        if isinstance(data, tuple):
            return _core.Node.zip([self.node(member) for member in data], outline(data)[1])
        return self.node(data)

    def count_node(self, length: Any) -> _core.Node:
        if library_of(type(length)) is None or isinstance(length, np.generic):
            return self.node(np.array(whole_number(length, "length", -(2**63))))
        node = self.node(length)
        if not is_integer(node.types[0]) or math.prod(node.shape) != 1:
            raise TypeError("length is not a single integer\nFix: pass the count that came with capacity=.")
        return node

    def allocate(self, type_: int, shape: Sequence[int]) -> _core.Node:
        result = self.library.empty(self.like, self.gpu, self.place, type_, shape)
        self.results.append(result)
        return self.array_node(result, library_of(type(result)) or NUMPY, False)

    def out_nodes(self, updates: bool) -> list[_core.Node]:
        """A library whose arrays cannot change gets a new one, which starts as a copy."""
        nodes = []
        for array in flatten(self.out):
            library = library_of(type(array))
            if library is None or isinstance(array, np.generic) or not (library.writable or updates):
                raise TypeError(
                    f"out is a {type(array).__name__}, which cannot be written\nFix: use the result instead."
                )
            if library.writable:
                nodes.append(self.array_node(array, library, True))
            else:
                original = self.node(array)
                nodes.append(self.allocate(original.types[0], original.shape))
                _core.run("copy", self.place, {X: original}, {}, nodes[-1:], self.allocate, False)
        require_apart(nodes)
        return nodes

    def run(self, name: str, keywords: dict[str, Any], length: Any, updates: bool, waits: bool) -> list[Any]:
        nodes = {role: self.node(data) for role, data in self.operands.items() if data is not None or role in _NEEDED}
        if length is not None:
            counted = INDICES if INDICES in nodes else X
            nodes[counted] = nodes[counted].take(self.count_node(length))
        keywords["narrow"] = self.library.is_narrow()
        out = [] if self.out is None else self.out_nodes(updates)
        given = flatten(self.out) if out and not self.results else []
        try:
            count = _core.run(name, self.place, nodes, keywords, out, self.allocate, waits)
        finally:
            if self.borrowed:
                hold(self.place, self.borrowed)
        if count is not None and given:
            if count > math.prod(out[0].shape):
                raise ValueError(
                    f"{name} found {count} elements, which is more than out holds\n"
                    "Fix: pass a longer out, or a capacity to keep just that many."
                )
            given = [array.reshape(-1)[:count] for array in given]
        return given + [self.library.finish(self.like, result, count) for result in self.results]


def _plain_node(data: Any, kind: type, library: Library, gpu: int) -> _core.Node | None:
    """None unless all of its arrays are of that class, and on that device."""
    if type(data) is kind:
        return library.node(data, None, False) if library.gpu(data) == gpu else None
    if type(data) is View:
        nodes: list[Any] = [_plain_node(argument, kind, library, gpu) for argument in data._arguments]
        return None if None in nodes else data._stage.node(nodes, data.shape)
    return _core.Node.constant(number_type(data), data) if type(data) in NUMBERS else None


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
    like = operands[X]
    if type(like) is View:
        like = like._arguments[0]
    kind = type(like)
    library = library_of(kind)
    plain = length is None and device is None and stream is None and (out is None or (type(out) is kind and not waits))
    if not plain or not isinstance(library, Allocating) or issubclass(kind, np.generic):
        return Call(operands, out, device, stream).run(name, keywords, length, updates, waits)

    # Most calls have arrays of one library on one device. Their kernel may be short, so they skip the rest.
    gpu = library.gpu(like)
    nodes: dict[int, Any] = {}
    for role, other in operands.items():
        if other is not None or role in _NEEDED:
            nodes[role] = _plain_node(other, kind, library, gpu)
    if None in nodes.values() or (out is not None and library.gpu(out) != gpu):
        return Call(operands, out, device, stream).run(name, keywords, length, updates, waits)
    outs = []
    if out is not None:
        outs.append(library.node(out, None, True))
        require_apart(outs)
    place = place_for("cpu", 0) if gpu == HOST else place_for(f"cuda:{gpu}", library.current_stream(gpu) or 0)
    results = []

    def allocate(type_: int, shape: Sequence[int]) -> _core.Node:
        results.append(library.empty(like, gpu, place, type_, shape))
        return library.fresh_node(results[-1])

    count = _core.run(name, place, nodes, keywords, outs, allocate, waits)
    for i, result in enumerate(results):
        results[i] = library.finish(like, result, count)
    return results if out is None else [out, *results]


def record_like(data: Any, fields: list[Any]) -> Any:
    """The fields of a result, nested as the elements of `data` are."""
    if not isinstance(data, _RECORDS):
        return fields[0]
    nesting = shaped_like(data, [each._record if isinstance(each, View) else each for each in flatten(data)])
    return shaped_like(nesting, fields)


def counted_like(parts: tuple[Any, ...], fields: list[Any], capacity: Any) -> Any:
    """Results that are nested as `parts` are, and then their count if there is a capacity."""
    results = record_like(parts, fields)
    if capacity is not None:
        return (*results, fields[-1])
    return results if len(parts) > 1 else results[0]
