// Puts the toolbar, the rows and the explorer together.

import type { ExplorerView } from "../explorer/explorer.ts";
import { ChangeDetector } from "../shared/change-detector.ts";
import { linkButton, pythonLine, viewRoot } from "../shared/controls.ts";
import { type Content, consume, div, html, setContent, span } from "../shared/dom.ts";
import { formatCount } from "../shared/format.ts";
import { errorMessage } from "../shared/kernel.ts";
import { pager } from "../study/pager.ts";
import { Grid } from "./grid.ts";
import type { Page, Screen } from "./payloads.ts";
import type { Act, TableSource } from "./source.ts";
import { savedToolbar, Toolbar } from "./toolbar.ts";

const FIELDS = "input, textarea, select";

/** The view. It is empty until its first `refresh`. */
export class TableView {
  readonly root: HTMLElement;
  private readonly alert = html("div", { class: "anb-error", role: "alert", hidden: true });
  private readonly tools = div("");
  private readonly footer = div("anb-table-footer");
  private readonly listing: HTMLElement;
  private readonly below = html("div", { class: "anb-table-opened", tabindex: -1, hidden: true });
  private readonly heading = div("anb-section anb-title");
  private readonly toolbar: Toolbar | null;
  private readonly grid: Grid;
  private readonly screenChanges = new ChangeDetector();
  private readonly openedChanges = new ChangeDetector();
  private explorer: ExplorerView | null = null;
  private runningUpdates: Promise<void> | null = null;
  private isOutOfDate = false;
  private pendingCount = 0;

  constructor(private readonly source: TableSource) {
    this.grid = new Grid(source, this.act, () => this.below.focus());
    this.toolbar = source.ask ? new Toolbar(source.ask, this.act, () => this.grid.focus()) : null;
    setContent(this.tools, this.toolbar?.element);
    this.listing = div(
      "anb-section anb-listing",
      this.tools,
      this.alert,
      this.grid.element,
      this.footer,
    );
    this.root = viewRoot(this.listing, this.below);
    this.root.addEventListener("keydown", (event) => this.onKeyDown(event));
  }

  /** One update runs at a time, so a burst of changes costs one more update and not one each. */
  refresh(): Promise<void> {
    this.isOutOfDate = true;
    this.runningUpdates ??= this.runUpdates();
    return this.runningUpdates;
  }

  private readonly act: Act = async (request) => {
    this.alert.hidden = true;
    this.countPending(+1);
    await request.catch(this.showError);
    this.countPending(-1);
    await this.refresh();
  };

  private readonly showError = (error: unknown): void => {
    setContent(this.alert, errorMessage(error));
    this.alert.hidden = false;
  };

  private countPending(change: number): void {
    this.pendingCount += change;
    this.listing.ariaBusy = String(this.pendingCount > 0);
  }

  private async runUpdates(): Promise<void> {
    while (this.isOutOfDate) {
      this.isOutOfDate = false;
      await this.update().catch(this.showError);
    }
    this.runningUpdates = null;
  }

  private async update(): Promise<void> {
    const screen = await this.source.screen();
    if (this.pendingCount > 0) return; // it is already out of date, and another update follows
    if (this.screenChanges.hasChanged(screen)) {
      if (this.toolbar) this.toolbar.show(screen.page);
      else setContent(this.tools, savedToolbar(screen.page));
      this.grid.show(screen);
      this.drawFooter(screen);
    }
    await this.showOpened(screen);
    setContent(this.heading, screen.selected);
  }

  private async showOpened({ opened, page }: Screen): Promise<void> {
    if (!this.openedChanges.hasChanged([opened, page.search])) {
      await this.explorer?.refresh({ storeChanged: true });
      return;
    }
    // Until the next is ready, the one before must not be taken for it.
    this.explorer = null;
    this.below.inert = true;
    this.below.hidden ||= !opened;
    if (!opened) return;
    const search = page.search ? { text: page.search, message: opened.message } : null;
    const found = await this.source.explorerOf(opened, search).catch(errorMessage);
    this.explorer = typeof found === "string" ? null : found;
    await this.explorer?.refresh();
    const body = typeof found === "string" ? div("anb-section anb-muted", found) : found.root;
    setContent(this.below, this.heading, body);
    this.below.inert = false;
    this.below.hidden = false;
  }

  /** Redrawing replaces the footer's buttons, so the focus is handed to the new ones. */
  private drawFooter({ page, pageSize, picked, line }: Screen): void {
    const focused = this.footer.querySelector(":focus");
    const paging = { noun: "rows", total: page.counts[page.group], pageSize, firstNumber: 1 };
    const turnTo = (index: number) => this.act(this.source.turnTo(index / pageSize));
    setContent(
      this.footer,
      div(
        "anb-bar anb-muted",
        page.rows.length === 0 ? this.whyEmpty(page) : this.ageButton(page),
        picked.length > 0 && span("", `${formatCount(picked.length)} picked`),
        span("anb-push", pager(page.start, paging, turnTo)),
      ),
      this.source.note && div("anb-muted", this.source.note),
      this.source.ask && line !== null && pythonLine(line),
    );
    if (!focused) return;
    const enabled = [...this.footer.querySelectorAll<HTMLElement>("button:enabled")];
    const successor = enabled.find((each) => each.ariaLabel === focused.ariaLabel);
    if (successor) successor.focus();
    else this.grid.focus();
  }

  private whyEmpty({ counts, search, filters }: Page): Content {
    const { ask } = this.source;
    if (counts.all === 0 || !ask) {
      return search || filters.length > 0 ? "Nothing matches." : "There is no conversation yet.";
    }
    const label = `Show the ${formatCount(counts.all)} in other groups`;
    return ["Nothing here.", linkButton(label, () => this.act(ask("set", { group: "all" })))];
  }

  private ageButton({ sort, descending, counts, group }: Page): Content {
    const { ask } = this.source;
    if (!ask || counts[group] === 1) return null;
    const isNewestFirst = sort === null && descending;
    const turn = () => this.act(ask("set", { sort: null, descending: !isNewestFirst }));
    return linkButton(isNewestFirst ? "Show oldest first" : "Show newest first", turn);
  }

  private onKeyDown(event: KeyboardEvent): void {
    const target = event.target as HTMLElement;
    if (event.defaultPrevented || target.matches(FIELDS)) return;
    if (event.key === "/" && this.toolbar && this.listing.contains(target)) {
      consume(event);
      this.toolbar.searchBox.focus();
    } else if (event.key === "Escape" && this.below.contains(target)) {
      consume(event);
      this.grid.focus();
    }
  }
}
