// The part that compares the branches at a fork: side by side or, if many, as a distribution.

import { drawDistributions } from "../distribution/distribution.ts";
import type { Distribution } from "../distribution/payloads.ts";
import type { Explorer, TabPart } from "../explorer/part.ts";
import type { CompareLayout } from "../explorer/payloads.ts";
import { ChangeDetector } from "../shared/change-detector.ts";
import { choice, linkButton, type Option } from "../shared/controls.ts";
import { type Content, code, div, setContent, span } from "../shared/dom.ts";
import { formatCount, plural } from "../shared/format.ts";
import type { Comparison } from "./payloads.ts";
import { comparisonTable } from "./table.ts";

const LAYOUTS: Option<CompareLayout>[] = [
  { value: "distribution", label: "Distribution" },
  { value: "columns", label: "Side by side" },
];

interface CompareData {
  /** Does the fork have many continuations, so that there is a choice of layout? */
  hasMany: boolean;
  distributions?: Distribution[];
  comparison?: Comparison;
}

function whereForked({ fork, sharedMessages }: Comparison): Content {
  if (fork.length > 0) return ["forked at ", code(fork.join(", "))];
  if (sharedMessages === 0) return "each from its start, since some share no history";
  return `forked after ${plural(sharedMessages, "message")}`;
}

function branchOf(id: string): string {
  return id.split(":")[0];
}

export class ComparePart implements TabPart<CompareData> {
  readonly title = "Compare";
  readonly tools: HTMLElement[];
  readonly element = div("");
  private readonly changes = new ChangeDetector();
  private readonly selectionChanges = new ChangeDetector();
  /** Of the branch whose page is shown, when there are too many for one. */
  private position = 0;
  layout: CompareLayout;
  private readonly layoutChoice: HTMLElement;

  constructor(private readonly explorer: Explorer) {
    this.layout = explorer.setup.layout ?? "distribution";
    this.layoutChoice = choice(LAYOUTS, this.layout, (layout) => {
      this.layout = layout;
      explorer.refresh();
    });
    const canPick = !explorer.setup.saved && explorer.setup.parts.includes("tree");
    this.tools = [
      span("anb-muted", canPick && "Shift-click in the tree to choose branches"),
      this.layoutChoice,
    ];
  }

  /** Compares those that the user picked, or else the arms of the fork nearest to the selection. */
  async fetch(storeChanged: boolean): Promise<CompareData> {
    const { ask, pickedIds, selectedId, setup } = this.explorer;
    // The kernel finds forks in the tree that it last sent.
    if (storeChanged && !setup.parts.includes("tree")) await ask("tree");
    if (pickedIds.length > 1) return { hasMany: false, comparison: await this.pageOf(pickedIds) };
    if (!selectedId) return { hasMany: false };
    const origin = await ask("originOfMany", selectedId);
    const hasMany = origin !== null;
    if (hasMany && this.layout === "distribution") {
      return { hasMany, distributions: await ask("distribution", origin) };
    }
    const ids = await ask("group", selectedId);
    return ids.length > 0 ? { hasMany, comparison: await this.pageOf(ids) } : { hasMany };
  }

  show(data: CompareData): void {
    this.layoutChoice.hidden = !data.hasMany;
    if (this.changes.hasChanged(data)) setContent(this.element, this.draw(data));
    for (const member of this.element.querySelectorAll<HTMLElement>(".anb-member")) {
      member.ariaCurrent = member.dataset.id === this.explorer.selectedId ? "true" : null;
    }
  }

  /** A new selection turns to the page that has its branch. */
  private pageOf(ids: string[]): Promise<Comparison> {
    const { ask, selectedId } = this.explorer;
    if (this.selectionChanges.hasChanged([selectedId, ids.length])) {
      this.position = Math.max(0, ids.map(branchOf).indexOf(branchOf(selectedId)));
    }
    return ask("compare", ids, this.position);
  }

  private pager({ offset, arms, total }: Comparison): Content {
    if (arms.length === total) return null;
    const end = offset + arms.length;
    const turnTo = (position: number) => () => {
      this.position = position;
      this.explorer.refresh();
    };
    return span(
      "anb-push",
      `Showing ${formatCount(offset + 1)} to ${formatCount(end)} `,
      offset > 0 && linkButton("Previous", turnTo(offset - 1)),
      end < total && linkButton("Next", turnTo(end)),
    );
  }

  private draw({ distributions, comparison }: CompareData): Content {
    if (distributions) return drawDistributions(this.explorer, distributions);
    if (!comparison) return div("anb-muted anb-forked", "There is no fork here to compare yet.");
    const count = plural(comparison.total, "branch", "branches");
    return [
      div(
        "anb-bar anb-muted anb-forked",
        span("", `${count}, `, whereForked(comparison)),
        this.pager(comparison),
      ),
      div("anb-sideways", comparisonTable(this.explorer, comparison)),
    ];
  }
}
