// How a sample's outcome is drawn: a shaded score, or a mark that says why there is none.

import { type Content, div, html, span } from "../shared/dom.ts";
import { statusIcon } from "../shared/marks.ts";
import type { Outcome, Repeat } from "./payloads.ts";

/** For each outcome that is no score: the status whose mark it borrows, and what it means. */
const NO_SCORE = {
  lost: { status: "error", meaning: "lost" },
  paused: { status: "paused", meaning: "still paused" },
  unscored: { status: "new", meaning: "no score" },
};

const FEWEST_DIGITS = 2;
const MOST_DIGITS = 12; // scores that differ only further on differ by rounding
const ENOUGH_READINGS = 20;

/** The scores that get the lightest and the darkest shade. With no scores, `low` is above `high`. */
export interface ScoreRange {
  low: number;
  high: number;
  /** How many significant digits the cells show. */
  digits: number;
}

function outcomesOf(repeats: (Repeat | null)[]): Outcome[] {
  return repeats.flatMap((repeat) => repeat?.arms ?? [null]);
}

/** The lowest and the highest score. If all are equal, the range reaches to zero. */
export function scoreRange(repeats: (Repeat | null)[]): ScoreRange {
  const scores = [...new Set(outcomesOf(repeats))].filter((outcome) => typeof outcome === "number");
  const ends = scores.length === 1 ? [...scores, 0] : scores;
  return {
    low: ends.reduce((a, b) => Math.min(a, b), Infinity),
    high: ends.reduce((a, b) => Math.max(a, b), -Infinity),
    digits: digitsToTellApart(scores),
  };
}

/** The fewest digits with which all these scores read differently or, of many scores, enough do. */
function digitsToTellApart(scores: number[]): number {
  const readings = (digits: number) => new Set(scores.map((each) => each.toPrecision(digits))).size;
  const wanted = Math.min(readings(MOST_DIGITS), ENOUGH_READINGS);
  let digits = FEWEST_DIGITS;
  while (readings(digits) < wanted) digits += 1;
  return digits;
}

/** A score in few characters. Below a million, it keeps every digit before the point. */
function shortScore(score: number, digits: number): string {
  const size = Math.abs(score);
  if (size >= 1e15 || (size > 0 && size < 0.001)) {
    return Number(score.toPrecision(digits)).toExponential();
  }
  if (size >= 1e6) {
    return score.toLocaleString("en", { notation: "compact", maximumSignificantDigits: digits });
  }
  const wholeDigits = String(Math.trunc(size)).length;
  return score.toLocaleString("en", { maximumSignificantDigits: Math.max(digits, wholeDigits) });
}

/** An outcome in words, with all of a score's digits. */
export function describeOutcome(outcome: Outcome): string {
  if (outcome === null) return "not run";
  return typeof outcome === "number" ? String(outcome) : NO_SCORE[outcome].meaning;
}

export function outcomeCell(outcome: Outcome, { low, high, digits }: ScoreRange): HTMLElement {
  if (typeof outcome === "number") {
    const style = `--anb-share:${(outcome - low) / (high - low || 1)}`;
    const attributes = { class: "anb-score", "data-outcome": "score", style };
    return html("span", attributes, shortScore(outcome, digits));
  }
  const mark = outcome === null ? "·" : statusIcon(NO_SCORE[outcome].status);
  return html("span", { class: "anb-score", "data-outcome": outcome ?? "missing" }, mark);
}

/** Explains the marks that occur among the repeats. */
export function outcomeLegend(repeats: (Repeat | null)[], range: ScoreRange): HTMLElement {
  const entry = (mark: Content, meaning: string) => span("anb-status", mark, meaning);
  const entries = [];
  if (range.low <= range.high) {
    const ends = [...new Set([range.low, range.high])];
    const cells = ends.map((score) => outcomeCell(score, range));
    entries.push(entry(cells, "score"));
  }
  const occurring = new Set(outcomesOf(repeats));
  for (const outcome of ["lost", "paused", "unscored", null] as const) {
    if (occurring.has(outcome)) {
      entries.push(entry(outcomeCell(outcome, range), describeOutcome(outcome)));
    }
  }
  if (repeats.some((repeat) => repeat?.shared)) {
    entries.push(entry(span("anb-score anb-shared"), "never paused: one run counts for every arm"));
  }
  return div("anb-bar anb-muted anb-key", entries);
}
