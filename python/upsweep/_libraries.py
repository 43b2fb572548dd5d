"""What differs between array libraries: where an array is, which stream is current, and how a result is made."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _core
from ._columns import require_no_nulls
from ._devices import LEGACY_STREAM, PER_THREAD_STREAM, place_for
from ._types import BF16, NAMES, type_of

HOST = -1
# DLPack's names for the devices that are GPUs to us.
_CUDA, _CUDA_MANAGED = 2, 13
# Where a call runs, what makes a result, and the dtype of each type. That function takes a shape, then strides unless
# it is NumPy's, and a dtype.
PlainSite = tuple[_core.Place, Callable[..., Any], Sequence[Any]]


class Export:
    """A result in Upsweep's own memory, for a library to take over by DLPack."""

    def __init__(self, place: _core.Place | None, type_: int, shape: Sequence[int]) -> None:
        self.place = place
        self.owned = _core.Owned(place, type_, shape)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0) if self.place is None else (_CUDA, self.place.gpu)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if self.place is not None:
            raise TypeError("this result is on a GPU\nFix: pass it to the from_dlpack of a library that works there.")
        return np.array(np.from_dlpack(self), dtype, copy=copy)

    def _copy(self) -> "Export":
        original = _core.Array.of(self.owned.capsule(), False, False)
        copy = Export(self.place, original.type, original.shape)
        site = SimpleNamespace(array=lambda *_: original, outputs=[_core.Array.of(copy.owned.capsule(), True, False)])
        _core.Session({0: self}, {"is_private": True}, ()).run(
            "copy", self.place or place_for("cpu", 0), site, None, False
        )
        return copy

    def __dlpack__(
        self, *, stream: int | None = None, dl_device: Any = None, copy: bool | None = None, **_: Any
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError("this result is on another device\nFix: take it over where it is, and then move it.")
        if copy:
            return self._copy().__dlpack__(stream=stream)
        if self.place is not None and stream != -1:
            self.place.precede(stream or LEGACY_STREAM)
        return self.owned.capsule()


class Library:
    """Any library that speaks DLPack. Its results are made in Upsweep's memory."""

    writable = True
    can_copy = False  # Whether its arrays change in place, and can be copied and compared.

    def require_plain(self, array: Any) -> None:
        """Raises if its numbers are not all there is to it, since the rest would be lost."""
        require_no_nulls(array)

    def stages(self, array: Any) -> bool:
        """Whether a call on it must go through the library as a plan, to be traced, differentiated or batched."""
        return False

    def is_weak(self, scalar: Any) -> bool:
        """Whether it stands for a Python number, and so takes the type of what it meets."""
        return False

    def gpu(self, array: Any) -> int:
        self.require_plain(array)
        kind, number = array.__dlpack_device__()
        return int(number) if kind in (_CUDA, _CUDA_MANAGED) else HOST

    def outline(self, array: Any) -> tuple[int, tuple[int, ...]]:
        self.require_plain(array)
        exported = self.export(array, None, False)
        return exported.type, tuple(exported.shape)

    def current_stream(self, gpu: int) -> int | None:
        return None

    def plain_site(self, arrays: list[Any], gpu: int, out: Any) -> PlainSite | None:
        """None unless the binding may take these arrays, which are of one class, just as they are."""
        return None

    def is_narrow(self) -> bool:
        """Whether results have at most 32 bits."""
        return False

    def on(self, gpu: int) -> AbstractContextManager[Any]:
        return nullcontext()

    def export(self, array: Any, stream: int | None, writable: bool) -> _core.Array:
        """With a `stream`, that one waits for whatever the library still has to do to the array."""
        if stream is not None:
            with self.on(self.gpu(array)):
                array = array.__dlpack__(stream=stream or LEGACY_STREAM)
        return _core.Array.of(array, writable, False)

    def export_fresh(self, array: Any) -> _core.Array:
        """For what `empty` has just made, which needs no checks."""
        return self.export(array, None, False)

    def empty(self, like: Any, gpu: int, place: _core.Place, type_: int, shape: Sequence[int]) -> Any:
        return Export(None if gpu == HOST else place, type_, shape)

    def finish(self, like: Any, result: Any, length: int | None) -> Any:
        """What the caller gets of a new result, which may be cut to a `length`."""
        if length is not None:
            result.owned.shorten(length)
        if not hasattr(like, "__array_namespace__"):
            return result
        array = like.__array_namespace__().from_dlpack(result)
        # DLPack knows just one CPU, where a library may have several.
        return (
            array if getattr(array, "device", None) == getattr(like, "device", None) else array.to_device(like.device)
        )


class Framework(Library, ABC):
    """A library that stages its calls."""

    @abstractmethod
    def adopt(self, array: Any, like: Any) -> Any:
        """Gives another library's array as one of its own."""

    @property
    @abstractmethod
    def apply(self) -> Callable[..., list[Any]]:
        """It takes a plan, its arrays, and maybe a function that gives the results sooner, or else None."""

    def before_writing(self, out: Any) -> Any:
        """Gives what `out` holds now, for a backward pass to read later."""
        return out

    def write(self, out: Any, result: Any) -> Any:
        """Gives what the caller gets for its `out`."""
        return result


class Jax(Framework):
    writable = False

    def require_plain(self, array: Any) -> None:
        pass

    def stages(self, array: Any) -> bool:
        return isinstance(array, sys.modules["jax"].core.Tracer)

    def adopt(self, array: Any, like: Any) -> Any:
        array = np.asarray(array)
        return array.astype(array.dtype.newbyteorder("="), copy=False)

    def is_weak(self, scalar: Any) -> bool:
        return self.stages(scalar) and bool(scalar.weak_type)

    @cached_property
    def apply(self) -> Callable[..., list[Any]]:
        from . import _jax

        return _jax.apply

    def gpu(self, array: Any) -> int:
        if len(array.devices()) > 1:
            raise ValueError(
                f"an array is sharded over {len(array.devices())} devices, and a call runs on one\n"
                "Fix: bring it together with jax.device_put, or pass each of its addressable_shards."
            )
        return super().gpu(array)

    def outline(self, array: Any) -> tuple[int, tuple[int, ...]]:
        return type_of(array.dtype), array.shape

    def is_narrow(self) -> bool:
        return not sys.modules["jax"].config.jax_enable_x64


class Allocating(Library):
    """A library whose own allocator makes the results."""

    can_copy = True

    def outline(self, array: Any) -> tuple[int, tuple[int, ...]]:
        return type_of(array.dtype), tuple(array.shape)

    def finish(self, like: Any, result: Any, length: int | None) -> Any:
        return result if length is None else result[:length]


class NumPy(Allocating):
    @cached_property
    def _host(self) -> PlainSite:
        return place_for("cpu", 0), np.empty, [None if name == "bfloat16" else np.dtype(name) for name in NAMES]

    def plain_site(self, arrays: list[Any], gpu: int, out: Any) -> PlainSite | None:
        return self._host

    def gpu(self, array: Any) -> int:
        return HOST

    def require_plain(self, array: Any) -> None:
        if isinstance(array, np.ma.MaskedArray):
            raise TypeError("Upsweep would ignore a masked array's mask\nFix: pass its filled() or compressed().")

    def export(self, array: Any, stream: int | None, writable: bool) -> _core.Array:
        if type(array) is not np.ndarray:
            self.require_plain(array)
            array = np.asarray(array)
        bf16 = type_of(array.dtype) == BF16
        if writable and not array.flags.writeable:
            raise ValueError("out is read-only\nFix: pass an array that may be written.")
        if not (array.dtype.isnative and array.flags.aligned):
            if writable:
                raise ValueError("out is unaligned or byte-swapped\nFix: pass a plain array.")
            array = array.astype(array.dtype.newbyteorder("="))
        return _core.Array.of(array.view(np.uint16) if bf16 else array, writable, bf16)

    def empty(self, like: Any, gpu: int, place: _core.Place, type_: int, shape: Sequence[int]) -> Any:
        if type_ == BF16 and "bfloat16" not in np.sctypeDict:
            raise TypeError("NumPy has no bfloat16 of its own\nFix: import ml_dtypes, or choose another dtype.")
        return np.empty(shape, NAMES[type_])

    def finish(self, like: Any, result: Any, length: int | None) -> Any:
        return result[()] if result.ndim == 0 else result if length is None else result[:length]


class Torch(Allocating, Framework):
    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        self.dtypes = [getattr(self.torch, name) for name in NAMES]
        self.duals = self.torch.autograd.forward_ad
        self.plain_classes = (self.torch.Tensor, self.torch.nn.Parameter)
        self.state = self.torch._C
        self.dispatch_modes = self.state._len_torch_dispatch_stack
        self.function_modes = self.state._len_torch_function_stack
        self.is_in_jit_trace = getattr(self.state, "_is_tracing", bool)  # PyTorch is retiring that tracer.
        self._site = cache(self._new_site)

    def gpu(self, array: Any) -> int:
        return int(array.get_device()) if array.is_cuda else HOST

    def current_stream(self, gpu: int) -> int:
        # torch.cuda.current_stream() would take longer than the launch.
        return int(self.state._cuda_getCurrentRawStream(gpu))

    def plain_site(self, arrays: list[Any], gpu: int, out: Any) -> PlainSite | None:
        if self.duals._current_level >= 0 or self.dispatch_modes() or self.function_modes() or self.is_in_jit_trace():
            return None
        for array in arrays:
            if type(array) not in self.plain_classes or array.is_neg() or array.is_conj():
                return None
            if array.requires_grad and self.torch.is_grad_enabled():
                return None
        if out is not None:
            self.torch.autograd.graph.increment_version(out)
        if gpu == HOST:
            return self._site(gpu, 0)
        stream = self.state._cuda_getCurrentRawStream(gpu)
        # The per-thread stream has a place for each thread.
        return self._site(gpu, stream) if gpu == self.state._cuda_getDevice() and stream != PER_THREAD_STREAM else None

    def _new_site(self, gpu: int, stream: int) -> PlainSite:
        # PyTorch's compiled code makes its tensors with these, in a third of the time that new_empty takes.
        empty = getattr(self.state._dynamo.guards, "_empty_strided_cpu" if gpu == HOST else "_empty_strided_cuda")
        return place_for("cpu" if gpu == HOST else f"cuda:{gpu}", stream), empty, self.dtypes

    def on(self, gpu: int) -> AbstractContextManager[Any]:
        context: AbstractContextManager[Any] = self.torch.cuda.device(gpu)
        return context

    def is_traced(self) -> bool:
        if not self.dispatch_modes() and not self.function_modes():
            return False
        proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
        is_fake = self.state._get_dispatch_mode(self.state._TorchDispatchModeKey.FAKE) is not None
        return is_fake or bool(proxies and proxies.get_proxy_mode())

    def has_tangent(self, array: Any) -> bool:
        return self.duals._current_level >= 0 and self.duals.unpack_dual(array).tangent is not None

    def needs_dispatcher(self, arrays: Iterable[Any]) -> bool:
        """Whether something may want to see the call, or a tensor has no plain memory."""
        for array in arrays:
            if array.is_meta or not self.state._has_storage(array) or self.torch._is_functional_tensor(array):
                return array.layout is self.torch.strided
            if type(array) not in self.plain_classes and array._python_dispatch:
                return True
        return self.is_traced() or bool(self.state._are_functorch_transforms_active())

    def stages(self, array: Any) -> bool:
        needs_gradient = array.requires_grad and self.torch.is_grad_enabled()
        return needs_gradient or self.has_tangent(array) or self.needs_dispatcher([array])

    def adopt(self, array: Any, like: Any) -> Any:
        if isinstance(array, np.ndarray):
            return self.torch.tensor(np.array(array, array.dtype.newbyteorder("="), order="C"), device=like.device)
        return self.torch.from_dlpack(array)

    @cached_property
    def apply(self) -> Callable[..., list[Any]]:
        from ._torch import operator

        return operator.apply

    def before_writing(self, out: Any) -> Any:
        return out.clone()

    def write(self, out: Any, result: Any) -> Any:
        return out.copy_(result)

    def require_plain(self, array: Any) -> None:
        if self.is_in_jit_trace():
            raise TypeError(
                "torch.jit is tracing, and its graph would leave Upsweep's call out\nFix: use torch.export instead."
            )

    def export(self, array: Any, stream: int | None, writable: bool) -> _core.Array:
        self.require_plain(array)
        if array.requires_grad:
            array = array.detach()
        if array._is_zerotensor():  # Autograd has these for zeros, with no memory.
            array = self.torch.zeros(array.shape, dtype=array.dtype, device=array.device)
        if array.is_neg() or array.is_conj():  # DLPack has no way to say so.
            if writable:
                raise ValueError("out is a negated view, or a conjugate one\nFix: pass a plain tensor.")
            array = array.resolve_neg().resolve_conj()
        if writable:
            self.torch.autograd.graph.increment_version(array)
        try:
            return self.export_fresh(array) if stream is None else super().export(array, stream, writable)
        except (RuntimeError, BufferError) as error:
            raise TypeError(f"{error}\nFix: pass a dense tensor.") from error

    def export_fresh(self, array: Any) -> _core.Array:
        return _core.Array.of(self.torch.to_dlpack(array), False, False)

    def empty(self, like: Any, gpu: int, place: _core.Place, type_: int, shape: Sequence[int]) -> Any:
        return like.new_empty(size=shape, dtype=self.dtypes[type_])


class CuPy(Allocating):
    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def gpu(self, array: Any) -> int:
        return int(array.device.id)

    def current_stream(self, gpu: int) -> int:
        return int(self.cupy.cuda.get_current_stream(gpu).ptr)

    def on(self, gpu: int) -> AbstractContextManager[Any]:
        context: AbstractContextManager[Any] = self.cupy.cuda.Device(gpu)
        return context

    def export(self, array: Any, stream: int | None, writable: bool) -> _core.Array:
        return super().export(array, -1 if stream is None else stream, writable)  # -1 waits for nothing.

    def empty(self, like: Any, gpu: int, place: _core.Place, type_: int, shape: Sequence[int]) -> Any:
        with self.on(gpu):
            return self.cupy.empty(shape, NAMES[type_])


NUMPY: Library = NumPy()


@cache
def _library_named(name: str) -> Library | None:
    kinds: dict[str, type[Library]] = {"torch": Torch, "cupy": CuPy, "jax": Jax}
    if name == "jaxlib":  # It has JAX's arrays, and jax has their tracers.
        return _library_named("jax")
    return NUMPY if name == "numpy" else kinds[name]() if name in kinds else None


def _find_library(kind: type) -> Library | None:
    if not hasattr(kind, "__dlpack__") and not issubclass(kind, np.generic):
        return None
    known = (_library_named(base.__module__.partition(".")[0]) for base in kind.__mro__)
    return next((library for library in known if library), None) or Library()


class _Libraries(dict[type, Library | None]):
    def __missing__(self, kind: type) -> Library | None:
        return self.setdefault(kind, _find_library(kind))


# These give the library of a class, or None for what is no array, such as a list or a number.
LIBRARIES = _Libraries()
library_of = LIBRARIES.__getitem__
