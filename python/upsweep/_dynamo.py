"""Lets torch.compile and torch.export through the public functions.

Their tracer, Dynamo, interprets bytecode, and cannot follow a call into the binding. So under it, each operation is
written down as Python source, and one node of the graph runs that source on fake tensors, like any other caller.
Dynamo interprets the user's lambdas meanwhile, and so guards on all that they capture.

- `dynamo_calls` turns operations into nodes, and `dynamo_lambdas` turns lambdas into source.
- `dynamo_tape` holds the source of a lambda while it is written, and `dynamo_replay` runs the result.

Those modules of `_torch` need PyTorch, so they are imported only once Dynamo is tracing.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# These are the eager functions behind the public ones, which `dynamo_calls` tells Dynamo to skip.
operations: list[Any] = []


def is_dynamo_tracing() -> bool:
    compiler = sys.modules.get("torch.compiler")
    return compiler is not None and compiler.is_dynamo_compiling()


def for_lambdas(function: Callable[P, R]) -> Callable[P, R]:
    """Marks a public function that lambdas call."""
    name = function.__name__

    @functools.wraps(function)
    def called(*arguments: P.args, **keywords: P.kwargs) -> R:
        if is_dynamo_tracing():
            from ._torch import dynamo_lambdas

            if dynamo_lambdas.is_in_lambda():
                result: R = dynamo_lambdas.call(name, arguments, keywords)
                return result
        return function(*arguments, **keywords)

    return called
