// JSON as a tree that folds. It is built from the text's own tokens, since parsed values would lose
// the digits of a long number, the order of keys, and a key that is there twice.

import { type Content, div, html, span } from "../shared/dom.ts";
import { plural } from "../shared/format.ts";

const TOKEN = /"(?:[^"\\]|\\.)*"|[[\]{}]|[^\s"[\]{},:]+/g;
const MAX_DEPTH = 40;
const MAX_OPEN_ITEMS = 30; // at the top; a longer list starts folded too
const MAX_UNFOLDED_LENGTH = 60; // characters of JSON that are easier to read as they are
const PREVIEW_LENGTH = 120;

/** Could this be the start of a JSON object or array? */
export function mayBeJson(text: string): boolean {
  return /^\s*[[{]/.test(text);
}

/** Gives null for a text that is not a JSON object or array, or that is too short to fold. */
export function foldedJson(text: string): HTMLElement | null {
  if (!mayBeJson(text) || text.length <= MAX_UNFOLDED_LENGTH) return null;
  try {
    JSON.parse(text);
    const tokens = text.matchAll(TOKEN);
    return div("anb-prose anb-json", drawValue(text, tokens, nextOf(tokens), null, 0));
  } catch {
    return null;
  }
}

type Tokens = Iterator<RegExpExecArray>;

function nextOf(tokens: Tokens): RegExpExecArray {
  return tokens.next().value;
}

/** A string is shown with its own line breaks, and not with `\n`. */
function scalar(token: string): string {
  return token.startsWith('"') ? `"${JSON.parse(token)}"` : token;
}

/** Draw the value that begins with the token `first`, and take the rest of its tokens. */
function drawValue(
  text: string,
  tokens: Tokens,
  first: RegExpExecArray,
  label: Content,
  depth: number,
): HTMLElement {
  const isObject = first[0] === "{";
  if (!isObject && first[0] !== "[") return div("", label, scalar(first[0]));
  if (depth > MAX_DEPTH) throw new RangeError("Too deep to draw.");

  const items = [];
  let token = nextOf(tokens);
  while (token[0] !== "}" && token[0] !== "]") {
    const key = isObject && span("anb-muted", `${scalar(token[0])}: `);
    if (isObject) token = nextOf(tokens);
    items.push(drawValue(text, tokens, token, key, depth + 1));
    token = nextOf(tokens);
  }
  const source = text.slice(first.index, token.index + 1);
  if (source.length <= MAX_UNFOLDED_LENGTH) return div("", label, source.replace(/\n\s*/g, " "));

  // The style sheet shows these two, so that a search does not find them.
  const attributes = {
    "data-size": isObject
      ? `{${plural(items.length, "key")}}`
      : `[${plural(items.length, "item")}]`,
    "data-preview": source.slice(1, PREVIEW_LENGTH).replace(/\s+/g, " "),
  };
  const open = depth === 0 && items.length <= MAX_OPEN_ITEMS;
  return html("details", { open }, html("summary", attributes, label), div("", items));
}
