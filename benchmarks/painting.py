"""Time from running a cell to its view being painted: `python benchmarks/painting.py`.

Each view is timed beside a bare anywidget SVG with as many items, in real JupyterLab and Chromium.
"""

import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from browser import scratch_notebook

SETUP = '''
import anywidget, traitlets
from agentnb import *
from agentnb.models import *
from agentnb.widgets import Explorer

class Bare(anywidget.AnyWidget):
    items = traitlets.List().tag(sync=True)
    _esm = """export default { render({ model, el }) {
      const rows = model.get("items").map((text, i) =>
        `<circle cx="9" cy="${9 + 18 * i}" r="5"/><text x="20" y="${13 + 18 * i}">${text}</text>`);
      el.innerHTML = `<div class="bare" style="max-height:380px;overflow:auto">
        <svg height="${18 * rows.length}">${rows.join("")}</svg></div>`;
    }}"""
def bare(count): return Bare(items=[f"item {i}" for i in range(count)])

async def work(i: int): return i
agent = Agent(Scripted([call("work", i=0), "done"]), [work], gate=pause_on(), store="tree.db")
agent.run("go").compare({f"arm {i}": Reject() if i % 2 else Approve() for i in range(1999)})
batch = Agent(Scripted([[call("work", i=i) for i in range(1000)], "done"]), [work]).run("go")
'''
CASES = [  # a name, the cell that shows the view, and the cell that shows the bare SVG
    ("`Explorer` of 2,000 branches", "Explorer(agent.store)", "bare(2000)"),
    ("The same, opened cold", "Explorer(Store('tree.db'))", "bare(2000)"),
    ("Batch of 1,000 calls", "batch", "bare(1000)"),
]
CELLS = [SETUP] + [cell for _, *cells in CASES for cell in cells]
REPEATS = 7
_RUN_CELL = "void jupyterapp.commands.execute('notebook:run-cell')"
_EXPAND_ALL = (
    "[...document.querySelectorAll('button')].find(b => b.innerText == 'Expand all').click()"
)


def milliseconds_to_paint(book, action, selector):
    """Run some JavaScript, and time it until an element has been there for two frames."""
    script = f"""async (selector) => {{
        const began = performance.now();
        {action};
        const frame = () => new Promise(requestAnimationFrame);
        while (!document.querySelector(selector)) await frame();
        await frame();
        await frame();
        return performance.now() - began;
    }}"""
    return book.page.evaluate(script, selector)


def time_cell(book, source, selector):
    book.command("notebook:clear-all-cell-outputs")
    book.select(CELLS.index(source))
    book.page.wait_for_timeout(300)
    return milliseconds_to_paint(book, _RUN_CELL, selector)


def main(book):
    book.start(0)
    book.python("1")  # waits for the set-up
    print("| Median, ms | View | Bare SVG | Ratio |\n|---|--:|--:|--:|")
    for name, view_cell, bare_cell in CASES:
        view_times = []
        bare_times = []
        for _ in range(1 + REPEATS):  # the first only warms up
            view_times.append(time_cell(book, view_cell, ".anb-live"))
            bare_times.append(time_cell(book, bare_cell, ".bare"))
        view = statistics.median(view_times[1:])
        bare = statistics.median(bare_times[1:])
        print(f"| {name} | {view:.0f} | {bare:.0f} | {view / bare:.1f} |")
    time_cell(book, "Explorer(agent.store)", ".anb-live")
    expand = milliseconds_to_paint(book, _EXPAND_ALL, ".anb-live")
    print(f'\n"Expand all" on the 2,000 branches then takes {expand:.0f} ms.')


if __name__ == "__main__":
    with scratch_notebook(CELLS, height=3000) as book:
        main(book)
