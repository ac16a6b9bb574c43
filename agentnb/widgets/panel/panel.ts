// The part that shows the decision panel: the form for the selected pause, and the clicks so far.

import type { Explorer, Part } from "../explorer/part.ts";
import type { ClickRecord } from "../explorer/payloads.ts";
import { PreviewBox } from "../preview/preview.ts";
import { ChangeDetector } from "../shared/change-detector.ts";
import { button, linkButton, pythonLine } from "../shared/controls.ts";
import { code, div, html, setContent, span } from "../shared/dom.ts";
import { statusTag } from "../shared/marks.ts";
import { ApprovalForm } from "./approval-form.ts";
import { checkpointForm } from "./checkpoint-form.ts";
import { Draft } from "./draft.ts";
import { failureForm } from "./failure-form.ts";
import type { Form } from "./form.ts";
import type { Pause, RunningTurn } from "./payloads.ts";

// A new pause can appear under the pointer just as it clicks, so its buttons wait this long.
const SETTLE_MS = 500;
const REFRESH_AFTER_STOP_MS = 400; // a turn takes a moment to record that it was stopped

interface PanelData {
  pause: Pause | RunningTurn | null;
  clicks: ClickRecord[];
}

function stopButton(explorer: Explorer, id: string, className: string): HTMLElement {
  const refresh = () => explorer.refresh({ storeChanged: true });
  return button(className, "Stop", () => {
    explorer
      .ask("stop", id)
      .then(() => setTimeout(refresh, REFRESH_AFTER_STOP_MS))
      .catch(explorer.showError);
  });
}

function runningRow(explorer: Explorer, { id, line }: RunningTurn): HTMLElement {
  const controls = line
    ? [stopButton(explorer, id, ""), div("anb-action-line", pythonLine(line))]
    : span("anb-muted", "A study is running this branch.");
  return div("anb-bar anb-action", span("anb-title", "Running"), controls);
}

function clickRow(explorer: Explorer, { id, line, status, error }: ClickRecord): HTMLElement {
  const action =
    status === "running"
      ? stopButton(explorer, id, "anb-link")
      : linkButton("Show", () => explorer.select(id));
  const body = div("", code(line), error && div("anb-error", error));
  return div("anb-click", statusTag(status), body, action);
}

export class PanelPart implements Part<PanelData> {
  private readonly formBox = div("anb-form");
  private readonly clickLog = div("anb-clicks");
  readonly element = div("anb-section anb-panel", this.formBox, this.clickLog);

  private readonly pauseChanges = new ChangeDetector();
  private readonly clickChanges = new ChangeDetector();
  /** By the version of their pause. */
  private readonly drafts = new Map<string, Draft>();
  /** By the version of their pause. */
  private readonly previews = new Map<string, PreviewBox>();
  /** The form on screen, or null before the first drawing. */
  private form: Form | null = null;

  constructor(private readonly explorer: Explorer) {}

  async fetch(): Promise<PanelData> {
    const { ask, selectedId } = this.explorer;
    const [pause, clicks] = await Promise.all([
      selectedId ? ask("pause", selectedId) : null,
      ask("clicks"),
    ]);
    return { pause, clicks };
  }

  show({ pause, clicks }: PanelData): void {
    this.element.hidden = !this.isOnlyPart && !pause && clicks.length === 0;
    if (this.clickChanges.hasChanged(clicks)) {
      const title = clicks.length > 0 && span("anb-caps", "Your clicks, as Python");
      const rows = clicks.map((click) => clickRow(this.explorer, click));
      setContent(this.clickLog, title, rows);
    }
    if (this.pauseChanges.hasChanged(pause)) {
      this.form = this.createForm(pause);
      setContent(this.formBox, this.form.content);
    } else {
      this.form?.recheck?.();
    }
  }

  private get isOnlyPart(): boolean {
    return this.explorer.setup.parts.length === 1;
  }

  private createForm(pause: Pause | RunningTurn | null): Form {
    if (!pause) return { content: this.isOnlyPart && span("anb-muted", "Nothing waits here.") };
    if (pause.kind === "running") return { content: runningRow(this.explorer, pause) };
    const draft = this.drafts.get(pause.version) ?? new Draft(pause);
    this.drafts.set(pause.version, draft);
    const context = { explorer: this.explorer, pause, draft, buttonBox: this.createButtonBox() };
    if (pause.kind === "checkpoint") return checkpointForm(context);
    if (pause.kind !== "approval") return failureForm(context);
    const preview =
      this.previews.get(pause.version) ?? new PreviewBox(this.explorer, pause.id, draft);
    this.previews.set(pause.version, preview);
    return new ApprovalForm(context, preview);
  }

  /** A box for a form's buttons. If the form replaces something, they are disabled for a moment. */
  private createButtonBox(): HTMLFieldSetElement {
    const box = html("fieldset", { class: "anb-deciding", disabled: this.form !== null });
    setTimeout(() => {
      box.disabled = false;
    }, SETTLE_MS);
    return box;
  }
}
