"""The model objects of other agent frameworks, as models of the kit.

Where to look:

    model.py         What the adapters share: the course of one request
    langchain/       One adapter for each framework. It is imported, and its framework with it,
    pydantic_ai.py   only when one of that framework's objects is given as a model.
    agents_sdk.py

    history.py       A history, ready to be put in any framework's messages
    settings.py      A model's settings as plain data, for its identity
    failures.py      The exceptions of providers' clients, as ModelError
    connections.py   A model's HTTP clients, on several event loops and in other processes

The adapters of tools and the readers of logs use these too:

    loaded.py        A library's classes, found without importing it
    contents.py      A tool's result as text
"""
