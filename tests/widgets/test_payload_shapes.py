"""What Python sends to the views has the shapes that their payloads.ts files declare."""

import json
import subprocess

import msgspec
import pytest
from file_scenes import editor, put
from payment_study import ARMS, finished_study, paid_and_safe
from scenes import PROJECT, batches, refunds
from shop import EVERY_KIND, continuations, shop, shop_study
from views import APPROVE, Clicks, page_data

from agentnb import (
    Agent,
    Approve,
    Emit,
    EnvError,
    Event,
    Process,
    Reject,
    RunError,
    Store,
    pause_on,
    step,
)
from agentnb.examples import COMPLAINT, support_desk
from agentnb.models import Scripted, call
from agentnb.widgets import FoldLab, ReviewQueue, StoreTable, StudyView

TSC = PROJECT / "node_modules" / ".bin" / "tsc"
VIEWS = [
    "explorer",
    "fold_lab",
    "panel",
    "preview",
    "review_queue",
    "store_table",
    "study",
    "what_if",
]


def fill_with_varied_runs(store):
    """Edits, folds, a sub-agent, failures, long texts, events, and a turn with no times."""
    half = Approve({"order": 42, "amount": 40})
    support_desk(store=store).run(COMPLAINT).compare(half=half, no=Reject("Why? " * 500))

    def fetch(page: str):
        raise EnvError("The key has expired.")

    calls = [call("desk", task=COMPLAINT), call("fetch", page="x" * 5_000)]
    tools = [support_desk(gate=None).as_tool("desk", ""), fetch]
    Agent(batches(calls), tools, on_env_error="pause", store=store).run("go")
    with pytest.raises(RunError):
        Agent(Scripted([]), store=store).run("The script has no answer.")

    first = step("start", name="first")(lambda: Event("next"))
    second = step("next", name="second")(lambda: Emit(writes={"done": True}))
    Process([first, second], store=store).run()
    store.import_messages({"reward": 0.5, "messages": [{"role": "user", "content": "Bye."}]})


def examples(folder):
    """Yield real payloads, each with the TypeScript type that it should have."""
    store = Store()
    fill_with_varied_runs(store)
    yield page_data(store.to_html(folder / "store.html")), "explorer.SavedResponses"

    store.conversations[0].annotate(by="me", message=0, wrong=True)
    table = StoreTable(store, group="all", search="order", filters=[("calls", ">", 3)])
    yield page_data(table.to_html(folder / "table.html")), "store_table.SavedTable"

    clicks = Clicks(refunds().run("go"))
    yield clicks.pause, "panel.Pause"
    yield clicks.ask("check", clicks.filled(calls=[APPROVE]), ""), "panel.Checked"
    clicks.decide(calls=[APPROVE])
    yield clicks.ask("pause"), "panel.Pause"
    yield clicks.requests["clicks"](), "explorer.ClickRecord[]"

    changes = {"poem.txt": "line 30", "old": None, ".git/HEAD": ""}
    paused = editor(put(changes), gate=pause_on()).run("go")
    arms = paused.compare(yes=Approve(), no=Reject())
    paused.fork(state={"files": {}})
    for shown in arms, paused.conversation.store:
        yield page_data(shown.to_html(folder / "files.html")), "explorer.SavedResponses"
    clicks = Clicks(paused)
    work = clicks.ask("preview", clicks.filled(calls=[APPROVE]), "ticket")
    yield work.result(), "preview.PreviewSummary"

    clicks = Clicks(shop().run("Tea?"))
    yield clicks.ask("message", 1), "what_if.EditableMessage"
    yield clicks.ask("checkWhatIf", 0, {"text": "Cups?", "calls": []}, 3), "what_if.CheckedEditor"
    for shown in shop_study(EVERY_KIND).sample("tea", 0), continuations(["Yes." * 99, "No."], 4):
        yield page_data(shown.to_html(folder / "arms.html")), "explorer.SavedResponses"

    study = finished_study(arms=ARMS | {"broken": Reject("crash")})
    yield page_data(study.to_html(folder / "study.html")), "study.Report"
    yield StudyView(study)._requests()["open"](0, 0), "study.OpenedRepeat<explorer.InitialView>"
    with_metrics = finished_study(score=paid_and_safe)
    yield page_data(with_metrics.to_html(folder / "metrics.html")), "study.Report"

    queue = ReviewQueue([support_desk().run(COMPLAINT)], "P07")
    yield queue._requests()["next"](), "review_queue.Next"

    yield FoldLab()._scene(), "fold_lab.Scene"
    yield FoldLab({"n": 1}, [{"n": "text"}], reducer="add")._scene(), "fold_lab.Scene"


@pytest.mark.skipif(not TSC.exists(), reason="needs the TypeScript compiler: run `npm ci`")
def test_real_payloads_satisfy_their_declared_types(tmp_path):
    lines = []
    for view in VIEWS:
        module = PROJECT / "agentnb" / "widgets" / view / "payloads.ts"
        lines.append(f"import type * as {view} from {json.dumps(str(module))};")
    for payload, type_name in examples(tmp_path):
        literal = msgspec.json.format(msgspec.json.encode(payload)).decode()
        lines.append(f"({literal}) satisfies {type_name};")
    (tmp_path / "examples.ts").write_text("\n".join(lines), "utf-8")
    config = {"extends": str(PROJECT / "tsconfig.json"), "include": ["examples.ts"]}
    (tmp_path / "tsconfig.json").write_text(json.dumps(config))

    checked = subprocess.run([TSC, "--project", tmp_path], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
