"""The backward pass of a plan, derived once, as a list of calls.

Arrays go by number here: first the inputs, then the results, then their cotangents, and then what the calls make.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from .._plans.building import cast, stored
from .._plans.nodes import Node, Plan, Shape, in_order, node, prime
from .._plans.steps import Step, steps_for
from .._types import is_float, widened
from . import adjoint, moves, orderings, reductions, scans
from .recomputing import alive, values

_VIEW_RULES = adjoint.VIEW_RULES | scans.VIEW_RULES | reductions.VIEW_RULES | moves.VIEW_RULES
_CALL_RULES = scans.CALL_RULES | reductions.CALL_RULES | moves.CALL_RULES | orderings.CALL_RULES
_COUNTING = (
    "argsort",
    "argmin",
    "argmax",
    "count_nonzero",
    "popcount",
    "any",
    "all",
    "nonzero",
    "searchsorted",
    "find",
    "join",
    "isin",
)


def is_differentiable(call: Node) -> bool:
    """Positions and counts are not, even in floats."""
    name, roles = call.details.name, call.details.roles
    if name in ("bincount", "histogram"):
        return "weights" in roles or "accumulate" in call.keywords
    return "outputs" in roles if name == "scan_states" else name not in _COUNTING


class Backward(NamedTuple):
    steps: list[Step]
    gradients: dict[int, tuple[int, Shape | None]]  # Each that is not 0 has its array, and any shape that this needs.
    zeros: dict[int, tuple[int, Shape]]  # These are the types and shapes of the other varied inputs.
    more_lengths: list[tuple[int, int]]
    fixed: list[int]  # These results are keys that do not depend on what is varied.
    saved: list[int]  # It reads these of the inputs and the results.
    devices: set[Any]  # It has run on these.

    def run(
        self, apply: Callable[[Plan, list[Any]], list[Any]], plan: Plan, shapes: Sequence[Any], arrays: dict[int, Any]
    ) -> dict[int, Any]:
        """`shapes` are those of the results, and `arrays` has those that are saved and, last, the cotangents."""
        lengths = [*plan.lengths, *itertools.chain(*shapes)]
        plan = Plan(plan.call, lengths, plan.constants)
        for length, number in self.more_lengths:
            lengths.append(plan.length(length) + number)
        anchor = [*arrays.values()][-1:]
        for call, reads, gives, frees in self.steps:
            made = apply(Plan(call, lengths, plan.constants), [arrays[number] for number in reads] or anchor)
            for position, number, shape in gives:
                arrays[number] = made[position] if shape is None else made[position].reshape(plan.shape(shape))
            for number in frees:
                del arrays[number]
        return {
            given: arrays[number] if shape is None else arrays[number].reshape(plan.shape(shape))
            for given, (number, shape) in self.gradients.items()
        }


def _in_memory(gradient: Node, type_: int, others: Sequence[Node]) -> Node:
    """Gives the result of a call. No two inputs may get the same, since a framework adds to them in place."""
    made = gradient.children[0] if gradient.kind == "reshape" else gradient
    if made.kind != "result" or made.types != (type_,) or "may_fuse" in made.children[0].keywords:
        made = stored(cast(gradient, type_))
    while made in others:
        made = stored(made)
    return made


@lru_cache(maxsize=1024)
def derive(
    call: Node,
    primes: int,
    varied: tuple[bool, ...],
    outlines: tuple[tuple[int, int], ...],
    has_cotangent: tuple[bool, ...],
    is_deterministic: bool,
) -> Backward:
    """The plan has so many `primes`. Each input is `varied` or not, and each result has a type and a rank."""
    name, inputs = call.details.name, {each.details: each for each in in_order(call) if each.kind == "array"}
    if not any(is_float(type_) and is_given for (type_, _), is_given in zip(outlines, has_cotangent, strict=True)):
        return Backward([], {}, {}, [], [], [], set())
    if name not in _CALL_RULES:
        raise TypeError(
            f"{name} reads an array that needs a gradient, and has no derivative\n"
            "Fix: write it with map and scatter, which have one, or detach that array."
        )
    results: list[Node] = []
    for type_, rank in outlines:
        results.append(
            node("array", (type_,), tuple(map(prime, range(primes, primes + rank))), (), len(varied) + len(results))
        )
        primes += rank
    cotangents = [
        cast(node("array", each.types, each.shape, (), each.details + len(results)), widened(each.types[0]))
        if is_given and is_float(each.types[0])
        else None
        for each, is_given in zip(results, has_cotangent, strict=True)
    ]
    for each in in_order(call)[:-1]:  # From the leaves up, so that neither recurses far.
        alive(each), values(each)

    sweep = adjoint.Adjoint(_VIEW_RULES, {i for i, flag in enumerate(varied) if flag}, primes, results)
    types = tuple(type_ for type_, _ in outlines)
    _CALL_RULES[name](sweep, node("call", types, results[0].shape, call.children, call.details), cotangents)
    sweep.finish()

    roots: list[Node] = []
    for number, gradient in sweep.gradients.items():
        roots.append(_in_memory(gradient, inputs[number].types[0], roots))
    common = {key: value for key, value in call.details.keywords if key in ("device", "narrow", "deterministic")}
    common |= {"is_private": True} | ({"deterministic": True} if is_deterministic else {})
    steps, numbers = steps_for(roots, len(varied) + 2 * len(results), common)
    gradients = {
        given: (number, None if root.shape == inputs[given].shape else inputs[given].shape)
        for given, root, number in zip(sweep.gradients, roots, numbers, strict=True)
    }
    saved = {number for step in steps for number in step.reads if number < len(varied) + len(results)}
    zeros = {i: (each.types[0], each.shape) for i, each in inputs.items() if varied[i] and i not in gradients}
    keys = sweep.varies(call.operands["x"]) if "values" in call.operands else []
    others = sweep.varies(call.operands["other"]) if keys and "other" in call.operands else keys
    fixed = [i for i, varies in enumerate(zip(keys, others, strict=True)) if not any(varies)]
    return Backward(steps, gradients, zeros, sweep.more_lengths, fixed, sorted(saved), set())
