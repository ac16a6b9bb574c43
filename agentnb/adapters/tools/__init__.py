"""The tools of other agent frameworks, as the kit's own.

recognition.py    which framework an object belongs to, found without importing any
adapter.py        what every adapter does: make a `Tool`, run a call, report a failure
arguments.py      the framework's schema, and the check of a call against it
supplies.py       what a framework's context is filled from
langchain.py, langgraph.py, pydantic_ai.py, openai_agents.py
                  one framework each, imported only when one of its objects is passed
"""
