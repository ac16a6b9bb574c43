"""Slots, and the fold that turns a batch's writes into the next state.

A write goes this way:

1. A tool reads the *snapshot*, which is the state as its batch began. It builds a new value, or
   edits a *draft* in place (drafts.py).
2. The write is captured as a *patch*, its difference from the snapshot (diffing.py, patches.py),
   and any key in it is masked (masking.py). The patch of a DataFrame or an object is a *revision*
   of its packed tree (revising.py, revisions.py).
3. When every call has ended, the writes are folded in call order (fold.py). Several calls' drafts
   of one slot are merged (merging.py), and a write that only adds needs no reducer (additions.py).
4. The log keeps a `FoldStep` for each write, so the state reads back with no reducer run.

A slot that holds a folder goes the same way, with a value and a patch of its own (files/).
"""
