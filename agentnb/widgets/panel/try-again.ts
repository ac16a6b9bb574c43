// A way to run a batch again, after one of its calls failed on the network or in its environment.

import type { Explorer } from "../explorer/part.ts";
import { button, pythonLine } from "../shared/controls.ts";
import { code, div, span } from "../shared/dom.ts";
import type { FailedBatch } from "./payloads.ts";

export function tryAgainRow(explorer: Explorer, id: string, batch: FailedBatch): HTMLElement {
  async function rewind(clicked: HTMLButtonElement): Promise<void> {
    clicked.disabled = true;
    await explorer
      .ask("rewind", id, batch.round)
      .then((pauseId) => explorer.select(pauseId), explorer.showError);
    clicked.disabled = false;
  }

  const title = "Fork to just before this batch, where its calls wait for your approval";
  const tryAgain = button("", "Try again…", rewind, { title });
  return div(
    "anb-try-again",
    div("anb-prose", code(batch.tools), " failed: ", span("anb-error", batch.error)),
    div("anb-bar anb-action", tryAgain, div("anb-action-line", pythonLine(batch.line))),
  );
}
