"""The virtual shell: bash, simulated in this process by the `bashkit` package.

sandbox.py      runs one command
interpreter.py  bashkit's interpreter, with its limits raised, and fresh for each command
mends.py        shell functions that make `mv` and `mkdir` refuse what real ones do
analysis.py     what can be told of a command before it runs
disk.py         an interpreter's in-memory files, which hold a snapshot and are used again
"""
