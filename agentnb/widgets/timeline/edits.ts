// The rows that show what a message was before a person edited it.

import { type Content, code, div, span } from "../shared/dom.ts";
import type { Lane, Original } from "../shared/payloads.ts";
import { longText } from "./long-text.ts";
import type { Reading } from "./reading.ts";
import { textRow } from "./text-rows.ts";

function originalText(reading: Reading | null, { text }: Original): Content {
  if (text === null) return null;
  return div("", text === "" ? span("", "no text") : longText(reading, text));
}

function originalCalls({ calls }: Original): Content {
  if (calls === null) return null;
  return calls.length === 0 ? div("", "no calls") : calls.map((call) => div("", code(call)));
}

export function originalRow(reading: Reading | null, original: Original): HTMLElement {
  const parts = [originalText(reading, original), originalCalls(original)];
  const body = div(
    "anb-muted anb-was",
    span("", `Message ${original.number} was:`),
    div("", parts.some(Boolean) ? parts : "the same"),
  );
  return textRow("Edited", body, "anb-edit");
}

/** A result is otherwise shown only on a click, so an edited one has both of its texts here. */
export function resultEditRows(reading: Reading | null, { edit }: Lane): Content {
  if (edit === null) return null;
  const now = textRow("Result", longText(reading, edit.text));
  return div("anb-under-call", now, originalRow(reading, edit.original));
}
