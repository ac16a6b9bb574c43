"""Time a large study against its ideal: `python benchmarks/studies.py [REPEATS]`."""

import asyncio
import operator
import resource
import sys
import tempfile
import time

from agentnb import Agent, Approve, Reject, Result, Slot, Study, pause_on
from agentnb.models import Scripted, call

TASKS, ARMS, CONCURRENCY, LATENCY_S = 20, 6, 64, 0.05


def refund(order: int, amount: float) -> Result:
    return Result("refunded", {"refunded": amount})


async def script(messages):
    await asyncio.sleep(LATENCY_S)
    return "Done." if messages[1:] else call("refund", order=42, amount=80)


def main(repeats=30):
    with tempfile.TemporaryDirectory() as folder:
        slots = {"refunded": Slot(0.0, operator.add)}
        agent = Agent(
            Scripted(script), [refund], slots=slots, gate=pause_on(), store=f"{folder}/s.db"
        )
        arms = {f"arm {n}": Reject(str(n)) if n % 2 else Approve() for n in range(ARMS)}
        tasks = [f"Refund order {n}." for n in range(TASKS)]
        study = Study(agent, tasks, arms, score=lambda run: run.state["refunded"], repeats=repeats)
        start = time.perf_counter()
        study.run(CONCURRENCY)
        seconds = time.perf_counter() - start
        samples = study.summary().n.sum()
    ideal = TASKS * repeats * (1 + ARMS) * LATENCY_S / CONCURRENCY
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{samples:,} samples: {seconds:.1f} s, {seconds / ideal:.2f}x the ideal, {peak:.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
