// One batch from left to right: a lane for each call, and under them the state over time.

import { type Content, div, html, span } from "../shared/dom.ts";
import { chip } from "../shared/marks.ts";
import { labButton, STEPS, valueText } from "./elements.ts";
import type { Act, Lane, Mode, Scene, Step } from "./payloads.ts";

const STEP_TITLES: Record<Mode, Record<Step, string>> = {
  fold: { snapshot: "Snapshot", map: "Map", barrier: "Barrier", fold: "Fold" },
  shared: { snapshot: "Read", map: "Run and store", barrier: "Barrier", fold: "No fold" },
};
const RANKS = ["1st", "2nd", "3rd", "4th", "5th", "6th"];
const HEAD_START = 0.6; // lengthens every bar, so that the shortest has room for its text

function hasReached(scene: Scene, step: Step): boolean {
  return STEPS.indexOf(scene.step) >= STEPS.indexOf(step);
}

/** How far along the time axis a call finishes, from 0 to 1. The slowest reaches the barrier. */
function finishOf({ order }: Scene, { call }: Lane): number {
  const rank = order.indexOf(call) + 1;
  return (rank + HEAD_START) / (order.length + HEAD_START);
}

/** The slot's value after a call's write, struck out if that write is lost. */
function valueAfter(lane: Lane): HTMLElement {
  return valueText(lane.after, lane.lost ? "anb-fold-lost" : "anb-title");
}

function stepHeadings(scene: Scene, act: Act): HTMLElement[] {
  return STEPS.map((step, index) => {
    const label = [span("anb-fold-number", index + 1), STEP_TITLES[scene.mode][step]];
    return labButton(`step-${step}`, label, () => act("set", "step", step), {
      class: `anb-fold-head anb-fold-at-${step}`,
      "aria-current": step === scene.step && "step",
      "data-reached": hasReached(scene, step),
    });
  });
}

/** The buttons that make a call finish sooner or later, or fail. */
function callButtons({ order }: Scene, { call, failed }: Lane, act: Act): HTMLElement {
  function moveButton(arrow: string, word: string, by: number, isAtEnd: boolean): HTMLElement {
    return labButton(`${word}-${call}`, arrow, () => act("move", call, by), {
      title: `Finish ${word}`,
      "aria-label": `${call} finishes ${word}`,
      "aria-disabled": String(isAtEnd),
    });
  }

  return div(
    "anb-fold-tools",
    moveButton("←", "sooner", -1, order.startsWith(call)),
    moveButton("→", "later", 1, order.endsWith(call)),
    labButton(`fail-${call}`, "fail", () => act("toggleFailing", call), {
      "aria-label": `${call} fails`,
      "aria-pressed": String(failed),
    }),
  );
}

/** The left cell of a lane: who the call is, and what it reads. */
function callCell(scene: Scene, lane: Lane, act: Act): HTMLElement {
  const { call, name } = lane;
  return html(
    "div",
    { class: "anb-fold-call", "data-call": call },
    div("anb-fold-name", span("anb-fold-letter", call), html("span", { title: name }, name)),
    callButtons(scene, lane, act),
    div("anb-fold-read anb-muted", "reads ", valueText(scene.picture.start)),
  );
}

/** What a call does with its write. */
function barText(mode: Mode, lane: Lane): Content {
  if (lane.error && mode === "shared") return span("", "✕ raises");
  if (!lane.write) return span("", lane.failed ? "✕ fails" : "no write");
  if (mode === "shared") return [span("anb-fold-verb", "stores"), valueText(lane.after)];
  return [span("anb-fold-verb", "returns"), valueText(lane.write)];
}

/** The middle cell of a lane: the call's bar, and its wait for the barrier. */
function barCell(scene: Scene, lane: Lane): HTMLElement {
  const hasStarted = hasReached(scene, "map");
  const bar = html(
    "div",
    { class: "anb-fold-run", "data-started": hasStarted, "data-failed": lane.failed },
    hasStarted && barText(scene.mode, lane),
    span("anb-fold-rank", RANKS[scene.order.indexOf(lane.call)]),
  );
  const storesAtOnce = scene.mode === "shared" && lane.after !== "";
  return html(
    "div",
    { class: "anb-fold-track", style: `--finish: ${finishOf(scene, lane)}` },
    bar,
    hasReached(scene, "barrier") && div("anb-fold-wait"),
    hasStarted && storesAtOnce && div("anb-fold-drop"),
  );
}

/** The right cell of a lane: what became of the call's write. */
function resultCell(scene: Scene, lane: Lane): HTMLElement {
  if (!hasReached(scene, "fold")) return div("anb-fold-sum");
  if (lane.error) return div("anb-fold-sum", chip("error", "the reducer raises", lane.error));
  if (!lane.write) return div("anb-fold-sum anb-muted", "nothing written");
  if (!lane.after) return div("anb-fold-sum anb-muted", "not folded");
  return div(
    "anb-fold-sum",
    lane.formula && [valueText(lane.formula, "anb-muted"), span("anb-muted", "→")],
    valueAfter(lane),
    lane.lost && chip("error", scene.mode === "shared" ? "lost" : "overwritten"),
    lane.overwritten && !lane.lost && chip("", "overwritten"),
  );
}

/** The slot's value along the time axis. Only shared state changes before the barrier. */
function valuesOverTime(scene: Scene): Content {
  const { lanes, start } = scene.picture;
  if (scene.mode === "fold")
    return span("anb-fold-frozen anb-muted", "frozen at ", valueText(start));
  if (!hasReached(scene, "map")) return null;
  const writers = lanes.filter((lane) => lane.after);
  return writers.map((lane) => {
    const style = `--finish: ${finishOf(scene, lane)}; --calls: ${lanes.length}`;
    return html("span", { class: "anb-fold-store", style }, valueAfter(lane));
  });
}

function stateRow(scene: Scene): Content {
  const { lanes, start, result } = scene.picture;

  function stateBox(value: string, tone?: string): HTMLElement {
    const content = [valueText(scene.slot), "=", valueText(value, "anb-title")];
    return html("div", { class: "anb-fold-state", "data-tone": tone }, content);
  }

  const resultTone = lanes.some((lane) => lane.lost || lane.error) ? "error" : "ok";
  return [
    div("anb-fold-start", stateBox(start)),
    div("anb-fold-track anb-fold-life", valuesOverTime(scene)),
    div("anb-fold-sum anb-fold-end", hasReached(scene, "fold") && stateBox(result, resultTone)),
  ];
}

export function diagram(scene: Scene, act: Act): HTMLElement {
  const { lanes } = scene.picture;
  const rows = lanes.map((lane, index) => {
    const lanesBelow = lanes.length - 1 - index;
    const cells = [callCell(scene, lane, act), barCell(scene, lane), resultCell(scene, lane)];
    return html("div", { class: "anb-fold-lane", style: `--below: ${lanesBelow}` }, cells);
  });
  const attributes = {
    class: "anb-fold-diagram",
    "data-step": scene.step,
    "data-met": hasReached(scene, "barrier"),
  };
  return html("div", attributes, stepHeadings(scene, act), rows, stateRow(scene));
}
