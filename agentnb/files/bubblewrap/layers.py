"""The read-only layers of overlays, each written once and shared by all the calls that need it."""

import os
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from agentnb.files import scratch

MAX_IDLE_LAYERS = 32
MAX_IDLE_BYTES = 1_000_000_000
_ALWAYS_KEPT = 3  # what the latest call used, however large
_FRESH_SECONDS = 24 * 3600  # systems delete temporary files once they are some days old


@dataclass(eq=False)
class _Layer:
    size: int
    path: Path | None = None  # once it is written in full
    n_users: int = 0
    writing: threading.Lock = field(default_factory=threading.Lock)


class LayerCache:
    """Layers by key. Of those that nothing uses, the ones unused for longest are removed."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Start empty, and leave the disk alone, as a forked child must."""
        self._layers: dict[Hashable, _Layer] = {}  # from the least recently used
        self._mutex = threading.Lock()

    @contextmanager
    def use(self, key: Hashable, size: int, write: Callable[[Path], None]) -> Iterator[Path]:
        """Give a layer's folder. If there is none yet, `write` fills one with `size` bytes."""
        key = key, time.time() // _FRESH_SECONDS
        with self._mutex:
            layer = self._layers.pop(key, None) or _Layer(size)
            self._layers[key] = layer
            layer.n_users += 1
        try:
            with layer.writing:
                if layer.path is None or not layer.path.exists():
                    layer.path = _written(write)
            yield layer.path
        finally:
            with self._mutex:
                layer.n_users -= 1
                surplus = self._take_surplus()
            for path in surplus:
                scratch.remove(path)

    def _take_surplus(self) -> list[Path]:
        idle = [key for key, layer in self._layers.items() if layer.n_users == 0]
        n_idle = len(idle)
        idle_bytes = sum(self._layers[key].size for key in idle)
        surplus = []
        for key in idle[:-_ALWAYS_KEPT]:
            if n_idle <= MAX_IDLE_LAYERS and idle_bytes <= MAX_IDLE_BYTES:
                break
            layer = self._layers.pop(key)
            n_idle -= 1
            idle_bytes -= layer.size
            if layer.path is not None:
                surplus.append(layer.path)
        return surplus


def _written(write: Callable[[Path], None]) -> Path:
    folder = scratch.new_path()
    folder.mkdir()
    try:
        write(folder)
    except BaseException:
        scratch.remove(folder)
        raise
    return folder


layers = LayerCache()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=layers.forget)
