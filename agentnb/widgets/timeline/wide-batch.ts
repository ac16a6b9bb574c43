// A batch with too many calls for a row each: one picture of thin bars, and lists by outcome.

import { linkButton } from "../shared/controls.ts";
import { type Content, div, setContent, svg } from "../shared/dom.ts";
import { formatCount, plural } from "../shared/format.ts";
import { chip } from "../shared/marks.ts";
import type { Lane, Round } from "../shared/payloads.ts";
import { callKey } from "./lane.ts";
import type { Reading } from "./reading.ts";
import { positionAt, type RoundAxis, timelineRow, trackMark } from "./track.ts";

const FIRST_LISTED = 200; // calls; each further click doubles it
const MAX_HEIGHT = 180; // pixels
const PIXELS_PER_LANE = 3;
const PICTURE_WIDTH = 1000; // in the picture's own units, in which a lane is 1 high
const MIN_BAR_WIDTH = 2;

/** The positions of the calls that had each outcome. */
type PositionsByOutcome = [outcome: string, positions: number[]][];

function barPath(lane: Lane, position: number, axis: RoundAxis): string {
  const left = PICTURE_WIDTH * positionAt(axis, lane.start);
  const width = Math.max(MIN_BAR_WIDTH, PICTURE_WIDTH * axis.scale * (lane.seconds ?? 0));
  return `M${left} ${position}h${width}v1H${left}z`;
}

function picture(
  lanes: Lane[],
  outcomes: PositionsByOutcome,
  axis: RoundAxis,
  onClick: (position: number) => void,
): SVGElement {
  // Rare outcomes are drawn last, so that one failure among a thousand calls still shows.
  const commonestFirst = outcomes.toSorted(([, a], [, b]) => b.length - a.length);
  const paths = commonestFirst.map(([outcome, positions]) => {
    const bars = positions.map((position) => barPath(lanes[position], position, axis));
    return svg("path", { d: bars.join(""), "data-tone": outcome });
  });
  const height = Math.min(MAX_HEIGHT, PIXELS_PER_LANE * lanes.length);
  const attributes = {
    class: "anb-wide",
    viewBox: `0 0 ${PICTURE_WIDTH} ${lanes.length}`,
    preserveAspectRatio: "none",
    style: `height:${height}px`,
  };
  const element = svg("svg", attributes, paths);
  element.addEventListener("click", (event) => {
    const shareOfHeight = (event.clientY - element.getBoundingClientRect().top) / height;
    onClick(Math.min(lanes.length - 1, Math.floor(shareOfHeight * lanes.length)));
  });
  return element;
}

/**
 * A click on the picture opens the call under the pointer, and a "list-call" event on its row the
 * call at the position in its `detail`. `drawCall` draws one call's rows.
 */
export function wideBatch(
  reading: Reading | null,
  round: Round,
  axis: RoundAxis,
  drawCall: (position: number) => Content,
): Content {
  const { lanes } = round;
  const outcomes = [...Map.groupBy(lanes.keys(), (position) => lanes[position].outcome)];
  const listed = div("");

  function openCall(position: number): void {
    reading?.openCalls.add(callKey(round, position));
    setContent(listed, drawCall(position));
  }

  function listCalls(positions: number[], count: number): void {
    const hiddenCount = positions.length - count;
    const listMore = () => listCalls(positions, 2 * count);
    setContent(
      listed,
      positions.slice(0, count).map(drawCall),
      hiddenCount > 0 && linkButton(`List ${hiddenCount} more`, listMore),
    );
  }

  const counts = outcomes.map(([outcome, positions]) => {
    const count = chip(outcome, `${formatCount(positions.length)} ${outcome}`);
    const list = linkButton("List", () => listCalls(positions, FIRST_LISTED));
    return div("", count, list);
  });
  const hasTimes = lanes.some((lane) => lane.start !== null);
  const hasBarrier = round.is_closed && round.seconds !== null;
  const track = hasTimes && [
    picture(lanes, outcomes, axis, openCall),
    hasBarrier && trackMark("anb-barrier", positionAt(axis, round.seconds)),
  ];
  const row = timelineRow("anb-many", div("", plural(lanes.length, "call"), counts), track);
  row.addEventListener("list-call", (event) => openCall((event as CustomEvent<number>).detail));
  return [row, listed];
}
