"""Replay: playing a recorded history through an agent's tools, to rebuild its state.

- `recording.py` picks the entries of a history that are played again.
- `scheduler.py` feeds them to the loop, in the place of a model.
- `job.py` runs one call, and compares its result with the recorded one.
- `guard.py` refuses to go on from an import whose state has not been rebuilt.
"""
