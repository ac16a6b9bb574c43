"""The frames, and search."""

from features.cases import FRAMES, case
from features.scenes import agent_of, append, approve_all, fan, reopened, store_of

CALLS_IN_A_RUN = 20
ROWS_FOR_A_RUN = {
    "calls": 20,
    "batches": 5,
    "writes": 20,
    "decisions": 20,
    "messages": 27,
    "requests": 6,
    "runs": 1,
}


def frame(n, bench, name):
    agent = agent_of(rounds=5, width=4, gate=approve_all)
    n_runs = max(1, n // CALLS_IN_A_RUN)
    for _ in range(n_runs):
        agent.run("Go.")
    with bench.timed():
        found = getattr(agent.store.frames, name)
    assert len(found) == n_runs * ROWS_FOR_A_RUN[name]


for name in ROWS_FOR_A_RUN:
    case(f"frames.{name} over n calls", 10_000, FRAMES, name=name)(frame)


@case("frames.writes of a list slot of n rounds", 500, FRAMES)
def list_writes(n, bench):
    run = agent_of(append, n).run("Go.")
    with bench.timed():
        writes = run.frames.writes
    assert len(writes) == n


@case("Cold frames.runs of n branches", 1000, FRAMES)
def cold_runs(n, bench):
    store = reopened(fan(n).origin.conversation.store)
    with bench.timed():
        runs = store.frames.runs
    assert sum(runs.status == "completed") == n


@case("Cold search of n conversations", 1000, FRAMES, is_cold=True)
@case("Second search of n conversations", 1000, FRAMES, is_cold=False)
def search(n, bench, is_cold):
    store = store_of(n)
    if not is_cold:
        store.search("run 0.")
    with bench.timed():
        hits = store.search("RUN 1.")
    assert len(hits) == 20
