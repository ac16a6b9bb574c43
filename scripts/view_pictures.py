"""Take the manual's screenshots in a real JupyterLab: `python scripts/view_pictures.py`."""

import sys
from pathlib import Path

PROJECT = Path(__file__).parents[1]
sys.path.insert(0, str(PROJECT / "tests" / "support"))

from browser import scratch_notebook  # noqa: E402

SETUP = """
import itertools, pathlib, time
from agentnb import *
from agentnb.examples import *
from agentnb.files import *
from agentnb.models import *
from agentnb.widgets import *
agent = support_desk()
half = Approve(args={"order": 42, "amount": 40})
photo = Reject("Ask for a photo first.")
paused = agent.run(COMPLAINT)
comparison = agent.run(COMPLAINT).compare(approve=Approve(), half=half, reject=photo)
grown = agent.conversation("customer").send(COMPLAINT)
later = grown.compare(approve=Approve(), half=half, reject=photo)["half"].conversation
later.send("The rest, please.").compare(yes=Approve(), no=Reject("Once is enough."))
grown.fork("impatient", agent.replace(max_rounds=2)).resume(Approve())
grown.rewind(0, "what if")
def wait_for_courier():
    while not pathlib.Path("go").exists(): time.sleep(0.05)
def look_up(): time.sleep(0.8)
def check_stock(ctx: Context):
    time.sleep(0.03)
    raise TransientError("Busy.") if ctx.attempt < 3 else EnvError("The stock key has expired.")
helpers = [support_desk(gate=None).as_tool("desk", ""), tool(check_stock, retry=Backoff(2, 0.01))]
manager = Scripted([[call("desk", task=COMPLAINT), call("check_stock")]])
nested = Agent(manager, helpers, on_env_error="pause").run("Sort out order 42.")
calls = [call("look_up"), call("wait_for_courier")]
study = refund_study().run(progress=False)
doubted = agent.run(COMPLAINT).resume(Resample(by="monitor", data={"suspicion": 0.8}))
halted = doubted.resume(Halt("This looks like fraud.", by="P07"))
run = agent.run(COMPLAINT)
wavering = itertools.cycle(
    [call("refund", order=42, amount=amount) for amount in (80, 80, 40, 80, 80, 40, 80)]
    + ["Could you send a photo of the damage?"] * 2
    + ["I have passed this to a colleague."]
)
unsure = agent.replace(model=Scripted(lambda messages: next(wavering)))
point = agent.run(COMPLAINT).conversation.at(-1, agent=unsure)
tries = point.resample(20)
def careful(call, ctx): return Reject("Too much.") if len(ctx.decisions) > 1 else Approve()
def customer(messages): return "And the rest." if len(messages) < 5 else None
def repeating(messages):
    return call("refund", order=42, amount=40) if messages[-1].role == "user" else "Done."
policies = {"none": Approve(), "lax": Approve(by="lax"), "careful": careful}
shared = agent.replace(model=Scripted(repeating)).run(COMPLAINT).compare(
    {name: Arm(policy=policy) for name, policy in policies.items()}, user=customer
)
code = "import math\\n\\n\\ndef mean(values):\\n    return sum(values) / (len(values) - 1)\\n"
project = Folder({"stats.py": code, "notes.txt": "Do not lose this.\\n", "plot.png": bytes(3000)})
tidy = call("shell", command="sed -i 's/(len(values) - 1)/len(values)/' stats.py; rm -v n* p*")
coder = Agent(Scripted([tidy]), [shell()], slots={"files": project}, gate=pause_on("shell"))
tidying = coder.run("Fix the mean, and tidy up.")
store = Store()
openings = ["A refund, please.", "Where is my bag?", "No refund came.", "Refund my ticket."]
for number, text in enumerate(openings):
    messages = [{"role": "user", "content": text}, {"role": "assistant", "content": "On it."}]
    store.import_messages({"reward": number % 2, "messages": messages}, label=f"run {number}")
cases = [agent.run(COMPLAINT) for _ in range(3)]
slow = Agent(Scripted([calls, ""]), [look_up, wait_for_courier])
"""
CELLS = {  # by the name of the picture
    "tree": "BranchTree(later.last)",
    "shared": "BranchTree(shared)",
    "timeline": "Timeline(comparison['half'])",
    "halted": "Timeline(halted)",
    "what-if": "Timeline(run)",
    "distribution": "Compare(tries)",
    "panel": "DecisionPanel(paused)",
    "preview": "DecisionPanel(tidying)",
    "nested": "nested",
    "fold-lab": "FoldLab(mode='shared', step='fold')",
    "study": "study",
    "store-table": "StoreTable(store, search='refund')",
    "review-queue": "ReviewQueue(cases, participant='P07', decisions=['approve', 'reject'])",
    "run-dark": "paused",
    "process": "review_panel()",
    "progress": "slow.run('Where is my parcel?');",  # last, since it keeps the kernel busy
}
README_INDEX = 0  # the README's example comes first, then SETUP, and then CELLS
SETUP_INDEX = 1
CELL_INDEXES = {name: index for index, name in enumerate(CELLS, SETUP_INDEX + 1)}


def readme_example():
    """Return the README's first block of Python, under which it shows comparison.png."""
    readme = (PROJECT / "README.md").read_text("utf-8")
    return readme.split("```python\n")[1].split("\n```")[0]


def save_picture(element, name):
    element.page.mouse.move(0, 0)
    element.page.wait_for_timeout(400)
    element.screenshot(path=PROJECT / "docs" / "images" / f"{name}.png")


def save_top_of_comparison(view, name):
    """Save the view down to the branches' answers. The whole is too tall for a first page."""
    box = view.bounding_box()
    answers = view.locator(".anb-answers").bounding_box()
    clip = box | {"height": answers["y"] + answers["height"] - box["y"]}
    view.page.screenshot(path=PROJECT / "docs" / "images" / f"{name}.png", clip=clip)


def main(book):
    # With no click, and before any other cell, so that it is just what a reader of the README gets.
    book.start(README_INDEX)
    book.view(README_INDEX).locator(".anb-node").first.wait_for()
    save_picture(book.view(README_INDEX), "comparison")
    save_top_of_comparison(book.view(README_INDEX), "example")

    views = {name: book.view(index) for name, index in CELL_INDEXES.items()}
    views["process"] = book.output(CELL_INDEXES["process"]).locator("img")
    views["progress"] = book.output(CELL_INDEXES["progress"]).locator(".anb")
    for index in range(SETUP_INDEX, CELL_INDEXES["progress"]):
        book.start(index)

    views["timeline"].locator(".anb-lane").nth(3).click()
    views["what-if"].locator("[data-message='3']").click()
    views["what-if"].get_by_label("Text").fill("Delivered in good condition, and signed for.")
    views["panel"].get_by_role("button", name="Try on a new branch").click()
    views["panel"].locator("input[name=amount]").fill("40")
    views["preview"].get_by_role("button", name="Preview").click()
    views["preview"].locator(".anb-diff-lines").first.wait_for()
    views["study"].locator(".anb-sample").first.click()
    views["study"].locator(".anb-opened .anb-node").first.wait_for()
    views["review-queue"].get_by_role("button", name="Start").click()
    views["review-queue"].locator(".anb-call").wait_for()
    for name, view in views.items():
        if name not in ("progress", "run-dark"):
            save_picture(view, name)

    book.start(CELL_INDEXES["progress"])
    save_picture(views["progress"], "progress")
    (book.file.parent / "go").touch()  # lets the slow call end
    book.use_dark_theme()
    save_picture(views["run-dark"], "run-dark")


if __name__ == "__main__":
    cells = [readme_example(), SETUP, *CELLS.values()]
    with scratch_notebook(cells, width=1040, height=12_000, scale=1.5) as book:
        main(book)
