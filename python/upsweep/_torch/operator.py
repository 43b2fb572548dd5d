"""Every plan is a call of one operator, upsweep::call, which has a fake form, a derivative and a batching rule.

Tensors that only require a gradient skip the dispatcher, which would take as long as the call.
"""

import importlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NoReturn

from .. import _core
from .._gradients.backward import derive, is_differentiable
from .._libraries import library_of
from .._numbers import is_symbolic
from .._plans.batching import batched
from .._plans.nodes import Node, Plan, prime
from .._plans.running import Rehearsal, perform
from .._plans.shapes import result_shapes
from .._plans.text import from_text, to_text
from .._threads import get_num_threads
from .._types import type_of

torch: Any = importlib.import_module("torch")
_TORCH: Any = library_of(torch.Tensor)
_SPARE_THREADS = 4  # With fewer, a backward pass that never comes would hold up the forward one.
_LIBRARY = torch.library.Library("upsweep", "DEF")
_LIBRARY.define(
    "call(str plan, Tensor[] arrays, SymInt[] symbols) -> Tensor[]",
    tags=(torch.Tag.flexible_layout, torch.Tag.pt2_compliant_tag),
)
# The same, for a call that waits for its count, and so cannot be part of a CUDA graph.
_LIBRARY.define(
    "call_and_wait(str plan, Tensor[] arrays, SymInt[] symbols) -> Tensor[]",
    tags=(
        torch.Tag.flexible_layout,
        torch.Tag.pt2_compliant_tag,
        torch.Tag.cudagraph_unsafe,
        torch.Tag.dynamic_output_shape,
    ),
)


def _dispatch(plan: Plan, arrays: Sequence[Any]) -> list[Any]:
    text, symbols = to_text(plan)
    operator = torch.ops.upsweep.call_and_wait if "waits" in plan.call.keywords else torch.ops.upsweep.call
    results: list[Any] = operator.default(text, list(arrays), symbols)
    return results


def _below_autograd(plan: Plan, arrays: Sequence[Any]) -> list[Any]:
    with torch._C._AutoDispatchBelowAutograd():
        return _dispatch(plan, arrays)


def _kernel(text: str, arrays: list[Any], symbols: list[int]) -> list[Any]:
    with torch.no_grad():
        results = perform(plan := from_text(text, symbols), arrays)
    # An operator may not return a slice of its own tensor.
    return [each.clone() for each in results] if "waits" in plan.call.keywords else results


def _hint(length: Any) -> Any:
    """The value that a symbol has now. One that depends on data has none, so it counts as large."""
    if not is_symbolic(length) or length.node.hint is not None:
        return int(length.node.hint) if is_symbolic(length) else length
    known = getattr(length.node.shape_env, "backed_var_to_val", None) or {}
    return int(length.node.expr.xreplace({each: known.get(each, 1 << 16) for each in length.node.expr.free_symbols}))


def _fake(text: str, arrays: list[Any], symbols: list[Any]) -> list[Any]:
    plan, example = from_text(text, symbols), from_text(text, list(map(_hint, symbols)))
    rehearsed = Rehearsal(example, [(type_of(each.dtype), list(map(_hint, each.shape))) for each in arrays]).results
    shapes: Sequence[Any] = [shape for _, shape in rehearsed]
    if "waits" in plan.call.keywords:
        if arrays[0].is_meta and not isinstance(arrays[0], torch._subclasses.FakeTensor) and not _TORCH.is_traced():
            raise TypeError(
                f"the length of {plan.call.details.name}'s result depends on data, which a meta tensor lacks\n"
                "Fix: pass capacity=."
            )
        shapes = result_shapes(plan, torch.library.get_ctx().new_dynamic_size())
    elif symbols:
        shapes = result_shapes(plan)
    pairs = zip(rehearsed, shapes, strict=True)
    return [arrays[0].new_empty(shape, dtype=_TORCH.dtypes[type_]) for (type_, _), shape in pairs]


def _outlines(results: Sequence[Any]) -> tuple[tuple[int, int], ...]:
    return tuple([(type_of(each.dtype), each.dim()) for each in results])


def _derived(context: Any, has_cotangent: tuple[bool, ...], is_deterministic: bool) -> Any:
    plan = context.plan
    return derive(plan.call, len(plan.lengths), context.varied, context.outlines, has_cotangent, is_deterministic)


def _remember(context: Any, plan: Plan, arrays: Sequence[Any], results: Sequence[Any]) -> None:
    """Deriving the backward pass now shows which tensors it needs, and reports at the call if there is none."""
    context.plan, context.varied = plan, tuple(context.needs_input_grad[2:])
    context.shapes = [each.shape for each in results]
    context.outlines = _outlines(results)
    backward = _derived(context, (True,) * len(results), False) if any(context.varied) else None
    context.saved = backward.saved if backward else []
    if backward and backward.fixed:
        context.mark_non_differentiable(*[results[i] for i in backward.fixed])
    everything = (*arrays, *results)
    context.save_for_backward(*[everything[number] for number in context.saved])
    context.set_materialize_grads(False)


def _backward(context: Any, *cotangents: Any) -> tuple[Any, ...]:
    first = len(context.varied) + len(cotangents)
    given = {
        first + i: each.to_dense() if each.is_sparse else each for i, each in enumerate(cotangents) if each is not None
    }
    if not given:
        return (None,) * (2 + len(context.varied))
    is_given = tuple([each is not None for each in cotangents])
    backward = _derived(context, is_given, torch.are_deterministic_algorithms_enabled())
    arrays = dict(zip(context.saved, context.saved_tensors, strict=True)) | given
    is_plain = not torch.is_grad_enabled() and not _TORCH.needs_dispatcher(arrays.values())
    is_plain = is_plain and _TORCH.duals._current_level < 0
    if is_plain and len(backward.steps) > 1 and (device := next(iter(given.values())).device) not in backward.devices:
        backward.devices.add(device)  # Its calls would otherwise wait for the compiler one after another.
        _core.compile_ahead(lambda: backward.run(perform, context.plan, context.shapes, arrays.copy()))
    gradients = backward.run(perform if is_plain else apply, context.plan, context.shapes, arrays)
    for number, (type_, shape) in backward.zeros.items():
        gradients[number] = next(iter(given.values())).new_zeros(context.plan.shape(shape), dtype=_TORCH.dtypes[type_])
    return (None, None, *map(gradients.get, range(len(context.varied))))


def _refuse_forward_mode(*_: Any) -> NoReturn:
    raise TypeError(
        "a tensor has a tangent, and Upsweep has derivatives in reverse mode alone\n"
        "Fix: use backward(), torch.func.grad, vjp or jacrev, or else torch.autograd.functional.jvp."
    )


def _over_batch(
    run: Callable[..., list[Any]], plan: Plan, size: Any, axes: Sequence[int | None], given: Sequence[Any]
) -> tuple[list[Any], int]:
    """Gives the results, and the axis that they have the batch along."""
    arrays = [each if axis is None else each.movedim(axis, 0) for each, axis in zip(given, axes, strict=True)]
    is_batched = tuple([axis is not None for axis in axes])
    found, shapes = batched(plan.call, is_batched, prime(len(plan.lengths))), result_shapes(plan)
    if found is None:
        pairs = [
            (each if size or not flag else each.new_zeros(1, *each.shape[1:]), flag)
            for each, flag in zip(arrays, is_batched, strict=True)
        ]
        calls = [run(plan, [each[i] if flag else each for each, flag in pairs]) for i in range(size or 1)]
        return [torch.stack(each)[:size] for each in zip(*calls, strict=True)], 0
    results = run(Plan(found[0], [*plan.lengths, size], plan.constants), arrays)
    return results if found[1] else [
        each.reshape(size, *shape) for each, shape in zip(results, shapes, strict=True)
    ], found[1]


@lru_cache(maxsize=1024)
def _devices_of(call: Node, varied: tuple[bool, ...]) -> set[Any]:
    """The call has run on these, where those inputs needed a gradient."""
    return set()


def _compile_both_passes(plan: Plan, arrays: Sequence[Any], varied: tuple[bool, ...]) -> None:
    """Spare cores compile the backward pass beside the first forward one. The results stand in for their cotangents."""

    def run_both() -> None:
        results = perform(plan, arrays)
        is_given, is_deterministic = (True,) * len(results), torch.are_deterministic_algorithms_enabled()
        backward = derive(plan.call, len(plan.lengths), varied, _outlines(results), is_given, is_deterministic)
        backward.run(perform, plan, [each.shape for each in results], dict(enumerate((*arrays, *results, *results))))

    if get_num_threads() >= _SPARE_THREADS and "waits" not in plan.call.keywords:
        with suppress(Exception):  # A real pass meets any error again.
            _core.compile_ahead(run_both)


class _Call(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, run: Any, plan: Any, *arrays: Any) -> tuple[Any, ...]:
        varied = context.needs_input_grad[2:]
        if run is not _below_autograd and arrays[0].device not in (devices := _devices_of(plan.held.call, varied)):
            devices.add(arrays[0].device)
            _compile_both_passes(plan.held, arrays, varied)
        results = run(plan.held, arrays)
        results = [each.detach() if each._is_view() else each for each in results]  # Or none could change in place.
        _remember(context, plan.held, arrays, results)
        return tuple(results)

    backward = staticmethod(_backward)


class _TransformedCall(torch.autograd.Function):  # type: ignore[misc]
    """The same in the form that torch.func needs, which takes several times as long to apply."""

    @staticmethod
    def forward(run: Any, plan: Any, *arrays: Any) -> tuple[Any, ...]:
        return tuple(run(plan.held, arrays))

    @staticmethod
    def setup_context(context: Any, inputs: Any, results: Any) -> None:
        plan, arrays = inputs[1].held, inputs[2:]
        if is_differentiable(plan.call):
            _remember(context, plan, arrays, results)
        else:
            context.mark_non_differentiable(*results)

    @staticmethod
    def vmap(info: Any, axes: Any, run: Any, plan: Any, *arrays: Any) -> tuple[Any, Any]:
        results, axis = _over_batch(apply, plan.held, info.batch_size, axes[2:], arrays)
        return tuple(results), (axis,) * len(results)

    backward = staticmethod(_backward)
    jvp = staticmethod(_refuse_forward_mode)


class _Opaque:
    """PyTorch would look into a plan for tensors."""

    def __init__(self, held: Plan) -> None:
        self.held = held


def _recorded(run: Any, plan: Plan, arrays: Sequence[Any]) -> list[Any]:
    """Calls `run`, and gives its results a gradient if they need one."""
    if is_differentiable(plan.call):
        if _TORCH.duals._current_level >= 0 and any(map(_TORCH.has_tangent, arrays)):
            _refuse_forward_mode()
        if torch.is_grad_enabled() and torch._C._any_requires_grad(*arrays):
            return list(_Call.apply(run, _Opaque(plan), *arrays))
    elif any(each.requires_grad or _TORCH.has_tangent(each) for each in arrays):
        arrays = [each.detach() for each in arrays]
    results: list[Any] = run(plan, arrays)
    return results


def _traces_just_vmap() -> bool:
    """torch.export cannot trace an autograd function there, and the operator's own rule will do."""
    return _TORCH.is_traced() and all(each.key().name == "Vmap" for each in torch._C._functorch.get_interpreter_stack())


def apply(plan: Plan, arrays: Sequence[Any], plainly: Callable[[], Any] | None = None) -> list[Any]:
    if plainly and not _TORCH.needs_dispatcher(arrays):
        return _recorded(lambda *given: plainly() or perform(*given), plan, arrays)
    if len({each.is_cpu for each in arrays}) > 1:
        device = next(each.device for each in arrays if not each.is_cpu)
        results = apply(plan, [each.to(device) if each.is_cpu else each for each in arrays])
        return [each.to(arrays[0].device) for each in results]
    if not _TORCH.needs_dispatcher(arrays):
        return _recorded(perform, plan, arrays)
    transform = torch._C._functorch.peek_interpreter_stack()
    if transform is not None and transform.key().name != "Functionalize" and not _traces_just_vmap():
        return list(_TransformedCall.apply(apply, _Opaque(plan), *arrays))
    return _dispatch(plan, arrays)


def _vmap(info: Any, axes: Any, text: str, arrays: list[Any], symbols: list[Any]) -> tuple[list[Any], list[int]]:
    results, axis = _over_batch(_dispatch, from_text(text, symbols), info.batch_size, axes[1], arrays)
    return results, [axis] * len(results)


for _name in ("call", "call_and_wait"):
    _LIBRARY.impl(_name, _kernel, "CompositeExplicitAutograd")
    _LIBRARY.impl(
        _name, lambda text, arrays, symbols: _recorded(_below_autograd, from_text(text, symbols), arrays), "Autograd"
    )
    torch.library.register_fake(f"upsweep::{_name}", _fake, lib=_LIBRARY)
    torch.library.register_vmap(f"upsweep::{_name}", _vmap, lib=_LIBRARY)
