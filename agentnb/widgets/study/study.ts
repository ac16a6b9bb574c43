// A study: its heading, tables and plot, its samples, and under them the repeat that is open.

import type { ExplorerView } from "../explorer/explorer.ts";
import { button, choice, pythonLine, viewRoot } from "../shared/controls.ts";
import { type Content, code, div, html, setContent, span } from "../shared/dom.ts";
import { errorMessage } from "../shared/kernel.ts";
import type { Overview, Picker, Table } from "./payloads.ts";
import { type GridOptions, type RepeatPosition, SampleGrid, taskTitle } from "./samples.ts";

/** What is shown for a repeat that was clicked. */
export interface RepeatView {
  /** The line of Python that gives its runs. */
  line?: string | null;
  /** Sentences on what went wrong. */
  errors: string[];
  explorer?: ExplorerView;
  /** Why there is no explorer, if not for the usual reason. */
  whyAbsent?: string;
}

/** Where repeats and other metrics' results come from: the kernel, or a saved page. */
export interface StudySource extends Omit<GridOptions, "onOpen"> {
  load(position: RepeatPosition): Promise<RepeatView>;
  loadMetric(name: string): Promise<Overview>;
  /** A saved page has counted them already. */
  countRequests?(): Promise<string>;
}

function heading({ name, progress }: Overview): HTMLElement {
  return div(
    "anb-bar anb-heading",
    span("anb-caps", "Study"),
    span("anb-title anb-prose", name),
    span("anb-muted anb-push", progress),
  );
}

/** The requests made and saved or, in a large study, a button that counts them. */
function requestsRow({ requests, requestsLine }: Overview, source: StudySource): HTMLElement {
  const row = html("div", { class: "anb-muted anb-requests", title: requestsLine }, requests);

  async function count(): Promise<void> {
    setContent(row, "Counting…");
    setContent(row, await source.countRequests?.().catch(errorMessage));
  }

  if (requests === null) {
    setContent(row, code(requestsLine), button("anb-link", "Count model requests", count));
  }
  return row;
}

function resultRow([arm, ...figures]: string[]): HTMLElement {
  const cells = figures.map((figure) => html("td", {}, figure));
  return html("tr", {}, html("th", { scope: "row" }, div("anb-arm-name", arm)), cells);
}

function resultTable([title, columns, rows]: Table): HTMLElement {
  const headings = columns.map((name) => html("th", { scope: "col" }, name));
  return html(
    "table",
    { class: "anb-results" },
    html("caption", { class: "anb-title" }, title),
    html("thead", {}, html("tr", {}, headings)),
    html("tbody", {}, rows.map(resultRow)),
  );
}

function picture(src: string, alt: string): HTMLElement {
  return div("anb-sideways", html("img", { class: "anb-plot", src, alt }));
}

function results({ tables, plot, tradeoff }: Overview): Content {
  return [
    div("anb-tables", tables.map(resultTable)),
    plot && picture(plot, "The table above, as a plot"),
    tradeoff &&
      div(
        "anb-tradeoff",
        div("anb-title", "Trade-off"),
        pythonLine(tradeoff.line),
        picture(tradeoff.plot, "Each arm's means of two metrics"),
      ),
  ];
}

function failedRepeat(error: unknown): RepeatView {
  return { errors: [errorMessage(error)], whyAbsent: "This repeat could not be opened." };
}

function repeatCaption(taskName: string, repeat: number, view: RepeatView): HTMLElement {
  const title = span("anb-title anb-prose", taskTitle(taskName));
  const whyAbsent = view.whyAbsent ?? "No branches were kept for this repeat.";
  return div(
    "anb-section",
    div("anb-bar", title, span("anb-muted", `repeat ${repeat}`)),
    view.line && pythonLine(view.line),
    view.errors.map((text) => div("anb-error", text)),
    !view.explorer && div("anb-muted", whyAbsent),
  );
}

export class StudyView {
  readonly root: HTMLElement;
  private readonly openedBox = html("div", { class: "anb-opened", hidden: true });
  private readonly notices = div("");
  private readonly metricLine = div("");
  private readonly results = div("anb-section");
  private readonly grid: SampleGrid | null;
  private explorer: ExplorerView | undefined;
  private clickCount = 0;
  private pickCount = 0;

  constructor(
    private readonly study: Overview,
    private readonly source: StudySource,
  ) {
    const onOpen = (position: RepeatPosition) => this.open(position);
    this.grid = study.grid.length > 0 ? new SampleGrid(study, { ...source, onOpen }) : null;
    this.root = viewRoot(
      div("anb-section", heading(study), requestsRow(study, source), this.notices),
      study.picker && this.pickerSection(study.picker),
      this.results,
      this.grid?.element,
      this.openedBox,
    );
    this.showResults(study);
  }

  /** Have the open repeat's explorer catch up with the store. The results stay as they were. */
  refresh(): void {
    this.explorer?.refresh({ storeChanged: true });
  }

  /** Open a repeat, as a click on it does. */
  openAt(position: RepeatPosition): void {
    this.grid?.open(position);
  }

  private pickerSection({ metrics, metric }: Picker): HTMLElement {
    const options = metrics.map((name) => ({ value: name, label: name }));
    const buttons = choice(options, metric, (name) => this.pick(name));
    buttons.ariaLabel = "Metric";
    const bar = div("anb-bar", span("anb-title", "Metric"), buttons);
    return div("anb-section anb-metrics", bar, this.metricLine);
  }

  private showResults(study: Overview): void {
    const notices = study.notes.map((note) => div("anb-notice anb-prose", note));
    setContent(this.notices, notices);
    setContent(this.metricLine, study.picker && pythonLine(study.picker.line));
    setContent(this.results, results(study));
    this.results.hidden = study.tables.length === 0;
  }

  private async pick(metric: string): Promise<void> {
    this.pickCount += 1;
    const pickNumber = this.pickCount;
    const loaded = await this.source.loadMetric(metric).catch(errorMessage);
    if (pickNumber !== this.pickCount) return; // a later pick has overtaken this one

    if (typeof loaded === "string") {
      setContent(this.metricLine, div("anb-error", loaded));
      return;
    }
    this.showResults(loaded);
    this.grid?.show(loaded);
  }

  private async open(position: RepeatPosition): Promise<void> {
    this.clickCount += 1;
    const clickNumber = this.clickCount;
    const view = await this.source.load(position).catch(failedRepeat);
    await view.explorer?.refresh();
    if (clickNumber !== this.clickCount) return; // a later click has overtaken this one

    this.explorer = view.explorer;
    const caption = repeatCaption(this.study.tasks[position.task], position.repeat, view);
    setContent(this.openedBox, caption, view.explorer?.root);
    this.openedBox.hidden = false;
    caption.scrollIntoView({ block: "nearest" });
  }
}
