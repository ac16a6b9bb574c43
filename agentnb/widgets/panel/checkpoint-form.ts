// The form at a checkpoint, where no call waits: ask the model once, or many times on forks.

import { button, countBox, pythonLine } from "../shared/controls.ts";
import { div, setContent, span } from "../shared/dom.ts";
import { errorMessage } from "../shared/kernel.ts";
import { recoveryRow } from "./failure-form.ts";
import { type Form, type FormContext, forkOnlyNotice, readOnlyNotice } from "./form.ts";

function resampleRow({ explorer, pause }: FormContext): HTMLElement {
  const line = div("anb-action-line");
  const count = countBox(check);
  const resample = button("", "Resample", start, { title: "Each continuation gets a new branch" });

  async function check(): Promise<void> {
    try {
      setContent(line, pythonLine(await explorer.ask("checkResample", pause.id, count.value())));
      resample.disabled = false;
    } catch (error) {
      setContent(line, span("anb-error", errorMessage(error)));
      resample.disabled = true;
    }
  }

  function start(): void {
    explorer
      .ask("resample", pause.id, count.value())
      .then((id) => explorer.showIn("compare", id))
      .catch(explorer.showError);
  }

  check();
  return div("anb-bar anb-action", resample, count.element, line);
}

export function checkpointForm(context: FormContext): Form {
  const { pause, buttonBox } = context;
  const heading = div(
    "anb-bar",
    span("anb-title", pause.taken ? "Went on from a checkpoint" : "Waiting at a checkpoint"),
    span("anb-muted anb-prose", pause.reason),
  );
  if (pause.readOnly) return { content: [heading, readOnlyNotice(context)] };
  setContent(buttonBox, recoveryRow(context, "proceed"), resampleRow(context));
  return { content: [heading, forkOnlyNotice(context), buttonBox] };
}
