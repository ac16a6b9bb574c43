// One turn of the timeline: the user's message, its rounds on one time axis, and how it ended.

import { type Content, div, html } from "../shared/dom.ts";
import { formatDuration } from "../shared/format.ts";
import { statusTag } from "../shared/marks.ts";
import type { Round, Turn } from "../shared/payloads.ts";
import { originalRow } from "./edits.ts";
import { longText } from "./long-text.ts";
import type { MessageParts, TurnMessages } from "./messages.ts";
import type { PartOfTurn } from "./payloads.ts";
import type { Reading } from "./reading.ts";
import { axesInSequence, drawRound } from "./round.ts";
import { eventRow, stateEditRow, textRow, userRow } from "./text-rows.ts";
import { axisRow, type RoundAxis } from "./track.ts";

const MIN_AXIS_SECONDS = 0.001;
const WHOLE: PartOfTurn = { firstRound: 0, goesOn: false };

/** What fills the width of the track: the whole turn, or each batch by itself. */
export type AxisSpan = "turn" | "batch";

export interface TurnOptions {
  axisSpan?: AxisSpan;
  part?: PartOfTurn;
  messages?: TurnMessages;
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

function openingRow(reading: Reading | null, turn: Turn, message?: MessageParts): Content {
  if (turn.user === null || (isProcess(turn) && turn.user === "")) return null;
  return userRow(isProcess(turn) ? "Start" : "User", longText(reading, turn.user), message);
}

function answerRow(reading: Reading | null, turn: Turn): Content {
  if (turn.answer === null) return null;
  return textRow(
    isProcess(turn) ? "End" : "Answer",
    longText(reading, turn.answer, "span", reading?.markdown),
  );
}

function errorRow(reading: Reading | null, { error, traceback }: Turn): Content {
  if (error === null) return null;
  const details =
    traceback &&
    html("details", {}, html("summary", {}, "Traceback"), longText(reading, traceback, "pre"));
  return textRow("Error", div("", longText(reading, error), details), "anb-failure");
}

function haltRow(reading: Reading | null, { halted }: Turn): Content {
  return halted !== null && textRow("Halted", longText(reading, halted), "anb-halted");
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

function endingRows(reading: Reading | null, turn: Turn, isWhole: boolean): Content {
  return [
    eventRow("Sent", turn.posted),
    answerRow(reading, turn),
    errorRow(reading, turn),
    haltRow(reading, turn),
    stateEditRow(turn),
    turn.resumedBy.map((text) => div("anb-attribution", text)),
    statusRow(turn, isWhole),
  ];
}

/** Draw a turn. `reading` is null in the live timeline, where the kernel is too busy to ask. */
export function drawTurn(
  reading: Reading | null,
  turn: Turn,
  { axisSpan = "turn", part = WHOLE, messages }: TurnOptions = {},
): HTMLElement {
  const { rounds } = turn;
  const seconds = secondsOf(rounds);
  const axes = axesOf(rounds, axisSpan);
  const drawnRounds = rounds.map((round, index) => {
    const element = drawRound(reading, round, axes[index], messages?.round(round));
    element.dataset.round = String(part.firstRound + index);
    return element;
  });
  const hasStart = part.firstRound === 0;
  return html(
    "div",
    { class: "anb-turn", "data-turn": turn.number },
    hasStart && openingRow(reading, turn, messages?.user),
    hasStart && turn.originals.map((original) => originalRow(reading, original)),
    axisSpan === "turn" && seconds >= MIN_AXIS_SECONDS && axisRow(seconds),
    drawnRounds,
    !part.goesOn && endingRows(reading, turn, hasStart),
  );
}
