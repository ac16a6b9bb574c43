"""A real kernel, driven as a notebook drives it."""

import time
from dataclasses import dataclass, field

from jupyter_client.manager import start_new_kernel
from scenes import PATIENCE, PROJECT


@dataclass
class Cell:
    printed: str = ""
    error: str | None = None
    shown: list = field(default_factory=list)


class Kernel:
    def __init__(self):
        self.manager, self.client = start_new_kernel(cwd=PROJECT / "tests" / "support")
        self.cells, self.finished = {}, set()

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def run_all(self, *sources):
        """Queue every cell at once, without waiting for any, as Run All does."""
        ids = [self.submit(source) for source in sources]
        self.read_until(lambda: self.finished >= set(ids))
        return [self.cells[id] for id in ids]

    def interrupt(self, source):
        """Run a cell, and interrupt it once it has printed something."""
        id = self.submit(source)
        self.read_until(lambda: self.cells[id].printed or id in self.finished)
        time.sleep(0.1)  # or the interrupt may land in the print itself
        self.manager.interrupt_kernel()
        self.read_until(lambda: id in self.finished)
        return self.cells[id]

    def submit(self, source):
        id = self.client.execute(source, stop_on_error=False)
        self.cells[id] = Cell()
        return id

    def read_until(self, done):
        while not done():
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            id, content = message["parent_header"].get("msg_id"), message["content"]
            cell = self.cells.get(id, Cell())
            match message["msg_type"]:
                case "stream":
                    cell.printed += content["text"]
                case "error":
                    cell.error = f"{content['ename']}: {content['evalue']}"
                case "execute_result" | "display_data":
                    cell.shown.append(content["data"])
                case "status" if content["execution_state"] == "idle":
                    self.finished.add(id)


# `churn(n)` builds, runs, shows and drops n agents. It prints MB, objects, threads and open files.
CHURN = """
import gc, psutil, tempfile, threading
from scenes import refunds
from agentnb import Approve, Reject
folder = tempfile.TemporaryDirectory()
def churn(count):
    for _ in range(count):
        agent = refunds(store=tempfile.mkdtemp(dir=folder.name) + "/store.db")
        arms = agent.run("Go.").compare(yes=Approve(), no=Reject())
        display(arms)
    for thread in threading.enumerate():
        if thread.name == "agentnb-store":  # it holds a store until its lease ends
            thread.join()
    while gc.collect():  # one pass can free what a weak mapping held, for the next to collect
        pass
    me = psutil.Process()
    print(me.memory_info().rss >> 20, len(gc.get_objects()), threading.active_count(), me.num_fds())
"""
