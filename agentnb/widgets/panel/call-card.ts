// One call in the decision panel: its arguments, and the decision on it.

import { button, choice, type Option } from "../shared/controls.ts";
import { type Content, code, div, html, setContent, span } from "../shared/dom.ts";
import { plural } from "../shared/format.ts";
import { fieldEditor } from "./field.ts";
import type { Card, Decided, Decision, FilledCard } from "./payloads.ts";

export interface CardOptions {
  /** Is the call only shown, with nothing to edit or choose? */
  isLocked: boolean;
  isOneOfMany: boolean;
  onChange(): void;
  onShowWhole(): void;
}

export interface CallCard {
  element: HTMLElement;
  /** Show what the kernel found wrong with the decision, or with null that nothing is. */
  showProblem(problem: string | null): void;
}

/** A call that is cut can only be rejected or left waiting. */
function decisionOptions(call: Card, isOneOfMany: boolean): Option<Decision>[] {
  const disabled = call.cut !== undefined;
  const approve: Option<Decision> = { value: "approve", label: "Approve", disabled };
  const reply: Option<Decision> = { value: "reply", label: "Reply", disabled };
  const reject: Option<Decision> = { value: "reject", label: "Reject" };
  const options = call.asks ? [reply, reject] : [approve, reject, reply];
  if (isOneOfMany) options.push({ value: "pause", label: "Later" });
  return options;
}

/** The prompt in the text box, or "" for a decision that takes no text. */
function textPrompt(call: Card, decision: Decision): string {
  if (decision === "reject") return "Reason, which the model is told (optional)";
  if (decision !== "reply") return "";
  return call.asks ? "Your answer" : "The text that the model gets as the result";
}

function cutNotice({ cut }: Card, onShowWhole: () => void): Content {
  if (!cut) return null;
  const size = plural(cut.characters, "character");
  if (!cut.canShow) {
    const advice = "Read it in Python, and decide on it there.";
    return div("anb-unshown", `At ${size}, this call is too long to show. ${advice}`);
  }
  return div(
    "anb-bar anb-unshown",
    button("", `Show all ${size}`, onShowWhole),
    "This call is cut, and cannot run until all of it is shown.",
  );
}

const DECIDED_WORDS: Record<Decided["decision"], string> = {
  approve: "Approved",
  reject: "Rejected",
  reply: "Answered",
  pause: "Left waiting",
  resample: "Resampled",
  halt: "Halted",
};

/** What was decided. Unlike the fields below it, it does not change as the user tries others. */
function decidedNotice({ decision, text, edits, by }: Decided): HTMLElement {
  const edited = Object.keys(edits).join(", ");
  return div(
    "anb-decided anb-prose",
    span("anb-title", DECIDED_WORDS[decision]),
    edited && ` with an edit to ${edited}`,
    decision !== "pause" && text && `: ${text}`,
    by && span("anb-muted", ` · ${by}`),
  );
}

/** The arguments that a validation error names. It reads "amount: too big; address.zip: missing". */
function argumentsNamedIn(problem: string): string[] {
  return problem.split("; ").map((part) => part.split(/[:.]/)[0]);
}

/** Draw a call. The card changes `filled` in place, as the user edits and chooses. */
export function callCard(call: Card, filled: FilledCard, options: CardOptions): CallCard {
  const { isLocked, isOneOfMany, onChange, onShowWhole } = options;
  const editors = call.fields.map((field) => fieldEditor(field, filled.edits, onChange));
  const fields = html("fieldset", { class: "anb-fields" }, editors);
  const textBox = html("input", { type: "text", class: "anb-reason", value: filled.text });
  const problemLine = html("div", { class: "anb-error", role: "alert" });

  function showDecision(): void {
    const prompt = textPrompt(call, filled.decision);
    fields.disabled = isLocked || filled.decision !== "approve";
    textBox.hidden = isLocked || prompt === "";
    textBox.placeholder = prompt;
    textBox.ariaLabel = prompt;
  }

  function choose(decision: Decision): void {
    filled.decision = decision;
    showDecision();
    textBox.focus();
    onChange();
  }

  function showProblem(problem: string | null): void {
    setContent(problemLine, problem);
    const invalid = problem ? argumentsNamedIn(problem) : [];
    for (const input of fields.querySelectorAll<HTMLInputElement>("[name]")) {
      input.setAttribute("aria-invalid", String(invalid.includes(input.name)));
    }
  }

  textBox.addEventListener("input", () => {
    filled.text = textBox.value;
    onChange();
  });
  showDecision();

  const heading = div(
    "anb-bar",
    html("code", { class: "anb-title" }, call.name),
    html("span", { class: "anb-muted anb-about", title: call.about }, call.about),
    !isLocked && choice(decisionOptions(call, isOneOfMany), filled.decision, choose),
  );
  const warning = call.problem && `As it stands, the model gets an error: ${call.problem}`;
  const element = div(
    "anb-call",
    heading,
    call.decided && decidedNotice(call.decided),
    call.subject && div("anb-subject anb-prose", span("anb-muted", "About "), code(call.subject)),
    warning && div("anb-muted anb-prose", warning),
    fields,
    cutNotice(call, onShowWhole),
    call.failure && div("anb-error", call.failure),
    textBox,
    problemLine,
  );
  return { element, showProblem };
}
