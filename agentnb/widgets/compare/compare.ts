// The part that compares the branches at a fork: side by side or, if many, as a distribution.

import { drawDistributions } from "../distribution/distribution.ts";
import type { Distribution } from "../distribution/payloads.ts";
import type { Explorer, TabPart } from "../explorer/part.ts";
import type { CompareLayout } from "../explorer/payloads.ts";
import { ChangeDetector } from "../shared/change-detector.ts";
import { choice, type Option } from "../shared/controls.ts";
import { type Content, code, div, setContent, span } from "../shared/dom.ts";
import { plural } from "../shared/format.ts";
import type { Comparison } from "../shared/payloads.ts";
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

export class ComparePart implements TabPart<CompareData> {
  readonly title = "Compare";
  readonly tools: HTMLElement[];
  readonly element = div("");
  private readonly changes = new ChangeDetector();
  layout: CompareLayout;
  private readonly layoutChoice: HTMLElement;

  constructor(private readonly explorer: Explorer) {
    this.layout = explorer.setup.layout ?? "distribution";
    this.layoutChoice = choice(LAYOUTS, this.layout, (layout) => {
      this.layout = layout;
      explorer.refresh();
    });
    const canPick = !explorer.setup.saved && explorer.setup.parts.includes("tree");
    this.tools = [span("anb-muted", canPick && "Shift-click nodes to choose"), this.layoutChoice];
  }

  /** Compares those that the user picked, or else the arms of the fork nearest to the selection. */
  async fetch(): Promise<CompareData> {
    const { ask, pickedIds, selectedId } = this.explorer;
    if (pickedIds.length > 1)
      return { hasMany: false, comparison: await ask("compare", pickedIds) };
    if (!selectedId) return { hasMany: false };
    const origin = await ask("originOfMany", selectedId);
    const hasMany = origin !== null;
    if (hasMany && this.layout === "distribution") {
      return { hasMany, distributions: await ask("distribution", origin) };
    }
    const ids = await ask("group", selectedId);
    return ids.length > 0 ? { hasMany, comparison: await ask("compare", ids) } : { hasMany };
  }

  show(data: CompareData): void {
    this.layoutChoice.hidden = !data.hasMany;
    if (this.changes.hasChanged(data)) setContent(this.element, this.draw(data));
    for (const member of this.element.querySelectorAll<HTMLElement>(".anb-member")) {
      member.ariaCurrent = member.dataset.id === this.explorer.selectedId ? "true" : null;
    }
  }

  private draw({ distributions, comparison }: CompareData): Content {
    if (distributions) return drawDistributions(this.explorer, distributions);
    if (!comparison) return div("anb-muted anb-forked", "There is no fork here to compare yet.");
    const count = plural(comparison.arms.length, "branch", "branches");
    return [
      div("anb-muted anb-forked", `${count}, `, whereForked(comparison)),
      div("anb-sideways", comparisonTable(this.explorer, comparison)),
    ];
  }
}
