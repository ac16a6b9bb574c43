import pytest


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    """The frameworks would send traces to their makers if the developer's shell said so."""
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")
