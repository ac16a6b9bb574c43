// The tree as an SVG.

import { type Content, classes, svg } from "../shared/dom.ts";
import { formatCount } from "../shared/format.ts";
import { statusShape } from "../shared/marks.ts";
import { captionOf, hasNameBeside, isNamed, joined } from "./captions.ts";
import { centreOf, fitName, fitText, type Geometry, labelIndent, textWidth } from "./geometry.ts";
import type { Item, Point } from "./layout.ts";

const NAME_WIDTH = 165;
const CAPTION_MARGIN = 26;
const PILL_PADDING = 8;

/** The items that are drawn differently from the rest. */
export interface Highlights {
  selected: Item | undefined;
  /** The key of the item that the keyboard is at. */
  cursorKey: string | undefined;
  pickedIds: string[];
}

/** The line from an item's parent: down with a rounded corner if need be, and then right. */
function drawEdge(item: Item, geometry: Geometry, isOnPath: boolean): Content {
  if (!item.parent) return null;
  const from = centreOf(item.parent, geometry);
  const to = centreOf(item, geometry);
  const descent = from.y === to.y ? "" : `V${to.y - 10}q0 10 10 10`;
  const line = svg("path", {
    d: `M${from.x} ${from.y}${descent}H${to.x}`,
    class: classes(
      "anb-edge",
      Boolean(item.point?.sharedBy) && "anb-shared-edge",
      isOnPath && "anb-on-path",
    ),
  });
  const text = item.point?.edge;
  if (!text) return line;
  const label = svg(
    "text",
    { x: from.x + labelIndent(item.parent), y: to.y - 6, class: "anb-edge-label" },
    fitText(text, geometry.labelWidth),
    svg("title", {}, text),
  );
  return [line, label];
}

/** A branch's name goes to the right of a leaf, and otherwise into the caption under the edge. */
function drawPoint(point: Point, captionWidth: number, isNarrow: boolean): Content {
  const nameAttributes = { x: 17, y: 4, class: isNamed(point) ? "anb-branch" : "anb-caption" };
  const caption = captionOf(point, isNarrow);
  const captionClass = classes("anb-caption", isNarrow && point.label !== "" && "anb-named");
  const captionAttributes = { x: -13, y: 15, class: captionClass, "text-anchor": "end" };
  return [
    point.id && svg("circle", { r: 12, class: "anb-halo" }),
    statusShape(point.status),
    hasNameBeside(point, isNarrow) && svg("text", nameAttributes, fitName(point.label, NAME_WIDTH)),
    caption && svg("text", captionAttributes, fitName(caption, captionWidth)),
    svg("title", {}, joined(point.label, point.sharedBy, point.status, point.edge, point.caption)),
  ];
}

/** A fan's pill starts at its column, and a stretch's is centred on it. */
function drawPill({ kind, hiddenCount }: Item): Content {
  const more = `${formatCount(hiddenCount)} more`;
  const text = kind === "fan" ? `+ ${more}` : more;
  const width = textWidth(text) + 2 * PILL_PADDING;
  const x = kind === "fan" ? -PILL_PADDING : -width / 2;
  return [
    svg("rect", { x, y: -9, width, height: 18, rx: 9, class: "anb-folded" }),
    svg("text", { x: x + PILL_PADDING, y: 4, class: "anb-caption" }, text),
  ];
}

function drawItem(item: Item, geometry: Geometry, highlights: Highlights): SVGElement {
  const { point, key, parent } = item;
  const { x, y } = centreOf(item, geometry);
  const parentX = parent ? centreOf(parent, geometry).x : 0;
  const attributes = {
    transform: `translate(${x} ${y})`,
    class: classes(
      "anb-node",
      key === highlights.cursorKey && "anb-cursor",
      highlights.pickedIds.includes(key) && "anb-picked",
    ),
    role: "treeitem",
    "aria-selected": String(item === highlights.selected),
    "data-status": point?.status ?? "hidden",
    "data-label": point?.label || null,
  };
  const captionWidth = x - parentX - CAPTION_MARGIN;
  const body = point ? drawPoint(point, captionWidth, geometry.isNarrow) : drawPill(item);
  return svg("g", attributes, body);
}

/** An item and its ancestors. */
function pathTo(last: Item | undefined): Set<Item> {
  const path = new Set<Item>();
  for (let item = last ?? null; item; item = item.parent) path.add(item);
  return path;
}

export function drawTree(
  items: Item[],
  geometry: Geometry,
  highlights: Highlights,
  onClick: (item: Item, event: MouseEvent) => void,
): SVGElement {
  const path = pathTo(highlights.selected);
  const nodes = items.map((item) => {
    const node = drawItem(item, geometry, highlights);
    node.addEventListener("click", (event) => onClick(item, event));
    return node;
  });
  // Edges overlap where they leave a point, so those that lead to the selection go on top.
  const offPath = items.filter((item) => !path.has(item));
  const onPath = items.filter((item) => path.has(item));
  return svg(
    "svg",
    { width: geometry.width, height: geometry.height },
    offPath.map((item) => drawEdge(item, geometry, false)),
    onPath.map((item) => drawEdge(item, geometry, true)),
    nodes,
  );
}
