// One waiting call. Unlike in the decision panel, nothing is chosen at first: a default would sway
// the participant.

import { fieldEditor } from "../panel/field.ts";
import { choice } from "../shared/controls.ts";
import { div, html, setContent, span } from "../shared/dom.ts";
import type { Answer, Choice, WaitingCall } from "./payloads.ts";

const LABELS: Record<Choice, string> = {
  approve: "Approve",
  edit: "Edit",
  reject: "Reject",
  reply: "Reply",
  resample: "Ask the agent again",
  halt: "Stop the agent",
};

/** The prompt in the text box, for the choices that take a text. */
const PROMPTS: Partial<Record<Choice, string>> = {
  reject: "Reason, which the agent is told (optional)",
  reply: "What the agent gets as the answer",
  halt: "Reason (optional)",
};

export class Card {
  readonly element: HTMLElement;
  readonly answer: Answer = { choice: null, text: "", edits: Object.create(null) };
  private readonly fields = html("fieldset", { class: "anb-fields" });
  private readonly textBox = html("input", { type: "text", class: "anb-reason" });
  private readonly problemLine = html("div", { class: "anb-error", role: "alert" });

  constructor(
    private readonly call: WaitingCall,
    private readonly onChoose: () => void,
  ) {
    const options = call.choices.map((value) => ({ value, label: LABELS[value] }));
    const buttons = choice<Choice | "">(options, "", (value) => this.choose(value as Choice));
    this.textBox.addEventListener("input", () => {
      this.answer.text = this.textBox.value;
    });
    this.element = div(
      "anb-call",
      div(
        "anb-bar",
        html("code", { class: "anb-title" }, call.name),
        span("anb-muted", call.about),
      ),
      this.fields,
      buttons,
      this.textBox,
      this.problemLine,
    );
    this.showChoice();
  }

  showProblem(problem: string | null): void {
    setContent(this.problemLine, problem);
  }

  private choose(chosen: Choice): void {
    this.answer.choice = chosen;
    this.showChoice();
    this.showProblem(null);
    this.textBox.focus();
    this.onChoose();
  }

  /** Edits are shown only under "Edit", so that the fields always hold what would run. */
  private showChoice(): void {
    const { answer, call, textBox } = this;
    const isEditing = answer.choice === "edit";
    const edits = isEditing ? answer.edits : Object.create(null);
    const editors = call.fields.map((field) =>
      fieldEditor(field, edits, () => this.showProblem(null)),
    );
    setContent(this.fields, editors);
    this.fields.disabled = !isEditing;
    const prompt = (answer.choice && PROMPTS[answer.choice]) ?? "";
    textBox.hidden = prompt === "";
    textBox.placeholder = prompt;
    textBox.ariaLabel = prompt;
  }
}
