"""Finds the lambdas whose traces can be kept: those that read only numbers, and functions that do likewise."""

import dis
import math
import sys
from collections.abc import Sequence
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from ._tracing import UFUNCS
from ._types import NAMES

# The functions of this package that lambdas call.
PURE_FUNCTIONS: set[Any] = set()
_NUMBERS = (int, float, np.integer, np.floating, np.bool_)
_BUILT_INS = set(
    map(id, (abs, bool, divmod, enumerate, float, int, len, list, map, pow, range, reversed, sum, tuple, zip))
)
# Functions and tuples are followed through so many others, which also ends a recursion.
_DEEPEST = 4
_EFFECTS = ("STORE_GLOBAL", "STORE_ATTR", "DELETE_GLOBAL", "DELETE_DEREF", "IMPORT_NAME")


@lru_cache(maxsize=1024)
def _globals_of(code: CodeType) -> tuple[str, ...] | None:
    """The globals that it and its lambdas read. None if it may have an effect, or reads an attribute that may."""
    attributes = {
        *UFUNCS,
        *NAMES,
        *(each.__name__ for each in PURE_FUNCTIONS),
        "e",
        "inf",
        "nan",
        "pi",
        "shape",
        "size",
    }
    names: list[str] = []
    for each in dis.get_instructions(code):
        if each.opname == "LOAD_GLOBAL":
            names.append(each.argval)
        elif isinstance(each.argval, CodeType):
            if (inner := _globals_of(each.argval)) is None:
                return None
            names += inner
        elif (
            each.opname in _EFFECTS
            or (each.opname == "STORE_DEREF" and each.argval in code.co_freevars)
            or (each.opcode in dis.hasname and each.argval not in attributes)
        ):
            return None
    return tuple(dict.fromkeys(names))


def _constant(value: Any, depth: int) -> object:
    """Gives None for what may change unseen. It tells apart numbers that are equal, such as 0, 0.0 and -0.0."""
    if type(value) is complex:
        return _constant(value.real, depth), _constant(value.imag, depth)
    if isinstance(value, _NUMBERS):
        return type(value), value, value == 0 and math.copysign(1, value)
    if type(value) is FunctionType:
        return identity_of(value, depth + 1)
    if type(value) is str or type(value).__name__ == "dtype" or isinstance(value, np.dtype):
        return type(value), value
    if type(value) is tuple:
        return _constants(value, depth + 1)
    is_module = value is np or value is math or value is sys.modules[__name__.rpartition(".")[0]]
    return value if is_module or id(value) in _BUILT_INS or type(value) is np.ufunc else None


def _constants(values: Sequence[Any], depth: int) -> object:
    found: list[object] = []
    for value in values:
        if depth > _DEEPEST or (constant := _constant(value, depth)) is None:
            return None
        found.append(constant)
    return tuple, *found


def identity_of(function: Any, depth: int = 0) -> object:
    """Something that is equal for functions that do the same, or None if that cannot be told."""
    if type(function) is not FunctionType:
        return _constant(function, depth)
    if function in PURE_FUNCTIONS:
        return function
    names = _globals_of(function.__code__)
    if names is None or function.__kwdefaults__ or (depth > 0 and vars(function)):
        return None
    if not (names or function.__closure__ or function.__defaults__):
        return function.__code__
    try:
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # The variable has no value yet.
        return None
    captured += [function.__globals__.get(name, function.__builtins__.get(name)) for name in names]
    constants = _constants([*captured, *(function.__defaults__ or ())], depth)
    return constants and (function.__code__, constants)
