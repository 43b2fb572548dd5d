"""Turns what a lambda returned into a tape that the library can replay."""

from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._tracing import Traced


class Once:
    """A lambda whose tapes are kept, so that it is traced once for each list of types."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.traces: dict[Any, Any] = {}

    def __call__(self, *operands: Any) -> Any:
        return self.function(*operands)


def trace(function: Callable[..., Any], key: Any, run: Callable[[], Any]) -> Any:
    """What `run` makes of `function`. `key` has all else that this depends on."""
    if not isinstance(function, Once):
        return run()
    if key not in function.traces:
        function.traces[key] = run()
    return function.traces[key]


def in_order(results: Sequence[Traced]) -> list[Traced]:
    """The steps that `results` need, each after its operands. A lookup's index is not among them."""
    ordered: list[Traced] = []
    seen: set[int] = set()
    pending = [(step, False) for step in reversed(results)]
    while pending:
        step, expanded = pending.pop()
        if expanded:
            ordered.append(step)
        elif id(step) not in seen:
            seen.add(id(step))
            pending.append((step, True))
            if step.opcode != "lookup":
                pending.extend((operand, False) for operand in step.operands)
    return ordered


def inputs_of(results: Sequence[Traced]) -> list[Traced]:
    return [step for step in in_order(results) if step.opcode in ("argument", "lookup")]


def tape_of(inputs: Sequence[Traced], results: Sequence[Traced]) -> _core.Tape:
    positions = {id(step): position for position, step in enumerate(inputs)}
    numbers: dict[int, int] = {}
    steps: list[tuple[int, int, Sequence[int], int]] = []
    for step in in_order(results):
        numbers[id(step)] = len(steps)
        if id(step) in positions:
            steps.append((_core.opcodes["argument"], step.type, (), positions[id(step)]))
        elif step.opcode == "constant":
            steps.append((_core.opcodes["constant"], step.type, (), _core.bits_of(step.type, step.detail)))
        elif step.opcode in ("argument", "lookup"):
            raise TypeError(
                "a lambda indexes a single element, or uses a traced value of another lambda\n"
                "Fix: pass a tuple of arrays to get a record, and look tables up in up.map."
            )
        else:
            steps.append((_core.opcodes[step.opcode], step.type, [numbers[id(each)] for each in step.operands], 0))
    return _core.Tape(
        [step.type for step in inputs], steps, [numbers[id(step)] for step in results], [step.type for step in results]
    )
