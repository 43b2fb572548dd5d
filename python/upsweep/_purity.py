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
# To look at more functions and tuples than this, or at a longer tuple, would cost more than tracing.
_MOST_PARTS = 32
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


def _constant(value: Any, seen: dict[int, int]) -> object:
    """Gives None for what may change unseen. It tells apart numbers that are equal, such as 0, 0.0 and -0.0.

    Functions and tuples are numbered in `seen`, since a lambda can tell whether two are the same object.
    """
    if type(value) is complex:
        return _constant(value.real, seen), _constant(value.imag, seen)
    if isinstance(value, _NUMBERS):
        return type(value), value, value == 0 and math.copysign(1, value)
    if type(value) is FunctionType and value in PURE_FUNCTIONS:
        return value
    if type(value) in (FunctionType, tuple):
        if id(value) in seen:
            return id, seen[id(value)]
        seen[id(value)] = len(seen)
        if len(seen) > _MOST_PARTS or (len(value) > _MOST_PARTS if type(value) is tuple else vars(value)):
            return None
        return _constants(value, seen) if type(value) is tuple else _identity(value, seen)
    if type(value) is str or type(value).__name__ == "dtype" or isinstance(value, np.dtype):
        return type(value), value
    is_module = value is np or value is math or value is sys.modules[__name__.rpartition(".")[0]]
    return value if is_module or id(value) in _BUILT_INS or type(value) is np.ufunc else None


def _constants(values: Sequence[Any], seen: dict[int, int]) -> object:
    constants = tuple([_constant(value, seen) for value in values])
    return None if None in constants else (tuple, constants)


def _identity(function: Any, seen: dict[int, int]) -> object:
    names = _globals_of(function.__code__)
    if names is None or function.__kwdefaults__:
        return None
    if not (names or function.__closure__ or function.__defaults__):
        return function.__code__
    try:
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # The variable has no value yet.
        return None
    captured += [function.__globals__.get(name, function.__builtins__.get(name)) for name in names]
    constants = _constants([*captured, *(function.__defaults__ or ())], seen)
    return constants and (function.__code__, constants)


def identity_of(function: Any) -> object:
    """Something that is equal for functions that do the same, or None if that cannot be told."""
    is_users = type(function) is FunctionType and function not in PURE_FUNCTIONS
    return _identity(function, {}) if is_users else _constant(function, {})
