// What the panel's forms share.

import type { Explorer } from "../explorer/part.ts";
import { type Content, code, div } from "../shared/dom.ts";
import type { Draft } from "./draft.ts";
import type { DecideOn, FilledForm, Pause } from "./payloads.ts";

/** What a form is drawn from. */
export interface FormContext {
  explorer: Explorer;
  pause: Pause;
  draft: Draft;
  /** Where the buttons that decide go. The panel disables it for a moment when it appears. */
  buttonBox: HTMLFieldSetElement;
}

export interface Form {
  content: Content;
  /** Have the kernel check the form again, since a label that was free may have been taken. */
  recheck?(): void;
}

/** Send a decision, and give whether the kernel took it. */
export async function sendDecision(
  { explorer, pause }: FormContext,
  form: FilledForm,
  label: string,
  on: DecideOn,
): Promise<boolean> {
  try {
    const runningId = await explorer.ask("decide", pause.id, form, label, on);
    if (on === "resume") explorer.select(runningId);
    return true;
  } catch (error) {
    explorer.showError(error);
    explorer.refresh({ storeChanged: true }); // the panel may have been out of date
    return false;
  }
}

/** Why the pause is read-only, unless the whole view is and says so already. */
export function readOnlyNotice({ explorer, pause }: FormContext): Content {
  return !explorer.setup.readOnly && div("anb-muted anb-why", pause.readOnly);
}

/** A warning that the agent still has the old code of a tool that has been defined anew. */
export function redefinedNotice({ pause }: FormContext): Content {
  if (pause.redefined.length === 0) return null;
  return div(
    "anb-unshown anb-prose anb-redefined",
    code(pause.redefined.join(", ")),
    " has been redefined, but this agent still runs the old code. To run the new code, make the ",
    "agent again and show ",
    code("agentnb.widgets.Explorer(run, agent=agent)"),
    ".",
  );
}

/** Why "Resume" is disabled, if it is. */
export function forkOnlyNotice({ pause }: FormContext): Content {
  return pause.forkOnly && div("anb-muted anb-why", pause.forkOnly);
}
