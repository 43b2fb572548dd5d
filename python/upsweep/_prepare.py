"""Records a function of Upsweep's calls once, to repeat them without tracing their lambdas again."""

import dataclasses
import functools
import inspect
import operator
import threading
from collections.abc import Callable
from typing import Any, NoReturn, ParamSpec, TypeVar

import numpy as np

from ._captures import Captured, frozen
from ._dynamo import is_dynamo_tracing, operations
from ._records import flatten, tuple_like
from ._tracer import Once
from ._tracing import reflected
from ._types import DatesFound

P = ParamSpec("P")
R = TypeVar("R")


class _Recording:
    def __init__(self) -> None:
        self.count = 0
        self.captured = Captured()
        # A function, its arguments, its results, and the number of slots up to there.
        self.steps: list[tuple[Callable[..., Any], Any, Any, int]] = []

    def stand_in(self, value: Any) -> Any:
        """A slot in place of each field."""

        def new_slot(field: Any) -> _Slot:
            self.count += 1
            return _Slot(self, self.count - 1, field)

        return _each(new_slot, value)

    def call(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        lambdas: list[Once] = []
        given = _each(lambda x: _traced_once(x, lambdas), (arguments, keywords))
        kept = _each(self.captured.as_it_is_now, given)
        arguments, keywords = _each(lambda x: x._value if isinstance(x, _Slot) else x, given)
        passed: list[int] = []
        _each(lambda x: passed.append(id(x._value)) if isinstance(x, _Slot) else None, given)
        _state.recording, _state.passed = None, passed
        try:
            results = self.stand_in(function(*arguments, **keywords))
        finally:
            _state.recording, _state.passed = self, None
        for each in lambdas:  # A repeat that meets other types traces them again.
            each.function = frozen(each.function, {})
        self.steps.append((function, kept, results, self.count))
        return results

    def finish(self) -> None:
        """The first call's arrays must not live on in the recording."""
        self.steps = [(step, _each(self.captured.settled, kept), made, end) for step, kept, made, end in self.steps]
        self.captured = Captured()
        _each(_forget, tuple(results for _, _, results, _ in self.steps))


class _Slot:
    """Stands for an argument or a result while the function is recorded. What is done to it is recorded too."""

    __array_priority__ = 1000  # NumPy's numbers and arrays then leave their operators to it.

    def __init__(self, recording: _Recording, number: int, value: Any) -> None:
        self._recording = recording
        self._number = number
        self._value = value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._recording.call(getattr, self, name)

    def __bool__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            "a prepared function runs once, so it cannot test its arguments or results, or pass them to a library\n"
            "Fix: do that outside it, and pass the outcome in."
        )

    __index__ = __float__ = __iter__ = __len__ = __array__ = __bool__


def _record_operators() -> None:
    def recorded(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda slot, *others, **keywords: slot._recording.call(function, slot, *others, **keywords)

    arithmetic = "add sub mul truediv floordiv mod pow and or xor lshift rshift"
    others = "eq ne lt le gt ge neg abs invert getitem setitem matmul"
    for name in f"{arithmetic} {others}".split():
        function = getattr(operator, f"__{name}__")
        setattr(_Slot, f"__{name}__", recorded(function))
        if name in arithmetic.split():
            setattr(_Slot, f"__r{name}__", recorded(reflected(function)))
            setattr(_Slot, f"__i{name}__", recorded(getattr(operator, f"__i{name}__")))
    setattr(_Slot, "__call__", recorded(lambda method, *given, **keywords: method(*given, **keywords)))  # noqa: B010


_record_operators()


def _each(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, tuple):
        return tuple_like(tree, [_each(function, member) for member in tree])
    if isinstance(tree, dict):
        return {name: _each(function, member) for name, member in tree.items()}
    if isinstance(tree, slice):
        return slice(*_each(function, (tree.start, tree.stop, tree.step)))
    if isinstance(tree, list) and _holds_slot(tree):
        return [_each(function, member) for member in tree]
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type) and _holds_slot(tree):
        return dataclasses.replace(tree, **_each(function, vars(tree)))
    return function(tree)


def _holds_slot(tree: Any) -> bool:
    if dataclasses.is_dataclass(tree) and not hasattr(tree, "_arguments"):  # A view never holds one.
        tree = getattr(tree, "__dict__", {})
    members = tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list | tuple) else ()
    return isinstance(tree, _Slot) or any(map(_holds_slot, members))


def _kind_of(field: Any) -> object:
    """All that the types and tapes of a recording may depend on."""
    if isinstance(field, type | np.dtype):
        return field
    if isinstance(field, list):
        field = np.asarray(field)
    dtype = getattr(field, "dtype", getattr(field, "_record", None))
    return type(field), dtype, len(getattr(field, "shape", ()))


def _traced_once(argument: Any, lambdas: list[Once]) -> Any:
    if dataclasses.is_dataclass(argument) and hasattr(argument, "combine") and not isinstance(argument, type):
        return dataclasses.replace(argument, combine=_traced_once(argument.combine, lambdas))
    if not callable(argument) or isinstance(argument, _Slot | type):
        return argument
    lambdas.append(Once(argument))
    return lambdas[-1]


class _State(threading.local):
    recording: _Recording | None = None
    passed: list[int] | None = None  # While a call is recorded, the ids of its arrays that are arguments or results.


_state = _State()


def _refuse_fixed_out() -> NoReturn:
    raise TypeError(
        "every repeat of a prepared function would write into this same out\n"
        "Fix: pass it in as an argument, or make a new one each time with up.copy."
    )


def require_passed(array: Any) -> None:
    """For an array that a call writes, though it is not the call's `out`."""
    if _state.passed is not None and id(array) not in _state.passed:
        _refuse_fixed_out()


def recordable(function: Callable[P, R]) -> Callable[P, R]:
    name = function.__name__
    operations.append(function)

    @functools.wraps(function)
    def called(*arguments: P.args, **keywords: P.kwargs) -> R:
        results: R
        if is_dynamo_tracing():
            from ._torch import dynamo_calls

            results = dynamo_calls.call(name, arguments, keywords)
            return results
        if _state.recording is None:
            try:
                return function(*arguments, **keywords)
            except DatesFound:
                from . import _dates

                if not _dates.takes_dates(name):
                    raise
            results = _dates.call(function, arguments, keywords)
            return results
        out = inspect.signature(function).bind(*arguments, **keywords).arguments.get("out")
        if out is not None and not all(isinstance(field, _Slot) for field in flatten(out)):
            _refuse_fixed_out()
        results = _state.recording.call(called, *arguments, **keywords)
        return results

    return called


def prepare(function: Callable[P, R]) -> Callable[P, R]:
    """`function`, run once to record its calls. Repeats make the same calls, and trace no lambda again.

    It runs again for arguments of new types or ranks. Whatever else it reads is fixed when it runs.

    >>> @up.prepare
    ... def mean_above(x, floor):
    ...     keep = up.map(lambda v, limit: v > limit, x, floor)
    ...     return up.reduce(up.select(x, keep)) / up.count_nonzero(keep)
    >>> mean_above([1, 5, 7], 2), mean_above([4.0, 1.0], 0.5)
    (np.float64(6.0), np.float64(2.5))
    """
    recorded: dict[object, tuple[_Recording, Any]] = {}

    @functools.wraps(function)
    def prepared(*arguments: P.args, **keywords: P.kwargs) -> R:
        if is_dynamo_tracing() or _state.recording is not None:
            return function(*arguments, **keywords)
        values: list[Any] = []
        nesting = repr(_each(lambda field: True if field is None else values.append(field), (arguments, keywords)))
        layout = (nesting, *map(_kind_of, values))
        result: R
        if layout not in recorded:
            recording = _state.recording = _Recording()
            try:
                slots = _each(lambda field: None if field is None else recording.stand_in(field), (arguments, keywords))
                returned = function(*slots[0], **slots[1])
            finally:
                _state.recording = None
            recorded[layout] = (recording, returned)
            result = _each(lambda x: x._value if isinstance(x, _Slot) else x, returned)
            _each(_forget, slots)
            recording.finish()
            return result

        def fetch(x: Any) -> Any:
            return values[x._number] if isinstance(x, _Slot) else x

        recording, returned = recorded[layout]
        for step, kept, _, end in recording.steps:
            given, named = _each(fetch, kept)
            _each(values.append, step(*given, **named))
            if len(values) != end:
                raise ValueError("a tuple inside a prepared function has changed its length\nFix: prepare it again.")
        result = _each(fetch, returned)
        return result

    return prepared


def _forget(slot: Any) -> None:
    if slot is not None:
        slot._value = None
