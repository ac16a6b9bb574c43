"""How long a store's table takes at 1,000 and 10,000 conversations, in CPU time.

Run it with `python benchmarks/store_table.py`.
"""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from agentnb import Store
from agentnb.widgets import StoreTable

N_TURNS = 10
N_OPENINGS = 21


def write_store(folder: Path, n_conversations: int) -> Path:
    log = folder / f"{n_conversations}.jsonl"
    with log.open("w") as file:
        for number in range(n_conversations):
            messages = [
                {"role": role, "content": f"Message {turn} of run {number}. " * 8}
                for turn in range(N_TURNS)
                for role in ("user", "assistant")
            ]
            print(json.dumps({"reward": number % 2, "messages": messages}), file=file)
    with Store(log.with_suffix(".db")) as store:
        store.import_file(log)
    return log.with_suffix(".db")


def milliseconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return 1000 * (time.process_time() - began)


def show(table: StoreTable) -> None:
    """Do what the kernel does to display a table, with the explorer of its first row."""
    table._static()
    requests = table._requests()
    key = requests["screen"]()["opened"]["key"]
    point = requests["initialView"](key)["point"]
    requests["explore"](key, "tree", [])
    requests["explore"](key, "turns", [point, N_TURNS])


def first_page(path: Path) -> float:
    with Store(path) as store:
        return milliseconds(lambda: show(StoreTable(store)))


def report(path: Path) -> None:
    times = {"first page": median(first_page(path) for _ in range(N_OPENINGS))}
    with Store(path) as store:
        table = StoreTable(store)

        def search(text: str) -> None:
            table.search = text
            show(table)

        times["first search"] = milliseconds(lambda: search("run 99"))
        times["next search"] = milliseconds(lambda: search("run 77"))
        table.conversations[0].annotate(by="me", wrong=True)
        times["after an annotation"] = milliseconds(lambda: show(table))
    print(path.stem, *(f"{name}: {spent:,.1f} ms" for name, spent in times.items()), sep=" | ")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for size in (1_000, 10_000):
            report(write_store(Path(scratch), size))
