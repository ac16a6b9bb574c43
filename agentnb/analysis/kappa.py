"""How well two reviewers or judges agree, by Cohen's kappa."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agentnb.analysis.intervals import LEVEL
from agentnb.records.checks import check_type
from agentnb.records.hints import hint

MAX_CATEGORIES = 50  # more than this are measurements or free text
_DRAWS = 4000


class Agreement(NamedTuple):
    """How well two raters agree on the items that both of them rated.

    Attributes:
        kappa: Cohen's kappa: 1 if they always agree, and 0 if no more than by chance. It is NaN if
            both gave one and the same answer every time.
        low: The lower bound of its 95% interval.
        high: The upper bound.
        observed: The share of items on which they agree.
        expected: The share on which they would by chance, each answering as often as they did.
        n: How many items both rated.
        n_dropped: How many more only one of them rated.
    """

    kappa: float
    low: float
    high: float
    observed: float
    expected: float
    n: int
    n_dropped: int

    def __repr__(self) -> str:
        shown = (f"{name}={value:.4g}" for name, value in self._asdict().items())
        return f"Agreement({', '.join(shown)})"


def agreement(frame: pd.DataFrame, one: str, other: str, on: str | None = None) -> Agreement:
    """Measure how well two reviewers or judges agree, by Cohen's kappa.

    In `frames.annotations` an item is a conversation or a message, and outdated rows are left out.
    In `frames.decisions` it is a call at one pause, on whichever fork each of them decided it.

    Args:
        frame: `frames.annotations` or `frames.decisions`, or some of their rows.
        one: A rater: an annotation's `by`, or a decision's `reviewer`.
        other: The other rater.
        on: The column with their answers, which are taken as unordered categories. By default it
            is `decision`, or the annotations' only value.

    Examples:
        >>> from agentnb import Store
        >>> from agentnb.analysis import agreement
        >>> store = Store()
        >>> for mine, yours in [(True, True), (False, False), (False, False), (True, False)]:
        ...     chat = store.import_messages([{"role": "user", "content": "Hi."}])
        ...     chat.annotate(by="me", wrong=mine)
        ...     chat.annotate(by="you", wrong=yours)
        >>> agreement(store.frames.annotations, "me", "you").kappa
        0.5
    """
    check_type(frame, pd.DataFrame, "agreement takes frames.annotations or frames.decisions")
    if one == other:
        raise ValueError(f"Agreement is between two raters, and both are {one!r}.")
    ratings = _Ratings.of(frame)
    column = ratings.answer_column(on, [one, other])
    first = ratings.answers_of(one, column)
    second = ratings.answers_of(other, column)
    shared = [item for item in first if item in second]
    if not shared:
        raise ValueError(f"{one!r} and {other!r} have given {column!r} on no item in common.")
    counts = _cross_table([first[item] for item in shared], [second[item] for item in shared])
    observed, expected = _agreement_rates(counts)
    low, high = _interval(counts)
    kappa = math.nan if len(counts) == 1 else float(_kappa(counts))
    n_dropped = len(first) + len(second) - 2 * len(shared)
    return Agreement(kappa, low, high, float(observed), float(expected), len(shared), n_dropped)


class _Ratings(NamedTuple):
    """A frame, with the columns that say who rated what."""

    frame: pd.DataFrame
    rater: str
    item: list[str]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "_Ratings":
        if {"reviewer", "batch", "position"} <= set(frame.columns):
            decided = frame[frame["batch"].notna() & (frame["decision"] != "pause")]
            return cls(decided, "reviewer", ["batch", "position"])
        if {"by", "conversation", "message", "outdated"} <= set(frame.columns):
            return cls(frame[~frame["outdated"]], "by", ["conversation", "message"])
        raise ValueError(
            "agreement takes frames.annotations or frames.decisions, with all their columns, and "
            f"this frame has {list(frame.columns)!r:.200}."
        )

    def answer_column(self, on: str | None, raters: list[str]) -> str:
        known = self.frame[self.rater].dropna().unique()
        for rater in raters:
            if rater not in known:
                raise ValueError(f"No row has the {self.rater} {rater!r}. {hint(rater, known)}")
        if on is not None:
            if on not in self.frame:
                raise ValueError(f"There is no column {on!r}. {hint(on, self.frame.columns)}")
            return on
        if self.rater == "reviewer":
            return "decision"
        values = self.frame[self.frame["by"].isin(raters)].loc[:, "outdated":].iloc[:, 1:]
        names = list(values.dropna(axis=1, how="all").columns)
        if len(names) != 1:
            raise ValueError(f"Say which value to compare, with on=. {hint('', names)}")
        return str(names[0])

    def answers_of(self, rater: str, column: str) -> dict[tuple[Any, ...], Any]:
        """Return one rater's answer on each item. Raise if they gave an item two."""
        own = self.frame[(self.frame[self.rater] == rater) & self.frame[column].notna()]
        answers: dict[tuple[Any, ...], Any] = {}
        items = own[self.item].astype("string").fillna("").itertuples(index=False, name=None)
        for item, answer in zip(items, own[column], strict=True):
            if not pd.api.types.is_scalar(answer):
                raise ValueError(f"Kappa compares categories, and {column!r} has {answer!r:.100}.")
            if answers.setdefault(item, answer) != answer:
                raise ValueError(
                    f"{rater!r} gave both {answers[item]!r} and {answer!r} on the item {item}. "
                    "Pass only the rows that should count."
                )
        return answers


def _cross_table(first: list[Any], second: list[Any]) -> NDArray[np.float64]:
    """Count the items for each pair of answers."""
    codes, categories = pd.factorize(np.array(first + second, dtype=object))
    if len(categories) > MAX_CATEGORIES:
        raise ValueError(
            f"Kappa compares categories, and these answers have {len(categories):,} different "
            "values. Group them first, as with a threshold."
        )
    counts = np.zeros((len(categories), len(categories)))
    np.add.at(counts, (codes[: len(first)], codes[len(first) :]), 1)
    return counts


def _agreement_rates(tables: NDArray[np.float64]) -> tuple[Any, Any]:
    """Return the observed and the chance agreement of a table, or of each in a stack."""
    shares = tables / tables.sum(axis=(-2, -1), keepdims=True)
    observed = np.trace(shares, axis1=-2, axis2=-1)
    expected = (shares.sum(axis=-1) * shares.sum(axis=-2)).sum(axis=-1)
    return observed, expected


def _kappa(tables: NDArray[np.float64]) -> Any:
    observed, expected = _agreement_rates(tables)
    return (observed - expected) / (1 - expected)


def _interval(counts: NDArray[np.float64]) -> tuple[float, float]:
    """Return kappa's Bayesian interval, which has a width even if the raters always agreed.

    The prior adds 1/k to each cell of a table of k categories. For two, that is Jeffreys's prior.
    """
    size = len(counts)
    if size == 1:
        return math.nan, math.nan
    draws = np.random.default_rng(0).gamma(counts + 1 / size, size=(_DRAWS, size, size))
    low, high = np.quantile(_kappa(draws), [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    estimate = float(_kappa(counts))
    return min(float(low), estimate), max(float(high), estimate)
