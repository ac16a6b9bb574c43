// A model's Markdown as elements. `marked` only parses it, and none of its HTML is used: every
// element is made here, and all text goes in as text, so nothing in a reply can run or be fetched.

/*! Includes marked. Copyright (c) 2018+, MarkedJS; (c) 2011-2018, Christopher Jeffrey. MIT License. */

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type Content, code, div, html } from "../shared/dom.ts";

const MAX_LENGTH = 20_000; // characters; some texts take quadratic time to parse
const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const PLAIN_TYPES = new Set(["paragraph", "text", "space", "br", "html"]);

function link({ href, tokens, raw }: Tokens.Link): Content {
  if (!SAFE_LINK.test(href)) return raw;
  const attributes = { href, title: href, target: "_blank", rel: "noopener noreferrer" };
  return html("a", attributes, drawAll(tokens));
}

function list({ ordered, start, items }: Tokens.List): Content {
  const drawn = items.map((item) => {
    const typedNumber = ordered ? Number.parseInt(item.raw, 10) : null; // may not be consecutive
    return html("li", { value: typedNumber }, drawAll(item.tokens));
  });
  return ordered ? html("ol", { start }, drawn) : html("ul", {}, drawn);
}

function table({ header, rows }: Tokens.Table): Content {
  const cell = ({ header, align, tokens }: Tokens.TableCell) =>
    html(header ? "th" : "td", { "data-align": align }, drawAll(tokens));
  const drawnRows = [header, ...rows].map((cells) => html("tr", {}, cells.map(cell)));
  return div("anb-md-table", html("table", {}, drawnRows));
}

function draw(token: MarkedToken): Content {
  switch (token.type) {
    case "space":
      return null;
    case "paragraph":
      return html("p", {}, drawAll(token.tokens));
    case "heading":
      return html("p", { role: "heading", "aria-level": token.depth }, drawAll(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return html(token.type, {}, drawAll(token.tokens));
    case "br":
      return "\n";
    case "hr":
      return html("hr", {});
    case "code":
      return html("pre", {}, token.text);
    case "codespan":
      return code(token.text);
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "link":
      return link(token);
    case "list":
      return list(token);
    case "table":
      return table(token);
    case "text":
      return token.tokens ? drawAll(token.tokens) : token.raw;
    case "escape":
      return token.text;
    default: // HTML, images and the definitions of links are shown as they were typed
      return token.raw;
  }
}

function drawAll(tokens: Token[]): Content {
  return tokens.map((token) => draw(token as MarkedToken));
}

function isPlain(token: Token): boolean {
  const children = "tokens" in token ? (token.tokens ?? []) : [];
  return PLAIN_TYPES.has(token.type) && children.every(isPlain);
}

/** Gives null for a text that has no Markdown in it, or that is better shown as it is. */
export function markdown(text: string): HTMLElement | null {
  if (text.length > MAX_LENGTH) return null;
  try {
    const tokens = Lexer.lex(text, { gfm: true, breaks: true });
    return tokens.every(isPlain) ? null : div("anb-prose anb-markdown", drawAll(tokens));
  } catch {
    return null; // nested too deeply for the stack
  }
}
