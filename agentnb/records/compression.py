"""Compressing bytes with Zstandard. Its library loads on first use, as short runs need none."""

import threading

_FRAME_START = b"\x28\xb5\x2f\xfd"  # how a Zstandard frame begins
_LEVEL = 1

_of_this_thread = threading.local()  # each (de)compressor is slow to make, and serves one thread


def compress(data: bytes) -> bytes:
    """Compress some bytes."""
    if not hasattr(_of_this_thread, "compressor"):
        import zstandard

        _of_this_thread.compressor = zstandard.ZstdCompressor(_LEVEL)
    compressed: bytes = _of_this_thread.compressor.compress(data)
    return compressed


def is_compressed(data: bytes) -> bool:
    """Whether some bytes begin as `compress` makes them begin."""
    return data.startswith(_FRAME_START)


def decompress(data: bytes) -> bytes:
    """Undo `compress`, or raise ValueError."""
    import zstandard

    if not hasattr(_of_this_thread, "decompressor"):
        _of_this_thread.decompressor = zstandard.ZstdDecompressor()
    try:
        whole: bytes = _of_this_thread.decompressor.decompress(data)
    # A broken frame can claim any size.
    except (zstandard.ZstdError, MemoryError, OverflowError, TypeError) as error:
        raise ValueError("a compressed value is broken") from error
    return whole
