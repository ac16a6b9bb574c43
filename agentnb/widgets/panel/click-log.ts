// The clicks so far, each with how it ended, and the script that does them all again.

import type { Explorer } from "../explorer/part.ts";
import type { ClickRecord } from "../explorer/payloads.ts";
import { ChangeDetector } from "../shared/change-detector.ts";
import { button, linkButton } from "../shared/controls.ts";
import { code, div, html, setContent, span } from "../shared/dom.ts";
import { statusTag } from "../shared/marks.ts";

const REFRESH_AFTER_STOP_MS = 400; // a turn takes a moment to record that it was stopped

export function stopButton(explorer: Explorer, id: string, className: string): HTMLElement {
  const refresh = () => explorer.refresh({ storeChanged: true });
  return button(className, "Stop", () => {
    explorer
      .ask("stop", id)
      .then(() => setTimeout(refresh, REFRESH_AFTER_STOP_MS))
      .catch(explorer.showError);
  });
}

function clickRow(explorer: Explorer, { id, line, status, error }: ClickRecord): HTMLElement {
  const action =
    status === "running"
      ? stopButton(explorer, id, "anb-link")
      : linkButton("Show", () => explorer.select(id));
  const body = div("anb-click-line", code(line), error && div("anb-error", error));
  return div("anb-click", statusTag(status), body, action);
}

export class ClickLog {
  readonly element = div("anb-clicks");
  private readonly changes = new ChangeDetector();
  private readonly rows = div("anb-click-rows");
  private readonly script = html("pre", { class: "anb-script", tabindex: 0, hidden: true });
  private readonly notice = html("span", { class: "anb-muted", role: "status" });
  private readonly toggle = linkButton("Show script", () => this.setOpen(!this.isOpen));
  private isOpen = false;

  constructor(private readonly explorer: Explorer) {
    const copy = linkButton("Copy script", () => this.copy().catch(explorer.showError));
    const title = span("anb-caps", "Your clicks, as Python");
    const heading = div("anb-bar", title, span("anb-push", this.notice, this.toggle, copy));
    setContent(this.element, heading, this.rows, this.script);
  }

  show(clicks: ClickRecord[]): void {
    this.element.hidden = clicks.length === 0;
    // Even with no new click, a cell may have changed the variables that the script uses.
    if (this.isOpen) this.loadScript().catch(this.explorer.showError);
    if (!this.changes.hasChanged(clicks)) return;
    const hasGrown = clicks.length > this.rows.childElementCount;
    const { scrollTop } = this.rows;
    setContent(this.notice);
    setContent(
      this.rows,
      clicks.map((click) => clickRow(this.explorer, click)),
    );
    this.rows.scrollTop = hasGrown ? this.rows.scrollHeight : scrollTop;
  }

  private setOpen(isOpen: boolean): void {
    this.isOpen = isOpen;
    this.script.hidden = !isOpen;
    setContent(this.toggle, isOpen ? "Hide script" : "Show script");
    if (isOpen) this.loadScript().catch(this.explorer.showError);
  }

  private async loadScript(): Promise<string> {
    const text = await this.explorer.ask("script");
    if (text !== this.script.textContent) setContent(this.script, text); // to keep a selection
    return text;
  }

  private async copy(): Promise<void> {
    const text = await this.loadScript();
    try {
      await navigator.clipboard.writeText(text);
      setContent(this.notice, "Copied.");
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      this.setOpen(true);
      this.script.focus();
      getSelection()?.selectAllChildren(this.script);
      setContent(this.notice, "Selected: press Ctrl+C.");
    }
  }
}
