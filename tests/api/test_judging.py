"""Search, annotations, judges, and agreement between them."""

import math
import threading

import numpy as np
import pandas as pd
import pytest
from scenes import PATIENCE, refunds

from agentnb import Approve, NoSuchConversation, Reject, Store, Study, UnstorableError
from agentnb.analysis import agreement
from agentnb.store import annotations


def chats(store, *texts):
    return [store.import_messages([{"role": "user", "content": t}], t or None) for t in texts]


def test_search_gives_the_rows_of_messages_that_contain_plain_text():
    agent = refunds()
    agent.run("Straße (a.b)").compare(yes=Approve(), no=Reject("Not 100%"))
    messages = agent.store.frames.messages
    for text in "STRASSE", "(a.b)", "100%", "REFUNDED", "a.c", "":
        wanted = messages[[text.casefold() in each.casefold() for each in messages.text]]
        pd.testing.assert_frame_equal(agent.store.search(text), wanted.reset_index(drop=True))
    assert len(agent.store.search("STRASSE")) == 1


def test_a_label_finds_its_conversation_unless_several_have_it():
    store = Store()
    one, *_ = chats(store, "one", "two", "two")
    assert store.conversation("one") == one
    with pytest.raises(NoSuchConversation, match="2 conversations have the label 'two'"):
        store.conversation("two")
    named = refunds(store=store).conversation("one")
    assert store.conversation("one") == named


def test_an_annotator_has_one_row_for_each_thing_and_nothing_moves(path):
    paused = refunds(store=path).run("go")
    chat = paused.conversation
    chat.annotate(by="me", message=-1, wrong=True, note="Too much.")
    chat.annotate(by="me", message=1, wrong=False, note=None, turn=np.int64(3))
    chat.annotate(by="you", tags=["a"])
    table = Store(path).frames.annotations
    assert (list(table.by), table.message[0], table.message.isna()[1]) == (["me", "you"], 1, True)
    assert (table.wrong[0], table["value.turn"][0], table.tags[1]) == (False, 3, ["a"])
    assert ("note" in table, chat.fork().frames.annotations.empty) == (False, True)
    assert paused.resume(Approve()).status == "completed"
    chat.annotate(by="you", tags=None)
    assert list(chat.frames.annotations.by) == ["me"]


def test_an_annotation_is_outdated_when_what_it_is_about_changes():
    chat = refunds(gate=None).conversation()
    chat.send("one"), chat.send("two")
    for message in 0, 4, None:
        chat.annotate(by="me", message=message, seen=True)
    assert list(chat.last.frames.annotations.message.fillna(-1)) == [4, -1]
    chat.rollback(1).send("other")
    assert list(chat.frames.annotations.outdated) == [False, True, True]
    chat.annotate(by="me", message=4, wrong=True)
    row = chat.frames.annotations.iloc[1]
    assert (row.outdated, row.wrong, pd.isna(row.seen)) == (False, True, True)


@pytest.mark.parametrize(
    ("arguments", "error", "why"),
    [
        ({"by": "me"}, ValueError, "needs a value"),
        ({"by": None, "a": 1}, TypeError, "annotator's name"),
        ({"by": "me", "message": 1, "a": 1}, ValueError, "no message 1"),
        ({"by": "me", "a": object()}, UnstorableError, "the annotation 'a'"),
    ],
)
def test_a_bad_annotation_is_refused(arguments, error, why):
    [chat] = chats(Store(), "hi")
    with pytest.raises(error, match=why):
        chat.annotate(**arguments)


def test_annotations_mask_keys_and_go_with_their_conversation(monkeypatch):
    monkeypatch.setenv("MAPS_API_KEY", "Zq81hTT0a7Pw3LxxV92kd")
    [chat] = chats(Store(), "hi")
    chat.annotate(by="me", note="It leaked Zq81hTT0a7Pw3LxxV92kd")
    assert chat.frames.annotations.note[0] == "It leaked [redacted]"
    chat.prune()
    assert chat.store.frames.annotations.empty


def test_a_studys_samples_can_be_annotated():
    study = Study(refunds(), ["go"], {"yes": Approve(), "no": Reject()}, repeats=1).run()
    study.sample("0", 0)["no"].conversation.annotate(by="me", task="mine")
    row = study.frames.annotations.iloc[0]
    assert (row.task, row.arm, row["value.task"]) == ("0", "no", "mine")


def test_a_judge_runs_concurrently_and_skips_what_is_done():
    agent = refunds(gate=None)
    all_started = threading.Barrier(3, timeout=PATIENCE)
    first, *_ = [agent.run(text).conversation for text in "abc"]

    def judge(chat):
        all_started.wait()
        return {"n": len(chat.messages)}

    assert list(agent.store.annotate(judge, by="j").n) == [4, 4, 4]
    first.send("more")
    seen = []

    async def again(chat):
        seen.append(chat.id)
        return {"n": len(chat.messages)}

    assert (list(agent.store.annotate(again, by="j").n), seen) == ([8, 4, 4], [first.id])
    assert len(agent.store.annotate(again, by="k", conversations=[first, first])) == 1


def test_a_judges_failure_loses_no_other_answer():
    store = Store()
    chats(store, "1", "x", "3")
    with pytest.raises(ValueError, match="invalid literal") as raised:
        store.annotate(lambda chat: {"n": int(chat.label)}, by="j", concurrency=1)
    assert "failed on 1 of 3" in " ".join(raised.value.__notes__)
    assert list(store.frames.annotations.n) == [1, 3]
    assert list(store.annotate(lambda chat: {"n": 0}, by="j").n) == [1, 0, 3]


def test_a_judge_that_always_fails_is_given_up_on():
    store = Store()
    chats(store, *[""] * 50)
    asked = []
    with pytest.raises(TypeError, match="returns a dict"):
        store.annotate(asked.append, by="j", concurrency=1)
    assert len(asked) == 20


def rated(first, second):
    rows = [
        {"conversation": str(n), "message": None, "by": by, "outdated": False, "answer": answer}
        for by, answers in [("a", first), ("b", second)]
        for n, answer in enumerate(answers)
    ]
    return pd.DataFrame(rows)


def test_kappa_is_the_one_worked_out_by_hand():
    # 20 both yes, 5 and 10 apart, 15 both no: observed 0.7, and 0.5 by chance.
    first = ["y"] * 25 + ["n"] * 25
    second = ["y"] * 20 + ["n"] * 5 + ["y"] * 10 + ["n"] * 15
    found = agreement(rated([*first, "y", "y"], [*second, None]), "a", "b")
    assert found[3:] == pytest.approx((0.7, 0.5, 50, 2))
    assert found.kappa == pytest.approx(0.4)
    assert (found.low, found.high) == pytest.approx((0.14, 0.62), abs=0.03)


def test_full_agreement_on_few_items_is_not_certain():
    found = agreement(rated("yynn", "yynn"), "a", "b")
    assert (found.kappa, found.high, found.low < 0.2) == (1, 1, True)
    assert math.isnan(agreement(rated("yy", "yy"), "a", "b").kappa)


def test_reviewers_agree_by_the_pause_that_they_each_forked():
    agent = refunds()
    for mine, yours in [(Approve, Approve), (Reject, Reject), (Approve, Reject), (Reject, Reject)]:
        agent.run("go").compare(a=mine(by="a"), b=yours(by="b"))
    found = agreement(agent.store.frames.decisions, "a", "b")
    assert (found.kappa, found.n) == (0.5, 4)


@pytest.mark.parametrize(
    ("frame", "why"),
    [
        (rated("y", ""), "No row has the by 'b'"),
        (rated("y", [None, "y"]), "no item in common"),
        (rated("y", "y").assign(other=1), "with on="),
        (rated(range(60), range(60)), "Group them first"),
        (pd.concat([rated("y", "y"), rated("n", "y")]), "gave both 'y' and 'n'"),
    ],
)
def test_agreement_says_why_it_cannot_be_measured(frame, why):
    with pytest.raises(ValueError, match=why):
        agreement(frame, "a", "b")


def test_an_annotation_reads_only_its_own_row_among_those_of_a_conversation(monkeypatch):
    chat = Store().import_messages([{"role": "user", "content": "Hi."}] * 200)
    for number in range(200):
        chat.annotate(by="me", message=number, old=True)
    decoded = []
    decode = annotations._decode
    monkeypatch.setattr(annotations, "_decode", lambda body: decoded.append(body) or decode(body))
    chat.annotate(by="me", message=150, new=True)
    assert len(decoded) == 1
    table = chat.store.frames.annotations
    assert len(table) == 200
    assert table.dropna(subset="new")[["message", "old"]].to_numpy().tolist() == [[150, True]]
