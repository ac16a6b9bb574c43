"""Each part of the explorer as a widget of its own."""

from agentnb.widgets.explorer.widget import Explorer


class BranchTree(Explorer):
    """A tree with a node wherever a turn paused or ended, joined by what was said or decided.

    It shows a run's whole family, a comparison's arms, or a store. A click on a node sets
    `selected`. It takes the same arguments as `Explorer`.

    Examples:
        Make a timeline follow the clicks in a tree:

        >>> import ipywidgets, traitlets
        >>> from agentnb import Approve, Reject
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> from agentnb.widgets import BranchTree, Timeline
        >>> comparison = support_desk().run(COMPLAINT).compare(yes=Approve(), no=Reject())
        >>> tree = BranchTree(comparison)
        >>> timeline = Timeline(comparison)
        >>> link = traitlets.link((tree, "selected"), (timeline, "selected"))
        >>> both = ipywidgets.HBox([tree, timeline])  # end a cell with `both` to show them
        >>> tree.selected = comparison["no"]
        >>> timeline.selected.conversation.label
        'no'
    """

    parts = ("tree",)


class Timeline(Explorer):
    """The conversation up to the selected run, round by round, on a time axis.

    A click on a call opens its arguments, result and writes. "What if?" opens an editor, which
    forks at a message. It takes the same arguments as `Explorer`.

    Examples:
        >>> from agentnb import Approve
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> from agentnb.widgets import Timeline
        >>> paused = support_desk().run(COMPLAINT)
        >>> timeline = Timeline(paused)  # end a cell with `timeline` to show it
        >>> timeline.selected = paused.resume(Approve())  # it now shows the turn to its end
        >>> timeline.selected.status
        'completed'
    """

    parts = ("timeline",)


class DecisionPanel(Explorer):
    """The calls that wait at the selected pause, and the buttons that decide them.

    "Try on a new branch" leaves the pause waiting, and "Resume" takes it. The panel shows the line
    of Python that each button stands for. It takes the same arguments as `Explorer`.

    Examples:
        Decide on a pause that is in a store:

        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> from agentnb.widgets import DecisionPanel
        >>> agent = support_desk()
        >>> paused = agent.run(COMPLAINT)
        >>> panel = DecisionPanel(agent.store, agent=agent)  # end a cell with `panel` to show it
        >>> [call.name for call in panel.selected.pause.calls]
        ['refund']
    """

    parts = ("panel",)


class Compare(Explorer):
    """Branches side by side from their fork: their steps, answers, times and states.

    It shows a comparison's arms, a list of runs, or the branches at the fork nearest to a run. A
    click on a branch's name sets `selected`. It takes the same arguments as `Explorer`.

    Examples:
        Compare any runs of one store:

        >>> from agentnb import Approve, Reject
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> from agentnb.widgets import Compare
        >>> paused = support_desk().run(COMPLAINT)
        >>> approved = paused.fork("yes").resume(Approve())
        >>> rejected = paused.fork("no").resume(Reject())
        >>> view = Compare([approved, rejected])  # end a cell with `view` to show it
        >>> view.selected == approved
        True
    """

    parts = ("compare",)
