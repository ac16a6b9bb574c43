// The messages that led to a pause, in the timeline's rows.

import { type Content, code, div, html, span } from "../shared/dom.ts";
import { textRow, userRow } from "../timeline/text-rows.ts";
import type { History, Message, PastCall } from "./payloads.ts";

/** A box that scrolls if what it holds is long. */
function excerpt(...content: Content[]): HTMLElement {
  return div("anb-queue-excerpt", content);
}

function callRow({ name, args, unparsed }: PastCall): HTMLElement {
  const pairs = args.map(([key, text]) => [html("code", { class: "anb-muted" }, key), code(text)]);
  const body = unparsed === null ? div("anb-pairs", pairs) : code(unparsed);
  return textRow("Call", div("", html("code", { class: "anb-title" }, name), excerpt(body)));
}

function messageRows({ role, text, tool, calls }: Message, isInSubAgent: boolean): Content {
  if (role === "user") return userRow(isInSubAgent ? "Task" : "User", span("anb-prose", text));
  if (role === "tool") {
    const name = html("code", { class: "anb-muted" }, tool);
    return textRow("Result", div("", name, excerpt(code(text))));
  }
  return [text !== "" && textRow("Agent", span("anb-prose", text)), calls.map(callRow)];
}

export function historySection({ subAgent, messages }: History): HTMLElement {
  return div(
    "anb-section",
    subAgent !== null && div("anb-title", "In the sub-agent ", code(subAgent)),
    messages.map((message) => messageRows(message, subAgent !== null)),
  );
}
