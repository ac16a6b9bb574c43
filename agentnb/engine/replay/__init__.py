"""Replay: playing a recorded history through an agent's tools, to rebuild its state.

- `recording.py` picks the entries of a history that are played again.
- `scheduler.py` feeds them to the loop, in the place of a model.
- `job.py` runs one call, and compares its result with the recorded one.
- `kept_drafts.py` checks the recorded edits of a call that does not run again.
- `samples.py` gives a study's sample its task, env and seed again.
- `guard.py` refuses to go on from an import whose state has not been rebuilt.
"""
