// A *lane* is the row of one call: its name and verdict, its bar, and how it ended.

import { type Content, div, html, setContent, span } from "../shared/dom.ts";
import { formatDuration } from "../shared/format.ts";
import { chip } from "../shared/marks.ts";
import type { Lane, Round } from "../shared/payloads.ts";
import { callDetails } from "./details.ts";
import { resultEditRows } from "./edits.ts";
import type { MessageParts } from "./messages.ts";
import type { Reading } from "./reading.ts";
import { messageRows } from "./text-rows.ts";
import { positionAt, type RoundAxis, timeBar, timelineRow, trackMark } from "./track.ts";

/** Names a call in `Reading.openCalls`. */
export function callKey(round: Round, position: number): string {
  return `${round.node}/${position}`;
}

/** The latest verdict. A gate's approval, which is the usual case, is only a tick. */
function verdictMark(lane: Lane): Content {
  const latest = lane.verdicts.at(-1);
  if (!latest) return null;
  const { decision, by, text } = latest;
  if (decision === "approve" && by === "gate") {
    return html("span", { class: "anb-passed", title: "approved by the gate" }, "✓");
  }
  return chip(decision, decision, `${by}: ${text}`);
}

/** Who made each decision on the call, and with what data, where that was given. */
function attributionRows({ verdicts }: Lane): Content {
  return verdicts
    .filter(({ attribution }) => attribution !== "")
    .map(({ decision, attribution }) => div("anb-attribution", `${decision} · ${attribution}`));
}

function laneLabel(lane: Lane, position: number): Content {
  const { errorClass } = lane;
  const isOutsideFailure = errorClass === "transient" || errorClass === "environment";
  const attempts = lane.attempts ?? 0;
  return [
    span("anb-position", position),
    html("code", { title: lane.call }, lane.call),
    verdictMark(lane),
    isOutsideFailure && chip(lane.outcome, errorClass),
    attempts > 1 && chip("", `${attempts} tries`),
  ];
}

/** A bar for each attempt, and a dotted line on to the barrier. A call with no times shows its result. */
function laneTrack(round: Round, lane: Lane, axis: RoundAxis): Content {
  if (lane.start === null) return span("anb-said", lane.outcome !== "waiting" && lane.result);
  const start = positionAt(axis, lane.start);
  const bars = lane.bars.map(([outcome, from, seconds]) =>
    timeBar(positionAt(axis, from), axis.scale * seconds, outcome),
  );
  // A call that is folded as it ends does not wait at the barrier.
  if (!round.is_closed || round.foldsEachCall) return bars;
  const barrier = positionAt(axis, round.seconds);
  return [trackMark("anb-idle", start, barrier - start), bars, trackMark("anb-barrier", barrier)];
}

/** Make a row open and close its call's details. Gives the element that they go in. */
function makeExpandable(
  reading: Reading,
  row: HTMLElement,
  round: Round,
  position: number,
): HTMLElement {
  const details = div("");
  const key = callKey(round, position);

  async function drawDetails(): Promise<void> {
    const isOpen = reading.openCalls.has(key);
    row.setAttribute("aria-expanded", String(isOpen));
    const call = isOpen ? await reading.ask("call", round.node, position) : null;
    setContent(details, call && callDetails(reading, round.lanes[position], call));
  }

  function toggle(): void {
    if (reading.openCalls.has(key)) reading.openCalls.delete(key);
    else reading.openCalls.add(key);
    drawDetails().catch(reading.showError);
  }

  row.tabIndex = 0;
  row.role = "button";
  row.addEventListener("click", toggle);
  row.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target === row) toggle();
  });
  drawDetails().catch(reading.showError);
  return details;
}

export function laneRow(
  reading: Reading | null,
  round: Round,
  position: number,
  axis: RoundAxis,
  message?: MessageParts,
): Content {
  const lane = round.lanes[position];
  const outcome = lane.outcome !== "ok" && chip(lane.outcome, lane.outcome);
  const note = [outcome, " ", formatDuration(lane.seconds)];
  const label = [laneLabel(lane, position), message?.button];
  const row = timelineRow("anb-lane", label, laneTrack(round, lane, axis), note);
  const details = reading && makeExpandable(reading, row, round, position);
  return messageRows(message, row, attributionRows(lane), resultEditRows(reading, lane), details);
}
