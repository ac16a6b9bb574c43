// The words above the tree, and around each point.

import { plural } from "../shared/format.ts";
import type { Point } from "./layout.ts";

const RANDOM_ID = /^[0-9a-f]{12}$/; // the label of a branch that was given no name

export function joined(...texts: (string | false)[]): string {
  return texts.filter(Boolean).join(" · ");
}

export function isNamed(point: Point): boolean {
  return !RANDOM_ID.test(point.label);
}

/** Does a point have a name at its right? A narrow tree has no room there. */
export function hasNameBeside(point: Point, isNarrow: boolean): boolean {
  return !isNarrow && point.children.length === 0 && point.label !== "";
}

/** What goes under the edge to a point: whose it is, unless that is at its right, and what waits. */
export function captionOf(point: Point, isNarrow: boolean): string {
  const name = !hasNameBeside(point, isNarrow) && isNamed(point) && point.label;
  return joined(point.sharedBy, name, point.caption);
}

/** Count a tree's branches, with the originals apart from those that were forked from them. */
export function titleOf(points: Point[]): string {
  const ends = points.filter((point) => point.label);
  if (ends.length === 0) return "Nothing has run yet";
  const forkCount = ends.filter((point) => point.isFork).length;
  const originalCount = ends.length - forkCount;
  if (forkCount === 0 || originalCount === 0) return plural(ends.length, "branch", "branches");
  const originals = originalCount === 1 ? "The original" : plural(originalCount, "original");
  return `${originals} and ${plural(forkCount, "more branch", "more branches")}`;
}
