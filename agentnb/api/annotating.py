"""Annotating conversations: one by hand, or many with a judge."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from agentnb.api.internals import attached_config, branch_of, head_of
from agentnb.engine import threads
from agentnb.engine.concurrency import for_each
from agentnb.engine.interventions import message_number
from agentnb.records.checks import check_name, check_type
from agentnb.records.error_text import add_note
from agentnb.records.errors import UnstorableError
from agentnb.records.redaction.redactor import Redactor
from agentnb.records.redaction.search import keys_in_environment
from agentnb.records.values.packing import Packed, pack
from agentnb.store import annotations
from agentnb.store.annotations import Annotation, Present
from agentnb.store.moments import source_of
from agentnb.store.nodes import Node

if TYPE_CHECKING:
    from agentnb.api.conversation import Conversation

Judge = Callable[["Conversation"], Any]  # gives a dict of values by name

MAX_FAILURES_IN_A_ROW = 20  # past this, the cause is not in the conversations


def annotate(
    conversation: "Conversation", by: str, message: int | None, values: Mapping[str, Any]
) -> None:
    """Add some values to what an annotator says of a conversation, or of one of its messages."""
    check_annotator(by)
    if not values:
        raise ValueError('An annotation needs a value, as in annotate(by="me", wrong=True).')
    subject = head_of(conversation)
    if message is not None:
        message = message_number(subject, message)
        subject = source_of(subject, message)
    config = attached_config(conversation)
    redactor = config.redactor if config else Redactor(find=keys_in_environment)
    annotation = _annotation(by, message, subject, _packed(values, redactor))
    annotations.put(branch_of(conversation), annotation, keeps_other_values=True)


def check_annotator(by: str) -> None:
    """Raise unless this can be the `by` of an annotation."""
    check_type(by, str, "by= is the annotator's name")
    check_name(by, "annotator's name")


class Judging:
    """One pass of a judge over some conversations. Each answer is stored as soon as it comes."""

    def __init__(self, judge: Judge, by: str) -> None:
        check_annotator(by)
        if not callable(judge):
            raise TypeError(f"A judge is a function of a Conversation, not {judge!r:.100}.")
        self._judge = judge
        self._by = by
        self._redactor = Redactor(find=keys_in_environment)
        self._failures: list[Exception] = []
        self._failures_in_a_row = 0

    async def run(self, conversations: Sequence["Conversation"], concurrency: int) -> None:
        """Judge those that are not done. If any failed, raise the first failure at the end."""
        from agentnb.api.progress_bar import progress_bar  # tqdm is slow to import

        due = list(filter(self._is_due, conversations))
        with progress_bar(self._by, len(due), "conversation") as bar:

            async def judge_one(conversation: "Conversation") -> None:
                if self._failures_in_a_row < MAX_FAILURES_IN_A_ROW:
                    await self._try_to_judge(conversation)
                    bar.update()

            await for_each(due, judge_one, concurrency)
        if self._failures:
            error = self._redactor.mask_exception(self._failures[0])
            add_note(
                error,
                f"The judge failed on {len(self._failures):,} of {len(due):,} conversations. Its "
                "other answers are stored, and the same call again does only what is missing.",
            )
            raise error

    def _is_due(self, conversation: "Conversation") -> bool:
        head = head_of(conversation)
        if head.is_running:
            return False
        return not any(
            (old.by, old.message) == (self._by, None) and not Present(head).outdates(old)
            for old in annotations.annotations_of(branch_of(conversation))
        )

    async def _try_to_judge(self, conversation: "Conversation") -> None:
        head = head_of(conversation)
        try:
            values = await threads.call(self._judge, conversation)
            check_type(values, Mapping, 'A judge returns a dict, such as {"wrong": True}')
            packed = _packed(values, self._redactor)
        except Exception as error:
            add_note(error, f"In the judge, on conversation {conversation.label!r}.")
            self._failures.append(error)
            self._failures_in_a_row += 1
            return
        self._failures_in_a_row = 0
        annotation = _annotation(self._by, None, head, packed)
        annotations.put(branch_of(conversation), annotation, keeps_other_values=False)


def _annotation(by: str, message: int | None, of: Node, values: dict[str, Packed]) -> Annotation:
    return Annotation(str.__str__(by), message, values, time.time(), of.turn, of.id)


def _packed(values: Mapping[str, Any], redactor: Redactor) -> dict[str, Packed]:
    packed = {}
    for name, value in values.items():
        check_type(name, str, "An annotation's values have texts as their names")
        try:
            packed[check_name(name, "name of a value")] = redactor.mask(pack(value))
        except UnstorableError as error:
            raise UnstorableError(f"Cannot store the annotation {name!r}. {error}") from None
    return packed
