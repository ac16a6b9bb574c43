// One turn of the timeline: the user's message, its rounds on one time axis, and how it ended.

import type { Explorer } from "../explorer/part.ts";
import { linkButton } from "../shared/controls.ts";
import { type Content, div, html } from "../shared/dom.ts";
import { formatCount, formatDuration } from "../shared/format.ts";
import { statusTag } from "../shared/marks.ts";
import type { Round, Turn } from "../shared/payloads.ts";
import type { TurnWhatIfs, WhatIf } from "../what_if/what-if.ts";
import { originalRow } from "./edits.ts";
import { longText } from "./long-text.ts";
import { axesInSequence, drawRound } from "./round.ts";
import { eventRow, stateEditRow, textRow, userRow } from "./text-rows.ts";
import { axisRow, type RoundAxis } from "./track.ts";

const MIN_AXIS_SECONDS = 0.001;

/** What fills the width of the track: the whole turn, or each batch by itself. */
export type AxisSpan = "turn" | "batch";

export interface TurnOptions {
  axisSpan?: AxisSpan;
  /** Show only the last `count` rounds, and a button that calls `showMore`. */
  roundLimit?: { count: number; showMore(): void };
  whatIfs?: TurnWhatIfs;
}

function secondsOf(rounds: Round[]): number {
  return rounds.reduce(
    (sum, round) => sum + (round.request_seconds ?? 0) + (round.seconds ?? 0),
    0,
  );
}

function axesOf(rounds: Round[], axisSpan: AxisSpan): RoundAxis[] {
  if (axisSpan === "turn") {
    return axesInSequence(rounds, { start: 0, scale: 1 / (secondsOf(rounds) || 1), depth: 0 });
  }
  return rounds.map((round) => ({
    scale: 1 / (round.seconds || 1),
    requestStart: null,
    batchStart: 0,
    depth: 0,
  }));
}

function isProcess(turn: Turn): boolean {
  return turn.rounds[0]?.scheduled ?? false;
}

function openingRow(explorer: Explorer | null, turn: Turn, whatIf?: WhatIf): Content {
  if (turn.user === null || (isProcess(turn) && turn.user === "")) return null;
  return userRow(isProcess(turn) ? "Start" : "User", longText(explorer, turn.user), whatIf);
}

function answerRow(explorer: Explorer | null, turn: Turn): Content {
  if (turn.answer === null) return null;
  return textRow(isProcess(turn) ? "End" : "Answer", longText(explorer, turn.answer));
}

function errorRow(explorer: Explorer | null, { error, traceback }: Turn): Content {
  if (error === null) return null;
  const details =
    traceback &&
    html("details", {}, html("summary", {}, "Traceback"), longText(explorer, traceback, "pre"));
  return textRow("Error", div("", longText(explorer, error), details), "anb-failure");
}

function haltRow(explorer: Explorer | null, { halted }: Turn): Content {
  return halted !== null && textRow("Halted", longText(explorer, halted), "anb-halted");
}

function statusRow(turn: Turn, areAllRoundsShown: boolean): HTMLElement {
  const seconds = secondsOf(turn.rounds);
  return div(
    "anb-bar anb-muted anb-turn-status",
    statusTag(turn.status),
    turn.why && `${turn.why} · `,
    `turn ${turn.number}`,
    seconds > 0 && areAllRoundsShown && ` · ${formatDuration(seconds)}`,
  );
}

/** Draw a turn. `explorer` is null in the live timeline, where the kernel is too busy to ask. */
export function drawTurn(
  explorer: Explorer | null,
  turn: Turn,
  { axisSpan = "turn", roundLimit, whatIfs }: TurnOptions = {},
): HTMLElement {
  const rounds = roundLimit ? turn.rounds.slice(-roundLimit.count) : turn.rounds;
  const hiddenCount = turn.rounds.length - rounds.length;
  const earlierLabel = `Show ${formatCount(hiddenCount)} earlier rounds`;
  const seconds = secondsOf(rounds);
  const axes = axesOf(rounds, axisSpan);
  const drawnRounds = rounds.map((round, index) =>
    drawRound(explorer, round, axes[index], whatIfs?.round(round)),
  );
  return div(
    "anb-turn",
    openingRow(explorer, turn, whatIfs?.user),
    turn.originals.map((original) => originalRow(explorer, original)),
    roundLimit && hiddenCount > 0 && linkButton(earlierLabel, roundLimit.showMore),
    axisSpan === "turn" && seconds >= MIN_AXIS_SECONDS && axisRow(seconds),
    drawnRounds,
    eventRow("Sent", turn.posted),
    answerRow(explorer, turn),
    errorRow(explorer, turn),
    haltRow(explorer, turn),
    stateEditRow(turn),
    turn.resumedBy.map((text) => div("anb-attribution", text)),
    statusRow(turn, hiddenCount === 0),
  );
}
