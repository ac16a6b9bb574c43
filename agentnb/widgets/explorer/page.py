"""An explorer as a saved page, which holds the response to every request that it could make."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from agentnb.analysis.subject import subject_of
from agentnb.experiments.comparison import Comparison
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.decisions import verdicts_in
from agentnb.widgets.compare.payloads import MAX_ARMS
from agentnb.widgets.explorer.reader import ALL_PARTS, Reader
from agentnb.widgets.panel.panel import Panel, has_panel
from agentnb.widgets.plain.as_it_stands import explorer_forms
from agentnb.widgets.shared.markup import StaticForms
from agentnb.widgets.shared.page import render_page
from agentnb.widgets.shared.payloads import Json

READ_ONLY = "Read-only: this is a saved page, with no agent to run."

# A comparison's tree has only its arms, so the forks made in its views are known only to those.
_comparison_of: "WeakKeyDictionary[Reader, Comparison]" = WeakKeyDictionary()


class Screen(NamedTuple):
    """What the user has chosen in an explorer. None stands for what it opens with."""

    point: str | None = None  # the id of the selected checkpoint
    parts: Sequence[str] = ALL_PARTS
    picked: Sequence[str] | None = None
    tab: str | None = None
    layout: str | None = None


AS_OPENED = Screen()


def note_view_of(shown: object, reader: Reader) -> None:
    """Remember what a live view shows, so that `write_page` can add the forks made in it."""
    if isinstance(shown, Comparison):
        _comparison_of[reader] = shown


def write_page(shown: object, path: Path) -> Path:
    """Save the view of a Run, a Conversation, a Comparison or a Store, and return the path."""
    reader = Reader(subject_of(shown))
    for live, comparison in list(_comparison_of.items()):
        if comparison is shown:
            _copy_additions(live, reader)
    path.write_bytes(explorer_page(path.stem, reader))
    return path


def explorer_page(title: str, reader: Reader, screen: Screen = AS_OPENED) -> bytes:
    plain_html = static_forms(reader, title, screen).html
    return render_page(title, "explorer-page", saved_responses(reader, screen), plain_html)


def static_forms(reader: Reader, text: str, screen: Screen) -> StaticForms:
    """Return an explorer's static copy, given the repr of its subject."""
    selected = reader.checkpoint(screen.point) if screen.point else None
    if selected == reader.initial_selection() or not (selected and selected.node.is_stop):
        selected = None
    return explorer_forms(reader.subject, text, reader.added(), selected)


def saved_responses(live: Reader, screen: Screen = AS_OPENED) -> Json:
    """Return `SavedResponses` of payloads.ts."""
    reader = Reader(live.subject)  # which has sent nothing that the page does not need
    _copy_additions(live, reader)
    tree = reader.tree()
    selected = live.checkpoint(screen.point) if screen.point else reader.initial_selection()
    setup: Json = reader.setup(screen.parts) | {"tab": screen.tab, "layout": screen.layout}
    if screen.picked is not None:
        setup["picked"] = [reader.register(live.checkpoint(id)) for id in screen.picked]
    checkpoints = {row.id: reader.checkpoint(row.id) for row in tree if row.id}
    if selected:
        checkpoints[reader.register(selected)] = selected

    turns = _saved_turns(reader, checkpoints.values())
    calls = {
        round_key: [reader.call(round_key, position) for position in range(call_count)]
        for round_key, (_, call_count) in reader.payloads.rounds.items()
    }
    pauses = {
        id: _saved_pause(checkpoint, reader.subject.end_of(checkpoint.branch))
        for id, checkpoint in checkpoints.items()
        if has_panel(checkpoint)
    }
    groups = _saved_groups(reader, checkpoints)
    compared = dict.fromkeys([*groups.values(), " ".join(setup["picked"])])
    group_numbers = {ids: number for number, ids in enumerate(compared)}
    origins = {id: origin for id in checkpoints if (origin := reader.origin_of_many(id))}
    distributions = {id: reader.distribution(id) for id in set(origins.values())}
    return {
        "setup": setup | {"readOnly": READ_ONLY, "saved": True},
        "point": selected.id if selected else "",
        "tree": tree,
        "turns": turns,
        "calls": calls,
        "pauses": pauses,
        "groups": {id: group_numbers[ids] for id, ids in groups.items()},
        "comparisons": [_saved_comparison(reader, ids.split()) for ids in compared],
        "origins": origins,
        "distributions": distributions,
        "texts": reader.payloads.texts,
    }


def _copy_additions(source: Reader, target: Reader) -> None:
    for checkpoint in source.added():
        target.add_to_tree(checkpoint)


def _saved_groups(reader: Reader, ids: Iterable[str]) -> dict[str, str]:
    """Return the ids of each checkpoint's group, with spaces between. A fork's is listed once."""
    by_fork: dict[int | None, str] = {}
    groups = {}
    for id in ids:
        fork = reader.fork_near(id)
        if fork is None or fork not in by_fork:
            by_fork[fork] = " ".join(reader.group(id))
        groups[id] = by_fork[fork]
    return groups


def _saved_comparison(reader: Reader, ids: Sequence[str]) -> Json:
    pages = [reader.compare(ids, position) for position in range(0, len(ids), MAX_ARMS)]
    return {"ids": ids, "pages": pages}


def _saved_turns(reader: Reader, checkpoints: Iterable[Checkpoint]) -> dict[str, list[Json]]:
    """Return the turn of each checkpoint, and every turn before it."""
    turns = {}
    seen = set()
    for checkpoint in checkpoints:
        may_differ = bool(checkpoint.branch.attributions)  # from the same turns on other branches
        for end in chain([checkpoint], checkpoint.earlier_turns()):
            visit = end.id if may_differ else _turn_key(end)
            if visit in seen:
                break
            seen.add(visit)
            key = _turn_key(end)
            if key not in turns:
                turns[key] = reader.turns(reader.register(end), 1)
    return turns


def _turn_key(end: Checkpoint) -> str:
    """A finished turn is saved by its node, so that what branches share is in the file once.

    But an arm has its own `by` and `data` in the decisions that it shared, and so its own copy.
    """
    own = end.branch.attributions
    verdicts = verdicts_in(end.node.since(end.node.before_turn)) if own else ()
    has_own_part = any(verdict.key in own for verdict in verdicts)
    return end.id if end.is_running or has_own_part else str(end.node.id)


def _saved_pause(checkpoint: Checkpoint, end: Checkpoint | None) -> Json:
    """Return a panel, the calls past its first page, and the whole of each call that is cut."""
    panel = Panel(None, checkpoint, end)
    first_page = panel.describe()
    later_cards = panel.cards(len(first_page["calls"]))
    cards = [*first_page["calls"], *later_cards]
    whole = {index: panel.whole_card(index) for index, card in enumerate(cards) if "cut" in card}
    return {"first": first_page | {"readOnly": READ_ONLY}, "more": later_cards, "whole": whole}
