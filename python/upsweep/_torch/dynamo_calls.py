"""Under Dynamo, a view is a record of its call, and an operation that evaluates becomes one node of the graph.

Dynamo interprets all of this module, so it keeps to plain Python.
"""

import importlib
import sys
from typing import Any

import numpy as np

from .._call import call_at_site
from .._dynamo import is_dynamo_tracing, operations
from .._records import flatten, shaped_like
from .._views import Monoid, View
from . import dynamo_tape as tape
from .dynamo_lambdas import text_of, tuple_as, written
from .dynamo_replay import Written, lengths_of, replay, torch, tuple_text

_package: Any = sys.modules[__name__.partition(".")[0]]
_shapes: Any = importlib.import_module("torch.fx.experimental.symbolic_shapes")
_VIEWS = ("map", "gathered", "scanned", "reduced", "selected")


class PendingView(View):
    """A call that makes a view. If it leaves the graph, it turns into that view when eager code first reads it."""

    def __init__(
        self, name: str, arguments: list[Any], keywords: dict[str, Any], nesting: Any, has_tensor: bool
    ) -> None:
        self._call = (name, arguments, keywords)
        self._has_tensor = has_tensor
        self._nesting = nesting

    @property
    def shape(self) -> Any:  # type: ignore[override]
        if not is_dynamo_tracing():
            return self._settled().shape
        source, inputs = _Source().finished(*self._call)
        return tuple([None if each is None else each.shape[0] for each in lengths_of(source, *inputs)])

    @property
    def _record(self) -> Any:
        return self._settled()._record

    @property
    def _arguments(self) -> Any:  # type: ignore[override]
        return self._settled()._arguments

    @torch.compiler.disable  # type: ignore[misc]
    def _settled(self) -> View:
        name, arguments, keywords = self._call
        view = getattr(_package, name)(*map(_rebuilt, arguments), **{k: _rebuilt(v) for k, v in keywords.items()})
        view._record = shaped_like(self._nesting, flatten(view._record))
        self.__class__, self.__dict__ = View, vars(view)  # type: ignore[assignment]
        return self


def _rebuilt(value: Any) -> Any:
    if isinstance(value, Monoid):
        return Monoid(value.combine.rebuilt(), value.identity, value.commutative, value.arguments)  # type: ignore[attr-defined]
    return value.rebuilt() if isinstance(value, Written) else value


class _Source:
    """The source of one node, and the tensors and dynamic numbers that it takes."""

    def __init__(self) -> None:
        self.definitions: list[str] = []
        self.statements: list[str] = []
        self.inputs: list[Any] = []
        self.views: dict[PendingView, str] = {}  # One that is read twice must stay one view, to be computed once.

    def finished(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> tuple[str, list[Any]]:
        result = self._call(name, arguments, keywords)
        source = "".join([*self.definitions, "def run(*x):\n", *self.statements, f"    return {result}\n"])
        tensors = [each for each in self.inputs if isinstance(each, torch.Tensor)]
        device = tensors[0].device if tensors else None
        # A product is the one use of a dynamic float for which the compiler does not hold it to its present value.
        return source, [
            torch.ones((), dtype=torch.float64, device=device) * each if isinstance(each, float) else each
            for each in self.inputs
        ]

    def _call(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> str:
        texts = [self._text(each, name in ("map", "for_each")) for each in arguments]
        texts += [f"{key}={self._text(each, key == 'arguments')}" for key, each in keywords.items()]
        return f"up.{name}({', '.join(texts)})"

    def _text(self, value: Any, is_for_lambda: bool = False) -> str:
        if isinstance(value, torch.Tensor):
            return self._input(value)
        if isinstance(value, PendingView):
            if value not in self.views:
                text = self._call(*value._call)
                self.views[value] = f"view{len(self.statements)}"
                self.statements.append(f"    {self.views[value]} = {text}\n")
            return self.views[value]
        if isinstance(value, Written):
            name = f"function{len(self.definitions)}"
            self.definitions.append(value.definition(name))
            return name
        if isinstance(value, (int, float)):
            may_vary = is_for_lambda if isinstance(value, float) else not isinstance(value, bool)
            return self._input(value) if may_vary and not _shapes.has_static_value(value) else text_of(value)
        if isinstance(value, tuple):
            return tuple_text(value, [self._text(member, is_for_lambda) for member in value])
        if isinstance(value, list):
            return f"[{', '.join([self._text(member) for member in value])}]"
        if isinstance(value, range):
            return f"range({text_of(value.start)}, {text_of(value.stop)}, {text_of(value.step)})"
        if isinstance(value, Monoid):
            start = f"{self._text(value.combine)}, {self._text(value.identity)}, {self._text(value.commutative)}"
            return f"up.monoid({start}, {self._text(value.arguments, True)})"
        return text_of(value)

    def _input(self, value: Any) -> str:
        self.inputs.append(value)
        return f"x[{len(self.inputs) - 1}]"


def _nesting(data: Any) -> Any:
    """The tuples of an element of `data`, with None for each field."""
    if isinstance(data, tuple):
        return tuple_as(data, [_nesting(member) for member in data])
    return data._nesting if isinstance(data, PendingView) else None


def _has_tensor(value: Any) -> bool:
    """Refuses what a graph cannot hold, and tells whether there is a tensor for the results to be like."""
    if isinstance(value, torch.Tensor):
        return True
    if isinstance(value, PendingView):
        return value._has_tensor
    if isinstance(value, (tuple, list)):
        return True in [_has_tensor(member) for member in value]
    if isinstance(value, Monoid):
        return _has_tensor(value.arguments)
    if isinstance(value, View):
        tape.refuse("a compiled function reads a view that was made outside it", "pass its arrays, and make it inside")
    if isinstance(value, np.ndarray) or not (value is None or isinstance(value, _PLAIN)):
        tape.refuse(f"a compiled function gives Upsweep a {type(value).__name__}", "pass tensors and Python's numbers")
    return False


_PLAIN = (int, float, complex, str, range, Written)


def _with_source(value: Any, elements: Any) -> Any:
    """An argument, with source in place of the lambda of a monoid or a predicate."""
    if isinstance(value, Monoid):
        records = [_nesting(each) for each in (elements, elements, *value.arguments)]
        combine: Any = written(value.combine, records, [None, None, *value.arguments])
        return Monoid(combine, value.identity, value.commutative, value.arguments)
    return written(value, [_nesting(elements)], [None]) if callable(value) else value


def _comparison_source(given: tuple[Any, ...], keywords: dict[str, Any]) -> Written:
    keys = given[0] if given else keywords.get("keys", keywords.get("sorted", keywords.get("a")))
    arguments = list(keywords.get("arguments", ()))
    return written(keywords["less"], [_nesting(each) for each in (keys, keys, *arguments)], [None, None, *arguments])


def _classes(nesting: Any) -> list[Any]:
    if not isinstance(nesting, tuple):
        return []
    return [type(nesting)] * hasattr(nesting, "_fields") + [kind for member in nesting for kind in _classes(member)]


def _renamed(result: Any, classes: list[Any]) -> Any:
    """`result`, with the caller's own classes of named tuples."""
    if not isinstance(result, tuple):
        return result
    members = [_renamed(member, classes) for member in result]
    for kind in classes:
        if kind.__name__ == type(result).__name__ and kind._fields == result._fields:  # type: ignore[attr-defined]
            return kind(*members)
    return tuple(members)


def call(name: str, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """Stands in for the public operation of that name."""
    if not is_dynamo_tracing():  # Dynamo has given up on this call.
        return getattr(_package, name)(*given, **named)
    keywords = dict(named)
    if keywords.get("dtype") is not None:
        keywords["dtype"] = tape.type_name(keywords["dtype"])
    if isinstance(keywords.get("device"), torch.device):
        keywords["device"] = str(keywords["device"])
    if name in ("map", "for_each"):
        operands = list(given[1:])
        has_tensor = _has_tensor(operands)
        function = written(given[0], [_nesting(each) for each in operands], operands, name == "map")
        arguments, nesting = [function, *operands], function.nesting
    else:
        if keywords.get("less") is not None:
            keywords["less"] = _comparison_source(given, keywords)
        place = int(name in ("reduce_by_key", "group_by"))
        elements = given[place] if len(given) > place else keywords.get("values", keywords.get("x"))
        arguments, nesting = [_with_source(each, elements) for each in given], _nesting(elements)
        keywords = {key: _with_source(each, elements) for key, each in keywords.items()}
        has_tensor = _has_tensor(arguments)
    has_tensor = _has_tensor(list(keywords.values())) or has_tensor
    if name in _VIEWS:
        return PendingView(name, arguments, keywords, nesting, has_tensor)
    if not has_tensor:
        tape.refuse(f"a compiled function gives {name} no tensor, so its result would be NumPy's", "pass a tensor")
    source, inputs = _Source().finished(name, arguments, keywords)
    return _renamed(replay(source, *inputs), _classes(_nesting((*arguments, *keywords.values()))))


# Dynamo enters these as frames of their own only after a graph break. It must then leave the eager path alone.
_frames = importlib.import_module("torch._dynamo.eval_frame")
for _function in (call, call_at_site, *operations):
    _frames.set_code_exec_strategy(_function.__code__, _frames.FrameExecStrategy(*[_frames.FrameAction.SKIP] * 2))
