// Which points of the tree are drawn, and in which column and row.
//
// Two things are collapsed to keep a large tree small: a *stretch*, which is a line of points with
// no fork, and the middle of a *fan*, which is the many children of one point.

import type { TreeRow } from "./payloads.ts";

const MIN_STRETCH = 3; // a shorter stretch is drawn in full
const FIRST_FAN_SIZE = 7; // children shown before the rest collapse

/** Where a turn paused or ended. `TreeRow` describes its fields. */
export interface Point {
  id: string;
  /** Unique in the tree, unlike `id`, which every start leaves empty. */
  key: string;
  status: string;
  edge: string;
  caption: string;
  label: string;
  sharedBy: string;
  isEdit: boolean;
  isFork: boolean;
  parent: Point | null;
  children: Point[];
}

/** One thing to draw: a point, or a pill that stands for collapsed points. */
export interface Item {
  kind: "point" | "stretch" | "fan";
  key: string;
  /** Null for a pill. */
  point: Point | null;
  /** How many points a pill stands for. */
  hiddenCount: number;
  parent: Item | null;
  column: number;
  row: number;
}

/** What the user has opened. */
export interface Expansion {
  isAllExpanded: boolean;
  /** By the key of a pill that was clicked: how many more of a fan's children to show. */
  extraShown: Map<string, number>;
}

/** An item that has no row yet. A first child stays in its parent's row. */
type PendingItem = Omit<Item, "column" | "row"> & { isFirstChild: boolean };

/** Turn the kernel's rows into points that know their parent and their children. */
export function linkPoints(rows: TreeRow[]): Point[] {
  const points: Point[] = [];
  for (const [id, parentIndex, status, edge, caption, label, sharedBy, isEdit, isFork] of rows) {
    const parent = parentIndex === null ? null : points[parentIndex];
    const key = id || `start-${points.length}`;
    const point = {
      id,
      key,
      status,
      edge,
      caption,
      label,
      sharedBy,
      isEdit,
      isFork,
      parent,
      children: [],
    };
    parent?.children.push(point);
    points.push(point);
  }
  return points;
}

function withAncestors(points: Set<Point>): Set<Point> {
  const found = new Set(points);
  for (const point of found) {
    if (point.parent) found.add(point.parent); // the loop visits what is added, too
  }
  return found;
}

function pointItem(point: Point, parent: Item | null, isFirstChild: boolean): PendingItem {
  return { kind: "point", key: point.key, point, hiddenCount: 0, parent, isFirstChild };
}

/** Give the items to draw, depth first. The points in `pinned` are never collapsed. */
export function layOut(points: Point[], pinned: Set<Point>, expansion: Expansion): Item[] {
  const { isAllExpanded, extraShown } = expansion;
  const leadsToPinned = withAncestors(pinned);

  /** A wide fan keeps its first few children, its last, and those that lead to a pinned point. */
  function childItems(children: Point[], parent: Item | null): PendingItem[] {
    const key = `fan-${parent?.key ?? "top"}`;
    const limit = FIRST_FAN_SIZE + (extraShown.get(key) ?? 0);
    const isCollapsed = !isAllExpanded && children.length > limit + 1;
    const isKept = (child: Point, index: number) =>
      index < limit - 1 || index === children.length - 1 || leadsToPinned.has(child);
    const shown = isCollapsed ? children.filter(isKept) : children;
    const items = shown.map((child, index) => pointItem(child, parent, index === 0));
    const hiddenCount = children.length - shown.length;
    if (hiddenCount > 0) {
      items.push({ kind: "fan", key, point: null, hiddenCount, parent, isFirstChild: false });
    }
    return items;
  }

  /** What sets a branch apart always shows: its first edge after a fork, and any edit. */
  function canBeInStretch(point: Point): boolean {
    if (point.isEdit || (point.parent?.children.length ?? 0) > 1) return false;
    return point.id !== "" && point.children.length === 1 && !point.label && !pinned.has(point);
  }

  /** If a collapsed stretch begins at an item, give its pill and the point that follows it. */
  function stretchAt(item: Item): { pill: Item; next: Point } | null {
    if (isAllExpanded || !item.point) return null;
    const previous = item.parent?.point;
    if (previous && canBeInStretch(previous)) return null; // the stretch began earlier, and is open
    let next = item.point;
    let hiddenCount = 0;
    while (canBeInStretch(next)) {
      next = next.children[0];
      hiddenCount += 1;
    }
    const key = `stretch-${item.key}`;
    if (hiddenCount < MIN_STRETCH || extraShown.has(key)) return null;
    return { pill: { ...item, kind: "stretch", key, point: null, hiddenCount }, next };
  }

  // A stack, since recursion would overflow on a conversation of thousands of turns.
  const roots = points.filter((point) => !point.parent);
  const stack = childItems(roots, null).reverse();
  const items: Item[] = [];
  let row = -1;
  for (let pending = stack.pop(); pending; pending = stack.pop()) {
    const { kind, key, point, hiddenCount, parent, isFirstChild } = pending;
    if (!parent || !isFirstChild) row += 1;
    const column = parent ? parent.column + 1 : 0;
    const item = { kind, key, point, hiddenCount, parent, column, row };
    const stretch = stretchAt(item);
    if (stretch) {
      items.push(stretch.pill);
      stack.push(pointItem(stretch.next, stretch.pill, true));
    } else {
      items.push(item);
      for (const child of childItems(point?.children ?? [], item).reverse()) stack.push(child);
    }
  }
  return items;
}

/** The item that an arrow key moves to, if there is one that way. */
export function neighbour(items: Item[], from: Item, arrowKey: string): Item | undefined {
  if (arrowKey === "ArrowLeft") return from.parent ?? undefined;
  if (arrowKey === "ArrowRight") return items.find((item) => item.parent === from);
  const row = arrowKey === "ArrowUp" ? from.row - 1 : from.row + 1;
  const distance = (item: Item) => Math.abs(item.column - from.column);
  return items.filter((item) => item.row === row).sort((a, b) => distance(a) - distance(b))[0];
}
