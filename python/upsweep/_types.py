"""The scalar types, as the integers that the library knows them by, and NumPy's rules for mixing them."""

import math
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from ._numbers import is_huge, is_symbolic

# fmt: off
NAMES = (
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "bfloat16", "float32", "float64", "complex64", "complex128",
)
# fmt: on
BOOL, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128 = range(len(NAMES))
NUMBERS = (int, float, complex)


def is_float(type_: int) -> bool:
    """Complex numbers count too."""
    return type_ >= F16


def is_complex(type_: int) -> bool:
    return type_ >= C64


def part_of(type_: int) -> int:
    """The type of its real part."""
    return type_ - (C64 - F32) if is_complex(type_) else type_


def is_signed(type_: int) -> bool:
    return I8 <= type_ <= I64


def is_integer(type_: int) -> bool:
    return I8 <= type_ <= U64


def widened(type_: int) -> int:
    """The type that arithmetic happens in."""
    return F32 if type_ in (F16, BF16) else type_


@cache
def limits(type_: int) -> range:
    info = np.iinfo(NAMES[type_])
    return range(info.min, info.max + 1)


def width(type_: int) -> int:
    """The bits of an integer type."""
    return 8 << (type_ - I8) % 4


class DatesFound(TypeError):
    """A call that meets dates or durations starts again on their counts, if it can take them."""

    def __init__(self) -> None:
        super().__init__(
            "dates and durations can be ordered, compared and moved, but they are no numbers to this call\n"
            'Fix: count their units, with array.view("int64") or in a lambda with astype("int64").'
        )


@cache
def type_of(dtype: Any) -> int:
    """From any library's dtype, or its name."""
    name = str(dtype).removeprefix("torch.")
    if name not in NAMES:
        with suppress(TypeError):
            name = np.dtype(dtype).name
    if name.startswith(("datetime64", "timedelta64")):
        raise DatesFound
    if getattr(dtype, "names", None):
        raise TypeError("an array has a structured dtype\nFix: pass a tuple of its fields, as in (a['x'], a['y']).")
    if name not in NAMES:
        for_objects = "give strings numbers, and pass an array, not a function or a generator, with a type among"
        fix = for_objects if name == "object" else "use one of"
        raise TypeError(f"Upsweep has no type {name}\nFix: {fix} {', '.join(NAMES)}.")
    return NAMES.index(name)


def number_type(number: complex) -> int:
    """The type of a Python number that stands alone."""
    if isinstance(number, bool):
        return BOOL
    if isinstance(number, float):
        return F64
    if isinstance(number, complex):
        return C128
    if is_huge(number):
        raise ValueError(f"{number} needs more than 64 bits\nFix: pass it as a float.")
    return I64 if is_symbolic(number) or number < 2**63 else U64


@cache
def promote(a: int, b: int) -> int:
    """As numpy.promote_types, where bfloat16 is like float16, and the two together give float32."""
    if {a, b} == {F16, BF16}:
        return F32
    joined = type_of(np.promote_types(*(NAMES[F16 if each == BF16 else each] for each in (a, b))))
    return BF16 if joined == F16 and BF16 in (a, b) else joined


def promote_weak(strong: int, weak: int) -> int:
    """A Python number takes the other operand's type, unless it is of a higher kind."""
    if is_complex(weak):
        return promote(strong, C64) if is_float(strong) else C128
    if is_float(weak):
        return strong if is_float(strong) else F64
    return weak if strong == BOOL else strong


def flag(value: Any, role: str) -> bool:
    """A list or a word is true whatever it holds, so only a truth value or a number will do."""
    if value is None or isinstance(value, NUMBERS):
        return bool(value)
    if isinstance(value, str | bytes) or math.prod(getattr(value, "shape", (0,))) != 1:
        raise TypeError(f"{role} is {value!r}\nFix: pass True or False, which holds for the whole call.")
    return bool(value)
