"""The devices and streams that work has gone to."""

import atexit
import threading
from typing import Any

from . import _core

_LEGACY_STREAM, _PER_THREAD_STREAM = 1, 2
# Past this many calls' worth of held arrays, a call waits.
_MOST_HELD = 256


class Queue:
    """A device and one of its streams."""

    def __init__(self, place: _core.Place) -> None:
        self.place = place
        self.held: list[object] = []

    def hold(self, arrays: object) -> None:
        """Keeps `arrays` until the work so far is done. Their library cannot know that, and would reuse them."""
        self.held.append(arrays)
        if len(self.held) > _MOST_HELD:
            self.synchronize()

    def let_go(self) -> None:
        with _lock:
            count = len(self.held)
            if self.place.is_idle():
                del self.held[:count]

    def synchronize(self) -> None:
        with _lock:
            count = len(self.held)
            self.place.synchronize()
            del self.held[:count]


_lock = threading.RLock()
_queues: dict[tuple[str, int, int], Queue] = {}


def queue_for(device: str, stream: int) -> Queue:
    key = (
        device,
        0 if stream == _LEGACY_STREAM else stream,
        threading.get_ident() if stream == _PER_THREAD_STREAM else 0,
    )
    if key not in _queues:
        place = _core.Place.open(device)
        _queues.setdefault(key, Queue(place.on_stream(stream) if key[1] else place))
    return _queues[key]


@atexit.register
def _let_go_while_the_libraries_still_run() -> None:
    for queue in list(_queues.values()):
        queue.held.clear()


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or handle < 0:
        raise TypeError(f"stream is {stream!r}\nFix: pass a PyTorch or CuPy stream, or the integer of a CUDA stream.")
    return handle


def devices() -> list[str]:
    """The names of the devices that open on this machine, best first.

    >>> "check" in up.devices()
    True
    """
    return _core.devices()


def synchronize() -> None:
    """Waits for all of Upsweep's work, on every device, and raises any fault that it met.

    >>> up.synchronize()
    """
    for queue in list(_queues.values()):
        queue.synchronize()
