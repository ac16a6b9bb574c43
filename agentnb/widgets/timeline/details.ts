// What a click on a call opens: its verdicts, arguments, result, writes and traceback.

import { folderDiffs } from "../diff/diff.ts";
import { type Content, div, html, span } from "../shared/dom.ts";
import type { CallDetails, Lane, LongText, NamedText } from "../shared/payloads.ts";
import { foldedJson } from "./json.ts";
import { longText } from "./long-text.ts";
import type { Reading } from "./reading.ts";

function namedTexts(reading: Reading, texts: NamedText[]): HTMLElement {
  if (texts.length === 0) return span("anb-muted", "none");
  const rows = texts.map(([name, text]) => [
    html("code", { class: "anb-muted" }, name),
    longText(reading, text, "pre", foldedJson),
  ]);
  return div("anb-pairs", rows);
}

function section(title: string, body: Content): Content {
  return [span("anb-caps", title), body];
}

export function callDetails(reading: Reading, lane: Lane, call: CallDetails): HTMLElement {
  const block = (text: LongText) => longText(reading, text, "pre", foldedJson);
  const verdicts = lane.verdicts.map(({ by, text }) =>
    div("anb-prose", span("anb-muted", `${by}: `), text),
  );
  const args = call.unparsed === null ? namedTexts(reading, call.args) : block(call.unparsed);
  const writes = call.writes ?? [];
  const files = call.files ?? [];
  return div(
    "anb-details",
    verdicts.length > 0 && section("Decisions", div("", verdicts)),
    call.proposed && section("Proposed", namedTexts(reading, call.proposed)),
    section("Arguments", args),
    call.result !== undefined && section("Result", block(call.result)),
    writes.length > 0 && section("Writes", namedTexts(reading, writes)),
    files.length > 0 && section("Files", div("", folderDiffs(files))),
    call.traceback && section("Traceback", block(call.traceback)),
  );
}
