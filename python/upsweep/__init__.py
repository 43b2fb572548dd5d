"""Data-parallel primitives on NumPy, PyTorch, CuPy and JAX arrays, fused with your own lambdas.

A result comes back in the library and on the device of the input. Every operation also takes these keywords:

- `out`: where to write the result.
- `length`: a count on the device, at which the input ends.
- `device`: "cuda" or "vulkan" (either with ":N"), "cpu" or "check". Host data is copied there and back.
- `stream`: a CUDA stream, or its handle, in place of the library's current one.
- `strategy`: the name of one to force.

>>> up.scan([1, 2, 3, 4])
array([ 1,  3,  6, 10])
"""

from . import _core
from ._compactions import nonzero, partition, select
from ._devices import devices, free_scratch, scratch_bytes, synchronize
from ._functions import (
    abs,
    bitwise_count,
    cast,
    ceil,
    clip,
    cos,
    exp,
    expm1,
    floor,
    isfinite,
    isinf,
    isnan,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    maximum,
    minimum,
    power,
    rint,
    sign,
    sin,
    sqrt,
    tan,
    tanh,
    trunc,
    where,
)
from ._histograms import bincount, histogram
from ._keyed import reduce_by_key, repeat, run_lengths, searchsorted, unique
from ._moves import copy, gather, scatter
from ._prepare import prepare
from ._sorts import argsort, sort, top_k
from ._threads import get_num_threads, set_num_threads
from ._totals import all, any, argmax, argmin, count_nonzero, popcount, reduce, scan, scan_states
from ._views import Monoid, View, map, monoid

__version__: str = _core.version

# fmt: off
__all__ = [
    "Monoid", "View", "abs", "all", "any", "argmax", "argmin", "argsort", "bincount", "bitwise_count", "cast", "ceil",
    "clip", "copy", "cos", "count_nonzero", "devices", "exp", "expm1", "floor", "free_scratch", "gather",
    "get_num_threads", "histogram", "isfinite", "isinf", "isnan", "log", "log1p", "log2", "log10", "logaddexp", "map",
    "maximum", "minimum", "monoid", "nonzero", "partition", "popcount", "power", "prepare", "reduce", "reduce_by_key",
    "repeat", "rint", "run_lengths", "scan", "scan_states", "scatter", "scratch_bytes", "searchsorted", "select",
    "set_num_threads", "sign", "sin", "sort", "sqrt", "synchronize", "tan", "tanh", "top_k", "trunc", "unique", "where",
]
# fmt: on
