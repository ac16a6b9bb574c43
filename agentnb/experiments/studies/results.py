"""StudyResults: what a store holds of one study, as the tables and the views read it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from agentnb.api.conversation import Conversation
from agentnb.api.internals import branch_of, checkpoint_of, log_of
from agentnb.api.run import Run
from agentnb.api.store import Store
from agentnb.engine.agent_config import AgentConfig
from agentnb.experiments.comparison import Comparison
from agentnb.experiments.studies.savings import RequestCounts, count_requests
from agentnb.experiments.studies.tool_errors import with_tool_errors
from agentnb.records.errors import NoSuchConversation
from agentnb.store.nodes import ROOT
from agentnb.store.reading.scopes import Scope, since
from agentnb.store.samples import Design, Sample, Samples, repeat_id_of


@dataclass(frozen=True)
class StudyResults:
    """A study's samples, and the runs that they stand for.

    Attributes:
        rows: Where they are saved. It is None for a Study that has not been run.
        config_of: Gives a sample's agent. A study that is only being read has none.
    """

    store: Store
    design: Design
    rows: Samples | None
    config_of: Callable[[Sample], AgentConfig | None] = lambda sample: None

    def all_samples(self) -> dict[tuple[str, int, str], Sample]:
        """By task, repeat and arm, those that the latest run left out of its design included."""
        return self.rows.all() if self.rows else {}

    def samples(self) -> list[Sample]:
        """Those of the design, by task, then repeat, then arm. Some may not have ended."""
        found = self.all_samples()
        places = product(self.design.tasks, range(self.design.repeats), self.design.arms)
        return [self._with_tool_errors(found[place]) for place in places if place in found]

    def run_of(self, sample: Sample) -> Run:
        """Where a sample ended."""
        branch = branch_of(self.store.conversation(sample.conversation or ""))
        conversation = Conversation(self.store, branch, self.config_of(sample))
        return Run(conversation, log_of(self.store).node(sample.node, branch))

    def branches_of(self, repeat: Sequence[Sample]) -> Comparison | Run | None:
        """Where one repeat's samples ended, or None if they left no run."""
        found = [sample for sample in repeat if sample.conversation]
        if not found:
            return None
        runs = {sample.arm: self.run_of(sample) for sample in found}
        forked = [sample for sample in found if sample.paused or sample.fork]
        if forked:
            first = min(forked, key=lambda sample: sample.own_agent)
            return Comparison(self._fork_of(first, runs[first.arm]), runs)
        first_run = runs[found[0].arm]
        return first_run if len(set(runs.values())) == 1 else Comparison(first_run, runs)

    def scopes(self, samples: Sequence[Sample]) -> list[tuple[Sample, Scope]]:
        """Return each sample that left a run, with its whole episode."""
        found = []
        for sample in samples:
            if sample.conversation:
                with suppress(NoSuchConversation):  # the first release let a sample be pruned
                    branch, end = checkpoint_of(self.run_of(sample))
                    found.append((sample, since(branch, ROOT, end)))
        return found

    def request_counts(self) -> RequestCounts:
        """Count the model requests that its samples took, and those that sharing saved."""
        return count_requests(self.scopes(self.samples()))

    def _fork_of(self, sample: Sample, end: Run) -> Run:
        """Return the run at which a sample left its trunk."""
        own = branch_of(end.conversation)
        fork_id = sample.fork or own.base.id
        trunk = end.conversation.parent or end.conversation
        repeat_id = repeat_id_of(self.design.id_prefix, sample.task, sample.repeat)
        while trunk.parent and trunk.id.startswith(f"{repeat_id}/"):  # such as a shared branch
            trunk = trunk.parent
        return Run(trunk, log_of(self.store).node(fork_id, branch_of(trunk)))

    def _with_tool_errors(self, sample: Sample) -> Sample:
        """Format 1 did not count them, so they are read from the log."""
        if sample.tool_errors is None and sample.conversation:
            with suppress(NoSuchConversation):  # pruned
                return with_tool_errors(sample, self.run_of(sample))
        return sample
