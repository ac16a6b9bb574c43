"""Forks, going back to a message, and reading branches from a file."""

from agentnb import Approve, Proceed, Store
from features.cases import VERBS, case
from features.scenes import agent_of, append, continued, fan, pausing_agent, total, turns_in


@case("100 forks and resumes at n messages", 1000, VERBS)
def forks(n, bench):
    paused = continued(n, pausing_agent())
    with bench.timed():
        runs = [bench.do(paused.fork(), "resume", Approve()) for _ in range(100)]
    assert sum(map(total, runs)) == 100


def chain(n, bench):
    conversation = agent_of().conversation()
    for _ in range(n):
        conversation = conversation.fork()
        bench.do(conversation, "send", "Go.")
    return conversation


@case("Chain of forks, n deep", 200, VERBS)
def deep_chain(n, bench):
    with bench.timed():
        conversation = chain(n, bench)
    assert len(conversation.ancestry) == n


def prompt_numbers(n_messages):
    """Return the numbers of 100 of the user's messages, spread over a history."""
    return [4 * (turns_in(n_messages) * step // 100) for step in range(100)]


def long_conversation(n_messages):
    conversation = agent_of().conversation()
    for _ in range(turns_in(n_messages)):
        conversation.send("Go.")
    return conversation


@case("100 times at() in n messages", 1000)
def at(n, bench):
    conversation = long_conversation(n)
    numbers = prompt_numbers(n)
    with bench.timed():
        runs = [conversation.at(number + 1) for number in numbers]
    assert len(runs[-1].conversation.messages) == numbers[-1] + 1


@case("100 times edit() in n messages, each resumed", 1000, VERBS)
def edit(n, bench):
    conversation = long_conversation(n)
    with bench.timed():
        for number in prompt_numbers(n):
            run = bench.do(conversation.edit(number + 2, "Edited."), "resume", Proceed())
    assert [message.text for message in run.messages[-2:]] == ["Edited.", "Done."]


@case("100 times edit() in a turn of n messages", 1000)
def edit_in_one_turn(n, bench):
    rounds = n // 2
    conversation = agent_of(rounds=rounds).run("Go.").conversation
    with bench.timed():
        for step in range(100):
            run = conversation.edit(2 + 2 * (rounds * step // 100), "Edited.")
    assert run.messages[-1].text == "Edited."


@case("100 rewinds in a turn of n rounds", 200)
def rewind(n, bench):
    run = agent_of(rounds=n).run("Go.")
    rounds = [n * step // 100 for step in range(100)]
    with bench.timed():
        pauses = [run.rewind(round) for round in rounds]
    assert list(map(total, pauses)) == rounds


@case("save, and prune, n branches", 500)
def prune(n, bench):
    arms = fan(n)
    store = arms.origin.conversation.store
    with bench.timed():
        store.save("copy.db")
        for run in arms.values():
            run.conversation.prune()
    assert len(store.conversations) == 1


@case("Cold read of a chain of forks, n deep", 200)
def cold_chain(n, bench):
    conversation = chain(n, bench)
    conversation.store.save("cold.db")
    with bench.timed():
        messages = list(Store("cold.db").conversation(conversation.id).messages)
    assert len(messages) == 4 * n


@case("Cold read of one branch among n", 1000)
def cold_branch(n, bench):
    conversation = fan(n)["1"].conversation
    conversation.store.save("cold.db")
    with bench.timed():
        messages = list(Store("cold.db").conversation(conversation.id).messages)
    assert len(messages) == 4


@case("Cold read of a list slot of n rounds", 500)
def cold_list(n, bench):
    conversation = agent_of(append, n).run("Go.").conversation
    conversation.store.save("cold.db")
    with bench.timed():
        items = Store("cold.db").conversation(conversation.id).last.state["items"]
    assert len(items) == n
