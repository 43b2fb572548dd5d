"""Turns what a lambda returned into a tape that the library can replay."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias

from . import _core
from ._purity import identity_of
from ._tracing import Traced
from ._types import BOOL, number_type

# An opcode, a type, the numbers of earlier steps, and then a constant's bits or an argument's position.
Step: TypeAlias = tuple[str, int, tuple[int, ...], int]
Steps: TypeAlias = tuple[Step, ...]
Numbers: TypeAlias = tuple[int, ...]

# What is made of a lambda's steps is kept by their value, so it cannot go stale when a closure changes.
MOST_TAPES = 256
_traces_of_pure: dict[object, Any] = {}


class Once:
    """A lambda whose tapes are kept, so that it is traced once for each list of types."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.traces: dict[Any, Any] = {}

    def __call__(self, *operands: Any) -> Any:
        return self.function(*operands)


def trace(function: Callable[..., Any], key_of: Callable[[], Any], run: Callable[[], Any]) -> Any:
    """What `run` makes of `function`. `key_of` gives all else that this depends on."""
    if isinstance(function, Once):
        traces, key = function.traces, key_of()
    elif (identity := identity_of(function)) is not None:
        traces, key = _traces_of_pure, (identity, run.__code__, key_of())
        if len(traces) >= MOST_TAPES:
            traces.clear()
    else:
        return run()
    found = traces.get(key)
    if found is None:
        found = traces[key] = run()
    return found


def origin_of(function: Any) -> int:
    """A number that lambdas share if they differ only in what they have captured."""
    while isinstance(function, Once | partial):
        function = function.function if isinstance(function, Once) else function.func
    return hash((getattr(function, "__code__", type(function)), getattr(function, "__name__", ""))) >> 1


def _refuse_stranger() -> TypeError:
    return TypeError(
        "a lambda indexes a single element, or uses a traced value of another lambda\n"
        "Fix: pass a tuple of arrays to get a record, and look tables up in up.map."
    )


def steps_of(arguments: Sequence[Traced], results: Sequence[Traced]) -> tuple[Steps, Numbers]:
    """The arguments and then the steps that `results` need, each after its operands; and which are the results."""
    numbers: dict[int, int] = {}
    steps: list[Step] = []
    for step in arguments:
        numbers[id(step)] = len(steps)
        steps.append(("argument", step.type, (), len(steps)))
    pending = list(results)
    while pending:
        step = pending.pop()
        if id(step) in numbers:
            continue
        operands: Any = tuple(map(numbers.get, map(id, step.operands)))
        if None in operands:
            pending += (step, *step.operands)
            continue
        immediate: int | None = 0
        if step.opcode == "constant":
            immediate = _core.bits_of(step.type, step.detail)
        elif step.opcode == "huge":
            number_type(step.detail)  # Raises.
        elif step.opcode in ("argument", "lookup"):
            immediate = numbers.get(id(step.detail)) if step.operands else None
        if immediate is None:
            raise _refuse_stranger()
        numbers[id(step)] = len(steps)
        steps.append((step.opcode, step.type, operands, immediate))
    return tuple(steps), tuple([numbers[id(step)] for step in results])


def needed(steps: Steps, results: Numbers) -> list[int]:
    """The steps that `results` need, in order. A lookup's index is not among them."""
    found = set(results)
    for number in reversed(range(max(results) + 1)):
        if number in found and steps[number][0] != "lookup":
            found.update(steps[number][2])
    return sorted(found)


@lru_cache(maxsize=MOST_TAPES)
def tape_from(steps: Steps, inputs: Numbers, results: Numbers, origin: int) -> _core.Tape:
    """A tape whose operands stand for the steps in `inputs`."""
    positions = {number: position for position, number in enumerate(inputs)}
    places = {number: place for place, number in enumerate(needed(steps, results))}
    tape: list[tuple[int, int, Sequence[int], int]] = []
    for number in places:
        opcode, type_, operands, immediate = steps[number]
        if number in positions:
            tape.append((_core.opcodes["argument"], type_, (), positions[number]))
        elif opcode == "lookup":
            raise _refuse_stranger()
        else:
            tape.append((_core.opcodes[opcode], type_, [places[each] for each in operands], immediate))
    operand_types = [steps[number][1] for number in inputs] or [BOOL]
    result_types = [steps[each][1] for each in results]
    return _core.Tape(operand_types, tape, [places[each] for each in results], result_types, origin)


def tape_of(arguments: Sequence[Traced], results: Sequence[Traced], origin: int) -> _core.Tape:
    steps, numbers = steps_of(arguments, results)
    return tape_from(steps, tuple(range(len(arguments))), numbers, origin)
