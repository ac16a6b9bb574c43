"""Processes: steps that pass events, run in supersteps on the core's batch, fold and log."""
