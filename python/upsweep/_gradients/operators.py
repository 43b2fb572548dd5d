"""The operator and the segments of a scan or a reduction, in the form that their rules need."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from .. import _core
from .._functions import isnan, logaddexp, where
from .._lambdas import projection
from .._plans.building import fields_record, result, stored
from .._plans.functions import Function
from .._plans.nodes import Node, Shape, literal, node, operation, record
from .._tracer import Tracer, trace_afresh
from .._tracing import Traced
from .._types import is_float, widened

# On a tie, max and min give the later operand the whole gradient, as torch.cummax does. So does logaddexp on -inf.
_BUILT_IN: dict[str, tuple[Callable[[Any, Any], Any], float]] = {
    "add": (lambda a, b: a + b, 0),
    "mul": (lambda a, b: a * b, 1),
    "max": (lambda a, b: where((b >= a) | isnan(b), b, a), -math.inf),
    "min": (lambda a, b: where((b <= a) | isnan(b), b, a), math.inf),
    "logaddexp": (lambda a, b: where(a == -math.inf, b, logaddexp(a, b)), -math.inf),
}


def operator_body(combine: Callable[..., list[Traced]], types: Sequence[int], tables: Sequence[Node]) -> _core.Body:
    """`combine` takes the fields of the earlier operand, those of the later, and the numbers of the tables."""

    def run(tracer: Tracer) -> tuple[Any, list[Traced]]:
        earlier, later = ([tracer.parameter(type_) for type_ in types] for _ in range(2))
        return None, combine(earlier, later, [tracer.table_number(i) for i in range(len(tables))])

    outlines = [(each.types[0], len(each.shape)) for each in tables]
    return trace_afresh(Tracer([None] * len(tables), outlines, False, False), run).body


@cache
def _built_in_body(name: str, type_: int) -> _core.Body:
    return operator_body(lambda a, b, _: [_BUILT_IN[name][0](a[0], b[0])], [type_], [])


class Operator(NamedTuple):
    """A monoid combines all the fields of the elements, and a built-in operator one of them."""

    name: str | None
    fields: tuple[int, ...]
    types: tuple[int, ...]  # It accumulates in these.
    body: _core.Body
    identity: Sequence[Node]
    tables: Sequence[Node] = ()
    is_commutative: bool = False

    @staticmethod
    def built_in(name: str, type_: int, field: int = 0) -> "Operator":
        return Operator(name, (field,), (type_,), _built_in_body(name, type_), [literal(_BUILT_IN[name][1])], (), True)

    def applied(self, tables: list[int]) -> Function:
        return Function(self.body, self.types, tables)


def operators_of(given: Node, types: Sequence[int]) -> list[Operator]:
    """Those of an operation whose totals have these types. A built-in one on integers has no derivative."""
    operands, keywords = given.operands, given.keywords
    if monoid := operands.get("monoid"):
        identity = operands["identity"].children or [operands["identity"]]
        tables, fields = [monoid.children[i] for i in monoid.details.tables], tuple(range(len(monoid.types)))
        return [Operator(None, fields, monoid.types, monoid.details, identity, tables, "commutative" in keywords)]
    names = keywords.get("ops") or [keywords.get("op", "add")] * len(types)
    return [Operator.built_in(names[i], widened(type_), i) for i, type_ in enumerate(types) if is_float(type_)]


def fields_of(given: Node) -> list[Node]:
    if len(given.types) == 1:
        return [given]
    return [node("map", (t,), given.shape, (given,), projection(given.types, i)) for i, t in enumerate(given.types)]


class Segments(NamedTuple):
    """How an array of this shape is cut. Without axes or offsets it is flat."""

    shape: Shape
    axes: tuple[int, ...] | None = None
    offsets: Node | None = None
    keys: Node | None = None

    @staticmethod
    def of(given: Node) -> "Segments":
        operands, keywords = given.operands, given.keywords
        shape = operands["x"].shape
        axes = [keywords["axis"]] if "axis" in keywords else keywords.get("axes")
        along = None if axes is None else tuple(sorted(axis % len(shape) for axis in axes))
        return Segments(shape, along, operands.get("offsets"), operands.get("keys"))

    def narrowed(self) -> "Segments":
        """The same segments, of a shape that has a length of 1 wherever they are alike."""
        if self.keys or (self.axes is None and not self.offsets):
            return self
        along = (0,) if self.axes is None else self.axes
        return self._replace(shape=tuple(length if axis in along else 1 for axis, length in enumerate(self.shape)))

    def operation(
        self,
        name: str,
        fields: Sequence[Node],
        operator: Operator | str,
        starts: dict[str, Node] | None = None,
        shape: Shape | None = None,
        **keywords: Any,
    ) -> Node:
        """A view of the fields' totals. With the `shape` of the result, it is a call."""
        x = fields_record(fields, self.shape)
        operands = {"x": x, "offsets": self.offsets, "keys": self.keys, **(starts or {})}
        if self.axes is not None:
            keywords.update(axis=self.axes[0]) if len(self.axes) == 1 else keywords.update(axes=self.axes)
        if isinstance(operator, str) or operator.name:
            keywords["op"] = operator if isinstance(operator, str) else operator.name
        else:
            tables: list[Any] = [literal(0)] * (max(operator.body.tables, default=-1) + 1)
            for position, table in zip(operator.body.tables, operator.tables, strict=True):
                tables[position] = table
            operands["monoid"] = node("function", operator.types, (), tuple(tables), operator.body)
            operands["identity"], keywords["commutative"] = record(operator.identity), operator.is_commutative
        kind, shape = ("view", self.shape) if shape is None else ("call", shape)
        return operation(kind, name, x.types, shape, operands, keywords)

    def scanned(
        self, fields: Sequence[Node], operator: Operator | str, may_fuse: bool = False, **keywords: Any
    ) -> list[Node]:
        return [stored(each, may_fuse) for each in fields_of(self.operation("scan", fields, operator, **keywords))]

    def reduced(self, field: Node, operator: Operator | str = "add") -> Node:
        return self.operation("reduced", [field], operator)

    def totals(self, fields: Sequence[Node], operator: Operator | str, shape: Shape) -> list[Node]:
        call = self.operation("reduce", fields, operator, shape=shape)
        return [result(call, i) for i in range(len(fields))]
