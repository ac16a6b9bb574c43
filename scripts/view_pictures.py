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
paused = agent.conversation("main").send(COMPLAINT)
arms = agent.run(COMPLAINT).compare(approve=Approve(), half=half, reject=photo)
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
slow = Agent(Scripted([calls, ""]), [look_up, wait_for_courier])
"""
CELLS = {  # by the name of the picture
    "comparison": "arms",
    "tree": "BranchTree(later.last)",
    "shared": "BranchTree(shared)",
    "timeline": "Timeline(arms['half'])",
    "halted": "Timeline(halted)",
    "what-if": "Timeline(run)",
    "distribution": "Compare(tries)",
    "panel": "DecisionPanel(paused)",
    "preview": "DecisionPanel(tidying)",
    "nested": "nested",
    "fold-lab": "FoldLab(mode='shared', step='fold')",
    "study": "study",
    "run-dark": "paused",
    "process": "review_panel()",
    "progress": "slow.run('Where is my parcel?');",  # last, since it keeps the kernel busy
}
CELL_INDEXES = {name: index for index, name in enumerate(CELLS, 1)}


def save_picture(element, name):
    element.page.mouse.move(0, 0)
    element.page.wait_for_timeout(400)
    element.screenshot(path=PROJECT / "docs" / "images" / f"{name}.png")


def main(book):
    views = {name: book.view(index) for name, index in CELL_INDEXES.items()}
    views["process"] = book.output(CELL_INDEXES["process"]).locator("img")
    views["progress"] = book.output(CELL_INDEXES["progress"]).locator(".anb")
    for index in range(CELL_INDEXES["progress"]):
        book.start(index)

    views["comparison"].locator('[data-label="half"] .anb-mark').click()
    views["timeline"].locator(".anb-lane").nth(3).click()
    views["what-if"].locator("[data-message='3']").click()
    views["what-if"].get_by_label("Text").fill("Delivered in good condition, and signed for.")
    views["panel"].get_by_role("button", name="Try on a fork").click()
    views["panel"].locator("input[name=amount]").fill("40")
    views["preview"].get_by_role("button", name="Preview").click()
    views["preview"].locator(".anb-diff-lines").first.wait_for()
    views["study"].locator(".anb-sample").first.click()
    views["study"].locator(".anb-opened .anb-node").first.wait_for()
    for name, view in views.items():
        if name not in ("progress", "run-dark"):
            save_picture(view, name)

    book.start(CELL_INDEXES["progress"])
    save_picture(views["progress"], "progress")
    (book.file.parent / "go").touch()  # lets the slow call end
    book.use_dark_theme()
    save_picture(views["run-dark"], "run-dark")


if __name__ == "__main__":
    with scratch_notebook([SETUP, *CELLS.values()], width=1040, height=9800, scale=1.5) as book:
        main(book)
