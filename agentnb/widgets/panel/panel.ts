// The part that shows the decision panel: the form for the selected pause, and the clicks so far.

import type { Explorer, Part } from "../explorer/part.ts";
import type { ClickRecord } from "../explorer/payloads.ts";
import { PreviewBox } from "../preview/preview.ts";
import { ChangeDetector } from "../shared/change-detector.ts";
import { pythonLine } from "../shared/controls.ts";
import { div, html, setContent, span } from "../shared/dom.ts";
import { ApprovalForm } from "./approval-form.ts";
import { checkpointForm } from "./checkpoint-form.ts";
import { ClickLog, stopButton } from "./click-log.ts";
import { Draft } from "./draft.ts";
import { failureForm } from "./failure-form.ts";
import type { Form } from "./form.ts";
import type { FailedBatch, Pause, RunningTurn } from "./payloads.ts";
import { tryAgainRow } from "./try-again.ts";

// A new pause can appear under the pointer just as it clicks, so its buttons wait this long.
const SETTLE_MS = 500;

interface PanelData {
  id: string;
  pause: Pause | RunningTurn | null;
  failed: FailedBatch[];
  clicks: ClickRecord[];
}

function runningRow(explorer: Explorer, { id, line }: RunningTurn): HTMLElement {
  const controls = line
    ? [stopButton(explorer, id, ""), div("anb-action-line", pythonLine(line))]
    : span("anb-muted", "A study is running this branch.");
  return div("anb-bar anb-action", span("anb-title", "Running"), controls);
}

export class PanelPart implements Part<PanelData> {
  private readonly formBox = div("anb-form");
  private readonly failedBox = div("");
  private readonly clickLog: ClickLog;
  readonly element: HTMLElement;

  private readonly pauseChanges = new ChangeDetector();
  private readonly failedChanges = new ChangeDetector();
  /** By the version of their pause, and whether it has been taken. */
  private readonly drafts = new Map<string, Draft>();
  /** By the same key. */
  private readonly previews = new Map<string, PreviewBox>();
  /** The form on screen, or null before the first drawing. */
  private form: Form | null = null;

  constructor(private readonly explorer: Explorer) {
    this.clickLog = new ClickLog(explorer);
    const parts = [this.formBox, this.failedBox, this.clickLog.element];
    this.element = div("anb-section anb-panel", parts);
  }

  async fetch(): Promise<PanelData> {
    const { ask, selectedId: id, setup } = this.explorer;
    const [pause, failed, clicks] = await Promise.all([
      id ? ask("pause", id) : null,
      id && !setup.readOnly ? ask("failedCalls", id) : [],
      ask("clicks"),
    ]);
    return { id, pause, failed, clicks };
  }

  show({ id, pause, failed, clicks }: PanelData): void {
    const isEmpty = !pause && failed.length === 0 && clicks.length === 0;
    this.element.hidden = isEmpty && !this.isOnlyPart;
    this.clickLog.show(clicks);
    if (this.failedChanges.hasChanged([id, failed])) {
      const rows = failed.map((batch) => tryAgainRow(this.explorer, id, batch));
      setContent(this.failedBox, rows);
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
    // Once the pause is taken, the form starts again from what was really decided.
    const key = `${pause.version} ${pause.taken}`;
    const draft = this.drafts.get(key) ?? new Draft(pause);
    this.drafts.set(key, draft);
    const context = { explorer: this.explorer, pause, draft, buttonBox: this.createButtonBox() };
    if (pause.kind === "checkpoint") return checkpointForm(context);
    if (pause.kind !== "approval") return failureForm(context);
    const preview = this.previews.get(key) ?? new PreviewBox(this.explorer, pause.id, draft);
    this.previews.set(key, preview);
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
