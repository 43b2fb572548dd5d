"""Where a call runs, and how its arrays get there and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._devices import hold, place_for, stream_handle
from ._libraries import HOST, NUMPY, library_of
from ._overlap import require_apart
from ._views import Converted


class Site:
    """`arrays` are all those of the call, with its outputs first."""

    __slots__ = ("borrowed", "gpu", "in_step", "library", "like", "outputs", "place", "results", "stream")

    def __init__(self, arrays: list[Any], numpy_yields: bool, device: Any, stream: Any) -> None:
        self.outputs: list[_core.Array] = []
        self.results: list[Any] = []
        self.borrowed: list[_core.Array] = []

        # Results go where the first array is, and the work where any is on a GPU. NumPy yields to other libraries in a
        # view, since lists among its arguments are NumPy's by now.
        self.like, self.library, self.gpu = None, NUMPY, HOST
        gpu, owner = HOST, self.library
        for array in arrays:
            library = library_of(type(array))
            if library is None or type(array) is Converted:
                continue
            own_gpu = library.gpu(array)
            if self.like is None or (numpy_yields and self.library is NUMPY):
                self.like, self.library, self.gpu = array, library, own_gpu
            if gpu == HOST:
                gpu, owner = own_gpu, library

        name = "cpu" if device is None else str(device)
        current = None
        if gpu != HOST:
            name = f"cuda:{gpu}" if device is None or name == "cuda" else name
            current = owner.current_stream(gpu)
        self.stream = (current or 0) if stream is None else stream_handle(stream)
        self.in_step = owner if current == self.stream else None  # The library that orders its work with ours.
        self.place = place_for(name, self.stream if stream is not None or name.startswith("cuda") else 0)

    def array(self, array: Any, writable: bool) -> _core.Array:
        library = library_of(type(array)) or NUMPY
        if library is self.in_step or library.gpu(array) == HOST:
            return library.export(array, None, writable)
        self.borrowed.append(library.export(array, self.stream, writable))
        return self.borrowed[-1]

    def empty(self, type_: int, shape: Sequence[int]) -> _core.Array:
        result = self.library.empty(self.like, self.gpu, self.place, type_, shape)
        self.results.append(result)
        return self.library.export_fresh(result) if self.library is self.in_step else self.array(result, False)

    def take_outputs(self, arrays: list[Any], updates: bool) -> None:
        """A library whose arrays cannot change gets a new one, which starts as a copy."""
        for array in arrays:
            library = library_of(type(array))
            if library is None or isinstance(array, np.generic) or not (library.writable or updates):
                raise TypeError(
                    f"out is a {type(array).__name__}, which cannot be written\nFix: use the result instead."
                )
            if library.writable:
                self.outputs.append(self.array(array, True))
            else:
                earlier, self.outputs = self.outputs, [self.empty(*library.outline(array))]
                _core.Session({0: array}, {"is_private": True}, ()).run("copy", self.place, self, None, False)
                self.outputs = earlier + self.outputs
        require_apart(self.outputs)

    def keep_borrowed(self) -> None:
        if self.borrowed:
            hold(self.place, self.borrowed)

    def finish(self, name: str, given: list[Any], counts: list[int | None], has_rows: bool) -> list[Any]:
        """The arrays of the result, of which those that were `given` come first. Each may end at a count."""

        def cut(array: Any, count: int) -> Any:
            array = array if has_rows else array.reshape(-1)
            if count > array.shape[0]:
                raise ValueError(
                    f"{name} found {count} elements, which is more than out holds\n"
                    "Fix: pass a longer out, or a capacity to keep just that many."
                )
            return array[:count]

        own = [array if count is None else cut(array, count) for array, count in zip(given, counts, strict=False)]
        made = zip(self.results, counts[len(given) :], strict=True)
        return own + [self.library.finish(self.like, result, count) for result, count in made]
