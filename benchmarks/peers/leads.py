"""The goals of the engine comparison, and agentnb's lead over the best peer in each case."""

from typing import NamedTuple

SLEEP_MS = 50  # what the tools of w2 sleep. Its lead is on the time above that.

# By workload, a word of the case's name, and unit. The first match wins.
GOALS = {
    ("w1", "async", "ms/round"): 10.0,
    ("w1", "sync", "ms/round"): 5.0,
    ("w2", "", "ms"): 4.0,
    ("w3", "10000", "ms"): 100.0,
    ("w3", "messages", "ms"): 10.0,
    ("w3", "", "bytes"): 1.0,
    ("w4", "1000", "ms/branch"): 80.0,
    ("w4", "", "ms/branch"): 15.0,
    ("w4", "", "bytes/branch"): 3.0,
    ("w5", "", "ms"): 5.0,
}


class Lead(NamedTuple):
    """How many times agentnb's figure a peer's is, and how many it should be."""

    times: float
    goal: float | None

    @property
    def short(self) -> bool:
        return self.goal is not None and self.times < self.goal

    def cells(self) -> str:
        """Return the last two cells of a table's row."""
        goal = "" if self.goal is None else f"{self.goal:g}x"
        if self.short:
            goal += ", **short**"
        return f"{self.times:.1f}x | {goal}"


def goal_of(case: str, unit: str) -> float | None:
    for (workload, word, its_unit), goal in GOALS.items():
        if case.startswith(workload) and word in case and unit == its_unit:
            return goal
    return None


def lead_of(case: str, unit: str, ours: float, theirs: float) -> Lead:
    floor = SLEEP_MS if case.startswith("w2") else 0
    return Lead((theirs - floor) / max(ours - floor, 0.01), goal_of(case, unit))


def print_leads(rows: list[dict]) -> bool:
    """Print a table of the rows of `engine.results`. Return whether all ran and met their goals."""
    errors = [row for row in rows if "error" in row]
    medians: dict[tuple[str, str], dict[str, float]] = {}
    for row in rows:
        if "error" not in row and goal_of(row["case"], row["unit"]):
            medians.setdefault((row["case"], row["unit"]), {})[row["peer"]] = row["median"]

    print("| Case | Unit | agentnb | Best peer | Which | Lead | Goal |")
    print("|---|---|--:|--:|---|--:|--:|")
    leads = []
    for (case, unit), peers in medians.items():
        ours = peers.pop("agentnb", None)
        if ours is None or not peers:
            continue
        best = min(peers, key=peers.__getitem__)
        lead = lead_of(case, unit, ours, peers[best])
        leads.append(lead)
        print(f"| {case} | {unit} | {ours:,.2f} | {peers[best]:,.2f} | {best} | {lead.cells()} |")

    short = sum(lead.short for lead in leads)
    print(f"\n{len(leads)} judged, {short} short of the goal, {len(errors)} failed.")
    for row in errors:
        print(f"- {row['case']}, {row['peer']}: {row['error']}")
    return bool(leads) and not short and not errors
