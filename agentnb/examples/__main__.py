"""Run the support desk to its pause, fork it three ways, and print the comparison."""

from agentnb import Approve, Reject
from agentnb.examples import COMPLAINT, support_desk

paused = support_desk().run(COMPLAINT)
comparison = paused.compare(
    approve=Approve(),
    half=Approve(args={"order": 42, "amount": 40}),
    reject=Reject("Ask for a photo first."),
)
print(f"Customer: {COMPLAINT}", comparison, sep="\n\n", end="\n\n")
columns = ["branch", "status", "rounds", "calls", "state.refunded"]
print(comparison.frames.runs[columns].to_string(index=False))
