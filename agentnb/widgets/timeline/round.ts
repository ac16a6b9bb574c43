// One round of the timeline: the model request, a lane for each call, the barrier and the fold.

import { linkButton } from "../shared/controls.ts";
import { type Content, classes, div, html, setContent, span } from "../shared/dom.ts";
import { formatDuration, formatTokens, plural } from "../shared/format.ts";
import { chip } from "../shared/marks.ts";
import type { Round, Turn, Wait } from "../shared/payloads.ts";
import { originalRow } from "./edits.ts";
import { laneRow } from "./lane.ts";
import { longText } from "./long-text.ts";
import type { RoundMessages } from "./messages.ts";
import type { Reading } from "./reading.ts";
import { eventRow, foldRow, messageRows, textRow, userRow } from "./text-rows.ts";
import { positionAt, type RoundAxis, timeBar, timelineRow, trackMark } from "./track.ts";
import { wideBatch } from "./wide-batch.ts";

const MAX_LANE_ROWS = 24; // a wider batch is drawn as one picture
const MAX_OPEN_SUBAGENTS = 3; // in a batch with more, those that completed start closed
const MIN_WAIT_SECONDS = 0.05; // a gate that takes less is not a person

/** Lay rounds end to end, from the position `start`. A wait for a decision takes no room. */
export function axesInSequence(
  rounds: Round[],
  { start, scale, depth }: { start: number; scale: number; depth: number },
): RoundAxis[] {
  let requestStart = start;
  const axes = [];
  for (const round of rounds) {
    const batchStart = requestStart + scale * (round.request_seconds ?? 0);
    axes.push({ scale, requestStart, batchStart, depth });
    requestStart = batchStart + scale * (round.seconds ?? 0);
  }
  return axes;
}

function requestTrack(round: Round, { requestStart, scale }: RoundAxis): Content {
  const hasBar = round.request_seconds !== null && requestStart !== null;
  const tone = round.failed ? "error" : "model";
  const bar = hasBar && timeBar(requestStart, scale * (round.request_seconds ?? 0), tone);
  const tokens = formatTokens(round.tokens);
  const isBarOnRight = (requestStart ?? 0) > 0.5;
  return [bar, tokens && span(classes("anb-tokens", isBarOnRight && "anb-left"), tokens)];
}

function requestRow(round: Round, axis: RoundAxis, whatIfButton: Content): HTMLElement {
  const title = round.lanes.length > 0 ? `Round ${round.number}` : "Reply";
  const source = round.scheduled ? "superstep" : (round.model ?? "model");
  const label = [
    span("anb-title", title),
    span("anb-muted", source),
    round.isDiscarded &&
      chip("discarded", "discarded", "This reply left the history. Nothing ran."),
    whatIfButton,
  ];
  const note = [
    round.failed && chip("error", "failed"),
    " ",
    formatDuration(round.request_seconds),
  ];
  return timelineRow("anb-request", label, requestTrack(round, axis), note);
}

/** Marks the break in the axis where a person was waited for, if one was. */
function waitRow({ at, seconds, wasReviewed }: Wait, axis: RoundAxis): Content {
  if (!wasReviewed && seconds < MIN_WAIT_SECONDS) return null;
  const label = `waited ${formatDuration(seconds)} for a decision`;
  return timelineRow("anb-wait", label, trackMark("anb-break", positionAt(axis, at)));
}

/** A sub-agent's rounds, on its parent's axis from the position `start`. */
function subagentRounds(
  reading: Reading | null,
  turn: Turn,
  parentAxis: RoundAxis,
  { start, isOpen }: { start: number; isOpen: boolean },
): HTMLElement {
  const depth = parentAxis.depth + 1;
  const element = html("div", { class: "anb-child", style: `--anb-depth:${depth}` });

  function open(): void {
    const axes = axesInSequence(turn.rounds, { start, scale: parentAxis.scale, depth });
    const rounds = turn.rounds.map((round, index) => drawRound(reading, round, axes[index]));
    setContent(element, rounds);
  }

  if (isOpen) open();
  else setContent(element, linkButton(`Show its ${plural(turn.rounds.length, "step")}`, open));
  return element;
}

function batchRows(
  reading: Reading | null,
  round: Round,
  axis: RoundAxis,
  messages?: RoundMessages,
): Content {
  const { lanes } = round;
  const hasFewSubagents = lanes.filter((lane) => lane.child).length <= MAX_OPEN_SUBAGENTS;

  function drawCall(position: number): Content {
    const row = laneRow(reading, round, position, axis, messages?.result(position));
    const lane = lanes[position];
    const ownFold = lane.folds.length > 0 && div("anb-under-call", foldRow(lane.folds));
    if (!lane.child) return [row, ownFold];
    const start = positionAt(axis, lane.start);
    const isOpen = hasFewSubagents || lane.child.status !== "completed";
    return [row, subagentRounds(reading, lane.child, axis, { start, isOpen }), ownFold];
  }

  if (lanes.length > MAX_LANE_ROWS) return wideBatch(reading, round, axis, drawCall);
  return lanes.map((_, position) => drawCall(position));
}

/** The foot of the barrier, once the batch has reached it and if any call ran. */
function barrierRow(round: Round, axis: RoundAxis): Content {
  if (!round.is_closed || round.lanes.every((lane) => lane.start === null)) return null;
  const order = round.foldsEachCall ? "ran in order, with a fold after each call" : "ran in order";
  const label = round.serial || round.foldsEachCall ? `barrier (${order})` : "barrier";
  const foot = trackMark("anb-barrier anb-foot", positionAt(axis, round.seconds));
  return timelineRow("anb-joined", label, foot, formatDuration(round.seconds));
}

export function drawRound(
  reading: Reading | null,
  round: Round,
  axis: RoundAxis,
  messages?: RoundMessages,
): HTMLElement {
  const text = round.text !== null && longText(reading, round.text, "span", reading?.markdown);
  const areFoldsInLanes = round.foldsEachCall && round.lanes.length <= MAX_LANE_ROWS;
  return div(
    classes("anb-round", round.isDiscarded && "anb-discarded"),
    round.inserted.map((text, index) =>
      userRow("Filter", longText(reading, text), messages?.inserted(index)),
    ),
    eventRow("Sent", round.posted),
    messageRows(
      messages?.reply,
      requestRow(round, axis, messages?.reply.button),
      text && textRow("Model", text, "anb-reply"),
      round.original && originalRow(reading, round.original),
    ),
    round.waits.map((wait) => wait.at === null && waitRow(wait, axis)),
    batchRows(reading, round, axis, messages),
    round.waits.map((wait) => wait.at !== null && waitRow(wait, axis)),
    barrierRow(round, axis),
    !areFoldsInLanes && foldRow(round.folds),
    eventRow("Emits", round.emitted),
  );
}
