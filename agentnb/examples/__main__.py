"""Run the support desk to its pause, fork it three ways, and print the comparison."""

from agentnb import Approve, Reject
from agentnb.examples import COMPLAINT, support_desk

paused = support_desk().run(COMPLAINT)
comparison = paused.compare(
    approve=Approve(),
    half=Approve(args={"order": 42, "amount": 40}),
    reject=Reject("Ask for a photo first."),
)
print(f"A customer says: {COMPLAINT}")
print("The agent asks to refund, and we copy (fork) the conversation there to try three decisions.")
print("Each decision is called an arm. The state is the shop's records, which the tools change.\n")
print(comparison, end="\n\n")
columns = ["branch", "status", "state.refunded"]
print(comparison.frames.runs[columns].to_string(index=False))
