// The panel's preview: what the calls would do, as the form stood when it was asked for.

import { folderDiffs } from "../diff/diff.ts";
import type { Explorer } from "../explorer/part.ts";
import type { Draft } from "../panel/draft.ts";
import { linkButton } from "../shared/controls.ts";
import { type Content, code, div, html, setContent, span } from "../shared/dom.ts";
import { errorMessage } from "../shared/kernel.ts";
import { chip, statusTag } from "../shared/marks.ts";
import type { PreviewSummary } from "./payloads.ts";

function drawSummary({ calls, changes, folders, remarks, error }: PreviewSummary): Content {
  return [
    calls.map(({ call, outcome, output }) => [
      div("anb-previewed-call", chip(outcome, outcome), " ", code(call)),
      output && html("pre", { class: "anb-output" }, output),
    ]),
    error && div("anb-error", `The turn would fail. ${error}`),
    changes.map((change) => div("", code(change))),
    folderDiffs(folders),
    remarks.map((remark) => div("anb-muted", remark)),
  ];
}

/** It belongs to a draft, and so outlives a redrawing of the panel. */
export class PreviewBox {
  private readonly status = html("span", { class: "anb-muted", role: "status" });
  private readonly staleNotice = div(
    "anb-stale-notice",
    "Out of date: the calls or the decisions have changed since.",
  );
  private readonly body = div("anb-preview-body");
  private readonly heading = div(
    "anb-bar",
    span("anb-title", "Preview"),
    this.status,
    span(
      "anb-push",
      linkButton("Close", () => this.close()),
    ),
  );
  readonly element = html(
    "div",
    { class: "anb-preview", hidden: true },
    this.heading,
    this.staleNotice,
    this.body,
  );
  /** Names the preview that is running, if one is. */
  private ticket: string | null = null;
  private previewedChoices = "";

  constructor(
    private readonly explorer: Explorer,
    private readonly pauseId: string,
    private readonly draft: Draft,
  ) {}

  /** Preview the draft as it now stands, in place of any earlier preview. */
  async start(): Promise<void> {
    this.stop();
    const ticket = Math.random().toString(36).slice(2);
    this.ticket = ticket;
    this.previewedChoices = this.draft.choices;
    this.element.hidden = false;
    this.markIfStale();
    const stopButton = linkButton("Stop", () => this.close());
    setContent(this.status, statusTag("running"), " ", stopButton);
    setContent(this.body);
    const content = await this.explorer
      .ask("preview", this.pauseId, this.draft.toForm(), ticket)
      .then(drawSummary, (error) => div("anb-error", errorMessage(error)));
    if (this.ticket !== ticket) return;
    this.ticket = null;
    setContent(this.status, "Nothing was stored or decided.");
    setContent(this.body, content);
  }

  markIfStale(): void {
    const isStale = this.previewedChoices !== this.draft.choices;
    this.staleNotice.hidden = !isStale;
    this.element.classList.toggle("anb-stale", isStale);
  }

  /** Hide the preview, and end it if it still runs. */
  close(): void {
    this.stop();
    this.element.hidden = true;
  }

  private stop(): void {
    if (this.ticket === null) return;
    this.explorer.ask("stopPreview", this.ticket).catch(this.explorer.showError);
    this.ticket = null;
  }
}
