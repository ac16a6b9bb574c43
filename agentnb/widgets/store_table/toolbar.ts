// What stands above the rows: the search, the groups, and the filters.

import { ChangeDetector } from "../shared/change-detector.ts";
import { button, choice } from "../shared/controls.ts";
import { consume, div, html, setContent, span } from "../shared/dom.ts";
import { formatCount } from "../shared/format.ts";
import type { Ask } from "../shared/kernel.ts";
import type { Group, Page, TableRequests } from "./payloads.ts";
import type { Act } from "./source.ts";

const TYPING_MILLISECONDS = 250;
const OPERATORS = ["=", "!=", ">", ">=", "<", "<=", "contains"];

const GROUP_NAMES: Record<Group, string> = {
  originals: "Originals",
  forks: "Forked",
  studies: "Studies",
  all: "All",
};

function options(values: string[]): HTMLElement[] {
  return values.map((value) => html("option", { value }, value));
}

/** The toolbar of a saved page, which only says what its rows were chosen by. */
export function savedToolbar({ group, search, filters }: Page): HTMLElement {
  const conditions = search ? [`“${search}”`, ...filters] : filters;
  const chips = conditions.map((text) => span("anb-filter", text));
  return div("anb-bar", span("anb-title", GROUP_NAMES[group]), chips);
}

export class Toolbar {
  readonly searchBox = html("input", {
    type: "search",
    class: "anb-table-search",
    placeholder: "Search labels and messages",
    "aria-label": "Search labels and messages",
  });
  private readonly groups = span("");
  private readonly groupChanges = new ChangeDetector();
  private readonly chips = div("anb-bar");
  private readonly chipChanges = new ChangeDetector();
  private readonly column = html("select", { "aria-label": "Column" });
  private readonly operator = html("select", { "aria-label": "Operator" }, options(OPERATORS));
  private readonly value = html("input", { "aria-label": "Value", placeholder: "no value" });
  private readonly form = html(
    "div",
    { class: "anb-bar anb-filter-form", hidden: true },
    [this.column, this.operator, this.value],
    button("anb-primary", "Add", () => this.act(this.addFilter())),
  );
  private readonly filterButton = button("", "Filter", () => this.toggleForm(), {
    "aria-expanded": "false",
  });
  readonly element = div(
    "anb-table-tools",
    div("anb-bar", this.searchBox, this.filterButton, span("anb-push", this.groups)),
    this.form,
    this.chips,
  );
  private typing: ReturnType<typeof setTimeout> | undefined;
  /** The text that the kernel last had. While that stands, what is being typed is left alone. */
  private lastSearch = "";

  constructor(
    private readonly ask: Ask<TableRequests>,
    private readonly act: Act,
    focusRows: () => void,
  ) {
    this.searchBox.addEventListener("input", () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.sendSearch(), TYPING_MILLISECONDS);
    });
    this.searchBox.addEventListener("keydown", (event) => {
      if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
      consume(event);
      this.sendSearch().then(focusRows);
    });
    this.value.addEventListener("keydown", (event) => {
      if (event.isComposing || event.key !== "Enter") return;
      consume(event);
      this.act(this.addFilter());
    });
    this.form.addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      consume(event);
      this.toggleForm();
    });
  }

  show({ search, group, counts, filters }: Page): void {
    const isNews = search !== this.lastSearch && !this.searchBox.matches(":focus");
    if (isNews) this.searchBox.value = search;
    this.lastSearch = search;
    if (this.groupChanges.hasChanged([group, counts])) this.drawGroups(group, counts);
    if (this.chipChanges.hasChanged(filters)) this.drawChips(filters);
  }

  private sendSearch(): Promise<void> {
    clearTimeout(this.typing);
    return this.act(this.ask("set", { search: this.searchBox.value }));
  }

  private drawGroups(current: Group, counts: Page["counts"]): void {
    const hadFocus = this.groups.matches(":focus-within");
    const groups = (Object.keys(GROUP_NAMES) as Group[])
      .filter((group) => group === current || counts[group] > 0)
      .filter((group) => group === current || group !== "all" || counts.all > counts[current])
      .map((value) => ({ value, label: `${GROUP_NAMES[value]} ${formatCount(counts[value])}` }));
    const onChoose = (group: Group) => this.act(this.ask("set", { group }));
    setContent(this.groups, choice(groups, current, onChoose));
    if (hadFocus) this.groups.querySelector<HTMLElement>("[aria-pressed=true]")?.focus();
  }

  private drawChips(filters: string[]): void {
    const chips = filters.map((text, position) => {
      const remove = () => {
        this.filterButton.focus();
        this.act(this.ask("removeFilter", position));
      };
      return button("anb-filter", `${text} ×`, remove, { "aria-label": `Remove ${text}` });
    });
    setContent(this.chips, chips);
    this.chips.hidden = chips.length === 0;
  }

  private toggleForm(): void {
    if (this.form.hidden) this.act(this.openForm());
    else this.closeForm();
  }

  private async openForm(): Promise<void> {
    const chosen = this.column.value || "errors";
    setContent(this.column, options(await this.ask("columns")));
    this.column.value = chosen;
    this.form.hidden = false;
    this.filterButton.ariaExpanded = "true";
    this.column.focus();
  }

  private closeForm(): void {
    this.form.hidden = true;
    this.filterButton.ariaExpanded = "false";
    this.filterButton.focus();
  }

  private async addFilter(): Promise<void> {
    await this.ask("addFilter", this.column.value, this.operator.value, this.value.value);
    this.value.value = "";
    this.closeForm();
  }
}
