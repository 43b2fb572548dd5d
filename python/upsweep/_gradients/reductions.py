"""The rules for reduce, reduced and mean.

A total is the last result of a scan, so that rule serves for any monoid, and a product needs no division. Sums,
extremes and logaddexp need no scan.
"""

import math
from collections.abc import Sequence
from typing import Any

from .._functions import exp, isinf, isnan, maximum
from .._lambdas import traced_monoid
from .._layers import EXPONENTIALS
from .._plans.building import cast, filled, mapped, masked, permuted, reshaped, spread
from .._plans.functions import scaled
from .._plans.nodes import Node, length_node, operation
from .._tracing import convert, divide, select
from .._types import I64, is_float, part_of
from .adjoint import Adjoint, Cotangents, Rule
from .operators import Operator, Segments, operators_of
from .recomputing import STARTS, alive, operands_of, starts_of, values
from .scans import through_scan
from .segments import add_to_start, is_first, to_elements, totals_shape


def _by_shares(x: Node, operator: Operator, segments: Segments, cotangent: Node) -> Node:
    """The elements that tie for an extreme share evenly, and so do those of a logaddexp that is infinite."""

    def weight(v: Any, total: Any) -> Any:
        if operator.name == "logaddexp":
            return select(isinf(total), v == total, exp(v - total))
        return convert((v == total) | isnan(v), v.type)

    (element,) = operands_of(x, operator)
    weights = masked(x.shape, alive(x), mapped(x.shape, weight, element, segments.reduced(element, operator)))
    shares: Node = mapped(
        x.shape, lambda g, w, whole: scaled(g, w / whole), cotangent, weights, segments.reduced(weights)
    )
    return shares


def _as_last_of_scan(adjoint: Adjoint, x: Node, operator: Operator, segments: Segments, cotangents: Cotangents) -> None:
    order, shape, axes = list(range(len(x.shape))), x.shape, segments.axes
    if axes is not None and len(axes) != 1:  # A scan takes one axis.
        order = [axis for axis in order if axis not in axes] + list(axes)
        lines = len(order) - len(axes)
        shape, axes = (*(x.shape[axis] for axis in order[:lines]), math.prod(x.shape[axis] for axis in axes)), (lines,)

    def lined_up(each: Node) -> Node:
        return reshaped(permuted(spread(each, x.shape), order), shape)

    operands = {"x": lined_up(x), "offsets": segments.offsets}
    scan = operation("view", "scan", operator.types, shape, operands, {"axis": axes and axes[0]})
    is_last = is_first(Segments.of(scan), reverse=True)
    through_scan(adjoint, scan, operator, [each and masked(shape, is_last, lined_up(each)) for each in cotangents])


def _to_elements(adjoint: Adjoint, x: Node, operator: Operator, segments: Segments, cotangents: Cotangents) -> None:
    """Each element is given the cotangent of its own total."""
    if operator.name in (None, "mul"):
        return _as_last_of_scan(adjoint, x, operator, segments, cotangents)
    (each,) = cotangents
    adjoint.add(
        x, each if operator.name == "add" or not each else _by_shares(x, operator, segments, each), operator.fields[0]
    )


def through_reduction(
    adjoint: Adjoint,
    x: Node,
    operators: Sequence[Operator],
    segments: Segments,
    start: Node | None,
    cotangents: Cotangents,
) -> None:
    """The cotangents have an item for each segment."""
    shape = totals_shape(adjoint, segments)
    for operator in operators:
        given = [(each := cotangents[i]) and reshaped(each, shape) for i in operator.fields]
        if start and any(given):
            firsts = map(cast, starts_of(start, operator), operator.types)
            pair = [*firsts, *segments.totals(operands_of(x, operator), operator, shape)]
            varied = [is_float(type_) for type_ in operator.types * 2]
            back = adjoint.through(shape, operator.applied, pair, varied, operator.tables, given)
            add_to_start(adjoint, start, operator, shape, back[: len(given)])
            given = back[len(given) :] if operator.name != "add" else given
        if any(given):
            _to_elements(adjoint, x, operator, segments, [g and to_elements(adjoint, segments, g) for g in given])


def _reduce(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    start = next((each for role, each in call.operands.items() if role in STARTS), None)
    through_reduction(adjoint, call.operands["x"], operators_of(call, call.types), Segments.of(call), start, cotangents)


def _mean(adjoint: Adjoint, call: Node, cotangents: Cotangents) -> None:
    x, segments = call.operands["x"], Segments.of(call)
    shape, living = totals_shape(adjoint, segments), alive(x)
    counted = segments if living else segments.narrowed()
    if living or segments.offsets:
        ones = cast(living, I64) if living else filled(counted.shape, I64, 1)
        (counts,) = counted.totals([ones], "add", totals_shape(adjoint, counted))
    else:
        counts = length_node(math.prod(counted.shape))

    def back(cotangent: Node) -> Node:
        type_ = part_of(cotangent.types[0])
        share = mapped(counts.shape, lambda n: divide(1, convert(maximum(n, 1), type_)), counts)
        parts = [to_elements(adjoint, segments, each) for each in (reshaped(cotangent, shape), share)]
        made: Node = mapped(x.shape, lambda g, w: g * w, *parts)
        return made

    adjoint.add_each(x, cotangents, back)


def _reduced(adjoint: Adjoint, view: Node, cotangents: Cotangents) -> None:
    x, segments = view.children[0], Segments.of(view)
    for operator in operators_of(view, view.types):
        given = [(each := cotangents[i]) and segments.reduced(each) for i in operator.fields]
        if len(x.types) == 2 and operator.body == traced_monoid(EXPONENTIALS, operator.types[:1] * 2, None)[0]._body:
            # Softmax does not depend on the top that it subtracts, so that counts as a constant.
            parts = (given[1], values(x)[0], values(view)[0])
            adjoint.add(x, given[1] and mapped(x.shape, lambda g, v, top: scaled(g, exp(v - top)), *parts))
        elif any(given):
            _to_elements(adjoint, x, operator, segments, given)


VIEW_RULES: dict[str, Rule] = {"reduced": _reduced}
CALL_RULES: dict[str, Rule] = {"reduce": _reduce, "mean": _mean}
