// The strip: the outcome of every completion order, in both modes. A cell jumps to its case.

import { type Content, div, html, span } from "../shared/dom.ts";
import { plural } from "../shared/format.ts";
import { labButton, MODE_TITLES, MODES, valueText } from "./elements.ts";
import type { Act, Cell, Mode, Scene } from "./payloads.ts";

/** The fold's answer is the right one. If the fold raises, no answer is right or wrong. */
function toneOf(scene: Scene, cells: Cell[]): "ok" | "error" | "unjudged" {
  if (cells.some((cell) => cell.raised)) return "error";
  if (scene.picture.strip.fold[0].raised) return "unjudged";
  return cells.every((cell) => cell.answer === 0) ? "ok" : "error";
}

function cellButtons(scene: Scene, mode: Mode, act: Act): HTMLElement[] {
  const cells = scene.picture.strip[mode];
  const highestAnswer = Math.max(1, ...cells.map((cell) => cell.answer));
  return cells.map((cell) => {
    const { answer, orders } = cell;
    const value = cell.raised ? `⚠ ${cell.value}` : cell.value;
    const label = [valueText(value), orders.length > 1 && span("anb-muted", `×${orders.length}`)];
    const jumpToCase = () => {
      act("set", "mode", mode);
      act("set", "order", orders[0]);
      act("set", "step", "fold");
    };
    return labButton(`${mode}-${orders[0]}`, label, jumpToCase, {
      style: `flex-grow: ${orders.length}; --shade: ${answer / highestAnswer}`,
      "data-tone": toneOf(scene, [cell]),
      "aria-label": `${MODE_TITLES[mode]}, order ${orders[0]}: ${value}`,
      "aria-pressed": String(mode === scene.mode && orders.includes(scene.order)),
    });
  });
}

/** How many different answers a mode gives. */
function answerCount(scene: Scene, cells: Cell[]): HTMLElement {
  const count = new Set(cells.map((cell) => cell.answer)).size;
  const tone = toneOf(scene, cells);
  // Equal writes, as to a counter, are lost alike in every order: one answer, but a wrong one.
  const noun = tone === "error" && count === 1 ? "wrong answer" : "answer";
  const text = cells.every((cell) => cell.raised) ? "raises" : plural(count, noun);
  return html("span", { class: "anb-fold-answers", "data-tone": tone }, text);
}

function modeRow(scene: Scene, mode: Mode, act: Act): Content {
  return [
    span(mode === scene.mode ? "anb-title" : "", MODE_TITLES[mode]),
    div("anb-fold-cells", cellButtons(scene, mode, act)),
    answerCount(scene, scene.picture.strip[mode]),
  ];
}

function orderHeadings(scene: Scene): Content {
  const cells = scene.picture.strip.fold;
  const orders = cells.flatMap((cell) => cell.orders);
  if (cells.length < orders.length) {
    return span("anb-muted", `all ${orders.length}, grouped by outcome`);
  }
  return orders.map((order) => span(order === scene.order ? "anb-title" : "anb-muted", order));
}

export function strip(scene: Scene, act: Act): HTMLElement {
  const headingRow = [
    span("anb-caps", "Completion order"),
    div("anb-fold-cells", orderHeadings(scene)),
    span(""),
  ];
  const modeRows = MODES.map((mode) => modeRow(scene, mode, act));
  return div("anb-fold-strip", headingRow, modeRows);
}
