// The form after a failure or a crash. There is nothing to edit: the calls are run again, or not.

import { button, pythonLine } from "../shared/controls.ts";
import { div, setContent, span } from "../shared/dom.ts";
import { CallList } from "./call-list.ts";
import {
  type Form,
  type FormContext,
  forkOnlyNotice,
  readOnlyNotice,
  redefinedNotice,
  sendDecision,
} from "./form.ts";
import type { DecideOn, Pause, Recovery } from "./payloads.ts";

const TITLES: Record<string, string> = {
  environment: "Paused by a failure",
  interrupted: "Interrupted",
  error: "The turn failed",
};
const LABELS: Record<Recovery, string> = { retry: "Retry", proceed: "Proceed" };

/** How the conversation went on from a failure. */
function sequel({ answer }: Pause): string {
  if (answer === "retry") return "Retried here";
  return answer === "proceed" ? "Proceeded here" : "Left without a decision";
}

/** The buttons for one way to go on, here or on a fork, and their lines of Python. */
export function recoveryRow(context: FormContext, recovery: Recovery): HTMLElement {
  const { explorer, pause, draft } = context;
  const form = { recovery, receipts: draft.receipts };
  const isRetry = recovery === "retry";
  const isBlocked = isRetry && !draft.isAllShown;

  const line = div("anb-action-line");
  if (isBlocked) {
    setContent(line, span("anb-muted", "Retry needs every call to be shown in full."));
  } else {
    explorer
      .ask("check", pause.id, form, "")
      .then(({ fork, resume }) =>
        setContent(line, (pause.forkOnly ? [fork] : [resume, fork]).map(pythonLine)),
      )
      .catch(explorer.showError);
  }

  async function decide(on: DecideOn, clicked: HTMLButtonElement): Promise<void> {
    clicked.disabled = true;
    await sendDecision(context, form, "", on);
    clicked.disabled = false;
  }

  const label = LABELS[recovery];
  const isUsual = isRetry || pause.kind === "checkpoint";
  const here = button(isUsual ? "anb-primary" : "", label, (clicked) => decide("resume", clicked));
  here.disabled = isBlocked || Boolean(pause.forkOnly);
  const onFork = button("", `${label} on a new branch`, (clicked) => decide("fork", clicked));
  onFork.disabled = isBlocked;
  return div("anb-bar anb-action", here, onFork, line);
}

export function failureForm(context: FormContext): Form {
  const { explorer, pause, draft, buttonBox } = context;

  function drawButtons(): void {
    if (pause.readOnly) {
      setContent(buttonBox, readOnlyNotice(context));
      return;
    }
    const recoveries: Recovery[] = pause.kind === "error" ? ["retry"] : ["retry", "proceed"];
    const rows = recoveries.map((recovery) => recoveryRow(context, recovery));
    setContent(buttonBox, redefinedNotice(context), forkOnlyNotice(context), rows);
  }

  const callList = new CallList(explorer, pause, draft, drawButtons);
  drawButtons();
  // In the other cases, each call's card says how it failed.
  const needsReason = pause.kind === "error" || pause.count === 0;
  const heading = div(
    "anb-bar",
    span("anb-title", TITLES[pause.kind]),
    pause.taken && span("anb-title anb-decided", sequel(pause)),
    needsReason && span("anb-muted anb-prose", pause.reason),
  );
  return { content: [heading, callList.element, buttonBox] };
}
