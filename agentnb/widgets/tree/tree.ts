// The part that shows the branch tree, and what the mouse and the keyboard do in it.

import type { Explorer, Part } from "../explorer/part.ts";
import { isLive, nodeOf } from "../explorer/payloads.ts";
import { ChangeDetector } from "../shared/change-detector.ts";
import { linkButton } from "../shared/controls.ts";
import { consume, div, html, setContent, span } from "../shared/dom.ts";
import { statusTag } from "../shared/marks.ts";
import { titleOf } from "./captions.ts";
import { drawTree } from "./drawing.ts";
import { centreOf, fitGeometry, useFontOf } from "./geometry.ts";
import { type Expansion, type Item, layOut, linkPoints, neighbour, type Point } from "./layout.ts";
import type { TreeRow } from "./payloads.ts";

const CHILDREN_PER_CLICK = 30; // added by a click on a fan's pill
const SCROLL_MARGIN = { before: 40, right: 130, below: 30 }; // pixels kept around the cursor

/** The scroll offset nearest to `offset` at which a position is in sight, with its margins. */
function offsetThatShows(position: number, offset: number, size: number, after: number): number {
  const least = position + after - size;
  const most = position - SCROLL_MARGIN.before;
  return Math.min(Math.max(offset, least), most);
}

export class TreePart implements Part<TreeRow[] | null> {
  private readonly title = span("anb-title");
  private readonly legend = span("anb-bar anb-muted anb-push");
  private readonly scrollBox = html("div", {
    class: "anb-tree",
    tabindex: 0,
    role: "tree",
    "aria-label": "Branches",
  });
  readonly element = div("anb-section", div("anb-bar", this.title, this.legend), this.scrollBox);

  private readonly selectionChanges = new ChangeDetector();
  private readonly widthChanges = new ChangeDetector();
  private isLoaded = false;
  private points: Point[] = [];
  private items: Item[] = [];
  private geometry = fitGeometry([], 0);
  private expansion: Expansion = { isAllExpanded: false, extraShown: new Map() };
  /** The key of the item that the keyboard is at. It leaves the selection while picking. */
  private cursorKey: string | undefined;

  constructor(private readonly explorer: Explorer) {
    this.scrollBox.addEventListener("keydown", (event) => this.onKeyDown(event));
    this.scrollBox.addEventListener("mousedown", (event) => this.onMouseDown(event));
    new ResizeObserver(() => this.onResize()).observe(this.scrollBox);
  }

  /** Gives null if the rows that it has are still good. */
  async fetch(storeChanged: boolean): Promise<TreeRow[] | null> {
    return storeChanged || !this.isLoaded ? this.explorer.ask("tree") : null;
  }

  show(rows: TreeRow[] | null): void {
    if (rows) this.points = linkPoints(rows);
    this.isLoaded = true;
    const { setup, selectedId } = this.explorer;
    const isNewSelection = this.selectionChanges.hasChanged(selectedId);
    if (isNewSelection) this.cursorKey = this.selectedPoint()?.key;
    // A tree of one start and one run would add nothing to the other parts.
    const isOneRun = this.points.length === 2 && setup.kind !== "store";
    this.element.hidden = isOneRun && setup.parts.length > 1;
    this.draw();
    if (isNewSelection) this.scrollToCursor();
  }

  /** A node that branches share is drawn once, under the id that one of them has for it. */
  private selectedPoint(): Point | undefined {
    const { selectedId } = this.explorer;
    if (!selectedId) return undefined;
    const exact = this.points.find((point) => point.id === selectedId);
    if (exact || isLive(selectedId)) return exact;
    return this.points.find((point) => nodeOf(point.id) === nodeOf(selectedId));
  }

  private cursorItem(): Item | undefined {
    return this.items.find((item) => item.key === this.cursorKey);
  }

  private draw(): void {
    const { pickedIds } = this.explorer;
    const selected = this.selectedPoint();
    const pinned = this.points.filter(
      (point) => point === selected || point.status === "running" || pickedIds.includes(point.id),
    );
    this.items = layOut(this.points, new Set(pinned), this.expansion);
    useFontOf(this.element);
    this.geometry = fitGeometry(this.items, this.scrollBox.clientWidth || Infinity);

    const highlights = {
      selected: this.items.find((item) => item.point === selected),
      cursorKey: this.cursorKey,
      pickedIds,
    };
    const { scrollLeft, scrollTop } = this.scrollBox;
    const picture = drawTree(this.items, this.geometry, highlights, (item, event) => {
      this.activate(item, { isPick: event.shiftKey || event.ctrlKey || event.metaKey });
    });
    setContent(this.scrollBox, picture);
    this.scrollBox.scrollTo(scrollLeft, scrollTop);
    this.drawHeader();
  }

  private drawHeader(): void {
    setContent(this.title, titleOf(this.points));

    const statuses = new Set(this.points.filter((point) => point.id).map((point) => point.status));
    const { isAllExpanded } = this.expansion;
    const canToggle = isAllExpanded || this.items.some((item) => item.hiddenCount > 0);
    const toggle = linkButton(isAllExpanded ? "Collapse" : "Expand all", () => {
      this.expansion = { isAllExpanded: !isAllExpanded, extraShown: new Map() };
      this.draw();
    });
    setContent(this.legend, [...statuses].map(statusTag), canToggle && toggle);
  }

  private scrollToCursor(): void {
    const item = this.cursorItem();
    if (!item) return;
    const { x, y } = centreOf(item, this.geometry);
    const box = this.scrollBox;
    box.scrollTo(
      offsetThatShows(x, box.scrollLeft, box.clientWidth, SCROLL_MARGIN.right),
      offsetThatShows(y, box.scrollTop, box.clientHeight, SCROLL_MARGIN.below),
    );
  }

  /** Open a pill, or else select a point or pick it to compare. */
  private activate({ key, point }: Item, { isPick }: { isPick: boolean }): void {
    this.cursorKey = key;
    if (!point) {
      const { extraShown } = this.expansion;
      extraShown.set(key, (extraShown.get(key) ?? 0) + CHILDREN_PER_CLICK);
    } else if (point.id && isPick) {
      this.explorer.togglePicked(point.id);
    } else if (point.id) {
      this.explorer.select(point.id);
    }
    this.draw();
  }

  private moveCursor(from: Item, arrowKey: string): void {
    const next = neighbour(this.items, from, arrowKey);
    // Selecting would drop the picks, so once there are some, the cursor moves alone.
    const { pickedIds, setup } = this.explorer;
    const isPicking = pickedIds.length > 0 && setup.parts.includes("compare");
    if (next?.point?.id && !isPicking) {
      this.activate(next, { isPick: false });
    } else if (next) {
      this.cursorKey = next.key;
      this.draw();
    }
  }

  private onKeyDown(event: KeyboardEvent): void {
    const item = this.cursorItem() ?? this.items.at(0);
    if (!item) return;
    if (event.key.startsWith("Arrow")) {
      consume(event);
      this.moveCursor(item, event.key);
    } else if (event.key === "Enter" || event.key === " ") {
      consume(event);
      this.activate(item, { isPick: event.key === " " });
    }
  }

  /** JupyterLab would take a shift-click to select cells, and would keep the focus. */
  private onMouseDown(event: MouseEvent): void {
    if (!event.shiftKey) return;
    consume(event);
    this.scrollBox.focus({ preventScroll: true });
  }

  private onResize(): void {
    const width = this.scrollBox.clientWidth;
    if (!this.isLoaded || width === 0 || !this.widthChanges.hasChanged(width)) return;
    this.draw();
    this.scrollToCursor();
  }
}
