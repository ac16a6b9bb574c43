"""Importing each log format, replaying an import, and exporting."""

import json
import operator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from agentnb import Slot, Store
from features import logs
from features.cases import FRAMES, VERBS, case
from features.scenes import agent_of, continued, total, turns_in

TURNS_IN_A_LOG = 10


def copies_of(write, kilobytes):
    """Return as many logs as fill so many kilobytes, as JSON."""
    log = json.dumps(write(TURNS_IN_A_LOG))
    return [log] * max(1, 1000 * kilobytes // len(log))


def n_results(conversation):
    return sum(message.outcome == "ok" for message in conversation.messages)


def timed_import(bench, path, n_logs, n_calls=TURNS_IN_A_LOG):
    store = Store("store.db")
    with bench.timed():
        imported = store.import_file(path)
    assert len(imported) == n_logs
    assert n_results(imported[-1]) == n_calls


def many_logs(n, bench, write):
    copies = copies_of(write, n)
    Path("runs.jsonl").write_text("\n".join(copies))
    timed_import(bench, "runs.jsonl", len(copies))


def long_log(n, bench, write):
    Path("run.json").write_text(json.dumps(write(n)))
    timed_import(bench, "run.json", 1, n_calls=n)


for name, write in logs.FORMATS.items():
    case(f"Import of n kB, {name}", 2000, write=write)(many_logs)
for name, write in logs.FORMATS.items():
    case(f"Import of one log of n calls, {name}", 500, write=write)(long_log)


@case("Import of n kB, as a folder of openai-chat", 2000)
def folder(n, bench):
    copies = copies_of(logs.openai_chat, n)
    Path("runs").mkdir()
    for number, log in enumerate(copies):
        Path("runs", f"{number}.json").write_text(log)
    timed_import(bench, "runs", len(copies))


@case("Import of n kB, zipped as Inspect's .eval", 2000)
def archive(n, bench):
    copies = copies_of(logs.inspect, n)
    with ZipFile("runs.eval", "w", ZIP_DEFLATED) as archive:
        archive.writestr("header.json", json.dumps({"eval": {"task": "t", "model": "m"}}))
        for number, log in enumerate(copies):
            archive.writestr(f"samples/{number}_epoch_1.json", log)
    timed_import(bench, "runs.eval", len(copies))


@case("frames.runs of n kB just imported", 2000, FRAMES)
def imported_runs(n, bench):
    copies = copies_of(logs.openai_chat, n)
    Path("runs.jsonl").write_text("\n".join(copies))
    store = Store("store.db")
    store.import_file("runs.jsonl")
    with bench.timed():
        runs = store.frames.runs
    assert len(runs) == TURNS_IN_A_LOG * len(copies)


def counting_agent():
    return agent_of(slots={"total": Slot(0, operator.add, scope="conversation")})


@case("Replay of an import of n calls", 500, VERBS)
def long_replay(n, bench):
    agent = counting_agent()
    imported = agent.store.import_messages(logs.openai_chat(n))
    with bench.timed():
        live = bench.do(imported, "replay", agent)
    assert total(live.last) == n


@case("Replay of n imports", 50, VERBS)
def many_replays(n, bench):
    agent = counting_agent()
    imports = [agent.store.import_messages(logs.openai_chat(TURNS_IN_A_LOG)) for _ in range(n)]
    with bench.timed():
        replays = [bench.do(imported, "replay", agent) for imported in imports]
    assert [total(live.last) for live in replays] == [TURNS_IN_A_LOG] * n


@case("to_messages at n messages", 1000)
def to_messages(n, bench):
    conversation = continued(n, agent_of()).conversation
    with bench.timed():
        messages = conversation.to_messages()
    assert len(messages) == len(conversation.messages)


@case("to_atif at n messages", 1000)
def to_atif(n, bench):
    conversation = continued(n, agent_of()).conversation
    with bench.timed():
        trajectory = conversation.to_atif()
    assert len(trajectory["steps"]) == 3 * (turns_in(n) + 1)
