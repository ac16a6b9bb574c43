// A comparison as a table: a column for each arm, and rows for steps, answers, costs and state.

import { diffHeadline, diffLines } from "../diff/diff.ts";
import type { ComparedFolder, FileDiff } from "../diff/payloads.ts";
import type { Explorer } from "../explorer/part.ts";
import { button } from "../shared/controls.ts";
import { type Content, classes, code, div, html, span } from "../shared/dom.ts";
import { formatDuration, formatTokens, plural } from "../shared/format.ts";
import { chip, statusTag } from "../shared/marks.ts";
import { longText } from "../timeline/long-text.ts";
import { timeBar } from "../timeline/track.ts";
import type { AlignedRow, Arm, ArmStep, Comparison } from "./payloads.ts";

const ARM_WIDTH = 160; // pixels, at the least
const ARM_WIDTH_WITH_DIFFS = 240;

/** Code that breaks after a bracket or "=" sooner than inside a name or a number. */
function wrappingCode(text: string): HTMLElement {
  return code(text.split(/(?<=[(=[{])/).map((piece) => [piece, html("wbr", {})]));
}

function absent(): HTMLElement {
  return span("anb-absent", "–");
}

function tableRow(className: string, heading: Content, cells: Content[]): HTMLElement {
  return html(
    "tr",
    { class: className },
    html("th", { scope: "row" }, heading),
    cells.map((cell) => html("td", {}, cell)),
  );
}

/** A row of one cell, across the whole table. */
function bandRow(text: Content, arms: Arm[]): HTMLElement {
  const cell = html("td", { colspan: arms.length + 1 }, span("anb-caps", text));
  return html("tr", { class: "anb-band" }, cell);
}

function armHeading(explorer: Explorer, arm: Arm): HTMLElement {
  const name = button("anb-link anb-arm", arm.label, () => explorer.select(arm.id), {
    title: "Select this branch",
  });
  return html(
    "th",
    { scope: "col" },
    name,
    span("anb-muted", statusTag(arm.status)),
    arm.wasResumed && div("anb-muted anb-result", "since resumed"),
  );
}

/** When a call ran, on a track that all arms share. `scale` is the share of it for one second. */
function callTrack({ start, seconds, tone }: ArmStep, scale: number): Content {
  if (start === null) return null;
  const bar = timeBar(start * scale, (seconds ?? 0) * scale, tone);
  return html("div", { class: "anb-track anb-mini", title: formatDuration(seconds) }, bar);
}

/** A message that some arm edited. */
function messageCell({ text, tone, original }: ArmStep): Content {
  return [
    tone === "edit" ? chip("edit", "edited") : chip("", "original"),
    " ",
    span("anb-prose", text),
    original && div("anb-muted anb-result", `was ${original}`),
  ];
}

function stepCell(step: ArmStep | null, note: string | null, scale: number): Content {
  if (!step) return absent();
  const { kind, text, tone, result } = step;
  if (kind === "decision") {
    const afterFirstWord = text.replace(/^\w+:? ?/, ""); // the chip says that word
    const who = step.attribution && div("anb-muted anb-result", step.attribution);
    return [chip(tone, tone), " ", span("anb-prose", afterFirstWord), who];
  }
  if (kind === "message") return messageCell(step);
  if (kind === "discarded") return html("s", { class: "anb-muted" }, wrappingCode(text));
  if (kind === "set") return wrappingCode(text);
  if (kind !== "call") return span("anb-prose", text);
  const outcome = tone !== "ok" && [chip(tone, tone), " "];
  return [
    div("", wrappingCode(text), note && [" ", chip("edit", note)]),
    div("anb-muted anb-result", outcome, tone !== "rejected" && result),
    callTrack(step, scale),
  ];
}

/** What is said of a call that has a row to itself. */
function noteOnCall({ cells, hasTwin }: AlignedRow): string | null {
  if (cells.filter(Boolean).length > 1) return null;
  return hasTwin ? "at another step" : "only here";
}

function stepRows({ rows, arms }: Comparison): HTMLElement[] {
  // An arm's total is not known if only some of its steps were timed.
  const steps = rows.flatMap((row) => row.cells).filter((step) => step !== null);
  const ends = steps.map(({ start, seconds }) => (start ?? 0) + (seconds ?? 0));
  const longestSeconds = Math.max(...arms.map((arm) => arm.seconds ?? 0), ...ends);
  const scale = 1 / (longestSeconds || 1);
  const firstDifference = rows.findIndex((row) => row.differs);
  return rows.map((row, index) => {
    const { title, cells, differs } = row;
    const isFirstDifference = index === firstDifference;
    const heading = [
      span("anb-caps", title),
      isFirstDifference && div("anb-first", "first difference"),
    ];
    return tableRow(
      classes(isFirstDifference && "anb-diverges", !differs && "anb-same"),
      heading,
      cells.map((step) => stepCell(step, noteOnCall(row), scale)),
    );
  });
}

function answerRow(explorer: Explorer, arms: Arm[]): HTMLElement {
  const cells = arms.map(({ error, halted, answer }) => {
    if (halted !== null) return [chip("halt", "halted"), " ", longText(explorer, halted)];
    if (error) return div("anb-error", longText(explorer, error));
    return answer ? longText(explorer, answer) : absent();
  });
  return tableRow("anb-answers", span("anb-caps", "Answer"), cells);
}

function costRow(arms: Arm[]): HTMLElement {
  const cells = arms.map((arm) => {
    const time = formatDuration(arm.seconds) || "not recorded";
    const tokens = formatTokens(arm.tokens);
    return span("anb-muted", tokens ? `${time} · ${tokens}` : time);
  });
  const hasTokens = arms.some((arm) => formatTokens(arm.tokens));
  return tableRow("", span("anb-caps", hasTokens ? "Time, tokens" : "Time"), cells);
}

function stateRows({ arms, state, moreState, folders }: Comparison): Content {
  if (state.length === 0 && folders.length > 0) return null;
  const valueCell = (text: string) => (text === "(none)" ? absent() : wrappingCode(text));
  return [
    bandRow(state.length > 0 ? "State, where it differs" : "The state is the same", arms),
    state.map(([path, ...values]) =>
      tableRow("anb-state", wrappingCode(path), values.map(valueCell)),
    ),
    moreState && bandRow("and more", arms),
  ];
}

function fileCell(cell: FileDiff | string): Content {
  if (typeof cell === "string") return cell ? span("anb-muted anb-result", cell) : absent();
  return [div("anb-file-heading", diffHeadline(cell)), diffLines(cell)];
}

function folderRows({ slot, since, rows, more }: ComparedFolder, arms: Arm[]): Content {
  return [
    bandRow(["Files that differ in ", code(slot), `, ${since}`], arms),
    rows.map(([path, cells]) => tableRow("anb-file", wrappingCode(path), cells.map(fileCell))),
    more > 0 && bandRow(`and ${plural(more, "more path")}`, arms),
  ];
}

export function comparisonTable(explorer: Explorer, comparison: Comparison): HTMLElement {
  const { arms } = comparison;
  const headings = arms.map((arm) => armHeading(explorer, arm));
  const head = html("thead", {}, html("tr", {}, html("th", {}), headings));
  const body = html(
    "tbody",
    {},
    stepRows(comparison),
    arms.some((arm) => arm.isCut) && bandRow("Later steps are in the frames", arms),
    answerRow(explorer, arms),
    costRow(arms),
    stateRows(comparison),
    comparison.folders.map((folder) => folderRows(folder, arms)),
  );
  const armWidth = comparison.folders.length > 0 ? ARM_WIDTH_WITH_DIFFS : ARM_WIDTH;
  const style = `--anb-arms:${arms.length};--anb-arm-width:${armWidth}px`;
  return html("table", { class: "anb-compare", style }, head, body);
}
