"""top_k, kth, quantile and find. The package's docstring has the keywords that all operations share.

Keys compare as they sort.
"""

import reprlib
from typing import Any

import numpy as np

from ._call import call, record_like
from ._compactions import keeping
from ._keywords import whole_number
from ._libraries import library_of
from ._numbers import is_huge
from ._prepare import recordable
from ._roles import OFFSETS, QUERIES, WEIGHTS, X
from ._types import NUMBERS, flag
from ._views import as_data, require_just_numbers


@recordable
def top_k(
    x: Any,
    k: int,
    largest: bool = True,
    axis: int | None = None,
    offsets: Any = None,
    sorted: bool = True,
    *,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The best `k` elements and their positions, best first, and on ties the lowest position first.

    Each line along an `axis`, or each segment, gives its own. If a segment or `length` is below `k`, the rest are zeros
    at position -1. Unless they are `sorted`, they come in any order, which is the same on every run.

    >>> up.top_k([3, 9, 4, 9], 3)
    (array([9, 9, 4]), array([1, 3, 2]))
    >>> up.top_k([3, 9, 4, 9], 2, offsets=[0, 3, 4])[1]
    array([[ 1,  2],
           [ 3, -1]])
    """
    keywords = {"k": whole_number(k, "k"), "smallest": not flag(largest, "largest"), "axis": axis, "strategy": strategy}
    if sorted is not True:
        keywords["unsorted"] = not flag(sorted, "sorted")
    fields = call("top_k", {X: x, OFFSETS: offsets}, keywords, out, length, device, stream)
    return record_like(x, fields), fields[-1]


@recordable
def kth(
    x: Any,
    k: Any,
    largest: bool = False,
    weights: Any = None,
    axis: int | None = None,
    offsets: Any = None,
    *,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The element that a stable sort would put at place `k`, counted from 0, and its position.

    `k` is a number, or has one for each line or segment. With `weights`, the result is the first element in order at
    which their running total is above `k`, or else the last. A segment that is too short gives 0 at position -1.

    >>> up.kth([30, 10, 20, 10], 1)
    (np.int64(10), np.int64(3))
    >>> shares = [0.1, 0.5, 0.4]
    >>> up.kth(shares, 0.8, largest=True, weights=shares)
    (np.float64(0.4), np.int64(2))
    """
    is_number = isinstance(k, (*NUMBERS, np.generic))
    if k is None:
        raise TypeError("k is None\nFix: pass a number, or an array with one for each line.")
    if weights is None and is_huge(k):
        raise ValueError(f"kth was asked for place {k}\nFix: count from 0, and stay below the length.")
    keywords = {
        "at": [k] if is_number else None,
        "descending": flag(largest, "largest"),
        "axis": axis,
        "strategy": strategy,
    }
    operands = {X: x, QUERIES: None if is_number else k, WEIGHTS: weights, OFFSETS: offsets}
    fields = call("kth", operands, keywords, out, length, device, stream)
    return record_like(x, fields), fields[-1]


@recordable
def quantile(
    x: Any,
    q: Any,
    axis: int | None = None,
    offsets: Any = None,
    *,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """As numpy.quantile, by its linear method. A list as `q` gives a first axis, and all are found in the same passes.

    That of no elements is NaN, and so is that of numbers with a NaN among them.

    >>> up.quantile([8, 2, 4, 6], [0.5, 1])
    array([5., 8.])
    """
    if library := library_of(type(q)):
        require_just_numbers(library, "q", q, "pass q as Python's numbers, or use kth, whose k may be a traced array")
    q = as_data(q).tolist() if library or hasattr(q, "__array__") else q
    is_list = isinstance(q, list | tuple | range)
    shares = list(q) if is_list else [q]
    if any(share is None or isinstance(share, str | list | tuple) for share in shares):
        raise TypeError(f"q is {reprlib.repr(q)}\nFix: pass a number from 0 to 1, or a flat list of them.")
    keywords = {"at": shares, "keepdims": is_list, "axis": axis, "strategy": strategy}
    return call("quantile", {X: x, OFFSETS: offsets}, keywords, out, length, device, stream)[0]


@recordable
def find(
    x: Any,
    keep: Any,
    *,
    out: Any = None,
    length: Any = None,
    device: Any = None,
    stream: Any = None,
    strategy: str | None = None,
) -> Any:
    """The first flat position that a mask or a predicate keeps, or -1. It stops reading soon after that.

    >>> up.find([3, -1, 4, -1], lambda v: v < 0)
    np.int64(1)
    """
    return call("find", keeping(x, keep), {"strategy": strategy}, out, length, device, stream)[0]
