// Marks for statuses and outcomes. Each status has a shape, so that none is told by colour alone.
// A *tone* is a status, an outcome or a decision, such as "paused". theme.css gives it a colour.

import { html, span, svg } from "./dom.ts";

const CIRCLE = "M-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0";
const CROSS = "M-6-3.5L-3.5-6 0-2.5 3.5-6 6-3.5 2.5 0 6 3.5 3.5 6 0 2.5-3.5 6-6 3.5-2.5 0Z";
const DIAMOND = "M0-8L8 0 0 8-8 0Z";
const DOT = "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0";
const SQUARE = "M-5-5H5V5H-5Z";
const TRIANGLE = "M0-7L7 6H-7Z";

/** A status that is not listed is a failure, and gets a cross. */
const SHAPES: Partial<Record<string, string>> = {
  completed: CIRCLE,
  ended: CIRCLE,
  paused: DIAMOND,
  cancelled: SQUARE,
  max_rounds: TRIANGLE,
  max_events: TRIANGLE,
  max_turns: TRIANGLE,
  running: CIRCLE,
  new: CIRCLE,
  start: DOT,
};

/** A status's shape, centred on the origin, to go in an SVG. */
export function statusShape(status: string): SVGElement {
  return svg("path", { d: SHAPES[status] ?? CROSS, class: "anb-mark", "data-tone": status });
}

/** A status's shape, the size of a letter. */
export function statusIcon(status: string): SVGElement {
  return svg("svg", { viewBox: "-9 -9 18 18", width: 13, height: 13 }, statusShape(status));
}

/** A status in running text: its shape, then its name. */
export function statusTag(status: string): HTMLElement {
  return span("anb-status", statusIcon(status), status.replace("_", " "));
}

/** A word or two on a background of the tone's colour. */
export function chip(tone: string, text: string, tooltip?: string): HTMLElement {
  return html("span", { class: "anb-chip", "data-tone": tone, title: tooltip }, text);
}
