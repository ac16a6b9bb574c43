"""Draw the pictures in docs/how-to/plots.md. Run it with the project's Python."""

import asyncio
from io import BytesIO
from pathlib import Path

import matplotlib
from matplotlib import pyplot
from PIL import Image

from agentnb import Approve, Reject
from agentnb.analysis.plots import plot_effects, plot_slots, plot_timeline, plot_tree
from agentnb.examples import COMPLAINT, refund_study, support_desk
from agentnb.examples.clerk import clerk
from agentnb.models import Scripted

IMAGES = Path(__file__).parents[1] / "docs" / "images"


async def slow_clerk(messages):
    """A scripted model answers at once, which would leave its requests no width."""
    await asyncio.sleep(0.04)
    return clerk(messages)


def save(ax, name):
    drawn = BytesIO()
    ax.figure.savefig(drawn, dpi=130)
    few_colours = Image.open(drawn).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    few_colours.save(IMAGES / f"plot-{name}.png", optimize=True)


def tradeoff_in_the_manual():
    """Run the examples in metrics.md as far as the one that draws the plot, and return the plot."""
    page = (IMAGES.parent / "how-to" / "metrics.md").read_text("utf-8")
    names = {}
    for block in page.split("```python\n")[1:]:
        example = block.split("```")[0]
        exec(example, names)
        if "plot_tradeoff(" in example:
            return pyplot.gca()
    raise LookupError("No example in metrics.md calls plot_tradeoff.")


def main():
    matplotlib.use("Agg")
    IMAGES.mkdir(exist_ok=True)
    paused = support_desk(model=Scripted(slow_clerk)).conversation("original").send(COMPLAINT)
    comparison = paused.compare(
        approve=Approve(),
        half=Approve(args={"order": 42, "amount": 40}),
        too_much=Approve(args={"order": 42, "amount": 500}),
        reject=Reject("Ask for a photo first."),
    )
    save(plot_timeline(comparison), "timeline")
    save(plot_slots(comparison, "refunded"), "slots")
    comparison["approve"].conversation.send("Thank you!")
    comparison["reject"].conversation.send("Here is the photo.")
    save(plot_tree(paused), "tree")
    save(plot_effects(refund_study().run(progress=False), versus="silent"), "effects")
    save(tradeoff_in_the_manual(), "tradeoff")


if __name__ == "__main__":
    main()
