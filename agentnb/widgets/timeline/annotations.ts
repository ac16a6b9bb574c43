// Showing annotations, and the form in which one is typed.

import type { Explorer } from "../explorer/part.ts";
import { button, linkButton, pythonLine } from "../shared/controls.ts";
import { code, consume, div, html, setContent, span } from "../shared/dom.ts";
import { errorMessage } from "../shared/kernel.ts";
import type { Annotation } from "./payloads.ts";

const NAME_KEY = "agentnb.annotator"; // in the browser's storage, which every view shares

function rememberedName(): string | null {
  try {
    return localStorage.getItem(NAME_KEY);
  } catch {
    return null; // the browser forbids storage, as it may in a frame
  }
}

function rememberName(name: string): void {
  try {
    localStorage.setItem(NAME_KEY, name);
  } catch {
    // The form's own box still has it.
  }
}

export function annotationRow({ by, values, isOutdated }: Annotation): HTMLElement {
  const listed = values.map(([name, value]) => code(`${name}=${value}`));
  const outdated = isOutdated && span("anb-muted", "(the conversation has gone on since)");
  return div("anb-bar anb-annotation", span("anb-annotator", `✎ ${by}`), listed, outdated);
}

/** It stands under the timeline, so that what is typed outlives a redraw. */
export class AnnotationForm {
  readonly element = div("");
  private readonly title = span("anb-title");
  private readonly values = html("input", {
    "aria-label": "Annotation",
    placeholder: "wrong=True, or a note",
  });
  private readonly name = html("input", { "aria-label": "Your name", placeholder: "your name" });
  private readonly outcome = div("");
  private readonly form: HTMLElement;
  /** What is being annotated, which stays the same wherever the cursor or the selection goes. */
  private target: [id: string, message: number | null] | null = null;
  private checkCount = 0;

  constructor(
    private readonly explorer: Explorer,
    private readonly onClose: () => void,
  ) {
    const fields = div(
      "anb-bar",
      this.title,
      this.values,
      html("label", { class: "anb-muted" }, "by ", this.name),
      button("anb-primary", "Save", () => this.save()),
      linkButton("Cancel", () => this.close()),
    );
    this.form = div("anb-annotate", fields, this.outcome);
    this.form.addEventListener("input", () => this.check().catch(explorer.showError));
    this.form.addEventListener("keydown", (event) => this.onKey(event));
  }

  open(message: number | null): void {
    this.target = [this.explorer.selectedId, message];
    this.title.textContent = message === null ? "The conversation" : `Message ${message}`;
    this.values.value = "";
    this.name.value = rememberedName() ?? this.name.value;
    setContent(this.outcome);
    setContent(this.element, this.form);
    this.values.focus({ preventScroll: true }); // which would centre it, and hide the message
    this.form.scrollIntoView({ block: "nearest" });
  }

  /** Drop what was being typed, or the line of what was saved. */
  clear(): void {
    this.target = null;
    setContent(this.element);
  }

  private close(): void {
    this.onClose(); // first, since JupyterLab takes a focus that is dropped
    this.clear();
  }

  private onKey(event: KeyboardEvent): void {
    const isInField = event.target instanceof HTMLInputElement && !event.isComposing;
    if (event.key === "Escape") this.close();
    else if (event.key === "Enter" && isInField) this.save();
    else return;
    consume(event);
  }

  private async check(): Promise<void> {
    if (!this.target) return;
    this.checkCount += 1;
    const { checkCount, name, values } = this;
    const checked = await this.explorer.ask(
      "checkAnnotation",
      ...this.target,
      name.value,
      values.value,
    );
    if (checkCount !== this.checkCount) return;
    setContent(
      this.outcome,
      checked.line ? pythonLine(checked.line) : div("anb-muted", checked.problem),
    );
  }

  private async save(): Promise<void> {
    const { target, name, values } = this;
    if (!target) return;
    if (name.value.trim() === "") {
      name.focus();
      return;
    }
    this.checkCount += 1;
    const typed = values.value;
    rememberName(name.value);
    // It closes before the kernel responds, so that the next keys go to the timeline.
    this.close();
    try {
      const line = await this.explorer.ask("annotate", ...target, name.value, typed);
      if (!this.target) setContent(this.element, pythonLine(line));
      this.explorer.refresh();
    } catch (error) {
      this.reopen(target, typed, errorMessage(error));
    }
  }

  private reopen(target: [string, number | null], typed: string, problem: string): void {
    if (this.target) {
      this.explorer.showError(`“${typed}” was not saved. ${problem}`); // another is being typed
      return;
    }
    this.open(target[1]);
    this.target = target;
    this.values.value = typed;
    setContent(this.outcome, div("anb-error", problem));
  }
}
