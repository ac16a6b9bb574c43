"""Which sample of a study the running code belongs to."""

from contextvars import ContextVar

# Repeats of a study send identical requests and must get separate answers, so whatever keeps
# answers, such as a recording, keys them by this too. It is the same on every rerun.
current_sample: ContextVar[str | None] = ContextVar("current_sample", default=None)
