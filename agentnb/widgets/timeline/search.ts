// The search box, and the buttons that step through the messages that it finds.

import { button } from "../shared/controls.ts";
import { consume, html, span } from "../shared/dom.ts";
import { formatCount } from "../shared/format.ts";

const TYPING_PAUSE = 200; // milliseconds

export class SearchBox {
  readonly input = html("input", {
    type: "search",
    placeholder: "Find",
    "aria-label": "Find in this conversation",
  });
  private readonly tally = html("span", { class: "anb-muted anb-tally", role: "status" });
  private readonly steps = span(
    "anb-choice",
    button("", "↑", () => this.onStep(-1), { "aria-label": "Previous hit" }),
    button("", "↓", () => this.onStep(1), { "aria-label": "Next hit" }),
  );
  readonly element = span("anb-bar anb-find", this.input, this.steps, this.tally);
  private timer: number | undefined;

  constructor(
    onSearch: () => void,
    private readonly onStep: (step: 1 | -1) => void,
  ) {
    const search = () => {
      this.timer = undefined;
      onSearch();
    };
    this.input.addEventListener("input", () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(search, TYPING_PAUSE);
    });
    this.input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      consume(event);
      if (this.timer === undefined) onStep(event.shiftKey ? -1 : 1);
    });
  }

  /** Say how many messages were found, and which of them the cursor is on. */
  show(hits: number[], cursor: number | null): void {
    const index = cursor === null ? -1 : hits.indexOf(cursor);
    const found = hits.length === 1 ? "1 message" : `${formatCount(hits.length)} messages`;
    this.tally.textContent = index < 0 ? found : `${formatCount(index + 1)} of ${found}`;
    this.tally.hidden = this.input.value === "";
    this.steps.hidden = hits.length === 0;
  }
}
