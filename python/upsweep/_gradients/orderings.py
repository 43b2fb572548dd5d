"""The rules for the operations that order or group keys. As in moves.py, positions show where each element went."""

from operator import add, invert
from typing import Any

from .._functions import cast as cast_to
from .._functions import floor, where
from .._plans.building import (
    along_axis,
    cast,
    fields_record,
    filled,
    gathered,
    is_below,
    mapped,
    masked,
    positions,
    reshaped,
    result,
    searched,
    signed,
    spread,
)
from .._plans.nodes import Node, length_node, literal, node, operation
from .._plans.shapes import SETS, replaced
from .._tracing import convert, select
from .._types import BOOL, I64
from .adjoint import Adjoint, Cotangents, Rule
from .moves import from_sources
from .operators import Segments, operators_of
from .recomputing import alive, values
from .reductions import through_reduction
from .segments import totals_shape


def _order_of(keywords: dict[str, Any]) -> dict[str, Any]:
    return {name: keywords.get(name) for name in ("descending", "descending_fields", "bits", "axis")}


def _sorted_positions(keys: Node, offsets: Node | None, keywords: dict[str, Any], less: Node | None = None) -> Node:
    """Gives the flat position that each sorted key comes from, or -1 past a count."""
    operands = {"x": keys, "offsets": offsets, "less": less}
    order = result(operation("call", "argsort", (I64,), keys.shape, operands, _order_of(keywords)))
    if "axis" in keywords:
        order = along_axis(order, keys.shape, keywords["axis"] % len(keys.shape), keys.shape)
    return masked(keys.shape, alive(keys), order, -1)


def _count_of(keys: Node) -> Node:
    living = alive(keys)
    if living is None:
        return length_node(keys.size)
    return result(operation("call", "count_nonzero", (I64,), (), {"x": spread(living, keys.shape)}, {}))


def _keys_of(call: Node, role: str = "x") -> Node:
    """Keys end where their values do."""
    keys, moved = call.operands[role], call.operands.get("values" if role == "x" else "other_values")
    if moved is None or alive(keys) or not alive(moved):
        return keys
    return node("take", keys.types, keys.shape, (keys, _count_of(moved)), None)


def _sort(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    keys, moved = _keys_of(call), call.operands.get("values")
    sources = _sorted_positions(keys, call.operands.get("offsets"), call.keywords, call.operands.get("less"))
    from_sources(adjoint, keys, (), sources, cotangents)
    if moved:
        row = moved.shape[1:] if "has_rows" in call.keywords else ()
        from_sources(adjoint, moved, row, sources, cotangents[len(keys.types) :])


def _merged(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    """This serves for the sets too. The second input's positions count down from -2, so a scatter drops them."""
    name, operands, fields = call.details.name, call.operands, len(call.operands["x"].types)
    a, b, shape = _keys_of(call), _keys_of(call, "other"), call.shape[:1] if name == "merge" else (call.size,)
    given = {"x": a, "other": b, "less": operands.get("less")}
    given |= {"values": positions(a.shape), "other_values": mapped(b.shape, lambda i: -2 - i, positions(b.shape))}
    given |= {} if name == "merge" else {"capacity": length_node(shape[0])}
    again = operation("call", name, (*call.types[:fields], I64, I64), shape, given, _order_of(call.keywords))
    count = result(again, fields + 1, (I64, ())) if name != "merge" else mapped((), add, _count_of(a), _count_of(b))
    is_counted = is_below(shape, count) if name != "merge" or alive(a) or alive(b) else None
    sources = masked(shape, is_counted, result(again, fields), -1)
    for role, own in (("x", sources), ("other", mapped(shape, lambda i: -2 - i, sources))):
        from_sources(adjoint, operands[role], (), own, cotangents)
        if moved := operands.get("values" if role == "x" else "other_values"):
            row = moved.shape[1:] if "has_rows" in call.keywords else ()
            from_sources(adjoint, moved, row, own, cotangents[fields:])


def _picked(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    """This serves for top_k and kth, which give the positions too."""
    x, sources, axis = call.operands["x"], adjoint.results[-1], call.keywords.get("axis")
    if axis is not None:
        axis %= len(x.shape)
        shape = sources.shape if call.details.name == "top_k" else replaced(x.shape, axis, 1)
        sources = along_axis(signed(reshaped(sources, shape), x.shape[axis], False), shape, axis, x.shape)
    from_sources(adjoint, x, (), sources, cotangents)


def _quantile(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    if "at" not in call.operands:
        return
    x, segments, given = call.operands["x"], Segments.of(call), values(call.operands["at"])
    lines = totals_shape(adjoint, segments)
    many = (call.shape[0] if len(given) > 1 else 1,) + (1,) * len(lines)
    shape = many[:1] + lines
    (counts,) = segments.totals([cast(alive(x) or filled(x.shape, BOOL, 1), I64)], "add", lines)
    keys = x
    if segments.axes and (living := alive(x)):
        # A sort takes a count only along the last axis, so what lies past it is put last instead.
        keys = fields_record([mapped(x.shape, invert, living), *values(x)], x.shape)
    order = reshaped(_sorted_positions(keys, segments.offsets, call.keywords), (x.size,))

    def ends(number: Any, shares: list[Any], count: Any, g: Any) -> list[Any]:
        place: Any = 0.0
        for i, share in enumerate(shares):
            place = where(number == i, cast_to(share, "float64") * (count - 1), place)
        low, part = cast_to(place, "int64"), convert(place - floor(place), g.type)
        return [where(count > 0, low, -1), g - g * part, where(low + 1 < count, low + 1, -1), g * part]

    assert cotangents[0] is not None
    parts = mapped(shape, ends, positions(many), given, counts, reshaped(cotangents[0], shape))
    for rank, term in (parts[:2], parts[2:]):
        if segments.axes:
            rank = along_axis(rank, shape, segments.axes[0], x.shape)
        elif segments.offsets:
            firsts = gathered(segments.offsets, positions(lines))
            rank = mapped(shape, lambda i, first: where(i < 0, -1, i + convert(first, I64)), rank, firsts)
        from_sources(adjoint, x, (), gathered(order, rank, literal(-1)), [term], unique=False)


def _runs(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    """This serves for reduce_by_key, run_lengths, unique and group_by. A run's key is that of its first element."""
    given, totals = _keys_of(call), call.operands.get("values")
    flat = (given.size,)
    keys = reshaped(given, flat)
    living = alive(keys)
    order = _sorted_positions(keys, None, {}) if call.details.name in ("unique", "group_by") else None
    keys = gathered(keys, order) if order else keys
    runs = Segments(flat, keys=fields_record(values(keys), flat))
    (follows,) = runs.scanned([filled(flat, BOOL, 1)], "or", exclusive=True)
    (started,) = Segments(flat).scanned([mapped(flat, lambda flag: convert(~flag, I64), follows)], "add")
    heads = masked(flat, living, mapped(flat, lambda flag, n: select(flag, -1, n - 1), follows, started), -1)
    adjoint.add_each(keys, cotangents, lambda g: gathered(reshaped(g, (g.size,)), heads))
    if not totals:
        return
    row = totals.shape[1:] if "has_rows" in call.keywords else ()
    count = len(keys.types)
    operators = operators_of(call, call.types[count : count + len(totals.types)])
    rows = reshaped(totals, flat + row)
    if order and all(each.name == "add" for each in operators):
        # A sum needs no order, just each value's group.
        wanted = {"x": reshaped(given, flat), "capacity": literal(0)}
        groups = operation("call", "unique", (*keys.types, I64, I64), (0,), wanted, {"return_inverse": True})
        inverse = masked(flat, living, result(groups, count, (I64, flat)), -1)
        return adjoint.add_each(rows, cotangents[count:], lambda g: gathered(reshaped(g, (call.size, *row)), inverse))
    rows = gathered(rows, order) if order else rows
    ends = masked(flat, living, started, 2**63 - 1)
    offsets = searched(ends, positions((adjoint.length_plus(call.size, 1),)), "right")
    through_reduction(adjoint, rows, operators, Segments(rows.shape, None, offsets), None, cotangents[count:])


CALL_RULES: dict[str, Rule] = {
    "sort": _sort,
    "quantile": _quantile,
    **dict.fromkeys(("merge", *SETS), _merged),
    **dict.fromkeys(("top_k", "kth"), _picked),
    **dict.fromkeys(("reduce_by_key", "run_lengths", "unique", "group_by"), _runs),
}
