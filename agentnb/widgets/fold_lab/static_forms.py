"""The fold lab without a kernel: as text, and as plain HTML."""

from agentnb.store.reading import words
from agentnb.widgets.fold_lab.picture import Cell, LabLane, Picture
from agentnb.widgets.shared.markup import StaticForms, code, prose, section, table

_MODE_TITLES = {"shared": "Shared mutable state", "fold": "Snapshot and fold"}


def picture_forms(picture: Picture, slot: str, mode: str, order: str) -> StaticForms:
    summary = (
        f"{_MODE_TITLES[mode]}: {words.line(slot)} goes from {picture.start} to {picture.result} "
        f"when the calls finish in the order {', '.join(order)}."
    )
    effects = {f"{lane.call} {lane.name}".strip(): _effect(lane) for lane in picture.lanes}
    tallies = {_MODE_TITLES[each]: _tally(cells) for each, cells in picture.strip.items()}

    lines = [f"Fold lab. {summary}"]
    lines += [f"  {call}: {effect}" for call, effect in effects.items()]
    lines.append("Over every completion order:")
    lines += [f"  {title}: {tally}" for title, tally in tallies.items()]
    lines.append(picture.python)

    tables = _table(effects, ["Call", "Effect"]) + _table(tallies, ["Mode", "Over every order"])
    html = section(f"<b>Fold lab.</b> {prose(summary)}", f"{tables}<p>{code(picture.python)}</p>")
    return StaticForms("\n".join(lines), html)


def _effect(lane: LabLane) -> str:
    if lane.error:
        return f"the reducer raises {lane.error}"
    if not lane.write:
        return "fails, and writes nothing" if lane.failed else "no write"
    if not lane.after:
        return f"{lane.write} is not folded"
    effect = f"{lane.formula} → {lane.after}" if lane.formula else lane.after
    return f"{effect} (overwritten)" if lane.overwritten else effect


def _tally(cells: list[Cell]) -> str:
    """Return such as "350 in 2 orders; 80 in 4 orders"."""
    order_counts: dict[tuple[int, str], int] = {}
    for cell in cells:
        outcome = (cell.answer, f"{cell.value} (a reducer raised)" if cell.raised else cell.value)
        order_counts[outcome] = order_counts.get(outcome, 0) + len(cell.orders)
    return "; ".join(
        f"{value} in {words.count(count, 'order')}" for (_, value), count in order_counts.items()
    )


def _table(texts: dict[str, str], headings: list[str]) -> str:
    return table([[prose(name), code(text)] for name, text in texts.items()], headings)
