// Where the tree's items go, in pixels. A column is as wide as the labels in it need.

import { captionOf, hasNameBeside } from "./captions.ts";
import type { Item } from "./layout.ts";

const ROW_HEIGHT = 38;
const MARGIN_Y = 24;
const MARGIN_LEFT = 12;
const MIN_COLUMN_WIDTH = 72;
const PILL_COLUMN_WIDTH = 76;
const FAN_PILL_WIDTH = 110;
const GAP_AFTER_LABEL = 32;
const BOLD_WIDTH_RATIO = 1.2; // a branch's name is bold, and larger than the font that is measured
const MAX_NAME_WIDTH = 200;
const MAX_NARROW_NAME_WIDTH = 150;
const NARROW_WIDTH = 480; // of the tree's box

/** The room for an edge's label. Each is tried in turn, until the tree fits its box. */
const LABEL_WIDTHS = [190, 165, 140, 115, 90];

const ruler = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;

export interface Geometry {
  /** The x of each column. */
  columnXs: number[];
  /** The room for an edge's label. */
  labelWidth: number;
  /** If so, names go under the edges, where they take no room of their own. */
  isNarrow: boolean;
  width: number;
  height: number;
}

/** Measure text in an element's font from now on. */
export function useFontOf(element: Element): void {
  ruler.font = `11px ${getComputedStyle(element).fontFamily || "sans-serif"}`;
}

export function textWidth(text: string): number {
  return ruler.measureText(text).width;
}

/** Cut a text, with an ellipsis, so that it is no wider than `width`. */
export function fitText(text: string, width: number): string {
  if (textWidth(text) <= width) return text;
  const letters = [...text];
  while (letters.length > 0 && textWidth(`${letters.join("")}…`) > width) letters.pop();
  return `${letters.join("").trimEnd()}…`;
}

/** As `fitText`, but cut in the middle, since names often differ only at their ends. */
export function fitName(name: string, width: number): string {
  if (textWidth(name) <= width) return name;
  const letters = [...name];
  const end: string[] = [];
  while (letters.length > 0 && textWidth(end.join("")) < width / 2)
    end.unshift(...letters.splice(-1));
  const start = fitText(`${letters.join("")}…`, width - textWidth(end.join("")));
  return start + end.join("");
}

export function centreOf(item: Item, { columnXs }: Geometry): { x: number; y: number } {
  return { x: columnXs[item.column], y: MARGIN_Y + item.row * ROW_HEIGHT };
}

/** How far from an item's centre the label of an edge that leaves it begins. */
export function labelIndent(item: Item | null): number {
  return item?.kind === "stretch" ? textWidth(`${item.hiddenCount} more`) / 2 + 16 : 20;
}

/** The room that an item needs between the column before and its own. */
function roomBefore({ point, parent }: Item, labelWidth: number, isNarrow: boolean): number {
  if (!point) return PILL_COLUMN_WIDTH;
  const mostForCaption = isNarrow && point.label ? MAX_NARROW_NAME_WIDTH : labelWidth;
  const textRoom = Math.max(
    Math.min(labelWidth, textWidth(point.edge)),
    Math.min(mostForCaption, textWidth(captionOf(point, isNarrow))),
  );
  return Math.max(MIN_COLUMN_WIDTH, labelIndent(parent) + textRoom + GAP_AFTER_LABEL);
}

/** The room that an item needs to its right, where the name of its branch goes. */
function roomAfter({ kind, point }: Item, isNarrow: boolean): number {
  if (kind === "fan") return FAN_PILL_WIDTH;
  const name = point && hasNameBeside(point, isNarrow) ? point.label : "";
  return 30 + Math.min(MAX_NAME_WIDTH, BOLD_WIDTH_RATIO * textWidth(name));
}

function geometryWith(items: Item[], labelWidth: number, isNarrow: boolean): Geometry {
  const columnWidths: number[] = [];
  for (const item of items) {
    const room = roomBefore(item, labelWidth, isNarrow);
    columnWidths[item.column] = Math.max(columnWidths[item.column] ?? 0, room);
  }
  const columnXs = [MARGIN_LEFT];
  for (let column = 1; column < columnWidths.length; column++) {
    columnXs.push(columnXs[column - 1] + columnWidths[column]);
  }
  let width = 0;
  for (const item of items) {
    width = Math.max(width, columnXs[item.column] + roomAfter(item, isNarrow));
  }
  const last = items.at(-1);
  const height = last ? 2 * MARGIN_Y + last.row * ROW_HEIGHT : MARGIN_Y;
  return { columnXs, labelWidth, isNarrow, width, height };
}

function fitLabels(items: Item[], availableWidth: number, isNarrow: boolean): Geometry {
  let geometry = geometryWith(items, LABEL_WIDTHS[0], isNarrow);
  for (const labelWidth of LABEL_WIDTHS.slice(1)) {
    if (geometry.width <= availableWidth) break;
    geometry = geometryWith(items, labelWidth, isNarrow);
  }
  return geometry;
}

/** Place the items, with the longest labels that let the tree fit in `availableWidth`. */
export function fitGeometry(items: Item[], availableWidth: number): Geometry {
  const usual = fitLabels(items, availableWidth, false);
  const isNarrow = availableWidth < NARROW_WIDTH && usual.width > availableWidth;
  return isNarrow ? fitLabels(items, availableWidth, true) : usual;
}
