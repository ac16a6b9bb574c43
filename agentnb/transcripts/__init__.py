"""Runs that were recorded elsewhere, into the log and out of it.

    a file ──▶ documents ──▶ transcripts ──▶ entries of the log
         files.py    formats/       assembling.py

A *document* is the JSON that a format's reader takes: a record, or a list of messages or of lines.
`transcript.py` has the one form that every reader gives, and `importing.py` joins the steps.
"""
