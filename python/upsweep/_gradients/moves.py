"""The rules for the operations that move elements.

The result of most is a gather from the input. The same operation on positions shows from where, and a scatter takes
the cotangents back there.
"""

import math
from typing import Any

from .._functions import minimum
from .._plans.building import (
    along_axis,
    cast,
    filled,
    gathered,
    is_below,
    mapped,
    masked,
    positions,
    reshaped,
    result,
    scattered,
    searched,
    signed,
    spread,
    stored,
)
from .._plans.nodes import Node, Shape, length_node, literal, operation
from .._tracing import convert, select
from .._types import F64, I64
from .adjoint import Adjoint, Cotangents, Rule
from .operators import Segments, operators_of
from .recomputing import alive, kept, values
from .reductions import through_reduction


def from_sources(
    adjoint: Adjoint, x: Node, row: Shape, sources: Node, cotangents: Cotangents, unique: bool = True
) -> None:
    """Each row of the result is the row of `x` that its source names, unless that lies outside."""
    shape = (x.shape[0], *row) if row else (x.size,)

    def back(cotangent: Node) -> Node:
        return reshaped(scattered(reshaped(cotangent, sources.shape + row), sources, shape, unique), x.shape)

    adjoint.add_each(x, cotangents, back)


def _indices(call: Node, length: int) -> Node:
    """Gives -1 for each that is dropped."""
    indices = call.operands["indices"]
    inside = signed(values(indices)[0], length, call.keywords.get("bounds") == "wrap")
    return masked(indices.shape, alive(indices), inside, -1)


def _copy(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    x = call.operands["x"]
    adjoint.add_each(x, cotangents, lambda g: reshaped(g, x.shape))


def _gathered(adjoint: Adjoint, view: Node, cotangents: Cotangents) -> None:
    x, indices, _ = view.children
    whole = [each and spread(each, view.shape) for each in cotangents]
    from_sources(adjoint, x, x.shape[1:], values(indices)[0], whole, unique=False)


def _gather(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    x, axis = call.operands["x"], call.keywords.get("axis")
    if axis is None:
        return from_sources(adjoint, x, x.shape[1:], _indices(call, x.shape[0]), cotangents, unique=False)
    sources = along_axis(_indices(call, x.shape[axis]), call.shape, axis % len(x.shape), x.shape)
    from_sources(adjoint, x, (), sources, cotangents, unique=False)


def _overwrites(adjoint: Adjoint, x: Node, out: Node, indices: Node, cotangents: Cotangents, unique: bool) -> None:
    places, row = positions(indices.shape), (1,) * (len(out.shape) - 1)
    operands = {"out": filled(out.shape[:1], I64, -1), "x": places, "indices": indices}
    winners = result(operation("call", "scatter", (I64,), out.shape[:1], operands, {"unique": unique, "updates": True}))
    if not unique:
        won = gathered(winners, indices, literal(-1))
        indices = mapped(indices.shape, lambda i, place, winner: select(place == winner, i, -1), indices, places, won)
    adjoint.add_each(x, cotangents, lambda g: gathered(g, indices))
    is_left = mapped(out.shape[:1] + row, lambda winner: winner < 0, reshaped(winners, out.shape[:1] + row))
    adjoint.add_each(out, cotangents, lambda g: masked(out.shape, is_left, g))


def _scatter(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    x, out, keywords = call.operands["x"], call.operands["out"], call.keywords
    indices = _indices(call, out.shape[0])
    shape = indices.shape + out.shape[1:]
    x = reshaped(x, shape) if x.shape else spread(x, shape)
    if living := alive(x):  # Only whole rows are written.
        width = length_node(math.prod(out.shape[1:]))
        lasts = mapped(indices.shape, lambda i, n: i * n + n - 1, positions(indices.shape), width)
        indices = masked(indices.shape, gathered(reshaped(living, (x.size,)), lasts), indices, -1)
    cotangents = [each and reshaped(each, out.shape) for each in cotangents]
    if not {"op", "ops"} & keywords.keys() and "monoid" not in call.operands:
        return _overwrites(adjoint, x, out, indices, cotangents, "unique" in keywords)
    operators = operators_of(call, call.types)
    for field in [each.fields[0] for each in operators if each.name == "add"]:
        adjoint.add(x, (given := cotangents[field]) and gathered(given, indices), field)
        adjoint.add(out, given, field)

    # In the order of their indices, the values of each slot are a segment, which starts with what the slot held.
    flat = reshaped(indices, (indices.size,))
    by_slot = operation("call", "sort", (I64, I64), flat.shape, {"x": flat, "values": positions(flat.shape)}, {})
    offsets = searched(result(by_slot, 0), positions((adjoint.length_plus(out.shape[0], 1),)), "left")
    rows = gathered(reshaped(x, flat.shape + out.shape[1:]), result(by_slot, 1))
    others = [each for each in operators if each.name != "add"]
    through_reduction(adjoint, rows, others, Segments(rows.shape, None, offsets), out, cotangents)


def _items(call: Node) -> tuple[Shape, Shape, int]:
    """Gives the shape of what a compaction has a flag or a count for, that of a row, and the length of its result."""
    x = call.operands["x"]
    row = x.shape[1:] if "axis" in call.keywords else ()
    return (x.shape[0] if "axis" in call.keywords else x.size,), row, call.shape[0] if row else call.size


def _compaction(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    """This serves for select and partition."""
    name, x, (shape, row, length) = call.details.name, call.operands["x"], _items(call)
    given = {"x": positions(shape), "keep": reshaped(kept(x, call.operands["keep"]), shape)}
    given |= {} if name == "partition" else {"capacity": length_node(length)}
    again = operation("call", name, (I64, I64), (length,), given, {})
    is_counted = None if name == "partition" else is_below((length,), result(again, 1, (I64, ())))
    from_sources(adjoint, x, row, masked((length,), is_counted, result(again), -1), cotangents)


def _repeat(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    """The copies of an element are a segment of the result, which a capacity may cut short."""
    x, (shape, row, length) = call.operands["x"], _items(call)
    places, end = positions((adjoint.length_plus(shape[0], 1),)), length_node(length)
    (given,), living = values(call.operands["counts"]), alive(x)
    counts = mapped(given.shape, lambda count, n: minimum(convert(count, I64), n), given, end)  # No sum overflows.
    counts = reshaped(counts, () if counts.size == 1 else shape)
    if counts.shape or living:
        counts = spread(counts, shape)
        padded = gathered(masked(shape, living and reshaped(living, shape), counts), places)
        (starts,) = Segments(places.shape).scanned([padded], "add", may_fuse=True, exclusive=True)
        offsets = stored(mapped(places.shape, minimum, starts, end))
    else:
        offsets = mapped(places.shape, lambda i, count, n: minimum(i * count, n), places, counts, end)

    def back(cotangent: Node) -> Node:
        copies = Segments((length, *row), None, offsets)
        return reshaped(copies.totals([reshaped(cotangent, copies.shape)], "add", shape + row)[0], x.shape)

    adjoint.add_each(x, cotangents, back)


def _even_edges(adjoint: Adjoint, bins: int, ends: list[Node]) -> Node:
    def edge(i: Any, count: Any, low: Any, high: Any) -> Any:
        slack = select(low == high, 0.5, 0.0)
        low, high = low - slack, high + slack
        return select(i == count, high, convert(i, F64) * ((high - low) / convert(count, F64)) + low)

    shape = (adjoint.length_plus(bins, 1),)
    edges: Node = mapped(shape, edge, positions(shape), length_node(bins), *ends)
    return edges


def _histogram(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    """This serves for bincount too."""
    operands, axis, (cotangent,) = call.operands, call.keywords.get("axis"), cotangents
    assert cotangent is not None
    if "accumulate" in call.keywords:
        adjoint.add(operands["out"], reshaped(cotangent, operands["out"].shape))
    if "weights" not in operands:
        return
    x, bins = operands["x"], call.size if axis is None else call.shape[axis]
    (found,) = values(x)
    if call.details.name == "histogram":
        edges = (
            values(operands["edges"])[0]
            if "edges" in operands
            else _even_edges(adjoint, bins, values(operands["range"]))
        )
        samples = found if "edges" in operands else cast(found, F64)
        parts = (samples, gathered(edges, length_node(bins)), searched(edges, samples, "right"), length_node(bins))
        found = mapped(x.shape, lambda v, last, after, count: select(v == last, count - 1, after - 1), *parts)
    found = masked(x.shape, alive(x), signed(found, bins, False), -1)
    if axis is not None:
        found = along_axis(found, x.shape, axis % len(x.shape), call.shape)
    weights = operands["weights"]
    adjoint.add(weights, reshaped(gathered(reshaped(cotangent, (call.size,)), found), weights.shape))


def _scan_states(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    operands = {role: each for role, each in call.operands.items() if role in ("x", "transitions", "init")}
    x, outputs = operands["x"], call.operands["outputs"]
    met = result(operation("call", "scan_states", (I64,), x.shape, operands, {"exclusive": True, "dtype": I64}))
    parts = (met, values(x)[0], length_node(outputs.shape[1]))
    sources = mapped(x.shape, lambda state, symbol, n: state * n + convert(symbol, I64), *parts)
    from_sources(adjoint, outputs, (), masked(x.shape, alive(x), sources, -1), cotangents, unique=False)


VIEW_RULES: dict[str, Rule] = {"gathered": _gathered}
CALL_RULES: dict[str, Rule] = {
    "copy": _copy,
    "gather": _gather,
    "scatter": _scatter,
    "scan_states": _scan_states,
    "repeat": _repeat,
    **dict.fromkeys(("select", "partition"), _compaction),
    **dict.fromkeys(("bincount", "histogram"), _histogram),
}
