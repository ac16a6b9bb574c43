"""The kernel's clicks as one script, to be run after the notebook's own cells.

The script is written when it is asked for, so it uses the variables as they stand then.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from agentnb.analysis.subject import subject_of
from agentnb.api.conversation import Conversation
from agentnb.api.internals import branch_of
from agentnb.api.process_handle import ProcessHandle
from agentnb.api.run import Run
from agentnb.api.store import Store
from agentnb.experiments.comparison import Comparison
from agentnb.records.errors import RunError
from agentnb.widgets.explorer.names import Names, is_same_store, named_objects, notebook_variables
from agentnb.widgets.explorer.python_lines import Line, heading_for

OPENING_LENGTH = 40  # characters of a first message, by which a script checks what it has found


@dataclass(slots=True)
class Step:
    """One call that a click made.

    Attributes:
        start: What it acts on.
        line: Writes its Python.
        extra_names: Those of the view that was clicked.
        forks: The branches that it made, newest first, without those of a finished `resample`.
        handle: That of the process which it resumes in the background, if it does.
        noun: What its variable is named after, or None if nothing needs what it gives.
        outcome: What it gave or raised. It is None until then.
        is_unfinished: It was stopped, or raised anything but the failure of its turn.
    """

    start: Run | Conversation
    line: Line
    extra_names: Mapping[str, object]
    forks: list[Conversation] = field(default_factory=list)
    handle: ProcessHandle | None = None
    noun: str | None = "run"
    outcome: object = None
    is_unfinished: bool = False

    @property
    def conversation(self) -> Conversation:
        """The conversation that it acts on."""
        return self.start.conversation if isinstance(self.start, Run) else self.start

    @property
    def result(self) -> Run | Comparison | None:
        """What it gave, which for a turn that failed is the failed run."""
        given = self.outcome.run if isinstance(self.outcome, RunError) else self.outcome
        return given if isinstance(given, Run | Comparison) else None

    @property
    def runs(self) -> list[Run]:
        """The runs in its result."""
        if isinstance(self.result, Comparison):
            return list(self.result.values())
        return [] if self.result is None else [self.result]

    @property
    def branch_keys(self) -> set[int]:
        """The keys of all the branches that it made."""
        made = self.forks
        if isinstance(self.result, Comparison):
            made = [run.conversation for run in self.runs]
        return {branch_of(conversation).key for conversation in made}


_steps: list[Step] = []  # of all the views, since one can go on from another's fork


def add_step(step: Step) -> Step:
    _steps.append(step)
    return step


def click_script(x: Run | Conversation | Comparison | Store) -> str:
    """Return this kernel's clicks as a script, to run after the notebook's own cells.

    It has its own imports and no random ids, so it does the same under a new kernel.

    Args:
        x: Whose clicks to take, in whichever view: a store's, or those on a run's, a
            conversation's or a comparison's whole family.

    Examples:
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> from agentnb.widgets import click_script
        >>> paused = support_desk().run(COMPLAINT)
        >>> click_script(paused)  # nothing has been clicked yet
        ''
    """
    subject = subject_of(x)
    roots = {checkpoint.branch.root.key for checkpoint in subject.focus}
    return script_of(subject.store, None if subject.kind == "store" else roots)


def script_of(store: Store, roots: Collection[int] | None) -> str:
    """Return the script of the clicks in a store, or on the families with these roots' keys."""
    in_store = [step for step in list(_steps) if is_same_store(step.conversation.store, store)]
    wanted = [
        step for step in in_store if roots is None or branch_of(step.conversation).root.key in roots
    ]
    return _Script(in_store).write(wanted) if wanted else ""


class _Script(Names):
    """Names what a click made by the script's variable, and all else by the notebook's.

    What has to be looked up is looked up first of all, before a fork can shift its place.
    """

    def __init__(self, steps: Sequence[Step]) -> None:
        extra_names = {name: value for step in steps for name, value in step.extra_names.items()}
        variables = notebook_variables(extra_names)
        self._clicked_keys = {key for step in steps for key in step.branch_keys}
        self._clicked_runs = {run for step in steps for run in step.runs}
        from_cells = {
            name: value
            for name, value in named_objects(variables).items()
            if not self._is_from_click(value)
        }
        self._from_cells = Names(from_cells, self._clicked_keys)
        self._known = dict(from_cells)
        self._taken_names = set(variables)
        self._lookups: list[str] = []
        super().__init__(self._known, self._clicked_keys)

    def write(self, steps: Sequence[Step]) -> str:
        statements = []
        left_out_keys: set[int] = set()
        left_out_runs: set[Run] = set()
        for step in steps:
            lines = list(self._statement(step))
            key = branch_of(step.conversation).key
            follows_left_out = key in left_out_keys or step.start in left_out_runs
            if step.is_unfinished or follows_left_out:
                left_out_keys |= step.branch_keys
                left_out_runs.update(step.runs)
                why = "goes on from a click that was" if follows_left_out else "was"
                note = f"Left out, since it {why} stopped or refused:"
                lines = [f"# {line}" for line in [note, *lines]]
            statements += lines
        body = "\n\n".join(filter(None, ["\n".join(self._lookups), "\n".join(statements)]))
        return "\n".join([*heading_for(body, {}), "", body, ""]).lstrip()

    def conversation(self, conversation: Conversation) -> str:
        if name := self.variable_for(conversation):
            return name
        if branch_of(conversation).key in self._clicked_keys:
            return super().conversation(conversation)
        name = self._new_variable("chat")
        expression = self._from_cells.conversation(conversation)
        self._lookups.append(f"{name} = {expression}")
        if ".conversations[" in expression and conversation.messages:
            opening = conversation.messages[0].text[:OPENING_LENGTH]
            self._lookups.append(f"assert {name}.messages[0].text.startswith({opening!r})")
        self._known[name] = conversation
        return name

    def _statement(self, step: Step) -> Iterator[str]:
        call = step.line(self)
        if step.handle is not None:
            yield f"{self.handle(step.handle)}.wait()"
            if step.outcome is None:  # it still waits for events
                yield call
                return
            call += ".wait()"
        if step.noun is None:
            yield call
            return
        name = self._new_variable(step.noun)
        if isinstance(step.outcome, RunError):
            error = self._new_variable("error")
            yield from ["try:", f"    {name} = {call}"]
            yield from [f"except RunError as {error}:", f"    {name} = {error}.run"]
        else:
            yield f"{name} = {call}"
        self._known.update(named_objects({name: step.result}))
        if step.noun == "run":
            for depth, fork in enumerate(step.forks):
                self._known[f"{name}.conversation{'.parent' * depth}"] = fork

    def _is_from_click(self, value: object) -> bool:
        """Whether a variable holds what will not be there until the script has made it."""
        if isinstance(value, Run):
            return value in self._clicked_runs or self._is_from_click(value.conversation)
        return isinstance(value, Conversation) and branch_of(value).key in self._clicked_keys

    def _new_variable(self, noun: str) -> str:
        numbered = (f"{noun}_{number}" for number in count(1))
        name = next(name for name in numbered if name not in self._taken_names)
        self._taken_names.add(name)
        return name
