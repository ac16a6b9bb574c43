"""The virtual shell: bash, simulated in this process by the `bashkit` package.

sandbox.py      runs one command
interpreter.py  bashkit's interpreter, with its limits raised
disk.py         an in-memory file system that holds a snapshot, and is used again
"""
