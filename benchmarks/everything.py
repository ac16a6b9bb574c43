"""Time every feature at a usual size and at ten times that: `python benchmarks/everything.py`.

Each row is an ordinary, fresh process, warmed up at a small size. It is no fork and no pool's
worker, since a store is flushed more often in those. A time is the median of up to three runs.
Peak memory is the rise in the resident set in the first of them, and needs Linux.
"""

import argparse
import ctypes
import gc
import json
import re
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from features import CASES, INTERFACES

REPEATS = 3
BUDGET_S = 4  # a size that has taken this long is not repeated


class Figures(NamedTuple):
    ms: float
    mb: float


def resident_mb(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(case, size, interface, clock):
    """Run a case at one size, in this process."""
    runs = []

    @contextmanager
    def timed():
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = resident_mb("VmRSS")
        start = clock()
        yield
        runs.append(Figures(1000 * (clock() - start), resident_mb("VmHWM") - before))

    began = time.perf_counter()
    while len(runs) < REPEATS and time.perf_counter() - began < BUDGET_S:
        case.run(size, interface, timed)
    return Figures(statistics.median(run.ms for run in runs), runs[0].mb)


def measure_both_sizes(name, interface, clock):
    case = CASES[name]
    case.run(max(2, case.size // 20), interface)
    return [measure(case, size, interface, clock) for size in (case.size, 10 * case.size)]


def print_row(name, interface):
    """Measure a case in a new process, and print its row. Return whether it worked."""
    command = [sys.executable, *sys.argv, "--child", name, interface]
    child = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if child.returncode:
        print(f"| {name} | {interface} | failed |", flush=True)
        return False
    usual, large = map(Figures._make, json.loads(child.stdout))
    times = f"{usual.ms:,.1f} | {large.ms:,.1f} | {large.ms / usual.ms:.1f}"
    memory = f"{usual.mb:,.0f} | {large.mb:,.0f}"
    print(f"| {name} | {interface} | {CASES[name].size:,} | {times} | {memory} |", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the cases whose names hold one of these")
    parser.add_argument("--through", action="append", choices=INTERFACES, help="only this way")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        clock = time.process_time if args.cpu else time.perf_counter
        print(json.dumps(measure_both_sizes(*args.child, clock)))
        return 0
    rows = [
        (name, interface)
        for name, case in CASES.items()
        if not args.words or any(word in name for word in args.words)
        for interface in case.interfaces
        if interface in (args.through or INTERFACES)
    ]
    if not rows:
        parser.error(f"No case matches {args.words}. Their names are in benchmarks/features.")
    print("| Case | Through | n | ms | ms at 10n | Ratio | MB | MB at 10n |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    worked = [print_row(*row) for row in rows]
    return 0 if all(worked) else 1


if __name__ == "__main__":
    sys.exit(main())
