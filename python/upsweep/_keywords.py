"""Checks and converts keywords. The binding calls the check of each one that is neither None nor of the usual type."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from ._lambdas import map, traced_comparison, traced_monoid
from ._libraries import library_of
from ._numbers import is_symbolic
from ._records import flatten
from ._roles import INITS, LESS, START, X
from ._tracing import traced
from ._types import flag, is_complex, type_of
from ._views import Monoid, as_data, converted, number_of, outline

Op = Literal["add", "mul", "min", "max", "and", "or", "xor", "logaddexp"]
Operator = Op | Monoid | tuple[Any, ...]  # A tuple has the name of one for each field.
Axes = int | tuple[int, ...] | list[int] | None
Directions = bool | tuple[Any, ...] | list[bool]  # A sequence has one for each field.
Bounds = Literal["drop", "raise", "wrap"]
# This gives the keyword for an axis of some type.
AXIS = defaultdict[type, str](lambda: "axis", {tuple: "axes", list: "axes"})


def whole_number(value: Any, role: str, least: int = 0, most: int = 2**63 - 1) -> Any:
    if type(value) is int and least <= value <= most:
        return value
    if is_symbolic(value) and role in ("k", "bins", "capacity"):  # Any other is held to its present value.
        return value
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{role} is {value!r}\nFix: pass an integer.") from None
    if not least <= number <= most:
        raise ValueError(f"{role} is {number}\nFix: pass a number from {least} to {most}.")
    return number


def _name(value: Any, role: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{role} is {value!r}\nFix: pass a name{', or an up.monoid' * (role == 'op')}.")
    return value


def _bit_range(bits: Any, role: str) -> list[int]:
    if (len(bits) != 2 if type(bits) is tuple else np.shape(bits) != (2,)) or None in bits:
        raise ValueError(f"bits is {bits!r}\nFix: pass the lowest bit, and the one after the highest.")
    return [whole_number(end, "an end of bits", most=64) for end in bits]


CHECKS: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(("op", "bounds", "side", "how", "strategy"), _name),
    **dict.fromkeys(("exclusive", "reverse", "accumulate", "deterministic", "unique", "descending", "keepdims"), flag),
    "descending_fields": lambda flags, _: [flag(each, "descending") for each in flatten(flags)],
    **dict.fromkeys(("bins", "k", "capacity"), whole_number),
    **dict.fromkeys(("init", "fill"), lambda value, role: [number_of(field, role) for field in flatten(value)]),
    "at": lambda numbers, _: [number_of(each, "k or q") for each in numbers],
    "axis": partial(whole_number, least=-(2**31), most=2**31 - 1),
    "axes": lambda axes, _: [whole_number(axis, "axis", -(2**31), 2**31 - 1) for axis in axes],
    "ops": lambda ops, _: [_name(op, "an operator for one field") for op in flatten(ops)],
    "dtype": lambda value, _: type_of(value),
    "bits": _bit_range,
}


def with_operator(x: Any, op: Any, out: Any, keywords: dict[str, Any]) -> Any:
    """Adds the operator to the keywords, and returns the input to pass on."""
    if isinstance(op, Monoid):
        x = converted(x)
        record, dtype = outline(x)[0], keywords.get("dtype")
        wanted = None if dtype is None else [type_of(dtype)] * len(flatten(record))
        if wanted is None and out is not None and len(flatten(out)) == len(flatten(record)):
            wanted = flatten(outline(as_data(out))[0])
        keywords["monoid"] = traced_monoid(op, record, wanted)
    else:
        keywords["ops" if isinstance(op, tuple) else "op"] = op
    return x


def with_order(
    operands: dict[int, Any], keywords: dict[str, Any], descending: Any, less: Any, arguments: Any
) -> dict[int, Any]:
    """Adds to a call how its keys are ordered, and returns its operands."""
    descending = tuple(descending) if isinstance(descending, list) else descending
    keywords["descending_fields" if isinstance(descending, tuple) else "descending"] = descending
    if less is None:
        if type(arguments) is not tuple or arguments:
            raise TypeError("there are arguments for a comparison, but no comparison\nFix: pass less too.")
        return operands
    keys = converted(operands[X])
    return operands | {X: keys, LESS: traced_comparison(less, outline(keys)[0], arguments)}


def _side_by_side(*fields: Any) -> Any:
    return fields


def _complex(number: Any) -> Any:
    return number if is_complex(traced(number).type) else number + 0j


def start_of(x: Any, keywords: dict[str, Any], is_cut: bool) -> dict[int, Any]:
    """Takes `init` out of the keywords and gives it as an operand, unless it is made of plain numbers."""
    fields = flatten(keywords["init"])
    shapes: list[Any] = [
        (len(each),) if isinstance(each, list | range) else getattr(each, "shape", None) for each in fields
    ]
    is_array = any(shape and (is_cut or math.prod(shape) != 1) for shape in shapes)
    if not is_array and not any((library := library_of(type(each))) and library.stages(each) for each in fields):
        return {}
    del keywords["init"]
    types = flatten(outline(converted(x))[0])
    if not is_array:
        fields = [each.reshape(()) if shape else each for each, shape in zip(fields, shapes, strict=True)]
        fields *= len(types) if len(fields) == 1 else 1
    if len(fields) == len(types):
        fields = [map(_complex, each) if is_complex(type_) else each for each, type_ in zip(fields, types, strict=True)]
    return {INITS if is_array else START: fields[0] if len(fields) == 1 else map(_side_by_side, *fields)}
