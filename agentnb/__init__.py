"""Pause a tool-calling agent, fork it, decide each branch differently, and compare them."""

from typing import TYPE_CHECKING

import lazy_loader

from agentnb.api.agent import Agent
from agentnb.api.tools import tool
from agentnb.engine.context import Context
from agentnb.engine.failures import Backoff
from agentnb.engine.gates import pause_on
from agentnb.engine.tools.tool import Tool
from agentnb.records.decisions import Approve, Halt, Pause, Proceed, Reject, Reply, Resample, Retry
from agentnb.records.errors import (
    AgentnbError,
    AlreadyResumed,
    ConversationBusy,
    EnvError,
    FrozenError,
    ModelError,
    NoSuchConversation,
    ReplayMismatch,
    RunError,
    StoreError,
    StudyChanged,
    StudyExists,
    TransientError,
    UnheardEvent,
    UnstorableError,
    WriteConflict,
)
from agentnb.records.messages import Call, Message, Result, Usage
from agentnb.records.model import ChatRequest, Model
from agentnb.records.status import Status
from agentnb.state import codecs as codecs  # tells the store how to store arrays and DataFrames
from agentnb.state.slots import Slot

if TYPE_CHECKING:
    from agentnb import events, filters
    from agentnb.api.bridge import use_kernel_loop
    from agentnb.api.conversation import Conversation
    from agentnb.api.preview import Preview, PreviewedCall
    from agentnb.api.process import Process
    from agentnb.api.process_handle import ProcessHandle
    from agentnb.api.progress import show_progress
    from agentnb.api.run import Run, Waiting
    from agentnb.api.store import Store
    from agentnb.engine.human_input import ask_in_terminal, ask_user
    from agentnb.engine.middleware import (
        Filter,
        ToolRequest,
        TurnRequest,
        TurnResult,
        chat_filter,
        tool_filter,
        turn_filter,
    )
    from agentnb.experiments.arm import Arm
    from agentnb.experiments.comparison import Comparison
    from agentnb.experiments.exploration import Exploration
    from agentnb.experiments.studies.saved import SavedStudy
    from agentnb.experiments.studies.study import Study
    from agentnb.experiments.studies.task import Task
    from agentnb.process.signals import Ask, Emit, End, Event, Failure
    from agentnb.process.steps import step
    from agentnb.state.fold import fold

# These load on first use, which keeps `import agentnb` quick.
__getattr__, _, _ = lazy_loader.attach(
    __name__,
    submodules=["events", "filters"],
    submod_attrs={
        "api.bridge": ["use_kernel_loop"],
        "api.conversation": ["Conversation"],
        "api.preview": ["Preview", "PreviewedCall"],
        "api.process": ["Process"],
        "api.process_handle": ["ProcessHandle"],
        "api.progress": ["show_progress"],
        "api.run": ["Run", "Waiting"],
        "api.store": ["Store"],
        "engine.human_input": ["ask_in_terminal", "ask_user"],
        "engine.middleware": [
            "Filter",
            "ToolRequest",
            "TurnRequest",
            "TurnResult",
            "chat_filter",
            "tool_filter",
            "turn_filter",
        ],
        "experiments.arm": ["Arm"],
        "experiments.comparison": ["Comparison"],
        "experiments.exploration": ["Exploration"],
        "experiments.studies.saved": ["SavedStudy"],
        "experiments.studies.study": ["Study"],
        "experiments.studies.task": ["Task"],
        "process.signals": ["Ask", "Emit", "End", "Event", "Failure"],
        "process.steps": ["step"],
        "state.fold": ["fold"],
    },
)
__version__ = "0.1.0"

__all__ = [
    "Agent",
    "AgentnbError",
    "AlreadyResumed",
    "Approve",
    "Arm",
    "Ask",
    "Backoff",
    "Call",
    "ChatRequest",
    "Comparison",
    "Context",
    "Conversation",
    "ConversationBusy",
    "Emit",
    "End",
    "EnvError",
    "Event",
    "Exploration",
    "Failure",
    "Filter",
    "FrozenError",
    "Halt",
    "Message",
    "Model",
    "ModelError",
    "NoSuchConversation",
    "Pause",
    "Preview",
    "PreviewedCall",
    "Proceed",
    "Process",
    "ProcessHandle",
    "Reject",
    "ReplayMismatch",
    "Reply",
    "Resample",
    "Result",
    "Retry",
    "Run",
    "RunError",
    "SavedStudy",
    "Slot",
    "Status",
    "Store",
    "StoreError",
    "Study",
    "StudyChanged",
    "StudyExists",
    "Task",
    "Tool",
    "ToolRequest",
    "TransientError",
    "TurnRequest",
    "TurnResult",
    "UnheardEvent",
    "UnstorableError",
    "Usage",
    "Waiting",
    "WriteConflict",
    "ask_in_terminal",
    "ask_user",
    "chat_filter",
    "events",
    "filters",
    "fold",
    "pause_on",
    "show_progress",
    "step",
    "tool",
    "tool_filter",
    "turn_filter",
    "use_kernel_loop",
]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})  # so that Tab completion has the names not loaded yet
