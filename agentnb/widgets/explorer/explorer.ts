// Puts the parts together, and keeps them on one selection.

import { ComparePart } from "../compare/compare.ts";
import { PanelPart } from "../panel/panel.ts";
import { viewRoot } from "../shared/controls.ts";
import { div, html, setContent } from "../shared/dom.ts";
import { type Ask, errorMessage } from "../shared/kernel.ts";
import { TimelinePart } from "../timeline/timeline.ts";
import { TreePart } from "../tree/tree.ts";
import type { Explorer, Part, TabPart } from "./part.ts";
import {
  type Choices,
  type ExplorerRequests,
  type InitialView,
  isLive,
  type PartName,
  type Setup,
} from "./payloads.ts";
import { Tabs } from "./tabs.ts";

/** The view. It is empty until its first `refresh`. `Explorer` describes its public members. */
export class ExplorerView implements Explorer {
  readonly root: HTMLElement;
  readonly setup: Setup;
  readonly openCalls = new Set<string>();
  selectedId: string;
  pickedIds: string[];
  /** Called each time that the view has been redrawn. */
  onDrawn?: (choices: Choices) => void;

  private readonly alert = html("div", {
    class: "anb-section anb-error",
    role: "alert",
    hidden: true,
  });
  private readonly tree: TreePart | null;
  private readonly panel: PanelPart | null;
  private readonly compare: ComparePart | null;
  private readonly tabs: Tabs | null;
  private runningUpdates: Promise<void> | null = null;
  private nextUpdate: { storeChanged: boolean } | null = null;

  constructor(
    { setup, point }: InitialView,
    readonly ask: Ask<ExplorerRequests>,
    private readonly onSelect?: (id: string) => void,
  ) {
    this.setup = setup;
    this.selectedId = point;
    this.pickedIds = setup.picked;
    this.tree = setup.parts.includes("tree") ? new TreePart(this) : null;
    this.panel = setup.parts.includes("panel") ? new PanelPart(this) : null;
    this.compare = setup.parts.includes("compare") ? new ComparePart(this) : null;
    this.tabs = this.createTabs();

    const isComparison = setup.kind === "comparison";
    this.tabs?.open(setup.tab ?? (isComparison ? "compare" : "timeline"));
    const belowTree = isComparison ? [this.tabs, this.panel] : [this.panel, this.tabs];
    this.root = viewRoot(
      this.alert,
      this.tree?.element,
      belowTree.map((part) => part?.element),
      this.panel && setup.readOnly && div("anb-section anb-muted anb-read-only", setup.readOnly),
    );
  }

  readonly showError = (error: unknown): void => {
    setContent(this.alert, errorMessage(error));
    this.alert.hidden = false;
  };

  select(id: string): void {
    // Selecting the same checkpoint again still drops the picks.
    if (id === this.selectedId && this.pickedIds.length === 0) return;
    this.setSelection(id);
    this.refresh();
  }

  showIn(part: PartName, id: string): void {
    this.setSelection(id);
    this.tabs?.open(part);
    this.refresh({ storeChanged: true });
  }

  /** Take a selection that was made in the kernel, which the tree may not have shown yet. */
  selectFromKernel(id: string): void {
    if (id === this.selectedId) return;
    this.setSelection(id);
    this.refresh({ storeChanged: true });
  }

  togglePicked(id: string): void {
    // A saved page holds only the comparisons at its forks.
    if (this.setup.saved || !this.setup.parts.includes("compare")) {
      this.select(id);
      return;
    }
    if (this.pickedIds.includes(id)) {
      this.pickedIds = this.pickedIds.filter((other) => other !== id);
    } else if (this.pickedIds.length === 0 && this.selectedId && this.selectedId !== id) {
      this.pickedIds = [this.selectedId, id]; // the first pick is compared with the selection
    } else {
      this.pickedIds = [...this.pickedIds, id];
    }
    this.openTab("compare");
  }

  /** One update runs at a time, so a burst of changes costs one more update and not one each. */
  refresh({ storeChanged } = { storeChanged: false }): Promise<void> {
    this.nextUpdate ??= { storeChanged };
    this.nextUpdate.storeChanged ||= storeChanged;
    this.runningUpdates ??= Promise.resolve().then(() => this.runUpdates());
    return this.runningUpdates;
  }

  private async runUpdates(): Promise<void> {
    while (this.nextUpdate) {
      const { storeChanged } = this.nextUpdate;
      this.nextUpdate = null;
      await this.update(storeChanged).catch(this.showError);
    }
    this.runningUpdates = null;
  }

  private async update(storeChanged: boolean): Promise<void> {
    if (isLive(this.selectedId)) {
      this.selectFromKernel(await this.ask("follow", this.selectedId));
    }
    const visible = [this.tree, this.panel, this.tabs?.openPart];
    const parts: Part<unknown>[] = visible.filter((part) => part != null);
    const data = await Promise.all(parts.map((part) => part.fetch(storeChanged)));
    for (const [index, part] of parts.entries()) part.show(data[index]);
    this.onDrawn?.({
      picked: this.pickedIds,
      tab: this.tabs?.openName ?? null,
      layout: this.compare?.layout ?? null,
    });
  }

  private setSelection(id: string): void {
    this.selectedId = id;
    if (this.tree) this.pickedIds = []; // without a tree, they could not be picked again
    this.alert.hidden = true;
    this.onSelect?.(id);
  }

  private createTabs(): Tabs | null {
    const parts = new Map<PartName, TabPart<unknown>>();
    if (this.setup.parts.includes("timeline")) parts.set("timeline", new TimelinePart(this));
    if (this.compare) parts.set("compare", this.compare);
    return parts.size > 0 ? new Tabs(parts, (name) => this.openTab(name)) : null;
  }

  private openTab(name: PartName): void {
    this.tabs?.open(name);
    this.refresh();
  }
}
