"""Runs a turn: ask for a batch of calls, gate them, map them over one snapshot, fold their writes.

Start at `loop.py`, which has those four steps. Each of them has a file:

    ask   scheduler.py   where a batch comes from; `model_scheduler.py` is an agent's answer
    gate  gating.py      a verdict on each call; `pauses.py` takes a person's decisions
    map   mapping.py     the calls run together; `tool_job.py` is one of them
    fold  folding.py     their writes are folded in call order, and the batch closes

A batch's *barrier* is the moment at which all its calls have ended. Only then are their writes
folded, and their results shown to the model. The exception is `serial_fold.py`, in which the map
and the fold take turns, call by call.

The loop keeps no state of its own. It looks at the newest node of the log to see which step is
due, so a new turn, a resume, a retry and a fork are all the same code. `turns.py` starts it.
`interventions.py` checks the forks that go back to a message, edit one, or change the state.
`replay/` has the loop run a recorded history again.
"""
