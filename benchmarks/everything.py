"""Time every feature at a usual size and at ten times that: `python benchmarks/everything.py`.

Words after the command pick the cases whose names hold one. Each measurement is a fresh process,
warmed up at a small size. Peak memory is the rise in the resident set, and needs Linux.
"""

import asyncio
import ctypes
import gc
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from features import CASES

REPEATS = 3
BUDGET_S = 4  # a case that has taken this long is not repeated


def blocking(target, verb, /, *args, **named):
    return getattr(target, verb)(*args, **named)


def resident_mb(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def prepared(case, size, interface):
    os.chdir(tempfile.mkdtemp(dir="."))
    loop = asyncio.new_event_loop()

    def awaited(target, verb, /, *args, **named):
        return loop.run_until_complete(getattr(target, f"a{verb}")(*args, **named))

    return case.prepare(size, awaited if interface == "async" else blocking)


def measure(name, size, interface, folder):
    os.chdir(folder)
    case = CASES[name]
    prepared(case, max(2, case.size // 20), interface)()
    work = prepared(case, size, interface)
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = resident_mb("VmRSS"), time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start), resident_mb("VmHWM") - before


def median(name, size, interface):
    found, start = [], time.perf_counter()
    while len(found) < REPEATS and time.perf_counter() - start < BUDGET_S:
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fresh,
        ):
            found.append(fresh.submit(measure, name, size, interface, folder).result())
    return [statistics.median(column) for column in zip(*found, strict=True)]


def main(*words):
    print("| Case | Through | n | ms | ms at 10n | Ratio | MB | MB at 10n |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name, case in CASES.items():
        for interface in case.interfaces if not words or any(w in name for w in words) else ():
            ms, mb = median(name, case.size, interface)
            more_ms, more_mb = median(name, 10 * case.size, interface)
            times = f"{ms:,.1f} | {more_ms:,.1f} | {more_ms / ms:.1f}"
            memory = f"{mb:,.0f} | {more_mb:,.0f}"
            print(f"| {name} | {interface} | {case.size:,} | {times} | {memory} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
