// The form at an approval: edit and decide each call, preview, then resume or try it on a fork.

import type { PreviewBox } from "../preview/preview.ts";
import { button, pythonLine } from "../shared/controls.ts";
import { type Content, div, html, setContent, span } from "../shared/dom.ts";
import { batchChoice } from "./batch-choice.ts";
import { CallList } from "./call-list.ts";
import {
  type Form,
  type FormContext,
  forkOnlyNotice,
  readOnlyNotice,
  redefinedNotice,
  sendDecision,
} from "./form.ts";
import type { Checked, DecideOn, Pause } from "./payloads.ts";

const CHECK_DELAY_MS = 120; // after the last key

function title({ taken, answer }: Pause): string {
  if (!taken) return "Waiting for a decision";
  return answer ? "Decided here" : "Left without a decision";
}

export class ApprovalForm implements Form {
  readonly content: Content;
  private readonly callList: CallList;
  private readonly pythonLines = div("");
  private readonly labelBox = html("input", {
    type: "text",
    class: "anb-label-input",
    "aria-label": "Label of the new branch",
  });
  private readonly forkButton = button(
    "anb-primary",
    "Try on a new branch",
    () => this.decide("fork"),
    {
      title: "The pause keeps waiting",
    },
  );
  private readonly previewButton = button("", "Preview", () => this.preview.start(), {
    title: "Run the calls on a throwaway snapshot, and show what they do",
    hidden: true,
  });
  private readonly resumeButton = button("", "Resume", () => this.decide("resume"), {
    title: "Take the pause in this conversation",
  });
  private checkTimer: number | undefined;
  private checkCount = 0;
  private isSending = false;
  private isValid = true;

  constructor(
    private readonly context: FormContext,
    private readonly preview: PreviewBox,
  ) {
    const { explorer, pause, draft, buttonBox } = context;
    this.callList = new CallList(explorer, pause, draft, () => this.recheck());
    const heading = div(
      "anb-bar",
      span("anb-title", title(pause)),
      span("anb-muted anb-prose", pause.reason),
      this.callList.shortcuts,
    );
    if (pause.readOnly) {
      this.content = [heading, this.callList.element, readOnlyNotice(context)];
      return;
    }
    const fork = [this.forkButton, span("anb-muted", "as"), this.labelBox];
    const resume = span("anb-push", this.resumeButton);
    setContent(buttonBox, div("anb-bar anb-buttons", fork, this.previewButton, resume));
    const mode = batchChoice(pause, draft, () => this.callList.redrawCards());
    const controls = [
      mode,
      redefinedNotice(context),
      forkOnlyNotice(context),
      buttonBox,
      this.pythonLines,
    ];
    this.content = [heading, this.callList.element, controls, preview.element];
    this.labelBox.addEventListener("input", () => this.recheck());
    this.enableButtons();
    this.check();
  }

  recheck(): void {
    if (this.context.pause.readOnly) return;
    this.preview.markIfStale();
    this.enableButtons();
    clearTimeout(this.checkTimer);
    this.checkTimer = setTimeout(() => this.check(), CHECK_DELAY_MS);
  }

  /** Have the kernel validate the form. Only the response to the latest check is shown. */
  private check(): void {
    const { explorer, pause, draft } = this.context;
    this.checkCount += 1;
    const checkNumber = this.checkCount;
    explorer
      .ask("check", pause.id, draft.toForm(), this.labelBox.value)
      .then((checked) => {
        if (checkNumber === this.checkCount) this.showChecked(checked);
      })
      .catch(explorer.showError);
  }

  private showChecked({ problems, label, fork, resume, preview }: Checked): void {
    const { pause, draft } = this.context;
    this.isValid = !problems.some(Boolean);
    this.callList.showProblems(problems);
    this.labelBox.placeholder = label;
    if (this.isValid) this.previewButton.hidden = preview === null;
    const lines = [fork, preview, pause.forkOnly ? null : resume].filter((line) => line !== null);
    setContent(this.pythonLines, this.isValid && draft.decidesAny && lines.map(pythonLine));
    this.enableButtons();
  }

  private enableButtons(): void {
    const { pause, draft } = this.context;
    const canDecide = !this.isSending && this.isValid && draft.decidesAny;
    this.forkButton.disabled = !canDecide;
    this.previewButton.disabled = !canDecide;
    this.resumeButton.disabled = !canDecide || Boolean(pause.forkOnly);
  }

  private async decide(on: DecideOn): Promise<void> {
    this.isSending = true;
    this.enableButtons();
    const form = this.context.draft.toForm();
    const wasTaken = await sendDecision(this.context, form, this.labelBox.value, on);
    if (wasTaken) this.labelBox.value = "";
    if (wasTaken && on === "resume") this.preview.close();
    this.isSending = false;
    this.recheck();
  }
}
