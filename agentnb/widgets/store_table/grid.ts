// The rows of one page, under their headings.

import { button } from "../shared/controls.ts";
import { type Content, consume, div, html, setContent, span } from "../shared/dom.ts";
import { statusTag } from "../shared/marks.ts";
import type { Hit, Page, Row, Screen, Settings } from "./payloads.ts";
import type { Act, TableSource } from "./source.ts";

const OUTDATED = "Outdated: the conversation has changed since this was said.";

/** A heading's clicks go round: ascending, descending, and back to the order of age. */
function nextOrder({ sort, descending }: Page, column: string): Settings {
  if (sort !== column) return { sort: column, descending: false };
  return descending ? { sort: null, descending: false } : { descending: true };
}

/** The line under a row that shows its hit. */
function hitRow({ where, pieces: [before, match, after] }: Hit, columnCount: number): HTMLElement {
  const line = div("", span("anb-muted", `${where}: `), before, html("mark", {}, match), after);
  return html("tr", { class: "anb-table-hit" }, html("td", { colspan: columnCount }, line));
}

function cellContent(row: Row, column: string, text: string): Content {
  if (column === "status") return statusTag(text);
  if (column === "errors" && text !== "0") return span("anb-error", text);
  return row.outdated.includes(column) ? html("s", { title: OUTDATED }, text) : text;
}

export class Grid {
  readonly element = div("anb-table-scroll");
  /** Keys pressed faster than the kernel responds add up, from the row that is still drawn. */
  private pendingOffset = 0;

  constructor(
    private readonly source: TableSource,
    private readonly act: Act,
    private readonly onEnter: () => void,
  ) {}

  show(screen: Screen): void {
    const { page, opened } = screen;
    const focused = this.element.querySelector<HTMLElement>(":focus");
    const cursor = page.rows.find((row) => row.key === opened?.key) ?? page.rows[0];
    const headings = [
      this.source.ask && html("th", { "aria-label": "Picked" }),
      page.columns.map((column) => this.drawHeading(page, column)),
    ];
    const rows = page.rows.map((row) => this.drawRow(screen, row, row === cursor));
    const { scrollLeft } = this.element;
    const attributes = { class: "anb-store-table", role: "grid", "aria-label": "Conversations" };
    const head = html("thead", {}, html("tr", {}, headings));
    setContent(this.element, html("table", attributes, head, rows));
    this.element.scrollLeft = scrollLeft;
    this.pendingOffset = 0;
    if (focused) this.focus(focused.dataset.sorts);
  }

  /** Focus the heading of a column, or else the row that the keyboard is on. */
  focus(column?: string): void {
    const heading = column && `[data-sorts="${CSS.escape(column)}"]`;
    const target = this.element.querySelector<HTMLElement>(heading || 'tr[tabindex="0"]');
    target?.focus();
  }

  private drawHeading(page: Page, column: string): HTMLElement {
    const { ask } = this.source;
    const isSorted = page.sort === column;
    const direction = page.descending ? "descending" : "ascending";
    const arrow = page.descending ? " ↓" : " ↑";
    const label = [column, isSorted && arrow];
    const content = ask
      ? button("", label, () => this.act(ask("set", nextOrder(page, column))), {
          "data-sorts": column,
        })
      : label;
    return html(
      "th",
      { scope: "col", "data-column": column, "aria-sort": isSorted && direction },
      content,
    );
  }

  private drawRow(screen: Screen, row: Row, isCursor: boolean): HTMLElement {
    const cells = screen.page.columns.map((column, index) => {
      const text = row.cells[index];
      return html("td", { "data-column": column, title: text }, cellContent(row, column, text));
    });
    const box = this.pickBox(screen, row);
    const attributes = {
      tabindex: isCursor ? 0 : -1,
      "aria-selected": String(row.key === screen.opened?.key),
    };
    const element = html("tr", attributes, box && html("td", {}, box), cells);
    element.addEventListener("keydown", (event) => this.onKeyDown(event, screen, row, box));
    const withHit = html("tbody", {}, element, row.hit && hitRow(row.hit, element.cells.length));
    withHit.addEventListener("click", () => this.act(this.source.open(row.key, 0)));
    return withHit;
  }

  private pickBox({ picked }: Screen, { key }: Row): HTMLInputElement | null {
    const { ask } = this.source;
    if (!ask) return null;
    const attributes = { type: "checkbox", tabindex: -1, "aria-label": "Pick" };
    const box = html("input", { ...attributes, checked: picked.includes(key) });
    box.addEventListener("click", (event) => {
      event.stopPropagation();
      this.act(ask("pick", key, box.checked));
    });
    return box;
  }

  private onKeyDown(event: KeyboardEvent, screen: Screen, row: Row, box: HTMLElement | null): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { pageSize, page } = screen;
    const index = page.start + page.rows.indexOf(row);
    const last = page.counts[page.group] - 1;
    const from = index + this.pendingOffset;
    const targets: Partial<Record<string, number>> = {
      ArrowUp: from - 1,
      ArrowDown: from + 1,
      PageUp: from - pageSize,
      PageDown: from + pageSize,
      Home: 0,
      End: last,
    };
    const target = targets[event.key];
    if (target !== undefined) {
      this.pendingOffset = Math.max(0, Math.min(target, last)) - index;
      this.act(this.source.open(row.key, this.pendingOffset));
    } else if (event.key === "Enter") {
      this.act(this.source.open(row.key, this.pendingOffset)).then(this.onEnter);
    } else if (event.key === " ") {
      box?.click();
    } else {
      return;
    }
    consume(event);
  }
}
