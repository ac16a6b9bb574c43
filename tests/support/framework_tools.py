"""Running one tool of another framework in an agent."""

from agentnb import Agent
from agentnb.models import Scripted, call


def agent_calling(tool, args=None, **options):
    """An agent whose model calls its one tool once, and then answers."""
    [name] = [each.name for each in Agent(Scripted([]), [tool], **options).tools]
    return Agent(Scripted([call(name, **(args or {})), "Done."]), [tool], **options)


def result_of(tool, args=None, **options):
    """The outcome and the text of one call."""
    message = agent_calling(tool, args, **options).run("Go.").messages[2]
    return message.outcome, message.text
