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

from . import _complex, _core  # noqa: F401
from ._compactions import nonzero, partition, select
from ._devices import devices, free_scratch, scratch_bytes, synchronize
from ._flow import cond, loop, print, trap_if
from ._functions import (
    abs,
    arctan2,
    bitcast,
    bitwise_count,
    cast,
    ceil,
    clip,
    cos,
    erf,
    exp,
    exp2,
    expm1,
    floor,
    fma,
    fmod,
    isfinite,
    isinf,
    isnan,
    leading_zeros,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    maximum,
    minimum,
    mul_high,
    power,
    rint,
    rsqrt,
    sigmoid,
    sign,
    sin,
    softplus,
    sqrt,
    tan,
    tanh,
    trailing_zeros,
    trunc,
    where,
)
from ._grouping import group_by, isin, join, unique
from ._histograms import bincount, histogram
from ._keyed import reduce_by_key, repeat, run_lengths, searchsorted
from ._lambdas import gathered, map, monoid
from ._layers import linear_recurrence, mean, softmax
from ._merging import merge, set_difference, set_intersection, set_symmetric_difference, set_union
from ._moves import copy, for_each, gather, scatter
from ._prepare import prepare
from ._results import explain, reduced, scanned, selected
from ._selections import find, kth, quantile, top_k
from ._sorts import argsort, sort
from ._tables import atomic
from ._threads import get_num_threads, set_num_threads
from ._totals import all, any, argmax, argmin, count_nonzero, popcount, reduce, scan, scan_states
from ._views import Monoid, View

__version__: str = _core.version

# fmt: off
__all__ = [
    "Monoid",
    "View",
    "abs",
    "all",
    "any",
    "arctan2",
    "argmax",
    "argmin",
    "argsort",
    "atomic",
    "bincount",
    "bitcast",
    "bitwise_count",
    "cast",
    "ceil",
    "clip",
    "cond",
    "copy",
    "cos",
    "count_nonzero",
    "devices",
    "erf",
    "exp",
    "exp2",
    "explain",
    "expm1",
    "find",
    "floor",
    "fma",
    "fmod",
    "for_each",
    "free_scratch",
    "gather",
    "gathered",
    "get_num_threads",
    "group_by",
    "histogram",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "join",
    "kth",
    "leading_zeros",
    "linear_recurrence",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "loop",
    "map",
    "maximum",
    "mean",
    "merge",
    "minimum",
    "monoid",
    "mul_high",
    "nonzero",
    "partition",
    "popcount",
    "power",
    "prepare",
    "print",
    "quantile",
    "reduce",
    "reduce_by_key",
    "reduced",
    "repeat",
    "rint",
    "rsqrt",
    "run_lengths",
    "scan",
    "scan_states",
    "scanned",
    "scatter",
    "scratch_bytes",
    "searchsorted",
    "select",
    "selected",
    "set_difference",
    "set_intersection",
    "set_num_threads",
    "set_symmetric_difference",
    "set_union",
    "sigmoid",
    "sign",
    "sin",
    "softmax",
    "softplus",
    "sort",
    "sqrt",
    "synchronize",
    "tan",
    "tanh",
    "top_k",
    "trailing_zeros",
    "trap_if",
    "trunc",
    "unique",
    "where",
]
# fmt: on
