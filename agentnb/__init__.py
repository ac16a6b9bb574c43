"""Pause a tool-calling agent, fork it, decide each branch differently, and compare them."""

from agentnb import codecs as codecs  # tells the core how to store arrays and DataFrames
from agentnb.core import events
from agentnb.core.context import Context
from agentnb.core.decisions import Approve, Pause, Reject, Reply, pause_on
from agentnb.core.errors import (
    AgentnbError,
    AlreadyResumed,
    ConversationBusy,
    FrozenError,
    ModelError,
    NoSuchConversation,
    RunError,
    StoreError,
    UnstorableError,
    WriteConflict,
)
from agentnb.core.records import Call, ChatRequest, Message, Model, Result, Status, Usage
from agentnb.core.state import Slot, fold
from agentnb.core.tools.tool import Tool, tool
from agentnb.notebook.agent import Agent
from agentnb.notebook.bridge import use_kernel_loop
from agentnb.notebook.comparison import Comparison
from agentnb.notebook.conversation import Conversation
from agentnb.notebook.run import Run
from agentnb.notebook.store import Store
from agentnb.widgets.progress import show_progress

__version__ = "0.1.0"

__all__ = [
    "Agent",
    "AgentnbError",
    "AlreadyResumed",
    "Approve",
    "Call",
    "ChatRequest",
    "Comparison",
    "Context",
    "Conversation",
    "ConversationBusy",
    "FrozenError",
    "Message",
    "Model",
    "ModelError",
    "NoSuchConversation",
    "Pause",
    "Reject",
    "Reply",
    "Result",
    "Run",
    "RunError",
    "Slot",
    "Status",
    "Store",
    "StoreError",
    "Tool",
    "UnstorableError",
    "Usage",
    "WriteConflict",
    "events",
    "fold",
    "pause_on",
    "show_progress",
    "tool",
    "use_kernel_loop",
]
